"""Reads the invalid TOML that Jetstream's parser forgives, where its meaning is plain."""

import re
from collections.abc import Callable, Iterator
from typing import Any

Table = dict[str, Any]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_TOKEN = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}'
    r"|'''(?:[^']|'(?!''))*+'{3,5}"
    r'|"(?!"")(?:[^"\\\n]|\\.)*+"'
    r"|'(?!'')[^'\n]*+'"
    r"|#[^\n]*+|[\w-]++|.",
    re.DOTALL,
)


def read_loosely(text: str, parse: Callable[[str], Table]) -> Table:
    """Gives `parse` one statement at a time, so that a table can be opened again.

    Raises ValueError if a statement is invalid, or a key has two values.
    """
    root: Table = {}
    current = root
    for statement in _statements(_CONTROL.sub(" ", text)):
        parsed = parse(statement)
        if statement.startswith("["):
            current = _opened(root, parsed)
        else:
            _add(current, parsed)
    return root


def _statements(text: str) -> Iterator[str]:
    """Each header or pair, without comments, spare commas, odd spaces or breaks in brackets."""
    parts: list[str] = []
    depth, last = 0, ""
    for match in _TOKEN.finditer(f"{text}\n"):
        token = match[0]
        if token in ("'", '"'):
            raise ValueError("A string is not closed.")
        if token == "\n" and depth <= 0:
            if last:
                yield "".join(parts).strip()
            parts, last = [], ""
        elif token.isspace() or token.startswith("#"):
            parts.append(" ")
        elif token != "," or last not in ("[", ","):
            parts.append(f",{token}" if (last, token) == ("}", "{") else token)
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            last = token
    if last:
        raise ValueError("A bracket is not closed.")


def _opened(table: Table, header: Table) -> Table:
    """The table that a header names. `header` is that header parsed alone."""
    for key, rest in header.items():
        found = table.setdefault(key, type(rest)())
        if isinstance(rest, list) and isinstance(found, list):
            found += rest
            return rest[0]
        if rest and isinstance(found, list) and found:
            found = found[-1]
        if isinstance(rest, list) or not isinstance(found, dict):
            raise ValueError(f"{key} has two values.")
        return _opened(found, rest)
    return table


def _add(table: Table, pairs: Table) -> None:
    for key, value in pairs.items():
        if key not in table:
            table[key] = value
        elif isinstance(table[key], dict) and isinstance(value, dict):
            _add(table[key], value)
        else:
            raise ValueError(f"{key} has two values.")
