"""Independent rows, summarised for each branch and time."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.engines.long_table.bins import ROWS_PER_BIN, filled_edges, reference_counts
from truelift.engines.long_table.time_axis import CHUNK_ROWS, Ticks, Times
from truelift.summaries.grouping import Grouping
from truelift.summaries.moments import Moments
from truelift.summaries.panel import Panel, PanelLayout
from truelift.threads import in_threads, slices


def tick_moments(
    ticks: Ticks, times: Times, branch: Ints, branches: int, columns: Sequence[Floats]
) -> Moments:
    """[branches, ticks] of a metric, which may have gaps, and then its covariates."""
    shape = (branches, ticks.count)
    small = np.int16 if branches * ticks.count < 2**15 else np.int32

    def summarise(rows: slice) -> Moments:
        codes = ticks.read(times[rows])
        codes += np.multiply(branch[rows], ticks.count, dtype=small)
        values, *covariates = (column[..., rows] for column in columns)
        if np.isnan(values.min(initial=0)):
            codes[np.isnan(values)] = -1
        elif not covariates and len(values):
            return _counted_moments(values, codes, shape)
        return Moments.of([values, *covariates], Grouping.of(codes, shape))

    size = CHUNK_ROWS * max(ticks.count // 512, 1)
    return reduce(add, in_threads(summarise, slices(len(times), size) or [slice(0)]))


def row_panel(ticks: Ticks, by_tick: Moments) -> Panel:
    ages = np.flatnonzero(by_tick.count.any(axis=0))
    rows = reference_counts(by_tick.count[:, ages])
    edges = filled_edges(rows, min(2 * ROWS_PER_BIN, max(rows.sum() // 4, 2)))
    layout = PanelLayout.choose(ages, {ticks.first: 1}, clock=ticks.clock, edges=edges)
    return Panel(layout, "rows", _merged(by_tick[:, ages], edges))


def _counted_moments(values: Floats, codes: Ints, shape: tuple[int, int]) -> Moments:
    """`Moments.of` for one column in many groups, without the sort."""
    size, shifted = shape[0] * shape[1], values - values[0]
    count, total = (np.bincount(codes, weights, size) for weights in (None, shifted))
    offset = total / np.maximum(count, 1)
    raw = np.bincount(codes, np.square(shifted, out=shifted), size)
    squares = raw - offset * total
    squares[squares < 1e-12 * raw] = 0  # rounding error
    mean = (values[0] + offset) * (count > 0)
    return Moments(
        count.astype(float), mean[:, None], squares[:, None, None], mean[:, None] + np.nan
    ).reshape(shape)


def _merged(by_age: Moments, edges: Ints) -> Moments:
    """Pool the groups along axis 1 that lie between each pair of edges."""
    starts, widths = edges[:-1], np.diff(edges)
    if not (widths > 1).any():
        return by_age
    count, weight = np.add.reduceat(by_age.count, starts, axis=1), by_age.count[..., None]
    mean = np.add.reduceat(weight * by_age.mean, starts, axis=1) / np.maximum(count, 1)[..., None]
    away = by_age.mean - mean.repeat(widths, axis=1)
    cross = by_age.cross + (weight * away)[..., :, None] * away[..., None, :]
    return Moments(count, mean, np.add.reduceat(cross, starts, axis=1), mean + np.nan)
