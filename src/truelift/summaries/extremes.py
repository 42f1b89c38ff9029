"""The units at either end of a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from truelift.arrays import Floats, Ints


class Extreme(NamedTuple):
    value: float
    branch: int
    unit: str


@dataclass(frozen=True)
class Extremes:
    lowest: Extreme
    highest: Extreme
    second_lowest: float  # infinite where there is one value only
    second_highest: float

    @classmethod
    def of(cls, values: Floats, branch: Ints, name: Callable[[int], str]) -> "Extremes":
        """From at least one finite value."""
        low, high = int(values.argmin()), int(values.argmax())
        return cls(
            Extreme(float(values[low]), int(branch[low]), name(low)),
            Extreme(float(values[high]), int(branch[high]), name(high)),
            float(min(values[:low].min(initial=np.inf), values[low + 1 :].min(initial=np.inf))),
            float(max(values[:high].max(initial=-np.inf), values[high + 1 :].max(initial=-np.inf))),
        )

    def __add__(self, other: "Extremes") -> "Extremes":
        lowest, next_low = sorted((self.lowest, other.lowest))
        next_high, highest = sorted((self.highest, other.highest))
        return Extremes(
            lowest,
            highest,
            min(next_low.value, self.second_lowest, other.second_lowest),
            max(next_high.value, self.second_highest, other.second_highest),
        )
