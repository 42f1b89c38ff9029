"""A feed's rows scattered into cells [bins, units]."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Ints
from truelift.engines.cells.distinct import count_distinct
from truelift.engines.cells.job import Column, Feed
from truelift.reading.cells import present, view
from truelift.reading.frames import as_floats
from truelift.threads import for_each, slices

ADDERS = {"sum": np.add, "count": np.add, "min": np.fmin, "max": np.fmax}
PIECE_CELLS = 1 << 21


@np.errstate(over="ignore", invalid="ignore")  # what is not finite is reported for its metric
def scatter(
    feed: Feed, batches: Iterable[pa.RecordBatch], branch: Ints, first_slot: int = 0
) -> list[Any]:
    """The cells of each column, for the units from `first_slot` on, whose branches are given."""
    columns = [_Cells(column, feed, branch) for column in feed.columns]
    widths = [last - first + 1 if feed.by_day else 1 for first, last in feed.bins]
    starts = np.repeat(np.arange(len(widths)) * len(branch) - first_slot, widths)
    for batch in batches:
        places = starts.take(view(batch["tl_bin"]))
        places += view(batch["tl_slot"])
        for each in columns:
            each.add(places, batch)
    return [each.finished() for each in columns]


class _Cells:
    """Sums stay 32-bit integers for as long as they can, which halves their memory."""

    def __init__(self, column: Column, feed: Feed, branch: Ints) -> None:
        self._column, self._feed = column, feed
        self._held: list[tuple[Ints, pa.Array]] = []
        self._untouched = column.operation in ("sum", "count")
        self._room = float(np.iinfo(np.int32).max)
        shape = len(column.spans or feed.bins), len(branch)
        self._cells: Any
        if column.empty is not None:
            self._cells = column.empty.take(branch, axis=1)
        else:
            extreme = column.operation in ("min", "max")
            self._cells = np.full(shape, np.nan) if extreme else np.zeros(shape, np.int32)

    def add(self, places: Ints, batch: pa.RecordBatch) -> None:
        operation, name = self._column.operation, self._column.name
        if operation == "distinct":
            self._held.append((places, batch[name]))
        elif operation == "value":
            self._cells.reshape(-1)[places] = as_floats(batch[name])
        else:
            values = (
                np.broadcast_to(np.int32(1), len(places))
                if name is None
                else self._inputs(batch[name])
            )
            if self._cells.dtype == np.int32:
                self._make_room(values)
            flat = self._cells.reshape(-1)
            if self._untouched:  # `at` would fetch fresh memory on one core, holding the lock
                for_each(lambda piece: flat[piece].fill(0), slices(len(flat), PIECE_CELLS))
                self._untouched = False
            ADDERS[operation].at(flat, places, values.astype(flat.dtype, copy=False))

    def finished(self) -> Any:
        if self._held:
            count_distinct(self._held, self._feed.bins, self._column.spans, self._cells)
        return self._cells

    def _inputs(self, column: pa.Array) -> Any:
        """Null and NaN add nothing to a sum, and `fmin` and `fmax` pass over NaN."""
        if self._column.operation in ("min", "max"):
            return as_floats(column)
        values = np.where(present(column), view(column), 0) if column.null_count else view(column)
        has_nan = values.dtype.kind == "f" and np.isnan(values.min(initial=0))
        return np.where(np.isnan(values), 0, values) if has_nan else values

    def _make_room(self, values: Any) -> None:
        if values.dtype.kind == "f":
            self._room = -1
        elif values.strides == (0,):
            self._room -= len(values)
        else:
            self._room -= np.abs(values, dtype=np.float64).sum()
        if self._room < 0:
            self._cells = (
                np.zeros(self._cells.shape) if self._untouched else self._cells.astype(np.float64)
            )
