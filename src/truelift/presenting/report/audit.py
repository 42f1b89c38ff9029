"""The evidence for trust: every check, enrollment over time, and what was left out."""

from dataclasses import dataclass
from datetime import date

from truelift.document import Account, Check
from truelift.presenting.charts.axis import Axis
from truelift.presenting.charts.lines import Chart, Point, series_chart
from truelift.presenting.lookup import Lookup, grouped
from truelift.presenting.report.facts import Fact
from truelift.presenting.text import joined
from truelift.presenting.wording import trust
from truelift.presenting.wording.findings import Tone

_MOST_DATES = 4  # labelled on the axis
_MOST_OPEN = 6


@dataclass(frozen=True)
class CheckLine:
    tone: Tone
    status: str
    metric: str | None
    message: str
    remedy: str | None


@dataclass(frozen=True)
class CheckGroup:
    title: str
    shown: list[CheckLine]
    folded: list[CheckLine]


def check_groups(lookup: Lookup) -> list[CheckGroup]:
    """By kind of check, the gravest first."""
    ordered = sorted(lookup.document["checks"], key=_order)
    groups = []
    for name, checks in grouped(ordered, lambda check: check["check"]).items():
        flagged = sum(check["status"] in ("fail", "warn") for check in checks)
        count = max(1, min(flagged, _MOST_OPEN))
        lines = [_line(check, checks[:index], lookup) for index, check in enumerate(checks)]
        groups.append(CheckGroup(trust.title(name), lines[:count], lines[count:]))
    return groups


def _order(check: Check) -> tuple[int, bool, int]:
    """Failures, warnings, then what is said of the whole experiment before single metrics."""
    return min(trust.rank(check), 2), check["metric"] is not None, trust.rank(check)


def _line(check: Check, above: list[Check], lookup: Lookup) -> CheckLine:
    repeated = any(other["remedy"] == check["remedy"] for other in above)
    return CheckLine(
        *trust.status(check),
        metric=trust.unnamed_metric(check, lookup),
        message=check["message"],
        remedy=None if repeated else check["remedy"],
    )


def accounts(lookup: Lookup) -> list[Account]:
    """Those of metrics that lost the same units, as most do, share one line."""
    alike = grouped(
        lookup.document["accounting"],
        lambda each: (each["subject"].partition(" for ")[0], each["total"], repr(each["left_out"])),
    )
    merged: list[Account] = []
    for first, *others in alike.values():
        names = [first["subject"], *(each["subject"].partition(" for ")[2] for each in others)]
        merged.append({**first, "subject": joined(filter(None, names), most=len(names))})
    return merged


def branch_sizes(lookup: Lookup) -> list[Fact]:
    units = lookup.experiment["units"]
    total = sum(units.values()) or 1
    return [
        Fact(name, f"{count:,}", f"{count / total:.1%} of units") for name, count in units.items()
    ]


def enrollment_chart(lookup: Lookup) -> Chart | None:
    counts = {
        (each["branch"], date.fromisoformat(each["date"]).toordinal()): each["units"]
        for each in lookup.document["enrollment"]
    }
    enrolled = {day for _, day in counts}
    if len(enrolled) < 2:
        return None
    first, last = min(enrolled), max(enrolled)
    # The neighbours of each date bring the line down to zero across a gap.
    days = sorted({min(last, max(first, day + shift)) for day in enrolled for shift in (-1, 0, 1)})
    series: dict[str, list[Point]] = {
        branch: [(day, counts.get((branch, day), 0)) for day in days]
        for branch in lookup.experiment["units"]
    }
    return series_chart("Units enrolled each day", "", series, _date_axis(first, last))


def _date_axis(first: int, last: int) -> Axis:
    span = last - first
    step, pattern = -(-span // (_MOST_DATES - 1)), "%d %b" if span < 365 else "%b %Y"
    ticks = range(first, last + 1, step)
    labels = {float(day): date.fromordinal(day).strftime(pattern).lstrip("0") for day in ticks}
    return Axis(first - span / 25, last + span / 25, labels)
