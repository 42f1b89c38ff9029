"""From the rows of a long table, each with a time, to panels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.engines.time_axis import Ticks, TimeAxis
from truelift.summaries.grouping import Grouping
from truelift.summaries.moments import Moments
from truelift.summaries.panel import Panel, PanelLayout, age_edges
from truelift.threads import in_threads, slices

CHUNK_ROWS = 1 << 16
CHUNK_UNITS = 1 << 13
BLOCK_UNITS = 1 << 20  # this many units' values by age are held at a time
ROWS_PER_BIN = 4  # in each branch; twice as many where rows are independent


def panels(
    axis: TimeAxis,
    branch: Ints,
    branches: int,
    unit: Ints | None,
    metrics: Mapping[str, Floats],
    covariates: Mapping[str, Sequence[Floats]],
) -> dict[str, Panel]:
    """A panel for each metric, from arrays with an entry per row.

    Rows with a negative branch or unit, without a time, or before the start are left out. Without
    `unit`, rows are independent. Covariates have an entry per unit, or else per row.
    """
    rows = _usable(axis, branch, unit)
    times, branch = axis.times[rows], branch[rows]
    metrics = {name: values[rows] for name, values in metrics.items()}
    ticks = Ticks.of(axis, times)
    if unit is not None and len(times):
        units = _Units.of(ticks, times, branch, branches, unit[rows])
        if units.layout.units.sum() < len(times):
            return {
                name: units.panel(values, covariates.get(name, ()))
                for name, values in metrics.items()
            }
    # Units that have one row each are independent rows too.
    chosen = rows if unit is None else unit[rows]
    return {
        name: _row_panel(
            ticks,
            times,
            branch,
            branches,
            [values, *(z[..., chosen] for z in covariates.get(name, ()))],
        )
        for name, values in metrics.items()
    }


def _usable(axis: TimeAxis, branch: Ints, unit: Ints | None) -> slice | Ints:
    start = -np.inf if axis.start is None else axis.start
    codes = [branch] if unit is None else [branch, unit]
    if axis.earliest >= start and all(each.min(initial=0) >= 0 for each in codes):
        return slice(None)
    return reduce(np.logical_and, [each >= 0 for each in codes], axis.times >= start).nonzero()[0]


def _row_panel(
    ticks: Ticks, times: Floats, branch: Ints, branches: int, columns: Sequence[Floats]
) -> Panel:
    def summarise(rows: slice) -> Moments:
        codes = ticks.read(times[rows]) + np.multiply(branch[rows], ticks.count, dtype=np.intp)
        values, *covariates = (column[..., rows] for column in columns)
        if (missing := np.isnan(values)).any():
            codes[missing] = -1
        elif not covariates and len(values):
            return _counted_moments(values, codes, shape)
        return Moments.of([values, *covariates], Grouping.of(codes, shape))

    shape = (branches, ticks.count)
    size = CHUNK_ROWS * max(ticks.count // 256, 1)
    by_tick = reduce(add, in_threads(summarise, slices(len(times), size) or [slice(0)]))
    ages = np.flatnonzero(by_tick.count.any(axis=0))
    rows = _reference(by_tick.count[:, ages])
    edges = _edges(rows, min(2 * ROWS_PER_BIN, max(rows.sum() // 4, 2)))
    layout = PanelLayout.choose(ages, {ticks.first: 1}, clock=ticks.clock, edges=edges)
    return Panel(layout, "rows", _merged(by_tick[:, ages], edges))


def _counted_moments(values: Floats, codes: Ints, shape: tuple[int, int]) -> Moments:
    """`Moments.of` for one column in many groups, without the sort."""
    size, shifted = shape[0] * shape[1], values - values[0]
    count, total = (np.bincount(codes, weights, size) for weights in (None, shifted))
    offset = total / np.maximum(count, 1)
    raw = np.bincount(codes, np.square(shifted, out=shifted), size)
    squares = raw - offset * total
    squares[squares < 1e-12 * raw] = 0  # rounding error
    mean = (values[0] + offset) * (count > 0)
    return Moments(
        count.astype(float), mean[:, None], squares[:, None, None], mean[:, None] + np.nan
    ).reshape(shape)


def _merged(by_age: Moments, edges: Ints) -> Moments:
    """Pool the groups along axis 1 that lie between each pair of edges."""
    starts, widths = edges[:-1], np.diff(edges)
    if not (widths > 1).any():
        return by_age
    count, weight = np.add.reduceat(by_age.count, starts, axis=1), by_age.count[..., None]
    mean = np.add.reduceat(weight * by_age.mean, starts, axis=1) / np.maximum(count, 1)[..., None]
    away = by_age.mean - mean.repeat(widths, axis=1)
    cross = by_age.cross + (weight * away)[..., :, None] * away[..., None, :]
    return Moments(count, mean, np.add.reduceat(cross, starts, axis=1), mean + np.nan)


@dataclass(frozen=True)
class _Units:
    """Each row's unit and age bin, and each unit's branch (-1 if it has no row) and entry."""

    layout: PanelLayout
    unit: Ints
    bin: Ints
    branch: Ints
    branches: int
    entry: Ints

    @classmethod
    def of(cls, ticks: Ticks, times: Floats, branch: Ints, branches: int, unit: Ints) -> "_Units":
        size, chunks = int(unit.max()) + 1, slices(len(times), CHUNK_ROWS)
        age, unit_branch = np.empty(len(times), np.int16), np.full(size, -1, branch.dtype)
        entry = np.full(size, 0 if ticks.from_start else ticks.count, np.int16)
        for rows in chunks:
            age[rows] = ticks.read(times[rows])
            unit_branch[unit[rows]] = branch[rows]
            np.minimum.at(entry, unit[rows], age[rows])

        def count_ages(rows: slice) -> Ints:
            age[rows] -= entry.take(unit[rows])
            codes = np.multiply(branch[rows], ticks.count, dtype=np.intp) + age[rows]
            return np.bincount(codes, minlength=branches * ticks.count)

        counts = reduce(add, in_threads(count_ages, chunks)).reshape(branches, -1)
        ages, enrolled = np.flatnonzero(counts.any(axis=0)), unit_branch >= 0
        units = _reference(np.bincount(unit_branch[enrolled], minlength=branches)[:, None])[0]
        edges = _edges(_reference(counts[:, ages]), min(ROWS_PER_BIN, units))
        entries = dict(enumerate(np.bincount(entry[enrolled]).tolist(), ticks.first))
        last = ticks.first + ticks.count - 1
        layout = PanelLayout.choose(ages, entries, last, clock=ticks.clock, edges=edges)
        if layout.bins < ages[-1] + 1:
            bins = np.searchsorted(ages[edges[1:-1]], np.arange(ticks.count), side="right")
            age = bins.astype(np.int16)[age]
        layout = replace(layout, partial=True)
        return cls(layout, unit, age, unit_branch, branches, entry.astype(int) + ticks.first)

    def panel(self, values: Floats, covariates: Sequence[Floats]) -> Panel:
        blocks = slices(len(self.branch), BLOCK_UNITS)
        # Gaps in one block decide how all are summarised, so a lone block is kept and not rebuilt.
        lone = self._table(values, blocks[0]) if len(blocks) == 1 else None

        def tables() -> Iterator[tuple[slice, Floats]]:
            return ((b, self._table(values, b) if lone is None else lone) for b in blocks)

        gaps = any(self._has_gaps(table, block) for block, table in tables())
        return reduce(add, (self._summarise(*each, covariates, gaps) for each in tables()))

    def _table(self, values: Floats, block: slice) -> Floats:
        """[K, units of the block]: the mean of each unit's rows in each age bin, or NaN."""
        unit, bins, size = self.unit, self.bin, block.stop - block.start
        if size < len(self.branch):
            rows = ((unit >= block.start) & (unit < block.stop)).nonzero()[0]
            unit, bins, values = unit[rows] - block.start, bins[rows], values[rows]
        table = np.full(self.layout.bins * size, np.nan)
        for rows in slices(len(unit), CHUNK_ROWS):
            table[np.multiply(bins[rows], size, dtype=np.intp) + unit[rows]] = values[rows]
        present = values == values
        if np.count_nonzero(table == table) < np.count_nonzero(present):  # some share a place
            places = (np.multiply(bins, size, dtype=np.intp) + unit)[present]
            count = np.bincount(places, minlength=len(table))
            total = np.bincount(places, values[present], len(table))
            np.divide(total, count, out=table, where=count > 0)
        return table.reshape(-1, size)

    def _has_gaps(self, table: Floats, block: slice) -> bool:
        depth = self.layout.completed(self.entry[block]) * (self.branch[block] >= 0)
        return any((np.isnan(row) & (depth > index)).any() for index, row in enumerate(table))

    def _summarise(
        self, block: slice, table: Floats, covariates: Sequence[Floats], gaps: bool
    ) -> Panel:
        branch, entry = self.branch[block], self.entry[block]
        history = [column[..., block] for column in covariates]

        def one(units: slice) -> Panel:
            return Panel.of(
                self.layout,
                table[:, units],
                branch[units],
                entry[units],
                [column[..., units] for column in history],
                branches=self.branches,
                gaps=gaps,
            )

        return reduce(add, in_threads(one, slices(len(branch), CHUNK_UNITS)))


def _reference(counts: Ints | Floats) -> Floats:
    """For each column of [branches, ages], the lesser count of the two largest branches."""
    return counts[np.argsort(counts.sum(axis=1), kind="stable")[-2:]].min(axis=0).astype(float)


def _edges(rows: Floats, fewest: float) -> Ints:
    """The usual bins of ages, merged with their neighbours until each has enough rows."""
    before, edges = np.append(0, rows.cumsum()), [0]
    for edge in age_edges(len(rows))[1:].tolist():
        if min(before[edge] - before[edges[-1]], before[-1] - before[edge]) >= fewest:
            edges.append(edge)
    return np.unique([*edges, len(rows)])
