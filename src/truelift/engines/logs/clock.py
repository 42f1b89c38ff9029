"""A time column as dates in the experiment's time zone."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

import pyarrow as pa

from truelift.engines.logs.relations import Relation
from truelift.errors import InputError
from truelift.plan.census import Coverage
from truelift.plan.experiment import Sql
from truelift.plan.windows import date_text

DAY, QUARTER_HOUR = 86_400 * 10**6, 900 * 10**6  # in microseconds; zones differ by quarter hours
EARLIEST, LATEST = -700_000, 2_900_000  # dates outside these are placeholders for "unknown"


@dataclass(frozen=True)
class Clock:
    column: str
    day: str  # SQL for the date, in days since 1970
    instant: str | None  # SQL for microseconds since 1970; None if the column holds dates
    coverage: Coverage

    @classmethod
    def of(
        cls, relation: Relation, written: Sql, key: str, timezone: str, unit: str = "1"
    ) -> "Clock":
        """Survey a column's dates, and count the rows in which `unit` is null."""
        engine = relation.catalog.engine
        column, kind = relation.column(written, key)
        if kind in (pa.string(), pa.large_string(), pa.string_view()) or pa.types.is_null(kind):
            column = engine.dialect.parse_time.format(column)
        elif not (pa.types.is_date(kind) or pa.types.is_timestamp(kind)):
            raise InputError(
                f"The column {written.text!r} of {relation.name!r} holds {kind}, not dates. "
                f"Set `{key}` to a column of dates or timestamps."
            )
        counts = f"COUNT(*), COUNT({unit}) FROM {relation.sql} AS ds GROUP BY 1"
        if pa.types.is_date(kind):
            day = engine.dialect.epoch_days.format(column)
            return cls(
                column, day, None, _coverage(engine.fetch(f"SELECT {day}, 0, {counts}"), False)
            )

        instant = engine.dialect.epoch_micros.format(column)
        step = DAY if timezone == "UTC" else QUARTER_HOUR

        def floor(micros: str, size: int) -> str:
            return f"CAST(FLOOR(CAST({micros} AS {engine.dialect.double}) / {size}) AS BIGINT)"

        found = engine.fetch(f"SELECT {floor(instant, step)}, MAX({instant}), {counts}")
        starts = sorted(row[0] * step for row in found if _is_date(row[0], step))
        exact = all(row[1] == row[0] * step for row in found if _is_date(row[0], step))
        in_utc = timezone == "UTC" or (exact and not any(start % DAY for start in starts))
        shifts = {start: 0 if in_utc else _offset(start, timezone) for start in starts}
        midnight = exact and not any((start + shift) % DAY for start, shift in shifts.items())
        local = [
            (
                (row[0] * step + shifts[row[0] * step]) // DAY if _is_date(row[0], step) else None,
                *row[1:],
            )
            for row in found
        ]
        day = floor(f"{instant} + {_shift_sql(instant, shifts)}", DAY)
        return cls(column, day, None if midnight else instant, _coverage(local, not midnight))

    def between(self, first: int, last: int) -> str:
        """A loose test on the column itself, by which an engine can skip files and partitions."""
        return (
            f"{self.column} >= DATE '{date_text(first - 2)}' AND "
            f"{self.column} < DATE '{date_text(last + 3)}'"
        )


def _is_date(bucket: int | None, step: int) -> bool:
    return bucket is not None and EARLIEST < bucket * step // DAY < LATEST


def _coverage(found: list[tuple[int | None, ...]], timestamps: bool) -> Coverage:
    rows: Counter[int] = Counter()
    undated = without_id = 0
    for day, _, count, with_id in found:
        if day is not None and _is_date(day, DAY):
            rows[day] += count or 0
            without_id += (count or 0) - (with_id or 0)
        else:
            undated += count or 0
    return Coverage(dict(rows), timestamps, undated, without_id)


def _offset(micros: int, timezone: str) -> int:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)
    offset = moment.astimezone(ZoneInfo(timezone)).utcoffset() or timedelta()
    return offset // timedelta(microseconds=1)


def _shift_sql(instant: str, shifts: dict[int, int]) -> str:
    """The zone's offset at an instant. Spelling it out is quick, and the same on every engine."""
    runs = [next(run) for _, run in groupby(shifts.items(), key=lambda item: item[1])]
    if len(runs) < 2:
        return str(runs[0][1] if runs else 0)
    later = " ".join(f"WHEN {instant} >= {start} THEN {shift}" for start, shift in runs[:0:-1])
    return f"CASE {later} ELSE {runs[0][1]} END"
