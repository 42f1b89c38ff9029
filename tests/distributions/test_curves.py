import numpy as np
import pytest
from scipy.stats import gaussian_kde
from statsmodels.nonparametric.bandwidths import bw_normal_reference
from statsmodels.nonparametric.kde import kernel_switch

from truelift.errors import InputError
from truelift.estimates.distributions.curves import KERNELS, STATSMODELS_NAMES
from truelift.estimates.distributions.estimate import estimate
from truelift.plan.statistics import Statistic
from truelift.summaries.histogram import Histogram

CDF, KDE = "empirical_cdf", "kernel_density_estimate"


def figures(name, values, **options):
    return estimate(Statistic(name, **options), [Histogram.of(np.asarray(values, float))], [0])


def curve(name, values, **options):
    return np.array([(f.parameter, f.point) for f in figures(name, values, **options)]).T


def test_count_and_sum():
    found = [figures(name, v)[0].point for name in ("count", "sum") for v in ([], [2, 2, -1.5])]
    assert found == [0, 3, 0, 2.5]


@pytest.mark.parametrize(("size", "error"), [(3000, 0), (100_000, 0.0005)])
def test_cdf(size, error):
    values = np.sort(np.random.default_rng(0).normal(size=size))
    grid, shares = curve(CDF, values)
    np.testing.assert_allclose(grid, np.linspace(values[0], values[-1], 256), atol=1e-13)
    np.testing.assert_allclose(shares, values.searchsorted(grid, "right") / size, 0, error)


def test_log_grid():
    grid, shares = curve(CDF, [0, 0, 1, 10, 1000], log_space=True, grid_size=4)
    np.testing.assert_allclose(grid, [0, 1, 10, 100, 1000])
    assert shares.tolist() == [0.4, 0.6, 0.8, 0.8, 1]
    assert curve(CDF, [-1, 1, 3], log_space=True, grid_size=3)[0].tolist() == [-1, 1, 3]
    assert curve(CDF, [0, 1, 1], log_space=True)[0].tolist() == [0, 1]


def test_rounding_does_not_move_a_step():
    assert curve(CDF, [0, 0.1 + 0.2, 0.6], grid_size=3)[1].tolist() == [1 / 3, 2 / 3, 1]


@pytest.mark.parametrize("rule", ["scott", "silverman"])
@pytest.mark.parametrize(("size", "error"), [(300, 1e-12), (20_000, 0.001)])
def test_gaussian_density_matches_scipy(rule, size, error):
    values = np.random.default_rng(0).lognormal(5, 1, size)
    grid, density = curve(KDE, values, bandwidth=rule, grid_size=64)
    expected = gaussian_kde(values, rule)(grid)
    np.testing.assert_allclose(density, expected, 0, error * expected.max())


@pytest.mark.parametrize("kernel", [name for name in STATSMODELS_NAMES if name != "uni"])
def test_kernels_match_statsmodels(kernel):
    values = np.random.default_rng(0).lognormal(size=50)
    grid, density = curve(KDE, values, kernel=kernel, bandwidth="normal_reference", adjust=2)
    width = 2 * bw_normal_reference(values)
    u = (grid[:, None] - values) / width
    shape = kernel_switch[kernel]()(u) * ((abs(u) < 1) | (kernel == "gau"))
    np.testing.assert_allclose(density, shape.mean(axis=1) / width, atol=1e-10)


def test_tophat_counts_the_values_within_one_bandwidth():
    grid, density = curve(KDE, [0, 1, 1, 2, 4], kernel="tophat", bandwidth=2.0, grid_size=3)
    assert (grid.tolist(), density.tolist()) == ([0, 2, 4], [3 / 20, 3 / 20, 1 / 20])


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_is_a_density(kernel):
    u = np.linspace(0, 30, 300_001)
    assert 2 * np.trapezoid(KERNELS[kernel](u), u) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "values", "point", "note"),
    [
        (CDF, [], None, "No units"),
        (CDF, [3, 3], 1, "No variation"),
        (KDE, [3], None, "one unit"),
        (KDE, [0.3, 0.1 + 0.2], None, "No variation"),
    ],
)
def test_no_curve(name, values, point, note):
    (figure,) = figures(name, values)
    assert figure.point == point
    assert note in figure.note


@pytest.mark.parametrize("option", [{"kernel": "gausian"}, {"bandwidth": "scot"}])
def test_unknown_names_get_the_nearest(option):
    with pytest.raises(InputError, match="Did you mean"):
        figures(KDE, [1, 2], **option)
