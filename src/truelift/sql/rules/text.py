"""Substrings, patterns and JSON."""

from sqlglot import exp

from truelift.sql.calls import dialect_of
from truelift.sql.writer import Replacement, Rules, Writer


def _substring(node: exp.Substring, writer: Writer) -> Replacement:
    """BigQuery and Spark read position 0 as 1, and only PostgreSQL cannot count from the end."""
    if not writer.is_foreign(node) or not node.args.get("start"):
        return None
    value, start = writer.operand(node.this), writer.operand(node.args["start"])
    length = node.args.get("length")
    if dialect_of(node) == "postgres":
        position = start
    else:
        at_zero = 0 if dialect_of(node) == "duckdb" else 1
        position = f"CASE WHEN {start} < 0 THEN LENGTH({value}) + 1 + {start}"
        position += f" WHEN {start} = 0 THEN {at_zero} ELSE {start} END"
    if dialect_of(node) == "bigquery":
        position = f"GREATEST({position}, 1)"
    first = f"CAST(GREATEST({position}, 1) AS INT)"
    if length is None:
        return f"SUBSTR({value}, {first})"
    count = f"GREATEST({writer.operand(length)} + LEAST({position}, 1) - 1, 0)"
    return f"SUBSTR({value}, {first}, CAST({count} AS INT))"


def _like(node: exp.Like, writer: Writer) -> Replacement:
    """A backslash escapes everywhere but in DuckDB."""
    pattern = node.expression
    if (
        isinstance(node.parent, exp.Escape)
        or not writer.is_foreign(node)
        or "\\" not in pattern.name
    ):
        return None
    if writer.engine == "duckdb":
        return exp.Escape(this=node, expression=exp.Literal.string("\\"))
    if dialect_of(node) == "duckdb" and pattern.is_string:
        pattern.set("this", pattern.name.replace("\\", "\\\\"))
    return None


def _regexp_extract(node: exp.RegexpExtract, writer: Writer) -> Replacement:
    """With no match BigQuery gives null, and DuckDB and Spark give empty text."""
    if not writer.is_foreign(node) or node.args.get("position") or node.args.get("parameters"):
        return None
    text = writer.spell("captured", node.this, node.expression, node.args.get("group") or "0")
    if dialect_of(node) == "bigquery":
        return text
    return f"CASE WHEN {writer.operand(node.this)} IS NOT NULL THEN COALESCE({text}, '') END"


def _regexp_replace(node: exp.RegexpReplace, writer: Writer) -> Replacement:
    """Spark replaces every match, and writes groups as `$1`."""
    if writer.engine == "spark" and writer.is_foreign(node):
        flags, replacement = node.args.get("modifiers"), node.args["replacement"]
        replaces_all = dialect_of(node) == "bigquery" or (flags and flags.name == "g")
        if not (replaces_all and replacement.is_string) or set(replacement.name) & set("\\$"):
            raise writer.untranslatable("This use of REGEXP_REPLACE")
        node.set("modifiers", None)
    return None


def _split(node: exp.Split, writer: Writer) -> Replacement:
    if writer.engine == "postgres":
        return writer.spell("split", node.this, node.expression)
    return None


def _contains(node: exp.Contains, writer: Writer) -> Replacement:
    if writer.engine == "postgres":
        return f"(STRPOS({writer.operand(node.this)}, {writer.operand(node.expression)}) > 0)"
    return None


def _json(node: exp.JSONExtract | exp.JSONExtractScalar, writer: Writer) -> Replacement:
    if not writer.is_foreign(node):
        return None
    if writer.engine == "postgres":  # its functions do not take JSON held as text
        node.set("this", exp.Cast(this=node.this, to=exp.DataType.build("json")))
    elif writer.engine == "duckdb" and dialect_of(node) == "bigquery":
        value = writer.operand(node.this)  # BigQuery gives null for text that is not JSON
        node.set("this", exp.Var(this=f"CASE WHEN JSON_VALID({value}) THEN {value} END"))
        return f"({writer.text(node)})"
    return None


def _safe(node: exp.SafeFunc, writer: Writer) -> Replacement:
    """BigQuery's SAFE. prefix."""
    if writer.engine == "duckdb":
        return f"TRY({writer.text(node.this)})"
    raise writer.untranslatable("The SAFE. prefix")


RULES: Rules = {
    exp.Substring: _substring,
    exp.Like: _like,
    exp.RegexpExtract: _regexp_extract,
    exp.RegexpReplace: _regexp_replace,
    exp.Split: _split,
    exp.Contains: _contains,
    exp.JSONExtract: _json,
    exp.JSONExtractScalar: _json,
    exp.SafeFunc: _safe,
}
