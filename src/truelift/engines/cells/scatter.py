"""A feed's rows scattered into cells [bins, units]."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Ints
from truelift.engines.cells.distinct import count_distinct
from truelift.engines.cells.job import Column, Feed

ADDERS = {"sum": np.add, "count": np.add, "min": np.fmin, "max": np.fmax}


@np.errstate(over="ignore", invalid="ignore")  # what is not finite is reported for its metric
def scatter(
    feed: Feed, batches: Iterable[pa.RecordBatch], branch: Ints, first_slot: int = 0
) -> list[Any]:
    """The cells of each column, for the units from `first_slot` on, whose branches are given."""
    units = len(branch)
    cells = [_blank(column, len(feed.bins), branch) for column in feed.columns]
    held: dict[int, list[tuple[Ints, pa.Array]]] = {}
    for batch in batches:
        places = np.multiply(_numbers(batch["tl_bin"]), units, dtype=np.intp)
        places += _numbers(batch["tl_slot"])
        if first_slot:
            places -= first_slot
        for index, column in enumerate(feed.columns):
            flat = cells[index].reshape(-1)
            if column.name is None:
                np.add.at(flat, places, np.ones((), flat.dtype))
            elif column.operation == "distinct":
                held.setdefault(index, []).append((places, batch[column.name]))
            elif column.operation == "value":
                flat[places] = _numbers(batch[column.name])
            else:
                values = _numbers(batch[column.name]).astype(flat.dtype, copy=False)
                ADDERS[column.operation].at(flat, places, values)
    while held:
        index, rows = held.popitem()
        count_distinct(rows, feed.bins, feed.columns[index].spans, cells[index])
    return cells


def _blank(column: Column, bins: int, branch: Ints) -> Any:
    shape = len(column.spans) or bins, len(branch)
    if column.empty is not None:
        return column.empty.take(branch, axis=1)
    if column.operation in ("min", "max"):
        return np.full(shape, np.nan)
    return np.zeros(shape, np.float64 if column.operation == "sum" else np.uint32)


def _numbers(array: pa.Array) -> Any:
    return array.to_numpy(zero_copy_only=False)
