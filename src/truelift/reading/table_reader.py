"""Gives each column of a dataset the one type that fits all its rows."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa

from truelift.errors import InputError
from truelift.reading import cells, numbers
from truelift.reading.dataset import Dataset, Piece
from truelift.reading.identifiers import label_spellings
from truelift.reading.names import require_name
from truelift.reading.paths import PathLike
from truelift.reading.source import RereadError, Role
from truelift.reading.spelling import ColumnReader, MisfitError, Spelling, stored_as
from truelift.reading.times import KINDS, WANTED, date_spellings, time_spellings

KEPT_BYTES = 1 << 28  # up to this size, a table that is streamed is read only once


class TableReader:
    """Reads some columns of a file, folder or glob."""

    def __init__(
        self,
        path: PathLike,
        columns: Iterable[str] | None,
        labels: Iterable[str],
        times: Iterable[str],
        date_order: str | None,
    ) -> None:
        self._where, self._date_order = os.fspath(path), date_order
        asked: dict[str, Role] = dict.fromkeys(columns or (), "value")
        asked |= dict.fromkeys(labels, "label")
        asked |= dict.fromkeys(times, "time")
        self._dataset = Dataset(path, list(asked), every_name=columns is None)
        self._origins = {n: require_name(n, self._dataset.names, self._where) for n in asked}
        for origin in self._origins.values():
            self._dataset.require_once(origin)
        self._asked = set(asked)
        if columns is None or not asked:
            self._origins = _with_the_rest(self._origins, self._dataset.names)
        self._roles: dict[str, Role] = {name: asked.get(name, "value") for name in self._origins}

    def read(self, rows: int | None = None) -> pa.Table:
        """The whole table, or else about its first `rows`, typed as if there were no others."""
        while True:
            try:
                pieces = list(self._pieces(stream=False)) if rows is None else self._first(rows)
            except RereadError:
                continue
            whole = {name: [c for piece in pieces for c in piece[name]] for name in self._roles}
            del pieces
            readers = self._readers()
            table = self._convert(whole, readers, 0)
            self._refuse(self._doubts(table, readers, 0))
            return table

    def stream(self) -> Iterator[pa.Table]:
        """The table in pieces. A first pass settles the types, unless the files declare them."""
        readers = self._readers()
        if any(len(reader.spellings) > 1 for reader in readers.values()):
            readers, tables = self._survey()
            if tables is not None:
                yield from tables
                return
        for piece in self._pieces(stream=True):
            yield self._convert(piece, readers, 0)

    def _first(self, rows: int) -> list[Piece]:
        pieces = []
        for piece in self._pieces(stream=True):
            pieces.append(piece)
            rows -= sum(map(len, next(iter(piece.values()))))
            if rows <= 0:
                break
        return pieces

    def _survey(self) -> tuple[dict[str, ColumnReader], list[pa.Table] | None]:
        """Readers that fit every row, and the pieces if they are small enough to keep."""
        readers = self._readers()
        while True:
            tables: list[pa.Table] = []
            doubts: dict[str, InputError] = {}
            rows = size = 0
            choices = set()
            try:
                for piece in self._pieces(stream=True):
                    table = self._convert(piece, readers, rows)
                    choices.add(tuple(reader.position for reader in readers.values()))
                    doubts = self._doubts(table, readers, rows, known=doubts) | doubts
                    rows, size = rows + len(table), size + table.get_total_buffer_size()
                    tables = [*tables, table] if size <= KEPT_BYTES else []
            except RereadError:
                readers = self._readers()
                continue
            if len(choices) == 1:  # or else the earlier pieces have yet to fit the later choice
                self._refuse(doubts)
                return readers, tables or None

    def _pieces(self, stream: bool) -> Iterator[Piece]:
        """The cells as stored, in at least one piece."""
        by_priority = sorted(self._roles.items(), key=lambda item: item[1] == "label")
        roles = {self._origins[name]: role for name, role in by_priority}
        empty = True
        for piece in self._dataset.pieces(roles, stream):
            empty = False
            yield {name: piece[origin] for name, origin in self._origins.items()}
        if empty:
            yield {name: [pa.nulls(0, pa.string())] for name in self._origins}

    def _readers(self) -> dict[str, ColumnReader]:
        return {
            name: ColumnReader(name, self._spellings(name), WANTED if role == "time" else "a label")
            for name, role in self._roles.items()
        }

    def _spellings(self, name: str) -> list[Spelling]:
        stored = self._dataset.stored_type(self._origins[name])
        if self._roles[name] == "label":
            return label_spellings()
        if self._roles[name] == "time":
            return time_spellings(stored or pa.string(), self._date_order)
        if stored is not None:
            return [Spelling(partial(cells.cast, stored))]
        parsed = map(stored_as, (pa.int64(), pa.float64(), pa.bool_(), *KINDS))
        numeric = numbers.number_spellings(self._dataset.decimal, refuse=name in self._asked)
        dates = date_spellings(self._date_order, refuse=False)
        return [
            *parsed,
            *numeric,
            Spelling(numbers.truths),
            Spelling(_versions),
            *dates,
            Spelling(cells.to_text),
        ]

    def _convert(self, piece: Piece, readers: dict[str, ColumnReader], before: int) -> pa.Table:
        try:
            columns = [reader.read(piece.pop(name), before) for name, reader in readers.items()]
        except InputError as error:
            raise InputError(f"{self._where}: {error}") from None
        return pa.Table.from_arrays(columns, list(readers))

    def _doubts(
        self,
        table: pa.Table,
        readers: dict[str, ColumnReader],
        before: int,
        known: Iterable[str] = (),
    ) -> dict[str, InputError]:
        found = {n: readers[n].doubt(table[n], before) for n in readers if n not in known}
        return {name: error for name, error in found.items() if error}

    def _refuse(self, doubts: dict[str, InputError]) -> None:
        for error in doubts.values():
            raise InputError(f"{self._where}: {error}")


def _versions(column: pa.Array) -> pa.Array:
    """Text such as 17.4.10, which is a date only in a column that is named as a time."""
    if not cells.all_match(numbers.values_in(column), r"\d+\.\d+\.\d\d?"):
        raise MisfitError
    return cells.to_text(column)


def _with_the_rest(origins: dict[str, str], names: list[str]) -> dict[str, str]:
    """Every column in the order of the file, under the names asked for where there are any."""
    return {
        name: origin
        for origin in names
        for name in [asked for asked, found in origins.items() if found == origin] or [origin]
    }
