"""A rate's Beta(1 + yes, 1 + no) posterior."""

from math import sqrt

import numpy as np
from scipy.special import betaincinv, ndtr

from truelift.errors import InputError
from truelift.estimates.distributions.figure import NO_VARIATION
from truelift.estimates.distributions.noise import Noise
from truelift.estimates.distributions.posterior import Posterior
from truelift.summaries.histogram import Histogram

SCORES = np.linspace(-4.6, 4.6, 47)  # normal scores between which log quantiles are interpolated


def check_binary(histogram: Histogram) -> None:
    ends = np.concatenate((histogram.low, histogram.high))
    others = ends[(ends != 0) & (ends != 1)]
    if len(others):
        raise InputError(
            f"The binomial statistic needs values of 0 or 1, but found {float(others.max())!r}. "
            "Make the metric a condition, such as COUNT(*) > 0, or use linear_model_mean."
        )


def binomial(histogram: Histogram, noise: Noise, level: float) -> list[Posterior]:
    size, yes = histogram.count, histogram.total
    a, b = 1 + yes, 1 + size - yes
    mean = a / (a + b)
    lower, upper = betaincinv(a, b, np.array([1 - level, 1 + level]) / 2).tolist()
    rarer = np.log(betaincinv(min(a, b), max(a, b), ndtr(SCORES if a <= b else -SCORES)))
    draws = np.exp(np.interp(noise.normals[0], SCORES, rarer))
    constant = yes in (0, size)
    posterior = Posterior(
        mean,
        draws if a <= b else 1 - draws,
        lower,
        upper,
        std_err=sqrt(mean * (1 - mean) / (a + b + 1)),
        is_zero=yes == 0,
        constant=yes / size if constant else None,
        note=NO_VARIATION if constant else None,
    )
    return [posterior]
