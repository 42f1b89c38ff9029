"""A table of effects drawn on one axis: by window, by segment or by statistic."""

from collections.abc import Sequence
from dataclasses import dataclass

from truelift.presenting import numbers
from truelift.presenting.charts.axis import Axis, effect_axis
from truelift.presenting.charts.bars import Bar, bar
from truelift.presenting.report.rows import Comparison, is_before, scale_for
from truelift.presenting.text import counted, joined
from truelift.presenting.wording.findings import MARKS, SIGNIFICANCE, Tone

_MOST_NOTES = 3


@dataclass(frozen=True, slots=True)
class Line:
    label: str
    tone: Tone
    mark: str
    figure: numbers.Figure
    bar: Bar | None
    units: str


@dataclass(frozen=True)
class Forest:
    title: str
    axis: Axis
    lines: list[Line]
    notes: list[str]


def forest(
    title: str, labelled: Sequence[tuple[str, Comparison]], bigger_is_better: bool
) -> Forest:
    effects = [comparison.effect for _, comparison in labelled]
    scale = scale_for(effects)
    relative = scale == "relative_uplift"
    axis = effect_axis((effect[scale] for effect in effects), relative=relative, most=4)
    lines = []
    for label, comparison in labelled:
        tone = _tone(comparison, bigger_is_better)
        mark = "" if tone == "neutral" else MARKS[tone]
        figure = numbers.effect_figure(comparison.effect, relative=relative)
        drawn = bar(comparison.effect[scale], axis)
        lines.append(Line(label, tone, mark, figure, drawn, counted(comparison.row["n"], "unit")))
    return Forest(title, axis, lines, _notes(labelled))


def _tone(comparison: Comparison, bigger_is_better: bool) -> Tone:
    """A mark needs an effect that survives the correction and comes after enrollment."""
    difference, p_adjusted = comparison.effect["difference"], comparison.row["p_adjusted"]
    survives = p_adjusted is None or p_adjusted < SIGNIFICANCE
    if is_before(comparison.row) or not (survives and numbers.excludes_zero(difference)):
        return "neutral"
    return "good" if ((difference["lower"] or 0) > 0) == bigger_is_better else "bad"


def _notes(labelled: Sequence[tuple[str, Comparison]]) -> list[str]:
    labels: dict[str, dict[str, None]] = {}
    for label, comparison in labelled:
        for note in filter(None, comparison.notes):
            labels.setdefault(note, {})[label] = None
    notes = [
        note if len(where) == len(labelled) else f"{joined(where, most=4)}: {note}"
        for note, where in labels.items()
    ]
    if len(notes) > _MOST_NOTES + 1:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more notes are in the statistics."]
    return notes
