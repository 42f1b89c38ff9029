"""Deciles, each drawn as the sorted value at index Binomial(size - 1, q)."""

from math import ceil, sqrt

import numpy as np
from scipy.special import gammaln

from truelift.arrays import Floats, Ints
from truelift.estimates.distributions.figure import ROUNDING
from truelift.estimates.distributions.noise import Noise
from truelift.estimates.distributions.posterior import Posterior, bounds
from truelift.summaries.histogram import Histogram

DECILES = tuple(tenths / 10 for tenths in range(1, 10))
REACH = 5  # standard deviations of the index that are covered
MOST_RANKS = 512  # a wider range is covered in even steps


def deciles(histogram: Histogram, noise: Noise, level: float) -> list[Posterior]:
    ranks, chances = _index_distributions(histogram.count - 1)
    values, doubts = histogram.at(ranks), _doubts(histogram, ranks)
    origins = values[np.arange(len(DECILES)), chances.argmax(axis=1)]
    repeats = np.diff(np.rint(chances.cumsum(axis=1) * noise.size).astype(np.intp), prepend=0)
    shares = repeats / noise.size
    means = origins + np.vecdot(shares, values - origins[:, None])
    errors = np.sqrt(np.vecdot(shares, np.square(values - means[:, None]) + np.square(doubts)))
    rounding = ROUNDING * float(abs(origins).max())
    posteriors = []
    for row, (mean, error) in enumerate(zip(means.tolist(), errors.tolist(), strict=True)):
        ordered = values[row].repeat(repeats[row])
        if doubts[row].any():
            ordered += doubts[row].repeat(repeats[row]) * noise.normals[0]
            ordered.sort()
        lower, upper = bounds(ordered, level)
        posteriors.append(
            Posterior(
                mean,
                ordered[noise.order],
                lower,
                upper,
                std_err=error,
                is_zero=abs(origins[row]) <= rounding,
                ties_within=rounding,
            )
        )
    return posteriors


def _index_distributions(last: int) -> tuple[Ints, Floats]:
    """For each decile, a row of indexes around the likeliest, and a row of their chances."""
    q = np.array(DECILES)[:, None]
    reach = min(ceil(REACH * sqrt(last) / 2) + 2, last)
    step = ceil(2 * reach / MOST_RANKS)
    wanted = np.rint(q * last).astype(np.int64) + np.arange(-reach, reach + 1, step)
    ranks = wanted.clip(0, last)
    logs = ranks * np.log(q / (1 - q)) - gammaln(ranks + 1) - gammaln(last - ranks + 1)
    chances = np.exp(logs - logs.max(axis=1, keepdims=True)) * (ranks == wanted)
    return ranks, chances / chances.sum(axis=1, keepdims=True)


def _doubts(histogram: Histogram, ranks: Ints) -> Floats:
    """How far off the value at each rank may be, where its bucket is not evenly filled.

    Without this, a price that many units share could seem to differ between branches.
    """
    if not histogram.dropped:
        return np.zeros(ranks.shape)
    counts, width = histogram.counts, histogram.high - histogram.low
    actual = np.sqrt(histogram.squares / counts)
    even = width * np.sqrt((counts + 1) / (12 * np.maximum(counts - 1, 1)))
    uneven = abs(histogram.excess / counts - width / 2) + abs(actual - even)
    return np.minimum(uneven, 2 * actual)[histogram.locate(ranks)[0]]
