"""Patterns in the effect that follow the calendar, and so must not be read as age."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc, fdtrc

from truelift.arrays import Bools, Floats
from truelift.estimates.trend.scales import Scale, orthonormal, without
from truelift.summaries.panel import WEEK, PanelLayout

ADJUST_BELOW = 0.02  # p-value, corrected for the patterns tried, that puts one in the model
SUSPECT_ABOVE = 6.0  # the z² at which the likeliest weekend is guarded against, unproven
MOST_SHOCKS = 4
MOST_DATES = 96  # longer spans are searched in blocks of dates


@dataclass(frozen=True)
class Shock:
    first: int  # days, in ticks
    last: int
    lasting: bool  # the effect shifted on `first` and stayed there
    p_value: float


@dataclass(frozen=True)
class Patterns:
    terms: Floats  # [C, K, J] those found
    guard: Floats  # [C, K, 0 or 1] one that is only suspected
    weekday_p_value: float
    weekdays: Floats  # [7] the effect on each day, by tick modulo 7, about their mean
    shocks: tuple[Shock, ...]


@dataclass(frozen=True, eq=False)
class Calendar:
    """The share of each cell that falls on each weekday and in each block of dates."""

    weekdays: Floats | None  # [C, K, 7]; None where they cannot be told from age
    dates: Floats | None  # [C, K, D]; likewise
    first: int
    block: int

    @classmethod
    def of(cls, layout: PanelLayout, seen: Bools) -> "Calendar":
        weekdays, dates, block = _shares(layout)
        weekly = layout.clock.step == 1 and _separable(weekdays, layout.centres, seen)
        staggered = (seen.sum(axis=1) >= 2).sum() >= 2
        return cls(
            weekdays if weekly else None, dates if staggered else None, layout.days[0], block
        )

    def patterns(self, scale: Scale, shapes: Floats) -> Patterns:
        """Find what the calendar explains beyond the age `shapes` [K, J]."""
        terms = guard = np.zeros((*scale.carrier.shape, 0))
        p_value, profile = 1.0, np.zeros(WEEK)
        if self.weekdays is not None:
            weekends = self.weekdays + np.roll(self.weekdays, 1, axis=-1)
            p_value, profile = _weekday_test(scale, self.weekdays, weekends, shapes)
            gains = _gains(scale, scale.whiten(weekends), scale.response)
            if p_value < ADJUST_BELOW:
                terms = self.weekdays - 1 / WEEK
            elif gains.max() > SUSPECT_ABOVE:
                guard = weekends[..., gains.argmax(), None]
        shocks: tuple[Shock, ...] = ()
        if self.dates is not None:
            terms, shocks = self._shocks(scale, self.dates, terms)
        return Patterns(terms, guard, p_value, profile, shocks)

    def _shocks(
        self, scale: Scale, dates: Floats, terms: Floats
    ) -> tuple[Floats, tuple[Shock, ...]]:
        """Single dates, or shifts from a date on, that no curve of age could explain."""
        count = dates.shape[-1]
        candidates = np.concatenate([dates, dates.cumsum(axis=-1)[..., 1:-2]], axis=-1)
        basis = scale.span(np.hstack([scale.whiten(np.eye(dates.shape[1])), scale.whiten(terms)]))
        columns, residual = without(basis, scale.whiten(candidates)), without(basis, scale.response)
        shocks = []
        for spent in range(1, MOST_SHOCKS + 1):
            gains = _gains(scale, columns, residual)
            best = int((gains >= gains.max() * (1 - 1e-9)).argmax())  # rounding breaks no tie
            df = scale.dimensions - basis.shape[1] - spent
            p_value = np.count_nonzero(gains) * _p_value(gains[best], 1, residual, df)
            if p_value >= ADJUST_BELOW or not gains[best]:
                break
            first = int(self.first) + self.block * (best if best < count else best - count + 2)
            shocks.append(Shock(first, first + self.block - 1, best >= count, float(p_value)))
            terms = np.concatenate([terms, candidates[..., best, None]], axis=-1)
            found = scale.span(columns[:, best, None])
            columns, residual = without(found, columns), without(found, residual)
        return terms, tuple(shocks)


@lru_cache(maxsize=2)
def _shares(layout: PanelLayout) -> tuple[Floats, Floats, int]:
    days = np.arange(layout.dates.shape[-1])
    block = -(-len(days) // MOST_DATES)
    weekdays = layout.dates @ np.eye(WEEK)[(days + layout.days[0]) % WEEK]
    return weekdays, np.add.reduceat(layout.dates, days[::block], axis=-1), block


def _separable(weekdays: Floats, ages: Floats, seen: Bools) -> bool:
    """Whether weekdays vary, and still leave most of the spread of age within cohorts."""
    columns = np.concatenate([weekdays, np.broadcast_to(ages, seen.shape)[..., None]], axis=-1)
    columns = columns * seen[..., None]
    columns -= columns.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1), 1)[:, None, None]
    basis, age = orthonormal(columns[seen][:, :-1], 1e-6), columns[seen][:, -1]
    return bool(basis.size and np.square(without(basis, age)).sum() > 0.7 * (age @ age))


def _weekday_test(
    scale: Scale, weekdays: Floats, weekends: Floats, shapes: Floats
) -> tuple[float, Floats]:
    """A p-value for any weekly pattern or any two days in a row, and the pattern."""
    basis = scale.span(scale.whiten(shapes))
    residual, df = without(basis, scale.response), scale.dimensions - basis.shape[1]
    columns = without(basis, scale.whiten(weekdays))
    week = scale.span(columns)
    if not week.size:
        return 1.0, np.zeros(WEEK)
    explained = week.T @ residual
    any_days = _p_value(float(explained @ explained), len(explained), residual, df - len(explained))
    pair = _gains(scale, without(basis, scale.whiten(weekends)), residual).max()
    profile = np.linalg.lstsq(week.T @ columns, explained)[0].astype(float)
    return min(1.0, 2 * any_days, 2 * WEEK * _p_value(pair, 1, residual, df - 1)), profile


def _gains(scale: Scale, columns: Floats, residual: Floats) -> Floats:
    """The sum of squares that each column alone would explain."""
    squares = np.square(columns).sum(axis=0)
    return (residual @ columns) ** 2 / np.where(squares > scale.tiny, squares, np.inf)


def _p_value(gain: float, terms: int, residual: Floats, df: int) -> float:
    """A χ² test; or an F test, where plainly more is left unexplained than noise would leave."""
    if df < 2:
        return 1.0
    left = float(residual @ residual - gain)
    if left <= 0 or chdtrc(df, left) > 0.05:
        return float(chdtrc(terms, gain))
    return float(fdtrc(terms, df, gain / terms / (left / df)))
