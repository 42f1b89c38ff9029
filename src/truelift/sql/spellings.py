"""How each engine writes the operations that differ between them.

In a spelling, `$0` is the first argument and `@name` is another spelling on the same arguments.
A plain string serves every engine.
"""

import re
from collections.abc import Mapping

_Spelling = str | Mapping[str, str]


def _by_engine(duckdb: str = "", spark: str = "", postgres: str = "") -> dict[str, str]:
    spellings = {"duckdb": duckdb, "spark": spark, "postgres": postgres}
    return {engine: text for engine, text in spellings.items() if text}


_DATES: dict[str, _Spelling] = {
    "epoch_day": _by_engine(
        duckdb="(CAST($0 AS DATE) - DATE '1970-01-01')",
        spark="UNIX_DATE(CAST($0 AS DATE))",
        postgres="(CAST($0 AS DATE) - DATE '1970-01-01')",
    ),
    "epoch_micros": _by_engine(
        duckdb="EPOCH_US(CAST($0 AS TIMESTAMP))",
        spark="UNIX_MICROS(CAST($0 AS TIMESTAMP))",
        postgres="CAST(EXTRACT(EPOCH FROM CAST($0 AS TIMESTAMP)) * 1000000 AS BIGINT)",
    ),
    "add_days": _by_engine(
        duckdb="(CAST($0 AS DATE) + CAST($1 AS INT))",
        spark="DATE_ADD(CAST($0 AS DATE), CAST($1 AS INT))",
        postgres="(CAST($0 AS DATE) + CAST($1 AS INT))",
    ),
    "local_date": _by_engine(
        duckdb="CAST(CAST($0 AS TIMESTAMP) AT TIME ZONE 'UTC' AT TIME ZONE $1 AS DATE)",
        spark="CAST(FROM_UTC_TIMESTAMP($0, $1) AS DATE)",
        postgres="CAST(CAST($0 AS TIMESTAMP) AT TIME ZONE 'UTC' AT TIME ZONE $1 AS DATE)",
    ),
}

_NUMBERS: dict[str, _Spelling] = {
    "double": _by_engine(
        "CAST($0 AS DOUBLE)", "CAST($0 AS DOUBLE)", "CAST($0 AS DOUBLE PRECISION)"
    ),
    "text": _by_engine("CAST($0 AS VARCHAR)", "CAST($0 AS STRING)", "CAST($0 AS TEXT)"),
    "whole_quotient": _by_engine("($0 // $1)", "($0 DIV $1)", "CAST(DIV($0, $1) AS BIGINT)"),
    # Whole for integers, and exact for other numbers.
    "typed_quotient": _by_engine(
        duckdb="($0 // $1)",
        spark="(($0 - IF(TYPEOF($0 * $1) LIKE '%int', $0 % $1, 0)) / $1)",
        postgres="($0 / $1)",
    ),
    "lowest_bit": "CAST(ROUND(LN(NULLIF(CAST($0 AS BIGINT) & -CAST($0 AS BIGINT), 0))"
    " / LN(2)) AS BIGINT)",
    "bit_range": "(($0 >> CAST(1 - $1 - $2 AS INT)) & (CAST(POWER(2, $2) AS BIGINT) - 1))",
    "bit_count": _by_engine(
        duckdb="CAST(BIT_COUNT(CAST($0 AS BIGINT)) AS BIGINT)",
        spark="BIT_COUNT(CAST($0 AS BIGINT))",
        postgres="BIT_COUNT(CAST(CAST($0 AS BIGINT) AS BIT(64)))",
    ),
}

_TEXT: dict[str, _Spelling] = {
    "matches": _by_engine("REGEXP_MATCHES($0, $1)", "($0 RLIKE $1)", "($0 ~ $1)"),
    "split": _by_engine(
        postgres="CASE $0 WHEN '' THEN ARRAY[''] ELSE STRING_TO_ARRAY($0, $1) END",
    ),
    "captured": _by_engine(  # group $2 of pattern $1, or null
        duckdb="REGEXP_EXTRACT_ALL($0, $1, $2)[1]",
        spark="GET(REGEXP_EXTRACT_ALL($0, $1, $2), 0)",
        postgres="(REGEXP_MATCH($0, '(' || $1 || ')'))[$2 + 1]",
    ),
}

# Lists, and maps in both of their shapes: a MAP, or a list of key/value structs. DuckDB picks a
# field by a constant while it binds a query, so one expression can take either type.
_LISTS: dict[str, _Spelling] = {
    "element": _by_engine(  # from 1, or from the end if negative
        duckdb="$0[$1]",
        spark="TRY_ELEMENT_AT($0, NULLIF(CAST($1 AS INT), 0))",
        postgres="($0)[CASE WHEN $1 < 0 THEN CARDINALITY($0) + 1 + $1 ELSE $1 END]",
    ),
    "first_elements": _by_engine("($0)[1:$1]", "SLICE($0, 1, $1)", "($0)[1:$1]"),
    "contains": _by_engine(
        spark="IF($0 IS NULL OR SIZE($0) = 0, FALSE, ARRAY_CONTAINS($0, $1))",
    ),
    "shape": _by_engine("CASE WHEN TYPEOF($0) LIKE 'MAP(%' THEN 'map' ELSE 'list' END"),
    "value_type": _by_engine(
        spark="REGEXP_REPLACE(TYPEOF($0), '^map<[^,]+,(.*)>$|^array<struct<[^,]+,value:(.*)>>$',"
        " CONCAT('$', '1$', '2'))"
    ),
    "entries": _by_engine(
        duckdb="STRUCT_EXTRACT({'list': $0, 'map':"
        " MAP_ENTRIES(STRUCT_EXTRACT({'list': NULL, 'map': $0}, @shape))}, @shape)",
        spark="IF(TYPEOF($0) LIKE 'map<%',"
        " MAP_ENTRIES(FROM_JSON(TO_JSON($0), CONCAT('map<string,', @value_type, '>'))),"
        " FROM_JSON(TO_JSON($0), CONCAT('array<struct<key:string,value:', @value_type, '>>')))",
        postgres="UNNEST($0)",
    ),
    "lookup": _by_engine(
        duckdb="(LIST_FILTER($0, LAMBDA _pair: _pair.key = $1)[1]).value",
        spark="GET(FILTER($0, _pair -> _pair.key = $1), 0).value",
        postgres="(SELECT _pair.value FROM $0 AS _pair WHERE _pair.key = $1 LIMIT 1)",
    ),
    "total": _by_engine(
        duckdb="LIST_SUM(LIST_TRANSFORM($0, LAMBDA _pair: _pair.value))",
        spark="AGGREGATE($0, CAST(NULL AS BIGINT),"
        " (_sum, _pair) -> COALESCE(_sum + _pair.value, _sum, _pair.value))",
        postgres="(SELECT SUM(_pair.value) FROM $0 AS _pair)",
    ),
    "entries_from": _by_engine(
        duckdb="LIST_FILTER($0, LAMBDA _pair: _pair.key >= $1)",
        spark="FILTER($0, _pair -> _pair.key >= $1)",
        postgres="(SELECT * FROM $0 AS _pair WHERE _pair.key >= $1)",
    ),
}


def _histogram_number(field: str, position: int, of_two: str, of_one: str) -> str:
    return (
        f"CAST(NULLIF(TRIM(CASE WHEN $0 LIKE '%{{%' THEN @json_{field}"
        f" WHEN $0 LIKE '%;%' THEN SPLIT_PART($0, ';', {position})"
        f" WHEN $0 LIKE '%,%' THEN {of_two} WHEN $0 <> '' THEN {of_one} END), '') AS BIGINT)"
    )


def _in_json(field: str, value: str) -> _Spelling:
    pattern = f"""'"{field}"[^:]*:{value}'"""
    return _by_engine(
        duckdb=f"REGEXP_EXTRACT($0, {pattern}, 1)",
        spark=f"REGEXP_EXTRACT($0, {pattern}, 1)",
        postgres=f"SUBSTRING($0 FROM {pattern})",
    )


_PAIR = "'([0-9-]+)[^0-9:,]*:[^0-9-]*([0-9-]+)'"
# A histogram is JSON, or `buckets;type;sum;low,high;key:count,...`, or `falses,trues`, or a count.
_HISTOGRAMS: dict[str, _Spelling] = {
    "json_bucket_count": _in_json("bucket_count", "[^0-9,}-]*([0-9-]+)"),
    "json_histogram_type": _in_json("histogram_type", "[^0-9,}-]*([0-9-]+)"),
    "json_sum": _in_json("sum", "[^0-9,}-]*([0-9-]+)"),
    "json_range": _in_json("range", "[^0-9-]*([0-9-]+[^0-9-]+[0-9-]+)"),
    "json_values": _in_json("values", "([^}]*)"),
    "histogram_bucket_count": _histogram_number("bucket_count", 1, "'3'", "'3'"),
    "histogram_histogram_type": _histogram_number("histogram_type", 2, "'2'", "'4'"),
    "histogram_sum": _histogram_number("sum", 3, "SPLIT_PART($0, ',', 2)", "$0"),
    "range_text": "CASE WHEN $0 LIKE '%{%' THEN @json_range"
    " WHEN $0 LIKE '%;%' THEN SPLIT_PART($0, ';', 4) WHEN $0 <> '' THEN '1,2' END",
    "histogram_range": _by_engine(
        duckdb="CAST(REGEXP_EXTRACT_ALL(@range_text, '[0-9-]+') AS BIGINT[])",
        spark="CAST(REGEXP_EXTRACT_ALL(@range_text, '[0-9-]+', 0) AS ARRAY<BIGINT>)",
        postgres="CAST(STRING_TO_ARRAY(@range_text, ',') AS BIGINT[])",
    ),
    "values_text": "CASE WHEN $0 LIKE '%{%' THEN @json_values"
    " WHEN $0 LIKE '%;%' THEN SPLIT_PART($0, ';', 5)"
    " WHEN $0 LIKE '%,%' THEN '0:' || REPLACE($0, ',', ',1:') || ',2:0'"
    " WHEN $0 <> '' THEN '0:' || $0 || ',1:0' END",
    "histogram_values": _by_engine(
        duckdb=f"LIST_TRANSFORM(REGEXP_EXTRACT_ALL(@values_text, {_PAIR}), LAMBDA _text: {{"
        f"'key': CAST(REGEXP_EXTRACT(_text, {_PAIR}, 1) AS BIGINT),"
        f" 'value': CAST(REGEXP_EXTRACT(_text, {_PAIR}, 2) AS BIGINT)}})",
        spark=f"TRANSFORM(REGEXP_EXTRACT_ALL(@values_text, {_PAIR}, 0), _text -> NAMED_STRUCT("
        f"'key', CAST(REGEXP_EXTRACT(_text, {_PAIR}, 1) AS BIGINT),"
        f" 'value', CAST(REGEXP_EXTRACT(_text, {_PAIR}, 2) AS BIGINT)))",
        postgres="(SELECT CAST(_text[1] AS BIGINT) AS key, CAST(_text[2] AS BIGINT) AS value"
        f" FROM REGEXP_MATCHES(@values_text, {_PAIR}, 'g') AS _text)",
    ),
    "histogram": _by_engine(
        duckdb="CASE WHEN $0 <> '' THEN {'bucket_count': @histogram_bucket_count,"
        " 'histogram_type': @histogram_histogram_type, 'sum': @histogram_sum,"
        " 'range': @histogram_range, 'values': @histogram_values} END",
        spark="IF($0 <> '', NAMED_STRUCT('bucket_count', @histogram_bucket_count,"
        " 'histogram_type', @histogram_histogram_type, 'sum', @histogram_sum,"
        " 'range', @histogram_range, 'values', @histogram_values), NULL)",
    ),
}

_SPELLINGS = _DATES | _NUMBERS | _TEXT | _LISTS | _HISTOGRAMS
_SLOT = re.compile(r"\$(\d)|@(\w+)")


def spell(name: str, engine: str, *arguments: str) -> str | None:
    """The operation on `arguments`, which are SQL that an operator cannot split."""
    spelling = _SPELLINGS[name]
    template = spelling if isinstance(spelling, str) else spelling.get(engine)
    if template is None:
        return None

    def filled(slot: re.Match[str]) -> str:
        return arguments[int(slot[1])] if slot[1] else spell(slot[2], engine, *arguments) or ""

    return _SLOT.sub(filled, template)
