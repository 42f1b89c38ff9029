"""What an engine hands to a reducer, and how the results merge."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from truelift.arrays import Bools, Floats, Ints
from truelift.plan.study import Covariate, Family, Series, Span

Summaries = dict[Any, Any]  # each value merges with `+`


class Units(Protocol):
    """A chunk of n units. Its arrays are shared, so they must not be changed."""

    @property
    def branch(self) -> Ints:
        """Each unit's branch, or -1 to leave it out."""

    @property
    def entry(self) -> Ints:
        """Each unit's enrollment date, in days since 1970."""

    def values(self, series: Series, spans: Sequence[Span]) -> Floats:
        """[spans, n], NaN where missing."""

    def covariate(self, covariate: Covariate) -> Floats:
        """[n], with nothing missing."""

    def segment(self, family: Family) -> Ints:
        """Each unit's place among the family's labels."""

    def exposed(self, dates: Span | None) -> Bools: ...

    def name(self, row: int) -> str:
        """How a message refers to one unit."""


Work = Callable[[Units], Summaries]  # must be picklable, since it may run on a cluster


class UnitTable(Protocol):
    def reduce(self, work: Work) -> Summaries:
        """Apply `work` to every chunk, and merge what it returns. May be called again."""


def merge(parts: Iterable[Summaries]) -> Summaries:
    merged: Summaries = {}
    for part in parts:
        for key, summary in part.items():
            merged[key] = merged[key] + summary if key in merged else summary
    return merged
