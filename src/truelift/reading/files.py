"""The one reader of data files: CSV, TSV, gzip, Parquet, JSON Lines and xlsx."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from truelift.reading.paths import PathLike, find_files

if TYPE_CHECKING:
    import pyarrow as pa


def read_table(
    path: PathLike,
    *,
    columns: Iterable[str] | None = None,
    labels: Iterable[str] = (),
    times: Iterable[str] = (),
    date_order: str | None = None,
) -> "pa.Table":
    """The table in a file, folder or glob.

    Only `columns`, `labels` and `times` are read if `columns` is given, and they carry the names
    asked for. `labels` keep their spelling, as int64 or text. `times` become dates or timestamps,
    unless they are plain numbers. The type of any other column is the one that fits all its rows.
    """
    from truelift.reading.table_reader import TableReader

    return TableReader(path, columns, labels, times, date_order).read()


def read_batches(
    path: PathLike,
    *,
    columns: Iterable[str] | None = None,
    labels: Iterable[str] = (),
    times: Iterable[str] = (),
    date_order: str | None = None,
) -> "Iterator[pa.Table]":
    """What `read_table` gives, in one or more pieces of bounded size that share one schema."""
    from truelift.reading.table_reader import TableReader

    return TableReader(path, columns, labels, times, date_order).stream()


def read_sample(path: PathLike, rows: int, date_order: str | None = None) -> "pa.Table":
    """At least the first `rows` of every column, with the types that fit those rows."""
    from truelift.reading.table_reader import TableReader

    return TableReader(path, None, (), (), date_order).read(rows)


def column_names(path: PathLike, expected: Iterable[str] = ()) -> list[str]:
    """The names of the columns. Those `expected` help to find the header and the sheet."""
    from truelift.reading.dataset import Dataset

    return Dataset(path, list(expected), every_name=False).names


def parquet_files(path: PathLike) -> list[str] | None:
    """The files that a path names, if all of them are Parquet."""
    files = find_files(path)
    return [file.path for file in files] if all(f.format == "parquet" for f in files) else None
