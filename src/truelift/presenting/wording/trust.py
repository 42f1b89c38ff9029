"""Can it be trusted? The checks, with each piece of news told once."""

import re
from dataclasses import replace

from truelift.document import Check, Status
from truelift.presenting.lookup import Lookup, grouped
from truelift.presenting.text import capitalised, counted, joined, sentences
from truelift.presenting.wording.findings import Answer, Finding, Tone, shortened

TITLES = {
    "sample_ratio": "Sample ratio",
    "sample_ratio_by_date": "Sample ratio by date",
    "sample_ratio_by_segment": "Sample ratio by segment",
    "sample_ratio_exposed": "Sample ratio among the exposed",
    "multiple_branches": "One branch per unit",
    "id_match": "Matching of ids",
    "data_coverage": "Data coverage",
    "history": "Length of history",
    "preenrollment_bias": "Pre-enrollment balance",
    "missing_values": "Missing values",
    "outliers": "Outliers",
    "segment_dependence": "Segments that depend on the branch",
    "attrition": "Attrition",
    "segment_effects": "Effects by segment",
}
_MOST_ERRORS = 10
# Gravest first.
STATUSES: dict[Status, tuple[Tone, str]] = {
    "fail": ("bad", "Failed"),
    "warn": ("caution", "Warning"),
    "unknown": ("unknown", "Not checked"),
    "pass": ("good", "Passed"),
}


def title(name: str) -> str:
    return TITLES.get(name) or capitalised(name.replace("_", " "))


def rank(check: Check) -> int:
    """0 for a failure, up to 3 for a pass."""
    return list(STATUSES).index(check["status"])


def status(check: Check) -> tuple[Tone, str]:
    return ("neutral", "Finding") if is_discovery(check) else STATUSES[check["status"]]


def is_discovery(check: Check) -> bool:
    """Effects that differ by segment are news about the treatment, not a reason for distrust."""
    return check["check"] == "segment_effects" and check["status"] == "warn"


def alerts(lookup: Lookup) -> list[Finding]:
    """What must be read before any number: failed checks, unmatched ids and broken metrics."""
    urgent = sorted(filter(_is_urgent, _soundness(lookup)), key=lambda c: c["check"] != "id_match")
    by_message = grouped(lookup.document["errors"], lambda error: error["message"])
    broken = []
    for message, errors in by_message.items():
        names = [lookup.name(error["metric"]) for error in errors]
        broken.append(Finding("bad", f"Not computed: {joined(names)}", message, subjects=names))
    return [*findings(urgent, lookup), *shortened(broken, "Also not computed", _MOST_ERRORS)]


def answer(lookup: Lookup) -> Answer:
    checks = _soundness(lookup)
    open_checks = sorted((check for check in checks if _needs_telling(check, checks)), key=rank)
    tone, text = _verdict(checks, lookup)
    if errors := {error["metric"] for error in lookup.document["errors"]}:
        tone = "caution" if tone == "good" else tone
        text = sentences(text, f"{counted(len(errors), 'metric')} could not be computed")
    return Answer("Can it be trusted?", tone, text, findings(open_checks, lookup))


def unnamed_metric(check: Check, lookup: Lookup) -> str | None:
    """The name of the check's metric, unless its message already has it."""
    metric = check["metric"]
    if metric is None or re.search(rf"(?<!\w){re.escape(metric)}(?!\w)", check["message"]):
        return None
    return lookup.name(metric)


def findings(checks: list[Check], lookup: Lookup) -> list[Finding]:
    """One finding for each kind of check, however many metrics it concerns."""
    by_name = grouped(checks, lambda check: check["check"])
    found = [_finding(group, lookup) for group in by_name.values()]
    return [_without_echo(finding, found, found[:at]) for at, finding in enumerate(found)]


def _finding(checks: list[Check], lookup: Lookup) -> Finding:
    first = min(checks, key=lambda c: (rank(c), c["metric"] is not None, c["p_value"] or 0))
    alike = [check for check in checks if check["status"] == first["status"]]
    tone, word = status(first)
    heading = title(first["check"]) if is_discovery(first) else f"{word}: {title(first['check'])}"
    if metric := unnamed_metric(first, lookup):
        heading = f"{heading} ({metric})"
    general = (check["message"] for check in alike if check["metric"] is None)
    messages = list(dict.fromkeys([first["message"], *general]))
    if len(messages) > 3:
        messages[2:] = [f"The report lists {len(messages) - 2:,} more"]
    rest = (check for check in alike if check["metric"] != first["metric"])
    others = [unnamed_metric({**check, "message": first["message"]}, lookup) for check in rest]
    if any(others) and (first["status"] != "unknown" or first["metric"]):
        also = "also " if first["metric"] or not all(others) else ""
        messages.append(f"It {also}concerns {joined(filter(None, others))}")
    return Finding(tone, heading, sentences(*messages), first["remedy"])


def _without_echo(finding: Finding, every: list[Finding], above: list[Finding]) -> Finding:
    """A check may quote another's message or remedy, which is then told only once."""
    text, remedy = finding.text, finding.remedy
    for other in every:
        text = text.replace(f" {other.text}", "")
    for other in above:
        remedy = (remedy or "").removeprefix(other.remedy or "").strip() or None
    return replace(finding, text=text, remedy=remedy)


def _soundness(lookup: Lookup) -> list[Check]:
    return [check for check in lookup.document["checks"] if check["check"] != "segment_effects"]


def _is_urgent(check: Check) -> bool:
    return check["status"] == "fail" or (check["check"], check["status"]) == ("id_match", "warn")


def _needs_telling(check: Check, checks: list[Check]) -> bool:
    """Neither a pass, nor an alert, nor the echo of one."""
    if check["status"] == "pass" or _is_urgent(check):
        return False
    kin = [other for other in checks if other["check"] == check["check"]]
    if check["status"] == "unknown":
        return all(other["status"] == "unknown" for other in kin)
    return not any(other["status"] == "fail" for other in kin)


def _verdict(checks: list[Check], lookup: Lookup) -> tuple[Tone, str]:
    gravest = [min(kin, key=_known_first) for kin in grouped(checks, lambda c: c["check"]).values()]
    by_status = grouped(gravest, lambda check: check["status"])
    failed, warned, unknown, passed = (by_status.get(name, []) for name in STATUSES)
    if failed:
        return (
            "bad",
            f"Not as it stands: {counted(len(failed), 'check')} failed.",
        )
    if any(map(_is_urgent, warned)):
        return "caution", "Not until the ids are checked: few units match any event."
    if warned and _only_chance_repaired(checks, lookup):
        return "good", "Yes, after adjusting for a chance imbalance between the branches."
    if warned:
        return "caution", f"With care: no check failed, but {len(warned)} raised a warning."
    if not passed:
        return "unknown", "Unknown: no check could be run."
    if unknown:
        tally = f"{counted(len(passed), 'check')} passed and {len(unknown)} could not be run"
        return "good", f"As far as can be checked: {tally}."
    return "good", f"Yes: {counted(len(passed), 'check')} passed, with no warning."


def _known_first(check: Check) -> tuple[bool, int]:
    return check["status"] == "unknown", rank(check)


def _only_chance_repaired(checks: list[Check], lookup: Lookup) -> bool:
    warned = [check for check in checks if check["status"] == "warn"]
    metrics = {check["metric"] for check in warned}
    headlines = lookup.document["headlines"]
    affected = [h for h in headlines if h["metric"] in metrics] or headlines
    return (
        all(check["cause"] == "chance" for check in warned)
        and bool(affected)
        and all(h["raw"] is not None and not h["lead_with_raw"] for h in affected)
    )
