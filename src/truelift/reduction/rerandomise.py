"""The same units summarised under many random assignments, in one pass."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.plan.study import Series, Span
from truelift.reduction.summarise import Summariser
from truelift.reduction.units import Summaries, Units


@dataclass(frozen=True)
class Rerandomiser:
    """Its summaries are keyed by the run, and then as the summariser keys them."""

    summariser: Summariser
    shares: Floats  # [strata, branches]
    runs: range
    seed: int

    def __call__(self, units: Units) -> Summaries:
        strata = np.searchsorted(self.summariser.study.breaks, units.entry, side="right")
        edges = self.shares.cumsum(axis=1)[strata, :-1].T
        chunk = zlib.crc32(units.name(0).encode())
        known: dict[Any, Floats] = {}
        found: Summaries = {}
        for run in self.runs:
            draws = np.random.default_rng([self.seed, run, chunk]).random(len(strata))
            relabelled = _Relabelled(units, (draws >= edges).sum(axis=0, dtype=np.int8), known)
            summaries = self.summariser(cast(Units, relabelled))
            found |= {(run, key): summary for key, summary in summaries.items()}
        return found


@dataclass(frozen=True)
class _Relabelled:
    """Units in other branches. Their values are found once for all runs."""

    units: Units
    branch: Ints
    known: dict[Any, Floats] = field(default_factory=dict)

    def values(self, series: Series, spans: Sequence[Span]) -> Floats:
        key = series, tuple(spans)
        if key not in self.known:
            self.known[key] = self.units.values(series, spans)
        return self.known[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.units, name)
