"""Aggregates over no rows, over booleans and over nulls, and percentiles."""

from sqlglot import exp

from truelift.sql.calls import dialect_of, is_boolean, only_if, operand
from truelift.sql.writer import Replacement, Rules, Writer

# These ignore a null first argument, and are written as more than one call on some engine.
_MASKED = (exp.AnyValue, exp.ArgMax, exp.ArgMin)


def mask_filter(node: exp.Expr) -> exp.Expr | None:
    """Moves a FILTER into its aggregate, where the aggregate's spelling could not carry it."""
    if isinstance(node, exp.Filter) and isinstance(node.this, _MASKED):
        node.this.set("this", only_if(node.expression.this, node.this.this))
        return node.this
    return None


def _count_if(node: exp.CountIf, writer: Writer) -> Replacement:
    """DuckDB's own is null over no rows."""
    return exp.Count(this=only_if(node.this, exp.Literal.number(1)))


def _sum_or_average(node: exp.Sum | exp.Avg, writer: Writer) -> Replacement:
    value = node.this
    if isinstance(value, exp.Distinct | exp.Order):
        return None
    if is_boolean(value):
        node.set("this", exp.Cast(this=value, to=exp.DataType.build("int")))
    elif writer.engine == "postgres":  # it would add REALs in single precision
        node.set("this", exp.Mul(this=operand(value), expression=exp.Literal.number(1)))
    elif writer.engine == "spark" and isinstance(node, exp.Avg):  # it would round decimals
        node.set("this", exp.Cast(this=value, to=exp.DataType.build("double")))
    return None


def _least_or_most(node: exp.Min | exp.Max, writer: Writer) -> Replacement:
    if writer.engine == "postgres" and is_boolean(node.this):
        return (exp.LogicalOr if isinstance(node, exp.Max) else exp.LogicalAnd)(this=node.this)
    return None


def _percentile(node: exp.Func, writer: Writer) -> Replacement:
    share = node.args.get("expression") or node.args.get("quantile")
    if isinstance(node, exp.Median):
        share = exp.Literal.number(0.5)
    if share is None or (writer.engine == "duckdb" and not writer.is_foreign(node)):
        return None
    is_discrete = isinstance(node, exp.PercentileDisc) or (
        isinstance(node, exp.Quantile) and dialect_of(node) == "duckdb"
    )
    kind, fraction = "DISC" if is_discrete else "CONT", writer.operand(share)
    value = writer.operand(node.this) if is_discrete else writer.spell("double", node.this)
    if writer.engine == "duckdb":
        return f"QUANTILE_{kind}({value}, {fraction})"
    return f"PERCENTILE_{kind}({fraction}) WITHIN GROUP (ORDER BY {value})"


def _any_value(node: exp.AnyValue, writer: Writer) -> Replacement:
    if writer.engine == "duckdb" or isinstance(node.this, exp.HavingMax | exp.Order):
        return None
    value = writer.operand(node.this)
    if writer.engine == "spark":
        return f"ANY_VALUE({value}, TRUE)"
    return f"(ARRAY_AGG({value}) FILTER (WHERE {value} IS NOT NULL))[1]"


def _value_at_extreme(node: exp.ArgMax | exp.ArgMin, writer: Writer) -> Replacement:
    """DuckDB skips rows whose value is null. The other dialects return that null."""
    if not writer.is_foreign(node) or node.args.get("count"):
        return None
    value, key = writer.operand(node.this), writer.operand(node.expression)
    end, order = ("MAX", "DESC") if isinstance(node, exp.ArgMax) else ("MIN", "ASC")
    if dialect_of(node) == "duckdb":
        key = f"CASE WHEN {value} IS NOT NULL THEN {key} END"
    return {
        "duckdb": f"ARG_{end}_NULL({value}, {key})",
        "spark": f"{end}_BY({value}, {key})",
        "postgres": f"(ARRAY_AGG({value} ORDER BY {key} {order})"
        f" FILTER (WHERE {key} IS NOT NULL))[1]",
    }[writer.engine]


def _array(node: exp.ArrayAgg, writer: Writer) -> Replacement:
    """BigQuery's ARRAY_AGG(x IGNORE NULLS ORDER BY y LIMIT n)."""
    if dialect_of(node) != "bigquery":
        return None
    limit = node.this if isinstance(node.this, exp.Limit) else None
    inner = value = limit.this if limit else node.this
    if isinstance(inner, exp.Order):
        if writer.engine == "spark":
            raise writer.untranslatable("ARRAY_AGG with ORDER BY")
        value = inner.this
    value = value.expressions[0] if isinstance(value, exp.Distinct) else value
    text = f"ARRAY_AGG({writer.text(inner)})"
    if node.meta.get("without_nulls"):
        text += f" FILTER (WHERE {writer.operand(value)} IS NOT NULL)"
    return writer.spell("first_elements", text, limit.expression) if limit else text


RULES: Rules = {
    exp.CountIf: _count_if,
    exp.Sum: _sum_or_average,
    exp.Avg: _sum_or_average,
    exp.Min: _least_or_most,
    exp.Max: _least_or_most,
    exp.Median: _percentile,
    exp.Quantile: _percentile,
    exp.PercentileCont: _percentile,
    exp.PercentileDisc: _percentile,
    exp.AnyValue: _any_value,
    exp.ArgMax: _value_at_extreme,
    exp.ArgMin: _value_at_extreme,
    exp.ArrayAgg: _array,
}
