"""Writes a draft as a commented config."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from truelift.api.guessing.draft import Draft, Log


def config_text(draft: Draft, output: Path) -> str:
    """The config, with paths that hold from the folder of `output`."""
    folder = output.parent.resolve()
    sections = [
        _introduction(draft),
        _experiment(draft),
        _enrollments(draft, folder),
        *(_source(log, draft.date_order, folder) for log in draft.logs),
        _metric_lists(draft),
        *(_metric(log, key) for log in draft.logs for key in log.metrics),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def _introduction(draft: Draft) -> Iterator[str]:
    yield "# `truelift init` guessed this from the data. Read it through, then `truelift run` it."
    for warning in draft.warnings:
        yield "#"
        yield from _comment(warning)


def _experiment(draft: Draft) -> Iterator[str]:
    ratios = ", ".join(f"{_string(label)} = 1" for label in sorted(draft.branches))
    remark = "" if draft.control_is_customary else "  # A GUESS: check it"
    yield "[experiment]"
    yield f"reference_branch = {_string(draft.control)}{remark}"
    yield "# Give the planned split, and the real one is tested against it."
    yield f"# branches = {{ {ratios} }}"
    yield '# start_date = "YYYY-MM-DD"  # default: the first enrollment'
    yield '# end_date = "YYYY-MM-DD"    # default: the last date in the data'
    yield "# enrollment_period = 6      # units enroll on 7 dates; default: enrollment stays open"
    yield "# planned_units = 10000    # until end_date, intervals are tuned for this size"
    yield '# timezone = "UTC"           # where days begin'


def _enrollments(draft: Draft, folder: Path) -> Iterator[str]:
    yield "[enrollments]"
    yield from _rows(draft.path, draft.unit, draft.date_order, folder)
    yield f"branch_column = {_string(draft.branch)}"
    yield f"enrollment_date_column = {_string(draft.time)}"
    yield "# Each value becomes a segment. Name only what was known before enrollment."
    yield f"segment_columns = {_list(draft.segments)}"


def _source(log: Log, date_order: str | None, folder: Path) -> Iterator[str]:
    yield f"[data_sources.{log.key}]"
    yield from _rows(log.path, log.unit, date_order, folder)
    yield f"submission_date_column = {_string(log.time)}"


def _rows(path: str, unit: str, date_order: str | None, folder: Path) -> Iterator[str]:
    yield f"path = {_string(_relative(path, folder))}"
    if date_order:
        yield f"date_order = {_string(date_order)}"
    yield f"client_id_column = {_string(unit)}"


def _metric_lists(draft: Draft) -> Iterator[str]:
    keys = _list(key for log in draft.logs for key in log.metrics)
    yield "# Windows count from each unit's enrollment. Keep only the metrics that matter:"
    yield "# each further one makes the correction for multiple tests stricter."
    yield "[metrics]"
    yield f"weekly = {keys}"
    yield f"overall = {keys}"
    yield "guardrails = []  # harm to one of these leads the summary"


def _metric(log: Log, key: str) -> Iterator[str]:
    metric = log.metrics[key]
    is_template = re.search(r"\{[{%#]", metric.sql)
    sql = f"{{% raw %}}{metric.sql}{{% endraw %}}" if is_template else metric.sql
    yield from _comment(f"For each unit, {metric.meaning}.")
    yield f"[metrics.{key}]"
    yield f"data_source = {_string(log.key)}"
    yield f"select_expression = {_string(sql)}"
    if metric.lower_is_better:
        yield "bigger_is_better = false"


def _relative(path: str, folder: Path) -> str:
    given = Path(os.path.expanduser(path))
    absolute = given.parent.resolve() / given.name
    if absolute.drive != folder.drive:
        return absolute.as_posix()
    return Path(os.path.relpath(absolute, folder)).as_posix()


def _comment(text: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return [f"# {line}" for line in textwrap.wrap(printable, 96)]


def _list(items: Iterable[str]) -> str:
    strings = [_string(item) for item in items]
    line = f"[{', '.join(strings)}]"
    return line if len(line) <= 80 else "[\n" + "".join(f"    {s},\n" for s in strings) + "]"


def _string(text: str) -> str:
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in escaped) + '"'
