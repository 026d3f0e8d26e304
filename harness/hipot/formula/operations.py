"""The elementary operations: each at a point, on arrays, and over intervals."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hipot.formula.budget import spend

Interval = tuple[float, float]
INF = math.inf
ALL_REALS: Interval = (-INF, INF)
NOT_NEGATIVE: Interval = (0.0, INF)
SHARE: Interval = (0.0, 1.0)
_ONE: Interval = (1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Operation:
    array: Callable[..., Any]
    point: Callable[..., float]
    enclose: Callable[..., Interval]
    """From the arguments' intervals, one that holds every result."""
    slopes: Callable[..., tuple[Interval, ...]]
    """From the result's interval and the arguments', those of the partial derivatives."""
    domain: tuple[Interval, ...] = ()
    rule: str = ""
    """Why no argument can lie outside the domain. Without one, that only leaves it undefined."""
    is_share: bool = False
    """Its values lie from 0 to 1."""

    def at(self, *arguments: float) -> float:
        """NaN wherever it has no finite value."""
        for value, (low, high) in zip(arguments, self.domain, strict=False):
            if not low <= value <= high:
                return math.nan
        try:
            result = self.point(*arguments)
        except (ArithmeticError, ValueError):
            return math.nan
        return result if result - result == 0 else math.nan

    def on_arrays(self, *arrays: Any) -> Any:
        """Compute the operation on arrays of floats, with NaN outside its domain."""
        result = self.array(*arrays)
        for array, (low, high) in zip(arrays, self.domain, strict=False):
            result = np.where((low <= array) & (array <= high), result, np.nan)[()]
        return result


def interval_product(x: Interval, y: Interval) -> Interval:
    """Zero times an infinite end is zero, since the end is never reached."""
    products = [a * b if a and b else 0.0 for a in x for b in y]
    return min(products), max(products)


def interval_reciprocal(x: Interval) -> Interval:
    low, high = x
    if low < 0 < high or low == high == 0:
        return ALL_REALS
    return 1 / high if high else -INF, 1 / low if low else INF


def _negated(x: Interval) -> Interval:
    return -x[1], -x[0]


def _size(x: Interval) -> Interval:
    return max(x[0], -x[1], 0.0), max(-x[0], x[1])


def _add(x: float, y: float) -> float:
    total = x + y
    return 0.0 if abs(total) <= 1e-14 * abs(x) else total  # What is left is binary noise.


def _quotient_slopes(result: Interval, _: Interval, y: Interval) -> tuple[Interval, ...]:
    over = interval_reciprocal(y)
    return over, ALL_REALS if over == ALL_REALS else _negated(interval_product(result, over))


def _pow(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):  # Too large, or a pole at zero.
        return -INF if base < 0 and exponent % 2 else INF


def _whole_power(x: Interval, exponent: Interval) -> Interval:
    power = exponent[0]
    if power < 0:
        return interval_reciprocal(_whole_power(x, (-power, -power)))
    low, high = x if power % 2 else _size(x)
    return _pow(low, power), _pow(high, power)


def _whole_power_slopes(_: Interval, x: Interval, exponent: Interval) -> tuple[Interval, ...]:
    if exponent[0] < 0 and x[0] < 0 < x[1]:
        return ALL_REALS, ALL_REALS
    return interval_product(
        exponent, _whole_power(x, (exponent[0] - 1, exponent[0] - 1))
    ), ALL_REALS


def _power(x: Interval, y: Interval) -> Interval:
    corners = [_pow(base, exponent) for base in x for exponent in y]
    return min(corners), max(corners)


def _power_slopes(result: Interval, x: Interval, y: Interval) -> tuple[Interval, ...]:
    return interval_product(y, _power(x, (y[0] - 1, y[1] - 1))), interval_product(
        result, (_log(x[0]), _log(x[1]))
    )


def _log(x: float) -> float:
    return math.log(x) if x > 0 else -INF


def _exp(x: float) -> float:
    return math.exp(x) if x < 709 else INF


def _sine(x: Interval) -> Interval:
    low, high = x
    if not high - low < math.tau:
        return -1.0, 1.0

    def passes(angle: float) -> bool:
        return (angle - low) % math.tau <= high - low

    ends = math.sin(low), math.sin(high)
    return -1.0 if passes(-math.pi / 2) else min(ends), 1.0 if passes(math.pi / 2) else max(ends)


def _cosine(x: Interval) -> Interval:
    return _sine((x[0] + math.pi / 2, x[1] + math.pi / 2))


def _rising(
    array: Callable[..., Any],
    point: Callable[[float], float],
    slope: Callable[[Interval, Interval], Interval],
    domain: Interval | None = None,
    rule: str = "",
) -> Operation:
    return Operation(
        array,
        point,
        lambda x: (point(x[0]), point(x[1])),
        lambda result, x: (slope(result, x),),
        (domain,) if domain else (),
        rule,
    )


def _stair_slope(result: Interval, x: Interval) -> Interval:
    """At a single point it is the slope of the staircase as a whole, to lead a search along it."""
    return _ONE if x[0] == x[1] else (0.0, 0.0 if result[0] == result[1] else INF)


def _floor(x: Any) -> Any:
    return np.floor(x + 1e-14 * abs(x) * (abs(x) < 1e12))  # 0.29 * 100 is a hair below 29.


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def limited(low: float, high: float, rule: str) -> Operation:
    """The value itself, which cannot lie outside these limits."""
    return _rising(lambda x: x, lambda x: x, lambda *_: _ONE, (low, high), rule)


def monotonic(
    point: Callable[..., float],
    directions: tuple[int, ...],
    domain: tuple[Interval, ...],
    rule: str,
) -> Operation:
    """A function with values from 0 to 1 that rises (1) or falls (-1) with each argument."""

    def array(*arrays: Any) -> Any:
        spend(30 * np.broadcast(*arrays).size)
        return np.vectorize(point, otypes=[float])(*arrays)

    def enclose(*arguments: Interval) -> Interval:
        lowest = point(*(x[way < 0] for x, way in zip(arguments, directions, strict=True)))
        highest = point(*(x[way > 0] for x, way in zip(arguments, directions, strict=True)))
        return lowest if lowest >= 0 else 0.0, highest if highest <= 1 else 1.0

    def slope(result: float, at: list[float], index: int) -> Interval:
        step = -1e-7 * at[index] or 1e-12
        moved = point(*at[:index], at[index] + step, *at[index + 1 :])
        return ((moved - result) / step,) * 2

    def slopes(result: Interval, *arguments: Interval) -> tuple[Interval, ...]:
        if any(low < high for low, high in arguments):
            return tuple((0.0, INF) if way > 0 else (-INF, 0.0) for way in directions)
        at = [low for low, _ in arguments]
        return tuple(slope(result[0], at, index) for index in range(len(at)))

    return Operation(array, point, enclose, slopes, domain, rule, is_share=True)


def ranked(rank: int) -> Operation:
    """The argument that would stand at this place, from 0, if all were sorted."""

    def point(*values: float) -> float:
        return math.nan if any(map(math.isnan, values)) else sorted(values)[rank]

    def enclose(*values: Interval) -> Interval:
        return sorted(low for low, _ in values)[rank], sorted(high for _, high in values)[rank]

    def slopes(result: Interval, *values: Interval) -> tuple[Interval, ...]:
        possible = [low <= result[1] and high >= result[0] for low, high in values]
        rivals = sum(possible)
        shared = rivals == 1 or all(low == high for low, high in values)
        slope = (1 / rivals, 1 / rivals) if shared else SHARE
        return tuple(slope if one else (0.0, 0.0) for one in possible)

    return Operation(point, point, enclose, slopes)


def _total(*values: float) -> float:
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
    _quotient_slopes,
)
WHOLE_POWER = Operation(np.float_power, math.pow, _whole_power, _whole_power_slopes)
POWER = Operation(np.float_power, math.pow, _power, _power_slopes, (NOT_NEGATIVE, ALL_REALS))
SUM = Operation(
    _total,
    _total,
    lambda *values: (sum(low for low, _ in values), sum(high for _, high in values)),
    lambda _, *values: (_ONE,) * len(values),
)
ABS = Operation(
    np.abs, abs, _size, lambda _, x: ((-1.0 if x[0] < 0 else 1.0, 1.0 if x[1] >= 0 else -1.0),)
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
TANH = _rising(np.tanh, math.tanh, lambda y, _: (1 - _size(y)[1] ** 2, 1 - _size(y)[0] ** 2))
SIGMOID = _rising(
    _sigmoid, lambda x: 1 / (1 + _exp(-x)), lambda y, _: interval_product(y, (1 - y[1], 1 - y[0]))
)
FLOOR = _rising(_floor, lambda x: float(_floor(x)) if math.isfinite(x) else x, _stair_slope)
SIGN = _rising(
    np.sign, lambda x: float(np.sign(x)), lambda y, _: (0.0, INF if y[0] < y[1] else 0.0)
)
