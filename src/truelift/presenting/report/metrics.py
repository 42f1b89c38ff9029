"""The section of each metric."""

from dataclasses import dataclass

from truelift.document import CurvePoint, MetricInfo, Row
from truelift.presenting import numbers
from truelift.presenting.charts.lines import Chart
from truelift.presenting.lookup import UNIT_COUNT, Lookup, grouped
from truelift.presenting.report import facts
from truelift.presenting.report.forest import Forest, forest
from truelift.presenting.report.rows import Comparison, Window, comparisons, is_before, window
from truelift.presenting.report.spread import Spread, spread
from truelift.presenting.report.timeline import timeline
from truelift.presenting.wording import context, lasting
from truelift.presenting.wording.scores import Score

_RAW = {"mean_lm": "mean_raw", "population_ratio": "population_ratio_raw"}


@dataclass(frozen=True)
class Panel:
    """One treatment branch of a metric."""

    branch: str
    score: Score | None
    facts: list[facts.Fact]
    remarks: list[str]
    chart: Chart | None
    outlook: lasting.Outlook | None
    trend_facts: list[facts.Fact]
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


@dataclass(frozen=True)
class _Focus:
    """Which of a metric's many rows the section is about."""

    statistic: str | None
    basis: str
    windows: dict[str, Window]  # the main one of each statistic

    def holds(self, row: Row) -> bool:
        return (
            row["segment"] == "all"
            and row["analysis_basis"] == self.basis
            and window(row) == self.windows.get(row["statistic"])
        )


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
    focus = _focus(rows, scores)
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


def _focus(rows: list[Row], scores: list[Score]) -> _Focus:
    found = dict.fromkeys((row["statistic"], window(row)) for row in rows if not is_before(row))
    windows = dict(sorted(found, key=lambda pair: context.window_order(*pair[1])))  # the latest
    statistic = next(
        (r["statistic"] for r in rows if r["comparison"] and r["parameter"] is None), None
    )
    if scores:
        headline = scores[0].headline
        statistic, main = headline["statistic"], (headline["period"], headline["window_index"])
        windows |= {name: main for name in windows if (name, main) in found}
        if headline["lead_with_raw"] and _RAW.get(statistic) in windows:
            statistic = _RAW[statistic]
    enrolled = any(row["analysis_basis"] == "enrollments" for row in rows)
    return _Focus(statistic, "enrollments" if enrolled else "exposures", windows)


def _panel(
    metric: str, branch: str, score: Score | None, rows: list[Row], focus: _Focus, lookup: Lookup
) -> Panel:
    trend = lookup.trends.get((metric, branch))
    main = [row for row in rows if row["statistic"] == focus.statistic]
    whole = [
        row for row in main if row["segment"] == "all" and row["analysis_basis"] == focus.basis
    ]
    daily = comparisons((row for row in whole if row["period"] == "day"), lookup.sequential)
    tables = {
        "Windows": _by_window(
            comparisons((r for r in whole if r["period"] != "day"), lookup.sequential)
        ),
        "Segments": _by_segment(main, focus, lookup.sequential),
        "Other statistics": _by_statistic(rows, focus, lookup.sequential),
    }
    bigger_is_better = lookup.bigger_is_better(metric)
    return Panel(
        branch,
        score,
        facts.of_score(score) if score else [],
        list(dict.fromkeys(filter(None, [*score.remarks, score.headline["note"]])))
        if score
        else [],
        timeline(trend, _history(metric, branch, lookup), daily),
        lasting.outlook(trend) if trend else None,
        facts.of_trend(trend) if trend else [],
        [*trend["notes"], *lasting.attrition(metric, lookup)] if trend else [],
        [forest(title, lines, bigger_is_better) for title, lines in tables.items() if lines],
    )


def _history(metric: str, branch: str, lookup: Lookup) -> list[CurvePoint]:
    histories = lookup.document["histories"]
    curves = (h["curve"] for h in histories if h["metric"] == metric and h["branch"] == branch)
    return sorted(next(curves, []), key=lambda point: point["age"])


def _by_window(found: list[Comparison]) -> list[tuple[str, Comparison]]:
    if len(found) == 1 and not is_before(found[0].row):
        return [] if found[0].row["period"] == "overall" else [_window_line(found[0])]
    return list(
        map(_window_line, sorted(found, key=lambda c: context.window_order(*window(c.row))))
    )


def _window_line(comparison: Comparison) -> tuple[str, Comparison]:
    return context.window_name(*window(comparison.row)), comparison


def _by_segment(rows: list[Row], focus: _Focus, sequential: bool) -> list[tuple[str, Comparison]]:
    """Everyone first, then the exposed, then each segment."""
    main = [row for row in rows if window(row) == focus.windows.get(row["statistic"])]
    wanted = (r for r in main if r["segment"] == "all" or r["analysis_basis"] == focus.basis)
    found = comparisons(wanted, sequential)
    found.sort(key=lambda c: (c.row["segment"] != "all", c.row["analysis_basis"]))
    return [(_segment_name(c.row), c) for c in found] if len(found) > 1 else []


def _segment_name(row: Row) -> str:
    if row["segment"] != "all":
        return row["segment"]
    return "Exposed units" if row["analysis_basis"] == "exposures" else "All units"


def _by_statistic(rows: list[Row], focus: _Focus, sequential: bool) -> list[tuple[str, Comparison]]:
    shown = {focus.statistic, *_RAW.values()} | {
        k for k, raw in _RAW.items() if raw == focus.statistic
    }
    others = (row for row in rows if row["statistic"] not in shown and focus.holds(row))
    return [(_statistic_name(c.row), c) for c in comparisons(others, sequential)]


def _statistic_name(row: Row) -> str:
    name = context.statistic_name(row["statistic"])
    if row["parameter"] is None:
        return name
    if row["statistic"] == "deciles":
        return f"{100 * row['parameter']:.0f}th percentile"
    return f"{name} at {numbers.number(row['parameter'])}"
