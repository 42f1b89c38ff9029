"""The one figure and verdict for each metric and treatment branch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from truelift.document import Effect, Estimate, Headline, MetricInfo, Row, Verdict
from truelift.estimates.multiplicity import correct
from truelift.findings.evidence import Evidence, number, sentences
from truelift.findings.mean_rows import raw_name
from truelift.findings.rows import Rows
from truelift.plan.statistics import OUTPUT_NAMES

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Compared:
    """The two rows that compare a branch with the control."""

    difference: Row
    relative: Row

    def effect(self, sequential: bool = False) -> Effect:
        return Effect(
            difference=_estimate(self.difference, sequential),
            relative_uplift=_estimate(self.relative, sequential),
        )

    def p_value(self, sequential: bool) -> float | None:
        return self.difference["sequential_p_value" if sequential else "p_value"]


def against(
    control: str, basis: str, rows: Sequence[Row]
) -> dict[tuple[str, str, int, str], Compared]:
    """The comparisons in segment `all`, by statistic, period, window index and branch."""
    found: dict[Any, dict[Any, Row]] = {}
    for row in rows:
        everyone = row["segment"] == "all" and row["analysis_basis"] == basis
        if everyone and row["comparison_to_branch"] == control:
            key = row["statistic"], row["period"], row["window_index"], row["branch"]
            found.setdefault(key, {})[row["comparison"]] = row
    return {key: Compared(two["difference"], two["relative_uplift"]) for key, two in found.items()}


def find_headlines(
    evidence: Evidence,
    rows: Rows,
    metrics: Mapping[str, MetricInfo],
    before: Mapping[tuple[str, str], Effect],
    suspect: Collection[str],
    sequential: bool,
) -> list[Headline]:
    """`before` has the A/A effects; `suspect` metrics have a covariate that treatment may move."""
    study = evidence.study
    tests: list[tuple[Compared, Compared | None]] = []
    for metric, lead in study.leads.items():
        measure, window = evidence.lead(metric)
        found = against(study.branches[0], measure.basis, rows.by_measure.get(lead.measure, ()))
        name = OUTPUT_NAMES[measure.statistic.name]
        for branch in study.branches[1:]:
            where = window.period, window.index, branch
            if (name, *where) in found:
                tests.append((found[name, *where], found.get((raw_name(name), *where))))

    def corrected(compared: list[Compared]) -> list[float | None]:
        p_values: Any = [each.p_value(sequential) for each in compared]
        return [number(p_value) for p_value in correct(p_values, study.correction)]

    adjusted_p = corrected([main for main, _ in tests])
    raw_p = corrected([raw or main for main, raw in tests])
    headlines = []
    for (main, raw), p_adjusted, p_raw in zip(tests, adjusted_p, raw_p, strict=True):
        row, info = main.difference, metrics[main.difference["metric"]]
        effect = main.effect(sequential)
        headlines.append(
            Headline(
                metric=row["metric"],
                branch=row["branch"],
                statistic=row["statistic"],
                period=row["period"],
                window_index=row["window_index"],
                n=row["n"],
                baseline=row["baseline"],
                effect=effect,
                raw=raw.effect(sequential) if raw else None,
                preenrollment=before.get((row["metric"], row["branch"])),
                p_value=main.p_value(sequential),
                p_adjusted=p_adjusted,
                verdict=_verdict(main, p_adjusted, info),
                raw_verdict=_verdict(raw, p_raw, info) if raw else None,
                lead_with_raw=raw is not None and row["metric"] in suspect,
                harm_ruled_out=_harm(effect["relative_uplift"], info),
                harm_ruled_out_absolute=_harm(effect["difference"], info),
                adjustment=row["adjustment"],
                variance_reduction=row["variance_reduction"],
                note=sentences(main.relative["note"]),
            )
        )
    return headlines


def _estimate(row: Row, sequential: bool) -> Estimate:
    if sequential:
        return Estimate(
            point=row["point"], lower=row["sequential_lower"], upper=row["sequential_upper"]
        )
    return Estimate(point=row["point"], lower=row["lower"], upper=row["upper"])


def _verdict(compared: Compared, p_adjusted: float | None, metric: MetricInfo) -> Verdict:
    point = compared.difference["point"]
    if p_adjusted is None or point is None:
        return "unknown"
    if p_adjusted >= SIGNIFICANT:
        return "no_change"
    return "better" if (point > 0) == metric["bigger_is_better"] else "worse"


def _harm(estimate: Estimate, metric: MetricInfo) -> float | None:
    worst = estimate["lower" if metric["bigger_is_better"] else "upper"]
    if worst is None or not metric["guardrail"]:
        return None
    return max(0.0, -worst if metric["bigger_is_better"] else worst)
