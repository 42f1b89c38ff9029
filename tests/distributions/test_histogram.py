import pickle
from functools import reduce
from operator import add

import numpy as np
import pytest

from truelift.summaries.histogram import MOST_BUCKETS, Histogram

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "near 1e9": lambda rng, n: 1e9 + rng.normal(size=n),
    "heavy tail": lambda rng, n: rng.pareto(0.7, n),
    "mostly zero": lambda rng, n: rng.lognormal(2, 2, n) * (rng.random(n) < 0.3),
    "counts": lambda rng, n: rng.poisson(4, n).astype(float),
    "one price": lambda rng, n: np.where(rng.random(n) < 0.4, 9.99, rng.lognormal(2, 1, n)),
    "all magnitudes": lambda rng, n: rng.normal(size=n) * 10 ** rng.uniform(-140, 140, n),
}


@pytest.fixture(params=SHAPES)
def values(request):
    return SHAPES[request.param](np.random.default_rng(1), 30_000)


def test_order_and_partition_change_nothing(values):
    rng = np.random.default_rng(2)
    whole = Histogram.of(values)
    cuts = np.sort(np.append(rng.integers(0, len(values), 12), [0, 1]))
    for arranged in (rng.permutation(values), np.sort(values)):
        merged = reduce(add, map(Histogram.of, np.split(arranged, cuts)))
        merged = pickle.loads(pickle.dumps(merged))
        assert len(merged.low) <= MOST_BUCKETS
        for field in ("low", "high", "counts", "dropped"):
            np.testing.assert_array_equal(getattr(merged, field), getattr(whole, field))
        np.testing.assert_allclose(merged.excess, whole.excess, rtol=1e-10)
        np.testing.assert_allclose(merged.squares, whole.squares, rtol=1e-9)


def test_count_total_and_variance_are_exact(values):
    histogram = Histogram.of(values)
    spread = histogram.squares.sum() + histogram.counts @ (histogram.means - histogram.mean) ** 2
    assert histogram.count == len(values)
    assert histogram.total == pytest.approx(values.sum(), rel=1e-12)
    assert spread / len(values) == pytest.approx(values.var(), rel=1e-7)


def test_brackets_lead_to_the_exact_value(values):
    histogram, ordered = Histogram.of(values), np.sort(values)
    for rank in [0, 1, 777, 15_000, 29_850, 29_999]:
        low, high, within = histogram.bracket(rank)
        assert ordered[(ordered >= low) & (ordered <= high)][within] == ordered[rank]


def test_every_rank_is_read_from_its_own_bucket(values):
    histogram, ranks = Histogram.of(values), np.arange(len(values))
    found, bucket = histogram.at(ranks), histogram.locate(ranks)[0]
    assert (np.diff(found) >= 0).all()
    assert (abs(found - np.sort(values)) <= (histogram.high - histogram.low)[bucket]).all()


def test_quantiles_of_few_values_are_exact():
    values = np.random.default_rng(3).lognormal(size=MOST_BUCKETS)
    for q in [0, 0.1, 0.5, 0.995, 1]:
        assert Histogram.of(values).quantile(q) == pytest.approx(np.quantile(values, q), rel=1e-14)


@pytest.mark.parametrize("q", [0, 0.5, 0.9, 0.995, 1])
def test_clip_matches_clipped_values(values, q):
    upper = np.quantile(values, q)
    whole = Histogram.of(values)
    clipped = whole.clip(upper)
    cut = (whole.low < upper) & (whole.high >= upper)
    bound = whole.counts[cut] @ (whole.high - whole.low)[cut] / len(values)
    assert clipped.count == len(values)
    assert clipped.high[-1] == upper
    assert (clipped.counts > 0).all()
    assert clipped.mean == pytest.approx(np.minimum(values, upper).mean(), abs=bound, rel=1e-12)


def test_empty_and_signed_zero():
    empty = Histogram.of(np.array([]))
    assert (empty.count, empty.total, (empty + empty).clip(1).count) == (0, 0, 0)
    assert np.isnan(empty.mean)
    assert np.isnan(empty.quantile(0.5))
    assert (empty + Histogram.of(np.array([0.0, -0.0]))).counts.tolist() == [2]
