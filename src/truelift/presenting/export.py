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

    guarded = [{name: _never_a_formula(cell) for name, cell in row.items()} for row in rows]
    sink = pa.BufferOutputStream()
    csv.write_csv(to_arrow(guarded), sink)
    return sink.getvalue().to_pybytes()


def _never_a_formula(cell: object) -> object:
    """Spreadsheets evaluate even quoted cells, unless an apostrophe comes first."""
    if isinstance(cell, str) and _FORMULA_START.match(cell):
        return cell if _NEGATIVE_NUMBER.fullmatch(cell) else f"'{cell}"
    return cell
