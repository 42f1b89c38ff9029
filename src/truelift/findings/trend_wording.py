"""What a trend means, in a sentence or two, and the notes beside it."""

import datetime

import numpy as np

from truelift.arrays import Floats
from truelift.document import NOVELTY, PRIMACY, STABLE, Effect, Estimate, LeftOut, Trend
from truelift.estimates.trend.calendar import Shock
from truelift.estimates.trend.cells import Cells
from truelift.estimates.trend.change import PLAIN, Change
from truelift.findings.evidence import WARN, p_text
from truelift.summaries.panel import WEEK, Clock

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
EPOCH = datetime.date(1970, 1, 1)
REMEDY = (
    "Later ages compare different kinds of units, so read the trend with care. Find why units "
    "leave, or use a metric that counts them as zero, such as a sum."
)
NO_VARIATION = "No variation: at each time, the metric has the same value for every unit."
NOT_STRAIGHT = (
    "The effect seems to change in a way that a straight line misses. Name the unit column, or use "
    "`analyze`, to test for that."
)
CHANGING_MIX = (
    "Rows were taken as independent, so a changing mix of units could cause or hide a change; "
    "if units have several rows, name their column."
)


def explanation(trend: Trend, change: Change | None, *, brief: bool) -> str:
    if trend["classification"] == STABLE and change and change.shifted:
        return (
            "The effect does not change with time since enrollment, but it shifted for all units "
            "on one date. Find out what happened then before you count on it."
        )
    first = _stability(trend, change) if trend["classification"] == STABLE else _change(trend)
    if brief:
        return f"{first} The data cover too short a time to say whether the effect will last."
    return f"{first} {_fade(trend) if trend['classification'] == STABLE else _outlook(trend)}"


def with_changing_mix(explanation: str) -> str:
    """Still two sentences: the explanation as one, then the caveat."""
    first, stop, second = explanation.partition(". ")
    return f"{first}{stop and '; '}{second[:1].lower()}{second[1:]} {CHANGING_MIX}"


def untestable(cells: Cells) -> str:
    if not cells.varies:
        return NO_VARIATION
    return (
        "A trend cannot be tested: that takes two or more times at which both branches have at "
        "least two units with a value, and some variation among them."
    )


def attrition(metric: str, labels: tuple[str, str], p_value: float, shares: Floats) -> str:
    rates = "different" if p_value < WARN else "similar"
    return (
        f"The branches lose units at {rates} rates ({p_text(p_value)}): on average a unit's values "
        f"of {metric} stop for the last {shares[1]:.0%} of the time in {labels[1]}, and "
        f"{shares[0]:.0%} in {labels[0]}."
    )


def left_out(rows: list[LeftOut]) -> list[str]:
    reasons = ", ".join(dict.fromkeys(each["reason"] for each in rows))
    return [f"Rows left out: {sum(each['count'] for each in rows):,} ({reasons})."] if rows else []


def within_chance(branch: str, branches: int) -> str:
    return (
        f"No change in the effect is detected yet. That of {branch} comes closest, but among "
        f"{branches} treatment branches it could be chance."
    )


def notes(change: Change, clock: Clock) -> list[str]:
    """Calendar patterns that hold on every scale, and what could not be told apart."""
    found = _scales(change)
    if change.weekly:
        found.append(_weekdays(change.scales[-1].patterns.weekdays, clock))
    found += [_shock(shock, clock) for shock in change.shocks]
    if change.calendar.dates is None:
        weekdays = clock.dated and change.calendar.weekdays is None
        found.append(
            "Without staggered enrollment, age cannot be separated from "
            f"{'the day of the week or from ' if weekdays else ''}events on the calendar."
        )
    elif clock.dated and change.calendar.weekdays is None:
        found.append("These dates are too few to separate age from the day of the week.")
    return found


def _change(trend: Trend) -> str:
    start = _amount(trend["initial"], trend)
    if trend["classification"] in (NOVELTY, PRIMACY):
        novel = trend["classification"] == NOVELTY
        kind, course = ("gain", "wears off") if novel else ("loss", "recovers")
        if trend["initial"] and _excludes_zero(trend["initial"]["difference"]):
            return f"The effect starts as a {kind} ({start}) and {course}."
        return (
            f"The effect {'worsens' if novel else 'improves'} with time, like a {kind} that "
            f"{course}, though its start ({start}) is too uncertain to call it one."
        )
    if not trend["fitted"]:
        return f"The effect starts at {start} and grows."
    last = trend["fitted"][-1]
    relative = _is_relative(trend) and last["relative_uplift"] is not None
    end = _figure(last["relative_uplift" if relative else "difference"], relative)
    return f"The effect grows, from {start} at first to about {end} by the end of the data."


def _outlook(trend: Trend) -> str:
    if trend["long_run"] and trend["half_life"]:
        life = _duration(trend["half_life"]["point"] or 0, trend["time_unit"])
        return (
            f"It settles at about {_amount(trend['long_run'], trend, interval=True)}, and half of "
            f"the change is over after {life}."
        )
    if trend["days_needed"]:
        more = _duration(trend["days_needed"], trend["time_unit"])
        return f"We cannot tell yet where it settles; that needs at least another {more} or so."
    return "We cannot tell yet where it settles."


def _stability(trend: Trend, change: Change | None) -> str:
    apart = ", apart from a weekday pattern" if change and change.weekly else ""
    if trend["conclusive"]:
        return f"The effect has held steady{apart}."
    return f"No change in the effect is detected yet{apart}."


def _fade(trend: Trend) -> str:
    if trend["fade_ruled_out"] is None:
        return "The data cannot rule out that any early effect has faded in full."
    share = max(np.ceil(trend["fade_ruled_out"] * 100), 1)
    only = "" if trend["conclusive"] else " only"
    return f"The data{only} rule out that more than {share:.0f}% of it has faded so far."


def _scales(change: Change) -> list[str]:
    """Say so where only one kind of constant effect fits, or the scales point different ways."""
    if change.relative is None or change.p_value < 0.05:
        return []
    absolute, relative = change.absolute.p_value, change.relative.p_value
    if max(absolute, relative) < 0.05:
        return ["The baseline moves, and the difference and the relative uplift move apart."]
    if min(absolute, relative) >= PLAIN:
        return []
    names = ("relative uplift", "difference")
    steady, moving = names if relative > absolute else names[::-1]
    return [f"The {moving} changes with the baseline, but a constant {steady} explains the data."]


def _weekdays(profile: Floats, clock: Clock) -> str:
    if not clock.dated:
        return "The effect repeats every 7 steps, like a weekday pattern; the trend allows for it."
    by_day = np.roll(profile, EPOCH.weekday())
    high = by_day > (by_day.max() + by_day.min()) / 2
    side, days = ("higher", high) if high.sum() <= WEEK // 2 else ("lower", ~high)
    names = [name for name, chosen in zip(WEEKDAYS, days, strict=True) if chosen]
    when = "on " + " and ".join(f"{name}s" for name in names)
    if tuple(names) == WEEKDAYS[-2:]:
        when = "at weekends (Saturday and Sunday)"
    return f"The effect has a weekday pattern: it is {side} {when}. The trend allows for that."


def _shock(shock: Shock, clock: Clock) -> str:
    first, last = _date(shock.first, clock), _date(shock.last, clock)
    when = f"on {first}" if first == last else f"between {first} and {last}"
    what = "shifted for good" if shock.lasting else "was unusual"
    return f"The effect {what} {when}, for units of every age. The trend leaves that out."


def _date(tick: int, clock: Clock) -> str:
    if clock.dated:
        return str(np.datetime64(tick, "D"))
    return f"{clock.unit} {clock.origin + tick * clock.step:g}"


def _excludes_zero(value: Estimate) -> bool:
    return (value["lower"] or 0) > 0 or (value["upper"] or 0) < 0


def _is_relative(trend: Trend) -> bool:
    effects = [effect for effect in (trend["initial"], trend["long_run"]) if effect]
    return all(effect["relative_uplift"]["lower"] is not None for effect in effects)


def _amount(effect: Effect | None, trend: Trend, *, interval: bool = False) -> str:
    relative = _is_relative(trend)
    if effect is None:
        return "unknown size"
    value = effect["relative_uplift" if relative else "difference"]
    point, lower, upper = (
        _figure(each, relative) for each in (value["point"], value["lower"], value["upper"])
    )
    return f"{point} (between {lower} and {upper})" if interval else point


def _figure(value: float | None, relative: bool) -> str:
    if value is None:
        return "unknown"
    text = (
        f"{value:+.1%}" if relative else f"{value:+,.0f}" if abs(value) >= 1000 else f"{value:+.3g}"
    )
    return text.replace("-", "−")


def _duration(length: float, unit: str) -> str:
    number = f"{length:,.0f}" if length >= 10 else f"{length:.2g}"
    if unit.casefold() in ("day", "week", "month", "year", "hour", "period", "visit", "session"):
        return f"{number} {unit.casefold()}{'' if number == '1' else 's'}"
    return f"{number} units of {unit}"
