"""Result rows for the statistics that read a histogram."""

import zlib
from collections.abc import Iterator

import numpy as np

from truelift.document import Row
from truelift.estimates.distributions.estimate import estimate
from truelift.estimates.sequential import sequential_critical, sequential_p_value
from truelift.findings.evidence import number, sentences
from truelift.findings.places import Place
from truelift.plan.statistics import OUTPUT_NAMES
from truelift.plan.study import RESAMPLED_MEANS
from truelift.summaries.histogram import Histogram

WITH_INTERVALS = ("binomial", "bootstrap_mean", "deciles")
MOST_REWEIGHTED = 1_000_000  # values in a branch; more would narrow a decile's interval little


def distribution_rows(place: Place, at: int) -> Iterator[Row]:
    study, statistic = place.evidence.study, place.measure.statistic
    key, empty = (
        ("histogram", place.index, place.part, at, place.segment),
        Histogram.of(np.empty(0)),
    )
    cells = [
        [
            place.evidence.summaries.get((*key, stratum, branch), empty)
            for stratum in range(len(study.breaks) + 1)
        ]
        for branch in range(len(study.branches))
    ]
    histograms = [sum(strata[1:], strata[0]) for strata in cells]
    counts = [histogram.count for histogram in histograms]
    shared = place.row(at, sum(counts))
    shared["statistic"] = OUTPUT_NAMES[statistic.name]
    shared["ci_width"] = statistic.level if statistic.name in WITH_INTERVALS else None
    seeds = [zlib.crc32(label.encode()) for label in study.branches]
    figures = estimate(statistic, histograms, seeds)
    if study.breaks:  # pooled over the periods, the branches are not comparable
        figures = [figure for figure in figures if figure.to is None]
        if statistic.name == "deciles":
            figures += [
                f for f in estimate(statistic, _reweighted(cells), seeds) if f.to is not None
            ]
    for figure in figures:
        row = shared.copy()
        row["parameter"] = None if figure.parameter is None else float(figure.parameter)
        row["branch"], row["n"] = study.branches[figure.branch], counts[figure.branch]
        row["point"], row["lower"], row["upper"] = figure.point, figure.lower, figure.upper
        row["std_err"], row["p_value"] = figure.std_err, figure.p_value
        row["note"] = sentences(figure.note, shared["note"])
        if figure.to is not None:
            row["comparison"] = figure.comparison
            row["comparison_to_branch"] = study.branches[figure.to]
            row["n"] += counts[figure.to]
            if statistic.name in RESAMPLED_MEANS:
                row["baseline"] = number(histograms[figure.to].mean)
                _add_sequential(row, study.planned_units, statistic.level)
        yield row


def _reweighted(cells: list[list[Histogram]]) -> list[Histogram]:
    """Each branch with the same mix of periods, thinned to its effective number of units."""
    counts = np.array([[cell.count for cell in strata] for strata in cells])
    shares = counts.sum(axis=0) * (counts[counts.any(axis=1)] >= 2).all(axis=0)
    shares = shares / max(shares.sum(), 1)
    mixed = []
    for strata, sizes in zip(cells, counts, strict=True):
        effective = 1 / max((shares**2 / np.maximum(sizes, 1)).sum(), 1 / MOST_REWEIGHTED)
        taken = (shares * effective * (sizes > 0)).round().astype(int)
        parts = [
            cell.at(((np.arange(count) + 0.5) * cell.count / count).astype(int))
            for cell, count in zip(strata, taken, strict=True)
            if count
        ]
        mixed.append(Histogram.of(np.concatenate([np.empty(0), *parts])))
    return mixed


def _add_sequential(row: Row, planned_units: int, level: float) -> None:
    point, std_err = row["point"], row["std_err"]
    if point is None or not std_err or row["lower"] is None:
        return
    df, t = np.array(row["n"] - 2.0), np.array(point / std_err)
    margin = sequential_critical(row["n"], df, planned_units, level) * std_err
    row["sequential_lower"], row["sequential_upper"] = (
        number(point - margin),
        number(point + margin),
    )
    row["sequential_p_value"] = number(sequential_p_value(t, row["n"], df, planned_units, level))
