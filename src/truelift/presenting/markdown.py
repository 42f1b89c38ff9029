"""The summary as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from truelift.document import Document
from truelift.presenting.lookup import Lookup
from truelift.presenting.numbers import MISSING
from truelift.presenting.text import neutralise, split_code
from truelift.presenting.wording.findings import MARKS, Answer, Finding
from truelift.presenting.wording.summary import ALERTS_HEADING, Scorecard, Summary, summarise

_MARKUP = re.compile(
    r"""[\\`*\[\]<>|&~#$@]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is already text
    | :(?=//) | (?<=www)\.        # addresses would become links
    | ^[-+=]""",
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def render(document: Document) -> str:
    return "\n\n".join(filter(None, _blocks(summarise(Lookup(document))))) + "\n"


def _escape(text: str) -> str:
    return _inline(text.strip())


def _inline(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", neutralise(text)))


def _with_code(text: str) -> str:
    parts = enumerate(split_code(text))
    return "".join(f"`{part}`" if at % 2 else _inline(part) for at, part in parts)


def _blocks(summary: Summary) -> Iterator[str]:
    yield f"# {_escape(summary.title)}"
    if summary.alerts:
        yield f"## {ALERTS_HEADING}"
        yield _findings(summary.alerts)
    yield _escape(summary.description or "")
    yield _escape(summary.scope)
    yield from _answer(summary.trust)
    yield from _answer(summary.moved)
    for scorecard in summary.scorecards:
        yield f"### {_escape(scorecard.heading)}"
        yield _table(scorecard, summary.interval_heading)
    yield from _answer(summary.lasting)
    if summary.method or summary.notes:
        yield "---"
    yield from map(_escape, [summary.method, *summary.notes])


def _answer(answer: Answer) -> Iterator[str]:
    yield f"## {answer.question}"
    yield f"**{_escape(answer.text)}**"
    yield _findings(finding for finding in answer.findings if not finding.routine)


def _findings(findings: Iterable[Finding]) -> str:
    return "\n".join(
        f"- {MARKS[finding.tone]} **{_escape(finding.lead)}** {_escape(finding.text)}"
        + (f"\n  - {_with_code(finding.remedy)}" if finding.remedy else "")
        for finding in findings
    )


def _table(scorecard: Scorecard, interval_heading: str) -> str:
    rows = [
        ["Metric", "Verdict", "Effect", interval_heading, "Raw", "Over time"],
        [":--", ":--", "--:", "--:", "--:", ":--"],
    ] + [
        [
            _escape(score.name),
            f"{MARKS[score.tone]} {score.verdict}",
            score.figure.point,
            score.figure.interval or MISSING,
            score.raw.point if score.raw else MISSING,
            score.outlook.label if score.outlook else MISSING,
        ]
        for score in [*scorecard.scores, *scorecard.quiet]
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
