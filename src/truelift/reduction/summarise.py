"""The main pass: a chunk of units to every summary that a study needs.

The keys of the summaries:

    ("units", *eligibility)                          counts [segments, strata, branches]
    ("moments", measure, slice, block)               Moments of values, then covariates
    ("histogram", measure, slice, window, segment, stratum, branch)
    ("infinite", measure)                            how many values are
    ("lead", metric), ("extremes", metric), ("spread", metric, branch)   of the headline window
    ("panel", metric), ("history", series), ("root", series), ("activity", series)
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from truelift.arrays import Floats
from truelift.plan.study import LAGS, WIDEST_BLOCK, Course, Measure, Study, Window
from truelift.reduction.limits import Limits, find_limits
from truelift.reduction.slicing import Slice, Slicer, eligibility, slices_of
from truelift.reduction.treatments import BY_QUANTILE, DAILY, steps_of, treat
from truelift.reduction.units import Summaries, Units, UnitTable, merge
from truelift.summaries.extremes import Extremes
from truelift.summaries.grouping import Grouping
from truelift.summaries.histogram import Histogram
from truelift.summaries.moments import Moments
from truelift.summaries.panel import Panel

Found = Iterator[tuple[Any, Any]]

HUGE = 1e90


def summarise(table: UnitTable, study: Study) -> Summaries:
    limits = find_limits(table, study)
    return {**table.reduce(Summariser(study, limits)), "caps": limits.caps}


@dataclass(frozen=True)
class Summariser:
    study: Study
    limits: Limits

    @np.errstate(invalid="ignore", over="ignore")  # what is not finite is reported for its metric
    def __call__(self, units: Units) -> Summaries:
        return merge({key: summary} for key, summary in self._find(Slicer(units, self.study)))

    def _find(self, slicer: Slicer) -> Found:
        study = self.study
        windows = [Window(), *(window for each in study.measures for window in each.windows)]
        for part in slices_of(study):
            for key, window in {eligibility(part, window): window for window in windows}.items():
                yield ("units", *key), slicer.groups(part, window).counts()
        for index in range(len(study.measures)):
            yield from self._measure(slicer, index)
        for metric, course in study.courses.items():
            yield ("panel", metric), _panel(slicer, course)
        everyone = slicer.groups(Slice(), Window())
        for series in study.histories:
            lags = zero_filled(slicer.units.values(series, LAGS))
            yield ("history", series), Moments.of([lags], everyone, len(LAGS))[0]
            if series.kind == "metric":
                yield ("root", series), Moments.of([signed_root(lags.sum(axis=0))], everyone, 1)[0]
        for series, days in study.activity.items():
            before, after = slicer.units.values(series, [(LAGS[0][0], -1), (0, days - 1)])
            matched = np.count_nonzero(before + after)
            yield ("activity", series), np.array([before.sum(), after.sum(), matched])

    def _measure(self, slicer: Slicer, index: int) -> Found:
        measure = self.study.measures[index]
        lead = self.study.leads.get(measure.metric)
        by_slice = any(step.name in BY_QUANTILE for step in steps_of(measure.statistic))
        for place, part in enumerate(slices_of(self.study, measure)):
            if by_slice or not place:
                values = self.limits.values(slicer, index, part)
                covariates = self.limits.covariates(slicer, index, part)
                stack = values.reshape(len(measure.series), len(measure.windows), -1)
                whole = np.isfinite(stack.sum(axis=(0, 2))).tolist()
            groups = [slicer.groups(part, window) for window in measure.windows]
            for at in (at for at, finite in enumerate(whole) if not finite):
                missing: Any = ~np.isfinite(stack[:, at]).all(axis=0)
                broken: Any = np.isinf(stack[:, at]).any(axis=0) if measure.gaps else missing
                if broken.any() and (count := groups[at].where(broken).counts().sum()):
                    yield ("infinite", index), int(count)
                groups[at] = groups[at].where(~missing)
            if self.study.needs_moments(measure):
                for block, moments in self._moments(measure, part, stack, covariates, groups):
                    yield ("moments", index, part, block), moments
            if not measure.is_mean:
                for at, grouping in enumerate(groups):
                    for cell, found in _histograms(stack[0, at], grouping):
                        yield ("histogram", index, part, at, *cell), found
            if lead and lead.measure == index and not place:
                yield from self._lead(slicer, measure, stack[0, lead.window], groups[lead.window])

    def _moments(
        self,
        measure: Measure,
        part: Slice,
        stack: Floats,
        covariates: list[Floats],
        groups: list[Grouping],
    ) -> Found:
        """Blocks that use the same units in this chunk share one matrix product."""
        batches: dict[int, list[list[tuple[int, ...]]]] = {}
        for block in measure.blocks(part.basis):
            alike = batches.setdefault(id(groups[block[0]]), [[]])
            if sum(map(len, alike[-1])) + len(block) > WIDEST_BLOCK:
                alike.append([])
            alike[-1].append(block)
        for batch in (batch for alike in batches.values() for batch in alike):
            windows = [at for block in batch for at in block]
            width = len(stack) * len(windows)
            cubed = width + len(covariates) * self.study.test_covariates
            columns = [*(rows for series in stack for rows in _rows(series, windows)), *covariates]
            joint = Moments.of(columns, groups[windows[0]], cubed)
            rest = range(width, width + len(covariates))
            for block in batch:
                start = windows.index(block[0])
                own = [
                    at + k for at in range(start, width, len(windows)) for k in range(len(block))
                ]
                yield block, joint if len(batch) == 1 else joint.select([*own, *rest])

    def _lead(self, slicer: Slicer, measure: Measure, values: Floats, groups: Grouping) -> Found:
        """What the checks and the report need of the headline window."""
        if not measure.is_mean:
            yield ("lead", measure.metric), Moments.of([values], groups)[0]
        if self.study.distributions and len(measure.series) == 1:
            for (*_, branch), histogram in _histograms(values, groups):
                yield ("spread", measure.metric, branch), histogram
        units = slicer.units
        if groups.counts().sum() == len(values):
            yield ("extremes", measure.metric), Extremes.of(values, units.branch, units.name)
        elif groups.rows:
            everyone = np.arange(len(values))
            kept = np.concatenate([everyone[rows] for rows in groups.rows.values()])
            found = Extremes.of(values[kept], units.branch[kept], lambda at: units.name(kept[at]))
            yield ("extremes", measure.metric), found


def zero_filled(values: Floats) -> Floats:
    """History with 0 for what is missing, or too large to square."""
    with np.errstate(invalid="ignore", over="ignore"):
        return values if abs(values.sum()) < HUGE else np.where(np.abs(values) < HUGE, values, 0)


def signed_root(values: Floats) -> Floats:
    """A view of history that one huge value cannot dominate."""
    return np.copysign(np.sqrt(np.abs(values)), values)


def _rows(matrix: Floats, rows: Sequence[int]) -> Iterator[Floats]:
    """The rows as views, one for each run of consecutive ones."""
    for _, run in groupby(enumerate(rows), key=lambda item: item[1] - item[0]):
        places = [row for _, row in run]
        yield matrix[places[0] : places[-1] + 1]


def _histograms(values: Floats, groups: Grouping) -> Iterator[tuple[tuple[int, ...], Histogram]]:
    _, strata, branches = groups.shape
    for group, rows in groups.rows.items():
        yield (*divmod(group // branches, strata), group % branches), Histogram.of(values[rows])


def _panel(slicer: Slicer, course: Course) -> Panel:
    units, measure = slicer.units, slicer.study.measures[course.measure]
    spans = [(day, day) for day in range(course.days)]
    steps = [step for step in measure.statistic.pre_treatments if step.name in DAILY]
    values = treat(units.values(measure.series[0], spans), steps, np.zeros, lambda: np.ones(()))
    if measure.gaps:
        values = np.where(np.isinf(values), np.nan, values)
    covariates = [units.covariate(covariate) for covariate in course.covariates]
    branches = len(slicer.study.branches)
    return Panel.of(
        course.layout, values, units.branch, units.entry, covariates,
        branches=branches, gaps=measure.gaps,
    )  # fmt: skip
