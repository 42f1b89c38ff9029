"""Mozilla's BigQuery helper functions, as portable operations."""

from collections.abc import Callable

from sqlglot import exp

from truelift.errors import InputError
from truelift.sql.calls import is_portable, portable, written_name

_HISTOGRAM_FIELDS = ("bucket_count", "histogram_type", "sum", "range", "values")


def _values(histogram: exp.Expr) -> exp.Expr:
    return portable("histogram_values", histogram)


def _named(name: str) -> Callable[..., exp.Expr]:
    return lambda *arguments: portable(name, *arguments)


def _threshold_count(histogram: exp.Expr, least: exp.Expr) -> exp.Expr:
    total = portable("total_from", _values(histogram), least)
    return exp.Coalesce(this=total, expressions=[exp.Literal.number(0)])


def _active_in_range(*arguments: exp.Expr) -> exp.Expr:
    return exp.Paren(this=portable("bit_range", *arguments).neq(0))


# By the last two parts of the name: the number of arguments, and the replacement.
_FUNCTIONS: dict[str, tuple[int, Callable[..., exp.Expr]]] = {
    "map.get_key": (2, _named("lookup")),
    "udf.get_key": (2, _named("lookup")),
    "map.extract_keyed_scalar_sum": (1, _named("total")),
    "hist.extract": (1, _named("histogram")),
    "hist.count": (1, lambda histogram: portable("total", _values(histogram))),
    "hist.threshold_count": (2, _threshold_count),
    "udf.extract_histogram_sum": (1, _named("histogram_sum")),
    "udf.keyed_histogram_get_sum": (
        2,
        lambda pairs, key: portable("histogram_sum", portable("lookup", pairs, key)),
    ),
    "bits28.days_since_seen": (1, _named("lowest_bit")),
    "udf.pos_of_trailing_set_bit": (1, _named("lowest_bit")),
    "bits28.range": (3, _named("bit_range")),
    "bits28.active_in_range": (3, _active_in_range),
}


def expand_mozfun(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Anonymous) and node.table:
        # Before IGNORE NULLS, sqlglot leaves a dotted call in the shape of a column.
        dotted = exp.Dot.build(node.parts)
        return expand_mozfun(dotted) or dotted
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        return _histogram_field(node.this.unnest(), node.expression.name.lower())
    call = node.expression if isinstance(node, exp.Dot) else node
    is_part = isinstance(node.parent, exp.Dot) and node.parent.expression is node
    if not isinstance(call, exp.Anonymous) or is_part:
        return None
    name = written_name(call)
    count, replacement = _FUNCTIONS.get(".".join(name.split(".")[-2:]), (0, None))
    if replacement is None:
        return None
    if len(call.expressions) != count:
        raise InputError(f"{name} takes {count} argument{'s' * (count > 1)}.")
    return replacement(*call.expressions)


def _histogram_field(owner: exp.Expr, field: str) -> exp.Expr | None:
    """One field is read straight from the text, without building the others."""
    if is_portable(owner, "histogram") and field in _HISTOGRAM_FIELDS:
        return portable(f"histogram_{field}", *owner.expressions)
    return None
