"""Which columns of a table play which part."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from truelift.errors import InputError, suggest
from truelift.reading.frames import Columns
from truelift.reading.names import match_name

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class TableRequest:
    branch: str
    covariates: Mapping[str, tuple[str, ...]]  # by metric
    segments: tuple[str, ...] = ()
    unit: str | None = None
    time: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    @classmethod
    def of(
        cls, branch: str, metrics: Names, covariates: Names | Mapping[str, Names], **rest: Any
    ) -> "TableRequest":
        wanted = as_names(metrics)
        if not wanted:
            raise InputError("Name at least one metric.")
        if isinstance(covariates, Mapping):
            given = {metric_named(key, wanted): names for key, names in covariates.items()}
            by_metric = {metric: as_names(given.get(metric)) for metric in wanted}
        else:
            by_metric = dict.fromkeys(wanted, as_names(covariates))
        for metric, names in by_metric.items():
            roles = {metric: "the metric itself", branch: "the branch column"}
            for name in names:
                if (same := match_name(str(name), list(map(str, roles)))) in roles:
                    raise InputError(
                        f"The covariate {name!r} is {roles[same]}. Name a column that was "
                        "measured before the treatment began."
                    )
        return cls(branch, by_metric, **rest)

    @property
    def metrics(self) -> list[str]:
        return list(self.covariates)

    @property
    def identity(self) -> tuple[str, str, tuple[str, ...]]:
        """Of a request for one metric: it, the branch column and the covariates."""
        return self.metrics[0], self.branch, self.covariates[self.metrics[0]]

    @property
    def all_covariates(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.covariates.values() for name in names))

    @property
    def labels(self) -> list[str]:
        """The columns whose spelling matters."""
        return [name for name in (self.branch, self.unit, *self.segments) if name is not None]

    @property
    def names(self) -> list[str]:
        times = [] if self.time is None else [self.time]
        return list(dict.fromkeys([*self.labels, *times, *self.metrics, *self.all_covariates]))

    def read(self, data: Any) -> Columns:
        times = [] if self.time is None else [self.time]
        numeric = {*self.metrics, *self.all_covariates}
        labels = [name for name in self.labels if name not in numeric]
        return Columns.of(data, self.names, labels=labels, times=times, date_order=self.date_order)


def as_names(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    return (
        tuple(dict.fromkeys(names))
        if isinstance(names, Iterable) and not isinstance(names, str)
        else (names,)
    )


def metric_named(name: str, metrics: Iterable[str]) -> str:
    by_text = {str(metric): metric for metric in metrics}
    if (found := match_name(str(name), list(by_text))) is None:
        raise InputError(f"{name!r} is not among the metrics. {suggest(str(name), by_text)}")
    return by_text[found]
