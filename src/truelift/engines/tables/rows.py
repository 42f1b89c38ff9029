"""A table's rows sorted into those that count and those left out, and averaged by unit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from truelift.arrays import Bools, Floats, Ints
from truelift.engines.tables.request import TableRequest
from truelift.engines.tables.sheet import Categories, Sheet
from truelift.engines.unit_branches import branch_of_units, in_several_branches
from truelift.errors import InputError
from truelift.plan.study import Series
from truelift.reading.frames import Columns, Numbers
from truelift.reading.labels import label_text
from truelift.summaries.grouping import Grouping
from truelift.summaries.intake import NO_BRANCH, NO_ID, SEVERAL_BRANCHES, Intake

if TYPE_CHECKING:
    from truelift.engines.long_table.time_axis import TimeAxis


@dataclass(frozen=True)
class Grouped:
    """Each row's unit (-1 where it is left out), and each unit's branch."""

    codes: Ints
    branch: Ints

    def means(self, values: Floats, rows: Bools | None = None) -> Floats:
        """Each unit's mean over its rows, or over some of them; NaN if it has no value."""
        keep = (self.codes >= 0) & (values == values) & (True if rows is None else rows)
        codes, values = (self.codes, values) if keep.all() else (self.codes[keep], values[keep])
        count = np.bincount(codes, minlength=len(self.branch))
        return np.bincount(codes, values, len(count)) / np.where(count, count, np.nan)

    def varies(self, values: Ints | Floats, rows: Bools | None = None) -> bool:
        """Whether any unit has two different values."""
        return bool((self.least(values, rows) < -self.least(-values, rows)).any())

    def grouping(self, branches: int) -> Grouping:
        return Grouping.of(self.branch, (1, branches))

    def least(self, values: Ints | Floats, rows: Bools | None = None) -> Floats:
        keep = (self.codes >= 0) & (True if rows is None else rows)
        least = np.full(len(self.branch), np.inf)
        np.fmin.at(least, self.codes[keep], values[keep].astype(np.float64))
        return least


@dataclass(frozen=True)
class TableRows:
    rows: Sheet  # its branch is -1 for a row that is left out
    intake: Intake
    units: Grouped | None
    axis: "TimeAxis | None"
    pre_period: bool = False  # the table has one, though this part of it may not

    @classmethod
    def of(
        cls,
        columns: Columns,
        request: TableRequest,
        branch: Ints,
        branches: int,
        start: object = None,
    ) -> "TableRows":
        table = cls.of_part(columns, request, branch, branches, start)
        require_rows(table.intake, table.started, start)
        return table

    @classmethod
    def of_part(
        cls, columns: Columns, request: TableRequest, branch: Ints, branches: int, start: object
    ) -> "TableRows":
        """From all the rows of some units. None of them need be usable."""
        sheet = Sheet.of_rows(columns, request, branch)
        counts = np.array([np.count_nonzero(branch == code) for code in range(branches)])
        left_out: dict[str, Ints] = {}

        def leave_out(reason: str, rows: Bools) -> Ints:
            left_out[reason] = np.bincount(branch[rows & (branch >= 0)], minlength=branches)
            return np.where(rows, -1, branch) if left_out[reason].any() else branch

        axis = units = conflicted = None
        if request.time is not None:
            from truelift.engines.long_table.time_axis import time_axis

            axis = time_axis(columns.arrow[request.time], request.time, start, request.date_order)
            branch = leave_out("no time", np.isnan(axis.times))
        elif start is not None:
            raise InputError("`start` needs `time`, the column that it is compared with.")
        if request.unit is not None:
            codes, count = columns.units(request.unit)
            branch = leave_out(NO_ID, codes < 0)
            of_unit, several = _unit_branches(codes, count, branch)
            branch, conflicted = (
                leave_out(SEVERAL_BRANCHES, several[codes]),
                int(several[:-1].sum()),
            )
            units = Grouped(np.where(branch >= 0, codes, -1), np.where(several, -1, of_unit)[:-1])
            ids = columns.arrow[request.unit]
            sheet = replace(sheet, name=lambda row: f"unit {label_text(ids[row].as_py())}")
        intake = Intake(
            "rows", counts, {NO_BRANCH: len(branch) - int(counts.sum())}, left_out, conflicted
        )
        return cls(replace(sheet, branch=branch), intake, units, axis)

    @property
    def started(self) -> bool:
        """Whether any row is at or after the start."""
        axis = self.axis
        return axis is None or axis.start is None or bool((axis.times >= axis.start).any())

    @property
    def earlier(self) -> Sheet:
        """The rows of the pre-period, as units of their own."""
        before = False if self.before is None else self.before
        return replace(self.rows, branch=np.where(before, self.rows.branch, -1))

    @cached_property
    def before(self) -> Bools | None:
        """The rows of the pre-period, if there are any."""
        if self.axis is None or self.axis.start is None:
            return None
        earlier = self.axis.times < self.axis.start
        return earlier if self.pre_period or earlier.any() else None

    def outcomes(self, request: TableRequest) -> Sheet:
        """One entry for each unit."""
        before, units, rows = self.before, self.units, self.rows
        if units is None:
            return (
                rows if before is None else replace(rows, branch=np.where(before, -1, rows.branch))
            )
        numbers = {}
        for series, column in rows.numbers.items():
            values = column.read()
            if before is None:
                numbers[series] = _numbers(units.means(values))
            elif series.name in request.metrics:
                numbers[series] = _numbers(units.means(values, ~before))
                numbers[Series(series.name, "before")] = _numbers(units.means(values, before))
            else:  # a covariate that changes over time counts only before the start
                numbers[series] = _numbers(
                    units.means(values, before if units.varies(values) else None)
                )
        return Sheet(
            units.branch,
            numbers,
            {name: self._first(units, found) for name, found in rows.categories.items()},
            lambda unit: rows.name(int((units.codes == unit).argmax())),
        )

    def first_times(self) -> Floats | None:
        """When each unit enrolled: at its first row, but not before the start."""
        if self.axis is None or self.units is None:
            return self.axis.times if self.axis else None
        first = self.units.least(self.axis.times)
        return first if self.axis.start is None else np.maximum(first, self.axis.start)

    def _first(self, units: Grouped, found: Categories) -> Categories:
        """A unit's label on its earliest row. Of several, a segment takes the first in order."""
        earliest = None
        if self.axis is not None:
            earliest = self.axis.times == units.least(self.axis.times)[units.codes]
        codes = np.nan_to_num(units.least(found.codes, earliest), posinf=0)
        shares = None
        if units.varies(found.codes, earliest):
            flags = ((found.codes == code).astype(np.float64) for code in range(len(found.labels)))
            shares = np.array([units.means(flag, earliest) for flag in flags])
        return Categories(codes.astype(found.codes.dtype), found.labels, shares)


def require_rows(intake: Intake, started: bool, start: object) -> None:
    if not started:
        raise InputError(f"No row is at or after the start, {start!r}. Give an earlier one.")
    if intake.rows.sum() == sum(rows.sum() for rows in intake.left_out.values()):
        reasons = ", ".join(why for why, rows in intake.left_out.items() if rows.any())
        raise InputError(f"Every row was left out ({reasons}). Check the unit and time columns.")


def _unit_branches(codes: Ints, count: int, branch: Ints) -> tuple[Ints, Bools]:
    """Each unit's branch, and whether it has several. A last entry takes the rows left out."""
    codes = np.where(branch >= 0, codes, count)
    of_unit, several = branch_of_units(codes, branch, count + 1), np.zeros(count + 1, np.bool_)
    several[in_several_branches(codes, branch, of_unit)] = True
    return of_unit, several


def _numbers(values: Floats) -> Numbers:
    return Numbers(values, integer=False, gaps=bool(np.isnan(values).any()))
