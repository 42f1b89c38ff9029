"""Lines and bands as SVG paths in a 100 by 100 box. Labels stay outside it, as HTML."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from truelift.presenting.charts.axis import Axis, axis_over

Point = tuple[float, float | None]
Span = tuple[float, float | None, float | None]

MOST_DOTS = 45
SERIES_STYLES = 6


@dataclass(frozen=True)
class Layer:
    style: str  # CSS classes
    path: str
    legend: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    x: Axis
    y: Axis
    layers: list[Layer]


@dataclass(frozen=True)
class Canvas:
    x: Axis
    y: Axis

    def line(self, points: Iterable[Point]) -> str:
        """Broken wherever a value is missing."""
        runs = groupby(points, lambda point: point[1] is not None)
        return "".join("M" + " ".join(self._places(run)) for known, run in runs if known)

    def dots(self, points: Sequence[Point]) -> str:
        places = self._places(points) if len(points) <= MOST_DOTS else []
        return "".join(f"M{place}h.01" for place in places)

    def band(self, spans: Iterable[Span]) -> str:
        """Broken wherever a bound is missing. A lone interval is given a little width."""
        runs = groupby(spans, lambda span: None not in span)
        return "".join(self._outline(list(run)) for known, run in runs if known)

    def _outline(self, spans: list[Span]) -> str:
        if len(spans) == 1:
            (x, lower, upper), half = spans[0], (self.x.high - self.x.low) / 150
            spans = [(x - half, lower, upper), (x + half, lower, upper)]
        edge = [(x, lower) for x, lower, _ in spans] + [(x, upper) for x, _, upper in spans[::-1]]
        return self.line(edge) + "Z"

    def _places(self, points: Iterable[Point]) -> list[str]:
        return [f"{self.x.at(x):g},{100 - self.y.at(y):.4g}" for x, y in points if y is not None]


def series_chart(
    title: str, x_title: str, series: Mapping[str, Sequence[Point]], x: Axis | None = None
) -> Chart:
    """One line per branch, told apart by dashes as well as by colour."""
    points = [point for line in series.values() for point in line]
    x = x or axis_over(place for place, _ in points)
    y = axis_over([0, *(value for _, value in points if value is not None)])
    canvas, layers = Canvas(x, y), []
    for index, (name, line) in enumerate(series.items()):
        style = f"s{index % SERIES_STYLES}"
        layers.append(Layer(f"line {style}", canvas.line(line), name))
        layers.append(Layer(f"dots {style}", canvas.dots(line)))
    return Chart(title, x_title, x, y, layers)
