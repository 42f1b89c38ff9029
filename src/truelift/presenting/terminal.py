"""The summary as text, 80 columns wide."""

import os
import sys
from collections.abc import Iterator
from typing import TextIO

from truelift.document import Document
from truelift.presenting.console import WIDTH, Console, Style, columns
from truelift.presenting.lookup import Lookup
from truelift.presenting.wording.findings import MARKS, Answer, Finding
from truelift.presenting.wording.summary import ALERTS_HEADING, Scorecard, Summary, summarise

_LEAST_NAME = 14  # columns that a metric's name keeps before raw figures are given up


def show(document: Document, file: TextIO | None = None) -> None:
    """Print the summary, in colour on a terminal and in characters that `file` can encode."""
    file = file or sys.stdout
    console = Console(getattr(file, "encoding", None) or "utf-8", _takes_colour(file))
    print(render(document, console), file=file)


def render(document: Document, console: Console | None = None) -> str:
    """The summary, by default as plain text."""
    summary = summarise(Lookup(document))
    blocks = ("\n".join(block) for block in _blocks(summary, console or Console()))
    return "\n\n".join(filter(None, blocks))


def _takes_colour(file: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # The classic Windows console prints escape codes as they are.
    understood = os.name != "nt" or "WT_SESSION" in os.environ or "TERM" in os.environ
    return understood and file.isatty()


def _blocks(summary: Summary, console: Console) -> Iterator[list[str]]:
    yield console.wrap((summary.title, "bold"))
    if summary.alerts:
        yield [*console.wrap((ALERTS_HEADING, "bad")), *_findings(summary.alerts, console)]
    yield [*_answer(summary.trust, console), *_findings(summary.trust.findings, console)]
    remarks = [finding for finding in summary.moved.findings if not finding.routine]
    yield [*_answer(summary.moved, console), *_findings(remarks, console)]
    for scorecard in summary.scorecards:
        yield _scorecard(scorecard, summary.interval_heading, console)
    yield [*_answer(summary.lasting, console), *_findings(summary.lasting.findings, console)]
    yield [line for text in summary.small_print for line in console.wrap((text, "dim"))]


def _answer(answer: Answer, console: Console) -> list[str]:
    return console.wrap((answer.question, "bold"), (answer.text, answer.tone), hanging=2)


def _findings(findings: list[Finding], console: Console) -> Iterator[str]:
    for finding in findings:
        parts: list[tuple[str, Style]] = [
            (MARKS[finding.tone], finding.tone),
            (finding.lead, "bold"),
        ]
        yield from console.wrap(*parts, (finding.text, "plain"), indent=2, hanging=4)
        if finding.remedy:
            yield from console.wrap(("→", "dim"), (finding.remedy, "plain"), indent=4, hanging=6)


def _scorecard(scorecard: Scorecard, interval_heading: str, console: Console) -> list[str]:
    lines = console.wrap((scorecard.heading, "bold"), indent=2, hanging=2)
    if scorecard.scores:
        lines += _table(scorecard, interval_heading, console)
    return lines + console.wrap((scorecard.omitted, "dim"), indent=2)


def _table(scorecard: Scorecard, interval_heading: str, console: Console) -> Iterator[str]:
    scores = scorecard.scores
    table = [["Metric", "Verdict", "Effect", interval_heading, "Raw"]] + [
        [
            score.name,
            f"{MARKS[score.tone]} {score.verdict}",
            score.figure.point,
            score.figure.interval,
            score.raw.point if score.raw else "",
        ]
        for score in scores
    ]
    table = [[console.safe(cell) for cell in row] for row in table]
    name_width, *widths = (max(map(columns, column)) for column in zip(*table, strict=True))
    if not any(score.raw for score in scores) or _room(widths) < min(name_width, _LEAST_NAME):
        widths.pop()
    name_width = min(name_width, _room(widths))
    styles: list[Style] = ["dim", *(score.tone for score in scores)]
    for (name, verdict, *figures), style in zip(table, styles, strict=True):
        rest: Style = "dim" if style == "dim" else "plain"
        if name_width < len("Metric"):  # very long numbers leave no room for columns
            parts = (name, rest), (verdict, style), ("  ".join(figures[:2]), rest)
            yield from console.wrap(*parts, indent=2, hanging=4)
            continue
        if columns(name) > name_width:
            yield from console.wrap((name, rest), indent=2, hanging=2)
            name = ""
        cells = "  ".join(cell.rjust(w) for cell, w in zip(figures, widths[1:], strict=False))
        name += " " * (name_width - columns(name))
        verdict = console.paint(verdict.ljust(widths[0]), style)
        yield f"  {console.paint(name, rest)}  {verdict}  {console.paint(cells.rstrip(), rest)}"


def _room(widths: list[int]) -> int:
    """The columns left for a name beside cells of these widths."""
    return WIDTH - 2 - sum(width + 2 for width in widths)
