"""Shortcuts for long columns, so that a claim on each row need not go through all the others.

Without them, a running total such as `y == sum(t.x[t.n <= n])` passes a spec's budget on a table
of 1,000 rows.

Applies operations to numbers, terms, and arrays of either.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, islice
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from hipot.formula import operations as op
from hipot.formula.budget import allocate, spend
from hipot.formula.operations import Operation
from hipot.formula.syntax import FormulaError, NotANumber, PercentForShare
from hipot.formula.terms import (
    RoundedTerm,
    Scalar,
    TextCell,
    Unknown,
    at_rank,
    combine,
    current_trace,
    interval_of,
    multiply,
    power,
    printed_as,
)

T = TypeVar("T")
LONG = 48


def once_per_column(summarise: Callable[[Any], T], array: Any) -> T:
    if (trace := current_trace()) is None or array.size <= LONG:
        return summarise(array)
    return trace.workspace.summary(summarise, array, 2 * array.size)


class Selection(np.ndarray[Any, Any]):
    """The rows of a long column that a mask picks. It remembers both."""

    source: Any = None
    mask: Any = None


def select(column: Any, mask: Any) -> Any:
    picked = column[mask]
    if column.dtype != object or column.ndim != 1 or picked.size <= LONG or np.ndim(mask) != 1:
        return picked
    picked = picked.view(Selection)
    picked.source, picked.mask = column, mask
    return picked


def _reaches(column: Any) -> Any:
    """The lowest and the highest that each cell can be; NaN unless it is a printed number."""
    cuts = [
        cell.cut
        if isinstance(cell, Unknown)
        else (cell if isinstance(cell, float) else math.nan,) * 2
        for cell in column
    ]
    return np.array(cuts).T.copy()


class Members(Sequence[Scalar]):
    """Some of the `items` that many sums share: the first `length`, or those that a mask picks."""

    def __init__(self, items: Sequence[Scalar], length: int, mask: Any = None) -> None:
        self.items, self.length, self.mask = items, length, mask

    def has(self, position: int) -> bool:
        return position < self.length if self.mask is None else bool(self.mask[position])

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __iter__(self) -> Iterator[Scalar]:
        if self.mask is None:
            return islice(self.items, self.length)
        return compress(self.items, self.mask)

    def __reversed__(self) -> Iterator[Scalar]:
        return reversed(list(self))


def around_rank(values: Any, rank: int) -> tuple[int, list[Scalar]] | None:
    """Of a selection, the few that can stand at this rank, and what it is among them."""
    if getattr(values, "source", None) is None:
        return None
    low, high = (ends[values.mask] for ends in once_per_column(_reaches, values.source))
    if np.isnan(low).any():
        return None
    rank %= values.size
    least, most = (np.partition(ends, rank)[rank] for ends in (low, high))
    kept = np.asarray(values)[(low <= most) & (high >= least)]
    return rank - int((high < least).sum()), kept.tolist()


def _addends(column: Any) -> tuple[list[Scalar], Any] | None:
    """The cells, and their positive parts, negative parts and ends. None unless all are numbers."""
    if not all(isinstance(cell, RoundedTerm | float) for cell in column):
        return None
    cells = [cell if isinstance(cell, RoundedTerm) else float(cell) for cell in column]
    values, ends = np.array(list(map(float, cells))), np.array(list(map(interval_of, cells)))
    figures = np.vstack([values.clip(min=0), values.clip(max=0), ends.T])
    return (cells, figures) if np.isfinite(figures).all() else None


class _SelectedSum(RoundedTerm):
    def __init__(self, members: Members, figures: Any) -> None:
        positive, negative, low, high = (figures @ members.mask).tolist()
        self.operation, self.arguments = op.SUM, members
        self.value, self.ends = op.ADD.at(positive, negative), (low, high)


def sum_of_selection(values: Any) -> Scalar | None:
    """Without going through its cells one by one."""
    source = getattr(values, "source", None)
    if source is None or (addends := once_per_column(_addends, source)) is None:
        return None
    cells, figures = addends
    return _SelectedSum(Members(cells, values.size, values.mask), figures)


class _RunningSum(RoundedTerm):
    def __init__(self, before: Scalar, members: Members) -> None:
        last = members.items[members.length - 1]
        self.operation, self.arguments = op.SUM, members
        self.value = op.ADD.at(float(before), float(last))
        self.ends = op.ADD.enclose(interval_of(before), interval_of(last))


def running_sums(scalars: list[Scalar]) -> Iterator[Scalar]:
    total: Scalar = 0.0
    for length, scalar in enumerate(scalars, 1):
        rounded = isinstance(total, RoundedTerm) and scalar == scalar
        total = (
            _RunningSum(total, Members(scalars, length))
            if rounded and length > LONG
            else combine(op.ADD, total, scalar)
        )
        yield total


_STEPS_PER_TERM = 8


def not_a_number(item: Any) -> FormulaError:
    """A slip of typing is named at its own cell, not at the claim that reads it."""
    if isinstance(item, TextCell) and item.path:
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
        if isinstance(item, RoundedTerm):
            rounded = True
        elif not isinstance(item, Real | np.bool_):
            raise not_a_number(item)
    return array if rounded else array.astype(float)


def as_printed(value: Any) -> Any:
    """What the printed values themselves give, as for an index. Text stays text."""
    if isinstance(value, RoundedTerm):
        return (printed_as(value) or value).value
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return value
    return np.frompyfunc(as_printed, 1, 1)(value)


def elementwise(plain: Callable[..., Any], rounded: Callable[..., Scalar], *values: Any) -> Any:
    """Apply a function to each element of the values, which are broadcast against each other.

    `plain` takes arrays of floats, and `rounded` single numbers of which any may be a term.
    """
    if all(isinstance(value, RoundedTerm | float) for value in values) and current_trace():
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
