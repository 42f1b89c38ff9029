"""The first rows of a log, and what can be told about each of its columns."""

import re
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from truelift.errors import InputError
from truelift.reading import cells
from truelift.reading.files import read_sample
from truelift.reading.identifiers import label_spellings
from truelift.reading.spelling import ColumnReader, chunks_of
from truelift.reading.times import as_times

SAMPLE_ROWS = 1_000_000
_TRIAL_ROWS = 1_000
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|\d+")


def words_of(name: str) -> list[str]:
    """The words of `userID`, `user_id` or `User Id`, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def has_word(name: str, pattern: str) -> bool:
    """Whether the pattern matches a whole word of the name."""
    return any(re.fullmatch(pattern, word) for word in words_of(name))


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a sample."""

    name: str
    values: pa.ChunkedArray

    def is_named(self, pattern: str) -> bool:
        return has_word(self.name, pattern)

    @property
    def is_number(self) -> bool:
        kind = self.values.type
        return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)

    @property
    def is_text(self) -> bool:
        return cells.is_text(self.values.type)

    @property
    def is_boolean(self) -> bool:
        return pa.types.is_boolean(self.values.type)

    @property
    def known(self) -> int:
        """The number of rows that have a value."""
        return len(self.values) - self.values.null_count

    @cached_property
    def labels(self) -> pa.ChunkedArray:
        """The values as the text of labels; all null if they cannot be labels."""
        try:
            labels = ColumnReader(self.name, label_spellings()).read(chunks_of(self.values))
        except InputError:
            labels = pa.chunked_array([pa.nulls(len(self.values))])
        return labels.cast(pa.string())

    @cached_property
    def distinct(self) -> pa.Array:
        return self.labels.unique().drop_null()

    @property
    def counts(self) -> dict[str, int]:
        """How often each label occurs, the commonest first."""
        found = pc.value_counts(self.labels.drop_null()).to_pylist()
        found.sort(key=lambda entry: (-entry["counts"], entry["values"]))
        return {entry["values"]: entry["counts"] for entry in found}

    @cached_property
    def holds_times(self) -> bool:
        """Whether the first values are dates or timestamps, in any order of day and month."""
        first = self.values.drop_null()[:_TRIAL_ROWS]
        for order in ("dmy", "mdy", "ymd") if len(first) else ():
            try:
                kind = as_times(first, self.name, order).type
            except InputError:
                continue
            return pa.types.is_date(kind) or pa.types.is_timestamp(kind)
        return False


@dataclass(frozen=True)
class Sample:
    """The first rows of a file, folder or glob."""

    path: str
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, path: str, date_order: str | None) -> "Sample":
        table = read_sample(path, SAMPLE_ROWS, date_order)
        if not table.num_rows:
            raise InputError(f"{path} has no rows below its header.")
        columns = map(Column, table.column_names, table.columns)
        return cls(path, tuple(column for column in columns if column.known))

    def others(self, *taken: Column) -> list[Column]:
        return [column for column in self.columns if column not in taken]
