"""Will it last? The trends."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from truelift.document import GROWING, NOVELTY, PRIMACY, STABLE, Trend
from truelift.presenting import numbers
from truelift.presenting.lookup import Lookup, grouped
from truelift.presenting.text import counted, joined, sentences
from truelift.presenting.wording.findings import SIGNIFICANCE, Answer, Finding, Tone, shortened

Kind = Literal["fading", "recovering", "growing", "stable", "undecided", "untested"]

# Most newsworthy first.
LABELS: dict[Kind, tuple[Tone, str]] = {
    "fading": ("caution", "Fading (novelty)"),
    "recovering": ("caution", "Recovering (primacy)"),
    "growing": ("caution", "Growing"),
    "stable": ("neutral", "Stable"),
    "undecided": ("neutral", "No change detected yet"),
    "untested": ("unknown", "Not tested"),
}
_CHANGES: dict[str | None, Kind] = {NOVELTY: "fading", PRIMACY: "recovering", GROWING: "growing"}
_STAYING: dict[str | None, Tone] = {"better": "good", "worse": "bad"}
_QUESTION = "Will it last?"
_COUNTABLE = ("hour", "day", "week", "month", "year", "period", "visit", "session")
_SAID_BY_LABEL = re.compile(r"^No change [^.,]* yet\. *")
CANNOT_TELL = "cannot tell yet"


@dataclass(frozen=True)
class Outlook:
    """What people are told about a trend."""

    kind: Kind
    tone: Tone
    label: str
    text: str

    @property
    def changes(self) -> bool:
        return self.kind in _CHANGES.values()


def outlook(trend: Trend, lookup: Lookup) -> Outlook:
    kind = _kind(trend)
    tone, label = LABELS[kind]
    if kind in ("stable", "growing"):  # good or bad news, as the effect is
        tone = _STAYING.get(lookup.verdicts.get((trend["metric"], trend["branch"])), tone)
    return Outlook(kind, tone, label, _text(trend, kind))


def duration_unit(trend: Trend, count: int = 2) -> str:
    unit, plural = trend["time_unit"], "" if count == 1 else "s"
    return f"{unit.lower()}{plural}" if unit.lower() in _COUNTABLE else f"unit{plural} of {unit}"


def time_needed(trend: Trend) -> str:
    more = trend["days_needed"]
    if not more:
        return ""
    return f"Needs about {more:,} more {duration_unit(trend, more)}"


def answer(lookup: Lookup) -> Answer:
    outlooks = [
        (lookup.label(*key), outlook(trend, lookup)) for key, trend in lookup.trends.items()
    ]
    if not outlooks:
        return Answer(_QUESTION, "unknown", _why_untested(lookup), [])
    outlooks.sort(key=lambda pair: list(LABELS).index(pair[1].kind))
    findings = []
    for label, alike in grouped(outlooks, lambda pair: pair[1].label).items():
        findings += shortened(_findings(alike), label)
    if _attrition_differs(lookup):
        caveat = "The branches lose units at different rates, which can mimic or hide a change."
        findings.append(Finding("caution", "Attrition", caveat))
    counts = Counter(seen.kind for _, seen in outlooks)
    return Answer(_QUESTION, outlooks[0][1].tone, _tally(counts), findings)


def _findings(outlooks: list[tuple[str, Outlook]]) -> list[Finding]:
    """One for all the effects of which the same is said."""
    findings = []
    for seen, alike in grouped(outlooks, lambda pair: pair[1]).items():
        names, text = [name for name, _ in alike], sentences(seen.label, seen.text)
        findings.append(Finding(seen.tone, joined(names), text, subjects=names))
    return findings


def _kind(trend: Trend) -> Kind:
    if trend["classification"] is None:
        return "untested"
    if trend["classification"] == STABLE:
        return "stable" if trend["conclusive"] else "undecided"
    p_value = trend["p_value"] if trend["p_adjusted"] is None else trend["p_adjusted"]
    if p_value is None or p_value >= SIGNIFICANCE:
        return "undecided"
    return _CHANGES.get(trend["classification"], "undecided")


def _text(trend: Trend, kind: Kind) -> str:
    """The trend's own explanation, unless the correction overrules it."""
    if kind == "undecided" and trend["classification"] in _CHANGES:
        return (
            "There is a hint of a change, but among this many metrics and branches it could be "
            f"chance (corrected p = {numbers.p_value(trend['p_adjusted'])})."
        )
    text = _SAID_BY_LABEL.sub("", trend["explanation"])
    unbounded = kind in _CHANGES.values() and not numbers.effect_figure(trend["long_run"]).interval
    if CANNOT_TELL in text or not (unbounded or trend["days_needed"]):
        return text
    return sentences(text, f"Long run: {CANNOT_TELL}", time_needed(trend))


def _tally(counts: dict[Kind, int]) -> str:
    decided = [(kind, n) for kind, n in counts.items() if kind not in ("undecided", "untested")]
    if not decided:
        if "undecided" in counts:
            return "No change detected yet in the size of the effects over time."
        return "Unknown: no trend could be tested."
    parts = [
        f"{n if index else counted(n, 'effect')} {'is' if n == 1 else 'are'} {kind}"
        for index, (kind, n) in enumerate(decided)
    ]
    if waiting := counts.get("undecided"):
        parts.append(f"{waiting:,} {'shows' if waiting == 1 else 'show'} no change yet")
    return sentences(joined(parts))


def _why_untested(lookup: Lookup) -> str:
    if lookup.experiment["kind"] == "table" and not lookup.experiment["config"].get("time"):
        return "Not tested: that needs a time column."
    return "Not tested: no metric has an effect to follow over time."


def _attrition_differs(lookup: Lookup) -> bool:
    checks = lookup.document["checks"]
    return any(c["check"] == "attrition" and c["status"] in ("warn", "fail") for c in checks)
