"""Claims that are formulas over named scores."""

import ast
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hipot.checks.cells import SIGNS, Cell, cells_of
from hipot.checks.decision import Attempt, Judge, Outcome
from hipot.checks.matching import TOLERANCE
from hipot.checks.readings import Readings, read
from hipot.checks.rerun import ELSEWHERE
from hipot.checks.scores import Scores, Variant, evidence_of, replaced_by, row_names, wanted_by
from hipot.checks.significance import LEVEL
from hipot.formula.evaluate import Names, evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.records import INDIRECT
from hipot.results import Graded
from hipot.rounding.relations import Judgement
from hipot.spec.scope import Scope, central
from hipot.spec.score_claims import MeasuredClaim


def _shown(
    cell: Cell, claim: MeasuredClaim, judgement: Judgement, values: Names, measures: set[str]
) -> dict[str, Any]:
    """Whichever side reads a score shows as computed, and only the other as printed."""
    for name, formula in claim.let.items():
        measures = measures | ({name} if measures.intersection(formula.names) else set())

    def measured(side: ast.expr) -> bool:
        return not measures.isdisjoint(Formula.of(side).names)

    def text(*sides: ast.expr) -> list[str]:
        return [f"{judgement.value_of(side, cell.names(central, values)):.4g}" for side in sides]

    if measured(judgement.left) and measured(judgement.right):
        return {"computed": " against ".join(text(judgement.left, judgement.right))}
    if measured(judgement.left):
        judgement = judgement.mirrored()
    fields = cell.shown(judgement)
    if not Formula.of(judgement.left).names and not isinstance(judgement.op, ast.Eq):
        limit = f"{SIGNS[type(judgement.mirrored().op)]} {fields['printed']}"
        fields |= {"printed": limit, "printed_interval": None}  # Our limit, not a printed number.
    match claim.check.tree:
        case ast.Compare(low, [_, _], [middle, high]) if not measured(middle):
            fields |= {"computed": " to ".join(text(low, high)), "interval": None}
    return fields


def _equations(claim: MeasuredClaim) -> list[tuple[ast.expr, ast.expr]]:
    return [(left, right) for left, op, right in claim.check.relations() if isinstance(op, ast.Eq)]


def _reads_a_printed_figure(cell: Cell, claim: MeasuredClaim) -> bool:
    """By name, or written out as in `10 == modes`. A limit such as `share > 0.5` is ours."""
    spec, row = cell.scope.spec, cell.row(central)
    printed = {*spec.tables, *spec.numbers, *(n for n in row if not isinstance(row[n], str))}
    sides = (side for equation in _equations(claim) for side in equation)
    return not (printed - {*claim.scores, *claim.let}).isdisjoint(cell.free_names()) or any(
        isinstance(side, ast.Constant) and side.value != 0 for side in sides
    )


def _unsettled_over(cell: Cell, claim: MeasuredClaim, readings: Readings, replaced: Names) -> str:
    """The seeds or cases, if another draw of them could well turn an inequality round."""
    if _equations(claim) or (field := readings.field("case", "seed")) is None:
        return ""

    def is_met(values: Names) -> bool:
        names = cell.names(central, {**replaced, **values})
        return bool(np.all(evaluate(claim.check, names, NUMERIC)))

    met = is_met(readings.values)
    turned = np.mean([is_met(values) != met for values in readings.resampled(field)])
    return f"{len(readings.units(field))} {field}s" if turned > LEVEL / 2 else ""


def _too_close(cell: Cell, judgement: Judgement, readings: Readings, values: Names) -> bool:
    """Two single measurements of other data, which another sample could well put the other way."""
    sides = (judgement.left, judgement.right)
    if readings.field("case", "seed") or not all(Formula.of(side).names for side in sides):
        return False
    left, right = (judgement.value_of(side, cell.names(central, values)) for side in sides)
    return bool(0 < abs(left - right) <= TOLERANCE * max(abs(left), abs(right)))


def _attempt(
    cell: Cell, claim: MeasuredClaim, scores: Scores, variant: Variant | None
) -> Attempt | None:
    replaced = replaced_by(variant)
    if (readings := read(claim.scores, row_names(cell, replaced), scores, variant)) is None:
        return None
    values = replaced | readings.values
    judgement = cell.judge(claim.check, values)
    outcome: Outcome = judgement.outcome
    detail = f"Measured {', '.join(f'{n} = {v:.5g}' for n, v in readings.values.items())}."
    elsewhere = evidence_of(readings.scores) in INDIRECT
    if elsewhere and _reads_a_printed_figure(cell, claim):
        outcome, detail = "untestable", f"{detail} {ELSEWHERE}"
    elif outcome == "untestable":
        detail += " A value is undefined."
    elif elsewhere and not _equations(claim) and _too_close(cell, judgement, readings, values):
        outcome, detail = "tie", f"{detail} One sample cannot settle so small a gap."
    elif over := _unsettled_over(cell, claim, readings, replaced):
        outcome, detail = "tie", f"{detail} Its {over} do not settle it."
    shown = _shown(cell, claim, judgement, values, set(readings.values))
    return Attempt(outcome, readings.scores, shown | {"detail": detail})


def grade_measured(scope: Scope, claim: MeasuredClaim, judge: Judge) -> Iterator[Graded]:
    for cell in cells_of(scope, claim):
        wanted = [wanted_by(row_names(cell), selector) for selector in claim.scores.values()]
        attempt = partial(_attempt, cell, claim, judge.scores)
        yield judge.decide(cell, attempt, wanted, check=claim.check.text)
