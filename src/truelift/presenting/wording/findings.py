"""The pieces that a summary is made of."""

from dataclasses import dataclass
from typing import Literal

from truelift.presenting.text import joined

Tone = Literal["good", "bad", "caution", "neutral", "unknown"]

# Every tone has a mark, so that no verdict rests on colour.
MARKS: dict[Tone, str] = {"good": "✓", "bad": "✗", "caution": "!", "neutral": "·", "unknown": "?"}
SIGNIFICANCE = 0.05
MOST_FINDINGS = 8


@dataclass(frozen=True)
class Finding:
    tone: Tone
    title: str
    text: str
    remedy: str | None = None
    routine: bool = False  # says no more than its line of the scorecard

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


def shortened(findings: list[Finding]) -> list[Finding]:
    """The first few, and a last one that names the others."""
    if len(findings) <= MOST_FINDINGS + 1:
        return findings
    rest = findings[MOST_FINDINGS:]
    names = joined(finding.title for finding in rest)
    routine = all(finding.routine for finding in rest)
    more = Finding("neutral", f"{len(rest):,} more", f"{names}.", routine=routine)
    return [*findings[:MOST_FINDINGS], more]
