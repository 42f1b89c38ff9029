"""Columns with one entry for each unit, handed to a reducer a chunk at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from truelift.arrays import Bools, Floats, Ints
from truelift.engines.tables.request import TableRequest
from truelift.errors import InputError
from truelift.plan.study import MISSING_LABEL, MOST_SEGMENTS, Covariate, Family, Series, Span
from truelift.reading.codes import encode
from truelift.reading.frames import Columns, Numbers
from truelift.reading.labels import label_text
from truelift.reduction.units import Summaries, Work, merge
from truelift.threads import in_threads, slices

CHUNK_ROWS = 1 << 18
MANY_ROWS = 200_000  # past this, columns are checked on several threads


@dataclass(frozen=True)
class Categories:
    codes: Ints
    labels: tuple[str, ...]  # sorted, and then MISSING_LABEL if it occurs
    shares: Floats | None = None  # [labels, units], where a unit's rows have several labels

    @classmethod
    def of(cls, columns: Columns, name: str) -> "Categories":
        coded = encode(columns.arrow[name], name)
        texts = [label_text(value) for value in coded.values]
        labels = (
            *sorted(set(filter(None, texts)) - {MISSING_LABEL}),
            *[MISSING_LABEL] * (None in texts or MISSING_LABEL in texts),
        )
        if len(labels) > MOST_SEGMENTS:
            raise InputError(
                f"Column {name!r} has {len(labels):,} different "
                "labels, and the limit for a segment "
                f"or a categorical covariate is {MOST_SEGMENTS}. Group them, or leave it out."
            )
        return cls(coded.recode([labels.index(text or MISSING_LABEL) for text in texts]), labels)


@dataclass(frozen=True)
class Sheet:
    """Implements `UnitTable`."""

    branch: Ints  # -1 leaves a unit out
    numbers: Mapping[Series, Numbers]
    categories: Mapping[str, Categories]
    name: Callable[[int], str]
    entry: Ints | None = None

    @classmethod
    def of_rows(cls, columns: Columns, request: TableRequest, branch: Ints) -> "Sheet":
        """Each row as a unit."""
        named = [name for name in request.all_covariates if name not in request.metrics]
        categorical = [name for name in named if columns.is_categorical(name)]
        numeric = [*request.metrics, *(name for name in named if name not in categorical)]
        checked = (in_threads if len(columns) > MANY_ROWS else map)(columns.numbers, numeric)
        return cls(
            branch,
            dict(zip(map(Series, numeric), checked, strict=True)),
            {name: Categories.of(columns, name) for name in (*categorical, *request.segments)},
            lambda row: f"row {row + columns.first_row}",
        )

    @cached_property
    def fills(self) -> dict[Series, float]:
        """What stands in for a covariate's missing values: the mean of the others."""
        return _Fills(self.numbers)

    def covariates(self, names: Sequence[str], metric: str) -> tuple[Covariate, ...]:
        """The metric's own pre-period where there is one, then the named columns."""
        before = Series(metric, "before")
        own = self._numeric(f"{metric} before the start", before) if before in self.numbers else ()
        return (*own, *(each for name in names for each in self._named(name)))

    def family(self, column: str) -> Family:
        labels = tuple(f"{column}={label}" for label in self.categories[column].labels)
        return Family(column, labels, "column")

    def reduce(self, work: Work) -> Summaries:
        levels = sum(len(each.labels) for each in self.categories.values())
        chunks = slices(len(self.branch), CHUNK_ROWS // (1 + levels // 16))
        return merge(in_threads(lambda rows: work(Rows(self, rows)), chunks or [slice(0, 0)]))

    def _named(self, name: str) -> Iterator[Covariate]:
        if Series(name) in self.numbers:
            before = Series(name, "before")
            yield from self._numeric(str(name), before if before in self.numbers else Series(name))
            return
        yield from Covariate.levels(name, self.categories[name].labels)

    def _numeric(self, name: str, series: Series) -> Iterator[Covariate]:
        yield Covariate(name, "value", series)
        if self.numbers[series].gaps:
            yield Covariate(name, "missing", series)


class _Fills(dict[Series, float]):
    def __init__(self, numbers: Mapping[Series, Numbers]) -> None:
        self._numbers = numbers

    def __missing__(self, series: Series) -> float:
        total = count = 0.0
        for values in self._numbers[series].pieces():
            present = values[values == values]
            total, count = total + present.sum(), count + len(present)
        return self.setdefault(series, total / max(count, 1))


@dataclass(frozen=True)
class Rows:
    """Implements `Units`."""

    sheet: Sheet
    rows: slice
    _read: dict[Series, Floats] = field(default_factory=dict)

    @property
    def branch(self) -> Ints:
        return self.sheet.branch[self.rows]

    @property
    def entry(self) -> Ints:
        return (
            np.zeros_like(self.branch) if self.sheet.entry is None else self.sheet.entry[self.rows]
        )

    def values(self, series: Series, spans: Sequence[Span]) -> Floats:
        return self.sheet.numbers[series].read(self.rows)[None]

    def covariate(self, covariate: Covariate) -> Floats:
        if covariate.series is None:
            column, label = covariate.level or ("", "")
            found = self.sheet.categories[column]
            if found.shares is not None:
                return found.shares[found.labels.index(label), self.rows]
            return (found.codes[self.rows] == found.labels.index(label)).astype(np.float64)
        series, numbers = covariate.series, self.sheet.numbers[covariate.series]
        if series not in self._read:
            self._read[series] = numbers.read(self.rows)
        values = self._read[series]
        if covariate.kind == "missing":
            return np.isnan(values).astype(np.float64)
        return (
            np.where(np.isnan(values), self.sheet.fills[series], values) if numbers.gaps else values
        )

    def segment(self, family: Family) -> Ints:
        return self.sheet.categories[family.name].codes[self.rows]

    def exposed(self, dates: Span | None) -> Bools:
        return self.branch >= 0  # a table lists no exposures, so each of its units counts

    def name(self, row: int) -> str:
        return self.sheet.name(self.rows.start + row)
