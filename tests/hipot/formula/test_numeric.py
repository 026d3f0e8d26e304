"""Formulas on floats, arrays and rounded numbers."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hipot.formula.evaluate import evaluate
from hipot.formula.functions import FUNCTIONS
from hipot.formula.numeric import NUMERIC, fill_template
from hipot.formula.syntax import Formula, FormulaError
from hipot.formula.terms import Unknown, Workspace, tracing


def value(text, **names):
    return evaluate(Formula.parse(text), names, NUMERIC)


def ends(text, **limits):
    unknowns = {name: Unknown(sum(pair) / 2, pair, pair) for name, pair in limits.items()}
    with tracing(Workspace()):
        return value(text, **unknowns).ends


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * 3 ** 2 / 6", 4),
        ("-2 ** 2", -4),
        ("sum([[1, 2], [3, 4]], 0)", [4, 6]),
        ("[[1, 2], [3, 4]] @ concat(1, [1])", [3, 7]),
        ("min([3, 5], 2)", 2),
        ("[5, 6, 7][[5, 6, 7] > 5]", [6, 7]),
        ("[5, 6, 7][1:][-1]", 7),
        ("(1 < 2) + (2 < 3)", 2),
        ("1 if 'a' == 'b' else 2", 2),
        ("outer([1, 2], [3, 5])", [3, 5, 6, 10]),
        ("shift([1, 2, 3], 1)", [2, 3, 0]),
        ("round([0.125, -2.5, 0.285], 2)", [0.13, -2.5, 0.29]),
        ("floor(0.29 * 100) + ceil(1.2)", 31),
        ("std([1, 2, 6]) ** 2", 7),
        ("cumsum([1, 2, 3])", [1, 3, 6]),
        ("shift([1, 2, 3], -1)", [0, 1, 2]),
        ("minutes('2016/7/1 0:15') - minutes('2016-07-01 00:00:00')", 15),
    ],
)
def test_a_formula_computes_its_value(text, expected):
    assert value(text) == pytest.approx(expected)


ENCLOSED = [
    "x * y - x",
    "x / y",
    "x ** 2",
    "x ** 3",
    "x ** -1",
    "x ** -2",
    "y ** x",
    "abs(x) ** 0.5",
    "sqrt(x)",
    "ln(x) + exp(y)",
    "sin(3 * x) + cos(y)",
    "sign(x)",
    "tanh(x) * sigmoid(y)",
    "mean([x, y]) - max(x, y) + median([x, y, 1])",
    "[x, y] @ [y, x]",
    "p_from_r(x / 4, 20 + y)",
]


POINTS = st.floats(-3, 3).map(lambda number: round(number, 2))


@pytest.mark.parametrize("text", ENCLOSED)
@given(x=POINTS, y=POINTS, dx=st.floats(-1, 1), dy=st.floats(-1, 1))
def test_an_interval_holds_every_value_that_its_inputs_allow(text, x, y, dx, dy):
    low, high = ends(text, x=(x - 0.5, x + 0.5), y=(y - 0.1, y + 0.1))
    inside = value(text, x=np.float64(x + dx / 2), y=np.float64(y + dy / 10))
    if np.isfinite([low, high, inside]).all():
        assert low - 1e-9 * (1 + abs(low)) <= inside <= high + 1e-9 * (1 + abs(high))


def test_a_tower_of_variables_overflows_at_once():
    assert np.isinf(value("x ** x ** x", x=9.0))
    assert ends("exp(exp(exp(x)))", x=(8.5, 9.5))[0] > 1e308


@pytest.mark.parametrize(
    "text", ["steps(1e9)", "outer(steps(1e5), steps(1e5))", "'a' * 9", "x.real"]
)
def test_what_is_too_large_or_no_number_is_an_error(text):
    with pytest.raises(FormulaError):
        value(text, x=1.0)


def test_templates_compute_and_format():
    assert (
        fill_template("{name}: {a / b:.0%} of {b}", {"name": "x", "a": 1.0, "b": 4.0})
        == "x: 25% of 4"
    )


def test_every_function_says_what_it_means():
    assert [name for name, function in FUNCTIONS.items() if not function.__doc__] == []


def test_pint_scipy_and_mpmath_wait_until_a_formula_needs_them():
    code = (
        "import sys, hipot.formula.identities, hipot.formula.numeric, hipot.formula.units;"
        "assert not {'pint', 'scipy', 'mpmath'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
