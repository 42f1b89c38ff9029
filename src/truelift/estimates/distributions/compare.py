"""Branch rows and pair rows from each branch's posterior."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import copysign, hypot

import numpy as np

from truelift.arrays import Floats
from truelift.estimates.distributions.figure import NO_VARIATION, ROUNDING, Figure
from truelift.estimates.distributions.posterior import (
    LEVEL_TOO_HIGH,
    Posterior,
    bounds,
    p_value,
    spread,
)

NEAR_ZERO = 0.02  # a draw below this share of the reference makes the mean of ratios unstable
ZERO_REFERENCE = "The reference branch's value is 0, so there is no relative uplift"
UNBOUNDED = "The reference branch's interval includes 0, so the relative uplift has no bounds"
PLAIN_RATIO = "The reference branch's value may be near 0, so the point is the ratio of estimates"


def compare(
    parameter: float | None, branches: Sequence[Posterior | Figure], level: float
) -> Iterator[Figure]:
    """Every row for one parameter. A branch without a posterior is given as its own row."""
    for index, branch in enumerate(branches):
        yield branch if isinstance(branch, Figure) else _branch_row(parameter, index, branch)
    for pair in combinations(range(len(branches)), 2):
        one, other = (branches[index] for index in pair)
        if isinstance(one, Figure) or isinstance(other, Figure):
            note = one.note if isinstance(one, Figure) else other.note
            for branch_index, to in (pair, pair[::-1]):
                yield Figure(parameter, branch_index, "difference", to, note=note)
                yield Figure(parameter, branch_index, "relative_uplift", to, note=note)
        else:
            yield from _pair_rows(
                Figure(parameter, pair[0], "difference", pair[1]), one, other, level
            )


def _branch_row(parameter: float | None, index: int, branch: Posterior) -> Figure:
    note = branch.note or (LEVEL_TOO_HIGH if branch.lower is None else None)
    numbers = (branch.mean, branch.lower, branch.upper, branch.std_err)
    return Figure(parameter, index, None, None, *numbers, note=note)


def _pair_rows(row: Figure, one: Posterior, other: Posterior, level: float) -> Iterator[Figure]:
    """Both comparisons in both directions, from the same draws."""
    gaps = one.draws - other.draws
    if (constant_gap := _constant_gap(one, other)) is not None:
        row = row._replace(point=constant_gap, note=NO_VARIATION)
    else:
        ties_within = max(one.ties_within or 0, other.ties_within or 0)
        if ties_within:
            gaps *= abs(gaps) > ties_within
        row = _difference(row, one, other, np.sort(gaps), level)
    yield row
    yield _relative(row, gaps, other, level)
    yield (row := _reversed(row))
    yield _relative(row, -gaps, one, level)


def _constant_gap(one: Posterior, other: Posterior) -> float | None:
    """The difference of two constant branches, unless draws can still tell its uncertainty."""
    if one.constant is None or other.constant is None:
        return None
    gap = one.constant - other.constant
    if abs(gap) <= ROUNDING * abs(other.constant):
        return 0.0
    return gap if one.exact and other.exact else None


def _difference(
    row: Figure, one: Posterior, other: Posterior, ordered: Floats, level: float
) -> Figure:
    lower, upper = bounds(ordered, level)
    notes = [branch.note for branch in (one, other) if branch.constant is None and branch.note]
    return row._replace(
        point=one.mean - other.mean,
        lower=lower,
        upper=upper,
        std_err=hypot(one.std_err or 0, other.std_err or 0),
        p_value=p_value(ordered, continuous=one.ties_within is other.ties_within is None),
        note=LEVEL_TOO_HIGH if lower is None else next(iter(notes), None),
    )


def _reversed(row: Figure) -> Figure:
    point, lower, upper = (
        None if value is None else 0 - value for value in (row.point, row.upper, row.lower)
    )
    assert row.to is not None
    return row._replace(branch=row.to, to=row.branch, point=point, lower=lower, upper=upper)


def _relative(difference: Figure, gaps: Floats, reference: Posterior, level: float) -> Figure:
    """(T - C) / |C|. Each draw has the sign of the difference's, so the p-value is the same."""
    row = Figure(difference.parameter, difference.branch, "relative_uplift", difference.to)
    if reference.is_zero or not reference.mean or difference.point is None:
        note = f"{NO_VARIATION}. " if difference.note == NO_VARIATION else ""
        return row._replace(note=note + ZERO_REFERENCE)
    ratio = difference.point / abs(reference.mean)
    if difference.lower is None:
        return row._replace(point=ratio, p_value=difference.p_value, note=difference.note)
    if (reference.lower or 0) <= 0 <= (reference.upper or 0) and not reference.exact:
        return row._replace(point=ratio, note=UNBOUNDED)
    sizes = reference.draws * copysign(1, reference.mean)
    if sizes.min() > NEAR_ZERO * abs(reference.mean):
        ratios = gaps / sizes
        # E[T] E[1/|C|], less the part of the Monte Carlo error that the known mean reveals.
        convexity = float(sizes.mean() * (1 / sizes).mean()) - 1
        point = ratio + convexity * (ratio + copysign(1, reference.mean))
        row = row._replace(point=point, std_err=spread(ratios), note=difference.note)
    else:
        ratios = np.divide(gaps, abs(sizes), out=np.zeros(len(gaps)), where=gaps != 0)
        row = row._replace(point=ratio, note=PLAIN_RATIO)
    ratios.sort()
    lower, upper = bounds(ratios, level)
    return row._replace(lower=lower, upper=upper, p_value=difference.p_value)
