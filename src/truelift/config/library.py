"""A folder laid out like Mozilla's metric-hub: definitions, defaults, outcomes and functions."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from truelift.config import schema, values
from truelift.config.entries import Setting, read_entry
from truelift.config.files import read_config
from truelift.config.layers import Layer, read_layer
from truelift.config.problems import Origin, Problems
from truelift.errors import suggest

Folder = str | os.PathLike[str]

_DEFINITIONS = ("definitions", "jetstream/definitions")
_DEFAULTS = ("jetstream/defaults",)


@dataclass(frozen=True)
class Library:
    definitions: tuple[Layer, ...] = ()
    defaults: tuple[Layer, ...] = ()
    outcomes: Mapping[str, Path] = field(default_factory=dict)
    functions: Mapping[str, str] = field(default_factory=dict)

    def outcome(self, name: str, origin: Origin, problems: Problems) -> Layer | None:
        if name not in self.outcomes:
            hint = "Outcomes come from a library: give --library and --app."
            hint = suggest(name, self.outcomes) if self.outcomes else hint
            problems.error(origin, f"There is no outcome {name!r}. {hint}")
            return None
        layer = _layer(self.outcomes[name], problems, schema.OUTCOME)
        if layer is None or any(names.value for names in layer.lists.values()):
            return layer
        everything = Setting(tuple(layer.definitions["metrics"]), layer.top.where("metrics"))
        return replace(layer, lists={"weekly": everything, "overall": everything})


def read_library(folder: Folder | None, app: str | None, problems: Problems) -> Library:
    if folder is None:
        if app is not None:
            problems.fatal(Origin("--app"), "An app is part of a library. Give --library too.")
        return Library()
    root = Path(folder)
    outcomes = root / "jetstream" / "outcomes"
    apps = {path.stem for part in _DEFINITIONS + _DEFAULTS for path in (root / part).glob("*.toml")}
    apps = (apps | {path.parent.name for path in outcomes.glob("*/*.toml")}) - {"functions"}
    if not apps:
        problems.fatal(Origin(str(root)), "This is no library: it has no definitions/<app>.toml.")
        return Library()
    if app is None or app not in apps:
        cause = "Name an app with --app." if app is None else f"There is no app {app!r}."
        problems.fatal(Origin(str(root)), f"{cause} {suggest(app or '', sorted(apps))}")
        return Library()

    def layers(parts: tuple[str, ...]) -> tuple[Layer, ...]:
        paths = (root / part / f"{app}.toml" for part in parts)
        return tuple(filter(None, (_layer(path, problems) for path in paths if path.exists())))

    return Library(
        definitions=layers(_DEFINITIONS),
        defaults=layers(_DEFAULTS),
        outcomes={path.stem: path for path in sorted((outcomes / app).glob("*.toml"))},
        functions=_functions(root, problems),
    )


def _layer(path: Path, problems: Problems, keys: schema.Schema = schema.FILE) -> Layer | None:
    file = read_config(path, problems, in_library=True)
    return read_layer(file, "bigquery", problems, keys) if file else None


def _functions(root: Path, problems: Problems) -> dict[str, str]:
    functions = {}
    for path in (root / part / "functions.toml" for part in _DEFINITIONS):
        if path.exists() and (file := read_config(path, problems, in_library=True)):
            top = read_entry(file, {"functions": values.table}, problems)
            for name, written in top.children("functions").items():
                entry = read_entry(written, {"definition": values.text}, problems)
                if "definition" in entry:
                    functions[name] = entry.get("definition")
    return functions
