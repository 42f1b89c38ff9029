"""The row regression y = b0 + b1·T + b2·t + b3·T·t: a straight line for each of two branches."""

from dataclasses import dataclass

import numpy as np

from truelift.arrays import Floats
from truelift.estimates import linear
from truelift.estimates.intervals import Gap, satterthwaite, t_p_value
from truelift.plan.statistics import Variance
from truelift.summaries.moments import Moments


@dataclass(frozen=True)
class Term:
    value: float
    std_err: float
    p_value: float


@dataclass(frozen=True)
class Lines:
    """Arrays over the control and the treatment. A line is its level at `centre`, and its slope."""

    centre: Floats  # [2]
    line: Floats  # [2, 2]
    covariance: Floats  # [2, 2, 2]
    df: Floats  # [2]
    pooled: bool  # the branches share their degrees of freedom

    @classmethod
    def of(cls, moments: Moments, variance: Variance, clusters: linear.Clusters | None) -> "Lines":
        """`moments` are [2] of y and t. Classical clustered errors are those known as CR1."""
        rows, spread = moments.count, moments.squares[:, 1]
        pooled = (
            variance == "classical" or rows.min() < 3
        )  # two rows leave no variance of their own
        fit = linear.fit(
            moments.reshape((1, 2)),
            slopes="per_branch",
            variance="classical" if pooled else "robust",
        )
        bread = np.eye(2) / np.stack([rows, spread], axis=1)[:, None]
        covariance, df = bread * (fit.mean_variance[0] * rows)[:, None, None], fit.df[0]
        if clusters is not None:
            pooled = pooled or clusters.units.min() < 2
            df = np.full(2, clusters.units.sum() - 1) if pooled else clusters.units - 1
            factor = (df + 1) / df * ((rows.sum() - 1) / (rows.sum() - 4) if pooled else 1)
            covariance = bread @ clusters.meat @ bread * factor[:, None, None]
        size = np.abs(moments.mean[:, 0]).max() + np.sqrt(moments.squares[:, 0] / rows).max()
        rounding = bread * rows[:, None, None] * (linear.ROUNDING * size) ** 2
        line = np.stack([moments.mean[:, 0], fit.beta[0, :, 0]], axis=1)
        return cls(moments.mean[:, 1], line, covariance + rounding + 1e-300, df, bool(pooled))

    def coefficients(self, origin: float, unit: float = 1.0) -> dict[str, Term]:
        """The four coefficients, where t is 0 at `origin` and counts in lengths of `unit`."""
        level, slope = self._levels(origin), np.array([[0, unit]] * 2)
        control, gap = np.array([[1], [0]]), np.array([[-1], [1]])
        return {
            "intercept": self._term(level * control),
            "treatment": self._term(level * gap),
            "time": self._term(slope * control),
            "interaction": self._term(slope * gap),
        }

    def gap(self, time: float) -> Gap:
        weights = self._levels(time)
        (control, treatment), parts = np.vecdot(weights, self.line), self._variances(weights)
        return Gap(treatment - control, control, parts.sum(), parts[0], -parts[0], self._df(parts))

    def change(self) -> tuple[float, int]:
        """The p-value and direction of a change in the gap that changes the ratio likewise."""
        absolute = self.coefficients(0)["interaction"]
        direction, levels = 1 if absolute.value > 0 else -1, self._levels(self.centre.mean())
        middle = self.gap(self.centre.mean())
        if middle.baseline**2 <= 4 * middle.baseline_variance:
            return absolute.p_value, direction
        # Under a constant ratio k, the treatment's slope is k times the control's.
        ratio, growth = 1 + middle.difference / middle.baseline, self.line[0, 1] / middle.baseline
        relative = self._term((np.array([0, 1]) - growth * levels) * np.array([[-ratio], [1]]))
        agrees = relative.value * direction > 0
        return max(absolute.p_value, relative.p_value) if agrees else 1.0, direction

    def _levels(self, time: float) -> Floats:
        return np.stack([np.ones(2), time - self.centre], axis=1)

    def _variances(self, weights: Floats) -> Floats:
        return np.maximum(np.vecdot(weights, np.matvec(self.covariance, weights)), 1e-300)

    def _df(self, variances: Floats) -> Floats:
        return self.df[0] if self.pooled else satterthwaite(variances, self.df)

    def _term(self, weights: Floats) -> Term:
        parts, value = self._variances(weights), float(np.vecdot(weights, self.line).sum())
        error = float(np.sqrt(parts.sum()))
        return Term(value, error, float(t_p_value(value / error, self._df(parts))))
