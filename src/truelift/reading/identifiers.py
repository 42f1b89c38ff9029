"""Reads ids, branches and segments, whose spelling matters."""

import numpy as np
import pyarrow as pa

from truelift.reading import cells
from truelift.reading.numbers import ABSENT
from truelift.reading.spelling import MisfitError, Spelling, stored_as

# What databases and spreadsheets write for nothing. `NA`, `None` and `null` can be real labels.
_NEVER_LABELS = ("NULL", "NaN", "#N/A", "<NA>", "\\N")
_WHOLE = r"0|-?[1-9]\d*"
_EXPONENT = r"\d(?:\.\d+)?e\+(?:0?\d|1[0-4])"  # R writes 100000 as 1e+05
_ROUNDED = r"^\d[.,]\d+E\+\d\d$"
_DOUBT = (
    "is a long number that a spreadsheet has rounded, so that different ids now look alike. "
    "Export the file again with that column formatted as text."
)


def label_spellings() -> list[Spelling]:
    """Integers where that loses nothing, or else text. UUIDs, and bytes that are no text, stay."""
    return [
        stored_as(pa.uuid()),
        Spelling(_only_absent),
        Spelling(_integers),
        Spelling(_words),
        Spelling(_words_and_decimals),
        Spelling(_rounded, _DOUBT),
        *map(stored_as, (pa.binary(), pa.large_binary(), pa.binary(16))),
    ]


def _only_absent(column: pa.Array) -> pa.Array:
    if column.null_count < len(column) and not cells.is_text(column.type):
        raise MisfitError
    text = _label_text(column)
    if not set(text.slice(0, 1).to_pylist()) <= {None, *ABSENT}:
        raise MisfitError
    if cells.without(text, ABSENT).null_count < len(text):
        raise MisfitError
    return text


def _integers(column: pa.Array) -> pa.Array:
    if pa.types.is_integer(column.type):
        return column.cast(pa.int64())
    if pa.types.is_floating(column.type):
        return _without_nan(column).cast(pa.int64())
    text = cells.to_text(column)
    if _plain_digits(text):
        return text.cast(pa.int64())
    first = text.slice(0, 1).to_pylist()[0]
    if first and first[0] not in "-'0123456789" and first not in ABSENT:
        raise MisfitError
    text = _without_zero_fraction(cells.without(_label_text(text), ABSENT))
    if cells.all_match(text, _WHOLE):
        return text.cast(pa.int64())
    if cells.all_match(text, f"{_WHOLE}|{_EXPONENT}"):
        return text.cast(pa.decimal128(38, 0)).cast(pa.int64())
    raise MisfitError


def _plain_digits(text: pa.Array) -> bool:
    content, edges = cells.layout(text)
    if not len(content):
        return True
    if content.min() < ord("0") or content.max() > ord("9"):
        return False
    starts_with_zero = content.take(edges[:-1], mode="clip") == ord("0")
    return not np.any(starts_with_zero & (np.diff(edges) > 1))


def _words(column: pa.Array) -> pa.Array:
    """Text among which `17850.0` is the id 17850, as there is no version such as `1.5`."""
    text = _words_and_decimals(column)
    if not _contains(text, ".") and not _contains(text, ","):
        return text
    if len(cells.matching(text, r"^-?\d+[.,]\d*[1-9]")):
        raise MisfitError
    return _without_zero_fraction(text)


def _words_and_decimals(column: pa.Array) -> pa.Array:
    text = _label_text(column)
    if _contains(text, "+") and len(cells.matching(text, _ROUNDED)):
        raise MisfitError
    return text


def _rounded(column: pa.Array) -> pa.Array:
    text = _label_text(column)
    rounded = cells.compute().match_substring_regex(text, _ROUNDED)
    return cells.compute().if_else(rounded, text, pa.nulls(len(text), text.type))


def _label_text(column: pa.Array) -> pa.Array:
    text = cells.to_text(_without_nan(column) if pa.types.is_floating(column.type) else column)
    if _contains(text, "=") or _contains(text, "'"):
        # Two ways to make a spreadsheet keep leading zeros.
        text = cells.replace(text, r"""^="(\d+)"$|^'(\d+)$""", r"\1\2")
    return cells.without(text, _NEVER_LABELS) if _contains(text, "N") else text


def _without_nan(column: pa.Array) -> pa.Array:
    wide = column.cast(pa.float64())
    return cells.keep(wide, cells.present(wide) & ~np.isnan(cells.to_numpy(wide, np.float64)))


def _without_zero_fraction(text: pa.Array) -> pa.Array:
    # Three zeros may be thousands.
    return cells.replace(text, r"^(-?\d+)[.,](?:00?|0000+)$", r"\1")


def _contains(text: pa.Array, character: str) -> bool:
    return bool(np.any(cells.layout(text)[0] == ord(character)))
