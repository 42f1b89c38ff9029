"""Each unit's values, as the Parquet files behind Jetstream's unit-level tables."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from truelift.api.session import Session, Summarised
from truelift.engines.cells.partition import Chunk
from truelift.errors import InputError, StorageError
from truelift.plan.experiment import Experiment
from truelift.plan.study import Series, Study, Window
from truelift.reduction.units import Summaries, Units
from truelift.store.names import table_name


def write_unit_tables(session: Session, found: Summarised, folder: Path) -> dict[str, Path]:
    """The files by table name."""
    if session.engine.dialect.name == "spark":
        raise InputError("On Spark no unit leaves the executors. Run without unit tables.")
    writers: dict[str, ParquetWriter] = {}
    lock = threading.Lock()

    def append(units: Units) -> Summaries:
        for name, table in _tables(
            cast(Chunk, units), session.reader.experiment, found.evidence.study
        ):
            with lock:
                if name not in writers:
                    writers[name] = files.enter_context(ParquetWriter(folder / name, table.schema))
                writers[name].write_table(table)
        return {}

    try:
        with ExitStack() as files:
            found.table.reduce(append)
    except OSError as error:
        raise StorageError(f"Cannot write the unit tables: {error}. Free some space.") from error
    return {name: folder / name for name in writers}


def _tables(units: Chunk, experiment: Experiment, study: Study) -> Iterator[tuple[str, pa.Table]]:
    shared: dict[str, Any] = {
        "analysis_id": units.whole.ids[units.rows],
        "branch": pa.array(study.branches).take(units.branch),
        "enrollment_date": pa.array(units.entry.astype(np.int32), pa.date32()),
    }
    for family in study.families[1:]:
        shared |= {
            label: units.segment(family) == at for at, label in enumerate(family.labels) if label
        }
    yield table_name(f"enrollments_{experiment.slug}"), pa.table(shared)

    sources = {metric.name: metric.source.name for metric in experiment.metrics if metric.source}
    wanted: dict[str, tuple[Window, dict[str, Series]]] = {}
    for measure in study.measures:
        for series in measure.series:
            for basis, window in (
                (basis, window) for basis in measure.bases for window in measure.windows
            ):
                parts = experiment.slug, basis, sources[series.name], window.period, window.index
                name = "_".join(map(str, parts))
                wanted.setdefault(table_name(name), (window, {}))[1].setdefault(series.name, series)
    for name, (window, metrics) in wanted.items():
        columns = dict(shared)
        if "exposures" in study.bases:
            columns["exposed"] = units.exposed(window.exposure)
        for key, day in zip(
            ("analysis_window_start", "analysis_window_end"), window.span, strict=True
        ):
            columns[key] = np.full(len(units.branch), day)
        for metric, series in metrics.items():
            columns[metric] = pa.array(units.values(series, [window.span])[0], from_pandas=True)
        table = pa.table(columns)
        yield (
            name,
            table if window.last_entry is None else table.filter(units.entry <= window.last_entry),
        )
