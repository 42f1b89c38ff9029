"""Exact quantiles of values that are only ever seen a chunk at a time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from truelift.arrays import Floats
from truelift.reduction.units import Summaries, Units, UnitTable
from truelift.summaries.histogram import Histogram

Samples = Callable[[Units], Iterable[tuple[Any, Floats]]]  # finite values, by key
Ranges = Mapping[Any, set[tuple[float, float]]]


@dataclass(frozen=True)
class _Histograms:
    samples: Samples
    ranges: Ranges | None = None

    def __call__(self, units: Units) -> Summaries:
        if self.ranges is None:
            return {key: Histogram.of(values) for key, values in self.samples(units)}
        return {
            (key, low, high): Histogram.of(values[(values >= low) & (values <= high)])
            for key, values in self.samples(units)
            for low, high in self.ranges.get(key, ())
        }


def find_quantiles(
    table: UnitTable, samples: Samples, fraction: Callable[[Any], float]
) -> dict[Any, tuple[float, Histogram]]:
    """Each key's type 7 quantile and histogram. Each further pass looks inside one bucket."""
    whole = {key: found for key, found in table.reduce(_Histograms(samples)).items() if found.count}
    places = {key: (found.count - 1) * fraction(key) for key, found in whole.items()}
    brackets = {
        (key, side): found.bracket(min(int(places[key]) + side, found.count - 1))
        for key, found in whole.items()
        for side in (0, 1)
    }
    while unsettled := {at: known for at, known in brackets.items() if known[0] < known[1]}:
        ranges: dict[Any, set[tuple[float, float]]] = {}
        for (key, _), (low, high, _) in unsettled.items():
            ranges.setdefault(key, set()).add((low, high))
        inside = table.reduce(_Histograms(samples, ranges))
        for (key, side), (low, high, rank) in unsettled.items():
            found = inside[key, low, high]
            # A cluster may add in another order on each pass, which moves a value's last bit.
            brackets[key, side] = found.bracket(rank) if rank < found.count else (high, high, 0)

    def interpolate(key: Any) -> float:
        below, above = brackets[key, 0][0], brackets[key, 1][0]
        return below + (above - below) * (places[key] % 1)

    return {key: (interpolate(key), found) for key, found in whole.items()}
