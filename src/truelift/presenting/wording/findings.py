"""The pieces that a summary is made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from truelift.presenting.text import joined

Tone = Literal["good", "bad", "caution", "neutral", "unknown"]

# Every tone has a mark, so that no verdict rests on colour.
MARKS: dict[Tone, str] = {"good": "✓", "bad": "✗", "caution": "!", "neutral": "·", "unknown": "?"}
SIGNIFICANCE = 0.05
MOST_FINDINGS = 3  # of one kind


@dataclass(frozen=True)
class Finding:
    tone: Tone
    title: str
    text: str
    remedy: str | None = None
    routine: bool = False  # says no more than its line of the scorecard
    subjects: Sequence[str] = ()  # the metrics that it is about

    @property
    def lead(self) -> str:
        """The title, punctuated for the text to follow it."""
        return self.title + ("." if ": " in self.title else ":")


@dataclass(frozen=True)
class Answer:
    question: str
    tone: Tone
    text: str
    findings: list[Finding]


def shortened(findings: list[Finding], rest_title: str, most: int = MOST_FINDINGS) -> list[Finding]:
    """The first few findings of one kind, and a last one that names the others."""
    if len(findings) <= most + 1:
        return findings
    rest = findings[most:]
    names = joined(name for finding in rest for name in finding.subjects)
    routine = all(finding.routine for finding in rest)
    tone = rest[0].tone if len({finding.tone for finding in rest}) == 1 else "neutral"
    return [*findings[:most], Finding(tone, rest_title, f"{names}.", routine=routine)]


def relevant(note: str | None, sequential: bool) -> str:
    """A row's note, less what it says of a kind of interval that is not shown."""
    parts = re.split(r"(?<=\.) ", note or "")
    return " ".join(part for part in parts if sequential or "anytime-valid" not in part)
