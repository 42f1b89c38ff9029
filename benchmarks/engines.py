"""Runs one simulated experiment at two sizes on a server, and checks it against DuckDB.

    python benchmarks/engines.py spark 'local-cluster[2,1,1024]' --units 20000
    python benchmarks/engines.py postgres postgresql://superuser@127.0.0.1:5432/postgres

It prints a line of JSON for each size, with the bytes that reached this process. For PostgreSQL,
which must be on this machine, it makes a database and a role, and drops them again.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

import truelift

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
sys.path.remove(str(Path(__file__).resolve().parent))  # or `engines` would be this file
from engines.agreement import assert_agree
from engines.servers import Database, Relay

ROWS_PER_UNIT = 20
METRICS = [f"m{index}" for index in range(5)]
CONFIG = {
    "experiment": {"enrollment_period": 6, "end_date": "2026-04-05"},
    "enrollments": {"from_expression": "enrollments"},
    "data_sources": {"events": {"from_expression": "events"}},
    "metrics": {
        **dict.fromkeys(["daily", "weekly", "overall"], METRICS),
        **{
            name: {"data_source": "events", "select_expression": f"SUM({name})"} for name in METRICS
        },
    },
}


def simulate(units):
    """A week of enrollment, in which 1% of units enroll twice, and ten weeks of events."""
    rng, start = np.random.default_rng(0), np.datetime64("2026-03-02")
    ids, level = rng.permutation(units), rng.gamma(2, 0.5, units)
    branch = rng.choice(["control", "treatment"], units)
    enrolled = np.concatenate([np.arange(units), np.arange(units // 100)])
    owner = rng.permutation(np.repeat(np.arange(units), rng.poisson(ROWS_PER_UNIT * level)))
    return {
        "enrollments": pa.table(
            {
                "client_id": ids[enrolled],
                "branch": branch[enrolled],
                "enrollment_date": start + rng.integers(0, 7, len(enrolled)),
            }
        ),
        "events": pa.table(
            {
                "client_id": ids[owner],
                "submission_date": start + rng.integers(-35, 35, len(owner)),
                **{name: rng.lognormal(0, 1, len(owner)) for name in METRICS},
            }
        ),
    }


def checked_run(logs, **options):
    began = time.perf_counter()
    result = truelift.run(CONFIG, **options)
    seconds = time.perf_counter() - began
    assert_agree(result.to_dict(), truelift.run(CONFIG, tables=logs).to_dict())
    return {"event_rows": len(logs["events"]), "seconds": round(seconds, 1)}


def on_postgres(address, sizes):
    for units in sizes:
        with closing(Database(address)) as database:
            logs = simulate(units)
            for name, table in logs.items():
                database.load(name, table)
            relay = Relay(database.port)
            found = checked_run(logs, engine=database.address_through(relay))
            yield {"units": units, **found, "bytes_received": relay.received}


def on_spark(master, sizes):
    from truelift.engines.spark.session import start

    spark = start(master)
    try:
        for units in sizes:
            with tempfile.TemporaryDirectory() as folder:
                logs = simulate(units)
                paths = {name: f"{folder}/{name}.parquet" for name in logs}
                for name, table in logs.items():
                    pyarrow.parquet.write_table(table, paths[name], row_group_size=500_000)
                before = spark_totals(spark)
                found = checked_run(logs, engine=spark, tables=paths)
            totals = {name: total - before[name] for name, total in spark_totals(spark).items()}
            executors = spark._jsc.sc().getExecutorMemoryStatus().size() - 1
            yield {"units": units, **found, **totals, "executors": executors}
    finally:
        spark.stop()


def spark_totals(spark):
    """Spark's own account. A task's result is all it sends the driver, its bookkeeping included."""
    context, java = spark._jsc.sc(), spark.sparkContext._gateway
    context.listenerBus().waitUntilEmpty()
    everything = java.jvm.java.util.ArrayList()
    quantiles = java.new_array(java.jvm.double, 0)
    listed = context.statusStore().stageList(everything, False, False, quantiles, everything)
    stages = [listed.apply(index) for index in range(listed.size())]
    return {
        "bytes_received": sum(stage.resultSize() for stage in stages),
        "bytes_shuffled": sum(stage.shuffleWriteBytes() for stage in stages),
        "tasks": sum(stage.numCompleteTasks() for stage in stages),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("engine", choices=["spark", "postgres"])
    parser.add_argument("address", help="Spark's master, or a PostgreSQL superuser's address")
    parser.add_argument("--units", type=int, default=20_000, help="and then ten times as many")
    given = parser.parse_args()
    measure = on_spark if given.engine == "spark" else on_postgres
    for line in measure(given.address, [given.units, 10 * given.units]):
        print(json.dumps(line), flush=True)
