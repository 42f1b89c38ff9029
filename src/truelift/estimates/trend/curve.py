"""The effect at each age, pooled over cohorts, with its covariance and a simultaneous band."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from truelift.arrays import Bools, Floats
from truelift.estimates.intervals import Gap, satterthwaite, t_critical
from truelift.estimates.trend.cells import Cells, noise_level
from truelift.estimates.trend.change import largest_t_tail
from truelift.estimates.trend.shapes import trial_shapes

PRECISE = 0.1  # relative error of the typical baseline below which ratios are fitted directly
USABLE = 0.3  # and that of any one baseline


@dataclass(frozen=True)
class Series:
    """A curve on one scale, ready to be fitted."""

    relative: bool
    ages: Floats  # [K]
    values: Floats
    covariance: Floats  # widened for its own uncertainty, so that normal quantiles hold
    calendar: Floats  # [K, J] what the calendar patterns add at each age
    noise: Floats  # [K] the variance at each age apart from the error common to all


@dataclass(frozen=True, eq=False)
class Curve:
    """Arrays over the K ages at which some cohort was seen."""

    cells: Cells
    ages: Floats  # in the clock's unit
    pool: Floats  # [C, K, all bins] takes each cohort's cells to the curve
    mean: Floats  # [2, K]
    covariance: Floats  # [2, K, K]
    shared: Floats  # [K, K]
    count: Floats  # [2, K]
    df: Floats  # [K]

    @classmethod
    def of(cls, cells: Cells) -> "Curve":
        seen = cells.seen.any(axis=0)
        pool = _pooling(cells.precision)[:, seen]
        parts = pool @ cells.covariance @ pool.mT
        variances = parts.diagonal(axis1=-2, axis2=-1).reshape(-1, seen.sum())
        return cls(
            cells,
            cells.layout.centres[seen] * cells.layout.clock.step,
            pool,
            np.matvec(pool, cells.mean).sum(axis=1),
            parts.sum(axis=1),
            (pool @ cells.shared @ pool.mT).sum(axis=0),
            (cells.count * cells.seen).sum(axis=1)[:, seen],
            satterthwaite(variances.T, _cell_df(cells)[..., seen].reshape(variances.shape).T),
        )

    def average(self, weights: Floats) -> Gap:
        """The gaps of weighted sums of ages; `weights` is [..., K]."""
        control, treatment, shared = (
            np.vecdot(weights, weights @ part) for part in (*self.covariance, self.shared)
        )
        difference, baseline = weights @ (self.mean[1] - self.mean[0]), weights @ self.mean[0]
        df = weights @ self.df
        return Gap(difference, baseline, control + treatment, control + shared, -control, df)

    @cached_property
    def points(self) -> Gap:
        return self.average(np.eye(len(self.ages)))

    def band(self) -> Floats:
        """Critical values that hold for all ages at once, 95% of the time."""
        spread, df = self.points.std_err, np.median(self.df)
        correlation = self.covariance.sum(axis=0) / np.outer(spread, spread)
        pointwise = 0.05 / np.geomspace(1, len(spread), 24)
        holds = largest_t_tail(stdtrit(df, 1 - pointwise / 2), df, correlation) <= 0.05 + 1e-9
        return t_critical(self.df, 1 - float(pointwise[holds.argmax()]))

    def differences(self, terms: Floats) -> Series:
        """`terms` are the calendar patterns, as [C, all bins, J]."""
        return self._series(terms, np.ones(len(self.ages), bool), relative=False)

    def uplifts(self, terms: Floats) -> Series | None:
        """None where the baseline is too unsure to divide by."""
        size = self.points.baseline * np.sign(self.points.baseline.sum())
        error = np.sqrt(self.points.baseline_variance)
        kept = error < USABLE * size
        if np.mean(error < PRECISE * size) < 0.5 or kept.sum() < 2:
            return None
        return self._series(terms, kept, relative=True)

    def _series(self, terms: Floats, kept: Bools, *, relative: bool) -> Series:
        points = self.points
        baseline = np.where(kept & relative, points.baseline, 1)
        size, ratio = np.abs(baseline), relative * points.difference / baseline
        covariance = self.covariance[1] + self.covariance[0] * np.outer(1 + ratio, 1 + ratio)
        covariance = (covariance + self.shared * np.outer(ratio, ratio))[kept][:, kept]
        count, size = self.count[:, kept], size[kept]
        precision = 1 / (1 / count).sum(axis=0)
        noise = noise_level(covariance, precision) / precision
        needed = 4 if self.cells.independent else 2 * len(size)
        covariance += np.diag(noise * needed / (needed + count.sum(axis=0)))
        df = self.df.sum() if self.cells.independent else np.median(self.df)
        covariance *= (t_critical(df) / t_critical(np.inf)) ** 2 / np.outer(size, size)
        covariance = _decoupled(covariance, self.ages[kept], noise / size**2)
        calendar = (self.pool @ terms).sum(axis=0)[kept]
        values = points.difference[kept] / size
        return Series(relative, self.ages[kept], values, covariance, calendar, noise / size**2)


def _decoupled(covariance: Floats, ages: Floats, noise: Floats) -> Floats:
    """The covariance without its terms between the smooth part of a curve and the wiggles.

    Those terms are estimated from the same wiggles, so a fit that used them would be biased towards
    zero by about the number of ages times the variance of the level (Peelle's puzzle).
    """
    weights = 1 / np.sqrt(noise + 1e-12 * covariance.diagonal())
    basis = np.vstack([np.ones(len(ages)), trial_shapes(ages)]).T
    smooth = basis @ np.linalg.pinv(basis * weights[:, None], rtol=1e-8) * weights
    rough = np.eye(len(ages)) - smooth
    return smooth @ covariance @ smooth.T + rough @ covariance @ rough.T


def _cell_df(cells: Cells) -> Floats:
    return np.where(cells.seen, cells.count, cells.units[..., None]) - 1


def _pooling(precision: Floats) -> Floats:
    """Least squares for cell = age + cohort, as a map from cells to the average cohort's ages.

    So an age that only early cohorts have reached is not mistaken for a change.
    """
    shares = precision / np.maximum(precision.sum(axis=1, keepdims=True), 1e-300)
    centring = precision[:, :, None] * (np.eye(precision.shape[1]) - shares[:, None, :])
    within = np.linalg.pinv(centring.sum(axis=0), rtol=1e-10, hermitian=True) @ centring
    sizes = precision.max(axis=1, keepdims=True)
    levels = shares * sizes / sizes.sum()
    return within + (levels - np.vecmat(levels.sum(axis=0), within))[:, None, :]
