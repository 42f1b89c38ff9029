"""Text fitted to a terminal's width, colours and encoding."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from truelift.presenting.text import neutralise
from truelift.presenting.wording.findings import Tone

WIDTH = 80
Style = Tone | Literal["plain", "bold", "dim"]

_CODES: dict[Style, str] = {"good": "36", "bad": "1;31", "caution": "33", "bold": "1", "dim": "2"}
_SPACE = re.compile(r"(?<!\(p)(?<!\(p [<=]) +")  # a p-value stays on one line
_ASCII = str.maketrans(
    {"✓": "+", "✗": "x", "·": "-", "→": ">", "–": "-", "—": "-", "×": "x", "’": "'"}
)


@dataclass(frozen=True)
class Console:
    encoding: str = "utf-8"
    colour: bool = False

    def safe(self, text: str) -> str:
        """`text` on one line, in characters that can be printed here and that only print."""
        text = neutralise(text).replace("−", "-")
        if not self.encoding.lower().startswith("utf"):
            text = text.translate(_ASCII)
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def paint(self, text: str, style: Style) -> str:
        code = _CODES.get(style) if self.colour else None
        return f"\x1b[{code}m{text}\x1b[0m" if code else text

    def wrap(self, *parts: tuple[str, Style], indent: int = 0, hanging: int = 0) -> list[str]:
        """Lines that start at column `indent`, and after the first at column `hanging`."""
        lines: list[str] = []
        used = 0
        for text, style in parts:
            run: list[str] = []
            for word in _words(self.safe(text), WIDTH - max(indent, hanging)):
                if not lines or used + 1 + columns(word) > WIDTH:
                    self._append(lines, run, style)
                    margin = hanging if lines else indent
                    lines.append(" " * margin)
                    run, used = [], margin - 1
                run.append(word)
                used += 1 + columns(word)
            self._append(lines, run, style)
        return lines

    def _append(self, lines: list[str], words: list[str], style: Style) -> None:
        if words:
            lines[-1] += (" " if lines[-1].strip() else "") + self.paint(" ".join(words), style)


def columns(text: str) -> int:
    """The width on screen: two for an East Asian character, none for a combining mark."""
    if text.isascii():
        return len(text)
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def _words(text: str, most: int) -> Iterator[str]:
    """The words, with any that is wider than `most` in pieces."""
    for word in filter(None, _SPACE.split(text)):
        if columns(word) <= most:
            yield word
        else:
            step = most if word.isascii() else most // 2
            yield from (word[start : start + step] for start in range(0, len(word), step))
