"""A column of times as numbers, and those numbers as whole ticks."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from truelift.arrays import Floats, Ints
from truelift.errors import InputError
from truelift.reading import cells
from truelift.reading.frames import Columns
from truelift.reading.times import as_times
from truelift.summaries.panel import MOST_AGE_BINS, Clock
from truelift.threads import for_each, slices

PER_DAY = {"s": 864e2, "ms": 864e5, "us": 864e8, "ns": 864e11}
MOST_TICKS = 4096
TICKS_IF_CONTINUOUS = 28
SAMPLE = 4096
CHUNK_ROWS = 1 << 17
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Times = NDArray[Any]  # floats, or a column's own integers where those need no converting


@dataclass(frozen=True)
class TimeAxis:
    times: Times  # days since 1970-01-01 UTC, or the numbers as given; NaN for null
    start: float | None
    unit: str  # "day", or the name of a numeric column
    calendar: bool
    earliest: float  # NaN if any time is null
    zone: str | None = None
    whole: bool = False  # every time is a whole number

    def ahead(self, time: float) -> float:
        """How many days the column's clocks are ahead of UTC at this time."""
        return _ahead(self.zone, time)


def time_axis(
    column: pa.ChunkedArray, name: str, start: object = None, date_order: str | None = None
) -> TimeAxis:
    """Read a column of dates, timestamps, durations or numbers, and `start` in the same terms."""
    column = as_times(column, name, date_order) if not _plain_numbers(column) else column
    times, zone = _as_numbers(column, name), getattr(column.type, "tz", None)
    begins = None if start is None else _start(start, column.type, name, date_order)
    unit = "day" if pa.types.is_temporal(column.type) else name
    whole = pa.types.is_integer(column.type) or pa.types.is_date(column.type)
    return TimeAxis(times, begins, unit, _is_dated(column.type), least(times), zone, whole)


def least(times: Times) -> float:
    """NaN if any time is, and infinite if there is none."""
    return float(times.min()) if len(times) else math.inf


@dataclass(frozen=True)
class Ticks:
    """Times as whole steps from the start, or else from the earliest time."""

    zero: float  # where tick 0 begins
    first: int  # its number on the clock
    count: int
    clock: Clock
    from_start: bool

    @classmethod
    def of(cls, axis: TimeAxis, times: Times) -> "Ticks":
        """Days for a calendar; the column's own step for numbers; else a share of the span."""
        if not len(times):
            return cls(0.0, 0, 1, Clock(axis.unit, dated=False), axis.start is not None)
        earliest = axis.earliest if len(times) == len(axis.times) else least(times)
        latest, origin = float(times.max()), earliest if axis.start is None else axis.start
        chosen = np.random.default_rng(0).integers(len(times), size=SAMPLE)
        sample = np.unique(times if len(times) <= SAMPLE else np.append(times[chosen], earliest))
        sample = sample - earliest
        daily = np.abs(sample - sample.round()).max() < 1.1 / 24  # summer time moves by an hour
        if axis.calendar and (daily or latest - origin >= 2) and latest - origin < MOST_TICKS:
            first, day = (math.floor(t + axis.ahead(t) + 1e-9) for t in (origin, earliest))
            zero = earliest - 0.5 - (day - first) if daily else first - axis.ahead(origin) - 1e-9
            clock = Clock()
        else:
            step, exact = _step(sample, latest - origin)
            zero = earliest - step * (round((earliest - origin) / step) + 0.5) if exact else origin
            first, clock = 0, Clock(axis.unit, step, False, 0.0 if axis.calendar else origin)
        count = int((latest - zero) / clock.step) + 1
        return cls(zero, first, count, clock, axis.start is not None)

    def read(self, times: Times) -> Ints:
        if times.dtype.kind == "i" and self.clock.step == 1:
            return np.subtract(times, math.ceil(self.zero), dtype=np.intp)
        steps = times - self.zero
        return (steps if self.clock.step == 1 else steps / self.clock.step).astype(np.intp)


def _step(offsets: Floats, span: float) -> tuple[float, bool]:
    """The length of a tick, and whether the times fall on ticks. `offsets` ascend from 0."""
    for step in (1.0, *np.sort(np.diff(offsets))[:1].tolist()):
        steps = offsets / step
        fits = not span or step <= 1.001 * span < MOST_TICKS * step
        if fits and np.abs(steps - steps.round()).max() < 1e-3:
            return step, True
    if len(offsets) <= MOST_AGE_BINS:
        return span / (MOST_TICKS - 2), True
    if TICKS_IF_CONTINUOUS / 2 <= span < 4 * TICKS_IF_CONTINUOUS:
        return 1.0, False
    return span / TICKS_IF_CONTINUOUS * (1 + 1e-9), False


def _plain_numbers(column: pa.ChunkedArray) -> bool:
    """Whether the first value already shows that these are no epoch times or compact dates."""
    numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    first = column[0].as_py() if numeric and len(column) else None
    return first is not None and first < 1e7


def _is_dated(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def _as_numbers(column: pa.ChunkedArray, name: str) -> Times:
    exact = {pa.date32(): np.int32, pa.int32(): np.int32, pa.int64(): np.int64}.get(column.type)
    if exact and column.num_chunks == 1 and len(column) and not column.null_count:
        whole = cells.to_numpy(column.chunk(0), exact)
        if abs(int(whole[0])) < 2**52:  # a float can then hold any time that is near it
            return whole
    if not pa.types.is_temporal(column.type):
        return Columns({name: column}).numbers(name).read()
    dates, times = pa.types.is_date(column.type), np.empty(len(column))

    def convert(rows: slice) -> None:
        done = rows.start
        for chunk in filter(len, column[rows].chunks):
            part = times[done : (done := done + len(chunk))]
            counts = cells.to_numpy(chunk, np.int32 if dates else np.int64)
            np.divide(counts, 1.0 if dates else PER_DAY[column.type.unit], out=part)
            if chunk.null_count:
                part[~cells.present(chunk)] = np.nan

    for_each(convert, slices(len(column), 4 * CHUNK_ROWS))
    return times


def _start(start: object, kind: pa.DataType, name: str, date_order: str | None) -> float:
    wanted = "a date or time, such as 2026-03-02" if _is_dated(kind) else "a number"
    problem = InputError(f"The start {start!r} does not fit the column {name!r}. Give {wanted}.")
    try:
        parsed = as_times(cells.texts([str(start)]), "start", date_order)
    except InputError as error:
        raise InputError(f"{problem} {error}") from error
    if _is_dated(parsed.type) != _is_dated(kind) or parsed.null_count:
        raise problem
    time = float(_as_numbers(parsed, "start")[0])
    if math.isnan(time):
        raise problem
    if getattr(parsed.type, "tz", None):
        return time
    zone = getattr(kind, "tz", None)  # a start without a zone is on the column's clocks
    return time - _ahead(zone, time - _ahead(zone, time))


def _ahead(zone: str | None, time: float) -> float:
    if zone is None:
        return 0.0
    local = (EPOCH + timedelta(days=time)).astimezone(pa.lib.string_to_tzinfo(zone))
    return (local.utcoffset() or timedelta()) / timedelta(days=1)
