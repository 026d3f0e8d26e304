"""A claim applied to one row of its table, and what the verdict on it shows."""

import ast
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hipot.formula.arrays import as_printed
from hipot.formula.evaluate import Names, chain, is_true, with_let
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula, FormulaError, names_in
from hipot.formula.terms import RoundedTerm, printed_as, topological_order, tracing
from hipot.printed.numbers import plain_text
from hipot.reasons import Reason
from hipot.records import Evidence
from hipot.results import Alternative, Graded, Ordering, Relation, Verdict
from hipot.rounding.relations import MAX_CASES, Judgement, is_test, judge
from hipot.spec.claims import BaseClaim, RelationClaim
from hipot.spec.fields import slug
from hipot.spec.scope import Scope, View, equations_and_names_used, within_rounding

RELATIONS: dict[type[ast.cmpop], Relation] = {
    ast.Eq: "equal",
    ast.Lt: "below",
    ast.LtE: "at most",
    ast.Gt: "above",
    ast.GtE: "at least",
}


def json_value(value: Any) -> float | str | None:
    """A computed value in a form that JSON can hold."""
    if value is None or isinstance(value, str):
        return value and str(value)
    value = float(as_printed(value))
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Shown:
    """The values that a verdict sets side by side, named as in `hipot.results.Graded`."""

    printed: str | None = None
    computed: float | str | None = None
    relation: Relation | None = None
    ordering: Ordering | None = None
    interval: tuple[float, float] | None = None
    printed_interval: tuple[float, float] | None = None
    where: str | None = None
    """The place of the printed value, if it is not that of the claim."""
    cell: str | None = None
    """The name of the printed value, if its row and columns do not give it."""


NOTHING_SHOWN = Shown()


@dataclass(frozen=True)
class ClaimRow:
    """`key` names the row, and is empty for a claim that has no table."""

    scope: Scope
    claim: BaseClaim
    key: str = ""
    open_on: tuple[RoundedTerm, ...] | None = None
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
        return judge(
            check, lambda: self.names(within_rounding, replaced), tolerance, self.scope.workspace
        )

    def free_names(self) -> list[str]:
        """All that its formulas read, through definitions and equations."""
        formulas = (*(getattr(self.claim, k, None) for k in ("check", "meant")), *self.let.values())
        return self.scope.once(
            ("reads", formulas), lambda: equations_and_names_used(self.scope.spec, formulas)[1]
        )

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

    def id(self, *parts: str) -> str:
        """Return the id of a verdict on this row. `parts`, such as a column's name, come last."""
        row = [self.scope.spec.tables[self.table].ids[self.key]] if self.table else []
        return "/".join([self.claim.id, *row, *map(slug, parts)])

    def graded(
        self,
        verdict: Verdict,
        evidence: Evidence,
        *parts: str,
        reasons: Iterable[Reason],
        shown: Shown = NOTHING_SHOWN,
        alternatives: dict[str, Alternative] | None = None,
        assumptions: Iterable[str] | None = None,
        noisy: bool = False,
        with_note: bool = True,
    ) -> Graded:
        """Make the record of a verdict on this row, or on the cell of it that `parts` name.

        Of the names in `assumptions`, those that the spec declares as such are kept. By default
        they are the ones that the claim's formulas read.
        """
        claim, spec = self.claim, self.scope.spec
        if assumptions is None:
            rests_on = self.assumptions()
        else:
            rests_on = [name for name in dict.fromkeys(assumptions) if name in spec.assumptions]
        return Graded(
            spec=spec.id,
            id=self.id(*parts),
            where=shown.where or claim.where,
            page=claim.page,
            quote=claim.quote,
            says=claim.says,
            check=claim.check.text if isinstance(claim, RelationClaim) else "",
            headline=claim.headline,
            note=claim.note if with_note and verdict not in ("holds", "agrees") else "",
            cell=shown.cell or self.label(*parts),
            printed=shown.printed,
            computed=shown.computed,
            relation=shown.relation,
            ordering=shown.ordering,
            interval=shown.interval,
            printed_interval=shown.printed_interval,
            verdict=verdict,
            tie=verdict == "tie",
            evidence=evidence,
            reasons=tuple(reasons),
            alternatives=alternatives or {},
            assumptions=rests_on,
            noisy=noisy,
        )

    def computed(self, judgement: Judgement) -> float | str | None:
        return None if is_test(judgement) else json_value(judgement.sides[1])

    def shown(self, judgement: Judgement) -> Shown:
        """Set the printed side of a comparison beside the computed one."""
        side, reason = judgement.sides[0], judgement.reason
        if is_test(judgement):
            cells = (self.row(within_rounding).get(name) for name in names_in(judgement.left))
            side = side if printed_as(side) else next(filter(printed_as, cells), None)
            return Shown(printed=_as_shown(side))
        impossible = reason is not None and reason.kind == "impossible-input"
        known = judgement.outcome != "untestable" and not impossible
        return Shown(
            printed=_as_shown(side),
            computed=self.computed(judgement),
            relation=RELATIONS[type(judgement.op)],
            interval=judgement.right_ends if known else None,
            printed_interval=judgement.left_ends if known else None,
        )


class Checked(NamedTuple):
    """A verdict that needed no re-run, with the cell that it is on."""

    cell: ClaimRow
    graded: Graded
    miss: Judgement | None = None
    """The comparison that was missed, kept to find the inputs that the printed value implies."""


def _as_shown(side: Any) -> str | None:
    """The digits as printed, if it is a printed cell."""
    if printed := printed_as(side):
        return plain_text(printed.text)
    value = json_value(side)
    return f"{value:.{6 if value % 1 else 12}g}" if isinstance(value, float) else value or None


def _filtered(cell: ClaimRow, when: Formula) -> ClaimRow | None:
    """A row stays if any values within rounding meet the filter."""
    workspace, reads_let = cell.scope.workspace, not cell.let.keys().isdisjoint(when.names)
    cases: list[tuple[int, ...]] = [()]
    for number, turned in enumerate(cases):  # The list grows as the cases come up.
        workspace.budget.allow_check()
        with tracing(workspace, turned, blanks_are_open=True) as trace:
            names = chain(cell.row(within_rounding), cell.scope.names(within_rounding))
            met = is_true(when, cell.names(within_rounding) if reads_let else names, NUMERIC)
        if met and not turned:
            return cell
        if met or number == MAX_CASES:
            tested = topological_order([side for sides in trace.conditions for side in sides])
            return replace(cell, open_on=tuple(tested))
        cases += trace.alternatives(MAX_CASES)
    return None


def cells_of(scope: Scope, claim: BaseClaim) -> Iterator[ClaimRow]:
    """The claim on each row that it covers."""
    table, when = getattr(claim, "for_each", None), getattr(claim, "when", None)
    cells = (
        ClaimRow(scope, claim, key) for key in (scope.spec.tables[table].keys if table else [""])
    )
    found = False
    for cell in cells:
        if kept := _filtered(cell, when) if when else cell:
            found = True
            yield kept
    if not found:
        raise FormulaError(f'no row meets "{when and when.text}", so nothing would be checked')
