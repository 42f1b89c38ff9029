"""Finds the files that a path names, and what kind each is."""

import glob
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from truelift.errors import InputError

PathLike = str | os.PathLike[str]
Format = Literal["parquet", "workbook", "json", "delimited"]

_JSON = (".jsonl", ".ndjson", ".json")
_SUFFIXES = (".csv", ".tsv", ".tab", ".parquet", ".pq", ".xlsx", ".xlsm", *_JSON, "")
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    """One file of a table. `keys` are the columns that folders such as `date=2024-01-31` add."""

    path: str
    format: Format
    compression: str | None = None
    keys: dict[str, str] = field(default_factory=dict)


def find_files(path: PathLike) -> list[File]:
    """The files of a file, folder or glob, in order of name."""
    name = os.path.expanduser(os.fspath(path))
    if os.path.isfile(name):
        return [_describe(name, {})]
    if os.path.exists(name) and not os.path.isdir(name):
        raise InputError(f"{name} is a pipe or a device. Save its content to a file first.")
    found = []
    for match in [name] if os.path.isdir(name) else _expand(name):
        found += _tables_under(match) if os.path.isdir(match) else [match]
    names = sorted({name for name in found if os.path.isfile(name) and os.path.getsize(name)})
    if not names:
        raise InputError(f"There is no data file at {name}. Check the path.")
    return [_describe(name, folder_keys(name)) for name in names]


def _expand(pattern: str) -> list[str]:
    """The matches of a glob, in which the folders that exist stand for themselves."""
    root = next((parent for parent in Path(pattern).parents if os.path.isdir(parent)), Path())
    rest = Path(pattern).relative_to(root)
    matches = glob.glob(os.path.join(glob.escape(str(root)), rest), recursive=True)
    wild = rest.name.startswith("*")
    return [os.path.normpath(m) for m in matches if not (wild and _is_hidden(Path(m).name))]


def _tables_under(folder: str) -> list[str]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        found += [
            os.path.join(parent, name)
            for name in names
            if not _is_hidden(name) and _suffix(name) in _SUFFIXES
        ]
    return [name for name in found if _suffix(name)] or found


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$")) and "=" not in name


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz").removesuffix(".zst")).suffix


def folder_keys(name: str) -> dict[str, str]:
    """The columns, with their values, that the folders above a file name."""
    pairs = (part.split("=", 1) for part in Path(name).parent.parts if "=" in part[1:])
    return {unquote(key): "" if value == _NO_KEY else unquote(value) for key, value in pairs}


def _describe(name: str, keys: dict[str, str]) -> File:
    try:
        with open(name, "rb") as file:
            start = file.read(8)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    if start.startswith(b"PAR1") or _suffix(name) in (".parquet", ".pq"):
        return File(name, "parquet", None, keys)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return File(name, "workbook", None, keys)
    compression = "gzip" if start[:2] == b"\x1f\x8b" else None
    compression = "zstd" if start[:4] == b"\x28\xb5\x2f\xfd" else compression
    is_json = _suffix(name) in _JSON or start.startswith(b'{"')
    return File(name, "json" if is_json else "delimited", compression, keys)
