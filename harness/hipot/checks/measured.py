"""Claims and findings that are formulas over named scores."""

import ast
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from hipot.checks.cells import SIGNS, Cell, cells_of
from hipot.checks.relations import Judgement
from hipot.checks.scores import Attempt, Scores, decide, evidence_of, reduced, row_names, wanted_by
from hipot.records import INDIRECT, Score
from hipot.results import Found, Graded
from hipot.spec.formula.evaluate import Names, chain, evaluate, with_let
from hipot.spec.formula.numeric import NUMERIC
from hipot.spec.formula.syntax import Formula
from hipot.spec.formula.template import fill
from hipot.spec.scope import Scope, central, reachable
from hipot.spec.score_claims import Finding, MeasuredClaim, Selector


def _measure(
    selectors: Mapping[str, Selector], names: Names, scores: Scores, variant: str | None = None
) -> tuple[dict[str, float], list[Score]] | None:
    """The value of each name, and the scores behind them; None if one has no score."""
    values, used = {}, []
    for name, selector in selectors.items():
        if not (found := scores.select(wanted_by(names, selector), variant)):
            return None
        values[name] = reduced(found, selector.reduce)
        used += found
    return values, used


def _shown(
    cell: Cell, claim: MeasuredClaim, judgement: Judgement, values: Mapping[str, float]
) -> dict[str, Any]:
    """Whichever side reads a score shows as computed, and only the other as printed."""
    measures = set(values)
    for name, formula in claim.let.items():
        measures |= {name} if measures.intersection(formula.names) else set()

    def measured(side: ast.expr) -> bool:
        return not measures.isdisjoint(Formula.of(side).names)

    def text(*sides: ast.expr) -> list[str]:
        return [f"{judgement.value_of(side, cell.names(central, values)):.4g}" for side in sides]

    if measured(judgement.left) and measured(judgement.right):
        return {"computed": " against ".join(text(judgement.left, judgement.right))}
    if measured(judgement.left):
        judgement = judgement.mirrored()
    fields = cell.shown(judgement, values)
    if not Formula.of(judgement.left).names and not isinstance(judgement.op, ast.Eq):
        limit = f"{SIGNS[type(judgement.mirrored().op)]} {fields['printed']}"
        fields |= {"printed": limit, "printed_interval": None}  # Our limit, not a printed number.
    match claim.check.tree:
        case ast.Compare(low, [_, _], [middle, high]) if not measured(middle):
            fields |= {"computed": " to ".join(text(low, high)), "interval": None}
    return fields


def _attempt(
    cell: Cell, claim: MeasuredClaim, scores: Scores, variant: str | None
) -> Attempt | None:
    if (measured := _measure(claim.scores, row_names(cell), scores, variant)) is None:
        return None
    values, used = measured
    judgement = cell.judge(claim.check, values)
    detail = f"Measured {', '.join(f'{n} = {v:.5g}' for n, v in values.items())}."
    return Attempt(
        judgement.outcome, used, _shown(cell, claim, judgement, values) | {"detail": detail}
    )


def grade_measured(scope: Scope, claim: MeasuredClaim, scores: Scores) -> Iterator[Graded]:
    for cell in cells_of(scope, claim):
        wanted = [wanted_by(row_names(cell), selector) for selector in claim.scores.values()]
        attempt = partial(_attempt, cell, claim, scores)
        yield decide(cell, attempt, partial(scores.why_missing, wanted), check=claim.check.text)


def find(scope: Scope, finding: Finding, scores: Scores) -> Found | None:
    """None unless its scores exist and bear it out."""
    names = scope.names(central)
    if (measured := _measure(finding.scores, names, scores)) is None:
        return None
    values, used = measured
    reads = reachable(scope.spec, [finding.when, *finding.let.values()])[1]
    printed = {*scope.spec.tables, *scope.spec.numbers}.intersection(reads) - values.keys()
    if (printed or finding.paper_data_only) and evidence_of(used) in INDIRECT:
        return None  # A score on other data says nothing against a printed number.
    names = with_let(chain(values, names), finding.let, NUMERIC)
    if finding.when and not np.all(evaluate(finding.when, names, NUMERIC)):
        return None
    return Found(
        spec=scope.spec.id,
        id=finding.id,
        title=finding.title,
        headline=finding.headline,
        summary=fill(finding.summary, names),
        evidence=evidence_of(used),
        shortened=any(score.shortened for score in used),
    )
