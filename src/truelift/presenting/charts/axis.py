"""An axis, on which positions are percentages so that a chart fits any width."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from truelift.document import Estimate
from truelift.presenting import numbers

# An interval is cut at the edge if it runs this many usual widths from its point, or lies this
# many times as far from zero as is usual.
_LONGEST_ARM, _FARTHEST = 1.5, 10


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    labels: dict[float, str]

    def at(self, value: float) -> float:
        """From 0 to 100 along the axis; values off the axis go at most a few lengths further."""
        return round(min(400, max(-300, 100 * (value - self.low) / (self.high - self.low))), 1)

    def within(self, value: float) -> float:
        return min(100, max(0, self.at(value)))

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.at(value), label) for value, label in self.labels.items()]

    @property
    def label_width(self) -> int:
        """In characters, with room for a wide one such as `%`."""
        return 1 + max(map(len, self.labels.values()), default=0)


def axis_over(
    values: Iterable[float],
    *,
    most: int = 5,
    relative: bool = False,
    signed: bool = False,
    least_step: float = 0,
    margin: float = 0.04,
) -> Axis:
    """An axis that holds `values`, with at most `most` ticks on round numbers."""
    ordered = sorted(values) or [0]
    low, high = ordered[0], ordered[-1]
    if high - low <= max(1e-12 * abs(high), 1e-300):
        room = abs(high) / 10 or (0.01 if relative else 1)
        low, high = low - room, high + room
    low, high = low - margin * (high - low), high + margin * (high - low)
    step = _round_step(low, high, most, least_step)
    ticks = [step * k for k in _multiples(low, high, step)]
    return Axis(low, high, {tick: _label(tick, step, relative, signed) for tick in ticks})


def effect_axis(
    estimates: Iterable[Estimate], *, relative: bool, most: int = 5, also: Iterable[float] = ()
) -> Axis:
    """An axis through zero that one very wide interval does not flatten."""
    known = [
        (point, _or(each["lower"], point), _or(each["upper"], point))
        for each in estimates
        if (point := each["point"]) is not None
    ]
    arm = _LONGEST_ARM * _usual(upper - lower for _, lower, upper in known)
    reach = _FARTHEST * _usual(max(-lower, upper) for _, lower, upper in known)
    ends = (
        end for p, lower, upper in known for end in (max(lower, p - arm), p, min(upper, p + arm))
    )
    shown = [min(reach, max(-reach, end)) for end in ends]
    return axis_over([0, *shown, *also], most=most, relative=relative, signed=True)


def _or(bound: float | None, point: float) -> float:
    return point if bound is None else bound


def _usual(sizes: Iterable[float]) -> float:
    """The upper quartile, or no limit where that is nothing."""
    ordered = sorted(sizes)
    return (ordered[len(ordered) * 3 // 4] if ordered else 0) or math.inf


def _round_step(low: float, high: float, most: int, least: float) -> float:
    unit = 10.0 ** math.floor(math.log10(max(least, (high - low) / most)))
    steps = (unit * factor for factor in (1, 2, 5, 10, 20))
    return next(step for step in steps if len(_multiples(low, high, step)) <= most)


def _multiples(low: float, high: float, step: float) -> range:
    return range(math.ceil(low / step), math.floor(high / step) + 1)


def _label(tick: float, step: float, relative: bool, signed: bool) -> str:
    factor, unit = (100.0, "%") if relative else (1.0, "")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if not relative and step >= size and abs(tick) >= 1e3:
            factor, unit = 1 / size, suffix
            break
    places = max(0, -math.floor(math.log10(step * factor) + 1e-9))
    return numbers.number(tick * factor, signed=signed, decimals=places) + unit if tick else "0"
