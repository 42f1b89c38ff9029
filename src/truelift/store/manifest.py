"""The file that marks a folder as truelift's and says what a run put there."""

from pathlib import Path

import msgspec

from truelift.document import FORMAT_VERSION
from truelift.errors import StorageError

MANIFEST = "manifest.json"
RESULT = "result.json"
STATISTICS = "statistics.parquet"
UNITS = "units"


class Manifest(msgspec.Struct, frozen=True):
    format_version: int
    slug: str
    run: str  # random, so that a reader can tell when the folder was replaced
    files: list[str]  # relative, with forward slashes; any other file is the user's
    windows: dict[str, list[int]]  # by period, the window indexes that have statistics


class _Versioned(msgspec.Struct):
    format_version: int


def read_manifest(folder: Path) -> Manifest:
    try:
        text = (folder / MANIFEST).read_bytes()
        check_version(msgspec.json.decode(text, type=_Versioned).format_version, folder)
        return msgspec.json.decode(text, type=Manifest)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise damaged(folder / MANIFEST, error) from error


def check_version(version: int, folder: Path) -> None:
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"The results in {folder} are in format {version}, and this truelift reads formats up "
            f"to {FORMAT_VERSION}. Upgrade truelift."
        )


def damaged(path: Path, cause: object) -> StorageError:
    reason = getattr(cause, "strerror", None) or cause
    return StorageError(f"Cannot read {path}: {reason}. Run the experiment again.")


class NewerFormatError(StorageError):
    """The results were written by a later truelift."""
