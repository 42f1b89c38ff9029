"""What moved? The headlines."""

from collections import Counter

from truelift.presenting.lookup import Lookup, grouped
from truelift.presenting.text import counted, joined, sentences
from truelift.presenting.wording import trust
from truelift.presenting.wording.findings import MOST_FINDINGS, Answer, Finding, shortened
from truelift.presenting.wording.scores import Kind, Score

_QUESTION = "What moved?"
_GUARDRAILS, _MOST_GUARDRAILS = "More guardrails, in the report", 20
_ALSO = {"fading": "fading", "worse": "worse", "better": "better", "unknown": "with no verdict"}
_NOUNS: dict[Kind, str] = {"harmed": "guardrail", "fading": "gain"}
# What is said of one, and of several.
_CLAUSES: dict[Kind, tuple[str, str]] = {
    "harmed": ("was harmed", "were harmed"),
    "fading": ("is fading", "are fading"),
    "worse": ("got worse", "got worse"),
    "better": ("improved", "improved"),
    "no_change": ("shows no clear change", "show no clear change"),
    "unknown": ("has no verdict", "have no verdict"),
}


def alerts(scores: list[Score]) -> list[Finding]:
    return [
        Finding(
            "bad",
            f"{score.verdict}: {score.label}",
            sentences(f"The effect is {score.figure}", *score.remarks),
        )
        for score in scores
        if score.kind == "harmed"
    ]


def answer(scores: list[Score], lookup: Lookup) -> Answer:
    discoveries = trust.findings(
        list(filter(trust.is_discovery, lookup.document["checks"])), lookup
    )
    if not scores:
        text = "Nothing to compare yet: no metric has a headline result."
        return Answer(_QUESTION, "unknown", text, discoveries)
    findings = []
    for title, alike in grouped(scores, lambda score: _news(score, lookup)).items():
        if title:
            most = _MOST_GUARDRAILS if title == _GUARDRAILS else MOST_FINDINGS
            findings += shortened([_finding(score, lookup) for score in alike], title, most)
    findings += discoveries
    return Answer(_QUESTION, scores[0].tone, _tally(scores, lookup), findings)


def _news(score: Score, lookup: Lookup) -> str | None:
    """The heading under which scores like this one are counted, if it is worth telling here."""
    if score.kind == "harmed":
        return None  # an alert
    if lookup.is_guardrail(score.headline["metric"]):
        return _GUARDRAILS
    if score.kind != "no_change":
        return f"Also {_ALSO[score.kind]}"
    if score.headline["lead_with_raw"]:
        return "Also raw, with no clear change"
    if score.headline["raw_verdict"] not in (None, "no_change"):
        return "Also overturned by adjustment"
    return "Also with no clear change" if score.remarks else None


def _direction(score: Score, lookup: Lookup) -> str | None:
    """Without this, a gain with a minus sign reads as a mistake."""
    moved = score.kind not in ("no_change", "unknown")
    return (
        "Lower is better"
        if moved and not lookup.bigger_is_better(score.headline["metric"])
        else None
    )


def _finding(score: Score, lookup: Lookup) -> Finding:
    if score.kind == "fading":
        lead = f"The gain is fading, so the average of {score.figure} overstates what will last"
    else:
        lead = f"{score.verdict}, {score.figure}" if score.figure.interval else score.verdict
    routine = not score.remarks and score.kind != "fading"
    text = sentences(lead, _direction(score, lookup), *score.remarks)
    return Finding(score.tone, score.label, text, routine=routine, subjects=[score.label])


def _tally(scores: list[Score], lookup: Lookup) -> str:
    counts = Counter(score.kind for score in scores)
    if list(counts) == ["no_change"]:
        return "No clear change in any metric."
    parts, plain = [], "comparison" if lookup.treatments[1:] else "metric"
    for kind, count in counts.items():
        noun = _NOUNS.get(kind, plain)
        if kind not in _NOUNS:
            plain = ""  # said once
        parts.append(f"{counted(count, noun) if noun else count} {_CLAUSES[kind][count > 1]}")
    return sentences(joined(parts))
