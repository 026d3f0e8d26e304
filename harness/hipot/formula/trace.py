"""The state of one evaluation on rounded numbers: which way each open test went."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hipot.formula.budget import MAX_ELEMENTS, Budget, charged_to
from hipot.formula.terms import Scalar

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
class Trace:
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


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)
current_trace = _current.get


@contextmanager
def tracing(
    workspace: Workspace, turned: Sequence[int] = (), *, blanks_are_open: bool = False
) -> Iterator[Trace]:
    trace = Trace(workspace, turned, blanks_are_open)
    token = _current.set(trace)
    try:
        with charged_to(workspace.budget):
            yield trace
    finally:
        _current.reset(token)
