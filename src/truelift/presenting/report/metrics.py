"""The section of each metric."""

from dataclasses import dataclass

from truelift.document import CurvePoint, Effect, MetricInfo, Row
from truelift.presenting.charts.lines import Chart
from truelift.presenting.lookup import UNIT_COUNT, Lookup, grouped
from truelift.presenting.report.facts import Fact, of_score, of_trend
from truelift.presenting.report.focus import Focus
from truelift.presenting.report.forest import Forest, forest
from truelift.presenting.report.spread import Spread, spread
from truelift.presenting.report.timeline import timeline
from truelift.presenting.wording import lasting
from truelift.presenting.wording.findings import relevant
from truelift.presenting.wording.scores import Score


@dataclass(frozen=True)
class Panel:
    """One treatment branch of a metric."""

    branch: str
    score: Score | None
    facts: list[Fact]
    remarks: list[str]
    chart: Chart | None
    outlook: lasting.Outlook | None
    trend_facts: list[Fact]
    trend_notes: list[str]
    forests: list[Forest]


@dataclass(frozen=True)
class Section:
    anchor: str
    name: str
    tags: list[str]
    info: MetricInfo | None
    panels: list[Panel]
    spread: Spread
    adjustments: list[str]
    errors: list[str]


def sections(lookup: Lookup, scores: list[Score]) -> dict[str, Section]:
    """By metric, in the config's order, for those that have anything to show."""
    by_metric = grouped(scores, lambda score: score.headline["metric"])
    measured = [*by_metric, *(metric for metric, _ in lookup.trends)]
    measured += [metric for metric in lookup.rows if metric != UNIT_COUNT]
    names = dict.fromkeys([*(name for name in lookup.metrics if name in measured), *measured])
    return {
        metric: _section(f"metric-{index}", metric, by_metric.get(metric, []), lookup)
        for index, metric in enumerate(names, 1)
    }


def _section(anchor: str, metric: str, scores: list[Score], lookup: Lookup) -> Section:
    rows, document = lookup.rows.get(metric, []), lookup.document
    focus = Focus.on(rows, scores[0].headline if scores else None, lookup.sequential)
    by_branch = grouped(rows, lambda row: row["branch"])
    scored = {score.headline["branch"]: score for score in scores}
    tags = {
        "Guardrail": lookup.is_guardrail(metric),
        "Lower is better": not lookup.bigger_is_better(metric),
    }
    panels = [
        _panel(metric, branch, scored.get(branch), by_branch.get(branch, []), focus, lookup)
        for branch in lookup.treatments
    ]
    return Section(
        anchor,
        lookup.name(metric),
        [tag for tag, applies in tags.items() if applies],
        lookup.metrics.get(metric),
        [panel for panel in panels if panel.score or panel.outlook or panel.chart or panel.forests],
        spread(
            [row for row in rows if row["comparison"] is None and focus.holds(row)],
            [each for each in document["distributions"] if each["metric"] == metric],
        ),
        list(dict.fromkeys(filter(None, (score.headline["adjustment"] for score in scores)))),
        [error["message"] for error in document["errors"] if error["metric"] == metric],
    )


def _panel(
    metric: str, branch: str, score: Score | None, rows: list[Row], focus: Focus, lookup: Lookup
) -> Panel:
    trend = lookup.trends.get((metric, branch))
    outlook = lasting.outlook(trend, lookup) if trend else None
    changes = outlook is not None and outlook.changes
    remarks = []
    if score:
        note = relevant(score.headline["note"], lookup.sequential)
        remarks = list(dict.fromkeys(filter(None, [*score.remarks, note])))
        rows = [_as_judged(row, score) for row in rows]
    tables = {
        "Windows": focus.by_window(rows, lookup.experiment["kind"]),
        "Segments": focus.by_segment(rows),
        "Other statistics": focus.by_statistic(rows),
    }
    bigger_is_better = lookup.bigger_is_better(metric)
    return Panel(
        branch,
        score,
        facts=of_score(score) if score else [],
        remarks=remarks,
        chart=timeline(trend, changes, _past(metric, branch, score, lookup), focus.by_day(rows)),
        outlook=outlook,
        trend_facts=of_trend(trend, outlook) if trend and outlook else [],
        trend_notes=trend["notes"] if trend else [],
        forests=[forest(name, lines, bigger_is_better) for name, lines in tables.items() if lines],
    )


def _as_judged(row: Row, score: Score) -> Row:
    """The headline's own row takes its p-value, so that its mark agrees with the verdict."""
    return {**row, "p_adjusted": score.headline["p_adjusted"]} if row is score.row else row


def _past(
    metric: str, branch: str, score: Score | None, lookup: Lookup
) -> list[CurvePoint] | Effect:
    """A table's pre-period is averaged like its other rows, so it shares the curve's scale."""
    before = score.headline["preenrollment"] if score else None
    if before and lookup.experiment["kind"] == "table":
        return before
    histories = lookup.document["histories"]
    curves = (h["curve"] for h in histories if h["metric"] == metric and h["branch"] == branch)
    return sorted(next(curves, []), key=lambda point: point["age"])
