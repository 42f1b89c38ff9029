import json
from dataclasses import replace

import numpy as np
import pytest
from trends.simulated_panels import (
    LABELS,
    STABLE_SCENARIOS,
    Scenario,
    exponential,
    falling,
    leaving,
)

from truelift.document import GROWING, NOVELTY, PRIMACY, STABLE
from truelift.findings.trends import attrition

PRECISE = Scenario(units=4000, history=4)


def holds(estimate, truth):
    return estimate["lower"] <= truth <= estimate["upper"]


@pytest.mark.parametrize("name", STABLE_SCENARIOS)
def test_stable_scenarios_rarely_raise_an_alarm(name):
    """A quick guard. benchmarks/trends.py measures the rates."""
    trends = [STABLE_SCENARIOS[name].draw(seed).trend(forecast=False) for seed in range(15)]
    assert sum(trend["classification"] == STABLE for trend in trends) >= 13
    json.dumps(trends, allow_nan=False)


def test_false_alarms_stay_under_five_percent_with_few_drifting_units():
    scenario = Scenario(units=30, days=10, drift=0.1)
    p_values = np.array([scenario.draw(s).trend(forecast=False)["p_value"] for s in range(400)])
    assert 0.01 <= np.mean(p_values < 0.05) <= 0.05


@pytest.mark.parametrize(
    ("lift", "bigger_is_better", "expected"),
    [
        (exponential(1, 0.2, 0), True, NOVELTY),
        (exponential(20, 0.2, 0), True, NOVELTY),
        (exponential(3, -0.3, 0.1), True, PRIMACY),
        (exponential(3, -0.2, 0), False, NOVELTY),
        (exponential(3, 0.2, 0), False, PRIMACY),
        (exponential(5, -0.1, 0.15), True, GROWING),
        (lambda grid: -0.005 * grid.age, True, GROWING),
        (lambda grid: 0.1 * (grid.age >= 14), True, GROWING),
    ],
)
def test_changes_are_named(lift, bigger_is_better, expected):
    samples = map(PRECISE.but(lift=lift).draw, range(5))
    trends = [sample.trend(bigger_is_better=bigger_is_better) for sample in samples]
    assert sum(trend["classification"] == expected for trend in trends) >= 4
    json.dumps(trends, allow_nan=False)


def test_a_fade_is_found_on_a_falling_baseline_with_missing_visits():
    scenario = PRECISE.but(lift=exponential(3, 0.3), baseline=falling, presence=lambda g, b: 0.5)
    assert scenario.draw(0).trend()["classification"] == NOVELTY


@pytest.mark.parametrize("cohorts", [1, 7])
def test_a_weekend_effect_is_named(cohorts):
    trend = Scenario(lambda grid: 0.2 * grid.weekend, cohorts=cohorts).draw(0).trend()
    assert trend["classification"] == STABLE
    assert "weekday pattern" in trend["explanation"]
    notes = " ".join(trend["notes"])
    assert "higher at weekends" in notes
    assert ("cannot be separated" in notes) == (cohorts == 1)


def test_a_shift_on_one_date_is_not_age_and_not_conclusive():
    trend = PRECISE.but(lift=lambda grid: 0.3 * (grid.day < 14), cohorts=7).draw(0).trend()
    assert (trend["classification"], trend["conclusive"]) == (STABLE, False)
    assert "shifted for good on 2026-03-16" in " ".join(trend["notes"])


@pytest.mark.parametrize("cohorts", [1, 14])
def test_a_date_without_rows_is_no_trend(cohorts):
    scenario = PRECISE.but(lift=lambda g: 0.5, baseline=lambda g: g.day != 1, cohorts=cohorts)
    assert scenario.draw(0).trend()["classification"] == STABLE


@pytest.mark.parametrize(
    "shape",
    [
        lambda age: np.exp(-age / 3),
        lambda age: 1 / (1 + age),
        lambda age: np.maximum(1 - age / 12, 0),
        lambda age: age < 14,
    ],
)
def test_the_long_run_is_bounded_and_covered(shape):
    scenario = PRECISE.but(lift=lambda grid: 0.03 + 0.4 * shape(grid.age))
    trends = [scenario.draw(seed).trend() for seed in range(6)]
    plateaus = [trend["long_run"]["relative_uplift"] for trend in trends]
    assert sum(holds(plateau, 0.03) for plateau in plateaus) >= 5
    assert np.median([each["upper"] - each["lower"] for each in plateaus]) < 0.12
    assert sum(holds(trend["initial"]["relative_uplift"], 0.43) for trend in trends) >= 5


def test_the_half_life_and_the_difference_are_covered():
    trend = PRECISE.but(lift=exponential(3, 0.4, 0.1)).draw(0).trend()
    assert holds(trend["half_life"], 3 * np.log(2))
    assert holds(trend["long_run"]["difference"], 0.1 * 5 * np.exp(0.32))


def test_a_straight_decline_has_no_plateau_yet():
    trend = PRECISE.but(lift=lambda grid: 0.2 - 0.005 * grid.age).draw(0).trend()
    assert (trend["long_run"], trend["half_life"]) == (None, None)
    assert trend["days_needed"] > 0
    assert "cannot tell yet" in trend["explanation"]


def test_three_days_are_not_conclusive():
    for lift in (lambda grid: 0.5, exponential(1, 0.5)):
        trend = PRECISE.but(lift=lift, days=3).draw(0).trend()
        assert (trend["conclusive"], trend["long_run"]) == (False, None)


def test_stable_is_conclusive_only_if_losing_half_is_ruled_out():
    large, small = (PRECISE.but(lift=lambda g, k=k: k).draw(1).trend() for k in (0.2, 0.02))
    assert large["conclusive"]
    assert 0 <= large["fade_ruled_out"] < 0.5
    assert (small["classification"], small["conclusive"]) == (STABLE, False)


def test_the_band_holds_at_all_ages_at_once():
    scenario = Scenario(units=200, days=12)
    curves = [scenario.draw(seed).trend(forecast=False)["curve"] for seed in range(100)]
    held = [all(holds(point["relative_uplift"], 0.1) for point in curve) for curve in curves]
    assert 90 <= sum(held) < 100


@pytest.mark.parametrize("gaps", [False, True])
def test_a_constant_metric_is_never_a_trend(gaps):
    sample = Scenario(units=200, presence=(lambda g, b: 0.7) if gaps else None).draw(0)
    trend = replace(sample, values=sample.values * 0 + 0.1).trend()
    assert (trend["classification"], trend["p_value"]) == (None, None)
    assert "No variation" in trend["explanation"]


@pytest.mark.parametrize("scenario", [Scenario(units=3), Scenario(days=1), Scenario(days=0)])
def test_too_little_data_is_untestable(scenario):
    trend = scenario.draw(0).trend()
    assert trend["classification"] is None
    assert "cannot be tested" in trend["explanation"]


def test_scale_and_useless_covariates_change_nothing():
    sample = Scenario(exponential(3), units=500, history=1).draw(0)
    z = sample.history[0]
    other = replace(sample, values=sample.values * 1e-9, history=[z + 1e9, z * 3, z * 0 + 0.1])
    assert other.trend()["p_value"] == pytest.approx(sample.trend()["p_value"], rel=1e-4)


def test_unequal_loss_of_units_is_flagged_beside_the_trend():
    def checked(rates):
        sample = Scenario(presence=lambda g, b: leaving(g, b, np.take(rates, b))).draw(0)
        check = attrition(sample.panel(), metric="y", labels=LABELS, control=0)
        return check["status"], any("lose units" in note for note in sample.trend()["notes"])

    assert checked([0.02, 0.04]) == ("fail", True)
    assert checked([0.03, 0.03]) == ("pass", False)
    assert attrition(Scenario().draw(0).panel(), metric="y", labels=LABELS, control=0) is None
