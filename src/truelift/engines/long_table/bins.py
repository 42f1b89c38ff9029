"""Bins of age that are wide enough for the rows that a table has."""

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.summaries.panel import age_edges

ROWS_PER_BIN = 4  # in each branch; twice as many where rows are independent


def reference_counts(counts: Ints | Floats) -> Floats:
    """For each column of [branches, ages], the lesser count of the two largest branches."""
    return counts[np.argsort(counts.sum(axis=1), kind="stable")[-2:]].min(axis=0).astype(float)


def filled_edges(rows: Floats, fewest: float) -> Ints:
    """The usual bins of ages, merged with their neighbours until each has enough rows."""
    before, edges = np.append(0, rows.cumsum()), [0]
    for edge in age_edges(len(rows))[1:].tolist():
        if min(before[edge] - before[edges[-1]], before[-1] - before[edge]) >= fewest:
            edges.append(edge)
    return np.unique([*edges, len(rows)])
