"""A unit table built from rows that an engine streams, within a memory budget."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from truelift.engines.cells.job import Feed, Job
from truelift.engines.cells.partition import Partition
from truelift.engines.protocol import Stream
from truelift.errors import EngineError
from truelift.progress import Progress
from truelift.reduction.units import Summaries, Work, merge
from truelift.threads import ahead, slices

MOST_PARTITIONS = 500  # each holds a file open


class StreamedUnits:
    """Units that fit the budget stay in memory. More are split, and their rows spilled to disk.

    Either way each row of a feed is read from the engine once.
    """

    def __init__(
        self, job: Job, stream: Stream, budget: int, scratch: Callable[[], Path], progress: Progress
    ) -> None:
        self._job, self._stream, self._scratch, self._progress = job, stream, scratch, progress
        self._budget = budget
        count = int(np.ceil(job.unit_count * job.bytes_per_unit / budget))
        if count > MOST_PARTITIONS:
            raise EngineError(
                f"The memory limit is too low for {job.unit_count:,} units. Raise it at least "
                f"{int(np.ceil(count / MOST_PARTITIONS))} times."
            )
        self._size = -(-job.unit_count // count)
        self._parts = slices(job.unit_count, self._size)

    def reduce(self, work: Work) -> Summaries:
        if len(self._parts) == 1:
            return self._whole.reduce(work)
        return merge(self._load(index).reduce(work) for index in range(len(self._parts)))

    @cached_property
    def _whole(self) -> Partition:
        units = pa.Table.from_batches(self._stream(self._units_sql))
        return Partition.of(self._job, units, lambda _, feed: self._rows(feed))

    @cached_property
    def _spilled(self) -> Path:
        folder = self._scratch()
        try:
            self._spill(folder, "units", self._stream(self._units_sql))
            for index, feed in enumerate(self._job.feeds):
                self._spill(folder, index, self._rows(feed))
        except OSError as error:
            raise EngineError(
                f"Could not write scratch files in {folder.parent}: {error}. Free some space, set "
                "TMPDIR to a larger disk, or raise the memory limit."
            ) from error
        return folder

    @property
    def _units_sql(self) -> str:
        return (
            f"SELECT {', '.join(self._job.unit_columns)} FROM "
            f"{self._job.units} AS e ORDER BY tl_slot"
        )

    def _rows(self, feed: Feed) -> Iterator[pa.RecordBatch]:
        done, batches = 0, chain.from_iterable(map(self._stream, self._queries(feed)))
        for batch in ahead(batches):
            done += len(batch)
            self._progress(f"Reading the logs: {done:,} rows")
            yield batch

    def _queries(self, feed: Feed) -> list[str]:
        """A query that would outgrow the budget is run for some of the units at a time."""
        if feed.working_bytes <= self._budget:
            return [feed.sql]
        units = self._job.unit_count
        return [
            f"SELECT * FROM ({feed.sql}) AS f WHERE tl_slot >= {s.start} AND tl_slot < {s.stop}"
            for s in slices(units, max(units * self._budget // feed.working_bytes, 1))
        ]

    def _load(self, part: int) -> Partition:
        read = partial(_read, self._spilled, part)
        self._progress(f"Summarising units: part {part + 1} of {len(self._parts)}")
        units = pa.Table.from_batches(read("units"))
        return Partition.of(
            self._job, units, lambda at, _: ahead(read(at)), self._parts[part].start
        )

    def _spill(self, folder: Path, name: object, batches: Iterator[pa.RecordBatch]) -> None:
        with ExitStack() as files:
            writers = {}
            for batch in batches:
                parts = (batch["tl_slot"].to_numpy() // self._size).astype(np.int16)
                counts = np.bincount(parts)
                if np.count_nonzero(counts) > 1:
                    batch = batch.take(parts.argsort(kind="stable"))
                starts = counts.cumsum() - counts
                for part in counts.nonzero()[0].tolist():
                    if part not in writers:
                        file = files.enter_context(pa.OSFile(str(folder / f"{name}-{part}"), "wb"))
                        writers[part] = files.enter_context(pa.ipc.new_stream(file, batch.schema))
                    writers[part].write_batch(batch.slice(starts[part], counts[part]))


def _read(folder: Path, part: int, name: object) -> Iterator[pa.RecordBatch]:
    if (path := folder / f"{name}-{part}").exists():
        with pa.OSFile(str(path)) as file:
            yield from pa.ipc.open_stream(file)
