"""Writes a tree as SQL with the same meaning on each engine."""

from collections.abc import Mapping
from types import MappingProxyType

from sqlglot import exp

from truelift.sql.parse import clear_errors
from truelift.sql.tables import replace_tables, table_names

__all__ = ["render", "table_names"]


def render(tree: exp.Expr, engine: str, tables: Mapping[str, str] = MappingProxyType({})) -> str:
    tree = tree.copy()
    replace_tables(tree, tables)
    with clear_errors():
        return tree.sql(engine)
