"""From the rows of a long table in memory to panels."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.engines.long_table.by_tick import row_panel, tick_moments
from truelift.engines.long_table.by_unit import AgedRows
from truelift.engines.long_table.time_axis import Ticks, TimeAxis
from truelift.summaries.panel import Panel


def panels(
    axis: TimeAxis,
    branch: Ints,
    branches: int,
    unit: Ints | None,
    metrics: Mapping[str, Floats],
    covariates: Mapping[str, Sequence[Floats]],
) -> dict[str, Panel]:
    """A panel for each metric, from arrays with an entry per row.

    Rows with a negative branch or unit, without a time, or before the start are left out. Without
    `unit`, rows are independent. Covariates have an entry per unit, or else per row.
    """
    rows = _usable(axis, branch, unit)
    times, branch = axis.times[rows], branch[rows]
    metrics = {name: values[rows] for name, values in metrics.items()}
    ticks = Ticks.of(axis, times)
    if unit is not None and len(times):
        aged = AgedRows.of(ticks, times, branch, branches, unit[rows])
        if aged.census.has_repeats:
            binned = aged.binned(aged.census.layout(ticks))
            return {
                name: binned.panel(values, covariates.get(name, ()))
                for name, values in metrics.items()
            }
    # Units that have one row each are independent rows too.
    chosen, found = rows if unit is None else unit[rows], {}
    for name, values in metrics.items():
        columns = [values, *(z[..., chosen] for z in covariates.get(name, ()))]
        found[name] = row_panel(ticks, tick_moments(ticks, times, branch, branches, columns))
    return found


def _usable(axis: TimeAxis, branch: Ints, unit: Ints | None) -> slice | Ints:
    start = -np.inf if axis.start is None else axis.start
    codes = [branch] if unit is None else [branch, unit]
    if axis.earliest >= start and all(each.min(initial=0) >= 0 for each in codes):
        return slice(None)
    return reduce(np.logical_and, [each >= 0 for each in codes], axis.times >= start).nonzero()[0]
