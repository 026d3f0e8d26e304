"""Grades every claim of one spec with the check for its kind."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from hipot.checks.cells import Cell
from hipot.checks.equations import grade_equation
from hipot.checks.implied import explain
from hipot.checks.measured import find, grade_measured
from hipot.checks.ordering import grade_ordering
from hipot.checks.printed import grade_printed
from hipot.checks.rerun import grade_rerun, rerun_figure
from hipot.checks.scores import Scores
from hipot.checks.unique import grade_unique
from hipot.errors import InputError
from hipot.grading.options import Options
from hipot.records import Figure
from hipot.results import Found, Graded
from hipot.spec.claims import PrintedClaim, UniqueClaim, UntestableClaim
from hipot.spec.formula.syntax import FormulaError
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope
from hipot.spec.score_claims import Finding, RerunClaim, selectors
from hipot.spec.statement import Statement

_ON_SCORES: dict[str, Callable[[Scope, Any, Scores], Iterable[Graded]]] = {
    "rerun": grade_rerun,
    "ordering": grade_ordering,
    "measured": grade_measured,
}


@contextmanager
def _blame(spec: Spec, *path: str | int) -> Iterator[None]:
    """A formula that makes no sense is a fault of the spec, never of the paper."""
    try:
        yield
    except FormulaError as error:
        message = str(error)
        raise InputError(f"{spec.place(*path)}: {message}{'.' * message[-1].isalnum()}") from None


def labels(claim: Statement | Finding) -> list[str]:
    """What `--only` may call a claim, apart from its id: its place and its experiments."""
    return [getattr(claim, "where", ""), *(s.experiment or "" for s in selectors(claim))]


def selected(spec: Spec, options: Options, claim: Statement | Finding) -> bool:
    return options.selects(spec.id, claim.id, *labels(claim))


def grade_on_paper(scope: Scope, options: Options, absent: dict[str, str]) -> list[Graded]:
    """All that needs neither a property test nor a re-run."""
    spec, graded, printed = scope.spec, [], []
    for name, equation in spec.equations.items():
        with _blame(spec, "equations", name):
            if options.selects(spec.id, name, equation.where) and (
                one := grade_equation(scope, name)
            ):
                graded.append(one)
    for index, claim in enumerate(spec.claims):
        if not selected(spec, options, claim):
            continue
        with _blame(spec, "claims", index, "check"):
            if isinstance(claim, PrintedClaim):
                printed += grade_printed(scope, claim, absent)
            elif isinstance(claim, UniqueClaim):
                graded += grade_unique(scope, claim)
            elif isinstance(claim, UntestableClaim):
                fields = {"printed": claim.printed, "detail": f"Needs {claim.needs}."}
                graded.append(Cell(scope, claim).graded("untestable", "printed", **fields))
    return graded + explain(printed)


def grade_on_scores(
    scope: Scope, options: Options, scores: Scores
) -> tuple[list[Graded], list[Found], list[Figure]]:
    spec = scope.spec
    graded: list[Graded] = []
    figures, findings = [], []
    for index, claim in enumerate(spec.claims):
        if claim.kind in _ON_SCORES and selected(spec, options, claim):
            with _blame(spec, "claims", index):
                graded += _ON_SCORES[claim.kind](scope, claim, scores)
                if isinstance(claim, RerunClaim):
                    figures.append(rerun_figure(scope, claim, scores))
    for index, finding in enumerate(spec.findings):
        with _blame(spec, "findings", index):
            findings.append(
                find(scope, finding, scores) if selected(spec, options, finding) else None
            )
    return graded, list(filter(None, findings)), list(filter(None, figures))
