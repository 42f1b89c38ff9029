import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trends.simulated_panels import MONDAY, Scenario, exponential, falling

from truelift.estimates.trend.visits import fill_gaps
from truelift.summaries.panel import Panel, PanelLayout, age_edges


@given(st.integers(0, 4000))
def test_age_bins_are_few_and_cover_every_age(count):
    edges = age_edges(count)
    assert (edges[0], edges[-1]) == (0, count)
    assert len(edges) <= 33
    assert (np.diff(edges) > 0).all()


def test_years_of_enrollment_make_few_cohorts_that_respect_breaks():
    entries = dict.fromkeys(range(MONDAY, MONDAY + 900), 50)
    layout = PanelLayout.choose(np.arange(900), entries, MONDAY + 899, breaks=[MONDAY + 3])
    assert len(layout.starts) == 8
    assert MONDAY + 3 in layout.starts


def test_small_cohorts_are_merged():
    assert len(PanelLayout.choose(np.arange(9), dict.fromkeys(range(7), 2)).starts) == 1


@pytest.mark.parametrize("presence", [None, lambda grid, branch: 0.7])
@pytest.mark.parametrize("days", [12, 50])
def test_chunks_merge_and_unfinished_ages_are_ignored(presence, days):
    sample = (
        Scenario(
            exponential(3, 0.6), presence=presence, units=600, days=days, cohorts=10, history=2
        )
        .but(still_enrolling=True)
        .draw(1)
    )
    whole = sample.panel()
    values = sample.values.copy()
    values[sample.entry + np.arange(days)[:, None] > sample.last] = np.nan
    values.flags.writeable = False
    parts = [
        Panel.of(
            whole.layout,
            values[:, units],
            sample.branch[units],
            sample.entry[units],
            [z[units] for z in sample.history],
            branches=2,
            gaps=sample.gaps,
        )
        for units in np.array_split(np.lexsort([sample.branch, sample.entry]), 25)
    ]
    merged = pickle.loads(pickle.dumps(sum(parts[1:], parts[0])))
    np.testing.assert_allclose(merged.moments.mean, whole.moments.mean, atol=1e-9)
    np.testing.assert_allclose(merged.moments.cross, whole.moments.cross, atol=1e-6)
    if sample.gaps:
        np.testing.assert_allclose(merged.links, whole.links)


def test_means_with_gaps_are_those_of_a_regression_on_unit_and_age():
    sample = Scenario(units=80, days=6, baseline=falling, presence=lambda g, b: 0.6).draw(2)
    panel = sample.panel()
    values = sample.values[:, sample.branch == 0]
    values = values[:, ~np.isnan(values).all(axis=0)]
    age, unit = np.isfinite(values).nonzero()
    design = np.hstack([np.eye(6)[age], np.eye(values.shape[1])[unit]])
    fitted = np.linalg.lstsq(design, values[age, unit])[0]
    means = fill_gaps(panel.moments, panel.links)[0].mean[0, 0]
    np.testing.assert_allclose(means, fitted[:6] + fitted[6:].mean())


def test_allowing_for_gaps_changes_nothing_where_there_are_none():
    sample = Scenario(exponential(3), units=400, cohorts=3, history=1).draw(3)
    plain, wary = sample.trend(), replace(sample, gaps=True).trend()
    assert wary["p_value"] == pytest.approx(plain["p_value"], rel=1e-6)
    assert wary["curve"][5]["difference"] == pytest.approx(plain["curve"][5]["difference"])
