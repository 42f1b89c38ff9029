"""The two things that the store needs and that differ by operating system."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from truelift.errors import StorageError

LONGEST_WAIT = 600  # seconds


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock that the system frees if the process dies. Its file is removed afterwards."""
    deadline = time.monotonic() + LONGEST_WAIT
    while True:
        handle = os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
        try:
            if _try_lock(handle) and _is_still_at(handle, path):
                break
        except BaseException:
            os.close(handle)
            raise
        os.close(handle)
        if time.monotonic() > deadline:
            raise StorageError(f"Another run is still writing to {path.parent}. Stop it, or wait.")
        time.sleep(0.02)
    try:
        yield
    finally:
        _release(handle, path)


def _is_still_at(handle: int, path: Path) -> bool:
    """False if the last holder removed the file after it was opened here."""
    try:
        return os.path.samestat(os.fstat(handle), path.stat())
    except FileNotFoundError:
        return False


if sys.platform == "win32":
    import msvcrt

    def _try_lock(handle: int) -> bool:
        with suppress(PermissionError):
            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
            return True
        return False

    def _release(handle: int, path: Path) -> None:
        msvcrt.locking(handle, msvcrt.LK_UNLCK, 1)
        os.close(handle)
        with suppress(OSError):  # refused while another process has it open
            path.unlink()

    def exchange(one: Path, other: Path) -> bool:
        return False

else:
    import fcntl

    def _try_lock(handle: int) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False

    def _release(handle: int, path: Path) -> None:
        with suppress(OSError):
            path.unlink()
        os.close(handle)

    def exchange(one: Path, other: Path) -> bool:
        """Swap two folders in one step. False, with nothing changed, where that cannot be done."""
        import ctypes

        library, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
        swap, current_folder = 2, -100  # RENAME_EXCHANGE and RENAME_SWAP; AT_FDCWD
        if hasattr(library, "renameat2"):  # Linux
            return library.renameat2(current_folder, first, current_folder, second, swap) == 0
        if hasattr(library, "renamex_np"):  # macOS
            return library.renamex_np(first, second, swap) == 0
        return False
