"""The distribution of one column, in a bounded number of buckets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from truelift.arrays import Floats, Ints

MOST_BUCKETS = 4096  # one for each sign and exponent would fit, so no bucket spans a factor of 2


@dataclass(frozen=True, eq=False)
class Histogram:
    """Sorted buckets of the values that agree in all but their last `dropped` bits.

    As few bits are dropped as keep the number of buckets bounded. So the buckets depend only on
    the set of values, and each is one value while there are few. `a + b` summarises both sets.
    """

    low: Floats  # the least value in each bucket
    high: Floats  # the greatest
    counts: Ints
    excess: Floats  # the sum of value - low
    squares: Floats  # the sum of squares about the bucket's mean
    dropped: int = 0

    @classmethod
    def of(cls, values: Floats) -> "Histogram":
        """Summarise finite values."""
        ordered = np.add(values, 0.0, dtype=np.float64)  # a copy, in which -0.0 is 0.0
        ordered.sort()
        starts, dropped = _bucket_starts(ordered, 0)
        low, counts = ordered[starts], np.diff(starts, append=len(ordered))
        if not dropped:
            return cls._exact(low, counts)
        high = ordered[starts + counts - 1]
        ordered -= low.repeat(counts)
        excess = np.add.reduceat(ordered, starts)
        with np.errstate(over="ignore", invalid="ignore"):
            squares = np.add.reduceat(np.square(ordered), starts) - excess * excess / counts
        return cls(low, high, counts, excess, np.maximum(squares, 0), dropped)

    @classmethod
    def _exact(cls, values: Floats, counts: Ints) -> "Histogram":
        zeros = np.zeros(len(values))
        return cls(values, values, counts, zeros, zeros)

    def __add__(self, other: "Histogram") -> "Histogram":
        if not len(self.low) or not len(other.low):
            return self if len(self.low) else other
        order = np.concatenate((self.low, other.low)).argsort(kind="stable")

        def both(field: str) -> Floats:
            return np.concatenate((getattr(self, field), getattr(other, field)))[order]

        lows, sizes = both("low"), both("counts")
        starts, dropped = _bucket_starts(lows, max(self.dropped, other.dropped))
        low, counts = lows[starts], np.add.reduceat(sizes, starts).astype(np.int64, copy=False)
        if not dropped:
            return self._exact(low, counts)
        bucket = np.arange(len(starts)).repeat(np.diff(starts, append=len(lows)))
        excesses = both("excess") + sizes * (lows - low[bucket])
        excess = np.bincount(bucket, excesses).astype(np.float64, copy=False)
        with np.errstate(over="ignore"):
            between = sizes * np.square(excesses / sizes - (excess / counts)[bucket])
            squares = np.bincount(bucket, both("squares") + between).astype(np.float64, copy=False)
        high = np.maximum.reduceat(both("high"), starts)
        return Histogram(low, high, counts, excess, squares, dropped)

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    @property
    def total(self) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float((self.counts * self.low).sum() + self.excess.sum())

    @property
    def mean(self) -> float:
        """NaN if there are no values."""
        if not len(self.low):
            return np.nan
        return float(min(max(self.total / self.count, self.low[0]), self.high[-1]))

    @property
    def means(self) -> Floats:
        """The mean of each bucket."""
        return self.low + self.excess / self.counts

    @property
    def standard_deviation(self) -> float:
        """With count - 1 as the divisor. NaN for fewer than two values."""
        if self.count < 2:
            return np.nan
        offsets = self.low - self.mean + self.excess / self.counts
        squares = self.squares.sum() + self.counts @ np.square(offsets)
        return float(np.sqrt(squares / (self.count - 1)))

    def quantile(self, q: float) -> float:
        """The type 7 quantile, off by at most the width of its bucket. NaN without values."""
        return float(self.quantiles([q])[0])

    def quantiles(self, qs: Sequence[float]) -> Floats:
        if not len(self.low):
            return np.full(len(qs), np.nan)
        last = self.count - 1
        rank, part = np.divmod(np.multiply(qs, last), 1)
        below, above = self.at(np.array([rank, np.minimum(rank + 1, last)], np.int64))
        return below + part * (above - below)

    def at(self, ranks: Ints) -> Floats:
        """The values at 0-based ranks.

        Between its ends, a bucket is taken to hold evenly spaced values of its mean and variance.
        """
        bucket, within = self.locate(ranks)
        low = self.low[bucket]
        if not self.dropped:
            return low
        high, counts = self.high[bucket], self.counts[bucket]
        offset = self.excess[bucket] / counts + self._step(bucket) * (within - (counts - 1) / 2)
        inner = np.where(within == 0, low, np.clip(low + offset, low, high))
        return np.where(within == counts - 1, high, inner)

    def at_or_below(self, limits: Floats) -> Floats:
        """How many values are at most each limit, with buckets filled as in `at`."""
        ends = np.concatenate(([0.0], self.counts.cumsum()))
        reached = self.low.searchsorted(limits, side="right")
        found = ends[reached]
        if self.dropped:
            cut = ((reached > 0) & (limits < self.high[reached - 1])).nonzero()[0]
            bucket = reached[cut] - 1
            counts = self.counts[bucket]
            with np.errstate(divide="ignore", invalid="ignore"):
                steps = np.nan_to_num((limits[cut] - self.means[bucket]) / self._step(bucket))
            found[cut] = ends[bucket] + np.clip(np.floor(steps + (counts + 1) / 2), 1, counts - 1)
        return found

    def locate(self, ranks: Ints) -> tuple[Ints, Ints]:
        """The bucket that holds each 0-based rank, and the rank within it."""
        ends = self.counts.cumsum()
        bucket = ends.searchsorted(ranks, side="right")
        return bucket, ranks - ends[bucket] + self.counts[bucket]

    def bracket(self, rank: int) -> tuple[float, float, int]:
        """The closed range of the bucket that holds a 0-based rank, and the rank within it."""
        (bucket,), (within,) = self.locate(np.array([rank]))
        return float(self.low[bucket]), float(self.high[bucket]), int(within)

    def clip(self, upper: float) -> "Histogram":
        """The values capped at `upper`. Exact, except in a bucket with values on both sides."""
        if not len(self.low) or upper >= self.high[-1]:
            return self
        kept = int(self.high.searchsorted(upper))
        columns = (self.low, self.high, self.counts, self.excess, self.squares)
        added = [self._part_below(kept, upper)] if self.low[kept] < upper else []
        capped = int(self.counts[kept:].sum()) - sum(part[2] for part in added)
        added.append((upper + 0.0, upper + 0.0, capped, 0.0, 0.0))
        low, high, counts, excess, squares = (
            np.append(column[:kept], more)
            for column, more in zip(columns, zip(*added, strict=True), strict=True)
        )
        return Histogram(low, high, counts, excess, squares, self.dropped)

    def _part_below(self, bucket: int, upper: float) -> tuple[float, float, int, float, float]:
        """The fields of the part of a bucket that lies below `upper`."""
        top = float(np.nextafter(upper, -np.inf))
        count = int(self.at_or_below(np.array([top]))[0] - self.counts[:bucket].sum())
        low, step = float(self.low[bucket]), float(self._step(np.array([bucket]))[0])
        if count == 1:
            return low, low, 1, 0.0, 0.0
        mean = self.means[bucket] - step * (self.counts[bucket] - count) / 2
        excess = count * float(min(max(mean, low), top) - low)
        return low, top, count, excess, step * step * (count**3 - count) / 12

    def _step(self, bucket: Ints) -> Floats:
        """The gap between evenly spaced values that have a bucket's count and variance."""
        counts = self.counts[bucket].astype(np.float64)
        step = np.sqrt(12 * self.squares[bucket] / np.maximum(counts**3 - counts, 1))
        return np.fmin(step, self.high[bucket] - self.low[bucket])  # squares may have overflowed


def _bucket_starts(ordered: Floats, dropped: int) -> tuple[Ints, int]:
    """Where buckets start among sorted values, and the bits dropped: `dropped` or more."""
    bits = ordered.view(np.uint64)
    changes = np.full(len(bits), np.iinfo(np.uint64).max)
    np.bitwise_xor(bits[1:], bits[:-1], out=changes[1:])
    starts = (changes >= 1 << dropped).nonzero()[0]
    if len(starts) > MOST_BUCKETS:
        first_left_out = len(starts) - MOST_BUCKETS - 1
        dropped = int(np.partition(changes[starts], first_left_out)[first_left_out]).bit_length()
        starts = (changes >= 1 << dropped).nonzero()[0]
    return starts, dropped
