"""Claims that printed numbers follow from other printed numbers, or from a data file."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from hipot.checks.alternatives import challenges_to
from hipot.checks.cells import Cell, Checked, cells_of
from hipot.checks.weighing import outcomes_by_label, weigh
from hipot.formula.numeric import OVER_N
from hipot.formula.syntax import names_in
from hipot.reasons import FormulaReason, NamedReason, PlainReason, Reason
from hipot.records import Evidence
from hipot.results import BOUNDS, Verdict
from hipot.rounding.relations import Judgement
from hipot.rounding.settle import NO_VALUE
from hipot.spec.claims import PrintedClaim
from hipot.spec.scope import Scope, reachable, rounded

_unparsed = lru_cache(maxsize=1024)(ast.unparse)


def _reasons_of(cell: Cell, judgement: Judgement) -> list[Reason]:
    """Return the solver's reason, with the blank columns named where it found no value."""
    if judgement.reason is NO_VALUE:
        row = cell.row(rounded)
        numbers = (name for name in cell.free_names() if isinstance(row.get(name), float))
        if blank := tuple(name for name in numbers if row[name] != row[name]):
            return [NamedReason(kind="blank-columns", names=blank)]
    return [judgement.reason] if judgement.reason else []


def _may_be_exempt(cell: Cell, judgement: Judgement) -> bool:
    """The filter may leave the row out, unless the number that it tests is itself the wrong one."""
    tested = isinstance(judgement.op, ast.Eq) and judgement.sides[0] in (cell.open_on or ())
    return cell.open_on is not None and not tested


def _holds_over_n(cell: Cell, claim: PrintedClaim) -> bool:
    """Papers seldom say whether a standard deviation divides by n or by n - 1."""
    called = {name for formula in (claim.check, *claim.let.values()) for name, _ in formula.calls}
    if not {"std", "var"} & called - cell.scope.spec.equations.keys():
        return False
    return cell.judge(claim.check, OVER_N, fully=False).outcome == "holds"


def _excuse(
    cell: Cell, claim: PrintedClaim, judgement: Judgement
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
    cell: Cell, claim: PrintedClaim, evidence: Evidence, remarks: list[Reason]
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
        columns = [name for name in names_in(judgement.left) if name in cell.row(rounded)]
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
    called = reachable(spec, [claim.check, *claim.let.values()])[0]
    mended = tuple(spec.equations[name].where for name in called if spec.equations[name].meant)
    remarks: list[Reason] = [NamedReason(kind="uses-intended-form", names=mended)] if mended else []
    reads_data = any(name in spec.datasets for name in Cell(scope, claim).free_names())
    evidence: Evidence = "paper-data" if reads_data else "printed"
    return (_grade_cell(cell, claim, evidence, remarks) for cell in cells_of(scope, claim))
