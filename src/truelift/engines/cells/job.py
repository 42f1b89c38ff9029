"""A description of a unit table, for an engine to build. It holds no rows, and can be pickled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from truelift.arrays import Floats
from truelift.plan.study import Series, Span


class Column(NamedTuple):
    """How one column of a feed becomes cells.

    Sums, counts and extremes have a cell for each of the feed's bins. Distinct counts have one for
    each of `spans`. Values, which the engine has aggregated, are set as they come.
    """

    operation: str
    name: str | None  # in the query; None counts the rows
    spans: tuple[Span, ...] = ()
    empty: Floats | None = None  # [bins, branches]: the value of a unit without rows


@dataclass(frozen=True)
class Feed:
    sql: str  # gives tl_slot, tl_bin and the columns
    bins: tuple[Span, ...]
    columns: tuple[Column, ...]
    rows: int  # at most
    by_day: bool = False  # tl_bin counts days from the first bin's start, and not bins
    working_bytes: int = 0  # that the query needs in this process, if run for all units at once


class Cell(NamedTuple):
    """A formula's reference to a column of a feed."""

    feed: int
    column: int


@dataclass(frozen=True)
class Job:
    """`units` has tl_slot, tl_id, tl_branch, tl_day, and tl_exposed and tl_a0... where needed.

    Where an engine streams its rows, tl_slot numbers the units from 0, by date and branch.
    """

    units: str  # a table's name, or a query in brackets
    unit_count: int
    unit_columns: tuple[str, ...]
    feeds: tuple[Feed, ...]
    formulas: Mapping[Series, Any]  # numbers, Cells, and tuples of an operation and its operands
    attributes: Mapping[str, tuple[str, Mapping[str | None, int]]]  # column in SQL; text to code
    levels: Mapping[tuple[str, str], int]  # an attribute's label to its code

    @property
    def bytes_per_unit(self) -> float:
        total = 64.0
        for feed in self.feeds:
            for column in feed.columns:
                total += 8 * len(column.spans or feed.bins)
                if column.operation == "distinct":  # its rows are held until they are sorted
                    total += 48 * feed.rows / max(self.unit_count, 1)
        return total
