"""The rows of statistics as a table or a file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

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
_TEXT_COLUMNS = [field.name for field in SCHEMA if field.type == pa.string()]

_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def to_arrow(rows: Rows) -> pa.Table:
    """A table with the same column types whatever the rows hold."""
    return pa.Table.from_pylist(list(rows), schema=SCHEMA)


def to_polars(rows: Rows) -> pl.DataFrame:
    try:
        import polars as pl
    except ImportError as error:
        raise TrueliftError("to_polars needs Polars: pip install polars") from error
    return pl.DataFrame(to_arrow(rows))


def to_parquet(rows: Rows) -> bytes:
    from pyarrow import parquet

    sink = pa.BufferOutputStream()
    parquet.write_table(to_arrow(rows), sink)
    return sink.getvalue().to_pybytes()


def to_csv(rows: Rows) -> bytes:
    """UTF-8, with text quoted, numbers bare and nulls empty."""
    from pyarrow import csv

    texts = {row[name] for name in _TEXT_COLUMNS for row in rows}
    if risky := {text: f"'{text}" for text in texts if text and _is_formula(text)}:
        rows = [{name: risky.get(cell, cell) for name, cell in row.items()} for row in rows]
    sink = pa.BufferOutputStream()
    csv.write_csv(to_arrow(rows), sink)
    return sink.getvalue().to_pybytes()


def _is_formula(text: str) -> bool:
    """Whether a spreadsheet would evaluate the cell, even in quotes, but for an apostrophe."""
    return bool(_FORMULA_START.match(text)) and not _NEGATIVE_NUMBER.fullmatch(text)
