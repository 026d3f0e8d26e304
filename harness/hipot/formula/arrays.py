"""Applies operations to numbers, terms, and arrays of either."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from hipot.formula import operations as op
from hipot.formula.budget import allocate, spend
from hipot.formula.columns import (
    around_rank,
    once_per_column,
    running_sums,
    select,
    sum_of_selection,
)
from hipot.formula.operations import Operation
from hipot.formula.syntax import FormulaError, NotANumber, PercentForShare
from hipot.formula.terms import Label, Scalar, Term, at_rank, combine, multiply, power, printed_as
from hipot.formula.trace import current_trace

_STEPS_PER_TERM = 8


def not_a_number(item: Any) -> FormulaError:
    """A slip of typing is named at its own cell, not at the claim that reads it."""
    if isinstance(item, Label) and item.path:
        return NotANumber(item, item.column, item.path)
    shown = f'"{item[:40]}"' if isinstance(item, str) else "a table, a row or a blank"
    return FormulaError(f"{shown} is not a number")


def share(value: Any) -> Any:
    """A percentage in the place of a share is a slip of the spec, and no fault of the paper."""
    for cell in value.flat if isinstance(value, np.ndarray) and value.size < 1000 else [value]:
        if (printed := printed_as(cell)) and ("%" in printed.text or 10 < printed.value <= 100):
            raise PercentForShare(printed.text)
    return value


def numbers(value: Any) -> Any:
    """An array of floats, or of objects where some are terms. Text is refused."""
    if isinstance(value, str):
        raise not_a_number(value)
    array = np.asarray(value)
    if array.dtype.kind not in "UO":
        return array.astype(float, copy=False)
    spend(array.size / 4)
    rounded = False
    for item in array.flat:
        if isinstance(item, Term):
            rounded = True
        elif not isinstance(item, Real | np.bool_):
            raise not_a_number(item)
    return array if rounded else array.astype(float)


def as_printed(value: Any) -> Any:
    """What the printed values themselves give, as for an index. Text stays text."""
    if isinstance(value, Term):
        return (printed_as(value) or value).value
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return value
    return np.frompyfunc(as_printed, 1, 1)(value)


def elementwise(plain: Callable[..., Any], rounded: Callable[..., Scalar], *values: Any) -> Any:
    """Apply a function to each element of the values, which are broadcast against each other.

    `plain` takes arrays of floats, and `rounded` single numbers of which any may be a term.
    """
    if all(isinstance(value, Term | float) for value in values) and current_trace():
        spend(_STEPS_PER_TERM)
        return rounded(*values)
    arrays = list(map(numbers, values))
    allocate(size := np.broadcast(*arrays).size)
    if all(array.dtype != object for array in arrays):
        return plain(*arrays)
    spend(_STEPS_PER_TERM * size)
    return np.frompyfunc(rounded, len(arrays), 1)(*arrays)


def apply(operation: Operation, *values: Any) -> Any:
    """Apply an elementary operation to each element of the values."""
    return elementwise(operation.on_arrays, partial(combine, operation), *values)


add = partial(apply, op.ADD)
subtract = partial(apply, op.SUBTRACT)
divide = partial(apply, op.DIVIDE)
times = partial(elementwise, np.multiply, multiply)
raised = partial(elementwise, np.float_power, power)


def _reduce(
    plain: Callable[..., Any],
    rounded: Callable[[Sequence[Scalar]], Scalar],
    values: Any,
    axis: Any = None,
    *,
    fewest: int = 1,
) -> Any:
    """Reduce all elements, or each line along an axis, to one number.

    `plain` is NumPy's function, for floats; given fewer than `fewest`, the result is a blank.
    """
    array = numbers(values)
    axis = None if axis is None else int(as_printed(axis))
    spend(array.size / 50)
    if array.dtype != object:
        return plain(array, axis=axis) if array.size >= fewest else math.nan
    spend(2 * array.size)
    if axis is None:
        return rounded(array.ravel().tolist())
    lines = np.moveaxis(array, axis, -1)
    results = [rounded(line) for line in lines.reshape(-1, lines.shape[-1]).tolist()]
    return np.array(results, dtype=object).reshape(lines.shape[:-1])[()]


def _sum(scalars: Sequence[Scalar]) -> Scalar:
    return combine(op.SUM, *scalars)


def _mean(scalars: Sequence[Scalar]) -> Scalar:
    return combine(op.DIVIDE, _sum(scalars), float(len(scalars)))


def _median(scalars: Sequence[Scalar]) -> Scalar:
    return _mean([at_rank(rank, scalars) for rank in _middle(len(scalars))])


def _middle(count: int) -> list[int]:
    return sorted({(count - 1) // 2, count // 2})


def _deviations(scalars: Sequence[Scalar]) -> tuple[Any, Any]:
    """From the printed mean, so that each, and its square, depends on one number alone."""
    centre = math.fsum(map(float, scalars)) / len(scalars)
    offsets = [combine(op.SUBTRACT, scalar, centre) for scalar in scalars]
    return np.array(offsets, object), np.array([multiply(x, x) for x in offsets], object)


def _variance(scalars: Sequence[Scalar]) -> Scalar:
    drift, squares = (_sum(part.tolist()) for part in _deviations(scalars))
    return _variance_from(drift, squares, float(len(scalars)))


def _variance_from(drift: Scalar, squares: Scalar, count: float) -> Scalar:
    spread = combine(op.SUBTRACT, squares, combine(op.DIVIDE, multiply(drift, drift), count))
    return at_rank(1, [0.0, combine(op.DIVIDE, spread, count - 1)])


def total(values: Any, axis: Any = None) -> Any:
    quick = sum_of_selection(values)
    return _reduce(np.sum, _sum, values, axis, fewest=0) if quick is None else quick


def mean(values: Any, axis: Any = None) -> Any:
    """Return the mean of all elements, or the means along an axis."""
    if (quick := sum_of_selection(values)) is not None:
        return combine(op.DIVIDE, quick, float(values.size))
    return _reduce(np.mean, _mean, values, axis)


def median(values: Any, axis: Any = None) -> Any:
    """Return the median of all elements, or the medians along an axis."""
    if all(few := [around_rank(values, rank) for rank in _middle(np.size(values))]):
        return _mean([at_rank(*near) for near in few if near])
    return _reduce(np.median, _median, values, axis)


def variance(values: Any, axis: Any = None) -> Any:
    # A small part may lie far from the whole column's mean, about which it would lose digits.
    if sum_of_selection(values) is not None and 2 * values.size > values.source.size:
        parts = once_per_column(_deviations, values.source)
        drift, squares = (total(select(part, values.mask)) for part in parts)
        return _variance_from(drift, squares, float(values.size))
    return _reduce(partial(np.var, ddof=1), _variance, values, axis, fewest=2)


def extreme(parts: Sequence[Any], *, highest: bool) -> Any:
    """Return the highest or the lowest of all elements of several arrays or numbers."""
    rank = -1 if highest else 0

    def contenders(part: Any) -> Any:
        few = around_rank(part, rank)
        return np.ravel(numbers(few[1] if few else part))

    def of_scalars(scalars: Sequence[Scalar]) -> Scalar:
        return at_rank(rank % len(scalars), scalars)

    return _reduce(np.max if highest else np.min, of_scalars, joined([*map(contenders, parts)]))


def array_of(items: Sequence[Any]) -> Any:
    allocate(sum(np.size(item) for item in items))
    if any(isinstance(item, str) or hasattr(item, "printed") for item in items):
        return np.array(items, dtype=object)
    return np.array([np.asarray(item)[()] for item in items])


def joined(parts: Sequence[Any]) -> Any:
    allocate(sum(np.size(part) for part in parts))
    arrays = [
        np.array([p], dtype=object) if isinstance(p, str) else np.atleast_1d(p) for p in parts
    ]
    return np.concatenate(arrays, axis=-1)


def matrix_product(left: Any, right: Any) -> Any:
    x, y = numbers(left), numbers(right)
    stacks = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    allocate(size := math.prod([*stacks, *x.shape[-2:-1], *y.shape[1:][-1:]]))
    if x.dtype != object and y.dtype != object:
        spend(size * math.prod(x.shape[-1:]) / 2000)
        return x @ y
    if x.shape[-1:] != y.shape[-2:][:1] or not x.ndim:
        raise ValueError(f"shapes {x.shape} and {y.shape} have no matrix product")
    if y.ndim == 1 or x.ndim == 1:
        return total(times(x, y if y.ndim == 1 else np.swapaxes(y, -1, -2)), -1)
    return total(times(x[..., None], y[..., None, :, :]), -2)


def cumulative_sum(values: Any) -> Any:
    array = np.ravel(numbers(values))
    allocate(array.size)
    if array.dtype != object:
        return np.cumsum(array)
    spend(_STEPS_PER_TERM * array.size)
    return np.array(list(running_sums(array.tolist())), dtype=object)
