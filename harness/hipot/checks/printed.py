"""Claims that printed numbers follow from other printed numbers, or from a data file."""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

from hipot.checks.alternatives import variant_name, weigh
from hipot.checks.cells import Cell, cells_of
from hipot.formula.numeric import OVER_N
from hipot.formula.syntax import names_in
from hipot.records import Evidence
from hipot.results import Graded, Verdict
from hipot.rounding.relations import Judgement
from hipot.rounding.settle import NO_VALUE
from hipot.spec.claims import PrintedClaim
from hipot.spec.scope import Scope, reachable, rounded

__all__ = ["Checked", "grade_printed", "variant_name"]


class Checked(NamedTuple):
    cell: Cell
    graded: Graded
    miss: Judgement | None = None
    """Kept for a mismatch, to explain it."""


def _why_no_value(cell: Cell) -> str:
    row = cell.row(rounded)
    blank = [n for n in cell.free_names() if isinstance(row.get(n), float) and row[n] != row[n]]
    return f"Our copy has no value for {', '.join(blank)}." if blank else NO_VALUE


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


def _verdict(
    cell: Cell, claim: PrintedClaim, judgement: Judgement, fields: dict[str, Any]
) -> Verdict:
    """A miss is a failure only if neither the intended form nor an alternative mends it."""
    if judgement.reason == NO_VALUE:
        fields["detail"] = _why_no_value(cell)
    missed = judgement.outcome == "fails"
    if missed and claim.meant and cell.judge(claim.meant).outcome in ("holds", "near"):
        fields["detail"] = f"Holds as {claim.meant.text}."
        return "misprint"
    if missed and claim.when and _may_be_exempt(cell, judgement):
        fields["detail"] = f'It misses, but the row may not meet "{claim.when.text}".'
        return "untestable"
    if missed and _holds_over_n(cell, claim):
        fields["detail"] = "It holds if the variance divides by n, not by n - 1."
        return "near"
    if weighed := weigh(cell, claim, judgement):
        kept = fields["detail"] if weighed.verdict == judgement.outcome else ""
        fields |= {"detail": f"{kept} {weighed.detail}".strip(), "alternatives": weighed.tried}
        return weighed.verdict
    return judgement.outcome


def _grade_cell(cell: Cell, claim: PrintedClaim, evidence: Evidence, remark: str) -> Checked:
    judgement = cell.judge(claim.check)
    fields = cell.shown(judgement) | {"check": claim.check.text}
    verdict = _verdict(cell, claim, judgement, fields)
    fields["detail"] = f"{fields['detail']} {remark}".strip()
    if cell.wide:
        columns = [name for name in names_in(judgement.left) if name in cell.row(rounded)]
        fields["cell"] = cell.label(*columns[:1])
    miss = judgement if verdict in ("near", "fails") else None
    return Checked(cell, cell.graded(verdict, evidence, **fields), miss)


def grade_printed(scope: Scope, claim: PrintedClaim, absent: Mapping[str, str]) -> list[Checked]:
    """`absent` says, for each data set that is not here, how to get it."""
    spec = scope.spec
    called = reachable(spec, [claim.check, *claim.let.values()])[0]
    mended = [spec.equations[name].where for name in called if spec.equations[name].meant]
    remark = f"Uses {', '.join(mended)} as meant." if mended else ""
    datasets = [name for name in Cell(scope, claim).free_names() if name in spec.datasets]
    missing = [absent[name] for name in datasets if name in absent]
    if missing:
        fields = {"detail": missing[0], "check": claim.check.text}
        cells = cells_of(scope, claim)
        return [Checked(cell, cell.graded("not-run", "paper-data", **fields)) for cell in cells]
    evidence: Evidence = "paper-data" if datasets else "printed"
    return [_grade_cell(cell, claim, evidence, remark) for cell in cells_of(scope, claim)]
