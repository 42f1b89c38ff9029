"""A fitted model as the coefficients of its regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truelift.arrays import Floats
from truelift.estimates.intervals import satterthwaite, t_p_value
from truelift.estimates.linear import Fit
from truelift.summaries.moments import Moments


@dataclass(frozen=True)
class Coefficients:
    names: list[str]
    values: Floats
    covariance: Floats
    df: Floats

    @property
    def std_errors(self) -> Floats:
        return np.sqrt(np.maximum(self.covariance.diagonal(), 0))

    @property
    def p_values(self) -> Floats:
        return t_p_value(
            self.values / np.where(self.std_errors > 0, self.std_errors, np.nan), self.df
        )


def coefficients(
    fit: Fit, moments: Moments, branches: Sequence[str], covariates: Sequence[str]
) -> Coefficients:
    """For one outcome and one stratum, given the covariates as they are.

    With a slope for each branch, the covariates are centred, so that a branch's coefficient is its
    average effect. Each coefficient is a weighted sum of the branches' means and the slopes.
    """
    size, width, pools = len(branches), len(covariates), len(fit.beta_covariance)
    centres = moments.mean[0, :, 1:] - (moments.pool(1).mean[0, 1:] if pools > 1 else 0)
    values = np.concatenate([fit.mean[0], *fit.beta[0, :pools]])
    covariance = np.diag(np.append(fit.mean_variance[0], np.zeros(pools * width)))
    intercepts = np.eye(size, len(values))
    slopes = np.eye(len(values))[size:].reshape(pools, width, len(values))
    for branch in range(size if pools else 0):
        own = slice(size + branch % pools * width, size + (branch % pools + 1) * width)
        covariance[own, own] = fit.beta_covariance[branch % pools][0]
        intercepts[branch, own] = -centres[branch]
        if fit.beta_mean_covariance is not None:
            covariance[branch, own] = covariance[own, branch] = fit.beta_mean_covariance[branch]

    used = np.flatnonzero(fit.used[0]).tolist()
    terms = [("Intercept", intercepts[0])]
    terms += [(f"branch[{branches[b]}]", intercepts[b] - intercepts[0]) for b in range(1, size)]
    terms += [(covariates[k], slopes[0, k]) for k in used]
    terms += [
        (f"branch[{branches[b]}]:{covariates[k]}", slopes[b, k] - slopes[0, k])
        for b in range(1, pools)
        for k in used
    ]
    weights = np.array([row for _, row in terms])
    means = weights[:, :size] != 0
    df = satterthwaite(means * fit.mean_variance[0], fit.df[0])
    df = (
        fit.df[0, :1].repeat(len(df))
        if fit.classical
        else np.where(means.any(axis=1), df, fit.df.sum())
    )
    known = np.where((means & (fit.units < 2)).any(axis=1), np.nan, 1)
    return Coefficients(
        [name for name, _ in terms],
        np.where((means & (fit.units < 1)).any(axis=1), np.nan, weights @ values),
        weights @ covariance @ weights.T * np.outer(known, known),
        df,
    )
