"""Which covariates a fit gets, and what a row says about them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from truelift.errors import listing
from truelift.estimates.linear import Fit, fit
from truelift.estimates.ratios import linearised
from truelift.findings.evidence import sentences
from truelift.plan.study import NO_HISTORY, Covariate, Measure
from truelift.summaries.moments import Moments


@dataclass(frozen=True)
class Models:
    """The fits of one block of windows. The lists have an entry for each window."""

    moments: Moments  # of the outcomes alone
    raw: Fit
    adjusted: Fit | None
    adjustments: list[str | None]
    notes: list[str | None]

    @classmethod
    def of(cls, measure: Measure, moments: Moments, windows: int) -> "Models":
        if len(measure.series) == 2:
            moments = linearised(moments, windows)
        variance = measure.statistic.variance
        outcomes = moments.select(range(windows))
        raw = fit(outcomes, windows, variance=variance)
        if not measure.covariates:
            return cls(outcomes, raw, None, [None] * windows, [measure.note] * windows)

        covariates = list(measure.covariates)
        varies = moments.squares[..., windows:].any(axis=(0, 1)).tolist()
        history = any(
            flag
            for each, flag in zip(covariates, varies, strict=True)
            if each.spans and each.series
        )
        if measure.is_automatic and not history:
            kept = [at for at, each in enumerate(covariates) if each.kind == "level"]
            moments = moments.select([*range(windows), *(windows + at for at in kept)])
            covariates, varies = [covariates[at] for at in kept], [varies[at] for at in kept]
        tiers = [each.tier or 0 for each in covariates] if measure.is_automatic else None
        adjusted = fit(moments, windows, variance=variance, tiers=tiers)
        used = [
            names_of(each for each, flag in zip(covariates, flags, strict=True) if flag)
            for flags in adjusted.used.tolist()
        ]
        varying = names_of(each for each, flag in zip(covariates, varies, strict=True) if flag)
        notes = [
            sentences(_explain(measure, names, varying, history, flat), measure.note)
            for names, flat in zip(used, (~raw.squares.any(axis=1)).tolist(), strict=True)
        ]
        return cls(outcomes, raw, adjusted, [", ".join(names) or None for names in used], notes)


def names_of(covariates: Iterable[Covariate]) -> list[str]:
    return list(dict.fromkeys(covariate.name for covariate in covariates))


def _explain(
    measure: Measure, used: Sequence[str], varying: Sequence[str], history: bool, flat: bool
) -> str | None:
    if measure.is_automatic:
        if not history:
            return f"{'Adjusted for attributes only' if used else 'Unadjusted'}: {NO_HISTORY}."
        if used or flat:
            return None
        return "Unadjusted: among these units, history predicts the metric no better than chance."
    unused = [name for name in names_of(measure.covariates) if name not in used]
    constant = [name for name in unused if name not in varying]
    redundant = [name for name in unused if name in varying]
    reasons = []
    if constant:
        reason = f"the covariate {listing(constant)} is constant or empty within each branch"
        from_logs = any(covariate.spans for covariate in measure.covariates)
        reasons.append(f"{reason}, so there is no history to use" if from_logs else reason)
    if redundant:
        reasons.append(f"{listing(redundant)} is collinear with others, or the units are too few")
    opening = "Left out of the adjustment" if used else "Unadjusted"
    return f"{opening}: {'; '.join(reasons)}." if reasons else None
