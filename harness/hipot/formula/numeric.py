"""Tests inside a formula, such as those of a filter, a mask or a choice.

The algebra of numbers: floats, terms in rounded numbers, and arrays of either.

Text with formulas in braces, such as `RMSE {rmse:.4f}`.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hipot.formula import arrays
from hipot.formula import operations as op
from hipot.formula.arrays import (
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
from hipot.formula.syntax import Formula, FormulaError
from hipot.formula.terms import RoundedTerm, current_trace, interval_of, printed_as, value_of


def _identities(item: Any) -> list[Any]:
    """A cell equals its value, and also its own text, since a label may look like a number."""
    printed = printed_as(item)
    value = as_printed(item)
    return [value, printed.text] if printed else [value] if value == value else []


def _positions(array: Any) -> dict[Any, list[int]]:
    found = defaultdict(list)
    for position, item in enumerate(array.flat):
        for identity in _identities(item):
            found[identity].append(position)
    return found


def _same(x: Any, y: Any) -> bool:
    first, second = _identities(x), _identities(y)
    return any(one == other for one in first for other in second)


def equal(x: Any, y: Any) -> Any:
    """Printed numbers are equal if their values are: two different ones never are."""
    if not isinstance(x, np.ndarray):
        x, y = y, x
    if not isinstance(x, np.ndarray):
        return np.bool_(_same(x, y))
    if x.dtype == object and not isinstance(y, np.ndarray):
        spend(x.size / BYTES_PER_STEP)
        mask, positions = np.zeros(x.size, dtype=bool), once_per_column(_positions, x)
        for identity in _identities(y):
            mask[positions.get(identity, [])] = True
        return mask.reshape(x.shape)
    y = np.asarray(as_printed(y) if x.dtype != object else y)
    allocate((size := np.broadcast(x, y).size) / 8)
    if x.dtype != object and y.dtype != object:
        return x == y
    spend(2 * size)
    return np.asarray(np.frompyfunc(_same, 2, 1)(x, y), dtype=bool)


def _limits(array: Any) -> Any:
    """The value, the lowest and the highest, along a new first axis."""
    rows = [(value_of(item), *interval_of(item)) for item in numbers(array).flat]
    return np.array(rows, dtype=float).T.reshape(3, *array.shape)


def _side(value: Any) -> tuple[Any, Any]:
    array = value if isinstance(value, np.ndarray) else numbers(value)
    if array.dtype == object:
        return array, once_per_column(_limits, array)
    array = array if array.dtype.kind == "M" else numbers(array)
    return array, (array, array, array)


def ordered(smaller: Any, larger: Any, *, strict: bool) -> Any:
    """Where rounding leaves the answer open, the trace decides and takes note."""
    (x, (x_value, x_low, x_high)), (y, (y_value, y_low, y_high)) = _side(smaller), _side(larger)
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


def _logical(function: Callable[..., Any]) -> Callable[..., Any]:
    def test(*tests: Any) -> Any:
        allocate(np.broadcast(*tests).size / 8)
        return function(*map(as_printed, tests))

    return test


def _variance_over_n(x: Any, axis: Any = None) -> Any:
    count = np.size(x) if axis is None else np.shape(x)[int(as_printed(axis))]
    return times(arrays.variance(x, axis), (count - 1) / max(count, 1))


POPULATION_VARIANCE: dict[str, Callable[..., Any]] = {
    "var()": _variance_over_n,
    "std()": lambda x, axis=None: sqrt(_variance_over_n(x, axis)),
}
"""The other common reading of these two, which is NumPy's."""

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
    return [Formula.parse(match[1]) for match in _FIELD.finditer(template)]


def fill_template(template: str, names: Names) -> str:
    def render(match: re.Match[str]) -> str:
        value = np.asarray(evaluate(Formula.parse(match[1]), names, NUMERIC))
        if value.size != 1:
            raise FormulaError(f"{match[0]} has {value.size} values, but text takes one")
        item = value.item()
        return item if isinstance(item, str) else format(float(numbers(item)), match[2] or ".6g")

    return _FIELD.sub(render, template) if "{" in template else template
