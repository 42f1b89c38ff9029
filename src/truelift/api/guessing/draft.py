"""Puts the guesses about each file together."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from truelift.api.guessing import roles
from truelift.api.guessing.metrics import Metric, propose_metrics, stray_words
from truelift.api.guessing.sample import Column, Sample
from truelift.config.schema import PERIOD_LISTS
from truelift.errors import InputError, listing
from truelift.reading.files import read_batches, read_table
from truelift.reading.names import fold_name


@dataclass(frozen=True)
class Log:
    """An event log, and the metrics proposed for it by their keys in the config."""

    key: str
    path: str
    unit: str
    time: str
    metrics: dict[str, Metric]


@dataclass(frozen=True)
class Draft:
    """All that a first config says."""

    path: str
    unit: str
    time: str
    branch: str
    branches: list[str]
    control: str
    control_is_customary: bool
    segments: list[str]
    logs: list[Log]
    date_order: str | None
    warnings: list[str]
    guesses: list[str]


def make_draft(enrollments: str, events: Sequence[str], date_order: str | None) -> Draft:
    """Guesses from the first rows of each file. Times and branches are read in full."""
    try:
        return _draft(enrollments, events, date_order)
    except InputError as doubt:
        if date_order or "date_order" not in str(doubt):
            raise
        # One file's dates can settle the order for the others.
        drafts = []
        for order in ("dmy", "mdy"):
            with suppress(InputError):
                drafts.append(_draft(enrollments, events, order))
        if len(drafts) != 1:
            raise
        fitting = drafts[0].date_order
        guess = f"Dates are read in the order {fitting}, the only one that fits every file."
        return replace(drafts[0], guesses=[*drafts[0].guesses, guess])


def _draft(enrollments: str, events: Sequence[str], date_order: str | None) -> Draft:
    sample = Sample.of(enrollments, date_order)
    samples = [Sample.of(path, date_order) for path in events]
    time = _checked_time(sample, roles.ENROLLED, date_order)
    unit = roles.guess_unit(sample, time, samples)
    branch = roles.guess_branch(sample, time, unit)
    counts = Column(
        branch.name, read_table(enrollments, columns=[], labels=[branch.name])[0]
    ).counts
    control, customary = roles.guess_control(counts)
    segments = roles.guess_segments(sample, branch, time, unit)
    notes = _Notes([], [])
    notes.guesses.append(
        f"In {enrollments}, the unit is {unit.name!r}, the time of enrollment is {time.name!r}, "
        f"and the branch is {branch.name!r}, with the labels {listing(counts)}."
    )
    _note_control(notes, control, customary)
    _note_columns(notes, sample, segments, time, unit, branch)
    source_keys: set[str] = set()
    metric_keys = set(PERIOD_LISTS)
    logs = [
        _log(each, unit, branch, date_order, notes, source_keys, metric_keys) for each in samples
    ]
    return Draft(
        path=enrollments,
        unit=unit.name,
        time=time.name,
        branch=branch.name,
        branches=list(counts),
        control=control,
        control_is_customary=customary,
        segments=[column.name for column in segments],
        logs=logs,
        date_order=date_order,
        warnings=notes.warnings,
        guesses=notes.guesses,
    )


@dataclass(frozen=True)
class _Notes:
    warnings: list[str]
    guesses: list[str]


def _checked_time(sample: Sample, hint: str, date_order: str | None) -> Column:
    """The column of times, once every row of it has proved to be readable in one way only."""
    time = roles.guess_time(sample, hint)
    next(read_batches(sample.path, columns=[], times=[time.name], date_order=date_order))
    return time


def _note_control(notes: _Notes, control: str, customary: bool) -> None:
    if customary:
        notes.guesses.append(f"The control is {control!r}, going by its name.")
    else:
        notes.warnings.append(
            f"CHECK THE CONTROL: no branch is named like one, so {control!r} is only a guess. "
            "If it is wrong, so is the sign of every effect: change reference_branch."
        )


def _note_columns(notes: _Notes, sample: Sample, segments: list[Column], *taken: Column) -> None:
    if experiments := roles.find_experiments(sample, *taken):
        notes.warnings.append(
            f"CHECK THE ENROLLMENTS: {experiments.name!r} holds {listing(experiments.counts)}. "
            "If those are different experiments, keep the rows of one only."
        )
    if segments:
        notes.guesses.append(
            f"Results are split by {listing(column.name for column in segments)}. "
            "Remove any that was not known before enrollment."
        )
    if unused := [c.name for c in sample.others(*segments, *taken) if roles.has_few_values(c)]:
        notes.guesses.append(
            f"Results are not split by {listing(unused)}. "
            "Add any to segment_columns that the treatment cannot have changed."
        )


def _log(
    sample: Sample,
    enrolled: Column,
    branch: Column,
    date_order: str | None,
    notes: _Notes,
    source_keys: set[str],
    metric_keys: set[str],
) -> Log:
    time = _checked_time(sample, roles.HAPPENED, date_order)
    unit = roles.guess_log_unit(sample, time, enrolled)
    key = _new_key(_stem(sample.path), "events", source_keys)
    rest = [c for c in sample.others(time, unit) if fold_name(c.name) != fold_name(branch.name)]
    metrics = {
        _new_key(
            f"{key} {m.name}" if _key(m.name) in metric_keys else m.name, "metric", metric_keys
        ): m
        for m in propose_metrics(key, rest)
    }
    shared = roles.shared_ids(enrolled, unit)
    notes.guesses.append(
        f"In {sample.path}, the time is {time.name!r} and the unit is {unit.name!r}, which has "
        f"{shared:,} of the {len(enrolled.distinct):,} enrolled ids that were looked at."
    )
    notes.guesses.append(f"Its metrics are {listing(metrics, most=50)}.")
    if lower := [name for name, metric in metrics.items() if metric.lower_is_better]:
        notes.guesses.append(f"Lower is taken to be better for {listing(lower)}.")
    if not shared:
        notes.warnings.append(
            f"CHECK THE IDS: no value of {unit.name!r} in the first rows of {sample.path} "
            f"is an enrolled {enrolled.name!r}. Change client_id_column if either is not the unit, "
            "and check that the enrollments were named first."
        )
    notes.warnings.extend(
        f"A column of {sample.path} has no metric. {error}" for error in stray_words(rest)
    )
    return Log(key, sample.path, unit.name, time.name, metrics)


def _stem(path: str) -> str:
    """The last part of a path that says something, such as `orders` in `orders/*.csv.gz`."""
    stems = (part.partition(".")[0] for part in reversed(Path(path).parts) if "=" not in part)
    return next((stem for stem in stems if _key(stem)), "")


def _key(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[a-z0-9]+", plain.lower()))[:60]


def _new_key(name: str, kind: str, taken: set[str]) -> str:
    """A plain name for the config that is not among those taken, to which it is added."""
    stem = _key(name)
    stem = stem if stem[:1].isalpha() else f"{kind}_{stem}".rstrip("_")
    key, number = stem, 1
    while key in taken:
        number += 1
        key = f"{stem}_{number}"
    taken.add(key)
    return key
