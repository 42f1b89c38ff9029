"""What one branch's data say about a quantity, as draws, and the intervals that draws give."""

from dataclasses import dataclass
from math import ceil, exp, sqrt

import numpy as np

from truelift.arrays import Floats

LEAST_P = 1e-300
TAIL_ANCHOR, TAIL_DRAWS = 10, 100  # the extreme draws from which a tail is extended
LEVEL_TOO_HIGH = "The level is too close to 1 for the number of draws"


@dataclass(frozen=True)
class Posterior:
    mean: float
    draws: Floats  # in random order, independent of every other branch's
    lower: float | None
    upper: float | None
    std_err: float | None
    is_zero: bool  # the observed value is 0, so nothing can be relative to it
    constant: float | None = None  # the value of every unit, if they all have the same
    exact: bool = False  # constant, and the draws show no doubt about it
    ties_within: float | None = None  # discrete draws this close are equal; None if continuous
    note: str | None = None


def bounds(ordered: Floats, level: float) -> tuple[float, float] | tuple[None, None]:
    """The equal-tailed interval. It excludes 0 exactly when `p_value` is below 1 - level."""
    outside = ceil((1 - level) / 2 * (len(ordered) + 1) - 1e-9) - 2
    if outside < 0:
        return None, None
    return float(ordered[outside]), float(ordered[-1 - outside])


def p_value(ordered: Floats, continuous: bool) -> float:
    """Twice the share of sorted draws on the rarer side of 0, ties included."""
    size = len(ordered)
    below, above = ordered.searchsorted(0, "right"), size - ordered.searchsorted(0, "left")
    rarer = float(min(below, above)) + 1
    if rarer == 1 and continuous:
        nearest = -ordered[: -TAIL_DRAWS - 2 : -1] if below else ordered[: TAIL_DRAWS + 1]
        rarer = min(1, _draws_past_zero(nearest))
    return min(1.0, max(2 * rarer / (size + 1), LEAST_P))


def _draws_past_zero(nearest: Floats) -> float:
    """Extend the tail of positive draws exponentially: log-concave tails fall at least as fast."""
    scale = float(nearest[-1] - nearest[:-1].mean())
    return TAIL_ANCHOR * exp(-float(nearest[TAIL_ANCHOR - 1]) / scale) if scale > 0 else 1


def spread(draws: Floats) -> float:
    """The standard deviation."""
    centred = draws - draws[0]
    centred -= centred.mean()
    return sqrt(np.dot(centred, centred) / len(draws))
