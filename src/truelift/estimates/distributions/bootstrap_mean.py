"""The mean under flat Dirichlet weights (Rubin's Bayesian bootstrap).

The weights are independent exponentials over their sum. The lowest and highest units, which give
the posterior its shape, get one each. The rest act as one block, whose total weight is a gamma
variable and whose own weighted mean, independent of that total, is drawn from three moments.
"""

from math import sqrt

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.estimates.distributions.figure import ROUNDING
from truelift.estimates.distributions.noise import EXPONENTIALS, Noise
from truelift.estimates.distributions.posterior import Posterior, bounds
from truelift.summaries.histogram import Histogram

FEW_UNITS = 30
TOO_NARROW = f"With fewer than {FEW_UNITS} units in a branch, bootstrap intervals are too narrow"


def bootstrap_mean(histogram: Histogram, noise: Noise, level: float) -> list[Posterior]:
    size, mean = histogram.count, histogram.mean
    offsets = histogram.low - mean + histogram.excess / histogram.counts
    ranks = np.arange(min(size, EXPONENTIALS))
    ranks[EXPONENTIALS // 2 :] += size - len(ranks)
    extremes = histogram.locate(ranks)[0]
    weights = noise.exponentials[: len(ranks)]
    total, weight = offsets[extremes] @ weights, weights.sum(axis=0)
    if rest := size - len(ranks):
        counts = histogram.counts - np.bincount(extremes, minlength=len(offsets))
        block = np.maximum(rest + sqrt(rest) * _skewed(noise.normals[1], 2 / sqrt(rest)), 0)
        total += block * _block_means(offsets, counts, histogram.squares.sum(), noise.normals[0])
        weight += block
    draws = mean + total / weight
    lower, upper = bounds(np.sort(draws), level)
    typical_size = float(abs(histogram.means) @ (histogram.counts / size))
    posterior = Posterior(
        mean,
        draws,
        lower,
        upper,
        std_err=histogram.standard_deviation * sqrt((size - 1) / (size * (size + 1))),
        is_zero=abs(mean) <= ROUNDING * typical_size,
        note=TOO_NARROW if size < FEW_UNITS else None,
    )
    return [posterior]


def _block_means(values: Floats, counts: Ints, within: float, scores: Floats) -> Floats:
    """Draws with the mean, variance and skewness of the Dirichlet mean of repeated values."""
    size = counts.sum(dtype=np.float64)
    mean = counts @ values / size
    centred = np.where(counts > 0, values - mean, 0)
    error = sqrt((counts @ np.square(centred) + within) / (size * (size + 1)))
    if not error:
        return np.full(len(scores), mean)
    centred /= error
    skewness = 2 * (counts @ (np.square(centred) * centred)) / (size * (size + 1) * (size + 2))
    return mean + error * _skewed(scores, skewness)


def _skewed(scores: Floats, skewness: float) -> Floats:
    """Standardised gamma quantiles at normal scores (Wilson and Hilferty's cube, expanded)."""
    bend = skewness / 6
    shifted = scores - bend
    return shifted * (1 + shifted * (bend + shifted * (bend * bend / 3)))
