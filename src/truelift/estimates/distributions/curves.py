"""The empirical distribution function and the kernel density estimate, on a grid."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from truelift.arrays import Floats
from truelift.errors import InputError, suggest
from truelift.estimates.distributions.figure import (
    NO_UNITS,
    NO_VARIATION,
    ROUNDING,
    Figure,
    is_constant,
    too_few,
)
from truelift.plan.statistics import Statistic
from truelift.summaries.histogram import Histogram

Chosen = TypeVar("Chosen")

FEW_BUCKETS = 512  # past this, neighbours are pooled in cells
CELLS_PER_BANDWIDTH = 16
EDGE = 1 - 1e-12  # a value one bandwidth away is outside, however it was rounded
GRID_BLOCK = 32  # grid points evaluated at once

# Each is a density in u = |distance| / bandwidth. All but the first two end at u = 1.
KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "gaussian": lambda u: np.exp(-0.5 * np.square(u.clip(max=37))) / np.sqrt(2 * np.pi),
    "exponential": lambda u: np.exp(-u) / 2,
    "tophat": lambda u: (u < EDGE) / 2,
    "linear": lambda u: 1 - u.clip(max=1),
    "epanechnikov": lambda u: 3 / 4 * (1 - np.square(u.clip(max=1))),
    "biweight": lambda u: 15 / 16 * np.square(1 - np.square(u.clip(max=1))),
    "triweight": lambda u: 35 / 32 * (1 - np.square(u.clip(max=1))) ** 3,
    "cosine": lambda u: np.pi / 4 * np.sin(np.pi / 2 * (1 - u.clip(max=1))),
}
STATSMODELS_NAMES = {
    "gau": "gaussian",
    "uni": "tophat",
    "tri": "linear",
    "epa": "epanechnikov",
    "biw": "biweight",
    "triw": "triweight",
    "cos": "cosine",
}
# Each gives the scale that is multiplied by size ** (-1/5).
BANDWIDTH_RULES: dict[str, Callable[[Histogram], float]] = {
    "scott": lambda values: values.standard_deviation,
    "silverman": lambda values: (4 / 3) ** 0.2 * values.standard_deviation,
    "normal_reference": lambda values: (4 / 3) ** 0.2 * _robust_scale(values),
}


def empirical_cdf(statistic: Statistic, histogram: Histogram, branch: int) -> list[Figure]:
    if not histogram.count:
        return [Figure(None, branch, note=NO_UNITS)]
    if is_constant(histogram):
        return [Figure(float(histogram.high[-1]), branch, point=1.0, note=NO_VARIATION)]
    grid = _grid(statistic, histogram)
    return _curve(branch, grid, histogram.at_or_below(grid) / histogram.count)


def kernel_density_estimate(
    statistic: Statistic, histogram: Histogram, branch: int
) -> list[Figure]:
    kernel = _named("kernel", STATSMODELS_NAMES.get(statistic.kernel, statistic.kernel), KERNELS)
    if reason := too_few(histogram) or (NO_VARIATION if is_constant(histogram) else None):
        return [Figure(None, branch, note=reason)]
    bandwidth, grid = _bandwidth(statistic, histogram), _grid(statistic, histogram)
    if kernel is KERNELS["tophat"]:  # its edges are too sharp for cells
        reach = bandwidth * EDGE
        inside = histogram.at_or_below(grid + reach) - histogram.at_or_below(grid - reach)
        return _curve(branch, grid, inside / (2 * bandwidth * histogram.count))
    centres, shares = _cells(histogram, bandwidth)
    blocks = (grid[start : start + GRID_BLOCK] for start in range(0, len(grid), GRID_BLOCK))
    sums = [kernel(abs(block[:, None] - centres) / bandwidth) @ shares for block in blocks]
    return _curve(branch, grid, np.concatenate(sums) / bandwidth)


def _curve(branch: int, grid: Floats, points: Floats) -> list[Figure]:
    pairs = zip(grid.tolist(), points.tolist(), strict=True)
    return [Figure(parameter, branch, None, None, point) for parameter, point in pairs]


def _grid(statistic: Statistic, histogram: Histogram) -> Floats:
    """From the least value to the greatest. A point that rounding left under a value is on it."""
    low, high = histogram.low, histogram.high
    if statistic.log_space and low[0] >= 0 and low[-1] > 0:
        least = low[low > 0][0]
        grid = np.geomspace(least, high[-1], statistic.grid_size if least < high[-1] else 1)
        grid = np.append(0.0, grid) if low[0] == 0 else grid
        slack = ROUNDING * grid
    else:
        grid = np.linspace(low[0], high[-1], statistic.grid_size)
        slack = np.full(len(grid), ROUNDING * max(-low[0], high[-1]))
    nearest = low[low.searchsorted(grid + slack, side="right") - 1]
    return np.maximum(grid, nearest)


def _bandwidth(statistic: Statistic, histogram: Histogram) -> float:
    width = statistic.bandwidth
    if isinstance(width, str):
        width = _named("bandwidth", width, BANDWIDTH_RULES)(histogram) * histogram.count**-0.2
    elif not width > 0:
        raise InputError(f"A density's bandwidth must be above 0, not {width!r}.")
    if not statistic.adjust > 0:
        raise InputError(f"A density's adjust must be above 0, not {statistic.adjust!r}.")
    return width * statistic.adjust


def _robust_scale(histogram: Histogram) -> float:
    between_quartiles = (histogram.quantile(0.75) - histogram.quantile(0.25)) / 1.349
    deviation = histogram.standard_deviation
    return min(deviation, between_quartiles) if between_quartiles > 1e-12 * deviation else deviation


def _cells(histogram: Histogram, bandwidth: float) -> tuple[Floats, Floats]:
    """The centres and shares of groups of units that are close beside the bandwidth."""
    centres, shares = histogram.means, histogram.counts / histogram.count
    if len(centres) <= FEW_BUCKETS:
        return centres, shares
    cell = np.floor((centres - centres[0]) / bandwidth * CELLS_PER_BANDWIDTH)
    starts = np.diff(cell, prepend=-1).nonzero()[0]
    pooled = np.add.reduceat(shares, starts)
    return np.add.reduceat(shares * centres, starts) / pooled, pooled


def _named(option: str, name: str, known: dict[str, Chosen]) -> Chosen:
    if name not in known:
        raise InputError(f"A density has no {option} {name!r}. {suggest(name, known)}")
    return known[name]
