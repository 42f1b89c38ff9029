"""Putting stored tables into a DuckDB connection, so that a query needs no access to files."""

import glob
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import msgspec
import pyarrow as pa
from msgspec import inspect

from truelift.document import Check, Headline, Trend
from truelift.store.catalog import Findings, Statistics, Table, Units
from truelift.store.manifest import RESULT, STATISTICS, damaged

_SHAPES = {"checks": Check, "trends": Trend, "headlines": Headline}
_SCALARS = {inspect.FloatType: "DOUBLE", inspect.IntType: "BIGINT", inspect.BoolType: "BOOLEAN"}


@dataclass
class Loader:
    """Defines each table as a view of data that is loaded once, out of sight."""

    connection: duckdb.DuckDBPyConnection
    _loaded: dict[Path, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.connection.execute("CREATE SCHEMA stored")

    def define(self, table: Table, folder: Path) -> None:
        try:
            match table.source:
                case Statistics() as source:
                    select = self._statistics(source, folder / STATISTICS)
                case Findings(key):
                    select = self._findings(key, folder / RESULT)
                case Units() as source:
                    select = self._units(source, folder)
            self.connection.execute(f'CREATE VIEW "{table.name}" AS {select}')
        except (OSError, KeyError, msgspec.DecodeError, duckdb.Error, pa.ArrowException) as error:
            raise damaged(folder, str(error).partition("\n")[0]) from error

    def names(self, names: list[str]) -> str:
        """A SELECT that gives the names."""
        select = "SELECT unnest(from_json(?, '[\"VARCHAR\"]')) AS name"
        return f"FROM {self._load(Path(), select, msgspec.json.encode(names).decode())}"

    def _statistics(self, source: Statistics, path: Path) -> str:
        if path not in self._loaded:
            select = "FROM read_parquet(?, hive_partitioning = false)"
            self._load(path, select, glob.escape(str(path)))
        window = f" AND window_index = {source.window_index}" if source.window_index else ""
        return f"FROM {self._loaded[path]} WHERE period = '{source.period}'{window}"

    def _findings(self, key: str, path: Path) -> str:
        entries = msgspec.json.decode(path.read_bytes(), type=dict[str, msgspec.Raw])[key]
        structure = msgspec.json.encode([_structure(inspect.type_info(_SHAPES[key]))]).decode()
        select = f"SELECT entry.* FROM (SELECT unnest(from_json(?, '{structure}')) AS entry)"
        return f"FROM {self._load(path / key, select, bytes(entries).decode())}"

    def _load(self, source: Path, select: str, parameter: str) -> str:
        name = f"stored.part_{len(self._loaded)}"
        self.connection.execute(f"CREATE TABLE {name} AS {select}", [parameter])
        self._loaded[source] = name
        return name

    def _units(self, source: Units, folder: Path) -> str:
        windows = defaultdict(list)
        for index, file in sorted(source.files):
            windows[index].append(f"FROM {self._scan(folder / file)}")
        selects = {index: _side_by_side(scans) for index, scans in windows.items()}
        if source.shape != "view":
            return selects.popitem()[1]
        return " UNION ALL BY NAME ".join(
            f"SELECT *, {index} AS window_index FROM ({select})"
            for index, select in selects.items()
        )

    def _scan(self, path: Path) -> str:
        """These can be large, so Arrow streams them when the query runs."""
        from pyarrow import dataset

        if path not in self._loaded:
            name = f"stored_units_{len(self._loaded)}"
            self.connection.register(name, dataset.dataset(path, format="parquet"))
            self._loaded[path] = name
        return self._loaded[path]


def _side_by_side(scans: list[str]) -> str:
    """One row per unit, with the columns of every source."""
    if len(scans) == 1:
        return scans[0]
    return (
        "SELECT analysis_id, branch, any_value(COLUMNS(* EXCLUDE (analysis_id, branch))) "
        f"FROM ({' UNION ALL BY NAME '.join(scans)}) GROUP BY analysis_id, branch"
    )


def _structure(shape: inspect.Type) -> Any:
    """A type of the result document, as `from_json` wants it described."""
    match shape:
        case inspect.TypedDictType(fields=fields):
            return {field.name: _structure(field.type) for field in fields}
        case inspect.ListType(item_type=item):
            return [_structure(item)]
        case inspect.UnionType(types=types):
            return _structure(next(t for t in types if not isinstance(t, inspect.NoneType)))
    return _SCALARS.get(type(shape), "VARCHAR")
