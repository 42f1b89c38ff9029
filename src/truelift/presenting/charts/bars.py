"""An interval drawn as a bar with a dot."""

from dataclasses import dataclass

from truelift.document import Estimate
from truelift.presenting.charts.axis import Axis


@dataclass(frozen=True, slots=True)
class Bar:
    left: float
    point: float
    right: float
    cut: str  # CSS classes for the ends, or the point, that lie off the axis


def bar(estimate: Estimate, axis: Axis) -> Bar | None:
    point, lower, upper = estimate["point"], estimate["lower"], estimate["upper"]
    if point is None or lower is None or upper is None:
        return None
    cut = " cut-l" * (lower < axis.low) + " cut-r" * (upper > axis.high)
    cut += " off-l" * (point < axis.low) + " off-r" * (point > axis.high)
    return Bar(axis.within(lower), axis.within(point), axis.within(upper), cut)
