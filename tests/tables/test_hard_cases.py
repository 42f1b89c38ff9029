import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from experiments import check, figures, left_out, row, rows

import truelift
from truelift import InputError, LinearModel, compare_branches_lm


def table(size=2000, labels=("control", "treatment"), seed=0):
    random = np.random.default_rng(seed)
    code, z = np.arange(size) % len(labels), random.normal(size=size)
    return pd.DataFrame(
        {"branch": np.array(labels)[code], "z": z, "y": 10 + z + code + random.normal(size=size)}
    )


def analyze(data, **options):
    result = truelift.analyze(data, **{"branch": "branch", "metrics": ["y"], **options})
    json.dumps(result.to_dict(), allow_nan=False)
    return result


def by_analyze(data, covariates=()):
    result = analyze(data, covariates=covariates)
    return figures(row(result, branch=list(result.experiment["units"])[1]))


def by_compare(data, covariates=()):
    (found,) = compare_branches_lm(data, "y", covariate_col_label=covariates)[
        "comparative"
    ].values()
    return found["abs_uplift"][["exp", "0.025", "0.975"]].tolist()


def by_model(data, covariates=()):
    model = LinearModel.fit(data, metric="y", branch="branch", covariates=covariates)
    return list(model.compare(model.branches[1], model.branches[0])["difference"].values())


@pytest.fixture(params=[by_analyze, by_compare, by_model])
def difference(request):
    return request.param


@pytest.mark.parametrize(
    "labels",
    [
        ("old", "new"),
        ("control", "bold"),
        (0, 1),
        (False, True),
        (0.0, 1.0),
        ("A", "B"),
        ("Placebo", 'o\'brien "x"'),
    ],
)
def test_the_control_is_found_by_name_and_never_by_order(difference, labels):
    assert difference(table(labels=labels)) == pytest.approx(by_analyze(table()))


def test_without_a_customary_name_the_error_lists_the_labels():
    with pytest.raises(InputError, match="'blue', 'red'"):
        analyze(table(labels=("red", "blue")))


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype(
            {"branch": pd.CategoricalDtype(["unused", "treatment", "control"])}
        ),
        lambda frame: frame.assign(unused=[object()] * len(frame), other=[[1]] * len(frame)),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.set_index("branch"),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"branch": pl.Categorical}).lazy(),
        lambda frame: pa.concat_tables([pa.table(frame[:7]), pa.table(frame[7:])]),
    ],
)
def test_any_kind_of_frame(difference, convert):
    assert difference(convert(table()), ["z"]) == pytest.approx(by_analyze(table(), ["z"]))


def test_spellings_of_one_label_are_one_branch(difference):
    data = table()
    data.loc[[0, 2, 4], "branch"] = ["Control", "control ", "CONTROL"]
    assert difference(data) == pytest.approx(by_analyze(table()))
    assert "merged" in analyze(data).to_dict()["notes"][0]


def test_a_third_branch_is_not_pooled_into_the_control():
    data = table(3000, ("control", "b", "c"))
    means = data.groupby("branch")["y"].mean()
    result = analyze(data)
    assert row(result, branch="c")["point"] == pytest.approx(means["c"] - means["control"])
    assert len(rows(result, comparison="difference")) == 6


def test_every_row_is_accounted_for_and_unequal_missingness_fails():
    data = table().assign(id=np.arange(2000.0))
    data.loc[0, "branch"], data.loc[2, "id"] = None, None
    data.loc[1:199:2, "y"] = None
    result = analyze(data, unit="id")
    assert left_out(result, "rows") == {("no branch", None): 1, ("no unit id", "control"): 1}
    assert left_out(result, "units for y") == {("no value", "treatment"): 100}
    assert check(result, "missing_values", "y")["status"] == "fail"


def test_new_units_without_a_covariate_stay_in(difference):
    data = table(8000)
    new, treated = np.arange(8000) < 4000, data["branch"] == "treatment"
    data = data.assign(y=data["y"] - treated + 2 * (new & treated), z=data["z"].mask(new))
    assert difference(data, ["z"])[0] == pytest.approx(1, abs=0.1)


def test_infinity_names_the_column_and_rows(difference):
    data = table()
    data.loc[[4, 9], "z"] = [np.inf, -np.inf]
    with pytest.raises(InputError, match=r"'z'.*row 5, 10"):
        difference(data, ["z"])


def test_a_misspelt_column_gets_the_nearest_name(difference):
    with pytest.raises(InputError, match="Did you mean 'history'"):
        difference(table().rename(columns={"z": "history"}), ["histroy"])


@pytest.mark.parametrize("value", [0.1, None])
def test_a_constant_covariate_leaves_the_figures_unadjusted(difference, value):
    data = table().assign(z=value)
    assert difference(data, ["z"]) == pytest.approx(by_analyze(data))
    found = row(analyze(data, covariates=["z"]))
    assert found["adjustment"] is None and "constant" in found["note"]


@pytest.mark.parametrize("value", [0.0, 0.1, 1e9 + 0.1])
def test_a_constant_metric_has_no_variation(value):
    data = table().assign(y=value, id=np.arange(2000) % 302, day=np.arange(2000) % 7)
    result = analyze(data, covariates=["z"], unit="id", time="day")
    found = row(result)
    assert (found["point"], found["p_value"]) == (0, None)
    assert "No variation" in found["note"]
    assert result.trends[0]["classification"] is None


def test_a_control_mean_of_zero_gives_the_difference_only():
    data = table()
    result = analyze(data.assign(y=data["y"] * (data["branch"] == "treatment")), covariates=["z"])
    relative = row(result, comparison="relative_uplift")
    assert figures(relative) == [None] * 3 and "is 0" in relative["note"]
    assert row(result)["lower"] > 10


@pytest.mark.parametrize("variance", ["robust", "classical"])
def test_a_rise_from_minus_ten_to_minus_five_is_plus_fifty_percent(variance):
    data = pd.DataFrame(
        {
            "branch": np.repeat(["control", "treatment"], 100),
            "y": np.repeat([-10, -5], 100) + np.tile([-1, 1], 100),
        }
    )
    point, lower, upper = figures(
        row(analyze(data, variance=variance), comparison="relative_uplift")
    )
    assert point == pytest.approx(0.5) and 0.45 < lower < point < upper < 0.55


def test_values_near_a_billion_lose_nothing(difference):
    data = table()
    far = data.assign(y=data["y"] + 1e9, z=data["z"] + 1e9)
    assert difference(far, ["z"]) == pytest.approx(by_analyze(data, ["z"]), abs=1e-6)


def test_a_branch_of_one_unit_is_refused_and_the_others_stand():
    data = table()
    result = analyze(pd.concat([data, data[:1].assign(branch="lone")]), covariates=["z"])
    assert row(result, branch="lone")["point"] is None
    assert "'lone' has 1" in row(result, branch="lone")["note"]
    assert figures(row(result)) == pytest.approx(by_analyze(data, ["z"]))


@pytest.mark.parametrize("variance", ["robust", "classical"])
def test_repeated_rows_change_nothing_when_the_unit_is_named(variance):
    data = table(300).assign(id=[f"u{index}" for index in range(300)])
    repeated, options = pd.concat([data] * 10), {"covariates": ["z"], "variance": variance}
    assert figures(row(analyze(repeated, unit="id", **options))) == pytest.approx(
        figures(row(analyze(data, **options)))
    )
    once, often = (
        LinearModel.fit(each, metric="y", branch="branch", unit="id", **options).compare(
            "treatment", "control"
        )
        for each in (data, repeated)
    )
    assert often["relative_uplift"] == pytest.approx(once["relative_uplift"])
    assert often["std_err"] == pytest.approx(row(analyze(data, **options))["std_err"], rel=1e-9)


def test_a_cap_that_would_erase_the_metric_is_not_applied():
    data = table(10_000)
    data["y"] *= np.arange(10_000) < 40
    capped = compare_branches_lm(data, "y", threshold_quantile=0.995)
    assert capped["comparative"]["treatment"]["abs_uplift", "exp"] == pytest.approx(
        by_analyze(data)[0]
    )
    assert "not applied" in capped["adjustment"]


def test_a_cap_is_exact_shared_and_reported():
    data = table(30_000)
    data["y"] = np.exp(data["y"] - 10)
    clipped = data.assign(y=data["y"].clip(upper=data["y"].quantile(0.9)))
    found = row(analyze(data, threshold_quantile=0.9))
    assert figures(found) == pytest.approx(by_analyze(clipped), rel=1e-12)
    assert f"removed {1 - clipped['y'].sum() / data['y'].sum():.1%}" in found["note"]


def test_a_covariate_that_the_treatment_changed_is_caught():
    data = table()
    data["moved"] = data["y"] + data["z"]
    result = analyze(data, covariates=["moved"])
    assert check(result, "preenrollment_bias", "y")["status"] == "fail"
    assert result.headlines[0]["lead_with_raw"]
    assert (
        LinearModel.fit(data, metric="y", branch="branch", covariates="moved")
        .summary()
        .startswith("FAILED")
    )
    with pytest.raises(InputError, match="allow_imbalance"):
        compare_branches_lm(data, "y", covariate_col_label="moved")
    assert compare_branches_lm(data, "y", "control", "moved", allow_imbalance=True)["comparative"]


def test_rows_before_the_start_are_the_pre_period():
    data = table().assign(id=range(2000))
    long = pd.concat([data.assign(week=0, y=data["z"]), data.assign(week=1), data.assign(week=2)])
    assert figures(row(analyze(long, unit="id", time="week", start=1))) == pytest.approx(
        by_analyze(data, ["z"])
    )
    unnamed = analyze(long, time="week", start=1)
    assert row(unnamed)["n"] == 4000
    assert check(unnamed, "preenrollment_bias", "y")["p_value"] == pytest.approx(
        row(analyze(data, metrics="z"))["p_value"]
    )


def test_segments_that_differ_are_found_and_others_are_not():
    data = table(4000).assign(
        size=np.repeat(["big", "small"], 2000), side=np.tile(["l", "l", "r", "r"], 1000)
    )
    data["y"] += (data["size"] == "big") & (data["branch"] == "treatment")
    found = check(analyze(data, segments=["size", "side"]), "segment_effects", "y")
    assert found["status"] == "warn"
    assert "size=big" in found["message"] and "side" not in found["message"]


def test_compare_branches_lm_has_the_shape_of_mozanalysis():
    found = compare_branches_lm(
        table(labels=(0, 1)), "y", 0, interactive=False, deallocate_aggressively=True
    )
    quantiles = ["0.005", "0.025", "0.5", "0.975", "0.995"]
    assert list(found["individual"][0].index) == [*quantiles, "mean"]
    assert list(found["comparative"]["1"].index) == [
        (kind, each) for kind in ("abs_uplift", "rel_uplift") for each in (*quantiles, "exp")
    ]


def test_a_few_equal_values_are_no_certainty():
    data = pd.DataFrame(
        {"branch": ["control"] * 1000 + ["treatment"] * 4, "y": [0, 1] * 500 + [1] * 4}
    )
    assert row(analyze(data))["p_value"] > 0.1  # Fisher's exact test gives 0.12


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_an_id_that_repeats_fails_a_check_until_it_is_named(convert):
    data = table(40_000).assign(user_id=[f"u{index % 4000}" for index in range(40_000)])
    assert check(analyze(convert(data)), "repeated_units")["status"] == "fail"
    for result in (analyze(data, unit="user_id"), analyze(data.assign(user_id=data.index // 10))):
        assert "repeated_units" not in {each["check"] for each in result.checks}
