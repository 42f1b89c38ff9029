"""Numbers as people read them, with as many digits as their interval supports."""

import math
from dataclasses import dataclass

from truelift.document import Effect, Estimate

MISSING = "–"


@dataclass(frozen=True, slots=True)
class Figure:
    """An estimate, written out."""

    point: str = MISSING
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.point} ({self.interval})" if self.interval else self.point


def number(value: float | None, *, signed: bool = False, decimals: int | None = None) -> str:
    """By default to three significant digits, with every digit before the point."""
    if value is None:
        return MISSING
    if value == 0:
        return "0"
    sign = "+" if signed else ""
    places = _decimals(abs(value), 3) if decimals is None else decimals
    if abs(value) >= 1e13 or places > 7:
        return f"{value:{sign}.3g}".replace("-", "−")
    text = f"{value:{sign},.{places}f}"
    if decimals is None and "." in text:
        text = text.rstrip("0").rstrip(".")
    return text.replace("-", "−")


def percent(share: float) -> str:
    """A share, without a sign."""
    return f"{number(100 * share, decimals=_decimals(abs(100 * share), 2))}%"


def ceiling(size: float, *, relative: bool = False) -> str:
    """A bound on a size, rounded up so that it claims no more than the data do."""
    value = 100 * size if relative else size
    places = max(1, _decimals(value, 2)) if relative else _decimals(value, 3)
    raised = math.ceil(round(value * 10**places, 6)) / 10**places
    return number(raised, decimals=places) + "%" * relative


def level(width: float) -> str:
    return f"{100 * width:g}%"


def p_value(value: float | None) -> str:
    if value is None:
        return MISSING
    return "< 0.0001" if value < 0.0001 else number(value, decimals=_decimals(value, 2))


def is_bounded(estimate: Estimate) -> bool:
    return None not in (estimate["point"], estimate["lower"], estimate["upper"])


def excludes_zero(estimate: Estimate) -> bool:
    lower, upper = estimate["lower"], estimate["upper"]
    return lower is not None and upper is not None and (lower > 0 or upper < 0)


def figure(estimate: Estimate, *, relative: bool = False, signed: bool = True) -> Figure:
    """The point and its bounds, to the same number of places."""
    if estimate["point"] is None:
        return Figure()
    factor, unit = (100, "%") if relative else (1, "")
    bounds = [bound for bound in (estimate["lower"], estimate["upper"]) if bound is not None]
    values = [factor * value for value in (estimate["point"], *(bounds if bounds[1:] else ()))]
    places = _shared_decimals(values, relative)
    point, *ends = (number(value, signed=signed, decimals=places) + unit for value in values)
    return Figure(point, " to ".join(ends))


def effect_figure(effect: Effect | None, *, relative: bool = True) -> Figure:
    """In percent where that has an interval, and otherwise in the metric's own units."""
    if effect is None:
        return Figure()
    if relative and is_bounded(effect["relative_uplift"]):
        return figure(effect["relative_uplift"], relative=True)
    return figure(effect["difference"])


def _shared_decimals(values: list[float], relative: bool) -> int:
    largest, width = max(map(abs, values)), max(values) - min(values)
    if largest == 0:
        return 0
    if relative:
        least = 1 if abs(values[0]) < 100 else 0
        return max(least, _decimals(largest, 2), min(4, _decimals(width, 1)))
    return max(_decimals(largest, 3), _decimals(width, 2) if width > 1e-12 * largest else 0)


def _decimals(size: float, digits: int) -> int:
    """The places that show `digits` significant digits of `size`."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if 0 < size < math.inf else 0
