"""Reads dates and timestamps in the usual spellings, and never guesses day or month first."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from truelift.arrays import Ints
from truelift.errors import InputError
from truelift.reading import calendar, cells, numbers
from truelift.reading.spelling import (
    ColumnReader,
    MisfitError,
    Spelling,
    chunks_of,
    in_doubt,
    stored_as,
)

DATE, LOCAL, ZONED = pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")
KINDS = (DATE, LOCAL, ZONED)
DATE_ORDERS = ("dmy", "mdy", "ymd")
WANTED = "a date or time, or not written like the others"

_MICROS = 1_000_000
_EPOCH_SECONDS = (315_532_800, 4_102_444_800)  # 1980 to 2100
_PARTS = (
    r"(?i)^(?P<day>.+?)(?:(?:T|,? +|_|:)(?P<clock>\d{1,2}:\d\d(?::\d\d)?)(?:[.,](?P<fraction>\d+))?"
    r"[ \x{202f}]?(?P<half>[ap]\.?m\.?)? ?(?P<zone>(?:Z|UTC|GMT)? ?(?:[-+][\d:]+)?))?$"
)
MIDNIGHT = r"\d{4}-\d\d-\d\d[T ]00:00(:00(\.0+)?)? ?[-+]\d\d(:?\d\d)?"
_DOUBT = (
    'could be day-first or month-first. Set date_order to "dmy" or "mdy": it is a key of the '
    "file's section in a config, and --date-order on the command line."
)
_YEAR_DOUBT = (
    'could start with the day or the year. Set date_order to "dmy" if the day is first '
    "(--date-order on the command line), or else write the years in full."
)


def as_times(
    column: pa.Array | pa.ChunkedArray, name: str, date_order: str | None = None
) -> pa.ChunkedArray:
    """A column as dates or timestamps. Numbers stay, unless they are epoch times or yyyymmdd."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    chunks = chunks_of(column)
    reader = ColumnReader(name, time_spellings(column.type, date_order), WANTED)
    return reader.read_whole(chunks)


def time_spellings(kind: pa.DataType, date_order: str | None) -> list[Spelling]:
    """The spellings to try on a column of times that is stored as `kind`."""
    written = date_spellings(date_order)
    if pa.types.is_timestamp(kind):
        zoned = [Spelling(_local_midnights)] * (kind.tz not in (None, "UTC"))
        return [*zoned, Spelling(partial(cells.cast, kind))]
    if pa.types.is_date(kind):
        return [Spelling(partial(cells.cast, DATE))]
    counted = [Spelling(_compact_dates), *(Spelling(partial(_epoch, 1000**n)) for n in range(4))]
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_duration(kind):
        return [*counted, Spelling(partial(cells.cast, kind))]
    plain = [Spelling(numbers.integers), Spelling(numbers.floats)]
    return [Spelling(_local_midnights), *map(stored_as, KINDS), *counted, *plain, *written]


def date_spellings(date_order: str | None, *, refuse: bool = True) -> list[Spelling]:
    """The spellings of dates in text. Without `refuse`, dates in doubt are left as text."""
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f'date_order is {date_order!r}. Set it to "dmy", "mdy" or "ymd".')

    def in_order(order: str | None) -> list[Spelling]:
        return [Spelling(partial(_written, kind, order)) for kind in KINDS]

    if date_order:
        return in_order(date_order)
    unclear = [
        *(in_doubt(partial(_unclear, "mdy", kind), _DOUBT, refuse) for kind in KINDS),
        *(in_doubt(partial(_year_unclear, kind), _YEAR_DOUBT, refuse) for kind in KINDS),
    ]
    return [*in_order(None), *unclear, *in_order("dmy"), *in_order("mdy")]


def _local_midnights(column: pa.Array) -> pa.Array:
    """Times that are all midnight in their own zone are dates, which UTC would shift."""
    if getattr(column.type, "tz", None):
        local = cells.compute().local_timestamp(column)
        if local.cast(DATE).cast(local.type).equals(local):
            return local.cast(DATE)
    elif cells.is_text(column.type):
        text = numbers.values_in(column)
        if cells.all_match(text[:1], MIDNIGHT) and cells.all_match(text, MIDNIGHT):
            return cells.compute().utf8_slice_codeunits(text, 0, 10).cast(DATE)
    raise MisfitError


def _numbers_within(column: pa.Array, low: float, high: float) -> pa.Array:
    """The column as int64 or float64, if all of it lies in this range."""
    if pa.types.is_temporal(column.type):
        raise MisfitError
    if pa.types.is_integer(column.type):
        values = cells.cast(pa.int64(), column)
    elif pa.types.is_floating(column.type):
        values = cells.cast(pa.float64(), column)
    else:
        text = numbers.values_in(column)
        values = text.cast(pa.int64() if cells.all_match(text, r"\d+") else pa.float64())
    known = cells.to_numpy(values, np.int64 if values.type == pa.int64() else np.float64)
    kept = cells.present(values) & ~np.isnan(known)
    if np.any(kept & ((known < low) | (known > high))):
        raise MisfitError
    return cells.keep(values, kept)


def _compact_dates(column: pa.Array) -> pa.Array:
    encoded = _numbers_within(column, 19000101, 21001231).cast(pa.int64()).dictionary_encode()
    days = [calendar.day_number(str(number), None) for number in encoded.dictionary.to_pylist()]
    return cells.from_numpy(np.array(days, np.int32), DATE).take(encoded.indices)


def _epoch(per_second: int, column: pa.Array) -> pa.Array:
    values = _numbers_within(column, *(bound * per_second for bound in _EPOCH_SECONDS))
    kept = cells.present(values)
    if values.type == pa.int64():
        micros = cells.to_numpy(values, np.int64) * max(_MICROS // per_second, 1)
        micros //= max(per_second // _MICROS, 1)
    else:
        known = np.where(kept, cells.to_numpy(values, np.float64), 0)
        micros = np.rint(known * (_MICROS / per_second)).astype(np.int64)
    return cells.keep(cells.from_numpy(micros, ZONED), kept)


def _written(kind: pa.DataType, order: str | None, column: pa.Array) -> pa.Array:
    if column.type == kind:
        return column
    text = numbers.values_in(column)
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        encoded = text.dictionary_encode()
        return _parse(encoded.dictionary, kind, order).take(encoded.indices)


def _parse(text: pa.Array, kind: pa.DataType, order: str | None) -> pa.Array:
    """Splits each cell into parts that have few distinct values, and reads each of those once."""
    pc = cells.compute()
    parts = pc.extract_regex(text, _PARTS)
    if parts.null_count:
        raise MisfitError
    day, clock, fraction, half, zone = parts.flatten()
    days = _each_distinct(day, lambda value: calendar.day_number(value, order))
    if np.any(cells.filled(zone) != (kind == ZONED)):
        raise MisfitError
    if kind == DATE:
        if cells.filled(clock).any():
            raise MisfitError
        return cells.from_numpy(days.astype(np.int32), DATE)
    clock = pc.binary_join_element_wise(clock, half, cells.texts([""])[0])
    seconds = _each_distinct(clock, calendar.second_of_day)
    seconds += days * 86_400 - _each_distinct(zone, calendar.seconds_ahead)
    micros = pc.utf8_slice_codeunits(pc.utf8_rpad(fraction, 6, "0"), 0, 6).cast(pa.int64())
    return cells.from_numpy(seconds * _MICROS + cells.to_numpy(micros, np.int64), kind)


def _each_distinct(text: pa.Array, read: Callable[[str], int]) -> Ints:
    encoded = text.dictionary_encode()
    values = np.array([read(value) for value in encoded.dictionary.to_pylist()], np.int64)
    return values[cells.to_numpy(encoded.indices, np.int32)]


def _year_unclear(kind: pa.DataType, column: pa.Array) -> pa.Array:
    if not cells.all_match(numbers.values_in(column), r"\d\d-\d\d-\d\d\b.*"):
        raise MisfitError
    return _unclear("ymd", kind, column)


def _unclear(rival: str, kind: pa.DataType, column: pa.Array) -> pa.Array:
    """The cells that are one date with the day first, and another in the rival order."""
    pc, text = cells.compute(), numbers.values_in(column)
    differs = pc.not_equal(_written(kind, "dmy", text), _written(kind, rival, text))
    return pc.if_else(differs, text, pa.nulls(len(text), text.type)) if differs.true_count else text
