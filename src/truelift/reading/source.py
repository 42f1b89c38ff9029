"""What the reader needs from a file of any format."""

from collections.abc import Iterator, Mapping
from typing import Literal, Protocol

import pyarrow as pa

Role = Literal["label", "time", "value"]


class RereadError(Exception):
    """The file is less regular than its first rows. Its source has adapted: start again."""


class Source(Protocol):
    """One open file. Its cells come as they are stored, or as text."""

    names: list[str]  # empty for a column that has neither a name nor values
    decimal: str | None  # the decimal mark of numbers in text, where the file shows it

    def stored_type(self, position: int) -> pa.DataType | None:
        """The type that the file declares for a column, if it declares one."""

    def pieces(self, roles: Mapping[int, Role], stream: bool) -> Iterator[pa.Table]:
        """The columns at these positions, in that order. With `stream`, a few rows at a time."""
