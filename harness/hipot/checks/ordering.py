"""Claims that one model scores lower, higher or better than others in a re-run."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hipot.checks.cells import Cell, Shown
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
from hipot.reasons import CountReason, PlainReason, Reason
from hipot.records import Score
from hipot.results import Graded, Ordering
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


def _unmeasured(test: Contrast, scores: list[Score]) -> Reason | None:
    """Why the noise is unknown, if it is. Only on the paper's data is one test set the whole."""
    if test.unit == "seeds" and evidence_of(scores) != "paper-data":
        return PlainReason(kind="one-test-set")
    if test.p is None and any(score.seed is not None for score in scores):
        return PlainReason(kind="one-run")
    return None


def _test_reasons(test: Contrast, scores: list[Score], *, lower: bool) -> Iterator[Reason]:
    """Report how often the first side led, and the p-value, if there was a test."""
    if test.p is None:
        return
    yield CountReason(
        kind="lower-in" if lower else "higher-in",
        among=test.wins if lower else test.losses,
        count=test.count,
        unit=test.unit,
        p_value=test.p,
    )
    if test.unit == "stretches" and len({score.seed for score in scores} - {None}) == 1:
        yield PlainReason(kind="one-seed")


def _attempt_ordering(
    cell: Cell,
    claim: OrderingClaim,
    scores: Scores,
    comparison: Comparison,
    claimed: Shown,
    variant: Variant | None,
) -> Attempt | None:
    first, second = (
        scores.repeats(side, variant, over=UNITS)
        for side in sides(cell, claim, comparison, variant)
    )
    if not (first and second):
        return None
    used, lower = first + second, _should_be_lower(claim, first[0])
    if (test := contrast(first, second)) is None:
        return Attempt("untestable", used, [PlainReason(kind="unpaired")], claimed)
    assert claimed.ordering
    shown = replace(
        claimed,
        computed=f"{test.first:.4g} against {test.second:.4g}",
        ordering=claimed.ordering.model_copy(update={"values": (test.first, test.second)}),
    )
    if unmeasured := _unmeasured(test, used):
        return Attempt("tie", used, [unmeasured], shown)
    reasons = list(_test_reasons(test, used, lower=lower))
    if test.tie:
        return Attempt("tie", used, reasons, shown)
    return Attempt("holds" if test.lower == lower else "fails", used, reasons, shown)


def grade_ordering(scope: Scope, claim: OrderingClaim, judge: Judge) -> Iterator[Graded]:
    """Test each leader against each rival, in each metric."""
    cell, label = Cell(scope, claim), judge.scores.label
    for comparison in comparisons(claim):
        leader, rival, metric = comparison
        parts = [part for part in (leader if len(claim.leaders) > 1 else "", rival, metric) if part]
        twins = [name for name in claim.metrics if SAME_TEST.get(name) == metric]
        metrics = (metric, *twins) if metric else ()
        claimed = Shown(
            cell=" and ".join([", ".join(map(label, parts)), *twins]),
            printed=f"{label(leader)} {_SIGNS[claim.way]} {label(rival)}",
            relation="ordering",
            ordering=Ordering(first=label(leader), second=label(rival), metrics=metrics),
        )
        yield judge.decide(
            cell,
            partial(_attempt_ordering, cell, claim, judge.scores, comparison, claimed),
            sides(cell, claim, comparison),
            *parts,
            if_open="tie",
            if_absent=claimed,
        )


def wanted_by_ordering(scope: Scope, claim: OrderingClaim) -> Iterator[list[Wanted]]:
    """List the scores that each side of each comparison asks for."""
    for comparison in comparisons(claim):
        yield from ([side] for side in sides(Cell(scope, claim), claim, comparison))
