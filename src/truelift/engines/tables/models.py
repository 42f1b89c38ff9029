"""What one linear model needs of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truelift.arrays import Floats
from truelift.engines.tables.request import TableRequest
from truelift.engines.tables.rows import Grouped, TableRows
from truelift.engines.tables.sheet import Rows, Sheet
from truelift.engines.tables.study import study_of
from truelift.errors import InputError
from truelift.plan.statistics import Statistic
from truelift.plan.study import Covariate, Measure
from truelift.reading.codes import encode
from truelift.reading.frames import Columns, is_path
from truelift.reading.labels import MOST_BRANCHES, Branches, label_text, too_many_branches
from truelift.reduction.slicing import Slice
from truelift.reduction.summarise import summarise
from truelift.reduction.units import Summaries
from truelift.summaries.moments import Moments
from truelift.summaries.named import ModelSummary


def model_moments(
    sheet: Sheet, request: TableRequest, labels: tuple[str, ...], statistic: Statistic
) -> tuple[Measure, Moments, Summaries]:
    """The one measure of a request, its moments [1, branches], and the other summaries."""
    study = replace(study_of(sheet, request, labels, statistic), leads={})
    summaries = summarise(sheet, study)
    return study.measures[0], summaries["moments", 0, Slice(), (0,)][0], summaries


def summarise_table(data: Any, request: TableRequest) -> ModelSummary:
    """A file is read a piece at a time, so memory does not grow with it."""
    pieces = (_summary(columns, request) for columns in _pieces(data, request))
    return sum(pieces, next(pieces))


def _pieces(data: Any, request: TableRequest) -> Iterator[Columns]:
    if not is_path(data):
        yield request.read(data)
        return
    from truelift.reading.files import read_batches

    done = 0
    for batch in read_batches(data, columns=request.names, labels=request.labels):
        yield replace(request.read(batch), first_row=done + 1)
        done += len(batch)


def _summary(columns: Columns, request: TableRequest) -> ModelSummary:
    coded = encode(columns.arrow[request.branch], request.branch)
    texts = [label_text(value) for value in coded.values]
    labels = tuple(dict.fromkeys(filter(None, texts)))
    if len(labels) > 4 * MOST_BRANCHES:
        raise too_many_branches(len(labels))
    codes = coded.recode([labels.index(text) if text else -1 for text in texts])
    sheet = Sheet.of_rows(columns, request, codes)
    measure, moments, _ = model_moments(sheet, request, labels, Statistic())
    fills = {
        replace(flag, kind="value"): (sheet.fills[flag.series], flag)
        for flag in measure.covariates
        if flag.kind == "missing" and flag.series
    }
    return ModelSummary(
        request.identity, labels, measure.covariates, fills, moments[0], len(columns)
    )


@dataclass(frozen=True)
class Clustered:
    """A table with several rows for each unit."""

    branches: Branches
    rows: int
    covariates: tuple[Covariate, ...]
    moments: Moments  # of the rows
    unit_moments: Moments  # of the units' averages
    columns: list[Floats]  # the metric, then the covariates
    units: Grouped

    @classmethod
    def of(cls, data: Any, request: TableRequest, control: object) -> "Clustered":
        read = request.read(data)
        branches, codes = read.branches(request.branch, control)
        table = TableRows.of(read, request, codes, len(branches.labels))
        if table.units is None:
            raise InputError("Name the column of unit ids as `unit`.")
        measure, moments, _ = model_moments(table.rows, request, branches.labels, Statistic())
        everyone = Rows(table.rows, slice(0, len(read)))
        columns = [
            everyone.values(measure.series[0], ())[0],
            *map(everyone.covariate, measure.covariates),
        ]
        units = replace(table.units, codes=np.where(np.isnan(columns[0]), -1, table.units.codes))
        averages = [units.means(column) for column in columns]
        groups = units.grouping(len(branches.labels)).where(~np.isnan(averages[0]))
        unit_moments = Moments.of(averages, groups, len(averages))
        return cls(branches, len(read), measure.covariates, moments, unit_moments, columns, units)

    @property
    def is_of_averages(self) -> bool:
        """Whether the fit of the rows is that of the units' averages."""
        sizes = np.bincount(self.units.codes[self.units.codes >= 0])
        alike = len(np.unique(sizes[sizes > 0])) == 1
        return alike and not any(map(self.units.varies, self.columns[1:]))

    def scores(self, beta: Floats) -> tuple[Floats, Floats]:
        """The fields of `Clusters`, given each branch's slopes."""
        rows = self.units.codes >= 0
        unit, size = self.units.codes[rows], len(self.units.branch)
        branch, means = self.units.branch[unit], self.moments.mean[0]
        residual, *centred = (
            column[rows] - means[branch, at] for at, column in enumerate(self.columns)
        )
        for at, column in enumerate(centred):
            residual -= beta[branch, at] * column
        scores = np.array([np.bincount(unit, residual * each, size) for each in (1.0, *centred)])
        by_branch = [scores[:, self.units.branch == code] for code in range(len(means))]
        return self.unit_moments.count[0], np.array([each @ each.T for each in by_branch])
