"""Shortcuts for long columns, so that a claim on each row need not go through all the others.

Without them, a running total such as `y == sum(t.x[t.n <= n])` passes a spec's budget on a table
of 1,000 rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice
from typing import Any, TypeVar

import numpy as np

from hipot.formula import operations as op
from hipot.formula.terms import Scalar, Term, Unknown, combine, ends_of
from hipot.formula.trace import current_trace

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
    if not all(isinstance(cell, Term | float) for cell in column):
        return None
    cells = [cell if isinstance(cell, Term) else float(cell) for cell in column]
    values, ends = np.array(list(map(float, cells))), np.array(list(map(ends_of, cells)))
    figures = np.vstack([values.clip(min=0), values.clip(max=0), ends.T])
    return (cells, figures) if np.isfinite(figures).all() else None


class _SelectedSum(Term):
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


class _RunningSum(Term):
    def __init__(self, before: Scalar, members: Members) -> None:
        last = members.items[members.length - 1]
        self.operation, self.arguments = op.SUM, members
        self.value = op.ADD.at(float(before), float(last))
        self.ends = op.ADD.enclose(ends_of(before), ends_of(last))


def running_sums(scalars: list[Scalar]) -> Iterator[Scalar]:
    total: Scalar = 0.0
    for length, scalar in enumerate(scalars, 1):
        rounded = isinstance(total, Term) and scalar == scalar
        total = (
            _RunningSum(total, Members(scalars, length))
            if rounded and length > LONG
            else combine(op.ADD, total, scalar)
        )
        yield total
