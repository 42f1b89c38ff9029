"""Each unit's branch, from rows that name both."""

import numpy as np

from truelift.arrays import Ints
from truelift.threads import in_threads, slices

CHUNK_ROWS = 1 << 17


def branch_of_units(unit: Ints, branch: Ints, units: int | None = None) -> Ints:
    """The branch of each unit's last row; -1 for a unit without any."""
    found = np.full(int(unit.max(initial=0)) + 1 if units is None else units, -1, branch.dtype)
    found[unit] = branch
    return found


def in_several_branches(unit: Ints, branch: Ints, of_unit: Ints) -> Ints:
    """The units with a row that disagrees with `of_unit`, once for each such row."""

    def one(rows: slice) -> Ints:
        return unit[rows].compress(of_unit.take(unit[rows]) != branch[rows])

    return np.concatenate([unit[:0], *in_threads(one, slices(len(unit), CHUNK_ROWS))])
