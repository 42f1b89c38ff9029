import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from trends.simulated_panels import MONDAY, Scenario, exponential

import truelift
from truelift.document import NOVELTY, STABLE
from truelift.engines.long_table import by_unit
from truelift.engines.long_table.time_axis import time_axis

FADING = Scenario(exponential(3, 0.4), units=400, days=35, cohorts=4).draw(0)


def trend_of(frame, **options):
    options = {"branch": "branch", "metrics": ["y"], "unit": "unit", "time": "date"} | options
    return truelift.analyze(frame, **options).trends[0]


def frame_of(sample):
    return sample.table().to_pandas(date_as_object=False)


@pytest.mark.parametrize(
    "spell",
    [
        lambda dates: dates.dt.strftime("%d %b %Y"),
        lambda dates: dates.dt.tz_localize("Europe/London"),  # summer time begins within the data
        lambda dates: (dates + pd.Timedelta(hours=23)).dt.tz_localize("America/New_York"),
        lambda dates: dates.astype("datetime64[ms]").astype("int64"),
        lambda dates: (dates - dates.min()).dt.days + 100,
        lambda dates: dates - dates.min(),
    ],
)
def test_any_spelling_of_time_gives_the_verdict_of_the_panel(spell):
    frame = frame_of(FADING)
    trend = trend_of(frame.assign(date=spell(frame["date"])))
    assert trend["classification"] == NOVELTY
    assert trend["p_value"] == pytest.approx(FADING.trend()["p_value"], rel=1e-6)


def test_row_order_repeats_and_blocks_change_nothing(monkeypatch):
    frame = frame_of(FADING).sample(frac=0.8, random_state=0)
    expected = trend_of(frame)["p_value"]
    monkeypatch.setattr(by_unit, "BLOCK_UNITS", 150)
    repeated = pd.concat([frame.assign(y=frame["y"] + 1), frame.assign(y=frame["y"] - 1)[::-1]])
    assert trend_of(repeated)["p_value"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("span", [1, 28, 5000])
@pytest.mark.parametrize(("fade", "expected"), [(0, STABLE), (8, NOVELTY)])
def test_ten_units_with_uneven_visits(span, fade, expected):
    rng = np.random.default_rng(0)
    unit, time = np.repeat(np.arange(10), 12), rng.uniform(size=120)
    y = 10 + rng.normal(size=10)[unit] + rng.normal(size=120) + unit % 2 * (9 - fade * time)
    frame = pd.DataFrame({"unit": unit, "branch": unit % 2, "date": time * span, "y": y})
    assert trend_of(frame)["classification"] == expected


def test_without_a_unit_the_curve_is_the_gap_between_daily_means():
    frame = frame_of(Scenario(exponential(3, 1), units=600, days=10).draw(0))
    frame.loc[::7, "y"] = np.nan
    trend = trend_of(frame, unit=None)
    means = frame.pivot_table("y", "date", "branch")
    points = [point["difference"]["point"] for point in trend["curve"]]
    np.testing.assert_allclose(points, means["treatment"] - means["control"])
    assert trend["classification"] == NOVELTY
    assert "changing mix" in " ".join(trend["notes"])


@pytest.mark.parametrize(
    "start", ["2026-03-02", datetime.date(2026, 3, 2), datetime.datetime(2026, 3, 2)]
)
def test_a_start_without_a_zone_is_on_the_columns_clocks(start):
    column = pa.chunked_array([pa.array([0], pa.timestamp("s", "Asia/Tokyo"))])
    assert time_axis(column, "at", start).start == pytest.approx(MONDAY - 9 / 24, abs=1e-9)


def test_a_start_of_the_wrong_kind_is_refused():
    with pytest.raises(truelift.InputError, match="Give a number"):
        time_axis(pa.chunked_array([[1, 2]]), "week", "2026-03-02")


def test_lead_treatment_wears_off(public_data):
    options = {"unit": "id", "time": "week", "start": 1, "lower_is_better": ["lead"]}
    trend = trend_of(public_data / "tlc_lead.csv", branch="treatment", metrics=["lead"], **options)
    assert trend["classification"] == NOVELTY
    points = [point["difference"]["point"] for point in trend["curve"]]
    assert points == pytest.approx([-11.341, -8.765, -3.120], abs=5e-4)


def test_a_gift_to_workers_wears_off(public_data):
    options = {"unit": "worker", "time": "period", "control": "noGift", "metrics": ["books"]}
    assert trend_of(public_data / "gift_exchange.csv", **options)["classification"] == NOVELTY
