"""The test: does any constant effect, absolute or relative, explain the cells?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from truelift.arrays import Floats
from truelift.estimates.intervals import t_p_value
from truelift.estimates.trend.calendar import Calendar, Patterns, Shock
from truelift.estimates.trend.cells import Cells
from truelift.estimates.trend.scales import Scale, scales, without
from truelift.estimates.trend.shapes import trial_shapes

FALLING, RISING = -1, 1
# The share of the error rate that the test spends. The rest is kept for what its p-value cannot
# see: calendar terms chosen from the data, skew, and approximate degrees of freedom.
SPENT = 0.75
PLAIN = 0.005  # a calendar pattern is named only if it is this clear on every scale


@dataclass(frozen=True)
class Evidence:
    """What one scale shows."""

    falling: float  # two-sided p-values, each counting only a change in its direction
    rising: float
    patterns: Patterns

    @property
    def p_value(self) -> float:
        return min(self.falling, self.rising)


@dataclass(frozen=True)
class Change:
    p_value: float
    direction: int
    absolute: Evidence
    relative: Evidence | None
    calendar: Calendar

    @property
    def scales(self) -> list[Evidence]:
        return [self.absolute] if self.relative is None else [self.absolute, self.relative]

    @property
    def weekly(self) -> bool:
        return all(scale.patterns.weekday_p_value < PLAIN for scale in self.scales)

    @property
    def shocks(self) -> list[Shock]:
        plain = [
            {(s.first, s.lasting): s for s in scale.patterns.shocks if s.p_value < PLAIN}
            for scale in self.scales
        ]
        return [shock for key, shock in plain[0].items() if key in plain[-1]]

    @property
    def shifted(self) -> bool:
        return any(shock.lasting for shock in self.shocks)


def find_change(cells: Cells, *, straight: bool = False) -> Change:
    """Test for a change in the same direction on both scales; with `straight`, a steady one."""
    ages, seen = cells.layout.centres, cells.seen.any(axis=0)
    shapes = np.zeros((len(ages), 4))
    shapes[seen] = trial_shapes(ages[seen]).T
    calendar = Calendar.of(cells.layout, cells.seen)
    tried = shapes[:, -1:] if straight else shapes
    found = [_evidence(scale, tried, calendar.patterns(scale, shapes)) for scale in scales(cells)]
    p_value, direction = min(
        (max(each.falling for each in found), FALLING),
        (max(each.rising for each in found), RISING),
    )
    p_value = p_value if straight else min(p_value / SPENT, 1.0)
    return Change(p_value, direction, found[0], found[1] if found[1:] else None, calendar)


def largest_t_tail(t: ArrayLike, df: ArrayLike, correlation: Floats) -> Floats:
    """A bound on the chance that any of a sequence of t statistics is this far from zero.

    It is Hotelling's tube formula for the path through them, or Bonferroni's bound if that is less.
    """
    length = np.arccos(np.minimum(np.abs(correlation.diagonal(1)), 1)).sum()
    single = t_p_value(t, df)
    tube = length / np.pi * np.exp(-np.log1p(np.square(t) / df) * df / 2)
    return np.minimum(np.minimum(single + tube, single * len(correlation)), 1)


def _evidence(scale: Scale, shapes: Floats, patterns: Patterns) -> Evidence:
    calendar = scale.span(scale.whiten(np.concatenate([patterns.terms, patterns.guard], axis=-1)))
    contrasts = without(calendar, scale.whiten(shapes))
    contrasts = contrasts[:, np.square(contrasts).sum(axis=0) > scale.tiny]
    if not contrasts.size:
        return Evidence(1.0, 1.0, patterns)
    t, df, correlation = scale.t_statistics(contrasts)
    tails = largest_t_tail(t, df, correlation)
    falling, rising = (float(tails[side].min(initial=1)) for side in (t > 0, t < 0))
    return Evidence(falling, rising, patterns)
