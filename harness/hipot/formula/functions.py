"""The functions that a formula may call. To add one, define it here under `@FUNCTIONS.add`.

An argument may be a float, a term in rounded numbers, or an array of either. A function that is
built from the operations of `hipot.formula.arrays` works on all of these, and the rounding solver
can then prove things about it. `hipot names` shows the first paragraph of each docstring.

Those under `@MARKS.add` read what is printed around a number: its marks, spread and limits. Test
statistics and scores are in `hipot.formula.statistics`.
"""

import math
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Literal

import numpy as np

from hipot.formula import arrays
from hipot.formula import operations as op
from hipot.formula.arrays import (
    Numbers,
    add,
    apply,
    as_printed,
    divide,
    elementwise,
    not_a_number,
    numbers,
    times,
)
from hipot.formula.budget import allocate, spend
from hipot.formula.evaluate import TableValue
from hipot.formula.operations import Array
from hipot.formula.statistics import COUNTS, STATISTICS
from hipot.formula.syntax import FormulaError, FunctionRegistry, Value
from hipot.formula.terms import (
    ExactNumber,
    RoundedTerm,
    Scalar,
    Unknown,
    at_rank,
    combine,
    printed_as,
)

MARKS = FunctionRegistry()
_CellPart = Literal["spread", "lower", "upper"]


def _of_each_cell(read: Callable[[Value], Value], cells: Value, dtype: type) -> Value:
    """Apply `read` to one cell, or to each of an array of cells to give an array of `dtype`."""

    def checked(cell: Value) -> Value:
        """Read one cell, refusing a computed result, around which nothing is printed."""
        if isinstance(cell, RoundedTerm) and not printed_as(cell):
            raise FormulaError("only a printed cell has marks, a spread or limits, not a result")
        return read(cell)

    if not isinstance(cells, np.ndarray):
        return checked(cells)
    spend(2 * cells.size)
    return np.frompyfunc(checked, 1, 1)(cells).astype(dtype)


def _marks(cell: object) -> frozenset[str]:
    """Return the styles and footnote marks that a cell is printed with, such as "bold" or "**"."""
    return getattr(printed_as(cell) or cell, "marks", frozenset())


@MARKS.add
def bold(cells: Value) -> Value:
    """Tell whether a cell is printed in bold."""
    return marked(cells, "bold")


@MARKS.add
def underlined(cells: Value) -> Value:
    """Tell whether a cell is underlined."""
    return marked(cells, "underline")


@MARKS.add
def marked(cells: Value, mark: str) -> Value:
    """Tell whether a cell has this mark, as in marked(x, 'a')."""
    if not isinstance(mark, str):
        raise FormulaError("marked() takes the mark as text, such as 'a'")
    return _of_each_cell(lambda cell: np.bool_(mark in _marks(cell)), cells, bool)


@MARKS.add
def stars(cells: Value) -> Value:
    """Return the number of stars that a cell is printed with."""

    def read(cell: object) -> float:
        """Count one cell's stars, or return NaN for a blank."""
        return float(sum(mark.count("*") for mark in _marks(cell))) if cell == cell else math.nan

    return _of_each_cell(read, cells, float)


@lru_cache(maxsize=65536)
def _unknown_part(cell: Unknown, part: _CellPart) -> Unknown:
    """Return a cell's spread or limit as an unknown, the same one each time it is asked for."""
    return Unknown.of(getattr(cell.printed, part))


def _part(cells: Value, part: _CellPart) -> Value:
    """Return the spread, lower limit or upper limit printed in each cell, or NaN if it has none."""

    def read(cell: object) -> Scalar:
        """Return that part of one cell, as rounded or as exact as the cell itself is read."""
        if isinstance(cell, str):
            raise not_a_number(cell)
        printed = getattr(printed_as(cell), part, None)
        if printed is None:
            return math.nan
        if isinstance(cell, Unknown):
            return _unknown_part(cell, part)
        rounded = getattr(cell, "parts", None)
        return _unknown_part(rounded, part) if rounded else ExactNumber.of(printed)

    return _of_each_cell(read, cells, object)


@MARKS.add
def spread(cells: Value) -> Value:
    """Return the number that follows a cell's ±, or that stands in its brackets."""
    return _part(cells, "spread")


@MARKS.add
def lower(cells: Value) -> Value:
    """Return the lower of a cell's printed limits, such as 0.38 for 0.41 [0.38, 0.44]."""
    return _part(cells, "lower")


@MARKS.add
def upper(cells: Value) -> Value:
    """Return the upper of a cell's printed limits, such as 0.44 for 0.41 [0.38, 0.44]."""
    return _part(cells, "upper")


FUNCTIONS = FunctionRegistry()
RESERVED = {
    *("abs", "sqrt", "exp", "ln", "sign", "tanh", "sigmoid", "sin", "cos", "log10"),
    *("sum", "mean", "median", "min", "max", "recur"),
}
"""An equation may take the name of any other function, and then hides it."""


@FUNCTIONS.add
def abs_(x: Numbers) -> Numbers:
    """Return the absolute value of x."""
    return apply(op.ABS, x)


@FUNCTIONS.add
def sqrt(x: Numbers) -> Numbers:
    """Return the square root of x."""
    return apply(op.SQRT, x)


@FUNCTIONS.add
def exp(x: Numbers) -> Numbers:
    """Return e to the power of x."""
    return apply(op.EXP, x)


@FUNCTIONS.add
def ln(x: Numbers) -> Numbers:
    """Return the natural logarithm of x."""
    return apply(op.LN, x)


@FUNCTIONS.add
def sign(x: Numbers) -> Numbers:
    """Return -1 for a negative number, 0 for zero, and 1 for a positive number."""
    return apply(op.SIGN, x)


@FUNCTIONS.add
def tanh(x: Numbers) -> Numbers:
    """Return the hyperbolic tangent of x."""
    return apply(op.TANH, x)


@FUNCTIONS.add
def sigmoid(x: Numbers) -> Numbers:
    """Return the logistic function, 1 / (1 + exp(-x))."""
    return apply(op.SIGMOID, x)


@FUNCTIONS.add
def sin(x: Numbers) -> Numbers:
    """Return the sine of an angle in radians."""
    return apply(op.SIN, x)


@FUNCTIONS.add
def cos(x: Numbers) -> Numbers:
    """Return the cosine of an angle in radians."""
    return apply(op.COS, x)


@FUNCTIONS.add
def log10(x: Numbers) -> Numbers:
    """Return the logarithm of x to base 10."""

    def of_scalar(scalar: Scalar) -> Scalar:
        """Return the logarithm to base 10 of one float or term."""
        if isinstance(scalar, float) and 0 < scalar < math.inf:
            return math.log10(scalar)  # Unlike a quotient of logarithms, exact for 1000.
        return combine(op.DIVIDE, combine(op.LN, scalar), math.log(10))

    return elementwise(np.log10, of_scalar, x)


@FUNCTIONS.add
def round_(x: Numbers, digits: Numbers = 0.0) -> Numbers:
    """Round x to so many decimals. Halves go away from zero, as they do in a spreadsheet."""
    scale = arrays.raised(10.0, as_printed(digits))
    size = floor(add(times(abs_(x), scale), 0.5))
    return divide(times(sign(x), size), scale)


@FUNCTIONS.add
def floor(x: Numbers) -> Numbers:
    """Round x down to a whole number."""
    return apply(op.FLOOR, x)


@FUNCTIONS.add
def ceil(x: Numbers) -> Numbers:
    """Round x up to a whole number."""
    return apply(op.NEGATE, floor(apply(op.NEGATE, x)))


@FUNCTIONS.add
def sum_(values: Numbers, axis: Scalar | None = None) -> Numbers:
    """Return the sum of all elements, or the sums along an axis."""
    return arrays.total(values, axis)


FUNCTIONS.add(arrays.mean)
FUNCTIONS.add(arrays.median)


@FUNCTIONS.add
def var(values: Numbers, axis: Scalar | None = None) -> Numbers:
    """Return the variance of all elements, or along an axis. It divides by n - 1."""
    return arrays.variance(values, axis)


@FUNCTIONS.add
def std(x: Numbers, axis: Scalar | None = None) -> Numbers:
    """Return the standard deviation of all elements, or along an axis. It divides by n - 1."""
    return sqrt(var(x, axis))


@FUNCTIONS.add
def min_(x: Numbers, *more: Numbers) -> Numbers:
    """Return the lowest of all elements of all arguments."""
    return arrays.extreme([x, *more], highest=False)


@FUNCTIONS.add
def max_(x: Numbers, *more: Numbers) -> Numbers:
    """Return the highest of all elements of all arguments."""
    return arrays.extreme([x, *more], highest=True)


@FUNCTIONS.add
def cumsum(values: Numbers) -> Numbers:
    """Return the running total of an array."""
    return arrays.cumulative_sum(values)


@FUNCTIONS.add
def recur(step: Callable[..., Value], start: Value, series: Value, *more: Value) -> Array:
    """Return the state after each step along one or more series. `step` is an equation, which
    takes the state and then one value of each series.

    A single number among the series is the same at every step.
    """
    inputs = [(given, np.ndim(given) > 0) for given in (series, *more)]
    lengths = {len(given) for given, varies in inputs if varies}
    if len(lengths) != 1:
        raise FormulaError("recur() needs a series to step along, and all of one length")
    states = [start]
    for t in range(lengths.pop()):
        spend(5)
        now = [given[t] if varies else given for given, varies in inputs]
        states.append(step(states[-1], *now))
    return arrays.array_of(states[1:])


@FUNCTIONS.add
def clip(x: Numbers, low: Numbers, high: Numbers) -> Numbers:
    """Return x, held between low and high."""

    def of_scalars(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
        """Hold one float or term between two limits."""
        return at_rank(0, [at_rank(1, [x, low]), high])

    return elementwise(np.clip, of_scalars, x, low, high)


@FUNCTIONS.add
def count(x: Value) -> float:
    """Return the length of an array."""
    return np.float64(len(np.atleast_1d(x)))


@FUNCTIONS.add
def width(table: object) -> float:
    """Return the number of columns of a table."""
    if not isinstance(table, TableValue):
        raise FormulaError("width() counts the columns of a table")
    return float(len(table.columns))


@FUNCTIONS.add
def defined(x: Numbers) -> arrays.Mask:
    """Tell which elements are not blank."""
    is_filled: arrays.Mask = np.isfinite(numbers(x).astype(float, copy=False))
    return is_filled


@FUNCTIONS.add
def concat(*parts: Value) -> Array:
    """Join arrays along their last axis."""
    return arrays.joined(parts)


@FUNCTIONS.add
def transpose(x: Value) -> Array:
    """Return the array with its axes reversed."""
    return np.transpose(x)


@FUNCTIONS.add
def outer(x: Value, y: Value) -> Array:
    """Return all products of an element of x and an element of y, as a flat array."""
    return np.asarray(times(np.reshape(x, (-1, 1)), np.ravel(y))).ravel()


@FUNCTIONS.add
def shift(states: Array, steps: Scalar) -> Array:
    """Put row t + steps in the place of each row t. Rows from outside the sequence are zero."""
    allocate(np.size(states))
    source = np.arange(len(states)) + int(as_printed(steps))
    inside = (source >= 0) & (source < len(states))
    shifted = np.full_like(states, 0.0)
    shifted[inside] = states[source[inside]]
    return shifted


@FUNCTIONS.add
def steps(count: Scalar) -> Array:
    """Return the whole numbers from 0 to count - 1."""
    allocate(count := float(as_printed(count)))
    return np.arange(count)


@FUNCTIONS.add
def minutes(time: str) -> float:
    """Convert a date and time, written year first, to minutes since 1970."""
    from dateutil.parser import parse

    spend(100)
    epoch = datetime(1970, 1, 1)
    moment: datetime = parse(str(time), yearfirst=True, ignoretz=True, default=epoch)
    return (moment - epoch).total_seconds() / 60


FUNCTIONS.update(COUNTS | STATISTICS | MARKS)
