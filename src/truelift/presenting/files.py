"""Writing a file so that readers see the old one or the new one, never a part."""

import os
from contextlib import suppress
from pathlib import Path

from truelift.errors import StorageError


def write_whole(path: str | os.PathLike[str], content: bytes) -> Path:
    """Write `content` to `path`, making its folder if need be."""
    path = Path(os.path.expanduser(path))
    try:
        _replace(Path(os.path.realpath(path)), content)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StorageError(
            f"Cannot write {str(path)!r}: {reason}. "
            "Name a file in a folder that you can write to and that has free space."
        ) from error
    return path


def _replace(target: Path, content: bytes) -> None:
    if target.exists() and not target.is_file():
        raise OSError("it is a folder or a device")
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".truelift-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # a file that was private stays private
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
