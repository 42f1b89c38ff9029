"""Least-squares slopes from cross-products, safe with collinear and useless covariates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truelift.arrays import Bools, Floats

COLLINEAR = 1e-10  # a covariate with less of its variance left than this adds nothing
UNITS_PER_AUTOMATIC_COVARIATE = 10


@dataclass(frozen=True)
class Slopes:
    """Slopes of W outcomes on K covariates, through k uncorrelated directions."""

    basis: Floats  # [K, k]; basis' · zz · basis is the identity
    weight: Floats  # [W, k]; how much of each direction's least-squares slope is kept
    beta: Floats  # [W, K]
    used: Bools  # [W, K]

    @classmethod
    def solve(
        cls, zz: Floats, zy: Floats, yy: Floats, df: float, tiers: Sequence[int] | None = None
    ) -> "Slopes":
        """Solve centred normal equations that have `df` degrees of freedom to spend.

        With `tiers`, one for each covariate, the covariates are automatic: small samples keep only
        the first few, and each tier is shrunk toward 0 unless it predicts more than chance would.
        """
        most = df - 1 if tiers is None else min(max(df // UNITS_PER_AUTOMATIC_COVARIATE, 1), df - 5)
        basis, kept = _orthonormal(zz, int(most))
        scores = zy.T @ basis
        weight = np.ones_like(scores)
        if tiers is not None and kept:
            weight = _james_stein(scores, yy, df, np.take(tiers, kept))
        used = np.zeros((len(yy), len(zz)), np.bool_)
        used[:, kept] = weight > 0
        return cls(basis, weight, (weight * scores) @ basis.T, used)

    def leverage(self, zz: Floats) -> Floats:
        """The degrees of freedom that the fit takes from each group: [G, K, K] to [W, G]."""
        return self.weight @ (self.basis * (zz @ self.basis)).sum(axis=-2).T

    def inverse(self) -> Floats:
        """The generalised inverse of zz, [W, K, K], on the scale of a standard error."""
        return (self.basis * np.sqrt(self.weight)[:, None]) @ self.basis.T


def _orthonormal(zz: Floats, most: int) -> tuple[Floats, list[int]]:
    """Gram-Schmidt in the covariates' order, passing over those that add nothing."""
    left, directions = zz.copy(), np.eye(len(zz))
    kept: list[int] = []
    for index, floor in enumerate((COLLINEAR * zz.diagonal()).tolist()):
        pivot = float(left[index, index])
        if pivot > floor > 0 and len(kept) < most:
            kept.append(index)
            rest, root = slice(index + 1, None), pivot**0.5
            overlap = left[index, rest] / root
            directions[:, index] /= root
            left[rest, rest] -= overlap[:, None] * overlap
            directions[:, rest] -= directions[:, index, None] * overlap
    return directions[:, kept], kept


def _james_stein(scores: Floats, yy: Floats, df: float, tiers: np.ndarray) -> Floats:
    """The positive part of 1 − 1/F for each tier."""
    explained = scores**2
    noise = np.maximum(yy - explained.sum(axis=1), 0) / (df - len(tiers))
    same = tiers[:, None] == tiers
    signal = explained @ same / same.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(signal > noise[:, None], 1 - noise[:, None] / signal, 0)
