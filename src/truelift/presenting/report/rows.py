"""Rows of statistics read as effects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from truelift.document import Effect, Estimate, Row
from truelift.presenting import numbers
from truelift.presenting.lookup import grouped
from truelift.presenting.wording.findings import relevant

Scale = Literal["difference", "relative_uplift"]
Window = tuple[str, int]

_WIDEST = 2.5  # past this, doubt about the control swamps an interval in percent
_UNKNOWN: Estimate = {"point": None, "lower": None, "upper": None}


@dataclass(frozen=True, slots=True)
class Comparison:
    row: Row  # of the difference, where there is one
    effect: Effect
    notes: list[str]


def window(row: Row) -> Window:
    return row["period"], row["window_index"]


def is_before(row: Row) -> bool:
    return row["period"].startswith("preenrollment")


def estimate(row: Row | None, sequential: bool = False) -> Estimate:
    if row is None:
        return _UNKNOWN
    if sequential:
        return {
            "point": row["point"],
            "lower": row["sequential_lower"],
            "upper": row["sequential_upper"],
        }
    return {"point": row["point"], "lower": row["lower"], "upper": row["upper"]}


def comparisons(rows: Iterable[Row], sequential: bool) -> list[Comparison]:
    """One branch's differences, each joined to its relative uplift."""
    pairs = grouped(
        (row for row in rows if row["comparison"]),
        lambda r: (r["statistic"], r["parameter"], r["segment"], r["analysis_basis"], window(r)),
    )
    return [_comparison(pair, sequential) for pair in pairs.values()]


def scale_for(effects: Sequence[Effect]) -> Scale:
    """Percentages, unless many of these effects have no useful interval in percent."""
    relative = sum(_is_useful(effect["relative_uplift"]) for effect in effects)
    absolute = sum(numbers.is_bounded(effect["difference"]) for effect in effects)
    return "relative_uplift" if relative and 3 * relative >= 2 * absolute else "difference"


def _is_useful(uplift: Estimate) -> bool:
    point, lower, upper = uplift["point"], uplift["lower"], uplift["upper"]
    if point is None or lower is None or upper is None:
        return False
    return upper - lower < _WIDEST * max(1, abs(point))


def _comparison(pair: list[Row], sequential: bool) -> Comparison:
    by_scale = {row["comparison"]: row for row in pair}
    first = by_scale.get("difference", pair[0])
    sequential = sequential and not is_before(first)
    notes = [relevant(row["note"], sequential) for row in pair]
    if sequential and first["sequential_lower"] is None and first["lower"] is not None:
        sequential, notes = False, [*notes, "An ordinary interval, not an anytime-valid one."]
    effect: Effect = {
        "difference": estimate(by_scale.get("difference"), sequential),
        "relative_uplift": estimate(by_scale.get("relative_uplift"), sequential),
    }
    return Comparison(first, effect, notes)
