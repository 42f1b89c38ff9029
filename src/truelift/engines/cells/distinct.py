"""Exact distinct counts for many windows, from one sort of the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Ints
from truelift.errors import EngineError
from truelift.plan.study import Span
from truelift.threads import for_each, in_threads, slices

PIECE_ROWS = 1 << 17


def count_distinct(
    rows: list[tuple[Ints, pa.Array]], bins: Sequence[Span], spans: Sequence[Span], cells: Any
) -> None:
    """Fill cells [spans, units] from pieces of rows: each row's place in [bins, units], and value.

    Sorted by unit, value and bin, a row is new to a window unless the row before it has the same
    unit and value and lies in that window too.
    """
    units, bin_bits = cells.shape[1], len(bins).bit_length()
    keys, value_bits = _sorted_keys(rows, units, bin_bits)
    layers = _layers(bins, spans)

    def count(piece: slice) -> tuple[int, Any]:
        now = keys[piece]
        before = keys[piece.start - 1 : piece.stop - 1] if piece.start else np.append(-1, now[:-1])
        mask = (1 << bin_bits) - 1
        previous = np.where((now ^ before) >> bin_bits == 0, before & mask, len(bins))
        slot, current = now >> (value_bits + bin_bits), now & mask
        first, width = int(slot[0]), int(slot[-1] - slot[0]) + 1
        slot -= first
        found = np.zeros((len(spans) + 1) * width, np.intp)
        for layer in layers:
            window = layer.take(current)
            window[window == layer.take(previous)] = len(spans)
            found += np.bincount(window * width + slot, minlength=len(found))
        return first, found.reshape(-1, width)[:-1].astype(cells.dtype)

    for first, found in in_threads(count, slices(len(keys), PIECE_ROWS)):
        cells[:, first : first + found.shape[1]] += found


def _sorted_keys(rows: list[tuple[Ints, pa.Array]], units: int, bin_bits: int) -> tuple[Ints, int]:
    """Each row's unit, value and bin in one integer, and how many bits the value takes."""
    coded = pa.chunked_array([values for _, values in rows]).dictionary_encode().combine_chunks()
    value_bits = len(coded.dictionary).bit_length()
    if units.bit_length() + value_bits + bin_bits > 63:
        raise EngineError("Too many distinct values to count at once. Set a lower memory limit.")
    codes = coded.indices.fill_null(-1).to_numpy()
    keys = np.empty(len(codes), np.int64)
    ends = np.cumsum([len(places) for places, _ in rows]).tolist()

    def pack(index: int) -> None:
        place = slice(ends[index] - len(rows[index][0]), ends[index])
        bins = rows[index][0] // units
        slots = rows[index][0] - bins * units
        keys[place] = (slots << value_bits | codes[place]) << bin_bits | bins  # negative for null

    for_each(pack, range(len(rows)))
    rows.clear()
    keys.sort()
    return keys[keys.searchsorted(0) :], value_bits


def _layers(bins: Sequence[Span], spans: Sequence[Span]) -> list[Ints]:
    """Tables from bin to window, over windows that do not overlap. `len(spans)` is no window."""
    layers: list[Ints] = []
    for index, (first, last) in enumerate(spans):
        inside = [at for at, (start, end) in enumerate(bins) if first <= start and end <= last]
        layer = next((each for each in layers if (each[inside] == len(spans)).all()), None)
        if layer is None:
            layers.append(layer := np.full(len(bins) + 1, len(spans)))
        layer[inside] = index
    return layers
