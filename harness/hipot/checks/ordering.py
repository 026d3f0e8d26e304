"""Claims that one model beats others in a re-run."""

import itertools
from collections.abc import Iterator
from functools import partial

from hipot.checks.cells import Cell
from hipot.checks.scores import Attempt, Scores, Wanted, decide, row_names, wanted_by
from hipot.checks.significance import contrast
from hipot.results import Graded
from hipot.spec.scope import Scope
from hipot.spec.score_claims import OrderingClaim


def _attempt(scores: Scores, low: Wanted, high: Wanted, variant: str | None) -> Attempt | None:
    first, second = scores.repeats(low, variant), scores.repeats(high, variant)
    if not (first and second):
        return None
    used = first + second
    if (found := contrast(first, second)) is None:
        return Attempt(
            "untestable", used, {"detail": "The scores are undefined or do not pair up."}
        )
    test = "" if found.p is None else f", p = {found.p:.2g}"
    fields = {
        "computed": f"{found.first:.4g} against {found.second:.4g}",
        "detail": f"{'A tie: l' if found.tie else 'L'}ower in {found.wins} of {found.pairs}{test}.",
    }
    if found.tie:
        return Attempt("near", used, fields, tie=True)
    return Attempt("holds" if found.lower else "fails", used, fields)


def grade_ordering(scope: Scope, claim: OrderingClaim, scores: Scores) -> Iterator[Graded]:
    cell = Cell(scope, claim)
    shared = wanted_by(row_names(cell), claim.scores)
    for low, high, metric in itertools.product(claim.lowest, claim.below, claim.metrics or [""]):
        wanted = shared | ({"metric": metric} if metric else {})
        sides = [wanted | {claim.by: name} for name in (low, high)]
        parts = [part for part in (low if len(claim.lowest) > 1 else "", high, metric) if part]
        yield decide(
            cell,
            partial(_attempt, scores, sides[0], sides[1]),
            partial(scores.why_missing, sides),
            *parts,
            cell=", ".join(scores.label(part) for part in parts),
            printed=f"{scores.label(low)} < {scores.label(high)}",
        )
