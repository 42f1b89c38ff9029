"""Whether the branches already differed before enrollment, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truelift.document import Cause, Check, CurvePoint, Effect, History, Status
from truelift.estimates.early_exposure import EarlyExposure, find_early_exposure, history_gap
from truelift.estimates.intervals import SMALLEST_P
from truelift.estimates.linear import fit
from truelift.estimates.multiplicity import simes
from truelift.estimates.pairs import Comparisons, against_control, compare
from truelift.findings.evidence import (
    BEYOND_CHANCE,
    WARN,
    Evidence,
    check,
    estimate_of,
    p_text,
    status_of,
)
from truelift.findings.headlines import against
from truelift.findings.rows import Rows
from truelift.plan.study import LAGS, Covariate, Series
from truelift.summaries.moments import Moments

NAME = "preenrollment_bias"
PERIODS = {
    "preenrollment_week": "the week before enrollment",
    "preenrollment_days28": "the 28 days before enrollment",
}
REMEDIES: dict[Cause, str] = {
    "chance": (
        "Read the adjusted figures: adjustment repairs a chance imbalance in what it measures."
    ),
    "early_exposure": (
        "Record enrollment at the first exposure. Until then the adjusted figures use only older "
        "history, and the effect of the early days is not counted."
    ),
    "assignment": (
        "Find the fault in the assignment and run the experiment again. Adjustment cannot be "
        "trusted to repair it: it removes only the differences that were measured."
    ),
}
MOVED_COVARIATE = (
    "If a covariate was measured after the treatment began, drop it and read the raw estimate. "
    "If it was not, the assignment is faulty, and adjustment cannot be trusted to repair it."
)


@dataclass(frozen=True)
class Balance:
    """One A/A test of a branch against the control."""

    metric: str | None  # None for what belongs to no metric
    subject: str  # such as "revenue in the week before enrollment"
    branch: str
    p_value: float
    effect: Effect
    is_own_history: bool = True

    def __str__(self) -> str:
        relative, absolute = self.effect["relative_uplift"], self.effect["difference"]["point"] or 0
        size = (
            f"{abs(absolute):.3g}"
            if relative["lower"] is None
            else f"{abs(relative['point'] or 0):.1%}"
        )
        side = "higher" if absolute > 0 else "lower"
        return f"{self.subject} was {size} {side} in {self.branch} than in the control"


def history_tests(evidence: Evidence, rows: Rows) -> Iterator[Balance]:
    """The retrospective A/A tests: one mean of each metric, and each log's count of rows.

    The root of each metric's history shows a tilted assignment that heavy tails would hide.
    """
    study, tested = evidence.study, set()
    for index, measure in enumerate(study.measures):
        if measure.is_mean and measure.windows[0].is_history and measure.metric not in tested:
            tested.add(measure.metric)
            compared = against(study.branches[0], measure.basis, rows.by_measure.get(index, ()))
            for (_, period, _, branch), each in compared.items():
                if (p_value := each.p_value(sequential=False)) is not None:
                    subject = f"{measure.metric} in {PERIODS.get(period, 'the pre-period')}"
                    yield Balance(measure.metric, subject, branch, p_value, each.effect())
    for series in study.histories:
        if series.kind == "activity":
            gap = history_gap(evidence.summaries["history", series])
            subject = f"the count of rows in {series.name} before enrollment"
        else:
            roots = evidence.summaries["root", series]
            gap = compare(fit(roots), against_control(len(study.branches)))
            subject = f"{series.name} before enrollment, on a square-root scale,"
        yield from _balances(gap, None, [subject], study.branches, [False])


def covariate_tests(evidence: Evidence, metric: str) -> Iterator[Balance]:
    """The balance of each covariate that a user named."""
    covariates = evidence.lead(metric)[0].covariates
    if covariates:
        moments = evidence.lead_moments(metric).select(range(1, 1 + len(covariates)))
        yield from balance_of(moments, covariates, evidence.study.branches, metric)


def balance_of(
    moments: Moments, covariates: Sequence[Covariate], labels: Sequence[str], metric: str
) -> Iterator[Balance]:
    compared = compare(fit(moments, len(covariates)), against_control(len(labels)))
    subjects = [_subject(covariate) for covariate in covariates]
    own = [each.kind == "value" and each.series == Series(metric, "before") for each in covariates]
    return _balances(compared, metric, subjects, labels, own)


def _subject(covariate: Covariate) -> str:
    if covariate.level:
        return f"the share with {covariate.name}={covariate.level[1]}"
    return f"the share without {covariate.name}" if covariate.kind == "missing" else covariate.name


def _balances(
    compared: Comparisons,
    metric: str | None,
    subjects: Sequence[str],
    labels: Sequence[str],
    own: Sequence[bool],
) -> Iterator[Balance]:
    # Where the branches differ and neither varies, chance would have had to sort every unit.
    sorted_apart = compared.flat & (compared.gap.difference != 0)
    chance = np.maximum(2.0 ** (1 - compared.units), SMALLEST_P)
    p_values = np.where(sorted_apart, chance, compared.gap.p_value)
    effects = effects_of(compared)
    for row, column in np.argwhere(np.isfinite(p_values)).tolist():
        p_value, effect = float(p_values[row, column]), effects[row][column]
        yield Balance(metric, subjects[row], labels[column + 1], p_value, effect, own[row])


def effects_of(compared: Comparisons, level: float = 0.95) -> list[list[Effect]]:
    absolute, relative = compared.intervals(level)
    figures = np.array([compared.gap.difference, *absolute, compared.gap.relative, *relative])
    return [
        [
            Effect(difference=estimate_of(*six[:3]), relative_uplift=estimate_of(*six[3:]))
            for six in row
        ]
        for row in figures.transpose(1, 2, 0).tolist()
    ]


def early_exposure(evidence: Evidence) -> EarlyExposure[Series] | None:
    histories = {each: evidence.summaries["history", each] for each in evidence.study.histories}
    return find_early_exposure(histories)


def bias_checks(
    tests: Sequence[Balance],
    metrics: Sequence[str],
    early: EarlyExposure[Series] | None,
    named_covariates: bool,
) -> list[Check]:
    """One check for everything together, then one for each metric."""
    beyond = any(test.p_value < BEYOND_CHANCE for test in tests)
    cause: Cause = "early_exposure" if early else "assignment" if beyond else "chance"
    distinct = list({(test.subject, test.branch): test for test in tests}.values())
    checks = []
    for metric in (None, *metrics):
        own = distinct if metric is None else [test for test in tests if test.metric == metric]
        jump = early and (early.p_value if metric is None else early.shown_by.get(Series(metric)))
        # A covariate that the treatment moved casts no doubt on the metrics that do not use it.
        spared = named_covariates and all(test.p_value >= BEYOND_CHANCE for test in own)
        days = early.days if early else 0
        found = _check(own, "chance" if spared else cause, days, jump or 1.0, named_covariates)
        checks.append(found | {"metric": metric})
    return checks


def _check(
    tests: Sequence[Balance], cause: Cause, early_days: int, jump: float, named: bool
) -> Check:
    joint = simes([test.p_value for test in tests])
    if joint is None:
        message = (
            "No history or covariate varies, so the branches cannot be compared before enrollment."
        )
        return check(NAME, "unknown", message, "Add history or covariates, if the units have any.")
    p_value = min(joint, jump)
    if p_value >= WARN:
        message = f"The branches were alike before enrollment ({p_text(p_value)})."
        return check(NAME, "pass", message, p_value=p_value)
    status: Status = "warn" if cause == "chance" else status_of(p_value)
    why = {
        "chance": "Chance is the likely cause.",
        "assignment": "That is far beyond chance, and points to the assignment.",
        "early_exposure": (
            f"The gap opens in the last {early_days} day{'s' * (early_days != 1)} before "
            "enrollment, so treatment likely began early. Those days stay out of the adjustment."
        ),
    }[cause]
    worst = min(tests, key=lambda test: test.p_value)
    if named and cause == "assignment":
        message = (
            f"A covariate differs between the branches far beyond chance: {worst} "
            f"({p_text(p_value)}). Either the treatment changed it, or the assignment is faulty."
        )
        return check(NAME, status, message, MOVED_COVARIATE, p_value=p_value, cause=cause)
    message = f"The branches differed before enrollment: {worst} ({p_text(p_value)}). {why}"
    return check(NAME, status, message, REMEDIES[cause], p_value=p_value, cause=cause)


def history_curves(evidence: Evidence) -> Iterator[History]:
    """The gap on each of the last days before enrollment."""
    study = evidence.study
    days = [at for at, (first, last) in enumerate(LAGS) if first == last]
    for metric, course in study.courses.items():
        measure = study.measures[course.measure]
        moments = evidence.summaries.get(("history", measure.series[0]))
        if moments is None or measure.gaps or measure.statistic.pre_treatments:
            continue
        compared = compare(
            fit(moments.select(days), len(days)), against_control(len(study.branches))
        )
        effects = effects_of(compared)
        for column, branch in enumerate(study.branches[1:]):
            curve = [
                CurvePoint(age=LAGS[at][0], n=int(compared.units[column]), **effects[row][column])
                for row, at in enumerate(days)
                if not compared.flat[row, column]
            ]
            if curve:
                yield History(metric=metric, branch=branch, curve=curve)
