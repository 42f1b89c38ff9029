"""From the `engine` argument to an engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from truelift.engines.memory import memory_limit
from truelift.engines.protocol import Engine
from truelift.engines.spark.kinds import is_spark
from truelift.errors import EngineError, InputError
from truelift.progress import Progress


def connect(engine: Any, memory: str | int | None, folder: str, progress: Progress) -> Engine:
    """`folder` is where relative paths inside SQL start."""
    limit = memory_limit(memory)
    library = type(engine).__module__.lstrip("_").partition(".")[0]
    address = engine if isinstance(engine, str) else ""
    if engine is None or address == "duckdb" or library == "duckdb":
        from truelift.engines.duckdb import DuckDB

        return DuckDB(engine if library == "duckdb" else None, limit, folder, progress)
    if address.startswith(("postgresql://", "postgres://")):
        with _extra("postgres"):
            from truelift.engines.postgres.engine import Postgres

        return Postgres(address, limit, progress)
    if address.startswith(("spark:", "sc://")) or (is_spark(engine) and hasattr(engine, "catalog")):
        with _extra("spark"):
            from truelift.engines.spark.engine import Spark

            return Spark(engine, progress)  # Spark Connect imports its own needs late
    # An address may hold a password, so it is not repeated.
    raise InputError(
        "Unknown engine. Use duckdb, spark:<master>, an sc:// address or a postgresql:// address."
    )


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise EngineError(
            f"This engine needs truelift's `{name}` extra ({error}). In a checkout of truelift, "
            f'run: pip install ".[{name}]"'
        ) from error
