"""What moved? The headlines."""

from truelift.presenting.lookup import Lookup, grouped
from truelift.presenting.text import capitalised, counted, joined, sentences
from truelift.presenting.wording import trust
from truelift.presenting.wording.findings import Answer, Finding, shortened
from truelift.presenting.wording.scores import Kind, Score

_QUESTION = "What moved?"
# What is said of one, and of several.
_CLAUSES: dict[Kind, tuple[str, str]] = {
    "harmed": ("is a harmed guardrail", "are harmed guardrails"),
    "fading": ("has a gain that is fading", "have gains that are fading"),
    "worse": ("got worse", "got worse"),
    "better": ("improved", "improved"),
    "no_change": ("shows no clear change", "show no clear change"),
    "unknown": ("has no verdict", "have no verdict"),
}


def alerts(scores: list[Score]) -> list[Finding]:
    return [
        Finding("bad", f"{score.verdict}: {score.label}", sentences(_size(score), *score.remarks))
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
    notable = [
        _finding(score)
        for score in scores
        if score.kind in ("fading", "worse", "better") or (score.remarks and score.kind != "harmed")
    ]
    findings = [*shortened(notable), *discoveries]
    return Answer(_QUESTION, scores[0].tone, _tally(scores, lookup), findings)


def _size(score: Score) -> str:
    point = score.effect["difference"]["point"] or 0
    return f"It {'rose' if point > 0 else 'fell'}: {score.figure}"


def _finding(score: Score) -> Finding:
    if score.kind == "fading":
        lead = f"The gain is fading, so the average of {score.figure} overstates what will last"
    elif score.effect["difference"]["point"] is None:
        lead = score.verdict
    else:
        lead = f"{score.verdict}, {score.figure}"
    routine = not score.remarks and score.kind != "fading"
    return Finding(score.tone, score.label, sentences(lead, *score.remarks), routine=routine)


def _tally(scores: list[Score], lookup: Lookup) -> str:
    noun = "comparison" if lookup.treatments[1:] else "metric"
    by_kind = grouped(scores, lambda score: score.kind)
    if list(by_kind) == ["no_change"]:
        return "No clear change in any metric."
    parts = [
        f"{len(group) if index else counted(len(group), noun)} {_CLAUSES[kind][len(group) > 1]}"
        for index, (kind, group) in enumerate(by_kind.items())
    ]
    return sentences(capitalised(joined(parts)))
