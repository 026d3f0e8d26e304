import pytest

from hipot.report.phrases import interval_text, number_text


@pytest.mark.parametrize(
    ("value", "printed", "shown"),
    [(87.95768, "90.79", "87.96"), (0.010934, "0.007", "0.0109"), (3.04e-6, "0.000", "3.04e-06")],
)
def test_a_computed_value_is_shown_like_the_printed_one(value, printed, shown):
    assert number_text(value, printed) == shown


def test_an_interval_shows_enough_digits_to_tell_its_ends_apart():
    assert interval_text((-0.2445, -0.2435)) == "-0.2445 to -0.2435"
    assert interval_text((2089.565, 2089.575)) == "2089.565 to 2089.575"
    assert interval_text((5.0, 5.0)) == ""
