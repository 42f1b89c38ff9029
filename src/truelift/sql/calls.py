"""Small tools for reading and rewriting trees."""

from collections.abc import Callable

from sqlglot import exp

from truelift.errors import InputError

_MAX_GROWTH = 4_000_000  # characters and nodes, over all replacements in one tree
_NODE_COST = 20


class Portable(exp.Expression, exp.Func):
    """A call of an operation that `spellings` writes for each engine. `this` is its name."""

    arg_types = {"this": True, "expressions": True}  # noqa: RUF012


def portable(name: str, *arguments: exp.Expr) -> exp.Expr:
    return Portable(this=name, expressions=list(arguments))


def is_portable(node: exp.Expr, name: str) -> bool:
    return isinstance(node, Portable) and node.name == name


def dialect_of(node: exp.Expr) -> str | None:
    """The dialect that wrote an operation, or None if truelift built it."""
    return node.meta.get("dialect")


def written_name(call: exp.Expr) -> str:
    """A call's name in lower case, with its dataset: `mozfun.map.get_key`."""
    if not isinstance(call, exp.Anonymous | exp.AnonymousAggFunc):
        return (call.sql_name() if isinstance(call, exp.Func) else call.key).lower()
    if (dataset := _dataset(call)) is not None:
        return f"{dataset}.{call.name}".lower()
    return call.name.lower()


def operand(node: exp.Expr) -> exp.Expr:
    """`node`, in parentheses if an operator beside it could split it."""
    is_operation = isinstance(node, exp.Binary | exp.Unary | exp.Predicate | exp.Interval)
    is_closed = isinstance(node, exp.Paren | exp.Dot)
    return exp.Paren(this=node) if is_operation and not is_closed else node


def only_if(condition: exp.Expr, value: exp.Expr) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition, true=value)])


def is_boolean(node: exp.Expr) -> bool:
    """Whether a value is true or false whatever the types of the columns."""
    while isinstance(node, exp.Paren | exp.Filter):
        node = node.this
    if isinstance(node, exp.Coalesce):
        return any(map(is_boolean, (node.this, *node.expressions)))
    if isinstance(node, exp.Cast):
        return node.to.is_type("boolean")
    kinds = (exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.LogicalOr, exp.LogicalAnd)
    return isinstance(node, (*kinds, exp.RegexpLike))


def rewrite(tree: exp.Expr, rule: Callable[[exp.Expr], exp.Expr | None]) -> exp.Expr:
    """Applies `rule` from the leaves up, in place. It returns a node's replacement, or None."""
    holder = exp.Tuple(expressions=[tree])
    growth = 0
    for node in reversed(list(tree.walk(bfs=False))):
        parent, key, index = node.parent, node.arg_key, node.index
        replacement = rule(node)
        if replacement is None or parent is None or key is None:
            continue
        parent.set(key, replacement, index)
        is_text = isinstance(replacement, exp.Var)
        growth += len(replacement.name) if is_text else _NODE_COST
        if growth > _MAX_GROWTH:
            raise InputError("The SQL grows too large when it is translated. Simplify it.")
    return holder.expressions[0].pop()


def _dataset(call: exp.Expr) -> str | None:
    parent = call.parent
    if isinstance(parent, exp.Dot) and parent.expression is call:
        return _dotted_name(parent.this)
    return None


def _dotted_name(node: exp.Expr) -> str | None:
    if isinstance(node, exp.Identifier):
        return node.name
    if isinstance(node, exp.Column):
        return ".".join(part.name for part in node.parts)
    if isinstance(node, exp.Dot):
        left, right = _dotted_name(node.this), _dotted_name(node.expression)
        return f"{left}.{right}" if left and right else None
    return None
