"""What the summary says, and in which order, in every presenter."""

import html
import re

import pytest
from presenting.documents import (
    check,
    comparison_rows,
    document,
    effect,
    estimate,
    full,
    headline,
    metric_info,
    trend,
)

from truelift.document import GROWING, NOVELTY
from truelift.presenting import markdown, notebook, page, terminal


def visible(markup):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.S))


PRESENTERS = {
    "terminal": terminal.render,
    "markdown": lambda made: re.sub(r"\*\*|\\", "", markdown.render(made)),
    "notebook": lambda made: visible(notebook.render(made)),
    "page": lambda made: visible(page.render(made).split('<h2 id="metrics">')[0]),
}


@pytest.fixture(params=PRESENTERS)
def say(request):
    def words(made=None, **parts):
        text = PRESENTERS[request.param](made or document(**parts))
        return " ".join(text.replace("−", "-").split())

    return words


def in_order(text, *phrases):
    places = [text.index(phrase) for phrase in phrases]
    return places == sorted(places)


def test_the_three_questions_are_answered(say):
    assert in_order(say(full()), "Can it be trusted?", "What moved?", "Will it last?")


def test_failures_errors_and_harm_come_before_any_number(say):
    text = say(
        headlines=[headline("revenue", 0.07), headline("speed", -0.09)],
        metrics=[metric_info("revenue"), metric_info("speed", guardrail=True)],
        checks=[check("sample_ratio", "fail"), check("id_match", "warn")],
        errors=[{"metric": "broken", "message": "No such column."}],
    )
    alerts = "id_match", "Remedy for sample_ratio", "No such column", "Guardrail harmed: speed"
    assert in_order(text, *alerts, "Not as it stands", "+7.0%")
    assert not re.search(r"\d", text[: text.index("Guardrail harmed")])


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        ([], "Unknown: no check could be run."),
        ([check("sample_ratio")], "Yes: 1 check passed"),
        ([check("sample_ratio", "unknown"), check("outliers")], "1 could not be run"),
        ([check("outliers", "warn", "revenue")], "With care"),
        ([check("id_match", "warn")], "Not until the ids are checked"),
        ([check("preenrollment_bias", "warn", cause="chance")], "Yes, after adjusting"),
        ([check("sample_ratio"), check("segment_effects", "warn", "revenue")], "Yes: 1 check"),
        ([check("clock_skew", "fail")], "Failed: Clock skew"),
    ],
)
def test_trust(say, checks, verdict):
    assert verdict in say(checks=checks, headlines=[headline("revenue", 0.07)])


def test_a_chance_imbalance_that_was_not_adjusted_for_is_not_called_repaired(say):
    checks = [check("preenrollment_bias", "warn", "revenue", cause="chance")]
    assert "With care" in say(checks=checks, headlines=[headline("revenue", 0.07, raw=None)])


def test_effects_by_segment_are_a_finding(say):
    text = say(checks=[check("segment_effects", "warn", "revenue")])
    assert in_order(text, "What moved?", "Message of segment_effects", "Will it last?")


def test_bias_is_told_once():
    checks = [check("preenrollment_bias", "fail", metric) for metric in ("x", "y", None)]
    text = terminal.render(document(checks=[*checks, check("preenrollment_bias", "warn", "z")]))
    assert text.count("Message of") == text.count("Remedy for") == 1
    assert "It concerns x and y." in " ".join(text.split())


def test_a_quoted_message_is_told_once():
    where = check("sample_ratio_by_segment", "fail", message="Android lost units.")
    overall = check("sample_ratio", "fail", message="The split is off. Android lost units.")
    assert terminal.render(document(checks=[overall, where])).count("Android") == 1


def test_a_lift_that_fades_leads_with_the_fade(say):
    text = say(
        headlines=[headline("revenue", 0.07), headline("clicks", 0.04)],
        trends=[trend("clicks", NOVELTY, 0.2, 0.0)],
    )
    assert in_order(text, "fading", "+4.0%", "+7.0%")


def test_an_overturned_raw_result_is_named(say):
    text = say(headlines=[headline("sessions", 0.003, raw=effect(0.06), raw_verdict="better")])
    assert "overturns the raw result, +6.0%, which looked like a win" in text
    assert "overturns" not in say(headlines=[headline("sessions", 0.003)])


def test_a_moved_covariate_leads_with_the_check_and_the_raw_estimate(say):
    suspect = headline("speed", 0.003, raw=effect(0.3), raw_verdict="better", lead_with_raw=True)
    text = say(headlines=[suspect], checks=[check("preenrollment_bias", "fail", "speed")])
    assert in_order(text, "Failed", "1 metric improved", "+30.0%", "+0.3% is not to be trusted")
    assert "overturns" not in text


def test_the_interval_and_correction_are_named(say):
    headlines = [headline("revenue", 0.07)]
    assert re.search("ordinary 95%.*Holm", say(headlines=headlines))
    settings = {"interval_kind": "sequential", "correction": "benjamini_hochberg"}
    assert re.search("anytime-valid.*Benjamini", say(headlines=headlines, experiment=settings))


def test_the_level_and_window_are_the_headlines_own(say):
    week = {"period": "week", "window_index": 2}
    rows = comparison_rows("revenue", "treatment", 0.07, ci_width=0.99, **week)
    text = say(headlines=[headline("revenue", 0.07, **week)], statistics=rows)
    assert "99% interval" in text and "95% interval" not in text
    assert "for week 2" in text


@pytest.mark.parametrize(
    ("share", "amount", "bigger_is_better", "phrase"),
    [
        (0.017, 0.3, True, "a drop of more than 1.7% is ruled out"),
        (0.0171, 0.3, True, "a drop of more than 1.8% is ruled out"),
        (None, 0.3, False, "a rise of more than 0.300 is ruled out"),
        (0.0, 0.0, True, "any drop is ruled out"),
        (None, None, True, "no harm can be ruled out yet"),
    ],
)
def test_guardrails_show_the_harm_ruled_out(say, share, amount, bigger_is_better, phrase):
    assert phrase in say(
        headlines=[headline("speed", 0.003, harm_ruled_out=share, harm_ruled_out_absolute=amount)],
        metrics=[metric_info("speed", guardrail=True, bigger_is_better=bigger_is_better)],
    )


def test_an_inconclusive_trend_is_not_called_stable(say):
    text = say(trends=[trend("revenue", conclusive=False)])
    assert "No change detected yet" in text and "stable" not in text.lower()


def test_a_change_that_fails_the_correction_is_not_called_one(say):
    doubtful = trend("clicks", NOVELTY, 0.2, 0.0, p_adjusted=0.05)
    text = say(headlines=[headline("clicks", 0.04)], trends=[doubtful])
    assert "No change detected yet" in text
    assert "fading" not in text.lower() and "Explanation" not in text


def test_an_unbounded_plateau_asks_for_more_days(say):
    text = say(trends=[trend("clicks", GROWING, 0.0, 0.1, long_run=None, days_needed=12)])
    assert "cannot tell yet. Needs about 12 more days" in text


def test_without_a_percentage_the_difference_and_the_reason_are_shown(say):
    only = {"difference": estimate(1.5, 0.5), "relative_uplift": estimate()}
    text = say(headlines=[headline("new", 0.1, effect=only, raw=None, note="The control is 0.")])
    assert "+1.50 (+1.00 to +2.00)" in text and "The control is 0." in text


def test_many_findings_of_one_kind_do_not_crowd_out_another(say):
    wins = [headline(f"win{index}", 0.1) for index in range(40)]
    false_win = headline("sessions", 0.003, raw=effect(0.06), raw_verdict="better")
    text = say(headlines=[*wins, false_win])
    assert "overturns the raw result" in text and text.count("Better, +10.0%") <= 3


def test_a_long_terminal_summary_keeps_the_news():
    quiet = [headline(f"quiet{index}", 0.0) for index in range(49)]
    text = terminal.render(document(headlines=[*quiet, headline("loud", 0.1)]))
    assert "loud" in text and "49 more with no clear change" in text and "quiet" not in text
