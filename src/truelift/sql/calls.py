"""Function calls: their names as written, and a short way to build trees."""

from functools import cache

import sqlglot
from sqlglot import exp


def written_name(call: exp.Expr) -> str:
    """A call's name in lower case, with its dataset: `mozfun.map.get_key`."""
    if not isinstance(call, exp.Anonymous | exp.AnonymousAggFunc):
        return (call.sql_name() if isinstance(call, exp.Func) else call.key).lower()
    parent = call.parent
    if isinstance(parent, exp.Dot) and parent.expression is call:
        if prefix := dotted_name(parent.this):
            return f"{prefix}.{call.name}".lower()
    return call.name.lower()


def dotted_name(node: exp.Expr) -> str | None:
    """`a.b.c` for a chain of plain names, else None."""
    if isinstance(node, exp.Identifier):
        return node.name
    if isinstance(node, exp.Column):
        return ".".join(part.name for part in node.parts)
    if isinstance(node, exp.Dot):
        left, right = dotted_name(node.this), dotted_name(node.expression)
        return f"{left}.{right}" if left and right else None
    return None


def call(name: str, *arguments: exp.Expr) -> exp.Expr:
    """A call that is written out exactly as given."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def operand(node: exp.Expr) -> exp.Expr:
    """`node`, in parentheses if an operator beside it could split it."""
    is_operation = isinstance(node, exp.Binary | exp.Unary | exp.Predicate | exp.Interval)
    return (
        exp.Paren(this=node) if is_operation and not isinstance(node, exp.Paren | exp.Dot) else node
    )


def build(template: str, **parts: exp.Expr) -> exp.Expr:
    """The tree of `template`, DuckDB SQL in which each `$name` stands for a copy of a part."""
    holder = exp.Paren(this=_parsed(template).copy())
    for slot in list(holder.find_all(exp.Placeholder)):
        slot.replace(operand(parts[slot.name].copy()))
    return operand(holder.this.pop())


@cache
def _parsed(template: str) -> exp.Expr:
    return sqlglot.parse_one(template, read="duckdb")
