"""A study with its summaries, and the small things that every finding needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from truelift.arrays import Ints
from truelift.document import Cause, Check, Estimate, Status
from truelift.plan.study import Measure, Study, Window
from truelift.reduction.slicing import Slice, eligibility
from truelift.reduction.units import Summaries
from truelift.summaries.moments import Moments

WARN, FAIL = 0.01, 0.001
BEYOND_CHANCE = 1e-6
EVERYONE, ANY_WINDOW = Slice(), Window()


@dataclass(frozen=True)
class Evidence:
    study: Study
    summaries: Summaries

    def units(self, part: Slice = EVERYONE, window: Window = ANY_WINDOW) -> Ints:
        """How many units completed a window: [segments, strata, branches]."""
        return self.summaries["units", *eligibility(part, window)]

    def lead(self, metric: str) -> tuple[Measure, Window]:
        lead = self.study.leads[metric]
        measure = self.study.measures[lead.measure]
        return measure, measure.windows[lead.window]

    def lead_moments(self, metric: str) -> Moments:
        """[strata, branches] of the headline window's values, then of its covariates."""
        lead, (measure, _) = self.study.leads[metric], self.lead(metric)
        if not measure.is_mean:
            return self.summaries["lead", metric]
        block = next(each for each in measure.blocks(measure.basis) if lead.window in each)
        moments = self.summaries["moments", lead.measure, Slice(measure.basis), block][0]
        values = len(block) * len(measure.series)
        if values == 1:
            return moments
        return moments.select([block.index(lead.window), *range(values, moments.mean.shape[-1])])


def check(
    name: str,
    status: Status,
    message: str,
    remedy: str | None = None,
    *,
    p_value: float | None = None,
    metric: str | None = None,
    cause: Cause | None = None,
) -> Check:
    return Check(
        check=name,
        status=status,
        metric=metric,
        p_value=p_value,
        cause=cause,
        message=message,
        remedy=None if status == "pass" else remedy,
    )


def status_of(p_value: float) -> Status:
    return "fail" if p_value < FAIL else "warn" if p_value < WARN else "pass"


def number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def estimate_of(point: Any, lower: Any, upper: Any) -> Estimate:
    return Estimate(point=number(point), lower=number(lower), upper=number(upper))


def p_text(p_value: float) -> str:
    return "p < 1e-12" if p_value < 1e-12 else f"p = {p_value:.2g}"


def split_text(labels: Sequence[str], counts: Any) -> str:
    """Such as "control 49.6%, treatment 50.4%"."""
    total = max(sum(counts), 1e-300)
    return ", ".join(
        f"{label} {count / total:.1%}" for label, count in zip(labels, counts, strict=True)
    )


def sentences(*parts: str | None) -> str | None:
    return " ".join(filter(None, parts)) or None
