"""Unit ids that match across tables, whether each stores them as integers, floats or text."""

from dataclasses import dataclass

import pyarrow as pa

from truelift.engines.logs.relations import Relation
from truelift.engines.protocol import Dialect
from truelift.plan.experiment import Sql

WHOLE_NUMBER = "^-?[0-9]{1,30}$"
PLAIN_NUMBER = "^(0|-?[1-9][0-9]{0,17})$"  # fits 64 bits, with no leading zeros, which may matter
FROM_FLOAT = "^ *-?[0-9]+[.]0 *$"
CASELESS = "@|^[0-9A-Fa-f]{8}-([0-9A-Fa-f]{4}-){3}[0-9A-Fa-f]{12}$"  # e-mail addresses and UUIDs


@dataclass(frozen=True)
class Key:
    sql: str
    numeric: bool
    caseless: bool = False
    untidied: str | None = None  # null in the same rows, and quicker to count

    @classmethod
    def of(cls, relation: Relation, written: Sql) -> "Key":
        dialect = relation.catalog.engine.dialect
        sql, kind = relation.column(written, "client_id_column")
        if pa.types.is_floating(kind):
            return cls(without_nan(sql, dialect), numeric=True)
        if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
            return cls(sql, numeric=True)
        text = dialect.as_text(sql)
        # The tests with LIKE are quick, and spare tidy ids the rest.
        untidy = f"{text} LIKE ' %' OR {text} LIKE '% ' OR {text} LIKE '%.0'"
        from_float = dialect.matches.format(text, dialect.literal(FROM_FLOAT))
        tidy = f"CASE WHEN {from_float} THEN SPLIT_PART(TRIM({text}), '.', 1) ELSE TRIM({text}) END"
        return cls(f"CASE WHEN {untidy} THEN {tidy} ELSE {text} END", False, untidied=text)

    def tidied(self, relation: Relation) -> "Key":
        """For the enrollments: a number, or in lower case, if every id allows that."""
        engine, text = relation.catalog.engine, f"NULLIF({self.sql}, '')"

        def all_match(pattern: str) -> bool:
            matches = engine.dialect.matches.format(text, engine.dialect.literal(pattern))
            return not engine.fetch(
                f"SELECT 1 FROM {relation.sql} AS ds WHERE NOT {matches} LIMIT 1"
            )

        if self.numeric:
            return self
        if all_match(PLAIN_NUMBER):
            return Key(f"CAST({text} AS BIGINT)", numeric=True)
        return Key(f"LOWER({text})", False, True) if all_match(CASELESS) else Key(text, False)

    def equals(self, unit: "Key", dialect: Dialect) -> str:
        """Whether a log's id is that of an enrolled unit."""
        if self.numeric != unit.numeric:
            return f"{self._as_number(dialect)} = {unit._as_number(dialect)}"
        return f"LOWER({self.sql}) = {unit.sql}" if unit.caseless else f"{self.sql} = {unit.sql}"

    def _as_number(self, dialect: Dialect) -> str:
        if self.numeric:
            return self.sql
        whole = dialect.matches.format(self.sql, dialect.literal(WHOLE_NUMBER))
        return f"CASE WHEN {whole} THEN CAST({self.sql} AS DECIMAL(38, 0)) END"


def without_nan(sql: str, dialect: Dialect) -> str:
    """NaN equals itself on every engine."""
    return f"NULLIF(CAST({sql} AS {dialect.double}), CAST('NaN' AS {dialect.double}))"
