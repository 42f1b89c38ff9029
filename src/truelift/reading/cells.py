"""Small operations on columns of text, none of which makes Arrow import pandas."""

from collections.abc import Iterable
from itertools import accumulate
from types import ModuleType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from truelift.arrays import Bools, Ints


def compute() -> ModuleType:
    """`pyarrow.compute`, imported on first use."""
    import pyarrow.compute

    return pyarrow.compute


def texts(values: Iterable[str]) -> pa.Array:
    """An Arrow array of Python strings."""
    encoded = [value.encode() for value in values]
    offsets = np.fromiter(accumulate(map(len, encoded), initial=0), np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def from_numpy(values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    """An Arrow array over fixed-width values."""
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def to_numpy(column: pa.Array, dtype: type) -> NDArray[Any]:
    """The fixed-width values of a column. Those under its nulls are arbitrary."""
    return np.frombuffer(column.buffers()[1], dtype, column.offset + len(column))[column.offset :]


def view(column: pa.Array) -> Any:
    """A column of numbers as NumPy's own type. The values under its nulls are arbitrary."""
    buffers = [None, column.buffers()[1] or pa.py_buffer(b"")]
    return np.from_dlpack(
        pa.Array.from_buffers(column.type, len(column), buffers, 0, column.offset)
    )


def present(column: pa.Array) -> Bools:
    """Which cells are not null."""
    if column.null_count in (0, len(column)):
        return np.full(len(column), column.null_count == 0)
    bits = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(np.bool_)


def layout(text: pa.Array) -> tuple[Ints, Ints]:
    """The bytes of a text column, and where in them each cell starts and the last one ends."""
    _, offsets, content = text.buffers()
    kind = np.int64 if text.type == pa.large_string() else np.int32
    edges = np.frombuffer(offsets, kind, text.offset + len(text) + 1)[text.offset :]
    return np.frombuffer(content or b"", np.uint8)[edges[0] : edges[-1]], edges - edges[0]


def filled(column: pa.Array) -> Bools:
    """Which cells are neither null nor empty."""
    if column.type in (pa.string(), pa.binary()):
        return present(column) & (np.diff(layout(column)[1]) > 0)
    return present(column)


def keep(column: pa.Array, kept: Bools) -> pa.Array:
    """The column with nulls wherever `kept` is false."""
    bits = np.packbits(np.pad(kept, (column.offset, 0)), bitorder="little")
    buffers = [pa.py_buffer(bits), *column.buffers()[1:]]
    return pa.Array.from_buffers(column.type, len(column), buffers, offset=column.offset)


def is_text(kind: pa.DataType) -> bool:
    """Whether this is any of Arrow's types for text."""
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def cast(kind: pa.DataType, column: pa.Array) -> pa.Array:
    """The column as this type."""
    if column.type == kind:
        return column
    return pa.nulls(len(column), kind) if column.null_count == len(column) else column.cast(kind)


def to_text(column: pa.Array) -> pa.Array:
    """Any column as text, trimmed, with nulls for empty cells."""
    text = cast(pa.string(), column)
    content, edges = layout(text)
    if len(content) and (content.min() <= ord(" ") or content.max() > 127):
        ends = content.take(np.concatenate([edges[:-1], edges[1:] - 1]), mode="clip")
        if ends.min() <= ord(" ") or ends.max() > 127:
            text = compute().utf8_trim_whitespace(text)
    kept = filled(text)
    return text if kept.all() else keep(text, kept)


def without(text: pa.Array, words: Iterable[str]) -> pa.Array:
    """The text with nulls in place of these words."""
    found = compute().is_in(text, value_set=texts(words))
    return compute().if_else(found, pa.nulls(len(text), text.type), text)


def all_match(text: pa.Array, pattern: str) -> bool:
    """Whether every cell is null or matches the whole pattern."""
    return compute().match_substring_regex(text, f"^(?:{pattern})$").false_count == 0


def matching(text: pa.Array, pattern: str) -> pa.Array:
    """The cells in which the pattern occurs."""
    return text.filter(compute().match_substring_regex(text, pattern))


def replace(text: pa.Array, pattern: str, replacement: str) -> pa.Array:
    """The text with each match of the pattern replaced."""
    return compute().replace_substring_regex(text, pattern, replacement)
