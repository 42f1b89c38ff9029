"""What an engine must do. The queries, in `logs`, are in SQL that all engines share."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import pyarrow as pa
from sqlglot import exp

from truelift.engines.cells.job import Job
from truelift.reduction.units import UnitTable


@dataclass(frozen=True)
class Dialect:
    """Where the engines' SQL differs. In a template, `{0}` is an expression."""

    name: str  # sqlglot's
    double: str
    text: str
    epoch_days: str  # of a date
    epoch_micros: str  # of a timestamp; one without a zone is in UTC
    parse_time: str  # ISO text to a timestamp
    matches: str  # whether text {0} matches the regular expression {1}, a quoted literal
    slot: str  # the key that joins a feed's rows to the units; see `Job`
    aggregates: bool  # it adds up each unit's days itself, because its rows are costly to move
    bytewise: str = "{0}"  # text that is compared by its bytes, whatever its collation
    feed_hint: str = ""  # follows SELECT where a log is joined to the units, `e`

    def as_text(self, sql: str) -> str:
        return self.bytewise.format(f"CAST({sql} AS {self.text})")

    def name_of(self, identifier: str) -> str:
        return exp.to_identifier(identifier, quoted=True).sql(self.name)

    def literal(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.name)


@dataclass(frozen=True)
class Wanted:
    """What a file or frame is needed for, so that no more of it is read."""

    columns: Collection[str] | None = None  # those that may be used; None for all
    labels: Collection[str] = ()
    times: Collection[str] = ()
    date_order: Literal["dmy", "mdy"] | None = None


class Engine(Protocol):
    """Faults of the SQL or the data raise QueryError; those of the engine, EngineError."""

    @property
    def dialect(self) -> Dialect: ...

    def attach(self, table: Any, wanted: Wanted) -> str:
        """Make a path or a frame known to the engine, and return its name in SQL."""

    def schema(self, sql: str) -> pa.Schema:
        """The columns of a query, without running it."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        """The rows of a query with a small result."""

    def keep(self, sql: str) -> str:
        """A name, or a query in brackets, for rows that will be read several times."""

    def unit_table(self, job: Job) -> UnitTable: ...

    def close(self) -> None:
        """Release all that was made. A connection that the user gave stays open."""


class Stream(Protocol):
    def __call__(self, sql: str) -> Iterator[pa.RecordBatch]: ...


Tables = Mapping[str, Any]  # names in SQL, to paths or frames
