"""What must change nothing, for every estimator of a mean."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from experiments import figures, row
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from truelift import LinearModel, analyze, compare_branches_lm
from truelift.estimates.linear import fit
from truelift.estimates.pairs import compare
from truelift.summaries.grouping import Grouping
from truelift.summaries.moments import Moments

COVARIATES = ["z", "w", "kind"]


def table(seed, size=240):
    random = np.random.default_rng(seed)
    unit, z = random.integers(90, size=size), random.lognormal(size=size)
    return pd.DataFrame(
        {
            "branch": np.array(["control", "b", "control", "c", "control"])[unit % 5],
            "unit": unit,
            "z": z,
            "w": np.where(random.random(size) < 0.2, np.nan, random.normal(size=size)),
            "kind": random.choice(["p", "q", None], size),
            "y": 20 + z + random.lognormal(size=size),
        }
    )


def model(**options):
    def estimate(data, branch):
        fitted = LinearModel.fit(
            data, metric="y", branch="branch", covariates=COVARIATES, **options
        )
        found = fitted.compare(branch, "control")
        return [*found["difference"].values(), *found["relative_uplift"].values()]

    return estimate


def by_analyze(data, branch):
    result = analyze(data, branch="branch", metrics="y", covariates=COVARIATES, unit="unit")
    return figures(row(result, branch=branch, comparison="relative_uplift"))


def capped(data, branch):
    return compare_branches_lm(data, "y", "control", "z", 0.9)["comparative"][branch].tolist()


def automatic(data, branch):
    codes = data["branch"].map({"control": 0, branch: 1}).fillna(2).to_numpy(int)
    moments = Moments.of(
        [data["y"].to_numpy(), data["z"].to_numpy(), data["unit"].to_numpy(float)],
        Grouping.of(codes, (1, 3)),
        1,
    )
    gap = compare(fit(moments, tiers=[0, 1]), [(1, 0)]).gap
    return [gap.difference[0, 0], gap.std_err[0, 0]]


ESTIMATORS = [
    model(),
    model(variance="classical"),
    model(slopes="per_branch"),
    model(unit="unit"),
    by_analyze,
    capped,
    automatic,
]


@pytest.mark.parametrize("estimate", ESTIMATORS)
@settings(max_examples=10)
@given(st.integers(0, 2**32), st.floats(-1e6, 1e6), st.floats(1e-2, 1e6))
def test_row_order_labels_and_a_covariates_scale_change_nothing(estimate, seed, shift, scale):
    data = table(seed)
    changed = data.sample(frac=1, random_state=1).replace(
        {"branch": {"b": "zz", "c": "aa"}, "kind": {"p": "z"}}
    )
    changed = changed.assign(z=changed["z"] * scale + shift, w=shift - changed["w"] * scale)
    assert estimate(changed, "zz") == pytest.approx(estimate(data, "b"), rel=1e-5, abs=1e-7)


@given(
    st.integers(0, 2**32),
    st.lists(st.integers(0, 240), min_size=1, max_size=4),
    st.sampled_from(["branch", "kind", "w"]),
)
def test_summaries_of_pieces_add_up_to_the_whole(seed, cuts, order):
    data, names = (
        table(seed).sort_values(order),
        {"metric": "y", "branch": "branch", "covariates": COVARIATES},
    )
    edges = [0, *sorted(cuts), 240]
    summary = sum(
        LinearModel.summarize(data[start:stop], **names) for start, stop in pairwise(edges)
    )
    merged, whole = LinearModel.fit(summary, **names), LinearModel.fit(data, **names)
    assert merged.compare("b", "control")["difference"] == pytest.approx(
        whole.compare("b", "control")["difference"]
    )
    assert merged.coefficients["z"] == pytest.approx(whole.coefficients["z"])
    assert list(merged.coefficients) == list(whole.coefficients)


@given(st.integers(0, 2**32), st.integers(0, 60))
def test_merged_moments_match_scipy(seed, cut):
    values = np.random.default_rng(seed).lognormal(size=(2, 60)) + 1e6
    first, second = (
        Moments.of([part], Grouping.of(np.zeros(part.shape[1], int), (1,)), 2)
        for part in (values[:, :cut], values[:, cut:])
    )
    merged = (first + second)[0]
    assert merged.cross == pytest.approx(np.cov(values) * 59, rel=1e-6, abs=1e-6)
    assert merged.cubes == pytest.approx(stats.moment(values, 3, axis=1) * 60, rel=1e-6)
