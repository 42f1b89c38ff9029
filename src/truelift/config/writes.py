"""Finds SQL that writes, wherever a config holds it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from truelift.config import schema, values
from truelift.config.entries import Entry, read_entry
from truelift.config.layers import DEFINITIONS, Layer
from truelift.config.problems import Problems
from truelift.config.scope import MAX_SQL_CHARACTERS, Role, Scope, Use
from truelift.errors import InputError
from truelift.plan.experiment import Sql
from truelift.sql.guard import WriteError
from truelift.sql.parse import parse_expression, parse_rows

# A column's name as a spreadsheet has it, such as `Create Date (UTC)`.
_HEADING = re.compile(r"[^();]*+(?:(?<= )\([^();']*+\))?")


def refuse_writes(scope: Scope, own_layers: Sequence[Layer]) -> None:
    """Checks the SQL that the experiment uses, and all the rest in the user's own files."""
    used = {use.origin for use in scope.uses}
    rest = [use for layer in own_layers for use in _written(layer, scope) if use.origin not in used]
    rest = [_filled(use, scope) for use in rest]
    if sum(len(use.sql.text) for use in rest) > MAX_SQL_CHARACTERS:
        raise InputError(f"A config's SQL can total at most {MAX_SQL_CHARACTERS:,} characters.")
    for use in (*scope.uses, *rest):
        if use.role == "column" and _HEADING.fullmatch(use.sql.text):
            continue
        try:
            (parse_rows if use.role == "rows" else parse_expression)(use.sql)
        except WriteError as error:
            scope.problems.fatal(use.origin, str(error))
        except InputError:
            continue  # reported by whatever runs this SQL, for that part alone


def _filled(use: Use, scope: Scope) -> Use:
    with suppress(InputError):
        text = scope.templates.expression(use.sql.text, use.sql.dialect)
        return replace(use, sql=replace(use.sql, text=text))
    return use


def _written(layer: Layer, scope: Scope) -> Iterator[Use]:
    for entry, keys in _entries(layer, scope.problems):
        for key, setting in entry.settings.items():
            if keys[key] in (values.sql, values.column):
                role: Role = "column" if keys[key] is values.column else "condition"
                role = "rows" if key in ("from_expression", "enrollment_query") else role
                yield Use(Sql(setting.value, setting.origin.dialect), role, setting.origin)


def _entries(layer: Layer, problems: Problems) -> Iterator[tuple[Entry, schema.Schema]]:
    """Every table of a file that can hold SQL. Reading one reports its faults and stray keys."""
    yield layer.experiment, schema.EXPERIMENT
    yield layer.enrollments, schema.ENROLLMENTS
    if "exposure_signal" in layer.experiment:
        signal = layer.experiment["exposure_signal"]
        yield read_entry(signal, schema.EXPOSURE_SIGNAL, problems), schema.EXPOSURE_SIGNAL
    for section, keys in DEFINITIONS.items():
        for written in layer.definitions[section].values():
            entry = read_entry(written, keys, problems)
            yield entry, keys
            for join in entry.children("joins").values():
                yield read_entry(join, schema.JOIN, problems), schema.JOIN
