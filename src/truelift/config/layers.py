"""One file of a config, split into its sections."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from truelift.config import schema, values
from truelift.config.entries import Entry, Setting, read_entry, read_value
from truelift.config.files import absolute_path
from truelift.config.problems import Origin, Problems
from truelift.errors import suggest

# The sections that hold named definitions, with the keys of each definition.
DEFINITIONS = {
    "metrics": schema.METRIC,
    "data_sources": schema.SOURCE,
    "segments": schema.SEGMENT,
    "segments.data_sources": schema.SEGMENT_SOURCE,
    "parameters": schema.PARAMETER,
}


@dataclass(frozen=True)
class Layer:
    top: Entry
    experiment: Entry
    enrollments: Entry
    tables: Mapping[str, str]
    lists: Mapping[str, Setting]  # by a key of PERIOD_LISTS
    definitions: Mapping[str, Mapping[str, Setting]]  # by section and name, still unchecked

    @property
    def origin(self) -> Origin:
        return self.top.origin


def read_layer(
    file: Setting, dialect: str, problems: Problems, keys: schema.Schema = schema.FILE
) -> Layer:
    """`dialect` is that of the file's SQL unless the file names its own."""
    origin = replace(file.origin, dialect=_own_dialect(file) or dialect)
    top = read_entry(Setting(file.value, origin), keys, problems)
    metrics, lists = _split_metrics(top, problems)
    segments = top.children("segments")
    segment_sources = _members(segments.pop("data_sources", None), problems)
    return Layer(
        top,
        experiment=_section(top, "experiment", schema.EXPERIMENT, problems),
        enrollments=_section(top, "enrollments", schema.ENROLLMENTS, problems),
        tables=_tables(top.children("tables"), problems),
        lists=lists,
        definitions={
            "metrics": metrics,
            "data_sources": top.children("data_sources"),
            "segments": segments,
            "segments.data_sources": segment_sources,
            "parameters": top.children("parameters"),
        },
    )


def _own_dialect(file: Setting) -> str | None:
    quiet = Problems(need_data=False)
    top = read_entry(file, schema.FILE, quiet)
    return _section(top, "experiment", {"sql_dialect": schema.dialect}, quiet).get("sql_dialect")


def _section(top: Entry, key: str, keys: schema.Schema, problems: Problems) -> Entry:
    return read_entry(top[key], keys, problems) if key in top else Entry(top.where(key))


def _members(table: Setting | None, problems: Problems) -> dict[str, Setting]:
    if table is None:
        return {}
    members = read_value(table, values.table, problems) or {}
    return {name: Setting(item, table.origin.at(name)) for name, item in members.items()}


def _split_metrics(top: Entry, problems: Problems) -> tuple[dict[str, Setting], dict[str, Setting]]:
    metrics, lists = {}, {key: top[key] for key in schema.PERIOD_LISTS if key in top}
    for key, written in top.children("metrics").items():
        if isinstance(written.value, Mapping):
            metrics[key] = written
        elif key in schema.PERIOD_LISTS:
            lists[key] = Setting(read_value(written, values.names, problems) or (), written.origin)
        elif not problems.full:
            hint = suggest(key, schema.PERIOD_LISTS)
            problems.warning(written.origin, f"Unknown key, ignored. {hint}")
    return metrics, lists


def _tables(written: Mapping[str, Setting], problems: Problems, prefix: str = "") -> dict[str, str]:
    tables: dict[str, str] = {}
    for name, setting in written.items():
        if isinstance(setting.value, Mapping):  # a dotted name written without quotes
            tables |= _tables(_members(setting, problems), problems, f"{prefix}{name}.")
        elif path := read_value(setting, values.path, problems):
            tables[prefix + name] = absolute_path(Setting(path, setting.origin))
    return tables
