"""Storing one run's results in `<out>/<slug>/`."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

import msgspec

from truelift.document import Document
from truelift.errors import InputError, StorageError
from truelift.presenting import export, markdown
from truelift.store import folders
from truelift.store.jetstream import jetstream_files
from truelift.store.manifest import MANIFEST, RESULT, STATISTICS, UNITS, Manifest
from truelift.store.names import table_name

LONGEST_SLUG = 200  # bytes; file names of up to 255 must hold it
_FORBIDDEN = re.compile(
    r"[/\\\x00-\x1f\x7f\ud800-\udfff]" + (r'|[:*?"<>|]|[. ]$' if sys.platform == "win32" else "")
)


def check_slug(slug: str) -> None:
    """Refuse a slug that is not a plain folder name."""
    if not slug.strip(". "):
        problem = "it is empty, or only dots and spaces"
    elif found := _FORBIDDEN.search(slug):
        problem = f"it contains {found.group()!r}"
    elif len(slug.encode()) > LONGEST_SLUG:
        problem = f"it is longer than {LONGEST_SLUG} bytes"
    elif slug.casefold().startswith(folders.RESERVED):
        problem = f"names that start with {folders.RESERVED} are reserved"
    else:
        return
    raise InputError(
        f"The slug {slug[:LONGEST_SLUG]!r} cannot name a results folder: {problem}. "
        "Rename the config file."
    )


def write(
    document: Document,
    out: str | os.PathLike[str],
    report_html: str,
    extra_files: Mapping[str, Path] = MappingProxyType({}),
) -> Path:
    """Replace `<out>/<slug>/` as a whole, and return it.

    `extra_files` are finished Parquet files by table name, which are moved into `units/`.
    """
    slug, run = document["experiment"]["slug"], os.urandom(8).hex()
    check_slug(slug)
    try:
        with folders.replacing(Path(os.path.realpath(out)) / slug, run) as staged:
            _write_results(staged, document, report_html)
            _move_in(staged, extra_files)
            _seal(staged, document, run)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise StorageError(
            f"Cannot write the results to {Path(out) / slug}: {reason}. Any earlier results are "
            "unchanged. Check that it is a writable folder with free space, whose files no other "
            "program holds open, or choose another --out."
        ) from error
    return Path(out) / slug


def _write_results(staged: Path, document: Document, report_html: str) -> None:
    for name, content in [(RESULT, document), *jetstream_files(document)]:
        (staged / name).parent.mkdir(exist_ok=True)
        (staged / name).write_bytes(export.JSON.encode(content))
    (staged / "report.html").write_bytes(report_html.encode())
    (staged / "summary.md").write_bytes(markdown.render(document).encode())
    statistics = export.to_arrow(document["statistics"])
    (staged / STATISTICS).write_bytes(export.to_parquet(statistics))
    (staged / "statistics.csv").write_bytes(export.to_csv(statistics))


def _move_in(staged: Path, tables: Mapping[str, Path]) -> None:
    for name, source in tables.items():
        (staged / UNITS).mkdir(exist_ok=True)
        target = staged / UNITS / f"{table_name(name)}.parquet"
        if target.exists():
            raise InputError(f"Two unit tables would be named {target.stem}. Rename a data source.")
        shutil.move(source, target)


def _seal(staged: Path, document: Document, run: str) -> None:
    """Add the manifest, and see every file onto the disk, where a lack of space can first show."""
    files = [path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()]
    windows: dict[str, list[int]] = {}
    for period, index in sorted({(r["period"], r["window_index"]) for r in document["statistics"]}):
        windows.setdefault(period, []).append(int(index))
    manifest = Manifest(
        document["format_version"],
        document["experiment"]["slug"],
        run,
        sorted([MANIFEST, *files]),
        windows,
    )
    draft = staged / f"{MANIFEST}.part"  # a manifest is never seen half written
    draft.write_bytes(msgspec.json.encode(manifest))
    for path in [draft, *(staged / name for name in files)]:
        with path.open("r+b") as file:
            os.fsync(file)
    draft.rename(staged / MANIFEST)
