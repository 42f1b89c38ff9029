"""A unit table in pieces that stay on the executors, and its reduction there."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import TaskContext

import truelift
from truelift.engines.spark.faults import SAME_PYTHON
from truelift.engines.spark.session import Cluster
from truelift.errors import EngineError, TrueliftError
from truelift.reduction.units import Summaries, UnitTable, Work, merge

PIECE_BYTES = 32 * 10**6  # of cells; a task needs a few times that
FAN_IN = 16  # summaries that one task merges
PACKED = "place long, size long, packed binary"
_CODEC = "lz4"


@dataclass(frozen=True)
class Pieces:
    """Implements `UnitTable`. Each row of `frame` is a packed piece, built once and cached."""

    cluster: Cluster
    frame: Any
    count: int

    @classmethod
    def of(
        cls, cluster: Cluster, rows: Any, count: int, build: Callable[[pa.Table], Any]
    ) -> "Pieces":
        """`rows` has `count` partitions, and `build` makes a piece of each that is not empty."""
        with cluster.working():
            task = partial(_build, build, truelift.__version__)
            frame = rows.mapInArrow(task, PACKED).persist()
        cluster.on_close(frame.unpersist)
        return cls(cluster, frame, count)

    def reduce(self, work: Work) -> Summaries:
        return self.gather(partial(_reduced, work))

    def gather(self, summarise: Callable[[Any], Summaries]) -> Summaries:
        """Summaries merge in a tree of tasks, so the driver gets one however many pieces exist."""
        with self.cluster.working():
            frame, count = self.frame.mapInArrow(partial(_each, summarise), PACKED), self.count
            while count > 1:
                frame = frame.selectExpr("*", f"place DIV {FAN_IN} AS parent")
                frame = frame.groupBy("parent").applyInArrow(_merge, PACKED)
                count = -(-count // FAN_IN)
            rows = frame.collect()
        return merge(_unpack(row["size"], row["packed"]) for row in rows)


def _reduced(work: Work, piece: UnitTable) -> Summaries:
    return piece.reduce(work)


def _build(
    build: Callable[[pa.Table], Any], version: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    def piece() -> Any:
        if version != truelift.__version__:
            raise EngineError(
                f"An executor has truelift {truelift.__version__}, not {version}. {SAME_PYTHON}"
            )
        return build(pa.Table.from_batches(held))

    if held := [batch for batch in batches if len(batch)]:
        task = TaskContext.get()
        yield _pack(task.partitionId() if task else 0, piece)


def _each(
    summarise: Callable[[Any], Summaries], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for row in batch.to_pylist():
            yield _pack(row["place"], lambda: summarise(_unpack(row["size"], row["packed"])))  # noqa: B023


def _merge(table: pa.Table) -> pa.Table:
    rows = table.sort_by("place").to_pylist()
    parts = (_unpack(row["size"], row["packed"]) for row in rows)
    return pa.Table.from_batches([_pack(rows[0]["parent"], lambda: merge(parts))])


def _pack(place: int, compute: Callable[[], Any]) -> pa.RecordBatch:
    """An error raised on purpose travels in place of the value, and Spark does not retry it."""
    try:
        value = compute()
    except TrueliftError as error:
        value = error
    raw = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    packed = pa.compress(raw, _CODEC, asbytes=True)
    return pa.record_batch({"place": [place], "size": [len(raw)], "packed": [packed]})


def _unpack(size: int, packed: bytes) -> Any:
    value = pickle.loads(pa.decompress(packed, size, _CODEC))
    if isinstance(value, TrueliftError):
        raise value
    return value
