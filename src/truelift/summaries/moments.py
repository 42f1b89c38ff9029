"""Counts, means and centred cross-products by group."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import prod
from typing import Any

import numpy as np

from truelift.arrays import Floats, Ints
from truelift.summaries.grouping import Grouping, size_of

NARROW = 4  # up to this many columns, dot products beat a matrix product
PIECE_VALUES = 1 << 18  # small enough to stay in the processor's cache

_ONES = np.ones(1 << 17)
_BUFFERS = threading.local()


@dataclass(frozen=True)
class Moments:
    """Moments of D columns for any array of groups. `a + b` is the summary of both sets of rows."""

    count: Floats  # [...]
    mean: Floats  # [..., D]; 0 in an empty group
    cross: Floats  # [..., D, D] sums of centred products
    cubes: Floats  # [..., D] sums of centred cubes; NaN where not asked for

    @classmethod
    def of(cls, columns: Sequence[Floats], grouping: Grouping, cubed: int = 0) -> "Moments":
        """Summarise columns, each given as [n] or several as [k, n]; cube the first `cubed`."""
        blocks = [block if block.ndim == 2 else block[None] for block in columns]
        size, width = prod(grouping.shape), sum(map(len, blocks))
        count, origin, total = np.zeros(size), np.zeros((size, width)), np.zeros((size, width))
        cross, cubes = np.zeros((size, width, width)), np.zeros((size, width))
        with np.errstate(invalid="ignore", over="ignore"):  # callers look for what is not finite
            for group, rows in grouping.rows.items():
                count[group] = size_of(rows)
                for shifted in _shifted(blocks, rows, origin[group]):
                    total[group] += np.dot(shifted, _ONES[: shifted.shape[1]])
                    cross[group] += _cross(shifted)
                    if cubed:
                        cubes[group, :cubed] += _cubes(shifted[:cubed])
            offset = total / np.maximum(count, 1)[:, None]
            cubes += offset * (2 * offset * total - 3 * cross.diagonal(axis1=1, axis2=2))
            cubes[:, cubed:] = np.nan
            cross -= offset[:, :, None] * total[:, None, :]
            return cls(count, origin + offset, cross, cubes).reshape(grouping.shape)

    @property
    def squares(self) -> Floats:
        return self.cross.diagonal(axis1=-2, axis2=-1)

    def __add__(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        theirs = (other.count / np.maximum(count, 1))[..., None]
        gap = other.mean - self.mean
        weighted = self.count[..., None] * theirs * gap
        cross = weighted[..., :, None] * gap[..., None, :]
        cross += self.cross
        cross += other.cross
        spread = (1 - theirs) * other.squares - theirs * self.squares
        cubes = self.cubes + other.cubes + gap * (weighted * gap * (1 - 2 * theirs) + 3 * spread)
        return Moments(count, self.mean + theirs * gap, cross, cubes)

    def __getitem__(self, groups: Any) -> "Moments":
        """Index the leading group axes. An Ellipsis is not supported."""
        return Moments(
            self.count[groups], self.mean[groups], self.cross[groups], self.cubes[groups]
        )

    def reshape(self, shape: tuple[int, ...]) -> "Moments":
        width = self.mean.shape[-1]
        return Moments(
            self.count.reshape(shape),
            self.mean.reshape(*shape, width),
            self.cross.reshape(*shape, width, width),
            self.cubes.reshape(*shape, width),
        )

    def pool(self, axis: int = 0) -> "Moments":
        """Merge the groups along one axis."""
        before = (slice(None),) * axis
        parts = [self[(*before, index)] for index in range(self.count.shape[axis])]
        return sum(parts[1:], parts[0])

    def regroup(self, targets: Sequence[int], size: int) -> "Moments":
        """Merge each group of a single axis into its target, among `size` new groups."""
        merged = Moments.of(
            [np.empty((self.mean.shape[-1], 0))], Grouping((size,), {}), self.mean.shape[-1]
        )
        for group, target in enumerate(targets):
            both = merged[target] + self[group]
            for name in ("count", "mean", "cross", "cubes"):
                getattr(merged, name)[target] = getattr(both, name)
        return merged

    def select(self, columns: Sequence[int]) -> "Moments":
        index = np.asarray(columns, np.intp)
        return Moments(
            self.count,
            self.mean.take(index, -1),
            self.cross.take(index, -1).take(index, -2),
            self.cubes.take(index, -1),
        )

    def combine(self, weights: Floats, skewed_like: Sequence[int] | None = None) -> "Moments":
        """The moments of new columns, each a weighted sum of these. `weights` is [..., new, D].

        Their cubes are unknown, so each may take the skewness of one column in `skewed_like`.
        """
        mean = (weights @ self.mean[..., None])[..., 0]
        cross = weights @ self.cross @ weights.swapaxes(-1, -2)
        combined = Moments(self.count, mean, cross, np.full_like(mean, np.nan))
        if skewed_like is not None:
            model = self.select(skewed_like)
            growth = np.maximum(combined.squares, 0) / np.where(model.squares > 0, model.squares, 1)
            combined.cubes[...] = model.cubes * growth**1.5
        return combined


def _shifted(blocks: list[Floats], rows: Any, origin: Floats) -> Iterator[Floats]:
    """One group's values less those of its first row, which are left in `origin`, in pieces.

    The shift keeps precision far from zero, and makes a constant column exactly zero.
    """
    size, gathered = size_of(rows), not isinstance(rows, slice)
    step = min(max(PIECE_VALUES // max(len(origin), 1), 256), len(_ONES))
    for done in range(0, size, step):
        count = min(step, size - done)
        shifted, start = _scratch(0, (len(origin), count)), 0
        for block in blocks:
            own = slice(start, start := start + len(block))
            if gathered:
                _gather(block, rows[done : done + count], values := shifted[own])
            else:
                values = block[:, rows.start + done : rows.start + done + count]
            if not done:
                origin[own] = values[:, 0]
            np.subtract(values, origin[own, None], out=shifted[own])
        yield shifted


def _cross(rows: Floats) -> Any:
    """By `np.dot`, since `@` and `vecdot` hold the interpreter lock when the result is small."""
    if len(rows) > NARROW:
        return np.dot(rows, rows.T)
    cross = np.empty((len(rows), len(rows)))
    for one, other in combinations_with_replacement(range(len(rows)), 2):
        cross[one, other] = cross[other, one] = np.dot(rows[one], rows[other])
    return cross


def _cubes(rows: Floats) -> Any:
    squares = np.square(rows, out=_scratch(1, rows.shape))
    return np.vecdot(squares, rows) if len(rows) > NARROW else list(map(np.dot, squares, rows))


def _gather(block: Floats, rows: Ints, out: Floats) -> None:
    if block.flags.c_contiguous:
        block.take(rows, axis=1, out=out, mode="clip")
    else:  # `take` would copy all of it first
        for values, target in zip(block, out, strict=True):
            values.take(rows, out=target, mode="clip")


def _scratch(which: int, shape: tuple[int, ...]) -> Floats:
    """A buffer that this thread reuses, since fresh memory is slow to touch."""
    buffers, size = _BUFFERS.__dict__, prod(shape)
    if len(buffers.get(str(which), ())) < size:
        buffers[str(which)] = np.empty(max(size, PIECE_VALUES))
    return buffers[str(which)][:size].reshape(shape)
