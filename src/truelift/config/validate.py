"""Every problem of a config in one pass, without opening any table."""

from collections.abc import Sequence

from sqlglot import exp

from truelift.config.files import Config
from truelift.config.library import Folder
from truelift.config.load import usable_experiment
from truelift.config.problems import Problem
from truelift.config.resolve import resolve
from truelift.config.scope import Use
from truelift.errors import InputError
from truelift.plan.experiment import Experiment
from truelift.sql.guard import WriteError
from truelift.sql.parse import parse_expression, parse_rows
from truelift.sql.render import render
from truelift.sql.writer import UntranslatableError

__all__ = ["Problem", "check", "problem_with"]


def check(
    config: Config,
    *,
    defaults: Sequence[Config] = (),
    library: Folder | None = None,
    app: str | None = None,
    need_data: bool,
    engine: str = "duckdb",
) -> tuple[Experiment | None, list[Problem]]:
    """The experiment, as `load` would give it, and all problems, errors first."""
    resolution = resolve(config, defaults, library, app, need_data)
    experiment = usable_experiment(resolution)
    for use in resolution.uses:
        try:
            _compile(use, engine)
        except WriteError:
            continue  # already reported
        except UntranslatableError as error:
            resolution.problems.stops_run(use.origin, str(error))
        except InputError as error:
            resolution.problems.blocker(use.origin, str(error))
    return experiment, sorted(resolution.problems, key=lambda problem: problem.severity)


def problem_with(experiment: Experiment, subject: str, message: str) -> Problem:
    """An error placed at the file and key that define `subject`.

    A subject is `metrics.NAME`, `segments.NAME`, `data_sources.NAME`,
    `segments.data_sources.NAME`, `enrollments` or `exposure_signal`.
    """
    origins = experiment.origins
    twin = subject.removeprefix("segments.") if "data_sources." in subject else subject
    found = origins.get(subject) or origins.get(twin) or origins.get(f"segments.{subject}")
    return Problem("error", *(found or ("", subject)), message)


def _compile(use: Use, engine: str) -> None:
    if use.role == "column":  # it may be a name that is not SQL, which only the data can tell
        return
    tree = parse_rows(use.sql) if use.role == "rows" else parse_expression(use.sql)
    render(tree, engine)
    could_aggregate = tree.find(exp.AggFunc, exp.Anonymous)
    if use.role == "aggregate" and not could_aggregate and _reads_source(tree):
        raise InputError("The expression must aggregate a unit's rows, as SUM(amount) does.")


def _reads_source(tree: exp.Expression) -> bool:
    return any(column.table != "e" for column in tree.find_all(exp.Column))
