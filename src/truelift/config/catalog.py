"""Looks a definition up by name through all the layers of a config."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from truelift.config.declared import with_expression
from truelift.config.entries import Entry, merged, read_entry
from truelift.config.layers import DEFINITIONS, Layer
from truelift.config.problems import Origin, Problems
from truelift.errors import suggest

MAX_PATTERNS = 100
_MAX_SUGGESTIONS = 30  # each one compares a name with every other

# A definition that is complete inherits nothing from the library.
_IS_COMPLETE: dict[str, Callable[[Entry], bool]] = {
    "metrics": lambda entry: "select_expression" in entry and "data_source" in entry,
    "data_sources": lambda entry: entry.has_rows,
    "segments": lambda entry: "select_expression" in entry and "data_source" in entry,
    "segments.data_sources": lambda entry: entry.has_rows,
    "parameters": lambda entry: False,
}


class Catalog:
    """The definitions of one section. Only those that are asked for are checked."""

    def __init__(
        self, section: str, library: Sequence[Layer], working: Sequence[Layer], problems: Problems
    ) -> None:
        self.section = section
        self._problems = problems
        self._library_count = len(library)
        self._layers = [layer.definitions[section] for layer in (*library, *working)]
        self._patterns = [[name for name in layer if _is_pattern(name)] for layer in self._layers]
        self._names = {name: None for layer in self._layers for name in layer}
        self._misses = 0
        for layer, patterns in zip(self._layers, self._patterns, strict=True):
            if len(patterns) > MAX_PATTERNS:
                message = f"A file can have at most {MAX_PATTERNS} names with wildcards here."
                problems.fatal(layer[patterns[MAX_PATTERNS]].origin, message)
                patterns.clear()

    def __contains__(self, name: str) -> bool:
        return name in self._names and not _is_pattern(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._names if not _is_pattern(name))

    def in_library(self, name: str) -> bool:
        return any(name in layer for layer in self._layers[: self._library_count])

    def patches_library(self, name: str) -> bool:
        """Whether the definition takes part of its settings from the library."""
        own = list(self._entries(name, self._library_count))
        return bool(own) and self.in_library(name) and not self._complete(own)

    def find(self, name: str, named_at: Origin, noun: str) -> Entry | None:
        if name not in self:
            self._misses += 1
            hint = suggest(name, self) if self._misses <= _MAX_SUGGESTIONS else ""
            self._problems.error(named_at, f"There is no {noun} {name[:120]!r}. {hint}".strip())
            return None
        entries = list(self._entries(name, self._library_count))
        if not self._complete(entries):
            entries = list(self._entries(name, 0))
        if self.section.startswith("segments"):  # a complete segment replaces an earlier one whole
            starts = [index for index, entry in enumerate(entries) if self._complete([entry])]
            entries = entries[max(starts, default=0) :]
        return merged(entries[0], entries[1:])

    def _complete(self, entries: Sequence[Entry]) -> bool:
        return bool(entries) and _IS_COMPLETE[self.section](merged(entries[0], entries[1:]))

    def _entries(self, name: str, first_layer: int) -> Iterator[Entry]:
        """What each layer says of `name`. A pattern patches only what is defined by then."""
        defined = False
        for index, layer in enumerate(self._layers):
            defined = defined or name in layer
            if defined and index >= first_layer:
                keys = [pattern for pattern in self._patterns[index] if fnmatchcase(name, pattern)]
                for key in [*keys, name] if name in layer else keys:
                    entry = read_entry(layer[key], DEFINITIONS[self.section], self._problems)
                    yield with_expression(entry, self._problems)


def _is_pattern(name: str) -> bool:
    return len(name) <= 200 and any(character in name for character in "*?[")
