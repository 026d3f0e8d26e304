"""The elementary operations of formulas, each defined on numbers, on arrays and on intervals.

An interval is a pair `(low, high)`. To *enclose* an operation is to find an interval that holds its
result for all arguments in their intervals. The rounding solver's proofs rest on that, so an
enclosure may be too wide but never too narrow.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.formula.budget import spend
from hipot.formula.syntax import Value

Array = NDArray[Any]
"""An array of floats, or of objects where some element is a rounded number or text."""
Interval = tuple[float, float]
INF = math.inf
ALL_REALS: Interval = (-INF, INF)
NOT_NEGATIVE: Interval = (0.0, INF)
SHARE: Interval = (0.0, 1.0)
_ONE: Interval = (1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Operation:
    """One elementary function, such as addition or the sine, in each form that formulas need."""

    array: Callable[..., Array | float]
    """The function on arrays of floats."""
    point: Callable[..., float]
    """The function on single floats."""
    enclose: Callable[..., Interval]
    """From the arguments' intervals, one that holds every result."""
    derivatives: Callable[..., tuple[Interval, ...]]
    """From the result's interval and the arguments', those of the partial derivatives."""
    domain: tuple[Interval, ...] = ()
    """The values that each argument may take; empty if there is no limit."""
    rule: str = ""
    """Why an argument outside the domain is impossible. Without a rule it is only undefined."""
    is_share: bool = False
    """Its values lie from 0 to 1."""

    def at(self, *arguments: float) -> float:
        """Compute the operation on floats, giving NaN wherever it has no finite value."""
        for value, (low, high) in zip(arguments, self.domain, strict=False):
            if not low <= value <= high:
                return math.nan
        try:
            result = self.point(*arguments)
        except (ArithmeticError, ValueError):
            return math.nan
        return result if result - result == 0 else math.nan

    def on_arrays(self, *arrays: Array) -> Array | float:
        """Compute the operation on arrays of floats, with NaN outside its domain."""
        result = self.array(*arrays)
        for array, (low, high) in zip(arrays, self.domain, strict=False):
            result = np.where((low <= array) & (array <= high), result, np.nan)[()]
        return result


def interval_product(x: Interval, y: Interval) -> Interval:
    """Return the interval that holds every product of a number in `x` and one in `y`.

    Zero times an infinite end is zero, since the end is never reached.
    """
    products = [a * b if a and b else 0.0 for a in x for b in y]
    return min(products), max(products)


def interval_reciprocal(x: Interval) -> Interval:
    """Return the interval that holds 1 / x, or all numbers if `x` straddles or equals zero."""
    low, high = x
    if low < 0 < high or low == high == 0:
        return ALL_REALS
    return 1 / high if high else -INF, 1 / low if low else INF


def _negated(x: Interval) -> Interval:
    """Return the interval that holds -x."""
    return -x[1], -x[0]


def _absolute(x: Interval) -> Interval:
    """Return the interval that holds the absolute value of x."""
    return max(x[0], -x[1], 0.0), max(-x[0], x[1])


def _add(x: float, y: float) -> float:
    """Add two floats, giving exactly zero if they cancel but for floating-point error."""
    total = x + y
    return 0.0 if abs(total) <= 1e-14 * abs(x) else total  # What is left is binary noise.


def _quotient_derivatives(result: Interval, _: Interval, y: Interval) -> tuple[Interval, ...]:
    """Bound the partial derivatives of x / y by x and by y, given the quotient's interval."""
    reciprocal = interval_reciprocal(y)
    return reciprocal, ALL_REALS if reciprocal == ALL_REALS else _negated(
        interval_product(result, reciprocal)
    )


def _pow(base: float, exponent: float) -> float:
    """Raise a float to a power, giving a signed infinity on overflow or at a pole."""
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):  # Too large, or a pole at zero.
        return -INF if base < 0 and exponent % 2 else INF


def _whole_power(x: Interval, exponent: Interval) -> Interval:
    """Return the interval that holds x to a fixed whole power, where x may be negative."""
    power = exponent[0]
    if power < 0:
        return interval_reciprocal(_whole_power(x, (-power, -power)))
    low, high = x if power % 2 else _absolute(x)
    return _pow(low, power), _pow(high, power)


def _whole_power_derivatives(_: Interval, x: Interval, exponent: Interval) -> tuple[Interval, ...]:
    """Bound the derivative of x ** n by x. That by the fixed whole n is left unbounded."""
    power = exponent[0]
    if power < 0 and x[0] < 0 < x[1]:
        return ALL_REALS, ALL_REALS
    return interval_product(exponent, _whole_power(x, (power - 1, power - 1))), ALL_REALS


def _power(x: Interval, y: Interval) -> Interval:
    """Return the interval that holds x ** y, for a base that is not negative."""
    corners = [_pow(base, exponent) for base in x for exponent in y]
    return min(corners), max(corners)


def _power_derivatives(result: Interval, x: Interval, y: Interval) -> tuple[Interval, ...]:
    """Bound the partial derivatives of x ** y by x and by y, given the power's interval."""
    by_base = interval_product(y, _power(x, (y[0] - 1, y[1] - 1)))
    by_exponent = interval_product(result, (_log(x[0]), _log(x[1])))
    return by_base, by_exponent


def _log(x: float) -> float:
    """Return the natural logarithm, or minus infinity for a number that is not positive."""
    return math.log(x) if x > 0 else -INF


def _exp(x: float) -> float:
    """Return e to the power of x, or infinity where that would overflow."""
    return math.exp(x) if x < 709 else INF


def _sine(x: Interval) -> Interval:
    """Return the interval that holds the sine of every angle in an interval of radians."""
    low, high = x
    if not high - low < math.tau:
        return -1.0, 1.0

    def passes(angle: float) -> bool:
        """Tell whether the interval holds this angle, give or take whole turns."""
        return (angle - low) % math.tau <= high - low

    ends = math.sin(low), math.sin(high)
    return -1.0 if passes(-math.pi / 2) else min(ends), 1.0 if passes(math.pi / 2) else max(ends)


def _cosine(x: Interval) -> Interval:
    """Return the interval that holds the cosine of every angle in an interval of radians."""
    return _sine((x[0] + math.pi / 2, x[1] + math.pi / 2))


def _rising(
    array: Callable[[Array], Array],
    point: Callable[[float], float],
    derivative: Callable[[Interval, Interval], Interval],
    domain: Interval | None = None,
    rule: str = "",
) -> Operation:
    """Build the operation for a function of one argument that never decreases.

    `derivative` takes the intervals of the result and of the argument, and bounds the derivative.
    """
    return Operation(
        array,
        point,
        lambda x: (point(x[0]), point(x[1])),
        lambda result, x: (derivative(result, x),),
        (domain,) if domain else (),
        rule,
    )


def _floor_derivative(result: Interval, x: Interval) -> Interval:
    """Bound the derivative of the floor function: zero on a step, and unbounded across a jump.

    At a single point it is 1, the slope of the staircase as a whole, to lead a search along it.
    """
    return _ONE if x[0] == x[1] else (0.0, 0.0 if result[0] == result[1] else INF)


def _floor(x: Value) -> Value:
    """Round a float or array down, but not from within floating-point error of a whole number."""
    return np.floor(x + 1e-14 * abs(x) * (abs(x) < 1e12))  # 0.29 * 100 is a hair below 29.


def _sigmoid(x: Array) -> Array:
    """Return the logistic function of each element."""
    shares: Array = 1 / (1 + np.exp(-x))
    return shares


def limited(low: float, high: float, rule: str) -> Operation:
    """Build an operation that passes its argument on, but only if it lies from `low` to `high`.

    `rule` tells the user why another value is impossible, as in "a count cannot be negative".
    """
    return _rising(lambda x: x, lambda x: x, lambda *_: _ONE, (low, high), rule)


def monotonic(
    point: Callable[..., float],
    directions: tuple[int, ...],
    domain: tuple[Interval, ...],
    rule: str,
) -> Operation:
    """Build the operation for a function with values from 0 to 1 that is monotonic in each
    argument.

    `directions` has 1 for each argument with which it rises, and -1 for each with which it falls.
    """

    def array(*arrays: Array) -> Array:
        """Apply the function to each element, and charge the budget for it."""
        spend(30 * np.broadcast(*arrays).size)
        results: Array = np.vectorize(point, otypes=[float])(*arrays)
        return results

    def enclose(*arguments: Interval) -> Interval:
        """Bound the function by its values at two opposite corners of the arguments' intervals."""
        lowest = point(
            *(x[direction < 0] for x, direction in zip(arguments, directions, strict=True))
        )
        highest = point(
            *(x[direction > 0] for x, direction in zip(arguments, directions, strict=True))
        )
        return lowest if lowest >= 0 else 0.0, highest if highest <= 1 else 1.0

    def finite_difference(result: float, at: list[float], index: int) -> Interval:
        """Estimate the partial derivative by one argument, at a point where the value is known."""
        step = -1e-7 * at[index] or 1e-12
        moved = point(*at[:index], at[index] + step, *at[index + 1 :])
        return ((moved - result) / step,) * 2

    def derivatives(result: Interval, *arguments: Interval) -> tuple[Interval, ...]:
        """Estimate each partial derivative at a point, or over intervals give only its sign."""
        if any(low < high for low, high in arguments):
            return tuple((0.0, INF) if direction > 0 else (-INF, 0.0) for direction in directions)
        at = [low for low, _ in arguments]
        return tuple(finite_difference(result[0], at, index) for index in range(len(at)))

    return Operation(array, point, enclose, derivatives, domain, rule, is_share=True)


def ranked(rank: int) -> Operation:
    """Build the operation that gives the argument at this place, from 0, in ascending order."""

    def point(*values: float) -> float:
        """Return the value at this rank, or NaN if any value is NaN."""
        return math.nan if any(map(math.isnan, values)) else sorted(values)[rank]

    def enclose(*values: Interval) -> Interval:
        """Bound the value at this rank, by ranking the lower ends and the upper ends apart."""
        return sorted(low for low, _ in values)[rank], sorted(high for _, high in values)[rank]

    def derivatives(result: Interval, *values: Interval) -> tuple[Interval, ...]:
        """Bound the derivative by each value, which is zero for one that cannot have this rank."""
        contends = [low <= result[1] and high >= result[0] for low, high in values]
        contenders = sum(contends)
        is_settled = contenders == 1 or all(low == high for low, high in values)
        derivative = (1 / contenders, 1 / contenders) if is_settled else SHARE
        return tuple(derivative if is_contender else (0.0, 0.0) for is_contender in contends)

    return Operation(point, point, enclose, derivatives)


def _total(*values: float) -> float:
    """Add floats, giving exactly zero if the positive and the negative ones cancel."""
    return _add(sum(v for v in values if v > 0), sum(v for v in values if not v > 0))


ADD = Operation(np.add, _add, lambda x, y: (x[0] + y[0], x[1] + y[1]), lambda *_: (_ONE, _ONE))
SUBTRACT = Operation(
    np.subtract,
    lambda x, y: _add(x, -y),
    lambda x, y: (x[0] - y[1], x[1] - y[0]),
    lambda *_: (_ONE, (-1.0, -1.0)),
)
NEGATE = Operation(np.negative, operator.neg, _negated, lambda *_: ((-1.0, -1.0),))
MULTIPLY = Operation(np.multiply, operator.mul, interval_product, lambda _, x, y: (y, x))
DIVIDE = Operation(
    np.divide,
    operator.truediv,
    lambda x, y: interval_product(x, interval_reciprocal(y)),
    _quotient_derivatives,
)
WHOLE_POWER = Operation(np.float_power, math.pow, _whole_power, _whole_power_derivatives)
POWER = Operation(np.float_power, math.pow, _power, _power_derivatives, (NOT_NEGATIVE, ALL_REALS))
SUM = Operation(
    _total,
    _total,
    lambda *values: (sum(low for low, _ in values), sum(high for _, high in values)),
    lambda _, *values: (_ONE,) * len(values),
)
ABS = Operation(
    np.abs, abs, _absolute, lambda _, x: ((-1.0 if x[0] < 0 else 1.0, 1.0 if x[1] >= 0 else -1.0),)
)
SIN = Operation(np.sin, math.sin, _sine, lambda _, x: (_cosine(x),))
COS = Operation(np.cos, math.cos, _cosine, lambda _, x: (_negated(_sine(x)),))
SQRT = _rising(
    np.sqrt,
    math.sqrt,
    lambda root, _: interval_reciprocal((2 * root[0], 2 * root[1])),
    NOT_NEGATIVE,
    "a negative number has no square root",
)
LN = _rising(
    np.log, _log, lambda _, x: interval_reciprocal(x), NOT_NEGATIVE, "a negative number has no log"
)
EXP = _rising(np.exp, _exp, lambda result, _: result)
TANH = _rising(
    np.tanh, math.tanh, lambda y, _: (1 - _absolute(y)[1] ** 2, 1 - _absolute(y)[0] ** 2)
)
SIGMOID = _rising(
    _sigmoid, lambda x: 1 / (1 + _exp(-x)), lambda y, _: interval_product(y, (1 - y[1], 1 - y[0]))
)
FLOOR = _rising(_floor, lambda x: float(_floor(x)) if math.isfinite(x) else x, _floor_derivative)
SIGN = _rising(
    np.sign, lambda x: float(np.sign(x)), lambda y, _: (0.0, INF if y[0] < y[1] else 0.0)
)
