"""Every finding of a study, gathered into a result document."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from truelift import __version__
from truelift.document import (
    FORMAT_VERSION,
    Account,
    Check,
    Document,
    Enrolled,
    ExperimentInfo,
    MetricError,
    MetricInfo,
    Row,
    Trend,
)
from truelift.estimates.counts import Allocation
from truelift.estimates.early_exposure import EarlyExposure
from truelift.estimates.multiplicity import correct
from truelift.findings import bias, values
from truelift.findings.assignment import assignment_checks, lopsided_segments
from truelift.findings.evidence import BEYOND_CHANCE, FAIL, Evidence, number
from truelift.findings.headlines import find_headlines
from truelift.findings.places import REMAINDER
from truelift.findings.rows import Rows, add_adjusted_p_values, identity_rows
from truelift.findings.segment_effects import segment_effects
from truelift.plan.study import Series
from truelift.plan.windows import date_text
from truelift.summaries.intake import Intake


@dataclass(frozen=True)
class Setting:
    """What a document needs besides the summaries. Logs fill in more of it than a table."""

    experiment: Mapping[str, Any]  # fields of ExperimentInfo
    metrics: Mapping[str, MetricInfo]
    intake: Intake
    notes: Sequence[str] = ()
    errors: Mapping[str, str] = field(default_factory=dict)
    checks: Sequence[Check] = ()
    accounts: Sequence[Account] = ()
    enrollment: Sequence[Enrolled] = ()
    balance: Sequence[bias.Balance] = ()
    allocation: Allocation | None = None
    name_date: Callable[[int], str] = date_text
    early_exposure: EarlyExposure[Series] | None = None
    without_history: frozenset[str] = frozenset()  # metrics that get no A/A rows


def assemble(evidence: Evidence, setting: Setting) -> Document:
    study, intake = evidence.study, setting.intake
    lopsided = lopsided_segments(evidence)
    dependent = {each.family.name for each in lopsided if each.p_value < FAIL}
    rows = Rows.of(evidence, dependent)
    leads = [metric for metric, lead in study.leads.items() if lead.measure in rows.by_measure]

    balance = [*setting.balance, *bias.history_tests(evidence, rows)]
    if study.test_covariates:
        balance += [test for metric in leads for test in bias.covariate_tests(evidence, metric)]
    before = {(str(t.metric), t.branch): t.effect for t in reversed(balance) if t.is_own_history}
    suspect = {
        str(t.metric) for t in balance if study.test_covariates and t.p_value < BEYOND_CHANCE
    }
    analysed = list(dict.fromkeys(study.measures[index].metric for index in rows.by_measure))
    sequential = setting.experiment["interval_kind"] == "sequential"

    trends, attrition = _trends(evidence, setting, rows)
    checks = [
        *setting.checks,
        *assignment_checks(evidence, intake, lopsided, setting.allocation, setting.name_date),
        *bias.bias_checks(balance, analysed, setting.early_exposure, study.test_covariates),
        *values.missing_ids(intake, study.branches),
        *(values.missing_values(evidence, metric) for metric in leads),
        *(found for metric in leads for found in values.outliers(evidence, metric)),
        *attrition,
        *segment_effects(evidence, rows, dependent),
    ]
    errors = {**rows.errors, **setting.errors}
    return Document(
        format_version=FORMAT_VERSION,
        truelift_version=__version__,
        experiment=_experiment(evidence, setting),
        metrics=list(setting.metrics.values()),
        headlines=find_headlines(evidence, rows, setting.metrics, before, suspect, sequential),
        statistics=_statistics(evidence, setting, rows),
        checks=checks,
        trends=trends,
        histories=list(bias.history_curves(evidence)),
        distributions=[each for metric in leads for each in values.distributions(evidence, metric)],
        enrollment=list(setting.enrollment),
        accounting=[
            values.intake_account(intake, study.branches),
            *setting.accounts,
            *(values.metric_account(evidence, metric) for metric in leads),
        ],
        notes=list(setting.notes),
        errors=[MetricError(metric=metric, message=message) for metric, message in errors.items()],
    )


def _experiment(evidence: Evidence, setting: Setting) -> ExperimentInfo:
    study = evidence.study
    counts = evidence.units()[0].sum(axis=0).tolist()
    info: Any = dict.fromkeys(ExperimentInfo.__annotations__) | {
        "control": study.branches[0],
        "units": dict(zip(study.branches, counts, strict=True)),
        "planned_ratios": study.ratios and dict(zip(study.branches, study.ratios, strict=True)),
        "correction": study.correction,
        "planned_units": study.planned_units,
        "outcomes": {},
    }
    return info | setting.experiment


def _statistics(evidence: Evidence, setting: Setting, rows: Rows) -> list[Row]:
    study = evidence.study
    shown: list[Row] = []
    for index, found in rows.by_measure.items():
        measure = study.measures[index]
        empty = measure.windows[0].is_history and measure.metric in setting.without_history
        if measure.reported and not empty:
            shown += found
    add_adjusted_p_values(shown, study.correction)
    if setting.experiment["kind"] == "logs":
        shown += identity_rows(evidence, {(row["period"], row["window_index"]) for row in shown})
    return [row for row in shown if not row["segment"].startswith(REMAINDER)]


def _trends(evidence: Evidence, setting: Setting, rows: Rows) -> tuple[list[Trend], list[Check]]:
    panels = {
        metric: evidence.summaries["panel", metric]
        for metric in setting.metrics
        if ("panel", metric) in evidence.summaries and metric not in rows.errors
    }
    if not panels:
        return [], []
    from truelift.findings.trends import assess, attrition

    trends: list[Trend] = []
    checks: list[Check] = []
    labels = list(evidence.study.branches)
    for metric, panel in panels.items():
        good = setting.metrics[metric]["bigger_is_better"]
        trends += assess(panel, metric=metric, labels=labels, control=0, bigger_is_better=good)
        checks += filter(None, [attrition(panel, metric=metric, labels=labels, control=0)])
    p_values: Any = [trend["p_value"] for trend in trends]
    for trend, p_value in zip(trends, correct(p_values, evidence.study.correction), strict=True):
        trend["p_adjusted"] = number(p_value)
    return trends, checks
