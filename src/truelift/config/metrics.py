"""Resolves the metrics that the period lists name, and those that they read in turn."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from textwrap import dedent

from truelift.config.entries import Entry
from truelift.config.layers import Layer
from truelift.config.problems import Origin
from truelift.config.schema import PERIOD_LISTS
from truelift.config.scope import Scope
from truelift.config.sources import find_source
from truelift.config.statistics import inputs, read_statistics
from truelift.errors import InputError
from truelift.plan.experiment import Metric
from truelift.plan.statistics import Statistic

MAX_METRICS = 1000
_READ_BY_JETSTREAM = PERIOD_LISTS.keys() - {"days28"}


def resolve_metrics(scope: Scope, layers: Sequence[Layer]) -> tuple[Metric, ...]:
    """The metrics of the last layer come first, each layer's in the order of its lists."""
    resolver = _Resolver(scope)
    listed: dict[str, Metric] = {}
    for layer in reversed(layers):
        for key, names in layer.lists.items():
            for name in names.value:
                with scope.problems.tolerating(key not in _READ_BY_JETSTREAM):
                    metric = listed.get(name) or resolver.resolve(name, names.origin)
                if metric:
                    periods = metric.periods.union(PERIOD_LISTS[key])
                    guardrail = metric.guardrail or key == "guardrails"
                    listed[name] = replace(metric, periods=periods, guardrail=guardrail)
    resolver.resolve_inputs()
    resolver.refuse_cycles()
    resolved = {name: metric for name, metric in resolver.metrics.items() if metric}
    return tuple((resolved | listed).values())


def described(entry: Entry, key: str) -> str | None:
    return dedent(entry.get(key)).strip() if key in entry else None


class _Resolver:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._problems = scope.problems
        self._catalog = scope.catalogs["metrics"]
        self.metrics: dict[str, Metric | None] = {}
        self._depends_on: dict[str, tuple[str, ...]] = {}
        self._wanted: list[tuple[str, Origin, bool]] = []  # name, where, whether its value is read

    def resolve(self, name: str, named_at: Origin) -> Metric | None:
        if name not in self.metrics:
            entry = self._catalog.find(name, named_at, "metric")
            if entry is None:
                return None
            if len(self.metrics) >= MAX_METRICS:
                raise InputError(f"An experiment can have at most {MAX_METRICS:,} metrics.")
            is_patch = self._catalog.patches_library(name) or "depends_on" in entry
            with self._problems.tolerating(is_patch):
                self.metrics[name] = self._metric(name, entry)
        return self.metrics[name]

    def resolve_inputs(self) -> None:
        while self._wanted:
            name, origin, is_read = self._wanted.pop(0)
            with self._problems.tolerating(is_read or self._catalog.in_library(name)):
                metric = self.resolve(name, origin)
            if is_read and metric and metric.expression is None:
                self._problems.blocker(origin, f"{name!r} has no select_expression to read.")

    def refuse_cycles(self) -> None:
        try:
            TopologicalSorter(self._depends_on).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            with self._problems.tolerating(any(map(self._catalog.in_library, cycle))):
                message = f"depends_on forms a cycle: {' > '.join(cycle[:20])}."
                self._problems.error(self._scope.origins[f"metrics.{cycle[0]}"], message)

    def _metric(self, name: str, entry: Entry) -> Metric | None:
        scope = self._scope
        has_value = "select_expression" in entry
        origin = entry.where("select_expression") if has_value else entry.origin
        scope.origins[f"metrics.{name}"] = origin
        statistics = read_statistics(entry, self._problems)
        self._depends_on[name] = entry.get("depends_on", ())
        self._wanted += [
            (other, entry.where("depends_on"), False) for other in self._depends_on[name]
        ]
        for statistic, written_at in statistics.items():
            self._wanted += [(other, written_at, True) for other in inputs(statistic)]
        metric = Metric(
            name,
            source=None,
            expression=None,
            statistics=tuple(statistics),
            bases=entry.get("analysis_bases", Metric.bases),
            bigger_is_better=entry.get("bigger_is_better", True),
            friendly_name=described(entry, "friendly_name"),
            description=described(entry, "description"),
        )
        is_ratio = any(statistic.numerator for statistic in statistics)
        if is_ratio and not (has_value and "data_source" in entry):
            return replace(metric, statistics=self._only_ratios(statistics))
        if not scope.require(entry, "select_expression", "data_source"):
            return None
        source = find_source(scope, entry["data_source"])
        expression = scope.sql(entry["select_expression"], "aggregate", scope.templates.expression)
        return (
            replace(metric, source=source, expression=expression) if source and expression else None
        )

    def _only_ratios(self, statistics: dict[Statistic, Origin]) -> tuple[Statistic, ...]:
        for statistic, origin in statistics.items():
            if statistic.name != "population_ratio":
                self._problems.warning(origin, "Ignored: the metric has no select_expression.")
        return tuple(each for each in statistics if each.name == "population_ratio")
