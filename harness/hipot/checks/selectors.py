"""Refuses a selector that no experiment can answer. It would silence its claim or finding."""

from collections.abc import Iterable, Sequence

from hipot.checks.kinds import ON_SCORES
from hipot.checks.scores import Scores, Wanted, unmixed, wanted_by
from hipot.checks.weighing import variant_name
from hipot.errors import suggestion
from hipot.formula.syntax import FormulaError
from hipot.spec.scope import Scope, central
from hipot.spec.score_claims import FIELDS, Finding
from hipot.spec.statement import Statement


def check_selectors(scope: Scope, claim: Statement | Finding, scores: Scores) -> None:
    """A table may have rows that nothing re-runs, but each selector must serve one row."""
    spec, written = scope.spec, scope.spec.written("assumptions")
    variants = [
        variant_name(name, value)
        for experiment in spec.experiments.values()
        for name in experiment.vary
        for value in written[name].get("alternatives", ())
    ]
    asked: Iterable[Sequence[Wanted]]
    if isinstance(claim, Finding):
        asked = ([wanted_by(scope.names(central), selector)] for selector in claim.scores.values())
        repeats_over = None
    elif check := ON_SCORES.get(type(claim)):
        asked, repeats_over = check.wanted(scope, claim), check.repeats_over
    else:
        return
    for rows in asked:
        for variant in {wanted.get("variant") for wanted in rows} - {None, *variants}:
            hint = suggestion(str(variant), variants)
            raise FormulaError(f'no experiment has the variant "{variant}" in its "vary".{hint}')
        if all(map(scores.unplanned, rows)):
            # The row that got furthest is the one that the selector was written for.
            problems = filter(None, map(scores.unplanned, rows))
            raise FormulaError(max(problems, key=lambda problem: FIELDS.index(problem[0]))[1])
        if repeats_over is not None:
            for wanted in rows:
                unmixed(scores.offered(wanted), repeats_over)
