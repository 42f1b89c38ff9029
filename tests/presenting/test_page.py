import random
import re
import types
import typing

import pytest
from presenting.documents import comparison_rows, document, estimate, full, headline, row, trend

from truelift.document import NOVELTY, Document
from truelift.presenting import markdown, notebook, page, terminal


def between(text, start, end):
    return text.split(start, 1)[1].split(end, 1)[0]


def test_the_page_has_every_part():
    text = page.render(full())
    parts = ["Raw effect", "A/A test", "Simultaneous 95% band", "Fitted curve", "Long run"]
    parts += ["Week 4", "country=DE", "Distribution", "Units enrolled each day", "What to do"]
    parts += ["repeated enrollment", "2026-01-05 to 2026-04-05", "truelift 0.1.0", "SUM(amount)"]
    assert [part for part in parts if part not in text] == []


def test_the_page_refers_to_nothing_outside_itself():
    text = page.render(full())
    targets = set(re.findall(r'(?:href|src)="([^"]*)"', text)) - {"data:,"}
    assert targets and targets <= {f"#{name}" for name in re.findall(r' id="([^"]*)"', text)}
    assert not re.search(r"<script|url\(|@import", text)


def test_notebook_styles_are_scoped():
    css = re.sub(r"/\*.*?\*/", "", between(notebook.render(full()), "<style>", "</style>"))
    selectors = [each.strip() for rule in re.findall(r"([^{}]+){", css) for each in rule.split(",")]
    assert selectors and all(selector.startswith(".truelift") for selector in selectors)


def test_bars_sit_where_the_axis_says():
    card = between(page.render(document(headlines=[headline("m", 0.07)])), "<table", "</table>")
    ticks = {label: float(place) for place, label in re.findall(r'left:([\d.]+)%">([^<]*)', card)}
    per_point = (ticks["+5%"] - ticks["0"]) / 5
    bars = re.findall(r"--l:([\d.]+)%;--p:([\d.]+)%;--r:([\d.]+)%", card)
    values = [(float(place) - ticks["0"]) / per_point for drawn in bars for place in drawn]
    assert values == pytest.approx([5, 7, 9, 4.2, 7.2, 10.2], abs=0.05)


@pytest.mark.parametrize(("bigger_is_better", "tone"), [(True, "good"), (False, "bad")])
def test_segments_are_marked_by_the_good_direction(bigger_is_better, tone):
    made = full(["m"], segments=[])
    made["metrics"][0]["bigger_is_better"] = bigger_is_better
    made["statistics"] += comparison_rows("m", "treatment", 0.2, segment="up")
    made["statistics"] += comparison_rows("m", "treatment", 0.2, segment="luck", p_adjusted=0.2)
    text = page.render(made)
    assert f'<tr class="{tone}"><th>up <' in text and '<tr class="neutral"><th>luck <' in text


def test_only_comparisons_with_the_control_are_shown():
    made = full(["m"], ["control", "a", "b"])
    made["statistics"] += comparison_rows("m", "a", 0.777, segment="x", comparison_to_branch="b")
    made["statistics"].append(row("identity", "a", None, estimate(5.0), statistic="count"))
    text = page.render(made)
    assert "+77.7%" not in text and "identity" not in text


def test_segments_use_anytime_valid_bounds_while_the_experiment_runs():
    made = full(["m"])
    wider = {"sequential_lower": -0.111, "sequential_upper": 0.222}
    made["statistics"] += comparison_rows("m", "treatment", 0.05, segment="x", **wider)
    assert "−11.1% to +22.2%" not in page.render(made)
    made["experiment"]["interval_kind"] = "sequential"
    assert "−11.1% to +22.2%" in page.render(made)


def test_no_forecast_is_drawn_for_a_change_that_could_be_chance():
    text = page.render(document(trends=[trend("m", NOVELTY, 0.2, 0.0, p_adjusted=0.3)]))
    assert "Simultaneous 95% band" in text and "Fitted curve" not in text


def test_statistics_without_a_headline_are_shown():
    rows = comparison_rows("m", "treatment", 0.1, statistic="deciles", parameter=0.9)
    rows += [row("m", "control", None, estimate(4321.0), statistic="sum")]
    rows += [row("m", "control", statistic="empirical_cdf", parameter=x, point=x) for x in (0, 1)]
    for day in (1, 2):
        daily = {"statistic": "binomial", "period": "day", "window_index": day}
        rows += comparison_rows("m", "treatment", 0.1, **daily)
    text = page.render(document(statistics=rows))
    parts = ["90th percentile", "4,321", "Cumulative distribution", "Relative effect by day"]
    assert [part for part in parts if part not in text] == []


def test_metrics_that_lost_the_same_units_share_a_line():
    def account(metric, lost):
        left_out = [{"reason": "no value", "branch": None, "count": lost}]
        return {
            "subject": f"units for {metric}",
            "total": 9,
            "used": 9 - lost,
            "left_out": left_out,
        }

    text = page.render(document(accounting=[account("a", 1), account("b", 2), account("c", 1)]))
    assert re.findall("<th>(units for [^<]*)", text) == ["units for a and c", "units for b"]


def test_a_tables_pre_period_is_drawn_before_its_trend():
    parts = {"headlines": [headline("m", 0.1)], "trends": [trend("m", time_unit="week")]}
    text = page.render(document({"kind": "table"}, **parts))
    labels = re.findall(">([^<]+)</span>", between(text, '<div class="x ticks"', "</div>"))
    assert labels[:2] == ["Before", "0"] and "Weeks since the start" in text
    assert 'class="dots before"' in text


def thinned(value, hint, noise, share):
    """`value` with some of what its type lets be null or empty made so."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        gone = value is None or noise.random() < share
        return None if gone else thinned(value, arguments[0], noise, share)
    if origin is list:
        kept = value[: noise.choice([0, 1])] if noise.random() < share / 3 else value
        return [thinned(item, arguments[0], noise, share) for item in kept]
    if typing.is_typeddict(hint):
        hints = hint.__annotations__
        return {key: thinned(value[key], hints[key], noise, share) for key in hints}
    return 0.0 if hint is float and noise.random() < share / 3 else value


@pytest.mark.parametrize("share", [0.05, 0.3, 0.7, 1.0])
@pytest.mark.parametrize("seed", range(6))
def test_anything_that_may_be_null_can_be(seed, share):
    made = thinned(full(), Document, random.Random(seed), share)
    for presenter in (page, notebook, markdown, terminal):
        text = presenter.render(made)
        assert "Will it last?" in text
        assert not re.search(r"\b(None|nan|inf)\b", text)


def test_a_large_experiment_starts_folded_and_stays_small():
    names = [f"metric_{index}" for index in range(50)]
    text = page.render(full(names, ["control", *"abcd"], [f"s={index}" for index in range(20)]))
    assert text.count('<details class="metric card">') == 50
    assert len(text.encode()) < 3_000_000
