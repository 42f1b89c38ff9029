import numpy as np
import pandas as pd
import pytest
from experiments import check, config, days, figures, left_out, logs, row, rows, run

import truelift


@pytest.fixture(scope="module")
def clean():
    units, log = logs(lift=0.1)
    return units, log, run(units, log)


def test_the_first_of_repeated_enrollments_counts(clean):
    units, log, expected = clean
    later = units[:200].assign(
        enrollment_date=units["enrollment_date"][:200] + pd.Timedelta(days=4)
    )
    result = run(pd.concat([later, units, units[:50]]), log)
    assert figures(row(result)) == pytest.approx(figures(row(expected)), rel=1e-12)
    assert sum(left_out(result, "enrollment rows").values()) == 250


@pytest.mark.parametrize(("count", "status"), [(3, "warn"), (12, "fail")])
def test_a_unit_in_two_branches_is_left_out(clean, count, status):
    units, log, _ = clean
    swapped = units[:count].replace({"branch": {"control": "treatment", "treatment": "control"}})
    result = run(pd.concat([units, swapped]), log)
    assert check(result, "multiple_branches")["status"] == status
    assert figures(row(result)) == pytest.approx(figures(row(run(units[count:], log))), rel=1e-12)


def test_rows_without_id_branch_or_date_are_counted(clean):
    units, log, expected = clean
    broken = pd.DataFrame(
        {
            "client_id": [None, 9001, 9002],
            "branch": ["control", None, "treatment"],
            "enrollment_date": [days(0), days(0), None],
        }
    )
    result = run(
        pd.concat([units.astype({"client_id": float}), broken.astype({"client_id": float})]), log
    )
    assert left_out(result, "enrollment rows") == {
        ("no unit id", "control"): 1,
        ("no branch", None): 1,
        ("no date", "treatment"): 1,
    }
    assert row(result)["point"] == pytest.approx(row(expected)["point"])


def test_a_unit_without_rows_has_sums_of_zero_and_no_average(clean):
    units, log, _ = clean
    metrics = {"sum": "SUM(amount)", "count": "COUNT(*)", "average": "AVG(amount)"}
    result = run(units, log[log["client_id"] >= 100], config(metrics))
    assert {name: row(result, metric=name)["n"] for name in metrics} == {
        "sum": 600,
        "count": 600,
        "average": 500,
    }
    assert sum(left_out(result, "units for average").values()) == 100
    nulls = {"linear_model_mean": {"pre_treatments": ["remove_nulls"]}}
    assert row(run(units, log[log["client_id"] >= 100], config(statistics=nulls)))["n"] == 500


@pytest.mark.parametrize("period", ["auto", "preenrollment_week"])
def test_day_zero_never_enters_a_covariate(clean, period):
    units, log, _ = clean
    treated = units[units["branch"] == "treatment"]
    day0 = pd.DataFrame(
        {
            "client_id": treated["client_id"],
            "submission_date": treated["enrollment_date"],
            "amount": 1000.0,
        }
    )
    afternoon = units.assign(enrollment_date=units["enrollment_date"] + pd.Timedelta(hours=14))
    before, after = (
        run(afternoon, each, config(period=period)) for each in (log, pd.concat([log, day0]))
    )
    assert row(after, period="preenrollment_week") == row(before, period="preenrollment_week")
    assert row(after)["point"] == pytest.approx(row(before)["point"] + 1000, abs=1)


def test_rows_before_the_enrollment_instant_are_not_outcomes(clean):
    units, log, expected = clean
    units = units.assign(enrollment_date=units["enrollment_date"] + pd.Timedelta(hours=14))
    log = log.assign(submission_date=log["submission_date"] + pd.Timedelta(hours=15))
    morning = pd.DataFrame(
        {
            "client_id": units["client_id"],
            "submission_date": units["enrollment_date"] - pd.Timedelta(hours=1),
            "amount": np.arange(600.0),
        }
    )
    assert figures(row(run(units, pd.concat([log, morning])))) == pytest.approx(
        figures(row(expected))
    )


def test_days_begin_in_the_time_zone(clean):
    units, log, expected = clean  # summer time begins in New York on 8 March
    late = (log["submission_date"] + pd.Timedelta(hours=23.5)).dt.tz_localize("America/New_York")
    result = run(
        units,
        log.assign(submission_date=late.dt.tz_convert("UTC")),
        config(timezone="America/New_York"),
    )
    assert figures(row(result)) == pytest.approx(figures(row(expected)))


@pytest.mark.parametrize("spell", [str, float, lambda id: f"{id}.0"])
@pytest.mark.parametrize("side", [0, 1])
def test_ids_match_across_types(clean, spell, side):
    tables = list(clean[:2])
    tables[side] = tables[side].assign(client_id=tables[side]["client_id"].map(spell))
    assert figures(row(run(*tables))) == pytest.approx(figures(row(clean[2])))


def test_few_matching_ids_are_said_before_any_number(clean):
    units, log, _ = clean
    result = run(units, log.assign(client_id=log["client_id"] + 590))
    assert check(result, "id_match")["status"] == "warn"
    assert result.summary().index("Few units match") < result.summary().index("What moved")


def test_a_log_that_ends_early_completes_no_later_window(clean):
    units, log, _ = clean
    result = run(
        units, log[log["submission_date"] <= days(13)], config(periods=["weekly", "overall"])
    )
    first_cohort = int((units["enrollment_date"] == days(0)).sum())
    assert row(result)["n"] == row(result, period="week", window_index=2)["n"] == first_cohort
    assert row(result, period="week", window_index=1)["n"] == 600
    assert "2026-03-15" in check(result, "data_coverage")["message"]
    assert result.experiment["interval_kind"] == "sequential"


def test_a_skipped_date_is_named_on_the_windows_over_it(clean):
    units, log, _ = clean
    result = run(units, log[log["submission_date"] != days(10)], config(periods=["weekly"]))
    assert check(result, "data_coverage")["status"] == "warn"
    assert (
        "Incomplete: the log has no rows on 2026-03-12"
        in row(result, period="week", window_index=2)["note"]
    )
    assert row(result, period="week", window_index=1)["note"] is None


def test_a_timestamped_logs_last_day_is_incomplete_without_an_end_date(clean):
    units, log, _ = clean
    stamped = log.assign(submission_date=log["submission_date"] + pd.Timedelta(hours=3))
    settings = config(periods=["daily"], end_date=None)
    latest = [
        max(each["window_index"] for each in run(units, table, settings).statistics)
        for table in (log, stamped)
    ]
    assert latest == [17, 16]


def test_short_history_is_stated(clean):
    units, log, _ = clean
    result = run(
        units, log[log["submission_date"] >= days(-10)], config(period="preenrollment_days28")
    )
    assert "10 to 12 of the 28 days" in row(result)["note"]
    assert "10 to 12 of the 28 days" in row(result, period="preenrollment_days28")["note"]


@pytest.mark.parametrize("period", ["auto", "preenrollment_week"])
def test_an_onboarding_experiment_is_unadjusted_and_says_why(clean, period):
    units, log, _ = clean
    joined = log.merge(units)
    result = run(
        units, log[joined["submission_date"] >= joined["enrollment_date"]], config(period=period)
    )
    assert row(result)["adjustment"] is None
    assert "no history" in row(result)["note"]
    assert not rows(result, period="preenrollment_week")
    assert check(result, "preenrollment_bias")["status"] == "unknown"


def test_a_covariate_from_after_enrollment_is_refused(clean):
    with pytest.raises(truelift.InputError, match="enrollment"):
        run(*clean[:2], config(period="week"))


def test_a_segment_that_the_treatment_moves_is_flagged():
    settings = config(segments=["busy"]) | {
        "segments": {
            "busy": {"data_source": "first_week", "select_expression": "SUM(amount) > 20"},
            "data_sources": {"first_week": {"from_expression": "log", "window_end": 6}},
        }
    }
    result = run(*logs(lift=1.0), settings)
    assert check(result, "segment_dependence")["status"] == "fail"
    assert "differs by branch" in row(result, segment="busy")["note"]


@pytest.mark.parametrize(
    "broken",
    [
        "SUM(amuont)",
        "SUM(",
        "NO_SUCH(amount)",
        "amount",
        "MAX(submission_date)",
        "SUM(CAST(CAST(submission_date AS TEXT) AS INT))",
        "SUM(amount * 1e308)",
    ],
)
def test_one_broken_metric_leaves_the_others(clean, broken):
    metrics = {
        "a": "SUM(amount)",
        "b": "COUNT(*)",
        "broken": broken,
        "c": "MAX(amount)",
        "d": "MEDIAN(amount)",
    }
    result = run(*clean[:2], config(metrics))
    assert [error["metric"] for error in result.errors] == ["broken"]
    assert [headline["metric"] for headline in result.headlines] == ["a", "b", "c", "d"]


def test_as_of_shows_what_that_day_showed(clean):
    units, log, _ = clean
    settings = config(periods=["daily", "weekly", "overall"], enrollment_period=None, end_date=None)
    earlier = run(units, log, settings, as_of="2026-03-10")
    assert (
        earlier.statistics
        == run(units, log[log["submission_date"] <= days(8)], settings).statistics
    )


def test_the_order_of_metrics_and_rows_changes_nothing(clean):
    units, log, _ = clean
    metrics = {"a": "SUM(amount)", "b": "COUNT(*)", "c": "AVG(amount)"}
    forward = run(units, log, config(metrics))
    backward = run(units[::-1], log[::-1], config(dict(reversed(metrics.items()))))
    for name in metrics:
        assert figures(row(backward, metric=name)) == pytest.approx(
            figures(row(forward, metric=name)), rel=1e-9
        )


@pytest.mark.parametrize(
    ("enrolled", "logged"),
    [
        (lambda n: f"u{n}  ", lambda n: f"u{n}  "),
        (lambda n: str(n or "guest"), lambda n: f"{n}.0" if n % 2 else str(n or "guest")),
        (lambda n: 9 * 10**18 + n, lambda n: str(9 * 10**18 + n)),
        (lambda n: f"user{n}@example.com", lambda n: f"{'uU'[n % 2]}ser{n}@example.com"),
    ],
)
def test_every_spelling_of_an_id_matches(clean, enrolled, logged):
    units, log = (
        table.assign(client_id=table["client_id"].map(spell))
        for table, spell in zip(clean, (enrolled, logged), strict=False)
    )
    assert figures(row(run(units, log))) == pytest.approx(figures(row(clean[2])))


@pytest.mark.parametrize("saved_as", [None, "parquet", "csv"])
def test_midnights_in_their_own_zone_are_dates(clean, tmp_path, saved_as):
    units, log, expected = clean
    log = log.assign(submission_date=log["submission_date"].dt.tz_localize("Asia/Tokyo"))
    if saved_as:
        getattr(log, f"to_{saved_as}")(log := tmp_path / f"log.{saved_as}", index=False)
    assert figures(row(run(units, log))) == pytest.approx(figures(row(expected)))


def test_an_open_ended_ratio_reads_the_same_dates_from_both_logs(clean):
    units, log, _ = clean
    settings = config(
        {"above": "COUNT(*)", "below": "COUNT(*)"}, enrollment_period=None, end_date=None
    )
    settings["data_sources"]["short"] = {"from_expression": "short"}
    settings["metrics"]["below"]["data_source"] = "short"
    ratio = {"population_ratio": {"numerator": "above", "denominator": "below"}}
    settings["metrics"] |= {"overall": ["ratio"], "ratio": {"statistics": ratio}}
    tables = {"units": units, "log": log, "short": log[log["submission_date"] < days(12)]}
    result = truelift.run(settings, tables=tables)
    assert row(result, statistic="population_ratio", comparison=None)["point"] == 1


def test_a_metric_that_reads_past_its_window_is_nobodys_history(clean):
    units, log, expected = clean
    everything = "(SELECT SUM(x.amount) FROM log AS x WHERE x.client_id = e.client_id) + COUNT(*)"
    metrics = {"amount": "SUM(amount)", "everything": everything, "score": "MAX(e.score)"}
    units = units.assign(score=(units["branch"] == "treatment") + units["client_id"] % 3)
    result = run(units, log, config(metrics))
    assert row(result, metric="amount")["point"] == pytest.approx(row(expected)["point"])
    assert row(result, metric="score")["point"] == pytest.approx(1, abs=0.2)
    assert check(result, "preenrollment_bias")["status"] == "pass"


def test_an_average_near_a_billion_with_missing_history(clean):
    units, log, _ = clean
    log = log[(log["client_id"] % 4 > 0) | (log["submission_date"] > days(2))]
    settings = config({"amount": "AVG(amount)"}, period="preenrollment_week")
    near, far = (
        run(units, log.assign(amount=log["amount"] + shift), settings) for shift in (0, 1e9)
    )
    assert figures(row(far)) == pytest.approx(figures(row(near)), abs=1e-5)


def test_an_open_ended_window_is_normalised_by_each_units_own_days(clean):
    units, log, _ = clean
    per_day = {"linear_model_mean": {"pre_treatments": ["normalize_over_analysis_period"]}}
    daily = units.merge(pd.DataFrame({"submission_date": days(range(9)), "amount": 3}), how="cross")
    result = run(
        units, daily[log.columns], config(statistics=per_day, enrollment_period=None, end_date=None)
    )
    assert row(result, comparison=None)["point"] == 3


def test_decimals_meet_a_threshold_exactly(clean):
    settings = config({"big": "SUM(CAST(amount AS DECIMAL(9, 2))) >= 0.8"})
    amounts = pd.DataFrame({"submission_date": days([5, 6, 16]), "amount": [0.7, 0.1, 0]})
    log = clean[0][["client_id"]].merge(amounts, how="cross")
    assert row(run(clean[0], log, settings), comparison=None)["point"] == 1


def test_the_log_of_an_empty_history_is_no_error(clean):
    units, log, _ = clean
    log = log[(log["client_id"] > 0) | (log["submission_date"] > days(2))].eval(
        "amount = amount + 1"
    )
    result = run(units, log, config(statistics={"linear_model_mean": {"pre_treatments": ["log"]}}))
    assert not result.errors and row(result, period="preenrollment_days28")["n"] == 599


def test_a_log_from_other_dates_is_named(clean):
    units, log, _ = clean
    with pytest.raises(truelift.InputError, match="before the first enrollment"):
        run(units, log[log["submission_date"] < days(-5)])
    late = run(units, log[log["submission_date"] > days(3)])
    assert "Incomplete: the log has no rows on 2026-03-02" in row(late)["note"]


def test_launch_day_with_exposures_has_no_window_yet(clean):
    settings = config()
    settings["enrollments"]["exposure_date_column"] = "enrollment_date"
    log = clean[1][clean[1]["submission_date"] == days(0)]
    log = log.assign(submission_date=log["submission_date"] + pd.Timedelta(hours=9))
    assert not run(clean[0], log, settings, as_of="2026-03-02").headlines
