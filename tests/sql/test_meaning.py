import duckdb
import pytest
import sql_cases
import sqlglot

from truelift.errors import InputError
from truelift.plan.experiment import Sql
from truelift.sql.parse import parse_expression, parse_rows
from truelift.sql.render import render, table_names

exp = sqlglot.exp


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as opened:
        opened.execute("SET TimeZone = 'UTC'")
        for statement in sql_cases.SETUP["duckdb"]:
            opened.execute(statement)
        yield opened


@pytest.mark.parametrize("case", sql_cases.CASES, ids=str)
def test_value_on_duckdb(case, connection):
    (value,) = connection.execute(sql_cases.query(case, "duckdb")).fetchone()
    assert sql_cases.agrees(value, case.expected), value


def rows(connection, text, dialect="bigquery"):
    source = render(parse_rows(Sql(text, dialect)), "duckdb", {"My-Project.data.CASES": "cases"})
    return connection.execute(f"SELECT * FROM {source} AS ds ORDER BY ALL").fetchall()


@pytest.mark.parametrize(
    "table",
    ["`my-project.data.cases`", "my-project.data.cases", "`my-project`.Data.cases"],
)
def test_tables_are_replaced_in_any_spelling_and_keep_their_last_name(connection, table):
    assert len(rows(connection, table)) == 5
    assert rows(connection, f"SELECT MAX(cases.id) FROM {table};") == [(5,)]
    assert rows(connection, f"(SELECT MAX(c.id) FROM {table} c) -- a note") == [(5,)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT p.key, value FROM cases, UNNEST(pairs) p WHERE id = 2", [("a", 2), ("b", 5)]),
        ("SELECT key FROM cases CROSS JOIN UNNEST(as_map) WHERE id = 2", [("a",), ("b",)]),
        ("SELECT pairs.key FROM cases c, UNNEST(c.pairs) pairs WHERE id = 2", [("a",), ("b",)]),
        ("SELECT p.key FROM cases c, c.pairs p WHERE id = 2", [("a",), ("b",)]),
        ("SELECT id, v FROM cases LEFT JOIN UNNEST(SPLIT(s, '.')) v WHERE id = 4", [(4, None)]),
        ("SELECT t.value.branch FROM cases, UNNEST(info.tags) t WHERE id = 1", [("control",)]),
        ("WITH a AS (SELECT 1 AS x) SELECT x FROM a UNION ALL SELECT 2", [(1,), (2,)]),
        ("(SELECT 1 AS x) UNION ALL (SELECT 2)", [(1,), (2,)]),
        ("(SELECT 1 AS x) AS a JOIN (SELECT 1 AS x) AS b USING (x)", [(1,)]),
    ],
)
def test_bigquery_rows(connection, query, expected):
    assert rows(connection, query) == expected


def test_a_table_function_and_a_query_that_starts_with_from(connection):
    assert rows(connection, "range(2)", "duckdb") == [(0,), (1,)]
    assert rows(connection, "FROM cases SELECT MIN(id)", "duckdb") == [(1,)]


def test_table_names_leave_out_only_the_ctes_in_scope():
    text = "WITH a AS (SELECT * FROM a), b AS (SELECT * FROM a, x.y) SELECT * FROM b, range(3), x.y"
    assert sorted(table_names(parse_rows(Sql(text)))) == ["a", "x.y"]
    rendered = render(parse_rows(Sql(text)), "duckdb", {"a": "stored"})
    assert rendered.count("stored") == 1


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("SUM(mozfun.norm.os(x))", "mozfun.norm.os"),
        ("SUM(`a-b.udf.special`(x))", "a-b.udf.special"),
        ("SUM(FARM_FINGERPRINT(x))", "FARM_FINGERPRINT"),
        ("SUM(mystery(x))", "mystery"),
    ],
)
def test_an_untranslatable_function_is_named(text, name):
    tree = parse_expression(Sql(text, "bigquery"))
    with pytest.raises(InputError, match=f"function {name} cannot be translated"):
        render(tree, "duckdb")


def test_an_engines_own_functions_pass_only_on_that_engine():
    tree = parse_expression(Sql("product(x)"))
    assert isinstance(tree, exp.AggFunc)
    assert render(tree, "duckdb") == "PRODUCT(x)"
    with pytest.raises(InputError, match="product"):
        render(tree, "postgres")


def test_a_part_renders_alone_as_it_does_in_the_whole():
    tree = parse_expression(Sql("SUM(CAST(x AS INT64)) / COUNTIF(LEAST(a, b) > 0)", "bigquery"))
    before = tree.copy()
    for engine in sql_cases.ENGINES:
        whole = render(tree, engine)
        assert all(render(part.copy(), engine) in whole for part in tree.find_all(exp.AggFunc))
    assert tree == before
    assert [type(part) for part in tree.find_all(exp.AggFunc)] == [exp.Sum, exp.CountIf]
