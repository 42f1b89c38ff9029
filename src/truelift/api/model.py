"""The linear model behind every mean, for custom adjustments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypedDict

import numpy as np

from truelift.arrays import Floats
from truelift.document import Estimate
from truelift.engines.tables.models import Clustered, summarise_table
from truelift.engines.tables.request import Names, TableRequest
from truelift.errors import InputError, suggest
from truelift.estimates.coefficients import Coefficients, coefficients
from truelift.estimates.linear import Clusters, Fit, SlopeKind, fit
from truelift.estimates.pairs import compare
from truelift.findings.adjustment import describe_named
from truelift.findings.bias import Balance, balance_of, effects_of
from truelift.findings.evidence import BEYOND_CHANCE, number, p_text, sentences
from truelift.findings.mean_rows import pair_notes
from truelift.plan.statistics import Variance, choice
from truelift.plan.study import Covariate
from truelift.reading.labels import Branches, find_label
from truelift.summaries.moments import Moments
from truelift.summaries.named import ModelSummary

Errors = Literal["robust", "clustered", "classical"]


class Comparison(TypedDict):
    difference: Estimate
    relative_uplift: Estimate
    std_err: float | None
    p_value: float | None
    df: float | None
    note: str | None


@dataclass(frozen=True, repr=False)
class LinearModel:
    """y = b0 + bt·T + by·z, fitted over all branches. Make one with `LinearModel.fit`."""

    metric: str
    branches: tuple[str, ...]  # the control first
    covariates: tuple[Covariate, ...]
    moments: Moments  # [1, branches]
    rows: int  # with those that were left out
    slopes: SlopeKind = "pooled"
    variance: Variance = "robust"
    clusters: Clusters | None = None
    unit_moments: Moments | None = None  # of the units' averages, where errors are clustered
    notes: tuple[str, ...] = ()
    used: int | None = None  # rows, where the moments are of units

    @classmethod
    def fit(
        cls,
        data: Any,
        *,
        metric: str,
        branch: str,
        control: object = None,
        covariates: Names = (),
        unit: str | None = None,
        slopes: SlopeKind = "pooled",
        variance: Errors = "robust",
    ) -> "LinearModel":
        """Fit a table, a path, or a summary from `summarize`.

        With `unit`, robust errors are clustered by it, and classical ones are those of the units'
        averages. `slopes="per_branch"` gives each branch its own slopes (Lin 2013).
        """
        choice("slopes", slopes, SlopeKind)
        if choice("variance", variance, Errors) == "clustered" and unit is None:
            raise InputError("Clustered errors need `unit`, the column of unit ids.")
        request = TableRequest.of(branch, metric, covariates, unit=unit)
        errors: Variance = "classical" if variance == "classical" else "robust"
        if unit is None:
            summary = data if isinstance(data, ModelSummary) else summarise_table(data, request)
            if summary.columns != request.identity:
                raise InputError("The summary is of other columns. Name the same ones as it did.")
            return cls.from_summary(summary, control=control, slopes=slopes, variance=errors)
        if isinstance(data, ModelSummary):
            raise InputError("A summary has no units. Fit the table itself, or leave `unit` out.")
        table = Clustered.of(data, request, control)
        model = cls(
            metric, table.branches.labels, table.covariates, table.unit_moments, table.rows,
            slopes, errors, notes=table.branches.notes,
        )  # fmt: skip
        if errors == "classical" or table.is_of_averages:
            return replace(model, used=int(table.moments.count.sum()))
        model = replace(model, moments=table.moments, unit_moments=table.unit_moments)
        return replace(model, clusters=Clusters(*table.scores(model.fitted.beta[0])))

    @staticmethod
    def summarize(data: Any, *, metric: str, branch: str, covariates: Names = ()) -> ModelSummary:
        """A small summary of some rows. Add the summaries of a table's pieces, then fit them."""
        return summarise_table(data, TableRequest.of(branch, metric, covariates))

    @classmethod
    def from_summary(
        cls,
        summary: ModelSummary,
        *,
        control: object = None,
        slopes: SlopeKind = "pooled",
        variance: Variance = "robust",
    ) -> "LinearModel":
        metric, _, names = summary.columns
        branches = Branches.of(summary.labels, summary.moments.count.tolist, control)
        covariates = _in_order(summary.covariates, names)
        moments = summary.laid_out(summary.labels, covariates, summary.fills)
        moments = moments.regroup(branches.codes, len(branches.labels))[None]
        return cls(
            metric, branches.labels, covariates, moments, summary.rows,
            choice("slopes", slopes, SlopeKind), choice("variance", variance, Variance),
            notes=branches.notes,
        )  # fmt: skip

    @property
    def coefficients(self) -> dict[str, float]:
        """The intercept, each branch's effect against the control, and the slopes."""
        return dict(zip(self._terms.names, self._terms.values.tolist(), strict=True))

    @property
    def covariance(self) -> Floats:
        """Of the coefficients, in their order."""
        return self._terms.covariance.copy()

    @property
    def std_errors(self) -> dict[str, float]:
        return dict(zip(self._terms.names, self._terms.std_errors.tolist(), strict=True))

    @property
    def adjustment(self) -> str:
        """What was adjusted for, or why nothing was."""
        used, note = describe_named(self.covariates, self.moments, self.fitted.used[0].tolist())
        return (
            sentences(f"Adjusted for {', '.join(used)}." if used else None, note)
            or "Unadjusted: no covariates were given."
        )

    @cached_property
    def imbalance(self) -> str | None:
        """Says so if a covariate differs between branches far beyond chance."""
        if not self.covariates:
            return None
        moments = (self.unit_moments or self.moments).select(range(1, 1 + len(self.covariates)))
        tests: Iterator[Balance] = balance_of(moments, self.covariates, self.branches, self.metric)
        worst = min(tests, key=lambda test: test.p_value, default=None)
        if worst is None or worst.p_value >= BEYOND_CHANCE:
            return None
        return (
            f"A covariate differs between branches far beyond chance: {worst} "
            f"({p_text(worst.p_value)}). If the treatment changed it, adjusting hides the effect."
        )

    def compare(self, branch: object, to: object, level: float = 0.95) -> Comparison:
        """`branch` less `to`, and the same as a share of `to`."""
        if not 0 < level < 1:
            raise InputError(f"The level is {level!r}. Give one between 0 and 1, such as 0.95.")
        pair = self._index(branch), self._index(to)
        if pair[0] == pair[1]:
            raise InputError(f"Both sides are the branch {branch!r}. Name two different ones.")
        found = compare(self.fitted, [pair])
        counts = self.fitted.units.astype(int).tolist()
        _, note = pair_notes(found, found.intervals(level), [pair], self.branches, counts)[0][0]
        return Comparison(
            **effects_of(found, level)[0][0],
            std_err=number(found.gap.std_err[0, 0]),
            p_value=number(found.gap.p_value[0, 0]),
            df=number(found.gap.df[0, 0]),
            note=sentences(self.imbalance, note),
        )

    def summary(self) -> str:
        """The effects and the coefficients, as text."""
        used, lines = self.used or int(self.moments.count.sum()), []
        if self.imbalance:
            raw = replace(
                self,
                covariates=(),
                moments=(self.unit_moments or self.moments).select([0]),
                clusters=None,
            )
            lines += [f"FAILED: {self.imbalance}", "Raw estimates:", *raw._effect_lines(), ""]
        errors = "clustered" if self.clusters or self.used else self.variance
        width = max(map(len, self._terms.names))
        lines += [
            f"{self.metric}: {used:,} rows used, {self.rows - used:,} left out; {errors} errors",
            *self.notes,
            self.adjustment,
            *self._effect_lines(),
            "",
            f"{'':{width}}  {'coefficient':>12}  {'std error':>12}  {'p-value':>9}",
        ]
        terms = self._terms
        for name, *row in zip(
            terms.names, terms.values, terms.std_errors, terms.p_values, strict=True
        ):
            cells = [
                format(x, form) if np.isfinite(x) else "-"
                for x, form in zip(row, (".6g", ".6g", ".2g"), strict=True)
            ]
            lines.append(f"{name:{width}}  {cells[0]:>12}  {cells[1]:>12}  {cells[2]:>9}")
        return "\n".join(lines)

    __repr__ = summary

    @cached_property
    def fitted(self) -> Fit:
        if not np.isfinite(self.moments.cross).all():
            raise InputError(
                f"The values of {self.metric!r} or its covariates are "
                "too large to square. Use larger units."
            )
        return fit(self.moments, slopes=self.slopes, variance=self.variance, clusters=self.clusters)

    @cached_property
    def _terms(self) -> Coefficients:
        return coefficients(
            self.fitted, self.moments, self.branches, [each.term for each in self.covariates]
        )

    def _index(self, label: object) -> int:
        if (found := find_label(label, self.branches)) is None:
            raise InputError(f"{label!r} is not a branch. {suggest(str(label), self.branches)}")
        return self.branches.index(found)

    def _effect_lines(self) -> Iterator[str]:
        for branch in self.branches[1:]:
            found = self.compare(branch, self.branches[0])
            effects = (
                f"{_text(found['difference'], '+.4g')}; {_text(found['relative_uplift'], '+.1%')}"
            )
            note = (found["note"] or "").removeprefix(self.imbalance or "")
            yield f"  {branch} against {self.branches[0]} (95%): {effects} {note}".rstrip()


def _text(estimate: Estimate, form: str) -> str:
    point, lower, upper = (None if x is None else format(x, form) for x in estimate.values())
    return f"{point} [{lower}, {upper}]" if lower else point or "unknown"


def _in_order(covariates: tuple[Covariate, ...], names: tuple[str, ...]) -> tuple[Covariate, ...]:
    """As one table would have given them, however it was cut into pieces."""
    ordered: list[Covariate] = []
    for name in map(str, names):
        own = [each for each in covariates if each.name == name]
        ordered += sorted(
            (each for each in own if not each.level), key=lambda each: each.kind != "value"
        )
        ordered += Covariate.levels(name, [each.level[1] for each in own if each.level])
    return tuple(ordered)
