"""Tables of checked settings, each of which remembers where it was written."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from truelift.config import values
from truelift.config.problems import Origin, Problems
from truelift.config.schema import Schema
from truelift.errors import suggest

_ROW_KEYS = frozenset({"path", "from_expression"})


@dataclass(frozen=True)
class Setting:
    value: Any
    origin: Origin


@dataclass(frozen=True)
class Entry:
    origin: Origin
    settings: Mapping[str, Setting] = field(default_factory=dict)
    has_gaps: bool = False  # a key is empty or unusable, which Jetstream counts as given

    def __contains__(self, key: str) -> bool:
        return key in self.settings

    def __getitem__(self, key: str) -> Setting:
        return self.settings[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self.settings[key].value if key in self.settings else default

    def where(self, key: str) -> Origin:
        return self.settings[key].origin if key in self.settings else self.origin.at(key)

    def children(self, key: str) -> dict[str, Setting]:
        """The members of the table under `key`, unchecked."""
        origin = self.where(key)
        return {name: Setting(item, origin.at(name)) for name, item in self.get(key, {}).items()}

    @property
    def has_rows(self) -> bool:
        return not _ROW_KEYS.isdisjoint(self.settings)

    def under(self, later: "Entry") -> "Entry":
        """These settings, overridden by later ones. A path and a query override each other."""
        dropped = _ROW_KEYS if later.has_rows else frozenset()
        kept = {key: setting for key, setting in self.settings.items() if key not in dropped}
        return Entry(later.origin, {**kept, **later.settings}, self.has_gaps or later.has_gaps)


def read_entry(written: Setting, schema: Schema, problems: Problems) -> Entry:
    """The settings of a table that fit `schema`. The others are reported."""
    settings, has_gaps = {}, False
    for key, value in (read_value(written, values.table, problems) or {}).items():
        origin, kind = written.origin.at(key), schema.get(key.lower())
        if kind is None:
            if not origin.in_library and not problems.full:
                problems.warning(origin, f"Unknown key, ignored. {suggest(key, schema)}")
            continue
        is_absent = _is_absent(value, kind)
        checked = None if is_absent else read_value(Setting(value, origin), kind, problems)
        if checked is None:
            has_gaps = True
        else:
            settings[key.lower()] = Setting(checked, origin)
    return Entry(written.origin, settings, has_gaps)


def read_value(written: Setting, kind: values.Kind, problems: Problems) -> Any:
    try:
        return kind(written.value)
    except values.Unreadable as error:
        problems.error(written.origin, str(error))
    except values.BadValue as error:
        problems.blocker(written.origin, str(error))
    return None


def merged(first: Entry, later: Iterable[Entry]) -> Entry:
    for entry in later:
        first = first.under(entry)
    return first


def _is_absent(value: Any, kind: values.Kind) -> bool:
    is_empty = isinstance(value, str) and not value and kind is not values.parameter
    return value is None or is_empty
