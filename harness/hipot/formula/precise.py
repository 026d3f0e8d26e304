"""The algebra `PRECISE`: numbers and arrays of 400 digits, to see past floating-point rounding.

In floats, `sum(x - mean(x))` comes out as 3e-16, `tanh(20)` as 1 and `exp(800)` as infinity. A
property test that misses in floats is computed again in this algebra, where they are 0, just under
1, and finite. It is some hundred times slower, and has no statistical tests.

>>> from hipot.formula.evaluate import evaluate
>>> from hipot.formula.syntax import Formula
>>> float(evaluate(Formula.parse("(x + 1e20) - 1e20 + sin(pi)"), {"x": 0.1}, PRECISE))
0.1
"""

import ast
import math
import operator
from collections.abc import Callable

import mpmath
import numpy as np

from hipot.formula import arrays
from hipot.formula.budget import allocate, spend
from hipot.formula.evaluate import Algebra
from hipot.formula.functions import FUNCTIONS
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Value

_DIGITS = mpmath.MPContext()
_DIGITS.dps = 400
_NEGLIGIBLE = _DIGITS.mpf("1e-300")
"""What cancellation leaves below this is rounding, even in so many digits."""
_LARGEST_EXPONENT = 1e7
"""Beyond it, mpmath may take very long."""
_CHEAP_STEPS, _DEAR_STEPS = 10, 100


def _number(value: Value) -> Value:
    """Convert a float to the decimal that it prints as, so that 0.1 is a tenth. Pi is pi."""
    if isinstance(value, _DIGITS.mpf):
        return value
    return +_DIGITS.pi if value == math.pi else _DIGITS.mpf(repr(float(value)))


def _elementwise(function: Callable[..., Value], steps: int = _CHEAP_STEPS) -> Callable[..., Value]:
    """Extend a function of precise numbers, which costs so many steps, to floats and arrays."""

    def of_scalars(*scalars: Value) -> Value:
        """Apply the function, and refuse a result that is complex or not finite."""
        result = function(*map(_number, scalars))
        if isinstance(result, _DIGITS.mpc) or not _DIGITS.isfinite(result):
            raise ArithmeticError("it has no real value")
        return result

    def apply(*values: Value) -> Value:
        """Apply the function to each element of the values, broadcast against each other."""
        allocate(size := np.broadcast(*values).size)
        spend(steps * size)
        return np.frompyfunc(of_scalars, len(values), 1)(*values)

    return apply


def _cancelling(function: Callable[..., Value]) -> Callable[..., Value]:
    """Wrap a function whose result may be zero but for rounding, so that it then gives zero."""
    return lambda *numbers: _DIGITS.chop(function(*numbers), _NEGLIGIBLE)


def _exponent(number: Value) -> Value:
    """Pass on an exponent or an angle, unless it is too large to compute with."""
    if abs(number) > _LARGEST_EXPONENT:
        raise OverflowError("an exponent or an angle is too large")
    return number


_precise = _elementwise(operator.pos)
_add = _elementwise(_cancelling(operator.add))
_subtract = _elementwise(_cancelling(operator.sub))
_times = _elementwise(operator.mul)
_divide = _elementwise(operator.truediv)
_power = _elementwise(lambda base, power: base ** _exponent(power), _DEAR_STEPS)
_sqrt = _elementwise(_DIGITS.sqrt, _DEAR_STEPS)
_exp = _elementwise(lambda x: _DIGITS.exp(_exponent(x)), _DEAR_STEPS)
_floor = _elementwise(lambda x: _DIGITS.floor(x + _NEGLIGIBLE))
_sign, _abs, _negate = map(_elementwise, (_DIGITS.sign, abs, operator.neg))


def _comparison(compare: Callable[[Value, float], Value]) -> Callable[[Value, Value], Value]:
    """Return a comparison that goes by the difference of two numbers, and so ignores rounding."""

    def apply(x: Value, y: Value) -> Value:
        """Compare two numbers or arrays, or two texts as they are."""
        if isinstance(x, str) or isinstance(y, str):
            return compare(x, y)
        return np.asarray(compare(_subtract(x, y), 0), dtype=bool)[()]

    return apply


def _sum(values: Value, axis: Value = None) -> Value:
    """Return the sum of all elements, or the sums along an axis."""
    return _add(np.sum(_precise(values), axis=None if axis is None else int(axis)), 0)


def _count(values: Value, axis: Value) -> int:
    """Return the number of all elements, or the length of an axis."""
    return np.size(values, None if axis is None else int(axis))


def _mean(values: Value, axis: Value = None) -> Value:
    """Return the mean of all elements, or the means along an axis."""
    return _divide(_sum(values, axis), _count(values, axis))


def _variance(values: Value, axis: Value = None) -> Value:
    """Return the variance of all elements, or along an axis. It divides by n - 1."""
    centre = _mean(values) if axis is None else np.expand_dims(_mean(values, axis), int(axis))
    deviations = _subtract(values, centre)
    return _divide(_sum(_times(deviations, deviations), axis), _count(values, axis) - 1)


def _extreme(choose: Callable[..., Value]) -> Callable[..., Value]:
    """Return the function that gives the lowest or the highest element of all its arguments."""
    return lambda *parts: choose(x for part in parts for x in np.ravel(_precise(part)))


def _matrix_product(x: Value, y: Value) -> Value:
    """Return `x @ y` as NumPy defines it."""
    spend(_CHEAP_STEPS * np.size(x) * np.size(y) / max(np.shape(x)[-1], 1))
    return _add(_precise(x) @ _precise(y), 0)


def _round(x: Value, digits: Value = 0) -> Value:
    """Round to so many decimals, with halves going away from zero."""
    scale = _power(10, digits)
    return _divide(_times(_sign(x), _floor(_add(_times(_abs(x), scale), 0.5))), scale)


_REARRANGING = ("concat", "count", "recur", "shift", "steps", "transpose")
"""These functions do no arithmetic, so they serve for precise numbers as they are."""

PRECISE = Algebra(
    constant=_number,
    operators={
        ast.Add: _add,
        ast.Sub: _subtract,
        ast.Mult: _times,
        ast.Div: _divide,
        ast.Pow: _power,
        ast.USub: _negate,
        ast.UAdd: _precise,
        ast.List: arrays.array_of,
        ast.Eq: _comparison(operator.eq),
        ast.NotEq: _comparison(operator.ne),
        ast.Lt: _comparison(operator.lt),
        ast.LtE: _comparison(operator.le),
        ast.Gt: _comparison(operator.gt),
        ast.GtE: _comparison(operator.ge),
        **{kind: NUMERIC.operators[kind] for kind in (ast.Not, ast.And, ast.Or)},
        ast.MatMult: _matrix_product,
    },
    functions={
        "abs": _abs,
        "ceil": lambda x: _negate(_floor(_negate(x))),
        "clip": _elementwise(lambda x, low, high: min(max(x, low), high)),
        "cos": _elementwise(_cancelling(lambda x: _DIGITS.cos(_exponent(x))), _DEAR_STEPS),
        "cumsum": lambda values: _add(np.cumsum(_precise(values)), 0),
        "exp": _exp,
        "floor": _floor,
        "ln": _elementwise(_cancelling(_DIGITS.ln), _DEAR_STEPS),
        "log10": _elementwise(_cancelling(_DIGITS.log10), _DEAR_STEPS),
        "max": _extreme(max),
        "mean": _mean,
        "median": lambda values: np.median(_precise(values)),
        "min": _extreme(min),
        "outer": lambda x, y: _times(np.reshape(x, (-1, 1)), np.ravel(y)).ravel(),
        "round": _round,
        "sigmoid": lambda x: _divide(1, _add(1, _exp(_negate(x)))),
        "sign": _sign,
        "sin": _elementwise(_cancelling(lambda x: _DIGITS.sin(_exponent(x))), _DEAR_STEPS),
        "sqrt": _sqrt,
        "std": lambda x, axis=None: _sqrt(_variance(x, axis)),
        "sum": _sum,
        "tanh": _elementwise(lambda x: _DIGITS.tanh(_exponent(x)), _DEAR_STEPS),
        "var": _variance,
        **{name: FUNCTIONS[name] for name in _REARRANGING},
    },
)
