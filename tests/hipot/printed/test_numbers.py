"""Numbers as papers print them: their intervals, marks, spreads and limits."""

import pytest

from hipot.printed.numbers import parse_printed


@pytest.mark.parametrize(
    ("text", "value", "low", "high"),
    [
        ("79.06", 79.06, 79.055, 79.065),
        ("110.60", 110.6, 110.595, 110.605),
        ("110.6", 110.6, 110.55, 110.65),
        ("369", 369, 368.5, 369.5),
        ("-0.244", -0.244, -0.2445, -0.2435),
        ("\u22120.244", -0.244, -0.2445, -0.2435),
        ("0.000", 0, -0.0005, 0.0005),
        (".05", 0.05, 0.045, 0.055),
        ("5.83E + 00", 5.83, 5.825, 5.835),
        ("1.1260 \u00d7 10^-11", 1.126e-11, 1.12595e-11, 1.12605e-11),
        ("1e+10", 1e10, 0.5e10, 1.5e10),
        ("17,421", 17421, 17420.5, 17421.5),
        ("89.07%", 89.07, 89.065, 89.075),
        ("0.03**", 0.03, 0.025, 0.035),
        ("< 0.001", 0.001, 0, 0.001),
    ],
)
def test_digits_give_the_interval(text, value, low, high):
    number = parse_printed(text)
    assert (number.text, number.value, number.low, number.high) == (text, value, low, high)


@pytest.mark.parametrize(
    "text", ["", "no", "nan", "inf", "1,5", "0,125", "1.2.3", "1e999", "-", "."]
)
def test_other_text_is_no_number(text):
    assert parse_printed(text) is None


POWERS = [
    "1.2e-3",
    "1.2E\u221203",
    "1.2\u00d710\u22123",
    "1.2 \u00d7 10\u207b\u00b3",
    "1.2 x 10\u20133",
    "1.2\u00b710^-3",
    "1.2*10**-3",
    "1.2x10^(-3)",
    "1.2\u00d710<sup>-3</sup>",
    r"$1.2 \times 10^{-3}$",
    r"\mathbf{1.2\cdot10^{-3}}",
    "(1.2 \u00b1 0.3) \u00d7 10^-3",
    "0\u00b70012",
    "\uff10\uff0e\uff10\uff10\uff11\uff12",
]


@pytest.mark.parametrize("text", POWERS)
def test_every_spelling_of_a_power_of_ten(text):
    number = parse_printed(text)
    assert (number.value, number.low, number.high) == (0.0012, 0.00115, 0.00125)


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("p<.001", 0, 0.001),
        ("P = .03", 0.025, 0.035),
        ("<10^-10", 0, 1e-10),
        ("< 10-12", 0, 1e-12),
        ("\u226410\u207b\u2074", 0, 1e-4),
        ("10\u22123", 0.0005, 0.0015),
        ("2.5\u00d7103", 2450, 2550),
        ("10-20", 9.5, 20.5),
        ("185\u2013684", 184.5, 684.5),
        ("-0.3 to -0.1", -0.35, -0.05),
        ("[0.38, 0.44]", 0.375, 0.445),
    ],
)
def test_bounds_and_ranges(text, low, high):
    number = parse_printed(text)
    assert (number.low, number.high) == (low, high)


@pytest.mark.parametrize(
    ("text", "marks", "spread"),
    [
        ("**0.412**", {"bold"}, None),
        ("<u>**0.412**</u>\u2020", {"bold", "underline", "\u2020"}, None),
        (r"\underline{0.412}$^{\dagger}$", {"underline", "\u2020"}, None),
        ("**0.412****", {"bold", "**"}, None),
        ("0.412\u1d43\u1d47", {"a", "b"}, None),
        ("0.412^{a,c}", {"a", "c"}, None),
        ("0.412\u00b10.003 b", {"b"}, 0.003),
        ("**0.412** +/- 0.003", {"bold"}, 0.003),
        ("0.412*** (0.003)", {"***"}, 0.003),
        ("0.412(3)", set(), 0.003),
        ("0.412 (3)", set(), 3),
    ],
)
def test_marks_and_spread_are_kept(text, marks, spread):
    number = parse_printed(text)
    assert (number.value, number.high, number.marks) == (0.412, 0.4125, marks)
    assert (number.spread and number.spread.value) == spread


def test_a_value_keeps_its_limits():
    number = parse_printed("\u22120.41 (\u22120.52\u2013\u22120.30)")
    assert (number.value, number.lower.value, number.upper.value) == (-0.41, -0.52, -0.3)


@pytest.mark.parametrize(
    "text", ["3a", "2^5", "1.5k", "2x100", "5-2-3-3", "2016-07", "2016-07-01", "#2", "1/2", "ns"]
)
def test_labels_and_doubtful_cells_are_no_number(text):
    assert parse_printed(text) is None


@pytest.mark.parametrize(
    ("text", "lower", "upper"),
    [
        ("-0.5\u2013-0.2", -0.5, -0.2),
        ("-5--2", -5, -2),
        ("3--5", 3, 5),
        ("-5-2", -5, 2),
        ("1\u20132\u00d710\u00b3", 1000, 2000),
        ("1.2-3.4 x 10^-3", 0.0012, 0.0034),
        ("500 to 2x10^3", 500, 2000),
    ],
)
def test_both_ends_of_a_range_get_their_sign_and_power(text, lower, upper):
    number = parse_printed(text)
    assert (number.lower.value, number.upper.value) == (lower, upper)


@pytest.mark.parametrize(
    ("text", "value", "spread"),
    [
        ("1.2\u00b10.1\u00d710\u207b\u00b3", 0.0012, 0.0001),
        ("0.4123 \u00b1 3 x 10^-4", 0.4123, 0.0003),
        (r"$0.41_{\pm0.03}$", 0.41, 0.03),
    ],
)
def test_a_power_after_a_spread_serves_both_if_their_digits_match(text, value, spread):
    number = parse_printed(text)
    assert (number.value, number.spread.value) == (value, spread)
