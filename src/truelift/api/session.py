"""An experiment's logs on an engine, from the first look at them to their summaries."""

import datetime
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from truelift.engines.connect import connect
from truelift.engines.logs.reader import LogReader
from truelift.engines.protocol import Engine
from truelift.errors import InputError, QueryError
from truelift.estimates.counts import Allocation
from truelift.estimates.early_exposure import EarlyExposure
from truelift.findings.adjustment import far_centres
from truelift.findings.assignment import lopsided_segments
from truelift.findings.bias import early_exposure
from truelift.findings.evidence import FAIL, Evidence
from truelift.plan.covariates import Covariates
from truelift.plan.experiment import Experiment
from truelift.plan.logs import Planner, unusable
from truelift.plan.study import Series, Study
from truelift.plan.windows import Calendar, horizon_of
from truelift.progress import Progress, quiet
from truelift.reduction.summarise import summarise
from truelift.reduction.units import UnitTable


@dataclass(frozen=True)
class Summarised:
    table: UnitTable
    evidence: Evidence
    early_exposure: EarlyExposure[Series] | None


@dataclass(frozen=True)
class Session:
    engine: Engine
    reader: LogReader
    horizon: int | None
    progress: Progress

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.reader.experiment, self.reader.census, self.horizon)

    @cached_property
    def allocation(self) -> Allocation:
        roll = self.reader.enrolled.roll
        return Allocation.of(roll.dates, roll.counts)

    @property
    def errors(self) -> dict[str, str]:
        """By name, the metrics, segments and exposure signal that cannot be computed."""
        experiment, failed = self.reader.experiment, self.reader.errors
        others = ("segment", "exposure")
        metrics = {series.name: why for series, why in failed.items() if series.kind not in others}
        return {
            **{
                s.name: f"The {s.kind} failed: {why}"
                for s, why in failed.items()
                if s.kind in others
            },
            **unusable(experiment, metrics),
        }

    def study(self, **corrections: Any) -> Study:
        calendar, errors = self.calendar, self.errors
        metrics = [metric for metric in calendar.experiment.metrics if metric.name not in errors]
        if not any(metric.periods for metric in metrics):
            reasons = "".join(f"\n  {name}: {why}" for name, why in errors.items())
            advice = reasons or " List one under [metrics], in daily, weekly or overall."
            raise InputError(f"No metric can be computed.{advice}")
        covariates = Covariates(calendar, metrics, **corrections)
        return Planner(calendar, covariates, self.allocation.breaks).study()

    def summarise(self) -> Summarised:
        """One pass, and a second only if the first shows that some covariates need correcting."""
        table, evidence = self._first_pass()
        early = early_exposure(evidence)
        dependent = [
            each.family.name
            for each in lopsided_segments(evidence)
            if each.p_value < FAIL and each.family.kind == "column"
        ]
        centres = far_centres(evidence)
        if early or dependent or centres:
            self.progress("Adjusting again, with corrected covariates")
            study = self.study(
                early_days=early.days if early else 0, dependent=dependent, centres=centres
            )
            evidence = Evidence(study, summarise(table, study))
        return Summarised(table, evidence, early)

    def _first_pass(self) -> tuple[UnitTable, Evidence]:
        while True:
            study = self.study()
            try:
                self.progress("Reading the logs")
                table = self.engine.unit_table(self.reader.job(study, self.calendar))
                return table, Evidence(study, summarise(table, study))
            except QueryError:
                if not self.reader.drop_failing(study, self.calendar):
                    raise


@contextmanager
def open_session(
    experiment: Experiment,
    *,
    tables: Mapping[str, Any] | None = None,
    engine: Any = None,
    as_of: str | datetime.date | None = None,
    memory_limit: str | int | None = None,
    progress: Progress = quiet,
) -> Iterator[Session]:
    horizon = horizon_of(experiment, _date(as_of))
    with closing(connect(engine, memory_limit, experiment.folder, progress)) as connected:
        progress("Reading the enrollments and surveying the logs")
        reader = LogReader.open(connected, experiment, tables or {}, horizon)
        yield Session(connected, reader, horizon, progress)


def _date(value: str | datetime.date | None) -> datetime.date | None:
    try:
        return None if value is None else datetime.datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise InputError(
            f"The as-of date {value!r} is not a date. Write it as YYYY-MM-DD."
        ) from None
