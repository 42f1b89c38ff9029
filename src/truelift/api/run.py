"""From logs to a result."""

import datetime
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from truelift.api.session import open_session
from truelift.config.load import load
from truelift.engines.memory import scratch_folder
from truelift.findings.assemble import assemble
from truelift.findings.logs import setting_of
from truelift.progress import Progress, quiet
from truelift.result import Result
from truelift.store.folders import check_replaceable
from truelift.store.write import check_slug, write

PathLike = str | os.PathLike[str]


def run(
    config: PathLike | Mapping[str, Any],
    *,
    tables: Mapping[str, Any] | None = None,
    engine: Any = None,
    out: PathLike | None = None,
    as_of: str | datetime.date | None = None,
    defaults: Sequence[PathLike] = (),
    library: PathLike | None = None,
    app: str | None = None,
    memory_limit: str | int | None = None,
    unit_tables: bool = False,
    progress: Progress = quiet,
) -> Result:
    """Analyse an experiment from its enrollment log and event logs.

    Args:
        config: A TOML file's path, or its contents as a dict.
        tables: Frames or paths, by the names that `from_expression` uses.
        engine: "duckdb", "spark:<master>", an sc:// or postgresql:// address, a SparkSession or
            a DuckDB connection.
        out: Results are written to `<out>/<slug>/`. With None, nothing is written.
        as_of: Use only the data up to this date.
        defaults: Config files to layer under this one.
        library: A metric-hub folder, with `app` naming its application.
        memory_limit: Such as "4GB". The default is half of the machine's memory.
        unit_tables: Also store each unit's values, under Jetstream's table names.
        progress: Called with a line of text at each step.
    """
    experiment = load(config, defaults=defaults, library=library, app=app)
    if out is not None:
        check_slug(experiment.slug)
        check_replaceable(Path(out) / experiment.slug)
    with ExitStack() as cleanup:
        session = cleanup.enter_context(
            open_session(
                experiment,
                tables=tables,
                engine=engine,
                as_of=as_of,
                memory_limit=memory_limit,
                progress=progress,
            )
        )
        found = session.summarise()
        progress("Estimating effects")
        setting = setting_of(
            found.evidence, session.calendar, session.engine.dialect.name, session.errors
        )
        setting = replace(
            setting, allocation=session.allocation, early_exposure=found.early_exposure
        )
        document = assemble(found.evidence, setting)
        if out is not None:
            from truelift.presenting.page import render

            files = {}
            if unit_tables:
                from truelift.api.unit_tables import write_unit_tables

                files = write_unit_tables(session, found, scratch_folder(cleanup))
            progress("Writing the report")
            write(document, out, render(document), files)
    return Result(document)
