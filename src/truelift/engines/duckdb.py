"""The embedded engine."""

import re
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import Any

import duckdb
import pyarrow as pa

from truelift.engines.cells.job import Job
from truelift.engines.cells.streamed import StreamedUnits
from truelift.engines.inputs import direct_parquet, pieces_of
from truelift.engines.memory import scratch_folder
from truelift.engines.protocol import Dialect, Wanted
from truelift.errors import EngineError, QueryError
from truelift.progress import Progress
from truelift.reduction.units import UnitTable

DIALECT = Dialect(
    name="duckdb",
    double="DOUBLE",
    text="VARCHAR",
    epoch_days="({0} - DATE '1970-01-01')",
    epoch_micros="EPOCH_US({0})",
    parse_time="CAST({0} AS TIMESTAMPTZ)",
    matches="REGEXP_MATCHES({0}, {1})",
    slot="CAST(ROW_NUMBER() OVER (ORDER BY tl_day, tl_branch, tl_id) - 1 AS INTEGER)",
    aggregates=False,
)
ENGINE_SHARE = 0.45  # of the memory limit; the unit table gets as much
TEXT_SHARE = 0.15  # a smaller file is parsed once and held; a larger one twice, in pieces
BATCH_ROWS = 1 << 17


class DuckDB:
    dialect = DIALECT

    def __init__(self, connection: Any, memory: int, folder: str, progress: Progress) -> None:
        """With a user's own connection, its settings are left alone."""
        self._memory, self._progress, self._cleanup = memory, progress, ExitStack()
        if connection is None:
            connection = duckdb.connect(
                config={
                    "autoinstall_known_extensions": False,
                    "memory_limit": f"{int(memory * ENGINE_SHARE)}B",
                    "temp_directory": str(scratch_folder(self._cleanup)),
                    "python_enable_replacements": False,
                    "enable_external_file_cache": False,  # the system has one already
                }
            )
            self._cleanup.callback(connection.close)
            connection.execute(
                "SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false;"
                f"SET streaming_buffer_size = '{min(memory // 50, 24 * 10**6)}B';"
                f"SET file_search_path = {DIALECT.literal(folder)}"
            )
        self._connection = connection

    def attach(self, table: Any, wanted: Wanted) -> str:
        if direct := direct_parquet(table, wanted):
            files = (re.sub(r"[*?\[]", r"[\g<0>]", file) for file in direct.files)
            listed = ", ".join(map(DIALECT.literal, files))
            # Parquet's statistics leave out NaN, so DuckDB would take it that there is none.
            options = "union_by_name = true, can_have_nan = true"
            options += "" if direct.keyed else ", hive_partitioning = false"
            name = self._create("VIEW", f"FROM read_parquet([{listed}], {options})")
            return self._without_nan(name) if wanted.columns is None else name
        pieces = pieces_of(table, wanted, int(self._memory * TEXT_SHARE))
        first, second = next(pieces), next(pieces, None)
        name = self._register(first)
        if second is None:
            return name
        name = self._create("TABLE", f"FROM {name}")  # which may spill, unlike Arrow
        for piece in chain([second], pieces):
            with _translated():
                self._connection.from_arrow(piece).insert_into(name)
        return name

    def schema(self, sql: str) -> pa.Schema:
        with _translated():
            return self._connection.sql(sql).limit(0).to_arrow_table().schema

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with _translated():
            return self._connection.sql(sql).fetchall()

    def keep(self, sql: str) -> str:
        return self._create("TABLE", sql)

    def unit_table(self, job: Job) -> UnitTable:
        budget = int(self._memory * ENGINE_SHARE)
        return StreamedUnits(
            job, self._stream, budget, lambda: scratch_folder(self._cleanup), self._progress
        )

    def close(self) -> None:
        self._cleanup.close()

    def _stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        with _translated():
            yield from self._connection.sql(sql).to_arrow_reader(BATCH_ROWS)

    def _without_nan(self, table: str) -> str:
        """For a config's own queries, whose columns truelift does not bind."""
        floats = [f.name for f in self.schema(f"FROM {table}") if pa.types.is_floating(f.type)]
        nulls = ", ".join(
            f"NULLIF({name}, 'NaN') AS {name}" for name in map(DIALECT.name_of, floats)
        )
        return self._create("VIEW", f"SELECT * REPLACE ({nulls}) FROM {table}") if floats else table

    def _register(self, table: pa.Table) -> str:
        name = _new_name()
        with _translated():
            self._connection.register(name, table)
        self._cleanup.callback(self._connection.unregister, name)
        return name

    def _create(self, kind: str, sql: str) -> str:
        name = _new_name()
        with _translated():
            self._connection.execute(f"CREATE TEMPORARY {kind} {name} AS {sql}")
        self._cleanup.callback(self._drop, f"DROP {kind} {name}")
        return name

    def _drop(self, statement: str) -> None:
        with suppress(duckdb.Error):  # a failed connection has nothing left to release
            self._connection.execute(statement)


def _new_name() -> str:
    return f"truelift_{uuid.uuid4().hex[:12]}"


@contextmanager
def _translated() -> Iterator[None]:
    """Errors in a stream arrive through Arrow, as its own or as OSError, so the text decides."""
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError, RuntimeError) as error:
        message = " ".join(str(error).partition("\nLINE ")[0].split())[:600]
        if "interrupted" in message.lower()[:60]:
            raise KeyboardInterrupt from None
        if "Out of Memory" in message[:60] or "No space left" in message:
            raise EngineError(
                f"DuckDB ran out of memory or disk. Raise the memory limit, or free some space. "
                f"({message[:200]})"
            ) from None
        if isinstance(error, duckdb.ConnectionException | duckdb.FatalException):
            raise EngineError(f"The DuckDB connection cannot be used: {message}") from None
        raise QueryError(message) from None
