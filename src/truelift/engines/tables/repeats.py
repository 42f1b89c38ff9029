"""Finds a unit id that repeats in a table whose rows were taken as units."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.engines.tables.request import TableRequest
from truelift.errors import InputError
from truelift.reading.frames import Columns, as_frame, frame_names, is_path

UNIT_NAME = re.compile(
    r"(?i)id|u?uid|"
    r"(user|client|customer|visitor|account|device|member|subject|player|unit)[ _-]?(id)?"
)
RUN, RUNS = 100, 300  # a large table is sampled in this many runs of rows
FEWEST_REPEATS = 20  # chance alone would not keep this many in their unit's branch


def repeated_id(data: Any, request: TableRequest) -> str | None:
    """A column named like an id, whose values repeat and always stay in one branch."""
    if is_path(data):
        from truelift.reading.files import column_names

        names = column_names(data, expected=request.names)
    else:
        names = frame_names(as_frame(data))
    for name in (name for name in map(str, names) if UNIT_NAME.fullmatch(name.strip())):
        with suppress(InputError):  # a column that was not asked for may hold anything
            if _repeats(
                Columns.of(data, [name, request.branch], labels=[name, request.branch]),
                name,
                request.branch,
            ):
                return name
    return None


def _repeats(columns: Columns, name: str, branch: str) -> bool:
    if len(columns) > RUN * RUNS:
        runs = np.random.default_rng(0).choice(len(columns) // RUN, RUNS, replace=False)
        starts = (runs * RUN).tolist()
        columns = Columns({key: _take(column, starts) for key, column in columns.arrow.items()})
    units, count = columns.units(name)
    repeats = np.count_nonzero(units >= 0) - count
    if repeats < FEWEST_REPEATS:
        return False
    labels, known = columns.units(branch)[0][units >= 0], units[units >= 0]
    last = np.empty(count, labels.dtype)
    last[known] = labels
    return bool(np.count_nonzero(last[known] != labels) <= 0.05 * repeats)


def _take(column: pa.ChunkedArray, starts: list[int]) -> pa.ChunkedArray:
    pieces = [chunk for start in starts for chunk in column[start : start + RUN].chunks]
    return pa.chunked_array([pa.concat_arrays(pieces)])
