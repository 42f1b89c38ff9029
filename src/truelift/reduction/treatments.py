"""Pre-treatments and caps, applied to a chunk's values."""

from collections.abc import Callable, Sequence

import numpy as np

from truelift.arrays import Floats
from truelift.plan.statistics import PreTreatment, Statistic

CAP = "cap"
BY_QUANTILE = ("censor_highest_values", "censor_lowest_values", CAP)
# The steps that mean the same for one day as for a window, and so apply to trends.
DAILY = ("zero_fill", "remove_indefinites", "censor_values_above_threshold")


def steps_of(statistic: Statistic) -> tuple[PreTreatment, ...]:
    cap = (PreTreatment(CAP, 1 - statistic.drop_highest),) if statistic.drop_highest else ()
    return (*statistic.pre_treatments, *cap)


def treat(
    values: Floats,
    steps: Sequence[PreTreatment],
    limit: Callable[[int], Floats],
    days: Callable[[], Floats],
) -> Floats:
    """Values [windows, n] after the steps, with NaN for a unit that they remove.

    `limit(index)` gives the quantiles for the step at that index, and `days` the windows' lengths.
    """
    if not steps:
        return values
    removed = np.zeros(values.shape, np.bool_)
    with np.errstate(invalid="ignore", divide="ignore"):
        for index, step in enumerate(steps):
            bound = limit(index) if step.name in BY_QUANTILE else step.value
            match step.name:
                case "remove_nulls":
                    removed |= np.isnan(values)
                case "remove_indefinites":
                    removed |= ~np.isfinite(values)
                case "zero_fill":
                    values = np.where(np.isnan(values), 0, values)
                case "censor_highest_values" | "censor_values_above_threshold":
                    removed |= values >= bound
                case "censor_lowest_values" | "censor_values_below_threshold":
                    removed |= values <= bound
                case "log":
                    values = np.log(values) / np.log(step.value)
                case "normalize_over_analysis_period":
                    values = values / days()
                case _:
                    values = np.minimum(values, bound)
    return np.where(removed, np.nan, values)
