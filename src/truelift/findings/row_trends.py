"""Verdicts for rows that name no unit: those of the row regression, if the ratio agrees."""

from dataclasses import replace

import numpy as np

from truelift.document import STABLE, Trend
from truelift.estimates.intervals import Gap, t_critical
from truelift.estimates.trend.cells import Cells
from truelift.estimates.trend.change import PLAIN, find_change
from truelift.estimates.trend.curve import Curve
from truelift.estimates.trend.forecast import Reading
from truelift.estimates.trend.lines import Lines
from truelift.findings import trend_wording as wording
from truelift.findings.trends import (
    LEVEL,
    Subject,
    blank,
    classify,
    curve_points,
    describe,
    effect_of,
    too_brief,
)

ENOUGH_ROWS = 50  # in each branch, to check the lines against means by age


def assess_rows(
    cells: Cells, lines: Lines | None, span: tuple[float, float], subject: Subject
) -> Trend:
    """`span` is the first and the last time, as `lines` counts them."""
    if lines is None or not cells.varies:
        return blank(subject, cells.layout.clock, wording.untestable(cells))
    if cells.comparable and cells.units.min() >= ENOUGH_ROWS:
        trend = _from_cells(cells, lines, subject)
    else:
        trend = _from_lines(cells, lines, span, subject)
    trend["explanation"] = wording.with_changing_mix(trend["explanation"])
    return trend


def _from_cells(cells: Cells, lines: Lines, subject: Subject) -> Trend:
    """The means by age test the ratio, and guard against noise that changes with time."""
    change, slope = find_change(cells, straight=True), lines.coefficients(0)["interaction"]
    p_value = max(change.p_value, slope.p_value) if slope.value * change.direction > 0 else 1.0
    trend = describe(cells, replace(change, p_value=p_value), subject)
    if p_value >= LEVEL and find_change(cells).p_value < PLAIN:
        trend["notes"].append(wording.NOT_STRAIGHT)
    return trend


def _from_lines(cells: Cells, lines: Lines, span: tuple[float, float], subject: Subject) -> Trend:
    trend, (p_value, direction) = blank(subject, cells.layout.clock), lines.change()
    first, last = map(lines.gap, span)
    brief = too_brief(
        np.multiply(cells.layout.ages, cells.layout.clock.step, dtype=float), cells.layout.clock
    )
    trend["classification"] = STABLE
    if p_value < LEVEL:
        ends = _reading(first), _reading(last)
        trend["classification"] = classify(direction, *ends, subject.bigger_is_better)
        trend["conclusive"] = not brief
    trend["p_value"], trend["initial"] = p_value, effect_of(first, t_critical(first.df))
    trend["curve"] = curve_points(Curve.of(cells)) if cells.comparable else []
    trend["explanation"] = wording.explanation(trend, None, brief=brief)
    return trend


def _reading(gap: Gap) -> Reading:
    bounds = gap.interval(t_critical(gap.df))
    return Reading(*np.array([gap.difference, *bounds, gap.t]).tolist())
