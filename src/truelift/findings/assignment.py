"""Checks that units reached the branches as planned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.document import Check, Status
from truelift.estimates.counts import Allocation, shares_p_value, subset_p_value
from truelift.findings.evidence import WARN, Evidence, check, p_text, split_text, status_of
from truelift.plan.study import Family, Window
from truelift.reduction.slicing import Slice
from truelift.summaries.intake import SEVERAL_BRANCHES, Intake

NEARLY_EQUAL = 0.1  # without a plan, shares within this fraction of equal were meant to be equal
MOST_CONFLICTED = 0.01
FIND_THE_LOSS = (
    "Find where units were lost or added, such as in assignment, logging or a filter. "
    "Until then, any effect may come from who is missing."
)


@dataclass(frozen=True)
class Lopsided:
    """The segment of a family whose split between the branches is least like the others'."""

    family: Family
    label: str
    counts: Ints  # [branches]
    others: Ints
    p_value: float  # corrected for the number of segments


def lopsided_segments(evidence: Evidence) -> list[Lopsided]:
    study, everyone = evidence.study, evidence.units()[0]
    plan = _intended(everyone.sum(axis=0), study.ratios)
    found = []
    for index, family in enumerate(study.families[1:], 1):
        segments = evidence.units(Slice(family=index))
        p_values = [subset_p_value(counts, everyone) for counts in segments]
        # One broken segment makes the others look odd too, so the plan says which one it is.
        totals = segments.sum(axis=1)
        by_plan = [1.0 if plan is None else shares_p_value(n, plan * n.sum()) for n in totals]
        at = min(
            (at for at, label in enumerate(family.labels) if label),
            key=lambda at: (p_values[at] > max(min(p_values), WARN), by_plan[at], p_values[at]),
        )
        tests = (len(segments) if len(segments) > 2 else 1) * (len(study.families) - 1)
        others = everyone.sum(axis=0) - totals[at]
        p_value = min(min(p_values) * tests, 1)
        found.append(Lopsided(family, str(family.labels[at]), totals[at], others, p_value))
    return found


def assignment_checks(
    evidence: Evidence,
    intake: Intake,
    lopsided: Sequence[Lopsided],
    allocation: Allocation | None,
    name_date: Callable[[int], str],
) -> list[Check]:
    study, everyone = evidence.study, evidence.units()[0]
    details = list(_segment_checks(study.branches, lopsided))
    if allocation is not None and allocation.p_value is not None:
        details.insert(0, _by_date(study.branches, everyone, allocation, name_date))
    overall = _overall(study.branches, everyone.sum(axis=0), study.ratios)
    for detail in details:
        located = detail["status"] != "pass" and detail["check"].startswith("sample_ratio")
        if located and overall["status"] != "pass":
            overall["message"] += f" {detail['message']}"
    if "exposures" in study.bases:
        details.append(_among_exposed(evidence))
    if intake.conflicted is not None:
        details.append(_multiple_branches(intake, int(everyone.sum())))
    return [overall, *details]


def repeated_units(column: str) -> Check:
    message = (
        f"Each row was taken as a unit, but values of {column!r} repeat and stay in one branch. "
        "The intervals are then too narrow, and a win may be false."
    )
    return check("repeated_units", "fail", message, f"Name {column!r} as `unit` (`--unit`).")


def _intended(counts: Ints, ratios: Sequence[float] | None) -> Floats | None:
    """The planned shares; or else equal ones, unless the counts are plainly not meant to be."""
    if ratios is not None:
        return np.array(ratios) / sum(ratios)
    equal = np.full(len(counts), counts.mean())
    near = np.abs(counts - equal).max() <= NEARLY_EQUAL * equal[0]
    return (
        np.full(len(counts), 1 / len(counts))
        if near or shares_p_value(counts, equal) >= WARN
        else None
    )


def _overall(labels: Sequence[str], counts: Ints, ratios: Sequence[float] | None) -> Check:
    plan, split = _intended(counts, ratios), split_text(labels, counts)
    give_plan = "Give the planned ratios: `branches` in a config, or `ratios` (`--ratios`)."
    if plan is None:
        message = f"The split is {split}. Without the planned ratios it cannot be tested."
        return check("sample_ratio", "unknown", message, give_plan)
    p_value = shares_p_value(counts, plan * counts.sum())
    gap = np.abs(counts / max(counts.sum(), 1) - plan).max() * 100
    planned = f"the planned {split_text(labels, plan)}" if ratios else "an equal split"
    message = f"The split is {split}: {gap:.2f} points from {planned} ({p_text(p_value)})."
    for label, count, share in zip(labels, counts, plan, strict=True):
        if not (count and share):
            message += f" The branch {label!r} {'is not in the plan' if count else 'has no units'}."
    remedy = (
        FIND_THE_LOSS
        if ratios
        else f"{FIND_THE_LOSS} Was the split meant to be unequal? {give_plan}"
    )
    return check("sample_ratio", status_of(p_value), message, remedy, p_value=p_value)


def _by_date(
    labels: Sequence[str], counts: Ints, allocation: Allocation, name_date: Callable[[int], str]
) -> Check:
    p_value = allocation.p_value or 0.0
    status = status_of(p_value)
    if allocation.breaks:
        changes = "; ".join(
            f"on {name_date(date)} to {split_text(labels, after)}"
            for date, after in zip(allocation.breaks, counts[1:], strict=True)
        )
        message = (
            f"The split began as {split_text(labels, counts[0])}, and changed {changes} "
            f"({p_text(p_value)}). Comparisons are made within each period, so a planned change "
            "does not bias them."
        )
    else:
        verb = "is steady over" if status == "pass" else "may vary with"
        message = f"The split {verb} the enrollment dates ({p_text(p_value)})."
    remedy = "If no change of the split was planned, look for units that were lost on those dates."
    return check("sample_ratio_by_date", status, message, remedy, p_value=p_value)


def _segment_checks(labels: Sequence[str], lopsided: Sequence[Lopsided]) -> Iterator[Check]:
    """Segments known at enrollment test the assignment; later ones may follow the treatment."""
    after = (
        "This segment is defined from day 0 on, so the treatment "
        "may decide who is in it. Define it "
        "from the days before enrollment, and do not read its results as effects."
    )
    before = f"{FIND_THE_LOSS} If the segment was recorded after enrollment, do not split by it."
    for name, remedy, later in (
        ("sample_ratio_by_segment", before, False),
        ("segment_dependence", after, True),
    ):
        found = [each for each in lopsided if (each.family.kind == "behaviour") == later]
        if found:
            p_value = min(each.p_value for each in found)
            message = " ".join(
                f"In {each.label} the split is {split_text(labels, each.counts)}, against "
                f"{split_text(labels, each.others)} elsewhere ({p_text(each.p_value)})."
                for each in found
                if each.p_value < WARN
            )
            message = message or f"The split is alike in every segment ({p_text(p_value)})."
            yield check(name, status_of(p_value), message, remedy, p_value=p_value)


def _among_exposed(evidence: Evidence) -> Check:
    study, everyone = evidence.study, evidence.units()[0]
    windows = [window for measure in study.measures for window in measure.windows] or [Window()]
    exposed = max((evidence.units(Slice("exposures"), each)[0] for each in windows), key=np.sum)
    name = "sample_ratio_exposed"
    if not exposed.any():
        return check(name, "warn", "No unit was exposed.", "Check the exposure column or signal.")
    p_value = subset_p_value(exposed, everyone)
    message = (
        f"Among the {exposed.sum():,} exposed units the split is "
        f"{split_text(study.branches, exposed.sum(axis=0))}, against "
        f"{split_text(study.branches, everyone.sum(axis=0))} "
        f"among the enrolled ({p_text(p_value)})."
    )
    remedy = (
        "Exposure depends on the branch, so read the enrollments basis. Log exposure at the same "
        "point in every branch."
    )
    return check(name, status_of(p_value), message, remedy, p_value=p_value)


def _multiple_branches(intake: Intake, units: int) -> Check:
    conflicted = intake.conflicted or 0
    if not conflicted:
        return check("multiple_branches", "pass", "Each unit is in one branch.")
    share = conflicted / (conflicted + units)
    status: Status = "fail" if share > MOST_CONFLICTED else "warn"
    message = (
        f"Units in several branches: {conflicted:,} ({share:.2%}). They were left out, with their "
        f"{intake.left_out[SEVERAL_BRANCHES].sum():,} rows."
    )
    remedy = "Make the assignment stick to the unit, and check that the id is the one randomised."
    return check("multiple_branches", status, message, remedy)
