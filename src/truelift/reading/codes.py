"""Columns of labels and ids as small integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Ints
from truelift.errors import InputError
from truelift.reading.cells import view
from truelift.reading.few_values import code_few_values
from truelift.threads import for_each, in_threads, slices

PIECE_ROWS = 1 << 18
MOST_LABELS = 30_000


@dataclass(frozen=True)
class Coded:
    """A column of few distinct values, in pieces that each have their own dictionary."""

    values: list[Any]  # the distinct values that occur
    pieces: list[tuple[Ints, Ints]]  # each row's code, and each code's place in `values`

    def recode(self, codes: Sequence[int]) -> Ints:
        """Each row's code, given one for each of `values`."""
        table: Any = np.array(codes, np.int8 if max(codes, default=0) < 127 else np.int16)
        starts = list(accumulate((len(own) for own, _ in self.pieces), initial=0))
        found = np.empty(starts[-1], table.dtype)

        def fill(at: int) -> None:
            own, places = self.pieces[at]
            table[places].take(own, out=found[starts[at] : starts[at + 1]], mode="clip")

        for_each(fill, range(len(self.pieces)))
        return found

    def counts(self) -> Sequence[int]:
        return np.bincount(self.recode(range(len(self.values)))).tolist()


def encode(column: pa.ChunkedArray, name: str) -> Coded:
    def one(rows: slice) -> tuple[Ints, list[Any]]:
        piece = column[rows]
        if piece.num_chunks == 1 and (few := code_few_values(piece.chunk(0))):
            return few[0], [piece[row].as_py() for row in few[1]]
        codes, values = _dictionary(piece, name)
        if len(values) > MOST_LABELS:
            raise _too_many(name)
        return codes.astype(np.int8 if len(values) < 128 else np.int16), values.to_pylist()

    places: dict[Any, int] = {}
    pieces: list[tuple[Ints, Ints]] = []
    for codes, values in in_threads(one, slices(len(column), PIECE_ROWS)):
        known = [places.setdefault(None if v != v else v, len(places)) for v in values]
        pieces.append((codes, np.array(known, np.intp)))
        if len(places) > MOST_LABELS:
            raise _too_many(name)
    return Coded(list(places), pieces)


def encode_ids(column: pa.ChunkedArray, name: str) -> tuple[Ints, int]:
    """Dense codes from 0, with -1 for a missing id, and how many there are."""
    if pa.types.is_integer(column.type) and len(column) and not column.null_count:
        ids = view(_whole(column))
        low, high = int(ids.min()), int(ids.max())
        if high - low < 2 * len(ids) + 1000 and high < 2**63:  # a lookup beats hashing
            offsets = np.subtract(ids, low, dtype=np.intp) if low else np.asarray(ids, np.intp)
            present = np.zeros(high - low + 1, np.bool_)
            present[offsets] = True
            count = int(np.count_nonzero(present))
            dense = count == len(present)
            return offsets if dense else (present.cumsum() - 1).take(offsets), count
    codes, values = _dictionary(column, name)
    same = _tidied(values)
    if not same.null_count and same.equals(values):
        return codes, len(values)
    merged = same.dictionary_encode()
    return view(merged.indices.fill_null(-1)).take(codes), len(merged.dictionary)


def _tidied(ids: pa.Array) -> pa.Array:
    """Ids without stray spaces, and null where they are empty or NaN."""
    import pyarrow.compute as pc

    if pa.types.is_floating(ids.type):
        return pc.if_else(pc.is_nan(ids), None, ids)
    if ids.type == pa.large_string():
        trimmed = pc.utf8_trim_whitespace(ids)
        return pc.if_else(pc.equal(pc.binary_length(trimmed), 0), None, trimmed)
    return ids


def _dictionary(column: pa.ChunkedArray, name: str) -> tuple[Ints, pa.Array]:
    """Each row's code, and the values that occur, null among them."""
    try:
        if pa.types.is_dictionary(column.type):
            whole = _whole(column)
            used = whole.indices.dictionary_encode(null_encoding="encode")
            return view(used.indices), _plain(whole.dictionary).take(used.dictionary)
        if isinstance(column.type, pa.BaseExtensionType):
            column = pa.chunked_array([_whole(column).storage])
        if pa.types.is_null(column.type):
            column = column.cast(pa.string())
        coded = _whole(column.dictionary_encode(null_encoding="encode"))
    except pa.ArrowNotImplementedError as error:
        raise InputError(
            f"Column {name!r} holds {column.type}, which cannot serve as labels. "
            "Convert it to text, or name another."
        ) from error
    return view(coded.indices), _plain(coded.dictionary)


def _plain(values: pa.Array) -> pa.Array:
    text = values.type in (pa.string(), pa.string_view())
    return values.cast(pa.large_string()) if text else values


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _too_many(name: str) -> InputError:
    return InputError(
        f"Column {name!r} has more than {MOST_LABELS:,} different values, too many for labels. "
        "Name a column with a few, or group its values first."
    )
