"""binomial, bootstrap_mean and deciles, against plain resampling of the units themselves."""

from itertools import permutations

import numpy as np
import pytest

from truelift.errors import InputError
from truelift.estimates.distributions.estimate import estimate
from truelift.plan.statistics import Statistic
from truelift.summaries.histogram import Histogram

RESAMPLED = ["binomial", "bootstrap_mean", "deciles"]
SHAPES = {
    "five units": lambda rng: rng.lognormal(size=5),
    "just past the exact weights": lambda rng: rng.exponential(size=34),
    "skewed": lambda rng: rng.lognormal(0, 1.5, 200),
    "heavy tail": lambda rng: rng.pareto(1.1, 600),
    "few buyers": lambda rng: rng.lognormal(3, 1, 500) * (np.arange(500) < 20),
    "tied": lambda rng: 1.0 + rng.poisson(3, 300),
    "negative": lambda rng: -rng.lognormal(size=100),
}


def figures(name, *branches, seeds=(1, 2, 3), **options):
    histograms = [Histogram.of(np.asarray(values, float)) for values in branches]
    found = estimate(Statistic(name, **options), histograms, seeds[: len(branches)])
    return {(f.parameter, f.branch, f.comparison, f.to): f for f in found}


def pair(found, comparison="difference", parameter=None):
    return found[parameter, 1, comparison, 0]


def assert_agrees(figure, draws, level=0.95):
    """Each bound sits at its share of the plain draws, within 4 Monte Carlo errors."""
    tail = (1 - level) / 2
    slack = 4 * np.sqrt(tail * (1 - tail) * (1 / 10_000 + 1 / len(draws)))
    for bound, share in ((figure.lower, tail), (figure.upper, 1 - tail)):
        least, most = np.quantile(draws, [share - slack, share + slack])
        assert least - 1e-12 <= bound <= most + 1e-12
    if figure.std_err is not None:
        assert figure.point == pytest.approx(draws.mean(), abs=0.045 * draws.std() + 1e-12)
        assert figure.std_err == pytest.approx(draws.std(), rel=0.1, abs=0.02 * abs(figure.point))


def assert_all_agree(found, control, treatment, parameter=None, level=0.95):
    assert_agrees(found[parameter, 0, None, None], control, level)
    assert_agrees(pair(found, "difference", parameter), treatment - control, level)
    if control.all():
        relative = (treatment - control) / abs(control)
        assert_agrees(pair(found, "relative_uplift", parameter), relative, level)


@pytest.mark.parametrize("shape", SHAPES)
def test_bootstrap_mean(shape):
    rng = np.random.default_rng(0)
    branches = [SHAPES[shape](rng) for _ in range(2)]
    draws = [rng.dirichlet(np.ones(len(values)), 10_000) @ values for values in branches]
    assert_all_agree(figures("bootstrap_mean", *branches), *draws)


@pytest.mark.parametrize("shape", [*SHAPES, "large"])
def test_deciles(shape):
    rng = np.random.default_rng(0)
    make = SHAPES.get(shape, lambda rng: rng.lognormal(size=100_000))
    branches = [np.sort(make(rng)) for _ in range(2)]
    found = figures("deciles", *branches)
    for q in (0.1, 0.5, 0.9):
        draws = [values[rng.binomial(len(values) - 1, q, 20_000)] for values in branches]
        assert_all_agree(found, *draws, parameter=q)


@pytest.mark.parametrize("level", [0.8, 0.99])
@pytest.mark.parametrize("counts", [(3, 10, 9, 10), (5, 9000, 0, 900), (9990, 10_000, 50, 50)])
def test_binomial(counts, level):
    rng, sides = np.random.default_rng(0), (counts[:2], counts[2:])
    found = figures("binomial", *(np.arange(size) < yes for yes, size in sides), level=level)
    draws = [rng.beta(1 + yes, 1 + size - yes, 40_000) for yes, size in sides]
    assert_all_agree(found, *draws, level=level)


def test_binomial_needs_zeros_and_ones():
    with pytest.raises(InputError, match=r"0 or 1, but found 2\.0"):
        figures("binomial", [0, 1], [2])


@pytest.mark.parametrize("name", RESAMPLED)
def test_p_values_agree_with_intervals_at_any_level(name):
    rng = np.random.default_rng(0)
    branches = [rng.poisson(rate, 400) for rate in (2, 2.2, 2.6)]
    branches = [values > 2 for values in branches] if name == "binomial" else branches
    excluded = set()
    for level in (0.5, 0.95, 0.999):
        found = figures(name, *branches, level=level)
        pairs = [f for f in found.values() if f.comparison]
        assert {(f.branch, f.to) for f in pairs} == set(permutations(range(3), 2))
        for f in (f for f in pairs if f.lower is not None):
            assert 0 < f.p_value <= 1
            assert (f.p_value < 1 - level) == (f.lower > 0 or f.upper < 0)
            excluded.add(f.p_value < 1 - level)
    assert excluded == {True, False}


def test_a_p_value_past_the_draws_is_small_but_cautious():
    values = np.random.default_rng(0).normal(size=5000)
    error = values.std() * np.sqrt(2 / 5000)
    assert 2e-9 < pair(figures("bootstrap_mean", values, values + 6 * error)).p_value < 1e-5
    assert pair(figures("bootstrap_mean", values, values + 1e6)).p_value > 0


@pytest.mark.parametrize("name", RESAMPLED)
@pytest.mark.parametrize("value", [0, 1])
def test_constant_data(name, value):
    for f in figures(name, [value] * 50, [value] * 500).values():
        assert "No variation" in f.note
        assert f.p_value is None
        assert f.comparison != "difference" or (f.point, f.lower) == (0, None)


@pytest.mark.parametrize("name", RESAMPLED)
@pytest.mark.parametrize(("small", "reason"), [([1], "only one unit"), ([], "No units")])
def test_a_tiny_branch_is_refused_while_others_stand(name, small, reason):
    for f in figures(name, [0, 1] * 20, [0, 1, 1] * 20, small).values():
        if 2 in (f.branch, f.to):
            assert (f.lower, f.p_value) == (None, None)
            assert reason in f.note
        elif f.comparison == "difference":
            assert f.lower is not None


def test_a_reference_at_or_near_zero():
    varied = np.arange(40.0)
    zero = figures("bootstrap_mean", [0] * 40, varied)
    assert pair(zero).lower > 0
    assert pair(zero, "relative_uplift").point is None
    assert "is 0" in pair(zero, "relative_uplift").note
    near = pair(figures("bootstrap_mean", varied - 19, varied), "relative_uplift")
    assert (near.point, near.lower) == (38, None)
    lone_buyer = pair(figures("bootstrap_mean", varied == 0, varied < 2), "relative_uplift")
    assert lone_buyer.point == pytest.approx(1)


def test_a_rise_from_minus_ten_to_minus_five():
    noise = np.tile([-0.1, 0.1], 50)
    found = pair(figures("bootstrap_mean", noise - 10, noise - 5), "relative_uplift")
    assert found.point == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("name", ["bootstrap_mean", "deciles"])
def test_shifts_labels_and_rounding_change_nothing(name):
    rng, q = np.random.default_rng(0), 0.5 if name == "deciles" else None
    one, other = rng.poisson(20, (2, 500)) / 10
    expected = pair(figures(name, one, other), parameter=q)
    jitter = 1 + rng.integers(-2, 3, 500) * 2.0**-52
    for found, tolerance in [
        (pair(figures(name, one + 1e9, other + 1e9), parameter=q), 1e-6),
        (pair(figures(name, one * jitter, other), parameter=q), 1e-12),
        (figures(name, other, one, seeds=(2, 1))[q, 0, "difference", 1], 1e-12),
    ]:
        assert found[4:9] == pytest.approx(expected[4:9], abs=tolerance)


def test_rounding_is_not_an_effect():
    found = figures("deciles", [0.3] * 900 + [1] * 9, [0.1 + 0.2] * 900 + [1] * 9)
    assert pair(found, parameter=0.5).p_value == 1


def test_a_common_price_is_not_an_effect():
    rng = np.random.default_rng(0)
    for _ in range(5):
        branches = np.where(rng.random((2, 50_000)) < 0.5, 9.99, rng.lognormal(2, 1, (2, 50_000)))
        found = figures("deciles", *branches)
        for q in (0.4, 0.5, 0.6, 0.7):
            assert pair(found, parameter=q).p_value > 0.05
            assert found[q, 0, None, None].point == pytest.approx(9.99, rel=0.001)


def test_equal_seeds_still_give_independent_draws():
    values = np.arange(100.0)
    found = pair(figures("bootstrap_mean", values, values, seeds=(7, 7)))
    assert found.upper == pytest.approx(1.96 * found.std_err, rel=0.06)


@pytest.mark.parametrize("name", ["bootstrap_mean", "deciles", "sum", "kernel_density_estimate"])
def test_huge_values_give_a_reason_and_no_infinity(name):
    values = np.linspace(1e300, 1.7e308, 50)
    for f in figures(name, values, -values).values():
        assert f.point is not None or f.note
        assert np.isfinite([number for number in f[4:9] if number is not None]).all()
