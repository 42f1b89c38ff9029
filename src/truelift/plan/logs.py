"""From an experiment and a census of its logs to a study."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from truelift.plan.covariates import Covariates, activity_of
from truelift.plan.experiment import Basis, Experiment, Metric, Period, Source
from truelift.plan.statistics import Adjustment, Statistic
from truelift.plan.study import (
    NO_HISTORY,
    Course,
    Covariate,
    Family,
    Lead,
    Measure,
    Series,
    Study,
    Window,
)
from truelift.plan.windows import HISTORY, Calendar
from truelift.summaries.panel import PanelLayout

OUTCOME_PERIODS: tuple[Period, ...] = ("day", "week", "days28", "overall")
# The statistics that can give a metric's headline, the best first.
LEADING = (
    "linear_model_mean", "population_ratio", "binomial", "bootstrap_mean", "per_client_dau_impact",
)  # fmt: skip


def inputs_of(metric: Metric, statistic: Statistic) -> tuple[Series, ...]:
    """The values that a statistic reads."""
    ratio = statistic.numerator and statistic.denominator
    names = (str(statistic.numerator), str(statistic.denominator)) if ratio else (metric.name,)
    keeps_nulls = any(step.name == "remove_nulls" for step in statistic.pre_treatments)
    return tuple(Series(name, "metric_with_nulls" if keeps_nulls else "metric") for name in names)


def unusable(experiment: Experiment, errors: Mapping[str, str]) -> dict[str, str]:
    """The metrics that failed, and those that need one of them."""
    found = dict(errors)
    for metric in experiment.metrics:
        for statistic in metric.statistics:
            needed = [
                *(each.name for each in inputs_of(metric, statistic)),
                *statistic.adjustment.metrics,
            ]
            for name in (name for name in needed if name in errors):
                found.setdefault(metric.name, f"It needs the metric {name!r}, which failed.")
    return found


@dataclass(frozen=True)
class Planner:
    calendar: Calendar
    covariates: Covariates
    breaks: tuple[int, ...]

    def study(self) -> Study:
        experiment, roll = self.calendar.experiment, self.calendar.census.roll
        measures: list[Measure] = []
        leads, courses = {}, {}
        for metric in (metric for metric in self.covariates.metrics if metric.periods):
            own = list(self._measures(metric))
            if (lead := self._lead(own)) is not None:
                leads[metric.name] = replace(lead, measure=lead.measure + len(measures))
                if len(own[lead.measure].series) == 1 and metric.source:
                    index = leads[metric.name].measure
                    courses[metric.name] = self._course(
                        metric, metric.source, own[lead.measure], index
                    )
            measures += own
        logged = [(metric, metric.source) for metric in self.covariates.metrics if metric.source]
        sources = list(dict.fromkeys(source for _, source in logged))
        histories = [
            *(Series(metric.name) for metric, source in logged if self.calendar.lags(source)),
            *(activity_of(source) for source in sources if self.calendar.lags(source)),
        ]
        return Study(
            roll.branches,
            tuple(measures),
            roll.ratios,
            tuple(self._families()),
            self._bases(),
            self.breaks,
            leads,
            courses,
            tuple(each for each in histories if self.calendar.census.traits[each].has_history),
            {activity_of(source): max(self.calendar.days(source), 1) for source in sources},
            planned_units=experiment.planned_units,
            correction=experiment.correction,
        )

    def _bases(self) -> tuple[Basis, ...]:
        experiment = self.calendar.experiment
        if signal := experiment.exposure_signal:
            exposed = Series(signal.name, "exposure") in self.calendar.census.traits
        else:
            exposed = bool(experiment.enrollments and experiment.enrollments.exposure_column)
        return ("enrollments", "exposures") if exposed else ("enrollments",)

    def _families(self) -> Iterator[Family]:
        yield Family()
        for column, counts in self.calendar.census.roll.attributes.items():
            yield Family(column, tuple(f"{column}={label}" for label in counts), "column")
        for segment in self.calendar.experiment.segments:
            if Series(segment.name, "segment") in self.calendar.census.traits:
                before = segment.window_end < 0
                yield Family(
                    segment.name, (segment.name, None), "history" if before else "behaviour"
                )

    def _measures(self, metric: Metric) -> Iterator[Measure]:
        for statistic in metric.statistics:
            yield from self._over_windows(metric, statistic)
        plain = Statistic(adjustment=Adjustment("none"))
        if metric.source and not any(each.name in LEADING[:2] for each in metric.statistics):
            # The bias check needs a mean's A/A test, and shows it unless another mean does.
            reported = not any(each.name in LEADING for each in metric.statistics)
            for measure in self._over_windows(replace(metric, periods=frozenset()), plain):
                yield replace(measure, reported=reported)

    def _over_windows(self, metric: Metric, statistic: Statistic) -> Iterator[Measure]:
        """A statistic's measure of outcomes, and its measure of history."""
        series, traits = inputs_of(metric, statistic), self.calendar.census.traits
        inputs = [self._metric(each.name) for each in series]
        sources = [each.source for each in inputs if each.source]

        def windows(periods: Sequence[Period]) -> tuple[Window, ...]:
            return tuple(w for period in periods for w in self.calendar.windows(period, sources))

        listed = [period for period in OUTCOME_PERIODS if period in metric.periods]
        outcomes = windows(listed)
        if listed and not outcomes:  # a running experiment is read from what it has
            outcomes = windows(["week"]) or windows(["day"])
        bases = tuple(basis for basis in self._bases() if basis in metric.bases)
        measure = Measure(
            metric.name,
            statistic,
            series,
            outcomes,
            gaps=any(traits[each].gaps for each in series) or statistic.may_remove_units,
            integers=frozenset(each for each, known in traits.items() if known.integer),
            bases=bases or ("enrollments",),
        )
        if outcomes:
            yield self._adjusted(measure, inputs) if measure.is_mean else measure
        if all(traits[each].has_history for each in series) and (history := windows(list(HISTORY))):
            yield replace(measure, windows=history)

    def _adjusted(self, measure: Measure, inputs: list[Metric]) -> Measure:
        adjustment = measure.statistic.adjustment
        if adjustment.period == "none":
            return replace(measure, note='Unadjusted, as the config asks (period = "none").')
        own = [self._metric(name) for name in adjustment.metrics]
        notes = []
        if adjustment.period == "auto":
            found = list(self.covariates.automatic([*inputs, *(m for m in own if m not in inputs)]))
        else:
            found = [z for m in own or inputs for z in self.covariates.named(m, adjustment.period)]
            for source in dict.fromkeys(m.source for m in own or inputs if m.source and found):
                coverage = self.calendar.census.coverage[source]
                notes.append(self.calendar.short_history(coverage, HISTORY[adjustment.period]))
        if days := self.covariates.early_days:
            notes.append(f"History leaves out the last {days} days, which show early exposure.")
        if not found:
            notes.insert(0, "Unadjusted." if days else f"Unadjusted: {NO_HISTORY}.")
        return replace(measure, covariates=tuple(found), note=" ".join(filter(None, notes)) or None)

    def _lead(self, measures: list[Measure]) -> Lead | None:
        """The overall window, or else the latest that at least 2 units a branch have completed."""
        usable = [
            (LEADING.index(each.statistic.name), index)
            for index, each in enumerate(measures)
            if each.statistic.name in LEADING and not each.windows[0].is_history
        ]
        if not usable:
            return None
        index, roll = min(usable)[1], self.calendar.census.roll
        windows = measures[index].windows

        def rank(at: int) -> tuple[bool, bool, int, int]:
            window, last = windows[at], windows[at].last_entry
            done = roll.counts if last is None else roll.counts[roll.dates <= last]
            enough = bool((done.sum(axis=0)[roll.counts.sum(axis=0) >= 2] >= 2).all())
            return enough, window.period == "overall", window.span[1], -window.span[0]

        return Lead(index, max(range(len(windows)), key=rank))

    def _course(self, metric: Metric, source: Source, measure: Measure, index: int) -> Course:
        roll, days = self.calendar.census.roll, self.calendar.days(source)
        entries = dict(zip(roll.dates.tolist(), roll.counts.sum(axis=1).tolist(), strict=True))
        through = self.calendar.through(source)
        layout = PanelLayout.choose(np.arange(days), entries, through, breaks=self.breaks)
        covariates: tuple[Covariate, ...] = measure.covariates
        if measure.is_automatic or not measure.is_mean:
            covariates = tuple(self.covariates.for_trend([metric]))
        return Course(index, days, layout, covariates)

    def _metric(self, name: str) -> Metric:
        return next(metric for metric in self.covariates.metrics if metric.name == name)
