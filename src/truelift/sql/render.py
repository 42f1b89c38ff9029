"""Writes a tree as SQL with the same meaning on each engine."""

from collections.abc import Mapping
from functools import cache
from types import MappingProxyType

from sqlglot import Dialect, exp
from sqlglot.tokenizer_core import TokenType

from truelift.sql.calls import rewrite, written_name
from truelift.sql.parse import clear_errors
from truelift.sql.rules import aggregates, dates, nested, numbers, text
from truelift.sql.tables import replace_tables, table_names
from truelift.sql.writer import Writer

__all__ = ["render", "table_names"]

_RULES = {**aggregates.RULES, **dates.RULES, **nested.RULES, **numbers.RULES, **text.RULES}
# Known without asking the engine. Some are syntax, which it does not list.
_EVERYWHERE = (exp.Abs, exp.Avg, exp.Coalesce, exp.Count, exp.Exists, exp.Nullif, exp.Sum)


def render(tree: exp.Expr, engine: str, tables: Mapping[str, str] = MappingProxyType({})) -> str:
    """`tables` maps names in the SQL, in any quoting or case, to the text that replaces them."""
    writer = Writer(engine)

    def translate(node: exp.Expr) -> exp.Expr | None:
        rule = _RULES.get(type(node))
        replacement = rule(node, writer) if rule else None
        if replacement is None and isinstance(node, exp.Func) and writer.is_foreign(node):
            _require_translation(node, writer)
        return exp.Var(this=replacement) if isinstance(replacement, str) else replacement

    with clear_errors():
        tree = tree.copy()
        replace_tables(tree, tables)
        if engine != "duckdb":
            tree = rewrite(tree, aggregates.mask_filter)
        sql = writer.text(rewrite(tree, translate))
        tokens = Dialect.get_or_raise(engine).tokenize(sql) if ";" in sql else []
    if any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise writer.untranslatable("Text with a semicolon in this place")
    return sql


def _require_translation(call: exp.Func, writer: Writer) -> None:
    is_unknown = isinstance(call, exp.Anonymous | exp.AnonymousAggFunc)
    if is_unknown or (writer.engine == "duckdb" and not _duckdb_has(call)):
        name = written_name(call) if is_unknown else call.meta.get("name", call.sql_name())
        raise writer.untranslatable(f"The function {name[:200]}")


def _duckdb_has(call: exp.Func) -> bool:
    """sqlglot writes a function that it has no translation for under its own name."""
    generator = Dialect.get_or_raise("duckdb").generator_class
    is_translated = type(call) in generator.TRANSFORMS or hasattr(generator, f"{call.key}_sql")
    return is_translated or isinstance(call, _EVERYWHERE) or written_name(call) in _duckdb_names()


@cache
def _duckdb_names() -> frozenset[str]:
    import duckdb

    with duckdb.connect() as connection:
        rows = connection.sql("SELECT DISTINCT function_name FROM duckdb_functions()").fetchall()
    return frozenset(name for (name,) in rows)
