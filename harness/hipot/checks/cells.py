"""A claim applied to one row of its table, and what the verdict on it shows."""

import ast
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hipot.checks.relations import Judgement, judge
from hipot.records import Evidence
from hipot.results import Graded, Verdict
from hipot.spec.fields import slug
from hipot.spec.formula.evaluate import Names, chain, is_true, with_let
from hipot.spec.formula.numeric import NUMERIC
from hipot.spec.formula.syntax import Formula, FormulaError
from hipot.spec.scope import Scope, View, as_text, central, reachable, rounded
from hipot.spec.statement import Statement

SIGNS = {ast.Lt: "below", ast.LtE: "at most", ast.Gt: "above", ast.GtE: "at least"}


def number(value: Any) -> float | str | None:
    """A computed value in a form that JSON can hold."""
    if value is None or isinstance(value, str):
        return value and str(value)
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class Cell:
    """`key` names the row, and is empty for a claim that has no table."""

    scope: Scope
    claim: Statement
    key: str = ""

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
        replaced = replaced or {}
        names = chain(replaced, self.row(view), self.scope.names(view, replaced))
        let = {name: formula for name, formula in self.let.items() if name not in replaced}
        return with_let(names, let, NUMERIC)

    def judge(self, check: Formula, replaced: Names | None = None) -> Judgement:
        return judge(check, self.names(rounded, replaced), self.tolerance)

    def free_names(self) -> list[str]:
        """All that its formulas read, through definitions and equations."""
        formulas = [getattr(self.claim, key, None) for key in ("check", "meant")]
        return reachable(self.scope.spec, [*formulas, *self.let.values()])[1]

    def assumptions(self) -> list[str]:
        used = [name for name in self.free_names() if name in self.scope.spec.assumptions]
        return list(dict.fromkeys([*used, *self.claim.rests_on]))

    def graded(self, verdict: Verdict, evidence: Evidence, *parts: str, **fields: Any) -> Graded:
        """`parts` follow the row in the id, such as a column's name."""
        claim, spec = self.claim, self.scope.spec
        label = [self.key] if self.table else []
        if self.table and self.key.isdigit():
            table = spec.tables[self.table]
            name = table.columns[0]
            label = [f"{name if table.named and len(name) > 2 else 'row'} {self.key}"]
        titles = spec.tables[self.table].titles if self.wide else {}
        path = [slug(part) for part in ([self.key] if self.table else []) + list(parts)]
        defaults = {
            "where": claim.where,
            "cell": ", ".join([*label, *(titles.get(part, part) for part in parts)]),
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

    def shown(self, judgement: Judgement, replaced: Names | None = None) -> dict[str, Any]:
        """The fields that set the printed side of a comparison beside the computed one."""
        names = self.names(central, replaced)
        left, right = judgement.left, judgement.right
        printed, computed = self._text(judgement, left), number(judgement.value_of(right, names))
        if printed is None:
            value = number(judgement.value_of(left, names))
            printed = f"{value:.6g}" if isinstance(value, float) else value
        sign = SIGNS.get(type(judgement.op))
        return {
            "printed": printed or None,
            "computed": computed,
            "interval": judgement.right_ends,
            "printed_interval": judgement.left_ends,
            "detail": f"Should be {sign} {ast.unparse(right)}." if sign else "",
        }

    def _text(self, judgement: Judgement, side: ast.expr) -> str | None:
        """The digits as printed, if this side is a printed cell."""
        if isinstance(side, ast.Name) and side.id in self.let:
            return self._text(judgement, self.let[side.id].tree)
        if not isinstance(side, ast.Name | ast.Attribute | ast.Subscript):
            return None
        try:
            text = judgement.value_of(side, chain(self.row(as_text), self.scope.names(as_text)))
        except FormulaError:  # Its index does arithmetic, or it is a score.
            return None
        return str(text) if isinstance(text, str) else None


def cells_of(scope: Scope, claim: Statement) -> Iterator[Cell]:
    """The claim on each row that it covers."""
    table, when = getattr(claim, "for_each", None), getattr(claim, "when", None)
    keys = scope.spec.tables[table].keys if table else [""]
    found = False
    for key in keys:
        names = chain(scope.row(table, key, central), scope.names(central))
        if when is None or is_true(when, names, NUMERIC):
            found = True
            yield Cell(scope, claim, key)
    if not found:
        raise FormulaError(f'no row meets "{when and when.text}", so nothing would be checked')
