"""The errors that truelift raises on purpose."""

from collections.abc import Iterable, Mapping


class TrueliftError(Exception):
    """Root of every error raised on purpose. The message names the cause and the remedy."""


class InputError(TrueliftError, ValueError):
    """A config, file, table or argument cannot be used."""


class QueryError(InputError):
    """An engine refused a query, because of its SQL or the data that it met."""


class SourceError(InputError):
    """Some event logs cannot be opened."""

    def __init__(self, faults: Mapping[str, str]) -> None:
        super().__init__("\n".join(dict.fromkeys(faults.values())))
        self.faults = faults  # by the config's key


class EngineError(TrueliftError):
    """An engine is missing, unreachable or failed while it worked."""


class StorageError(TrueliftError):
    """Results could not be written or read."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the known name nearest to `name`, or else with the first few of them."""
    import difflib

    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name[:200].casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values())}." if by_folded else "There are none."


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quoted names joined by commas, cut short after `most`."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
