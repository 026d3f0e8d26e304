"""Tests inside a formula, such as those of a filter, a mask or a choice."""

from collections import defaultdict
from typing import Any

import numpy as np

from hipot.formula.arrays import as_printed, numbers
from hipot.formula.budget import BYTES_PER_STEP, allocate, spend
from hipot.formula.columns import once_per_column
from hipot.formula.terms import Term, ends_of, printed_as, value_of
from hipot.formula.trace import current_trace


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
    rows = [(value_of(item), *ends_of(item)) for item in numbers(array).flat]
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
            sides = [side if isinstance(side, Term) else float(side) for side in (first, second)]
            answer.flat[place] = trace.decide(sides[0], sides[1], strict, bool(answer.flat[place]))
    return answer[()]
