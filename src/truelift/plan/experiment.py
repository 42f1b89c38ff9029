"""What a config asks for, with every name resolved and every template filled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from truelift.plan.statistics import Correction, Statistic

Period = Literal["day", "week", "days28", "overall", "preenrollment_week", "preenrollment_days28"]
Basis = Literal["enrollments", "exposures"]
SignalLimit = (
    int
    | Literal["enrollment_start", "enrollment_end", "analysis_window_start", "analysis_window_end"]
)


@dataclass(frozen=True)
class Sql:
    text: str
    dialect: str = "duckdb"  # a sqlglot dialect
    parts: tuple[tuple[str, "Sql"], ...] = ()  # rows that `text` names as tables, as in a join


@dataclass(frozen=True)
class Source:
    """A log of events. A `*_column` is a column's name as people write it, or an expression."""

    name: str
    rows: Sql | str  # a table or parenthesised query; or an absolute path or glob
    id_column: Sql
    time_column: Sql
    day0_condition: Sql | None = None  # day 0 rows count only where it holds; sees `ds` and `e`
    date_order: Literal["dmy", "mdy"] | None = None


@dataclass(frozen=True)
class Enrollments:
    source: Source  # its id is the unit and its time the enrollment
    branch_column: Sql
    segment_columns: tuple[str, ...] = ()
    exposure_column: Sql | None = None
    # Further names to try for the id where the config names none.
    other_id_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Metric:
    name: str
    source: Source | None  # None for a metric that only combines others
    expression: Sql | None  # an aggregate; sees the source as `ds` and the enrollment as `e`
    statistics: tuple[Statistic, ...] = (Statistic(),)
    periods: frozenset[Period] = frozenset()  # empty for a metric that only serves as an input
    bases: tuple[Basis, ...] = ("enrollments", "exposures")
    bigger_is_better: bool = True
    guardrail: bool = False
    friendly_name: str | None = None
    description: str | None = None


@dataclass(frozen=True)
class Segment:
    name: str
    source: Source
    expression: Sql  # a boolean aggregate
    window_start: int = 0  # days from enrollment, inclusive
    window_end: int = 0


@dataclass(frozen=True)
class ExposureSignal:
    name: str
    source: Source
    condition: Sql  # a row condition
    window_start: SignalLimit = 0  # days from the start date
    window_end: SignalLimit = "enrollment_end"


@dataclass(frozen=True)
class Experiment:
    slug: str
    enrollments: Enrollments | None  # None only when a config is checked without data
    metrics: tuple[Metric, ...]  # includes each one named as a numerator, denominator or covariate
    segments: tuple[Segment, ...] = ()
    exposure_signal: ExposureSignal | None = None
    reference_branch: str | None = None
    ratios: Mapping[str, float] | None = None
    start_date: date | None = None
    enrollment_period: int | None = None
    end_date: date | None = None
    timezone: str = "UTC"
    planned_units: int = 10_000
    correction: Correction = "holm"
    tables: Mapping[str, str] = field(default_factory=dict)  # name in SQL to absolute path or glob
    folder: str = "."  # where relative paths inside SQL start
    friendly_name: str | None = None
    description: str | None = None
    outcomes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # Jetstream's metadata
    written: Mapping[str, Any] = field(default_factory=dict)  # the config as JSON, for the report
    warnings: tuple[str, ...] = ()
    origins: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # subject to file and key
