"""Splits a metric's SQL into parts that add up over days, and a formula over those parts.

Sums, counts, extremes and distinct counts of a window follow from its days. A metric made only of
those needs no GROUP BY: its rows are scattered into days, and the formula runs in NumPy.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from truelift.sql.calls import is_boolean

# A formula is a number, a Part, or a tuple of an operation's name and its operands.
Formula = Any

OPERATIONS: dict[type[exp.Expr], str] = {
    exp.Add: "add", exp.Sub: "subtract", exp.Mul: "multiply", exp.Div: "divide",
    exp.SafeDivide: "divide", exp.GT: "greater", exp.GTE: "greater_equal", exp.LT: "less",
    exp.LTE: "less_equal", exp.EQ: "equal", exp.NEQ: "not_equal", exp.And: "and", exp.Or: "or",
    exp.Nullif: "nullif", exp.Not: "not", exp.Neg: "negative",
}  # fmt: skip
NULL = float("nan")


class NotDecomposableError(Exception):
    """The metric needs the engine's own aggregation."""


@dataclass(frozen=True)
class Part:
    """One aggregate over rows. Its input is null for a row that does not count."""

    operation: str  # sum, count, min, max or distinct; or value, which the engine has computed
    input: Any = field(default=None)  # a tree; None counts every row


def aggregates(tree: exp.Expr) -> Iterator[exp.Expr]:
    """The outermost aggregate calls, each with its FILTER."""
    for node in tree.walk(prune=lambda node: is_aggregate(node) or isinstance(node, exp.Query)):
        if is_aggregate(node):
            yield node


def fill_empty(tree: exp.Expr) -> exp.Expr:
    """Make a sum over no rows 0, and "any" false, unless the SQL deals with that null itself."""
    root = exp.Paren(this=tree.copy())
    for call in list(aggregates(root)):
        function = call.this if isinstance(call, exp.Filter) else call
        if isinstance(function, exp.Sum | exp.LogicalOr) and not _null_is_handled(call):
            empty = exp.Literal.number(0) if isinstance(function, exp.Sum) else exp.false()
            call.replace(exp.Coalesce(this=call.copy(), expressions=[empty]))
    return root.this.pop()


def never_null(node: exp.Expr) -> bool:
    if isinstance(node, exp.Literal | exp.Boolean | exp.Count | exp.CountIf | exp.Is):
        return True
    if isinstance(node, exp.Coalesce):
        return any(map(never_null, [node.this, *node.expressions]))
    if isinstance(node, exp.Filter | exp.Paren | exp.Not | exp.Neg) or type(node) is exp.Cast:
        return never_null(node.this)
    if isinstance(node, exp.Case | exp.If):
        results = [result for _, result in _branches(node)]
        return all(result is not None and never_null(result) for result in results)
    total = OPERATIONS.get(type(node)) not in (None, "divide", "nullif")
    return total and never_null(node.this) and never_null(node.expression)


def decompose(tree: exp.Expr, is_number: Callable[[exp.Expr], bool], distinct: bool) -> Formula:
    """`is_number` says whether an input is numeric; `distinct` allows distinct counts."""

    def formula(node: exp.Expr | None) -> Formula:
        match node:
            case None | exp.Null():
                return NULL
            case exp.Paren():
                return formula(node.this)
            case exp.Boolean():
                return float(node.this)
            case exp.Literal() if node.is_number:
                return float(node.this)
            case exp.Coalesce():
                return _coalesce([formula(each) for each in (node.this, *node.expressions)])
            case exp.Case() | exp.If():
                *tests, (_, otherwise) = _branches(node)
                result = formula(otherwise)
                for condition, value in reversed(tests):
                    result = "if", formula(condition), formula(value), result
                return result
            case exp.Is() if isinstance(node.expression, exp.Null) and not node.args.get("negate"):
                return "is_null", formula(node.this)
            case exp.Cast() if _keeps_value(node):
                return formula(node.this)
            case _ if is_aggregate(node):
                return _aggregate(node, is_number, distinct)
            case _ if type(node) in OPERATIONS and not node.args.get("typed"):
                operands = [node.this, node.expression][: 1 + (node.expression is not None)]
                return OPERATIONS[type(node)], *map(formula, operands)
        raise NotDecomposableError

    return formula(tree)


def _aggregate(call: exp.Expr, is_number: Callable[[exp.Expr], bool], distinct: bool) -> Formula:
    condition = call.expression.this if isinstance(call, exp.Filter) else None
    function = call.this if isinstance(call, exp.Filter) else call
    argument = function.this
    if function.args.get("expressions"):
        raise NotDecomposableError

    def only(value: exp.Expr, where: exp.Expr | None = condition) -> exp.Expr:
        return value.copy() if where is None else exp.case().when(where, value)

    def count(value: exp.Expr | None) -> Part:
        return Part("count", None if value is None and condition is None else only(value or one))

    one = exp.Literal.number(1)
    if isinstance(function, exp.Count):
        if isinstance(argument, exp.Distinct):
            if not distinct or len(argument.expressions) != 1:
                raise NotDecomposableError
            return Part("distinct", only(argument.expressions[0]))
        return count(
            None if argument is None or argument.is_star or argument.is_number else argument
        )
    if isinstance(argument, exp.Distinct | exp.Order) or not isinstance(argument, exp.Expr):
        raise NotDecomposableError
    if isinstance(function, exp.CountIf):
        return count(only(one, argument))
    if not is_number(argument):
        raise NotDecomposableError
    value = only(argument)
    match function:
        case exp.Sum():
            return "if", Part("count", value), Part("sum", value), NULL
        case exp.Avg():
            return "divide", Part("sum", value), Part("count", value)
        case exp.Min() | exp.LogicalAnd():
            return Part("min", value)
        case exp.Max() | exp.LogicalOr():
            return Part("max", value)
    raise NotDecomposableError


def _coalesce(options: list[Formula]) -> Formula:
    match options:
        case [("if", Part("count", counted), Part("sum", summed) as total, _), 0.0] if (
            counted is summed
        ):
            return total  # parts start at 0, so the count is not needed
        case [only]:
            return only
    return "coalesce", options[0], _coalesce(options[1:])


def _branches(node: exp.Case | exp.If) -> list[tuple[exp.Expr | None, exp.Expr | None]]:
    """Each condition with its result, and last the result where none holds."""
    if isinstance(node, exp.If):
        return [(node.this, node.args.get("true")), (None, node.args.get("false"))]
    tests: list[tuple[exp.Expr | None, exp.Expr | None]] = [
        (test.this if node.this is None else node.this.eq(test.this), test.args.get("true"))
        for test in node.args["ifs"]
    ]
    return [*tests, (None, node.args.get("default"))]


def _keeps_value(cast: exp.Cast) -> bool:
    whole = is_boolean(cast.this) or isinstance(cast.this.unnest(), exp.Count | exp.CountIf)
    return cast.to.is_type("double") or (whole and cast.to.is_type(*exp.DataType.INTEGER_TYPES))


def is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Filter)


def _null_is_handled(node: exp.Expr) -> bool:
    """Whether the null that this node may be reaches a COALESCE or an IS NULL as it stands."""
    while isinstance(node.parent, exp.Paren | exp.Cast):
        node = node.parent
    parent = node.parent
    if isinstance(parent, exp.Coalesce):
        return node is not [parent.this, *parent.expressions][-1]
    return isinstance(parent, exp.Is) and isinstance(parent.expression, exp.Null)
