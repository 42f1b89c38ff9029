"""Works out how a delimited text file is laid out, and rewrites one that is irregular."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from truelift.errors import InputError
from truelift.reading.header import HEAD_ROWS, Row, count_footer, find_header, is_comment
from truelift.reading.names import fold_name
from truelift.reading.numbers import decimal_marks

DELIMITERS = "\t;,|"
MOST_ROW_BYTES = 1 << 22

_DECLARED = re.compile(r'"?sep=(.)"?\s*[\r\n]', re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """The layout of a file, from its first rows."""

    delimiter: str
    header: Row
    preamble: str  # the text down to the end of the header
    sample: list[Row]  # the first rows of data
    decimal: str | None


def detect_dialect(head: str, expected: Sequence[str], where: str) -> Dialect:
    """The dialect of a file that starts with `head`."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_BYTES))
    lines = list(islice(io.StringIO(head, newline=""), 10 * HEAD_ROWS))
    declared = _DECLARED.match(head)
    delimiter = declared[1] if declared else _choose_delimiter(lines, expected)
    reader = csv.reader(lines, delimiter=delimiter)
    numbered = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)][bool(declared) :]
    rows = [row for row, _ in numbered]
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{where} is empty.")
    at = find_header(rows, expected)
    preamble = "".join(lines[: numbered[at][1]])
    sample: list[Row] = [row for row in rows[at + 1 :] if row]
    return Dialect(delimiter, rows[at], preamble, sample, _decimal(sample, delimiter))


def _choose_delimiter(lines: list[str], expected: Sequence[str]) -> str:
    wanted = set(map(fold_name, expected))

    def merit(delimiter: str) -> tuple[int, int]:
        if not any(delimiter in line for line in lines[:HEAD_ROWS]):
            rows = [[line] for line in lines[:HEAD_ROWS]]
        else:
            rows = list(islice(csv.reader(lines, delimiter=delimiter), HEAD_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        hits = (len(wanted.intersection(map(fold_name, row))) for row in rows[:30] if len(row) > 1)
        return max(hits, default=0), max(widths.values(), default=0)

    best = max(DELIMITERS, key=merit)
    return best if any(merit(best)) else ","


def _decimal(sample: list[Row], delimiter: str) -> str | None:
    marks = decimal_marks({cell for row in sample for cell in row})
    if len(marks) == 1:
        return marks.pop()
    if delimiter == ",":
        return "."
    # Semicolons go with decimal commas, and tabs with points, unless the other mark appears.
    usual, other = (",", ".") if delimiter == ";" else (".", ",")
    rival = re.compile(rf"\W*\d+\{other}\d+\W*")
    return None if any(rival.fullmatch(cell) for row in sample for cell in row) else usual


def tidy(text: str, dialect: Dialect, where: str) -> str:
    """The rows below the header, each with a cell for every column, without notes and totals."""
    body = io.StringIO(text[len(dialect.preamble) :], newline="")
    spaced = any(cell.startswith(' "') for row in (dialect.header, *dialect.sample) for cell in row)
    reader = csv.reader(body, delimiter=dialect.delimiter, skipinitialspace=spaced, strict=True)
    above = len(io.StringIO(dialect.preamble, newline="").readlines())
    rows: list[list[str]] = []
    lines = [above + 1]
    try:
        for row in reader:
            rows.append(row)
            lines.append(above + reader.line_num + 1)
    except csv.Error as error:
        raise InputError(
            f"Line {lines[-1]:,} of {where} has a quotation mark that is not closed at the end "
            'of its cell. Remove it, or put the cell in quotes and write the mark as "".'
        ) from error
    width = len(dialect.header)
    footer = count_footer(rows[-HEAD_ROWS:], width)
    del rows[len(rows) - footer :]
    # Some programs leave off empty last cells. In any other file a short row has lost a cell.
    pad = not any(len(row) == width and not row[-1] and any(row) for row in rows)
    pad = pad or not dialect.header[-1].strip()
    cut_short = None if footer or text.endswith(("\n", "\r")) or not rows else rows[-1]
    tidied = io.StringIO()
    writer = csv.writer(tidied, delimiter=dialect.delimiter)
    for row, line in zip(rows, lines, strict=False):
        if _is_data(row, dialect.header):
            fitted = _fit(row, width, pad and row is not cut_short)
            if fitted is None:
                raise _ragged(row, dialect, f"Line {line:,} of {where}")
            writer.writerow(fitted)
    return tidied.getvalue()


def _is_data(row: Row, header: Row) -> bool:
    repeats_header = bool(row) and row[1:] == header[1:] and row[0].lstrip("\ufeff") == header[0]
    is_note = len(row) < len(header) and is_comment(row)
    return bool("".join(row).strip()) and not repeats_header and not is_note


def _fit(row: list[str], width: int, pad: bool) -> list[str] | None:
    """A row without its surplus of empty cells, or with the empty cells that it leaves off."""
    if len(row) >= width:
        return None if "".join(row[width:]).strip() else row[:width]
    return row + [""] * (width - len(row)) if pad and len(row) > 1 else None


def _ragged(row: Row, dialect: Dialect, place: str) -> InputError:
    return InputError(
        f"{place} has {len(row)} cell{'s' * (len(row) > 1)} where the header has "
        f"{len(dialect.header)}: {dialect.delimiter.join(row)[:60]!r}. Correct or remove the "
        f"line, and put quotes around any cell that holds {dialect.delimiter!r}."
    )
