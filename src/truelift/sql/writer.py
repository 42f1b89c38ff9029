"""Writes parts of a tree as text for one engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import ErrorLevel, exp
from sqlglot.errors import UnsupportedError

from truelift.errors import InputError
from truelift.sql.calls import dialect_of, operand
from truelift.sql.spellings import spell

ENGINE_NAMES = {"duckdb": "DuckDB", "spark": "Spark", "postgres": "PostgreSQL"}
_MAX_ARGUMENT = 500_000


class UntranslatableError(InputError):
    """Valid SQL that has no equal on an engine."""


@dataclass(frozen=True)
class Writer:
    engine: str

    def text(self, node: exp.Expr) -> str:
        try:
            return node.sql(self.engine, unsupported_level=ErrorLevel.RAISE)
        except UnsupportedError as error:
            raise self.untranslatable(f"This SQL ({str(error)[:200].rstrip('.')})") from None

    def operand(self, node: exp.Expr | str) -> str:
        """Text that an operator beside it cannot split."""
        if isinstance(node, str):
            return node
        text = self.text(operand(node.copy()))
        if len(text) > _MAX_ARGUMENT:
            raise InputError("The SQL grows too large when it is translated. Simplify it.")
        return text

    def spell(self, name: str, *arguments: exp.Expr | str) -> str:
        text = spell(name, self.engine, *map(self.operand, arguments))
        if text is None:
            raise self.untranslatable(f"A whole {name}")
        return text

    def is_foreign(self, node: exp.Expr) -> bool:
        return dialect_of(node) not in (None, self.engine)

    def untranslatable(self, what: str) -> InputError:
        return UntranslatableError(
            f"{what} cannot be translated for {ENGINE_NAMES[self.engine]}. Write it another way,"
            f' or in that engine\'s own SQL with sql_dialect = "{self.engine}".'
        )


# A rule gives a node's replacement, as a tree or as finished text, or None to leave it.
Replacement = exp.Expr | str | None
Rules = Mapping[type[exp.Expr], Callable[[Any, Writer], Replacement]]
