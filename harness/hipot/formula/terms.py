"""What a formula gives when its inputs are rounded: a graph of operations on unknown numbers.

Each printed number is one unknown, however often a formula reads it.

The state of one evaluation on rounded numbers: which way each open test went.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from hipot.formula import operations as op
from hipot.formula.budget import MAX_ELEMENTS, Budget, charged_to
from hipot.formula.operations import ALL_REALS, Interval, Operation
from hipot.printed.numbers import UNBOUNDED, Printed

_LARGEST = 1.7e308
_CANCELLED = {op.SUBTRACT: 0.0, op.DIVIDE: 1.0}


class ExactNumber(float):
    """A printed number taken at its face value."""

    printed: Printed
    parts: "Unknown | None" = None
    """The cell as a rounded one, for its spread: 12 is exact in `12 (34.5%)`, but 34.5 is not."""

    @classmethod
    def of(cls, printed: Printed) -> Self:
        figure = cls(printed.value)
        figure.printed = printed
        return figure


class TextCell(str):
    """The text of a cell, with its marks and its place in the spec."""

    marks: frozenset[str] = frozenset()
    column: str = ""
    path: tuple[str | int, ...] = ()


class OutsideDomain(Exception):
    """No value in an interval is one that an operation takes."""

    def __init__(self, operation: Operation) -> None:
        self.rule = operation.rule


def within_domain(operation: Operation, arguments: list[Interval]) -> list[Interval]:
    clipped = [
        (max(low, least), min(high, most))
        for (low, high), (least, most) in zip(arguments, operation.domain, strict=True)
    ]
    if any(low > high for low, high in clipped):
        raise OutsideDomain(operation)
    return clipped


def enclosure(operation: Operation, arguments: list[Interval]) -> Interval:
    """After an overflow, what is known is only that the value is large."""
    low, high = operation.enclose(*arguments)
    if -_LARGEST < low <= high < _LARGEST:
        return low, high
    return (min(low, _LARGEST), max(high, -_LARGEST)) if low <= high else ALL_REALS


class RoundedTerm:
    """`value` is what the printed values give, and `ends` hold all that rounding allows."""

    __slots__ = ("arguments", "ends", "operation", "value")

    def __init__(self, operation: Operation, arguments: Sequence["RoundedTerm | float"]) -> None:
        self.operation, self.arguments = operation, arguments
        self.value: float = operation.at(*map(value_of, arguments))
        ends = list(map(interval_of, arguments))
        try:
            ends = within_domain(operation, ends) if operation.domain else ends
            self.ends: Interval = enclosure(operation, ends)
        except OutsideDomain:
            self.ends = ALL_REALS

    def __float__(self) -> float:
        return self.value


class Unknown(RoundedTerm):
    """A number known only to lie in an interval.

    `ends` stop just short of its limits, so that two different printed numbers are never equal.
    `closed` includes them, and `cut` also allows for digits that were cut off, not rounded.
    """

    __slots__ = ("closed", "cut", "printed")

    def __init__(self, value: float, ends: Interval, cut: Interval) -> None:
        self.arguments = ()
        self.value, self.ends, self.closed, self.cut = value, ends, ends, cut
        self.printed: Printed | None = None

    @classmethod
    def of(cls, printed: Printed) -> Self:
        value, low, high, step = printed.value, printed.low, printed.high, printed.step
        width = (abs(value) or 1e-290) if high - low > UNBOUNDED / 2 else high - low
        margin = min(max(1e-6 * width, 4e-12 * abs(value)), width / 100)
        if printed.bound:
            low += margin * (printed.bound == ">")
            high -= margin * (printed.bound == "<")
            unknown = cls(min(max(value, low), high), (low, high), (low, high))
        else:
            cut_low = value - step if step and value <= 0 else low
            cut_high = value + step if step and value >= 0 else high
            unknown = cls(
                value, (low + margin, high - margin), (cut_low + margin, cut_high - margin)
            )
            unknown.closed = low, high
        unknown.printed = printed
        return unknown


Scalar = RoundedTerm | float


def value_of(scalar: Scalar) -> float:
    return scalar.value if isinstance(scalar, RoundedTerm) else scalar


def interval_of(scalar: Scalar) -> Interval:
    return scalar.ends if isinstance(scalar, RoundedTerm) else (scalar, scalar)


def printed_as(value: Any) -> Printed | None:
    return getattr(value, "printed", None)


def combine(operation: Operation, *arguments: Scalar) -> Scalar:
    """A blank makes the result blank. A number outside the domain stays a term, to be refuted."""
    unknown = False
    for argument in arguments:
        if isinstance(argument, RoundedTerm):
            unknown = True
        elif argument - argument != 0:
            return math.nan
    if operation is op.DIVIDE and arguments[1] == 0:
        return math.nan
    if (
        operation in _CANCELLED
        and arguments[0] is arguments[1]
        and isinstance(arguments[0], Unknown)
    ):
        return _CANCELLED[operation]
    if unknown:
        return RoundedTerm(
            operation, [x if isinstance(x, RoundedTerm) else float(x) for x in arguments]
        )
    numbers = list(map(float, arguments))
    value = operation.at(*numbers)
    if value != value and operation.rule:
        limits = zip(numbers, operation.domain, strict=True)
        if not all(low <= number <= high for number, (low, high) in limits):
            return RoundedTerm(operation, numbers)
    if value and operation in (op.ADD, op.SUBTRACT) and value == value and value % 1:
        # Exact decimals must cancel exactly: 1000000.1 - 1000000 is 0.1.
        larger = max(map(abs, numbers))
        if abs(value) < larger / 100:
            return round(value, 14 - math.floor(math.log10(larger)))
    return value


def topological_order(roots: Sequence[Scalar], stop: Any = None) -> list[RoundedTerm]:
    """Every term under these, each after its arguments. `stop` says which not to look inside."""
    order: list[RoundedTerm] = []
    seen: set[RoundedTerm] = set()
    stack = [(root, False) for root in reversed(roots) if isinstance(root, RoundedTerm)]
    while stack:
        term, expanded = stack.pop()
        if expanded:
            order.append(term)
        elif term not in seen:
            seen.add(term)
            stack.append((term, True))
            if term.arguments and not (stop and stop(term)):
                stack += [
                    (a, False) for a in reversed(term.arguments) if isinstance(a, RoundedTerm)
                ]
    return order


def as_count(scalar: Scalar) -> Scalar:
    """In the place of a count, a whole printed number is exactly that number."""
    if not isinstance(scalar, RoundedTerm) or scalar.value % 1:
        return scalar
    unknowns = [term for term in topological_order([scalar]) if isinstance(term, Unknown)]
    whole = all(term.printed and term.printed.step == 1 for term in unknowns)
    return scalar.value if whole else scalar


def power(base: Scalar, exponent: Scalar) -> Scalar:
    if interval_of(base)[0] < 0:
        exponent = as_count(exponent)
    if isinstance(exponent, RoundedTerm):
        return combine(op.POWER, base, exponent)
    if exponent == 0.5:
        return combine(op.SQRT, base)
    return combine(op.POWER if exponent % 1 else op.WHOLE_POWER, base, exponent)


def multiply(x: Scalar, y: Scalar) -> Scalar:
    if x is y:
        return combine(op.WHOLE_POWER, x, 2.0)
    return combine(op.MULTIPLY, x, y)


def at_rank(rank: int, scalars: Sequence[Scalar]) -> Scalar:
    """Those that cannot be at this rank are left out, which keeps a long column's minimum small."""
    if any(scalar != scalar for scalar in scalars):
        return math.nan

    def reach(scalar: Scalar) -> Interval:
        if not isinstance(scalar, RoundedTerm) or isinstance(scalar, Unknown):
            return getattr(scalar, "cut", interval_of(scalar))
        low, high = scalar.ends
        wide = 10 * (high - low) if len(scalars) > 30 else math.inf
        return low - wide, high + wide

    reaches = list(map(reach, scalars))
    least, most = op.ranked(rank).enclose(*reaches)
    kept = [
        s for s, (low, high) in zip(scalars, reaches, strict=True) if low <= most and high >= least
    ]
    below = sum(high < least for _, high in reaches)
    return kept[0] if len(kept) == 1 else combine(op.ranked(rank - below), *kept)


Summary = TypeVar("Summary")
_MAX_ENTRIES = 50_000
SEARCH_STEPS = 10_000_000


@dataclass
class Workspace:
    """What all evaluations of one spec share."""

    budget: Budget = field(default_factory=Budget)
    search_steps: float = SEARCH_STEPS
    """What is left for long searches. After that, each check gets a short one."""
    remembered: dict[Hashable, tuple[Any, Any]] = field(default_factory=dict)
    """What was computed from whole columns, so that the next row need not compute it again."""
    _elements: int = 0

    def remember(self, key: Hashable, value: Any, inputs: Any, size: int) -> None:
        """`inputs` are kept alive, since the key may hold their identities."""
        self._elements += size
        if self._elements > MAX_ELEMENTS or len(self.remembered) > _MAX_ENTRIES:
            self.remembered.clear()
            self._elements = size
        self.remembered[key] = value, inputs

    def summary(self, summarise: Callable[[Any], Summary], column: Any, steps: float) -> Summary:
        """Return what `summarise` gives for a column. Only the first call pays these steps."""
        if (key := (summarise, id(column))) not in self.remembered:
            self.budget.spend(steps)
            self.remember(key, summarise(column), column, 10 * getattr(column, "size", len(column)))
        summary: Summary = self.remembered[key][0]
        return summary


@dataclass
class BranchTrace:
    """A test that rounding leaves open goes as the printed values say, unless it is turned."""

    workspace: Workspace
    turned: Sequence[int] = ()
    """Counted in the order in which the open tests come up."""
    blanks_are_open: bool = False
    """In a filter, where a blank must not drop its row."""
    conditions: list[tuple[Scalar, Scalar]] = field(default_factory=list)
    """For each open test, the smaller side and the larger, as it was decided."""
    asked: int = 0
    _decided: dict[tuple[Scalar, Scalar, bool], bool] = field(default_factory=dict)

    def decide(self, smaller: Scalar, larger: Scalar, strict: bool, as_printed: bool) -> bool:
        self.asked += 1
        if (opposite := self._decided.get((larger, smaller, not strict))) is not None:
            return not opposite
        if (test := (smaller, larger, strict)) not in self._decided:
            self._decided[test] = answer = as_printed != (len(self.conditions) in self.turned)
            self.conditions.append((smaller, larger) if answer else (larger, smaller))
        return self._decided[test]

    def alternatives(self, most: int) -> list[tuple[int, ...]]:
        """Each way to turn one more test. Followed in turn, these reach every case once."""
        first = self.turned[-1] + 1 if self.turned else 0
        return [(*self.turned, test) for test in range(first, len(self.conditions))[:most]]


_current_trace: ContextVar[BranchTrace | None] = ContextVar("trace", default=None)
current_trace = _current_trace.get


@contextmanager
def tracing(
    workspace: Workspace, turned: Sequence[int] = (), *, blanks_are_open: bool = False
) -> Iterator[BranchTrace]:
    trace = BranchTrace(workspace, turned, blanks_are_open)
    token = _current_trace.set(trace)
    try:
        with charged_to(workspace.budget):
            yield trace
    finally:
        _current_trace.reset(token)
