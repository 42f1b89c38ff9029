"""Will it last? A verdict on how each branch's effect changes with age."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truelift.arrays import Bools, Floats
from truelift.document import (
    GROWING,
    NOVELTY,
    PRIMACY,
    STABLE,
    Check,
    CurvePoint,
    Effect,
    FittedPoint,
    Trend,
)
from truelift.estimates.intervals import Gap, t_critical
from truelift.estimates.multiplicity import correct
from truelift.estimates.trend.cells import Cells
from truelift.estimates.trend.change import FALLING, Change, find_change
from truelift.estimates.trend.curve import Curve, Series
from truelift.estimates.trend.forecast import (
    Reading,
    Z,
    best_scale,
    follow,
    largest_fade,
    on_both_scales,
    time_needed,
)
from truelift.estimates.trend.visits import departures
from truelift.findings import trend_wording as wording
from truelift.findings.evidence import WARN, check, estimate_of, number, status_of
from truelift.summaries.panel import WEEK, Clock, Panel

LEVEL = 0.05
PLAINLY = 1.645  # the z at which the final effect's sign is believed: one-sided, at 5%


@dataclass(frozen=True)
class Subject:
    """What a trend is about."""

    metric: str
    branch: str
    bigger_is_better: bool = True


def assess(
    panel: Panel,
    *,
    metric: str,
    labels: Sequence[str],
    control: int,
    bigger_is_better: bool = True,
    forecast: bool = True,
) -> list[Trend]:
    """A trend for each treatment branch. Without `forecast` there is no long run."""
    trends = []
    for branch, label in enumerate(labels):
        if branch == control:
            continue
        cells, subject = Cells.of(panel, control, branch), Subject(metric, label, bigger_is_better)
        if cells.comparable:
            trend = describe(cells, find_change(cells), subject, forecast=forecast)
        else:
            trend = blank(subject, panel.layout.clock, wording.untestable(cells))
        if cells.independent and cells.comparable:
            trend["notes"].append(wording.CHANGING_MIX)
        if (lost := _departures(panel, control, branch)) and lost[0] < WARN:
            trend["notes"].append(wording.attrition(metric, (labels[control], label), *lost))
        trends.append(trend)
    return trends


def attrition(panel: Panel, *, metric: str, labels: Sequence[str], control: int) -> Check | None:
    """Whether branches lose units at different rates. None where no value can be missing."""
    found = {
        label: lost
        for branch, label in enumerate(labels)
        if branch != control and (lost := _departures(panel, control, branch))
    }
    if not any(shares.max() > 0 for _, shares in found.values()):
        return None
    label = min(found, key=lambda label: found[label][0])
    p_value = float(correct([p_value for p_value, _ in found.values()]).min())
    message = wording.attrition(metric, (labels[control], label), p_value, found[label][1])
    status = status_of(p_value)
    return check("attrition", status, message, wording.REMEDY, p_value=p_value, metric=metric)


def blank(subject: Subject, clock: Clock, explanation: str = "") -> Trend:
    """A trend that says nothing yet."""
    return Trend(
        classification=None,
        metric=subject.metric,
        branch=subject.branch,
        conclusive=False,
        p_value=None,
        p_adjusted=None,
        explanation=explanation,
        curve=[],
        initial=None,
        long_run=None,
        half_life=None,
        fitted=[],
        days_needed=None,
        fade_ruled_out=None,
        time_unit=clock.unit,
        notes=[],
    )


def describe(cells: Cells, change: Change, subject: Subject, *, forecast: bool = True) -> Trend:
    curve, trend = Curve.of(cells), blank(subject, cells.layout.clock)
    trend["p_value"], trend["curve"] = change.p_value, curve_points(curve)
    trend["notes"] = wording.notes(change, cells.layout.clock)
    brief = too_brief(curve.ages, cells.layout.clock)
    if change.p_value < LEVEL:
        _describe_change(trend, curve, change, subject, forecast and not brief)
    else:
        _describe_stability(trend, curve, change)
    if brief:
        trend["conclusive"], trend["fade_ruled_out"] = False, None
        if cells.layout.clock.unit == "day":
            trend["days_needed"] = 2 * WEEK - math.floor(np.ptp(curve.ages)) - 1
    trend["explanation"] = wording.explanation(trend, change, brief=brief)
    return trend


def classify(direction: int, initial: Reading, final: Reading, bigger_is_better: bool) -> str:
    """An effect grows if it ends plainly on the side that it moves to, unless it starts on the
    other side, plainly or by more. Any other change is a gain or a loss that wears off."""
    crosses = direction * initial.z < -Z or direction * (initial.point + final.point) < 0
    if direction * final.z > PLAINLY and not crosses:
        return GROWING
    return NOVELTY if (direction == FALLING) == bigger_is_better else PRIMACY


def too_brief(ages: Floats, clock: Clock) -> bool:
    """Less than a week, or three steps in a row of any other unit."""
    if clock.unit == "day":
        return bool(np.ptp(ages) < WEEK - 1)
    return len(ages) < 3 or (len(ages) == 3 and bool(np.ptp(ages) <= 2 * clock.step))


def effect_of(gap: Gap, critical: Floats) -> Effect:
    return Effect(
        difference=estimate_of(gap.difference, *gap.interval(critical)),
        relative_uplift=estimate_of(gap.relative, *gap.fieller(critical)),
    )


def curve_points(curve: Curve) -> list[CurvePoint]:
    gap, critical = curve.points, curve.band()
    differences = np.transpose([gap.difference, *gap.interval(critical)]).tolist()
    uplifts = np.transpose([gap.relative, *gap.fieller(critical)]).tolist()
    return [
        CurvePoint(
            age=age,
            n=round(n),
            difference=estimate_of(*absolute),
            relative_uplift=estimate_of(*relative),
        )
        for age, n, absolute, relative in zip(
            curve.ages.tolist(), curve.count.sum(axis=0).tolist(), differences, uplifts, strict=True
        )
    ]


def _describe_change(
    trend: Trend, curve: Curve, change: Change, subject: Subject, forecast: bool
) -> None:
    course = follow(best_scale(*_series(curve, change)))
    series = course.series
    trend["classification"] = classify(
        change.direction, course.initial, course.final, subject.bigger_is_better
    )
    trend["conclusive"] = True
    trend["initial"] = _effect(course.initial, curve, series, curve.ages == series.ages[0])
    trend["fitted"] = _fitted(curve, series, course.fitted)
    if forecast and course.plateau and (life := course.half_life):
        lately = curve.ages > curve.ages[-1] - WEEK * curve.cells.layout.clock.step
        trend["long_run"] = _effect(course.plateau, curve, series, lately)
        trend["half_life"] = estimate_of(life.point, life.lower, life.upper)
    elif forecast:
        trend["days_needed"] = time_needed(series)


def _describe_stability(trend: Trend, curve: Curve, change: Change) -> None:
    series, relative = _series(curve, change)
    if relative and change.relative and change.relative.p_value > change.absolute.p_value:
        series = relative
    explained = max(scale.p_value for scale in change.scales) >= LEVEL
    bound = largest_fade(series) if explained and not change.shifted else None
    trend["classification"] = STABLE
    trend["conclusive"] = bound is not None and bound < 0.5
    trend["fade_ruled_out"] = bound if bound is not None and bound < 1 else None
    first = curve.average(np.eye(len(curve.ages))[0])
    trend["initial"] = effect_of(first, t_critical(first.df))


def _series(curve: Curve, change: Change) -> tuple[Series, Series | None]:
    relative = curve.uplifts(change.relative.patterns.terms) if change.relative else None
    return curve.differences(change.absolute.patterns.terms), relative


def _effect(reading: Reading, curve: Curve, series: Series, ages: Bools) -> Effect:
    gap = curve.average(ages / ages.sum())
    absolute, relative = on_both_scales(reading, gap, relative=series.relative)
    return Effect(
        difference=estimate_of(absolute.point, absolute.lower, absolute.upper),
        relative_uplift=estimate_of(relative.point, relative.lower, relative.upper),
    )


def _fitted(curve: Curve, series: Series, fitted: Floats) -> list[FittedPoint]:
    sizes = np.abs(curve.points.baseline[np.isin(curve.ages, series.ages)])
    if series.relative:
        differences, uplifts = fitted * sizes, fitted
    else:
        usable = curve.cells.has_baseline & (sizes > 0)
        differences, uplifts = fitted, fitted / np.where(usable, sizes, np.nan)
    return [
        FittedPoint(age=float(age), difference=number(absolute), relative_uplift=number(relative))
        for age, absolute, relative in zip(series.ages, differences, uplifts, strict=True)
    ]


def _departures(panel: Panel, control: int, branch: int) -> tuple[float, Floats] | None:
    if panel.kind != "gaps":
        return None
    return departures(panel.moments[[control, branch]], panel.layout.bins)
