"""Moments whose branches and columns have names, so that any two pieces of a table merge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from truelift.errors import InputError
from truelift.summaries.moments import Moments


@dataclass(frozen=True)
class ModelSummary:
    """All that a linear model needs of some rows. Add summaries with `+` or `sum`."""

    columns: tuple[
        str, str, tuple[str, ...]
    ]  # the metric, branch and covariates that were asked for
    labels: tuple[str, ...]
    covariates: tuple[Any, ...]  # the moments' columns after the metric
    fills: Mapping[
        Any, tuple[float, Any]
    ]  # a covariate's stand-in for missing values, and its flag
    moments: Moments  # [labels]
    rows: int  # with those that were left out

    def __add__(self, other: "ModelSummary") -> "ModelSummary":
        if other.columns != self.columns:
            raise InputError("Only summaries of the same metric and covariates can be added.")
        labels = tuple(dict.fromkeys([*self.labels, *other.labels]))
        covariates = tuple(dict.fromkeys([*self.covariates, *other.covariates]))
        fills = {**other.fills, **self.fills}
        mine, theirs = (each.laid_out(labels, covariates, fills) for each in (self, other))
        return ModelSummary(
            self.columns, labels, covariates, fills, mine + theirs, self.rows + other.rows
        )

    def __radd__(self, start: int) -> "ModelSummary":
        return self if start == 0 else NotImplemented

    def laid_out(
        self,
        labels: Sequence[str],
        covariates: Sequence[Any],
        fills: Mapping[Any, tuple[float, Any]],
    ) -> Moments:
        """The moments with these branches and columns. One that these rows lack is all 0."""
        place = {covariate: at for at, covariate in enumerate(self.covariates, 1)}
        weights = np.zeros((1 + len(covariates), 1 + len(place)))
        weights[0, 0] = 1
        for at, covariate in enumerate(covariates, 1):
            weights[at, place.get(covariate, 0)] = covariate in place
            if covariate in self.fills:
                fill, flag = self.fills[covariate]
                weights[at, place[flag]] = fills[covariate][0] - fill
        moments = self.moments.combine(weights, [0, *(place.get(each, 0) for each in covariates)])
        return moments.regroup([labels.index(label) for label in self.labels], len(labels))
