"""Arithmetic on single numbers and on arrays, whose elements may be floats or rounded terms.

An array of floats goes straight to NumPy. An array of objects, which holds terms, is computed
element by element with `hipot.formula.terms`. All work is charged to the budget.

A claim on each row of a table often reads a whole column, as `y == sum(t.x[t.n <= n])` does, which
would cost the square of the number of rows. So a *long* column is summarised once, and the sum,
median or extreme of a `Selection` of its rows is taken from that summary.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, islice
from numbers import Real
from typing import Any, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from hipot.formula import operations as op
from hipot.formula.budget import allocate, spend
from hipot.formula.operations import Array, Operation
from hipot.formula.syntax import FormulaError, NotANumber, PercentForShare, Value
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

Numbers = Scalar | Array
"""What arithmetic takes and gives: a float, a term, or an array of either."""
Mask = NDArray[np.bool_]
Summary = TypeVar("Summary")

LONG = 48
"""A column or a sum with more elements than this is long."""
_STEPS_PER_TERM = 8


def once_per_column(summarise: Callable[[Array], Summary], array: Array) -> Summary:
    """Return what `summarise` gives for an array, only once per spec if the array is long."""
    if (trace := current_trace()) is None or array.size <= LONG:
        return summarise(array)
    return trace.workspace.summary(summarise, array, 2 * array.size)


class Selection(np.ndarray[Any, Any]):
    """The cells that a mask picks from a long column of terms, with that column and that mask.

    An array that NumPy derives from a selection has this class too, but no `source`.
    """

    source: Array | None = None
    mask: Mask


def select(column: Array, mask: Mask) -> Array:
    """Return the cells of a column that a mask picks, as a `Selection` if they are many terms."""
    picked = column[mask]
    if column.dtype != object or column.ndim != 1 or picked.size <= LONG or np.ndim(mask) != 1:
        return picked
    selection = picked.view(Selection)
    selection.source, selection.mask = column, mask
    return selection


def _cell_limits(column: Array) -> Array:
    """Return two rows: the lowest and the highest that each cell can be, with digits cut off.

    Both are NaN for a cell that is neither a printed number nor a float.
    """
    cuts = [
        cell.cut
        if isinstance(cell, Unknown)
        else (cell if isinstance(cell, float) else math.nan,) * 2
        for cell in column
    ]
    return np.array(cuts).T.copy()


class Members(Sequence[Scalar]):
    """The addends of a long sum, as a view of `items` that many sums share.

    They are the first `length` items, or the `length` items that a mask picks.
    """

    def __init__(self, items: Sequence[Scalar], length: int, mask: Mask | None = None) -> None:
        self.items, self.length, self.mask = items, length, mask

    def has(self, position: int) -> bool:
        """Tell whether the shared item at this position is one of this sum's addends."""
        return position < self.length if self.mask is None else bool(self.mask[position])

    def __len__(self) -> int:
        return self.length

    @overload
    def __getitem__(self, index: int) -> Scalar: ...
    @overload
    def __getitem__(self, index: slice) -> list[Scalar]: ...
    def __getitem__(self, index: int | slice) -> Scalar | list[Scalar]:
        return list(self)[index]

    def __iter__(self) -> Iterator[Scalar]:
        if self.mask is None:
            return islice(self.items, self.length)
        return compress(self.items, self.mask)

    def __reversed__(self) -> Iterator[Scalar]:
        return reversed(list(self))


def _contenders_for(values: Numbers, rank: int) -> tuple[int, list[Scalar]] | None:
    """Narrow a selection of a long column to the cells that rounding could put at this rank.

    The result is the rank among those cells, and the cells. It is None if `values` is no such
    selection, or holds a cell that is no printed number.
    """
    if not isinstance(values, Selection) or values.source is None:
        return None
    low, high = (ends[values.mask] for ends in once_per_column(_cell_limits, values.source))
    if np.isnan(low).any():
        return None
    rank %= values.size
    least, most = (np.partition(ends, rank)[rank] for ends in (low, high))
    kept = np.asarray(values)[(low <= most) & (high >= least)]
    return rank - int((high < least).sum()), kept.tolist()


def _addends(column: Array) -> tuple[list[Scalar], Array] | None:
    """Prepare a column for quick sums, or return None unless every cell is a finite number.

    The result is the cells, and four rows of figures: each value's positive part, its negative
    part, and the lower and upper end of its interval.
    """
    if not all(isinstance(cell, RoundedTerm | float) for cell in column):
        return None
    cells = [cell if isinstance(cell, RoundedTerm) else float(cell) for cell in column]
    values, ends = np.array(list(map(float, cells))), np.array(list(map(interval_of, cells)))
    figures = np.vstack([values.clip(min=0), values.clip(max=0), ends.T])
    return (cells, figures) if np.isfinite(figures).all() else None


class _SelectedSum(RoundedTerm):
    """The sum of a selection of a long column, taken from the column's figures in one product."""

    def __init__(self, members: Members, figures: Array) -> None:
        """Add up the picked cells' values and interval ends, from the figures that `_addends`
        gives.
        """
        assert members.mask is not None
        positive, negative, low, high = (figures @ members.mask).tolist()
        self.operation, self.arguments = op.SUM, members
        self.value, self.ends = op.ADD.at(positive, negative), (low, high)


def _sum_of_selection(values: Numbers) -> Scalar | None:
    """Add up a selection of a long column without visiting its cells; None for anything else."""
    if not isinstance(values, Selection) or values.source is None:
        return None
    if (addends := once_per_column(_addends, values.source)) is None:
        return None
    cells, figures = addends
    return _SelectedSum(Members(cells, values.size, values.mask), figures)


class _RunningSum(RoundedTerm):
    """The sum of a long column's first cells, taken from the sum that ends one cell earlier."""

    def __init__(self, before: Scalar, members: Members) -> None:
        """Add the last member's value and interval to those of the sum `before` it."""
        last = members.items[members.length - 1]
        self.operation, self.arguments = op.SUM, members
        self.value = op.ADD.at(float(before), float(last))
        self.ends = op.ADD.enclose(interval_of(before), interval_of(last))


def _running_sums(scalars: list[Scalar]) -> Iterator[Scalar]:
    """Yield the total after each value. A long total is one flat sum, not a chain of additions."""
    total: Scalar = 0.0
    for length, scalar in enumerate(scalars, 1):
        rounded = isinstance(total, RoundedTerm) and scalar == scalar
        total = (
            _RunningSum(total, Members(scalars, length))
            if rounded and length > LONG
            else combine(op.ADD, total, scalar)
        )
        yield total


def size_of(value: Value) -> int:
    """Return the number of elements of an array, or 1 for a single number, term or text."""
    return np.size(value)


def not_a_number(item: object) -> FormulaError:
    """Return the error for something that stands where a number is needed.

    For a cell of text, the error points at that cell and not at the claim that reads it.
    """
    if isinstance(item, TextCell) and item.path:
        return NotANumber(item, item.column, item.path)
    shown = f'"{item[:40]}"' if isinstance(item, str) else "a table, a row or a blank"
    return FormulaError(f"{shown} is not a number")


def share(value: Numbers) -> Numbers:
    """Pass on a share of 1, but raise `PercentForShare` if it is printed like a percentage.

    That is a slip of the spec, and no fault of the paper.
    """
    for cell in value.flat if isinstance(value, np.ndarray) and value.size < 1000 else [value]:
        if (printed := printed_as(cell)) and ("%" in printed.text or 10 < printed.value <= 100):
            raise PercentForShare(printed.text)
    return value


def numbers(value: object) -> Array:
    """Convert a value to an array of floats, or of objects if it holds terms. Text is refused."""
    if isinstance(value, str):
        raise not_a_number(value)
    array = np.asarray(value)
    if array.dtype.kind not in "UO":
        return array.astype(float, copy=False)
    spend(array.size / 4)
    has_term = False
    for item in array.flat:
        if isinstance(item, RoundedTerm):
            has_term = True
        elif not isinstance(item, Real | np.bool_):
            raise not_a_number(item)
    return array if has_term else array.astype(float)


def as_printed(value: Value) -> Value:
    """Replace each term in a value by the float that the printed numbers give. The rest stays."""
    if isinstance(value, RoundedTerm):
        return (printed_as(value) or value).value
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return value
    return np.frompyfunc(as_printed, 1, 1)(value)


def elementwise(
    plain: Callable[..., Numbers], rounded: Callable[..., Scalar], *values: Numbers
) -> Numbers:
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
    results: Numbers = np.frompyfunc(rounded, len(arrays), 1)(*arrays)
    return results


def apply(operation: Operation, *values: Numbers) -> Numbers:
    """Apply an elementary operation to each element of the values."""
    return elementwise(operation.on_arrays, partial(combine, operation), *values)


add = partial(apply, op.ADD)
subtract = partial(apply, op.SUBTRACT)
divide = partial(apply, op.DIVIDE)
times = partial(elementwise, np.multiply, multiply)
raised = partial(elementwise, np.float_power, power)


def _reduce(
    plain: Callable[..., Numbers],
    rounded: Callable[[Sequence[Scalar]], Scalar],
    values: Numbers,
    axis: Scalar | None = None,
    *,
    fewest: int = 1,
) -> Numbers:
    """Reduce all elements, or each line along an axis, to one number.

    `plain` is NumPy's function, for floats, and `rounded` takes a list that holds terms. Fewer than
    `fewest` floats give NaN.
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
    reduced: Numbers = np.array(results, dtype=object).reshape(lines.shape[:-1])[()]
    return reduced


def _sum(scalars: Sequence[Scalar]) -> Scalar:
    """Add floats and terms in one operation."""
    return combine(op.SUM, *scalars)


def _mean(scalars: Sequence[Scalar]) -> Scalar:
    """Return the mean of floats and terms."""
    return combine(op.DIVIDE, _sum(scalars), float(len(scalars)))


def _median(scalars: Sequence[Scalar]) -> Scalar:
    """Return the median of floats and terms."""
    return _mean([at_rank(rank, scalars) for rank in _middle_ranks(len(scalars))])


def _middle_ranks(count: int) -> list[int]:
    """Return the one or two ranks, from 0, whose mean is the median of so many values."""
    return sorted({(count - 1) // 2, count // 2})


def _deviations(scalars: Sequence[Scalar] | Array) -> tuple[Array, Array]:
    """Return each value's deviation from the mean of the printed values, and its square.

    That mean is a plain float, so each deviation depends on one rounded number alone.
    """
    centre = math.fsum(map(float, scalars)) / len(scalars)
    offsets = [combine(op.SUBTRACT, scalar, centre) for scalar in scalars]
    return np.array(offsets, object), np.array([multiply(x, x) for x in offsets], object)


def _variance(scalars: Sequence[Scalar]) -> Scalar:
    """Return the sample variance of floats and terms, dividing by n - 1."""
    drift, squares = (_sum(part.tolist()) for part in _deviations(scalars))
    return _variance_from(drift, squares, float(len(scalars)))


def _variance_from(deviations: Scalar, squares: Scalar, count: float) -> Scalar:
    """Return the sample variance from the summed deviations from any centre, and their squares."""
    spread = combine(
        op.SUBTRACT, squares, combine(op.DIVIDE, multiply(deviations, deviations), count)
    )
    return at_rank(1, [0.0, combine(op.DIVIDE, spread, count - 1)])


def total(values: Numbers, axis: Scalar | None = None) -> Numbers:
    """Return the sum of all elements, or the sums along an axis."""
    quick = _sum_of_selection(values)
    return _reduce(np.sum, _sum, values, axis, fewest=0) if quick is None else quick


def mean(values: Numbers, axis: Scalar | None = None) -> Numbers:
    """Return the mean of all elements, or the means along an axis."""
    if (quick := _sum_of_selection(values)) is not None:
        return combine(op.DIVIDE, quick, float(size_of(values)))
    return _reduce(np.mean, _mean, values, axis)


def median(values: Numbers, axis: Scalar | None = None) -> Numbers:
    """Return the median of all elements, or the medians along an axis."""
    narrowed = [_contenders_for(values, rank) for rank in _middle_ranks(size_of(values))]
    if all(narrowed):
        return _mean([at_rank(*contenders) for contenders in narrowed if contenders])
    return _reduce(np.median, _median, values, axis)


def variance(values: Numbers, axis: Scalar | None = None) -> Numbers:
    """Return the sample variance of all elements, or along an axis, dividing by n - 1."""
    if isinstance(values, Selection) and _sum_of_selection(values) is not None:
        assert values.source is not None
        # A small part may lie far from the whole column's mean, about which it would lose digits.
        if 2 * values.size > values.source.size:
            parts = once_per_column(_deviations, values.source)
            deviations, squares = (cast(Scalar, total(select(part, values.mask))) for part in parts)
            return _variance_from(deviations, squares, float(values.size))
    of_floats: Callable[..., Value] = partial(np.var, ddof=1)
    return _reduce(of_floats, _variance, values, axis, fewest=2)


def extreme(parts: Sequence[Numbers], *, highest: bool) -> Numbers:
    """Return the highest or the lowest of all elements of several arrays or numbers."""
    rank = -1 if highest else 0

    def contenders(part: Numbers) -> Array:
        """Flatten one part, leaving out cells of a long selection that cannot be the extreme."""
        narrowed = _contenders_for(part, rank)
        return np.ravel(numbers(narrowed[1] if narrowed else part))

    def of_scalars(scalars: Sequence[Scalar]) -> Scalar:
        """Return the highest or the lowest of floats and terms."""
        return at_rank(rank % len(scalars), scalars)

    return _reduce(np.max if highest else np.min, of_scalars, joined([*map(contenders, parts)]))


def array_of(items: Sequence[Value]) -> Array:
    """Build the array for a list such as `[a, b]`, keeping text and printed cells as they are."""
    allocate(sum(np.size(item) for item in items))
    if any(isinstance(item, str) or hasattr(item, "printed") for item in items):
        return np.array(items, dtype=object)
    return np.array([np.asarray(item)[()] for item in items])


def joined(parts: Sequence[Value]) -> Array:
    """Concatenate arrays, single numbers and texts along the last axis."""
    allocate(sum(np.size(part) for part in parts))
    arrays = [
        np.array([p], dtype=object) if isinstance(p, str) else np.atleast_1d(p) for p in parts
    ]
    return np.concatenate(arrays, axis=-1)


def matrix_product(left: Numbers, right: Numbers) -> Numbers:
    """Return `left @ right` as NumPy defines it, also for arrays that hold terms."""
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


def cumulative_sum(values: Numbers) -> Array:
    """Return the running total of all elements, as a flat array."""
    array = np.ravel(numbers(values))
    allocate(array.size)
    if array.dtype != object:
        return np.cumsum(array)
    spend(_STEPS_PER_TERM * array.size)
    return np.array(list(_running_sums(array.tolist())), dtype=object)
