"""mozanalysis's `compare_branches_lm`, on truelift's estimators."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from truelift.api.model import LinearModel
from truelift.engines.tables.models import model_moments
from truelift.engines.tables.request import Names, TableRequest
from truelift.engines.tables.sheet import Sheet
from truelift.errors import InputError
from truelift.estimates.pairs import against_control, compare
from truelift.findings.evidence import sentences
from truelift.findings.mean_rows import branch_means, pair_notes
from truelift.findings.places import cap_note
from truelift.plan.statistics import Statistic, Variance
from truelift.reading.labels import find_label
from truelift.reduction.slicing import Slice


class ByBranch(dict[str, Any]):
    """Keyed by text, and also found by the label as the table had it, such as 1 or True."""

    def __missing__(self, label: object) -> Any:
        if (found := find_label(label, self)) is None:
            raise KeyError(label)
        return self[found]

    def __contains__(self, label: object) -> bool:
        return super().__contains__(label if isinstance(label, str) else find_label(label, self))


def compare_branches_lm(
    df: Any,
    col_label: str,
    ref_branch_label: object = "control",
    covariate_col_label: Names = None,
    threshold_quantile: float | None = None,
    alphas: Sequence[float] | None = None,
    *,
    variance: Variance = "robust",
    allow_imbalance: bool = False,
    interactive: bool = True,
    deallocate_aggressively: bool = False,
) -> dict[str, Any]:
    """Compare each branch of the column `branch` with the reference, adjusting for covariates.

    Returns "individual" and "comparative", each a pandas Series by branch, and "adjustment", which
    says what was applied. `interactive` and `deallocate_aggressively` are accepted and have no
    effect: the frame is never changed or copied.
    """
    levels = _levels((0.01, 0.05) if alphas is None else alphas)
    statistic = Statistic.mean(variance, threshold_quantile)
    request = TableRequest.of("branch", col_label, covariate_col_label)
    columns = request.read(df)
    branches, codes = columns.branches(
        "branch", None if ref_branch_label == "control" else ref_branch_label
    )
    labels = branches.labels
    measure, moments, summaries = model_moments(
        Sheet.of_rows(columns, request, codes), request, labels, statistic
    )
    model = LinearModel(
        col_label, labels, measure.covariates, moments, len(columns), variance=variance
    )
    if model.imbalance and not allow_imbalance:
        raise InputError(f"{model.imbalance} Drop the covariate, or pass allow_imbalance=True.")

    pairs = against_control(len(labels))
    compared = compare(model.fitted, pairs)
    bounds = [compared.intervals(level) for level in levels]
    sides = [
        (compared.gap.difference, [each[0] for each in bounds]),
        (compared.gap.relative, [each[1] for each in bounds]),
    ]
    comparative = np.vstack([row for point, found in sides for row in _spread(point, found)]).T
    means = np.array([branch_means(moments.select([0]), level)[0].T for level in levels])
    individual = np.vstack(_spread(means[0, 0], means[:, 1:3])).T

    counts = moments.count[0].astype(int).tolist()
    missing = summaries["units", Slice(), None, None].sum(axis=(0, 1)).tolist()
    left_out = [
        f"{total - used:,} of {label}"
        for label, total, used in zip(labels, missing, counts, strict=True)
        if total > used
    ]
    left_out += [f"{len(columns) - sum(missing):,} with no branch"] * (len(columns) > sum(missing))
    reasons = pair_notes(compared, bounds[0], pairs, labels, counts)[0]
    single, double = _indexes(levels)
    return {
        "individual": ByBranch(
            {label: pd.Series(row, single) for label, row in zip(labels, individual, strict=True)}
        ),
        "comparative": ByBranch(
            {
                label: pd.Series(row, double)
                for label, row in zip(labels[1:], comparative, strict=True)
            }
        ),
        "adjustment": sentences(
            model.imbalance,
            model.adjustment,
            cap_note(summaries["caps"].get((0, Slice(), 0, 0)), statistic),
            f"Rows left out for missing values: {', '.join(left_out)}." if left_out else None,
            *branches.notes,
            *dict.fromkeys(note for _, note in reasons),
        ),
    }


def _levels(alphas: Any) -> tuple[float, ...]:
    """Confidence levels, the widest first."""
    try:
        levels = tuple(sorted({1 - float(alpha) for alpha in np.atleast_1d(alphas)}, reverse=True))
    except (TypeError, ValueError):
        levels = ()
    if not levels or not all(0 < level < 1 for level in levels):
        raise InputError(
            f"alphas is {alphas!r}. Give numbers between 0 and 1, such as [0.01, 0.05]."
        )
    return levels


def _spread(point: Any, bounds: Any) -> list[Any]:
    """In the order of the index: lower bounds, the median, upper bounds and the estimate."""
    return [*(low for low, _ in bounds), point, *(high for _, high in bounds[::-1]), point]


@lru_cache(maxsize=16)
def _cached_indexes(levels: tuple[float, ...]) -> tuple[Any, Any]:
    def text(quantile: float, tail: float) -> str:
        return f"{quantile:.3f}" if tail >= 0.001 else f"{quantile:.12f}".rstrip("0")

    tails = [round((1 - level) / 2, 12) for level in levels]
    quantiles = [*(text(t, t) for t in tails), "0.5", *(text(1 - t, t) for t in tails[::-1])]
    both = pd.MultiIndex.from_product([["abs_uplift", "rel_uplift"], [*quantiles, "exp"]])
    return pd.Index([*quantiles, "mean"]), both


def _indexes(levels: tuple[float, ...]) -> list[Any]:
    return [index.view() for index in _cached_indexes(levels)]
