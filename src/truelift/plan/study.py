"""What to compute from a table of units. Logs and plain tables both come down to this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from truelift.plan.experiment import Basis, Period
from truelift.plan.statistics import Correction, Statistic
from truelift.summaries.panel import PanelLayout

Span = tuple[int, int]  # first and last day, inclusive

# The pieces of history that are kept, in days from enrollment, oldest first.
LAGS: tuple[Span, ...] = (
    (-112, -57), (-56, -29), (-28, -15), (-14, -8), *((day, day) for day in range(-7, 0)),
)  # fmt: skip
MEAN_STATISTICS = ("linear_model_mean", "population_ratio", "per_client_dau_impact")
RESAMPLED_MEANS = ("binomial", "bootstrap_mean")
WIDEST_BLOCK = 48
MOST_SEGMENTS = 300  # of one column
MISSING_LABEL = "(missing)"
NO_HISTORY = "there is no history from before enrollment, as in an onboarding experiment"


class Series(NamedTuple):
    """One value for each unit and window."""

    name: str
    kind: Literal["metric", "metric_with_nulls", "activity", "segment", "exposure", "before"] = (
        "metric"
    )


@dataclass(frozen=True)
class Window:
    period: Period = "overall"
    index: int = 1
    span: Span = (0, 0)
    last_entry: int | None = None  # units that enrolled later have not completed it
    until: int | None = None  # the date that ends an open-ended window
    exposure: Span | None = None  # the dates on which an exposure counts; None for any
    note: str | None = None

    @property
    def is_history(self) -> bool:
        return self.span[1] < 0


@dataclass(frozen=True)
class Covariate:
    name: str  # what a result calls it; the levels of one category share a name
    kind: Literal["value", "root", "missing", "tenure", "level", "entry", "cohort"]
    series: Series | None = None
    spans: tuple[Span, ...] = ()  # of history, to be added up; or of dates, for a cohort
    level: tuple[str, str] | None = None  # a column, and one of its labels
    centre: float = 0.0  # taken from its values, so that 0 can stand for a missing one
    tier: int | None = None  # automatic covariates of one tier are shrunk together

    @classmethod
    def levels(cls, column: str, labels: Iterable[str]) -> list["Covariate"]:
        """An indicator for each label. The first comes last, and drops out as the reference."""
        ordered = sorted(labels, key=lambda label: (label == MISSING_LABEL, label))
        return [
            cls(str(column), "level", level=(column, each)) for each in ordered[1:] + ordered[:1]
        ]

    @property
    def term(self) -> str:
        """Its name among a model's coefficients."""
        if self.level:
            return f"{self.name}[{self.level[1]}]"
        return f"{self.name} is missing" if self.kind == "missing" else self.name


@dataclass(frozen=True)
class Family:
    """Segments that do not overlap. A label of None is a remainder that is not reported."""

    name: str = "all"
    labels: tuple[str | None, ...] = ("all",)
    kind: Literal["all", "column", "history", "behaviour"] = "all"  # behaviour: from day 0 on


@dataclass(frozen=True)
class Measure:
    """One statistic of one metric, over windows that share an adjustment."""

    metric: str
    statistic: Statistic
    series: tuple[Series, ...]  # two for a ratio
    windows: tuple[Window, ...] = (Window(),)
    covariates: tuple[Covariate, ...] = ()
    gaps: bool = False  # a unit may have no value
    integers: frozenset[Series] = frozenset()  # their caps are rounded up
    bases: tuple[Basis, ...] = ("enrollments",)
    note: str | None = None  # what every row should say about the adjustment
    reported: bool = True  # False where only a check needs it

    @property
    def basis(self) -> Basis:
        """The basis of its headline."""
        return self.bases[0]

    @property
    def is_mean(self) -> bool:
        return self.statistic.name in MEAN_STATISTICS

    @property
    def is_automatic(self) -> bool:
        return any(covariate.tier is not None for covariate in self.covariates)

    def blocks(self, basis: Basis) -> list[tuple[int, ...]]:
        """The windows, by index, in sets that are sure to use the same units."""
        alike: dict[object, list[int]] = {}
        for index, window in enumerate(self.windows):
            exposure = window.exposure if basis == "exposures" else None
            alike.setdefault(index if self.gaps else (window.last_entry, exposure), []).append(
                index
            )
        return [
            tuple(indices[start : start + WIDEST_BLOCK])
            for indices in alike.values()
            for start in range(0, len(indices), WIDEST_BLOCK)
        ]


@dataclass(frozen=True)
class Lead:
    """Where a metric's headline comes from: a measure and one of its windows, by index."""

    measure: int
    window: int = 0


@dataclass(frozen=True)
class Course:
    """A metric's daily values, for its trend."""

    measure: int
    days: int
    layout: PanelLayout
    covariates: tuple[Covariate, ...]


@dataclass(frozen=True)
class Study:
    branches: tuple[str, ...]  # the control first
    measures: tuple[Measure, ...]
    ratios: tuple[float, ...] | None = None
    families: tuple[Family, ...] = (Family(),)
    bases: tuple[Basis, ...] = ("enrollments",)
    breaks: tuple[int, ...] = ()  # the dates on which the split between branches changed
    leads: Mapping[str, Lead] = field(default_factory=dict)
    courses: Mapping[str, Course] = field(default_factory=dict)
    histories: tuple[Series, ...] = ()  # summarised over LAGS, to diagnose bias
    activity: Mapping[Series, int] = field(default_factory=dict)  # each source's days of outcomes
    test_covariates: bool = False  # named by a user, so they may not be from before enrollment
    distributions: bool = True
    planned_units: int = 10_000
    correction: Correction = "holm"

    def needs_moments(self, measure: Measure) -> bool:
        """Where the split changed, the linear model compares resampled means too."""
        return measure.is_mean or (bool(self.breaks) and measure.statistic.name in RESAMPLED_MEANS)
