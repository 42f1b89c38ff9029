"""Which tables the experiments under a folder offer, found from their manifests alone."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from truelift.errors import InputError, StorageError, TrueliftError, listing, suggest
from truelift.store.folders import locate, slugs_in
from truelift.store.manifest import MANIFEST, RESULT, UNITS, Manifest, read_manifest
from truelift.store.names import VIEWS, table_name

FINDINGS = ("checks", "trends", "headlines")
BASES = "enrollments|exposures"
PREFIXES = "|".join(("statistics", "enrollments", *FINDINGS))
NEAREST_EXPERIMENTS = 5  # whose tables are searched for a suggestion


@dataclass(frozen=True)
class Statistics:
    period: str
    window_index: int | None  # None for the view of all windows


@dataclass(frozen=True)
class Findings:
    key: str  # in result.json


@dataclass(frozen=True)
class Units:
    """Files with a row per unit, those of one window to be set side by side."""

    files: tuple[tuple[int, str], ...]  # the window index, and the path within the folder
    shape: Literal["file", "window", "view"]


@dataclass(frozen=True)
class Table:
    name: str
    slug: str
    source: Statistics | Findings | Units


@dataclass
class Catalog:
    """Opens an experiment only once a name could be one of its tables."""

    out: Path
    slugs: dict[str, list[str]] = field(default_factory=dict)  # by their form in table names
    opened: dict[str, Manifest | StorageError | None] = field(default_factory=dict)
    _tables: dict[str, dict[str, Table]] = field(default_factory=dict)

    @classmethod
    def of(cls, out: Path) -> "Catalog":
        catalog = cls(out)
        try:
            for slug in slugs_in(out):
                catalog.slugs.setdefault(table_name(slug).lower(), []).append(slug)
        except OSError as error:
            raise InputError(
                f"Cannot open the results folder {out}: {error.strerror}. "
                "Run an experiment first, or name its folder with --out."
            ) from error
        return catalog

    def find(self, name: str) -> Table | None:
        """The table of that name, in any letter case, if exactly one experiment can mean it."""
        name = name.lower()
        claims = self._claims(name)
        return self._tables_of(claims[0]).get(name) if len(claims) == 1 else None

    def names(self) -> list[str]:
        slugs = (slug for group in self.slugs.values() for slug in group)
        return sorted({table.name for slug in slugs for table in self._tables_of(slug).values()})

    def folder(self, slug: str) -> Path:
        return locate(self.out / slug)

    def is_stale(self) -> bool:
        """Whether a run has replaced an experiment since it was opened."""
        return any(repr(self._read(slug)) != repr(seen) for slug, seen in self.opened.items())

    def why_missing(self, name: str) -> TrueliftError:
        lowered = name.lower()
        if len(claims := self._claims(lowered)) > 1:
            return InputError(
                f"The table name {name!r} could mean any of the experiments {listing(claims)}. "
                f"Rename one of their folders in {self.out}."
            )
        owners = [slug for group in self._owners(lowered) for slug in group]
        for slug in owners:
            if isinstance(problem := self._manifest(slug), StorageError):
                return problem
        for slug in owners:
            has_units = any(isinstance(t.source, Units) for t in self._tables_of(slug).values())
            if _is_unit_table(lowered, slug) and not has_units:
                return InputError(
                    f"The table {name!r} has a row per unit, and {slug!r} was stored without "
                    "those. Run it again with --unit-tables."
                )
        if not (known := self._names_near(lowered, owners) or self.names()):
            return InputError(
                f"There is no table {name!r}: {self.out} holds no results. "
                "Run an experiment first, or name its folder with --out."
            )
        return InputError(f"There is no table {name!r}. {suggest(name, known)}")

    def _claims(self, name: str) -> list[str]:
        """The experiments that have the table, with those whose slugs are written alike."""
        return [
            slug
            for group in self._owners(name)
            if any(name in self._tables_of(slug) for slug in group)
            for slug in group
        ]

    def _owners(self, name: str) -> Iterator[list[str]]:
        """Groups of experiments whose slug stands where a slug can stand in the name."""
        for rest in dict.fromkeys((name, re.sub(f"^({PREFIXES})_", "", name))):
            for end in re.finditer("_|$", rest):
                group = self.slugs.get(rest[: end.start()], [])
                yield [slug for slug in group if self._manifest(slug) is not None]

    def _names_near(self, name: str, owners: list[str]) -> list[str]:
        stem = re.sub(f"^({PREFIXES})_", "", name)[:200]
        near = difflib.get_close_matches(stem, self.slugs, NEAREST_EXPERIMENTS, cutoff=0)
        slugs = [*owners, *(slug for form in near for slug in self.slugs[form])]
        return [table.name for slug in slugs for table in self._tables_of(slug).values()]

    def _tables_of(self, slug: str) -> dict[str, Table]:
        if slug not in self._tables:
            manifest = self._manifest(slug)
            found = _tables(slug, manifest) if isinstance(manifest, Manifest) else ()
            self._tables[slug] = {table.name.lower(): table for table in found}
        return self._tables[slug]

    def _manifest(self, slug: str) -> Manifest | StorageError | None:
        if slug not in self.opened:
            self.opened[slug] = self._read(slug)
        return self.opened[slug]

    def _read(self, slug: str) -> Manifest | StorageError | None:
        """None for a folder that holds no results."""
        try:
            return read_manifest(self.folder(slug))
        except StorageError as error:
            ours = any(os.path.exists(self.folder(slug) / file) for file in (MANIFEST, RESULT))
            return error if ours else None


def _tables(slug: str, manifest: Manifest) -> Iterator[Table]:
    name = table_name(slug)
    for key in FINDINGS:
        yield Table(f"{key}_{name}", slug, Findings(key))
    for period in manifest.windows.keys() & VIEWS.keys():
        for index in (None, *manifest.windows[period]):
            for ending in _endings(period, index):
                yield Table(f"statistics_{name}_{ending}", slug, Statistics(period, index))
    for unit_table, source in _unit_tables(name, manifest):
        yield Table(unit_table, slug, source)


def _unit_tables(name: str, manifest: Manifest) -> Iterator[tuple[str, Units]]:
    """Named after the folder, which the user may have renamed since the run."""
    stored = table_name(manifest.slug)
    if (file := f"{UNITS}/enrollments_{stored}.parquet") in manifest.files:
        yield f"enrollments_{name}", Units(((0, file),), "file")
    pattern = re.compile(
        rf"{UNITS}/{stored}_({BASES})_(\w+?_)??({'|'.join(VIEWS)})_(\d+)\.parquet", re.ASCII
    )
    groups: dict[tuple[str, str, int | None], list[tuple[int, str]]] = defaultdict(list)
    for found in filter(None, map(pattern.fullmatch, manifest.files)):
        basis, source, period, index = found[1], found[2] or "", found[3], int(found[4])
        for window in (index, None):
            groups[basis, period, window].append((index, found[0]))
        for ending in _endings(period, index):
            yield f"{name}_{basis}_{source}{ending}", Units(((index, found[0]),), "file")
    for (basis, period, window), files in groups.items():
        for ending in _endings(period, window):
            yield f"{name}_{basis}_{ending}", Units(tuple(files), "window" if window else "view")


def _endings(period: str, window_index: int | None) -> set[str]:
    """How a window's table name ends, or without a window, its view's."""
    ending = VIEWS[period] if window_index is None else f"{period}_{window_index}"
    return {ending, ending.replace("days28", "days_28")}


def _is_unit_table(name: str, slug: str) -> bool:
    form = table_name(slug).lower()
    return bool(re.fullmatch(f"enrollments_{form}|{form}_({BASES})_.+", name))
