"""Ratios of sums as means, by the delta method."""

import numpy as np

from truelift.summaries.moments import Moments


def linearised(moments: Moments, windows: int) -> Moments:
    """Turn columns of numerators, then denominators, into outcomes whose means are their ratios.

    With R a branch's ratio and D its mean denominator, the outcome is R + (x − R·d) / D. It is
    NaN where D is 0. `moments` is [strata, branches], and its further columns are kept.
    """
    weight = (moments.count > 0) * moments.count.sum(axis=1, keepdims=True)
    means = np.einsum("sb,sbd->bd", weight / np.maximum(weight.sum(axis=0), 1), moments.mean)
    numerator, denominator = means[:, :windows], means[:, windows : 2 * windows]
    defined = denominator != 0
    scale = defined / np.where(defined, denominator, 1)
    ratio = numerator * scale

    kept = [*range(windows), *range(2 * windows, means.shape[1])]
    weights = np.tile(np.eye(means.shape[1])[kept], (len(means), 1, 1))
    each = np.arange(windows)
    weights[:, each, each], weights[:, each, each + windows] = scale, -ratio * scale
    outcomes = moments.combine(weights, skewed_like=kept)
    undefined = ~defined & (moments.count.sum(axis=0) > 0)[:, None]
    outcomes.mean[..., :windows] += np.where(undefined, np.nan, ratio)
    return outcomes
