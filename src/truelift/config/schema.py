"""Every key of the config language, with the kind of value it holds."""

from collections.abc import Mapping
from typing import Any, get_args

from truelift.config import values
from truelift.config.values import BadValue, Kind
from truelift.plan.experiment import Basis, Period
from truelift.plan.statistics import Correction, Variance

Schema = Mapping[str, Kind]

PERIOD_LISTS: dict[str, tuple[Period, ...]] = {
    "daily": ("day",),
    "weekly": ("week",),
    "28_day": ("days28",),
    "days28": ("days28",),
    "overall": ("overall",),
    "preenrollment_weekly": ("preenrollment_week",),
    "preenrollment_days28": ("preenrollment_days28",),
    "preenrollment_days_28": ("preenrollment_days28",),
    "guardrails": ("week", "overall"),
}
DIALECTS = ("duckdb", "bigquery", "postgres", "spark")
UNITS = ("client_id", "profile_group_id")


def _without_effect(*keys: str) -> dict[str, Kind]:
    return dict.fromkeys(keys, values.anything)


def _statistics(value: Any) -> dict[str, Any] | None:
    """A table of parameters by statistic, or just their names."""
    if isinstance(value, Mapping):
        return values.table(value) or None
    return {name: {} for name in values.names(value)} or None


def _covariate_period(value: Any) -> str:
    if value in ("day", "daily", "week", "weekly", "days28", "28_day", "overall"):
        raise BadValue(
            f"{value!r} is not before enrollment, so the treatment could change this covariate."
            " Use 'preenrollment_week', 'preenrollment_days28' or 'auto'."
        )
    return values.choice(
        ("auto", "none", "preenrollment_week", "preenrollment_days28"),
        preenrollment_weekly="preenrollment_week",
        preenrollment_days_28="preenrollment_days28",
    )(value)


_DESCRIBED: dict[str, Kind] = {"friendly_name": values.text, "description": values.text}
_LISTS: dict[str, Kind] = dict.fromkeys(PERIOD_LISTS, values.names)
dialect = values.choice(DIALECTS, postgresql="postgres")

FILE: Schema = {
    **_DESCRIBED,
    **dict.fromkeys(
        (
            "experiment",
            "enrollments",
            "tables",
            "metrics",
            "data_sources",
            "segments",
            "parameters",
        ),
        values.table,
    ),
}
OUTCOME: Schema = {**FILE, **_LISTS, "default_metrics": values.names}

EXPERIMENT: Schema = {
    **_DESCRIBED,
    "reference_branch": values.label,
    "branches": values.ratios,
    "start_date": values.day,
    "end_date": values.day,
    "enrollment_period": values.whole(0, values.MAX_DAYS, values.Unreadable),
    "enrollment_query": values.sql,
    "segments": values.names,
    "outcomes": values.names,
    "exposure_signal": values.table,
    "analysis_unit": values.choice(UNITS),
    "timezone": values.timezone,
    "sql_dialect": dialect,
    "correction": values.choice(get_args(Correction), bh="benjamini_hochberg"),
    "planned_units": values.whole(2, 10**12),
    "skip": values.flag,
    **_without_effect("enrollments_query_type", "sample_size", "is_private", "dataset_id"),
}

_SIGNAL_LIMIT = values.word_or(
    values.choice(
        ("enrollment_start", "enrollment_end", "analysis_window_start", "analysis_window_end")
    ),
    values.offset,
)
EXPOSURE_SIGNAL: Schema = {
    **_DESCRIBED,
    "name": values.text,
    "data_source": values.text,
    "select_expression": values.sql,
    "window_start": _SIGNAL_LIMIT,
    "window_end": _SIGNAL_LIMIT,
}

_ROWS: dict[str, Kind] = {
    **_DESCRIBED,
    "path": values.path,
    "from_expression": values.sql,
    "default_dataset": values.text,
    "client_id_column": values.column,
    "group_id_column": values.column,
    "date_order": values.choice(("dmy", "mdy")),
}
ENROLLMENTS: Schema = {
    **_ROWS,
    "branch_column": values.column,
    "enrollment_date_column": values.column,
    "exposure_date_column": values.column,
    "segment_columns": values.names,
}
SOURCE: Schema = {
    **_ROWS,
    "submission_date_column": values.column,
    "experiments_column_type": values.choice(
        ("none", "simple", "native", "glean", "events_stream")
    ),
    "joins": values.table,
    **_without_effect("analysis_units", "build_id_column", "columns_as_dimensions"),
    **_without_effect("glean_client_id_column", "legacy_client_id_column"),
}
JOIN: Schema = {
    "on_expression": values.sql,
    "relationship": values.choice(("one_to_one", "one_to_many", "many_to_one", "many_to_many")),
}

_WINDOW: dict[str, Kind] = {"window_start": values.offset, "window_end": values.offset}
SEGMENT_SOURCE: Schema = {**SOURCE, **_WINDOW}
SEGMENT: Schema = {
    **_DESCRIBED,
    **_WINDOW,
    "data_source": values.text,
    "select_expression": values.sql,
}

METRIC: Schema = {
    **_DESCRIBED,
    "data_source": values.text,
    "select_expression": values.sql,
    "statistics": _statistics,
    "analysis_bases": values.each(values.choice(get_args(Basis))),
    "depends_on": values.names,
    "bigger_is_better": values.flag,
    "aggregation": values.choice(("sum", "count", "count_where", "any", "recency_within")),
    "column": values.column,
    "where": values.items,
    "within_days": values.whole(1, 28),
    "threshold": values.table,
    "scale": values.number(),
    **_without_effect("cumulative_window", "incremental_window", "repeat_windows"),
    **_without_effect("analysis_units", "deprecated", "category", "type", "owner", "level"),
}
COMPARISON: Schema = {
    "column": values.column,
    "op": values.choice((">", ">=", "<", "<=", "=", "!=", "is null", "is not null")),
    "value": values.anything,
}
PARAMETER: Schema = {
    **_DESCRIBED,
    "value": values.parameter,
    "default": values.parameter,
    "distinct_by_branch": values.flag,
}

ADJUSTMENT: Schema = {"period": _covariate_period, "metric": values.names}
fraction = values.number("a number between 0 and 1", lambda value: 0 < value < 1)
_ANY: dict[str, Kind] = {"pre_treatments": values.items}
_INTERVAL: dict[str, Kind] = {**_ANY, "confidence_interval": fraction}
_DRAWS: dict[str, Kind] = {**_INTERVAL, "num_samples": values.whole(10, 1_000_000)}
_CAP: dict[str, Kind] = {
    "drop_highest": values.number("a number from 0 to below 1", lambda value: 0 <= value < 1)
}
_MODEL: dict[str, Kind] = {
    **_INTERVAL,
    **_CAP,
    "covariate_adjustment": values.table,
    "variance": values.choice(get_args(Variance)),
}
_GRID: dict[str, Kind] = {**_ANY, "grid_size": values.whole(2, 10_000), "log_space": values.flag}
STATISTICS: Mapping[str, Schema] = {
    "linear_model_mean": _MODEL,
    "per_client_dau_impact": _MODEL,
    "population_ratio": {**_MODEL, **_DRAWS, "numerator": values.text, "denominator": values.text},
    "binomial": _DRAWS,
    "bootstrap_mean": {**_DRAWS, **_CAP},
    "deciles": _DRAWS,
    "count": _ANY,
    "sum": _ANY,
    "empirical_cdf": _GRID,
    "kernel_density_estimate": {
        **_GRID,
        "bandwidth": values.word_or(
            values.choice(("scott", "silverman", "normal_reference")), values.positive
        ),
        "kernel": values.text,
        "adjust": values.positive,
    },
}
