"""Intervals and p-values for the gap between two estimated means."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr, stdtrit

from truelift.arrays import Floats

SMALLEST_P = 1e-300


def t_critical(df: ArrayLike, level: float = 0.95) -> Floats:
    return stdtrit(df, 0.5 + level / 2)


def t_p_value(t: ArrayLike, df: ArrayLike) -> Floats:
    return np.maximum(2 * stdtr(df, -np.abs(t)), SMALLEST_P)


def satterthwaite(variances: Floats, df: Floats) -> Floats:
    """Degrees of freedom of a sum, along the last axis, of independent variance estimates."""
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = variances / variances.sum(axis=-1, keepdims=True)
        return 1 / np.where(shares == 0, 0, shares**2 / df).sum(axis=-1)


@dataclass(frozen=True)
class Gap:
    """T − C and C, with their uncertainty. The fields are arrays of one shape."""

    difference: Floats
    baseline: Floats  # C
    variance: Floats  # of the difference
    baseline_variance: Floats
    covariance: Floats  # of the difference and C
    df: Floats

    @cached_property
    def std_err(self) -> Floats:
        return np.sqrt(self.variance)

    @cached_property
    def t(self) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.difference / self.std_err

    @cached_property
    def p_value(self) -> Floats:
        return t_p_value(self.t, self.df)

    @cached_property
    def relative(self) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.difference / np.abs(self.baseline)

    @cached_property
    def relative_std_err(self) -> Floats:
        """By the delta method."""
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = self.difference / self.baseline
            spread = self.variance + ratio * (ratio * self.baseline_variance - 2 * self.covariance)
            return np.sqrt(spread) / np.abs(self.baseline)

    def interval(self, critical: Floats) -> tuple[Floats, Floats]:
        margin = critical * self.std_err
        return self.difference - margin, self.difference + margin

    def fieller(self, critical: Floats) -> tuple[Floats, Floats]:
        """Bounds on (T − C) / |C|; NaN where the interval of C includes 0."""
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio, scale = self.relative, (critical / self.baseline) ** 2
            covariance = np.sign(self.baseline) * self.covariance
            # The quadratic is solved for the distance from the estimate, which keeps precision.
            curvature = 1 - scale * self.baseline_variance
            tilt = scale * (ratio * self.baseline_variance - covariance)
            reach = np.sqrt(tilt**2 + curvature * (critical * self.relative_std_err) ** 2)
            curvature = np.where(curvature > 0, curvature, np.nan)
            return ratio + (tilt - reach) / curvature, ratio + (tilt + reach) / curvature

    def log_ratio(self, level: float) -> tuple[Floats, Floats]:
        """Bounds on (T − C) / |C| from a normal interval on log(T / C); NaN if the signs differ."""
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            ratio = 1 + self.difference / self.baseline
            ratio = np.where(ratio > 0, ratio, np.nan)
            margin = ndtri(0.5 + level / 2) * self.relative_std_err / ratio
            sign = np.sign(self.baseline)
            low, high = (sign * (ratio * np.exp(side * sign * margin) - 1) for side in (-1, 1))
            return low, high
