"""From a config to the experiment that it describes."""

from collections.abc import Sequence
from dataclasses import replace

from truelift.config.files import Config
from truelift.config.library import Folder
from truelift.config.resolve import Resolution, resolve
from truelift.errors import InputError
from truelift.plan.experiment import Experiment


def load(
    config: Config,
    *,
    defaults: Sequence[Config] = (),
    library: Folder | None = None,
    app: str | None = None,
    need_data: bool = True,
) -> Experiment:
    """Reads a path or a dict. One InputError lists every problem that stops a run."""
    resolution = resolve(config, defaults, library, app, need_data)
    experiment = usable_experiment(resolution)
    if experiment is not None:
        return experiment
    errors = [str(problem) for problem in resolution.problems if problem.severity == "error"]
    # A stray key is often the cause of a missing one.
    lines = errors + [str(each) for each in resolution.problems if each.severity == "warning"]
    if len(lines) == 1:
        raise InputError(lines[0])
    raise InputError("\n- ".join([f"The config has {len(lines)} problems:", *lines]))


def usable_experiment(resolution: Resolution) -> Experiment | None:
    if resolution.experiment is None or resolution.problems.any_error:
        return None
    return replace(resolution.experiment, warnings=tuple(map(str, resolution.problems)))
