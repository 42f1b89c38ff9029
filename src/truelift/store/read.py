"""Reading a stored result."""

import os
from pathlib import Path
from typing import cast

import msgspec

from truelift.document import Document
from truelift.store.folders import locate
from truelift.store.manifest import RESULT, check_version, damaged

TRIES = 3  # a run may move the folder between finding it and opening it


def read(folder: str | os.PathLike[str]) -> Document:
    """The result in `<out>/<slug>`."""
    folder = Path(folder)
    try:
        document = msgspec.json.decode(_result_bytes(folder))
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise damaged(folder / RESULT, error) from error
    version = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise damaged(folder / RESULT, "it has no format_version, so it is not truelift's")
    check_version(version, folder)
    if missing := sorted({"experiment", "statistics"} - document.keys()):
        raise damaged(folder / RESULT, f"it has no {missing[0]!r}")
    return cast(Document, document)


def _result_bytes(folder: Path) -> bytes:
    for _ in range(TRIES - 1):
        try:
            return (locate(folder) / RESULT).read_bytes()
        except FileNotFoundError:
            continue
    return (locate(folder) / RESULT).read_bytes()
