"""On a mismatch: the input that the printed value implies, and one change that explains many."""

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
from hipot.rounding.relations import Judgement, is_test
from hipot.rounding.search import Tape
from hipot.spec.claims import PrintedClaim
from hipot.spec.scope import within_rounding

_STEPS = (1.02, 1.1, 1.3, 2, 5, 30, 1000, 1e6)
_MAX_CANDIDATES = 60
_MAX_WORK = 1_500_000
_Pair = tuple[ClaimRow, Graded]


@dataclass(frozen=True)
class _Input:
    """A printed number that some check reads. Two claims can share one."""

    name: str
    printed: Printed
    exact: bool
    table: str | None = None
    row: str = ""

    @property
    def decimals(self) -> int:
        return round(-math.log10(self.printed.step or 1e-4 * abs(self.printed.value) or 1))

    @property
    def is_count(self) -> bool:
        return self.exact and self.printed.step == 1


def _claim(cell: ClaimRow) -> PrintedClaim:
    return cast(PrintedClaim, cell.claim)


def _inputs(cell: ClaimRow) -> Iterator[_Input]:
    claim, row, names = _claim(cell), cell.row(within_rounding), _claim(cell).solve_for
    if names is None:
        printed_side = [getattr(left, "id", None) for left, _, _ in claim.check.relations()]
        names = [name for name in cell.free_names() if name not in printed_side]
    for name in names:
        value = row[name] if name in row else cell.scope.names(within_rounding).get(name)
        if name not in claim.let and (printed := printed_as(value)):
            owner = (cell.table, cell.key) if name in row else (None, "")
            yield _Input(name, printed, not isinstance(value, RoundedTerm), *owner)


def _root_between(function: Callable[[float], float], a: float, b: float) -> float:
    """False position, in its Illinois form."""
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
    """Searches outward on both sides for a change of sign."""
    last = dict.fromkeys((1, -1), (start, first := function(start)))
    for step in _STEPS:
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
    """Explanations are extras, so when their own allowance is spent they are left out."""

    def __init__(self) -> None:
        self.work = 0.0

    def implied(self, cell: ClaimRow, judgement: Judgement, given: _Input) -> float | None:
        if is_test(judgement):
            return None
        free = Unknown(given.printed.value, *[(-UNBOUNDED, UNBOUNDED)] * 2)
        try:
            with tracing(cell.scope.workspace):
                names = cell.names(within_rounding, {given.name: free})
                sides = [judgement.value_of(s, names) for s in (judgement.left, judgement.right)]
        except FormulaError:
            return None  # The input is a key or a label, which cannot move.
        if not all(isinstance(side, RoundedTerm | float) for side in sides):
            return None
        sides = [side if isinstance(side, RoundedTerm) else float(side) for side in sides]
        tape = Tape(sides)
        left, right = map(tape.slot, sides)
        self.work += 200 + 3 * tape.size

        def gap(value: float) -> float:
            self.work += 3 + tape.size
            values = tape.at([value if one is free else one.value for one in tape.unknowns])
            return values[left] - values[right]

        return _nearest_root(gap, free.value) if free in tape.unknowns else None

    def _outcome(self, cell: ClaimRow, given: _Input, value: float, *, fully: bool) -> str:
        self.work += 300
        try:
            return cell.judge(_claim(cell).check, {given.name: value}, fully=fully).outcome
        except FormulaError:
            return "fails"

    def _mended(self, given: _Input, value: float, users: Sequence[_Pair]) -> frozenset[str]:
        """The mismatches that hold at this one value; none if it spoils another verdict."""
        mended, close = set(), []
        for cell, graded in sorted(users, key=lambda pair: pair[1].verdict != "holds"):
            if self.work > _MAX_WORK:
                return frozenset()
            if self._outcome(cell, given, value, fully=False) == "holds":
                mended |= {graded.id} if graded.verdict != "holds" else set()
            elif graded.verdict == "holds":
                return frozenset()
            elif graded.verdict == "near":
                close.append(cell)
        if len(mended) < 2 or any(
            self._outcome(cell, given, value, fully=True) != "near" for cell in close
        ):
            return frozenset()
        return frozenset(mended)

    def common_cause(
        self, given: _Input, implied: list[float], users: Sequence[_Pair]
    ) -> tuple[frozenset[str], SharedCause]:
        candidates = _candidates(given, sorted(implied))
        mended = {value: self._mended(given, value, users) for value in candidates}
        first = last = max(mended, key=lambda value: len(mended[value]))
        while given.is_count and mended.get(last + 1) == mended[first]:
            last += 1
        return mended[first], SharedCause(
            mismatches=len(mended[first]),
            name=given.name,
            row=given.row if given.table else None,
            printed=given.printed.text,
            values=(first, last),
        )


def _candidates(given: _Input, implied: list[float]) -> list[float]:
    """Values with as many digits as were printed come first, then ones with two more."""
    half, middle = _MAX_CANDIDATES // 2, len(implied) // 2
    if given.is_count:
        low = max(math.floor(implied[0]) - 3, round(implied[middle]) - half)
        high = min(math.ceil(implied[-1]) + 3, round(implied[middle]) + half)
        return list(map(float, range(low, high + 1)))
    central = implied[max(0, middle - half // 4) : middle + half // 4]
    values = [*central, *((a + b) / 2 for a, b in pairwise(central))]
    return list(dict.fromkeys(round(v, given.decimals + more) for more in (0, 2) for v in values))


def explain_mismatches(checked: Sequence[Checked]) -> list[Graded]:
    """The same verdicts, each mismatch with the inputs it implies and any cause it shares."""
    results = {graded.id: graded for _, graded, _ in checked}
    missed = [(cell, graded, miss) for cell, graded, miss in checked if miss]
    if not missed:
        return list(results.values())
    workspace = missed[0][0].scope.workspace
    budget, workspace.budget = workspace.budget, Budget(workspace.budget.limit)
    explainer = _Explainer()
    implied: dict[_Input, list[float]] = defaultdict(list)
    for cell, graded, miss in missed:
        inputs = []
        for given in _inputs(cell) if explainer.work < _MAX_WORK else ():
            if (value := explainer.implied(cell, miss, given)) is not None:
                implied[given].append(value)
                inputs.append(
                    ImpliedInput(name=given.name, value=value, printed=given.printed.text)
                )
        if inputs:
            reasons = (*graded.reasons, ImpliedReason(inputs=tuple(inputs)))
            results[graded.id] = graded.model_copy(update={"reasons": reasons})
    users: dict[_Input, list[_Pair]] = {g: [] for g, found in implied.items() if len(found) > 1}
    for cell, graded, _ in checked if users else ():
        decided = isinstance(cell.claim, PrintedClaim) and graded.verdict in (
            "holds",
            "near",
            "fails",
        )
        for given in _inputs(cell) if decided else ():
            users.get(given, []).append((cell, graded))
    causes = [explainer.common_cause(given, implied[given], own) for given, own in users.items()]
    for ids, cause in sorted(causes, key=lambda found: -len(found[0])):
        if not any(results[name].shared_cause for name in ids):
            results |= {
                name: results[name].model_copy(update={"shared_cause": cause}) for name in ids
            }
    workspace.budget = budget
    return list(results.values())
