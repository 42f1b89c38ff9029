"""Fits of effect = plateau + amplitude × shape to a curve, for thousands of shapes at once."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from truelift.arrays import Floats
from truelift.estimates.trend.curve import Series
from truelift.estimates.trend.scales import orthonormal, without
from truelift.estimates.trend.shapes import Family, unit_times

ZOOMS = 3
NEAR = 20.0  # shapes within this χ² of their family's best are searched more finely


@dataclass(frozen=True)
class Fits:
    """One entry for each of S shapes."""

    shapes: Floats  # [S, K]
    misfit: Floats  # χ²
    centre: Floats  # the shape's value at which the fit is known best
    level: Floats  # the fit there
    level_variance: Floats
    amplitude: Floats
    amplitude_variance: Floats
    half_life: Floats  # as a share of the observed span; infinite for an endless shape

    @classmethod
    def join(cls, parts: Iterable["Fits"]) -> "Fits":
        columns = zip(
            *([getattr(part, f.name) for f in fields(cls)] for part in parts), strict=True
        )
        return cls(*map(np.concatenate, columns))

    def at(self, position: Floats | float) -> tuple[Floats, Floats]:
        """The fitted effect where each shape has this value, and its variance."""
        away = position - self.centre
        return (
            self.level + away * self.amplitude,
            self.level_variance + away**2 * self.amplitude_variance,
        )


@dataclass(frozen=True)
class Fitter:
    """Generalised least squares, with the calendar patterns and the constant taken out once."""

    series: Series
    whitener: Floats  # [K, K]
    average: Floats  # [K] the weights of the best constant
    variance: float  # of that constant
    df: int  # left after the constant and the calendar

    @classmethod
    def of(cls, series: Series) -> "Fitter":
        root = np.linalg.inv(np.linalg.cholesky(series.covariance))
        # A pattern that only shifts all ages alike cannot be told from the plateau, and stays in.
        varying = series.calendar - series.calendar.mean(axis=0)
        values, vectors = np.linalg.eigh(varying.T @ varying)
        patterns = root @ series.calendar @ vectors[:, values > 1e-3][:, : max(len(root) - 3, 0)]
        basis = orthonormal(patterns / np.linalg.norm(patterns, axis=0), 1e-12)
        root = without(basis, root)
        constant = root.sum(axis=1)
        variance = 1 / float(constant @ constant)
        average = variance * constant @ root
        return cls(
            series,
            root - np.outer(constant, average),
            average,
            variance,
            len(root) - 1 - basis.shape[1],
        )

    def fit(self, shapes: Floats, half_life: Floats) -> Fits:
        response, columns = self.whitener @ self.series.values, shapes @ self.whitener.T
        squares = np.vecdot(columns, columns) + 1e-14 * np.square(self.whitener).sum()
        amplitude = columns @ response / squares
        residual = response - amplitude[:, None] * columns
        level = np.full_like(squares, self.average @ self.series.values)
        return Fits(
            shapes,
            np.vecdot(residual, residual),
            shapes @ self.average,
            level,
            np.full_like(squares, self.variance),
            amplitude,
            1 / squares,
            half_life,
        )

    def search(self, family: Family, zooms: int = ZOOMS) -> Fits:
        """Fit a grid over the family, and finer grids wherever only a small part of it fits."""
        times, gap = unit_times(self.series.ages)
        sizes, low, high, rounds = np.array(family.grid), np.zeros(2), np.ones(2), []
        for _ in range(1 + zooms):
            steps = (high - low) / np.maximum(sizes - 1, 1)
            grid = low + steps * np.indices(sizes.tolist()).reshape(2, -1).T
            shapes, half_life = family.draw(times, gap, grid[:, :1], grid[:, 1:])
            rounds.append(fits := self.fit(shapes, half_life[:, 0]))
            near = grid[
                fits.misfit <= max(fits.misfit.min() + NEAR, np.partition(fits.misfit, 4)[4])
            ]
            if len(near) > len(grid) / 8:
                break
            low, high = (
                np.maximum(near.min(axis=0) - steps, 0),
                np.minimum(near.max(axis=0) + steps, 1),
            )
            sizes = np.minimum(sizes, 20)
        return Fits.join(rounds)
