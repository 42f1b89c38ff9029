"""The study of a table, and its course over time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from truelift.arrays import Ints
from truelift.engines.tables.request import TableRequest
from truelift.engines.tables.rows import TableRows
from truelift.engines.tables.sheet import Rows, Sheet
from truelift.plan.statistics import Statistic
from truelift.plan.study import Family, Lead, Measure, Series, Study
from truelift.plan.windows import date_text
from truelift.reduction.units import Summaries, UnitTable

if TYPE_CHECKING:
    from truelift.engines.long_table.time_axis import TimeAxis

NO_COVARIATES = "Unadjusted: no covariates or pre-period history were given."


def study_of(
    sheet: Sheet, request: TableRequest, branches: tuple[str, ...], statistic: Statistic
) -> Study:
    integers = frozenset(series for series, column in sheet.numbers.items() if column.integer)
    measures = []
    for metric, names in request.covariates.items():
        series, covariates = Series(metric), sheet.covariates(names, metric)
        measures.append(
            Measure(
                str(metric),
                statistic,
                (series,),
                covariates=covariates,
                gaps=sheet.numbers[series].gaps,
                integers=integers,
                note=None if covariates else NO_COVARIATES,
            )
        )
    return Study(
        branches,
        tuple(measures),
        families=(Family(), *map(sheet.family, request.segments)),
        leads={measure.metric: Lead(index) for index, measure in enumerate(measures)},
        test_covariates=True,
    )


@dataclass(frozen=True)
class Entries:
    """When a table's units enrolled, in ticks of its time column."""

    units: UnitTable  # with those ticks as their entry
    counts: Ints  # [ticks, branches]
    name: Callable[[int], str]

    @classmethod
    def of(cls, table: TableRows, sheet: Sheet, branches: int) -> "Entries | None":
        times, axis, kept = table.first_times(), table.axis, sheet.branch >= 0
        if times is None or axis is None:
            return None
        from truelift.engines.long_table.time_axis import Ticks

        ticks, entry = (
            Ticks.of(replace(axis, earliest=times[kept].min()), times[kept]),
            np.zeros(len(times), np.intp),
        )
        entry[kept] = ticks.read(times[kept])
        counts = np.bincount(
            (entry * branches + sheet.branch)[kept], minlength=ticks.count * branches
        )

        def name(tick: int) -> str:
            return time_text(axis, float(times[kept & (entry >= tick)].min()))

        return cls(replace(sheet, entry=entry), counts.reshape(-1, branches), name)


def time_text(axis: "TimeAxis", time: float) -> str:
    if axis.calendar:
        return date_text(int((time + axis.ahead(time)) // 1))
    return f"{axis.unit} {time:g}"


def trend_panels(table: TableRows, sheet: Sheet, study: Study) -> Summaries:
    if table.axis is None:
        return {}
    from truelift.engines.long_table.panels import panels

    everyone = Rows(sheet, slice(0, len(sheet.branch)))
    found = panels(
        table.axis,
        table.rows.branch,
        len(study.branches),
        table.units.codes if table.units else None,
        {each.metric: table.rows.numbers[each.series[0]].read() for each in study.measures},
        {each.metric: list(map(everyone.covariate, each.covariates)) for each in study.measures},
    )
    return {("panel", metric): panel for metric, panel in found.items()}
