"""The quantiles that caps and censoring need, found before the main pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.plan.study import Measure, Study, Window
from truelift.reduction.quantiles import find_quantiles
from truelift.reduction.slicing import Slice, Slicer, slices_of
from truelift.reduction.treatments import BY_QUANTILE, CAP, steps_of, treat
from truelift.reduction.units import Units, UnitTable
from truelift.summaries.grouping import Grouping
from truelift.summaries.histogram import Histogram


class Cap(NamedTuple):
    value: float
    applied: bool  # False where it would have erased the metric
    share_removed: float | None  # of the total


@dataclass(frozen=True)
class Limits:
    """Bounds [rows, segments] by measure, slice and step. Rows are values, then covariates."""

    bounds: dict[tuple[int, Slice, int], Floats] = field(default_factory=dict)
    caps: dict[tuple[int, Slice, int, int], Cap] = field(default_factory=dict)  # by row, segment

    def values(self, slicer: Slicer, index: int, part: Slice, stop: int | None = None) -> Floats:
        """A measure's values [series × windows, n], treated by the steps before `stop`."""
        measure = slicer.study.measures[index]
        spans = [window.span for window in measure.windows]
        stacks = [slicer.units.values(series, spans) for series in measure.series]
        values = stacks[0] if len(stacks) == 1 else np.concatenate(stacks)
        rows = slice(len(values))
        steps = steps_of(measure.statistic)[:stop]

        def days() -> Floats:
            lengths = [_length(window, slicer.units.entry) for window in measure.windows]
            return np.array(np.broadcast_arrays(*lengths, values[0])[:-1] * len(stacks))

        return treat(values, steps, lambda step: self._at(slicer, index, part, step, rows), days)

    def covariates(self, slicer: Slicer, index: int, part: Slice) -> list[Floats]:
        measure = slicer.study.measures[index]
        columns = [slicer.units.covariate(covariate) for covariate in measure.covariates]
        if not (columns and measure.statistic.drop_highest) or measure.is_automatic:
            return columns
        step, rows = len(measure.statistic.pre_treatments), slice(_value_rows(measure), None)
        return list(np.minimum(columns, self._at(slicer, index, part, step, rows)))

    def _at(self, slicer: Slicer, index: int, part: Slice, step: int, rows: slice) -> Floats:
        bounds = self.bounds[index, part, step][rows]
        return bounds.take(slicer.segment(part.family), axis=1) if part.family else bounds


def find_limits(table: UnitTable, study: Study) -> Limits:
    """Each step's quantile depends on the steps before it, so they are found in turn."""
    limits = Limits()
    waiting = [
        [place for place, step in enumerate(steps_of(each.statistic)) if step.name in BY_QUANTILE]
        for each in study.measures
    ]
    while due := {index: places.pop(0) for index, places in enumerate(waiting) if places}:
        _find_round(table, study, limits, due)
    return limits


def _find_round(table: UnitTable, study: Study, limits: Limits, due: dict[int, int]) -> None:
    steps = {index: steps_of(study.measures[index].statistic)[at] for index, at in due.items()}
    found = find_quantiles(table, _Samples(study, limits, due), lambda key: steps[key[0]].value)
    for index, place in due.items():
        measure = study.measures[index]
        for part in slices_of(study, measure):
            rows = _value_rows(measure) + len(measure.covariates)
            shape = (rows, len(study.families[part.family].labels))
            limits.bounds[index, part, place] = np.full(shape, np.inf)
    for (index, part, row, segment), (bound, histogram) in found.items():
        if steps[index].name == CAP:
            cap = _cap(study.measures[index], row, bound, histogram)
            limits.caps[index, part, row, segment] = cap
            bound = cap.value if cap.applied else np.inf
        limits.bounds[index, part, due[index]][row, segment] = bound


def _cap(measure: Measure, row: int, quantile: float, histogram: Histogram) -> Cap:
    owners = [series for series in measure.series for _ in measure.windows]
    owner = [*owners, *(covariate.series for covariate in measure.covariates)][row]
    value = float(math.ceil(quantile)) if owner in measure.integers else quantile
    floor = histogram.quantile(min(measure.statistic.drop_highest, 0.5))
    erases = (value <= floor or value == 0) and value < histogram.quantile(1)
    total = histogram.total
    return Cap(value, not erases, 1 - histogram.clip(value).total / total if total > 0 else None)


def _length(window: Window, entry: Ints) -> Any:
    """In days. An open-ended window is longer for a unit that enrolled earlier."""
    first, last = window.span
    return last - first + 1 if window.until is None else np.maximum(window.until - entry + 1, 1)


def _value_rows(measure: Measure) -> int:
    return len(measure.series) * len(measure.windows)


@dataclass(frozen=True)
class _Samples:
    """The values that reach each step that is due, pooled over branches."""

    study: Study
    limits: Limits
    due: dict[int, int]

    def __call__(self, units: Units) -> Iterator[tuple[Any, Floats]]:
        slicer = Slicer(units, self.study)
        for index, place in self.due.items():
            measure = self.study.measures[index]
            capped = place == len(measure.statistic.pre_treatments) and not measure.is_automatic
            for part in slices_of(self.study, measure):
                values = self.limits.values(slicer, index, part, place)
                paired = values.reshape(len(measure.series), len(measure.windows), -1)
                values = np.where(np.isfinite(paired).all(axis=0), paired, np.nan)
                columns = dict(
                    enumerate(zip(np.vstack(list(values)), measure.windows * 2, strict=False))
                )
                for row, covariate in enumerate(measure.covariates, len(columns)):
                    if capped and covariate.kind == "value":
                        columns[row] = units.covariate(covariate), Window()
                for row, (column, window) in columns.items():
                    for segment, sample in _by_segment(column, slicer.groups(part, window)):
                        yield (index, part, row, segment), sample


def _by_segment(values: Floats, groups: Grouping) -> Iterator[tuple[int, Floats]]:
    pieces: dict[int, list[Floats]] = {}
    for group, rows in groups.rows.items():
        pieces.setdefault(group // (groups.shape[1] * groups.shape[2]), []).append(values[rows])
    for segment, found in pieces.items():
        sample = np.concatenate(found)
        yield segment, sample[np.isfinite(sample)]
