"""Checks on each metric's values in its headline window, and the account of what was left out."""

import math
from collections.abc import Iterator, Mapping, Sequence

from truelift.arrays import Ints
from truelift.document import Account, Check, Distribution, LeftOut
from truelift.estimates.counts import subset_p_value
from truelift.findings.evidence import Evidence, check, p_text, status_of
from truelift.reduction.slicing import Slice
from truelift.summaries.extremes import Extremes
from truelift.summaries.intake import NO_ID, Intake

# An outlier lies this many standard deviations from the rest, and moves its mean by this many
# standard errors.
FAR_OUT, STRONG_PULL = 8.0, 0.5
QUANTILES = ("0.01", "0.05", "0.25", "0.5", "0.75", "0.95", "0.99")


def intake_account(intake: Intake, labels: Sequence[str]) -> Account:
    left_out = [
        each
        for reason, counts in intake.left_out.items()
        for each in _left_out(reason, labels, counts)
    ]
    total = int(intake.rows.sum()) + sum(intake.unassigned.values())
    return account(intake.subject, total, left_out + unassigned(intake.unassigned))


def unassigned(counts: Mapping[str, int]) -> list[LeftOut]:
    return [LeftOut(reason=why, branch=None, count=n) for why, n in counts.items() if n]


def metric_account(evidence: Evidence, metric: str) -> Account:
    everyone, eligible, used = (counts.sum(axis=0) for counts in _counts(evidence, metric))
    labels, exposures = evidence.study.branches, evidence.lead(metric)[0].basis == "exposures"
    waiting = "has not completed the window" + ", or was not exposed" * exposures
    left_out = [
        *_left_out(waiting, labels, everyone - eligible),
        *_left_out("no value", labels, eligible - used),
    ]
    return account(f"units for {metric}", int(everyone.sum()), left_out)


def account(subject: str, total: int, left_out: list[LeftOut]) -> Account:
    used = total - sum(each["count"] for each in left_out)
    return Account(subject=subject, total=total, used=used, left_out=left_out)


def missing_ids(intake: Intake, labels: Sequence[str]) -> Iterator[Check]:
    missing = intake.left_out.get(NO_ID)
    if missing is not None and missing.any():
        yield _missing(None, "Rows without a unit id", labels, missing[None], intake.rows[None])


def missing_values(evidence: Evidence, metric: str) -> Check:
    _, eligible, used = _counts(evidence, metric)
    if (eligible == used).all():
        return check(
            "missing_values", "pass", f"Every unit has a value of {metric}.", metric=metric
        )
    subject = f"Units without a value of {metric}"
    return _missing(metric, subject, evidence.study.branches, eligible - used, eligible)


def outliers(evidence: Evidence, metric: str) -> Iterator[Check]:
    extremes: Extremes | None = evidence.summaries.get(("extremes", metric))
    if extremes is None:
        return
    branches = evidence.lead_moments(metric).pool()
    counts, means = branches.count.tolist(), branches.mean[:, 0].tolist()
    squares = branches.squares[:, 0].tolist()
    unit, runner_up = max(
        (extremes.highest, extremes.second_highest),
        (extremes.lowest, extremes.second_lowest),
        key=lambda end: abs(end[0].value - means[end[0].branch]),
    )
    size, away = counts[unit.branch], unit.value - means[unit.branch]
    pull = away / max(size - 1, 1)
    rest = max(sum(squares) - away * pull * size, 0) / max(sum(counts) - len(counts) - 1, 1)
    far = abs(away) > FAR_OUT * math.sqrt(rest) and unit.value != runner_up and sum(counts) >= 10
    if not (far and away**2 > STRONG_PULL**2 * sum(squares) > 0):
        message = f"No single unit sways {metric}."
        yield check("outliers", "pass", message, metric=metric)
        return
    times = f", {unit.value / runner_up:.3g} times the next" if unit.value * runner_up > 0 else ""
    message = (
        f"One unit weighs heavily on {metric}: {unit.unit}, in "
        f"{evidence.study.branches[unit.branch]}, has "
        f"{unit.value:.10g}{times}. Alone it moves that branch's mean, and so the raw difference, "
        f"by {abs(pull):.3g}."
    )
    remedy = (
        "If it is a bot or a logging fault, remove it. Otherwise compare with a capped result "
        "(`drop_highest`, or `threshold_quantile`)."
    )
    yield check("outliers", "warn", message, remedy, metric=metric)


def distributions(evidence: Evidence, metric: str) -> Iterator[Distribution]:
    for branch, label in enumerate(evidence.study.branches):
        if (histogram := evidence.summaries.get(("spread", metric, branch))) is not None:
            found = histogram.quantiles(list(map(float, QUANTILES))).tolist()
            quantiles = dict(zip(QUANTILES, found, strict=True))
            yield Distribution(metric=metric, branch=label, quantiles=quantiles)


def _counts(evidence: Evidence, metric: str) -> tuple[Ints, Ints, Ints]:
    """[strata, branches] of all units, those that completed the window, and those with a value."""
    measure, window = evidence.lead(metric)
    eligible = evidence.units(Slice(measure.basis), window)[0]
    return evidence.units()[0], eligible, evidence.lead_moments(metric).count.astype(int)


def _left_out(reason: str, labels: Sequence[str], counts: Ints) -> Iterator[LeftOut]:
    for label, count in zip(labels, counts.tolist(), strict=True):
        if count:
            yield LeftOut(reason=reason, branch=label, count=count)


def _missing(
    metric: str | None, subject: str, labels: Sequence[str], missing: Ints, everyone: Ints
) -> Check:
    p_value = subset_p_value(missing, everyone)
    shares = ", ".join(
        f"{count:,} in {label} ({count / max(total, 1):.1%})"
        for label, count, total in zip(
            labels, missing.sum(axis=0), everyone.sum(axis=0), strict=True
        )
    )
    status = status_of(p_value)
    verdict = "alike" if status == "pass" else "unequal"
    message = f"{subject} were left out: {shares}. The rates are {verdict} ({p_text(p_value)})."
    remedy = (
        "The branches no longer hold like units. Find why the values are missing, or use a metric "
        "that every unit has, such as a sum."
    )
    return check("missing_values", status, message, remedy, p_value=p_value, metric=metric)
