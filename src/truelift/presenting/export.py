"""The rows of statistics as a table or a file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

import msgspec
import pyarrow as pa

from truelift.document import Row
from truelift.errors import TrueliftError

if TYPE_CHECKING:
    import polars as pl

Rows = Sequence[Mapping[str, Any]]

_ARROW_TYPES = {str: pa.string(), float: pa.float64(), int: pa.int64()}
SCHEMA = pa.schema(
    (name, _ARROW_TYPES[(get_args(hint) or (hint,))[0]])  # `float | None` is a float
    for name, hint in Row.__annotations__.items()
)

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def to_arrow(rows: Rows) -> pa.Table:
    """A table with the same column types whatever the rows hold.

    It goes by way of JSON, which is quicker than Arrow's own conversion and imports no pandas.
    """
    from pyarrow import json

    lines = pa.BufferReader(JSON.encode_lines(rows) or b"\n")
    return json.read_json(
        lines,
        json.ReadOptions(block_size=1 << 24),
        json.ParseOptions(explicit_schema=SCHEMA, unexpected_field_behavior="ignore"),
    )


def to_polars(rows: Rows) -> pl.DataFrame:
    try:
        import polars as pl
    except ImportError as error:
        raise TrueliftError("to_polars needs Polars: pip install polars") from error
    return pl.DataFrame(to_arrow(rows))


def to_parquet(table: pa.Table) -> bytes:
    from pyarrow import parquet

    sink = pa.BufferOutputStream()
    parquet.write_table(table, sink)
    return sink.getvalue().to_pybytes()


def to_csv(table: pa.Table) -> bytes:
    """UTF-8, with text quoted, numbers bare and nulls empty."""
    from pyarrow import csv

    sink = pa.BufferOutputStream()
    csv.write_csv(pa.table(list(map(_harmless, table.columns)), schema=table.schema), sink)
    return sink.getvalue().to_pybytes()


def _harmless(column: pa.ChunkedArray) -> pa.ChunkedArray:
    texts = column.unique().drop_null().to_pylist() if column.type == pa.string() else []
    if risky := {text: f"'{text}" for text in texts if _is_formula(text)}:
        return pa.chunked_array([[risky.get(text, text) for text in column.to_pylist()]])
    return column


def _plain(value: object) -> object:
    """NumPy's numbers and paths, which JSON has no type for."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


JSON = msgspec.json.Encoder(enc_hook=_plain)


def _is_formula(text: str) -> bool:
    """Whether a spreadsheet would evaluate the cell, even in quotes, but for an apostrophe."""
    return bool(_FORMULA_START.match(text)) and not _NEGATIVE_NUMBER.fullmatch(text)
