"""Claims that are formulas over named scores."""

import ast
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from hipot.checks.cells import RELATIONS, Cell, Shown, cells_of
from hipot.checks.decision import Attempt, AttemptOutcome, Judge
from hipot.checks.matching import TOLERANCE
from hipot.checks.readings import Readings, derived_from, read
from hipot.checks.scores import (
    Scores,
    Variant,
    Wanted,
    evidence_of,
    replaced_by,
    row_names,
    wanted_by,
)
from hipot.checks.significance import LEVEL
from hipot.formula.evaluate import Names, evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.reasons import CountReason, MeasuredReason, PlainReason, Reason
from hipot.records import INDIRECT
from hipot.results import Graded
from hipot.rounding.relations import Judgement
from hipot.spec.scope import Scope, central
from hipot.spec.score_claims import MeasuredClaim


def _shown(
    cell: Cell, claim: MeasuredClaim, judgement: Judgement, values: Names, measures: set[str]
) -> Shown:
    """Whichever side reads a score shows as computed, and only the other as printed."""
    measures = derived_from(measures, claim.let)

    def measured(side: ast.expr) -> bool:
        return not measures.isdisjoint(Formula.of(side).names)

    def text(*sides: ast.expr) -> list[str]:
        return [f"{judgement.value_of(side, cell.names(central, values)):.4g}" for side in sides]

    if measured(judgement.left) and measured(judgement.right):
        both = " against ".join(text(judgement.left, judgement.right))
        return Shown(
            computed=both, relation="equal" if isinstance(judgement.op, ast.Eq) else "ordering"
        )
    if measured(judgement.left):
        judgement = judgement.mirrored()
    shown = cell.shown(judgement)
    if not Formula.of(judgement.left).names and not isinstance(judgement.op, ast.Eq):
        limit = f"{RELATIONS[type(judgement.mirrored().op)]} {shown.printed}"
        shown = replace(shown, printed=limit, printed_interval=None, relation="limit")
    match claim.check.tree:
        case ast.Compare(low, [_, _], [middle, high]) if not measured(middle):
            ends = " to ".join(text(low, high))
            shown = replace(
                shown,
                computed=ends,
                interval=None,
                relation="limit" if shown.relation == "limit" else "between",
            )
    return shown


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


def _unsettled(
    cell: Cell, claim: MeasuredClaim, readings: Readings, replaced: Names
) -> Reason | None:
    """Name the seeds or cases, if another draw of them could well turn an inequality round."""
    if _equations(claim) or (field := readings.field("case", "seed")) is None:
        return None

    def is_met(values: Names) -> bool:
        names = cell.names(central, {**replaced, **values})
        return bool(np.all(evaluate(claim.check, names, NUMERIC)))

    met = is_met(readings.values)
    turned = np.mean([is_met(values) != met for values in readings.resampled(field)])
    if turned <= LEVEL / 2:
        return None
    return CountReason(kind="unsettled", count=len(readings.units(field)), unit=f"{field}s")


def _too_close(cell: Cell, judgement: Judgement, readings: Readings, values: Names) -> bool:
    """Two single measurements of other data, which another sample could well put the other way."""
    sides = (judgement.left, judgement.right)
    if readings.field("case", "seed") or not all(Formula.of(side).names for side in sides):
        return False
    left, right = (judgement.value_of(side, cell.names(central, values)) for side in sides)
    return bool(0 < abs(left - right) <= TOLERANCE * max(abs(left), abs(right)))


def _attempt_measured(
    cell: Cell, claim: MeasuredClaim, scores: Scores, variant: Variant | None
) -> Attempt | None:
    replaced = replaced_by(variant)
    if (readings := read(claim.scores, row_names(cell, replaced), scores, variant)) is None:
        return None
    values = replaced | readings.values
    judgement = cell.judge(claim.check, values)
    outcome: AttemptOutcome = judgement.outcome
    doubt: Reason | None
    elsewhere = evidence_of(readings.scores) in INDIRECT
    if elsewhere and _reads_a_printed_figure(cell, claim):
        outcome, doubt = "untestable", PlainReason(kind="other-data")
    elif outcome == "untestable":
        doubt = PlainReason(kind="undefined-score")
    elif elsewhere and not _equations(claim) and _too_close(cell, judgement, readings, values):
        outcome, doubt = "tie", PlainReason(kind="gap-too-small")
    elif doubt := _unsettled(cell, claim, readings, replaced):
        outcome = "tie"
    measurements = tuple(
        (name, value if math.isfinite(value) else None) for name, value in readings.values.items()
    )
    reasons = list(filter(None, [MeasuredReason(values=measurements), doubt]))
    shown = _shown(cell, claim, judgement, values, set(readings.values))
    return Attempt(outcome, readings.scores, reasons, shown)


def grade_measured(scope: Scope, claim: MeasuredClaim, judge: Judge) -> Iterator[Graded]:
    """Grade the claim on each row that it covers."""
    for cell in cells_of(scope, claim):
        wanted = [wanted_by(row_names(cell), selector) for selector in claim.scores.values()]
        attempt = partial(_attempt_measured, cell, claim, judge.scores)
        yield judge.decide(cell, attempt, wanted, if_open="untestable")


def wanted_by_measured(scope: Scope, claim: MeasuredClaim) -> Iterator[list[Wanted]]:
    """For each named score of the claim, list what its rows ask for."""
    rows = [row_names(cell) for cell in cells_of(scope, claim)]
    for selector in claim.scores.values():
        yield [wanted_by(names, selector) for names in rows]
