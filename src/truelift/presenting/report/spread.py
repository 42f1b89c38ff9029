"""A metric's values in each branch: totals, means and the shape of the distribution."""

from dataclasses import dataclass

from truelift.document import Distribution, Row
from truelift.presenting import numbers
from truelift.presenting.charts.axis import Axis, axis_over
from truelift.presenting.charts.lines import Chart, Point, series_chart
from truelift.presenting.lookup import grouped
from truelift.presenting.report.rows import estimate, window
from truelift.presenting.wording import context

CURVES = ("empirical_cdf", "kernel_density_estimate")
_SHARES = ("0.05", "0.25", "0.5", "0.75", "0.95")


@dataclass(frozen=True)
class Box:
    branch: str
    places: list[float]  # of the 5th, 25th, 50th, 75th and 95th percentiles
    median: str
    middle: str


@dataclass(frozen=True)
class Spread:
    by_statistic: dict[str, dict[str, numbers.Figure]]  # then by branch
    axis: Axis
    boxes: list[Box]
    curves: list[Chart]


def spread(rows: list[Row], distributions: list[Distribution]) -> Spread:
    """From the rows of single branches, in one window per statistic."""
    by_statistic = grouped(rows, lambda row: row["statistic"])
    whole = [each for each in distributions if all(s in each["quantiles"] for s in _SHARES)]
    values = {each["quantiles"][share] for each in whole for share in _SHARES}
    axis = axis_over(values, most=4)
    return Spread(
        by_statistic={
            _title(own[0]): {r["branch"]: numbers.figure(estimate(r), signed=False) for r in own}
            for own in by_statistic.values()
            if own[0]["parameter"] is None and not own[0]["statistic"].endswith("_raw")
        },
        axis=axis,
        boxes=[_box(each, axis) for each in whole] if values - {0, 1} else [],
        curves=[_curve(by_statistic[name]) for name in CURVES if name in by_statistic],
    )


def _title(row: Row) -> str:
    name = (
        "Unadjusted mean"
        if row["statistic"] == "mean_lm"
        else context.statistic_name(row["statistic"])
    )
    return f"{name}, {context.window_name(*window(row)).lower()}"


def _box(distribution: Distribution, axis: Axis) -> Box:
    values = [distribution["quantiles"][share] for share in _SHARES]
    _, lower, median, upper, _ = map(numbers.number, values)
    return Box(distribution["branch"], list(map(axis.at, values)), median, f"{lower} to {upper}")


def _curve(rows: list[Row]) -> Chart:
    series: dict[str, list[Point]] = {}
    for row in rows:
        if row["parameter"] is not None:
            series.setdefault(row["branch"], []).append((row["parameter"], row["point"]))
    for line in series.values():
        line.sort(key=lambda point: point[0])
    return series_chart(_title(rows[0]), "Value", series)
