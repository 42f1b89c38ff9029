"""Error rates over re-randomised experiments, in which every effect is a false one."""

from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from truelift.document import STABLE
from truelift.estimates.pairs import against_control, compare
from truelift.findings.adjustment import Models
from truelift.findings.evidence import EVERYONE, Evidence, number
from truelift.findings.headlines import SIGNIFICANT, against
from truelift.findings.rows import measure_rows
from truelift.findings.trends import assess


class Calibrated(TypedDict):
    metric: str
    false_positive_rate: float | None
    trend_false_alarm_rate: float | None
    variance_ratio: float | None  # of the adjusted estimate to the raw one


@dataclass
class Tally:
    """One metric's results, for each run and treatment branch."""

    metric: str
    p_values: list[float | None] = field(default_factory=list)
    alarms: list[bool] = field(default_factory=list)
    adjusted: list[list[float | None]] = field(default_factory=list)
    raw: list[list[float | None]] = field(default_factory=list)

    def add(self, evidence: Evidence) -> None:
        study, index = evidence.study, evidence.study.leads[self.metric].measure
        measure = study.measures[index]
        if measure.is_mean:
            moments = evidence.summaries[
                "moments", index, EVERYONE._replace(basis=measure.basis), (0,)
            ]
            models, pairs = Models.of(measure, moments[0], 1), against_control(len(study.branches))
            raw, adjusted = (
                compare(fit, pairs).gap for fit in (models.raw, models.adjusted or models.raw)
            )
            self.p_values += map(number, adjusted.p_value[0])
            self.adjusted.append(adjusted.difference[0].tolist())
            self.raw.append(raw.difference[0].tolist())
        else:
            found = against(study.branches[0], measure.basis, list(measure_rows(evidence, index)))
            self.p_values += [each.p_value(sequential=False) for each in found.values()]
            self.raw.append([each.difference["point"] for each in found.values()])
            self.adjusted.append(self.raw[-1])
        if (panel := evidence.summaries.get(("panel", self.metric))) is not None:
            trends = assess(
                panel, metric=self.metric, labels=list(study.branches), control=0, forecast=False
            )
            self.alarms += [t["classification"] != STABLE for t in trends if t["classification"]]

    def rates(self) -> Calibrated:
        tested = [p_value < SIGNIFICANT for p_value in self.p_values if p_value is not None]
        adjusted, raw = (_variance(runs) for runs in (self.adjusted, self.raw))
        return Calibrated(
            metric=self.metric,
            false_positive_rate=sum(tested) / len(tested) if tested else None,
            trend_false_alarm_rate=sum(self.alarms) / len(self.alarms) if self.alarms else None,
            variance_ratio=adjusted / raw if raw else None,
        )


def _variance(runs: list[list[float | None]]) -> float:
    """About the true effect, which is 0."""
    return float(np.nansum(np.array([each for run in runs for each in run], np.float64) ** 2))
