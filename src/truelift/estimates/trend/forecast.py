"""Where a changing effect starts and settles, and how much of a stable one could have faded."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from truelift.arrays import Floats
from truelift.estimates.intervals import Gap, t_critical
from truelift.estimates.trend.curve import Series
from truelift.estimates.trend.fitting import Fits, Fitter
from truelift.estimates.trend.shapes import (
    ENDLESS,
    EXPONENTIAL,
    FAMILIES,
    LN2,
    trial_shapes,
    unit_times,
)

Z = float(t_critical(np.inf))
REACH = 2.17  # standard errors around one shape: 97%, as ratios of skewed means cover less
RADIUS = 2.45  # shapes within this many standard errors of the best are plausible: χ²(2) at 95%
GATE = 4.0  # endless shapes must fit worse by this many before a plateau is named
MARGIN = 0.7  # and plausible shapes stay this far from them, which keeps the interval finite
FEWEST_AGES = 5
SIMPLER = 2.0  # χ² that a shape must gain on the exponential to be the one that is reported
HORIZONS = (1.25, 1.5, 2.0, 3.0, 4.0, 6.0)


@dataclass(frozen=True)
class Reading:
    point: float
    lower: float
    upper: float
    z: float = 0.0  # under the reported shape alone


@dataclass(frozen=True)
class Course:
    """The course of a changing effect, on the scale of `series`."""

    series: Series
    fitted: Floats
    initial: Reading
    final: Reading  # at the last age observed
    plateau: Reading | None
    half_life: Reading | None


def best_scale(absolute: Series, relative: Series | None) -> Series:
    """The relative scale, unless the shapes fit the absolute one plainly better."""
    if relative is None:
        return absolute
    excess = [
        min(fitter.search(family, 1).misfit.min() for family in FAMILIES[:3]) - fitter.df
        for fitter in map(Fitter.of, (absolute, relative))
    ]
    return absolute if excess[0] < excess[1] - 4 else relative


def follow(series: Series) -> Course:
    """Fit every family of shapes. An interval is the union of those of the plausible shapes."""
    fitter = Fitter.of(series)
    parts = [fitter.search(family) for family in FAMILIES]
    fits = Fits.join(parts)
    # Scatter that no shape explains counts as noise.
    scatter = max(1.0, fits.misfit.min() / (fitter.df - 2)) if fitter.df > 2 else 1.0
    distance = np.sqrt((fits.misfit - fits.misfit.min()) / scatter)
    simple = np.arange(len(distance)) < len(parts[0].misfit)
    best = int((distance**2 - SIMPLER * simple).argmin())

    def read(position: Floats | float, radius: float) -> Reading:
        value, variance = fits.at(position)
        error, near = np.sqrt(variance * scatter), distance < radius
        reach = REACH * error[near] * np.sqrt(1 - (distance[near] / radius) ** 2)
        lower, upper = float((value[near] - reach).min()), float((value[near] + reach).max())
        return Reading(float(value[best]), lower, upper, float(value[best] / error[best]))

    plateau = half_life = None
    endless = float(distance[np.isinf(fits.half_life)].min())
    if endless > GATE and len(series.ages) >= FEWEST_AGES:
        radius = _radius(endless)
        lives = fits.half_life * (series.ages[-1] - series.ages[0])
        near = lives[distance < radius]
        plateau = read(0.0, radius)
        half_life = Reading(float(lives[best]), float(near.min()), float(near.max()))
    fitted = fits.level[best] + (fits.shapes[best] - fits.centre[best]) * fits.amplitude[best]
    initial, final = read(1.0, RADIUS), read(fits.shapes[:, -1], RADIUS)
    return Course(series, fitted, initial, final, plateau, half_life)


def _radius(endless: float) -> float:
    """Wider for a curve that only just passed the gate, as chance may have bent it.

    Among curves that pass, 5% are off by more than r, where exp(t²/2 − r t) = 0.05 and t is the
    distance past the gate.
    """
    past = min(endless - GATE, RADIUS)
    return min(RADIUS**2 / 2 / past + past / 2, endless - MARGIN)


def on_both_scales(reading: Reading, gap: Gap, *, relative: bool) -> tuple[Reading, Reading]:
    """A reading as a difference and as a relative uplift, at the baseline of `gap`.

    The baseline's noise weighs differently on the two scales, and the bounds move by that much.
    """
    baseline, noise = float(gap.baseline), float(gap.baseline_variance)
    if baseline**2 <= Z**2 * noise and not relative:
        return reading, Reading(math.nan, math.nan, math.nan)
    size = abs(baseline)
    point, *bounds = (v * (size if relative else 1) for v in astuple(reading)[:3])
    ratio = point / baseline
    extra = ratio * (ratio * noise - 2 * float(gap.covariance))  # in the relative one's variance
    share = 1 + extra / float(gap.variance)
    if relative:
        extra, share, divisor, stretch = -extra, 1 / max(share, 1e-9), 1.0, 1.0
    else:
        divisor, stretch = size, 1 / math.sqrt(1 - Z**2 * noise / baseline**2)
    below, above = (
        stretch * math.sqrt(max(square + Z**2 * extra, square * min(share, 1), 0))
        for square in ((bound - point) ** 2 for bound in bounds)
    )
    other = Reading(point / divisor, (point - below) / divisor, (point + above) / divisor)
    return (other, reading) if relative else (reading, other)


def time_needed(series: Series) -> int:
    """Roughly how much longer until the best exponential fade could be told from an endless one."""
    fits = Fitter.of(series).search(EXPONENTIAL, 0)
    best = np.where(fits.half_life <= LN2, fits.misfit, np.inf).argmin()
    span, points = series.ages[-1] - series.ages[0], len(series.ages)
    times, _ = unit_times(series.ages)
    for horizon in HORIZONS:
        later = np.linspace(1, horizon, 9)[1:]
        ages = np.append(times, later)
        values = fits.amplitude[best] * 2 ** (-ages / fits.half_life[best])
        each = np.median(series.noise) * len(later) / (points * (horizon - 1))
        noise = np.append(series.noise, np.full(len(later), each)) + 1e-12 * values[0] ** 2
        fitter = Fitter.of(Series(False, ages, values, np.diag(noise), ages[:, None][:, :0], noise))
        if min(fitter.search(family, 0).misfit.min() for family in ENDLESS) > GATE**2:
            break
    return math.ceil(span * (horizon - 1))


def largest_fade(series: Series) -> float | None:
    """An upper bound on the share of the initial effect lost by the last age, over the trial
    shapes. None where the initial effect may be zero."""
    shapes = trial_shapes(series.ages)
    fits = Fitter.of(series).fit(shapes, np.zeros(len(shapes)))
    initial, variance = fits.at(1.0)
    sign = np.sign(initial)
    covariance = sign * (1 - fits.centre) * fits.amplitude_variance
    lost = Gap(
        sign * fits.amplitude, initial, fits.amplitude_variance, variance, covariance, initial
    )
    bound = float(lost.fieller(np.asarray(Z))[1].max())
    return max(bound, 0.0) if bound == bound else None
