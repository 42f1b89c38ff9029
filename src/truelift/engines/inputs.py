"""Files and frames made ready for an engine."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from truelift.engines.protocol import Wanted
from truelift.engines.spark.kinds import is_spark
from truelift.errors import InputError
from truelift.reading.files import column_names, parquet_files, read_batches, read_table
from truelift.reading.frames import as_frame, frame_column, frame_names, is_path, resolve_name
from truelift.reading.names import fold_name, match_name
from truelift.reading.paths import find_files, folder_keys
from truelift.reading.times import as_times

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # the only dates that engines find in a folder's name


class Parquet(NamedTuple):
    files: list[str]
    keyed: bool  # whether folders such as `date=2026-03-02` may add columns


def direct_parquet(table: Any, wanted: Wanted) -> Parquet | None:
    """A Parquet table, if an engine's own scan gives what the reader would."""
    if not is_path(table) or not (files := parquet_files(table)):
        return None
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(files[0]) as file:
            times = _present(wanted.times, file.schema_arrow.names)
            first = next(file.iter_batches(100, columns=times), None)
            schemas = [file.schema_arrow, *map(pyarrow.parquet.read_schema, files[1:])]
    except (pa.ArrowException, OSError):
        return None  # the reader says what is wrong with it
    if first is None or not all(map(_is_ready, first.columns)) or not _agree(schemas, wanted):
        return None
    stored = {fold_name(name) for schema in schemas for name in schema.names}
    keys = {fold_name(key) for file in files for key in folder_keys(file)}
    if not keys & stored:
        own = folder_keys(files[0])
        if not all(ISO_DATE.match(own[key]) for key in _present(wanted.times, list(own))):
            return None
        return Parquet(files, keyed=True)
    # An engine would put a folder's value in place of the files' own column of that name.
    used = keys if wanted.columns is None else keys & set(map(fold_name, wanted.columns))
    return Parquet(files, keyed=False) if used <= stored else None


def _agree(schemas: list[pa.Schema], wanted: Wanted) -> bool:
    """Whether files spell their columns alike, and have the same labels and kinds of times."""
    names = {name.lower() for schema in schemas for name in schema.names}

    def essentials(schema: pa.Schema) -> tuple[Any, ...]:
        times = (schema.field(name).type for name in _present(wanted.times, schema.names))
        zones = [pa.types.is_temporal(t) and (getattr(t, "tz", None) or "UTC") for t in times]
        return len(_present(wanted.labels, schema.names)), *zones

    alike = len(names) == len(set(map(fold_name, names)))
    return alike and len({essentials(schema) for schema, _ in groupby(schemas)}) == 1


def _is_ready(times: pa.Array) -> bool:
    """Whether the reader would leave these times as they are."""
    zoned = getattr(times.type, "tz", None)
    return bool(
        as_times(times, "").type == times.type if zoned else pa.types.is_temporal(times.type)
    )


def pieces_of(table: Any, wanted: Wanted, room: int = 0) -> Iterator[pa.Table]:
    """A file's or frame's rows, with its times parsed. Text within `room` bytes is read whole."""
    if is_spark(table):
        raise InputError("A Spark DataFrame needs Spark. Pass its session as `engine`.")
    if not is_path(table):
        yield _from_frame(as_frame(table), wanted)
        return
    names = column_names(table, expected=[*wanted.labels, *wanted.times])
    files = find_files(table)
    plain = all(file.format != "parquet" and not file.compression for file in files)
    whole = plain and sum(os.path.getsize(file.path) for file in files) < room
    found = (read_table if whole else read_batches)(
        table,
        columns=_needed(wanted, names),
        labels=_present(wanted.labels, names),
        times=_present(wanted.times, names),
        date_order=wanted.date_order,
    )
    yield from [found] if whole else found


def _from_frame(frame: Any, wanted: Wanted) -> pa.Table:
    import pyarrow.compute as pc

    available = frame_names(frame)
    names = list(map(str, available))
    times, columns = _present(wanted.times, names), {}
    for name in _needed(wanted, names) or names:
        column = frame_column(frame, resolve_name(name, available))
        if pa.types.is_float16(column.type):  # which no engine takes
            column = column.cast(pa.float32())
        if pa.types.is_floating(column.type) and pc.any(missing := pc.is_nan(column)).as_py():
            column = pc.if_else(missing, None, column)  # in a frame, NaN means missing
        columns[name] = as_times(column, name, wanted.date_order) if name in times else column
    return pa.table(columns)


def _needed(wanted: Wanted, names: list[str]) -> list[str] | None:
    """None for all. So too where a name is not found: its error then lists every column."""
    if wanted.columns is None or not all(match_name(name, names) for name in wanted.columns):
        return None
    return _present(wanted.columns, names)


def _present(wanted: Collection[str], names: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (match_name(name, names) for name in wanted))))
