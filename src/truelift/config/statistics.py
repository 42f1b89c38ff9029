"""Resolves a metric's statistics and their pre-treatments."""

from collections.abc import Mapping
from dataclasses import fields, replace

from truelift.config import schema, values
from truelift.config.entries import Entry, Setting, read_entry
from truelift.config.problems import Origin, Problems
from truelift.errors import suggest
from truelift.plan.statistics import PRE_TREATMENTS, Adjustment, PreTreatment, Statistic

_PLAIN_FIELDS = {field.name for field in fields(Statistic)} - {"name", "pre_treatments"}
_PARAMETER_KINDS = {
    "fraction": values.number("a number from 0 to 1", lambda value: 0 <= value <= 1),
    "threshold": values.number(),
    "base": values.number("a number above 0 other than 1", lambda value: 0 < value != 1),
}


def read_statistics(metric: Entry, problems: Problems) -> dict[Statistic, Origin]:
    written = metric.children("statistics")
    if not written:
        return {Statistic(): metric.origin}
    statistics = {}
    for key, setting in written.items():
        # Jetstream has `_no_clip` twins because it caps by default. Here no statistic does.
        name = key.removesuffix("_no_clip")
        if name not in schema.STATISTICS:
            hint = suggest(key, schema.STATISTICS)
            problems.blocker(setting.origin, f"There is no statistic {key[:120]!r}. {hint}")
        elif name != key and name in written:
            problems.warning(setting.origin, f"Ignored: {name} has no cap unless one is written.")
        else:
            statistics[_statistic(name, setting, problems)] = setting.origin
    return statistics


def inputs(statistic: Statistic) -> list[str]:
    """The other metrics that a statistic reads."""
    named = (statistic.numerator, statistic.denominator, *statistic.adjustment.metrics)
    return [name for name in named if name is not None]


def _statistic(name: str, written: Setting, problems: Problems) -> Statistic:
    with problems.tolerating():
        entry = read_entry(written, schema.STATISTICS[name], problems)
        treatments = (
            _pre_treatment(Setting(item, entry.where("pre_treatments")), problems)
            for item in entry.get("pre_treatments", ())
        )
        statistic = Statistic(
            name,
            pre_treatments=tuple(filter(None, treatments)),
            **{key: entry.get(key) for key in entry.settings if key in _PLAIN_FIELDS},
        )
        if "covariate_adjustment" in entry:
            chosen = read_entry(entry["covariate_adjustment"], schema.ADJUSTMENT, problems)
            adjustment = Adjustment(chosen.get("period", "auto"), chosen.get("metric", ()))
            statistic = replace(statistic, adjustment=adjustment)
    if name == "population_ratio":
        for key in ("numerator", "denominator"):
            if key not in entry:
                problems.blocker(entry.origin, f"Add {key!r}, the name of a metric.")
    return replace(statistic, level=entry.get("confidence_interval", statistic.level))


def _pre_treatment(written: Setting, problems: Problems) -> PreTreatment | None:
    table = written.value if isinstance(written.value, Mapping) else {"name": written.value}
    name = table.get("name")
    if not isinstance(name, str) or name not in PRE_TREATMENTS:
        hint = suggest(str(name), PRE_TREATMENTS)
        problems.blocker(written.origin, f"There is no pre-treatment {str(name)[:120]!r}. {hint}")
        return None
    parameter = PRE_TREATMENTS[name]
    keys = {parameter[0]: _PARAMETER_KINDS[parameter[0]]} if parameter else {}
    entry = read_entry(Setting(table, written.origin), {"name": values.text, **keys}, problems)
    if parameter is None:
        return PreTreatment(name)
    value = entry.get(*parameter)
    if value is None:
        example = f'{{ name = "{name}", {parameter[0]} = 10 }}'
        problems.blocker(written.origin, f"Give {name} its {parameter[0]}: {example}.")
        return None
    return PreTreatment(name, value)
