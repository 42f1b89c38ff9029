"""Differences of dates, and weeks, which each dialect counts in its own way."""

from sqlglot import exp

from truelift.sql.calls import dialect_of
from truelift.sql.writer import Replacement, Rules, Writer

_MICROS = {
    "MICROSECOND": 1,
    "MILLISECOND": 10**3,
    "SECOND": 10**6,
    "MINUTE": 60 * 10**6,
    "HOUR": 3600 * 10**6,
    "DAY": 86_400 * 10**6,
}
_MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}
# In order from 1970-01-01.
_WEEKDAYS = ("THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY")


def _unit(node: exp.Expr) -> str:
    unit = node.args.get("unit")
    return unit.name.upper().removesuffix("S") if unit else "DAY"


def _week_start(unit: exp.Expr | None) -> int | None:
    """The first day after 1970-01-01 on which one of BigQuery's weeks starts."""
    name = unit.name.upper() if unit else ""
    name = {"WEEK": "SUNDAY", "ISOWEEK": "MONDAY"}.get(name, name)
    return _WEEKDAYS.index(name) if name in _WEEKDAYS else None


def _floor(value: str, divisor: int, writer: Writer) -> str:
    return f"CAST(FLOOR({writer.spell('double', value)} / {divisor}) AS BIGINT)"


def _week(date: exp.Expr | str, start: int, writer: Writer) -> str:
    return _floor(f"({writer.spell('epoch_day', date)} - {start})", 7, writer)


def _period(date: exp.Expr, node: exp.Expr, writer: Writer) -> str:
    """The number of the day, week or other unit in which `date` falls."""
    unit, start = _unit(node), _week_start(node.args.get("unit"))
    if start is not None:
        return _week(date, start, writer)
    if unit == "DAY":
        return writer.spell("epoch_day", date)
    if unit in _MICROS:
        return _floor(writer.spell("epoch_micros", date), _MICROS[unit], writer)
    if unit in _MONTHS:
        day = f"CAST({writer.operand(date)} AS DATE)"
        months = f"(12 * EXTRACT(YEAR FROM {day}) + EXTRACT(MONTH FROM {day}) - 1)"
        return _floor(months, _MONTHS[unit], writer)
    raise writer.untranslatable(f"DATE_DIFF in units of {unit}")


def _boundaries_crossed(node: exp.DateDiff | exp.DatetimeDiff, writer: Writer) -> Replacement:
    if not writer.is_foreign(node):
        return None
    late, early = node.this, node.expression
    if dialect_of(node) == "spark" and node.args.get("unit"):
        return _whole_units(node, writer)
    if dialect_of(node) == "duckdb" and _unit(node) == "WEEK":  # whole weeks of seven dates
        days = f"({writer.spell('epoch_day', late)} - {writer.spell('epoch_day', early)})"
        return writer.spell("whole_quotient", days, "7")
    return f"({_period(late, node, writer)} - {_period(early, node, writer)})"


def _whole_units(node: exp.Func, writer: Writer) -> Replacement:
    if not writer.is_foreign(node):
        return None
    if _unit(node) not in _MICROS:
        raise writer.untranslatable(f"TIMESTAMP_DIFF in units of {_unit(node)}")
    late, early = (writer.spell("epoch_micros", end) for end in (node.this, node.expression))
    return writer.spell("whole_quotient", f"({late} - {early})", str(_MICROS[_unit(node)]))


def _truncate(node: exp.Func, writer: Writer) -> Replacement:
    if dialect_of(node) != "bigquery" or node.args.get("zone"):
        return None
    kind = "DATE" if isinstance(node, exp.DateTrunc) else "TIMESTAMP"
    start = _week_start(node.args.get("unit"))
    if start is None:
        unit = writer.text(exp.Literal.string(_unit(node)))
        return f"CAST(DATE_TRUNC({unit}, CAST({writer.operand(node.this)} AS TIMESTAMP)) AS {kind})"
    days = f"(7 * {_week(node.this, start, writer)} + {start})"
    first_day = writer.spell("add_days", "'1970-01-01'", days)
    return f"CAST({first_day} AS {kind})"


def _shift(node: exp.DateAdd | exp.DateSub, writer: Writer) -> Replacement:
    """BigQuery's result is a date, where the engines' is a timestamp."""
    if dialect_of(node) != "bigquery":
        return None
    unit, sign = _unit(node), "-" if isinstance(node, exp.DateSub) else ""
    count = f"CAST({writer.operand(node.expression)} AS INT)"
    if unit in ("DAY", "WEEK"):
        return writer.spell("add_days", node.this, f"{sign}{7 if unit == 'WEEK' else 1} * {count}")
    if unit not in _MONTHS:
        return None
    step = f"INTERVAL '1' MONTH * ({sign}{_MONTHS[unit]} * {count})"
    return f"CAST(CAST({writer.operand(node.this)} AS DATE) + {step} AS DATE)"


def _extract(node: exp.Extract, writer: Writer) -> Replacement:
    if not writer.is_foreign(node):
        return None
    part, value = node.this.name.upper(), writer.operand(node.expression)
    from_bigquery = dialect_of(node) == "bigquery"
    if part == "SECOND" and (from_bigquery or dialect_of(node) == "duckdb"):
        return f"FLOOR(EXTRACT(SECOND FROM {value}))"
    if not from_bigquery:
        return None
    if part == "ISOWEEK":
        return f"EXTRACT(WEEK FROM {value})"
    if (start := _week_start(node.this)) is not None:  # days before the first start are week 0
        eve = writer.spell("add_days", f"DATE_TRUNC('YEAR', {value})", "-1")
        return f"({_week(value, start, writer)} - {_week(eve, start, writer)})"
    if part in ("MILLISECOND", "MICROSECOND"):
        fraction = f"(({writer.spell('epoch_micros', value)} % 1000000 + 1000000) % 1000000)"
        return writer.spell("whole_quotient", fraction, str(_MICROS[part]))
    return {"DATE": f"CAST({value} AS DATE)", "DAYOFYEAR": f"EXTRACT(DOY FROM {value})"}.get(part)


def _date(node: exp.Date, writer: Writer) -> Replacement:
    if writer.is_foreign(node) and node.args.get("zone"):
        return writer.spell("local_date", node.this, node.args["zone"])
    return None


def _unix_date(node: exp.UnixDate, writer: Writer) -> Replacement:
    return writer.spell("epoch_day", node.this)


def _seconds(node: exp.TimeToUnix, writer: Writer) -> Replacement:
    if dialect_of(node) == "duckdb" and writer.engine == "spark":  # which would drop the fraction
        return f"({writer.spell('epoch_micros', node.this)} / 1e6)"
    return None


RULES: Rules = {
    exp.DateDiff: _boundaries_crossed,
    exp.DatetimeDiff: _boundaries_crossed,
    exp.TimestampDiff: _whole_units,
    exp.DateTrunc: _truncate,
    exp.DatetimeTrunc: _truncate,
    exp.TimestampTrunc: _truncate,
    exp.DateAdd: _shift,
    exp.DateSub: _shift,
    exp.Extract: _extract,
    exp.Date: _date,
    exp.UnixDate: _unix_date,
    exp.TimeToUnix: _seconds,
}
