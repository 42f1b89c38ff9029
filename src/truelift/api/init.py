"""Writes a first config for logs that truelift has not seen before."""

import os
from collections.abc import Sequence
from pathlib import Path

from truelift.errors import InputError, StorageError
from truelift.reading.paths import PathLike


def init(
    enrollments: PathLike,
    events: PathLike | Sequence[PathLike],
    *,
    output: PathLike = Path("experiment.toml"),
    date_order: str | None = None,
) -> tuple[Path, list[str]]:
    """Writes a commented config that runs, and never overwrites a file.

    Returns its path and what was guessed, in sentences. Those that need checking come first.
    """
    from truelift.api.guessing.draft import make_draft
    from truelift.api.guessing.toml_text import config_text

    path = Path(output)
    logs = [events] if isinstance(events, str | os.PathLike) else events
    if not logs:
        raise InputError("Name at least one event log after the enrollments.")
    if os.path.lexists(path):
        raise _exists(path)
    paths = list(dict.fromkeys(os.fspath(log) for log in logs))
    draft = make_draft(os.fspath(enrollments), paths, date_order)
    _create(path, config_text(draft, path).encode())
    return path, [*draft.warnings, *draft.guesses]


def _create(path: Path, content: bytes) -> None:
    try:
        file = path.open("xb")
    except FileExistsError:
        raise _exists(path) from None
    except OSError as error:
        raise InputError(f"Cannot create {path}: {error.strerror}. Name another file.") from error
    try:
        with file:
            file.write(content)
    except OSError as error:
        path.unlink()
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


def _exists(path: Path) -> InputError:
    return InputError(
        f"{path} exists already, and is left as it is. Move it, or name another file."
    )
