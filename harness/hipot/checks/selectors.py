"""Refuses a selector that no experiment can answer. It would silence its claim or finding."""

from collections.abc import Iterator, Sequence

from hipot.checks.cells import Cell, cells_of
from hipot.checks.ordering import UNITS, comparisons, sides
from hipot.checks.printed import variant_name
from hipot.checks.protocols import targets_of
from hipot.checks.scores import Scores, Wanted, row_names, unmixed, wanted_by
from hipot.errors import suggestion
from hipot.formula.syntax import FormulaError
from hipot.spec.scope import Scope, central
from hipot.spec.score_claims import FIELDS, Finding, MeasuredClaim, OrderingClaim, RerunClaim
from hipot.spec.statement import Statement


def _asked(scope: Scope, claim: Statement | Finding) -> Iterator[Sequence[Wanted]]:
    """What each selector asks for, row by row."""
    if isinstance(claim, Finding):
        yield from ([wanted_by(scope.names(central), one)] for one in claim.scores.values())
    elif isinstance(claim, OrderingClaim):
        for comparison in comparisons(claim):
            yield from ([side] for side in sides(Cell(scope, claim), claim, comparison))
    elif isinstance(claim, MeasuredClaim):
        rows = [row_names(cell) for cell in cells_of(scope, claim)]
        yield from ([wanted_by(names, one) for names in rows] for one in claim.scores.values())
    elif isinstance(claim, RerunClaim):
        targets = list(targets_of(scope, claim))
        for column in claim.columns:
            yield [target.wanted() for target in targets if target.column == column]


def check_selectors(scope: Scope, claim: Statement | Finding, scores: Scores) -> None:
    """A table may have rows that nothing re-runs, but each selector must serve one row."""
    spec, written = scope.spec, scope.spec.written("assumptions")
    variants = [
        variant_name(name, value)
        for experiment in spec.experiments.values()
        for name in experiment.vary
        for value in written[name].get("alternatives", ())
    ]
    for rows in _asked(scope, claim):
        for variant in {wanted.get("variant") for wanted in rows} - {None, *variants}:
            hint = suggestion(str(variant), variants)
            raise FormulaError(f'no experiment has the variant "{variant}" in its "vary".{hint}')
        if all(map(scores.unplanned, rows)):
            # The row that got furthest is the one that the selector was written for.
            problems = filter(None, map(scores.unplanned, rows))
            raise FormulaError(max(problems, key=lambda problem: FIELDS.index(problem[0]))[1])
        for wanted in rows if isinstance(claim, RerunClaim | OrderingClaim) else ():
            unmixed(
                scores.offered(wanted), UNITS if isinstance(claim, OrderingClaim) else ("case",)
            )
