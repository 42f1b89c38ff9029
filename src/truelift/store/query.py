"""SQL over every experiment stored under a folder."""

import os
import re
import tempfile
from datetime import date, time
from decimal import Decimal
from math import isfinite
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from truelift.errors import InputError, StorageError, TrueliftError
from truelift.store.catalog import Catalog
from truelift.store.loading import Loader

LONGEST_QUERY = 1_000_000  # characters
LONGEST_NAME = 1_000
TRIES = 20  # a query starts again if a run replaces results that it reads
READ_ONLY = "A query is one SELECT statement, which reads the stored results and nothing else."
SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}

_SHOW_TABLES = re.compile(r"\A\s*SHOW\s+TABLES[\s;]*\Z|(?<=FROM \()SHOW TABLES(?=\))", re.I)
_LISTS_TABLES = re.compile(
    r"\bSHOW\s+(ALL\s+)?TABLES\b|\binformation_schema\b|\b(sqlite_master|sqlite_schema)\b"
    r"|\b(duckdb|pg)_(tables|views|columns)\b",
    re.I,
)
_MISSING_TABLE = re.compile(r"Table with name (.*) does not exist")
_STARTS_WITH_DIGIT = re.compile(r"\b(?:FROM|JOIN)\s+(\d\w*)", re.I)


def query(sql: str, out: str | os.PathLike[str]) -> pa.Table:
    """The rows of one statement that only reads. Only the experiments that it names are opened."""
    for _ in range(TRIES):
        catalog = Catalog.of(Path(out).absolute())
        try:
            rows = _run(sql, catalog)
        except TrueliftError:
            if not catalog.is_stale():
                raise
        else:
            if not catalog.is_stale():
                return rows
    raise StorageError(f"The results in {out} kept changing during the query. Try again.")


def _run(sql: str, catalog: Catalog) -> pa.Table:
    with (
        tempfile.TemporaryDirectory(prefix="truelift-") as spill,
        duckdb.connect(config={**SETTINGS, "temp_directory": spill}) as connection,
    ):
        _check_statement(sql, connection)
        loader = Loader(connection)
        if _SHOW_TABLES.search(sql):  # answered from the manifests, without opening any table
            sql = _SHOW_TABLES.sub(loader.names(catalog.names()), sql)
        unreadable = _define_tables(sql, catalog, loader)
        connection.execute(
            "SET enable_progress_bar = false; SET enable_external_access = false; "
            "SET lock_configuration = true; BEGIN TRANSACTION READ ONLY"
        )
        try:
            return connection.sql(sql).to_arrow_table()
        except (duckdb.PermissionException, duckdb.TransactionException) as error:
            raise InputError(READ_ONLY) from error
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            if missing := _MISSING_TABLE.search(str(error)):
                name = missing[1]
                raise unreadable.get(name.lower()) or catalog.why_missing(name) from error
            raise InputError(f"The query failed. {error}") from error


def _check_statement(sql: str, connection: duckdb.DuckDBPyConnection) -> None:
    if len(sql) > LONGEST_QUERY:
        raise InputError(f"The query is longer than {LONGEST_QUERY:,} characters. Shorten it.")
    if re.search("[\0\ud800-\udfff]", sql):
        raise InputError("The query holds bytes that are not text. Write it in UTF-8.")
    try:
        statements = connection.extract_statements(sql)
    except duckdb.Error as error:
        found = _STARTS_WITH_DIGIT.search(sql)
        hint = f'\nQuote a name that starts with a digit: "{found[1]}".' if found else ""
        raise InputError(f"The query is not valid SQL. {error}{hint}") from error
    kinds = [statement.type.name for statement in statements]
    # DuckDB runs a PIVOT in several steps. The connection cannot write, whatever they are.
    if kinds != ["SELECT"] and not (kinds == ["MULTI"] and "pivot" in sql.lower()):
        raise InputError(READ_ONLY)


def _define_tables(sql: str, catalog: Catalog, loader: Loader) -> dict[str, StorageError]:
    """Define what any word of the query names. Damage counts only if the table is then used."""
    words = catalog.names() if _LISTS_TABLES.search(sql) else re.findall(r"\w+", sql)
    unreadable = {}
    for word in dict.fromkeys(word.lower() for word in words if len(word) <= LONGEST_NAME):
        if table := catalog.find(word):
            try:
                loader.define(table, catalog.folder(table.slug))
            except StorageError as error:
                unreadable[word] = error
    return unreadable


def to_rows(table: pa.Table) -> list[dict[str, Any]]:
    """Rows as strict JSON. A repeated column name gets a number, so that no column is lost."""
    names: list[str] = []
    for wanted in table.column_names:
        name, number = wanted, 0
        while name in names or (number and name in table.column_names):
            number += 1
            name = f"{wanted}_{number}"
        names.append(name)
    try:
        columns = [list(map(_strict, column.to_pylist())) for column in table.columns]
    except (OverflowError, ValueError) as error:
        raise InputError(f"A value has no JSON form ({error}). Cast it to VARCHAR.") from error
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _strict(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if isfinite(value) else None
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case dict():
            return {key: _strict(item) for key, item in value.items()}
        case pa.MonthDayNano():
            return {"months": value.months, "days": value.days, "seconds": value.nanoseconds / 1e9}
        case list() | tuple():
            return [_strict(item) for item in value]
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.hex()
    return str(value)
