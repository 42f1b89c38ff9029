"""One headline in words: a line of the scorecard, and what must be said beside it."""

from dataclasses import dataclass
from typing import Literal

from truelift.document import Effect, Headline, Row, Verdict
from truelift.presenting import numbers
from truelift.presenting.lookup import Lookup
from truelift.presenting.numbers import Figure
from truelift.presenting.wording import lasting
from truelift.presenting.wording.findings import Tone, relevant

Kind = Literal["harmed", "fading", "worse", "better", "no_change", "unknown"]

# Most newsworthy first.
VERDICTS: dict[Kind, tuple[Tone, str]] = {
    "harmed": ("bad", "Guardrail harmed"),
    "fading": ("caution", "Fading gain"),
    "worse": ("bad", "Worse"),
    "better": ("good", "Better"),
    "no_change": ("neutral", "No clear change"),
    "unknown": ("unknown", "No verdict"),
}
_LOOKED: dict[Verdict, str] = {
    "better": "looked like a win",
    "worse": "looked like a loss",
    "no_change": "was unclear",
    "unknown": "gave no verdict",
}
DEFAULT_LEVEL = 0.95


@dataclass(frozen=True)
class Score:
    headline: Headline
    name: str  # the metric's
    label: str  # with the branch, where there are several
    kind: Kind
    tone: Tone
    verdict: str
    effect: Effect  # the one to lead with
    figure: Figure
    raw: Figure | None  # where the figure is an adjusted one
    row: Row | None  # of the difference
    level: float
    outlook: lasting.Outlook | None
    remarks: list[str]


def scores(lookup: Lookup) -> list[Score]:
    """Every headline, the most newsworthy first."""
    found = [_score(headline, lookup) for headline in lookup.document["headlines"]]
    return sorted(found, key=lambda score: list(VERDICTS).index(score.kind))


def _score(headline: Headline, lookup: Lookup) -> Score:
    metric, branch = headline["metric"], headline["branch"]
    trend = lookup.trends.get((metric, branch))
    outlook = lasting.outlook(trend, lookup) if trend else None
    effect, verdict, raw = headline["effect"], headline["verdict"], headline["raw"]
    relative = numbers.is_bounded(effect["relative_uplift"])
    if headline["lead_with_raw"] and raw:
        effect, verdict, raw = raw, headline["raw_verdict"] or "unknown", None
        remarks = [_why_raw(headline)]
    else:
        remarks = _remarks(headline, lookup)
    kind: Kind = verdict
    if verdict == "worse" and lookup.is_guardrail(metric):
        kind = "harmed"
    elif verdict == "better" and outlook and outlook.kind == "fading":
        kind = "fading"
    row = lookup.headline_row(headline)
    return Score(
        headline,
        lookup.name(metric),
        lookup.label(metric, branch),
        kind,
        *VERDICTS[kind],
        effect=effect,
        figure=numbers.effect_figure(effect),
        raw=numbers.effect_figure(raw, relative=relative) if raw else None,
        row=row,
        level=(row["ci_width"] if row else None) or DEFAULT_LEVEL,
        outlook=outlook,
        remarks=remarks,
    )


def _why_raw(headline: Headline) -> str:
    return (
        "This is the raw estimate. A covariate differs between branches far beyond chance, "
        "so the treatment may have changed it, and the adjusted "
        f"{numbers.effect_figure(headline['effect']).point} is not to be trusted."
    )


def _remarks(headline: Headline, lookup: Lookup) -> list[str]:
    effect, verdict, raw_verdict = headline["effect"], headline["verdict"], headline["raw_verdict"]
    relative = numbers.is_bounded(effect["relative_uplift"])
    remarks = []
    if raw_verdict is not None and raw_verdict != verdict:
        raw = numbers.effect_figure(headline["raw"], relative=relative).point
        remarks.append(f"Adjustment overturns the raw result, {raw}, which {_LOOKED[raw_verdict]}.")
    shown = effect["relative_uplift" if relative else "difference"]
    if verdict == "no_change" and numbers.excludes_zero(shown):
        remarks.append("The interval excludes zero, but the corrected p-value is not below 0.05.")
    if lookup.is_guardrail(headline["metric"]) and verdict != "worse":
        remarks.append(_harm_ruled_out(headline, lookup))
    note = relevant(headline["note"], lookup.sequential)
    if note and (verdict == "unknown" or not relative):
        remarks.append(note)
    return remarks


def _harm_ruled_out(headline: Headline, lookup: Lookup) -> str:
    share, amount = headline["harm_ruled_out"], headline["harm_ruled_out_absolute"]
    harm = "drop" if lookup.bigger_is_better(headline["metric"]) else "rise"
    bound = amount if share is None else share
    if bound is None:
        return "Guardrail: no harm can be ruled out yet."
    if bound == 0:
        return f"Guardrail: any {harm} is ruled out."
    size = numbers.ceiling(bound, relative=share is not None)
    return f"Guardrail: a {harm} of more than {size} is ruled out."
