"""A job's units and feeds as one query, and a partition of cells from a share of its rows."""

import pyarrow as pa
import pyarrow.compute as pc

from truelift.engines.cells.job import Feed, Job
from truelift.engines.cells.partition import Partition

UNITS = -1  # in place of a feed's index


def stacked_sql(job: Job) -> str:
    """The units, and under them each feed's rows. The feeds share their columns of values."""
    own = [name for name in job.unit_columns if name not in ("tl_slot", "tl_id")]
    width = max((len(feed.columns) for feed in job.feeds), default=0)

    def select(index: int, columns: list[str], values: list[str], rows: str) -> str:
        values = [*values, *["NULL"] * (width - len(values))]
        cast = [f"CAST({value} AS DOUBLE) AS v{at}" for at, value in enumerate(values)]
        return (
            f"SELECT {index} AS tl_feed, tl_slot, {', '.join([*columns, *cast])} FROM {rows} AS r"
        )

    selects = [select(UNITS, ["CAST(0 AS INT) AS tl_bin", *own], [], job.units)]
    for index, feed in enumerate(job.feeds):
        names = [column.name or "NULL" for column in feed.columns]
        selects.append(select(index, ["tl_bin", *["NULL"] * len(own)], names, f"({feed.sql})"))
    return " UNION ALL ".join(selects)


def partition_of(job: Job, rows: pa.Table) -> Partition:
    """From all the stacked rows of some units. Their slots are their ids until here."""
    units = rows.filter(pc.field("tl_feed") == UNITS).sort_by(
        [(name, "ascending") for name in ("tl_day", "tl_branch", "tl_slot")]
    )
    ids = units["tl_slot"].combine_chunks()

    def batches(index: int, feed: Feed) -> list[pa.RecordBatch]:
        names = {f"v{at}": column.name for at, column in enumerate(feed.columns) if column.name}
        own = rows.select(["tl_feed", "tl_slot", "tl_bin", *names])
        own = own.filter(pc.field("tl_feed") == index).rename_columns(names)
        return own.set_column(1, "tl_slot", pc.index_in(own["tl_slot"], ids)).to_batches()

    return Partition.of(job, units.append_column("tl_id", ids), batches)
