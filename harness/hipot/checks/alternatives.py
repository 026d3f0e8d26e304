"""Weighs the other values of assumptions. One set of them must serve all claims of a table."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hipot.checks.cells import Cell, cells_of
from hipot.formula.budget import BudgetError
from hipot.formula.syntax import FormulaError
from hipot.results import Alternative, Verdict
from hipot.rounding.relations import Judgement
from hipot.spec.claims import PrintedClaim
from hipot.spec.scope import Scope, formula_value

MAX_COMBINATIONS = 200
Choice = tuple[tuple[str, int], ...]
"""The assumptions that are changed, each with the number of its alternative."""


def variant_name(name: str, value: Any) -> str:
    return f"{name}={str(value).lower() if isinstance(value, bool) else value}"


def _is_met(judgement: Judgement) -> bool:
    return judgement.outcome in ("holds", "near")


def _varied(cell: Cell) -> list[str]:
    declared = cell.scope.spec.assumptions
    return [n for n in cell.free_names() if n in declared and declared[n].alternatives]


def _choices(scope: Scope, names: Sequence[str]) -> Iterator[Choice]:
    """Fewest changes first."""
    for size in range(1, len(names) + 1):
        for subset in itertools.combinations(names, size):
            options = (range(len(scope.spec.assumptions[name].alternatives)) for name in subset)
            for numbers in itertools.product(*options):
                yield tuple(zip(subset, numbers, strict=True))


class _Table:
    """The cells of one table's claims that read an assumption, under each choice."""

    def __init__(self, scope: Scope, claims: Sequence[PrintedClaim]) -> None:
        self.scope = scope
        self.cells: list[Cell] = []
        for claim in claims:
            with suppress(FormulaError):  # It is reported when that claim is graded.
                self.cells += list(cells_of(scope, claim)) if _varied(Cell(scope, claim)) else []
        names = list(dict.fromkeys(name for cell in self.cells for name in _varied(cell)))
        self.choices = list(itertools.islice(_choices(scope, names), MAX_COMBINATIONS))
        self._judged: dict[tuple[str, str, Choice], Judgement | None] = {}
        self._met: dict[Choice, int] = {}

    def values(self, choice: Choice) -> dict[str, Any]:
        return {name: self.scope.spec.assumptions[name].alternatives[n] for name, n in choice}

    def judge(self, cell: Cell, choice: Choice) -> Judgement | None:
        assert isinstance(cell.claim, PrintedClaim)
        own = tuple(change for change in choice if change[0] in _varied(cell))
        if (key := (cell.claim.id, cell.key, own)) not in self._judged:
            replaced = {name: formula_value(value) for name, value in self.values(own).items()}
            try:
                self._judged[key] = cell.judge(cell.claim.check, replaced)
            except BudgetError:
                raise
            except FormulaError:
                if cell not in self.cells or own:
                    raise
                self._judged[key] = None
        return self._judged[key]

    def met(self, choice: Choice) -> int:
        if choice not in self._met:
            usable = (cell for cell in self.cells if self.judge(cell, ()))
            judged = (self.judge(cell, choice) for cell in usable)
            self._met[choice] = sum(_is_met(one) for one in judged if one)
        return self._met[choice]


@dataclass(frozen=True)
class Weighed:
    verdict: Verdict
    detail: str
    tried: dict[str, Alternative]


def _table_of(cell: Cell, claim: PrintedClaim) -> _Table:
    def place(one: PrintedClaim) -> str:
        return one.for_each or one.where

    def build() -> _Table:
        printed = (one for one in cell.scope.spec.claims if isinstance(one, PrintedClaim))
        others = [one for one in printed if place(one) == place(claim) and one.id != claim.id]
        return _Table(cell.scope, [claim, *others])

    return cell.scope.once(("alternatives", place(claim)), build)


def weigh(cell: Cell, claim: PrintedClaim, judgement: Judgement) -> Weighed | None:
    """An alternative that turns a verdict leaves it open, unless the table speaks against it."""
    if not _varied(cell) or judgement.outcome == "untestable":
        return None
    table, met = _table_of(cell, claim), _is_met(judgement)
    tried: dict[str, Alternative] = {}
    remark = ""
    for choice in table.choices:
        if (other := table.judge(cell, choice)) is None:
            continue
        own = {name: value for name, value in table.values(choice).items() if name in _varied(cell)}
        label, computed = ", ".join(map(variant_name, own, own.values())), cell.computed(other)
        if own:
            tried[label] = Alternative(verdict=other.outcome, computed=computed)
        if (other.outcome == "fails") == (not met):
            continue
        value = f" ({computed:.6g})" if isinstance(computed, float) else ""
        # A cell that holds cannot vouch for itself: only the table's other cells can.
        if table.met(choice) + met >= table.met(()):
            if not met:
                detail = f"Needs {label}{value}, which the paper does not say."
                return Weighed("untestable", detail, tried)
            if other.outcome == "fails":
                detail = f"It is met, but not with {label}{value}, which the paper leaves open."
                return Weighed("untestable", detail, tried)
        elif _is_met(other):
            remark = remark or f"It would hold with {label}, but more of the table would then miss."
    return Weighed(judgement.outcome, remark, tried)
