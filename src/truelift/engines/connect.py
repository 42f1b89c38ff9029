"""From the `engine` argument to an engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from truelift.engines.memory import memory_limit
from truelift.engines.spark.kinds import is_spark
from truelift.errors import EngineError, InputError
from truelift.progress import Progress

if TYPE_CHECKING:
    from truelift.engines.protocol import Engine


def engine_name(engine: Any) -> str:
    """Which engine the argument asks for. That is also the name of its SQL dialect."""
    address = engine if isinstance(engine, str) else ""
    library = type(engine).__module__.lstrip("_").partition(".")[0]
    if engine is None or address == "duckdb" or library == "duckdb":
        return "duckdb"
    if address.startswith(("postgresql://", "postgres://")):
        return "postgres"
    if address.startswith(("spark:", "sc://")) or (is_spark(engine) and hasattr(engine, "catalog")):
        return "spark"
    # An address may hold a password, so it is not repeated.
    raise InputError(
        "Unknown engine. Use duckdb, spark:<master>, an sc:// address or a postgresql:// address."
    )


def connect(engine: Any, memory: str | int | None, folder: str, progress: Progress) -> "Engine":
    """`folder` is where relative paths inside SQL start."""
    limit, name = memory_limit(memory), engine_name(engine)
    if name == "duckdb":
        from truelift.engines.duckdb import DuckDB

        return DuckDB(None if isinstance(engine, str) else engine, limit, folder, progress)
    if name == "postgres":
        with _extra(name):
            from truelift.engines.postgres.engine import Postgres

        return Postgres(engine, limit, progress)
    with _extra(name):
        from truelift.engines.spark.engine import Spark

        return Spark(engine, progress)  # Spark Connect imports its own needs late


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise EngineError(
            f"This engine needs truelift's `{name}` extra ({error}). In a checkout of truelift, "
            f'run: pip install ".[{name}]"'
        ) from error
