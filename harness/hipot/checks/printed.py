"""Tries printed numbers under other assumptions. One set must serve all claims of a table.

Claims that printed numbers follow from other printed numbers, or from a data file.

Claims that one configuration has one result.
"""

import ast
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from hipot.checks.cells import Checked, ClaimRow, Shown, cells_of, json_value
from hipot.checks.weighing import MET, Challenge, outcomes_by_label, variant_name, weigh
from hipot.formula.budget import BudgetError
from hipot.formula.evaluate import key_text
from hipot.formula.numeric import POPULATION_VARIANCE
from hipot.formula.syntax import Formula, FormulaError, names_in
from hipot.reasons import FormulaReason, NamedReason, PlainReason, Reason
from hipot.records import Evidence
from hipot.results import BOUNDS, Alternative, Verdict
from hipot.rounding.relations import NO_VALUE, Judgement, judge
from hipot.spec.claims import PrintedClaim, UniqueClaim
from hipot.spec.scope import (
    Scope,
    as_text,
    equations_and_names_used,
    face_value,
    formula_value,
    within_rounding,
)

MAX_COMBINATIONS = 200
Choice = tuple[tuple[str, int], ...]
"""The assumptions that are changed, each with the number of its alternative."""


def _varied(cell: ClaimRow) -> list[str]:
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
        self.cells: list[ClaimRow] = []
        for claim in claims:
            with suppress(FormulaError):  # It is reported when that claim is graded.
                self.cells += (
                    list(cells_of(scope, claim)) if _varied(ClaimRow(scope, claim)) else []
                )
        names = list(dict.fromkeys(name for cell in self.cells for name in _varied(cell)))
        self.choices = list(itertools.islice(_choices(scope, names), MAX_COMBINATIONS))
        self._judged: dict[tuple[str, str, Choice], Judgement | None] = {}
        self._met: dict[Choice, int] = {}

    def values(self, choice: Choice) -> dict[str, Any]:
        return {name: self.scope.spec.assumptions[name].alternatives[n] for name, n in choice}

    def judge(self, cell: ClaimRow, choice: Choice) -> Judgement | None:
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


def _table_of(cell: ClaimRow, claim: PrintedClaim) -> _Table:
    def place(one: PrintedClaim) -> str:
        return one.for_each or one.where

    def build() -> _Table:
        printed = (one for one in cell.scope.spec.claims if isinstance(one, PrintedClaim))
        others = [one for one in printed if place(one) == place(claim) and one.id != claim.id]
        return _Table(cell.scope, [claim, *others])

    return cell.scope.once(("alternatives", place(claim)), build)


def challenges_to(cell: ClaimRow, claim: PrintedClaim, judgement: Judgement) -> Iterator[Challenge]:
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


_unparsed = lru_cache(maxsize=1024)(ast.unparse)


def _reasons_of(cell: ClaimRow, judgement: Judgement) -> list[Reason]:
    """Return the solver's reason, with the blank columns named where it found no value."""
    if judgement.reason is NO_VALUE:
        row = cell.row(within_rounding)
        numbers = (name for name in cell.free_names() if isinstance(row.get(name), float))
        if blank := tuple(name for name in numbers if row[name] != row[name]):
            return [NamedReason(kind="blank-columns", names=blank)]
    return [judgement.reason] if judgement.reason else []


def _may_be_exempt(cell: ClaimRow, judgement: Judgement) -> bool:
    """The filter may leave the row out, unless the number that it tests is itself the wrong one."""
    tested = isinstance(judgement.op, ast.Eq) and judgement.sides[0] in (cell.open_on or ())
    return cell.open_on is not None and not tested


def _holds_over_n(cell: ClaimRow, claim: PrintedClaim) -> bool:
    """Papers seldom say whether a standard deviation divides by n or by n - 1."""
    called = {name for formula in (claim.check, *claim.let.values()) for name, _ in formula.calls}
    if not {"std", "var"} & called - cell.scope.spec.equations.keys():
        return False
    return cell.judge(claim.check, POPULATION_VARIANCE, fully=False).outcome == "holds"


def _excuse(
    cell: ClaimRow, claim: PrintedClaim, judgement: Judgement
) -> tuple[Verdict, list[Reason]] | None:
    """Return the milder verdict on a miss that another fair reading of the claim mends."""
    if judgement.outcome != "fails":
        return None
    if claim.meant and cell.judge(claim.meant).outcome in ("holds", "near"):
        return "misprint", [FormulaReason(kind="holds-as", formula=claim.meant.text)]
    if claim.when and _may_be_exempt(cell, judgement):
        condition = FormulaReason(kind="filter", formula=claim.when.text)
        return "untestable", [PlainReason(kind="row-may-be-exempt"), condition]
    if _holds_over_n(cell, claim):
        return "near", [PlainReason(kind="variance-over-n")]
    return None


def _grade_cell(
    cell: ClaimRow, claim: PrintedClaim, evidence: Evidence, remarks: list[Reason]
) -> Checked:
    judgement = cell.judge(claim.check)
    shown, challenges = cell.shown(judgement), []
    if excuse := _excuse(cell, claim, judgement):
        verdict, reasons = excuse
    else:
        challenges = list(challenges_to(cell, claim, judgement))
        verdict, reasons = weigh(judgement.outcome, challenges, if_open="untestable")
        if verdict == judgement.outcome:
            reasons = _reasons_of(cell, judgement) + reasons
    if shown.relation in BOUNDS:
        reasons.insert(0, FormulaReason(kind="bound", formula=_unparsed(judgement.right)))
    if cell.wide:
        columns = [name for name in names_in(judgement.left) if name in cell.row(within_rounding)]
        shown = replace(shown, cell=cell.label(*columns[:1]))
    graded = cell.graded(
        verdict,
        evidence,
        reasons=reasons + remarks,
        shown=shown,
        alternatives=outcomes_by_label(challenges),
    )
    return Checked(cell, graded, judgement if verdict in ("near", "fails") else None)


def grade_printed(scope: Scope, claim: PrintedClaim) -> Iterator[Checked]:
    """Grade the claim on each row that it covers."""
    spec = scope.spec
    called = equations_and_names_used(spec, [claim.check, *claim.let.values()])[0]
    mended = tuple(spec.equations[name].where for name in called if spec.equations[name].meant)
    remarks: list[Reason] = [NamedReason(kind="uses-intended-form", names=mended)] if mended else []
    reads_data = any(name in spec.datasets for name in ClaimRow(scope, claim).free_names())
    evidence: Evidence = "paper-data" if reads_data else "printed"
    return (_grade_cell(cell, claim, evidence, remarks) for cell in cells_of(scope, claim))


_SAME = Formula.parse("later == first")


def grade_unique(scope: Scope, claim: UniqueClaim) -> Iterator[Checked]:
    """One verdict for each result of a row that repeats an earlier row's configuration."""
    cell = ClaimRow(scope, claim)
    groups: dict[tuple[object, ...], list[tuple[str, str]]] = defaultdict(list)
    for table in claim.tables:
        for key in scope.spec.tables[table].keys:
            row = scope.row(table, key, face_value)
            groups[tuple(key_text(row[name]).casefold() for name in claim.same)].append(
                (table, key)
            )
    repeats = [(rows[0], later) for rows in groups.values() for later in rows[1:]]
    if not repeats:
        yield Checked(
            cell, cell.graded("holds", "printed", reasons=[PlainReason(kind="no-repeats")])
        )
    for first, later in repeats:
        place = scope.spec.tables[first[0]].where[0], first[1]
        same = NamedReason(kind="same-configuration", names=place)
        for column in claim.results:
            rows = {
                "first": scope.row(*first, within_rounding),
                "later": scope.row(*later, within_rounding),
            }
            values = {name: row[column] for name, row in rows.items()}
            judgement = judge(_SAME, values.copy, cell.tolerance, scope.workspace)
            shown = Shown(
                where=scope.spec.tables[later[0]].where[0],
                cell=f"row {later[1]}, {column}",
                printed=scope.row(*later, as_text)[column],
                printed_interval=judgement.left_ends,
                relation="repeat",
                computed=json_value(scope.row(*first, face_value)[column]),
                interval=judgement.right_ends,
            )
            reasons = filter(None, [same, judgement.reason])
            graded = cell.graded(
                judgement.outcome, "printed", *later, column, reasons=reasons, shown=shown
            )
            yield Checked(cell, graded)
