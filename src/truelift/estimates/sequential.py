"""Anytime-valid inference: the mixture t-test of Lindon et al. (2022) for linear models."""

import math

import numpy as np
from numpy.typing import ArrayLike

from truelift.arrays import Floats
from truelift.estimates.intervals import SMALLEST_P


def sequential_critical(units: ArrayLike, df: Floats, planned_units: int, level: float) -> Floats:
    """The |t| at which the evidence reaches 1 / alpha; NaN where no value is enough."""
    share = _prior_share(units, planned_units, level)
    with np.errstate(invalid="ignore", divide="ignore"):
        log_root = np.log(share * (1 - level) ** 2) / (df + 1)
        room = np.exp(log_root) - share
        return np.sqrt(df * -np.expm1(log_root) / np.where(room > 0, room, np.nan))


def sequential_p_value(
    t: Floats, units: ArrayLike, df: Floats, planned_units: int, level: float
) -> Floats:
    """One over the evidence. It falls below alpha just when the interval excludes 0."""
    share = _prior_share(units, planned_units, level)
    with np.errstate(invalid="ignore", divide="ignore"):
        fit = np.log1p(t**2 / df) - np.log1p(share * t**2 / df)
        return np.clip(np.exp(-(np.log(share) + (df + 1) * fit) / 2), SMALLEST_P, 1)


def _prior_share(units: ArrayLike, planned_units: int, level: float) -> Floats:
    """g / (g + n), with the g that makes the interval narrowest near the planned size."""
    surprise = -2 * math.log(1 - level)
    prior = planned_units / (surprise + math.log1p(surprise))
    return prior / (prior + np.asarray(units, np.float64))
