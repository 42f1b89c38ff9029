import numpy as np
import pandas as pd
import pytest
from experiments import check, config, enrollments, events, figures, logs, row, run

import truelift


@pytest.mark.parametrize("period", ["auto", "preenrollment_week"])
def test_early_exposure_is_named_and_kept_out_of_the_adjustment(period):
    units, log = logs(units=3000, lift=0.3, begins=-3)
    result = run(units, log, config(period=period))
    found = check(result, "preenrollment_bias")
    assert (found["status"], found["cause"]) == ("fail", "early_exposure")
    assert "last 3 days" in found["message"]
    _, lower, upper = figures(row(result, comparison="relative_uplift"))
    assert lower < 0.3 < upper


def test_a_biased_assignment_is_named_and_adjustment_is_not_trusted():
    random = np.random.default_rng(0)
    level = random.lognormal(0, 0.7, 3000)
    units = enrollments(random, 3000, treated=np.where(level > 1, 0.62, 0.38))
    found = check(run(units, events(random, units, level=level)), "preenrollment_bias")
    assert (found["status"], found["cause"]) == ("fail", "assignment")
    assert "cannot be trusted" in found["remedy"]


def test_a_few_huge_units_do_not_hide_a_biased_assignment():
    random = np.random.default_rng(0)
    level = random.lognormal(0, 0.7, 3000)
    units = enrollments(random, 3000, treated=np.where(level > 1, 0.62, 0.38))
    level[:3] = 200
    result = run(units, events(random, units, level=level))
    assert row(result, statistic="mean_lm", period="preenrollment_days28")["p_value"] > 1e-4
    assert check(result, "preenrollment_bias")["cause"] == "assignment"


def test_the_joint_check_seldom_fires_on_twenty_sound_metrics():
    random, fired = np.random.default_rng(0), 0
    for _ in range(60):
        history = random.normal(size=(20, 400)) + random.normal(size=400)
        table = {f"z{k}": z for k, z in enumerate(history)} | {
            f"y{k}": z + random.normal(size=400) for k, z in enumerate(history)
        }
        covariates = {f"y{k}": [f"z{k}"] for k in range(20)}
        table = pd.DataFrame(table).assign(branch=random.integers(2, size=400))
        result = truelift.analyze(
            table,
            branch="branch",
            metrics=covariates.keys(),
            covariates=covariates,
            distributions=False,
        )
        fired += check(result, "preenrollment_bias")["status"] != "pass"
    assert fired <= 3


def test_auto_uses_older_history_and_names_it():
    units, log = logs(units=2000)
    auto, week = (
        row(run(units, log, config(period=each))) for each in ("auto", "preenrollment_week")
    )
    assert auto["variance_reduction"] > week["variance_reduction"] > 0.5
    assert "amount history" in auto["adjustment"]


def test_auto_never_reads_an_attribute_that_follows_the_branch():
    units, log = logs(units=2000, lift=1.0, history=0)
    totals = log.groupby("client_id")["amount"].sum()
    settings = config()
    settings["enrollments"]["segment_columns"] = ["big_spender"]
    result = run(units.assign(big_spender=totals > totals.median()), log, settings)
    assert "big_spender" not in (row(result)["adjustment"] or "")
    assert check(result, "sample_ratio_by_segment")["status"] == "fail"


def test_calibrate_reports_rates_and_the_variance_saved():
    units, log = logs(units=800)
    found = truelift.calibrate(config(), tables={"units": units, "log": log}, runs=100)
    (metric,) = found["metrics"]
    assert found["runs"] == 100
    assert 0 < metric["false_positive_rate"] < 0.12
    assert metric["trend_false_alarm_rate"] < 0.12
    assert metric["variance_ratio"] == pytest.approx(
        1 - row(run(units, log))["variance_reduction"], rel=0.5
    )
