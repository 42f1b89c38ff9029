"""Will it last? The trends."""

from dataclasses import dataclass
from typing import Literal

from truelift.document import GROWING, NOVELTY, PRIMACY, STABLE, Trend
from truelift.presenting import numbers
from truelift.presenting.lookup import Lookup, grouped
from truelift.presenting.text import capitalised, counted, joined, sentences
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


@dataclass(frozen=True)
class Outlook:
    """What people are told about a trend."""

    kind: Kind
    tone: Tone
    label: str
    text: str
    long_run: str | None  # only for a change

    @property
    def changes(self) -> bool:
        return self.kind in _CHANGES.values()


def outlook(trend: Trend, lookup: Lookup) -> Outlook:
    kind = _kind(trend)
    tone, label = LABELS[kind]
    if kind in ("stable", "growing"):  # good or bad news, as the effect is
        tone = _STAYING.get(lookup.verdicts.get((trend["metric"], trend["branch"])), tone)
    text, long_run = trend["explanation"], None
    if kind in _CHANGES.values():
        long_run = _long_run(trend)
    elif trend["classification"] in _CHANGES:
        text = (
            "There is a hint of a change over time, but with this many metrics and branches "
            f"it could be chance (corrected p = {numbers.p_value(trend['p_adjusted'])})."
        )
    return Outlook(kind, tone, label, text, long_run)


def duration_unit(trend: Trend) -> str:
    return "days" if trend["time_unit"] == "day" else f"units of {trend['time_unit']}"


def attrition(metric: str, lookup: Lookup) -> list[str]:
    """The news that branches lose units at different rates, which belongs beside a trend."""
    return [
        check["message"]
        for check in lookup.document["checks"]
        if check["check"] == "attrition"
        and check["status"] in ("warn", "fail")
        and check["metric"] in (None, metric)
    ]


def answer(lookup: Lookup) -> Answer:
    outlooks = [
        (lookup.label(*key), outlook(trend, lookup)) for key, trend in lookup.trends.items()
    ]
    outlooks.sort(key=lambda pair: list(LABELS).index(pair[1].kind))
    by_kind = grouped(outlooks, lambda pair: pair[1].kind)
    if not outlooks:
        return Answer(_QUESTION, "unknown", _why_untested(lookup), [])
    decided = [pair for pair in outlooks if pair[1].kind not in ("undecided", "untested")]
    findings = shortened([_finding(*pair) for pair in decided])
    if undecided := by_kind.get("undecided"):
        findings.append(Finding(*LABELS["undecided"], f"{joined(name for name, _ in undecided)}."))
    findings += _untested(by_kind.get("untested", []))
    if decided and any(attrition(metric, lookup) for metric, _ in lookup.trends):
        caveat = "The branches lose units at different rates, which can mimic or hide a change."
        findings.append(Finding("caution", "Attrition", caveat))
    counts = {kind: len(pairs) for kind, pairs in by_kind.items()}
    return Answer(_QUESTION, outlooks[0][1].tone, _tally(counts), findings)


def _kind(trend: Trend) -> Kind:
    if trend["classification"] is None:
        return "untested"
    if trend["classification"] == STABLE:
        return "stable" if trend["conclusive"] else "undecided"
    p_value = trend["p_value"] if trend["p_adjusted"] is None else trend["p_adjusted"]
    if p_value is None or p_value >= SIGNIFICANCE:
        return "undecided"
    return _CHANGES.get(trend["classification"], "undecided")


def _long_run(trend: Trend) -> str:
    plateau = numbers.effect_figure(trend["long_run"])
    if plateau.interval:
        return str(plateau)
    if not trend["days_needed"]:
        return "cannot tell yet"
    unit = duration_unit(trend)
    if (trend["days_needed"], unit) == (1, "days"):
        unit = "day"
    return f"cannot tell yet; run about {trend['days_needed']:,} more {unit}"


def _finding(name: str, seen: Outlook) -> Finding:
    long_run = seen.long_run and f"Long run: {seen.long_run}"
    return Finding(seen.tone, name, sentences(seen.label, seen.text, long_run))


def _untested(outlooks: list[tuple[str, Outlook]]) -> list[Finding]:
    tone, label = LABELS["untested"]
    by_reason = grouped(outlooks, lambda pair: pair[1].text)
    return shortened(
        [
            Finding(tone, f"{label}: {joined(name for name, _ in pairs)}", reason)
            for reason, pairs in by_reason.items()
        ]
    )


def _tally(counts: dict[Kind, int]) -> str:
    decided = [(kind, n) for kind, n in counts.items() if kind not in ("undecided", "untested")]
    if not decided:
        if "undecided" in counts:
            return "No change detected yet, but a fade is not ruled out."
        return "Unknown: no trend could be tested."
    parts = [
        f"{n if index else counted(n, 'effect')} {'is' if n == 1 else 'are'} {kind}"
        for index, (kind, n) in enumerate(decided)
    ]
    return sentences(capitalised(joined(parts)))


def _why_untested(lookup: Lookup) -> str:
    if lookup.experiment["kind"] == "table" and not lookup.experiment["config"].get("time"):
        return "Not tested: that needs a time column."
    return "Not tested: no metric has an effect to follow over time."
