"""The Spark engine, for a classic session or Spark Connect."""

import math
import uuid
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import to_arrow_type

from truelift.engines.cells.job import Job
from truelift.engines.protocol import Dialect, Wanted
from truelift.engines.spark import pieces
from truelift.engines.spark.inputs import frame_of
from truelift.engines.spark.kinds import is_spark
from truelift.engines.spark.session import Cluster
from truelift.engines.spark.units import partition_of, stacked_sql
from truelift.errors import InputError
from truelift.progress import Progress
from truelift.reduction.units import UnitTable

DIALECT = Dialect(
    name="spark",
    double="DOUBLE",
    text="STRING",
    epoch_days="UNIX_DATE({0})",
    epoch_micros="UNIX_MICROS(CAST({0} AS TIMESTAMP))",
    parse_time="CAST({0} AS TIMESTAMP)",
    matches="({0} RLIKE {1})",
    slot="tl_id",  # numbering the units would take a sort of them all
    aggregates=True,
    bytewise="({0} COLLATE UTF8_BINARY)",
    feed_hint="/*+ MERGE(e) */ ",  # a broadcast join would collect one side on the driver
)


PLAIN_TYPES = (
    "void", "boolean", "byte", "short", "integer", "long", "float", "double", "decimal", "date",
)  # fmt: skip


class Spark:
    dialect = DIALECT

    def __init__(self, engine: Any, progress: Progress) -> None:
        """`engine` is `spark:<master>`, an sc:// address, or a session, which stays open."""
        if isinstance(engine, str):
            progress("Starting Spark")
        self._cluster = Cluster(engine)
        self._session = self._cluster.session

    def attach(self, table: Any, wanted: Wanted) -> str:
        if not is_spark(table):
            with self._cluster.working():
                return self._view(frame_of(self._session, table, wanted))
        with self._cluster.working(settings=False):  # a DataFrame means what its own settings say
            name = self._view(table)
            if not self._session.catalog.tableExists(name):
                raise InputError(
                    "A DataFrame in `tables` belongs to another Spark session. Pass that session "
                    "as `engine`."
                )
            return name

    def schema(self, sql: str) -> pa.Schema:
        with self._cluster.working():
            fields = self._session.sql(sql).schema.fields
        return pa.schema([(field.name, _arrow_type(field.dataType)) for field in fields])

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self._cluster.working():
            return [tuple(row) for row in self._session.sql(sql).collect()]

    def keep(self, sql: str) -> str:
        with self._cluster.working():
            # With a mark of its own, the plan is never one that the user has cached.
            name = _new_name()
            frame = self._session.sql(sql).where(f"'{name}' IS NOT NULL").persist()
            self._cluster.on_close(frame.unpersist)
            return self._view(frame)

    def unit_table(self, job: Job) -> UnitTable:
        count = math.ceil(job.unit_count * job.bytes_per_unit / pieces.PIECE_BYTES)
        with self._cluster.working():
            rows = self._session.sql(stacked_sql(job)).repartition(count, "tl_slot")
        return pieces.Pieces.of(self._cluster, rows, count, partial(partition_of, job))

    def close(self) -> None:
        self._cluster.close()

    def _view(self, frame: Any) -> str:
        name = _new_name()
        # Dropping a view uncaches its plan, which must not be the user's own.
        frame.where(f"'{name}' IS NOT NULL").createTempView(name)
        self._cluster.on_close(frame.sparkSession.catalog.dropTempView, name)
        return name


def _new_name() -> str:
    return f"truelift_{uuid.uuid4().hex[:12]}"


def _arrow_type(kind: Any) -> pa.DataType:
    if kind.typeName().startswith(("string", "char", "varchar")):
        return pa.string()
    if kind.typeName() in ("timestamp", "timestamp_ntz"):
        return pa.timestamp("us")
    if kind.typeName() in PLAIN_TYPES:
        return to_arrow_type(kind)
    return pa.opaque(pa.binary(), kind.simpleString(), "Spark")
