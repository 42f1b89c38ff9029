"""The shape of a result: what `result.json` holds. Strict JSON, so unknown numbers are null."""

from typing import Any, Literal, TypedDict

FORMAT_VERSION = 1

NOVELTY = "Novelty Effect Detected"
PRIMACY = "Primacy Effect Detected"
GROWING = "Growing Effect Detected"
STABLE = "Stable Treatment Effect"

Status = Literal["pass", "warn", "fail", "unknown"]
Cause = Literal["chance", "early_exposure", "assignment"]
Verdict = Literal["better", "worse", "no_change", "unknown"]


class Estimate(TypedDict):
    point: float | None
    lower: float | None
    upper: float | None


class Effect(TypedDict):
    difference: Estimate
    relative_uplift: Estimate


class Row(TypedDict):
    """Jetstream's twelve columns, then truelift's."""

    metric: str
    statistic: str
    parameter: float | None
    branch: str
    comparison: str | None
    comparison_to_branch: str | None
    ci_width: float | None
    point: float | None
    lower: float | None
    upper: float | None
    segment: str
    analysis_basis: str
    period: str
    window_index: int
    n: int  # units of the branch, or of both branches in a comparison
    std_err: float | None
    p_value: float | None
    p_adjusted: float | None
    sequential_lower: float | None
    sequential_upper: float | None
    adjustment: str | None  # the covariates used, joined by commas
    variance_reduction: float | None
    note: str | None
    baseline: float | None  # the mean of `comparison_to_branch`, adjusted like the effect
    sequential_p_value: float | None


class Check(TypedDict):
    check: str
    status: Status
    metric: str | None
    p_value: float | None
    cause: Cause | None
    message: str
    remedy: str | None  # what to do, unless it passed


class CurvePoint(Effect):
    age: float
    n: int


class FittedPoint(TypedDict):
    age: float
    difference: float | None
    relative_uplift: float | None


class Trend(TypedDict):
    classification: str | None
    metric: str
    branch: str
    conclusive: bool
    p_value: float | None
    p_adjusted: float | None  # over metrics and branches; a summary calls a change only below 0.05
    explanation: str
    curve: list[CurvePoint]  # the bounds are a simultaneous 95% band
    initial: Effect | None
    long_run: Effect | None
    half_life: Estimate | None
    fitted: list[FittedPoint]  # the best-fitting shape, for drawing; may be empty
    days_needed: int | None  # roughly how much longer to run, where the plateau is not bounded
    fade_ruled_out: float | None  # stable: losing more than this share of the effect is ruled out
    time_unit: str  # "day", or the name of a numeric time column
    notes: list[str]  # weekday patterns, calendar shocks, what could not be separated


class History(TypedDict):
    """The gap between a branch and the control on the last days before enrollment."""

    metric: str
    branch: str
    curve: list[CurvePoint]  # negative ages, pointwise 95% intervals


class Headline(TypedDict):
    """One metric and treatment branch against the control, in segment `all`.

    Intervals are of the experiment's `interval_kind`. Verdicts follow `p_adjusted` and the
    metric's good direction.
    """

    metric: str
    branch: str
    statistic: str
    period: str
    window_index: int
    n: int
    baseline: float | None  # the control's mean, adjusted like the effect
    effect: Effect
    raw: Effect | None  # None where nothing was adjusted
    preenrollment: Effect | None  # the A/A result, always with ordinary intervals
    p_value: float | None
    p_adjusted: float | None
    verdict: Verdict
    raw_verdict: Verdict | None
    lead_with_raw: bool  # a named covariate differs far beyond chance, so `raw` is the safer one
    harm_ruled_out: float | None  # guardrails: a relative harm above this (>= 0) is ruled out
    harm_ruled_out_absolute: float | None
    adjustment: str | None
    variance_reduction: float | None
    note: str | None


class MetricInfo(TypedDict):
    name: str
    friendly_name: str | None
    description: str | None
    definition: str | None  # its SQL
    bigger_is_better: bool
    guardrail: bool
    analysis_bases: list[str]


class Distribution(TypedDict):
    """A metric's values in one branch, over the headline window."""

    metric: str
    branch: str
    quantiles: dict[str, float]  # keys "0.01" "0.05" "0.25" "0.5" "0.75" "0.95" "0.99"


class Enrolled(TypedDict):
    date: str
    branch: str
    units: int


class LeftOut(TypedDict):
    reason: str
    branch: str | None
    count: int


class Account(TypedDict):
    """total = used + the counts left out."""

    subject: str  # such as "enrollment rows", "rows of activity" or "units for revenue"
    total: int
    used: int
    left_out: list[LeftOut]


class ExperimentInfo(TypedDict):
    slug: str
    control: str
    units: dict[str, int]  # the control first
    friendly_name: str | None
    description: str | None
    kind: Literal["logs", "table"]
    engine: str
    planned_ratios: dict[str, float] | None
    interval_kind: Literal["fixed", "sequential"]
    correction: str  # "holm" or "benjamini_hochberg"
    planned_units: int
    start_date: str | None
    last_enrollment_date: str | None
    end_date: str | None
    data_from: str | None
    data_through: str | None
    timezone: str | None
    exposures: str | None  # whether there are rows on the exposures basis, and if not, why
    config: dict[str, Any]  # the config as written, or the arguments of `analyze`
    outcomes: dict[str, dict[str, Any]]


class MetricError(TypedDict):
    metric: str
    message: str


class Document(TypedDict):
    format_version: int
    truelift_version: str
    experiment: ExperimentInfo
    metrics: list[MetricInfo]
    headlines: list[Headline]
    statistics: list[Row]
    checks: list[Check]
    trends: list[Trend]
    histories: list[History]
    distributions: list[Distribution]
    enrollment: list[Enrolled]
    accounting: list[Account]
    notes: list[str]
    errors: list[MetricError]
