"""A Spark DataFrame for `analyze`. A few passes settle what its pieces must agree on."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.engines.spark.panels import trend_panels
from truelift.engines.spark.pieces import Pieces
from truelift.engines.spark.session import Cluster
from truelift.engines.spark.sheets import Reader
from truelift.engines.spark.survey import cut, survey, text_error
from truelift.engines.tables.prepared import Prepared
from truelift.engines.tables.request import TableRequest
from truelift.engines.tables.rows import require_rows
from truelift.engines.tables.sheet import Categories, Sheet
from truelift.engines.tables.study import Entries, time_text
from truelift.reading.frames import Columns, Numbers
from truelift.reading.labels import Branches
from truelift.reduction.units import Summaries, Work
from truelift.summaries.intake import Intake


@dataclass(frozen=True)
class Sheets:
    """Implements `UnitTable`."""

    pieces: Pieces
    reduce_piece: Callable[[Work, Columns], Summaries]

    def reduce(self, work: Work) -> Summaries:
        return self.pieces.gather(partial(self.reduce_piece, work))


@contextmanager
def prepared(
    frame: Any,
    request: TableRequest,
    control: object,
    ratios: Mapping[str, float] | None,
    start: object,
) -> Iterator[Prepared]:
    with closing(Cluster(frame.sparkSession, settings={})) as cluster:
        pieces = cut(cluster, frame, request)
        seen = pieces.gather(partial(survey, request, start))
        uses = seen.get("branches", {})
        branches = Branches.of(list(uses), lambda: list(uses.values()), control, ratios)
        categories = {
            name: _categories(name, list(labels), request)
            for name, labels in _all(seen, "labels").items()
        }
        reader = Reader(
            request,
            start,
            dict(zip(uses, branches.codes, strict=True)),
            len(branches.labels),
            {name: found.labels for name, found in categories.items()},
            bool(seen.get("before")),
        )
        yield _counted(pieces, reader, branches, categories)


def _counted(
    pieces: Pieces, reader: Reader, branches: Branches, categories: dict[str, Categories]
) -> Prepared:
    found, unit = pieces.gather(reader.census), reader.request.unit
    conflicted = None if unit is None else found["conflicted"]
    unassigned, left_out = _all(found, "unassigned"), _all(found, "left out")
    intake = Intake("rows", found["rows"], unassigned, left_out, conflicted)
    require_rows(intake, bool(found["started"]), reader.start)
    numbers, fills = {}, {}
    for series, (count, total, integer) in _all(found, "numbers").items():
        numbers[series] = Numbers(np.empty(0), bool(integer), bool(count < found["size"]))
        fills[series] = total / max(count, 1)
    gaps = frozenset(series for series, column in numbers.items() if column.gaps)
    reader = replace(reader, gaps=gaps, fills=fills)
    axis = found["axis"].value if "axis" in found else None
    return Prepared(
        "spark",
        branches,
        intake,
        Sheet(np.empty(0, np.int8), numbers, categories, str),
        found["size"],
        Sheets(pieces, reader.reduce),
        _entries(pieces, reader, axis, found["entries"]) if "entries" in found else None,
        Sheets(pieces, reader.reduce_earlier) if reader.pre_period and unit is None else None,
        lambda study: trend_panels(pieces, reader, axis, study) if axis else {},
    )


def _entries(pieces: Pieces, reader: Reader, axis: Any, times: Any) -> Entries:
    ticks = times.ticks(axis)
    reader = replace(reader, ticks=ticks)
    counts = pieces.gather(partial(reader.count_entries, ticks.count))["entries"]

    def name(tick: int) -> str:
        later = pieces.gather(partial(reader.entries_from, tick))["entries"]
        return time_text(axis, float(later.values[0]))

    return Entries(Sheets(pieces, reader.reduce), counts.reshape(-1, reader.branches), name)


def _categories(name: str, labels: list[str], request: TableRequest) -> Categories:
    columns = Columns({name: pa.chunked_array([labels], pa.string())})
    if name not in request.segments and not columns.is_categorical(name):
        raise text_error(name, "numbers")
    return Categories.of(columns, name)


def _all(found: Summaries, kind: str) -> dict[Any, Any]:
    return {key[1]: value for key, value in found.items() if key[0] == kind}
