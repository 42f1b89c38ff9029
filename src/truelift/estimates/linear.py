"""The linear model y = b0 + bt·T + by·z, fitted from moments for many outcomes at once.

A cell is one branch in one stratum. Arrays are indexed by W outcomes, G cells and K covariates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from truelift.arrays import Bools, Floats
from truelift.estimates.slopes import Slopes
from truelift.plan.statistics import Variance
from truelift.summaries.moments import Moments

SlopeKind = Literal["pooled", "per_branch"]

ROUNDING = 1e-14  # a spread this small beside the mean is rounding error
EXPLAINED = 1e-13  # and so is this share of the variance, left after adjustment
UNEQUAL_SLOPES = 12.0  # the t² past which an automatic fit lets a branch's slope differ


@dataclass(frozen=True)
class Clusters:
    """For one outcome, what each unit's rows add to the normal equations."""

    units: Floats  # [G]
    meat: Floats  # [G, 1 + K, 1 + K]; sums over units of s·s', s = Σ residual·(1, z − cell mean)


@dataclass(frozen=True)
class Fit:
    count: Floats  # [strata, branches]
    units: Floats  # [G]; fewer than the rows when errors are clustered
    classical: bool
    mean: Floats  # [W, G] unadjusted
    mean_variance: Floats  # [W, G]
    df: Floats  # [W, G]
    adjusted: Floats  # [W, G] at the stratum's mean covariates
    covariance: Floats  # [W, G, G] of the adjusted means
    beta: Floats  # [W, G, K]
    beta_covariance: list[Floats]  # [W, K, K] for all cells together, or for each branch
    beta_mean_covariance: Floats | None  # [G, K]; zero unless clustered
    used: Bools  # [W, K]
    squares: Floats  # [W, G] of the outcome about its cell mean
    cubes: Floats  # [W, G]


def fit(
    moments: Moments,
    outcomes: int = 1,
    *,
    slopes: SlopeKind = "pooled",
    variance: Variance = "robust",
    tiers: Sequence[int] | None = None,
    clusters: Clusters | None = None,
) -> Fit:
    """Fit moments of shape [strata, branches], whose columns are the outcomes, then covariates.

    `tiers` marks the covariates as automatic; see `Slopes.solve`.
    """
    cells = _Cells.of(moments, outcomes)
    branches = moments.count.shape[1]
    pools = (
        [slice(None)] if slopes == "pooled" else [slice(b, None, branches) for b in range(branches)]
    )
    solved = [(pool, cells.solve(pool, tiers)) for pool in pools] if cells.zz.size else []

    units = cells.count if clusters is None else clusters.units
    beta = np.zeros((*cells.yy.shape, cells.zz.shape[-1]))
    df = np.maximum(units - 1, 0) + np.zeros_like(cells.yy)
    used = np.zeros_like(beta[:, 0], np.bool_)
    for pool, solution in solved:
        beta[:, pool] = solution.beta[:, None]
        df[:, pool] -= solution.leverage(cells.zz[pool])
        used |= solution.used
    if tiers is not None and used.any() and variance == "robust":
        beta *= cells.slope_factors(beta, branches)[..., None]

    unexplained = cells.unexplained(beta)
    residual = cells.yy - np.vecdot(beta, cells.zy + unexplained)
    residual[residual <= EXPLAINED * cells.yy] = 0
    if variance == "classical":
        residual, df = (
            total.sum(axis=1, keepdims=True) + np.zeros_like(total) for total in (residual, df)
        )
    df = np.maximum(df, 1e-9)
    sigma2 = residual / df
    rows = np.maximum(cells.count, 1)
    meat = None if clusters is None else clusters.meat * (units / df[0])[:, None, None]
    mean_variance = sigma2 / rows if meat is None else (meat[:, 0, 0] / rows**2)[None]
    covariance = mean_variance[:, :, None] * np.eye(len(rows))

    adjusted, beta_covariance = cells.y_mean, []
    beta_mean = None if meat is None else np.zeros_like(cells.z_mean)
    if solved:
        offsets = cells.offsets(branches)
        adjusted = cells.y_mean - np.vecdot(beta, offsets)
        for pool, solution in solved:
            inverse, away = solution.inverse(), offsets[pool]
            if meat is None or beta_mean is None:
                middle = np.einsum("wg,gjk->wjk", sigma2[:, pool], cells.zz[pool])
            else:
                middle = meat[pool, 1:, 1:].sum(axis=0)
                beta_mean[pool] = meat[pool, 0, 1:] @ inverse[0] / rows[pool, None]
                overlap = beta_mean[pool] @ away.T
                covariance[:, pool, pool] -= overlap + overlap.T
            beta_covariance.append(inverse @ middle @ inverse)
            covariance[:, pool, pool] += away @ beta_covariance[-1] @ away.T
        if variance == "robust":
            covariance += cells.covariate_sampling(beta, unexplained, units, branches)
    return Fit(
        moments.count, units, variance == "classical", cells.y_mean, mean_variance, df, adjusted,
        covariance, beta, beta_covariance, beta_mean, used, cells.yy, cells.cubes,
    )  # fmt: skip


def skewness(count: Floats, squares: Floats, cubes: Floats) -> Floats:
    """Skewness from centred sums; 0 where it is unknown."""
    with np.errstate(invalid="ignore", divide="ignore"):
        skew = cubes / squares * np.sqrt(count / squares)
    return np.where(np.isfinite(skew), skew, 0)


@dataclass(frozen=True)
class _Cells:
    count: Floats  # [G]
    y_mean: Floats  # [W, G]
    z_mean: Floats  # [G, K]
    yy: Floats  # [W, G]
    zy: Floats  # [W, G, K]
    zz: Floats  # [G, K, K]
    cubes: Floats  # [W, G]

    @classmethod
    def of(cls, moments: Moments, outcomes: int) -> "_Cells":
        flat = moments.reshape((moments.count.size,))
        y, z = slice(outcomes), slice(outcomes, None)
        varies = flat.squares > flat.count[:, None] * (ROUNDING * flat.mean) ** 2
        cross = flat.cross * (varies[:, :, None] & varies[:, None, :])
        return cls(
            flat.count,
            flat.mean[:, y].T,
            flat.mean[:, z],
            cross.diagonal(axis1=1, axis2=2)[:, y].T,
            cross[:, y, z].swapaxes(0, 1),
            cross[:, z, z],
            flat.cubes[:, y].T,
        )

    def solve(self, pool: slice, tiers: Sequence[int] | None) -> Slopes:
        df = float(np.maximum(self.count[pool] - 1, 0).sum())
        zy, yy = self.zy[:, pool].sum(axis=1), self.yy[:, pool].sum(axis=1)
        return Slopes.solve(self.zz[pool].sum(axis=0), zy.T, yy, df, tiers)

    def unexplained(self, beta: Floats) -> Floats:
        """The cross-products of residuals and covariates."""
        return self.zy - (beta.swapaxes(0, 1) @ self.zz).swapaxes(0, 1)

    def offsets(self, branches: int) -> Floats:
        """How far each cell's covariates lie from those of its stratum."""
        count = self.count.reshape(-1, branches, 1)
        mean = self.z_mean.reshape(len(count), branches, -1)
        centre = (count * mean).sum(axis=1, keepdims=True)
        centre /= np.maximum(count.sum(axis=1, keepdims=True), 1)
        return ((mean - centre) * (count > 0)).reshape(self.z_mean.shape)

    def slope_factors(self, beta: Floats, branches: int) -> Floats:
        """How much steeper each branch is along the pooled prediction; 1 unless plainly not.

        With an unequal split, a pooled slope that misfits the small branch adds noise. Free slopes
        for every covariate would overfit it instead, so each branch gets at most one.
        """
        along = np.vecdot(beta, self.zy)
        spread = along - np.vecdot(beta, self.unexplained(beta))
        by_branch = [
            part.reshape(len(beta), -1, branches).sum(axis=1) for part in (along, spread, self.yy)
        ]
        along, spread, total = by_branch
        count = self.count.reshape(-1, branches).sum(axis=0)
        tails = 1 + skewness(count.sum(), self.yy.sum(axis=1), self.cubes.sum(axis=1)) ** 2
        with np.errstate(invalid="ignore", divide="ignore"):
            own = along / spread
            pooled = (along.sum(axis=1) / spread.sum(axis=1))[:, None]
            t2 = (own - pooled) ** 2 * spread * (count - 2) / (total - own * along)
            trust = 1 - UNEQUAL_SLOPES * tails[:, None] / t2
            factor = np.where((trust > 0) & (t2 > 0) & (count >= 20), 1 + trust * (own - 1), 1)
        return np.tile(factor, len(self.count) // branches)

    def covariate_sampling(
        self, beta: Floats, unexplained: Floats, units: Floats, branches: int
    ) -> Floats:
        """What the adjusted means share because the mean covariates are estimates too.

        It cancels from a difference under pooled slopes, but not from a relative effect.
        """
        shared = np.zeros((*self.yy.shape, len(self.count)))
        for start in range(0, len(self.count), branches):
            cells = slice(start, start + branches)
            count, slope = self.count[cells], beta[:, cells]
            spread = self.zz[cells].sum(axis=0) / max(count.sum(), 1)
            half = slope @ spread / 2 + unexplained[:, cells] / np.maximum(count, 1)[:, None]
            half = half @ slope.swapaxes(1, 2) / max(units[cells].sum(), 1)
            shared[:, cells, cells] = half + half.swapaxes(1, 2)
        return shared
