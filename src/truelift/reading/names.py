"""Finds the column that a person means, whatever its letter case or stray spaces."""

import unicodedata
from collections.abc import Iterable

from truelift.errors import InputError, listing, suggest


def match_name(name: str, available: Iterable[str]) -> str | None:
    """The available name equal to `name`, or else equal but for case and stray spaces."""
    names = list(available)
    if name in names:
        return name
    folded = fold_name(name)
    matches = list(dict.fromkeys(other for other in names if fold_name(other) == folded))
    if len(matches) > 1:
        raise InputError(
            f"The column {name!r} could be any of {listing(matches)}. Spell it exactly as one is."
        )
    return matches[0] if matches else None


def require_name(name: str, available: Iterable[str], where: str) -> str:
    """Like `match_name`, but a missing column is an error. `where` names the table or file."""
    names = list(available)
    match = match_name(name, names)
    if match is None:
        hint = suggest(str(name), map(str, names))
        raise InputError(f"There is no column {name!r} in {where}. {hint}")
    return match


def fold_name(name: object) -> str:
    """A name without the differences that people do not see or mean."""
    visible = str(name).replace("\ufeff", "").replace("\u200b", "")
    return unicodedata.normalize("NFC", " ".join(visible.split()).casefold())
