"""The random numbers behind one branch's draws.

They depend on the seed alone, so they are made once for all windows, segments and metrics, and a
small change in the data makes a small change in every draw.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import ndtri

from truelift.arrays import Floats, Ints

EXPONENTIALS = 32


@dataclass(frozen=True)
class Noise:
    """Independent rows of `size` draws. Each row is a shuffle of evenly spaced quantiles."""

    seed: int
    size: int

    @cached_property
    def order(self) -> Ints:
        """Shuffles sorted draws."""
        return self._shuffle(0)

    @cached_property
    def normals(self) -> Floats:
        scores = ndtri(self._shares())
        return np.array([scores[self._shuffle(row)] for row in (1, 2)])

    @cached_property
    def exponentials(self) -> Floats:
        scores = -np.log(self._shares())
        return np.array([scores[self._shuffle(3 + row)] for row in range(EXPONENTIALS)])

    def _shares(self) -> Floats:
        return (np.arange(self.size) + 0.5) / self.size

    def _shuffle(self, row: int) -> Ints:
        return np.random.default_rng([row, self.seed]).permutation(self.size)


@lru_cache(maxsize=16)
def noise_for(seed: int, size: int) -> Noise:
    return Noise(seed, size)
