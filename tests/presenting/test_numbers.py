import pytest
from hypothesis import given
from hypothesis import strategies as st
from presenting.documents import estimate

from truelift.presenting import numbers
from truelift.presenting.charts.axis import axis_over, effect_axis
from truelift.presenting.charts.bars import bar


@pytest.mark.parametrize(
    ("point", "margin", "relative", "text"),
    [
        (0.0512, 0.02, True, "+5.1% (+3.1% to +7.1%)"),
        (0.0002, 0.0001, True, "+0.020% (+0.010% to +0.030%)"),
        (2.5, 1.0, True, "+250% (+150% to +350%)"),
        (-0.0082, 0.0051, False, "−0.0082 (−0.0133 to −0.0031)"),
        (1e9, 0.5, False, "+1,000,000,000.0 (+999,999,999.5 to +1,000,000,000.5)"),
        (3e-12, 1e-12, False, "+3e−12 (+2e−12 to +4e−12)"),
        (None, 0, False, "–"),
    ],
)
def test_digits_follow_the_interval(point, margin, relative, text):
    assert str(numbers.figure(estimate(point, margin), relative=relative)) == text


@given(st.lists(st.floats(-1e150, 1e150), max_size=4), st.integers(4, 7))
def test_an_axis_holds_its_values_and_has_a_few_ticks(values, most):
    axis = axis_over(values, most=most)
    assert all(0 <= axis.at(value) <= 100 for value in values)
    assert 1 <= len(axis.ticks) <= most


def test_one_wide_interval_is_cut_and_does_not_flatten_the_rest():
    usual, wide = estimate(0.05, 0.02), estimate(0.0, 50.0)
    axis = effect_axis([usual] * 7 + [wide], relative=True)
    drawn = bar(usual, axis)
    assert drawn.right - drawn.left > 5 and not drawn.cut
    assert bar(wide, axis).cut.split() == ["cut-l", "cut-r"]
