"""Excel workbooks. Every cell is read as text, since one column can hold cells of any type."""

from collections.abc import Iterator, Mapping, Sequence

import fastexcel
import numpy as np
import pyarrow as pa

from truelift.errors import InputError
from truelift.reading import cells
from truelift.reading.header import HEAD_ROWS, count_footer, find_header, name_columns
from truelift.reading.names import fold_name
from truelift.reading.numbers import decimal_marks
from truelift.reading.paths import File
from truelift.reading.source import Role


class WorkbookSource:
    """The first sheet that has the expected columns, or else the one with the most rows."""

    def __init__(self, file: File, expected: Sequence[str]) -> None:
        try:
            self._book = fastexcel.read_excel(file.path)
            self._sheet, self._cells = self._choose_sheet(expected)
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"{file.path} cannot be opened as a workbook. Unpack it if it is a zip archive, "
                "or save it again as xlsx, without a password."
            ) from error
        head = _rows(self._cells.slice(0, HEAD_ROWS))
        if not any(map(any, head)):
            raise InputError(f"{file.path} is empty.")
        header = find_header(head, expected)
        self.names = name_columns(head[header], head[header + 1 :])
        self._start = header + 1
        marks = decimal_marks(cell for row in head for cell in row)
        self.decimal: str | None = "," if marks == {","} else "."

    def stored_type(self, position: int) -> pa.DataType | None:
        return None

    def pieces(self, roles: Mapping[int, Role], stream: bool) -> Iterator[pa.Table]:
        texts = [cells.to_text(column) for column in self._cells.columns]
        kept = np.logical_or.reduce([cells.present(text) for text in texts])
        tail = _rows(self._cells.slice(max(self._start, len(kept) - HEAD_ROWS)))
        kept[: self._start] = kept[len(kept) - count_footer(tail, len(self.names)) :] = False
        columns = self._with_all_digits([texts[at] for at in roles], list(roles))
        columns = [cells.replace(text, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1") for text in columns]
        rows = cells.from_numpy(np.flatnonzero(kept), pa.int64())
        yield pa.Table.from_arrays(columns, [str(at) for at in roles]).take(rows)

    def _choose_sheet(self, expected: Sequence[str]) -> tuple[str, pa.RecordBatch]:
        wanted = set(map(fold_name, expected))
        sheets = []
        for name in self._book.sheet_names:
            sheet = self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            table = sheet.to_arrow()
            head = _rows(table.slice(0, HEAD_ROWS))
            hits = max((len(wanted.intersection(map(fold_name, row))) for row in head), default=0)
            visible = sheet.visible == "visible"
            if wanted and hits == len(wanted) and visible:
                return name, table
            sheets.append(((hits, visible, table.num_rows), name, table))
        return max(sheets, key=lambda sheet: sheet[0])[1:]

    def _with_all_digits(self, texts: list[pa.Array], positions: list[int]) -> list[pa.Array]:
        """Restores the digits of numbers, which as text have been rounded to nine decimals."""
        if not any(len(cells.matching(text, r"^-?\d+\.\d{7,9}$")) for text in texts):
            return texts
        pc = cells.compute()
        numbers = self._book.load_sheet(
            self._sheet, header_row=None, skip_rows=0, dtypes="float"
        ).to_arrow()
        restored = []
        for text, position in zip(texts, positions, strict=True):
            exact = numbers.column(position)
            numeric = pc.match_substring_regex(text, r"^-?\d+(\.\d+)?$")
            rounded = pc.if_else(numeric, text, pa.nulls(len(text), pa.string())).cast(pa.float64())
            better = pc.if_else(pc.not_equal(rounded, exact), exact.cast(pa.string()), text)
            restored.append(pc.coalesce(better, text))
        return restored


def _rows(table: pa.RecordBatch) -> list[list[str]]:
    columns = [[cell or "" for cell in column.to_pylist()] for column in table.columns]
    return [list(row) for row in zip(*columns, strict=True)]
