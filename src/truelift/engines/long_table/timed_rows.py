"""The usable rows of a table of one metric over time, and the sums for its row regression."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from truelift.arrays import Bools, Floats, Ints
from truelift.engines.long_table.panels import panels
from truelift.engines.long_table.time_axis import CHUNK_ROWS, TimeAxis, least
from truelift.engines.unit_branches import branch_of_units, in_several_branches
from truelift.estimates.linear import Clusters
from truelift.summaries.grouping import Grouping
from truelift.summaries.intake import NO_BRANCH, NO_ID, SEVERAL_BRANCHES
from truelift.summaries.moments import Moments
from truelift.summaries.panel import Panel
from truelift.threads import in_threads, slices


@dataclass(frozen=True)
class TimedRows:
    axis: TimeAxis
    values: Floats
    branch: Ints
    branches: int
    unit: Ints | None
    left_out: dict[str, Ints]  # by reason: rows in each branch, then those in none

    def usable(self, *, gaps: bool) -> "TimedRows":
        """Without rows that lack something, or whose unit is in several branches."""
        rows = self
        if self.branch.min(initial=0) < 0:
            rows = rows._without(NO_BRANCH, rows.branch < 0)
        if gaps:
            rows = rows._without("no value", np.isnan(rows.values))
        if np.isnan(self.axis.earliest):
            rows = rows._without("no time", np.isnan(rows.axis.times))
        if rows.unit is not None and rows.unit.min(initial=0) < 0:
            rows = rows._without(NO_ID, rows.unit < 0)
        if rows.unit is not None:
            strays = in_several_branches(rows.unit, rows.branch, rows._unit_branches)
            if len(strays):
                rows = rows._without(SEVERAL_BRANCHES, np.isin(rows.unit, strays))
        return rows

    def moments(self) -> Moments:
        """[branch] of the metric and the time."""
        layout, by_age = self.panel.layout, self.panel.moments
        exact = self.axis.whole and layout.clock.step == 1 and layout.bins == len(layout.ages)
        if exact and self.panel.kind == "rows":  # each bin is one time, so the rows need no pass
            both = by_age.combine(np.array([[1.0], [0.0]]))
            both.mean[..., 1] = self.axis.earliest + layout.ages
            return both.pool(axis=1)

        def one(rows: slice) -> Moments:
            grouping = Grouping.of(self.branch[rows], (self.branches,))
            return Moments.of(
                [self.values[rows], np.asarray(self.axis.times[rows], float)], grouping
            )

        return reduce(add, in_threads(one, slices(len(self.values), 2 * CHUNK_ROWS)))

    def clusters(self, moments: Moments) -> Clusters | None:
        """Each unit's sums of residuals from its branch's line, plain and times centred time."""
        if (unit := self.unit) is None:
            return None
        slope = moments.cross[:, 0, 1] / np.maximum(moments.squares[:, 1], 1e-300)
        level, centre = moments.mean.T.copy()

        def one(rows: slice) -> tuple[Ints, Floats, Floats]:
            branch = self.branch[rows].astype(np.intp)
            time, residual = centre.take(branch), slope.take(branch)
            np.subtract(self.axis.times[rows], time, out=time)
            residual *= time
            residual += level.take(branch)
            np.subtract(self.values[rows], residual, out=residual)
            return unit[rows], residual, np.multiply(time, residual, out=time)

        unit_branch = self._unit_branches
        scores = np.zeros((2, len(unit_branch)))
        for units, *parts in in_threads(one, slices(len(unit), CHUNK_ROWS)):
            for score, part in zip(scores, parts, strict=True):
                np.add.at(score, units, part)
        sums = Moments.of([scores], Grouping.of(unit_branch, (self.branches,)))
        return Clusters(sums.count, sums.cross)  # the scores of a branch already sum to 0

    @cached_property
    def panel(self) -> Panel:
        return panels(self.axis, self.branch, self.branches, self.unit, {"": self.values}, {})[""]

    @cached_property
    def _unit_branches(self) -> Ints:
        assert self.unit is not None
        return branch_of_units(self.unit, self.branch)

    def _without(self, reason: str, dropped: Bools) -> "TimedRows":
        counts = np.bincount(
            self.branch[dropped] % (self.branches + 1), minlength=self.branches + 1
        )
        kept = ~dropped
        times = self.axis.times[kept]
        return TimedRows(
            replace(self.axis, times=times, earliest=least(times)),
            self.values[kept],
            self.branch[kept],
            self.branches,
            None if self.unit is None else self.unit[kept],
            {**self.left_out, reason: counts},
        )
