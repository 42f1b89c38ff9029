"""Codes for a long column with a handful of values, by comparing, which beats hashing."""

from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Ints
from truelift.reading.cells import is_text, layout, view

FEWEST_ROWS, SAMPLE_ROWS = 1 << 12, 1 << 8
MOST_VALUES = 6
LONGEST_TEXT = 32  # bytes
WORD = 8  # bytes that are compared at once


def code_few_values(column: pa.Array) -> tuple[Ints, list[int]] | None:
    """Each row's code, and the first row with each code. None if the column does not suit this.

    Rows that share a code are equal. Equal rows may have different codes.
    """
    if len(column) < FEWEST_ROWS or column.null_count:
        return None
    if not (pa.types.is_integer(column.type) or is_text(column.type)):
        return None
    if len(column[:SAMPLE_ROWS].unique()) > MOST_VALUES or not (cut := _words(column)):
        return None
    codes, waiting = np.zeros(len(column), np.int8), np.ones(len(column), np.bool_)
    firsts = [0]
    while len(firsts) <= MOST_VALUES:
        waiting &= _differ(*cut, firsts[-1])
        if not waiting[row := int(waiting.argmax())]:
            return codes, firsts
        codes += waiting.view(np.int8)
        firsts.append(row)
    return None


def _words(column: pa.Array) -> tuple[Any, Any] | None:
    """Integers [k, n] that hold each row's bytes, and for text that varies in length, how many."""
    if pa.types.is_integer(column.type):
        return view(column)[None], None
    if column.type == pa.string_view():  # two words hold short text, or point to longer text
        pairs = np.frombuffer(column.buffers()[1], np.uint64, 2 * (column.offset + len(column)))
        return pairs.reshape(-1, 2)[column.offset :].T, None
    content, edges = layout(column)
    lengths = np.diff(edges)
    width = WORD * -(-int(lengths.max()) // WORD)
    if not 0 < width <= LONGEST_TEXT:
        return None
    padded = np.concatenate([content, np.zeros(width, np.uint8)])
    from_each_byte = np.ndarray(len(content) + 1, f"V{width}", padded, strides=(1,))
    words = from_each_byte[edges[:-1]].view("<u8").reshape(len(column), -1)
    return words.T.copy(), lengths.astype(np.uint8)


def _differ(words: Any, lengths: Any, row: int) -> Any:
    """Which rows are unlike one row. What lies past the end of its text does not count."""
    if lengths is None:
        differ, size = words[0] != words[0, row], WORD * (len(words) - 1)
        words = words[1:]
    else:
        differ, size = lengths != lengths[row], int(lengths[row])
    for word, left in zip(words, range(size, 0, -WORD), strict=False):
        kept = word if left >= WORD else word & ((1 << 8 * left) - 1)
        differ |= kept != kept[row]
    return differ
