"""The groups that a chunk of units falls into."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from truelift.arrays import Ints
from truelift.plan.experiment import Basis
from truelift.plan.study import Measure, Study, Window
from truelift.reduction.units import Units
from truelift.summaries.grouping import Grouping


class Slice(NamedTuple):
    basis: Basis = "enrollments"
    family: int = 0  # in the study; the first is segment `all`


def slices_of(study: Study, measure: Measure | None = None) -> Iterator[Slice]:
    for basis in study.bases if measure is None else measure.bases:
        yield from (Slice(basis, family) for family in range(len(study.families)))


def eligibility(part: Slice, window: Window) -> tuple[Any, ...]:
    """A key that is the same for windows that take in the same units."""
    return part, window.last_entry, window.exposure if part.basis == "exposures" else None


class Slicer:
    """Groupings of shape [segments, strata, branches], each found once."""

    def __init__(self, units: Units, study: Study) -> None:
        self.units, self.study = units, study
        self._groupings: dict[Any, Grouping] = {}
        self._segments: dict[int, Ints] = {}

    def segment(self, family: int) -> Ints:
        if family not in self._segments:
            self._segments[family] = self.units.segment(self.study.families[family])
        return self._segments[family]

    def groups(self, part: Slice, window: Window) -> Grouping:
        """The units of a slice that have completed a window."""
        key = eligibility(part, window)
        if key not in self._groupings:
            self._groupings[key] = self._find(part, window)
        return self._groupings[key]

    def _find(self, part: Slice, window: Window) -> Grouping:
        if window.last_entry is not None:
            everyone = self.groups(part, Window(exposure=window.exposure))
            done = self.units.entry <= window.last_entry
            return everyone if done.all() else everyone.where(done)
        if part.basis == "exposures":
            enrolled = self.groups(Slice(family=part.family), Window())
            return enrolled.where(self.units.exposed(window.exposure))
        study, codes = self.study, self.units.branch
        labels = study.families[part.family].labels
        shape = (len(labels), len(study.breaks) + 1, len(study.branches))
        if part.family or study.breaks:
            outer: Any = self.segment(part.family).astype(np.intp) * shape[1] if part.family else 0
            if study.breaks:
                outer = outer + np.searchsorted(study.breaks, self.units.entry, side="right")
            codes = np.where(codes < 0, -1, outer * shape[2] + codes)
        return Grouping.of(codes, shape)
