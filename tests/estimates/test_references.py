"""Each estimator against statsmodels, SciPy or a plain calculation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from experiments import figures, row, rows
from scipy import optimize, stats
from statsmodels.stats.multitest import multipletests

from truelift import LinearModel, analyze
from truelift.estimates.multiplicity import correct
from truelift.estimates.sequential import sequential_critical, sequential_p_value


@pytest.fixture(scope="module")
def data():
    random, size = np.random.default_rng(0), 3000
    unit = random.integers(600, size=size)
    code, z, kind = unit % 5 % 3, random.normal(3, 1, size), random.choice(list("pqr"), size)
    y = (
        5
        + code
        + z * (1 + 0.1 * code)
        + (kind == "q")
        + random.normal(size=600)[unit]
        + random.normal(size=size) * (1 + code)
    )
    return pd.DataFrame(
        {"branch": np.array(["a", "b", "c"])[code], "z": z, "kind": kind, "y": y, "unit": unit}
    )


def fit(data, **options):
    return LinearModel.fit(data, metric="y", branch="branch", **options)


def test_classical_fit_matches_ols(data):
    ours = fit(data, covariates=["kind", "z"], variance="classical")
    theirs = smf.ols("y ~ branch + kind + z", data).fit()
    assert list(ours.coefficients.values()) == pytest.approx(theirs.params.tolist(), rel=1e-8)
    assert ours.covariance == pytest.approx(theirs.cov_params().to_numpy(), rel=1e-8, abs=1e-14)
    contrast = theirs.t_test("branch[T.c] = branch[T.b]")
    found = ours.compare("c", "b", level=0.8)
    assert list(found["difference"].values())[1:] == pytest.approx(
        contrast.conf_int(0.2)[0], rel=1e-8
    )
    assert found["p_value"] == pytest.approx(float(contrast.pvalue), rel=1e-8)


def test_per_branch_slopes_match_ols_with_centred_interactions(data):
    ours = fit(data, covariates=["z"], variance="classical", slopes="per_branch")
    theirs = smf.ols("y ~ branch * z", data.assign(z=data["z"] - data["z"].mean())).fit()
    assert list(ours.coefficients.values()) == pytest.approx(theirs.params.tolist(), rel=1e-8)
    assert ours.covariance == pytest.approx(theirs.cov_params().to_numpy(), rel=1e-7, abs=1e-14)


def test_robust_errors_match_welch_and_are_near_hc2(data):
    welch = stats.ttest_ind(*(data["y"][data["branch"] == each] for each in "ca"), equal_var=False)
    found = fit(data).compare("c", "a")
    assert [found["p_value"], found["df"]] == pytest.approx([welch.pvalue, welch.df], rel=1e-8)
    theirs = smf.ols("y ~ branch + z", data).fit(cov_type="HC2")
    assert list(fit(data, covariates="z").std_errors.values())[1:3] == pytest.approx(
        theirs.bse.tolist()[1:3], rel=0.002
    )


def test_clustered_errors_match_the_sandwich(data):
    ours = fit(data, covariates=["z"], unit="unit")
    theirs = smf.ols("y ~ branch + z", data).fit(
        cov_type="cluster", cov_kwds={"groups": data["unit"]}
    )
    assert list(ours.coefficients.values()) == pytest.approx(theirs.params.tolist(), rel=1e-8)
    # The small-sample factor is by branch here, and pooled there.
    assert list(ours.std_errors.values()) == pytest.approx(theirs.bse.tolist(), rel=0.005)


def test_fieller_bounds_are_where_the_test_of_a_ratio_turns(data):
    treated, control = (data["y"][data["branch"] == each] for each in "ca")
    found = fit(data).compare("c", "a")

    def excess(uplift):
        test = stats.ttest_ind(treated, control * (1 + uplift), equal_var=False)
        return abs(test.statistic) - stats.t.ppf(0.975, found["df"])

    point, lower, upper = found["relative_uplift"].values()
    assert [lower, upper] == pytest.approx([optimize.brentq(excess, point, end) for end in (-1, 2)])


def test_classical_relative_interval_is_normal_in_the_log_ratio(data):
    model = smf.ols("y ~ 0 + branch + z", data.assign(z=data["z"] - data["z"].mean())).fit()
    control, treated = model.params.iloc[:2]
    gradient = np.array([-1 / control, 1 / treated, 0, 0])
    margin = stats.norm.ppf(0.975) * np.sqrt(gradient @ model.cov_params() @ gradient)
    expected = treated / control * np.exp([0, -margin, margin]) - 1
    found = fit(data, covariates="z", variance="classical").compare("b", "a")["relative_uplift"]
    assert list(found.values()) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("benjamini_hochberg", "fdr_bh")])
def test_corrections_match_statsmodels(data, ours, theirs):
    p_values = np.random.default_rng(1).random(12) ** 3
    assert correct([np.nan, *p_values], ours)[1:] == pytest.approx(
        multipletests(p_values, method=theirs)[1]
    )
    result = analyze(data, branch="branch", metrics=["y", "z", "unit"], correction=ours)
    family = rows(result, comparison="difference", comparison_to_branch="a")
    expected = multipletests([each["p_value"] for each in family], method=theirs)[1]
    assert [each["p_adjusted"] for each in family] == pytest.approx(expected)


def test_the_sequential_bound_is_the_normal_mixture_in_large_samples(data):
    units, surprise = 40_000, -2 * np.log(0.05)
    prior = 10_000 / (surprise + np.log1p(surprise))
    expected = np.sqrt((units + prior) / units * np.log((units + prior) / prior / 0.05**2))
    assert sequential_critical(units, np.array(1e9), 10_000, 0.95) == pytest.approx(
        expected, rel=1e-6
    )
    small = sequential_critical(300, np.array(298.0), 10_000, 0.95)
    assert sequential_p_value(small, 300, np.array(298.0), 10_000, 0.95) == pytest.approx(0.05)
    found = row(analyze(data, branch="branch", metrics="y"), branch="b")
    assert (
        found["sequential_lower"]
        < figures(found)[1]
        < figures(found)[2]
        < found["sequential_upper"]
    )
