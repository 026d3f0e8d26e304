"""A claim applied to one row of its table, and the record of the verdict on it.

A claim with `for_each` stands for one statement about each row. `claim_rows` lists them as
`ClaimRow`s, leaving out the rows that the claim's `when` excludes. A `ClaimRow` supplies the values
that the claim's formulas read, and `ClaimRow.graded` makes the `Graded` record that every kind of
claim ends in.

A *view* is a way to read printed numbers: `within_rounding`, at `face_value`, or `as_text`.
"""

import ast
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from hipot.formula.arrays import as_printed
from hipot.formula.evaluate import Names, chain, is_true, with_let
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula, FormulaError, names_in
from hipot.formula.terms import RoundedTerm, printed_as, topological_order, tracing
from hipot.printed.numbers import plain_text
from hipot.reasons import Reason
from hipot.records import Evidence
from hipot.results import Alternative, Graded, Ordering, Relation, Verdict
from hipot.rounding.relations import MAX_BRANCHES, Judgement, judge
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


def json_value(value: object) -> float | str | None:
    """Convert a computed value to what JSON can hold: text, a finite float, or else None."""
    if value is None or isinstance(value, str):
        return value and str(value)
    value = float(as_printed(value))
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Shown:
    """The printed and computed values that a verdict reports, named as in `results.Graded`."""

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
    """A claim as it applies to one row of its table, or as a whole if it has no table."""

    scope: Scope
    claim: BaseClaim
    key: str = ""
    """The name of the row. It is empty for a claim that has no table."""
    filter_terms: tuple[RoundedTerm, ...] | None = None
    """The numbers that the claim's `when` tests, if only rounding or a blank keeps the row in."""

    @property
    def table(self) -> str | None:
        """The name of the table over whose rows the claim runs, if it has one."""
        return getattr(self.claim, "for_each", None)

    @property
    def wide(self) -> bool:
        """Whether the claim's table repeats its columns for several groups, such as models."""
        return bool(self.table and self.scope.spec.tables[self.table].groups)

    @property
    def let(self) -> Mapping[str, Formula]:
        """The formulas that the claim defines for its own use, by name."""
        return getattr(self.claim, "let", {})

    @property
    def tolerance(self) -> float:
        """The relative miss that still counts as `near`: the claim's own, or else the spec's."""
        return self.scope.spec.tolerance if self.claim.tolerance is None else self.claim.tolerance

    def cells(self, view: View) -> Names:
        """Return the row's cells by column, read in the given view; none if there is no table."""
        return self.scope.row(self.table, self.key, view)

    def names(self, view: View, replaced: Names | None = None) -> Names:
        """Return every value that the claim's formulas can read: definitions, cells and the spec's.

        The values in `replaced` override any of the same name.
        """
        names = chain(self.cells(view), self.scope.names(view, replaced))
        if not replaced:
            return with_let(names, self.let, NUMERIC)
        names = chain(replaced, names)
        let = {name: formula for name, formula in self.let.items() if name not in replaced}
        return with_let(names, let, NUMERIC)

    def judge(
        self, check: Formula, replaced: Names | None = None, *, fully: bool = True
    ) -> Judgement:
        """Decide whether a check can hold on this row, within the rounding of its numbers.

        The values in `replaced` override any of the same name. Unless it is judged `fully`, which
        is slower, any outcome but `holds` says only that it was not shown to hold.
        """
        tolerance = self.tolerance if fully else None
        return judge(
            check, lambda: self.names(within_rounding, replaced), tolerance, self.scope.workspace
        )

    def free_names(self) -> list[str]:
        """List the names that the claim's formulas read, directly or through equations."""
        checks = (getattr(self.claim, field, None) for field in ("check", "meant"))
        formulas = (*checks, *self.let.values())
        return self.scope.once(
            ("reads", formulas), lambda: equations_and_names_used(self.scope.spec, formulas)[1]
        )

    def assumptions(self) -> list[str]:
        """List the assumptions that the claim's formulas read, and those in its `rests_on`."""
        used = [name for name in self.free_names() if name in self.scope.spec.assumptions]
        return list(dict.fromkeys([*used, *self.claim.rests_on]))

    def label(self, *parts: str) -> str:
        """Name the row as a reader would, followed by these columns: "ETTh1, 96, MAE"."""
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
        """Return the right side of a judged comparison for the results; None for a bare test."""
        return None if judgement.is_bare_test else json_value(judgement.sides[1])

    def shown(self, judgement: Judgement) -> Shown:
        """Return the printed and the computed side of a judged comparison, with their intervals."""
        side, reason = judgement.sides[0], judgement.reason
        if judgement.is_bare_test:
            cells = (self.cells(within_rounding).get(name) for name in names_in(judgement.left))
            side = side if printed_as(side) else next(filter(printed_as, cells), None)
            return Shown(printed=_display_text(side))
        impossible = reason is not None and reason.kind == "impossible-input"
        known = judgement.outcome != "untestable" and not impossible
        return Shown(
            printed=_display_text(side),
            computed=self.computed(judgement),
            relation=RELATIONS[type(judgement.op)],
            interval=judgement.right_ends if known else None,
            printed_interval=judgement.left_ends if known else None,
        )


class Checked(NamedTuple):
    """A verdict that needed no re-run, with the claim and row that it is about."""

    row: ClaimRow
    graded: Graded
    miss: Judgement | None = None
    """The comparison that was missed, kept to find the inputs that the printed value implies."""


def _display_text(side: object) -> str | None:
    """Return a value as a report shows it: a cell with its printed digits, or else formatted."""
    if printed := printed_as(side):
        return plain_text(printed.text)
    value = json_value(side)
    return f"{value:.{6 if value % 1 else 12}g}" if isinstance(value, float) else value or None


def _filtered(row: ClaimRow, when: Formula) -> ClaimRow | None:
    """Return the row if any values within rounding meet the filter `when`, and otherwise None.

    If the printed values themselves do not meet it, the row comes back with its `filter_terms`.
    """
    workspace, reads_let = row.scope.workspace, not row.let.keys().isdisjoint(when.names)
    branches: list[tuple[int, ...]] = [()]
    for number, turned in enumerate(branches):  # The list grows as the branches come up.
        workspace.budget.allow_check()
        with tracing(workspace, turned, blanks_are_open=True) as trace:
            names = chain(row.cells(within_rounding), row.scope.names(within_rounding))
            met = is_true(when, row.names(within_rounding) if reads_let else names, NUMERIC)
        if met and not turned:
            return row
        if met or number == MAX_BRANCHES:
            tested = topological_order([side for sides in trace.conditions for side in sides])
            return replace(row, filter_terms=tuple(tested))
        branches += trace.alternatives(MAX_BRANCHES)
    return None


def claim_rows(scope: Scope, claim: BaseClaim) -> Iterator[ClaimRow]:
    """Yield the claim on each row of its table that meets its `when`, or once if it has no table.

    Raises `FormulaError` if the filter leaves no row, since nothing would then be checked.
    """
    table, when = getattr(claim, "for_each", None), getattr(claim, "when", None)
    any_kept = False
    for key in scope.spec.tables[table].keys if table else [""]:
        row = ClaimRow(scope, claim, key)
        if kept := _filtered(row, when) if when else row:
            any_kept = True
            yield kept
    if not any_kept:
        raise FormulaError(f'no row meets "{when and when.text}", so nothing would be checked')
