"""Small pieces of English, and users' text made harmless."""

import re
from collections.abc import Iterable

_BREAKS = re.compile(r"[\t\n\r\u2028\u2029]+")
# Control characters, marks that reorder text, and halves of surrogate pairs.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def neutralise(text: str) -> str:
    """One line, with each control character spelt out, as in `\\x1b`."""
    if text.isprintable():
        return text
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], _BREAKS.sub(" ", text))


def split_code(text: str) -> list[str]:
    """Prose at the even places, and at the odd ones the names of options written in backticks."""
    return re.split(r"`([\w.-]+)`", text)


def counted(count: int, noun: str) -> str:
    """`1 check` or `2 checks`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(names: Iterable[str], most: int = 5) -> str:
    """`a, b and c` without repeats, cut short after `most`."""
    parts = list(dict.fromkeys(names))
    if len(parts) > most + 1:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentences(*parts: str | None) -> str:
    """The parts that are present, each ending in a full stop."""
    present = (part.strip() for part in parts if part and part.strip())
    return " ".join(part if part[-1] in ".?!" else f"{part}." for part in present)
