"""Metrics that metric-hub declares by `aggregation` and `column`, in place of writing SQL."""

from dataclasses import replace
from typing import Any

from sqlglot import exp

from truelift.config import schema
from truelift.config.entries import Entry, Setting, read_entry
from truelift.config.problems import Problems

# Each aggregation's SQL, the keys it needs, and whether it is true or false.
_AGGREGATIONS = {
    "sum": ("COALESCE(SUM({column}), 0)", ("column",), False),
    "count": ("COUNT({column})", ("column",), False),
    "count_where": ("COUNTIF({where})", ("where",), False),
    "any": ("COALESCE(LOGICAL_OR({where}), FALSE)", ("where",), True),
    "recency_within": (
        "COALESCE(MIN(mozfun.bits28.days_since_seen({column})), 30) < {within_days}",
        ("column", "within_days"),
        True,
    ),
}


def with_expression(metric: Entry, problems: Problems) -> Entry:
    """`metric`, with the select_expression that its `aggregation` stands for."""
    if "aggregation" not in metric:
        return metric
    origin = replace(metric.where("aggregation"), dialect="bigquery")
    if "select_expression" in metric:
        problems.warning(origin, "Ignored: the metric has a select_expression.")
        return metric
    template, needed, is_boolean = _AGGREGATIONS[metric.get("aggregation")]
    clauses = (Setting(item, metric.where("where")) for item in metric.get("where", ()))
    parts = {
        "column": metric.get("column"),
        "where": " AND ".join(_test(each, problems) for each in clauses) or metric.get("column"),
        "within_days": metric.get("within_days"),
    }
    if missing := [key for key in needed if not parts[key]]:
        problems.error(origin, f"This aggregation needs the key {missing[0]!r}.")
        return metric
    text = template.format(**parts)
    if "threshold" in metric:
        text, is_boolean = _number(text, is_boolean) + _test(metric["threshold"], problems), True
    if "scale" in metric:
        text = f"{_number(text, is_boolean)} * {metric.get('scale')}"
    return Entry(metric.origin, {**metric.settings, "select_expression": Setting(text, origin)})


def _number(text: str, is_boolean: bool) -> str:
    return f"CAST({text} AS INT64)" if is_boolean else text


def _test(written: Setting, problems: Problems) -> str:
    test = read_entry(written, schema.COMPARISON, problems)
    value: Any = test.get("value")
    literal = exp.convert(value).sql("bigquery") if isinstance(value, str | int | float) else ""
    return f"{test.get('column', '')} {test.get('op', '')} {literal}".rstrip()
