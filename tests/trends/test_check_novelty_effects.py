import json

import numpy as np
import pandas as pd
import pytest
from trends.simulated_panels import Scenario, exponential, falling

from truelift import check_novelty_effects
from truelift.document import GROWING, NOVELTY, PRIMACY, STABLE

TERMS = ("intercept", "treatment", "time", "interaction")


def frame_of(scenario, seed=0):
    return scenario.draw(seed).table().to_pandas(date_as_object=False)


def check(frame, **options):
    result = check_novelty_effects(frame, "branch", "y", "date", **options)
    json.dumps(result, allow_nan=False)
    return result


def lines(effect, times=range(10), repeats=2):
    time, branch = np.array([(t, b) for t in times for b in (0, 1)] * repeats).T
    noise = np.random.default_rng(0).normal(0, 0.2, len(time))
    y = 10 + noise + branch * effect(time - time.min())
    return pd.DataFrame({"branch": branch, "date": time, "y": y})


@pytest.mark.parametrize("clock", ["timestamps", "whole numbers", "fractions"])
@pytest.mark.parametrize("unit_col", [None, "unit"])
def test_classical_coefficients_match_statsmodels(clock, unit_col):
    from statsmodels.regression.linear_model import OLS

    frame = frame_of(Scenario(units=60, days=9, cohorts=3, treated=0.3, presence=lambda g, b: 0.8))
    time = (frame["date"] - frame["date"].min()).dt.days
    if clock != "timestamps":
        frame["date"] = time = time + 100 + (np.sin(frame.index) if clock == "fractions" else 0)
    treated = frame["branch"] == "treatment"
    design = np.column_stack([np.ones(len(time)), treated, time, treated * time])
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": frame["unit"]}, "use_t": True}
    fit = OLS(frame["y"].to_numpy(), design).fit(**clustered if unit_col else {})
    result = check(frame, unit_col=unit_col, variance="classical")
    for field, expected in (("coef", fit.params), ("std_err", fit.bse), ("p_value", fit.pvalues)):
        np.testing.assert_allclose([result[term][field] for term in TERMS], expected, rtol=1e-8)


def test_public_answers(public_data):
    lead = pd.read_csv(public_data / "tlc_lead.csv").query("week > 0")
    result = check_novelty_effects(lead, "treatment", "lead", "week", variance="classical")
    found = [result[term][field] for term in TERMS[1::2] for field in ("coef", "std_err")]
    assert found == pytest.approx([-13.350211, 1.676856, 1.588421, 0.398950], abs=1e-6)

    gift = (public_data / "gift_exchange.csv", "branch", "books", "period")
    rows = check_novelty_effects(*gift, control="noGift", variance="classical")
    units = check_novelty_effects(*gift, control="noGift", unit_col="worker")
    assert rows["interaction"]["coef"] == pytest.approx(-3.462222, abs=1e-6)
    assert (rows["classification"], round(rows["interaction"]["p_value"], 2)) == (STABLE, 0.20)
    assert (units["classification"], round(units["interaction"]["p_value"], 3)) == (NOVELTY, 0.024)


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize("times", [range(10), range(100, 110)])
@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (lambda t: 5 - 0.5 * t, NOVELTY),
        (lambda t: -5 + 0.5 * t, PRIMACY),
        (lambda t: 1 + 0.5 * t, GROWING),
        (lambda t: 2, STABLE),
    ],
)
def test_rows_are_classified_from_the_first_observed_time(effect, expected, times, repeats):
    result = check(lines(effect, times, repeats))
    assert next(iter(result.items())) == ("classification", expected)
    assert "changing mix" in result["explanation"]


@pytest.mark.parametrize("repeats", [2, 20])
def test_a_constant_relative_lift_on_a_falling_baseline_is_stable(repeats):
    frame = lines(lambda t: 0, repeats=repeats)
    frame["y"] += (30 - 3 * frame["date"]) * (1 + frame["branch"] / 2) - 10
    result = check(frame)
    assert result["interaction"]["p_value"] < 1e-6
    assert result["classification"] == STABLE


def test_naming_the_unit_finds_a_fade_that_the_rows_miss():
    frame = frame_of(Scenario(exponential(2, 0.1, 0.05), units=2000))
    assert check(frame)["classification"] == STABLE
    assert check(frame, unit_col="unit")["classification"] == NOVELTY


def test_nulls_and_strays_are_left_out_and_counted():
    frame = frame_of(Scenario(units=40, days=5, baseline=falling)).astype({"unit": float})
    broken = frame[:5].copy()
    for row, column in enumerate(["branch", "y", "date", "unit"]):
        broken.loc[row, column] = None
    broken.loc[4, "unit"] = 99
    stray = broken[4:].assign(branch=({"control", "treatment"} - {broken["branch"][4]}).pop())
    result = check(pd.concat([frame, broken, stray]), unit_col="unit")
    assert (result["rows"]["total"], result["rows"]["used"]) == (206, 200)
    assert len({each["reason"] for each in result["rows"]["left_out"]}) == 5
    assert result["interaction"] == pytest.approx(check(frame, unit_col="unit")["interaction"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame[:4], "At least 5 rows"),
        (lambda frame: frame.assign(y=frame["y"].where(frame.index < 4)), "At least 5 rows"),
        (lambda frame: frame.assign(branch=0), "2 groups"),
        (lambda frame: frame.assign(y=frame["y"].where(frame["branch"] == 0)), "2 groups"),
        (lambda frame: frame.assign(date=3), "singular"),
        (lambda frame: frame.assign(date=frame["date"] * frame["branch"]), "singular"),
        (lambda frame: frame.assign(date=np.inf), "infinity"),
    ],
)
def test_unusable_tables_are_refused_with_the_reason(spoil, message):
    with pytest.raises(ValueError, match=message):
        check(spoil(lines(lambda t: 1)))


def test_five_rows_are_enough():
    assert check(lines(lambda t: 1)[:5])["interaction"]["std_err"] > 0


def test_a_constant_metric_has_no_p_value():
    result = check(lines(lambda t: 1).assign(y=0.1))
    assert (result["classification"], result["conclusive"]) == (STABLE, False)
    assert result["interaction"]["p_value"] is result["p_value"] is None


def test_several_branches_are_each_compared_with_the_control():
    fading, steady = lines(lambda t: 1 - 0.1 * t), lines(lambda t: 1)
    frame = pd.concat([steady, fading.query("branch == 1").assign(branch=2)])
    result = check(frame)
    assert (result["branch"], result["classification"]) == ("2", NOVELTY)
    assert result["branches"]["1"]["classification"] == STABLE
    assert result["p_value"] == pytest.approx(2 * result["branches"]["2"]["p_value"])
    assert result["interaction"] == pytest.approx(check(fading)["interaction"])
