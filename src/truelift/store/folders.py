"""Replacing an experiment's folder as a whole, without losing what a user keeps in it.

Under one lock on `out`, a run fills `<out>/.truelift-work/<run>/<slug>` and swaps it with
`<out>/<slug>`. Where the system cannot swap, the earlier folder first steps aside to
`<out>/.truelift-work/aside/<slug>`, and readers look there too. Whatever state a killed run
leaves, `_tidy` finishes or undoes it.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from truelift.errors import InputError, StorageError
from truelift.store import system
from truelift.store.manifest import MANIFEST, NewerFormatError, read_manifest

RESERVED = ".truelift"
LOCK, WORK, ASIDE = f"{RESERVED}-lock", f"{RESERVED}-work", "aside"


def locate(folder: Path) -> Path:
    """Where an experiment's latest whole results are."""
    aside = folder.parent / WORK / ASIDE / folder.name
    return aside if not os.path.exists(folder) and os.path.exists(aside) else folder


def slugs_in(out: Path) -> list[str]:
    """The names of the folders that may hold results."""
    aside = out / WORK / ASIDE
    names = {*_names(aside), *os.listdir(out), *_names(aside)}  # a folder may be on the move
    return sorted(name for name in names if not name.startswith(RESERVED))


def check_replaceable(folder: Path) -> None:
    """Refuse anything but nothing, an empty folder, or this experiment's earlier results."""
    remedy = "Move it away, rename the config, or choose another --out."
    if _is_link(folder):
        raise InputError(f"{folder} is a link, and results are never written through one. {remedy}")
    if not folder.exists() or (folder.is_dir() and not _names(folder)):
        return
    try:
        slug = read_manifest(folder).slug
    except NewerFormatError:
        raise
    except StorageError as error:
        raise InputError(
            f"{folder} exists, and has no {MANIFEST} from truelift, so it is left alone. {remedy}"
        ) from error
    if slug != folder.name and slug in os.listdir(folder.parent):
        with suppress(OSError):
            if folder.samefile(folder.parent / slug):  # the file system ignores letter case
                raise InputError(f"{folder} holds the results of {slug!r}. {remedy}")


@contextmanager
def replacing(folder: Path, run: str) -> Iterator[Path]:
    """An empty folder to fill, manifest included, that becomes `folder` if all goes well."""
    out = folder.parent
    out.mkdir(parents=True, exist_ok=True)
    with system.locked(out / LOCK):
        if _is_link(out / WORK):
            raise StorageError(f"{out / WORK} is a link. Remove it.")
        _tidy(out)
        check_replaceable(folder)
        staged = out / WORK / run / folder.name
        try:
            staged.mkdir(parents=True)
            if folder.exists():
                shutil.copymode(folder, staged)
            yield staged
            _publish(staged, folder)
        finally:
            _tidy(out)


def _publish(staged: Path, folder: Path) -> None:
    check_replaceable(folder)
    if folder.exists() and not _names(folder):
        folder.rmdir()
    if not folder.exists():
        staged.rename(folder)
        return
    _link_users_files(folder, staged)
    if not system.exchange(staged, folder):
        aside = folder.parent / WORK / ASIDE / folder.name
        aside.parent.mkdir(exist_ok=True)
        folder.rename(aside)
        staged.rename(folder)


def _link_users_files(folder: Path, staged: Path) -> None:
    """Keep them in sight throughout. What cannot be linked is moved by `_retire`."""
    own = set(read_manifest(folder).files)
    for name, is_folder in _entries(folder):
        with suppress(OSError, NotImplementedError):
            if is_folder and not _holds_any(name, own):
                (staged / name).mkdir()
                (staged / name).chmod((folder / name).stat().st_mode | stat.S_IRWXU)
            elif not is_folder and name not in own:
                os.link(folder / name, staged / name, follow_symlinks=False)


def _tidy(out: Path) -> None:
    """Empty the work folder. What cannot be cleared now is left for the next run."""
    for run in _names(out / WORK):
        for slug in _names(out / WORK / run):
            with suppress(OSError, StorageError):
                _clear(out / WORK / run / slug, out / slug, run)
        with suppress(OSError):
            (out / WORK / run).rmdir()
    with suppress(OSError):
        (out / WORK).rmdir()


def _clear(left: Path, folder: Path, run: str) -> None:
    if _is_link(left) or _is_link(left.parent):
        return
    if not (left / MANIFEST).exists() or read_manifest(left).run == run:  # never published
        _remove_unpublished(left)
    elif run != ASIDE:
        _retire(left, folder)
    elif not os.path.lexists(folder):
        left.rename(folder)
    else:  # what stands aside must be whole, so it is taken apart elsewhere
        retired = Path(tempfile.mkdtemp(dir=left.parents[1]))
        _retire(left.rename(retired / left.name), folder)
        retired.rmdir()


def _remove_unpublished(left: Path) -> None:
    (left / MANIFEST).unlink(missing_ok=True)
    shutil.rmtree(left)


def _retire(earlier: Path, folder: Path) -> None:
    """Delete a replaced run's own files, and hand every other file to the new folder."""
    own = set(read_manifest(earlier).files)
    entries = []
    for name, is_folder in _entries(earlier):
        entries.append((name, is_folder))
        if is_folder and not os.access(earlier / name, os.R_OK | os.W_OK | os.X_OK):
            (earlier / name).chmod(stat.S_IRWXU)
    for name, is_folder in reversed(entries):
        if is_folder:
            (earlier / name).rmdir()
        elif name not in own and not _same(earlier / name, folder / name):
            (earlier / name).rename(_free_place(folder, name))
        elif name != MANIFEST:
            (earlier / name).unlink()
    if _names(earlier) == [MANIFEST]:  # last, since it tells which files are whose
        (earlier / MANIFEST).unlink()
        earlier.rmdir()


def _free_place(folder: Path, name: str) -> Path:
    """`folder / name` with its parents made, numbered where a run's own file has that name."""
    if _is_link(folder):
        raise StorageError(f"{folder} is a link.")
    *parents, last = name.split("/")
    for parent in parents:
        folder.mkdir(exist_ok=True)
        folder = next(
            place
            for place in _numbered(folder / parent)
            if not os.path.lexists(place) or (place.is_dir() and not _is_link(place))
        )
    folder.mkdir(exist_ok=True)
    return next(place for place in _numbered(folder / last) if not os.path.lexists(place))


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in count(1):
        yield path.with_name(f"{path.stem} (kept {number}){path.suffix}")


def _entries(folder: Path, prefix: str = "") -> Iterator[tuple[str, bool]]:
    """Everything below a folder, parents first, with whether it is a folder. Links are files."""
    for name in os.listdir(folder):
        is_folder = (folder / name).is_dir() and not _is_link(folder / name)
        yield prefix + name, is_folder
        if is_folder:
            yield from _entries(folder / name, f"{prefix}{name}/")


def _holds_any(folder: str, files: set[str]) -> bool:
    return any(file.startswith(f"{folder}/") for file in files)


def _same(one: Path, other: Path) -> bool:
    return os.path.lexists(other) and os.path.samestat(one.lstat(), other.lstat())


def _is_link(path: Path) -> bool:
    """A symbolic link, or a junction on Windows."""
    try:
        os.readlink(path)
    except (OSError, ValueError):
        return False
    return True


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
