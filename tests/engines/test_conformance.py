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
