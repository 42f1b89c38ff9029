"""Some units with all their cells in memory, handed to a reducer a chunk at a time."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Bools, Floats, Ints
from truelift.engines.cells.formulas import evaluate
from truelift.engines.cells.job import Cell, Feed, Job
from truelift.engines.cells.scatter import ADDERS, scatter
from truelift.plan.study import Covariate, Family, Series, Span
from truelift.reading.cells import view
from truelift.reading.codes import encode
from truelift.reading.labels import label_text
from truelift.reduction.summarise import signed_root, zero_filled
from truelift.reduction.units import Summaries, Work, merge
from truelift.threads import in_threads, slices

CHUNK_CELLS = 32_768 * 40  # of one metric; about what the processor's cache holds


@dataclass(frozen=True)
class Partition:
    job: Job
    ids: pa.ChunkedArray
    columns: dict[str, Ints]  # tl_branch, tl_day, tl_exposed, and each attribute's codes
    cells: list[list[Any]]  # by feed and column

    @classmethod
    def of(
        cls,
        job: Job,
        units: pa.Table,
        rows: Callable[[int, Feed], Iterable[pa.RecordBatch]],
        first_slot: int = 0,
    ) -> "Partition":
        """`units` is in the order of its slots, which run on from `first_slot`."""
        numbers = [
            name for name in ("tl_branch", "tl_day", "tl_exposed") if name in job.unit_columns
        ]
        columns: dict[str, Ints] = {name: view(units[name].combine_chunks()) for name in numbers}
        for attribute, (name, codes) in job.attributes.items():
            coded = encode(units[name], attribute)
            columns[name] = coded.recode([codes[value] for value in coded.values])
        cells = [
            scatter(feed, rows(index, feed), columns["tl_branch"], first_slot)
            for index, feed in enumerate(job.feeds)
        ]
        return cls(job, units["tl_id"], columns, cells)

    def reduce(self, work: Work) -> Summaries:
        bins = max((len(feed.bins) for feed in self.job.feeds), default=1)
        chunks = slices(len(self.ids), min(max(CHUNK_CELLS // bins, 4_096), 32_768))
        return merge(in_threads(lambda rows: work(Chunk(self, rows)), chunks))


@dataclass(frozen=True)
class Chunk:
    """Implements `Units`."""

    whole: Partition
    rows: slice
    _known: dict[Any, Floats] = field(default_factory=dict)

    @property
    def branch(self) -> Ints:
        return self.whole.columns["tl_branch"][self.rows]

    @property
    def entry(self) -> Ints:
        return self.whole.columns["tl_day"][self.rows]

    def values(self, series: Series, spans: Sequence[Span]) -> Floats:
        values = evaluate(self.whole.job.formulas[series], lambda cell: self._read(cell, spans))
        return np.broadcast_to(values, (len(spans), len(self.branch)))

    def covariate(self, covariate: Covariate) -> Floats:
        key = covariate.kind, covariate.series, covariate.spans, covariate.level
        if key not in self._known:
            self._known[key] = self._covariate(covariate).astype(np.float64, copy=False)
        return self._known[key]

    def segment(self, family: Family) -> Ints:
        if family.kind == "column":
            return self._attribute(family.name)
        member = self._all_bins(Series(family.name, "segment"))[0] > 0
        return (~member).view(np.int8)

    def exposed(self, dates: Span | None) -> Bools:
        signal = next((each for each in self.whole.job.formulas if each.kind == "exposure"), None)
        if signal is None:
            return self.whole.columns["tl_exposed"][self.rows] > 0
        seen: Any = self._all_bins(signal) > 0
        if dates is None:
            return seen.any(axis=0)
        ages: Any = np.arange(len(seen), dtype=np.int32)[:, None]
        return (seen & (ages >= dates[0] - self.entry) & (ages <= dates[1] - self.entry)).any(
            axis=0
        )

    def name(self, row: int) -> str:
        return f"unit {label_text(self.whole.ids[self.rows.start + row].as_py())}"

    def _covariate(self, covariate: Covariate) -> Any:
        series, spans = covariate.series, covariate.spans
        if covariate.level:
            return self._attribute(covariate.level[0]) == self.whole.job.levels[covariate.level]
        if series is None:
            return (
                (self.entry >= spans[0][0]) & (self.entry <= spans[0][1]) if spans else self.entry
            )
        if covariate.kind == "root":
            return signed_root(self.covariate(replace(covariate, kind="value")))
        if covariate.kind == "tenure":
            ages = np.array([[-(first + last) / 2] for first, last in spans], np.float32)
            return ((self.values(series, spans) > 0) * ages).max(axis=0)
        pieces = self.values(series, self._joined(series, spans))
        if covariate.kind == "value":
            return zero_filled(pieces - covariate.centre if covariate.centre else pieces).sum(
                axis=0
            )
        return (pieces == 0 if series.kind == "activity" else ~np.isfinite(pieces)).all(axis=0)

    def _joined(self, series: Series, spans: Sequence[Span]) -> Sequence[Span]:
        """Adjacent pieces of history as one window. An average's pieces cannot be added up."""
        whole = spans[0][0], spans[-1][1]
        job = self.whole.job
        ready = (
            column.spans or job.feeds[cell.feed].bins
            for cell in _cells_of(job.formulas[series])
            if (column := job.feeds[cell.feed].columns[cell.column]).operation not in ADDERS
        )
        return [whole] if all(whole in each for each in ready) else spans

    def _attribute(self, column: str) -> Ints:
        return self.whole.columns[self.whole.job.attributes[column][0]][self.rows]

    def _all_bins(self, series: Series) -> Floats:
        if series not in self._known:
            feed = next(_cells_of(self.whole.job.formulas[series])).feed
            self._known[series] = self.values(series, self.whole.job.feeds[feed].bins)
        return self._known[series]

    def _read(self, cell: Cell, spans: Sequence[Span]) -> Floats:
        """One column's values [spans, n]."""
        feed = self.whole.job.feeds[cell.feed]
        column, cells = feed.columns[cell.column], self.whole.cells[cell.feed][cell.column]
        cells = cells[:, self.rows]
        if column.operation in ADDERS:
            firsts = [first for first, _ in feed.bins]
            ranges = [(bisect_left(firsts, a), bisect_right(firsts, b)) for a, b in spans]
        else:
            places = {span: at for at, span in enumerate(column.spans or feed.bins)}
            ranges = [(places[span], places[span] + 1) for span in spans]
        runs: list[list[int]] = []  # single bins in a row are copied together
        for start, stop in ranges:
            if runs and stop - start == 1 and runs[-1][1] == start and runs[-1][2]:
                runs[-1][1] = stop
            else:
                runs.append([start, stop, stop - start == 1])
        if len(runs) == 1 and runs[0][2]:
            return cells[runs[0][0] : runs[0][1]].astype(np.float64, copy=False)
        values, done = np.empty((len(ranges), cells.shape[1])), 0
        for start, stop, singles in runs:
            part = cells[start:stop]
            if not singles:
                part = ADDERS[column.operation].reduce(part, dtype=part.dtype, keepdims=True)
            values[done : (done := done + len(part))] = part
        return values


def _cells_of(formula: Any) -> Any:
    if isinstance(formula, Cell):
        yield formula
    elif isinstance(formula, tuple):
        for operand in formula[1:]:
            yield from _cells_of(operand)
