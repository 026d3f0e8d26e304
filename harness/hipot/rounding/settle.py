"""From constraints on rounded numbers to an outcome: a witness, a near miss, or a proof."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from hipot.formula.operations import ANY, Interval
from hipot.formula.terms import OutsideDomain, Scalar, Term, Unknown, ends_of, in_order
from hipot.formula.trace import Workspace
from hipot.reasons import PlainReason, QuotedReason, Reason
from hipot.rounding.chains import has_witness, is_tangled
from hipot.rounding.long_sums import is_long, shortened
from hipot.rounding.search import Constraint, Search
from hipot.rounding.tape import Box, Tape

Outcome = Literal["holds", "near", "untestable", "fails"]
SEVERITY: dict[Outcome, int] = {"holds": 0, "near": 1, "untestable": 2, "fails": 3}
LONG_SEARCH = 150_000
SHORT_SEARCH = 2_000
_STEPS_PER_TANGLED_TERM = 10
_MOST_TANGLED = 100_000
"""Constraints times terms, beyond which one step of the full search would take seconds."""

CUT_OFF = PlainReason(kind="cut-off")
UNDECIDED = PlainReason(kind="search-undecided")
NO_VALUE = PlainReason(kind="no-value")


@dataclass(frozen=True)
class Settled:
    outcome: Outcome
    reason: Reason | None = None
    constraints: Sequence[Constraint] = field(default=(), compare=False)
    """Those that could not be met together."""


HOLDS = Settled("holds")


def _sides(constraints: Sequence[Constraint]) -> list[Scalar]:
    return [side for one in constraints for side in (one.left, one.right)]


def _independent(constraints: Sequence[Constraint]) -> list[list[Constraint]]:
    """Groups that share no unknown, and so can be searched one at a time."""
    if len(constraints) == 1:
        return [list(constraints)]
    parent: dict[object, object] = {}

    def root(item: object) -> object:
        while (above := parent.setdefault(item, item)) is not item:
            parent[item] = parent[above]
            item = above
        return item

    def join(first: object, others: Sequence[Scalar]) -> None:
        for other in others:
            if isinstance(other, Term):
                parent[root(other)] = root(first)

    for term in in_order(_sides(constraints)):
        join(term, term.arguments)
    markers = [object() for _ in constraints]
    for marker, one in zip(markers, constraints, strict=True):
        join(marker, (one.left, one.right))
    groups = defaultdict(list)
    for marker, one in zip(markers, constraints, strict=True):
        groups[root(marker)].append(one)
    return list(groups.values())


def rounding_box(tape: Tape) -> Box:
    """An exact half may be rounded either way, but two printed numbers cannot meet there."""
    alone = len(tape.unknowns) == 1
    return [unknown.closed if alone else unknown.ends for unknown in tape.unknowns]


def _widened(one: Constraint, tolerance: float) -> Constraint:
    sizes = [abs(value) for value in map(float, (one.left, one.right)) if value == value]
    slack = tolerance * min(sizes, default=0) * one.tolerant
    return replace(one, low=one.low - slack, high=one.high + slack)


def _miss(one: Constraint) -> float:
    """As printed, and as a share of the larger side."""
    left, right = float(one.left), float(one.right)
    miss = abs(one.excess(left, right)) / (max(abs(left), abs(right)) or 1)
    return miss if miss == miss else 0.0


def _is_float_noise(constraints: Sequence[Constraint]) -> bool:
    """Whether the worst miss may come from floats alone, as in `1 - (1 - p)` for a tiny p."""
    one = max(constraints, key=_miss)
    if any(map(is_long, in_order([one.left, one.right], stop=is_long))):
        return False
    tape = Tape([one.left, one.right])
    excess = abs(one.excess(float(one.left), float(one.right)))
    return 0 < excess <= tape.noise(tape.slot(one.left), tape.slot(one.right))


class _Solver:
    """Answers whether constraints have a witness, within the spec's allowance for searches."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.undefined: OutsideDomain | None = None

    def _search(self, constraints: Sequence[Constraint], cut: bool) -> bool | None:
        tape, workspace = Tape(_sides(constraints)), self.workspace
        search = Search(constraints, tape)
        box = [unknown.cut for unknown in tape.unknowns] if cut else rounding_box(tape)
        if is_tangled(search.sides, tape):
            workspace.budget.spend(_STEPS_PER_TANGLED_TERM * tape.size)
            worst = sorted(constraints, key=_miss)[-3:]
            if any(self._search([one], cut) is False for one in reversed(worst)):
                return False
            if has_witness(search.sides, tape, box):
                return True
            if len(constraints) * tape.size > _MOST_TANGLED:
                return None
        allowed = min(LONG_SEARCH + 100 * tape.size, workspace.search_steps)
        found = search.solve(box, max(allowed, SHORT_SEARCH))
        # Once the allowance for long searches is gone, they draw on the spec's budget.
        beyond = max(0, search.work - SHORT_SEARCH)
        workspace.budget.spend(beyond if workspace.search_steps <= 0 else 0)
        workspace.search_steps -= beyond
        self.undefined = search.undefined
        return found

    def solve(self, constraints: Sequence[Constraint], *, cut: bool = False) -> bool | None:
        if short := shortened(constraints, self.workspace):
            found = self._search(short.loose, cut)
            if found is False or short.same:
                return found
            if short.fixed and self._search(short.fixed, cut):
                return True
        return self._search(constraints, cut)

    def settle(self, constraints: Sequence[Constraint], tolerance: float | None) -> Settled:
        if rounded := self.solve(constraints):
            return HOLDS
        if tolerance is None:
            return Settled("fails")
        undefined = self.undefined
        if undefined and not undefined.rule:
            return Settled("untestable", NO_VALUE, constraints)
        cut = self.solve(constraints, cut=True)
        if cut and rounded is False:
            return Settled("near", CUT_OFF, constraints)
        if cut is not False and rounded is None:
            return Settled("untestable", UNDECIDED, constraints)
        close = (
            self.solve([_widened(one, tolerance) for one in constraints]) if tolerance else rounded
        )
        if close and rounded is False:
            return Settled("near", None, constraints)
        if cut is False and close is False:
            if _is_float_noise(constraints):
                return Settled("untestable", PlainReason(kind="lost-digits"), constraints)
            reason = (
                QuotedReason(kind="impossible-input", text=undefined.rule) if undefined else None
            )
            return Settled("fails", reason, constraints)
        return Settled("untestable", UNDECIDED, constraints)


def settle(
    constraints: Sequence[Constraint], tolerance: float | None, workspace: Workspace
) -> Settled:
    """With no tolerance given, all that does not hold fails, which is quicker to find."""
    if not any(one.excess(float(one.left), float(one.right)) for one in constraints):
        return HOLDS
    solver, worst = _Solver(workspace), HOLDS
    few = len(constraints) < 8 and shortened(constraints, workspace)
    for group in [constraints] if few else _independent(constraints):
        settled = solver.settle(group, tolerance)
        worst = max(worst, settled, key=lambda one: SEVERITY[one.outcome])
        if worst.outcome == "fails":
            break
    return worst


def may_be_anything(side: Scalar, workspace: Workspace) -> bool:
    """Whether rounding allows it any value, as where it divides by a printed zero."""
    low, high = ends_of(side)
    if isinstance(side, Term) and side.arguments and side.operation.is_share:
        return high - low > 0.999
    if (low, high) != ANY:
        return False
    far = 1e6 * (1 + abs(float(side))) if math.isfinite(float(side)) else 1e6
    solver = _Solver(workspace)
    return solver.solve([Constraint(far, side, -math.inf, 0)]) is not False


def tight_ends(side: Scalar) -> Interval:
    """Plain interval arithmetic is too wide where an input is used twice."""
    if not isinstance(side, Term) or isinstance(side, Unknown):
        return getattr(side, "closed", ends_of(side))
    terms = in_order([side], stop=is_long)
    if len(terms) > 200 or any(map(is_long, terms)):
        return side.ends
    uses = [one for term in terms for one in term.arguments if isinstance(one, Term)]
    if len(set(uses)) == len(uses):
        return side.ends
    tape = Tape([side, 0.0])
    search, box = Search([], tape), [unknown.closed for unknown in tape.unknowns]
    try:
        low, high = (
            search.side_ends(box, tape.slot(side), tape.slot(0.0), up)[0][up]
            for up in (False, True)
        )
    except OutsideDomain:
        return ANY
    return low, high
