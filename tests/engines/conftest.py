"""The servers. `.ci/servers` starts PostgreSQL; Spark starts here, once."""

import functools
import os
import sys
from contextlib import closing

import pytest
from engines import messy
from engines.servers import Database, free_port

import truelift

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
# Short runs on few cores spend most of their time in Java's optimising compiler.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m")


@pytest.fixture(scope="session")
def logs():
    return messy.tables()


@pytest.fixture(scope="session")
def reference(logs):
    """DuckDB's result for one of the configs in `messy`."""
    return functools.cache(lambda make: truelift.run(make(), tables=logs).to_dict())


@pytest.fixture(scope="session")
def postgres(logs):
    if "TRUELIFT_TEST_POSTGRES" not in os.environ:
        pytest.skip("run .ci/servers, or set TRUELIFT_TEST_POSTGRES to a superuser's address")
    with closing(Database(os.environ["TRUELIFT_TEST_POSTGRES"])) as database:
        for name, table in logs.items():
            database.load(name, table)
        yield database


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A classic session with settings unlike those truelift needs. It serves Connect too."""
    from truelift.engines.spark.session import start

    session = start(
        "local[2]",
        {
            "spark.sql.session.timeZone": "Asia/Kolkata",
            "spark.sql.ansi.enabled": "false",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(free_port()),
        },
    )
    yield session
    session.stop()


@pytest.fixture(scope="session")
def connect_address(spark):
    return f"sc://127.0.0.1:{spark.sparkContext.getConf().get('spark.connect.grpc.binding.port')}"


@pytest.fixture(scope="session")
def parquet(logs, tmp_path_factory):
    import pyarrow.parquet

    folder = tmp_path_factory.mktemp("logs") / "odd name"
    folder.mkdir()
    for name, table in logs.items():
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet")
    return {name: str(folder / f"{name}.parquet") for name in logs}


@pytest.fixture(scope="session")
def connect(connect_address):
    from pyspark.sql.connect.session import SparkSession

    session = SparkSession(connect_address)
    session.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    yield session
    session.client.close()
