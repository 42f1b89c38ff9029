"""One event log joined to the units, and the expressions over it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from sqlglot import exp

from truelift.engines.logs.clock import Clock
from truelift.engines.logs.enrollment import Enrolled
from truelift.engines.logs.ids import Key
from truelift.engines.logs.relations import Relation
from truelift.engines.protocol import Engine
from truelift.errors import QueryError
from truelift.plan.census import Traits
from truelift.plan.experiment import Source
from truelift.plan.study import Span
from truelift.sql.decompose import (
    Formula,
    NotDecomposableError,
    aggregates,
    decompose,
    is_aggregate,
    never_null,
)
from truelift.sql.parse import parse_expression
from truelift.sql.render import table_names

ID_NAMES = ("analysis_id", "client_id", "profile_group_id")
WINDOW_NAMES = {"analysis_window_start": "tl_first", "analysis_window_end": "tl_last"}
BUILT_IN = frozenset({*ID_NAMES, *WINDOW_NAMES, "branch", "enrollment_date"})


@dataclass(frozen=True)
class Bound:
    """An aggregate that the engine has accepted."""

    tree: exp.Expr
    formula: Formula | None  # None where the engine must aggregate each window itself
    kind: pa.DataType
    traits: Traits


@dataclass(frozen=True)
class Log:
    source: Source
    relation: Relation
    key: Key
    clock: Clock
    enrolled: Enrolled

    @property
    def engine(self) -> Engine:
        return self.relation.catalog.engine

    @property
    def age(self) -> str:
        return f"({self.clock.day} - e.tl_day)"

    @property
    def join(self) -> str:
        match = self.key.equals(self.enrolled.key, self.engine.dialect)
        return f"JOIN {self.enrolled.units} AS e ON {match}"

    @property
    def any_window(self) -> str:
        """The joins under which expressions are bound."""
        return f"{self.join} CROSS JOIN (SELECT 0 AS tl_first, 0 AS tl_last) AS w"

    def render(self, tree: exp.Expr) -> str:
        return self.relation.catalog.render(tree)

    def type_of(self, tree: exp.Expr, tail: str = "") -> pa.DataType:
        return self.relation.types([self.render(tree)], f"{self.any_window} {tail}")[0]

    def bind(self, written: exp.Expr) -> Bound:
        tree = self.relation.bind(written, self._enrollment_columns)
        if not any(aggregates(tree)) and not tree.find(exp.Anonymous, exp.Query):
            raise QueryError(
                "It is not an aggregate over a unit's rows. Wrap it in one, such as SUM(...)."
            )
        self._refuse_text(tree)
        kind = self.type_of(tree, group_by(tree))
        if not is_number(kind):
            raise QueryError(f"It gives {kind}, but a metric must be a number or true/false.")
        keys = {column.name for column in tree.find_all(exp.Column)}
        outer = [node for node in tree.walk(prune=is_aggregate) if not is_aggregate(node)]
        if any(
            isinstance(node, exp.Column) and node.name in self.enrolled.extras.values()
            for node in outer
        ):
            raise QueryError(
                "It reads a column of the enrollments outside its aggregates, so a unit without "
                "rows would have no value. Move it inside, as in SUM(amount / e.weight)."
            )
        # Decimals add up exactly, which floats would spoil for a threshold or a divisor.
        exact = any(isinstance(node, exp.Predicate | exp.Nullif | exp.Div) for node in outer)
        # An engine rounds 0.3 to 32 bits before it compares that with such a float.
        fraction = any(node.is_number and not node.is_int for node in outer)

        def adds_as_float(node: exp.Expr) -> bool:
            found = self.type_of(node)
            rounded = pa.types.is_decimal(found) or (fraction and found == pa.float32())
            return is_number(found) and not (exact and rounded)

        formula = None
        if not keys & set(WINDOW_NAMES.values()):
            with suppress(NotDecomposableError):
                formula = decompose(
                    tree, adds_as_float, distinct=not self.engine.dialect.aggregates
                )
        whole = _is_whole(kind) or (pa.types.is_decimal(kind) and self._sums_are_whole(tree))
        gaps = not never_null(tree) or (formula is None and not whole)
        timeless = keys & {"tl_branch", *self.enrolled.extras.values()} or table_names(tree)
        return Bound(tree, formula, kind, Traits(gaps, whole, has_history=not timeless))

    def rows(self, bins: Sequence[Span], through: int, outcomes: bool) -> str:
        """The FROM and WHERE of the rows in some bins, up to a date.

        Outcomes begin at the instant of enrollment, and on day 0 may need the experiment's tag.
        """
        dates, first, last = self.enrolled.roll.dates, bins[0][0], bins[-1][1]
        tests = [
            self.clock.between(int(dates[0]) + first, min(int(dates[-1]) + last, through)),
            f"{self.age} BETWEEN {first} AND {last}",
        ]
        if self.clock.coverage.last > through:
            tests.append(f"{self.clock.day} <= {through}")
        if outcomes and self.clock.instant and self.enrolled.timestamps:
            tests.append(f"({self.age} <> 0 OR {self.clock.instant} >= e.tl_instant)")
        if outcomes and self.source.day0_condition:
            tag = self.relation.bind(
                parse_expression(self.source.day0_condition), self._enrollment_columns
            )
            tests.append(f"({self.age} <> 0 OR {self.render(tag)})")
        return f"WHERE {' AND '.join(tests)}"

    def bin_of(self, bins: Sequence[Span]) -> str:
        """SQL for the index of a row's bin. Bins adjoin, and any wider than a day come first."""
        wide = [span for span in bins if span[0] < span[1]]
        cases = [f"WHEN {self.age} >= {span[0]} THEN {at}" for at, span in enumerate(wide)][::-1]
        if len(wide) < len(bins):
            first_day = bins[len(wide)][0]
            cases.insert(
                0, f"WHEN {self.age} >= {first_day} THEN {self.age} + {len(wide) - first_day}"
            )
        return f"CAST(CASE {' '.join(cases)} END AS SMALLINT)"

    def _sums_are_whole(self, tree: exp.Expr) -> bool:
        """PostgreSQL gives a sum of large integers the same type as any decimal."""

        def narrowed(node: exp.Expr) -> exp.Expr:
            call = node.this if isinstance(node, exp.Filter) else node
            if not isinstance(call, exp.Sum | exp.Min | exp.Max):
                return node
            value = call.this.expressions[0] if isinstance(call.this, exp.Distinct) else call.this
            return exp.cast(node, "bigint") if _is_whole(self.type_of(value)) else node

        if tree.find(exp.Div, exp.Query, exp.Window):
            return False
        return _is_whole(self.type_of(tree.transform(narrowed), group_by(tree)))

    def _refuse_text(self, tree: exp.Expr) -> None:
        for call in tree.find_all(exp.Sum, exp.Avg):
            name = self.relation.find(call.this.name) if isinstance(call.this, exp.Column) else None
            if name and self.relation.schema.field(name).type in (pa.string(), pa.large_string()):
                column = self.render(call.this)
                number = self.engine.dialect.literal(
                    "^ *[-+]?[0-9]*[.]?[0-9]*([eE][-+]?[0-9]+)? *$"
                )
                odd = f"NOT {self.engine.dialect.matches.format(column, number)}"
                found = self.engine.fetch(
                    f"SELECT {column} FROM {self.relation.sql} AS ds WHERE {odd} LIMIT 1"
                )
                example = f", such as {found[0][0][:40]!r}" if found else ""
                raise QueryError(
                    f"The column {name!r} holds text{example}, so it cannot be added up. Correct "
                    "the data, or use TRY_CAST to read what is not a number as missing."
                )

    @cached_property
    def _enrollment_columns(self) -> Mapping[str, exp.Expr]:
        """What `e.<name>` stands for."""
        branch = exp.Case(this=exp.column("tl_branch", "e"))
        for code, label in enumerate(self.enrolled.roll.branches):
            branch = branch.when(exp.Literal.number(code), exp.Literal.string(label))
        epoch = exp.cast(exp.Literal.string("1970-01-01"), "date")
        return {
            **{name: exp.column(column, "e") for name, column in self.enrolled.extras.items()},
            **dict.fromkeys(ID_NAMES, exp.column("tl_id", "e")),
            **{name: exp.column(column, "w") for name, column in WINDOW_NAMES.items()},
            "branch": branch,
            "enrollment_date": exp.paren(epoch + exp.column("tl_day", "e")),
        }


def unit_columns(*trees: exp.Expr) -> list[str]:
    """The columns of the unit and the window that some trees read."""
    columns = (column for tree in trees for column in tree.find_all(exp.Column))
    return sorted(
        {f"{c.table}.{c.name}" for c in columns if c.table in "ew" and c.name.startswith("tl_")}
    )


def group_by(tree: exp.Expr) -> str:
    return f"GROUP BY {', '.join(['e.tl_slot', *unit_columns(tree)])}"


def _is_whole(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and not kind.scale))


def is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(kind) for test in tests)
