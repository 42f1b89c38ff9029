"""Whose fault a server's error is."""

import re

# Classes of SQLSTATE: not supported, cardinality, data, routines, a missing schema, syntax and
# access, a statement too complex, and errors raised on purpose; then a write in a read-only
# transaction, and Spark's unreadable files.
_OF_THE_QUERY = ("0A", "21", "22", "2F", "38", "39", "3F", "42", "54", "P0", "25006", "KD00")


def blames_query(sqlstate: str | None, message: str) -> bool:
    """Whether the SQL or its data is at fault, so that other queries may still succeed."""
    states = [sqlstate] if sqlstate else re.findall(r"SQLSTATE: (\w{5})", message)
    return any(state.startswith(_OF_THE_QUERY) for state in states)


def one_line(message: str) -> str:
    return " ".join(message.split())[:600]
