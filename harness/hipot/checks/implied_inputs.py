"""Explains printed numbers that do not follow from their inputs.

For each mismatch, it solves for the value that each input would need for the printed result to be
right: the *implied input*. Where one value of one input mends several mismatches and spoils no
other verdict, that is reported as their *shared cause*. Neither changes a verdict.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

from hipot.checks.cells import Checked, ClaimRow
from hipot.formula.budget import Budget
from hipot.formula.syntax import FormulaError
from hipot.formula.terms import RoundedTerm, Unknown, printed_as, tracing
from hipot.printed.numbers import UNBOUNDED, Printed
from hipot.reasons import ImpliedInput, ImpliedReason, SharedCause
from hipot.results import Graded
from hipot.rounding.relations import Judgement
from hipot.rounding.search import Tape
from hipot.spec.claims import PrintedClaim
from hipot.spec.scope import within_rounding

_SEARCH_FACTORS = (1.02, 1.1, 1.3, 2, 5, 30, 1000, 1e6)
_MAX_CANDIDATES = 60
_MAX_WORK = 1_500_000
_Reader = tuple[ClaimRow, Graded]
"""A row whose check reads some input, with the verdict on it."""


@dataclass(frozen=True)
class _PrintedInput:
    """A printed number that a check reads: a cell if it has a `table`, or else in the prose."""

    name: str
    printed: Printed
    exact: bool
    table: str | None = None
    row: str = ""

    @property
    def decimals(self) -> int:
        """The printed decimal places, or about five digits' worth for a bound or a range."""
        return round(-math.log10(self.printed.step or 1e-4 * abs(self.printed.value) or 1))

    @property
    def is_count(self) -> bool:
        """Whether the number is exact and whole, such as a sample size."""
        return self.exact and self.printed.step == 1


def _claim(row: ClaimRow) -> PrintedClaim:
    """Return the row's claim, which the caller knows to be a formula over printed numbers."""
    return cast(PrintedClaim, row.claim)


def _inputs(row: ClaimRow) -> Iterator[_PrintedInput]:
    """Yield the printed numbers that a mismatch on this row may be solved for.

    They are those in the claim's `solve_for`, or else all that it reads but the checked result.
    """
    claim, cells = _claim(row), row.cells(within_rounding)
    names = claim.solve_for
    if names is None:
        printed_side = [getattr(left, "id", None) for left, _, _ in claim.check.relations()]
        names = [name for name in row.free_names() if name not in printed_side]
    for name in names:
        value = cells[name] if name in cells else row.scope.names(within_rounding).get(name)
        if name not in claim.let and (printed := printed_as(value)):
            owner = (row.table, row.key) if name in cells else (None, "")
            yield _PrintedInput(name, printed, not isinstance(value, RoundedTerm), *owner)


def _root_between(function: Callable[[float], float], a: float, b: float) -> float:
    """Find a zero of a function that changes sign from a to b, by the Illinois false position."""
    at_a, at_b = function(a), function(b)
    for _ in range(60):
        if at_a == at_b or not at_b or abs(b - a) < 1e-9 * abs(b):
            break
        c = b - at_b * (b - a) / (at_b - at_a)
        at_c = function(c)
        a, at_a = (b, at_b) if at_c * at_b < 0 else (a, at_a / 2)
        b, at_b = c, at_c
    return b


def _nearest_root(function: Callable[[float], float], start: float) -> float | None:
    """Find a zero of a function by stepping outward both ways from `start`, or return None."""
    last = dict.fromkeys((1, -1), (start, first := function(start)))
    for step in _SEARCH_FACTORS:
        for side, (previous, before) in last.items():
            point = start * step**side if start else side * (step - 1)
            value = function(point)
            if before * value <= 0:
                root = _root_between(function, previous, point)
                return root if abs(function(root)) <= 1e-4 * abs(first) else None
            if math.isfinite(value):
                last[side] = point, value
    return None


class _Explainer:
    """Finds implied inputs and shared causes, within an allowance of work of its own.

    Explanations are extras, so they are left out once the allowance is spent.
    """

    def __init__(self) -> None:
        self.work = 0.0

    def implied_inputs(self, row: ClaimRow, miss: Judgement) -> list[tuple[_PrintedInput, float]]:
        """Pair each input of a missed comparison with the value that would mend it, if any does."""
        if self.work >= _MAX_WORK:
            return []
        pairs = ((number, self._solve_for(row, miss, number)) for number in _inputs(row))
        return [(number, value) for number, value in pairs if value is not None]

    def _solve_for(
        self, row: ClaimRow, judgement: Judgement, number: _PrintedInput
    ) -> float | None:
        """Return the value of one input at which a comparison's sides are equal, or None.

        All other numbers keep their printed values.
        """
        if judgement.is_bare_test:
            return None
        free = Unknown(number.printed.value, *[(-UNBOUNDED, UNBOUNDED)] * 2)
        try:
            with tracing(row.scope.workspace):
                names = row.names(within_rounding, {number.name: free})
                sides = [
                    judgement.value_of(side, names) for side in (judgement.left, judgement.right)
                ]
        except FormulaError:
            return None  # The input is a key or a label, which cannot move.
        if not all(isinstance(side, RoundedTerm | float) for side in sides):
            return None
        sides = [side if isinstance(side, RoundedTerm) else float(side) for side in sides]
        tape = Tape(sides)
        left, right = map(tape.slot, sides)
        self.work += 200 + 3 * tape.size

        def gap(value: float) -> float:
            """Return the left side minus the right when the input has this value."""
            self.work += 3 + tape.size
            values = tape.values_at(
                [value if unknown is free else unknown.value for unknown in tape.unknowns]
            )
            return values[left] - values[right]

        return _nearest_root(gap, free.value) if free in tape.unknowns else None

    def _outcome(self, row: ClaimRow, number: _PrintedInput, value: float, *, fully: bool) -> str:
        """Judge the row's check again, with one input set to this value."""
        self.work += 300
        try:
            return row.judge(_claim(row).check, {number.name: value}, fully=fully).outcome
        except FormulaError:
            return "fails"

    def _mended(
        self, number: _PrintedInput, value: float, readers: Sequence[_Reader]
    ) -> frozenset[str]:
        """Return the ids of the mismatches that hold once an input is set to this value.

        It returns none if there are fewer than two, or if the value makes another verdict worse.
        """
        mended, still_near = set(), []
        for row, graded in sorted(readers, key=lambda pair: pair[1].verdict != "holds"):
            if self.work > _MAX_WORK:
                return frozenset()
            if self._outcome(row, number, value, fully=False) == "holds":
                if graded.verdict != "holds":
                    mended.add(graded.id)
            elif graded.verdict == "holds":
                return frozenset()
            elif graded.verdict == "near":
                still_near.append(row)
        if len(mended) < 2 or any(
            self._outcome(row, number, value, fully=True) != "near" for row in still_near
        ):
            return frozenset()
        return frozenset(mended)

    def shared_cause(
        self, number: _PrintedInput, implied: list[float], readers: Sequence[_Reader]
    ) -> tuple[frozenset[str], SharedCause]:
        """Find the value of an input that mends the most mismatches, and return their ids with it.

        `implied` holds the value that each mismatch implies by itself. For a count, the cause gives
        the whole range of values that do as well.
        """
        candidates = _candidates(number, sorted(implied))
        mended = {value: self._mended(number, value, readers) for value in candidates}
        first = last = max(mended, key=lambda value: len(mended[value]))
        while number.is_count and mended.get(last + 1) == mended[first]:
            last += 1
        return mended[first], SharedCause(
            mismatches=len(mended[first]),
            name=number.name,
            row=number.row if number.table else None,
            printed=number.printed.text,
            values=(first, last),
        )


def _candidates(number: _PrintedInput, implied: list[float]) -> list[float]:
    """List the values worth trying for an input, around the median of the sorted `implied` ones.

    For a count they are whole numbers. Otherwise those with as many digits as were printed come
    first, and then those with two more.
    """
    half, middle = _MAX_CANDIDATES // 2, len(implied) // 2
    if number.is_count:
        low = max(math.floor(implied[0]) - 3, round(implied[middle]) - half)
        high = min(math.ceil(implied[-1]) + 3, round(implied[middle]) + half)
        return list(map(float, range(low, high + 1)))
    central = implied[max(0, middle - half // 4) : middle + half // 4]
    values = [*central, *((a + b) / 2 for a, b in pairwise(central))]
    return list(
        dict.fromkeys(round(value, number.decimals + more) for more in (0, 2) for value in values)
    )


def _readers(
    checked: Sequence[Checked], inputs: Sequence[_PrintedInput]
) -> dict[_PrintedInput, list[_Reader]]:
    """For each of these inputs, list the decided rows of printed claims that read it."""
    readers: dict[_PrintedInput, list[_Reader]] = {number: [] for number in inputs}
    if not readers:
        return readers
    for row, graded, _ in checked:
        if isinstance(row.claim, PrintedClaim) and graded.verdict in ("holds", "near", "fails"):
            for number in _inputs(row):
                if number in readers:
                    readers[number].append((row, graded))
    return readers


def explain_mismatches(checked: Sequence[Checked]) -> list[Graded]:
    """Return the verdicts, adding to each mismatch the inputs it implies and any shared cause."""
    results = {graded.id: graded for _, graded, _ in checked}
    missed = [(row, graded, miss) for row, graded, miss in checked if miss]
    if not missed:
        return list(results.values())
    workspace = missed[0][0].scope.workspace
    budget, workspace.budget = workspace.budget, Budget(workspace.budget.limit)
    explainer = _Explainer()
    implied: dict[_PrintedInput, list[float]] = defaultdict(list)
    for row, graded, miss in missed:
        inputs = []
        for number, value in explainer.implied_inputs(row, miss):
            implied[number].append(value)
            inputs.append(ImpliedInput(name=number.name, value=value, printed=number.printed.text))
        if inputs:
            reasons = (*graded.reasons, ImpliedReason(inputs=tuple(inputs)))
            results[graded.id] = graded.model_copy(update={"reasons": reasons})
    suspects = [number for number, values in implied.items() if len(values) > 1]
    causes = [
        explainer.shared_cause(number, implied[number], readers)
        for number, readers in _readers(checked, suspects).items()
    ]
    # A mismatch has one cause at most, and the cause that explains more comes first.
    for ids, cause in sorted(causes, key=lambda pair: -pair[1].mismatches):
        if not any(results[name].shared_cause for name in ids):
            results |= {
                name: results[name].model_copy(update={"shared_cause": cause}) for name in ids
            }
    workspace.budget = budget
    return list(results.values())
