"""The effect by day, from before enrollment to the end."""

from collections.abc import Sequence
from dataclasses import replace

from truelift.document import CurvePoint, Effect, Estimate, Trend
from truelift.presenting import numbers
from truelift.presenting.charts.axis import axis_over, effect_axis
from truelift.presenting.charts.lines import Canvas, Chart, Layer
from truelift.presenting.report.rows import Comparison, Scale, scale_for
from truelift.presenting.text import capitalised
from truelift.presenting.wording.lasting import duration_unit

_PLATEAU_ROOM = 0.14  # of the ages drawn


def timeline(
    trend: Trend | None, changes: bool, past: list[CurvePoint] | Effect, daily: Sequence[Comparison]
) -> Chart | None:
    """From the trend's curve, or else from the daily windows. Only a change gets a forecast.

    The past is a curve by day, or one figure for a pre-period of no set length.
    """
    curve, band = (trend["curve"] if trend else []), "Simultaneous 95% band"
    if not curve:
        curve, band = sorted(map(_day, daily), key=lambda point: point["age"]), "Interval by day"
    scale = scale_for(curve)
    if all(point[scale]["point"] is None for point in curve):
        return None
    change = trend if changes else None
    plateau = _plateau(change, scale)
    unit = trend["time_unit"] if trend else "day"
    history = past if isinstance(past, list) else [_just_before(curve, past)]
    canvas = _canvas([*history, *curve], scale, plateau)
    if history is not past:  # its place on the axis is not an age
        labels = {age: label for age, label in canvas.x.labels.items() if age >= 0}
        canvas = Canvas(replace(canvas.x, labels={history[0]["age"]: "Before"} | labels), canvas.y)
    layers = [
        *_before(canvas, history, curve, scale),
        *_measured(canvas, curve, scale, "after", "Effect", band),
        *_forecast(canvas, change, plateau, scale),
    ]
    title = f"{'Relative effect' if scale == 'relative_uplift' else 'Difference'} by {unit}"
    x_title = "Days since enrollment"
    if trend and unit != "day":
        x_title = f"{capitalised(duration_unit(trend))} since the start"
    return Chart(title, x_title, canvas.x, canvas.y, [layer for layer in layers if layer.path])


def _day(comparison: Comparison) -> CurvePoint:
    return {
        "age": comparison.row["window_index"] - 1,
        "n": comparison.row["n"],
        **comparison.effect,
    }


def _just_before(curve: list[CurvePoint], effect: Effect) -> CurvePoint:
    first, last = curve[0]["age"], curve[-1]["age"]
    return {"age": min(first, 0) - ((last - first) / 4 or 1), "n": 0, **effect}


def _plateau(change: Trend | None, scale: Scale) -> Estimate | None:
    long_run = change["long_run"] if change else None
    return long_run[scale] if long_run and numbers.is_bounded(long_run[scale]) else None


def _canvas(points: list[CurvePoint], scale: Scale, plateau: Estimate | None) -> Canvas:
    ages = [point["age"] for point in points]
    span = max(ages) - min(ages)
    if plateau:
        ages.append(max(ages) + _PLATEAU_ROOM * span)
    estimates = [point[scale] for point in points] + ([plateau] if plateau else [])
    centres = [estimate["point"] for estimate in estimates if estimate["point"] is not None]
    return Canvas(
        axis_over(ages, most=7, least_step=1 if span >= 2 else 0, margin=0.02),
        effect_axis(estimates, relative=scale == "relative_uplift", most=6, also=centres),
    )


def _before(
    canvas: Canvas, history: list[CurvePoint], curve: list[CurvePoint], scale: Scale
) -> list[Layer]:
    if not history:
        return []
    start = (history[-1]["age"] + curve[0]["age"]) / 2
    shade = canvas.band([(x, canvas.y.low, canvas.y.high) for x in (canvas.x.low, start)])
    legend = "Before, with 95% intervals"
    return [Layer("shade", shade), *_measured(canvas, history, scale, "before", legend, "")]


def _measured(
    canvas: Canvas, curve: list[CurvePoint], scale: Scale, style: str, legend: str, band: str
) -> list[Layer]:
    points = [(point["age"], point[scale]["point"]) for point in curve]
    spans = [(point["age"], point[scale]["lower"], point[scale]["upper"]) for point in curve]
    return [
        Layer(f"line {style}", canvas.line(points), legend),
        Layer(f"band {style}", canvas.band(spans), band),
        Layer(f"dots {style}", canvas.dots(points)),
    ]


def _forecast(
    canvas: Canvas, change: Trend | None, plateau: Estimate | None, scale: Scale
) -> list[Layer]:
    if change is None or not change["curve"]:
        return []
    last = change["curve"][-1]["age"]
    fitted = [(point["age"], point[scale]) for point in change["fitted"] if point["age"] <= last]
    layers = [Layer("line fitted", canvas.line(fitted), "Fitted curve")]
    if plateau:
        ends = (last + (canvas.x.high - last) / 4, canvas.x.high)
        band = canvas.band([(x, plateau["lower"], plateau["upper"]) for x in ends])
        layers.append(Layer("band plateau", band, "Long run"))
        layers.append(Layer("line plateau", canvas.line((x, plateau["point"]) for x in ends)))
    return layers
