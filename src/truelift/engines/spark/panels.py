"""A DataFrame's trends: the bins are chosen from all pieces, and then each piece fills them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.engines.long_table.by_tick import row_panel, tick_moments
from truelift.engines.long_table.by_unit import AgedRows
from truelift.engines.long_table.time_axis import Ticks, TimeAxis
from truelift.engines.spark.pieces import Pieces
from truelift.engines.spark.sheets import Reader
from truelift.engines.spark.survey import Times
from truelift.engines.tables.rows import TableRows
from truelift.engines.tables.sheet import Rows
from truelift.plan.study import Study
from truelift.reading.frames import Columns
from truelift.reduction.units import Summaries
from truelift.summaries.panel import PanelLayout


def trend_panels(pieces: Pieces, reader: Reader, axis: TimeAxis, study: Study) -> Summaries:
    ticks = pieces.gather(partial(_times, reader))["times"].ticks(axis)
    timed = _Timed(reader, study, ticks)
    census = pieces.gather(timed.count)["census"] if reader.request.unit is not None else None
    if census is None or not census.has_repeats:
        by_tick = pieces.gather(timed.by_tick)
        return {("panel", name): row_panel(ticks, found) for name, found in by_tick.items()}
    layout = census.layout(ticks)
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
        return {"census": self._aged(_Usable.of(self.reader, columns)).census}

    def by_tick(self, columns: Columns) -> Summaries:
        rows = _Usable.of(self.reader, columns)
        moments = partial(tick_moments, self.ticks, rows.times, rows.branch, self.reader.branches)
        return {
            metric: moments([values, *(each[rows.unit] for each in covariates)])
            for metric, values, covariates in self._metrics(rows)
        }

    def gaps(self, layout: PanelLayout, columns: Columns) -> Summaries:
        rows = _Usable.of(self.reader, columns)
        binned = self._aged(rows).binned(layout)
        return {metric: binned.has_gaps(values) for metric, values, _ in self._metrics(rows)}

    def panels(self, layout: PanelLayout, gaps: Summaries, columns: Columns) -> Summaries:
        rows = _Usable.of(self.reader, columns)
        binned = self._aged(rows).binned(layout)
        return {
            ("panel", metric): binned.panel(values, covariates, bool(gaps[metric]))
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

    def _aged(self, rows: _Usable) -> AgedRows:
        return AgedRows.of(self.ticks, rows.times, rows.branch, self.reader.branches, rows.unit)
