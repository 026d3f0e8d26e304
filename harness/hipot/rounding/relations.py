"""Judges a check on rounded numbers: `holds` needs a witness, and `fails` a proof of none.

`judge` evaluates the formula with an unknown for each printed number. Each comparison in it becomes
a `Constraint`, one for each element if it compares arrays. Text, blanks and whole counts are
decided without one. The constraints then get their outcome from up to three searches:

    holds       there is a witness within rounding
    near        there is none, but there is one with digits cut off, or within the tolerance
    fails       it is proved that there is none in any of these three ways
    untestable  a value is missing, the digits are too coarse, or a search did not end

A condition inside a formula, as in `a if x > 2 else b`, may go either way within rounding. Each way
to decide such conditions is a *branch*, and the check gets the outcome of its best branch.
"""

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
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
from hipot.grouping import connected_groups
from hipot.reasons import NamedReason, PlainReason, QuotedReason, Reason
from hipot.rounding.long_tables import (
    has_joint_witness,
    is_long_sum,
    shares_many_terms,
    shorten_sums,
)
from hipot.rounding.search import FLOAT_ERROR, Constraint, Tape, WitnessSearch, sides_of
from oilpaper.arrays import FloatArray

RoundingOutcome = Literal["holds", "near", "untestable", "fails"]
SEVERITY: dict[RoundingOutcome, int] = {"holds": 0, "near": 1, "untestable": 2, "fails": 3}
"""The rank of each outcome. A check gets the most severe outcome of its comparisons."""
_LONG_SEARCH_STEPS = 150_000
_SHORT_SEARCH_STEPS = 2_000
_STEPS_PER_TANGLED_TERM = 10
_MOST_TANGLED = 100_000
"""Constraints times terms, beyond which one step of the full search would take seconds."""

_CUT_OFF = PlainReason(kind="cut-off")
_UNDECIDED = PlainReason(kind="search-undecided")
NO_VALUE = PlainReason(kind="no-value")


@dataclass(frozen=True)
class _Settlement:
    """The outcome of a group of constraints, with the reason for it if there is one to give."""

    outcome: RoundingOutcome
    reason: Reason | None = None
    constraints: Sequence[Constraint] = field(default=(), compare=False)
    """Those that could not be met together."""


_HOLDS = _Settlement("holds")


def _independent_groups(constraints: Sequence[Constraint]) -> list[list[Constraint]]:
    """Split constraints into groups that share no unknown, and so can be searched separately."""
    if len(constraints) == 1:
        return [list(constraints)]
    # Constraints that share a term share its unknowns, so each term is walked only once.
    terms_seen: set[RoundedTerm] = set()

    def terms_of(constraint: Constraint) -> list[RoundedTerm]:
        """List a constraint's terms, without going below any that an earlier one has."""
        terms = topological_order(constraint.terms, terms_seen.__contains__)
        terms_seen.update(terms)
        return terms

    return connected_groups(constraints, terms_of)


def _widened(constraint: Constraint, tolerance: float) -> Constraint:
    """Return the constraint with its limits moved out by this share of its smaller side."""
    if not constraint.tolerant:
        return constraint
    sides = float(constraint.left), float(constraint.right)
    slack = tolerance * min((abs(side) for side in sides if not math.isnan(side)), default=0)
    return replace(constraint, low=constraint.low - slack, high=constraint.high + slack)


def _relative_miss(constraint: Constraint) -> float:
    """Return by how much the printed values miss a constraint, as a share of its larger side."""
    left, right = float(constraint.left), float(constraint.right)
    miss = abs(constraint.excess(left, right)) / (max(abs(left), abs(right)) or 1)
    return 0.0 if math.isnan(miss) else miss


def _is_float_noise(constraints: Sequence[Constraint]) -> bool:
    """Tell whether floating-point error can explain the worst miss among these constraints.

    An example is `1 - (1 - p)` for a tiny p.
    """
    worst = max(constraints, key=_relative_miss)
    if any(map(is_long_sum, topological_order(worst.terms, stop=is_long_sum))):
        return False
    tape = Tape(worst.terms)
    excess = abs(worst.excess(float(worst.left), float(worst.right)))
    return 0 < excess <= tape.float_noise(tape.slot(worst.left), tape.slot(worst.right))


class _Solver:
    """Runs the searches for a witness, and charges their work to the spec's allowance."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.undefined: OutsideDomain | None = None

    def _search(self, constraints: Sequence[Constraint], cut: bool) -> bool | None:
        """Tell whether values within rounding meet the constraints; None if the work runs out.

        With `cut`, a printed number may also have had its digits cut off, not rounded.
        """
        tape, workspace = Tape(sides_of(constraints)), self.workspace
        search = WitnessSearch(constraints, tape)
        if cut:
            box = [unknown.cut for unknown in tape.unknowns]
        elif len(tape.unknowns) == 1:
            # An exact half may be rounded either way, but two printed numbers cannot meet there.
            box = [tape.unknowns[0].closed]
        else:
            box = [unknown.ends for unknown in tape.unknowns]
        if shares_many_terms(search.sides, tape):
            workspace.budget.spend(_STEPS_PER_TANGLED_TERM * tape.size)
            worst = sorted(constraints, key=_relative_miss)[-3:]
            if any(self._search([constraint], cut) is False for constraint in reversed(worst)):
                return False
            if has_joint_witness(search.sides, tape, box):
                return True
            if len(constraints) * tape.size > _MOST_TANGLED:
                return None
        allowed = min(_LONG_SEARCH_STEPS + 100 * tape.size, workspace.search_steps)
        has_witness = search.solve(box, max(allowed, _SHORT_SEARCH_STEPS))
        # Once the allowance for long searches is gone, they draw on the spec's budget.
        beyond = max(0, search.work - _SHORT_SEARCH_STEPS)
        workspace.budget.spend(beyond if workspace.search_steps <= 0 else 0)
        workspace.search_steps -= beyond
        self.undefined = search.undefined
        return has_witness

    def solve(self, constraints: Sequence[Constraint], *, cut: bool = False) -> bool | None:
        """Tell whether values within rounding meet the constraints, or None if that is undecided.

        Forms with shortened sums are tried first, as they are quicker. With `cut`, a printed number
        may also have had its digits cut off.
        """
        if shortened := shorten_sums(constraints, self.workspace):
            has_witness = self._search(shortened.loose, cut)
            if has_witness is False or shortened.equivalent:
                return has_witness
            if shortened.fixed and self._search(shortened.fixed, cut):
                return True
        return self._search(constraints, cut)

    def settle_group(
        self, constraints: Sequence[Constraint], tolerance: float | None
    ) -> _Settlement:
        """Decide whether constraints hold within rounding, are near, fail or cannot be tested.

        They are near if cut-off digits or the `tolerance` let them be met. If the tolerance is
        None, they fail whenever no witness is found.
        """
        if within_rounding := self.solve(constraints):
            return _HOLDS
        if tolerance is None:
            return _Settlement("fails")
        undefined = self.undefined
        if undefined and not undefined.rule:
            return _Settlement("untestable", NO_VALUE, constraints)
        if_cut_off = self.solve(constraints, cut=True)
        if if_cut_off and within_rounding is False:
            return _Settlement("near", _CUT_OFF, constraints)
        if if_cut_off is not False and within_rounding is None:
            return _Settlement("untestable", _UNDECIDED, constraints)
        widened = [_widened(constraint, tolerance) for constraint in constraints]
        within_tolerance = self.solve(widened) if tolerance else within_rounding
        if within_tolerance and within_rounding is False:
            return _Settlement("near", None, constraints)
        if if_cut_off is False and within_tolerance is False:
            if _is_float_noise(constraints):
                return _Settlement("untestable", PlainReason(kind="lost-digits"), constraints)
            reason = (
                QuotedReason(kind="impossible-input", text=undefined.rule) if undefined else None
            )
            return _Settlement("fails", reason, constraints)
        return _Settlement("untestable", _UNDECIDED, constraints)


def _settle(
    constraints: Sequence[Constraint], tolerance: float | None, workspace: Workspace
) -> _Settlement:
    """Return the most severe outcome among the independent groups of these constraints.

    If the tolerance is None, all that is not shown to hold fails, which is quicker to find.
    """
    if not any(constraint.excess(*map(float, constraint.terms)) for constraint in constraints):
        return _HOLDS  # The printed values themselves are a witness.
    solver, worst = _Solver(workspace), _HOLDS
    # Splitting them into groups would walk through every member of a long sum.
    keep_together = len(constraints) < 8 and shorten_sums(constraints, workspace)
    for group in [constraints] if keep_together else _independent_groups(constraints):
        settled = solver.settle_group(group, tolerance)
        worst = max(worst, settled, key=_severity)
        if worst.outcome == "fails":
            break
    return worst


def _may_be_anything(side: Scalar, workspace: Workspace) -> bool:
    """Tell whether rounding leaves a term free to take any value, so that no check on it can fail.

    That is so where it divides by a printed zero, or is a share that may be anything from 0 to 1.
    """
    low, high = interval_of(side)
    if isinstance(side, RoundedTerm) and side.arguments and side.operation.is_share:
        return high - low > 0.999
    if (low, high) != ALL_REALS:
        return False
    far = 1e6 * (1 + abs(float(side))) if math.isfinite(float(side)) else 1e6
    solver = _Solver(workspace)
    return solver.solve([Constraint(far, side, -math.inf, 0)]) is not False


def _tight_ends(side: Scalar) -> Interval:
    """Return the lowest and highest value that rounding allows a term, as tightly as is cheap.

    Plain interval arithmetic is too wide where an input is used twice, as in `x * (1 - x)`.
    """
    if not isinstance(side, RoundedTerm) or isinstance(side, Unknown):
        return getattr(side, "closed", interval_of(side))
    terms = topological_order([side], stop=is_long_sum)
    if len(terms) > 200 or any(map(is_long_sum, terms)):
        return side.ends
    uses = [
        argument
        for term in terms
        for argument in term.arguments
        if isinstance(argument, RoundedTerm)
    ]
    if len(set(uses)) == len(uses):
        return side.ends
    tape = Tape([side, 0.0])
    search, box = WitnessSearch([], tape), [unknown.closed for unknown in tape.unknowns]
    try:
        (low, _), _ = search.extreme_intervals(box, tape.slot(side), tape.slot(0.0), upper=False)
        (_, high), _ = search.extreme_intervals(box, tape.slot(side), tape.slot(0.0), upper=True)
    except OutsideDomain:
        return ALL_REALS
    return low, high


MAX_BRANCHES = 64
"""The most ways in which the open conditions of one formula are decided."""
_TOO_COARSE = PlainReason(kind="too-coarse")
_MIRRORED: dict[type, type[ast.cmpop]] = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
    ast.Eq: ast.Eq,
}


def _finite_ends(side: object) -> Interval | None:
    """Return the range that rounding allows a value, or None if it is no number or unbounded."""
    if not isinstance(side, RoundedTerm | float):
        return None
    low, high = _tight_ends(side)
    return (float(low), float(high)) if math.isfinite(high - low) else None


@dataclass(frozen=True)
class Judgement:
    """The outcome of a check, with the one comparison `left op right` in it that decided this."""

    outcome: RoundingOutcome
    left: ast.expr
    op: ast.cmpop
    right: ast.expr
    position: int = 0
    """Which element was compared, where the sides are arrays."""
    sides: tuple[Any, Any] = (None, None)
    """The values of `left` and `right`, each a term, a number or a text."""
    reason: Reason | None = None

    @property
    def left_ends(self) -> Interval | None:
        """The range that rounding allows the left side, or None if it is no bounded number."""
        return _finite_ends(self.sides[0])

    @property
    def right_ends(self) -> Interval | None:
        """The range that rounding allows the right side, or None if it is no bounded number."""
        return _finite_ends(self.sides[1])

    @property
    def is_bare_test(self) -> bool:
        """Whether this is a test by itself, such as `bold(x)`, with no second side to show."""
        return self.right is TRUE

    def mirrored(self) -> "Judgement":
        """Return the same comparison with its sides swapped, so that `a < b` becomes `b > a`."""
        op, sides = _MIRRORED[type(self.op)](), (self.sides[1], self.sides[0])
        return replace(self, left=self.right, op=op, right=self.left, sides=sides)

    def value_of(self, side: ast.expr, names: Names) -> Any:
        """Evaluate an expression with these names. Of an array, return the compared element."""
        values = np.ravel(evaluate(side, names, NUMERIC))
        return values[self.position % len(values)] if len(values) else None

    def with_outcome(self, outcome: RoundingOutcome, reason: Reason | None = None) -> "Judgement":
        """Return the same comparison with another outcome and reason."""
        return replace(self, outcome=outcome, reason=reason)


def _has_bound(comparison: Judgement) -> bool:
    """Tell whether a comparison is an inequality in which a side is printed as a bound: `<.05`."""
    printed = filter(None, map(printed_as, comparison.sides))
    return not isinstance(comparison.op, ast.Eq) and any(number.bound for number in printed)


def _constraint(comparison: Judgement) -> Constraint:
    """Turn a comparison of two single numbers into limits on their difference."""
    left, right = (
        side if isinstance(side, RoundedTerm) else float(side) for side in comparison.sides
    )
    if (
        right == 0
        and isinstance(left, RoundedTerm)
        and left.arguments
        and left.operation is SUBTRACT
    ):
        left, right = left.arguments  # So that a - b == 0 is a == b.
    low = -math.inf if isinstance(comparison.op, ast.Lt | ast.LtE) else 0.0
    high = math.inf if isinstance(comparison.op, ast.Gt | ast.GtE) else 0.0
    error = 0.0 if all(map(printed_as, comparison.sides)) else FLOAT_ERROR
    return Constraint(left, right, low, high, not _has_bound(comparison), error)


def _is_text(value: object) -> bool:
    """Tell whether a value is a string, or a non-empty array that holds only strings."""
    if not isinstance(value, np.ndarray):
        return isinstance(value, str)
    return (
        value.dtype.kind in "UO" and value.size > 0 and all(isinstance(x, str) for x in value.flat)
    )


def _decisive_positions(a: FloatArray, b: FloatArray) -> list[int]:
    """Return the few positions that decide any comparison between two arrays of exact numbers.

    These are the largest relative difference in each direction, and the first blank.
    """
    with np.errstate(all="ignore"):
        gap = np.where(a == b, 0, np.tanh((a - b) / (np.minimum(abs(a), abs(b)) + 1e-300) / 1e6))
    blank = ~np.isfinite(a + b)
    gap[blank] = 0
    return sorted({int(gap.argmax()), int(gap.argmin()), int(blank.argmax())})


def _elements(comparison: Judgement) -> Iterator[Judgement]:
    """Yield the comparisons of single numbers that make up a comparison of arrays or numbers.

    Of exact arrays, only the elements that could decide the outcome are yielded.
    """
    if all(isinstance(side, RoundedTerm | float) for side in comparison.sides):
        yield comparison
        return
    a, b = map(numbers, comparison.sides)
    allocate(size := np.broadcast(a, b).size)
    a, b = (side.ravel() for side in np.broadcast_arrays(a, b))
    if not size:
        yield replace(comparison, sides=(math.nan, math.nan))
        return
    positions = range(size) if object in (a.dtype, b.dtype) else _decisive_positions(a, b)
    spend(15 * len(positions))
    for n in positions:
        yield Judgement("holds", comparison.left, comparison.op, comparison.right, n, (a[n], b[n]))


def _judge_text(comparison: Judgement) -> Judgement:
    """Judge an equality of texts, or of arrays of them, and point to the first that differs."""
    a, b = (np.asarray(side, dtype=object) for side in comparison.sides)
    same = np.ravel(equal(a, b))
    worst = int(same.argmin()) if same.size else 0
    sides = (a.flat[worst % a.size], b.flat[worst % b.size])
    if any(side != side for side in sides):
        return replace(comparison, outcome="untestable", sides=sides, reason=NO_VALUE)
    return replace(
        comparison, outcome="holds" if same.all() else "fails", position=worst, sides=sides
    )


def _compares_text(comparison: Judgement) -> bool:
    """Tell whether a comparison is an equality that must be judged on text, not on numbers.

    A cell of text against a number is not: it is a typing slip, which should raise an error. Text
    that the formula itself quotes, or text against a blank, is.
    """
    if not isinstance(comparison.op, ast.Eq):
        return False
    texts = list(map(_is_text, comparison.sides))
    if not any(texts):
        return False
    expressions = comparison.left, comparison.right
    quoted = any(isinstance(getattr(side, "value", None), str) for side in expressions)
    blank = any(isinstance(side, float) and side != side for side in comparison.sides)
    return all(texts) or quoted or blank


class _Branch:
    """A check's comparisons, under one way to decide the conditions that rounding leaves open."""

    def __init__(self, trace: BranchTrace, tolerance: float | None) -> None:
        """Start with no comparisons. `trace` records how the open conditions are decided."""
        self.trace, self.workspace, self.tolerance = trace, trace.workspace, tolerance
        self.decided: list[Judgement] = []
        """The comparisons of text, blanks and counts, which need no search for a witness."""
        self.numeric: list[tuple[Constraint, Judgement]] = []
        """The other comparisons, each with its constraint."""
        self.count_values: list[Constraint] = []
        """Ties each figure that comes from whole counts to the value that was found for it."""

    def add(self, comparison: Judgement) -> None:
        """Decide one comparison at once, or else keep its constraints for the joint search."""
        if isinstance(comparison.sides[0], Attainable):
            self.decided.append(self._judge_counts(comparison, comparison.sides[0]))
        elif _compares_text(comparison):
            self.decided.append(_judge_text(comparison))
        else:
            for element in _elements(comparison):
                exact = (side for side in element.sides if not isinstance(side, RoundedTerm))
                if any(side - side != 0 for side in exact):  # NaN or infinite.
                    self.decided.append(element.with_outcome("untestable", NO_VALUE))
                else:
                    self.numeric.append((_constraint(element), element))

    def _judge_counts(self, comparison: Judgement, counts: Attainable) -> Judgement:
        """Judge whether whole counts can give the printed figures (`grim`, `attainable`)."""
        comparison = replace(comparison, sides=(counts.figures[0], None))
        tape = Tape(counts.figures)

        def spend_on_search(steps: float) -> None:
            """Charge the allowance for long searches, or the spec's budget once that is used up."""
            self.workspace.search_steps -= steps
            spend(steps if self.workspace.search_steps < 0 else 0)

        def find(box: list[Interval]) -> Sequence[float] | None:
            """Return values of the figures that counts give while the unknowns stay in the box."""
            ends = tape.intervals_over(box)[0]
            return counts.find([ends[tape.slot(x)] for x in counts.figures], spend_on_search)

        try:
            if values := find([unknown.closed for unknown in tape.unknowns]):
                pairs = zip(counts.figures, values, strict=True)
                self.count_values += [Constraint(x, value, 0, 0) for x, value in pairs]
                if counts.too_coarse:
                    return comparison.with_outcome("untestable", _TOO_COARSE)
                return comparison
            if find([unknown.cut for unknown in tape.unknowns]):
                return comparison.with_outcome("near", _CUT_OFF)
        except (CountSearchExhausted, OutsideDomain, OverflowError):
            return comparison.with_outcome("untestable", _UNDECIDED)
        return comparison.with_outcome("fails", counts.refutation)

    def _culprit(self, constraints: Sequence[Constraint]) -> tuple[Judgement, bool]:
        """Pick the comparison to blame for unmet constraints, and tell whether it misses alone."""

        def distance(constraint: Constraint) -> float:
            """Return how far the sides' intervals are from meeting the limits, relative to size."""
            (a_low, a_high), (b_low, b_high) = map(interval_of, constraint.terms)
            gap = max(a_low - b_high - constraint.high, constraint.low - a_high + b_low)
            return gap / (abs(a_high) + abs(b_high) or 1) if math.isfinite(gap) else -math.inf

        comparisons = {id(constraint): comparison for constraint, comparison in self.numeric}
        suspects = [constraint for constraint in constraints if id(constraint) in comparisons]
        suspects.sort(key=distance, reverse=True)
        if len(constraints) > 1 and self.tolerance is not None:
            for constraint in suspects[:5]:
                if _settle([constraint], None, self.workspace).outcome != "holds":
                    return comparisons[id(constraint)], True
        culprit = comparisons[id(suspects[0])] if suspects else self._first()
        return culprit, len(constraints) == 1

    def _first(self) -> Judgement:
        """Return the comparison to show where none is to blame: the first, numeric if possible."""
        return self.numeric[0][1] if self.numeric else self.decided[0]

    def _downgraded(self, constraint: Constraint, comparison: Judgement) -> Judgement | None:
        """Return a weaker outcome for a comparison that has a witness but shows little, or None.

        That is so if its digits are too coarse to fail, or if the printed values do not themselves
        show the order that it claims.
        """
        if any(_may_be_anything(side, self.workspace) for side in constraint.terms):
            return comparison.with_outcome("untestable", _TOO_COARSE)
        left, right = float(constraint.left), float(constraint.right)
        lead = right - left if isinstance(comparison.op, ast.Lt | ast.LtE) else left - right
        if _has_bound(comparison) and lead < 0:
            return comparison.with_outcome("untestable", PlainReason(kind="bound-hides-order"))
        if isinstance(comparison.op, ast.Lt | ast.Gt) and lead <= constraint.error * abs(left):
            rounded = any(isinstance(side, RoundedTerm) for side in comparison.sides)
            reason = PlainReason(kind="order-hidden" if rounded else "sides-equal")
            return comparison.with_outcome("near", reason)
        return None

    def _judge_numeric(self) -> Judgement:
        """Judge all numeric comparisons together, along with the conditions of this branch."""
        constraints = [constraint for constraint, _ in self.numeric]
        constraints += [Constraint(*sides, -math.inf, 0, False) for sides in self.trace.conditions]
        settled = _settle(constraints, self.tolerance, self.workspace)
        if settled.outcome != "holds":
            comparison, alone = self._culprit(settled.constraints)
            joint = settled.outcome == "fails" and not alone and not self.trace.conditions
            reason = PlainReason(kind="not-jointly") if joint else None
            return comparison.with_outcome(settled.outcome, settled.reason or reason)
        if (
            self.count_values
            and _settle(constraints + self.count_values, None, self.workspace).outcome != "holds"
        ):
            return self._first().with_outcome("untestable", _UNDECIDED)
        downgrades = filter(None, starmap(self._downgraded, self.numeric))
        return max(downgrades, key=_severity, default=self._first())

    def judgement(self) -> Judgement:
        """Return the comparison with the most severe outcome, which is that of the whole branch."""
        return max([self._judge_numeric(), *self.decided], key=_severity)


def _severity(judgement: Judgement | _Settlement) -> int:
    """Return the rank of an outcome, from 0 for `holds` to 3 for `fails`."""
    return SEVERITY[judgement.outcome]


def _left_value(side: ast.expr, names: Names, *, is_test: bool) -> object:
    """Evaluate the left side of a comparison. A test such as `bold(x)` gives NaN on a blank cell.

    A blank has no marks, but that is no evidence that it should have none.
    """
    call = getattr(side, "operand", side)
    if is_test and isinstance(call, ast.Call) and ast.unparse(call.func) in MARK_TESTS:
        cell = evaluate(call.args[0], names, NUMERIC)
        if isinstance(cell, float) and cell != cell:
            return cell
    return evaluate(side, names, NUMERIC)


def _judge_branch(check: Formula, build_names: Callable[[], Names], branch: _Branch) -> Judgement:
    """Judge one branch of a check; untestable if a key is blank or a share is in percent."""
    try:
        return _judge_relations(check, build_names(), branch)
    except BlankKey:
        return Judgement("untestable", *next(check.relations()), reason=NO_VALUE)
    except PercentForShare as error:
        reason = NamedReason(kind="percent-for-share", names=(error.printed,))
        return Judgement("untestable", *next(check.relations()), reason=reason)


def _judge_relations(check: Formula, names: Names, branch: _Branch) -> Judgement:
    """Evaluate both sides of each comparison in a check, and return the most severe judgement."""
    for left, op, right in check.relations():
        sides = _left_value(left, names, is_test=right is TRUE), evaluate(right, names, NUMERIC)
        try:
            branch.add(Judgement("holds", left, op, right, 0, sides))
        except FormulaError:
            raise
        except (TypeError, ValueError) as error:
            raise FormulaError(f"{ast.unparse(left)} cannot be compared so: {error}") from None
    return branch.judgement()


def judge(
    check: Formula, build_names: Callable[[], Names], tolerance: float | None, workspace: Workspace
) -> Judgement:
    """Decide whether the printed numbers in a check can all be right, given their rounding.

    Where rounding leaves a condition inside the formula open, the best of its branches counts.

    Args:
        check: One comparison, or several joined by `and`.
        build_names: Returns the values that the check reads, with an unknown for each rounded
            number. It is called once for each branch.
        tolerance: The relative miss that is still `near`. With None the answer comes sooner, but
            any outcome other than `holds` says only that no witness was found.
        workspace: The spec's budget, and what its checks remember of long columns.
    """
    workspace.budget.allow_check()
    with tracing(workspace) as trace:
        best = _judge_branch(check, build_names, _Branch(trace, tolerance))
    branches = [] if best.outcome == "holds" else trace.alternatives(MAX_BRANCHES)[::-1]
    for _ in range(MAX_BRANCHES):
        if not branches:
            return best
        turned = branches.pop()
        workspace.budget.allow_check()
        with tracing(workspace, turned) as trace:
            try:
                other = _judge_branch(check, build_names, _Branch(trace, tolerance))
            except FormulaError:  # Such as a minimum over rows of which this branch has none.
                other = best.with_outcome("untestable", _UNDECIDED)
        if other.outcome == "holds":
            return other
        best = min(best, other, key=_severity)
        branches += trace.alternatives(MAX_BRANCHES)[::-1]
    return best.with_outcome("untestable", _UNDECIDED)
