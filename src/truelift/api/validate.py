"""Every problem of a config, with or without its data."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from truelift.config.validate import Problem, check, problem_with
from truelift.engines.connect import engine_name
from truelift.errors import InputError, SourceError
from truelift.plan.experiment import Experiment, Metric, Segment
from truelift.plan.study import Series
from truelift.sql.parse import parse_expression
from truelift.sql.render import render


@dataclass
class Validation:
    problems: list[Problem]
    sql: list[str] = field(default_factory=list)  # what a run would execute; each has a comment

    @property
    def valid(self) -> bool:
        return all(problem.severity != "error" for problem in self.problems)


def validate(
    config: Any,
    *,
    data: bool = True,
    engine: Any = None,
    as_of: str | datetime.date | None = None,
    defaults: Sequence[Any] = (),
    library: Any = None,
    app: str | None = None,
    memory_limit: str | int | None = None,
) -> Validation:
    """With `data`, the SQL is also bound to the real columns, but no metric is computed."""
    dialect = engine_name(engine)
    experiment, problems = check(
        config, defaults=defaults, library=library, app=app, need_data=data, engine=dialect
    )
    found = Validation(problems)
    if experiment is None:
        return found
    if not data:
        found.sql = list(_expressions(experiment, dialect))
        return found
    from truelift.api.session import open_session

    def report(subject: str, message: str) -> None:
        if not any(
            message in problem.message or problem.message in message
            for problem in found.problems
            if problem.key.startswith(subject)
        ):
            found.problems.append(problem_with(experiment, subject, message))

    try:
        with open_session(
            experiment, engine=engine, as_of=as_of, memory_limit=memory_limit
        ) as session:
            for series, message in session.reader.errors.items():
                report(_subject(series), message)
            if len(session.reader.bound) and found.valid:
                job = session.reader.job(session.study(), session.calendar)
                found.sql = [
                    *session.reader.catalog.steps,
                    *(f"-- Rows for the unit table\n{feed.sql}" for feed in job.feeds),
                ]
    except SourceError as error:
        for subject, message in error.faults.items():
            report(subject, message)
    except InputError as error:
        report("enrollments", str(error))
    found.problems.sort(key=lambda problem: problem.severity)
    return found


def _subject(series: Series) -> str:
    return {"segment": f"segments.{series.name}", "exposure": "exposure_signal"}.get(
        series.kind, f"metrics.{series.name}"
    )


def _expressions(experiment: Experiment, dialect: str) -> Iterator[str]:
    defined: list[Metric | Segment] = [*experiment.metrics, *experiment.segments]
    for each in defined:
        if each.expression is not None:
            try:
                yield f"-- {each.name!r}\n{render(parse_expression(each.expression), dialect)}"
            except InputError:
                continue  # it is among the problems
