"""Claims that one model scores lower, higher or better than others in a re-run."""

import itertools
from collections.abc import Iterator
from functools import partial

from hipot.checks.cells import Cell
from hipot.checks.decision import Attempt, Judge
from hipot.checks.scores import (
    Scores,
    Variant,
    Wanted,
    evidence_of,
    replaced_by,
    row_names,
    wanted_by,
)
from hipot.checks.significance import SAME_TEST, Contrast, contrast
from hipot.formula.syntax import FormulaError
from hipot.records import Score
from hipot.results import Graded
from hipot.spec.scope import Scope
from hipot.spec.score_claims import OrderingClaim

UNITS = ("dataset", "case")
"""The fields in which the scores of one side may differ, besides the seed."""
_SIGNS = {"lowest": "<", "highest": ">", "best": "beats"}

Comparison = tuple[str, str, str]
"""A leader, a rival, and a metric if the claim lists any."""


def comparisons(claim: OrderingClaim) -> list[Comparison]:
    metrics = [name for name in claim.metrics if SAME_TEST.get(name) not in claim.metrics]
    return list(itertools.product(claim.leaders, claim.rivals, metrics or [""]))


def sides(
    cell: Cell, claim: OrderingClaim, comparison: Comparison, variant: Variant | None = None
) -> list[Wanted]:
    *names, metric = comparison
    shared = wanted_by(row_names(cell, replaced_by(variant)), claim.scores)
    return [shared | ({"metric": metric} if metric else {}) | {claim.by: name} for name in names]


def _should_be_lower(claim: OrderingClaim, score: Score) -> bool:
    if claim.way == "best" and score.better is None:
        raise FormulaError(f'no value of {score.metric} is "best"; write "lowest" or "highest"')
    return score.better == "lower" if claim.way == "best" else claim.way == "lowest"


def _unmeasured(found: Contrast, scores: list[Score]) -> str:
    """Why the noise is unknown, if it is. Only on the paper's data is one test set the whole."""
    if found.unit == "seeds" and evidence_of(scores) != "paper-data":
        return "Runs on one test set of other data cannot show how another would fall."
    if found.p is None and any(score.seed is not None for score in scores):
        return "One run cannot show how another seed would fall."
    return ""


def _attempt(
    cell: Cell,
    claim: OrderingClaim,
    scores: Scores,
    comparison: Comparison,
    variant: Variant | None,
) -> Attempt | None:
    first, second = (
        scores.repeats(side, variant, over=UNITS)
        for side in sides(cell, claim, comparison, variant)
    )
    if not (first and second):
        return None
    used, lower = first + second, _should_be_lower(claim, first[0])
    if (found := contrast(first, second)) is None:
        return Attempt(
            "untestable", used, {"detail": "The scores are undefined or do not pair up."}
        )
    detail = unmeasured = _unmeasured(found, used)
    if found.p is not None and not unmeasured:
        side = f"Lower in {found.wins}" if lower else f"Higher in {found.losses}"
        detail = f"{side} of {found.count} {found.unit}, p = {found.p:.2g}."
        detail += " One seed was run." * (found.unit == "stretches" and _one_seed(used))
    fields = {"computed": f"{found.first:.4g} against {found.second:.4g}", "detail": detail}
    if found.tie or unmeasured:
        return Attempt("tie", used, fields)
    return Attempt("holds" if found.lower == lower else "fails", used, fields)


def _one_seed(scores: list[Score]) -> bool:
    return len({score.seed for score in scores} - {None}) == 1


def grade_ordering(scope: Scope, claim: OrderingClaim, judge: Judge) -> Iterator[Graded]:
    cell, label = Cell(scope, claim), judge.scores.label
    for comparison in comparisons(claim):
        leader, rival, metric = comparison
        parts = [part for part in (leader if len(claim.leaders) > 1 else "", rival, metric) if part]
        twins = [name for name in claim.metrics if SAME_TEST.get(name) == metric]
        yield judge.decide(
            cell,
            partial(_attempt, cell, claim, judge.scores, comparison),
            sides(cell, claim, comparison),
            *parts,
            cell=" and ".join([", ".join(map(label, parts)), *twins]),
            printed=f"{label(leader)} {_SIGNS[claim.way]} {label(rival)}",
        )
