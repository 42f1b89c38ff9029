import time

import pytest

from truelift.errors import InputError
from truelift.plan.experiment import Sql
from truelift.sql.guard import WriteError
from truelift.sql.parse import parse_expression, parse_rows
from truelift.sql.render import render

STATEMENTS = [
    "DROP TABLE t",
    "delete from t",
    "INSERT INTO t VALUES (1)",
    "UPDATE t SET a = 1",
    "CREATE OR REPLACE TABLE t AS SELECT 1",
    "COPY (SELECT 1) TO 'out.csv'",
    "COPY t TO 'out.csv'",
    "ATTACH 'other.db'",
    "INSTALL httpfs",
    "FORCE INSTALL httpfs",
    "LOAD httpfs",
    "SET threads = 1",
    "PRAGMA version",
    "CALL dbgen(sf = 1)",
    "EXPORT DATABASE 'folder'",
    "EXPLAIN ANALYZE DELETE FROM t",
]


@pytest.mark.parametrize("statement", STATEMENTS)
@pytest.mark.parametrize("parse", [parse_expression, parse_rows])
def test_statements_that_write_are_refused_wherever_they_stand(parse, statement):
    for dialect in ("duckdb", "bigquery", "postgres", "spark"):
        for shape in ("{}", "({})", "x; {}", "x) ; /* a */ {}; --", "(WITH a AS ({}) SELECT 1)"):
            with pytest.raises(WriteError, match="may only read"):
                parse(Sql(shape.format(statement), dialect))


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("duckdb", "query('SELECT 1')"),
        ("duckdb", "system.main.\"QUERY\"('SELECT 1')"),
        ("duckdb", "(SELECT * FROM json_execute_serialized_sql('{}'))"),
        ("duckdb", "checkpoint()"),
        ("duckdb", "enable_logging()"),
        ("duckdb", "truncate_duckdb_logs()"),
        ("duckdb", "(SELECT 's'.nextval())"),
        ("duckdb", "t; CHECKPOINT"),
        ("duckdb", "WITH a AS (SELECT 1) DELETE FROM t"),
        ("postgres", "SELECT * INTO other FROM t"),
        ("postgres", "SELECT * FROM t FOR UPDATE"),
        ("postgres", "SELECT pg_catalog.set_config('a', 'b', false)"),
        ("postgres", "SELECT lo_export(1, 'file')"),
        ("postgres", "SELECT query_to_xml('SELECT 1', true, true, '')"),
        ("spark", "SELECT java_method('java.lang.Math', 'abs', 1)"),
        ("spark", "SELECT reflect('java.lang.Math', 'abs', 1)"),
    ],
)
def test_side_effects_inside_a_query_are_refused(dialect, text):
    with pytest.raises(WriteError):
        parse_rows(Sql(text, dialect))


@pytest.mark.parametrize(
    "text",
    [
        "SUM(load)",
        "call > 0",
        "SUM(CAST(copy AS INT))",
        "COUNT_IF(comment IS NULL OR (import AND export))",
        "COUNT_IF(a = '; DROP TABLE t') -- ; DELETE FROM t",
        'SUM("drop table")',
        "SUM(LENGTH(REPLACE(a, 'b', 'c')));",
    ],
)
def test_columns_and_text_that_resemble_statements_pass(text):
    assert render(parse_expression(Sql(text)), "duckdb")


@pytest.mark.parametrize("shape", ["EXTRACT({} FROM d)", "a COLLATE {}"])
def test_a_string_cannot_become_sql(shape):
    with pytest.raises(InputError, match="not a keyword"):
        parse_expression(Sql(shape.format("'day FROM d); DROP TABLE t; --'")))


@pytest.mark.parametrize("text", ["", "SUM(", "a, b", "a FROM t", "a; b", "'open", "DATE_DIFF()"])
def test_what_is_not_one_expression_is_an_input_error(text):
    with pytest.raises(InputError):
        parse_expression(Sql(text, "bigquery"))


def nested(call, depth):
    text = "x"
    for _ in range(depth):
        text = call.format(text)
    return text


@pytest.mark.parametrize(
    "text",
    [
        "x" * 300_000,
        nested("({})", 5000),
        " + ".join("x" * 5000),
        "NOT " * 5000 + "x",
        nested("CASE WHEN a THEN {} END", 2000),
        nested("CAST({} AS INT64)", 30),
        nested("mozfun.map.get_key({}, 'a')", 30),
        nested("LEAST({}, 1)", 30),
    ],
    ids=lambda text: text[:20],
)
def test_huge_or_deep_sql_is_refused_quickly(text):
    started = time.process_time()
    with pytest.raises(InputError, match=r"longer|too deeply|too large"):
        render(parse_expression(Sql(text, "bigquery")), "duckdb")
    assert time.process_time() - started < 2


def test_long_sums_and_conditions_are_within_the_limits():
    for joiner in (" + ", " OR ", " / "):
        text = joiner.join(f"c{index}" for index in range(300))
        assert "c299" in render(parse_expression(Sql(f"SUM({text})")), "postgres")
