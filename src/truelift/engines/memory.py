"""How much memory a run may use, and where it spills."""

import os
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

from truelift.errors import InputError

LEAST = 64 * 10**6
UNKNOWN_MACHINE = 8 * 10**9
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit(wanted: str | int | None) -> int:
    """Bytes, from text such as "4GB". The default is half of what the machine or container has."""
    if wanted is None:
        return _machine_memory() // 2
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", str(wanted).lower())
    if match is None:
        raise InputError(f"The memory limit {wanted!r} is not a size. Write it like 4GB or 500MB.")
    limit = int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))
    if limit < LEAST:
        raise InputError(f"The memory limit {wanted!r} is too low. Give at least 64MB.")
    return limit


def scratch_folder(cleanup: ExitStack) -> Path:
    """A new private folder that is removed with `cleanup`."""
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="truelift-")))


def _machine_memory() -> int:
    if not hasattr(os, "sysconf"):
        return UNKNOWN_MACHINE
    limits = [Path(path).read_text().strip() for path in CONTAINER_LIMITS if os.path.exists(path)]
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(int(limit) for limit in limits if limit.isdigit())])
