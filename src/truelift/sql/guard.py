"""Refuses SQL that does anything but read."""

import re
from collections.abc import Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from truelift.errors import InputError
from truelift.sql.calls import written_name


class WriteError(InputError):
    """SQL that would write, attach, install or run other SQL."""


_VERBS = re.compile(
    r"alter|analyze|attach|begin|cache|call|checkpoint|comment|commit|copy|create|declare|delete"
    r"|detach|do|drop|execute|explain|export|force|grant|import|insert|install|load|lock|merge"
    r"|msck|pragma|prepare|refresh|reindex|reset|revoke|rollback|set|truncate|uncache|update|use"
    r"|vacuum",
    re.IGNORECASE,
)
# After a column that happens to be named like a verb: `load AND ...`, `CAST(copy AS INT)`.
_AFTER_A_COLUMN = re.compile(
    r"and|as|at|between|collate|div|glob|having|ignore|ilike|in|is|isnull|like|limit|not|notnull"
    r"|or|order by|respect|rlike|similar to|xor",
    re.IGNORECASE,
)
_STATEMENTS = (
    exp.DDL,
    exp.DML,
    exp.Alter,
    exp.Attach,
    exp.Command,
    exp.Detach,
    exp.Drop,
    exp.Install,
    exp.Into,
    exp.Lock,
    exp.NextValueFor,
    exp.Pragma,
    exp.Set,
    exp.TruncateTable,
    exp.Use,
)
_CLAUSE_NAMES = {"into": "SELECT INTO", "lock": "A locking clause"}
_PLAIN_WORDS = re.compile(r"\w*([ .:]\w+){0,3}")
# Functions that change state, reach other systems, reveal credentials or run SQL held in a string.
_FUNCTIONS = re.compile(
    r"""
    # DuckDB and its extensions
      query | query_table | json_execute_serialized_sql | (force_)?checkpoint | write_log
    | (en|dis)able_\w+ | truncate_duckdb_\w+ | \w+_grammar_extension | \w+_external_resource\w*
    | nextval | setval | setseed | sleep_ms | getenv | duckdb_secrets | which_secret | read_duckdb
    | (python_)?arrow_scan\w* | pandas_scan | python_map_function | load_aws_credentials
    | (postgres|mysql|sqlite|odbc)_(attach|execute|query|scan\w*|clear_cache) | (start|stop)_ui\w*
    | dbgen | dsdgen
    # PostgreSQL
    | pg_(?!typeof$|input_is_valid$)\w+ | lo_(creat|create|export|from_bytea|import|open|put)
    | lo_(truncate\w*|unlink) | lowrite | dblink\w* | set_config | (query|cursor)_to_xml\w*
    | ts_stat | ts_rewrite | crosstab\d? | connectby | xpath_table | txid_current
    | brin_(de)?summarize\w+ | gin_clean_pending_list
    # Spark
    | (try_)?reflect | java_method | identifier | secret
    # BigQuery
    | external_query
    """,
    re.VERBOSE,
)


def refuse_statements(tokens: Sequence[Token]) -> None:
    """Finds writing statements by their first words, so also in SQL that does not parse."""
    for index, token in enumerate(tokens[:-1]):
        before = tokens[index - 1].token_type if index else TokenType.SEMICOLON
        if before not in (TokenType.SEMICOLON, TokenType.L_PAREN) or not _is_verb(token):
            continue
        if (index and before == TokenType.SEMICOLON) or _continues_statement(tokens, index):
            raise _refusal(token.text.split()[0].upper())
    if len(tokens) > 1 and tokens[-2].token_type == TokenType.SEMICOLON and _is_verb(tokens[-1]):
        raise _refusal(tokens[-1].text.upper())


def refuse_writes(tree: exp.Expr) -> None:
    for node in tree.walk():
        if isinstance(node, _STATEMENTS):
            raise _refusal(_CLAUSE_NAMES.get(node.key, node.key.upper()))
        if _is_written_bare(node) and not _PLAIN_WORDS.fullmatch(node.name):
            raise InputError(f"{node.name[:60]!r} is not a keyword or a date part.")
        if isinstance(node, exp.Func):
            name = written_name(node).rpartition(".")[2]
            if _FUNCTIONS.fullmatch(name):
                raise _refusal(f"The function {name}")


def _is_written_bare(node: exp.Expr) -> bool:
    """sqlglot writes some strings, such as a date part, without their quotes."""
    place = (type(node.parent), node.arg_key)
    is_word = node.arg_key == "unit" or place in (
        (exp.Extract, "this"),
        (exp.Collate, "expression"),
    )
    return isinstance(node, exp.Var) or (is_word and node.is_string)


def _is_verb(token: Token) -> bool:
    return not _is_quoted(token) and _VERBS.fullmatch(token.text.partition(" ")[0]) is not None


def _is_quoted(token: Token) -> bool:
    return token.token_type in (TokenType.STRING, TokenType.IDENTIFIER)


def _continues_statement(tokens: Sequence[Token], index: int) -> bool:
    verb, *rest = (token.text.lower() for token in tokens[index : index + 3])
    if _is_quoted(tokens[index + 1]):
        return True
    if rest[0] in ("(", "from"):
        return (verb, rest[0]) in (("copy", "("), ("delete", "from"))
    if rest[0] == "or":
        return rest[1:] in (["replace"], ["ignore"])
    return rest[0][:1].isalpha() and not _AFTER_A_COLUMN.fullmatch(rest[0])


def _refusal(what: str) -> WriteError:
    return WriteError(f"{what} is not allowed: a config's SQL may only read. Remove it.")
