"""Every result row of a study, with p-values corrected for their number."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from truelift.document import Row
from truelift.errors import InputError
from truelift.estimates.multiplicity import correct
from truelift.findings.evidence import Evidence
from truelift.findings.mean_rows import mean_rows
from truelift.findings.places import Place, blank_row, segment_name
from truelift.plan.statistics import Correction
from truelift.plan.study import Window
from truelift.reduction.slicing import slices_of


@dataclass
class Rows:
    by_measure: dict[int, list[Row]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, evidence: Evidence, dependent: Collection[str] = ()) -> "Rows":
        """A statistic that fails is an error for its metric, and the rest stand."""
        rows = cls()
        for index, measure in enumerate(evidence.study.measures):
            try:
                rows.by_measure[index] = list(measure_rows(evidence, index, dependent))
            except InputError as error:
                rows.errors.setdefault(measure.metric, str(error))
        return rows


def measure_rows(evidence: Evidence, index: int, dependent: Collection[str] = ()) -> Iterator[Row]:
    study, summaries = evidence.study, evidence.summaries
    measure = study.measures[index]
    # The log of an empty history is no fault of the data. Such a unit just has no value there.
    if ("infinite", index) in summaries and not (measure.gaps and measure.windows[0].is_history):
        raise InputError(
            f"Some values of {measure.metric!r} are infinite. Correct the data, or add the "
            "pre-treatment remove_indefinites (after `log`, where that meets a 0)."
        )
    for part in slices_of(study, measure):
        for segment in range(len(study.families[part.family].labels)):
            place = Place(evidence, index, part, segment, dependent)
            for block in measure.blocks(part.basis):
                if not place.eligible(block[0]):
                    continue
                if not measure.is_mean:
                    from truelift.findings.distribution_rows import distribution_rows

                    yield from (row for at in block for row in distribution_rows(place, at))
                if study.needs_moments(measure):
                    moments = summaries["moments", index, part, block][segment]
                    if not np.isfinite(moments.cross).all():
                        raise InputError(
                            f"The values of {measure.metric!r} or its covariates are too large "
                            "to square. Correct them, or use larger units."
                        )
                    rows = mean_rows(place, block, moments)
                    yield from rows if measure.is_mean else (r for r in rows if r["comparison"])


def identity_rows(evidence: Evidence, shown: Collection[tuple[str, int]]) -> Iterator[Row]:
    """Jetstream's count of each branch's units, for the windows shown, by period and index."""
    study = evidence.study
    windows: dict[tuple[str, int], Window] = {}
    for window in (window for measure in study.measures for window in measure.windows):
        known = windows.setdefault((window.period, window.index), window)
        if known.last_entry is not None and (window.last_entry or np.inf) > known.last_entry:
            windows[window.period, window.index] = window
    for window in (window for key, window in windows.items() if key in shown):
        for part in slices_of(study):
            counts = evidence.units(part, window).sum(axis=1).tolist()
            for segment, by_branch in enumerate(counts):
                name = segment_name(study.families[part.family], segment)
                for branch, count in zip(study.branches, by_branch, strict=True):
                    row = blank_row("identity", window, name, part)
                    row["statistic"], row["branch"] = "count", branch
                    row["point"], row["n"] = float(count), count
                    yield row


def add_adjusted_p_values(rows: list[Row], method: Correction) -> None:
    """Correct over metrics and branches, within one window, segment, basis and comparison.

    A metric counts once: by the statistic being corrected where it has that, else by its first.
    """
    families: dict[Any, dict[Any, dict[Any, Row]]] = {}
    for row in rows:
        if row["p_value"] is not None:
            where = row["period"], row["window_index"], row["segment"], row["analysis_basis"]
            family = families.setdefault(
                (where, row["comparison"], row["comparison_to_branch"]), {}
            )
            kind = row["statistic"], row["parameter"]
            family.setdefault(kind, {})[row["metric"], row["branch"]] = row
    for family in families.values():
        first = {test: row for kind in reversed(family.values()) for test, row in kind.items()}
        for own in family.values():
            tests = [*own.values(), *(row for test, row in first.items() if test not in own)]
            p_values: Any = [row["p_value"] for row in tests]
            adjusted = correct(p_values, method).tolist() if len(tests) > 1 else p_values
            for row, p_value in zip(own.values(), adjusted, strict=False):
                row["p_adjusted"] = p_value
