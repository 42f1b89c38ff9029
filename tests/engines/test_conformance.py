"""One experiment gives one result, on every engine."""

import pytest
from engines import messy
from engines.agreement import assert_agree

import truelift

pytestmark = pytest.mark.servers
CONFIGS = pytest.mark.parametrize("make", [messy.means, messy.distributions])


@CONFIGS
def test_postgres(make, postgres, reference):
    assert_agree(truelift.run(make(), engine=postgres.address).to_dict(), reference(make))


@CONFIGS
def test_spark(make, spark, parquet, reference, monkeypatch):
    monkeypatch.setattr("truelift.engines.spark.pieces.PIECE_BYTES", 2 * 10**6)
    monkeypatch.setattr("truelift.engines.spark.pieces.FAN_IN", 3)
    assert_agree(truelift.run(make(), engine=spark, tables=parquet).to_dict(), reference(make))


def test_spark_connect(connect_address, parquet, reference):
    result = truelift.run(messy.distributions(), engine=connect_address, tables=parquet)
    assert_agree(result.to_dict(), reference(messy.distributions))


@pytest.fixture(params=["postgres", "spark", "connect"])
def options(request):
    """The arguments that run `messy`'s configs on each server."""
    server = request.getfixturevalue(request.param)
    if request.param == "postgres":
        return {"engine": server.address}
    return {"engine": server, "tables": request.getfixturevalue("parquet")}


def test_broken_metrics_do_not_stop_the_others(options, reference):
    config = messy.config(
        {
            "revenue": messy.metric("SUM(amount)"),
            "unknown": messy.metric("SUM(no_such_function(amount))"),
            "bad_data": messy.metric("SUM(CAST(product AS INTEGER))"),
        }
    )
    found = truelift.run(config, **options).to_dict()
    errors = {error["metric"]: error["message"] for error in found["errors"]}
    assert set(errors) == {"unknown", "bad_data"}
    assert "no_such_function" in errors["unknown"].lower()
    assert all(len(message) < 700 and "tl_slot" not in message for message in errors.values())
    expected = reference(messy.simple)["statistics"]
    assert_agree({"statistics": found["statistics"]}, {"statistics": expected})


def test_calibrate_on_postgres(postgres, logs):
    found, expected = (
        truelift.calibrate(messy.simple(), runs=5, **where)["metrics"][0]
        for where in ({"engine": postgres.address}, {"tables": logs})
    )
    assert found["variance_ratio"] == pytest.approx(expected["variance_ratio"])
