"""The cells as a least-squares problem, on the absolute and on the relative scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from truelift.arrays import Floats
from truelift.estimates.intervals import satterthwaite
from truelift.estimates.trend.cells import Cells, noise_level

UNITS_PER_AGE = 10  # with this many, the units' own covariance gets half the weight


@dataclass(frozen=True, eq=False)
class Scale:
    """Differences modelled as carrier × (a constant per cohort + other terms).

    Whitened vectors have roughly independent, unit errors and are free of the cohort constants.
    """

    cells: Cells
    carrier: Floats  # [C, K] 1 on the absolute scale, the metric's mean on the relative one
    whitener: Floats  # [C, K, K]
    gains: (
        Floats  # [2, C] how strongly each branch's noise enters, if the constants are all there is
    )

    @cached_property
    def response(self) -> Floats:
        return np.matvec(self.whitener, self.cells.difference).ravel()

    @cached_property
    def tiny(self) -> float:
        """A whitened sum of squares below this is rounding error."""
        return 1e-9 * float(np.square(self.whitener * self.carrier[:, None, :]).sum())

    @property
    def dimensions(self) -> int:
        return int(np.maximum(self.cells.seen.sum(axis=1) - 1, 0).sum())

    def whiten(self, terms: Floats) -> Floats:
        """Terms given as [C, K, J] or [K, J], as the columns of a matrix."""
        whitened = self.whitener @ (self.carrier[..., None] * terms)
        return whitened.reshape(self.carrier.size, terms.shape[-1])

    def span(self, columns: Floats) -> Floats:
        return orthonormal(columns, self.tiny)

    def t_statistics(self, contrasts: Floats) -> tuple[Floats, Floats, Floats]:
        """For each whitened contrast, t and its degrees of freedom; and their correlations.

        Errors come from the units' own scores, so they hold whatever the weights assumed. The
        larger of Welch's and the pooled variance is used: the first fails for a small branch with
        a skewed metric, the second for a small branch with more spread.
        """
        cells = self.cells
        weights = self.whitener.mT @ contrasts.reshape(*self.carrier.shape, -1)
        scaled = weights * self.gains[..., None, None]
        parts = scaled.mT @ cells.covariance @ scaled
        scaled = scaled * cells.pooling[..., None]
        pooled = (scaled * (cells.covariance @ scaled)).sum(axis=(0, 1, 2))
        welch = parts.sum(axis=(0, 1))
        spread = np.sqrt(welch.diagonal())
        t = self.response @ contrasts / np.maximum(spread, np.sqrt(pooled))

        shares = np.square(weights / np.abs(weights).max(axis=(0, 1))) / cells.count[..., None]
        df = satterthwaite((shares + 1e-100).swapaxes(-1, -2), cells.count[:, :, None] - 1)
        df = np.minimum(df, cells.units[..., None] - 1).reshape(-1, len(t))
        variances = parts.diagonal(axis1=-2, axis2=-1).reshape(-1, len(t))
        return t, satterthwaite(variances.T, df.T), welch / np.outer(spread, spread)


def scales(cells: Cells) -> list[Scale]:
    """The absolute scale, then the relative one if the control has a baseline."""
    root = np.linalg.inv(np.linalg.cholesky(_working_covariance(cells))) * cells.seen[:, None, :]
    found = [_scale(cells, root, cells.seen.astype(float), np.ones_like(cells.units))]
    if cells.has_baseline:
        share = cells.units / cells.units.sum(axis=0)
        mean = (share[..., None] * cells.mean).sum(axis=0)  # its noise is unrelated to the gap's
        squares = np.maximum(np.vecdot(cells.precision * mean, mean), 1e-300)
        ratio = np.vecdot(cells.precision * mean, cells.difference) / squares
        gains = np.stack([1 + ratio * share[0], 1 - ratio * share[1]])
        carrier = mean * np.sign(cells.mean[0].sum() or 1) / (np.abs(mean).max() or 1)
        found.append(_scale(cells, root, carrier, np.maximum(np.abs(gains), 1e-3)))
    return found


def orthonormal(columns: Floats, tiny: float) -> Floats:
    """An orthonormal basis of the columns, without directions whose sum of squares is `tiny`."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > tiny
    return columns @ (vectors[:, kept] / np.sqrt(values[kept]))


def without(basis: Floats, columns: Floats) -> Floats:
    """What an orthonormal basis leaves unexplained."""
    return columns - basis @ (basis.T @ columns)


def _scale(cells: Cells, root: Floats, carrier: Floats, gains: Floats) -> Scale:
    constant = np.matvec(root, carrier)
    constant /= np.maximum(np.linalg.norm(constant, axis=1, keepdims=True), 1e-300)
    whitener = root - constant[:, :, None] * np.vecmat(constant, root)[:, None, :]
    return Scale(cells, carrier, whitener, gains)


def _working_covariance(cells: Cells) -> Floats:
    """The covariance that sets the weights, drawn towards equal weights where units are few.

    It is that of both branches taken together, blind to who is in which. Weights chosen so cannot
    overfit the difference, and leave the t test exact for normal data (Läuter 1996).
    """
    pooling, gap, seen = cells.pooling, cells.difference, cells.seen
    total = (cells.covariance * pooling[..., :, None] * pooling[..., None, :]).sum(axis=0)
    total += gap[:, :, None] * gap[:, None, :] / (cells.units.sum(axis=0) - 2)[:, None, None]
    ages = np.maximum(seen.sum(axis=1), 1)
    typical = ages / np.maximum((seen / cells.count.sum(axis=0)).sum(axis=1), 1e-9)
    needed = UNITS_PER_AGE * (2 if cells.independent else ages)
    ridge = noise_level(total, cells.precision) * needed / typical
    diagonal = np.where(seen, ridge[:, None] / np.where(seen, cells.precision, 1), 1)
    blended = total + diagonal[:, :, None] * np.eye(seen.shape[1])
    return blended / (1 + needed / typical)[:, None, None]
