"""The kinds of value that a key can hold. Each returns the value, or raises BadValue."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from numbers import Real
from typing import Any

from truelift.errors import suggest

Kind = Callable[[Any], Any]
MAX_DAYS = 36_500


class BadValue(Exception):
    """Says what was expected. It never repeats a value that could be a secret."""


class Unreadable(BadValue):
    """A value that Jetstream's parser refuses too."""


def anything(value: Any) -> Any:
    return value


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise BadValue("Write text in quotes.")
    return value


def sql(value: Any) -> str:
    """Text that holds SQL, which must only read."""
    return text(value)


def column(value: Any) -> str:
    """A column's name, or SQL."""
    return text(value)


def path(value: Any) -> str:
    name = text(os.fspath(value) if isinstance(value, os.PathLike) else value)
    if not name.isprintable() or len(name) > 4096:
        raise BadValue("This is not a path. Write backslashes in 'single quotes', or use /.")
    return name


def label(value: Any) -> str | None:
    """A branch's name. Jetstream writes `nan` for none."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    return None if isinstance(value, float) and math.isnan(value) else text(value)


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise BadValue("Write true or false, without quotes.")
    return value


def table(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise Unreadable("Write a table of keys and values.")
    return {str(key): item for key, item in value.items()}


def items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def names(value: Any) -> tuple[str, ...]:
    if not all(isinstance(item, str) for item in items(value)):
        raise BadValue('Write a list of names, such as ["a", "b"].')
    return tuple(dict.fromkeys(items(value)))


def day(value: Any) -> date:
    if isinstance(value, str):
        try:
            value = datetime.strptime(value, "%Y-%m-%d")
        except ValueError:
            raise Unreadable('Write a real date as "YYYY-MM-DD".') from None
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if type(value) is not date:
        raise Unreadable('Write a date as "YYYY-MM-DD", without a time.')
    if not 1800 <= value.year <= 9000:
        raise BadValue("The year must lie from 1800 to 9000.")
    return value


def number(expected: str = "a number", holds: Callable[[float], bool] = math.isfinite) -> Kind:
    def read(value: Any) -> float:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and abs(value) < 1e300 and holds(value)):
            raise BadValue(f"Write {expected}.")
        return float(value)

    return read


def whole(lowest: int, highest: int, not_a_number: type[BadValue] = BadValue) -> Kind:
    expected = f"a whole number from {lowest:,} to {highest:,}"
    as_number = number(expected, lambda value: lowest <= value <= highest and value % 1 == 0)

    def read(value: Any) -> int:
        try:
            return int(as_number(int(value) if isinstance(value, str) else value))
        except ValueError:
            raise not_a_number(f"Write {expected}.") from None

    return read


def choice(options: Iterable[str], **aliases: str) -> Kind:
    known = {option: option for option in options}

    def read(value: Any) -> str:
        chosen = (known | aliases).get(text(value).lower())
        if chosen is None:
            raise BadValue(f"{value[:80]!r} is not known here. {suggest(value, known)}")
        return chosen

    return read


def each(kind: Kind) -> Kind:
    return lambda value: tuple(dict.fromkeys(kind(item) for item in items(value))) or None


def word_or(words: Kind, otherwise: Kind) -> Kind:
    def read(value: Any) -> Any:
        is_word = isinstance(value, str) and not value.lstrip("+-").isdigit()
        return words(value) if is_word else otherwise(value)

    return read


positive = number("a number above 0", lambda value: value > 0)
offset = whole(-MAX_DAYS, MAX_DAYS)


def ratios(value: Any) -> dict[str, float]:
    if not isinstance(value, Mapping):
        value = dict.fromkeys(each(label)(value) or (), 1)
    if len(value) < 2:
        raise BadValue("Name at least two branches, such as { control = 1, treatment = 1 }.")
    return {str(label(name)): positive(ratio) for name, ratio in value.items()}


def timezone(value: Any) -> str:
    if text(value) == "UTC":
        return value
    from zoneinfo import available_timezones

    zones = {zone.lower(): zone for zone in sorted(available_timezones())}
    if value.lower() not in zones:
        raise BadValue(f"{value[:80]!r} is not a time zone. {suggest(value, zones.values())}")
    return zones[value.lower()]


def parameter(value: Any) -> str | dict[str, str]:
    """Text or a number, or one of these for each branch."""
    if isinstance(value, Mapping):
        return {str(branch): _scalar(item) for branch, item in value.items()}
    return _scalar(value)


def _scalar(value: Any) -> str:
    return str(value) if isinstance(value, float | date) else str(label(value))
