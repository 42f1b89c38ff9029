"""What was analysed, and how: the lines around the verdicts."""

from truelift.presenting import numbers
from truelift.presenting.lookup import Lookup
from truelift.presenting.text import capitalised, joined, sentences
from truelift.presenting.wording.scores import DEFAULT_LEVEL, Score

_CORRECTIONS = {"holm": "Holm", "benjamini_hochberg": "Benjamini–Hochberg"}
_PERIODS = {
    "preenrollment_days28": "28 days before",
    "preenrollment_week": "7 days before",
    "day": "day {day}",
    "week": "week {index}",
    "days28": "days {first}–{last}",
    "overall": "overall",
}
_STATISTICS = {
    "mean_lm": "mean",
    "mean_raw": "raw mean",
    "mean": "bootstrapped mean",
    "binomial": "proportion",
    "population_ratio": "ratio of sums",
    "population_ratio_raw": "raw ratio of sums",
    "per_client_dau_impact": "impact over all units",
    "empirical_cdf": "cumulative distribution",
    "kernel_density_estimate": "density",
}


def window_name(period: str, index: int) -> str:
    """Days count from 0, the day of enrollment; windows count from 1."""
    pattern = _PERIODS.get(period, "{period} {index}")
    days = {"day": index - 1, "first": 28 * index - 28, "last": 28 * index - 1}
    return capitalised(pattern.format(period=period, index=index, **days))


def window_order(period: str, index: int) -> tuple[int, int]:
    return (list(_PERIODS).index(period) if period in _PERIODS else -1), index


def statistic_name(statistic: str) -> str:
    return capitalised(_STATISTICS.get(statistic, statistic.replace("_", " ")))


def correction_name(lookup: Lookup) -> str:
    correction = lookup.experiment["correction"]
    return _CORRECTIONS.get(correction, correction)


def scope(lookup: Lookup) -> str:
    """The units of each branch, and the dates."""
    experiment = lookup.experiment
    units = experiment["units"]
    branches = joined((f"{count:,} in {branch}" for branch, count in units.items()), most=8)
    start, through = experiment["start_date"], experiment["data_through"]
    dates = [start and f"started {start}", through and f"data through {through}"]
    return sentences(
        f"{sum(units.values()):,} units: {branches}" if units else None,
        capitalised(", ".join(filter(None, dates))),
    )


def interval_heading(scores: list[Score]) -> str:
    levels = {score.level for score in scores} or {DEFAULT_LEVEL}
    return f"{numbers.level(levels.pop())} interval" if len(levels) == 1 else "Interval"


def method(scores: list[Score], lookup: Lookup) -> str:
    """The window, the kind of interval and the correction behind the verdicts."""
    if not scores:
        return ""
    return sentences(
        _windows(scores),
        *_intervals(scores, lookup),
        f"Verdicts use the {correction_name(lookup)} correction over metrics and branches",
    )


def _windows(scores: list[Score]) -> str | None:
    names = [window_name(s.headline["period"], s.headline["window_index"]).lower() for s in scores]
    partial = [(s.name, name) for s, name in zip(scores, names, strict=True) if name != "overall"]
    if not partial:
        return None
    if len(set(names)) == 1:
        return f"Effects are for {names[0]}, the latest complete window"
    return (
        f"Effects are overall, except {joined(f'{name} for {metric}' for metric, name in partial)}"
    )


def _intervals(scores: list[Score], lookup: Lookup) -> list[str]:
    usual = max({s.level for s in scores}, key=lambda v: sum(s.level == v for s in scores))
    level = numbers.level(usual)
    if lookup.sequential:
        lines = [f"Intervals are anytime-valid at {level}, so they hold however often you look"]
    else:
        lines = [f"Intervals are ordinary {level} ones, valid for one look at the end"]
    if other := [f"{numbers.level(s.level)} for {s.name}" for s in scores if s.level != usual]:
        lines.append(f"The level is {joined(other)}")
    return lines
