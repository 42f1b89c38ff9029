"""Reads one date, time of day or offset from UTC."""

import re
from datetime import date
from functools import lru_cache

from truelift.reading.spelling import MisfitError

_EPOCH = date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_DAY, _MONTH, _YEAR = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?", r"(?P<m>[a-z]+)", r"(?P<y>\d{4}|\d\d)"
_NAMED = [
    re.compile(rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}"),
    re.compile(rf"{_MONTH}[-/. ]*{_DAY}[-/., ]+{_YEAR}"),
    re.compile(rf"(?P<y>\d{{4}})[-/. ]{_MONTH}[-/. ]{_DAY}"),
]
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))? ?(?:([ap])\.?m\.?)?")
_OFFSET = re.compile(r"(?:z|utc|gmt)? ?(?:([-+])(\d{1,2}?):?(\d\d)?)?")


@lru_cache(maxsize=1 << 16)
def day_number(text: str, order: str | None) -> int:
    """Days since 1970. A date such as 01/02/2024 needs an `order`: dmy, mdy or ymd."""
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    year, month, day = _fields(text, order)
    if len(year) not in (2, 4):
        raise MisfitError
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        raise MisfitError from None


def _fields(text: str, order: str | None) -> tuple[str, str, str]:
    if match := _COMPACT.fullmatch(text):
        return match[1], match[2], match[3]
    if match := _NUMERIC.fullmatch(text):
        order = "ymd" if len(match[1]) == 4 else order
        if order is None:
            raise MisfitError
        fields = dict(zip(order, (match[1], match[3], match[4]), strict=True))
        return fields["y"], fields["m"], fields["d"]
    for pattern in _NAMED:
        if (match := pattern.fullmatch(text)) and match["m"] in _MONTHS:
            return match["y"], str(_MONTHS[match["m"]]), match["d"]
    raise MisfitError


@lru_cache(maxsize=1 << 17)
def second_of_day(text: str) -> int:
    """Seconds since midnight, from 14:05, 14:05:09 or 2:05 PM. An empty text is midnight."""
    match = _CLOCK.fullmatch(text.lower() or "0:00")
    if match is None:
        raise MisfitError
    hour, minute, second = (int(field or 0) for field in match.groups()[:3])
    if hour > (12 if match[4] else 23) or minute > 59 or second > 60:
        raise MisfitError
    if match[4]:
        hour = hour % 12 + (12 if match[4] == "p" else 0)
    return hour * 3600 + minute * 60 + second


def seconds_ahead(text: str) -> int:
    """The offset from UTC in Z, UTC, +02, +0200 or -05:30."""
    match = _OFFSET.fullmatch(text.lower())
    if match is None or int(match[2] or 0) > 14 or int(match[3] or 0) > 59:
        raise MisfitError
    seconds = int(match[2] or 0) * 3600 + int(match[3] or 0) * 60
    return -seconds if match[1] == "-" else seconds
