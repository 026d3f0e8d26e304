"""Limits the work that a spec's formulas may do, so that no spec can exhaust time or memory.

Work is counted in *steps* and not timed, so that every machine refuses the same specs. Code that
does work calls `spend` or `allocate`, which charge the budget that `charged_to` has put in force.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from hipot.formula.syntax import FormulaError

# A step is about a microsecond, or 100 bytes of an array.
MAX_STEPS = 3_000_000
STEPS_PER_CHECK = 1_000
STEPS_PER_CELL = 20
BYTES_PER_STEP = 100
MAX_VERDICTS = 200_000
MAX_CHECKS = 3 * MAX_VERDICTS
"""A verdict may take several: for its filter, its intended form and each alternative."""
MAX_ELEMENTS = 5_000_000


class BudgetError(FormulaError):
    """The formulas ask for more time or memory than a spec is given."""


@dataclass
class Budget:
    """The steps that one spec's formulas may take, and those that they have taken.

    Each check earns `per_check` steps back, but `spent` never falls below zero. So `limit` bounds
    any one check, and with it the memory.
    """

    limit: float = MAX_STEPS
    per_check: float = STEPS_PER_CHECK
    spent: float = 0
    checks: int = 0

    @classmethod
    def for_cells(cls, cells: int) -> "Budget":
        """Return the budget for a spec whose tables have so many cells in all.

        It grows with them, so that a large table can be read in full and filtered for each row.
        """
        return cls(MAX_STEPS + STEPS_PER_CELL * cells, STEPS_PER_CHECK + min(cells / 10, 4000))

    def spend(self, steps: float) -> None:
        """Charge steps to this budget, and raise `BudgetError` once it is used up."""
        self.spent += steps
        if self.spent > self.limit:
            raise BudgetError(
                f"the formulas up to here pass the spec's budget of {self.limit:,.0f} steps. "
                "Use shorter arrays, or split the spec"
            )

    def allow_check(self) -> None:
        """Count one more check and grant its steps, raising `BudgetError` after too many checks."""
        self.checks += 1
        self.spent = max(0, self.spent - self.per_check)
        if self.checks > MAX_CHECKS:
            raise BudgetError(f"with alternatives, the spec passes its {MAX_CHECKS:,} checks")


_current_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


@contextmanager
def charged_to(budget: Budget | None = None) -> Iterator[None]:
    """Charge all work inside a `with` block to a budget.

    With none given, the budget in force stays, or else a new one begins.
    """
    token = _current_budget.set(budget or _current_budget.get() or Budget())
    try:
        yield
    finally:
        _current_budget.reset(token)


def spend(steps: float) -> None:
    """Charge steps to the budget in force, if any, and raise `BudgetError` if it is used up."""
    if budget := _current_budget.get():
        budget.spend(steps)


def allocate(elements: float) -> None:
    """Charge for an array that is about to be made, raising `BudgetError` if it is too large."""
    if elements > MAX_ELEMENTS:
        raise BudgetError(f"an array would pass the limit of {MAX_ELEMENTS:,} elements")
    spend(8 * max(elements, 0) / BYTES_PER_STEP)
