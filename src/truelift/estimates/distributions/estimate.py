"""The figures of one distribution statistic, from each branch's histogram."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil, isfinite

import numpy as np

from truelift.errors import InputError
from truelift.estimates.distributions.binomial import binomial, check_binary
from truelift.estimates.distributions.bootstrap_mean import bootstrap_mean
from truelift.estimates.distributions.compare import compare
from truelift.estimates.distributions.curves import empirical_cdf, kernel_density_estimate
from truelift.estimates.distributions.deciles import DECILES, deciles
from truelift.estimates.distributions.figure import (
    NO_VARIATION,
    TOO_LARGE,
    Figure,
    is_constant,
    too_few,
)
from truelift.estimates.distributions.noise import Noise, noise_for
from truelift.estimates.distributions.posterior import Posterior
from truelift.plan.statistics import Statistic
from truelift.summaries.histogram import Histogram

FEWEST_DRAWS, MOST_DRAWS = 1_000, 200_000
DRAWS_OUTSIDE = 100  # draws are added until this many lie outside the interval

Resampler = Callable[[Histogram, Noise, float], list[Posterior]]

RESAMPLED: dict[str, tuple[Resampler, Sequence[float | None]]] = {
    "binomial": (binomial, [None]),
    "bootstrap_mean": (bootstrap_mean, [None]),
    "deciles": (deciles, DECILES),
}
PER_BRANCH: dict[str, Callable[[Statistic, Histogram, int], list[Figure]]] = {
    "count": lambda _, values, branch: [Figure(None, branch, point=float(values.count))],
    "sum": lambda _, values, branch: [Figure(None, branch, point=values.total)],
    "empirical_cdf": empirical_cdf,
    "kernel_density_estimate": kernel_density_estimate,
}


def estimate(
    statistic: Statistic, histograms: Sequence[Histogram], seeds: Sequence[int]
) -> list[Figure]:
    """Rows for each branch and, where the statistic compares, for each ordered pair of them.

    The histograms are already pre-treated and capped. There is a seed for each.
    """
    with np.errstate(all="ignore"):  # what overflows is reported in the row
        if statistic.name in RESAMPLED:
            return [_finite(figure) for figure in _resampled(statistic, histograms, seeds)]
        describe = PER_BRANCH[statistic.name]
        return [
            _finite(figure)
            for branch, histogram in enumerate(histograms)
            for figure in describe(statistic, histogram, branch)
        ]


def _resampled(
    statistic: Statistic, histograms: Sequence[Histogram], seeds: Sequence[int]
) -> Iterator[Figure]:
    if statistic.name == "binomial":
        for histogram in histograms:
            check_binary(histogram)
    sources = zip(histograms, _noises(statistic, seeds), strict=True)
    branches = [_branch(statistic, index, *source) for index, source in enumerate(sources)]
    for index, parameter in enumerate(RESAMPLED[statistic.name][1]):
        yield from compare(parameter, [branch[index] for branch in branches], statistic.level)


def _noises(statistic: Statistic, seeds: Sequence[int]) -> list[Noise]:
    if not 0 < statistic.level < 1:
        raise InputError(f"An interval's level must be between 0 and 1, not {statistic.level!r}.")
    wanted = max(statistic.num_samples, FEWEST_DRAWS, ceil(DRAWS_OUTSIDE / (1 - statistic.level)))
    distinct: list[int] = []
    for seed in seeds:
        seed %= 2**64
        while seed in distinct:  # branches that shared a seed would share their draws
            seed += 1
        distinct.append(seed)
    return [noise_for(seed, min(wanted, MOST_DRAWS)) for seed in distinct]


def _branch(
    statistic: Statistic, index: int, histogram: Histogram, noise: Noise
) -> Sequence[Posterior | Figure]:
    """For each parameter, the branch's posterior, or else its finished row."""
    resample, parameters = RESAMPLED[statistic.name]
    if reason := too_few(histogram):
        point = histogram.mean if histogram.count else None
        return [Figure(parameter, index, point=point, note=reason) for parameter in parameters]
    if statistic.name != "binomial" and is_constant(histogram):
        return [_certain(histogram.mean, noise.size)] * len(parameters)
    return resample(histogram, noise, statistic.level)


def _certain(value: float, size: int) -> Posterior:
    draws = np.full(size, value)
    return Posterior(
        value, draws, None, None, None, not value, constant=value, exact=True, note=NO_VARIATION
    )


def _finite(figure: Figure) -> Figure:
    """The figure, or the reason in its place if any part overflowed."""
    numbers = (figure.parameter, figure.point, figure.lower, figure.upper, figure.std_err)
    if all(map(isfinite, filter(None, numbers))):
        return figure
    parameter = figure.parameter if isfinite(figure.parameter or 0) else None
    return Figure(parameter, figure.branch, figure.comparison, figure.to, note=TOO_LARGE)
