"""Tests of whether units fell into the branches as they should."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import betainc, chdtrc

from truelift.arrays import Floats, Ints
from truelift.estimates.intervals import SMALLEST_P

ENOUGH_EXPECTED = 5  # below this, the chi-squared approximation gives way to exact tails
SPLIT_VARIES = 0.001
MOST_PERIODS = 16


def shares_p_value(observed: Ints | Floats, expected: Floats, sampled: float = 0.0) -> float:
    """Test counts by branch against their expectation.

    `sampled` is the share that they are of the units from which the expectation was taken.
    """
    if observed[expected == 0].any():
        return SMALLEST_P
    counts, expected = observed[expected > 0], expected[expected > 0]
    if len(counts) < 2 or sampled >= 1:
        return 1.0
    if expected.min() >= ENOUGH_EXPECTED:
        statistic = ((counts - expected) ** 2 / expected).sum() / (1 - sampled)
        return max(float(chdtrc(len(counts) - 1, statistic)), SMALLEST_P)
    total, shares = counts.sum(), expected / expected.sum()
    at_least = np.where(counts > 0, betainc(np.maximum(counts, 1), total - counts + 1, shares), 1)
    rest = total - counts
    at_most = np.where(rest > 0, betainc(np.maximum(rest, 1), counts + 1, 1 - shares), 1)
    tests = 2 * (len(counts) if len(counts) > 2 else 1)
    return float(np.clip(tests * min(at_least.min(), at_most.min()), SMALLEST_P, 1))


def subset_p_value(subset: Ints | Floats, everyone: Ints | Floats) -> float:
    """Whether a subset splits like everyone, within strata. Both are [strata, branches]."""
    if 2 * subset.sum() > everyone.sum():
        subset = everyone - subset
    size = subset.sum(axis=1)
    if not size.any():
        return 1.0
    share = size / np.maximum(everyone.sum(axis=1), 1)
    return shares_p_value(subset.sum(axis=0), share @ everyone, share @ size / size.sum())


@dataclass(frozen=True)
class Allocation:
    """Whether the split between branches changed with the enrollment date."""

    p_value: float | None  # None where there are too few dates to tell
    breaks: tuple[int, ...]  # the first date of each later period

    @classmethod
    def of(cls, dates: Ints, counts: Ints) -> "Allocation":
        """From counts [dates, branches], by splitting periods until each is even."""
        counts = counts[:, counts.any(axis=0)]
        overall, _ = _best_cut(counts)
        edges = [0, len(counts)]
        while len(edges) <= MOST_PERIODS:
            cuts = [(*_best_cut(counts[start:stop]), start) for start, stop in pairwise(edges)]
            uneven = [
                (p, start + cut) for p, cut, start in cuts if p is not None and p < SPLIT_VARIES
            ]
            if not uneven:
                break
            edges = sorted([*edges, min(uneven)[1]])
        return cls(overall, tuple(int(dates[edge]) for edge in edges[1:-1]))


def _best_cut(counts: Ints) -> tuple[float | None, int]:
    """A p-value for one split on all these dates, and where a change is plainest."""
    counts = counts[:, counts.any(axis=0)]
    if len(counts) < 2 or counts.shape[1] < 2:
        return None, 0
    total, before = counts.sum(axis=0), counts.cumsum(axis=0)[:-1]
    steps = _g_squared(before, total) + _g_squared(total - before, total)
    cut = int(steps.argmax())
    step = subset_p_value(before[cut][None], total[None]) * len(before)
    # Against a split that wanders or is off for one day, neighbouring dates are pooled.
    least = 2 * ENOUGH_EXPECTED * total.sum() / total.min()
    _, starts = np.unique((counts.sum(axis=1).cumsum() - 1) // least, return_index=True)
    pooled = np.add.reduceat(counts, starts)
    pooled = pooled[pooled.sum(axis=1) >= least / 2]
    if len(pooled) < 3:
        return min(step, 1.0), cut + 1
    statistic = _g_squared(pooled, pooled.sum(axis=0)).sum()
    wander = float(chdtrc((len(pooled) - 1) * (len(total) - 1), statistic))
    return float(np.clip(2 * min(step, wander), SMALLEST_P, 1)), cut + 1


def _g_squared(counts: Ints, total: Ints) -> Floats:
    expected = counts.sum(axis=1, keepdims=True) * (total / total.sum())
    return 2 * (counts * np.log(np.maximum(counts, 1) / np.maximum(expected, 1e-300))).sum(axis=1)
