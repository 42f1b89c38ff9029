"""Proposes metrics from the columns of an event log."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow.compute as pc

from truelift.api.guessing.roles import ID
from truelift.api.guessing.sample import Column, has_word
from truelift.errors import InputError
from truelift.reading.numbers import as_numbers

MOST_EVENT_TYPES = 50
MOST_COUNTED_TYPES = 10

_NO_AMOUNT = (
    r"year|month|week|weekday|hour|zip|postcode|code|version|lat|latitude|lon|lng|longitude|age"
    r"|index|column|unnamed|sku|phone|plz|\w*nr|\w*nummer|postal"
)
_AVERAGED = r"latency|load|ms|rating|score|rate|ratio|percent|pct|avg|average|mean"
_EVENT_TYPE = r"event(name|type)?|action|activity|type|kind"
_HARM = r"latency|errors?|crash\w*|refund\w*|churn\w*|cancel\w*|fail\w*|unsubscribe\w*|bounce\w*"


@dataclass(frozen=True)
class Metric:
    """A proposed metric."""

    name: str  # in any characters
    sql: str
    meaning: str

    @property
    def lower_is_better(self) -> bool:
        return has_word(self.name, _HARM)


def propose_metrics(source: str, columns: list[Column]) -> Iterator[Metric]:
    """Metrics of a log, given its columns other than the unit, time and branch."""
    for column in columns:
        name = _identifier(column.name)
        if column.is_boolean:
            meaning = f"whether {column.name!r} is ever true"
            yield Metric(column.name, f"COALESCE(BOOL_OR({name}), FALSE)", meaning)
        elif column.is_number and _is_amount(column) and column.is_named(_AVERAGED):
            yield Metric(column.name, f"AVG({name})", f"the average of {column.name!r}")
        elif column.is_number and _is_amount(column):
            yield Metric(column.name, f"SUM({name})", f"the sum of {column.name!r}")
    yield Metric(f"{source} count", "COUNT(*)", "the number of rows")
    yield from _event_counts(columns)


def stray_words(columns: list[Column]) -> Iterator[InputError]:
    """Why each column that is mostly numbers cannot be summed."""
    for column in columns:
        if column.is_text and _is_amount(column):
            numeric = pc.match_substring_regex(column.values, r"^[-+$€£]?[\d.,]+$")
            if pc.sum(numeric).as_py() > 0.9 * column.known:
                try:
                    as_numbers(column.values, column.name)
                except InputError as error:
                    yield error


def _is_amount(column: Column) -> bool:
    is_count = column.is_named("of")  # as in number_of_items
    is_code = column.is_named(f"{ID}|{_NO_AMOUNT}") and not is_count
    return not is_code and not column.holds_times


def _event_counts(columns: list[Column]) -> Iterator[Metric]:
    typed = [
        column
        for column in columns
        if column.is_text
        and column.is_named(_EVENT_TYPE)
        and not column.is_named(f"{ID}|device|browser|os|user|account")
        and 2 <= len(column.distinct) <= MOST_EVENT_TYPES
    ]
    if not typed:
        return
    column = max(typed, key=lambda column: column.is_named("event(name|type)?|action"))
    spellings: dict[str, list[str]] = {}
    for value in column.counts:
        spellings.setdefault(value.casefold(), []).append(value)
    for value, *others in list(spellings.values())[:MOST_COUNTED_TYPES]:
        tested, text = _identifier(column.name), value.replace("'", "''")
        condition = f"LOWER({tested}) = LOWER('{text}')" if others else f"{tested} = '{text}'"
        meaning = f"the number of rows in which {column.name!r} is {value!r}"
        yield Metric(f"{value} count", f"COUNT_IF({condition})", meaning)


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
