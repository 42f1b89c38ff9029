"""Branches compared in pairs, from a fitted linear model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from truelift.arrays import Bools, Floats
from truelift.estimates.intervals import Gap, satterthwaite, t_critical
from truelift.estimates.linear import ROUNDING, Fit, skewness

Pair = tuple[int, int]  # a branch, and the one that it is compared to
Bounds = tuple[Floats, Floats]

# The skewness of a difference at which a small branch starts to borrow variance, and does in full.
SKEW_IGNORED, SKEW_SEVERE = 0.1, 0.3
BORROWED = 0.7  # the share of the gap to the pooled variance that is closed
MOST_WIDENING = 1.3
FEW_EQUAL = 6  # a constant branch up to this size gets the other's variance, and a larger one less


@dataclass(frozen=True)
class Comparisons:
    """Arrays are [outcomes, pairs]. What cannot be estimated is NaN."""

    gap: Gap
    units: Floats  # [pairs] in both branches, in the strata that have both
    classical: bool
    too_few: Bools  # [pairs]
    partial: Bools  # [pairs] a stratum was left out because it lacks one of the two
    flat: Bools  # neither branch varies
    widened: Bools  # a small branch's variance was raised

    def intervals(self, level: float) -> tuple[Bounds, Bounds]:
        """Bounds on the difference and on the relative uplift."""
        critical = t_critical(self.gap.df, level)
        relative = self.gap.log_ratio(level) if self.classical else self.gap.fieller(critical)
        return self.gap.interval(critical), relative


def all_pairs(branches: int) -> list[Pair]:
    """Every ordered pair, those against the control first."""
    return [(branch, to) for to, branch in permutations(range(branches), 2)]


def against_control(branches: int) -> list[Pair]:
    return [(branch, 0) for branch in range(1, branches)]


def compare(fit: Fit, pairs: Sequence[Pair]) -> Comparisons:
    """Compare within strata, and weight the strata by their size."""
    strata, branches = fit.count.shape
    sides = np.eye(branches)[np.array(pairs).T]  # [2, pairs, branches]
    units = sides @ fit.units.reshape(strata, branches).T  # [2, pairs, strata]
    usable = (units >= 2).all(axis=0)
    weight = usable * fit.count.sum(axis=1)
    too_few = ~usable.any(axis=1)
    weight /= np.where(too_few, np.nan, weight.sum(axis=1))[:, None]
    loads = (weight[:, :, None] * sides[:, :, None, :]).reshape(2, len(pairs), -1)
    contrast, base = loads[0] - loads[1], loads[1]

    moved = contrast @ fit.covariance
    variance, covariance = np.vecdot(moved, contrast), np.vecdot(moved, base)
    base_variance = np.vecdot(base @ fit.covariance, base)
    parts = fit.mean_variance[:, None, :] * contrast**2
    sizes = (units * usable).sum(axis=2)
    if fit.classical:
        df, extra = fit.df[:, :1] + np.zeros_like(variance), np.zeros_like(variance)
    else:
        floor = _variance_floor(fit, loads, sizes)
        df = satterthwaite(parts + (floor[..., None] * loads[:, None]).sum(axis=0), fit.df[:, None])
        smaller = (sizes < sizes[::-1])[:, None]
        extra, base_extra = np.maximum(floor, smaller * _skew_allowance(fit, loads, sizes))
        extra = extra + base_extra
        variance, covariance = variance + extra, covariance - base_extra
        base_variance = base_variance + base_extra

    squares = fit.squares @ (contrast != 0).T
    flat = ((squares == 0) | (parts.sum(axis=2) == 0)) & ~too_few
    difference = (fit.adjusted - fit.adjusted[:, :1] * (fit.units[0] > 0)) @ contrast.T
    raw_base, baseline = fit.mean @ base.T, fit.adjusted @ base.T
    difference[flat & (np.abs(difference) <= ROUNDING * np.abs(baseline))] = 0
    spread = np.sqrt(squares / np.maximum(sizes.sum(axis=0), 1))
    baseline[np.minimum(np.abs(raw_base), np.abs(baseline)) <= ROUNDING * spread] = np.nan
    variance[flat | (variance <= 0)] = np.nan
    return Comparisons(
        Gap(difference, baseline, variance, np.maximum(base_variance, 0), covariance, df),
        sizes.sum(axis=0),
        fit.classical,
        too_few,
        (sizes < units.sum(axis=2)).any(axis=0) & ~too_few,
        flat,
        extra > 0.01 * variance,
    )


def _variance_floor(fit: Fit, loads: Floats, sizes: Floats) -> Floats:
    """[2, outcomes, pairs]: a few equal values do not show that a branch cannot vary."""
    constant = fit.squares @ loads.swapaxes(1, 2) == 0
    if not constant.any():
        return constant * 0.0
    sizes = np.maximum(sizes, 1)[:, None]
    spread = (fit.mean_variance @ (loads**2).swapaxes(1, 2) * sizes)[::-1]
    return constant * spread * np.minimum(FEW_EQUAL / sizes, 1) / sizes


def _skew_allowance(fit: Fit, loads: Floats, sizes: Floats) -> Floats:
    """Variance to add where a metric is skewed and one branch is much the smaller.

    Such a branch usually lacks the rare large values, so its mean and its variance are too low
    together. It borrows variance from the pair, and the interval takes the second-order Edgeworth
    widening. With an even split the skew cancels, and nothing is added.
    """
    member = (loads[0] + loads[1] > 0).T
    skew = skewness(fit.count.ravel() @ member, fit.squares @ member, fit.cubes @ member)
    inverse = 1 / np.maximum(sizes, 1)
    total = inverse.sum(axis=0)
    skew = np.maximum(np.abs(skew) - 2 * np.sqrt(6 / np.maximum(sizes.sum(axis=0), 1)), 0)
    skew *= np.abs(inverse[0] - inverse[1]) / np.sqrt(total)
    if not (skew > SKEW_IGNORED).any():
        return np.zeros_like(skew)
    smaller = np.where((sizes[0] < sizes[1])[:, None], loads[0], loads[1]) ** 2
    units = np.maximum(fit.units, 1)
    own = fit.mean_variance @ smaller.T
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled = (fit.mean_variance * units * fit.df) @ member / (fit.df @ member)
    borrowed = BORROWED * np.maximum(pooled * (smaller @ (1 / units)) - own, 0)
    widened = own * np.minimum(2 * skew**2, MOST_WIDENING - 1)
    share = np.clip((skew - SKEW_IGNORED) / (SKEW_SEVERE - SKEW_IGNORED), 0, 1)
    return share * np.maximum(borrowed, widened)
