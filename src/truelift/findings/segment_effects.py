"""Whether the effect differs between segments."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from truelift.document import Check, Row
from truelift.estimates.intervals import SMALLEST_P
from truelift.estimates.multiplicity import correct
from truelift.findings.evidence import WARN, Evidence, check, p_text
from truelift.findings.places import segment_name
from truelift.findings.rows import Rows
from truelift.plan.statistics import OUTPUT_NAMES
from truelift.plan.study import Family
from truelift.reduction.slicing import Slice

FEWEST_UNITS = 30  # in each branch of a segment


@dataclass(frozen=True)
class _Test:
    metric: str
    branch: str
    family: Family
    differences: list[Row]
    p_value: float
    relative_p_value: float | None


def segment_effects(evidence: Evidence, rows: Rows, skipped: Collection[str]) -> Iterator[Check]:
    """Cochran's Q on the headline differences, corrected over metrics, branches and families."""
    tests = [test for metric in evidence.study.leads for test in _tests(evidence, rows, metric)]
    tests = [test for test in tests if test.family.name not in skipped]
    corrected = correct([test.p_value for test in tests], evidence.study.correction).tolist()
    by_metric: dict[str, list[tuple[float, _Test]]] = {}
    for test, p_value in zip(tests, corrected, strict=True):
        by_metric.setdefault(test.metric, []).append((p_value, test))
    for metric, found in by_metric.items():
        p_value = min(p for p, _ in found)
        message = " ".join(_describe(test, p) for p, test in found if p < WARN)
        yield check(
            "segment_effects",
            "warn" if message else "pass",
            message
            or f"No sign that the effect on {metric} differs by segment ({p_text(p_value)}).",
            "Read this metric by segment before you decide for everyone.",
            p_value=p_value,
            metric=metric,
        )


def _tests(evidence: Evidence, rows: Rows, metric: str) -> Iterator[_Test]:
    study, (measure, window) = evidence.study, evidence.lead(metric)
    if len(study.families) < 2:
        return
    wanted = OUTPUT_NAMES[measure.statistic.name], window.period, window.index, study.branches[0]
    found = {
        (row["segment"], row["branch"], row["comparison"]): row
        for row in rows.by_measure.get(study.leads[metric].measure, ())
        if (row["statistic"], row["period"], row["window_index"], row["comparison_to_branch"])
        == wanted
        and row["analysis_basis"] == measure.basis
        and row["std_err"]
    }
    for index, family in enumerate(study.families[1:], 1):
        counts = evidence.units(Slice(measure.basis, index), window).sum(axis=1)
        for code, branch in enumerate(study.branches[1:], 1):
            large = np.flatnonzero(counts[:, [0, code]].min(axis=1) >= FEWEST_UNITS)
            names = [segment_name(family, at) for at in large.tolist()]
            differences, relative = (
                [found[name, branch, kind] for name in names if (name, branch, kind) in found]
                for kind in ("difference", "relative_uplift")
            )
            if (p_value := _cochran(differences)) is not None:
                yield _Test(metric, branch, family, differences, p_value, _cochran(relative))


def _cochran(rows: list[Row]) -> float | None:
    if len(rows) < 2:
        return None
    points, errors = np.array([(row["point"], row["std_err"]) for row in rows], np.float64).T
    spread = ((points - np.average(points, weights=errors**-2)) / errors) ** 2
    return max(float(chdtrc(len(rows) - 1, spread.sum())), SMALLEST_P)


def _describe(test: _Test, p_value: float) -> str:
    ordered = sorted(test.differences, key=lambda row: row["point"] or 0.0)
    low, high = (
        f"{row['point']:+.3g} in "
        f"{row['segment'] if row['segment'] in test.family.labels else 'the rest'}"
        for row in (ordered[0], ordered[-1])
    )
    same_share = test.relative_p_value is not None and test.relative_p_value >= 0.05
    return (
        f"The effect of {test.branch} on {test.metric} differs "
        f"by {test.family.name}: from {low} to "
        f"{high} ({p_text(p_value)}).{' In percent it may be the same in each.' * same_share}"
    )
