"""Shapes that an effect may follow. Each falls from 1, on times that run from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from truelift.arrays import Floats

LN2 = float(np.log(2))

# Times [K], their smallest gap, and two parameters in [0, 1] as [S, 1] -> shapes and half-lives.
Draw = Callable[[Floats, float, Floats, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Family:
    draw: Draw
    grid: tuple[int, int]  # points along each parameter
    settles: bool = True  # at 0


def unit_times(ages: Floats) -> tuple[Floats, float]:
    """Ages as times from 0 to 1, and the smallest gap between them."""
    times = (ages - ages[0]) / (ages[-1] - ages[0])
    return times, float(np.diff(times).min())


def trial_shapes(ages: Floats) -> Floats:
    """[4, K]: the fades that the test tries, from one over in a few ages to a straight line.

    Each ends at 0.
    """
    times, gap = unit_times(ages)
    fades = np.exp(-times / np.geomspace(min(gap, 1 / 3), 1, 4)[:3, None])
    return np.vstack([(fades - fades[:, -1:]) / (1 - fades[:, -1:]), 1 - times])


def _between(share: Floats, low: float, high: float) -> Floats:
    return low * (high / low) ** share


def _exponential(times: Floats, gap: float, u: Floats, _: Floats) -> tuple[Floats, Floats]:
    pace = _between(u, gap / 5, 30)
    return np.exp(-times / pace), pace * LN2


def _pareto(times: Floats, gap: float, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    """(1 + q t / pace)^(-1/q): a ramp at q = -1, an exponential at 0, a power law above."""
    q = 2 / (2 - 1.85 * v) * (1.85 * v - 1)
    q = np.where(np.abs(q) < 1e-9, 1e-9, q)
    pace = _between(u, gap / 4, 30) * np.maximum(q, 1)
    logs = np.log1p(np.maximum(q / pace * times, 1e-15 - 1))
    return np.exp(np.maximum(-logs / q, -40)), pace * np.expm1(q * LN2) / q


def _ramp(times: Floats, gap: float, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    """Level, then a straight fall, then level again. A short fall is a step."""
    start = u**1.5 * (1 - gap / 2)
    length = np.minimum(gap / 8 + v**2, 1 - start)
    return np.clip(1 - (times - start) / length, 0, 1), start + length / 2


def _late_exponential(times: Floats, gap: float, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    start, pace = u**1.5 * (1 - gap), _between(v, gap / 2, 30)
    return np.exp(np.clip((start - times) / pace, -40, 0)), start + pace * LN2


def _logarithm(times: Floats, gap: float, u: Floats, _: Floats) -> tuple[Floats, Floats]:
    """Ever slower but without end; a straight line in the limit."""
    offset = _between(u, gap / 4, 300)
    return 1 - np.log1p(times / offset) / np.log1p(1 / offset), u + np.inf


def _late_line(times: Floats, gap: float, u: Floats, _: Floats) -> tuple[Floats, Floats]:
    start = u * (1 - gap)
    return np.minimum((1 - times) / (1 - start), 1), u + np.inf


EXPONENTIAL = Family(_exponential, (64, 1))
ENDLESS = (Family(_logarithm, (48, 1), False), Family(_late_line, (64, 1), False))
FAMILIES = (
    EXPONENTIAL,
    Family(_pareto, (32, 20)),
    Family(_ramp, (48, 16)),
    Family(_late_exponential, (24, 20)),
    *ENDLESS,
)
