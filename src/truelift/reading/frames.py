"""The columns of any table, frame or file, without copying what can be shared."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from truelift.arrays import Floats, Ints
from truelift.errors import InputError
from truelift.reading import cells
from truelift.reading.codes import PIECE_ROWS, encode, encode_ids
from truelift.reading.labels import Branches
from truelift.reading.names import require_name
from truelift.threads import slices

EVERY_ROW = slice(None)
MIXED_OBJECTS = (TypeError, ValueError, OverflowError, pa.ArrowException)


@dataclass(frozen=True)
class Numbers:
    """A numeric column that is known to hold no infinity."""

    column: Any  # a NumPy array where one could be shared, or else an Arrow column
    integer: bool
    gaps: bool  # some values are missing

    def read(self, rows: slice = EVERY_ROW) -> Floats:
        """Values as floats, NaN where missing. They may be the user's own: never change them."""
        values = self.column[rows]
        if not isinstance(values, np.ndarray):
            parts = [as_floats(chunk) for chunk in values.chunks if len(chunk)]
            values = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts])
        return values.astype(np.float64, copy=False)

    def pieces(self) -> Iterator[Floats]:
        return map(self.read, slices(len(self.column), PIECE_ROWS))


@dataclass(frozen=True)
class Columns:
    """Some columns of a table, under the names that they were asked for."""

    arrow: Mapping[str, pa.ChunkedArray]
    first_row: int = 1  # the number by which messages call the first row

    @classmethod
    def of(
        cls,
        data: Any,
        names: Iterable[str],
        *,
        labels: Sequence[str] = (),
        times: Sequence[str] = (),
        date_order: Literal["dmy", "mdy"] | None = None,
    ) -> "Columns":
        wanted = list(dict.fromkeys(names))
        if is_path(data):
            from truelift.reading.files import read_table

            data = read_table(
                data, columns=wanted, labels=labels, times=times, date_order=date_order
            )
        frame = as_frame(data)
        available = frame_names(frame)
        return cls({name: frame_column(frame, resolve_name(name, available)) for name in wanted})

    def __len__(self) -> int:
        return len(next(iter(self.arrow.values())))

    def is_categorical(self, name: str) -> bool:
        """Whether a column holds categories. Text that is mostly numbers holds numbers."""
        column = self.arrow[name]
        if pa.types.is_dictionary(column.type):
            return True
        return cells.is_text(column.type) and not _mostly_numbers(column)

    def numbers(self, name: str) -> Numbers:
        column = _numeric(self.arrow[name], name)
        integer = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
        numbers = Numbers(column, integer, gaps=column.null_count > 0)
        if column.num_chunks == 1 and not numbers.gaps and not pa.types.is_boolean(column.type):
            numbers = replace(numbers, column=cells.view(column.chunk(0)))
        with np.errstate(invalid="ignore", over="ignore"):
            if integer or all(np.isfinite(np.dot(values, values)) for values in numbers.pieces()):
                return numbers
        if any(np.isinf(values).any() for values in numbers.pieces()):
            infinite = np.isinf(numbers.read()).nonzero()[0]
            rows = ", ".join(str(row + self.first_row) for row in infinite[:5])
            raise InputError(
                f"Column {name!r} holds infinity in {len(infinite):,} of its rows, first in row "
                f"{rows} (counting from 1). Correct those values, or make them null."
            )
        return replace(numbers, gaps=any(np.isnan(values).any() for values in numbers.pieces()))

    def branches(
        self, name: str, control: object = None, ratios: Mapping[str, float] | None = None
    ) -> tuple[Branches, Ints]:
        """The branches, and each row's: 0 for the control, -1 for a missing label."""
        coded = encode(self.arrow[name], name)
        branches = Branches.of(coded.values, coded.counts, control, ratios)
        return branches, coded.recode(branches.codes)

    def units(self, name: str) -> tuple[Ints, int]:
        """Each row's unit as a code from 0 (-1 for a missing id), and the number of units."""
        return encode_ids(self.arrow[name], name)


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def as_frame(data: Any) -> Any:
    """A pandas or Polars frame as it is, and any other table as Arrow."""
    known = isinstance(data, pa.Table) or _library(data)
    if known and hasattr(type(data), "columns"):
        return data
    try:
        return pa.table(data)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"Expected a pandas, Polars or Arrow table, or a path, but got {type(data).__name__}."
        ) from error


def frame_names(frame: Any) -> list[Any]:
    if isinstance(frame, pa.Table):
        return frame.column_names
    if _library(frame) == "polars":
        return frame.collect_schema().names() if hasattr(frame, "collect") else frame.columns
    return [*frame.columns, *(n for n in frame.index.names if n and n not in frame.columns)]


def frame_column(frame: Any, name: Any) -> pa.ChunkedArray:
    if isinstance(frame, pa.Table):
        return frame[name]
    if _library(frame) == "polars":
        whole = frame.select(name).collect() if hasattr(frame, "collect") else frame
        return _from_polars(whole[name])
    series = frame[name] if name in frame.columns else frame.index.get_level_values(name)
    if isinstance(kind := series.dtype, np.dtype) and kind.kind in "biuf":
        native = f"{kind.kind}{min(kind.itemsize, 8)}"  # Arrow has no other byte order or width
        return pa.chunked_array([pa.array(series.to_numpy(native))])  # NaN stays NaN, so no copy
    try:
        column = pa.array(series, from_pandas=True)
    except MIXED_OBJECTS:
        column = pa.array(series.astype("string"), from_pandas=True)
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _from_polars(series: Any) -> pa.ChunkedArray:
    """Arrow has no 128-bit integers, and would be handed the addresses of Python objects."""
    kind = str(series.dtype)
    if kind in ("Int128", "UInt128"):
        narrow = series.cast(int, strict=False)
        series = narrow if narrow.null_count() == series.null_count() else series.cast(str)
    if kind != "Object":
        return pa.chunked_array(series)
    values = series.to_list()
    try:
        return pa.chunked_array([pa.array(values)])
    except MIXED_OBJECTS:
        return pa.chunked_array([[None if v is None else str(v) for v in values]], pa.string())


def _library(data: Any) -> str:
    modules = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((module for module in modules if module in ("pandas", "polars")), "")


def resolve_name(name: str, available: list[Any]) -> Any:
    texts = [str(option) for option in available]
    found = require_name(str(name), texts, "the table")
    if texts.count(found) > 1:
        raise InputError(f"The table has several columns named {found!r}. Rename all but one.")
    return available[texts.index(found)]


def _mostly_numbers(column: pa.ChunkedArray) -> bool:
    import pyarrow.compute as pc

    distinct = column.cast(pa.large_string()).unique().drop_null()
    numeric = pc.match_substring_regex(
        distinct, r"^\s*[-+]?(0|[1-9][\d,]*)?(\.\d+)?(e[-+]?\d+)?\s*$"
    )
    return len(distinct) > 50 and numeric.true_count > 0.9 * len(distinct)


def _numeric(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return column
    if pa.types.is_dictionary(kind):
        return _numeric(pa.chunked_array([decoded(column)]), name)
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64())
    if cells.is_text(kind):
        from truelift.reading.numbers import as_numbers

        return as_numbers(column.cast(pa.large_string()), name)
    raise InputError(f"Column {name!r} holds {kind}, not numbers. Convert it, or name another.")


def decoded(column: pa.ChunkedArray) -> pa.Array:
    """A dictionary column's values."""
    whole = column.combine_chunks()
    values = whole.dictionary
    return (values.cast(pa.large_string()) if cells.is_text(values.type) else values).take(
        whole.indices
    )


def as_floats(chunk: pa.Array) -> Floats:
    """With NaN for null. Arrow's own conversion would import pandas."""
    chunk = chunk.cast(pa.int8()) if pa.types.is_boolean(chunk.type) else chunk
    values = cells.view(chunk).astype(np.float64, copy=False)
    return np.where(cells.present(chunk), values, np.nan) if chunk.null_count else values
