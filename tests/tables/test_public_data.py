"""Published experiments. Classical figures are from mozanalysis 2026.10.1."""

import pandas as pd
import pytest
from experiments import check, figures, row

from truelift import LinearModel, analyze, compare_branches_lm


def test_illinois_wellness(public_data):
    """Jones, Molitor and Reif 2019."""
    result = analyze(
        public_data / "illinois_wellness.csv",
        branch="treat",
        metrics=["gym_0816_0717"],
        covariates=["gym_0815_0716"],
        variance="classical",
    )
    assert figures(row(result, branch="1")) == pytest.approx(
        [0.379994, -0.401771, 1.161759], abs=1e-6
    )
    assert row(result, branch="1")["variance_reduction"] == pytest.approx(0.70, abs=0.01)
    raw = row(
        analyze(public_data / "illinois_wellness.csv", branch="treat", metrics="gym_0816_0717"),
        branch="1",
    )
    assert [raw["point"], raw["std_err"]] == pytest.approx([-0.062, 0.733], abs=1e-3)


@pytest.mark.parametrize(
    ("covariates", "slopes", "point", "std_err"),
    [
        ((), "pooled", -0.036, 0.158),
        (["gpa0"], "pooled", -0.083, 0.146),
        (["gpa0"], "per_branch", -0.081, 0.146),
    ],
)
def test_star(public_data, covariates, slopes, point, std_err):
    """Lin 2013, table 2."""
    model = LinearModel.fit(
        public_data / "alo_star.csv",
        metric="GPA_year1",
        branch="sfsp",
        covariates=covariates,
        slopes=slopes,
    )
    found = model.compare(1, 0)
    assert found["difference"]["point"] == pytest.approx(point, abs=5e-4)
    assert found["std_err"] == pytest.approx(std_err, abs=0.003)


def test_hillstrom(public_data):
    data = pd.read_csv(public_data / "hillstrom.csv").rename(columns={"segment": "branch"})
    plain, capped = (
        compare_branches_lm(data, "spend", "No E-Mail", "history", cap, variance="classical")[
            "comparative"
        ]
        for cap in (None, 0.995)
    )
    for branch, expected, with_cap in [
        ("Mens E-Mail", [0.767343, 0.481929, 1.052758], 0.343535),
        ("Womens E-Mail", [0.422309, 0.137162, 0.707456], 0.168812),
    ]:
        assert plain[branch]["abs_uplift"][["exp", "0.025", "0.975"]].tolist() == pytest.approx(
            expected, abs=1e-6
        )
        assert capped[branch]["abs_uplift", "exp"] == pytest.approx(with_cap, abs=1e-6)


def test_cookie_cats(public_data):
    result = analyze(
        public_data / "cookie_cats.csv",
        branch="version",
        control="gate_30",
        metrics=["retention_7", "sum_gamerounds"],
        unit="userid",
    )
    assert result.experiment["units"] == {"gate_30": 44_700, "gate_40": 45_489}
    assert check(result, "sample_ratio")["p_value"] == pytest.approx(0.0086, abs=5e-5)
    found = row(result, metric="retention_7", branch="gate_40")
    assert [found["point"], found["std_err"]] == pytest.approx([-0.0082, 0.0026], abs=5e-5)
    outlier = check(result, "outliers", "sum_gamerounds")
    assert outlier["status"] == "warn"
    assert all(part in outlier["message"] for part in ("6390605", "49854", "by 1.11"))
    assert check(result, "outliers", "retention_7")["status"] == "pass"
