"""Resolves data sources: their rows, their columns and their joins."""

import re
from contextlib import suppress
from dataclasses import replace

import sqlglot
from sqlglot import exp

from truelift.config import schema
from truelift.config.entries import Entry, Setting, read_entry
from truelift.config.files import absolute_path
from truelift.config.problems import Origin
from truelift.config.scope import Scope
from truelift.config.templates import string_literal
from truelift.errors import InputError
from truelift.plan.experiment import Source, Sql
from truelift.sql.parse import clear_errors

MAX_JOINED = 16

_TAGGED = {
    "simple": "mozfun.map.get_key(ds.experiments, {slug}) IS NOT NULL",
    "native": "mozfun.map.get_key(ds.experiments, {slug}) IS NOT NULL",
    "glean": "mozfun.map.get_key(ds.ping_info.experiments, {slug}) IS NOT NULL",
    "events_stream": "COALESCE(JSON_VALUE(ds.event_extra, '$.experiment') = {slug}, FALSE)",
}
_JOINS = {"one_to_many": "LEFT JOIN", "many_to_one": "RIGHT JOIN"}


def find_source(
    scope: Scope, named: Setting, section: str = "data_sources", path: tuple[str, ...] = ()
) -> Source | None:
    """The source that a setting names. `path` holds the sources that are joining it."""
    name, subject = named.value, f"{section}.{named.value}"
    if name in path or len(path) >= MAX_JOINED:
        cause = "form a cycle" if name in path else "are nested too deeply"
        scope.problems.error(named.origin, f"The joins {cause}: {' > '.join((*path, name))}.")
        return None
    if subject not in scope.sources:
        entry = scope.catalogs[section].find(name, named.origin, "data source")
        if entry is None:
            return None
        source = build_source(scope, name, entry, "submission_date")
        if source and entry.get("joins"):
            with scope.problems.tolerating(section != "data_sources"):
                source = _with_joins(scope, source, entry, (*path, name))
        if source and section == "data_sources":
            source = replace(source, day0_condition=_day0_condition(scope, entry))
        scope.sources[subject] = source
        scope.origins[subject] = rows_origin(entry)
    return scope.sources[subject]


def build_source(scope: Scope, name: str, entry: Entry, time_name: str) -> Source | None:
    rows = _rows(scope, entry)
    if rows is None:
        return None
    time_column = scope.column(entry, f"{time_name}_column", time_name)
    return Source(name, rows, _id_column(scope, entry), time_column, None, entry.get("date_order"))


def rows_origin(entry: Entry) -> Origin:
    return entry.where("path" if "path" in entry else "from_expression")


def _id_column(scope: Scope, entry: Entry) -> Sql:
    if scope.experiment.get("analysis_unit") == "profile_group_id":
        return scope.column(entry, "group_id_column", "profile_group_id")
    return scope.column(entry, "client_id_column", "client_id")


def _rows(scope: Scope, entry: Entry) -> Sql | str | None:
    if not entry.has_rows:
        with scope.problems.tolerating(entry.has_gaps):
            message = "Say where the rows are: add 'path' or 'from_expression'."
            scope.problems.error(entry.origin, message)
        return None
    if "path" in entry:
        if "from_expression" in entry:
            scope.problems.blocker(entry.origin, "Keep one of 'path' and 'from_expression'.")
        return absolute_path(entry["path"])

    def fill(text: str, dialect: str) -> str:
        text = scope.templates.rows(text, dialect)
        if "{dataset}" in text and "default_dataset" not in entry:
            raise InputError("The SQL uses {dataset}. Set default_dataset beside it.")
        return text.replace("{dataset}", entry.get("default_dataset", "")[:1024])

    with scope.problems.tolerating("{dataset}" in entry.get("from_expression")):
        return scope.sql(entry["from_expression"], "rows", fill)


def _day0_condition(scope: Scope, entry: Entry) -> Sql | None:
    condition = _TAGGED.get(entry.get("experiments_column_type"))
    if condition is None:
        return None
    text = condition.format(slug=string_literal(scope.templates.slug, "bigquery"))
    origin = replace(entry.where("experiments_column_type"), dialect="bigquery")
    return scope.sql(Setting(text, origin), "condition")


def _with_joins(scope: Scope, source: Source, entry: Entry, path: tuple[str, ...]) -> Source | None:
    dialect = entry.where("joins").dialect
    clauses, parts = [f"truelift_part_0 AS {_quoted(source.name, dialect)}"], [_part(scope, source)]
    for name, written in entry.children("joins").items():
        join = read_entry(written, schema.JOIN, scope.problems)
        other = find_source(scope, Setting(name, written.origin), path=path)
        if other is None:
            return None
        kind = _JOINS.get(join.get("relationship"), "JOIN")
        condition = _join_condition(source, other, join, dialect)
        clauses.append(f"{kind} truelift_part_{len(parts)} AS {_quoted(name, dialect)} {condition}")
        parts.append(_part(scope, other))
        if sum(map(_table_count, parts)) > MAX_JOINED:
            scope.problems.error(written.origin, f"At most {MAX_JOINED} sources can be joined.")
            return None
    joined = scope.sql(Setting(f"SELECT * FROM {' '.join(clauses)}", entry.where("joins")), "rows")
    named = tuple((f"truelift_part_{index}", part) for index, part in enumerate(parts))
    return replace(source, rows=replace(joined, parts=named)) if joined else None


def _part(scope: Scope, source: Source) -> Sql:
    """A source's rows as SQL. A file becomes an entry of the experiment's tables."""
    if isinstance(source.rows, Sql):
        return source.rows
    name = f"truelift_file_{len(scope.tables)}"
    scope.tables[name] = source.rows
    return Sql(name)


def _table_count(sql: Sql) -> int:
    return sum(_table_count(part) for _, part in sql.parts) or 1


def _join_condition(left: Source, right: Source, join: Entry, dialect: str) -> str:
    if "on_expression" in join:
        return f"ON ({join.get('on_expression')}\n)"
    pairs = [(left.id_column, right.id_column), (left.time_column, right.time_column)]
    if all(ours.text == theirs.text and ours.text.isidentifier() for ours, theirs in pairs):
        return f"USING ({', '.join(ours.text for ours, _ in pairs)})"
    return "ON " + " AND ".join(
        f"{_qualified(ours, left.name, dialect)} = {_qualified(theirs, right.name, dialect)}"
        for ours, theirs in pairs
    )


def _qualified(column: Sql, table: str, dialect: str) -> str:
    """A column's name or expression, as seen from outside its table."""
    if not re.fullmatch(r"[\w ]+", column.text):
        with suppress(InputError), clear_errors():
            holder = exp.Paren(this=sqlglot.parse_one(column.text, read=column.dialect))
            for node in list(holder.find_all(exp.Column)):
                node.replace(exp.Dot.build([exp.to_identifier(table), *node.parts]))
            return holder.sql(dialect)
    return f"{_quoted(table, dialect)}.{_quoted(column.text, dialect)}"


def _quoted(name: str, dialect: str) -> str:
    return exp.to_identifier(name).sql(dialect)
