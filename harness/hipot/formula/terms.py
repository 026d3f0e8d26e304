"""What a formula gives when its inputs are rounded: a graph of operations on unknown numbers.

A printed 4.8 is an `Unknown` between 4.75 and 4.85, and it is the same unknown however often a
formula reads it. An operation on unknowns gives a *term*, which keeps its arguments so that
`hipot.rounding` can search over them. A *scalar* is a term or a float, and a *blank* is NaN.

A comparison inside a formula is *open* if rounding allows either answer. A `BranchTrace` records
how each open comparison went, so that the formula can be evaluated again with other answers.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Self, TypeVar

from hipot.formula import operations as op
from hipot.formula.budget import MAX_ELEMENTS, Budget, charged_to
from hipot.formula.operations import ALL_REALS, Interval, Operation
from hipot.formula.syntax import Value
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
        """Return the value of a printed number as a float that remembers how it was printed."""
        number = cls(printed.value)
        number.printed = printed
        return number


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
    """Clip each argument's interval to the operation's domain, or raise `OutsideDomain`."""
    clipped = [
        (max(low, least), min(high, most))
        for (low, high), (least, most) in zip(arguments, operation.domain, strict=True)
    ]
    if any(low > high for low, high in clipped):
        raise OutsideDomain(operation)
    return clipped


def enclosure(operation: Operation, arguments: list[Interval]) -> Interval:
    """Return an interval that holds the operation's result for all arguments in these intervals.

    An end that overflows is kept only as "very large", and a NaN gives all numbers.
    """
    low, high = operation.enclose(*arguments)
    if -_LARGEST < low <= high < _LARGEST:
        return low, high
    return (min(low, _LARGEST), max(high, -_LARGEST)) if low <= high else ALL_REALS


class RoundedTerm:
    """The result of an operation on numbers of which some are known only to within their rounding.

    `value` is what the printed values give, and the interval `ends` holds all that rounding allows.
    """

    __slots__ = ("arguments", "ends", "operation", "value")

    def __init__(self, operation: Operation, arguments: Sequence["RoundedTerm | float"]) -> None:
        """Apply the operation to the arguments' printed values, and to their intervals."""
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
    """A number known only to lie in an interval, usually because a paper rounded it.

    `ends` stop just short of its limits, so that two different printed numbers are never equal.
    `closed` includes the limits, and `cut` also allows for digits that were cut off, not rounded.
    """

    __slots__ = ("closed", "cut", "printed")

    def __init__(self, value: float, ends: Interval, cut: Interval) -> None:
        """Set the printed value, the interval of rounding, and the wider one for digits cut off."""
        self.arguments = ()
        self.value, self.ends, self.closed, self.cut = value, ends, ends, cut
        self.printed: Printed | None = None

    @classmethod
    def of(cls, printed: Printed) -> Self:
        """Return the unknown for all values that a printed number, range or bound may stand for."""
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
    """Return a float itself, or the value that a term has at the printed numbers."""
    return scalar.value if isinstance(scalar, RoundedTerm) else scalar


def interval_of(scalar: Scalar) -> Interval:
    """Return the lowest and the highest value that rounding allows a term or a float."""
    return scalar.ends if isinstance(scalar, RoundedTerm) else (scalar, scalar)


def printed_as(value: object) -> Printed | None:
    """Return the printed number that a value was read from, or None if it keeps no such origin."""
    return getattr(value, "printed", None)


def combine(operation: Operation, *arguments: Scalar) -> Scalar:
    """Apply an operation to floats and terms, giving a term if any argument is one.

    A blank argument or a division by zero gives NaN. A float that breaks the operation's rule, such
    as a negative count, gives a term, so that the solver can refute it.
    """
    has_term = False
    for argument in arguments:
        if isinstance(argument, RoundedTerm):
            has_term = True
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
    if has_term:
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


def topological_order(
    roots: Sequence[Scalar], stop: Callable[[RoundedTerm], bool] | None = None
) -> list[RoundedTerm]:
    """List these terms and all that they are built from, once each and after their arguments.

    A term for which `stop` is true is listed, but its arguments are not visited.
    """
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
    """Take a whole-valued term as exact if all its inputs are printed as whole numbers.

    This is for a place where a count belongs: there, 12 is not anything from 11.5 to 12.5. Any
    other scalar comes back unchanged.
    """
    if not isinstance(scalar, RoundedTerm) or scalar.value % 1:
        return scalar
    unknowns = [term for term in topological_order([scalar]) if isinstance(term, Unknown)]
    whole = all(term.printed and term.printed.step == 1 for term in unknowns)
    return scalar.value if whole else scalar


def power(base: Scalar, exponent: Scalar) -> Scalar:
    """Raise a float or term to a power. If the base may be negative, a whole exponent is exact."""
    if interval_of(base)[0] < 0:
        exponent = as_count(exponent)
    if isinstance(exponent, RoundedTerm):
        return combine(op.POWER, base, exponent)
    if exponent == 0.5:
        return combine(op.SQRT, base)
    return combine(op.POWER if exponent % 1 else op.WHOLE_POWER, base, exponent)


def multiply(x: Scalar, y: Scalar) -> Scalar:
    """Multiply two floats or terms. A value times itself is a square, and so never negative."""
    if x is y:
        return combine(op.WHOLE_POWER, x, 2.0)
    return combine(op.MULTIPLY, x, y)


def at_rank(rank: int, scalars: Sequence[Scalar]) -> Scalar:
    """Return the value at this place, from 0, in ascending order, or NaN if any is blank.

    Values that cannot be at this rank are left out, which keeps a long column's minimum small.
    """
    if any(scalar != scalar for scalar in scalars):
        return math.nan

    def reach(scalar: Scalar) -> Interval:
        """Return a generous interval for a value, allowing also for digits that were cut off."""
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


Column = TypeVar("Column", bound=Sized)
Summary = TypeVar("Summary")
_MAX_ENTRIES = 50_000
SEARCH_STEPS = 10_000_000


@dataclass
class Workspace:
    """What all evaluations of one spec share: a budget, and a cache of work on whole columns."""

    budget: Budget = field(default_factory=Budget)
    search_steps: float = SEARCH_STEPS
    """What is left for long searches. After that, each check gets a short one."""
    remembered: dict[Hashable, tuple[Value, object]] = field(default_factory=dict)
    """Each result that was computed from whole columns, with its inputs, for later rows to use."""
    _elements: int = 0

    def remember(self, key: Hashable, value: Value, inputs: object, size: int) -> None:
        """Cache a value of `size` elements, first emptying the cache if it has grown too large.

        `inputs` are kept alive with it, since the key may hold their identities.
        """
        self._elements += size
        if self._elements > MAX_ELEMENTS or len(self.remembered) > _MAX_ENTRIES:
            self.remembered.clear()
            self._elements = size
        self.remembered[key] = value, inputs

    def summary(
        self, summarise: Callable[[Column], Summary], column: Column, steps: float
    ) -> Summary:
        """Return what `summarise` gives for a column. Only the first call computes, and pays
        `steps`.
        """
        if (key := (summarise, id(column))) not in self.remembered:
            self.budget.spend(steps)
            self.remember(key, summarise(column), column, 10 * getattr(column, "size", len(column)))
        summary: Summary = self.remembered[key][0]
        return summary


@dataclass
class BranchTrace:
    """The answers that one evaluation gave to the comparisons that rounding leaves open.

    Each goes as the printed values say, unless it is listed in `turned`.
    """

    workspace: Workspace
    turned: Sequence[int] = ()
    """The open comparisons to answer the other way, numbered from 0 as they come up."""
    blanks_are_open: bool = False
    """Whether a comparison with a blank is open, as in a filter that must not drop its row."""
    conditions: list[tuple[Scalar, Scalar]] = field(default_factory=list)
    """For each open comparison, the smaller side and the larger, as it was decided."""
    asked: int = 0
    """How often an open comparison has come up, counting repeats."""
    _decided: dict[tuple[Scalar, Scalar, bool], bool] = field(default_factory=dict)

    def decide(self, smaller: Scalar, larger: Scalar, strict: bool, as_printed: bool) -> bool:
        """Answer whether `smaller` is below `larger` where rounding allows both, and record it.

        `as_printed` is the printed values' answer. A repeated comparison keeps its first answer.
        """
        self.asked += 1
        if (opposite := self._decided.get((larger, smaller, not strict))) is not None:
            return not opposite
        if (test := (smaller, larger, strict)) not in self._decided:
            self._decided[test] = answer = as_printed != (len(self.conditions) in self.turned)
            self.conditions.append((smaller, larger) if answer else (larger, smaller))
        return self._decided[test]

    def alternatives(self, most: int) -> list[tuple[int, ...]]:
        """List up to `most` values of `turned`, each reversing one more open comparison.

        Only comparisons after the last reversed one are offered, so every case is reached once.
        """
        first = self.turned[-1] + 1 if self.turned else 0
        return [(*self.turned, test) for test in range(first, len(self.conditions))[:most]]


_current_trace: ContextVar[BranchTrace | None] = ContextVar("trace", default=None)
current_trace = _current_trace.get


@contextmanager
def tracing(
    workspace: Workspace, turned: Sequence[int] = (), *, blanks_are_open: bool = False
) -> Iterator[BranchTrace]:
    """Record the open comparisons made in a `with` block, and charge its work to the workspace."""
    trace = BranchTrace(workspace, turned, blanks_are_open)
    token = _current_trace.set(trace)
    try:
        with charged_to(workspace.budget):
            yield trace
    finally:
        _current_trace.reset(token)
