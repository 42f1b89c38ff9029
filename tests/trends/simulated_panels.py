"""Simulated experiments with a known course, for the tests and for benchmarks/trends.py.

The reference panel has daily Poisson counts with mean 5 × a log-normal level per unit (σ = 0.8).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from truelift.findings.trends import assess
from truelift.summaries.panel import Panel, PanelLayout

MONDAY = 20514  # 2026-03-02, in days since 1970
LABELS = ("control", "treatment")


@dataclass(frozen=True)
class Grid:
    """What a scenario's functions may depend on. The arrays broadcast to [ages, units]."""

    age: np.ndarray
    cohort: np.ndarray  # days after the first enrollment, which is on a Monday
    level: np.ndarray

    @property
    def day(self):
        return self.age + self.cohort

    @property
    def weekend(self):
        return self.day % 7 >= 5


@dataclass(frozen=True)
class Sample:
    values: np.ndarray  # [ages, units]; NaN for a missing visit
    branch: np.ndarray
    entry: np.ndarray
    history: list
    last: int  # the last day observed
    gaps: bool

    def panel(self):
        days, counts = np.unique(self.entry, return_counts=True)
        layout = PanelLayout.choose(
            np.arange(len(self.values)), dict(zip(days, counts, strict=True)), self.last
        )
        return Panel.of(
            layout, self.values, self.branch, self.entry, self.history, branches=2, gaps=self.gaps
        )

    def trend(self, **options):
        return assess(self.panel(), metric="y", labels=LABELS, control=0, **options)[0]

    def rows(self):
        """Unit, day and value of each visit."""
        day = self.entry + np.arange(len(self.values))[:, None]
        age, unit = ((self.values == self.values) & (day <= self.last)).nonzero()
        return unit, day[age, unit], self.values[age, unit]

    def table(self):
        unit, day, values = self.rows()
        return pa.table(
            {
                "unit": unit,
                "branch": pa.array(LABELS).take(self.branch[unit]),
                "date": pa.array(day.astype(np.int32), pa.date32()),
                "y": values,
            }
        )


@dataclass(frozen=True)
class Scenario:
    lift: Callable = lambda grid: 0.1  # relative
    added: Callable = lambda grid: 0.0  # absolute
    baseline: Callable = lambda grid: 1.0
    presence: Callable | None = None  # the chance of a visit, given the grid and the branch
    units: int = 2000
    days: int = 28
    cohorts: int = 1
    treated: float = 0.5
    heavy_first: bool = False
    drift: float = 0.0  # the spread of units' own log-linear slopes, per day
    revenue: bool = False  # rare purchases of log-normal size
    history: int = 0  # weeks of it
    still_enrolling: bool = False

    def but(self, **changes):
        return replace(self, **changes)

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        level = rng.lognormal(0, 0.8, self.units)
        order = -np.log(level) * self.heavy_first + rng.normal(0, 0.5, self.units)
        cohort = order.argsort().argsort() * self.cohorts // self.units
        branch = rng.permutation(np.arange(self.units) < self.treated * self.units).astype(int)
        grid = Grid(np.arange(self.days)[:, None], cohort, level)
        mean = 5 * level * self.baseline(grid) * (1 + branch * self.lift(grid))
        if self.drift:
            slope = rng.normal(0, self.drift, self.units)
            mean = mean * np.exp(slope * grid.age - (self.drift * grid.age) ** 2 / 2)
        mean = np.broadcast_to(mean + branch * self.added(grid), (self.days, self.units))
        values = self._observe(rng, mean)
        if self.presence:
            values[rng.random(values.shape) >= self.presence(grid, branch)] = np.nan
        history = [self._observe(rng, 35 * level) for _ in range(self.history)]
        last = MONDAY + self.days - 1 + (0 if self.still_enrolling else self.cohorts)
        return Sample(values, branch, MONDAY + cohort, history, last, self.presence is not None)

    def _observe(self, rng, mean):
        if not self.revenue:
            return rng.poisson(mean).astype(float)
        values = rng.poisson(mean / 500).astype(float)
        values[values > 0] *= rng.lognormal(3, 1.2, np.count_nonzero(values))
        return values


def falling(grid):
    return 0.3 + 0.7 * np.exp(-grid.age / 5)


def leaving(grid, branch, rate=0.04):
    """Light users leave sooner, never to come back."""
    luck = np.random.default_rng(int(grid.level.sum() * 1e6)).exponential(size=len(branch))
    return grid.age <= luck * grid.level / rate


def exponential(pace, size=0.15, plateau=0.03):
    return lambda grid: plateau + size * np.exp(-grid.age / pace)


REFERENCE = Scenario()
WEEK_OF_ENTRIES = Scenario(cohorts=7)
STABLE_SCENARIOS = {
    "No effect": REFERENCE.but(lift=lambda g: 0.0),
    "Constant +10%": REFERENCE,
    "Constant +10%; heavy users enroll first": Scenario(
        cohorts=14, heavy_first=True, still_enrolling=True
    ),
    "Constant +10%; activity falls after enrollment": Scenario(baseline=falling),
    "A constant difference on a falling baseline": Scenario(
        lift=lambda g: 0.0, added=lambda g: 0.5, baseline=falling
    ),
    "Early cohorts respond more": Scenario(
        lift=lambda g: 0.3 - 0.02 * g.cohort, cohorts=14, still_enrolling=True
    ),
    "An effect only at weekends": WEEK_OF_ENTRIES.but(lift=lambda g: 0.1 * g.weekend),
    "The same, all enrolled on a Saturday": Scenario(lift=lambda g: 0.03 * (g.age % 7 < 2)),
    "A promotion on one date": WEEK_OF_ENTRIES.but(lift=lambda g: 0.1 + 0.2 * (g.day == 2)),
    "Units drift": Scenario(drift=0.03),
    "10 units that drift": Scenario(units=10, drift=0.03),
    "Sparse revenue, with history": WEEK_OF_ENTRIES.but(revenue=True, history=4),
    "Sparse revenue, split 10/90": Scenario(revenue=True, treated=0.1),
    "Half of the visits missing; activity falls": Scenario(
        presence=lambda g, b: 0.5, baseline=falling
    ),
    "10 units; a third of the visits missing": Scenario(units=10, presence=lambda g, b: 2 / 3),
    "Light users leave": Scenario(presence=leaving),
}
