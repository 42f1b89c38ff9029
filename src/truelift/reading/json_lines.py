"""JSON Lines: one object a line. Nested values come back as JSON text."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.json

from truelift.errors import InputError
from truelift.reading import cells
from truelift.reading.names import match_name
from truelift.reading.paths import File
from truelift.reading.source import Role
from truelift.reading.text import decode

BLOCK_BYTES = 1 << 24
SAMPLE_BYTES = 1 << 16

Record = dict[str, Any]


class JsonSource:
    """A file of JSON objects, one a line or all in one array."""

    decimal: str | None = "."

    def __init__(self, file: File, expected: Sequence[str], every_name: bool) -> None:
        self._file = file
        names: dict[str, None] = {}
        for block, line in self._blocks(BLOCK_BYTES if every_name else SAMPLE_BYTES):
            names.update(dict.fromkeys(key for row in self._records(block, line) for key in row))
            if not every_name and names and all(match_name(name, names) for name in expected):
                break
        if not names:
            raise InputError(f"{file.path} is empty.")
        self.names = list(names)

    def stored_type(self, position: int) -> pa.DataType | None:
        return None

    def pieces(self, roles: Mapping[int, Role], stream: bool) -> Iterator[pa.Table]:
        names = [self.names[position] for position in roles]
        for block, line in self._blocks(BLOCK_BYTES):
            try:
                table = self._read_regular(block, dict(zip(names, roles.values(), strict=True)))
            except (pa.ArrowInvalid, InputError):
                rows = self._records(block, line)
                columns = [cells.texts(_text(row.get(name)) for row in rows) for name in names]
                table = pa.Table.from_arrays(columns, names)
            yield table

    def _read_regular(self, block: bytes, roles: Mapping[str, Role]) -> pa.Table:
        """Reads a block in which every value has the type of those in its first lines."""
        sample = self._records(block[: block.find(b"\n", SAMPLE_BYTES) + 1 or None], 1)
        schema = pa.schema(
            (name, _type_of([row.get(name) for row in sample], role))
            for name, role in roles.items()
        )
        options = pyarrow.json.ParseOptions(
            explicit_schema=schema, unexpected_field_behavior="ignore"
        )
        table = pyarrow.json.read_json(pa.BufferReader(block), parse_options=options)
        table.validate(full=True)
        return table

    def _blocks(self, size: int) -> Iterator[tuple[bytes, int]]:
        """Whole lines, about `size` bytes at a time, with the number of the first."""
        with io.BufferedReader(pa.input_stream(self._file.path, self._file.compression)) as stream:
            start = stream.peek(SAMPLE_BYTES).lstrip()
            first_line = start.partition(b"\n")[0].strip()
            if not start.startswith(b"{") or first_line == b"{":
                yield decode(stream.read(), self._file.path).encode(), 1
                return
            line = 1
            while block := stream.read(size) + stream.readline():
                yield block, line
                line += block.count(b"\n")

    def _records(self, block: bytes, line: int) -> list[Record]:
        try:
            if block.lstrip().startswith(b"["):
                return msgspec.json.decode(block, type=list[Record])
            return msgspec.json.Decoder(Record).decode_lines(block)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            lines = decode(block, self._file.path).split("\n")
            return [self._record(text, at) for at, text in enumerate(lines, line) if text.strip()]

    def _record(self, text: str, line: int) -> Record:
        import json  # unlike msgspec, it reads the NaN that Python writes

        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"Line {line:,} of {self._file.path} is not one whole JSON object: "
                f"{text[:60]!r}. Correct or remove it."
            )
        return record


def _type_of(values: list[Any], role: Role) -> pa.DataType:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int}:
        return pa.int64()
    exact = role != "label" and all(
        abs(value) < 2**53 for value in values if isinstance(value, int)
    )
    return pa.float64() if kinds and kinds <= {int, float} and exact else pa.string()


def _text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, str | float):
        return str(value).encode(errors="replace").decode()
    return msgspec.json.encode(value).decode()
