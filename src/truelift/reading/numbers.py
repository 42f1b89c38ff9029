"""Reads numbers and truth values as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from functools import partial

import numpy as np
import pyarrow as pa

from truelift.reading import cells
from truelift.reading.spelling import (
    TRIAL_ROWS,
    ColumnReader,
    MisfitError,
    Spelling,
    chunks_of,
    in_doubt,
)


def _in_any_case(*words: str) -> tuple[str, ...]:
    cased = (form for word in words for form in (word, word.lower(), word.upper(), word.title()))
    return tuple(dict.fromkeys(cased))


ABSENT = _in_any_case(
    "NA", "N/A", "N.A.", "NaN", "-NaN", "NaT", "null", "(null)", "<NA>", "#N/A", "#NV", "\\N", "."
)
MISSING = (*ABSENT, "None", "none", "NONE", "#DIV/0!")
TRUE = _in_any_case("true", "yes", "wahr", "vrai", "verdadero")
FALSE = _in_any_case("false", "no", "falsch", "faux", "falso")

_NOT_WORDS = {word.lower() for word in (*MISSING, *TRUE, *FALSE, "inf", "infinity")}
_WORD = re.compile(r"[^\W\d]+|[^\W\d]\w*_\w*")
_CURRENCY = "[$€£¥₹]"
_GAP = "[ \u00a0\u202f\u2009'’]"
_TWO_WAYS = r"[1-9]\d{0,2}[.,]\d{3}"
_DOUBT = (
    "could have a decimal mark or a thousands separator. "
    "Save the file with commas between cells, decimal points and no thousands separators."
)


def as_numbers(column: pa.Array | pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """A column of text as int64 or float64. The first cell that is no number is an error."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return pa.chunked_array(chunks_of(column))
    spellings = [*number_spellings(None), Spelling(_truths_and_numbers)]
    return ColumnReader(name, spellings, "a number, or not written like the others").read_whole(
        chunks_of(column)
    )


def number_spellings(decimal: str | None, *, refuse: bool = True) -> list[Spelling]:
    """The spellings of numbers. `decimal` is the mark that the rest of the file points to."""
    whole = [Spelling(only_missing), Spelling(integers)]
    point = [Spelling(floats), Spelling(partial(_formatted, "."))]
    comma = [Spelling(partial(_formatted, ","))]
    if decimal is None:
        return [
            *whole,
            Spelling(partial(_formatted, None)),
            in_doubt(_unclear, _DOUBT, refuse),
            *point,
            *comma,
        ]
    return [*whole, *point, *comma] if decimal == "." else [*whole, *comma, *point]


def decimal_marks(values: Iterable[str]) -> set[str]:
    """The decimal marks that these cells show beyond doubt."""
    marks = set()
    for value in values:
        number = re.fullmatch(
            r"[-+$€£ ]*((?:\d{1,3}[., ](?:\d{3}[., ])*)?\d+([.,])\d+)[%€ ]*", value
        )
        if number and number[1].count(number[2]) == 1 and not re.fullmatch(_TWO_WAYS, number[1]):
            marks.add(number[2])
    return marks


def values_in(column: pa.Array) -> pa.Array:
    """A column as text with nulls for what is missing, unless it plainly holds words."""
    text = cells.to_text(column)
    for value in text.slice(0, TRIAL_ROWS).to_pylist():
        if value and _WORD.fullmatch(value) and value.lower() not in _NOT_WORDS:
            raise MisfitError
    return cells.without(text, MISSING)


def only_missing(column: pa.Array) -> pa.Array:
    """A column in which nothing is known."""
    if column.null_count < len(column) and (
        not cells.is_text(column.type) or values_in(column).null_count < len(column)
    ):
        raise MisfitError
    return pa.nulls(len(column), pa.float64())


def integers(column: pa.Array) -> pa.Array:
    """Whole numbers in plain digits."""
    if column.type == pa.int64():
        return column
    if pa.types.is_floating(column.type) and column.null_count < len(column):
        raise MisfitError
    text = values_in(column)
    numbers = text.cast(pa.int64())
    if np.any(cells.layout(text)[0] > ord("9")) and not cells.all_match(text, r"-?\d+"):
        raise MisfitError  # Arrow reads hexadecimal too
    return numbers


def floats(column: pa.Array) -> pa.Array:
    """Numbers as programs write them."""
    if column.type == pa.float64():
        return column
    return _to_floats(values_in(column))


def truths(column: pa.Array) -> pa.Array:
    """TRUE and FALSE, or yes and no."""
    if column.type == pa.bool_():
        return column
    text = values_in(column)
    if cells.without(text, TRUE + FALSE).null_count < len(text):
        raise MisfitError
    return _truths_as_digits(text).cast(pa.bool_())


def _truths_and_numbers(column: pa.Array) -> pa.Array:
    return _truths_as_digits(values_in(column)).cast(pa.float64())


def _truths_as_digits(text: pa.Array) -> pa.Array:
    ones = cells.replace(text, f"^(?:{'|'.join(TRUE)})$", "1")
    return cells.replace(ones, f"^(?:{'|'.join(FALSE)})$", "0")


def _to_floats(text: pa.Array) -> pa.Array:
    numbers = text.cast(pa.float64())
    huge = np.any(np.abs(cells.to_numpy(numbers, np.float64)) >= 2.0**63)
    if huge and len(cells.matching(text, r"^\d{19,}$")):
        raise MisfitError  # codes, whose last digits a float would lose
    return numbers


def _formatted(decimal: str | None, column: pa.Array) -> pa.Array:
    """Numbers with any of thousands separators, a currency, a percent sign or brackets."""
    if pa.types.is_floating(column.type):
        if decimal is None:
            raise MisfitError
        return column.cast(pa.float64())
    encoded = values_in(column).dictionary_encode()
    text = _undecorated(encoded.dictionary)
    if not cells.all_match(text, rf"-?(?:{_digits(decimal)})(?:e-2)?"):
        raise MisfitError
    if decimal is not None:
        text = cells.replace(cells.replace(text, "," if decimal == "." else r"\.", ""), ",", ".")
    return _to_floats(text).take(encoded.indices)


def _digits(decimal: str | None) -> str:
    if decimal is None:
        return r"\d+"
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
    return rf"(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity)"


def _undecorated(text: pa.Array) -> pa.Array:
    """The sign, digits and marks of each number, with `e-2` for a percent sign."""
    currencies = cells.replace(cells.matching(text, _CURRENCY), f".*({_CURRENCY}).*", r"\1")
    if len(currencies.unique()) > 1:
        raise MisfitError
    if len(cells.matching(text, "%")) and not cells.all_match(text, r".*%|0"):
        raise MisfitError
    for pattern, replacement in (
        ("[−–]", "-"),
        (rf"^([-+(]?){_GAP}*{_CURRENCY}{_GAP}*|{_GAP}*{_CURRENCY}$|^[+']", r"\1"),
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
        (rf"{_GAP}(\d{{3}})\b", r"\1"),
        (rf"{_GAP}?%$", "e-2"),
    ):
        text = cells.replace(text, pattern, replacement)
    return text


def _unclear(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        raise MisfitError
    text = values_in(column)
    bare = _undecorated(text)
    if not cells.all_match(bare, rf"-?(?:\d{{1,18}}|{_TWO_WAYS})(?:e-2)?"):
        raise MisfitError
    marked = cells.compute().match_substring_regex(bare, "[.,]")
    return cells.compute().if_else(marked, text, pa.nulls(len(text), text.type))
