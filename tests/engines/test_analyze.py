"""`analyze` gives a Spark DataFrame the answers that it gives the same rows in memory."""

import numpy as np
import pyarrow as pa
import pytest
from engines.agreement import assert_agree

import truelift
from truelift.errors import InputError

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def table():
    """Units with several rows, late entry, a changing split, and gaps in every column."""
    rng = np.random.default_rng(3)
    units = 900
    entry = rng.integers(0, 8, units)
    branch = np.where(entry < 4, rng.random(units) < 0.2, rng.random(units) < 0.5)
    unit = np.repeat(np.arange(units), 10)
    size = len(unit)
    age = rng.integers(0, 14, size)
    age[::10] = 0
    day = entry[unit] + age
    level = rng.normal(size=units)[unit]
    labels = np.where(branch[unit] ^ (rng.random(size) < 0.0005), "new", "old").astype(object)
    labels[(labels == "old") & (rng.random(size) < 0.01)] = "OLD"
    instant = np.datetime64("2026-03-02", "us") + (
        day * 86400 + rng.integers(0, 86400, size)
    ).astype("m8[s]")

    def gappy(values, kind=None):
        return pa.array(values, kind, mask=rng.random(size) < 0.01)

    return pa.table(
        {
            "user.id": gappy(np.char.add(unit.astype(str), rng.choice(["", " "], size))),
            "row": np.arange(size),
            "Group": gappy(labels),
            "day": gappy(day),
            "at": gappy(instant, pa.timestamp("us", "Asia/Kolkata")),
            "spend": gappy(10 + level + branch[unit] * np.exp(-age / 3) + rng.normal(size=size)),
            "clicks": rng.poisson(3, size),
            "history": pa.array(level + rng.normal(size=size), mask=unit == 5),
            "country": gappy(np.where(unit < 3, "rare", rng.choice(["DE", "FR"], units)[unit])),
            "unused": pa.array([[1]] * size),
        }
    )


@pytest.fixture(autouse=True)
def several_pieces(monkeypatch):
    monkeypatch.setattr("truelift.engines.spark.pieces.PIECE_BYTES", 300_000)


ADJUSTED = {"covariates": ["history", "country"], "segments": ["country"]}
CASES = {
    "rows": {**ADJUSTED, "threshold_quantile": 0.987},
    "units": {**ADJUSTED, "unit": "user.id"},
    "units that enter over time": {**ADJUSTED, "unit": "user.id", "time": "at"},
    "units with a pre-period": {"unit": "user.id", "time": "day", "start": 3},
    "rows with a pre-period": {"covariates": "history", "time": "at", "start": "2026-03-05"},
    "units of one row": {"covariates": "history", "unit": "row", "time": "day"},
}


def analyze(data, **options):
    return truelift.analyze(data, **{"branch": "group", "metrics": ["spend", "clicks"]} | options)


@pytest.mark.parametrize("case", CASES)
def test_the_same_answers(case, table, spark):
    found = analyze(spark.createDataFrame(table), **CASES[case])
    assert_agree(found.to_dict(), analyze(table, **CASES[case]).to_dict())
    assert found.to_dict()["experiment"]["engine"] == "spark"
    assert not spark.sparkContext._jsc.getPersistentRDDs()


def test_over_connect(table, connect):
    options = CASES["units with a pre-period"]
    found = analyze(connect.createDataFrame(table), **options)
    assert_agree(found.to_dict(), analyze(table, **options).to_dict())


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("1", {"metrics": "spent"}, "Did you mean 'spend'"),
        ("CAST(spend AS STRING)", {"metrics": "odd"}, "'odd' holds text. Cast it to numbers"),
        ("CAST(spend AS STRING)", {"covariates": "odd"}, "'odd' holds text. Cast it to numbers"),
        ("CAST(at AS STRING)", {"time": "odd"}, "'odd' holds text. Cast it to dates"),
        ("UNIX_SECONDS(at)", {"time": "odd"}, "epoch times"),
        ("IF(row = 7, DOUBLE('inf'), 1)", {"metrics": "odd"}, "'odd' holds infinity"),
        ("1", {"time": "day", "start": 99}, "No row is at or after the start"),
    ],
)
def test_what_cannot_be_used_is_named(column, options, message, table, spark):
    with pytest.raises(InputError, match=message):
        analyze(spark.createDataFrame(table).selectExpr("*", f"{column} AS odd"), **options)
