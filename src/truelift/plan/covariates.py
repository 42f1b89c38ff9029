"""Which covariates adjust a metric from logs. None reads day 0 or later."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from truelift.plan.experiment import Metric, Period, Source
from truelift.plan.study import Covariate, Series, Span
from truelift.plan.windows import HISTORY, Calendar

# Tiers, in the order in which small samples keep them.
OWN_TOTAL, OWN_LAGS, ACTIVITY, OTHER_METRICS, ATTRIBUTES, COHORT = range(6)
MOST_OTHER_METRICS = 8
MOST_LEVELS = 8
MOST_COHORTS = 7


def activity_of(source: Source) -> Series:
    return Series(source.name, "activity")


@dataclass(frozen=True)
class Covariates:
    calendar: Calendar
    metrics: Sequence[Metric]  # whose SQL works
    early_days: int = 0  # before enrollment, but already treated
    dependent: Collection[str] = ()  # attributes that differ by branch
    centres: Mapping[Series, float] = field(default_factory=dict)  # of metrics far from zero

    def named(self, metric: Metric, period: Period) -> Iterator[Covariate]:
        """A metric over a pre-enrollment period, and a flag for the units without a value."""
        span, series = HISTORY[period], Series(metric.name)
        clean = tuple(lag for lag in self._lags(metric.source) if lag[0] >= span[0])
        if clean and self.calendar.census.traits[series].has_history:
            spans = clean if self.early_days else (span,)
            yield from self._with_flag(f"{metric.name} in {period}", series, spans, None)

    def automatic(self, own: Sequence[Metric]) -> Iterator[Covariate]:
        yield from self.for_trend(own)
        sources = list(dict.fromkeys(metric.source for metric in own if metric.source))
        for source in sources:
            yield from self._activity(source)
        others = [metric for metric in self.metrics if metric not in own and self._usable(metric)]
        others.sort(key=lambda metric: (metric.source not in sources, metric.name))
        for metric in others[:MOST_OTHER_METRICS]:
            name, spans = f"{metric.name} history", tuple(self._lags(metric.source))
            yield self._of(name, "value", Series(metric.name), spans, OTHER_METRICS)
        yield from self._attributes()
        yield from self._cohorts()

    def for_trend(self, own: Sequence[Metric]) -> Iterator[Covariate]:
        """The few that matter most: the metric's own history, whole and in pieces."""
        usable = [metric for metric in own if self._usable(metric)]
        for metric in usable:
            series, lags = Series(metric.name), tuple(self._lags(metric.source))
            yield from self._with_flag(f"{metric.name} history", series, lags, OWN_TOTAL)
        for metric in usable:
            series, lags = Series(metric.name), tuple(self._lags(metric.source))
            # The root is a second view of history that one huge value cannot dominate.
            yield self._of(f"{metric.name} history", "root", series, lags, OWN_LAGS)
            for spans in _buckets(lags)[:-1]:
                name = f"{metric.name} {_days_text(spans)}"
                yield from self._with_flag(name, series, spans, OWN_LAGS)

    def _with_flag(
        self, name: str, series: Series, spans: tuple[Span, ...], tier: int | None
    ) -> Iterator[Covariate]:
        yield self._of(name, "value", series, spans, tier)
        if self.calendar.census.traits[series].gaps:
            yield Covariate(name, "missing", series, spans, tier=tier)

    def _of(
        self,
        name: str,
        kind: Literal["value", "root"],
        series: Series,
        spans: tuple[Span, ...],
        tier: int | None,
    ) -> Covariate:
        return Covariate(name, kind, series, spans, centre=self.centres.get(series, 0.0), tier=tier)

    def _activity(self, source: Source) -> Iterator[Covariate]:
        series, lags = activity_of(source), tuple(self._lags(source))
        if lags:
            yield Covariate("new unit", "missing", series, lags, tier=ACTIVITY)
            yield Covariate("tenure", "tenure", series, lags, tier=ACTIVITY)
            for spans in _buckets(lags):
                yield Covariate("activity", "value", series, spans, tier=ACTIVITY)

    def _attributes(self) -> Iterator[Covariate]:
        """The commonest labels of each column, but for its first, which is the reference."""
        levels = [
            (-counts[label], column, label)
            for column, counts in self.calendar.census.roll.attributes.items()
            if column not in self.dependent
            for label in sorted(counts, key=lambda label: (-counts[label], label))[1:]
        ]
        for _, column, label in sorted(levels)[:MOST_LEVELS]:
            yield Covariate(column, "level", level=(column, label), tier=ATTRIBUTES)

    def _cohorts(self) -> Iterator[Covariate]:
        dates = self.calendar.census.roll.dates
        if len(dates) > MOST_COHORTS:
            yield Covariate("cohort", "entry", tier=COHORT)
        edges = np.linspace(0, len(dates), min(len(dates), MOST_COHORTS) + 1).astype(int)
        for start, stop in pairwise(edges[1:]):
            span = int(dates[start]), int(dates[stop - 1])
            yield Covariate("cohort", "cohort", spans=(span,), tier=COHORT)

    def _usable(self, metric: Metric) -> bool:
        traits = self.calendar.census.traits.get(Series(metric.name))
        return bool(traits and traits.has_history and self._lags(metric.source))

    def _lags(self, source: Source | None) -> list[Span]:
        reached = self.calendar.lags(source) if source else []
        return [lag for lag in reached if lag[1] < -self.early_days]


def _buckets(lags: Sequence[Span]) -> list[tuple[Span, ...]]:
    """The last week's days together, then each older piece; the latest first."""
    week = tuple(lag for lag in lags if lag[0] == lag[1])
    return [*filter(None, [week]), *((lag,) for lag in reversed(lags) if lag not in week)]


def _days_text(spans: Sequence[Span]) -> str:
    return f"{-spans[-1][1]}–{-spans[0][0]} days before"
