"""From constraints on rounded numbers to an outcome: a witness, a near miss, or a proof.

Judges a check on rounded numbers: `holds` needs a witness, and `fails` a proof of none.
"""

import ast
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from hipot.formula.arrays import numbers
from hipot.formula.budget import allocate, spend
from hipot.formula.evaluate import BlankKey, Names, evaluate
from hipot.formula.numeric import NUMERIC, equal
from hipot.formula.operations import ALL_REALS, SUBTRACT, Interval
from hipot.formula.statistics import Attainable, CountSearchExhausted
from hipot.formula.syntax import MARK_TESTS, TRUE, Formula, FormulaError, PercentForShare
from hipot.formula.terms import (
    BranchTrace,
    OutsideDomain,
    RoundedTerm,
    Scalar,
    Unknown,
    Workspace,
    interval_of,
    printed_as,
    topological_order,
    tracing,
)
from hipot.reasons import NamedReason, PlainReason, QuotedReason, Reason
from hipot.rounding.long_tables import (
    has_joint_witness,
    is_long_sum,
    shares_many_terms,
    shorten_sums,
)
from hipot.rounding.search import FLOAT_ERROR, Box, Constraint, Tape, WitnessSearch

RoundingOutcome = Literal["holds", "near", "untestable", "fails"]
SEVERITY: dict[RoundingOutcome, int] = {"holds": 0, "near": 1, "untestable": 2, "fails": 3}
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
    outcome: RoundingOutcome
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
            if isinstance(other, RoundedTerm):
                parent[root(other)] = root(first)

    for term in topological_order(_sides(constraints)):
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
    if any(map(is_long_sum, topological_order([one.left, one.right], stop=is_long_sum))):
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
        search = WitnessSearch(constraints, tape)
        box = [unknown.cut for unknown in tape.unknowns] if cut else rounding_box(tape)
        if shares_many_terms(search.sides, tape):
            workspace.budget.spend(_STEPS_PER_TANGLED_TERM * tape.size)
            worst = sorted(constraints, key=_miss)[-3:]
            if any(self._search([one], cut) is False for one in reversed(worst)):
                return False
            if has_joint_witness(search.sides, tape, box):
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
        if short := shorten_sums(constraints, self.workspace):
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
    few = len(constraints) < 8 and shorten_sums(constraints, workspace)
    for group in [constraints] if few else _independent(constraints):
        settled = solver.settle(group, tolerance)
        worst = max(worst, settled, key=lambda one: SEVERITY[one.outcome])
        if worst.outcome == "fails":
            break
    return worst


def may_be_anything(side: Scalar, workspace: Workspace) -> bool:
    """Whether rounding allows it any value, as where it divides by a printed zero."""
    low, high = interval_of(side)
    if isinstance(side, RoundedTerm) and side.arguments and side.operation.is_share:
        return high - low > 0.999
    if (low, high) != ALL_REALS:
        return False
    far = 1e6 * (1 + abs(float(side))) if math.isfinite(float(side)) else 1e6
    solver = _Solver(workspace)
    return solver.solve([Constraint(far, side, -math.inf, 0)]) is not False


def tight_ends(side: Scalar) -> Interval:
    """Plain interval arithmetic is too wide where an input is used twice."""
    if not isinstance(side, RoundedTerm) or isinstance(side, Unknown):
        return getattr(side, "closed", interval_of(side))
    terms = topological_order([side], stop=is_long_sum)
    if len(terms) > 200 or any(map(is_long_sum, terms)):
        return side.ends
    uses = [one for term in terms for one in term.arguments if isinstance(one, RoundedTerm)]
    if len(set(uses)) == len(uses):
        return side.ends
    tape = Tape([side, 0.0])
    search, box = WitnessSearch([], tape), [unknown.closed for unknown in tape.unknowns]
    try:
        low, high = (
            search.side_ends(box, tape.slot(side), tape.slot(0.0), up)[0][up]
            for up in (False, True)
        )
    except OutsideDomain:
        return ALL_REALS
    return low, high


MAX_CASES = 64
_TOO_COARSE = PlainReason(kind="too-coarse")
_MIRRORED: dict[type, type[ast.cmpop]] = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
    ast.Eq: ast.Eq,
}


def _finite_ends(side: Any) -> Interval | None:
    if not isinstance(side, RoundedTerm | float):
        return None
    low, high = tight_ends(side)
    return (float(low), float(high)) if math.isfinite(high - low) else None


@dataclass(frozen=True)
class Judgement:
    """The worst comparison within a check. `position` is its place where the sides are arrays."""

    outcome: RoundingOutcome
    left: ast.expr
    op: ast.cmpop
    right: ast.expr
    position: int = 0
    sides: tuple[Any, Any] = (None, None)
    """Each a term, a number or a text."""
    reason: Reason | None = None

    @property
    def left_ends(self) -> Interval | None:
        return _finite_ends(self.sides[0])

    @property
    def right_ends(self) -> Interval | None:
        return _finite_ends(self.sides[1])

    def mirrored(self) -> "Judgement":
        """The same comparison, read from right to left."""
        op, sides = _MIRRORED[type(self.op)](), (self.sides[1], self.sides[0])
        return replace(self, left=self.right, op=op, right=self.left, sides=sides)

    def value_of(self, side: ast.expr, names: Names) -> Any:
        values = np.ravel(evaluate(side, names, NUMERIC))
        return values[self.position % len(values)] if len(values) else None

    def but(self, outcome: RoundingOutcome, reason: Reason | None = None) -> "Judgement":
        return replace(self, outcome=outcome, reason=reason)


def _has_bound(part: Judgement) -> bool:
    """Whether it sets an order against a cell such as `<.05`."""
    printed = filter(None, map(printed_as, part.sides))
    return not isinstance(part.op, ast.Eq) and any(number.bound for number in printed)


def _constraint(part: Judgement) -> Constraint:
    left, right = (side if isinstance(side, RoundedTerm) else float(side) for side in part.sides)
    if (
        right == 0
        and isinstance(left, RoundedTerm)
        and left.arguments
        and left.operation is SUBTRACT
    ):
        left, right = left.arguments  # So that a - b == 0 is a == b.
    low = -math.inf if isinstance(part.op, ast.Lt | ast.LtE) else 0.0
    high = math.inf if isinstance(part.op, ast.Gt | ast.GtE) else 0.0
    error = 0.0 if all(map(printed_as, part.sides)) else FLOAT_ERROR
    return Constraint(left, right, low, high, not _has_bound(part), error)


def _is_text(value: Any) -> bool:
    if not isinstance(value, np.ndarray):
        return isinstance(value, str)
    return (
        value.dtype.kind in "UO" and value.size > 0 and all(isinstance(x, str) for x in value.flat)
    )


def _telling_positions(a: Any, b: Any) -> list[int]:
    """Of exact numbers: the largest relative difference either way, and any blank."""
    with np.errstate(all="ignore"):
        gap = np.where(a == b, 0, np.tanh((a - b) / (np.minimum(abs(a), abs(b)) + 1e-300) / 1e6))
    blank = ~np.isfinite(a + b)
    gap[blank] = 0
    return sorted({int(gap.argmax()), int(gap.argmin()), int(blank.argmax())})


def _elements(part: Judgement) -> Iterator[Judgement]:
    """A comparison of arrays, element by element."""
    if all(isinstance(side, RoundedTerm | float) for side in part.sides):
        yield part
        return
    a, b = map(numbers, part.sides)
    allocate(size := np.broadcast(a, b).size)
    a, b = (side.ravel() for side in np.broadcast_arrays(a, b))
    if not size:
        yield replace(part, sides=(math.nan, math.nan))
        return
    positions = range(size) if object in (a.dtype, b.dtype) else _telling_positions(a, b)
    spend(15 * len(positions))
    for n in positions:
        yield Judgement("holds", part.left, part.op, part.right, n, (a[n], b[n]))


def _as_text(part: Judgement) -> Judgement:
    a, b = (np.asarray(side, dtype=object) for side in part.sides)
    same = np.ravel(equal(a, b))
    worst = int(same.argmin()) if same.size else 0
    sides = (a.flat[worst % a.size], b.flat[worst % b.size])
    if any(side != side for side in sides):
        return replace(part, outcome="untestable", sides=sides, reason=NO_VALUE)
    return replace(part, outcome="holds" if same.all() else "fails", position=worst, sides=sides)


def _compares_text(part: Judgement) -> bool:
    """Text against a number is a slip of typing, unless the formula itself gives the text."""
    if not isinstance(part.op, ast.Eq) or not any(texts := list(map(_is_text, part.sides))):
        return False
    written = any(isinstance(getattr(side, "value", 0), str) for side in (part.left, part.right))
    blank = any(isinstance(side, float) and side != side for side in part.sides)
    return all(texts) or written or blank


class _Case:
    """A check, with each test that rounding leaves open decided in one way."""

    def __init__(self, trace: BranchTrace, tolerance: float | None) -> None:
        self.trace, self.workspace, self.tolerance = trace, trace.workspace, tolerance
        self.settled: list[Judgement] = []
        self.open: list[tuple[Constraint, Judgement]] = []
        self.chosen: list[Constraint] = []
        """Ties each figure of a count to the one value that was found for it."""

    def add(self, part: Judgement) -> None:
        if isinstance(part.sides[0], Attainable):
            self.settled.append(self._of_counts(part, part.sides[0]))
        elif _compares_text(part):
            self.settled.append(_as_text(part))
        else:
            for element in _elements(part):
                if any(
                    side - side != 0 for side in element.sides if not isinstance(side, RoundedTerm)
                ):
                    self.settled.append(element.but("untestable", NO_VALUE))
                else:
                    self.open.append((_constraint(element), element))

    def _of_counts(self, part: Judgement, counts: Attainable) -> Judgement:
        part, tape = replace(part, sides=(counts.figures[0], None)), Tape(counts.figures)

        def spend_on_search(steps: float) -> None:
            self.workspace.search_steps -= steps
            spend(steps if self.workspace.search_steps < 0 else 0)

        def find(box: list[Interval]) -> Sequence[float] | None:
            ends = tape.over(box)[0]
            return counts.find([ends[tape.slot(x)] for x in counts.figures], spend_on_search)

        try:
            if found := find([unknown.closed for unknown in tape.unknowns]):
                pairs = zip(counts.figures, found, strict=True)
                self.chosen += [Constraint(x, value, 0, 0) for x, value in pairs]
                return part.but("untestable", _TOO_COARSE) if counts.too_coarse else part
            if find([unknown.cut for unknown in tape.unknowns]):
                return part.but("near", CUT_OFF)
        except (CountSearchExhausted, OutsideDomain, OverflowError):
            return part.but("untestable", UNDECIDED)
        return part.but("fails", counts.refutation)

    def _culprit(self, constraints: Sequence[Constraint]) -> tuple[Judgement, bool]:
        """The comparison to show, and whether it is missed even by itself."""

        def distance(one: Constraint) -> float:
            (a_low, a_high), (b_low, b_high) = interval_of(one.left), interval_of(one.right)
            gap = max(a_low - b_high - one.high, one.low - a_high + b_low)
            return gap / (abs(a_high) + abs(b_high) or 1) if math.isfinite(gap) else -math.inf

        parts = {id(one): part for one, part in self.open}
        own = sorted((c for c in constraints if id(c) in parts), key=distance, reverse=True)
        for one in own[:5] if len(constraints) > 1 and self.tolerance is not None else ():
            if settle([one], None, self.workspace).outcome != "holds":
                return parts[id(one)], True
        return parts[id(own[0])] if own else self._first(), len(constraints) == 1

    def _first(self) -> Judgement:
        return self.open[0][1] if self.open else self.settled[0]

    def _doubted(self, one: Constraint, part: Judgement) -> Judgement | None:
        """Why a witness is not enough for this comparison."""
        if any(may_be_anything(side, self.workspace) for side in (one.left, one.right)):
            return part.but("untestable", _TOO_COARSE)
        left, right = float(one.left), float(one.right)
        lead = right - left if isinstance(part.op, ast.Lt | ast.LtE) else left - right
        if _has_bound(part) and lead < 0:
            return part.but("untestable", PlainReason(kind="bound-hides-order"))
        if isinstance(part.op, ast.Lt | ast.Gt) and lead <= one.error * abs(left):
            rounded = any(isinstance(side, RoundedTerm) for side in part.sides)
            return part.but("near", PlainReason(kind="order-hidden" if rounded else "sides-equal"))
        return None

    def _numeric(self) -> Judgement:
        constraints = [one for one, _ in self.open]
        constraints += [Constraint(*sides, -math.inf, 0, False) for sides in self.trace.conditions]
        settled = settle(constraints, self.tolerance, self.workspace)
        if settled.outcome != "holds":
            part, alone = self._culprit(settled.constraints)
            joint = settled.outcome == "fails" and not alone and not self.trace.conditions
            reason = PlainReason(kind="not-jointly") if joint else None
            return part.but(settled.outcome, settled.reason or reason)
        if (
            self.chosen
            and settle(constraints + self.chosen, None, self.workspace).outcome != "holds"
        ):
            return self._first().but("untestable", UNDECIDED)
        doubts = filter(None, (self._doubted(one, part) for one, part in self.open))
        return max(doubts, key=_severity, default=self._first())

    def judgement(self) -> Judgement:
        return max([self._numeric(), *self.settled], key=_severity)


def _severity(judgement: Judgement) -> int:
    return SEVERITY[judgement.outcome]


def _value(side: ast.expr, names: Names, *, is_test: bool) -> Any:
    """A blank has no marks, but that is no evidence that it should have none."""
    call = getattr(side, "operand", side)
    if is_test and isinstance(call, ast.Call) and ast.unparse(call.func) in MARK_TESTS:
        cell = evaluate(call.args[0], names, NUMERIC)
        if isinstance(cell, float) and cell != cell:
            return cell
    return evaluate(side, names, NUMERIC)


def _judge_case(check: Formula, build_names: Callable[[], Names], case: _Case) -> Judgement:
    try:
        return _judge_relations(check, build_names(), case)
    except BlankKey:
        return Judgement("untestable", *next(check.relations()), reason=NO_VALUE)
    except PercentForShare as error:
        reason = NamedReason(kind="percent-for-share", names=(error.printed,))
        return Judgement("untestable", *next(check.relations()), reason=reason)


def _judge_relations(check: Formula, names: Names, case: _Case) -> Judgement:
    for left, op, right in check.relations():
        sides = _value(left, names, is_test=right is TRUE), evaluate(right, names, NUMERIC)
        try:
            case.add(Judgement("holds", left, op, right, 0, sides))
        except FormulaError:
            raise
        except (TypeError, ValueError) as error:
            raise FormulaError(f"{ast.unparse(left)} cannot be compared so: {error}") from None
    return case.judgement()


def judge(
    check: Formula, names: Callable[[], Names], tolerance: float | None, workspace: Workspace
) -> Judgement:
    """`names` gives the rounded values. With no tolerance, only `holds` can be relied on.

    Where rounding leaves a test inside the formula open, the best of its cases counts.
    """
    workspace.budget.allow_check()
    with tracing(workspace) as trace:
        best = _judge_case(check, names, _Case(trace, tolerance))
    cases = [] if best.outcome == "holds" else trace.alternatives(MAX_CASES)[::-1]
    for _ in range(MAX_CASES):
        if not cases:
            return best
        turned = cases.pop()
        workspace.budget.allow_check()
        with tracing(workspace, turned) as trace:
            try:
                other = _judge_case(check, names, _Case(trace, tolerance))
            except FormulaError:  # Such as a minimum over rows of which this case leaves none.
                other = best.but("untestable", UNDECIDED)
        if other.outcome == "holds":
            return other
        best = min(best, other, key=_severity)
        cases += trace.alternatives(MAX_CASES)[::-1]
    return best.but("untestable", UNDECIDED)


def is_test(judgement: Judgement) -> bool:
    """Whether it is a test by itself, such as `bold(x)`, with no second side to show."""
    return judgement.right is TRUE
