"""Any table as a Spark DataFrame."""

import os
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from truelift.engines.inputs import direct_parquet, pieces_of
from truelift.engines.protocol import Wanted
from truelift.errors import InputError
from truelift.reading.frames import decoded, is_path

MOST_SENT = 256 * 10**6  # bytes of a local table that pass through the driver
_URI = re.compile(r"[A-Za-z][\w+.-]+:/")


def frame_of(session: Any, table: Any, wanted: Wanted) -> Any:
    """The executors read Parquet themselves. Other files and frames are read here, and sent."""
    reader = session.read.option("mergeSchema", "true")
    if is_path(table) and _URI.match(os.fspath(table)):
        return reader.parquet(os.fspath(table))
    direct = direct_parquet(table, wanted)
    if not direct or any(map(_is_foreign, pyarrow.parquet.read_schema(direct.files[0]).types)):
        return session.createDataFrame(_gathered(table, wanted))
    paths = [Path(file).absolute() for file in direct.files]
    if direct.keyed and (keyed := [each for each in paths[0].parents if "=" in each.name[1:]]):
        reader = reader.option("basePath", f"file:{keyed[-1].parent}")  # folders name columns
    return reader.parquet(*(re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", f"file:{path}") for path in paths))


def _gathered(table: Any, wanted: Wanted) -> pa.Table:
    pieces, size = [], 0
    for piece in pieces_of(table, wanted):
        pieces.append(pa.table([_native(column) for column in piece.columns], piece.column_names))
        if (size := size + pieces[-1].nbytes) > MOST_SENT:
            raise InputError(
                f"A local table holds over {MOST_SENT // 10**6} MB, too much to send to Spark. "
                "Give it as a DataFrame, a catalog table, or Parquet with times in microseconds."
            )
    return pa.concat_tables(pieces)


def _is_foreign(kind: pa.DataType) -> bool:
    """Parquet types that Spark's reader refuses."""
    nanoseconds = pa.types.is_timestamp(kind) and kind.unit == "ns"
    return bool(nanoseconds or pa.types.is_float16(kind) or kind == pa.uuid())


def _native(column: pa.ChunkedArray) -> Any:
    """The column in a type that Spark has."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _native(pa.chunked_array([decoded(column)]))
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp("us", "UTC"), safe=False)
    if kind == pa.uuid():
        return pa.array([each and str(each) for each in column.to_pylist()], pa.string())
    if kind in (pa.null(), pa.string_view(), pa.large_string()) or pa.types.is_time(kind):
        return column.cast(pa.string())
    if pa.types.is_unsigned_integer(kind):
        return column.cast(pa.decimal128(20) if kind == pa.uint64() else pa.int64())
    nearest = {pa.float16(): pa.float32(), pa.date64(): pa.date32()}
    return column.cast(nearest.get(kind, kind))
