"""Result rows for means and ratios."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from truelift.arrays import Floats
from truelift.document import Row
from truelift.estimates.intervals import t_critical
from truelift.estimates.pairs import Bounds, Comparisons, Pair, all_pairs, compare
from truelift.estimates.sequential import sequential_critical, sequential_p_value
from truelift.findings.adjustment import Models
from truelift.findings.evidence import sentences
from truelift.findings.places import Place
from truelift.plan.statistics import OUTPUT_NAMES
from truelift.summaries.moments import Moments

FIGURES = (
    "point", "lower", "upper", "std_err", "p_value", "sequential_lower", "sequential_upper",
    "sequential_p_value", "baseline", "variance_reduction",
)  # fmt: skip
Notes = tuple[str | None, str | None]

NO_VARIATION = "No variation within the branches, so there is no interval or p-value."
WIDENED = "Widened, because a small branch may have missed the metric's rare values."
NO_DENOMINATOR = "A branch's denominator adds up to 0, so its ratio is undefined."


def raw_name(statistic: str) -> str:
    return f"{statistic.removesuffix('_lm')}_raw"


def mean_rows(place: Place, block: Sequence[int], moments: Moments) -> Iterator[Row]:
    """Rows for a block of windows, from moments [strata, branches]."""
    study, statistic = place.evidence.study, place.measure.statistic
    models = Models.of(place.measure, moments, len(block))
    pairs = all_pairs(len(study.branches))
    counts = moments.count.sum(axis=0).astype(int).tolist()
    per_client = statistic.name == "per_client_dau_impact"
    raw = compare(models.raw, pairs)

    def tabulate(comparisons: Comparisons) -> list[Any]:
        bounds = comparisons.intervals(statistic.level)
        figures = _figures(comparisons, bounds, raw, statistic.level, study.planned_units)
        if per_client:
            figures[:, :, 0, [0, 1, 2, 3, 5, 6, 8]] *= sum(counts)
        lower = figures[..., FIGURES.index("sequential_lower")]
        sequential = lower[..., 0], lower[..., 1]
        notes = pair_notes(comparisons, bounds, pairs, study.branches, counts, sequential)
        return list(zip(_nullable(figures), notes, strict=True))

    unadjusted = tabulate(raw)
    adjusted = unadjusted
    if models.adjusted is not None and any(models.adjustments):
        adjusted = tabulate(compare(models.adjusted, pairs))
    means = _nullable(branch_means(models.moments, statistic.level))
    sizes = raw.units.astype(int).tolist()
    name = OUTPUT_NAMES[statistic.name]
    for column, at in enumerate(block):
        shared = place.row(at, sum(counts))
        shared["ci_width"] = statistic.level
        adjustment = models.adjustments[column]
        versions = [
            (name, adjustment, adjusted if adjustment else unadjusted, models.notes[column])
        ]
        if adjustment:
            versions.append((raw_name(name), None, unadjusted, None))
        for shared["statistic"], covariates, table, note in versions:
            if not per_client:
                yield from _branch_rows(shared, study.branches, counts, means[column])
            common = sentences(note, shared["note"])
            for (branch, to), size, figures, reasons in zip(
                pairs, sizes, *table[column], strict=True
            ):
                for comparison, values, reason in zip(
                    ("difference", "relative_uplift"), figures, reasons, strict=True
                ):
                    row: Any = shared.copy()
                    row.update(zip(FIGURES, values, strict=True))
                    row["branch"], row["comparison_to_branch"] = (
                        study.branches[branch],
                        study.branches[to],
                    )
                    row["comparison"], row["n"], row["adjustment"] = comparison, size, covariates
                    row["note"] = sentences(reason, common) if reason else common
                    if not covariates:
                        row["variance_reduction"] = None
                    yield row


def branch_means(moments: Moments, level: float) -> Floats:
    """[outcomes, branches, 4]: the unadjusted mean, its t interval and its standard error."""
    pooled = moments.pool()
    count = np.where(pooled.count > 1, pooled.count, np.nan)
    mean = np.where(pooled.count > 0, pooled.mean.T, np.nan)
    std_err = np.sqrt(np.maximum(pooled.squares.T, 0) / (count * (count - 1)))
    margin = t_critical(count - 1, level) * std_err
    return np.array([mean, mean - margin, mean + margin, std_err]).transpose(1, 2, 0)


def _branch_rows(
    shared: Row, labels: Sequence[str], counts: list[int], means: list[Any]
) -> Iterator[Row]:
    for label, count, figures in zip(labels, counts, means, strict=True):
        row = shared.copy()
        row["branch"], row["n"] = label, count
        row["point"], row["lower"], row["upper"], row["std_err"] = figures
        if row["lower"] is None:
            reason = NO_DENOMINATOR if count > 1 else _too_few(label, count)
            row["note"] = sentences(reason, shared["note"])
        yield row


def _figures(
    comparisons: Comparisons,
    bounds: tuple[Bounds, Bounds],
    raw: Comparisons,
    level: float,
    planned: int,
) -> Floats:
    """[outcomes, pairs, difference or relative, FIGURES]."""
    gap, units = comparisons.gap, comparisons.units
    absolute, relative = bounds
    critical = sequential_critical(units, gap.df, planned, level)
    p_value = gap.p_value
    shared = (
        sequential_p_value(gap.t, units, gap.df, planned, level),
        gap.baseline,
        1 - gap.variance / raw.gap.variance,
    )
    figures = np.array([
        (gap.difference, *absolute, gap.std_err, p_value, *gap.interval(critical), *shared),
        (gap.relative, *relative, gap.relative_std_err, p_value, *gap.fieller(critical), *shared),
    ]).transpose(2, 3, 0, 1)  # fmt: skip
    figures[:, :, 1][np.isnan(gap.baseline)] = np.nan
    return figures


def pair_notes(
    comparisons: Comparisons,
    bounds: tuple[Bounds, Bounds],
    pairs: Sequence[Pair],
    labels: Sequence[str],
    counts: list[int],
    sequential: tuple[Floats, Floats] | None = None,
) -> list[list[Notes]]:
    """For each outcome and pair, what the difference and the relative uplift should say.

    `sequential` has the lower anytime-valid bound of each.
    """
    gap, lower = comparisons.gap, (bounds[0][0], bounds[1][0])
    missing = np.isnan([gap.difference, gap.relative, *lower, *(sequential or lower)])
    notes: list[list[Notes]] = [[(None, None)] * len(pairs) for _ in gap.difference]
    unusual = missing.any(axis=0) | comparisons.widened | comparisons.partial
    for outcome, at in np.argwhere(unusual).tolist():
        no_point, no_relative, no_bounds, no_relative_bounds, *no_sequential = missing[
            :, outcome, at
        ].tolist()
        to, smaller = labels[pairs[at][1]], min(pairs[at], key=counts.__getitem__)
        both = relative = None
        if comparisons.too_few[at]:
            both = _too_few(labels[smaller], counts[smaller])
        elif no_point:
            both = NO_DENOMINATOR
        else:
            both = (
                NO_VARIATION if no_bounds else _caveats(comparisons, outcome, at, no_sequential[0])
            )
            if no_relative:
                relative = f"The mean of {to!r} is 0, so only the difference is given."
            elif no_relative_bounds > no_bounds:
                relative = (
                    f"No relative bounds: the mean of {to!r} is too near 0, or the signs differ."
                )
            elif no_sequential[1] > no_sequential[0]:
                relative = (
                    f"No anytime-valid relative bounds: too few units to keep {to!r} away from 0."
                )
        notes[outcome][at] = both, sentences(relative, both)
    return notes


def _caveats(comparisons: Comparisons, outcome: int, at: int, no_sequential: bool) -> str | None:
    caveats = {
        WIDENED: comparisons.widened[outcome, at],
        "Uses only the enrollment periods that have both branches.": comparisons.partial[at],
        "Too few units for an anytime-valid interval.": no_sequential,
    }
    return sentences(*(caveat for caveat, applies in caveats.items() if applies))


def _too_few(label: str, count: int) -> str:
    if count > 1:
        return "Not compared: no enrollment period has at least 2 units in both branches."
    return f"Too few units: {label!r} has {count}, and an interval needs at least 2."


def _nullable(values: Floats) -> list[Any]:
    return np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
