"""The same table, in the rarer types that libraries and files have."""

import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from experiments import figures, logs, row, run

import truelift

UNITS = np.arange(400) // 2
TABLE = pd.DataFrame(
    {
        "id": UNITS,
        "branch": np.where(UNITS % 2, "treatment", "control"),
        "y": np.random.default_rng(0).integers(100, size=400),
    }
)


def as_uuid(number):
    return uuid.uuid5(uuid.NAMESPACE_OID, str(number))


def effect(data):
    return figures(row(truelift.analyze(data, branch="branch", metrics=["y"], unit="id")))


@pytest.mark.parametrize(
    "column",
    [
        pl.Series("id", map(as_uuid, UNITS), pl.Object),
        pl.Series("id", [2**70 + unit for unit in UNITS.tolist()], pl.Object),
        pl.Series("id", [2**70 + unit for unit in UNITS.tolist()], pl.Int128),
        pl.Series("y", TABLE["y"].tolist(), pl.Int128),
        pl.Series("y", TABLE["y"].tolist(), pl.Object),
    ],
)
def test_polars_types_that_arrow_lacks(column):
    assert effect(pl.from_pandas(TABLE).with_columns(column)) == pytest.approx(effect(TABLE))


@pytest.mark.parametrize("kind", [">f8", ">i4", np.longdouble])
def test_numpy_types_that_arrow_lacks(kind):
    assert effect(TABLE.astype({"y": kind})) == pytest.approx(effect(TABLE))


def test_a_log_of_half_floats():
    units, log = logs(units=200)
    halves = log.astype({"amount": "float16"})
    assert figures(row(run(units, halves))) == pytest.approx(figures(row(run(units, log))))


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16), pa.binary()])
@pytest.mark.parametrize("rewritten", [False, True])
def test_parquet_ids_that_are_uuids_or_bytes(tmp_path, kind, rewritten):
    ids = pa.array([as_uuid(unit).bytes for unit in UNITS], kind)
    table, path = pa.table(TABLE).set_column(0, "id", ids), tmp_path / "table.parquet"
    pq.write_table(table, path)
    if rewritten:  # without Arrow's own schema
        duckdb.connect().from_arrow(table).write_parquet(str(path))
    assert effect(path) == pytest.approx(effect(TABLE))


def test_parquet_files_of_integers_and_of_decimals(tmp_path):
    TABLE[:99].to_parquet(tmp_path / "first.parquet")
    TABLE.assign(y=TABLE["y"].map(Decimal))[99:].to_parquet(tmp_path / "second.parquet")
    assert effect(tmp_path) == pytest.approx(effect(TABLE))
