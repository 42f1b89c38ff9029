"""A source's rows as the engine sees them: its name in SQL, and its columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from sqlglot import exp

from truelift.engines.protocol import Engine, Tables, Wanted
from truelift.errors import InputError, QueryError, suggest
from truelift.plan.experiment import Source, Sql
from truelift.reading.names import match_name
from truelift.sql.parse import parse_expression, parse_rows
from truelift.sql.render import render, table_names

NAN = exp.Literal.string("NaN")


@dataclass
class Catalog:
    """The files and frames that SQL may name. Each is attached when it is first needed."""

    engine: Engine
    tables: Tables
    steps: list[str] = field(default_factory=list)  # what was made, as SQL for people to read
    _attached: dict[str, str] = field(default_factory=dict)

    def render(self, tree: exp.Expr, wanted: Wanted = Wanted()) -> str:  # noqa: B008
        for used in table_names(tree):
            if (name := self.find(used)) is not None and name not in self._attached:
                self._attached[name] = self._attach(self.tables[name], wanted)
        return render(tree, self.engine.dialect.name, self._attached)

    def keep(self, sql: str) -> str:
        name = self.engine.keep(sql)
        if name.isidentifier():  # and not the query itself, in brackets
            self.steps.append(f"CREATE TEMPORARY TABLE {name} AS {sql}")
        return name

    def _attach(self, table: Any, wanted: Wanted) -> str:
        name = self.engine.attach(table, wanted)
        self.steps.append(
            f"-- {name} holds the rows of {table if isinstance(table, str) else 'a frame'!r}"
        )
        return name

    def find(self, used: str) -> str | None:
        return next((name for name in self.tables if _plain(name) == _plain(used)), None)

    def open(
        self, source: Source, labels: Iterable[Sql], times: Iterable[Sql], used: set[str] | None
    ) -> "Relation":
        """`used` has the other columns that expressions name; None if any may be needed."""
        label_names = [_named(each) for each in (source.id_column, *labels)]
        time_names = [_named(each) for each in (source.time_column, *times)]
        columns = None if used is None else {*label_names, *time_names, *used}
        table: Any = source.rows
        if isinstance(source.rows, Sql):
            tree = parse_rows(source.rows)
            known = table_names(tree) if isinstance(tree, exp.Table) else []
            table = self.tables.get(self.find(known[0]) or "") if known else None
        if table is None:
            sql = self.render(tree, Wanted(None, label_names, time_names, source.date_order))
        else:
            sql = self._attach(table, Wanted(columns, label_names, time_names, source.date_order))
        try:
            sql, schema = self._in_microseconds(sql)
        except QueryError as error:
            hint = " Map each table's name to a file under [tables]." * ("exist" in str(error))
            raise QueryError(f"The source {source.name!r} cannot be read: {error}{hint}") from None
        alias = tree.name if isinstance(source.rows, Sql) and isinstance(tree, exp.Table) else ""
        return Relation(self, source.name, sql, schema, table is None, {"ds", source.name, alias})

    def _in_microseconds(self, sql: str) -> tuple[str, pa.Schema]:
        """Only DuckDB has zoned times in nanoseconds, and few of its functions take them."""
        schema = self.engine.schema(f"SELECT * FROM {sql} AS ds")
        zoned = (each for each in schema if getattr(each.type, "tz", None))
        names = [self.engine.dialect.name_of(each.name) for each in zoned if each.type.unit == "ns"]
        if not names:
            return sql, schema
        casts = ", ".join(f"CAST({name} AS TIMESTAMPTZ) AS {name}" for name in names)
        query = f"SELECT * REPLACE ({casts}) FROM {sql} AS ds"
        return f"({query})", self.engine.schema(query)


@dataclass(frozen=True)
class Relation:
    catalog: Catalog
    name: str
    sql: str  # goes before `AS ds`
    schema: pa.Schema
    computed: bool  # a query or a table of the engine's, and not a file or frame
    aliases: set[str]  # by which expressions may call it

    def column(self, written: Sql, key: str) -> tuple[str, pa.DataType]:
        """The SQL and type of a configured column, which is a name or an expression."""
        if (name := self.find(_named(written))) is not None:
            return f"ds.{self.catalog.engine.dialect.name_of(name)}", self.schema.field(name).type
        try:
            tree = parse_expression(written)
            if not isinstance(tree, exp.Column) or tree.table:
                sql = self.catalog.render(self.bind(tree, {}))
                return f"({sql})", self.types([sql])[0]
            reason = ""
        except InputError as error:
            reason = f" ({error})" if "(" in written.text or "." in written.text else ""
        raise InputError(
            f"{self.name!r} has no column {written.text!r}{reason}. "
            f"{suggest(written.text, self.schema.names)} Set `{key}` to the right name."
        )

    def find(self, name: str) -> str | None:
        return match_name(name, self.schema.names)

    def types(self, expressions: list[str], join: str = "") -> list[pa.DataType]:
        listed = ", ".join(f"{sql} AS v{index}" for index, sql in enumerate(expressions))
        return self.catalog.engine.schema(f"SELECT {listed} FROM {self.sql} AS ds {join}").types

    def bind(self, tree: exp.Expr, enrollment: Mapping[str, exp.Expr]) -> exp.Expr:
        """The tree with each column spelt as its table has it. `enrollment` has `e`'s columns."""
        root = exp.Paren(this=tree.copy())
        for column in list(root.find_all(exp.Column)):
            if column.is_star:
                continue
            parts = list(column.parts)
            nested = column.find_ancestor(exp.Query, exp.Lambda) is not None
            owner = parts[0].name.lower() if len(parts) > 1 else None
            own = owner in {alias.lower() for alias in self.aliases} and not self.find(
                parts[0].name
            )
            first, *fields = parts[1:] if own or owner in ("e", "ds") else parts
            found = None if owner == "e" else self.find(first.name)
            if found and not own and _may_be_inner(column, parts[0].name):
                parts[0].replace(exp.to_identifier(found, quoted=True))
                continue
            if found:
                node: exp.Expr = exp.column(found, "ds", quoted=True)
            elif first.name.lower() in enrollment and (owner == "e" or not nested):
                node = enrollment[first.name.lower()].copy()
            elif nested or (owner is None and first.name.lower() == "ds"):
                continue
            else:
                names = enrollment if owner == "e" else self.schema.names
                where = "the enrollments" if owner == "e" else repr(self.name)
                raise QueryError(
                    f"There is no column {first.name!r} in {where}. {suggest(first.name, names)}"
                )
            node = exp.Dot.build([node, *(each.copy() for each in fields)]) if fields else node
            if found and not isinstance(column.parent, exp.IsNan):
                node = _nan_as_null(node, _field_type(self.schema.field(found).type, fields))
            column.replace(node)
        return root.this.pop()


def _may_be_inner(node: exp.Expr, name: str) -> bool:
    """Whether a query or lambda around a node may have a name of its own, which comes first."""
    if (scope := node.find_ancestor(exp.Query, exp.Lambda)) is None:
        return False
    own = isinstance(scope, exp.Query) or name.lower() in {
        p.name.lower() for p in scope.expressions
    }
    return own or _may_be_inner(scope, name)


def _field_type(kind: pa.DataType, path: Iterable[exp.Expr]) -> pa.DataType:
    """The type at a path into structs; null where there is no such field."""
    for step in path:
        inner = {each.name.lower(): each.type for each in kind} if pa.types.is_struct(kind) else {}
        kind = inner.get(step.name.lower(), pa.null())
    return kind


def _nan_as_null(column: exp.Expr, kind: pa.DataType) -> exp.Expr:
    """Every engine takes NaN for the largest number, and people mean "missing" by it."""
    if not pa.types.is_floating(kind):
        return column
    nan = exp.cast(NAN, "double" if kind == pa.float64() else "float")
    return exp.Nullif(this=column, expression=nan)


def keeping_nan(tree: exp.Expr) -> exp.Expr:
    """A lone bound column as it is stored, for a reader that skips NaN itself."""
    return tree.this if isinstance(tree, exp.Nullif) and tree.expression.this == NAN else tree


def _named(written: Sql) -> str:
    """A configured column's name, without the quotes that SQL would need around it."""
    text = written.text.strip()
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in '"`' else text


def _plain(name: str) -> str:
    return name.replace("`", "").replace('"', "").casefold()
