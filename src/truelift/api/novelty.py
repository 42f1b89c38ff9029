"""`check_novelty_effects`: does one metric's effect change with time?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.document import STABLE, LeftOut, Trend
from truelift.engines.long_table.time_axis import PER_DAY, TimeAxis, time_axis
from truelift.engines.long_table.timed_rows import TimedRows
from truelift.errors import InputError, listing
from truelift.estimates.linear import ROUNDING, Clusters
from truelift.estimates.multiplicity import correct
from truelift.estimates.trend.cells import Cells
from truelift.estimates.trend.lines import Lines
from truelift.findings import trend_wording as wording
from truelift.findings.row_trends import assess_rows
from truelift.findings.trends import LEVEL, Subject, assess
from truelift.findings.values import account
from truelift.plan.statistics import Variance
from truelift.reading.frames import Columns
from truelift.summaries.moments import Moments

FEWEST_ROWS = 5


def check_novelty_effects(
    df: Any,
    treatment_col: str,
    metric_col: str,
    time_col: str,
    *,
    unit_col: str | None = None,
    control: object = None,
    variance: Variance = "robust",
) -> dict[str, Any]:
    """Tell a novelty, primacy or growing effect from a stable one.

    `df` is a pandas, Polars or Arrow table, or a path. The result holds the fields of a trend,
    "classification" first, and the coefficients of y = b0 + b1·T + b2·t + b3·T·t as "intercept",
    "treatment", "time" and "interaction". t is days since the earliest timestamp, or a numeric
    column as given. Rows with nulls are left out, and counted in "rows".

    Name `unit_col` if units have several rows. Errors are then clustered, and the verdict compares
    each unit with itself, by age since its first row. That finds far smaller fades, and a changing
    mix of units cannot fool it.

    With several treatment branches, "branches" holds a result for each. The top level is the one
    with the strongest evidence, corrected for their number.
    """
    if variance not in ("robust", "classical"):
        raise InputError(f'variance is {variance!r}. Set it to "robust" or "classical".')
    ids = [treatment_col] if unit_col is None else [treatment_col, unit_col]
    columns = Columns.of(df, [*ids, metric_col, time_col], labels=ids, times=[time_col])
    _require_rows(len(columns), len(columns))
    branches, codes = columns.branches(treatment_col, control)
    labels, metric = branches.labels, columns.numbers(metric_col)
    unit = None if unit_col is None else columns.units(unit_col)[0]
    axis = time_axis(columns.arrow[time_col], time_col)
    rows = TimedRows(axis, metric.read(), codes, len(labels), unit, {}).usable(gaps=metric.gaps)
    _require_rows(len(rows.values), len(columns))

    moments = rows.moments()
    lines = _lines(rows, moments, labels, variance, time_col)
    trends = _trends(rows, lines, labels, metric_col)
    zero, length = _time_scale(columns.arrow[time_col], rows.axis)
    left_out = _left_out(rows, labels)
    results = {}
    adjusted = correct([np.nan if t["p_value"] is None else t["p_value"] for t in trends])
    for trend, p_adjusted, pair in zip(trends, adjusted.tolist(), lines, strict=True):
        trend["p_adjusted"] = None if trend["p_value"] is None else p_adjusted
        trend["notes"] += [*branches.notes, *wording.left_out(left_out)]
        results[trend["branch"]] = {
            **trend,
            "classification": trend["classification"] or STABLE,
            **_coefficients(
                pair, zero, length, varies=trend["explanation"] != wording.NO_VARIATION
            ),
            "control": labels[0],
            "rows": account("rows", len(columns), left_out),
        }
    return _strongest(results)


def _require_rows(usable: int, total: int) -> None:
    if usable < FEWEST_ROWS:
        rest = f" of its {total:,} are usable" if usable < total else " are in the table"
        raise InputError(
            f"At least {FEWEST_ROWS} rows (samples) are required, but only {usable}{rest}. "
            "Each needs a branch, a value and a time."
        )


def _lines(
    rows: TimedRows, moments: Moments, labels: Sequence[str], variance: Variance, time_col: str
) -> list[Lines | None]:
    """The row regression of each treatment branch with the control, where there is one."""
    present = [label for label, count in zip(labels, moments.count, strict=True) if count]
    if len(present) < 2 or labels[0] not in present:
        raise InputError(
            f"At least 2 groups are required, the control among them, but only {listing(present)} "
            "has usable rows. Check the other rows for nulls."
        )
    varies = moments.squares[:, 1] > moments.count * (ROUNDING * moments.mean[:, 1]) ** 2
    fits = varies & varies[0] & (moments.count + moments.count[0] >= FEWEST_ROWS)
    if not fits[1:].any():
        flat = [label for label, spread in zip(labels, varies, strict=True) if not spread]
        cause = (
            f"{time_col!r} has a single value in {listing(flat)}" if flat else "rows are too few"
        )
        raise InputError(f"The design is singular: {cause}. Each branch needs two or more times.")
    clusters = rows.clusters(moments)
    return [
        Lines.of(
            moments[pair],
            variance,
            clusters and Clusters(clusters.units[pair], clusters.meat[pair]),
        )
        if fits[pair[1]]
        else None
        for pair in ([0, branch] for branch in range(1, len(labels)))
    ]


def _trends(
    rows: TimedRows, lines: list[Lines | None], labels: Sequence[str], metric: str
) -> list[Trend]:
    panel = rows.panel
    if panel.kind != "rows":
        return assess(panel, metric=metric, labels=labels, control=0)
    first = rows.axis.earliest
    span = first, first + float(panel.layout.ages[-1]) * panel.layout.clock.step
    return [
        assess_rows(Cells.of(panel, 0, branch), pair, span, Subject(metric, labels[branch]))
        for branch, pair in enumerate(lines, 1)
    ]


def _time_scale(column: pa.ChunkedArray, axis: TimeAxis) -> tuple[float, float]:
    """Where t is 0 on the axis, and how long one unit of t is."""
    if not axis.calendar:
        return 0.0, 1.0
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        import pyarrow.compute as pc

        per_day = pc.min(column).as_py() / axis.earliest
        for length in PER_DAY.values():
            if 0.5 < per_day / length < 2:  # epoch times were read as days, and t is as given
                return 0.0, 1 / length
    return axis.earliest, 1.0


def _coefficients(
    lines: Lines | None, zero: float, length: float, *, varies: bool
) -> dict[str, Any]:
    if lines is None:
        names = ("intercept", "treatment", "time", "interaction")
        return {name: dict.fromkeys(("coef", "std_err", "p_value")) for name in names}
    return {
        name: {
            "coef": term.value,
            "std_err": term.std_err if varies else 0.0,
            "p_value": term.p_value if varies else None,
        }
        for name, term in lines.coefficients(zero, length).items()
    }


def _left_out(rows: TimedRows, labels: Sequence[str]) -> list[LeftOut]:
    return [
        LeftOut(reason=reason, branch=label, count=count)
        for reason, counts in rows.left_out.items()
        for label, count in zip([*labels, None], counts.tolist(), strict=True)
        if count
    ]


def _strongest(results: dict[str, dict[str, Any]]) -> dict[str, Any]:
    top = dict(min(results.values(), key=lambda r: 2 if r["p_value"] is None else r["p_value"]))
    if len(results) == 1:
        return top
    if top["classification"] != STABLE and top["p_adjusted"] >= LEVEL:
        top |= dict.fromkeys(("long_run", "half_life", "days_needed"))
        top |= {"classification": STABLE, "conclusive": False, "fitted": []}
        top["explanation"] = wording.within_chance(top["branch"], len(results))
    return {**top, "p_value": top["p_adjusted"], "branches": results}
