"""The algebra of derivations, `IDENTITIES`: whether two formulas are the same function.

In this algebra a formula gives an `Expression`, which can be computed at any *point*, that is, for
any values of the inputs. `compare_identity` computes two of them to 60 digits at seeded points of
every scale. Two different smooth functions agree at almost no point, and unlike a symbolic proof
this has a cost that is known beforehand.
"""

import ast
import decimal
import math
import operator
import random
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, partial
from itertools import pairwise
from typing import Literal

from hipot.formula.budget import spend
from hipot.formula.evaluate import Algebra
from hipot.formula.syntax import FormulaError, FunctionRegistry

CALCULUS = FunctionRegistry()
"""The functions that have no numeric value, and stand only in units and derivations."""
_AGREED_DIGITS = 25
"""Two values are equal if they share so many leading digits."""
_TIME = "t"
_PRECISIONS = (60, 100)
_FEWEST_POINTS, _MOST_POINTS, _USUAL_STEPS = 8, 60, 15_000
_DEGREE = 4
"""Of the polynomials that stand for unknown functions of time."""
_WIDEST = decimal.Context(
    Emin=decimal.MIN_EMIN,
    Emax=decimal.MAX_EMAX,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow, decimal.Underflow],
)


@dataclass(frozen=True)
class _TestPoint:
    """Values for all inputs, at which both sides of an identity are computed."""

    values: Mapping[str, Decimal]
    polynomials: Mapping[str, Sequence[Decimal]]
    """For an input that varies with time, its coefficients from the highest power down."""
    nudged: tuple[float, Decimal] | None = None
    """The size of one constant of the formulas, and how far to move it away from zero."""

    def with_value(self, name: str, value: Decimal) -> "_TestPoint":
        """Return the same point with another value for one input."""
        return _TestPoint({**self.values, name: value}, self.polynomials, self.nudged)


@dataclass(frozen=True)
class Expression:
    """A formula as a function of its inputs, which `at` computes in the current precision."""

    at: Callable[[_TestPoint], Decimal]
    steps: float = 1
    """What one computation costs, in steps of the budget."""
    constants: frozenset[float] = field(default_factory=frozenset)
    """The absolute value of each number that is written in it."""
    name: str = ""
    """The input's name, if the expression is just one input."""


def input_symbol(name: str, *, varies: bool) -> Expression:
    """Return the expression for an input: an unknown constant, or an unknown function of time."""
    if not varies:
        return Expression(lambda point: point.values[name], name=name)

    def at(point: _TestPoint) -> Decimal:
        """Compute the polynomial that stands for this input, at the point's time."""
        value = Decimal(0)
        for coefficient in point.polynomials[name]:
            value = value * point.values[_TIME] + coefficient
        return value

    return Expression(at, _DEGREE)


@cache
def _pi(digits: int) -> Decimal:
    """Return pi to so many significant digits."""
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
    """Return the expression for a number exactly as it is written, or for pi in full precision."""
    written = Decimal(repr(value))

    def at(point: _TestPoint) -> Decimal:
        """Return the constant, moved away from zero if it is the one that the point nudges."""
        exact = _pi(decimal.getcontext().prec) if value == math.pi else written
        if point.nudged and point.nudged[0] == abs(value):
            return exact + point.nudged[1] * exact.compare(0)
        return exact

    return Expression(at, constants=frozenset([abs(value)]))


def _rounding_error(constant: float) -> Decimal:
    """Return half a unit of a constant's last digit, such as 0.0005 for 2.303 or 0.5 for 273.

    A constant of one digit, or a whole one below 100, is taken as exact and gives zero.
    """
    _, digits, exponent = Decimal(repr(constant)).normalize().as_tuple()
    is_exact = len(digits) < 2 or (constant < 100 and constant % 1 == 0)
    return Decimal(0) if is_exact else Decimal("0.5").scaleb(int(exponent))


def _composed(at: Callable[[_TestPoint], Decimal], steps: float, *parts: Expression) -> Expression:
    """Return an expression that is computed by `at`, and has the constants of all its parts."""
    return Expression(at, steps, frozenset().union(*(part.constants for part in parts)))


def _lifted(function: Callable[..., Decimal], steps: float = 1) -> Callable[..., Expression]:
    """Turn a function of decimals, which costs so many steps, into a function of expressions."""

    def apply(*parts: Expression) -> Expression:
        """Return the expression that applies the function to the values of these expressions."""
        total = steps + sum(part.steps for part in parts)
        return _composed(lambda point: function(*[part.at(point) for part in parts]), total, *parts)

    return apply


def _variable(given: Expression) -> str:
    """Return the name of the input to differentiate or integrate by, refusing a compound one."""
    if not given.name:
        raise FormulaError("diff() and integral() take an input as their second argument")
    return given.name


@CALCULUS.add
def diff(f: Expression, t: Expression) -> Expression:
    """Return the derivative of f by the input t, in units and derivations only."""
    name = _variable(t)

    def at(point: _TestPoint) -> Decimal:
        """Estimate the derivative at a point by a central difference."""
        centre = point.values[name]
        step = (abs(centre) or Decimal(1)).scaleb(-decimal.getcontext().prec // 4)
        after, before = (f.at(point.with_value(name, centre + move)) for move in (step, -step))
        return (after - before) / (2 * step)

    return _composed(at, 2 * f.steps + 5, f)


@CALCULUS.add
def integral(f: Expression, x: Expression, low: Expression, high: Expression) -> Expression:
    """Return the integral of f over the input x, in units and derivations only.

    It uses Romberg's rule, which is exact for the products of two test polynomials. mpmath's
    rules do not suit: Gauss-Legendre can miss a steep decay at either limit and so show a false
    difference, and tanh-sinh takes a double integral past a spec's budget.
    """
    name = _variable(x)

    def at(point: _TestPoint) -> Decimal:
        """Compute the integral at a point, over 16 strips or, in the higher precision, 64."""
        levels = 4 if decimal.getcontext().prec == _PRECISIONS[0] else 6
        start, parts = low.at(point), 2**levels
        spend(max(parts - 16, 0) * (f.steps + 2))  # Beyond those counted beforehand.
        width = (high.at(point) - start) / parts
        values = [f.at(point.with_value(name, start + n * width)) for n in range(parts + 1)]
        ends = (values[0] + values[-1]) / 2
        sums = [(sum(values[:: 2**k]) - ends) * width * 2**k for k in range(levels, -1, -1)]
        for order in range(1, levels + 1):
            pairs = pairwise(sums)
            sums = [fine + (fine - coarse) / (4**order - 1) for coarse, fine in pairs]
        return Decimal(sums[0])

    return _composed(at, 17 * (f.steps + 2) + low.steps + high.steps, f, low, high)


def _at_time(value: Expression, time: Expression) -> Expression:
    """Return the expression for `value(time)`: an input that varies, read at another time."""

    def at(point: _TestPoint) -> Decimal:
        """Compute the value with the point's time replaced."""
        return value.at(point.with_value(_TIME, time.at(point)))

    return _composed(at, value.steps + time.steps + 1, value, time)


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
    """What the comparison of two formulas at many points showed."""

    equal: bool | None
    """None if too few points gave both sides a value."""
    points: int = 0
    """The number of points at which they agree."""
    ratios: Sequence[float] = ()
    """The left side over the right, at each point where they differ."""
    within_rounding: bool = False
    """At every point, they differ by no more than the rounding of their constants allows."""


def _draw_point(
    rng: random.Random,
    ranges: Mapping[str, tuple[float, float] | None],
    scales: Sequence[float],
    whole: Collection[str],
) -> _TestPoint:
    """Draw a value for the time and each input, within its range if it has one.

    An input without a range is positive: near 1, of any size, or near one of the `scales`. The
    inputs named in `whole` are rounded.
    """
    decades = rng.choice([0.5, 0.5, 3, 9])

    def size() -> float:
        """Draw a positive number, either near one of the scales or within some decades of 1."""
        near = rng.choice(scales) if scales and decades > 1 and rng.random() < 0.4 else None
        return near * 4 ** rng.uniform(-1, 1) if near else 10 ** rng.uniform(-decades, decades)

    def inside(low: float, high: float) -> float:
        """Draw a number in a range, at times very close to an end, where a sign often changes."""
        share = rng.random() if decades < 9 else 10 ** rng.uniform(-decades, -2)
        return low + share * (high - low) if rng.random() < 0.5 else high - share * (high - low)

    values, polynomials = {}, {}
    for name, limits in {_TIME: None, **ranges}.items():
        value = inside(*limits) if limits else min(size(), 1e300)
        values[name] = Decimal(round(value) if name in whole else value)
        polynomials[name] = [Decimal(rng.uniform(0.1, 2)) for _ in range(_DEGREE + 1)]
    return _TestPoint(values, polynomials)


def _compare_at(
    left: Expression, right: Expression, point: _TestPoint
) -> tuple[bool | None, float]:
    """Return whether two expressions are equal at a point (None if unclear), and their ratio.

    A difference counts as real only if it stays the same when it is computed to more digits.
    """
    differences = []
    for precision in _PRECISIONS:
        with decimal.localcontext(prec=precision):
            a, b = left.at(point), right.at(point)
            if not (a.is_finite() and b.is_finite()):
                return None, 0
            size = max(abs(a), abs(b))
            if abs(a - b) <= size.scaleb(-_AGREED_DIGITS):
                return True, 1
            differences.append(a - b)
    coarse, fine = differences
    if abs(fine - coarse) < abs(fine) / 1000:
        return False, float(a / b) if b else math.inf
    vanishes = abs(fine) < abs(coarse).scaleb(-12) or abs(fine) < min(abs(coarse), size.scaleb(-12))
    return vanishes or None, 1


def _within_rounding(left: Expression, right: Expression, point: _TestPoint) -> bool:
    """Tell whether moving each constant within its last digit could close the gap at this point."""

    def gap(nudged: tuple[float, Decimal] | None = None) -> Decimal:
        """Return the left side less the right, with one constant moved by an amount if given."""
        spend(left.steps + right.steps)
        moved = replace(point, nudged=nudged)
        return left.at(moved) - right.at(moved)

    with decimal.localcontext(prec=_PRECISIONS[0]):
        difference, closable = gap(), Decimal(0)
        for constant in sorted(left.constants | right.constants):
            if half := _rounding_error(constant):
                with suppress(ArithmeticError):
                    changes = (
                        (difference - gap((constant, move))) / difference for move in (half, -half)
                    )
                    closable += max(*changes, Decimal(0))
        return closable >= 1


def compare_identity(
    left: Expression,
    right: Expression,
    ranges: Mapping[str, tuple[float, float] | None],
    whole: Collection[str] = (),
) -> IdentityResult:
    """Decide whether two expressions are the same function, by comparing them at seeded points.

    `ranges` gives each input's lowest and highest value, or None for any positive one. `whole`
    names the inputs that take only whole numbers.
    """
    steps = left.steps + right.steps + 10 * len(ranges)
    wanted = int(min(max(_USUAL_STEPS / steps, _FEWEST_POINTS), _MOST_POINTS))
    rng, scales = random.Random(0), sorted((left.constants | right.constants) - {0})
    agreed, ratios, rounded = 0, [], True
    for _ in range(5 * wanted):
        spend(3 * steps)
        try:
            with decimal.localcontext(_WIDEST):
                point = _draw_point(rng, ranges, scales, whole)
                equal, ratio = _compare_at(left, right, point)
                rounded = rounded and (equal is not False or _within_rounding(left, right, point))
        except ArithmeticError:  # A side has no value there.
            continue
        agreed += equal is True
        if equal is False:
            ratios.append(ratio)
        if agreed == wanted or len(ratios) >= (wanted if rounded else 3):
            break
    if ratios:
        return IdentityResult(False, agreed, ratios, rounded)
    return IdentityResult(agreed >= _FEWEST_POINTS or None, agreed)
