"""The enrollment log as one row for each unit, and an account of the rows left out."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from sqlglot import exp

from truelift.engines.logs.clock import Clock
from truelift.engines.logs.ids import Key
from truelift.engines.logs.relations import Catalog, Relation
from truelift.engines.protocol import Engine
from truelift.errors import InputError
from truelift.plan.census import Roll
from truelift.plan.experiment import Enrollments, Experiment, Sql
from truelift.plan.study import MISSING_LABEL, MOST_SEGMENTS
from truelift.plan.windows import date_text, day_number
from truelift.reading.labels import MOST_BRANCHES, Branches, label_text
from truelift.summaries.intake import NO_BRANCH, NO_ID, SEVERAL_BRANCHES, Intake

OUTSIDE = "enrolled outside the experiment's dates"
FATES = ("used", NO_BRANCH, NO_ID, "no date", OUTSIDE, SEVERAL_BRANCHES, "a repeated enrollment")
USED, _NO_BRANCH, _NO_ID, _NO_DATE, _OUTSIDE, _SEVERAL, _REPEATED = range(len(FATES))
FAR = 10**7  # days; stands for no limit


@dataclass(frozen=True)
class Enrolled:
    """`units` has tl_slot, tl_id, tl_branch, tl_day, and the columns named here."""

    units: str
    roll: Roll
    key: Key
    timestamps: bool  # tl_instant
    exposure: bool  # tl_exposed
    attributes: Mapping[str, tuple[str, Mapping[str | None, int]]]  # as in `Job`
    extras: Mapping[str, str]  # other columns that metrics read, by their name in lower case


def enroll(
    catalog: Catalog,
    experiment: Experiment,
    log: Enrollments,
    horizon: int | None,
    read: Collection[str],
) -> Enrolled:
    """`read` has the columns that expressions take from `e`."""
    engine = catalog.engine
    labels = [log.branch_column, *map(Sql, (*log.segment_columns, *log.other_id_columns))]
    relation = catalog.open(
        log.source, labels, filter(None, [log.exposure_column]), None if read else set()
    )
    if relation.computed:
        relation = replace(relation, sql=catalog.keep(f"SELECT * FROM {relation.sql} AS ds"))
    options = [log.source.id_column, *map(Sql, log.other_id_columns)]
    key = Key.of(relation, next((o for o in options if relation.find(o.text)), options[0])).tidied(
        relation
    )
    clock = Clock.of(
        relation, log.source.time_column, "enrollment_date_column", experiment.timezone
    )
    if not clock.coverage.rows:
        raise InputError(
            "The enrollments have no rows with a date. Check the file and its columns."
        )
    start = day_number(experiment.start_date) if experiment.start_date else clock.coverage.first
    until = FAR if horizon is None else horizon
    last = FAR if experiment.enrollment_period is None else start + experiment.enrollment_period

    label, floats = _text(relation, log.branch_column, "branch_column")
    branches, code = _branches(
        relation, experiment, label, floats, f"{clock.day} BETWEEN {start} AND {min(last, until)}"
    )
    if branches is None:
        raise InputError(
            f"No unit enrolled in the experiment's dates: the enrollments run from "
            f"{date_text(clock.coverage.first)} to {date_text(clock.coverage.last)}. "
            "Check start_date, enrollment_period, end_date and the as-of date."
        )
    texts = {name: _text(relation, Sql(name), "segment_columns") for name in log.segment_columns}
    extras = {name: found for name in sorted(read) if (found := relation.find(name))}
    carried = {
        **({"tl_instant": clock.instant} if clock.instant else {}),
        **{f"tl_a{at}": sql for at, (sql, _) in enumerate(texts.values())},
        **{
            f"tl_e{at}": catalog.render(relation.bind(exp.column(name, quoted=True), {}))
            for at, name in enumerate(extras.values())
        },
    }
    columns = {
        "tl_id": key.sql,
        "tl_branch": code,
        "tl_day": f"CAST({clock.day} AS INTEGER)",
        **carried,
    }
    columns["tl_unlabelled"] = f"COALESCE(TRIM({label}), '') = ''"
    if log.exposure_column:
        seen = Clock.of(
            relation, log.exposure_column, "exposure_date_column", experiment.timezone
        ).day
        columns["tl_exposed"] = (
            f"CASE WHEN {seen} BETWEEN {clock.day} AND {until} THEN 1 ELSE 0 END"
        )
    rows = (
        f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in columns.items())} "
        f"FROM {relation.sql} AS ds"
    )
    ties = {name: name for name in carried}
    for at, name in enumerate(extras.values()):
        kind = relation.schema.field(name).type
        if not (pa.types.is_primitive(kind) or pa.types.is_decimal(kind)):
            ties[f"tl_e{at}"] = engine.dialect.as_text(f"tl_e{at}")
    judged = _judged(catalog, rows, ties, bool(log.exposure_column), (start, last, until))

    kept = ["tl_id", "tl_branch", "tl_day", *carried, *["tl_exposed"] * bool(log.exposure_column)]
    units = catalog.keep(
        f"SELECT {engine.dialect.slot} AS tl_slot, {', '.join(kept)} "
        f"FROM {judged} AS r WHERE tl_fate = {USED}"
    )
    levels = {
        name: _levels(engine, units, name, f"tl_a{at}", floats)
        for at, (name, (_, floats)) in enumerate(texts.items())
    }
    return Enrolled(
        units,
        _roll(engine, judged, branches, start, {name: found[0] for name, found in levels.items()}),
        replace(key, sql="e.tl_id"),
        clock.instant is not None,
        bool(log.exposure_column),
        {name: (f"tl_a{at}", found[1]) for at, (name, found) in enumerate(levels.items())},
        {name.lower(): f"tl_e{at}" for at, name in enumerate(extras)},
    )


def _text(relation: Relation, written: Sql, key: str) -> tuple[str, bool]:
    """A column as text, and whether it held floats."""
    sql, kind = relation.column(written, key)
    return relation.catalog.engine.dialect.as_text(sql), pa.types.is_floating(kind)


def _value(text: str | None, floats: bool) -> object:
    return float(text) if floats and text else text


def _branches(
    relation: Relation, experiment: Experiment, label: str, floats: bool, in_dates: str
) -> tuple[Branches | None, str]:
    """The branches that units enrolled in, and SQL for a row's code."""
    engine = relation.catalog.engine
    found = engine.fetch(
        f"SELECT {label}, COUNT(*) FROM {relation.sql} AS ds WHERE {in_dates} "
        f"GROUP BY 1 LIMIT {20 * MOST_BRANCHES}"
    )
    if not found:
        return None, ""
    values, counts = [_value(text, floats) for text, _ in found], [count for _, count in found]
    branches = Branches.of(values, lambda: counts, experiment.reference_branch, experiment.ratios)
    cases = sorted(
        f"WHEN {engine.dialect.literal(text)} THEN {code}"
        for (text, _), code in zip(found, branches.codes, strict=True)
        if code >= 0
    )
    return branches, f"CAST(CASE {label} {' '.join(cases)} ELSE -1 END AS SMALLINT)"


def _judged(
    catalog: Catalog,
    rows: str,
    carried: dict[str, str],
    exposure: bool,
    dates: tuple[int, int, int],
) -> str:
    """The rows, each with its fate. A unit's first row counts; `carried` has what breaks ties."""
    start, last, until = dates
    alone = (
        f"(SELECT r.*, CASE WHEN tl_unlabelled THEN {_NO_BRANCH} WHEN tl_id IS NULL THEN {_NO_ID} "
        f"WHEN tl_day IS NULL THEN {_NO_DATE} WHEN tl_day NOT BETWEEN "
        f"{start} AND {until} THEN {_OUTSIDE} "
        f"WHEN tl_branch < 0 THEN {_OUTSIDE} ELSE {USED} END AS tl_alone FROM ({rows}) AS r)"
    )
    ((repeats,),) = catalog.engine.fetch(
        f"SELECT COUNT(tl_id) - COUNT(DISTINCT tl_id) FROM ({rows}) AS r"
    )
    unit = "PARTITION BY tl_id, tl_alone"
    order = ", ".join(f"{name} NULLS LAST" for name in ("tl_day", *carried.values()))
    among_others = (
        f"WHEN MIN(tl_day) OVER ({unit}) > {last} THEN {_OUTSIDE} "
        f"WHEN MIN(tl_branch) OVER ({unit}) < MAX(tl_branch) OVER ({unit}) THEN {_SEVERAL} "
        f"WHEN ROW_NUMBER() OVER ({unit} ORDER BY {order}) > 1 THEN {_REPEATED}"
        if repeats
        else f"WHEN tl_day > {last} THEN {_OUTSIDE}"
    )
    exposed = f"MAX(tl_exposed) OVER ({unit})" if repeats else "tl_exposed"
    columns = ["tl_id", "tl_branch", "tl_day", *carried, *[f"{exposed} AS tl_exposed"] * exposure]
    fate = f"CASE WHEN tl_alone <> {USED} THEN tl_alone {among_others} ELSE {USED} END"
    judged = f"SELECT {', '.join(columns)}, {fate} AS tl_fate FROM {alone} AS r"
    return catalog.keep(judged) if repeats else f"({judged})"


def _levels(
    engine: Engine, units: str, name: str, column: str, floats: bool
) -> tuple[dict[str, int], dict[str | None, int]]:
    """An attribute's count of units by label, and the code of each text."""
    found = engine.fetch(
        f"SELECT {column}, COUNT(*) FROM {units} AS e GROUP BY 1 LIMIT {MOST_SEGMENTS + 1}"
    )
    if len(found) > MOST_SEGMENTS:
        raise InputError(
            f"The segment column {name!r} has more than {MOST_SEGMENTS} values. Group them, or "
            "leave it out of segment_columns."
        )
    labels = {text: label_text(_value(text, floats)) or MISSING_LABEL for text, _ in found}
    counts = dict.fromkeys(sorted(labels.values()), 0)
    for text, count in found:
        counts[labels[text]] += count
    return counts, {text: list(counts).index(label) for text, label in labels.items()}


def _roll(
    engine: Engine,
    judged: str,
    branches: Branches,
    start: int,
    attributes: dict[str, dict[str, int]],
) -> Roll:
    found = engine.fetch(
        f"SELECT tl_fate, tl_branch, CASE WHEN tl_fate = {USED} THEN tl_day END, COUNT(*) "
        f"FROM {judged} AS r GROUP BY 1, 2, 3"
    )
    dates = sorted({day for fate, _, day, _ in found if fate == USED})
    places = {day: at for at, day in enumerate(dates)}
    counts = np.zeros((len(dates), len(branches.labels)), np.int64)
    fates = np.zeros((len(FATES), len(branches.labels)), np.int64)
    unassigned: Counter[str] = Counter()
    for fate, branch, day, count in sorted(found, key=lambda row: row[0]):
        if branch < 0:
            unassigned[FATES[fate]] += count
            continue
        fates[fate, branch] += count
        if fate == USED:
            counts[places[day], branch] = count
    if not dates:
        reasons = ", ".join(
            f"{why} ({n:,})" for why, n in zip(FATES, fates.sum(axis=1), strict=True) if n
        )
        raise InputError(
            f"Every enrollment row was left out: {reasons}. Check the id and branch columns."
        )
    conflicted = 0
    if fates[_SEVERAL].any():
        ((conflicted,),) = engine.fetch(
            f"SELECT COUNT(DISTINCT tl_id) FROM {judged} AS r WHERE tl_fate = {_SEVERAL}"
        )
    left_out = dict(zip(FATES[1:], fates[1:], strict=True))
    intake = Intake("enrollment rows", fates.sum(axis=0), unassigned, left_out, conflicted)
    return Roll(
        branches.labels,
        branches.ratios,
        start,
        np.array(dates),
        counts,
        attributes,
        intake,
        branches.notes,
    )
