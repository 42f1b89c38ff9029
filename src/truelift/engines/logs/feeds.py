"""The queries that feed a unit table: at most two for each log, whatever the windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from truelift.arrays import Floats
from truelift.engines.cells.job import Cell, Column, Feed
from truelift.engines.logs.ids import without_nan
from truelift.engines.logs.log import Bound, Log, unit_columns
from truelift.engines.logs.relations import keeping_nan
from truelift.errors import QueryError
from truelift.plan.study import Series, Span
from truelift.sql.decompose import Formula, Part

AGGREGATES = {"sum": "SUM", "count": "SUM", "min": "MIN", "max": "MAX"}
GROUPING_BYTES = 300  # a row, for one that keeps its values, such as MEDIAN; it cannot spill


@dataclass(frozen=True)
class Request:
    """Series that read the same rows of one log."""

    log: Log
    bins: tuple[Span, ...]
    spans: tuple[Span, ...]  # the windows that will be asked for
    through: int
    outcomes: bool
    series: Mapping[Series, Bound]

    @property
    def where(self) -> str:
        return self.log.rows(self.bins, self.through, self.outcomes)


@dataclass
class Feeds:
    feeds: list[Feed] = field(default_factory=list)
    formulas: dict[Series, Any] = field(default_factory=dict)

    def add(self, request: Request) -> None:
        quick = {name: b.formula for name, b in request.series.items() if b.formula is not None}
        general = {name: b for name, b in request.series.items() if b.formula is None}
        if quick:
            self._add_rows(request, quick)
        if general:
            self._add_windows(request, general)

    def _add_rows(self, request: Request, formulas: Mapping[Series, Formula]) -> None:
        """Rows with their bin and the input of each part. Equal parts are sent once."""
        log, dialect = request.log, request.log.engine.dialect
        inputs: dict[tuple[str, str | None], int] = {}

        def placed(formula: Formula) -> Any:
            if isinstance(formula, Part):
                key = formula.operation, _input(log, formula)
                return Cell(len(self.feeds), inputs.setdefault(key, len(inputs)))
            return (
                (formula[0], *map(placed, formula[1:])) if isinstance(formula, tuple) else formula
            )

        self.formulas |= {series: placed(formula) for series, formula in formulas.items()}
        by_day = not dialect.aggregates
        day = f"CAST({log.age} - ({request.bins[0][0]}) AS SMALLINT)"
        selected, columns = (
            ["e.tl_slot", f"{day if by_day else log.bin_of(request.bins)} AS tl_bin"],
            [],
        )
        for (operation, sql), index in inputs.items():
            if dialect.aggregates:
                kind = "BIGINT" if operation == "count" else dialect.double
                sql = f"CAST({AGGREGATES[operation]}({sql or 1}) AS {kind})"
            selected += [f"{sql} AS v{index}"] * (sql is not None)
            spans = request.spans if operation == "distinct" else ()
            columns.append(Column(operation, sql and f"v{index}", spans))
        query = (
            f"SELECT {dialect.feed_hint}{', '.join(selected)} "
            f"FROM {log.relation.sql} AS ds {log.join} {request.where}"
        )
        query += " GROUP BY 1, 2" * dialect.aggregates
        self.feeds.append(Feed(query, request.bins, tuple(columns), _most_rows(log), by_day))

    def _add_windows(self, request: Request, series: Mapping[Series, Bound]) -> None:
        """Any other aggregate is computed by the engine, for each unit and window."""
        log = request.log
        members = [
            (at, index, first, last)
            for index, (first, last) in enumerate(request.spans)
            for at, (start, end) in enumerate(request.bins)
            if first <= start and end <= last
        ]
        windows = _values(members, "w", "tl_of, tl_bin, tl_first, tl_last")
        values = [
            f"{_number(log, b.tree, b.kind)} AS v{at}" for at, b in enumerate(series.values())
        ]
        keys = ["e.tl_slot", "w.tl_bin", *unit_columns(*(bound.tree for bound in series.values()))]
        query = (
            f"SELECT {log.engine.dialect.feed_hint}e.tl_slot, w.tl_bin, {', '.join(values)} "
            f"FROM {log.relation.sql} AS ds {log.join} "
            f"JOIN {windows} ON w.tl_of = {log.bin_of(request.bins)} "
            f"{request.where} GROUP BY {', '.join(keys)}"
        )
        columns = [
            Column("value", f"v{at}", empty=_without_rows(log, bound, request.spans))
            for at, bound in enumerate(series.values())
        ]
        self.formulas |= {name: Cell(len(self.feeds), at) for at, name in enumerate(series)}
        rows = _most_rows(log)
        held = 0 if log.engine.dialect.aggregates else rows * len(columns) * GROUPING_BYTES
        self.feeds.append(Feed(query, request.spans, tuple(columns), rows, working_bytes=held))


def _input(log: Log, part: Part) -> str | None:
    if part.input is None:
        return None
    given = keeping_nan(part.input)
    kind = log.type_of(given)
    floats = pa.types.is_floating(kind)
    if part.operation in ("count", "distinct"):
        sql = without_nan(log.render(given), log.engine.dialect) if floats else log.render(given)
        if part.operation == "count":
            return f"CASE WHEN ({sql}) IS NULL THEN 0 ELSE 1 END"
        if floats:
            return f"{sql} + 0"  # makes -0.0 into 0.0
        plain = pa.types.is_integer(kind) or pa.types.is_temporal(kind)
        return sql if plain else f"CAST({sql} AS {log.engine.dialect.text})"
    if not log.engine.dialect.aggregates and (floats or pa.types.is_integer(kind)):
        return log.render(given)
    sql = _number(log, given, kind)
    return without_nan(sql, log.engine.dialect) if floats else sql


def _number(log: Log, tree: exp.Expr, kind: pa.DataType) -> str:
    sql = log.render(tree)
    sql = f"CAST({sql} AS INTEGER)" if pa.types.is_boolean(kind) else sql
    return f"CAST({sql} AS {log.engine.dialect.double})"


def _without_rows(log: Log, bound: Bound, spans: Sequence[Span]) -> Floats:
    """[spans, branches]: what an aggregate gives over no rows."""
    branches = range(len(log.enrolled.roll.branches))
    found = np.full((len(spans), len(branches)), np.nan)
    nothing = f"FROM {log.relation.sql} AS ds {log.any_window} WHERE 1 = 0"
    read = {column.name for column in bound.tree.find_all(exp.Column)}
    cases: dict[tuple[Any, ...], list[tuple[int, int]]] = {}
    for at, (first, last) in enumerate(spans):
        for branch in branches:
            known = {"tl_branch": branch, "tl_first": first, "tl_last": last}
            cases.setdefault(tuple(item for item in known.items() if item[0] in read), []).append(
                (at, branch)
            )
    for case, places in cases.items():
        tree = exp.Paren(this=bound.tree.copy())
        for column in list(tree.find_all(exp.Column)):
            if column.name in dict(case):
                column.replace(exp.Literal.number(dict(case)[column.name]))
            elif column.name.startswith("tl_") and not column.find_ancestor(
                exp.AggFunc, exp.Anonymous, exp.Filter
            ):
                column.replace(exp.Max(this=column.copy()))
        # COUNT(*) makes it one row even if no aggregate is left.
        ((value, _),) = log.engine.fetch(
            f"SELECT {_number(log, tree, bound.kind)}, COUNT(*) {nothing}"
        )
        if value is None and not bound.traits.gaps:
            raise QueryError("It has no value for a unit without rows. Wrap it in COALESCE.")
        found[tuple(np.array(places).T)] = np.nan if value is None else value
    return found


def _values(rows: Sequence[tuple[int, ...]], alias: str, columns: str) -> str:
    return f"(VALUES {', '.join(map(str, rows))}) AS {alias}({columns})"


def _most_rows(log: Log) -> int:
    return sum(log.clock.coverage.rows.values())
