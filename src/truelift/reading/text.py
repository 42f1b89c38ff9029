"""Turns the bytes of a file into text, as editors and spreadsheets on any system save it."""

import os
from pathlib import Path

from truelift.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file, with no byte-order mark and with plain line ends."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return decode(content, str(path)).replace("\r\n", "\n").replace("\r", "\n")


def decode(content: bytes, where: str) -> str:
    """The text in `content`. `where` names its file."""
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{where} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match)
