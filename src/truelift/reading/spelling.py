"""Chooses how to read a column: by the first of several spellings that fits every cell."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from truelift.errors import InputError
from truelift.reading import cells

TRIAL_ROWS = 64
CHUNK_ROWS = 1 << 19


class MisfitError(Exception):
    """Some cell is not written in the spelling that was tried."""


@dataclass(frozen=True)
class Spelling:
    """One way in which values are written.

    `read` converts cells, always to the same type, or raises `MisfitError`. A spelling with a
    `doubt` fits cells that can be read in two ways. A column that ends up with it is refused:
    `read` gives null for the cells that are clear, and the first of the others is shown.
    """

    read: Callable[[pa.Array], pa.Array]
    doubt: str | None = None


def stored_as(kind: pa.DataType) -> Spelling:
    """A spelling for cells that have this type already."""

    def unchanged(column: pa.Array) -> pa.Array:
        if column.type != kind:
            raise MisfitError
        return column

    return Spelling(unchanged)


def in_doubt(read: Callable[[pa.Array], pa.Array], doubt: str, refuse: bool) -> Spelling:
    """A spelling for cells that can be read in two ways: they are refused, or else left as text."""

    def as_text(column: pa.Array) -> pa.Array:
        read(column)
        return cells.to_text(column)

    return Spelling(read, doubt) if refuse else Spelling(as_text)


class ColumnReader:
    """Reads one column, piece by piece, moving on to later spellings as cells rule others out."""

    def __init__(self, name: str, spellings: Sequence[Spelling], wanted: str = "a value") -> None:
        self.name = name
        self.spellings = spellings
        self.wanted = wanted
        self.position = 0

    def read(self, chunks: Sequence[pa.Array], rows_before: int = 0) -> pa.ChunkedArray:
        """The chunks in the first remaining spelling that fits them all. There is at least one."""
        first = self.position
        for self.position in range(first, len(self.spellings)):  # noqa: B020
            converted = _try_chunks(self.spellings[self.position], chunks)
            if converted is not None:
                return converted
        rows = max(_rows_that_fit(spelling, chunks) for spelling in self.spellings[first:])
        raise InputError(
            f"{self._cell(chunks, rows, rows_before)}, which is not {self.wanted}. "
            "Correct the cell or leave it empty."
        )

    def doubt(self, converted: pa.ChunkedArray, rows_before: int = 0) -> InputError | None:
        """The refusal of the column that `read` just gave, unless later rows settle it."""
        doubt = self.spellings[self.position].doubt
        if doubt is None or converted.null_count == len(converted):
            return None
        row = converted.is_valid().to_pylist().index(True)
        return InputError(f"{self._cell(converted.chunks, row, rows_before)}, which {doubt}")

    def read_whole(self, chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
        """Like `read`, for a column that has no further rows."""
        converted = self.read(chunks)
        if error := self.doubt(converted):
            raise error
        return converted

    def _cell(self, chunks: Sequence[pa.Array], row: int, rows_before: int) -> str:
        at = row
        for chunk in chunks:
            if at < len(chunk):
                break
            at -= len(chunk)
        value = str(chunk[at].as_py())[:80]
        return f"Row {rows_before + row + 1:,} of the column {self.name!r} holds {value!r}"


def chunks_of(column: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    """A column in one or more chunks of moderate size."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    slices = [
        chunk.slice(start, CHUNK_ROWS)
        for chunk in chunks
        for start in range(0, len(chunk), CHUNK_ROWS)
    ]
    return slices or [pa.nulls(0, column.type)]


def _try_chunks(spelling: Spelling, chunks: Sequence[pa.Array]) -> pa.ChunkedArray | None:
    if _try(spelling, chunks[0].slice(0, TRIAL_ROWS)) is None:
        return None
    if len(chunks) == 1:
        converted = _try(spelling, chunks[0])
        return None if converted is None else pa.chunked_array([converted])
    results = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for converted in pool.map(partial(_try, spelling), chunks):
            if converted is None:
                pool.shutdown(cancel_futures=True)
                return None
            results.append(converted)
    return pa.chunked_array(results)


def _try(spelling: Spelling, chunk: pa.Array) -> pa.Array | None:
    try:
        return spelling.read(chunk)
    except (MisfitError, pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _rows_that_fit(spelling: Spelling, chunks: Sequence[pa.Array]) -> int:
    rows = 0
    for chunk in chunks:
        if _try(spelling, chunk) is None:
            fit, misfit = 0, len(chunk)
            while misfit - fit > 1:
                middle = (fit + misfit) // 2
                if _try(spelling, chunk.slice(0, middle)) is None:
                    misfit = middle
                else:
                    fit = middle
            return rows + fit
        rows += len(chunk)
    return rows
