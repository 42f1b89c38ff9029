import numpy as np
import pandas as pd
import pytest
from experiments import check, config, days, enrollments, events, row, rows, run
from scipy import stats

import truelift
from truelift.estimates.counts import Allocation, shares_p_value, subset_p_value


def analyze(counts, **options):
    branch = np.repeat(list(counts), list(counts.values()))
    table = pd.DataFrame({"branch": branch, "y": np.random.default_rng(0).normal(size=len(branch))})
    return truelift.analyze(table, branch="branch", metrics=["y"], **options)


@pytest.mark.parametrize("empty", ["control", "b"])
def test_a_planned_branch_without_units_fails(empty):
    counts = {"control": 5000, "b": 5000, "c": 5000, empty: 0}
    found = check(analyze(counts, ratios=dict.fromkeys(counts, 1)), "sample_ratio")
    assert found["status"] == "fail"
    assert f"{empty!r} has no units" in found["message"]


def test_a_planned_uneven_split_passes_and_shows_the_gap():
    found = check(
        analyze({"control": 9480, "b": 520}, ratios={"control": 95, "b": 5}), "sample_ratio"
    )
    assert found["status"] == "pass"
    assert found["p_value"] == pytest.approx(stats.chisquare([9480, 520], [9500, 500]).pvalue)
    assert "0.20 points" in found["message"]


def test_an_uneven_split_without_a_plan_asks_for_it():
    found = check(analyze({"control": 9000, "b": 1000}), "sample_ratio")
    assert found["status"] == "unknown"
    assert "ratios" in found["remedy"]
    assert check(analyze({"control": 52_000, "b": 48_000}), "sample_ratio")["status"] == "fail"


@pytest.mark.parametrize("platforms", [["android", "ios"], ["android", "ios", "web"]])
def test_the_platform_that_lost_units_is_named(platforms):
    random, size = np.random.default_rng(1), 90_000
    table = pd.DataFrame(
        {
            "branch": random.choice(["control", "b"], size),
            "platform": random.choice(platforms, size),
            "y": 1.0,
        }
    )
    lost = (table["branch"] == "b") & (table["platform"] == "ios") & (random.random(size) < 0.1)
    result = truelift.analyze(table[~lost], branch="branch", metrics=["y"], segments=["platform"])
    found = check(result, "sample_ratio_by_segment")
    assert found["status"] == "fail"
    assert "platform=ios" in found["message"] and "android" not in found["message"]


def test_a_changed_split_is_dated_and_does_not_bias_logs():
    random = np.random.default_rng(2)
    units = enrollments(random, 4000, dates=8, treated=lambda entry: np.where(entry < 4, 0.1, 0.5))
    result = run(
        units,
        events(random, units, drift=0.1, last=14, history=8),
        config(enrollment_period=7, end_date="2026-03-16"),
    )
    assert "2026-03-06" in check(result, "sample_ratio_by_date")["message"]
    assert (
        row(result, branch="treatment", comparison=None)["point"]
        > 1.1 * row(result, branch="control", comparison=None)["point"]
    )
    for where in ({}, {"statistic": "mean_raw"}, {"period": "preenrollment_week"}):
        assert row(result, **where)["p_value"] > 0.01


def test_a_changed_split_does_not_bias_resampled_statistics():
    random = np.random.default_rng(5)
    units = enrollments(random, 6000, treated=lambda entry: np.where(entry < 2, 0.1, 0.5))
    late = units["enrollment_date"] == days(2)
    log = pd.DataFrame(
        {
            "client_id": units["client_id"],
            "submission_date": units["enrollment_date"],
            "amount": random.normal(10 + 2 * late),
        }
    )
    log.loc[len(log)] = [-1, days(16), 0]
    settings = config({"amount": "SUM(amount)", "big": "SUM(amount) > 11"})
    settings["metrics"]["amount"]["statistics"] = ["bootstrap_mean", "deciles"]
    settings["metrics"]["big"]["statistics"] = ["binomial"]
    result = run(units, log, settings)
    found = rows(result, period="overall", branch="treatment", comparison="difference")
    assert {each["statistic"] for each in found} == {"mean", "deciles", "binomial"}
    assert all(abs(each["point"]) < 3 * each["std_err"] < 0.4 for each in found)


@pytest.mark.parametrize("options", [{}, {"unit": "client_id", "start": "2026-03-02"}])
def test_a_changed_split_does_not_bias_a_table(options):
    random = np.random.default_rng(3)
    table = enrollments(
        random, 20_000, dates=10, treated=lambda entry: np.where(entry < 6, 0.1, 0.5)
    )
    table["y"] = (
        table["enrollment_date"].dt.day
        + (table["branch"] == "treatment")
        + random.normal(size=len(table))
    )
    result = truelift.analyze(
        table, branch="branch", metrics=["y"], time="enrollment_date", **options
    )
    assert "2026-03-08" in check(result, "sample_ratio_by_date")["message"]
    assert row(result)["point"] == pytest.approx(1, abs=0.12)


def test_count_tests_match_scipy():
    table = np.array([[120, 80, 95], [880, 920, 905]])
    expected = stats.chi2_contingency(table, correction=False).pvalue
    assert subset_p_value(table[:1], table.sum(axis=0)[None]) == pytest.approx(expected)
    assert shares_p_value(np.array([96, 4]), np.array([99.0, 1])) == pytest.approx(
        2 * stats.binom.sf(3, 100, 0.01)
    )


@pytest.mark.parametrize(("daily", "share"), [(500, 0.5), (12, 0.1)])
def test_a_steady_split_is_seldom_flagged_by_date(daily, share):
    random = np.random.default_rng(4)
    counts = random.poisson(daily * np.array([1 - share, share]), size=(600, 30, 2))
    assert np.mean([Allocation.of(np.arange(30), each).p_value < 0.01 for each in counts]) <= 0.02
