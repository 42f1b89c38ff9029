"""The files of one table: matches their columns by name, and gives their cells as stored."""

import csv
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from truelift.errors import InputError
from truelift.reading import cells
from truelift.reading.names import match_name
from truelift.reading.paths import File, PathLike, find_files
from truelift.reading.source import Role, Source
from truelift.reading.spelling import chunks_of

Piece = dict[str, list[pa.Array]]


class Dataset:
    """One or more files that together hold a table."""

    def __init__(self, path: PathLike, expected: Sequence[str], every_name: bool) -> None:
        self._sources = [(file, _open(file, expected, every_name)) for file in find_files(path)]
        self.names: list[str] = []
        for file, source in self._sources:
            known = list(self.names)
            own = [*_numbered(source.names), *(key for key in file.keys if key not in source.names)]
            self.names += [name for name in own if name and match_name(name, known) is None]

    @property
    def decimal(self) -> str | None:
        """The decimal mark, if the files agree on one."""
        marks = {source.decimal for _, source in self._sources}
        return marks.pop() if len(marks) == 1 else None

    def stored_type(self, name: str) -> pa.DataType | None:
        """A type that holds the column, if every file that has it declares a compatible one."""
        places = [(source, _position(name, source)) for _, source in self._sources]
        kinds = {source.stored_type(at) for source, at in places if at is not None}
        if not kinds or None in kinds:
            return None
        if len(kinds) > 1:  # Arrow would choose a decimal that is too narrow for the integers
            kinds = {pa.float64() if pa.types.is_decimal(kind) else kind for kind in kinds}
        schemas = [pa.schema([(name, kind)]) for kind in kinds]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            return None

    def require_once(self, name: str) -> None:
        """Refuses a name that heads several columns of one file."""
        for file, source in self._sources:
            if source.names.count(name) > 1:
                raise InputError(f"{file.path} has several columns named {name!r}. Rename them.")

    def pieces(self, roles: Mapping[str, Role], stream: bool) -> Iterator[Piece]:
        """The chunks of these columns, for each file or, with `stream`, for each part of one."""
        for file, source in self._sources:
            positions = {name: _position(name, source) for name in roles}
            constants = {
                n: _constant(n, roles[n], file) for n, at in positions.items() if at is None
            }
            wanted = {at: roles[name] for name, at in positions.items() if at is not None}
            with _reading(file):
                for table in source.pieces(wanted or {0: "label"}, stream):
                    stored = dict(zip(wanted, table.columns, strict=False))
                    yield {
                        name: chunks_of(
                            _repeat(constants[name], len(table)) if at is None else stored[at]
                        )
                        for name, at in positions.items()
                    }


def _open(file: File, expected: Sequence[str], every_name: bool) -> Source:
    with _reading(file):
        if file.format == "parquet":
            from truelift.reading.parquet import ParquetSource

            return ParquetSource(file)
        if file.format == "workbook":
            from truelift.reading.workbook import WorkbookSource

            return WorkbookSource(file, expected)
        if file.format == "json":
            from truelift.reading.json_lines import JsonSource

            return JsonSource(file, expected, every_name)
        from truelift.reading.delimited import DelimitedSource

        return DelimitedSource(file, expected)


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except (OSError, csv.Error, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(
            f"Cannot read {file.path}, which may be damaged or cut short: {str(error)[:200]}"
        ) from error


def _numbered(names: list[str]) -> list[str]:
    """The names, with `_2`, `_3` and so on after those that repeat."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 or not name else f"{name}_{seen[name]}")
    return numbered


def _position(name: str, source: Source) -> int | None:
    if name in source.names:
        return source.names.index(name)
    names = _numbered(source.names)
    match = match_name(name, names)
    return None if match is None else names.index(match)


def _constant(name: str, role: Role, file: File) -> str:
    """The value of a column that is not inside the file: its folder's key, or nothing."""
    key = match_name(name, file.keys)
    if key is None and role != "value":
        raise InputError(f"{file.path} has no column {name!r}, unlike the files beside it.")
    return "" if key is None else file.keys[key]


def _repeat(value: str, rows: int) -> pa.Array:
    if not value:
        return pa.nulls(rows, pa.string())
    return cells.texts([value]).take(cells.from_numpy(np.zeros(rows, np.int8), pa.int8()))
