"""The PostgreSQL engine. It reads one snapshot, and creates nothing in the database."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import Any

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from truelift.engines.cells.job import Job
from truelift.engines.cells.streamed import StreamedUnits
from truelift.engines.faults import blames_query, one_line
from truelift.engines.memory import scratch_folder
from truelift.engines.postgres.address import open_connection
from truelift.engines.protocol import Dialect, Wanted
from truelift.errors import EngineError, InputError, QueryError
from truelift.progress import Progress
from truelift.reduction.units import UnitTable

DIALECT = Dialect(
    name="postgres",
    double="DOUBLE PRECISION",
    text="TEXT",
    epoch_days="(CASE WHEN ISFINITE({0}) THEN {0} - DATE '1970-01-01' END)",
    epoch_micros="CAST(CASE WHEN ISFINITE({0}) THEN DATE_PART('epoch', {0}) * 1e6 END AS BIGINT)",
    parse_time="CAST({0} AS TIMESTAMPTZ)",
    matches="({0} ~ {1})",
    slot="CAST(ROW_NUMBER() OVER (ORDER BY tl_day, tl_branch, tl_id) - 1 AS INTEGER)",
    aggregates=True,
    bytewise='({0} COLLATE "C")',
)
SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "client_encoding": "UTF8",
    "client_min_messages": "error",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    "synchronize_seqscans": "off",  # or else LIMIT may give other rows each time
    # The units are a subquery without statistics, which the planner takes for a few rows.
    "enable_nestloop": "off",
    "jit": "off",  # the cost of a disabled join would set it off for the smallest query
}
UNITS_SHARE = 0.75  # of the memory limit


class Postgres:
    dialect = DIALECT

    def __init__(self, address: str, memory: int, progress: Progress) -> None:
        self._memory, self._progress, self._kept = memory, progress, list[str]()
        with ExitStack() as cleanup:
            connection = cleanup.enter_context(open_connection(address))
            self._cursor = cleanup.enter_context(connection.cursor())
            with self._translated():
                self._cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                for name, value in SETTINGS.items():
                    self._cursor.execute(f"SET LOCAL {name} = '{value}'")
                self._cursor.execute("SAVEPOINT truelift")
            self._cleanup = cleanup.pop_all()

    def attach(self, table: Any, wanted: Wanted) -> str:
        raise InputError(
            "PostgreSQL reads only its own tables, not files or frames. Load the data into the "
            "database and name its table in `from_expression`, without an entry in `tables`; "
            "or use the default engine."
        )

    def schema(self, sql: str) -> pa.Schema:
        with self._translated():
            fields = self._cursor.adbc_execute_schema(sql)
        return pa.schema([(field.name, _type_of(field)) for field in fields])

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        columns = ([column.to_pylist() for column in batch.columns] for batch in self._stream(sql))
        return [row for lists in columns for row in zip(*lists, strict=True)]

    def keep(self, sql: str) -> str:
        """The query runs anew each time. OFFSET keeps its expressions from being repeated."""
        if not any(earlier in sql for earlier in self._kept):
            self._require_repeatable(sql)
            self._kept.append(sql)
            return f"({sql})"
        return f"({sql} OFFSET 0)"

    def unit_table(self, job: Job) -> UnitTable:
        budget = int(self._memory * UNITS_SHARE)
        return StreamedUnits(
            job, self._stream, budget, lambda: scratch_folder(self._cleanup), self._progress
        )

    def close(self) -> None:
        with suppress(dbapi.Error):  # a lost connection has nothing left to release
            self._cleanup.close()

    def _require_repeatable(self, sql: str) -> None:
        """Units are numbered anew in each query, so other rows would get the wrong numbers."""
        digest = f"SELECT COUNT(*), SUM(HASHTEXT({DIALECT.as_text('ROW(r.*)')})) FROM ({sql}) AS r"
        if self.fetch(digest) != self.fetch(digest):
            raise QueryError(
                "The enrollments give other rows each time they are read, as a random sample "
                "does. Sample by a hash of the id, or store them in a table first."
            )

    def _stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        """The long wait for the first rows is on the caller's thread, where Ctrl-C reaches it."""
        batches = self._batches(sql)
        first = self._interruptible(lambda: next(batches, None))
        return batches if first is None else chain([first], batches)

    def _batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        with self._translated():
            self._cursor.execute(sql)
            # What `fetch_record_batch` unwraps: only this reader's errors have their SQLSTATE.
            yield from self._cursor._results.reader

    def _interruptible(self, call: Callable[[], Any]) -> Any:
        """The driver blocks in C, so it waits on another thread. Ctrl-C cancels the query."""
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(call)
            try:
                while not wait([waiting], timeout=0.2).done:
                    pass  # a wait without a timeout would sleep through the signal
                return waiting.result()
            finally:
                if not waiting.done():
                    with suppress(dbapi.Error):
                        self._cursor.adbc_cancel()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (dbapi.Error, pa.ArrowException, OSError) as error:
            if not blames_query(getattr(error, "sqlstate", None), str(error)):
                raise _failure(error) from None
            try:
                self._cursor.execute("ROLLBACK TO SAVEPOINT truelift")
            except dbapi.Error:
                raise _failure(error) from None
            raise QueryError(_reason(error)) from None


def _failure(error: Exception) -> EngineError:
    return EngineError(
        f"PostgreSQL stopped the work, or the connection was lost: {_reason(error)}. Nothing was "
        "written. Check the server, and run again."
    )


def _reason(error: Exception) -> str:
    """The server's words, without the driver's or the query."""
    text = re.split(r"\nLINE \d|\s*Query was:|\. SQLSTATE:", str(error))[0]
    return one_line(re.split(r"ERROR: |FATAL: |\[libpq\] ", text)[-1]).rstrip(".")


def _type_of(field: pa.Field) -> pa.DataType:
    """ADBC sends NUMERIC as text, and MONEY as a count of cents."""
    name = (field.metadata or {}).get(b"POSTGRESQL:type")
    if name == b"numeric":
        modifier = int(field.metadata.get(b"POSTGRESQL:typmod", -1))
        whole = modifier >= 0 and not (modifier - 4) & 0xFFFF  # the low bits hold the scale
        return pa.decimal128(38, 0 if whole else 9)
    return pa.opaque(field.type, "money", "PostgreSQL") if name == b"money" else field.type
