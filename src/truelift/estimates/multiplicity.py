"""P-values corrected for their number. NaN stands for a test that was not made."""

import numpy as np
from numpy.typing import ArrayLike

from truelift.arrays import Floats
from truelift.plan.statistics import Correction


def correct(p_values: ArrayLike, method: Correction = "holm") -> Floats:
    """Adjusted p-values, by Holm's step-down rule or Benjamini and Hochberg's step-up rule."""
    given = np.asarray(p_values, np.float64)
    tests = int(np.count_nonzero(given == given))
    order = given.argsort()[:tests]
    ranks = np.arange(1, tests + 1)
    if method == "holm":
        scaled = np.maximum.accumulate(given[order] * ranks[::-1])
    else:
        scaled = np.minimum.accumulate((given[order] * tests / ranks)[::-1])[::-1]
    adjusted = given.copy()
    adjusted[order] = np.minimum(scaled, 1)
    return adjusted


def simes(p_values: ArrayLike) -> float | None:
    """One p-value for "none of these differs". Holds for positively related tests."""
    made = sorted(p for p in np.ravel(p_values).tolist() if p == p)
    return min((p * len(made) / rank for rank, p in enumerate(made, 1)), default=None)
