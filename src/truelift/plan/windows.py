"""Window arithmetic. Day 0 is a unit's own enrollment date."""

import datetime
from dataclasses import dataclass, replace

from truelift.errors import InputError
from truelift.plan.census import Census, Coverage
from truelift.plan.experiment import Experiment, Period, SignalLimit, Source
from truelift.plan.study import LAGS, Span, Window

EPOCH = datetime.date(1970, 1, 1)
LENGTHS: dict[Period, int] = {"day": 1, "week": 7, "days28": 28}
HISTORY: dict[Period, Span] = {"preenrollment_week": (-7, -1), "preenrollment_days28": (-28, -1)}
MOST_DAYS = 3_660


def day_number(date: datetime.date) -> int:
    return (date - EPOCH).days


def date_text(day: int) -> str:
    known = -719_162 <= day <= 2_932_896  # the years 1 to 9999
    return (EPOCH + datetime.timedelta(int(day))).isoformat() if known else f"day {day}"


def dates_text(days: list[int]) -> str:
    more = f" and {len(days) - 5} more dates" if len(days) > 5 else ""
    return ", ".join(map(date_text, days[:5])) + more


def horizon_of(experiment: Experiment, as_of: datetime.date | None) -> int | None:
    """The last date that may be read."""
    return min((day_number(date) for date in (experiment.end_date, as_of) if date), default=None)


@dataclass(frozen=True)
class Calendar:
    experiment: Experiment
    census: Census
    horizon: int | None

    @property
    def first_entry(self) -> int:
        return int(self.census.roll.dates[0])

    @property
    def last_entry(self) -> int:
        period, roll = self.experiment.enrollment_period, self.census.roll
        return int(roll.dates[-1]) if period is None else roll.start + period

    @property
    def last_seen(self) -> int:
        """The last date with data that may be read."""
        sources = {metric.source for metric in self.experiment.metrics}
        last = max(found.last for each, found in self.census.coverage.items() if each in sources)
        return last if self.horizon is None else min(last, self.horizon)

    @property
    def end(self) -> int:
        return day_number(self.experiment.end_date) if self.experiment.end_date else self.last_seen

    @property
    def ended(self) -> bool:
        """Whether a configured end date is reached. The overall window stops the day before it."""
        fixed = self.experiment.enrollment_period is not None
        configured = self.experiment.end_date is not None and self.horizon == self.end
        return configured and self.last_seen >= self.end - fixed

    def through(self, source: Source) -> int:
        """The last date that is read from a log.

        An open-ended ratio must read the same dates above and below its line.
        """
        experiment, linked = self.experiment, {source}
        if experiment.enrollment_period is None:
            sources = {metric.name: metric.source for metric in experiment.metrics}
            ratios = [
                {
                    each
                    for name in (ratio.numerator, ratio.denominator)
                    if (each := sources.get(name or ""))
                }
                for metric in experiment.metrics
                for ratio in metric.statistics
            ]
            while more := {each for pair in ratios if pair & linked for each in pair} - linked:
                linked |= more
        return min(self._complete(each) for each in linked if each in self.census.coverage)

    def _complete(self, source: Source) -> int:
        coverage = self.census.coverage[source]
        closed = self.experiment.end_date is not None and coverage.last >= self.end
        last = coverage.last - (coverage.timestamps and not closed)
        return last if self.horizon is None else min(last, self.horizon)

    def days(self, source: Source) -> int:
        """How many days the earliest units have completed."""
        days = max(self.through(source) - self.first_entry + 1, 0)
        if days > MOST_DAYS:
            raise InputError(
                f"The data runs from {date_text(self.first_entry)} to "
                f"{date_text(self.through(source))}, and the limit is {MOST_DAYS:,} days. "
                "Set start_date and end_date, or correct the stray dates."
            )
        return days

    def gaps(self, source: Source) -> list[int]:
        coverage, through = self.census.coverage[source], self.through(source)
        unlogged = (
            range(self.first_entry, min(coverage.first, through + 1)) if coverage.is_busy else ()
        )
        return [*unlogged, *coverage.gaps(self.first_entry - 28, through)]

    def lags(self, source: Source) -> list[Span]:
        """The pieces of history that the log reaches back to."""
        first = self.census.coverage[source].first
        return [lag for lag in LAGS if int(self.census.roll.dates[-1]) + lag[1] >= first]

    def windows(self, period: Period, sources: list[Source]) -> list[Window]:
        """The windows of a period that some unit has completed in every one of these logs."""
        days, through = min(map(self.days, sources)), min(map(self.through, sources))
        open_ended = period == "overall" and self.experiment.enrollment_period is None
        if period in HISTORY:
            spans = [HISTORY[period]] if all(map(self.lags, sources)) else []
        elif period == "overall":
            length = days if open_ended else self.end - self.last_entry
            spans = [(0, length - 1)] if 0 < length <= days else []
        else:
            step = LENGTHS[period]
            spans = [(first, first + step - 1) for first in range(0, days - step + 1, step)]
        gaps = sorted({date for source in sources for date in self.gaps(source)})
        windows = []
        for index, span in enumerate(spans, 1):
            last_entry = through if open_ended else through - span[1]
            if last_entry >= self.first_entry:
                everyone = last_entry >= self.census.roll.dates[-1]
                until = through if open_ended else None
                window = Window(period, index, span, None if everyone else last_entry, until)
                note = self._note(window, gaps, sources)
                windows.append(replace(window, exposure=self._exposure(span), note=note))
        return windows

    def short_history(self, coverage: Coverage, span: Span) -> str | None:
        """Says how much history there is, where that is less than a span needs."""
        least, most = (int(self.census.roll.dates[end]) - coverage.first for end in (0, -1))
        if least >= -span[0]:
            return None
        least, most = max(least, 0), min(most, -span[0])
        amount = str(most) if least == most else f"{least} to {most}"
        return (
            f"The log starts on {date_text(coverage.first)}, so units have only {amount} of "
            f"the {-span[0]} days of history."
        )

    def _note(self, window: Window, gaps: list[int], sources: list[Source]) -> str | None:
        dates = self.census.roll.dates
        dates = dates if window.last_entry is None else dates[dates <= window.last_entry]
        first, last = window.span
        inside = [gap for gap in gaps if ((dates + first <= gap) & (gap <= dates + last)).any()]
        notes = [f"Incomplete: the log has no rows on {dates_text(inside)}."] if inside else []
        if window.is_history:
            latest = max((self.census.coverage[each] for each in sources), key=lambda c: c.first)
            notes += filter(None, [self.short_history(latest, window.span)])
        return " ".join(notes) or None

    def _exposure(self, span: Span) -> Span | None:
        signal, start = self.experiment.exposure_signal, self.census.roll.start
        if signal is None:
            return None
        last_entry = self.last_entry

        def date(limit: SignalLimit, if_history: int) -> int:
            if limit in ("analysis_window_start", "analysis_window_end"):
                day = span[limit == "analysis_window_end"]
                return if_history if span[1] < 0 else last_entry + day
            if isinstance(limit, int):
                return start + limit
            return start if limit == "enrollment_start" else last_entry

        return date(signal.window_start, start), date(signal.window_end, self.last_seen)
