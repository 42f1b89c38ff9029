"""What is wrong with a config, and where it was written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from truelift.config.secrets import without_passwords

MAX_PROBLEMS = 200


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    file: str
    key: str
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.key, self.message) if part)


@dataclass(frozen=True)
class Origin:
    """A key in a file, with what that file decides for the values in it."""

    file: str
    key: str = ""
    folder: Path = Path()
    dialect: str = "duckdb"
    in_library: bool = False

    def at(self, key: str) -> "Origin":
        shown = key if key.isprintable() and len(key) <= 120 else repr(key[:120])
        return replace(self, key=f"{self.key}.{shown}" if self.key else shown)


class Problems:
    """Collects problems, each once, so that one pass can report them all."""

    def __init__(self, need_data: bool, with_library: bool = False) -> None:
        self.with_library = with_library
        self._need_data = need_data
        self._lenient = with_library and not need_data
        self._tolerant = False
        self._found: dict[Problem, None] = {}

    def __iter__(self) -> Iterator[Problem]:
        return iter(self._found)

    @property
    def any_error(self) -> bool:
        return any(problem.severity == "error" for problem in self._found)

    @property
    def full(self) -> bool:
        return len(self._found) >= MAX_PROBLEMS

    def fatal(self, origin: Origin, message: str) -> None:
        self._add("error", origin, message)

    def error(self, origin: Origin, message: str) -> None:
        (self.blocker if self._tolerant else self.fatal)(origin, message)

    def blocker(self, origin: Origin, message: str) -> None:
        """A fault that Jetstream's parser accepts, and so does a check of a library's config."""
        self._add("warning" if self._lenient else "error", origin, message)

    def stops_run(self, origin: Origin, message: str) -> None:
        """No fault of the config, so only a warning in a check without data."""
        self._add("error" if self._need_data else "warning", origin, message)

    def warning(self, origin: Origin, message: str) -> None:
        # People cannot be asked to tidy a shared library.
        if not origin.in_library and not self.full:
            self._add("warning", origin, message)

    @contextmanager
    def tolerating(self, tolerant: bool = True) -> Iterator[None]:
        """Errors count as blockers here, in a part of the config that Jetstream never reads."""
        before = self._tolerant
        self._tolerant = before or tolerant
        try:
            yield
        finally:
            self._tolerant = before

    def _add(self, severity: Literal["error", "warning"], origin: Origin, message: str) -> None:
        if len(self._found) < 2 * MAX_PROBLEMS or (severity == "error" and not self.any_error):
            text = without_passwords(message[:2000])
            self._found[Problem(severity, origin.file, origin.key, text)] = None
