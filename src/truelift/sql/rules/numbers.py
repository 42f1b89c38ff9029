"""Division, rounding and casts."""

from sqlglot import exp

from truelift.sql.calls import dialect_of, is_boolean
from truelift.sql.writer import Replacement, Rules, Writer

_WHOLE = "'^ *[+-]?[0-9]+ *$'"
_NUMBER = "'^ *[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)? *$'"
_FLOAT_TESTS = {
    "duckdb": "TYPEOF({}) IN ('DOUBLE', 'FLOAT')",
    "spark": "TYPEOF({}) IN ('double', 'float')",
    "postgres": "CAST(PG_TYPEOF({}) AS TEXT) IN ('double precision', 'real')",
}
_DECIMAL_TESTS = {"duckdb": "TYPEOF({}) LIKE 'DECIMAL%'", "spark": "TYPEOF({}) LIKE 'decimal%'"}
_TEXT_TESTS = {"duckdb": "TYPEOF({}) = 'VARCHAR'", "spark": "TYPEOF({}) = 'string'"}


def _divisor(node: exp.Binary, writer: Writer) -> str:
    text = writer.operand(node.expression)
    is_constant = node.expression.is_number and node.expression.to_py() != 0
    return text if is_constant else f"NULLIF({text}, 0)"


def _divide(node: exp.Div, writer: Writer) -> Replacement:
    if node.args.get("typed"):
        return writer.spell("typed_quotient", node.this, _divisor(node, writer))
    # Spark would round a quotient of decimals, and PostgreSQL one of integers.
    is_exact = writer.engine == "duckdb"
    top = writer.operand(node.this) if is_exact else writer.spell("double", node.this)
    return f"({top} / {_divisor(node, writer)})"


def _divide_whole(node: exp.IntDiv, writer: Writer) -> Replacement:
    divisor = _divisor(node, writer)
    if dialect_of(node) != "duckdb":
        return writer.spell("whole_quotient", node.this, divisor)
    if writer.engine != "postgres":
        return writer.spell("typed_quotient", node.this, divisor)
    # PostgreSQL sums integers to a NUMERIC with no decimals, so the scale tells what is whole.
    top, both = writer.operand(node.this), f"({writer.operand(node.this)} * {divisor})"
    is_whole = f"NOT {_FLOAT_TESTS['postgres'].format(both)} AND SCALE(CAST({both} AS NUMERIC)) = 0"
    whole = f"DIV(CAST({top} AS NUMERIC), CAST({divisor} AS NUMERIC))"
    return f"CASE WHEN {is_whole} THEN {whole} ELSE {writer.spell('double', top)} / {divisor} END"


def _remainder(node: exp.Mod, writer: Writer) -> Replacement:
    return f"({writer.operand(node.this)} % {_divisor(node, writer)})"


def _extreme(node: exp.Least | exp.Greatest, writer: Writer) -> Replacement:
    """Every engine skips nulls here, and BigQuery does not."""
    values = [writer.operand(value) for value in (node.this, *node.expressions)]
    call = f"{node.key.upper()}({', '.join(values)})" if len(values) > 1 else values[0]
    if dialect_of(node) != "bigquery":
        return call
    return f"CASE WHEN {' AND '.join(f'{value} IS NOT NULL' for value in values)} THEN {call} END"


def _round(node: exp.Round, writer: Writer) -> Replacement:
    """PostgreSQL rounds only a NUMERIC half away from zero, or to decimals."""
    if writer.engine != "postgres" or not writer.is_foreign(node) or node.args.get("truncate"):
        return None
    decimals = writer.operand(node.args.get("decimals") or "0")
    return f"ROUND(CAST({writer.spell('text', node.this)} AS NUMERIC), {decimals})"


def _log(node: exp.Log, writer: Writer) -> Replacement:
    if not writer.is_foreign(node):
        return None
    base, value = (node.this, node.expression) if node.expression else ("10", node.this)
    return f"(LN({writer.spell('double', value)}) / NULLIF(LN({writer.spell('double', base)}), 0))"


def _cast(node: exp.Cast, writer: Writer) -> Replacement:
    if not writer.is_foreign(node):
        return None
    is_safe = isinstance(node, exp.TryCast)
    to_integer = node.to.is_type(*exp.DataType.INTEGER_TYPES)
    if not to_integer and not node.to.is_type(*exp.DataType.REAL_TYPES):
        if is_safe and writer.engine == "postgres" and not node.to.is_type("text", "varchar"):
            raise writer.untranslatable(f"A safe cast to {node.to.sql()}")
        return None
    value, kind = writer.operand(node.this), writer.text(node.to)
    if is_boolean(node.this):
        return f"CAST(CAST({value} AS INT) AS {kind})"
    dialect = dialect_of(node) or ""
    if writer.engine == "postgres":
        return f"CAST({_number_on_postgres(value, dialect, to_integer, is_safe)} AS {kind})"
    return _integer(value, kind, dialect, is_safe, writer) if to_integer else None


def _integer(value: str, kind: str, dialect: str, is_safe: bool, writer: Writer) -> str:
    """BigQuery rounds halves away from zero, Spark cuts, and the others round floats to even."""
    cast = "TRY_CAST" if is_safe else "CAST"
    double = f"TRY_CAST({value} AS DOUBLE)"
    even = "BROUND({})" if writer.engine == "spark" else "ROUND_EVEN({}, 0)"
    of_decimal = "TRUNC({})" if dialect == "spark" else "ROUND({})"
    of_float = even if dialect in ("duckdb", "postgres") else of_decimal
    arms = {
        _FLOAT_TESTS[writer.engine].format(value): f"{cast}({of_float.format(double)} AS {kind})"
    }
    if dialect == "spark" or writer.engine == "spark":
        is_decimal = _DECIMAL_TESTS[writer.engine].format(value)
        arms[is_decimal] = f"{cast}({of_decimal.format(double)} AS {kind})"
    has_point = writer.spell("matches", writer.spell("text", value), "'[.]'")
    is_fraction = f"{_TEXT_TESTS[writer.engine].format(value)} AND {has_point}"
    if dialect == "duckdb":  # only DuckDB reads '1.5' as an integer
        arms[is_fraction] = f"{cast}(ROUND({double}) AS {kind})"
    elif is_safe:
        arms[is_fraction] = "NULL"
    cases = " ".join(f"WHEN {test} THEN {result}" for test, result in arms.items())
    return f"CASE {cases} ELSE {cast}({value} AS {kind}) END"


def _number_on_postgres(value: str, dialect: str, to_integer: bool, is_safe: bool) -> str:
    """By way of text, the one type that PostgreSQL casts booleans and numbers alike to."""
    text = f"CAST({value} AS TEXT)"
    checked = f"CASE WHEN {text} ~ {_NUMBER} THEN {text} END" if is_safe else text
    number = f"CAST({checked} AS NUMERIC)"
    arms = f"WHEN {text} = 'true' THEN 1 WHEN {text} = 'false' THEN 0"
    if to_integer and dialect == "duckdb":
        even = f"CAST(ROUND(CAST({checked} AS DOUBLE PRECISION)) AS BIGINT)"
        arms += f" WHEN {_FLOAT_TESTS['postgres'].format(value)} THEN {even}"
    elif to_integer and is_safe:
        is_text = f"CAST(PG_TYPEOF({value}) AS TEXT) IN ('text', 'character varying', 'unknown')"
        arms += f" WHEN {is_text} AND {text} !~ {_WHOLE} THEN NULL"
    if to_integer and dialect == "spark":
        number = f"TRUNC({number})"
    return f"CASE {arms} ELSE {number} END"


def _bit_count(node: exp.BitwiseCount, writer: Writer) -> Replacement:
    return writer.spell("bit_count", node.this) if writer.is_foreign(node) else None


RULES: Rules = {
    exp.Div: _divide,
    exp.IntDiv: _divide_whole,
    exp.Mod: _remainder,
    exp.Least: _extreme,
    exp.Greatest: _extreme,
    exp.Round: _round,
    exp.Log: _log,
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.BitwiseCount: _bit_count,
}
