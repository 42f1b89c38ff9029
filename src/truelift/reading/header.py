"""Finds the header among the first rows of a sheet or text file, below any titles."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from truelift.reading.names import fold_name

Row = Sequence[str]
HEAD_ROWS = 100

_VALUE = re.compile(r"[-+$€£]?\d[-\d.,:/ TZ+%]*")
_TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum|summe|gesamt")


def find_header(rows: Sequence[Row], expected: Iterable[str] = ()) -> int:
    """The index of the row that names the columns. Some row has a filled cell."""
    wanted = {fold_name(name) for name in expected}
    filled = [{at for at, cell in enumerate(row) if cell.strip()} for row in rows]
    body = [index for index, row in enumerate(rows) if filled[index] and not is_comment(row)]
    body = body or [index for index in range(len(rows)) if filled[index]]
    uses = Counter(at for index in body for at in filled[index])
    used = {at for at, count in uses.items() if 2 * count >= len(body)} or set(uses)
    wide = [index for index in body if 2 * len(filled[index] & used) > len(used)] or body

    def hits(index: int) -> int:
        return len(wanted.intersection(map(fold_name, rows[index])))

    if wanted and hits(best := max(body, key=hits)) > (0 if best in wide else 1):
        return best
    for index in wide:
        # The first column of a saved index has no name.
        complete = used - {min(used)} <= filled[index] and len(filled[index]) >= min(len(used), 2)
        if complete and not any(_VALUE.fullmatch(cell.strip()) for cell in rows[index]):
            return index
        if complete:
            break
    return wide[0]


def name_columns(header: Row, sample: Sequence[Row]) -> list[str]:
    """The names in a header, trimmed. A column with values but no name gets its position."""
    used = {at for row in sample for at, cell in enumerate(row) if cell.strip()}
    names = (" ".join(cell.replace("\ufeff", "").split()) for cell in header)
    return [name or (f"column_{at + 1}" if at in used else "") for at, name in enumerate(names)]


def is_comment(row: Row) -> bool:
    """Whether the row is a note such as `# exported on Monday`."""
    return bool(row) and row[0].startswith("#") and not any(cell.strip() for cell in row[1:])


def is_total(row: Row) -> bool:
    """Whether a last row sums the others up: it says Total, and holds nothing but numbers."""
    first, *others = [cell.strip() for cell in row if cell.strip()] or [""]
    return bool(_TOTAL.fullmatch(first)) and all(_VALUE.fullmatch(cell) for cell in others)


def count_footer(rows: Sequence[Row], width: int) -> int:
    """How many of the last rows are not data: empty rows, notes set apart, and a total."""
    sizes = [sum(bool(cell.strip()) for cell in row) for row in rows]
    end = len(rows)
    for index in reversed(range(len(rows))):
        if sizes[index] > 1 or (sizes[index] and width == 1):
            break
        if not sizes[index] or is_comment(rows[index]):
            end = index
    if end > 1 and width > 1 and is_total(rows[end - 1]) and not is_total(rows[end - 2]):
        end -= 1
    return len(rows) - end
