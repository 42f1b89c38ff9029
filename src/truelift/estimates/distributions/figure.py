"""One number of a distribution statistic, and the reasons that its parts can be missing."""

from typing import Literal, NamedTuple

from truelift.summaries.histogram import Histogram

ROUNDING = 2.0**-46  # values this close, relative to their size, differ only by rounding

NO_UNITS = "No units in a branch"
ONE_UNIT = "A branch has only one unit, and an interval needs at least two"
NO_VARIATION = "No variation"
TOO_LARGE = "The values are too large to compute with"


class Figure(NamedTuple):
    """Branches are positions among the histograms. A None is explained in `note`."""

    parameter: float | None
    branch: int
    comparison: Literal["difference", "relative_uplift"] | None = None
    to: int | None = None
    point: float | None = None
    lower: float | None = None
    upper: float | None = None
    std_err: float | None = None
    p_value: float | None = None
    note: str | None = None


def too_few(histogram: Histogram) -> str | None:
    """Why a branch is too small to tell its spread, if it is."""
    return {0: NO_UNITS, 1: ONE_UNIT}.get(histogram.count)


def is_constant(histogram: Histogram) -> bool:
    low, high = float(histogram.low[0]), float(histogram.high[-1])
    return high - low <= ROUNDING * abs(high)
