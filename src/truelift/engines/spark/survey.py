"""A DataFrame's columns in pieces, and what a first look at all of them finds."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Floats
from truelift.engines.long_table.time_axis import SAMPLE, Ticks, TimeAxis, time_axis
from truelift.engines.spark import pieces
from truelift.engines.spark.session import Cluster
from truelift.engines.tables.request import TableRequest
from truelift.engines.tables.sheet import Categories
from truelift.errors import InputError
from truelift.reading.codes import encode
from truelift.reading.frames import Columns
from truelift.reading.names import require_name
from truelift.reduction.units import Summaries

BYTES_PER_CELL = 16
LARGEST_PLAIN_TIME = 1e7  # larger numbers may be epoch times, in a unit that all rows must settle
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def cut(cluster: Cluster, frame: Any, request: TableRequest) -> pieces.Pieces:
    """Pieces that are `Columns`, each with all the rows of its units."""
    with cluster.working():
        available, names = frame.columns, request.names
        found = [require_name(str(name), available, "the table") for name in names]
        if repeated := [name for name in found if available.count(name) > 1]:
            raise InputError(
                f"The table has several columns named {repeated[0]!r}. Rename all but one."
            )
        own = [f"c{available.index(name)}" for name in found]
        frame = frame.toDF(*(f"c{at}" for at in range(len(available))))
        frame = frame.selectExpr(*(f"{name} AS v{at}" for at, name in enumerate(own)))
        count = math.ceil(frame.count() * len(names) * BYTES_PER_CELL / pieces.PIECE_BYTES) or 1
        if request.unit is None:
            rows = frame.repartition(count)
        else:  # ids match without their spaces, and rows without one may go anywhere
            unit = f"v{names.index(request.unit)}"
            bare = rf"REGEXP_REPLACE(CAST({unit} AS STRING), r'[\p{{Z}}\p{{Cc}}]', '')"
            key = f"IF({unit} IS NULL, XXHASH64(*), XXHASH64({bare})) AS share"
            rows = frame.selectExpr("*", key).repartition(count, "share").drop("share")
        zone = cluster.session.conf.get("spark.sql.session.timeZone")
    return pieces.Pieces.of(cluster, rows, count, partial(_columns, names, zone))


def _columns(names: list[str], zone: str, table: pa.Table) -> Columns:
    """Timestamps are on the session's clocks, as Spark shows them."""
    columns = [
        column.cast(pa.timestamp("us", zone)) if getattr(column.type, "tz", None) else column
        for column in table.combine_chunks().columns
    ]
    return Columns(dict(zip(names, columns, strict=True)))


def survey(request: TableRequest, start: object, columns: Columns) -> Summaries:
    """How often each branch value occurs, the labels of each category, and any pre-period."""
    coded = encode(columns.arrow[request.branch], request.branch)
    found: Summaries = {"branches": Counter(dict(zip(coded.values, coded.counts(), strict=True)))}
    for name in dict.fromkeys([*request.metrics, *request.all_covariates]):
        if name in request.metrics or not columns.is_categorical(name):
            _require_numbers(columns.arrow[name], name)
        else:
            found["labels", name] = Counter(Categories.of(columns, name).labels)
    for name in request.segments:
        found["labels", name] = Counter(Categories.of(columns, name).labels)
    if request.time is not None:
        _require_times(columns, request.time)
        axis = time_axis(columns.arrow[request.time], request.time, start)
        found["before"] = axis.start is not None and bool((axis.times < axis.start).any())
    return found


def _require_numbers(column: pa.ChunkedArray, name: str) -> None:
    """How text spells its numbers cannot be told from one piece of a table."""
    import pyarrow.compute as pc

    if column.type in (pa.string(), pa.large_string()):
        raise text_error(name, "numbers")
    if pa.types.is_floating(column.type) and pc.any(pc.is_inf(column)).as_py():
        raise InputError(
            f"Column {name!r} holds infinity. Correct those values, or make them null."
        )


def _require_times(columns: Columns, name: str) -> None:
    kind = columns.arrow[name].type
    if kind in (pa.string(), pa.large_string()):
        raise text_error(name, "dates or timestamps")
    if pa.types.is_temporal(kind):
        return
    if (np.abs(columns.numbers(name).read()) >= LARGEST_PLAIN_TIME).any():
        raise InputError(
            f"Column {name!r} holds large numbers, such as epoch times. Convert it to dates or "
            "timestamps in Spark first, as with timestamp_seconds."
        )


def text_error(name: str, wanted: str) -> InputError:
    return InputError(f"Column {name!r} holds text. Cast it to {wanted} in Spark first.")


@dataclass(frozen=True)
class Times:
    """Distinct times: all while they are few, or else the first, the last and a fair sample."""

    values: Floats

    @classmethod
    def of(cls, times: Floats) -> "Times":
        values = np.unique(times).astype(np.float64)
        if len(values) <= SAMPLE:
            return cls(values)
        mixed = values[1:-1].view(np.uint64) * _SCRAMBLE
        mixed = (mixed ^ mixed >> np.uint64(32)) * _SCRAMBLE
        chosen = np.sort(mixed.argsort()[: SAMPLE - 2]) + 1
        return cls(values[[0, *chosen, -1]])

    def __add__(self, other: "Times") -> "Times":
        return Times.of(np.concatenate([self.values, other.values]))

    def ticks(self, axis: TimeAxis) -> Ticks:
        return Ticks.of(replace(axis, times=self.values, earliest=self.values[0]), self.values)
