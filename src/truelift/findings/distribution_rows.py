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
from truelift.summaries.histogram import Histogram

WITH_INTERVALS = ("binomial", "bootstrap_mean", "deciles")
MEANS = ("binomial", "bootstrap_mean")


def distribution_rows(place: Place, at: int) -> Iterator[Row]:
    study, statistic = place.evidence.study, place.measure.statistic
    key = "histogram", place.index, place.part, at, place.segment
    found = [place.evidence.summaries.get((*key, branch)) for branch in range(len(study.branches))]
    histograms = [Histogram.of(np.empty(0)) if each is None else each for each in found]
    counts = [histogram.count for histogram in histograms]
    shared = place.row(at, sum(counts))
    shared["statistic"] = OUTPUT_NAMES[statistic.name]
    shared["ci_width"] = statistic.level if statistic.name in WITH_INTERVALS else None
    seeds = [zlib.crc32(label.encode()) for label in study.branches]
    for figure in estimate(statistic, histograms, seeds):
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
            if statistic.name in MEANS:
                row["baseline"] = number(histograms[figure.to].mean)
                _add_sequential(row, study.planned_units, statistic.level)
        yield row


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
