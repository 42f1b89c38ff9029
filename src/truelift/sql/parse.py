"""Turns a config's SQL into checked trees that no longer depend on their dialect."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import cast

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from truelift.errors import InputError
from truelift.plan.experiment import Sql
from truelift.sql.guard import refuse_statements, refuse_writes
from truelift.sql.meaning import make_explicit

MAX_CHARACTERS = 200_000
MAX_BRACKETS = 32
MAX_DEPTH = 400  # of the tree; each term of `a + b + ...` adds one

_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)
_QUERY_STARTS = (TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.VALUES)


def parse_expression(sql: Sql) -> exp.Expression:
    """One value: an aggregate, a condition or a column."""
    return cast(exp.Expression, _expression(sql).copy())


def parse_rows(sql: Sql) -> exp.Expression:
    """A table, table function or query, as a node that can take an alias in a FROM clause."""
    tree = _rows(sql).copy()
    parts = dict(sql.parts)
    for table in list(tree.find_all(exp.Table)):
        if table.name in parts:
            part = exp.select("*").from_(parse_rows(parts[table.name]))
            table.replace(part.subquery(table.args.get("alias")))
    return cast(exp.Expression, tree)


@contextmanager
def clear_errors() -> Iterator[None]:
    """Turns sqlglot's failures into InputErrors, and keeps its log quiet."""
    log = logging.getLogger("sqlglot")
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise _too_deep() from None
    except ParseError as error:
        if "recursion depth" in str(error)[:100]:
            raise _too_deep() from None
        raise InputError(f"The SQL does not parse: {_describe(error)}") from None
    except SqlglotError as error:
        raise InputError(f"The SQL cannot be read: {str(error)[:200]}") from None
    except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError):
        # sqlglot builds and writes calls without checking their arguments first.
        raise InputError("The SQL cannot be read. Check the arguments of its functions.") from None
    finally:
        log.disabled = was_disabled


@lru_cache(maxsize=1024)
def _expression(sql: Sql) -> exp.Expr:
    with clear_errors():
        _checked_tokens(sql)
        select = _statement(f"SELECT {sql.text}", sql.dialect)
        if _clauses(select) != {"expressions"} or len(select.expressions) != 1:
            raise InputError("The SQL must be one expression, such as SUM(amount).")
        return make_explicit(select.expressions[0].unalias().pop(), sql.dialect)


@lru_cache(maxsize=1024)
def _rows(sql: Sql) -> exp.Expr:
    with clear_errors():
        is_query = _checked_tokens(sql)[0].token_type in _QUERY_STARTS
        query = _statement(sql.text if is_query else f"SELECT * FROM {sql.text}", sql.dialect)
        query = make_explicit(query, sql.dialect)
        if not is_query and _clauses(query) == {"expressions", "from_"}:
            rows = query.args["from_"].this
            if isinstance(rows, exp.Table | exp.Subquery) and not rows.alias_column_names:
                rows.set("alias", None)
                return rows.pop()
        return exp.Subquery(this=query)


def _checked_tokens(sql: Sql) -> list[Token]:
    if len(sql.text) > MAX_CHARACTERS:
        raise InputError(f"The SQL is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
    # After SELECT, a first word such as `call` is not taken for a command.
    tokens = Dialect.get_or_raise(sql.dialect).tokenize(f"SELECT {sql.text}")[1:]
    refuse_statements(tokens)
    if not tokens:
        raise InputError("The SQL is empty.")
    depth = 0
    for token in tokens:
        depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
        if depth > MAX_BRACKETS:
            raise _too_deep()
    return tokens


def _statement(text: str, dialect: str) -> exp.Expr:
    parsed = Dialect.get_or_raise(dialect).parse(text)
    statements = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
    for tree in statements:
        refuse_writes(tree)
    if len(statements) != 1:
        raise InputError("The SQL holds several statements. Keep one.")
    pending = [(statements[0], 1)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise _too_deep()
        node.comments = None
        pending += [(child, depth + 1) for child in node.iter_expressions()]
    return statements[0]


def _clauses(query: exp.Expr) -> set[str]:
    return {name for name, value in query.args.items() if value}


def _too_deep() -> InputError:
    return InputError(
        f"The SQL is nested too deeply (limits: {MAX_BRACKETS} brackets, {MAX_DEPTH} operations)."
        " Simplify it."
    )


def _describe(error: ParseError) -> str:
    if not error.errors:
        return str(error)[:200]
    first = error.errors[0]
    reason = first["description"].partition(" but got <")[0].partition(" for <class")[0]
    near = f"{first['start_context'].removeprefix('SELECT ')[-30:]}{first['highlight'][:30]}"
    return f"{reason[:120].rstrip('.')}, on line {first['line']} near {' '.join(near.split())!r}."
