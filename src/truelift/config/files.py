"""Reads config files within limits, and finds the paths written in them."""

import glob
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from truelift.config.entries import Setting
from truelift.config.loose_toml import read_loosely
from truelift.config.problems import Origin, Problems
from truelift.errors import InputError
from truelift.reading.text import read_text

Config = str | os.PathLike[str] | Mapping[str, Any]

MAX_BYTES = 4_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000

_TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep, or contains itself."
# tomllib takes quadratic time over the parts of one dotted key.
_LONG_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+')[ \t]*+){64}"""
)
_ADDRESS = re.compile(r"[a-z][a-z0-9+]+://")
NOT_A_CONFIG = " If it is a data file, start with `truelift init` or `truelift analyze`."


def read_config(config: Config, problems: Problems, in_library: bool = False) -> Setting | None:
    """The contents of a file or a dict, or None if they cannot be read."""
    origin = Origin("config", folder=Path.cwd())
    try:
        if isinstance(config, Mapping):
            contents = config
        elif isinstance(config, str | os.PathLike):
            path = Path(config)
            origin = Origin(str(path), folder=path.absolute().parent, in_library=in_library)
            contents = _read_toml(path, origin, problems)
        else:
            raise InputError(f"Give a path or a dict, not {type(config).__name__}.")
        _check_size(contents)
    except InputError as error:
        problems.fatal(origin, str(error))
        return None
    return Setting(contents, origin)


def absolute_path(written: Setting) -> str:
    """A path or glob, from the folder of the file that wrote it."""
    if _ADDRESS.match(written.value):
        return written.value
    folder = written.origin.folder
    name = os.path.expanduser(written.value)
    if not os.path.exists(folder / name):
        name = name.replace("\\", "/")
    if os.path.exists(folder / name):
        name = glob.escape(name)
    return str(Path(glob.escape(str(folder)), name))


def _read_toml(path: Path, origin: Origin, problems: Problems) -> dict[str, Any]:
    if os.path.isfile(path) and path.stat().st_size > MAX_BYTES:
        raise InputError(f"A config can hold at most {MAX_BYTES:,} bytes. Is this a data file?")
    text = read_text(path)
    try:
        return _parse(text)
    except InputError:
        raise
    except ValueError as error:
        fault = f"This is not valid TOML: {str(error)[:300]}."
        if problems.with_library:
            with suppress(ValueError):
                contents = read_loosely(text, _parse)
                problems.warning(origin, f"{fault} It is read all the same, as in Jetstream.")
                return contents
        is_escape = "Unescaped '\\'" in str(error) or "hex value" in str(error)
        hint = " Write text with backslashes in 'single quotes'." if is_escape else ""
        raise InputError(f"{fault}{hint or NOT_A_CONFIG}") from None


def _parse(text: str) -> dict[str, Any]:
    if _LONG_KEY.search(text):
        raise InputError(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def _check_size(contents: Mapping[str, Any]) -> None:
    pending: list[tuple[Any, int]] = [(contents, 0)]
    count = characters = 0
    while pending:
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        if isinstance(value, str):
            characters += len(value)
        elif isinstance(value, int) and value.bit_length() > 1000:
            raise InputError("It holds a number of more than 300 digits.")
        elif isinstance(value, Mapping | list | tuple):
            count += len(value)
            if count > MAX_VALUES:
                raise InputError(f"A config can hold at most {MAX_VALUES:,} values.")
            members = [*value, *value.values()] if isinstance(value, Mapping) else value
            pending += [(member, depth + 1) for member in members]
    if characters > MAX_BYTES:
        raise InputError(f"A config can hold at most {MAX_BYTES:,} characters.")
