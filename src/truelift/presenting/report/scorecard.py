"""The scorecard's drawing: raw and adjusted intervals on one axis, with the A/A result."""

from dataclasses import dataclass

from truelift.presenting import numbers
from truelift.presenting.charts.axis import Axis, effect_axis
from truelift.presenting.charts.bars import Bar, bar
from truelift.presenting.lookup import Lookup
from truelift.presenting.wording.scores import Score
from truelift.presenting.wording.summary import Scorecard


@dataclass(frozen=True)
class ScoreLine:
    score: Score
    bar: Bar | None
    raw_bar: Bar | None
    before: numbers.Figure
    imbalanced: bool


@dataclass(frozen=True)
class DrawnScorecard:
    heading: str
    axis: Axis
    lines: list[ScoreLine]
    quiet: list[ScoreLine]
    omitted: str


def drawn(scorecards: list[Scorecard], lookup: Lookup) -> list[DrawnScorecard]:
    """All branches share one axis, so that they can be compared by eye."""
    scores = [score for card in scorecards for score in [*card.scores, *card.quiet]]
    effects = [effect for s in scores for effect in (s.effect, s.headline["raw"]) if effect]
    uplifts = filter(numbers.is_bounded, (effect["relative_uplift"] for effect in effects))
    axis = effect_axis(uplifts, relative=True)
    flagged = {
        check["metric"]
        for check in lookup.document["checks"]
        if check["check"] == "preenrollment_bias" and check["status"] in ("warn", "fail")
    }

    def lines(scores: list[Score]) -> list[ScoreLine]:
        return [_line(score, axis, flagged, lookup) for score in scores]

    return [
        DrawnScorecard(card.heading, axis, lines(card.scores), lines(card.quiet), card.omitted)
        for card in scorecards
    ]


def _line(score: Score, axis: Axis, flagged: set[str | None], lookup: Lookup) -> ScoreLine:
    raw, before = score.headline["raw"], score.headline["preenrollment"]
    main = bar(score.effect["relative_uplift"], axis)
    # The check covers all branches at once; mark only those whose own gap is plain.
    at_fault = len(lookup.treatments) == 1 or (
        before and numbers.excludes_zero(before["difference"])
    )
    return ScoreLine(
        score,
        main,
        bar(raw["relative_uplift"], axis) if raw and score.raw and main else None,
        numbers.effect_figure(before),
        score.headline["metric"] in flagged and bool(at_fault),
    )
