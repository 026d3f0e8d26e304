"""A claim applied to one row of its table, and what the verdict on it shows."""

import ast
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from hipot.formula.arrays import as_printed
from hipot.formula.evaluate import Names, chain, is_true, with_let
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula, FormulaError, names_in
from hipot.formula.terms import Term, in_order, printed_as
from hipot.formula.trace import tracing
from hipot.printed.numbers import plain_text
from hipot.records import Evidence
from hipot.results import Graded, Verdict
from hipot.rounding.relations import MAX_CASES, Judgement, is_test, judge
from hipot.rounding.settle import IMPOSSIBLE
from hipot.spec.fields import slug
from hipot.spec.scope import Scope, View, reachable, rounded
from hipot.spec.statement import Statement

SIGNS = {ast.Lt: "below", ast.LtE: "at most", ast.Gt: "above", ast.GtE: "at least"}


def number(value: Any) -> float | str | None:
    """A computed value in a form that JSON can hold."""
    if value is None or isinstance(value, str):
        return value and str(value)
    value = float(as_printed(value))
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Cell:
    """`key` names the row, and is empty for a claim that has no table."""

    scope: Scope
    claim: Statement
    key: str = ""
    open_on: tuple[Term, ...] | None = None
    """Where only rounding or a blank lets the row meet the filter: the numbers that this tests."""

    @property
    def table(self) -> str | None:
        return getattr(self.claim, "for_each", None)

    @property
    def wide(self) -> bool:
        return bool(self.table and self.scope.spec.tables[self.table].groups)

    @property
    def let(self) -> Mapping[str, Formula]:
        return getattr(self.claim, "let", {})

    @property
    def tolerance(self) -> float:
        return self.scope.spec.tolerance if self.claim.tolerance is None else self.claim.tolerance

    def row(self, view: View) -> Names:
        return self.scope.row(self.table, self.key, view)

    def names(self, view: View, replaced: Names | None = None) -> Names:
        names = chain(self.row(view), self.scope.names(view, replaced))
        if not replaced:
            return with_let(names, self.let, NUMERIC)
        names = chain(replaced, names)
        let = {name: formula for name, formula in self.let.items() if name not in replaced}
        return with_let(names, let, NUMERIC)

    def judge(
        self, check: Formula, replaced: Names | None = None, *, fully: bool = True
    ) -> Judgement:
        """Unless judged `fully`, any outcome but `holds` says only that it does not."""
        tolerance = self.tolerance if fully else None
        return judge(check, lambda: self.names(rounded, replaced), tolerance, self.scope.workspace)

    def free_names(self) -> list[str]:
        """All that its formulas read, through definitions and equations."""
        formulas = (*(getattr(self.claim, k, None) for k in ("check", "meant")), *self.let.values())
        return self.scope.once(("reads", formulas), lambda: reachable(self.scope.spec, formulas)[1])

    def assumptions(self) -> list[str]:
        used = [name for name in self.free_names() if name in self.scope.spec.assumptions]
        return list(dict.fromkeys([*used, *self.claim.rests_on]))

    def label(self, *parts: str) -> str:
        """The row as a reader would name it, and then these columns."""
        if not self.table:
            return ", ".join(parts)
        table, row = self.scope.spec.tables[self.table], self.key
        if row.isdigit():
            name = table.key_columns[0]
            row = f"{name if table.named and len(name) > 2 else 'row'} {row}"
        titles = table.layout.titles if table.groups else {}
        return ", ".join([row, *(titles.get(part) or part for part in parts)])

    def graded(self, verdict: Verdict, evidence: Evidence, *parts: str, **fields: Any) -> Graded:
        """`parts` follow the row in the id, such as a column's name."""
        claim, spec = self.claim, self.scope.spec
        path = [*([spec.tables[self.table].ids[self.key]] if self.table else []), *map(slug, parts)]
        defaults = {
            "where": claim.where,
            "cell": self.label(*parts),
            "note": "" if verdict in ("holds", "agrees") else claim.note,
            "assumptions": self.assumptions(),
        }
        return Graded(
            spec=spec.id,
            id="/".join([claim.id, *path]),
            page=claim.page,
            quote=claim.quote,
            says=claim.says,
            headline=claim.headline,
            verdict=verdict,
            evidence=evidence,
            **(defaults | fields),
        )

    def computed(self, judgement: Judgement) -> float | str | None:
        return None if is_test(judgement) else number(judgement.sides[1])

    def shown(self, judgement: Judgement) -> dict[str, Any]:
        """The fields that set the printed side of a comparison beside the computed one."""
        side, sign = judgement.sides[0], SIGNS.get(type(judgement.op))
        if is_test(judgement):
            cells = (self.row(rounded).get(name) for name in names_in(judgement.left))
            side = side if printed_as(side) else next(filter(printed_as, cells), None)
            return {"printed": _as_shown(side), "detail": judgement.reason}
        wanted = f"Should be {sign} {_unparsed(judgement.right)}." if sign else ""
        known = judgement.outcome != "untestable" and not judgement.reason.startswith(IMPOSSIBLE)
        return {
            "printed": _as_shown(side),
            "computed": self.computed(judgement),
            "interval": judgement.right_ends if known else None,
            "printed_interval": judgement.left_ends if known else None,
            "detail": f"{wanted} {judgement.reason}".strip(),
        }


_unparsed = lru_cache(maxsize=1024)(ast.unparse)


def _as_shown(side: Any) -> str | None:
    """The digits as printed, if it is a printed cell."""
    if printed := printed_as(side):
        return plain_text(printed.text)
    value = number(side)
    return f"{value:.{6 if value % 1 else 12}g}" if isinstance(value, float) else value or None


def _filtered(cell: Cell, when: Formula) -> Cell | None:
    """A row stays if any values within rounding meet the filter."""
    workspace, reads_let = cell.scope.workspace, not cell.let.keys().isdisjoint(when.names)
    cases: list[tuple[int, ...]] = [()]
    for number, turned in enumerate(cases):  # The list grows as the cases come up.
        workspace.budget.allow_check()
        with tracing(workspace, turned, blanks_are_open=True) as trace:
            names = chain(cell.row(rounded), cell.scope.names(rounded))
            met = is_true(when, cell.names(rounded) if reads_let else names, NUMERIC)
        if met and not turned:
            return cell
        if met or number == MAX_CASES:
            tested = in_order([side for sides in trace.conditions for side in sides])
            return replace(cell, open_on=tuple(tested))
        cases += trace.alternatives(MAX_CASES)
    return None


def cells_of(scope: Scope, claim: Statement) -> Iterator[Cell]:
    """The claim on each row that it covers."""
    table, when = getattr(claim, "for_each", None), getattr(claim, "when", None)
    cells = (Cell(scope, claim, key) for key in (scope.spec.tables[table].keys if table else [""]))
    found = False
    for cell in cells:
        if kept := _filtered(cell, when) if when else cell:
            found = True
            yield kept
    if not found:
        raise FormulaError(f'no row meets "{when and when.text}", so nothing would be checked')
