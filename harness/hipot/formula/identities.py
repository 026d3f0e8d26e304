"""The algebra of derivations: whether two formulas are the same function of their inputs.

Both are computed to 60 digits at seeded points of every scale. Two different smooth functions
agree at almost no point, and unlike a symbolic proof this has a cost that is known beforehand.
"""

import ast
import decimal
import math
import operator
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, partial
from itertools import pairwise
from typing import Any, Literal

from hipot.formula.budget import spend
from hipot.formula.evaluate import Algebra
from hipot.formula.syntax import FormulaError, FunctionRegistry

CALCULUS = FunctionRegistry()
"""The functions that have no numeric value, and stand only in units and derivations."""
DIGITS = 25
TIME = "t"
_PRECISIONS = (60, 100)
_FEWEST_POINTS, _MOST_POINTS, _USUAL_STEPS = 8, 60, 15_000
_DEGREE = 4
"""Of the polynomials that stand for unknown functions of time."""
_WIDEST = decimal.Context(
    Emin=decimal.MIN_EMIN,
    Emax=decimal.MAX_EMAX,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow, decimal.Underflow],
)
Point = Mapping[str, Any]
"""A number for each input, or the coefficients of one that varies."""
_MOVED = "moved constant"
"""In a point: one constant, and by how much it is moved."""


@dataclass(frozen=True)
class Expression:
    at: Callable[[Point], Decimal]
    steps: float = 1
    constants: frozenset[float] = field(default_factory=frozenset)
    name: str = ""
    """Set where it is an input itself."""


def input_symbol(name: str, *, varies: bool) -> Expression:
    """An unknown constant, or an unknown function of the time `t`."""
    if not varies:
        return Expression(lambda point: point[name], name=name)

    def at(point: Point) -> Decimal:
        value = Decimal(0)
        for coefficient in point[f"{name}()"]:
            value = value * point[TIME] + coefficient
        return value

    return Expression(at, _DEGREE)


@cache
def _pi(digits: int) -> Decimal:
    import mpmath

    return Decimal(mpmath.nstr(mpmath.pi(dps=digits), digits))


def _of_angle(function: Literal["sin", "cos"], angle: Decimal) -> Decimal:
    """Return a sine or a cosine from mpmath, since Python's decimals have neither."""
    import mpmath

    digits = decimal.getcontext().prec
    if not angle.is_finite() or angle.adjusted() > digits:
        raise OverflowError("the angle is not known to within a turn")
    value = getattr(mpmath, function)(mpmath.mpf(str(angle), dps=digits), dps=digits)
    return Decimal(mpmath.nstr(value, digits))


def _constant(value: float) -> Expression:
    written = Decimal(repr(value))

    def at(point: Point) -> Decimal:
        exact = _pi(decimal.getcontext().prec) if value == math.pi else written
        constant, amount = point.get(_MOVED, (None, None))
        return exact + Decimal(amount) * exact.compare(0) if constant == abs(value) else exact

    return Expression(at, constants=frozenset([abs(value)]))


def _rounding(constant: float) -> Decimal:
    """Half a unit of the last digit of 2.303 or 273. Constants such as 0.5 and 24 are exact."""
    _, digits, exponent = Decimal(repr(constant)).normalize().as_tuple()
    plain = len(digits) < 2 or (constant < 100 and constant % 1 == 0)
    return Decimal(0) if plain else Decimal("0.5").scaleb(int(exponent))


def _built(at: Callable[[Point], Decimal], steps: float, *parts: Expression) -> Expression:
    return Expression(at, steps, frozenset().union(*(part.constants for part in parts)))


def _lifted(function: Callable[..., Decimal], steps: float = 1) -> Callable[..., Expression]:
    def apply(*parts: Expression) -> Expression:
        total = steps + sum(part.steps for part in parts)
        return _built(lambda point: function(*[part.at(point) for part in parts]), total, *parts)

    return apply


def _variable(given: Expression) -> str:
    if not given.name:
        raise FormulaError("diff() and integral() take an input as their second argument")
    return given.name


@CALCULUS.add
def diff(f: Expression, t: Expression) -> Expression:
    """Return the derivative of f by the input t, in units and derivations only."""
    name = _variable(t)

    def at(point: Point) -> Decimal:
        step = (abs(point[name]) or Decimal(1)).scaleb(-decimal.getcontext().prec // 4)
        after, before = (f.at({**point, name: point[name] + s}) for s in (step, -step))
        return (after - before) / (2 * step)

    return _built(at, 2 * f.steps + 5, f)


@CALCULUS.add
def integral(f: Expression, x: Expression, low: Expression, high: Expression) -> Expression:
    """Return the integral of f over the input x, in units and derivations only.

    It uses Romberg's rule, which is exact for the products of two test polynomials. mpmath's
    rules do not suit: Gauss-Legendre can miss a steep decay at either limit and so show a false
    difference, and tanh-sinh takes a double integral past a spec's budget.
    """
    name = _variable(x)

    def at(point: Point) -> Decimal:
        levels = 4 if decimal.getcontext().prec == _PRECISIONS[0] else 6
        start, parts = low.at(point), 2**levels
        spend(max(parts - 16, 0) * (f.steps + 2))  # Beyond those counted beforehand.
        width = (high.at(point) - start) / parts
        values = [f.at({**point, name: start + n * width}) for n in range(parts + 1)]
        ends = (values[0] + values[-1]) / 2
        sums = [(sum(values[:: 2**k]) - ends) * width * 2**k for k in range(levels, -1, -1)]
        for order in range(1, levels + 1):
            pairs = pairwise(sums)
            sums = [fine + (fine - coarse) / (4**order - 1) for coarse, fine in pairs]
        return Decimal(sums[0])

    return _built(at, 17 * (f.steps + 2) + low.steps + high.steps, f, low, high)


def _at_time(value: Expression, time: Expression) -> Expression:
    def at(point: Point) -> Decimal:
        return value.at({**point, TIME: time.at(point)})

    return _built(at, value.steps + time.steps + 1, value, time)


IDENTITIES = Algebra(
    constant=_constant,
    operators={
        ast.Add: _lifted(operator.add),
        ast.Sub: _lifted(operator.sub),
        ast.Mult: _lifted(operator.mul),
        ast.Div: _lifted(operator.truediv),
        ast.Pow: _lifted(operator.pow, 60),
        ast.USub: _lifted(operator.neg),
        ast.UAdd: _lifted(operator.pos),
    },
    functions={
        "abs": _lifted(abs),
        "sqrt": _lifted(Decimal.sqrt, 20),
        "exp": _lifted(Decimal.exp, 60),
        "ln": _lifted(Decimal.ln, 100),
        "log10": _lifted(Decimal.log10, 200),
        "tanh": _lifted(lambda x: 1 - 2 / ((2 * x).exp() + 1), 60),
        "sin": _lifted(partial(_of_angle, "sin"), 100),
        "cos": _lifted(partial(_of_angle, "cos"), 100),
        "sigmoid": _lifted(lambda x: 1 / (1 + (-x).exp()), 60),
        **CALCULUS,
    },
    at=_at_time,
)


@dataclass(frozen=True)
class IdentityResult:
    """`equal` is None where too few points gave both sides a value."""

    equal: bool | None
    points: int = 0
    ratios: Sequence[float] = ()
    """Of the two sides, where they differ."""
    within_rounding: bool = False
    """At every point, they differ by no more than the rounding of their constants allows."""


def _draw(
    draws: random.Random,
    ranges: Mapping[str, tuple[float, float] | None],
    scales: Sequence[float],
    whole: Collection[str],
) -> Point:
    """Inputs without a range are positive: near 1, of any size, or near one of the constants."""
    spread = draws.choice([0.5, 0.5, 3, 9])

    def size() -> float:
        near = draws.choice(scales) if scales and spread > 1 and draws.random() < 0.4 else None
        return near * 4 ** draws.uniform(-1, 1) if near else 10 ** draws.uniform(-spread, spread)

    def inside(low: float, high: float) -> float:
        """Also close to either end, where a range often holds a change of sign."""
        share = draws.random() if spread < 9 else 10 ** draws.uniform(-spread, -2)
        return low + share * (high - low) if draws.random() < 0.5 else high - share * (high - low)

    point: dict[str, Any] = {}
    for name, limits in {TIME: None, **ranges}.items():
        value = inside(*limits) if limits else min(size(), 1e300)
        point[name] = Decimal(round(value) if name in whole else value)
        point[f"{name}()"] = [Decimal(draws.uniform(0.1, 2)) for _ in range(_DEGREE + 1)]
    return point


def _compare_at(left: Expression, right: Expression, point: Point) -> tuple[bool | None, float]:
    """A difference that is real stays the same when it is computed more finely."""
    differences = []
    for precision in _PRECISIONS:
        with decimal.localcontext(prec=precision):
            a, b = left.at(point), right.at(point)
            if not (a.is_finite() and b.is_finite()):
                return None, 0
            size = max(abs(a), abs(b))
            if abs(a - b) <= size.scaleb(-DIGITS):
                return True, 1
            differences.append(a - b)
    coarse, fine = differences
    if abs(fine - coarse) < abs(fine) / 1000:
        return False, float(a / b) if b else math.inf
    vanishes = abs(fine) < abs(coarse).scaleb(-12) or abs(fine) < min(abs(coarse), size.scaleb(-12))
    return vanishes or None, 1


def _within_rounding(left: Expression, right: Expression, point: Point) -> bool:
    """Whether moving each constant within its last digit could close the gap at this point."""

    def gap(constant: float | None = None, amount: Decimal | None = None) -> Decimal:
        spend(left.steps + right.steps)
        moved = {**point, _MOVED: (constant, amount)}
        return left.at(moved) - right.at(moved)

    with decimal.localcontext(prec=_PRECISIONS[0]):
        found, room = gap(), Decimal(0)
        for constant in sorted(left.constants | right.constants):
            if half := _rounding(constant):
                with suppress(ArithmeticError):
                    changes = ((found - gap(constant, way)) / found for way in (half, -half))
                    room += max(*changes, Decimal(0))
        return room >= 1


def compare_identity(
    left: Expression,
    right: Expression,
    ranges: Mapping[str, tuple[float, float] | None],
    whole: Collection[str] = (),
) -> IdentityResult:
    steps = left.steps + right.steps + 10 * len(ranges)
    wanted = int(min(max(_USUAL_STEPS / steps, _FEWEST_POINTS), _MOST_POINTS))
    draws, scales = random.Random(0), sorted((left.constants | right.constants) - {0})
    agreed, ratios, rounded = 0, [], True
    for _ in range(5 * wanted):
        spend(3 * steps)
        try:
            with decimal.localcontext(_WIDEST):
                point = _draw(draws, ranges, scales, whole)
                equal, ratio = _compare_at(left, right, point)
                rounded = rounded and (equal is not False or _within_rounding(left, right, point))
        except ArithmeticError:  # A side has no value there.
            continue
        agreed += equal is True
        ratios += [ratio] * (equal is False)
        if agreed == wanted or len(ratios) >= (wanted if rounded else 3):
            break
    if ratios:
        return IdentityResult(False, agreed, ratios, rounded)
    return IdentityResult(agreed >= _FEWEST_POINTS or None, agreed)
