"""Short simulations. benchmarks/error_rates.py has the long ones."""

import numpy as np
import pytest

from truelift.estimates.linear import fit
from truelift.estimates.pairs import compare
from truelift.estimates.ratios import linearised
from truelift.estimates.sequential import sequential_critical
from truelift.summaries.grouping import Grouping
from truelift.summaries.moments import Moments

RUNS = 400  # at a time, each as one outcome of a fit


def moments(outcomes, treated, covariates=()):
    return Moments.of(
        [outcomes, *covariates], Grouping.of(treated.astype(int), (1, 2)), len(outcomes)
    )


def covered(bounds, truth):
    return np.mean((bounds[0] <= truth) & (truth <= bounds[1]))


@pytest.mark.parametrize(("share", "spreads"), [(0.5, (1, 1)), (0.1, (1, 4)), (0.1, (4, 1))])
def test_intervals_cover_on_normal_data(share, spreads):
    random, treated, rates = np.random.default_rng(0), np.arange(300) < 300 * share, []
    for _ in range(300):
        z = random.normal(size=300)
        y = (
            10
            + 2 * z
            + 3 * treated
            + random.normal(size=(20, 300)) * np.where(treated, spreads[1], spreads[0])
        )
        absolute, relative = compare(fit(moments(y, treated, [z]), 20), [(1, 0)]).intervals(0.95)
        rates.append([covered(absolute, 3), covered(relative, 0.3)])
    assert np.mean(rates, axis=0) == pytest.approx([0.95, 0.95], abs=0.01)


def test_intervals_cover_on_a_skewed_metric_with_a_small_branch():
    random, treated = np.random.default_rng(1), np.arange(1000) < 100
    found = [
        compare(fit(moments(random.lognormal(0, 2, (RUNS, 1000)), treated), RUNS), [(1, 0)])
        for _ in range(4)
    ]
    assert np.mean([covered(each.intervals(0.95)[0], 0) for each in found]) >= 0.94


@pytest.mark.parametrize(("units", "most_cost"), [(2000, 1.02), (40, 1.15)])
def test_useless_automatic_covariates_cost_little(units, most_cost):
    random, treated, squares, rates = np.random.default_rng(2), np.arange(units) % 2 == 0, [], []
    for _ in range(60):
        both = moments(random.normal(size=(50, units)), treated, random.lognormal(size=(24, units)))
        automatic = compare(fit(both, 50, tiers=np.repeat(range(6), [1, 5, 7, 4, 3, 4])), [(1, 0)])
        raw = compare(fit(both.select(range(50)), 50), [(1, 0)])
        squares.append([np.mean(each.gap.difference**2) for each in (automatic, raw)])
        rates.append(covered(automatic.intervals(0.95)[0], 0))
    assert np.divide(*np.mean(squares, axis=0)) <= most_cost
    assert np.mean(rates) >= 0.935


def test_automatic_adjustment_does_no_harm_where_a_small_branch_has_another_slope():
    random, treated, errors = np.random.default_rng(3), np.arange(2000) < 200, []
    for _ in range(300):
        z = random.normal(size=2000)
        both = moments((3 * z * ~treated + random.normal(size=2000))[None], treated, [z])
        fits = fit(both, tiers=[0]), fit(both.select([0]))
        errors.append([compare(each, [(1, 0)]).gap.difference[0, 0] for each in fits])
    automatic, raw = np.var(errors, axis=0)
    assert automatic <= 1.05 * raw


def test_ratio_intervals_cover():
    random, treated = np.random.default_rng(4), np.arange(600) < 300
    views = random.poisson(5 * random.lognormal(0, 0.5, (RUNS, 600)))
    rates = []
    for _ in range(4):
        clicks = random.binomial(views, random.beta(2, 8, views.shape) * (1 + 0.1 * treated) * 0.9)
        ratio = linearised(moments(np.vstack([clicks, views]).astype(float), treated), RUNS)
        rates.append(covered(compare(fit(ratio, RUNS), [(1, 0)]).intervals(0.95)[1], 0.1))
    assert np.mean(rates) == pytest.approx(0.95, abs=0.015)


def test_daily_looks_seldom_exclude_zero_on_the_sequential_interval():
    random, treated, seen = np.random.default_rng(5), np.arange(400) % 2 == 0, None
    ever = np.zeros((2, 200), bool)
    for _ in range(28):
        day = moments(random.normal(size=(200, 400)), treated)
        seen = day if seen is None else seen + day
        found = compare(fit(seen, 200), [(1, 0)])
        critical = sequential_critical(found.units, found.gap.df, 10_000, 0.95)
        ever |= [(np.abs(found.gap.t) > critical)[:, 0], found.gap.p_value[:, 0] < 0.05]
    assert ever[0].mean() <= 0.05 < 0.15 < ever[1].mean()
