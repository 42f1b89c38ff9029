"""Unit ids that match across tables, whether each stores them as integers, floats or text."""

from dataclasses import dataclass

import pyarrow as pa

from truelift.engines.logs.relations import Relation
from truelift.engines.protocol import Dialect
from truelift.plan.experiment import Sql

WHOLE_NUMBER = "^ *-?[0-9]{1,18}([.]0*)? *$"
PLAIN_NUMBER = "^ *(0|-?[1-9][0-9]{0,17})([.]0*)? *$"  # no leading zeros, which may matter


@dataclass(frozen=True)
class Key:
    sql: str
    numeric: bool

    @classmethod
    def of(cls, relation: Relation, written: Sql) -> "Key":
        dialect = relation.catalog.engine.dialect
        sql, kind = relation.column(written, "client_id_column")
        if pa.types.is_floating(kind):
            return cls(without_nan(sql, dialect), numeric=True)
        if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
            return cls(sql, numeric=True)
        return cls(dialect.as_text(sql), numeric=False)

    def tidied(self, relation: Relation) -> "Key":
        """For the enrollments: a number if every id is plainly one, or else trimmed text."""
        if self.numeric:
            return self
        engine = relation.catalog.engine
        text = f"NULLIF(TRIM({self.sql}), '')"
        plain = engine.dialect.matches.format(text, engine.dialect.literal(PLAIN_NUMBER))
        if engine.fetch(f"SELECT 1 FROM {relation.sql} AS ds WHERE NOT {plain} LIMIT 1"):
            return Key(text, numeric=False)
        return Key(self._as_number(engine.dialect), numeric=True)

    def equals(self, other: "Key", dialect: Dialect) -> str:
        if self.numeric == other.numeric:
            return f"{self.sql} = {other.sql}"
        return f"{self._as_number(dialect)} = {other._as_number(dialect)}"

    def _as_number(self, dialect: Dialect) -> str:
        if self.numeric:
            return self.sql
        whole = dialect.matches.format(self.sql, dialect.literal(WHOLE_NUMBER))
        return f"CASE WHEN {whole} THEN CAST(SPLIT_PART(TRIM({self.sql}), '.', 1) AS BIGINT) END"


def without_nan(sql: str, dialect: Dialect) -> str:
    """NaN equals itself on every engine."""
    return f"NULLIF(CAST({sql} AS {dialect.double}), CAST('NaN' AS {dialect.double}))"
