"""The precise algebra computes the same functions as the algebra of floats."""

import re

import numpy as np
import pytest

from hipot.formula.evaluate import evaluate, with_functions
from hipot.formula.numeric import NUMERIC
from hipot.formula.precise import PRECISE
from hipot.formula.syntax import Formula

NAMES = {
    "x": np.array([2.5, -0.75, 3.0, 0.125]),
    "m": np.array([[1.5, 2.0, -3.0, 0.5], [4.0, 0.25, 6.0, 1.0]]),
    "a": np.float64(1.75),
    "kind": "kraft",
}
FORMULAS = [
    *(f"{name}(x)" for name in ["abs", "ceil", "cos", "cumsum", "exp", "floor", "median", "round"]),
    *(f"{name}(x)" for name in ["sigmoid", "sign", "sin", "tanh", "count", "concat"]),
    *(f"{name}(a)" for name in ["ln", "log10", "sqrt"]),
    *(f"{name}(m{axis})" for name in ["mean", "std", "sum", "var"] for axis in ["", ", 0", ", 1"]),
    *["max(x, a, m)", "min(x, a, m)", "clip(x, 0, a)", "outer(x, m[0])", "round(x, 2)"],
    *["transpose(m)", "shift(m, 1)", "steps(3) / 3", "recur(step, 0, x)", "m @ x", "-x ** 2 + +a"],
    *["x[count(x) - 1]", "x[1:] - x[:-1]", "sum(x[x > 0])", "sum(x != 3)", "[a, 2] * pi"],
    *["1 if a < 2 and not a >= 3 or a <= 0 else 2", "1 if kind == 'kraft' else 2"],
]


@pytest.mark.parametrize("text", FORMULAS)
def test_it_agrees_with_floats(text):
    step = {"step": (["state", "value"], Formula.parse("state / 2 + value"))}
    precise, floats = (
        evaluate(Formula.parse(text), with_functions(NAMES, step, algebra), algebra)
        for algebra in (PRECISE, NUMERIC)
    )
    np.testing.assert_allclose(np.asarray(precise, dtype=float), floats, rtol=1e-14, strict=True)


def test_every_function_is_compared():
    assert set(PRECISE.functions) <= set(re.findall(r"(\w+)\(", " ".join(FORMULAS)))
