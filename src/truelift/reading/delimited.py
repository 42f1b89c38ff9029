"""CSV and TSV. Arrow reads a clean file directly; any other is rewritten as a clean one first."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from truelift.errors import InputError
from truelift.reading import cells
from truelift.reading.dialect import MOST_ROW_BYTES, detect_dialect, tidy
from truelift.reading.header import count_footer, name_columns
from truelift.reading.numbers import FALSE, MISSING, TRUE
from truelift.reading.paths import File
from truelift.reading.source import RereadError, Role
from truelift.reading.text import decode
from truelift.reading.times import DATE, LOCAL, MIDNIGHT, ZONED

HEAD_BYTES = 1 << 18
TAIL_BYTES = 1 << 12
BLOCK_BYTES = MOST_ROW_BYTES
BLOCKS_PER_PIECE = 8

_DAY = r"\d{4}-\d\d-\d\d"
_INSTANT = rf"{_DAY}[T ]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?"
_CONVERSION_FAILED = re.compile(r"In CSV column #(\d+): .*?conversion error to ", re.DOTALL)


class DelimitedSource:
    """A delimited text file. It is read by the cheapest means, until the file shows otherwise."""

    def __init__(self, file: File, expected: Sequence[str]) -> None:
        self._file, self._expected = file, expected
        self._content: bytes | None = None  # what to read in place of the file
        self._tidied = self._quotes_checked = False
        self._multiline = False  # whether quoted cells span lines
        self._all_columns = False  # whether to read every column, to tell which rows are empty
        self._as_text: set[int] = set()
        self._inspect()

    def stored_type(self, position: int) -> pa.DataType | None:
        return None

    def pieces(self, roles: Mapping[int, Role], stream: bool) -> Iterator[pa.Table]:
        if not self._tidied and self._looks_irregular():
            self._tidy()
        types = {at: self._direct_type(at, role) for at, role in roles.items()}
        if self._all_columns:
            types = {at: types.get(at, pa.binary()) for at in range(len(self.names))}
        rows = 0
        try:
            for table in self._read(types, stream):
                rows += len(table)
                yield self._without_empty_rows(table).select([str(at) for at in roles])
        except pa.ArrowInvalid as error:
            self._adapt(str(error), types)
            raise RereadError from error
        if not self._quotes_checked:
            self._check_quotes(rows)

    def _open(self) -> pa.NativeFile:
        if self._content is not None:
            return pa.BufferReader(self._content)
        return pa.input_stream(self._file.path, self._file.compression)

    def _body(self) -> pa.NativeFile:
        stream = self._open()
        stream.read(self._body_start)
        return stream

    def _inspect(self) -> None:
        with self._open() as stream:
            head = stream.read(HEAD_BYTES)
            if len(head) == HEAD_BYTES:
                head += stream.read(MOST_ROW_BYTES) if head.count(b"\n") < 10 else b""
                head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1] or head
        text = head.decode("utf-8-sig", errors="replace")
        self._dialect = detect_dialect(text, self._expected, self._file.path)
        if self._content is None and re.search("[\ufffd\0]", self._dialect.preamble):
            self._recode()
            return
        self.names = name_columns(self._dialect.header, self._dialect.sample)
        self.decimal = self._dialect.decimal
        mark = 3 if head.startswith(b"\xef\xbb\xbf") else 0
        self._body_start = mark + len(self._dialect.preamble.encode())
        self._multiline = any("\n" in cell for row in self._dialect.sample for cell in row)

    def _recode(self) -> bytes:
        """Puts the file in UTF-8, which is all that Arrow reads."""
        with self._open() as stream:
            self._content = decode(stream.read(), self._file.path).encode()
        self._inspect()
        return self._content

    def _looks_irregular(self) -> bool:
        """Whether the file has what Arrow would take for data, such as a total."""
        header, sample = self._dialect.header, self._dialect.sample
        if header in sample or any(cell.startswith(' "') for row in sample for cell in row):
            return True
        last = self._tail().decode(errors="replace").splitlines()[1:]
        rows = list(csv.reader(last, delimiter=self._dialect.delimiter))
        footer = rows[len(rows) - count_footer(rows, len(header)) :]
        return any("".join(row).strip() for row in footer)

    def _tail(self) -> bytes:
        """The last lines, unless a large file would have to be unpacked for them."""
        with self._open() as stream:
            if stream.seekable():
                stream.seek(max(stream.size() - TAIL_BYTES, 0))
            elif os.path.getsize(self._file.path) > MOST_ROW_BYTES:
                return b""
            return stream.read()[-TAIL_BYTES:]

    def _check_quotes(self, rows: int) -> None:
        """Arrow lets a quote that is never closed swallow the lines below it without a word."""
        lines, quoted, block = 0, False, b""
        with self._body() as stream:
            for block in iter(partial(stream.read, HEAD_BYTES), b""):
                lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                quoted = quoted or b'"' in block
        self._quotes_checked = True
        if not quoted or rows == lines + (not block.endswith(b"\n")):
            return
        with io.TextIOWrapper(self._body(), "latin-1", newline="") as text:
            try:
                reader = csv.reader(text, delimiter=self._dialect.delimiter, strict=True)
                if sum(map(bool, reader)) == rows:
                    return
            except csv.Error:
                self._tidy()
        self._multiline = True
        raise RereadError

    def _tidy(self) -> None:
        content = self._recode() if self._content is None else self._content
        body = tidy(content.decode(), self._dialect, self._file.path)
        self._content, self._body_start = body.encode(), 0
        self._tidied = self._multiline = self._quotes_checked = True

    def _direct_type(self, at: int, role: Role) -> pa.DataType:
        """The type to which Arrow can convert a column as it parses, going by the first rows."""
        values = {row[at] for row in self._dialect.sample if at < len(row)} - {"", *MISSING}
        if role == "label" or at in self._as_text or not values:
            return pa.string()
        patterns = {
            pa.int64(): r"-?\d+",
            DATE: _DAY,
            LOCAL: _INSTANT,
            ZONED: rf"{_INSTANT}(Z|[-+]\d\d:?\d\d)",
        }
        if all(map(re.compile(MIDNIGHT).fullmatch, values)):  # Arrow would drop their zone
            return pa.string()
        if values != {"NO"}:  # which may be Norway, with other countries in other files
            patterns[pa.bool_()] = "|".join(TRUE + FALSE)
        if self.decimal:
            patterns[pa.float64()] = rf"-?\d{{1,18}}(\{self.decimal}\d+)?([eE][-+]?\d+)?"
        for kind, pattern in patterns.items():
            if all(map(re.compile(pattern).fullmatch, values)):
                return kind
        return pa.string()

    def _read(self, types: dict[int, pa.DataType], stream: bool) -> Iterator[pa.Table]:
        names = [str(at) for at in range(len(self.names))]
        options = (
            pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.delimiter, newlines_in_values=self._multiline
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=[str(at) for at in types],
                column_types={str(at): kind for at, kind in types.items()},
                null_values=["", *MISSING],
                true_values=TRUE,
                false_values=FALSE,
                decimal_point=self.decimal or ".",
            ),
        )
        with self._body() as probe:
            if not probe.read(1):
                return
        # Arrow's threads may still be reading after an error, so the file closes itself.
        source = self._body()
        if not stream:
            yield pyarrow.csv.read_csv(source, *options)
            return
        reader = pyarrow.csv.open_csv(source, *options)
        while batches := list(islice(reader, BLOCKS_PER_PIECE)):
            yield pa.Table.from_batches(batches)

    def _without_empty_rows(self, table: pa.Table) -> pa.Table:
        if self._tidied or any(map(_has_no_gaps, table.columns)):
            return table
        kept = np.concatenate(
            [np.logical_or.reduce(list(map(cells.filled, b.columns))) for b in table.to_batches()]
        )
        if kept.all():
            return table
        if table.num_columns < len(self.names):
            self._all_columns = True
            raise RereadError
        return table.take(cells.from_numpy(np.flatnonzero(kept), pa.int64()))

    def _adapt(self, problem: str, types: dict[int, pa.DataType]) -> None:
        """Chooses a slower way to read, given what Arrow could not do."""
        failed = _CONVERSION_FAILED.search(problem)
        at = int(failed[1]) if failed else -1
        repeated_header = failed and problem.endswith(f"{self._dialect.header[at]}'")
        if self._content is None and "invalid UTF8" in problem:
            self._recode()
        elif failed and types[at] != pa.string() and (self._tidied or not repeated_header):
            self._as_text.add(at)
        elif not self._multiline and ("out of sync" in problem or '"' in problem):
            self._multiline = True
        elif not self._tidied:
            self._tidy()
        else:
            raise InputError(
                f"Cannot read {self._file.path}: {problem[:200]}. "
                f"A row may hold up to {MOST_ROW_BYTES >> 20} MB."
            )


def _has_no_gaps(column: pa.ChunkedArray) -> bool:
    return column.null_count == 0 and column.type not in (pa.string(), pa.binary())
