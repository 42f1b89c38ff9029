"""Which covariates a fit gets, and what a row says about them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

from truelift.errors import listing
from truelift.estimates.linear import Fit, fit
from truelift.estimates.ratios import linearised
from truelift.findings.evidence import Evidence, sentences
from truelift.plan.study import NO_HISTORY, Covariate, Measure, Series
from truelift.summaries.moments import Moments

FAR = 1000  # standard deviations

Described = tuple[list[str], str | None]  # the covariates used, and what to say of the others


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

        if measure.is_automatic:
            adjusted, described = _automatic(measure, moments, raw)
        else:
            adjusted = fit(moments, windows, variance=variance)
            described = [
                describe_named(measure.covariates, moments, adjusted.used[0].tolist())
            ] * windows
        adjustments = [", ".join(names) or None for names, _ in described]
        notes = [sentences(note, measure.note) for _, note in described]
        return cls(outcomes, raw, adjusted, adjustments, notes)


def far_centres(evidence: Evidence) -> dict[Series, float]:
    """The means of the metrics for which 0 is too far off to stand in for missing history."""
    centres = {}
    for metric in evidence.study.leads:
        measure = evidence.lead(metric)[0]
        if measure.gaps and len(measure.series) == 1 and not measure.statistic.pre_treatments:
            pooled = evidence.lead_moments(metric).select([0]).pool().pool()
            if 0 < FAR**2 * pooled.squares[0] < pooled.count * pooled.mean[0] ** 2:
                centres[Series(metric)] = float(pooled.mean[0])
    return centres


def describe_named(
    covariates: Sequence[Covariate], moments: Moments, used: Sequence[bool]
) -> Described:
    names, varying = _names(covariates, used), _names(covariates, _varies(covariates, moments))
    unused = [name for name in _names(covariates, [True] * len(used)) if name not in names]
    reasons = []
    if constant := [name for name in unused if name not in varying]:
        reason = f"the covariate {listing(constant)} is constant or empty within each branch"
        from_logs = any(covariate.spans for covariate in covariates)
        reasons.append(f"{reason}, so there is no history to use" if from_logs else reason)
    if redundant := [name for name in unused if name in varying]:
        reasons.append(f"{listing(redundant)} is collinear with others, or the units are too few")
    opening = "Left out of the adjustment" if names else "Unadjusted"
    return names, f"{opening}: {'; '.join(reasons)}." if reasons else None


def _automatic(measure: Measure, moments: Moments, raw: Fit) -> tuple[Fit, list[Described]]:
    covariates, windows = measure.covariates, len(raw.mean)
    history = any(each.series for each in compress(covariates, _varies(covariates, moments)))
    if not history:  # a cohort alone is not worth calling an adjustment
        kept = [at for at, each in enumerate(covariates) if each.kind == "level"]
        moments = moments.select([*range(windows), *(windows + at for at in kept)])
        covariates = tuple(covariates[at] for at in kept)
    tiers = [each.tier or 0 for each in covariates]
    adjusted = fit(moments, windows, variance=measure.statistic.variance, tiers=tiers)
    described: list[Described] = []
    for used, varies in zip(
        adjusted.used.tolist(), (raw.squares.sum(axis=1) != 0).tolist(), strict=True
    ):
        names, note = _names(covariates, used), None
        if not history:
            note = f"{'Adjusted for attributes only' if names else 'Unadjusted'}: {NO_HISTORY}."
        elif varies and not names:
            note = "Unadjusted: among these units, history predicts no better than chance."
        described.append((names, note))
    return adjusted, described


def _varies(covariates: Sequence[Covariate], moments: Moments) -> list[bool]:
    squares = moments.squares
    return (squares[..., squares.shape[-1] - len(covariates) :].sum(axis=(0, 1)) != 0).tolist()


def _names(covariates: Sequence[Covariate], chosen: Iterable[bool]) -> list[str]:
    return list(dict.fromkeys(each.name for each in compress(covariates, chosen)))
