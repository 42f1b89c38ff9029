"""One piece of a DataFrame, read as the whole table would be."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from truelift.engines.long_table.time_axis import Ticks
from truelift.engines.spark.survey import Times
from truelift.engines.tables.request import TableRequest
from truelift.engines.tables.rows import TableRows
from truelift.engines.tables.sheet import Categories, Sheet
from truelift.plan.study import Series
from truelift.reading.codes import encode
from truelift.reading.frames import Columns
from truelift.reduction.units import Summaries, Work


@dataclass(frozen=True)
class Reader:
    """What all pieces share. Its methods run on the executors."""

    request: TableRequest
    start: object
    codes: Mapping[Any, int]  # of each value in the branch column
    branches: int
    labels: Mapping[str, tuple[str, ...]]
    pre_period: bool
    gaps: frozenset[Series] = frozenset()
    fills: Mapping[Series, float] = field(default_factory=dict)
    ticks: Ticks | None = None  # of the units' entries

    def rows(self, columns: Columns) -> TableRows:
        coded = encode(columns.arrow[self.request.branch], self.request.branch)
        branch = coded.recode([self.codes[value] for value in coded.values])
        table = TableRows.of_part(columns, self.request, branch, self.branches, self.start)
        categories = {
            name: Categories(
                np.array([self.labels[name].index(label) for label in own.labels])[own.codes],
                self.labels[name],
            )
            for name, own in table.rows.categories.items()
        }
        name = table.rows.name if table.units else _unnumbered
        rows = replace(table.rows, categories=categories, name=name)
        return replace(table, rows=rows, pre_period=self.pre_period)

    def sheet(self, table: TableRows) -> Sheet:
        sheet = table.outcomes(self.request)
        numbers = {
            name: replace(own, gaps=name in self.gaps) for name, own in sheet.numbers.items()
        }
        entry, times = None, table.first_times()
        if self.ticks and times is not None:
            entry = self.ticks.read(np.where(sheet.branch >= 0, times, self.ticks.zero))
        sheet = replace(sheet, numbers=numbers, entry=entry)
        sheet.fills.update(self.fills)
        return sheet

    def census(self, columns: Columns) -> Summaries:
        """The account of the rows, and what the units' columns hold."""
        table = self.rows(columns)
        sheet, intake = self.sheet(table), table.intake
        found: Summaries = {
            "size": len(sheet.branch),
            "started": table.started,
            "rows": intake.rows,
            "conflicted": intake.conflicted or 0,
            **{("unassigned", why): count for why, count in intake.unassigned.items()},
            **{("left out", why): counts for why, counts in intake.left_out.items()},
        }
        for series, column in sheet.numbers.items():
            values = column.read()
            present = values[values == values]
            found["numbers", series] = np.array([len(present), present.sum(), column.integer])
        if table.axis is not None:
            found["axis"] = _Same(replace(table.axis, times=np.empty(0)))
        if (times := table.first_times()) is not None:
            found["entries"] = Times.of(times[sheet.branch >= 0])
        return found

    def count_entries(self, ticks: int, columns: Columns) -> Summaries:
        sheet = self.sheet(self.rows(columns))
        codes = (np.asarray(sheet.entry) * self.branches + sheet.branch)[sheet.branch >= 0]
        return {"entries": np.bincount(codes, minlength=ticks * self.branches)}

    def entries_from(self, tick: int, columns: Columns) -> Summaries:
        sheet = self.sheet(table := self.rows(columns))
        later = (sheet.branch >= 0) & (np.asarray(sheet.entry) >= tick)
        return {"entries": Times.of(np.asarray(table.first_times())[later])}

    def reduce(self, work: Work, columns: Columns) -> Summaries:
        return self.sheet(self.rows(columns)).reduce(work)

    def reduce_earlier(self, work: Work, columns: Columns) -> Summaries:
        return self.rows(columns).earlier.reduce(work)


@dataclass(frozen=True)
class _Same:
    """A value that every piece gives."""

    value: Any

    def __add__(self, other: "_Same") -> "_Same":
        return self


def _unnumbered(row: int) -> str:
    return "a row"  # a DataFrame's rows have no order
