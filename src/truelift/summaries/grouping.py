"""Which rows of a chunk belong to which group."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from truelift.arrays import Bools, Ints

FEW_GROUPS = 6  # up to here, one comparison per group is quicker than a sort


@dataclass(frozen=True)
class Grouping:
    """The rows of each group that has any. Found once and shared by every column."""

    shape: tuple[int, ...]
    rows: dict[int, slice | Ints]  # by the group's flat index in `shape`

    @classmethod
    def of(cls, codes: Ints, shape: tuple[int, ...]) -> "Grouping":
        """Group rows by flat index into `shape`. A negative code is in no group."""
        size = prod(shape)
        if size <= FEW_GROUPS:
            found = {group: (codes == group).nonzero()[0] for group in range(size)}
        else:
            order = np.argsort(codes.astype(np.int16 if size < 2**15 else np.int64), kind="stable")
            edges = np.searchsorted(codes[order], np.arange(size + 1))
            found = {
                group: order[edges[group] : edges[group + 1]]
                for group in np.diff(edges).nonzero()[0].tolist()
            }
        return cls(shape, dict(_compact(found)))

    def where(self, keep: Bools) -> "Grouping":
        """The same groups with only the kept rows."""
        found = {
            group: keep[rows].nonzero()[0] + rows.start
            if isinstance(rows, slice)
            else rows.compress(keep[rows])
            for group, rows in self.rows.items()
        }
        return Grouping(self.shape, dict(_compact(found)))

    def counts(self) -> Ints:
        counts = np.zeros(prod(self.shape), np.int64)
        for group, rows in self.rows.items():
            counts[group] = size_of(rows)
        return counts.reshape(self.shape)


def size_of(rows: slice | Ints) -> int:
    return int(rows.stop - rows.start) if isinstance(rows, slice) else len(rows)


def _compact(found: dict[int, Ints]) -> Iterator[tuple[int, slice | Ints]]:
    """Drop empty groups, and turn consecutive rows into slices, which need no gathering."""
    for group, rows in found.items():
        if len(rows):
            first, last = int(rows[0]), int(rows[-1])
            yield group, slice(first, last + 1) if last - first + 1 == len(rows) else rows
