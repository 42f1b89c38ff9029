"""Rows of units that are seen more than once, laid out by unit and age."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.engines.long_table.bins import ROWS_PER_BIN, filled_edges, reference_counts
from truelift.engines.long_table.time_axis import CHUNK_ROWS, Ticks, Times
from truelift.engines.unit_branches import branch_of_units
from truelift.summaries.panel import Panel, PanelLayout
from truelift.threads import for_each, in_threads, slices

CHUNK_UNITS = 1 << 14
BLOCK_UNITS = 1 << 20  # this many units' values by age are held at a time


@dataclass(frozen=True)
class AgeCensus:
    """The counts from which bins are chosen. Those of other units add with `+`."""

    rows: Ints  # [branches, ages]
    units: Ints  # [branches]
    entries: Ints  # [ticks]

    def __add__(self, other: "AgeCensus") -> "AgeCensus":
        return AgeCensus(
            self.rows + other.rows, self.units + other.units, self.entries + other.entries
        )

    @property
    def has_repeats(self) -> bool:
        return bool(self.units.sum() < self.rows.sum())

    def layout(self, ticks: Ticks) -> PanelLayout:
        ages = np.flatnonzero(self.rows.any(axis=0))
        fewest = min(ROWS_PER_BIN, reference_counts(self.units[:, None])[0])
        edges = filled_edges(reference_counts(self.rows[:, ages]), fewest)
        entered = dict(enumerate(self.entries.tolist(), ticks.first))
        last = ticks.first + ticks.count - 1
        layout = PanelLayout.choose(ages, entered, last, clock=ticks.clock, edges=edges)
        return replace(layout, partial=True)


@dataclass(frozen=True)
class AgedRows:
    """Each row's unit and age, and each unit's branch (-1 if it has no row) and entry."""

    unit: Ints
    age: Ints
    branch: Ints
    entry: Ints
    census: AgeCensus

    @classmethod
    def of(cls, ticks: Ticks, times: Times, branch: Ints, branches: int, unit: Ints) -> "AgedRows":
        chunks = slices(len(times), CHUNK_ROWS) or [slice(0)]
        age, unit_branch = np.empty(len(times), np.int16), branch_of_units(unit, branch)
        entry = np.full(len(unit_branch), 0 if ticks.from_start else ticks.count, np.int16)

        def read(rows: slice) -> slice:
            age[rows] = ticks.read(times[rows])
            return rows

        for rows in in_threads(read, chunks):
            np.minimum.at(entry, unit[rows], age[rows])

        def count_ages(rows: slice) -> Ints:
            age[rows] -= entry.take(unit[rows])
            codes = np.multiply(branch[rows], ticks.count, dtype=np.int32) + age[rows]
            return np.bincount(codes, minlength=branches * ticks.count)

        enrolled = unit_branch >= 0
        census = AgeCensus(
            reduce(add, in_threads(count_ages, chunks)).reshape(branches, -1),
            np.bincount(unit_branch[enrolled], minlength=branches),
            np.bincount(entry[enrolled], minlength=ticks.count),
        )
        return cls(unit, age, unit_branch, entry.astype(int) + ticks.first, census)

    def binned(self, layout: PanelLayout) -> "BinnedRows":
        if layout.bins > layout.ages[-1]:  # each age is its own bin
            return BinnedRows(self, layout, self.age)
        starts = layout.ages[layout.edges[1:-1]]
        bins = np.searchsorted(starts, np.arange(layout.ages[-1] + 1), side="right")
        return BinnedRows(self, layout, bins.astype(np.int16)[self.age])


@dataclass(frozen=True)
class BinnedRows:
    rows: AgedRows
    layout: PanelLayout
    bin: Ints

    def has_gaps(self, values: Floats) -> bool:
        """Whether some unit has no value at an age that it has completed."""
        return any(self._has_gaps(*each) for each in self._tables(values))

    def panel(
        self, values: Floats, covariates: Sequence[Floats], gaps: bool | None = None
    ) -> Panel:
        """Give `gaps` where other units, whose panel will be added to this, may have some."""
        panels = []
        for block, table in self._tables(values):
            if gaps is None:
                lone = table.shape[1] == len(self.rows.branch)
                gaps = self._has_gaps(block, table) if lone else self.has_gaps(values)
            panels.append(self._summarise(block, table, covariates, gaps))
        return reduce(add, panels)

    def _tables(self, values: Floats) -> Iterator[tuple[slice, Floats]]:
        for block in slices(len(self.rows.branch), BLOCK_UNITS):
            yield block, self._table(values, block)

    def _table(self, values: Floats, block: slice) -> Floats:
        """[K, units of the block]: the mean of each unit's rows in each age bin, or NaN."""
        unit, bins, size = self.rows.unit, self.bin, block.stop - block.start
        if size < len(self.rows.branch):
            kept = ((unit >= block.start) & (unit < block.stop)).nonzero()[0]
            unit, bins, values = unit[kept] - block.start, bins[kept], values[kept]
        table = np.empty(self.layout.bins * size)
        pieces = slices(len(table), 4 * CHUNK_ROWS)

        def places(rows: slice) -> Ints:
            found = np.multiply(bins[rows], size, dtype=np.intp)
            found += unit[rows]
            return found

        def put(rows: slice) -> int:
            table[places(rows)] = values[rows]
            return _count(values[rows])

        for_each(lambda piece: table[piece].fill(np.nan), pieces)
        given = sum(in_threads(put, slices(len(unit), CHUNK_ROWS)))
        if sum(in_threads(lambda piece: _count(table[piece]), pieces)) < given:  # some overwrote
            present = values == values
            shared = places(slice(None))[present]
            count = np.bincount(shared, minlength=len(table))
            total = np.bincount(shared, values[present], len(table))
            np.divide(total, count, out=table, where=count > 0)
        return table.reshape(-1, size)

    def _has_gaps(self, block: slice, table: Floats) -> bool:
        depth = self.layout.completed(self.rows.entry[block]) * (self.rows.branch[block] >= 0)
        depth = depth.astype(np.int8)
        return any((np.isnan(row) & (depth > index)).any() for index, row in enumerate(table))

    def _summarise(
        self, block: slice, table: Floats, covariates: Sequence[Floats], gaps: bool
    ) -> Panel:
        branch, entry = self.rows.branch[block], self.rows.entry[block]
        history = [column[..., block] for column in covariates]

        def one(units: slice) -> Panel:
            return Panel.of(
                self.layout,
                table[:, units],
                branch[units],
                entry[units],
                [column[..., units] for column in history],
                branches=len(self.rows.census.units),
                gaps=gaps,
            )

        return reduce(add, in_threads(one, slices(len(branch), CHUNK_UNITS)))


def _count(values: Floats) -> int:
    return len(values) - int(np.count_nonzero(np.isnan(values)))
