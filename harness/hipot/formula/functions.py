"""Functions that read what is printed around a number: its marks, spread and limits.

The functions that a formula may call. To add one, define it here under `@FUNCTIONS.add`.

An argument may be a float, a term in rounded numbers, or an array of either. A function that is
built from the operations of `hipot.formula.arrays` works on all of these, and the rounding solver
can then prove things about it. Statistics and a cell's marks have modules of their own.
"""

import math
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np

from hipot.formula import arrays
from hipot.formula import operations as op
from hipot.formula.arrays import (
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
from hipot.formula.statistics import COUNTS, STATISTICS
from hipot.formula.syntax import FormulaError, FunctionRegistry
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


def _of_each_cell(read: Callable[[Any], Any], cells: Any, dtype: type) -> Any:
    def checked(cell: Any) -> Any:
        if isinstance(cell, RoundedTerm) and not printed_as(cell):
            raise FormulaError("only a printed cell has marks, a spread or limits, not a result")
        return read(cell)

    if not isinstance(cells, np.ndarray):
        return checked(cells)
    spend(2 * cells.size)
    return np.frompyfunc(checked, 1, 1)(cells).astype(dtype)


def _marks(cell: Any) -> frozenset[str]:
    return getattr(printed_as(cell) or cell, "marks", frozenset())


@MARKS.add
def bold(cells: Any) -> Any:
    """Tell whether a cell is printed in bold."""
    return marked(cells, "bold")


@MARKS.add
def underlined(cells: Any) -> Any:
    """Tell whether a cell is underlined."""
    return marked(cells, "underline")


@MARKS.add
def marked(cells: Any, mark: str) -> Any:
    """Tell whether a cell has this mark, as in marked(x, 'a')."""
    if not isinstance(mark, str):
        raise FormulaError("marked() takes the mark as text, such as 'a'")
    return _of_each_cell(lambda cell: np.bool_(mark in _marks(cell)), cells, bool)


@MARKS.add
def stars(cells: Any) -> Any:
    """Return the number of stars that a cell is printed with."""

    def read(cell: Any) -> float:
        return float(sum(mark.count("*") for mark in _marks(cell))) if cell == cell else math.nan

    return _of_each_cell(read, cells, float)


@lru_cache(maxsize=65536)
def _unknown_part(cell: Unknown, part: str) -> Unknown:
    """One unknown, however often a formula asks for it."""
    return Unknown.of(getattr(cell.printed, part))


def _part(cells: Any, part: str) -> Any:
    def read(cell: Any) -> Any:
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
def spread(cells: Any) -> Any:
    """Return the number that follows a cell's ±, or that stands in its brackets."""
    return _part(cells, "spread")


@MARKS.add
def lower(cells: Any) -> Any:
    """Return the lower of a cell's printed limits, such as 0.38 for 0.41 [0.38, 0.44]."""
    return _part(cells, "lower")


@MARKS.add
def upper(cells: Any) -> Any:
    """Return the upper of a cell's printed limits, such as 0.44 for 0.41 [0.38, 0.44]."""
    return _part(cells, "upper")


FUNCTIONS = FunctionRegistry()
RESERVED = {
    *("abs", "sqrt", "exp", "ln", "sign", "tanh", "sigmoid", "sin", "cos", "log10"),
    *("sum", "mean", "median", "min", "max", "recur"),
}
"""An equation may take the name of any other function, and then hides it."""


@FUNCTIONS.add
def abs_(x: Any) -> Any:
    """Return the absolute value of x."""
    return apply(op.ABS, x)


@FUNCTIONS.add
def sqrt(x: Any) -> Any:
    """Return the square root of x."""
    return apply(op.SQRT, x)


@FUNCTIONS.add
def exp(x: Any) -> Any:
    """Return e to the power of x."""
    return apply(op.EXP, x)


@FUNCTIONS.add
def ln(x: Any) -> Any:
    """Return the natural logarithm of x."""
    return apply(op.LN, x)


@FUNCTIONS.add
def sign(x: Any) -> Any:
    """Return -1 for a negative number, 0 for zero, and 1 for a positive number."""
    return apply(op.SIGN, x)


@FUNCTIONS.add
def tanh(x: Any) -> Any:
    """Return the hyperbolic tangent of x."""
    return apply(op.TANH, x)


@FUNCTIONS.add
def sigmoid(x: Any) -> Any:
    """Return the logistic function, 1 / (1 + exp(-x))."""
    return apply(op.SIGMOID, x)


@FUNCTIONS.add
def sin(x: Any) -> Any:
    """Return the sine of an angle in radians."""
    return apply(op.SIN, x)


@FUNCTIONS.add
def cos(x: Any) -> Any:
    """Return the cosine of an angle in radians."""
    return apply(op.COS, x)


@FUNCTIONS.add
def log10(x: Any) -> Any:
    """Return the logarithm of x to base 10."""

    def of_scalar(scalar: Scalar) -> Scalar:
        if isinstance(scalar, float) and 0 < scalar < math.inf:
            return math.log10(scalar)  # Unlike a quotient of logarithms, exact for 1000.
        return combine(op.DIVIDE, combine(op.LN, scalar), math.log(10))

    return elementwise(np.log10, of_scalar, x)


@FUNCTIONS.add
def round_(x: Any, digits: Any = 0.0) -> Any:
    """Round x to so many decimals. Halves go away from zero, as they do in a spreadsheet."""
    scale = arrays.raised(10.0, as_printed(digits))
    size = floor(add(times(abs_(x), scale), 0.5))
    return divide(times(sign(x), size), scale)


@FUNCTIONS.add
def floor(x: Any) -> Any:
    """Round x down to a whole number."""
    return apply(op.FLOOR, x)


@FUNCTIONS.add
def ceil(x: Any) -> Any:
    """Round x up to a whole number."""
    return apply(op.NEGATE, floor(apply(op.NEGATE, x)))


@FUNCTIONS.add
def sum_(values: Any, axis: Any = None) -> Any:
    """Return the sum of all elements, or the sums along an axis."""
    return arrays.total(values, axis)


FUNCTIONS.add(arrays.mean)
FUNCTIONS.add(arrays.median)


@FUNCTIONS.add
def var(values: Any, axis: Any = None) -> Any:
    """Return the variance of all elements, or along an axis. It divides by n - 1."""
    return arrays.variance(values, axis)


@FUNCTIONS.add
def std(x: Any, axis: Any = None) -> Any:
    """Return the standard deviation of all elements, or along an axis. It divides by n - 1."""
    return sqrt(var(x, axis))


@FUNCTIONS.add
def min_(x: Any, *more: Any) -> Any:
    """Return the lowest of all elements of all arguments."""
    return arrays.extreme([x, *more], highest=False)


@FUNCTIONS.add
def max_(x: Any, *more: Any) -> Any:
    """Return the highest of all elements of all arguments."""
    return arrays.extreme([x, *more], highest=True)


@FUNCTIONS.add
def cumsum(values: Any) -> Any:
    """Return the running total of an array."""
    return arrays.cumulative_sum(values)


@FUNCTIONS.add
def recur(step: Callable[..., Any], start: Any, series: Any, *more: Any) -> Any:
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
def clip(x: Any, low: Any, high: Any) -> Any:
    """Return x, held between low and high."""

    def of_scalars(x: Scalar, low: Scalar, high: Scalar) -> Scalar:
        return at_rank(0, [at_rank(1, [x, low]), high])

    return elementwise(np.clip, of_scalars, x, low, high)


@FUNCTIONS.add
def count(x: Any) -> float:
    """Return the length of an array."""
    return np.float64(len(np.atleast_1d(x)))


@FUNCTIONS.add
def width(table: Any) -> float:
    """Return the number of columns of a table."""
    if not isinstance(table, TableValue):
        raise FormulaError("width() counts the columns of a table")
    return float(len(table.columns))


@FUNCTIONS.add
def defined(x: Any) -> Any:
    """Tell which elements are not blank."""
    return np.isfinite(numbers(x).astype(float, copy=False))


@FUNCTIONS.add
def concat(*parts: Any) -> Any:
    """Join arrays along their last axis."""
    return arrays.joined(parts)


@FUNCTIONS.add
def transpose(x: Any) -> Any:
    """Return the array with its axes reversed."""
    return np.transpose(x)


@FUNCTIONS.add
def outer(x: Any, y: Any) -> Any:
    """Return all products of an element of x and an element of y, as a flat array."""
    return np.ravel(times(np.reshape(x, (-1, 1)), np.ravel(y)))


@FUNCTIONS.add
def shift(states: Any, steps: Any) -> Any:
    """Put row t + steps in the place of each row t. Rows from outside the sequence are zero."""
    allocate(np.size(states))
    source = np.arange(len(states)) + int(as_printed(steps))
    inside = (source >= 0) & (source < len(states))
    shifted = np.full_like(states, 0.0)
    shifted[inside] = states[source[inside]]
    return shifted


@FUNCTIONS.add
def steps(count: Any) -> Any:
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
