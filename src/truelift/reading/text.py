"""Turns the bytes of a file into text, as editors and spreadsheets on any system save it."""

import math
import os
from pathlib import Path

from truelift.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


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

    # Tables and SQL are full of symbols, so no amount of them rules an encoding out.
    match = from_bytes(
        content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match)[:4]:
        raise InputError(
            f"{where} is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark. "
            "Save it as UTF-8."
        )
    return str(match)
