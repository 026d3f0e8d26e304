"""Tries printed numbers under other assumptions. One set must serve all claims of a table."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from hipot.checks.cells import Cell, cells_of
from hipot.checks.weighing import MET, Challenge, variant_name
from hipot.formula.budget import BudgetError
from hipot.formula.syntax import FormulaError
from hipot.results import Alternative
from hipot.rounding.relations import Judgement
from hipot.spec.claims import PrintedClaim
from hipot.spec.scope import Scope, formula_value

MAX_COMBINATIONS = 200
Choice = tuple[tuple[str, int], ...]
"""The assumptions that are changed, each with the number of its alternative."""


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
            self._met[choice] = sum(judgement.outcome in MET for judgement in judged if judgement)
        return self._met[choice]


def _table_of(cell: Cell, claim: PrintedClaim) -> _Table:
    def place(one: PrintedClaim) -> str:
        return one.for_each or one.where

    def build() -> _Table:
        printed = (one for one in cell.scope.spec.claims if isinstance(one, PrintedClaim))
        others = [one for one in printed if place(one) == place(claim) and one.id != claim.id]
        return _Table(cell.scope, [claim, *others])

    return cell.scope.once(("alternatives", place(claim)), build)


def challenges_to(cell: Cell, claim: PrintedClaim, judgement: Judgement) -> Iterator[Challenge]:
    """Try the cell under each choice of alternatives, up to the first that leaves it open.

    The table rules a choice out if fewer of its cells are met under it.
    """
    varied = _varied(cell)
    if not varied or judgement.outcome == "untestable":
        return
    table, met = _table_of(cell, claim), judgement.outcome in MET
    for choice in table.choices:
        changed = {name: value for name, value in table.values(choice).items() if name in varied}
        if (other := table.judge(cell, choice)) is None or not changed:
            continue
        label = ", ".join(map(variant_name, changed, changed.values()))
        outcome = Alternative(verdict=other.outcome, computed=cell.computed(other))
        if (other.outcome == "fails") != met:
            yield Challenge(label, "none", outcome=outcome)
            continue
        # A cell that holds cannot vouch for itself: only the table's other cells can.
        ruled_out = table.met(choice) + met < table.met(())
        yield Challenge(label, "reverses", ruled_out, outcome)
        if not ruled_out:
            return
