"""From the `engine` argument to an engine."""

from typing import Any

from truelift.engines.memory import memory_limit
from truelift.engines.protocol import Engine
from truelift.errors import InputError
from truelift.progress import Progress


def connect(engine: Any, memory: str | int | None, folder: str, progress: Progress) -> Engine:
    """`folder` is where relative paths inside SQL start."""
    limit = memory_limit(memory)
    library = type(engine).__module__.lstrip("_").partition(".")[0]
    if engine is None or engine == "duckdb" or library == "duckdb":
        from truelift.engines.duckdb import DuckDB

        return DuckDB(engine if library == "duckdb" else None, limit, folder, progress)
    # An address may hold a password, so it is not repeated.
    raise InputError(
        "Unknown engine. Use duckdb, spark:<master>, an sc:// address or a postgresql:// address."
    )
