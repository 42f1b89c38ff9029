"""Two branches' means in each cell of cohort and age, adjusted for history."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from truelift.arrays import Bools, Floats
from truelift.estimates.linear import ROUNDING
from truelift.estimates.trend.visits import fill_gaps
from truelift.summaries.moments import Moments
from truelift.summaries.panel import Panel, PanelLayout

UNITS_PER_COVARIATE = 25
FEWEST_TO_ADJUST = 20
NOISE_FLOOR = 1e-11  # of the largest variance or squared effect: keeps exact data invertible


@dataclass(frozen=True, eq=False)
class Cells:
    """Arrays over 2 branches (the control first), C cohorts and K age bins; 0 where not `seen`."""

    layout: PanelLayout
    independent: bool  # each age has its own units
    seen: Bools  # [C, K]
    mean: Floats  # [2, C, K]
    covariance: Floats  # [2, C, K, K] of the means
    shared: Floats  # [C, K, K] noise common to both branches, which cancels from a difference
    count: Floats  # [2, C, K] units with a value; at least 2
    units: Floats  # [2, C] at least 2
    varies: bool  # false for a constant metric

    @classmethod
    def of(cls, panel: Panel, control: int, treatment: int) -> "Cells":
        pair, layout = [control, treatment], panel.layout
        moments, bins = panel.moments[pair], layout.bins
        if panel.kind == "rows":
            count = moments.count[:, None]
            mean, *variances = _adjusted(moments, 1)
            mean = mean.swapaxes(1, 2)
            covariance, shared, raw = (
                v[..., None, :, 0, 0, None] * np.eye(bins) for v in variances
            )
        else:
            if panel.links is None:
                count = moments.count[..., None] * (np.arange(bins) < layout.depths[:, None])
            else:
                moments, count = fill_gaps(moments, panel.links[pair])
            mean, covariance, shared, raw = _adjusted(moments, bins)

        filled = (count >= 2).all(axis=0)
        size = raw.diagonal(axis1=-2, axis2=-1).sum(axis=0) + (mean[1] - mean[0]) ** 2
        rounding = (ROUNDING * np.abs(mean[:, filled]).max(initial=0)) ** 2
        # A cell in which everybody has the same value, such as a date without rows, says nothing.
        seen = filled & (size > rounding + 1e-24 * size[filled].max(initial=0))
        floor = NOISE_FLOOR * size[seen].max(initial=0) + rounding
        both = seen[:, :, None] & seen[:, None, :]
        units = count.sum(axis=-1) if panel.kind == "rows" else moments.count
        return cls(
            layout,
            panel.kind == "rows",
            seen,
            mean * seen,
            (covariance + floor * np.eye(bins)) * both,
            shared * both,
            np.maximum(count, 2),
            np.maximum(units, 2),
            bool(seen.any() or not filled.any()),
        )

    @property
    def comparable(self) -> bool:
        """Whether some cohort was seen at two ages."""
        return bool((self.seen.sum(axis=1) >= 2).any())

    @cached_property
    def difference(self) -> Floats:
        return self.mean[1] - self.mean[0]

    @cached_property
    def precision(self) -> Floats:
        """[C, K]: how precise each difference would be if all units were equally noisy."""
        return self.seen / (1 / self.count).sum(axis=0)

    @cached_property
    def pooling(self) -> Floats:
        """[2, C, K]: scales each branch's errors so that they add up to the pooled-variance one."""
        n = self.count if self.independent else self.units[..., None]
        return np.sqrt(n * (n - 1) / (n.sum(axis=0) - 2) * (1 / n).sum(axis=0))

    @property
    def has_baseline(self) -> bool:
        """Whether the control's mean is clear enough of zero for a relative effect to exist."""
        means, weights = self.mean[0][self.seen], self.precision
        variance = np.vecdot(weights, np.matvec(self.covariance[0], weights)).sum()
        plain = (weights * self.mean[0]).sum() ** 2 > 9 * variance
        return bool(plain or (means.min() >= 0 < means.max() and len(means) > 3))


def noise_level(covariance: Floats, precision: Floats) -> Floats:
    """The variance of one unit at one age, apart from its persistent level.

    `covariance` is [..., K, K], of means with the given `precision` (0 for a mean that is absent).
    """
    total = np.maximum(precision.sum(axis=-1), 1e-300)
    squares = np.vecdot(precision, covariance.diagonal(axis1=-2, axis2=-1))
    level = np.vecdot(precision, np.matvec(covariance, precision)) / total
    return np.maximum(squares - level, 0) / np.maximum((precision > 0).sum(axis=-1) - 1, 1)


def _adjusted(moments: Moments, outcomes: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Regress the outcomes on the covariates within each group of `moments` [2, group].

    Gives the means at the group's mean covariates, their covariance, the covariance that both
    branches share, and the covariance without adjustment.
    """
    y, z = slice(outcomes), slice(outcomes, None)
    n = np.maximum(moments.count, 2)
    to_means = 1 / (n * (n - 1))[..., None, None]
    mean, raw = moments.mean[..., y], moments.cross[..., y, y] * to_means
    if moments.mean.shape[-1] == outcomes:
        return mean, raw, np.zeros_like(raw[0]), raw
    total, cross = n.sum(axis=0), moments.cross
    basis = _components(moments, z)
    slopes = cross[..., y, z].sum(axis=0) @ basis
    beta = slopes @ basis.mT
    imbalance = moments.mean[1, :, z] - moments.mean[0, :, z]
    shift = np.stack([n[1], -n[0]])[..., None] / total[:, None] * np.matvec(beta, imbalance)
    overlap = beta @ cross[..., z, y]
    residual = cross[..., y, y] - overlap - overlap.mT + beta @ cross[..., z, z] @ beta.mT
    # The slopes cost degrees of freedom, and their error grows with the imbalance they correct.
    distance = np.square(np.vecmat(imbalance, basis)).sum(axis=-1) / (1 / n).sum(axis=0)
    cost = (1 + distance) * (total - 2) / (total - 2 - basis.any(axis=-2).sum(axis=-1))
    covariance = residual * to_means * cost[:, None, None]
    return mean + shift, covariance, slopes @ slopes.mT / total[:, None, None] ** 2, raw


def _components(moments: Moments, z: slice) -> Floats:
    """[group, Z, Z]: orthonormal principal components of the covariates, as many as the units can
    afford; the other columns are 0."""
    total, cross = moments.count.sum(axis=0), moments.cross[..., z, z].sum(axis=0)
    squares = cross.diagonal(axis1=-2, axis2=-1)
    varies = squares > total[:, None] * (ROUNDING * moments.mean[..., z]).max(axis=0) ** 2
    scale = varies / np.sqrt(np.where(varies, squares, 1))
    values, vectors = np.linalg.eigh(cross * scale[:, :, None] * scale[:, None, :])
    most = np.maximum(total // UNITS_PER_COVARIATE, total >= FEWEST_TO_ADJUST)
    kept = (values > 1e-9) & (np.arange(values.shape[-1], 0, -1) <= most[:, None])
    return scale[:, :, None] * vectors * (kept / np.sqrt(np.where(kept, values, 1)))[:, None, :]
