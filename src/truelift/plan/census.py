"""What a first look at the logs found. Planning needs it before any metric is computed."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from truelift.arrays import Ints
from truelift.plan.experiment import Source
from truelift.plan.study import Series
from truelift.summaries.intake import Intake

# Dates are days since 1970 throughout.

BUSY_DAY = 7  # rows; chance alone empties such a day less than once in 1,000


@dataclass(frozen=True)
class Coverage:
    """The dates on which a log has rows."""

    rows: Mapping[int, int]
    timestamps: bool  # so its last date may be partial
    undated: int = 0
    without_id: int = 0  # among the dated rows

    @property
    def first(self) -> int:
        return min(self.rows)

    @property
    def last(self) -> int:
        return max(self.rows)

    @property
    def is_busy(self) -> bool:
        """Whether a day without rows would be odd."""
        return sum(self.rows.values()) >= BUSY_DAY * (self.last - self.first + 1)

    def gaps(self, first: int, last: int) -> list[int]:
        """Dates in a range with no rows, though the same weekday usually has some."""
        dates = range(max(first, self.first), min(last, self.last) + 1)
        empty = [date for date in dates if date not in self.rows]
        least = 2 if len(empty) <= len(dates) / 10 else BUSY_DAY
        return [date for date in empty if self._usual(date) >= least]

    def _usual(self, date: int) -> float:
        near = [date + 7 * weeks for weeks in range(-6, 7) if weeks]
        alike = [other for other in near if self.first <= other <= self.last]
        if len(alike) < 2:
            alike = list(range(max(date - 7, self.first), min(date + 7, self.last) + 1))
        return median(self.rows.get(other, 0) for other in alike)


class Traits(NamedTuple):
    gaps: bool  # a unit may have no value
    integer: bool
    has_history: bool  # not so if its SQL reads the enrollment or a table, which have no dates


@dataclass(frozen=True)
class Roll:
    """The enrolled units."""

    branches: tuple[str, ...]  # the control first
    ratios: tuple[float, ...] | None
    start: int
    dates: Ints  # on which units enrolled
    counts: Ints  # [dates, branches]
    attributes: Mapping[str, Mapping[str, int]]  # by column, the units with each label
    intake: Intake
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Census:
    roll: Roll
    coverage: Mapping[Source, Coverage]
    traits: Mapping[Series, Traits]  # of each series whose SQL works
