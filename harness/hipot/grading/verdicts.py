"""Grades the claims of one spec that need no re-run, each with the check for its kind."""

from collections.abc import Iterator
from contextlib import contextmanager

from hipot.checks.cells import Cell
from hipot.checks.equations import grade_equation
from hipot.checks.implied import explain
from hipot.checks.printed import grade_printed
from hipot.checks.unique import grade_unique
from hipot.errors import InputError
from hipot.formula.syntax import FormulaError
from hipot.grading.options import Options
from hipot.results import Graded
from hipot.spec.claims import PrintedClaim, UniqueClaim, UntestableClaim
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope
from hipot.spec.score_claims import Finding, selectors
from hipot.spec.statement import Statement


@contextmanager
def blame(spec: Spec, *path: str | int) -> Iterator[None]:
    """A formula that makes no sense is a fault of the spec, never of the paper."""
    try:
        yield
    except FormulaError as error:
        message = str(error)
        raise InputError(
            f"{spec.place(*error.path or path)}: {message}{'.' * message[-1].isalnum()}"
        ) from None


def labels(claim: Statement | Finding) -> list[str]:
    """What `--only` may call a claim, apart from its id: its place and its experiments."""
    return [getattr(claim, "where", ""), *(s.experiment or "" for s in selectors(claim))]


def selected(spec: Spec, options: Options, claim: Statement | Finding) -> bool:
    return options.selects(spec.id, claim.id, *labels(claim))


def grade_on_paper(scope: Scope, options: Options, absent: dict[str, str]) -> list[Graded]:
    """All that needs neither a property test nor a re-run."""
    spec, graded, printed = scope.spec, [], []
    for name, equation in spec.equations.items():
        with blame(spec, "equations", name):
            if options.selects(spec.id, name, equation.where) and (
                one := grade_equation(scope, name)
            ):
                graded.append(one)
    for index, claim in enumerate(spec.claims):
        if not selected(spec, options, claim):
            continue
        with blame(spec, "claims", index, "check"):
            if isinstance(claim, PrintedClaim):
                printed += grade_printed(scope, claim, absent)
            elif isinstance(claim, UniqueClaim):
                graded += grade_unique(scope, claim)
            elif isinstance(claim, UntestableClaim):
                fields = {"printed": claim.printed, "detail": f"Needs {claim.needs}."}
                graded.append(Cell(scope, claim).graded("untestable", "printed", **fields))
    return graded + explain(printed)
