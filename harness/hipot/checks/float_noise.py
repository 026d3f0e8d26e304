"""Tells a counterexample from the rounding of floating-point arithmetic.

A formula stands for exact arithmetic, but `sum(x - mean(x))` comes out as 3e-16 and not as 0. No
fixed slack can allow for that, since a current of 3e-16 A may be a real miss in another formula. So
the noise is measured where the miss occurs, in two ways at once:

- Each operator's result is moved at random by about its last bit (Monte Carlo arithmetic).
- The inputs advance in tiny, even steps, which changes the rounding inside functions such as
  `std`. Third differences along those steps have no smooth part left, only the noise (Moré and
  Wild, "Estimating computational noise", 2011).

The inputs at which the miss occurs are not among the steps, so a jump at just that point is a miss.
"""

import ast
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hipot.checks.cases import PropertyCase
from hipot.formula.budget import BudgetError
from hipot.formula.evaluate import Algebra, Names, chain, evaluate, with_let
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import FormulaError, Value
from hipot.spec.equations import Input
from oilpaper.arrays import FloatArray

_STEP = math.sqrt(2) * 1e-9
"""As a share of the input: enough to change how it rounds, and far too little to bend a curve."""
_STEPS = 32
_MARGIN = 4
"""A miss may be this many times the largest third difference, and still be noise."""
_ROUNDING_OPERATORS: tuple[type, ...] = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.MatMult)


def _jittering_algebra() -> Algebra:
    """Return the algebra of numbers, but with a seeded random error in each result's last bit."""
    random = np.random.default_rng(0)

    def with_jitter(operator: Callable[..., Value]) -> Callable[..., Value]:
        def jittered(*operands: Value) -> Value:
            result = operator(*operands)
            error = np.finfo(float).eps * random.uniform(-1, 1, np.shape(result))
            # A result with few bits, such as an index or a half, is taken to be exact.
            return np.where(result == np.float32(result), result, result + result * error)[()]

        return jittered

    jittering = {kind: with_jitter(NUMERIC.operators[kind]) for kind in _ROUNDING_OPERATORS}
    return replace(NUMERIC, operators={**NUMERIC.operators, **jittering})


def _step(declared: Input, value: FloatArray) -> FloatArray:
    """Return one step of a real input, towards the middle of its range. Equal values stay equal."""
    low, high = declared.range or (0.0, 1.0)
    size = _STEP * np.where(value == 0, high - low, np.abs(value))
    return np.where(value > (low + high) / 2, -size, size)


def is_noise(
    case: PropertyCase, inputs: Names, left: ast.expr, right: ast.expr, miss: float
) -> bool:
    """Tell whether rounding explains why two formulas of a property differ by `miss` at `inputs`.

    It never does if the property calls an implementation, as code is judged by what it returns.
    """
    if case.implementations or not math.isfinite(miss):
        return False
    algebra = _jittering_algebra()
    names = chain(inputs, case.names({}, algebra))
    real = {name: declared for name, declared in case.test.inputs.items() if declared.is_real}
    steps = {name: _step(declared, inputs[name]) for name, declared in real.items()}
    gaps: deque[FloatArray] = deque(maxlen=4)
    for count in range(1, _STEPS + 1):
        moved = {name: inputs[name] + count * step for name, step in steps.items()}
        try:
            scope = with_let(chain(moved, names), case.test.let, algebra)
            gaps.append(evaluate(ast.BinOp(left, ast.Sub(), right), scope, algebra))
        except BudgetError:
            raise
        except FormulaError:
            return False
        if len({np.shape(gap) for gap in gaps}) > 1:
            return False
        with np.errstate(all="ignore"):
            noise = np.abs(np.diff(list(gaps), n=3, axis=0)).max(initial=0)
        if miss <= _MARGIN * noise < math.inf:
            return True
    return False
