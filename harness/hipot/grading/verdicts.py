"""Grades the claims of one spec that need no re-run, each with the check for its kind."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from hipot.checks.cells import Cell, Checked, cells_of
from hipot.checks.equations import grade_equation
from hipot.checks.implied import explain
from hipot.checks.kinds import ON_PAPER
from hipot.errors import InputError
from hipot.formula.syntax import FormulaError
from hipot.grading.options import Options
from hipot.reasons import Reason
from hipot.results import Graded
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


def _check(scope: Scope, claim: Statement, absent: Mapping[str, Reason]) -> Iterable[Checked]:
    missing = [absent[name] for name in Cell(scope, claim).free_names() if name in absent]
    if not missing:
        return ON_PAPER[type(claim)](scope, claim)
    return (
        Checked(cell, cell.graded("not-run", "paper-data", reasons=missing[:1]))
        for cell in cells_of(scope, claim)
    )


def grade_on_paper(scope: Scope, options: Options, absent: Mapping[str, Reason]) -> list[Graded]:
    """Grade all that needs neither a property test nor a re-run.

    `absent` has the reason for each data set that is not on this machine.
    """
    spec = scope.spec
    equations: list[Graded | None] = []
    for name, equation in spec.equations.items():
        if options.selects(spec.id, name, equation.where):
            with blame(spec, "equations", name):
                equations.append(grade_equation(scope, name))
    checked: list[Checked] = []
    for index, claim in enumerate(spec.claims):
        if type(claim) in ON_PAPER and selected(spec, options, claim):
            with blame(spec, "claims", index, "check"):
                checked += _check(scope, claim, absent)
    return [*filter(None, equations), *explain(checked)]
