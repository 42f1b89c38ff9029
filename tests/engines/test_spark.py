"""What is particular to Spark."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from engines import messy
from engines.agreement import assert_agree
from engines.servers import free_port

import truelift
from truelift.engines.connect import connect as open_engine
from truelift.engines.protocol import Wanted
from truelift.errors import EngineError, InputError
from truelift.progress import quiet

pytestmark = pytest.mark.servers
ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(params=["spark", "connect"])
def session(request):
    return request.getfixturevalue(request.param)


def state_of(session, spark):
    """Its settings, its tables and views, and how much is cached."""
    tables = sorted(table.name for table in session.catalog.listTables())
    return session.conf.getAll, tables, len(spark.sparkContext._jsc.getPersistentRDDs())


def test_a_live_session_is_used_and_left_as_it_was(session, spark, parquet, reference):
    """The orders are a catalog table, and the enrollments a DataFrame that the user has cached."""
    session.read.parquet(parquet["orders"]).write.saveAsTable("orders")
    # No time in Kolkata, the session's zone, but five days in UTC.
    nothing = "MAKE_DT_INTERVAL(HOUR(TIMESTAMP '2026-01-01 00:00:00Z') - 5)"
    enrollments = session.read.parquet(parquet["enrollments"]).selectExpr(
        "user_id", "Branch", f"`enrolled at` + {nothing} AS `enrolled at`"
    )
    try:
        enrollments.cache().count()
        before = state_of(session, spark)
        found = truelift.run(messy.simple(), engine=session, tables={"enrollments": enrollments})
        assert_agree(found.to_dict(), reference(messy.simple))
        assert state_of(session, spark) == before
        assert enrollments.storageLevel.useMemory
    finally:
        enrollments.unpersist()
        session.sql("DROP TABLE orders")


def test_every_kind_of_table_can_be_attached(spark, tmp_path):
    import polars

    table = pa.table(
        {
            "id": pa.array([1, 2], pa.uint32()),
            "arm": pa.array(["a", "b"]).dictionary_encode(),
            "at": pa.array([10**18 + 1, 10**18 + 2000], pa.timestamp("ns")),
        }
    )
    plain = table.cast(
        pa.schema({"id": pa.int64(), "arm": pa.string(), "at": pa.timestamp("us")}), safe=False
    )
    pyarrow.parquet.write_table(table, tmp_path / "nanoseconds.parquet")
    pyarrow.parquet.write_table(plain, tmp_path / "plain [1].parquet")
    pyarrow.parquet.write_to_dataset(plain, tmp_path / "keyed", partition_cols=["arm"])
    pyarrow.csv.write_csv(plain, tmp_path / "plain.csv")
    tables = [table, table.to_pandas(), polars.from_arrow(table), (tmp_path / "keyed").as_uri()]
    with closing(open_engine(spark, None, ".", quiet)) as engine:
        for each in [*tables, *tmp_path.iterdir()]:
            name = engine.attach(each, Wanted(labels=["arm"], times=["at"]))
            rows = engine.fetch(
                f"SELECT id, arm, {engine.dialect.epoch_micros.format('at')} FROM {name}"
            )
            assert sorted(rows) == [(1, "a", 10**15), (2, "b", 10**15 + 2)], each


def test_a_dataframe_needs_its_own_session(spark, connect, logs):
    for engine, message in [(None, "Pass its session"), (connect, "another Spark session")]:
        with pytest.raises(InputError, match=message):
            truelift.run(messy.simple(), engine=engine, tables={"enrollments": spark.range(1)})


def test_pieces_are_built_once_for_many_reductions(session, tmp_path):
    from truelift.engines.spark.pieces import Pieces
    from truelift.engines.spark.session import Cluster

    def build(table):
        import tempfile

        tempfile.mkstemp(dir=tmp_path)
        return len(table)

    with closing(Cluster(session)) as cluster:
        pieces = Pieces.of(cluster, session.range(100).repartition(2), 2, build)
        assert pieces.gather(lambda rows: {"rows": rows}) == {"rows": 100}
        assert pieces.gather(lambda rows: {"pieces": 1}) == {"pieces": 2}
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os; os._exit(1)", "A Spark job failed"),
        ("raise MemoryError('none left')", "A Spark job failed.*MemoryError: none left"),
        ("import truelift_is_not_here", "on every executor"),
    ],
)
def test_a_failed_task_is_the_engines_failure(code, message, session):
    from truelift.engines.spark.pieces import Pieces
    from truelift.engines.spark.session import Cluster

    with closing(Cluster(session)) as cluster:
        pieces = Pieces.of(cluster, session.range(1).repartition(1), 1, len)
        with pytest.raises(EngineError, match=message):
            pieces.gather(lambda _: exec(code))


def test_a_connect_server_that_is_gone(monkeypatch):
    monkeypatch.setattr("truelift.engines.spark.session.CONNECT_RETRIES", 1)
    with pytest.raises(EngineError, match="connection was lost") as caught:
        truelift.run(messy.simple(), engine=f"sc://127.0.0.1:{free_port()}/;token=hunter2")
    assert "hunter2" not in f"{caught.value} {caught.value.__context__}"
    with pytest.raises(InputError, match="malformed") as caught:
        truelift.run(messy.simple(), engine="sc://127.0.0.1/token=hunter2")
    assert "hunter2" not in f"{caught.value} {caught.value.__context__}"


def test_the_command_starts_spark_and_prints_only_json(parquet, tmp_path):
    (tmp_path / "shop.toml").write_text(
        f"""
        [enrollments]
        path = '{parquet["enrollments"]}'
        client_id_column = "user_id"
        enrollment_date_column = "enrolled at"
        [data_sources.visits]
        path = '{parquet["visits"]}'
        [metrics]
        overall = ["pages"]
        pages = {{ data_source = "visits", select_expression = "SUM(pages)" }}
        """
    )
    command = [sys.executable, "-m", "truelift", "run", "shop.toml", "--json"]
    done = subprocess.run(
        [*command, "--engine", "spark:local[2]"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert_agree(json.loads(done.stdout), truelift.run(tmp_path / "shop.toml").to_dict())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["results", "shop.toml"]


def test_real_executors_agree_and_send_no_more_for_more_units():
    """Both sizes have enough units to fill the histograms, whose buckets are limited."""
    script = [sys.executable, ROOT / "benchmarks" / "engines.py"]
    done = subprocess.run(
        [*script, "spark", "local-cluster[2,1,1024]", "--units", "20000"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    few, many = map(json.loads, done.stdout.splitlines())
    assert many["executors"] == 2
    assert many["bytes_shuffled"] > 5 * few["bytes_shuffled"]
    assert many["bytes_received"] < 1.15 * few["bytes_received"]
