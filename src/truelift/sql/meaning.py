"""Spells out what a tree means in the dialect that wrote it.

Each operation keeps the name of its dialect, so that any part of the tree can be rendered alone.
"""

import re

from sqlglot import exp

from truelift.sql.calls import only_if, operand, rewrite, written_name
from truelift.sql.mozfun import expand_mozfun

_OPERATIONS = (exp.Func, exp.Binary, exp.Bracket, exp.Unnest)
# DuckDB's aggregates that sqlglot takes for ordinary functions.
_AGGREGATES = re.compile(
    r"approx_top_k|arbitrary|arg_(max|min)_null|bitstring_agg|entropy|favg|fsum|geomean|mad|product"
    r"|geometric_mean|histogram|kahan_sum|kurtosis_pop|reservoir_quantile|sem|wavg|weighted_avg",
    re.IGNORECASE,
)


def make_explicit(tree: exp.Expr, dialect: str) -> exp.Expr:
    def explicit(node: exp.Expr) -> exp.Expr | None:
        replacement = expand_mozfun(node) or _aggregate(node) or _arithmetic(node)
        if dialect == "bigquery" and isinstance(node, exp.DataType):
            _widen(node)
        for operation in (node, replacement):
            if isinstance(operation, _OPERATIONS):
                operation.meta["dialect"] = dialect
        return replacement

    return rewrite(tree, explicit)


def _aggregate(node: exp.Expr) -> exp.Expr | None:
    """One form for each aggregate. Approximate ones become exact, so that engines agree."""
    match node:
        case exp.Count(this=None):
            return exp.Count(this=exp.Star())
        case exp.CountIf(this=exp.Distinct(expressions=[condition])):
            return _count_distinct(only_if(condition, exp.Literal.number(1)))
        case exp.ApproxDistinct():
            return _count_distinct(node.this)
        case exp.Anonymous(expressions=[value]) if node.name.lower() == "mean":
            return exp.Avg(this=value)
        case exp.Anonymous() if _AGGREGATES.fullmatch(written_name(node)):
            return exp.AnonymousAggFunc(this=node.name, expressions=node.expressions)
        case exp.WithinGroup(this=exp.PercentileCont() | exp.PercentileDisc() as percentile):
            ordered = node.expression.expressions[0]
            if not ordered.args.get("desc"):
                return type(percentile)(this=ordered.this, expression=percentile.this)
        case exp.Bracket(this=exp.ApproxQuantiles() as quantiles, expressions=[index]):
            return _quantile(quantiles, index, node.args.get("offset") or 0)
        case exp.IgnoreNulls(this=exp.ArrayAgg() | exp.ApproxQuantiles() as aggregate):
            aggregate.meta["without_nulls"] = True
            return aggregate
    return None


def _count_distinct(value: exp.Expr) -> exp.Expr:
    return exp.Count(this=exp.Distinct(expressions=[value]))


def _quantile(quantiles: exp.Expr, index: exp.Expr, first: int) -> exp.Expr | None:
    if not (index.is_int and quantiles.expression.is_int):
        return None
    share = (index.to_py() - first) / quantiles.expression.to_py()
    return exp.PercentileDisc(this=quantiles.this, expression=exp.Literal.number(share))


def _arithmetic(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.SafeDivide | exp.IeeeDivide):
        return exp.Paren(this=exp.Div(this=operand(node.this), expression=operand(node.expression)))
    if isinstance(node, exp.Mul) and _can_overflow(node):
        one = exp.cast(exp.Literal.number(1), "bigint")
        node.set("this", exp.Mul(this=one, expression=operand(node.this)))
    return None


def _can_overflow(product: exp.Mul) -> bool:
    """Whether a product could be one of two 32-bit integers, and is not a number of days."""
    factors = (product.this, product.expression)
    if any(isinstance(each, exp.Mul | exp.Div | exp.Interval) for each in factors):
        return False
    if product.find(exp.AggFunc):  # sums and counts are wide already
        return False
    constants = [factor for factor in factors if factor.is_number]
    if not all(constant.is_int for constant in constants):
        return False
    return not (constants and isinstance(product.parent, exp.Add | exp.Sub))


def _widen(kind: exp.DataType) -> None:
    """BigQuery has one size of integer, and its NUMERIC has nine decimals."""
    if kind.is_type("int", "smallint", "tinyint"):
        kind.set("this", exp.DType.BIGINT)
    elif kind.is_type("decimal", "bigdecimal") and not kind.expressions:
        kind.set("this", exp.DType.DECIMAL)
        kind.set("expressions", exp.DataType.build("decimal(38, 9)").expressions)
