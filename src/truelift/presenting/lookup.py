"""Finding things in a document."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import TypeVar

from truelift.document import Document, Headline, MetricInfo, Row

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

UNIT_COUNT = "identity"  # the metric whose rows only count units


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Items by key, both in their first order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


class Lookup:
    """A document with its metrics, trends and rows at hand by name."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.experiment = document["experiment"]
        self.control = self.experiment["control"]
        self.treatments = [branch for branch in self.experiment["units"] if branch != self.control]
        self.sequential = self.experiment["interval_kind"] == "sequential"
        self.metrics: dict[str, MetricInfo] = {info["name"]: info for info in document["metrics"]}
        self.trends = {(trend["metric"], trend["branch"]): trend for trend in document["trends"]}
        self.verdicts = {(h["metric"], h["branch"]): h["verdict"] for h in document["headlines"]}

    @cached_property
    def rows(self) -> dict[str, list[Row]]:
        """By metric, the rows of single branches and of comparisons with the control."""
        wanted = (None, self.control)
        rows = (row for row in self.document["statistics"] if row["comparison_to_branch"] in wanted)
        return grouped(rows, lambda row: row["metric"])

    def headline_row(self, headline: Headline) -> Row | None:
        """The row of differences behind a headline."""
        matches = (
            row
            for row in self.rows.get(headline["metric"], ())
            if row["segment"] == "all"
            and row["period"] == headline["period"]
            and row["window_index"] == headline["window_index"]
            and row["statistic"] == headline["statistic"]
            and row["branch"] == headline["branch"]
            and row["comparison"] == "difference"
        )
        return min(matches, key=lambda row: row["analysis_basis"] != "enrollments", default=None)

    def name(self, metric: str) -> str:
        info = self.metrics.get(metric)
        return (info["friendly_name"] if info else None) or metric

    def label(self, metric: str, branch: str) -> str:
        """The metric's name, with the branch where there is more than one to tell apart."""
        return f"{self.name(metric)} ({branch})" if self.treatments[1:] else self.name(metric)

    def bigger_is_better(self, metric: str) -> bool:
        return metric not in self.metrics or self.metrics[metric]["bigger_is_better"]

    def is_guardrail(self, metric: str) -> bool:
        return metric in self.metrics and self.metrics[metric]["guardrail"]
