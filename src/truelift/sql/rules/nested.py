"""Lists, maps, structs and histograms."""

from sqlglot import exp

from truelift.sql.calls import Portable, dialect_of
from truelift.sql.writer import Replacement, Rules, Writer


def _entries(pairs: exp.Expr, writer: Writer) -> str:
    """Key/value pairs in the form that the engine's spellings take."""
    is_ready = pairs.unnest().meta.get("is_entries")
    return writer.operand(pairs) if is_ready else writer.spell("entries", pairs)


def _portable(node: Portable, writer: Writer) -> Replacement:
    first, *rest = node.expressions
    if node.name == "total_from":
        kept = writer.spell("entries_from", _entries(first, writer), *rest)
        return writer.spell("total", kept)
    if node.name in ("lookup", "total"):
        return writer.spell(node.name, _entries(first, writer), *rest)
    text = exp.Var(this=writer.spell(node.name, first, *rest))
    text.meta["is_entries"] = node.name == "histogram_values"
    return text


def _element(node: exp.Bracket, writer: Writer) -> Replacement:
    index = node.expressions[0]
    if not writer.is_foreign(node) or index.is_string or isinstance(index, exp.Slice):
        return None
    position = writer.operand(index)
    if dialect_of(node) != "duckdb":  # only DuckDB counts back from the end
        first = 1 if dialect_of(node) == "postgres" else node.args.get("offset") or 0
        position = f"GREATEST({position} + {1 - first}, 0)"
    return writer.spell("element", f"({writer.text(node.this)})", position)


def _field(node: exp.Dot, writer: Writer) -> Replacement:
    """PostgreSQL reads `a.b.c` as a column of a schema's table, unless it has parentheses."""
    is_name = isinstance(node.this, exp.Identifier) or isinstance(node.parent, exp.Table)
    is_field = isinstance(node.expression, exp.Identifier) and not is_name
    if is_field and (writer.engine == "postgres" or isinstance(node.this, exp.Var)):
        return f"({writer.text(node.this)}).{writer.text(node.expression)}"
    return None


def _column(node: exp.Column, writer: Writer) -> Replacement:
    if writer.engine != "postgres" or len(node.parts) < 3:
        return None
    select = node.parent_select
    if select and any(table.db == node.db for table in select.find_all(exp.Table)):
        return None
    table, column, *fields = map(writer.text, node.parts)
    return ".".join([f"({table}.{column})", *fields])


def _in(node: exp.In, writer: Writer) -> Replacement:
    unnest = node.args.get("unnest")
    if unnest is not None and writer.engine == "spark":
        return writer.spell("contains", unnest.expressions[0], node.this)
    return None


def _unnest(node: exp.Unnest, writer: Writer) -> Replacement:
    """BigQuery's UNNEST in a FROM clause, which also makes columns of a struct's fields."""
    parent = node.parent
    if dialect_of(node) != "bigquery" or not isinstance(parent, exp.From | exp.Join):
        return None
    if isinstance(parent, exp.Join) and parent.kind != "CROSS" and not parent.args.get("on"):
        parent.set(*(("on", exp.true()) if parent.side or parent.kind else ("kind", "CROSS")))
    alias, offset = node.args.get("alias"), node.args.get("offset")
    name = writer.text(alias.columns[0]) if alias and alias.columns else ""
    position = writer.text(offset) if isinstance(offset, exp.Identifier) else ""
    write = {"duckdb": _on_duckdb, "spark": _on_spark, "postgres": _on_postgres}[writer.engine]
    text = write(node.expressions[0], name, position, writer)
    return f"LATERAL {text}" if isinstance(parent, exp.Join) else text


def _on_duckdb(items: exp.Expr, name: str, position: str, writer: Writer) -> str:
    columns = [f"UNNEST(_items) AS {name}"] * bool(name) + ["UNNEST(_items, max_depth := 2)"]
    columns += [f"GENERATE_SUBSCRIPTS(_items, 1) - 1 AS {position}"] * bool(position)
    rows = f"(SELECT {', '.join(columns)} FROM (SELECT {_entries(items, writer)} AS _items))"
    return f"{rows} AS {name}" if name else rows


def _on_spark(items: exp.Expr, name: str, position: str, writer: Writer) -> str:
    if position:
        return f"(SELECT POSEXPLODE({writer.text(items)}) AS ({position}, {name or '_item'}))"
    if name:
        return f"(SELECT EXPLODE({writer.text(items)}) AS {name})"
    return f"(SELECT INLINE({writer.text(items)}))"


def _on_postgres(items: exp.Expr, name: str, position: str, writer: Writer) -> str:
    rows, table = _entries(items, writer), name or "_item"
    if not position:
        return f"{rows} AS {table}"
    numbered = f"{rows} WITH ORDINALITY AS _items(_item, _number)"
    return f"(SELECT _item AS {table}, _number - 1 AS {position} FROM {numbered}) AS {table}"


RULES: Rules = {
    Portable: _portable,
    exp.Bracket: _element,
    exp.Dot: _field,
    exp.Column: _column,
    exp.In: _in,
    exp.Unnest: _unnest,
}
