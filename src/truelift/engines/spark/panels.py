"""A DataFrame's trends: the bins are chosen from all pieces, and then each piece fills them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.engines import long_table
from truelift.engines.spark.pieces import Pieces
from truelift.engines.spark.sheets import Reader
from truelift.engines.spark.survey import Times
from truelift.engines.tables.rows import TableRows
from truelift.engines.tables.sheet import Rows
from truelift.engines.time_axis import Ticks, TimeAxis
from truelift.plan.study import Study
from truelift.reading.frames import Columns
from truelift.reduction.units import Summaries
from truelift.summaries.grouping import Grouping
from truelift.summaries.moments import Moments
from truelift.summaries.panel import Panel, PanelLayout


def trend_panels(pieces: Pieces, reader: Reader, axis: TimeAxis, study: Study) -> Summaries:
    ticks = pieces.gather(partial(_times, reader))["times"].ticks(axis)
    timed = _Timed(reader, study, ticks)
    counts = pieces.gather(timed.count) if reader.request.unit is not None else None
    if counts is None or counts["units"].sum() == counts["ages"].sum():
        by_tick = pieces.gather(timed.by_tick)
        return {("panel", name): _row_panel(ticks, found) for name, found in by_tick.items()}
    layout = _layout(ticks, counts["ages"], counts["units"], counts["entries"])
    gaps = pieces.gather(partial(timed.gaps, layout))
    return pieces.gather(partial(timed.panels, layout, gaps))


def _times(reader: Reader, columns: Columns) -> Summaries:
    return {"times": Times.of(_Usable.of(reader, columns).times)}


@dataclass(frozen=True)
class _Usable:
    """A piece's rows that count towards a trend."""

    table: TableRows
    rows: Ints
    times: Floats
    branch: Ints
    unit: Ints  # without ids, each row is a unit

    @classmethod
    def of(cls, reader: Reader, columns: Columns) -> "_Usable":
        table = reader.rows(columns)
        branch = table.rows.branch
        rows = ((branch >= 0) & (True if table.before is None else ~table.before)).nonzero()[0]
        times = table.axis.times[rows] if table.axis else np.empty(0)
        return cls(
            table, rows, times, branch[rows], table.units.codes[rows] if table.units else rows
        )


@dataclass(frozen=True)
class _Timed:
    """Its public methods run on the executors."""

    reader: Reader
    study: Study
    ticks: Ticks

    def count(self, columns: Columns) -> Summaries:
        rows = _Usable.of(self.reader, columns)
        age, branch, entry = self._ages(rows)
        ages = np.zeros((self.reader.branches, self.ticks.count), np.int64)
        np.add.at(ages, (rows.branch, age), 1)
        return {
            "ages": ages,
            "units": np.bincount(branch[branch >= 0], minlength=self.reader.branches),
            "entries": np.bincount(entry[branch >= 0], minlength=self.ticks.count),
        }

    def by_tick(self, columns: Columns) -> Summaries:
        rows, shape = _Usable.of(self.reader, columns), (self.reader.branches, self.ticks.count)
        codes = self.ticks.read(rows.times) + rows.branch.astype(np.intp) * self.ticks.count
        return {
            metric: Moments.of(
                [values, *(each[rows.unit] for each in covariates)],
                Grouping.of(np.where(np.isnan(values), -1, codes), shape),
            )
            for metric, values, covariates in self._metrics(rows)
        }

    def gaps(self, layout: PanelLayout, columns: Columns) -> Summaries:
        rows = _Usable.of(self.reader, columns)
        units, everyone = self._units(layout, rows)
        return {
            metric: units._has_gaps(units._table(values, everyone), everyone)
            for metric, values, _ in self._metrics(rows)
        }

    def panels(self, layout: PanelLayout, gaps: Summaries, columns: Columns) -> Summaries:
        rows = _Usable.of(self.reader, columns)
        units, everyone = self._units(layout, rows)
        return {
            ("panel", metric): units._summarise(
                everyone, units._table(values, everyone), covariates, bool(gaps[metric])
            )
            for metric, values, covariates in self._metrics(rows)
        }

    def _metrics(self, rows: _Usable) -> Iterator[tuple[str, Floats, list[Floats]]]:
        """Each metric's value for each row, and its covariates for each unit."""
        if len(rows.rows):
            sheet = self.reader.sheet(rows.table)
            units = Rows(sheet, slice(0, len(sheet.branch)))
            for each in self.study.measures:
                values = rows.table.rows.numbers[each.series[0]].read()[rows.rows]
                yield each.metric, values, list(map(units.covariate, each.covariates))

    def _ages(self, rows: _Usable) -> tuple[Ints, Ints, Ints]:
        """Each row's age, and each unit's branch and entry."""
        size, tick = int(rows.unit.max(initial=0)) + 1, self.ticks.read(rows.times)
        branch = np.full(size, -1, rows.branch.dtype)
        entry = np.full(size, 0 if self.ticks.from_start else self.ticks.count)
        branch[rows.unit] = rows.branch
        np.minimum.at(entry, rows.unit, tick)
        return tick - entry[rows.unit], branch, entry

    def _units(self, layout: PanelLayout, rows: _Usable) -> tuple[long_table._Units, slice]:
        age, branch, entry = self._ages(rows)
        bins = np.searchsorted(layout.ages[layout.edges[1:-1]], age, side="right")
        units = long_table._Units(
            layout, rows.unit, bins, branch, self.reader.branches, entry + self.ticks.first
        )
        return units, slice(0, len(branch))


def _row_panel(ticks: Ticks, by_tick: Moments) -> Panel:
    ages = np.flatnonzero(by_tick.count.any(axis=0))
    rows = long_table._reference(by_tick.count[:, ages])
    edges = long_table._edges(rows, min(2 * long_table.ROWS_PER_BIN, max(rows.sum() // 4, 2)))
    layout = PanelLayout.choose(ages, {ticks.first: 1}, clock=ticks.clock, edges=edges)
    return Panel(layout, "rows", long_table._merged(by_tick[:, ages], edges))


def _layout(ticks: Ticks, by_age: Ints, units: Ints, entries: Ints) -> PanelLayout:
    ages = np.flatnonzero(by_age.any(axis=0))
    fewest = min(long_table.ROWS_PER_BIN, long_table._reference(units[:, None])[0])
    edges = long_table._edges(long_table._reference(by_age[:, ages]), fewest)
    entered = dict(enumerate(entries.tolist(), ticks.first))
    last = ticks.first + ticks.count - 1
    layout = PanelLayout.choose(ages, entered, last, clock=ticks.clock, edges=edges)
    return replace(layout, partial=True)
