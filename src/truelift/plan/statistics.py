"""The statistics that a metric can ask for."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

from truelift.errors import InputError, listing

Variance = Literal["robust", "classical"]
Correction = Literal["holm", "benjamini_hochberg"]

# Config name to the name in result rows.
OUTPUT_NAMES = {
    "linear_model_mean": "mean_lm",
    "per_client_dau_impact": "per_client_dau_impact",
    "population_ratio": "population_ratio",
    "binomial": "binomial",
    "bootstrap_mean": "mean",
    "deciles": "deciles",
    "count": "count",
    "sum": "sum",
    "empirical_cdf": "empirical_cdf",
    "kernel_density_estimate": "kernel_density_estimate",
}

# Each pre-treatment with the name and default of its parameter. A default of None is required.
PRE_TREATMENTS: dict[str, tuple[str, float | None] | None] = {
    "remove_nulls": None,
    "remove_indefinites": None,
    "zero_fill": None,
    "censor_highest_values": ("fraction", 0.99999),
    "censor_lowest_values": ("fraction", 0.00001),
    "censor_values_above_threshold": ("threshold", None),
    "censor_values_below_threshold": ("threshold", None),
    "log": ("base", 10.0),
    "normalize_over_analysis_period": None,
}


@dataclass(frozen=True)
class PreTreatment:
    name: str
    value: float = 0.0  # its one parameter, if it has one


@dataclass(frozen=True)
class Adjustment:
    period: Literal["auto", "none", "preenrollment_week", "preenrollment_days28"] = "auto"
    metrics: tuple[str, ...] = ()  # whose history is used; empty means the metric's own


@dataclass(frozen=True)
class Statistic:
    name: str = "linear_model_mean"  # a key of OUTPUT_NAMES
    pre_treatments: tuple[PreTreatment, ...] = ()
    drop_highest: float = 0.0  # clips at the 1 - drop_highest quantile, pooled over branches
    level: float = 0.95
    adjustment: Adjustment = Adjustment()
    variance: Variance = "robust"
    num_samples: int = 10_000
    numerator: str | None = None
    denominator: str | None = None
    grid_size: int = 256
    log_space: bool = False
    bandwidth: str | float = "scott"
    kernel: str = "gaussian"
    adjust: float = 1.0

    @classmethod
    def mean(cls, variance: Variance, threshold_quantile: float | None = None) -> "Statistic":
        """The linear model's mean, from a function's arguments."""
        quantile = 1.0 if threshold_quantile is None else threshold_quantile
        if not (isinstance(quantile, Real) and 0.5 <= quantile <= 1):
            raise InputError(
                f"threshold_quantile is {quantile!r}. Give a quantile from 0.5 to 1, such as 0.995."
            )
        return cls(variance=choice("variance", variance, Variance), drop_highest=1 - quantile)

    @property
    def may_remove_units(self) -> bool:
        harmless = ("remove_nulls", "zero_fill", "normalize_over_analysis_period")
        return any(step.name not in harmless for step in self.pre_treatments)


def choice(name: str, value: Any, options: Any) -> Any:
    """An argument that must be one of a Literal type's values."""
    if value not in get_args(options):
        raise InputError(f"{name} is {value!r}. Choose from {listing(get_args(options))}.")
    return value
