import tempfile

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
from experiments import config, figures, logs, row, rows, run

import truelift
from truelift.store.query import query


@pytest.fixture(scope="module")
def clean():
    units, log = logs(units=200)
    return units, log, figures(row(run(units, log)))


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.table, lambda frame: frame.astype({frame.columns[-2]: str})]
)
def test_frames_of_any_library(clean, convert):
    units, log, expected = clean
    assert figures(row(run(convert(units), convert(log)))) == pytest.approx(expected)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_globs_with_other_spellings_of_the_columns(clean, tmp_path, suffix):
    units, log, expected = clean
    folder = tmp_path / "o'brien [1]"
    folder.mkdir()
    log = log.rename(columns={"amount": " Amount ", "client_id": "CLIENT_ID"})
    for index in range(3):
        getattr(log[index::3], f"to_{suffix}")(folder / f"part{index}.{suffix}", index=False)
    units.to_csv(folder / "units.txt", index=False, sep=";")
    (folder / "test.toml").write_text(f"""
        experiment = {{ enrollment_period = 2, end_date = 2026-03-18 }}
        enrollments.path = "units.txt"
        data_sources.log.path = "part*.{suffix}"
        metrics.overall = ["amount"]
        metrics.amount = {{ data_source = "log", select_expression = "SUM(amount)" }}
    """)
    assert figures(row(truelift.run(folder / "test.toml"))) == pytest.approx(expected)


@pytest.mark.parametrize("folder", ["submission_date=2026-03-18", "Amount=1/copy=1"])
@pytest.mark.parametrize("name", ["log.parquet", ""])
def test_a_folders_name_never_replaces_a_column_of_its_files(clean, tmp_path, folder, name):
    units, log, expected = clean
    (tmp_path / folder).mkdir(parents=True)
    log.to_parquet(tmp_path / folder / "log.parquet")
    assert figures(row(run(units, tmp_path / folder / name))) == pytest.approx(expected)


def test_folders_add_the_columns_that_their_files_lack(clean, tmp_path):
    units, log, expected = clean
    (folder := tmp_path / "amount=1" / "weight=1").mkdir(parents=True)
    log.to_parquet(folder / "log.parquet")
    found = run(units, tmp_path, config({"amount": "SUM(amount * weight)"}))
    assert figures(row(found)) == pytest.approx(expected)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y%m%d"])
def test_dates_in_the_names_of_folders(clean, tmp_path, spelling):
    units, log, expected = clean
    dated = log.assign(submission_date=log["submission_date"].dt.strftime(spelling))
    dated.to_parquet(tmp_path, partition_cols=["submission_date"])
    assert figures(row(run(units, tmp_path))) == pytest.approx(expected)


@pytest.mark.parametrize("stored", [False, True])
def test_zoned_timestamps_in_nanoseconds(clean, tmp_path, stored):
    units, log, expected = clean
    noon = (log["submission_date"] + pd.Timedelta(hours=12)).dt.tz_localize("America/New_York")
    log = log.assign(submission_date=noon.dt.as_unit("ns"))
    log.to_parquet(path := tmp_path / "log.parquet")
    assert figures(row(run(units, path if stored else log))) == pytest.approx(expected)


def split(log, folder, change):
    log[::2].to_parquet(folder / "first.parquet", index=False)
    change(log[1::2]).to_parquet(folder / "second.parquet", index=False)
    return folder


def test_parquet_files_that_spell_a_column_differently(clean, tmp_path):
    units, log, expected = clean
    files = split(log, tmp_path, lambda part: part.rename(columns={"amount": "amount "}))
    assert figures(row(run(units, files))) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["client_id", "submission_date"])
def test_a_parquet_file_without_the_id_or_time_is_refused(clean, tmp_path, name):
    files = split(clean[1], tmp_path, lambda part: part.drop(columns=name))
    with pytest.raises(truelift.InputError, match=f"second.parquet has no column '{name}'"):
        run(clean[0], files)


def test_parquet_files_with_and_without_a_zone_are_refused(clean, tmp_path):
    zoned = clean[1]["submission_date"].dt.tz_localize("Europe/Berlin")
    files = split(clean[1], tmp_path, lambda part: part.assign(submission_date=zoned))
    with pytest.raises(truelift.InputError, match="not written like the others"):
        run(clean[0], files)


def test_a_users_connection_is_left_as_it_was(clean):
    units, log, expected = clean
    connection = duckdb.connect()
    connection.register("units", units)
    connection.from_df(log).create("log")
    assert figures(row(truelift.run(config(), engine=connection))) == pytest.approx(expected)
    assert connection.sql("SHOW TABLES").fetchall() == [("log",), ("units",)]


def test_inputs_are_not_changed_and_nothing_is_written(clean, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    units, log = clean[0].copy(), clean[1].copy()
    run(units, log)
    assert units.equals(clean[0]) and log.equals(clean[1])
    assert not list(tmp_path.iterdir())


def test_spill_files_are_removed_after_an_interrupt(clean, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("truelift.engines.cells.job.Job.bytes_per_unit", 1e6)
    spilled = []

    def interrupt(message):
        if "part 2" in message:
            spilled.extend(path for path in tmp_path.rglob("*") if path.is_file())
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(*clean[:2], memory_limit="64MB", progress=interrupt)
    assert spilled and not list(tmp_path.iterdir())


def test_a_wrong_column_gets_the_nearest_name(clean):
    with pytest.raises(truelift.InputError, match=r"Did you mean 'client_idx'.*client_id_column"):
        run(clean[0], clean[1].rename(columns={"client_id": "client_idx"}))


def test_a_frame_with_a_used_column_twice_is_refused(clean):
    units, log, _ = clean
    with pytest.raises(truelift.InputError, match="several columns named 'amount'"):
        run(units, pd.concat([log, log["amount"]], axis=1))


def test_segment_columns_and_an_exposure_column(clean):
    units, log, _ = clean
    units = units.assign(
        country=["DE", "o'brien", None, "DE"] * 50,
        seen=units["enrollment_date"] + pd.to_timedelta([0, 1, -1, None, 2] * 40, unit="D"),
    )
    settings = config(period="preenrollment_week")
    settings["enrollments"] |= {"segment_columns": ["country"], "exposure_date_column": "seen"}
    result = run(units, log, settings)
    assert {each["segment"] for each in result.statistics} == {
        "all",
        "country=DE",
        "country=o'brien",
        "country=(missing)",
    }
    chosen = units[(units["country"] == "DE") & (units["seen"] >= units["enrollment_date"])]
    alone = run(chosen, log, config(period="preenrollment_week", start_date="2026-03-02"))
    assert figures(row(result, segment="country=DE", analysis_basis="exposures")) == pytest.approx(
        figures(row(alone))
    )


def test_unit_tables_hold_each_units_values(clean, tmp_path):
    result = run(*clean[:2], out=tmp_path, unit_tables=True)
    sql = (
        "SELECT AVG(amount) AS mean FROM experiment_enrollments_log_overall_1 "
        "WHERE branch = 'control'"
    )
    (expected,) = rows(
        result, statistic="mean_lm", period="overall", branch="control", comparison=None
    )
    assert query(sql, tmp_path)["mean"][0].as_py() == pytest.approx(expected["point"])
    assert len(query("FROM enrollments_experiment", tmp_path)) == 200


@pytest.mark.parametrize("kind", ["pandas", "polars", "csv", "parquet"])
def test_nan_is_missing_wherever_it_is_stored(kind, tmp_path):
    units, log = logs(units=200)
    log.loc[::7, "amount"] = float("nan")
    metrics = {
        "count": "COUNT(amount)",
        "mean": "AVG(amount)",
        "large": "COUNT(*) FILTER (WHERE amount > 5)",
        "filled": "SUM(COALESCE(amount, 9))",
        "middle": "MEDIAN(amount) + SUM(amount)",
    }
    with_nulls = pl.from_pandas(log)
    with_nans = with_nulls.with_columns(pl.col("amount").fill_null(float("nan")))
    given = {"pandas": log, "polars": with_nans}.get(kind, tmp_path / f"log.{kind}")
    with_nans.write_csv(tmp_path / "log.csv")
    pyarrow.parquet.write_table(with_nans.to_arrow(), tmp_path / "log.parquet")
    found, expected = (run(units, each, config(metrics)) for each in (given, with_nulls))
    for metric in metrics:
        own, clean = (figures(row(each, metric=metric)) for each in (found, expected))
        assert own == pytest.approx(clean), metric


@pytest.mark.parametrize(
    "sql",
    [
        "COUNT(*) FILTER (WHERE e.weight > 0)",
        "COUNT(*) FILTER (WHERE payload.amount > 5)",
        "SUM(LEN(LIST_FILTER([2, 5], step -> step < amount)))",
    ],
)
def test_nan_is_missing_in_enrollments_structs_and_lambdas(sql, tmp_path):
    units, log = logs(units=200)
    log.loc[::7, "amount"] = None
    found = []
    for gap in (None, float("nan")):
        weighted = pl.from_pandas(units).with_columns(weight=pl.Series([1.0, gap] * 100))
        filled = pl.from_pandas(log).with_columns(pl.col("amount").fill_null(pl.lit(gap)))
        weighted.write_parquet(tmp_path / "units.parquet")
        filled.with_columns(payload=pl.struct("amount")).write_parquet(tmp_path / "log.parquet")
        result = run(tmp_path / "units.parquet", tmp_path / "log.parquet", config({"amount": sql}))
        found.append(figures(row(result)))
    assert found[1] == pytest.approx(found[0])


@pytest.mark.parametrize("name", ["amount", "Amount"])
def test_a_lambdas_parameter_hides_the_column_of_its_name(clean, name):
    sql = f"SUM(LIST_SUM(LIST_TRANSFORM([amount + 1], {name} -> amount - 1)))"
    assert figures(row(run(*clean[:2], config({"amount": sql})))) == pytest.approx(clean[2])


@pytest.mark.parametrize("test", ["> 0.3", "= 0.3", ">= 0.7"])
def test_a_threshold_on_floats_of_32_bits(clean, test):
    units, log, _ = clean
    log, settings = log.assign(amount=log["amount"] / 10), config({"a": f"MAX(amount) {test}"})
    wide, narrow = (run(units, log.astype({"amount": kind}), settings) for kind in ("f8", "f4"))
    assert figures(row(narrow)) == pytest.approx(figures(row(wide)))


def test_an_aggregate_that_cannot_spill_stays_within_the_memory_limit():
    units, log = logs(units=20_000)
    settings = config({"amount": "MEDIAN(amount)"})
    bounded, free = (run(units, log, settings, memory_limit=each) for each in ("100MB", None))
    assert figures(row(bounded)) == pytest.approx(figures(row(free)), rel=1e-9)


def test_nan_in_parquet_is_missing_in_a_configs_own_query(tmp_path):
    units, log = logs(units=200)
    log.loc[::7, "amount"] = float("nan")
    pl.from_pandas(log, nan_to_null=False).write_parquet(tmp_path / "log.parquet")
    settings = config({"amount": "COUNT(*)"})
    settings["data_sources"]["log"]["from_expression"] = "(SELECT * FROM log WHERE amount > 3)"
    found, expected = (run(units, each, settings) for each in (tmp_path / "log.parquet", log))
    assert figures(row(found)) == pytest.approx(figures(row(expected)))
