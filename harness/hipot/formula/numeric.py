"""The algebra of numbers, `NUMERIC`: floats, terms in rounded numbers, and arrays of either.

Its arithmetic is in `hipot.formula.arrays` and its functions in `hipot.formula.functions`. This
module adds the comparisons inside a formula, such as those of a filter, a mask or an `if`. It also
fills in *templates*, which are texts with formulas in braces, such as `RMSE {rmse:.4f}`.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from hipot.formula import arrays
from hipot.formula import operations as op
from hipot.formula.arrays import (
    Numbers,
    add,
    apply,
    as_printed,
    divide,
    numbers,
    once_per_column,
    subtract,
    times,
)
from hipot.formula.budget import BYTES_PER_STEP, allocate, spend
from hipot.formula.evaluate import Algebra, Names, evaluate
from hipot.formula.functions import FUNCTIONS, sqrt
from hipot.formula.operations import Array
from hipot.formula.syntax import Formula, FormulaError, Value
from hipot.formula.terms import (
    RoundedTerm,
    Scalar,
    current_trace,
    interval_of,
    printed_as,
    value_of,
)


def _match_keys(item: Value) -> list[Hashable]:
    """List what a cell is equal to: its value and, if it is a printed number, its text.

    The text counts because a label may look like a number. A blank is equal to nothing.
    """
    value = as_printed(item)
    if printed := printed_as(item):
        return [value, printed.text]
    return [value] if value == value else []


def _positions(array: Array) -> dict[Hashable, list[int]]:
    """Index an array's cells by the values and texts that they are equal to."""
    positions = defaultdict(list)
    for position, item in enumerate(array.flat):
        for key in _match_keys(item):
            positions[key].append(position)
    return positions


def _same(x: Value, y: Value) -> bool:
    """Tell whether two single cells have the same printed value or the same text."""
    first, second = _match_keys(x), _match_keys(y)
    return any(key == other for key in first for other in second)


def equal(x: Value, y: Value) -> Value:
    """Compare two values, element by element, by their printed values or their text.

    Rounding plays no part here: 1.2 and 1.24 are not equal.
    """
    if not isinstance(x, np.ndarray):
        x, y = y, x
    if not isinstance(x, np.ndarray):
        return np.bool_(_same(x, y))
    if x.dtype == object and not isinstance(y, np.ndarray):
        spend(x.size / BYTES_PER_STEP)
        mask, positions = np.zeros(x.size, dtype=bool), once_per_column(_positions, x)
        for key in _match_keys(y):
            mask[positions.get(key, [])] = True
        return mask.reshape(x.shape)
    y = np.asarray(as_printed(y) if x.dtype != object else y)
    allocate((size := np.broadcast(x, y).size) / 8)
    if x.dtype != object and y.dtype != object:
        return x == y
    spend(2 * size)
    return np.asarray(np.frompyfunc(_same, 2, 1)(x, y), dtype=bool)


def _limits(array: Array) -> Array:
    """Stack each element's printed value, lowest value and highest value along a new first axis."""
    rows = [(value_of(item), *interval_of(item)) for item in numbers(array).flat]
    return np.array(rows, dtype=float).T.reshape(3, *array.shape)


def _with_limits(value: Value) -> tuple[Array, Array | tuple[Array, Array, Array]]:
    """Return one side of a comparison as an array, with its printed, lowest and highest values."""
    array = value if isinstance(value, np.ndarray) else numbers(value)
    if array.dtype == object:
        return array, once_per_column(_limits, array)
    array = array if array.dtype.kind == "M" else numbers(array)
    return array, (array, array, array)


def ordered(smaller: Value, larger: Value, *, strict: bool) -> Value:
    """Tell, element by element, whether `smaller` is below `larger`, or equal unless `strict`.

    Where rounding allows either answer, the `BranchTrace` in force chooses one and records it.
    """
    (x, (x_value, x_low, x_high)), (y, (y_value, y_low, y_high)) = (
        _with_limits(smaller),
        _with_limits(larger),
    )
    allocate(np.broadcast(x, y).size / 4)
    compare = np.less if strict else np.less_equal
    answer = np.array(compare(x_value, y_value))
    trace = current_trace()
    if trace and trace.blanks_are_open and not answer.ndim and np.isnan(x_low + y_low):
        return np.bool_(trace.decide(float(x_value), float(y_value), strict, False))
    if trace is None or (x.dtype != object and y.dtype != object):
        return answer[()]
    x, y = np.broadcast_arrays(x, y)
    for place in np.flatnonzero(compare(x_low, y_high) & ~compare(x_high, y_low)):
        spend(3)
        if (first := x.flat[place]) is not (second := y.flat[place]):
            sides = [
                side if isinstance(side, RoundedTerm) else float(side) for side in (first, second)
            ]
            answer.flat[place] = trace.decide(sides[0], sides[1], strict, bool(answer.flat[place]))
    return answer[()]


def _logical(function: Callable[..., Value]) -> Callable[..., Value]:
    """Wrap one of NumPy's logical functions so that it reads terms at their printed values."""

    def test(*conditions: Value) -> Value:
        """Combine the conditions element by element, and charge the budget for the result."""
        allocate(np.broadcast(*conditions).size / 8)
        return function(*map(as_printed, conditions))

    return test


def _variance_over_n(x: Value, axis: Scalar | None = None) -> Numbers:
    """Return the population variance, which divides by n, of all elements or along an axis."""
    count = np.size(x) if axis is None else np.shape(x)[int(as_printed(axis))]
    return times(arrays.variance(x, axis), (count - 1) / max(count, 1))


POPULATION_VARIANCE: dict[str, Callable[..., Value]] = {
    "var()": _variance_over_n,
    "std()": lambda x, axis=None: sqrt(_variance_over_n(x, axis)),
}
"""Names that make `var` and `std` divide by n, as NumPy does and as a paper may have done."""

NUMERIC = Algebra(
    constant=np.float64,
    operators={
        ast.Add: add,
        ast.Sub: subtract,
        ast.Mult: times,
        ast.Div: divide,
        ast.MatMult: arrays.matrix_product,
        ast.Pow: arrays.raised,
        ast.USub: partial(apply, op.NEGATE),
        ast.UAdd: lambda x: numbers(x)[()],
        ast.Not: _logical(np.logical_not),
        ast.And: _logical(np.logical_and),
        ast.Or: _logical(np.logical_or),
        ast.List: arrays.array_of,
        ast.Eq: equal,
        ast.NotEq: lambda x, y: np.logical_not(equal(x, y)),
        ast.Lt: partial(ordered, strict=True),
        ast.LtE: partial(ordered, strict=False),
        ast.Gt: lambda x, y: ordered(y, x, strict=True),
        ast.GtE: lambda x, y: ordered(y, x, strict=False),
    },
    functions=FUNCTIONS,
)


_FIELD = re.compile(r"\{([^{}]+?)(?::([+]?,?(?:\.\d)?[efg%]?))?\}")


def formulas_in(template: str) -> list[Formula]:
    """Parse the formulas that stand in braces in a text, such as `rmse` in "RMSE {rmse:.4f}"."""
    return [Formula.parse(match[1]) for match in _FIELD.finditer(template)]


def fill_template(template: str, names: Names) -> str:
    """Replace each `{formula}` or `{formula:format}` in a text by its value.

    >>> fill_template("{a / b:.0%} of {b}", {"a": 1.0, "b": 4.0})
    '25% of 4'
    """

    def render(match: re.Match[str]) -> str:
        """Evaluate one field in braces and format it, by default to six significant digits."""
        value = np.asarray(evaluate(Formula.parse(match[1]), names, NUMERIC))
        if value.size != 1:
            raise FormulaError(f"{match[0]} has {value.size} values, but text takes one")
        item = value.item()
        return item if isinstance(item, str) else format(float(numbers(item)), match[2] or ".6g")

    return _FIELD.sub(render, template) if "{" in template else template
