"""Each unit's values by age since enrollment, summarised per branch and enrollment cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.summaries.grouping import Grouping
from truelift.summaries.moments import Moments

WEEK = 7
MOST_AGE_BINS = 32
MOST_COHORTS = 8
FEWEST_IN_COHORT = 40
MOST_TRIMMED = 0.2  # share of unit-ages that may be dropped to keep cohorts rectangular


@dataclass(frozen=True)
class Clock:
    """What the whole numbers that count ages and entry days stand for."""

    unit: str = "day"
    step: float = 1.0  # units in one tick
    dated: bool = True  # ticks are days since 1970-01-01
    origin: float = 0.0  # the time of tick 0, where they are not


DAYS = Clock()


@dataclass(frozen=True, eq=False)
class PanelLayout:
    """The bins of age and of enrollment date. It depends on no metric value."""

    ages: Ints  # [A] ascending, in ticks
    edges: Ints  # [K + 1] bin k holds ages[edges[k] : edges[k + 1]]
    days: Ints  # [E] the entry days, ascending
    units: Floats  # [E] how many entered on each
    starts: Ints  # [C] the first entry day of each cohort
    complete_until: int | None
    clock: Clock
    partial: bool = False  # a bin counts as completed from its first age on

    @classmethod
    def choose(
        cls,
        ages: Ints | Floats,
        entries: Mapping[int, int],
        complete_until: int | None = None,
        *,
        breaks: Sequence[int] = (),
        clock: Clock = DAYS,
        edges: Ints | None = None,
    ) -> "PanelLayout":
        """Bin the ages, unless `edges` does, and the entry days, never across one of `breaks`.

        `entries` counts units by entry day. A unit that entered on day d has completed the ages up
        to `complete_until` - d, or all of them where that is None.
        """
        entered = sorted((day, count) for day, count in entries.items() if count) or [(0, 1)]
        days, units = np.array(entered, np.int64).T
        return cls(
            np.asarray(ages, np.int64),
            age_edges(len(ages)) if edges is None else edges,
            days,
            units.astype(float),
            _cohort_starts(days, units.astype(float), breaks),
            complete_until,
            clock,
        )

    @property
    def bins(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def centres(self) -> Floats:
        """The mean age of each bin, in ticks."""
        return np.add.reduceat(self.ages, self.edges[:-1]) / np.diff(self.edges)

    def cohort_of(self, entry: Ints) -> Ints:
        return np.searchsorted(self.starts[1:], entry, side="right")

    def completed(self, entry: Ints) -> Ints:
        """How many age bins a unit with each entry day has completed."""
        if self.complete_until is None:
            return np.full(len(entry), self.bins)
        needed = self.ages[self.edges[:-1] if self.partial else self.edges[1:] - 1]
        return np.searchsorted(needed, self.complete_until - entry, side="right")

    @cached_property
    def depths(self) -> Ints:
        """How many age bins every unit of each cohort has completed."""
        last = np.append(np.searchsorted(self.days, self.starts[1:]), len(self.days)) - 1
        return self.completed(self.days[last])

    @cached_property
    def ragged(self) -> bool:
        """Whether cutting each cohort to its depth would waste too much."""
        kept = self.units @ self.depths[self.cohort_of(self.days)]
        return bool(kept < (1 - MOST_TRIMMED) * (self.units @ self.completed(self.days)))

    @cached_property
    def dates(self) -> Floats:
        """[C, K, D]: the share of each cohort's age bin that falls on day `days[0]` + d."""
        span = int(self.days[-1] - self.days[0] + self.ages[-1]) + 1
        shares = np.zeros((len(self.starts), self.bins, span))
        bin_of = np.repeat(np.arange(self.bins), np.diff(self.edges))
        ends = self.edges[self.completed(self.days)]
        for day, units, cohort, end in zip(
            self.days - self.days[0], self.units, self.cohort_of(self.days), ends, strict=True
        ):
            shares[cohort, bin_of[:end], day + self.ages[:end]] += units
        return shares / np.maximum(shares.sum(axis=2, keepdims=True), 1)


@dataclass(frozen=True, eq=False)
class Panel:
    """Moments of K age bins and then the covariates. `a + b` summarises both sets of units.

    - "complete": groups are [branch, cohort], and the columns are the values.
    - "gaps": the same groups. The columns are K values less the unit's own mean (0 where missing),
      K flags for presence (0 for a unit seen once), that mean, and the share of its ages that came
      after the unit was last seen. `links` sums I I' / visits over units, I being the presence.
    - "rows": independent rows. Groups are [branch, age bin], and there is one column of values.
    """

    layout: PanelLayout
    kind: Literal["complete", "gaps", "rows"]
    moments: Moments
    links: Floats | None = None  # [branch, cohort, K, K]

    @classmethod
    def of(
        cls,
        layout: PanelLayout,
        values: Floats,
        branch: Ints,
        entry: Ints,
        covariates: Sequence[Floats] = (),
        *,
        branches: int,
        gaps: bool,
    ) -> "Panel":
        """Summarise `values` [A, n]. With `gaps`, NaN at a completed age means missing."""
        shape = (branches, len(layout.starts))
        codes = np.asarray(branch, np.intp) * shape[1] + layout.cohort_of(entry)
        grouping = Grouping.of(codes, shape)
        if not layout.bins:  # nothing to summarise, but moments need a column
            return cls(layout, "complete", Moments.of([np.zeros(len(codes))], grouping))
        binned = _binned(layout, values, gaps)
        if gaps or layout.ragged:
            return cls._with_gaps(layout, binned, layout.completed(entry), covariates, grouping)
        moments = Moments.of([binned, *covariates], grouping)
        for cohort, depth in enumerate(layout.depths):
            unfinished = slice(depth, layout.bins)
            moments.mean[:, cohort, unfinished] = 0
            moments.cross[:, cohort, unfinished] = 0
            moments.cross[:, cohort, :, unfinished] = 0
        return cls(layout, "complete", moments)

    @classmethod
    def _with_gaps(
        cls,
        layout: PanelLayout,
        values: Floats,
        completed: Ints,
        covariates: Sequence[Floats],
        grouping: Grouping,
    ) -> "Panel":
        order = np.arange(1, layout.bins + 1, dtype=np.uint8)[:, None]
        present = (values == values) & (order <= completed.astype(np.uint8))
        visits = present.sum(axis=0, dtype=np.uint8)
        within = np.where(present, values, 0.0)
        level = within.sum(axis=0) / np.maximum(visits, 1)
        flags = present.astype(float)
        within -= level
        within *= flags
        gone = 1 - (present * order).max(axis=0) / np.maximum(completed, 1)
        grouping = grouping.where(visits > 0)
        links = np.zeros((*grouping.shape, layout.bins, layout.bins))
        for group, rows in grouping.rows.items():
            weighted = flags[:, rows] / np.sqrt(visits[rows], dtype=float)
            links[divmod(group, grouping.shape[1])] = weighted @ weighted.T
        flags[:, visits == 1] = 0
        moments = Moments.of([within, flags, level, gone, *covariates], grouping)
        return cls(layout, "gaps", moments, links)

    def __add__(self, other: "Panel") -> "Panel":
        links = None if self.links is None or other.links is None else self.links + other.links
        return replace(self, moments=self.moments + other.moments, links=links)


def age_edges(count: int) -> Ints:
    """Single ages for as long as they fit, then runs of seven, which widen if they must."""
    if count <= MOST_AGE_BINS:
        return np.arange(count + 1)
    for singles in (4 * WEEK, 3 * WEEK, 2 * WEEK):
        weeks = -((singles - count) // WEEK)
        if singles + weeks <= MOST_AGE_BINS:
            break
    room = min(weeks, MOST_AGE_BINS - singles)
    ends = np.arange(room + 1) + np.round((weeks - room) * np.linspace(0, 1, room + 1) ** 3)
    return np.append(np.arange(singles), np.minimum(singles + WEEK * ends, count)).astype(np.int64)


def _cohort_starts(days: Ints, units: Floats, breaks: Sequence[int]) -> Ints:
    """Merge neighbouring days, the cheapest pair first, until cohorts are few and big enough."""
    period = np.searchsorted(np.sort(np.asarray(breaks, np.int64)), days, side="right")
    starts, units, totals = days, units.copy(), units * (days - days[0])
    while len(starts) > 1:
        cost = np.diff(totals / units) ** 2 / (1 / units[1:] + 1 / units[:-1])  # Ward's criterion
        allowed = period[1:] == period[:-1]
        if len(starts) <= MOST_COHORTS:
            allowed &= np.minimum(units[1:], units[:-1]) < FEWEST_IN_COHORT
        if not allowed.any():
            break
        first = int(np.where(allowed, cost, np.inf).argmin())
        units[first] += units[first + 1]
        totals[first] += totals[first + 1]
        kept = np.arange(len(starts)) != first + 1
        starts, units, totals, period = starts[kept], units[kept], totals[kept], period[kept]
    return starts


def _binned(layout: PanelLayout, values: Floats, gaps: bool) -> Floats:
    """Each unit's mean over the ages of each bin."""
    if layout.bins == len(values):
        return values
    binned = np.empty((layout.bins, values.shape[1]))
    with np.errstate(invalid="ignore", over="ignore"):  # ages not completed hold anything
        for index, row in enumerate(binned):
            part = values[layout.edges[index] : layout.edges[index + 1]]
            if gaps:
                present = part == part
                row[:] = np.where(present, part, 0.0).sum(axis=0) / present.sum(axis=0)
            else:
                row[:] = part[0] if len(part) == 1 else part.mean(axis=0)
    return binned
