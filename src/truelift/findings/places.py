"""Where a result row stands: its metric, window, segment and basis."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import cast

from truelift.document import Row
from truelift.findings.evidence import Evidence, sentences
from truelift.plan.statistics import Statistic
from truelift.plan.study import Family, Measure, Window
from truelift.reduction.limits import Cap
from truelift.reduction.slicing import Slice

_BLANK = cast(Row, dict.fromkeys(Row.__annotations__))
REMAINDER = "\0"  # marks the units outside a segment, whose rows only a check reads
DEPENDENT = "Who is in these segments differs by branch, so their comparisons may be biased."


def segment_name(family: Family, at: int) -> str:
    return family.labels[at] or REMAINDER + family.name


def blank_row(metric: str, window: Window, segment: str, part: Slice) -> Row:
    row = _BLANK.copy()
    row["metric"], row["period"], row["window_index"] = metric, window.period, window.index
    row["segment"], row["analysis_basis"] = segment, part.basis
    return row


@dataclass(frozen=True)
class Place:
    """One measure in one segment."""

    evidence: Evidence
    index: int
    part: Slice
    segment: int
    dependent: Collection[str]  # the families whose membership differs by branch

    @property
    def measure(self) -> Measure:
        return self.evidence.study.measures[self.index]

    def row(self, at: int, used: int) -> Row:
        """What every row of the window at an index shares. `used` units have a value."""
        measure = self.measure
        window = measure.windows[at]
        family = self.evidence.study.families[self.part.family]
        row = blank_row(measure.metric, window, segment_name(family, self.segment), self.part)
        cap = self.evidence.summaries["caps"].get((self.index, self.part, at, self.segment))
        missing = self.eligible(at) - used
        row["note"] = sentences(
            window.note,
            cap_note(cap, measure.statistic),
            f"Units left out for having no value: {missing:,}." if missing else None,
            DEPENDENT if family.name in self.dependent else None,
        )
        return row

    def eligible(self, at: int) -> int:
        return int(self.evidence.units(self.part, self.measure.windows[at])[self.segment].sum())


def cap_note(cap: Cap | None, statistic: Statistic) -> str | None:
    if cap is None:
        return None
    which = f"cap at the {1 - statistic.drop_highest:.6g} quantile"
    if not cap.applied:
        return f"The {which} was not applied: at {cap.value:.6g} it would erase the metric."
    share = cap.share_removed
    removed = "applies" if share is None else f"removed {share:.1%} of the total"
    return f"A {which} ({cap.value:.6g}), shared by all branches, {removed}."
