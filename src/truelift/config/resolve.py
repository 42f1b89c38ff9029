"""Stacks a config on its defaults and library, and resolves it into an experiment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from truelift.config.catalog import Catalog
from truelift.config.entries import Entry, merged
from truelift.config.files import Config, read_config
from truelift.config.layers import DEFINITIONS, Layer, read_layer
from truelift.config.library import Folder, Library, read_library
from truelift.config.metrics import described, resolve_metrics
from truelift.config.population import resolve_enrollments, resolve_segments, resolve_signal
from truelift.config.problems import Origin, Problems
from truelift.config.scope import Scope, Use
from truelift.config.secrets import as_public_json
from truelift.config.templates import Templates
from truelift.config.writes import refuse_writes
from truelift.errors import InputError, suggest
from truelift.plan.experiment import Experiment

_PLAIN_KEYS = (
    "reference_branch",
    "start_date",
    "enrollment_period",
    "end_date",
    "timezone",
    "planned_units",
    "correction",
)


@dataclass(frozen=True)
class Resolution:
    problems: Problems
    experiment: Experiment | None = None  # what could be resolved, even if there are errors
    uses: Sequence[Use] = ()


def resolve(
    config: Config,
    defaults: Sequence[Config],
    folder: Folder | None,
    app: str | None,
    need_data: bool,
) -> Resolution:
    problems = Problems(need_data, with_library=folder is not None)
    if isinstance(defaults, str | os.PathLike | Mapping):
        defaults = [defaults]
    library = read_library(folder, app, problems)
    files = [read_config(each, problems) for each in (*defaults, config)]
    if problems.any_error or files[-1] is None:
        return Resolution(problems)
    own: list[Layer] = []
    for file in filter(None, files):
        inherited = own[-1].origin.dialect if own else "bigquery" if folder else "duckdb"
        own.append(read_layer(file, inherited, problems))
    outcomes = _outcomes(library, [*library.defaults, *own], problems)
    layers = [*outcomes.values(), *library.defaults, *own]
    scope = _scope(_slug(config), app, library, layers, problems, need_data)
    try:
        experiment = _experiment(scope, layers, outcomes, files[-1].value)
        refuse_writes(scope, own)
    except InputError as error:  # past a limit on the whole config
        problems.fatal(own[-1].origin, str(error))
        return Resolution(problems)
    return Resolution(problems, experiment, scope.uses)


def _slug(config: Config) -> str:
    if isinstance(config, Mapping):
        return "experiment"
    path = Path(config)
    return path.stem if path.suffix.lower() == ".toml" else path.name


def _united(layers: Sequence[Layer], key: str) -> dict[str, Origin]:
    """Every name in a list of [experiment], over all layers."""
    return {
        name: layer.experiment.where(key)
        for layer in reversed(layers)
        for name in layer.experiment.get(key, ())
    }


def _outcomes(library: Library, layers: Sequence[Layer], problems: Problems) -> dict[str, Layer]:
    """In Jetstream's order of precedence: an outcome listed earlier overrides a later one."""
    named = reversed(_united(layers, "outcomes").items())
    found = {
        name: library.outcome(name, origin, problems) for name, origin in named if not problems.full
    }
    return {name: layer for name, layer in found.items() if layer}


def _scope(
    slug: str,
    app: str | None,
    library: Library,
    layers: Sequence[Layer],
    problems: Problems,
    need_data: bool,
) -> Scope:
    experiment = merged(layers[0].experiment, (layer.experiment for layer in layers[1:]))
    catalogs = {name: Catalog(name, library.definitions, layers, problems) for name in DEFINITIONS}
    found = {
        name: catalogs["parameters"].find(name, experiment.origin, "parameter")
        for name in catalogs["parameters"]
    }
    parameters = {name: entry for name, entry in found.items() if entry}
    templates = Templates(slug, app, experiment, parameters, library.functions, need_data)
    tables = {name: path for layer in layers for name, path in layer.tables.items()}
    return Scope(experiment, catalogs, templates, problems, tables)


def _experiment(
    scope: Scope, layers: Sequence[Layer], outcomes: dict[str, Layer], written: Mapping[str, Any]
) -> Experiment:
    settings, config = scope.experiment, layers[-1]
    _check_settings(settings, scope.problems)
    if not any(names.value for layer in layers for names in layer.lists.values()):
        message = 'No metric is listed. Name some under [metrics]: overall = ["revenue"].'
        scope.problems.stops_run(config.top.where("metrics"), message)
    about = config.top.under(config.experiment)
    return Experiment(
        scope.templates.slug,
        resolve_enrollments(scope, layers),
        resolve_metrics(scope, layers),
        segments=resolve_segments(scope, _united(layers, "segments")),
        exposure_signal=resolve_signal(scope),
        ratios=settings.get("branches"),
        tables=scope.tables,
        folder=str(config.origin.folder),
        friendly_name=described(about, "friendly_name"),
        description=described(about, "description"),
        outcomes={name: _metadata(name, layer) for name, layer in reversed(outcomes.items())},
        written=as_public_json(written),
        origins={subject: (at.file, at.key) for subject, at in scope.origins.items()},
        **{key: settings.get(key) for key in _PLAIN_KEYS if key in settings},
    )


def _check_settings(settings: Entry, problems: Problems) -> None:
    if settings.get("skip"):
        message = "The config asks for this experiment to be skipped. Remove the key to run it."
        problems.stops_run(settings.where("skip"), message)
    start, end = settings.get("start_date"), settings.get("end_date")
    if start and end and end < start:
        problems.blocker(settings.where("end_date"), f"{end} is before start_date, {start}.")
    elif start and end and end <= start + timedelta(settings.get("enrollment_period", -1)):
        message = "Enrollment lasts until end_date, so the overall window is empty."
        problems.warning(settings.where("enrollment_period"), message)
    control, branches = settings.get("reference_branch"), settings.get("branches")
    if control and branches and control.casefold() not in map(str.casefold, branches):
        message = f"{control!r} is not one of the branches. {suggest(control, branches)}"
        problems.blocker(settings.where("reference_branch"), message)


def _metadata(name: str, outcome: Layer) -> dict[str, Any]:
    return {
        "slug": name,
        "friendly_name": described(outcome.top, "friendly_name"),
        "description": described(outcome.top, "description"),
        "metrics": list(outcome.definitions["metrics"]),
        "default_metrics": list(outcome.top.get("default_metrics", ())),
        "commit_hash": None,
    }
