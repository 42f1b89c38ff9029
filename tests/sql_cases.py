"""SQL whose meaning differs between engines, with the value that its own dialect gives it.

A suite runs `SETUP[engine]` once, then compares the one value of `query(case, engine)` with
`case.expected` by `agrees`.
"""

import math
from dataclasses import dataclass
from decimal import Decimal

from truelift.plan.experiment import Sql
from truelift.sql.parse import parse_expression
from truelift.sql.render import render

ENGINES = ("duckdb", "spark", "postgres")

_JSON_HISTOGRAM = (
    '{"bucket_count": 9, "histogram_type": 1, "sum": 40, "range": [1, 50],'
    ' "values": {"0": 2, "10": 4}}'
)
_ROWS = f"""(VALUES
    (1, 2000000000, 2.5, 'a_b.c', TRUE, '2024-01-06 23:30:00.75', '{_JSON_HISTOGRAM}'),
    (2, 7, -2.5, '1.5', FALSE, '2024-01-08 00:10:00', '5;1;12;1,20;0:1,4:3'),
    (3, -7, 0.5, '12', TRUE, '2024-03-31 12:00:00', '3,4'),
    (4, 0, NULL, NULL, NULL, NULL, '6'),
    (5, NULL, 10.0, 'axb', FALSE, '2023-12-31 01:00:00', NULL)
) AS v(id, n, x, s, flag, ts, h)"""
_COLUMNS = """id, CAST(n AS INT) AS n, CAST(x AS {double}) AS x, CAST(x AS DECIMAL(9, 2)) AS price,
    CAST(CASE WHEN id = 1 THEN 16777216 ELSE 1 END AS REAL) AS single, s, flag, h,
    CAST(ts AS TIMESTAMP) AS ts, CAST(CAST(ts AS TIMESTAMP) AS DATE) AS d,
    '{{"k": "v", "n": 3}}' AS js"""
SETUP = {
    "duckdb": [
        f"""CREATE TEMP VIEW cases AS SELECT {_COLUMNS.format(double="DOUBLE")},
        [10, 20, 30] AS numbers, MAP {{'a': id, 'b': 5}} AS as_map,
        [{{'key': 'a', 'value': id}}, {{'key': 'b', 'value': 5}}] AS pairs,
        {{'tags': [{{'key': 'slug', 'value': {{'branch': 'control'}}}}]}} AS info FROM {_ROWS}"""
    ],
    "spark": [
        f"""CREATE TEMP VIEW cases AS SELECT {_COLUMNS.format(double="DOUBLE")},
        ARRAY(10, 20, 30) AS numbers, MAP('a', id, 'b', 5) AS as_map,
        ARRAY(NAMED_STRUCT('key', 'a', 'value', id), NAMED_STRUCT('key', 'b', 'value', 5)) AS pairs,
        NAMED_STRUCT('tags', ARRAY(NAMED_STRUCT('key', 'slug', 'value',
            NAMED_STRUCT('branch', 'control')))) AS info FROM {_ROWS}"""
    ],
    "postgres": [
        "CREATE TYPE pg_temp.pair AS (key TEXT, value INT)",
        "CREATE TYPE pg_temp.tag AS (branch TEXT)",
        "CREATE TYPE pg_temp.tag_pair AS (key TEXT, value pg_temp.tag)",
        "CREATE TYPE pg_temp.info AS (tags pg_temp.tag_pair[])",
        f"""CREATE TEMP VIEW cases AS SELECT {_COLUMNS.format(double="DOUBLE PRECISION")},
        ARRAY[10, 20, 30] AS numbers, ARRAY[('a', id), ('b', 5)]::pg_temp.pair[] AS pairs,
        ROW(ARRAY[('slug', ROW('control'))]::pg_temp.tag_pair[])::pg_temp.info AS info
        FROM {_ROWS}""",
    ],
}


@dataclass(frozen=True)
class Case:
    dialect: str
    sql: str
    expected: object
    where: str = "TRUE"
    engines: tuple[str, ...] = ENGINES

    def __str__(self):
        return f"{self.dialect}: {self.sql} where {self.where}"


def query(case, engine):
    value = render(parse_expression(Sql(case.sql, case.dialect)), engine)
    return f"SELECT {value} AS result FROM cases AS ds WHERE {case.where}"


def agrees(value, expected):
    if isinstance(expected, int | float) and not isinstance(expected, bool):
        # PostgreSQL's NUMERIC arrives as text.
        is_number = isinstance(value, int | float | Decimal | str)
        return is_number and math.isclose(float(value), expected, rel_tol=1e-12)
    return str(value) == str(expected)


def _on_row(dialect, row, expected_by_sql, engines=ENGINES):
    where = f"id = {row}" if row is not None else "TRUE"
    return [Case(dialect, sql, value, where, engines) for sql, value in expected_by_sql.items()]


_NOT_POSTGRES, _NOT_SPARK = ("duckdb", "spark"), ("duckdb", "postgres")
_VALUES = "mozfun.hist.extract(h).values"

_AGGREGATES = [
    *_on_row("bigquery", 0, {"COUNTIF(n > 0)": 0, "SUM(n)": None, "LOGICAL_OR(flag)": None}),
    *_on_row("duckdb", 0, {"count_if(flag)": 0, "count()": 0, "SUM(n) / COUNT(*)": None}),
    *_on_row("bigquery", 4, {"COUNTIF(flag)": 0}),
    *_on_row(
        "bigquery",
        None,
        {
            "COUNTIF(DISTINCT flag)": 1,
            "APPROX_COUNT_DISTINCT(flag)": 2,
            "APPROX_QUANTILES(id, 100)[OFFSET(50)]": 3,
            "APPROX_QUANTILES(x, 2 IGNORE NULLS)[ORDINAL(3)]": 10,
            "SUM(n * id)": 1999999993,
            "SUM(n * n)": 4e18,
            "MAX_BY(n, id)": None,
            "MIN_BY(id, x)": 2,
            "ANY_VALUE(IF(id = 3, s, NULL))": "12",
            "CAST(COALESCE(LOGICAL_OR(n < 0), FALSE) AS INT)": 1,
            "MAX(n < 0)": True,
            "SAFE_DIVIDE(COUNT(n), COUNT(*) + 2) * 7": 4,
            "SUM(CAST(flag AS INT64))": 2,
            "SUM(mozfun.hist.extract(h).sum)": 62,
            "SUM(mozfun.hist.count(h))": 23,
            f"SUM((SELECT SUM(value) FROM UNNEST({_VALUES})))": 23,
            f"SUM((SELECT SUM(b.key * b.value) FROM UNNEST({_VALUES}) b))": 56,
        },
    ),
    *_on_row(
        "bigquery",
        None,
        {
            "ARRAY_AGG(n IGNORE NULLS ORDER BY id DESC LIMIT 1)[OFFSET(0)]": 0,
            "ARRAY_LENGTH(ARRAY_AGG(DISTINCT flag IGNORE NULLS))": 2,
            "ARRAY_LENGTH(ARRAY_AGG(mozfun.hist.count(h) IGNORE NULLS))": 4,
        },
        _NOT_SPARK,
    ),
    *_on_row(
        "duckdb",
        None,
        {
            "count_if(n > 0) FILTER (WHERE id > 1)": 1,
            "median(x)": 1.5,
            "median(id) FILTER (WHERE id < 3)": 1.5,
            "quantile_cont(x, 0.25)": -0.25,
            "quantile_disc(x, 0.5)": 0.5,
            "quantile(id, 0.7)": 4,
            "percentile_cont(0.25) WITHIN GROUP (ORDER BY x)": -0.25,
            "arg_max(n, id)": 0,
            "arg_max(id, x) FILTER (WHERE id < 5)": 1,
            "mean(id)": 3,
            "AVG(price / 3)": 0.875,
            "AVG(price) FILTER (WHERE id < 4)": 1 / 6,
            "SUM(n > 0)": 2,
            "SUM(single)": 16777220,
            "SUM(id) // 2": 7,
            "1.0 * COUNT(n) / 7": 4 / 7,
            "stddev(id)": math.sqrt(2.5),
            "COUNT(DISTINCT d)": 4,
        },
    ),
]

_NUMBERS = [
    *_on_row("bigquery", 4, {"id / n": None, "DIV(id, n)": None, "MOD(id, n)": None}),
    *_on_row("duckdb", 4, {"id / n": None, "id // n": None, "id % n": None, "1.5 / 0": None}),
    *_on_row("bigquery", 4, {"LEAST(id, x)": None, "GREATEST(id, n)": 4, "CONCAT('a', s)": None}),
    *_on_row("duckdb", 4, {"LEAST(id, x)": 4, "CONCAT('a', s)": "a"}),
    *_on_row(
        "bigquery",
        1,
        {
            "CAST(x AS INT64)": 3,
            "CAST(n AS INT) + n": 4e9,
            "n * 1000": 2e12,
            "ROUND(x)": 3,
            "ROUND(x / 3, 2)": 0.83,
            "CAST(x / 3 AS NUMERIC)": 0.833333333,
            "SAFE_CAST(s AS INT64)": None,
            "SAFE_CAST(s AS FLOAT64)": None,
            "LOG(8, 2)": 3,
            "LOG(x)": math.log(2.5),
        },
    ),
    *_on_row("bigquery", 2, {"CAST(x AS INT64)": -3, "SAFE_CAST(s AS INT64)": None}),
    *_on_row("bigquery", 2, {"SAFE_CAST(s AS FLOAT64)": 1.5, "BIT_COUNT(n)": 3, "n / id": 3.5}),
    *_on_row("bigquery", 3, {"CAST(s AS INT64)": 12, "DIV(n, 2)": -3, "MOD(n, 2)": -1}),
    *_on_row("duckdb", 1, {"x::INT": 2, "price::INT": 3, "flag::INT": 1, "log(100)": 2}),
    *_on_row("duckdb", 1, {"x // 2": 1.25, "price // 2": 1.25, "(x > 1)::DOUBLE": 1}),
    *_on_row("duckdb", 2, {"s::INT": 2, "n // 2 * 3": 9, "12 / id * 3": 18, "n % 4 * id": 6}),
    *_on_row("duckdb", 3, {"n // 2": -3, "-n % 4": 3}),
    *_on_row("postgres", 2, {"n / id": 3, "x / id": -1.25, "x::INT": -2, "numbers[1]": 10}),
    *_on_row("spark", 2, {"n / id": 3.5, "CAST(x AS INT)": -2, "CAST(price AS INT)": -2}),
    *_on_row("spark", 2, {"numbers[1]": 20, "DATEDIFF(d, DATE '2024-01-01')": 7}),
]

_DATES = [
    *_on_row(
        "bigquery",
        2,
        {
            "DATE_DIFF(d, DATE '2024-01-06', DAY)": 2,
            "DATE_DIFF(d, '2024-01-06', WEEK)": 1,
            "DATE_DIFF(d, DATE '2024-01-07', WEEK)": 0,
            "DATE_DIFF(d, DATE '2024-01-07', ISOWEEK)": 1,
            "DATE_DIFF(d, DATE '2024-01-02', WEEK(TUESDAY))": 0,
            "DATE_DIFF(DATE '1969-12-27', d, WEEK)": -2820,
            "DATE_DIFF(d, DATE '2023-12-31', MONTH)": 1,
            "DATE_DIFF(d, DATE '2023-09-30', QUARTER)": 2,
            "DATE_DIFF(d, DATE '2023-12-31', YEAR)": 1,
            "TIMESTAMP_DIFF(ts, TIMESTAMP '2024-01-07 23:50:00', HOUR)": 0,
            "TIMESTAMP_DIFF(TIMESTAMP '2024-01-06 12:00:00', ts, DAY)": -1,
            "DATETIME_DIFF(ts, DATETIME '2024-01-07 23:50:00', HOUR)": 1,
            "DATE_TRUNC(d, WEEK)": "2024-01-07",
            "DATE_TRUNC(d, ISOWEEK)": "2024-01-08",
            "DATE_TRUNC(d, MONTH)": "2024-01-01",
            "DATE_ADD(d, INTERVAL id DAY)": "2024-01-10",
            "DATE_SUB(d, INTERVAL 1 WEEK)": "2024-01-01",
            "DATE_ADD(d, INTERVAL -3 DAY)": "2024-01-05",
            "DATE(ts, 'America/New_York')": "2024-01-07",
            "DATE(ts)": "2024-01-08",
            "EXTRACT(DAYOFWEEK FROM d)": 2,
            "EXTRACT(DAYOFYEAR FROM d)": 8,
            "EXTRACT(WEEK FROM d)": 1,
            "EXTRACT(ISOWEEK FROM d)": 2,
            "EXTRACT(DATE FROM ts)": "2024-01-08",
            "UNIX_DATE(d)": 19730,
        },
    ),
    *_on_row("bigquery", 1, {"EXTRACT(WEEK FROM d)": 0, "EXTRACT(SECOND FROM ts)": 0}),
    *_on_row("bigquery", 1, {"EXTRACT(MILLISECOND FROM ts)": 750}),
    *_on_row("bigquery", 3, {"DATE_SUB(d, INTERVAL 1 MONTH)": "2024-02-29"}),
    *_on_row(
        "duckdb",
        2,
        {
            "date_diff('week', DATE '2024-01-06', d)": 0,
            "date_diff('week', d, DATE '2023-12-30')": -1,
            "date_diff('day', TIMESTAMP '2024-01-07 23:50:00', ts)": 1,
            "date_diff('hour', TIMESTAMP '2024-01-07 23:50:00', ts)": 1,
            "date_diff('month', DATE '2023-12-31', d)": 1,
            "dayofweek(d)": 1,
            "isodow(d)": 1,
            "d + 7 * id": "2024-01-22",
        },
    ),
    *_on_row("duckdb", 1, {"epoch(ts)": 1704583800.75}),
]

_TEXT = [
    *_on_row(
        "bigquery",
        1,
        {
            "SUBSTR(s, 0, 2)": "a_",
            "REGEXP_REPLACE(s, '[a-c]', 'x')": "x_x.x",
            "SUBSTR(s, -3, 2)": "b.",
            "SUBSTR(s, -9, 2)": "a_",
            "SPLIT(s, '.')[SAFE_OFFSET(1)]": "c",
            "SPLIT(s, '.')[SAFE_OFFSET(2)]": None,
            r"s LIKE 'a\\_b%'": True,
            r"REGEXP_CONTAINS(s, r'\.c$')": True,
            r"REGEXP_EXTRACT(s, r'_(\w)')": "b",
            r"REGEXP_EXTRACT(s, r'\d+')": None,
            "JSON_VALUE(js, '$.k') = \"v\"": True,
            "CAST(JSON_EXTRACT_SCALAR(js, '$.n') AS INT64)": 3,
            "JSON_VALUE(js, '$.absent')": None,
        },
    ),
    *_on_row("bigquery", 5, {r"s LIKE 'a\\_b'": False, r"s NOT LIKE 'a\\_b'": True}),
    *_on_row("bigquery", 1, {"JSON_VALUE(s, '$.k')": None}, _NOT_POSTGRES),
    *_on_row("bigquery", 1, {"SAFE.PARSE_DATE('%Y%m%d', s)": None}, ("duckdb",)),
    *_on_row(
        "duckdb",
        1,
        {
            "substr(s, 0, 2)": "a",
            "substr(s, -3)": "b.c",
            "regexp_extract(s, '[0-9]')": "",
            "regexp_extract(s, '_(.)', 1)": "b",
            r"'a\b' LIKE 'a\_'": True,
            "contains(s, '.')": True,
            "regexp_replace(s, '[a-c]', 'x', 'g')": "x_x.x",
            "js ->> 'k'": "v",
            "'$0 @shape' || s": "$0 @shapea_b.c",
        },
    ),
]

_NESTED = [
    *_on_row(
        "bigquery",
        2,
        {
            "numbers[OFFSET(0)]": 10,
            "numbers[id]": 30,
            "numbers[ORDINAL(id)]": 20,
            "numbers[SAFE_OFFSET(3)]": None,
            "numbers[SAFE_OFFSET(-2)]": None,
            "20 IN UNNEST(numbers)": True,
            "(SELECT SUM(v * o) FROM UNNEST(numbers) AS v WITH OFFSET o)": 80,
            "EXISTS(SELECT 1 FROM UNNEST(pairs) p WHERE p.key = 'b')": True,
            "mozfun.map.get_key(pairs, 'a')": 2,
            "`mozfun.map.get_key`(pairs, 'absent')": None,
            "`some-project`.udf.get_key(ds.info.tags, 'slug').branch": "control",
            "mozfun.map.extract_keyed_scalar_sum(pairs)": 7,
            "mozfun.bits28.days_since_seen(12)": 2,
            "mozfun.bits28.days_since_seen(0)": None,
            "mozfun.bits28.range(13, -3, 3)": 6,
            "mozfun.bits28.active_in_range(8, -2, 3)": False,
        },
    ),
    *_on_row("bigquery", 2, {"mozfun.map.get_key(as_map, 'a')": 2}, _NOT_POSTGRES),
    *_on_row("bigquery", 2, {"mozfun.map.get_key(as_map, 'absent')": None}, _NOT_POSTGRES),
    *_on_row("bigquery", 2, {"[mozfun.hist.extract(h)][OFFSET(0)].sum": 12}, _NOT_POSTGRES),
    *_on_row(
        "bigquery",
        2,
        {
            "(SELECT SUM(value) FROM UNNEST(as_map))": 7,
            "(SELECT SUM(value) FROM UNNEST(pairs) AS p WHERE p.key = 'b')": 5,
        },
        ("duckdb",),
    ),
    *_on_row("duckdb", 2, {"numbers[1]": 10, "numbers[-1]": 30, "numbers[0]": None}),
    *(
        Case("bigquery", sql, value, f"id = {row}")
        for sql, values in {
            "mozfun.hist.extract(h).sum": (40, 12, 4, 6, None),
            "mozfun.hist.extract(h).bucket_count": (9, 5, 3, 3, None),
            "mozfun.hist.extract(h).histogram_type": (1, 1, 2, 4, None),
            "mozfun.hist.extract(h).range[SAFE_OFFSET(1)]": (50, 20, 2, 2, None),
            f"mozfun.map.get_key({_VALUES}, 0)": (2, 1, 3, 6, None),
            "mozfun.hist.threshold_count(h, 1)": (4, 3, 4, 0, 0),
        }.items()
        for row, value in enumerate(values, start=1)
    ),
]

CASES = [*_AGGREGATES, *_NUMBERS, *_DATES, *_TEXT, *_NESTED]
