"""Grades the claims of one spec that need no re-run, each with the check for its kind.

Grades the claims and findings of one spec on the scores of its re-runs.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from hipot.checks.cells import Checked, ClaimRow, cells_of
from hipot.checks.comparisons import RerunEvidence
from hipot.checks.equations import grade_equation
from hipot.checks.findings import grade_finding
from hipot.checks.implied_inputs import explain_mismatches
from hipot.checks.kinds import ON_PAPER, ON_SCORES, check_selectors
from hipot.checks.protocols import Rerun, targets_of
from hipot.checks.scores import Scores
from hipot.errors import InputError
from hipot.experiments.engine import planned_scores
from hipot.formula.syntax import FormulaError
from hipot.grading.options import Options
from hipot.reasons import Reason
from hipot.records import FigureData, Score
from hipot.report.wording import with_caveats
from hipot.results import Graded, GradedFinding
from hipot.spec.claims import BaseClaim, Finding, RerunClaim, selectors
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope


@contextmanager
def as_spec_error(spec: Spec, *path: str | int) -> Iterator[None]:
    """A formula that makes no sense is a fault of the spec, never of the paper."""
    try:
        yield
    except FormulaError as error:
        message = str(error)
        raise InputError(
            f"{spec.place(*error.path or path)}: {message}{'.' * message[-1].isalnum()}"
        ) from None


def labels(claim: BaseClaim | Finding) -> list[str]:
    """What `--only` may call a claim, apart from its id: its place and its experiments."""
    return [getattr(claim, "where", ""), *(s.experiment or "" for s in selectors(claim))]


def selected(spec: Spec, options: Options, claim: BaseClaim | Finding) -> bool:
    return options.selects(spec.id, claim.id, *labels(claim))


def _check(scope: Scope, claim: BaseClaim, absent: Mapping[str, Reason]) -> Iterable[Checked]:
    missing = [absent[name] for name in ClaimRow(scope, claim).free_names() if name in absent]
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
            with as_spec_error(spec, "equations", name):
                equations.append(grade_equation(scope, name))
    checked: list[Checked] = []
    for index, claim in enumerate(spec.claims):
        if type(claim) in ON_PAPER and selected(spec, options, claim):
            with as_spec_error(spec, "claims", index, "check"):
                checked += _check(scope, claim, absent)
    return [*filter(None, equations), *explain_mismatches(checked)]


def _statements(spec: Spec) -> Iterator[tuple[str, int, BaseClaim | Finding]]:
    for block in ("claims", "findings"):
        yield from ((block, index, item) for index, item in enumerate(getattr(spec, block)))


def plan(scope: Scope) -> list[Score]:
    """The scores that the spec's experiments can give. A selector for any other is refused."""
    spec = scope.spec
    planned = [score for name in spec.experiments for score in planned_scores(spec, name)]
    written = {name: one["value"] for name, one in spec.written("assumptions").items()}
    if changed := {n: value for n, value in written.items() if value != spec.assumptions[n].value}:
        # A selector may name the declared horizon, which is no fault under another.
        plan(Scope(with_assumptions(spec, changed), scope.datasets))
        return planned
    scores = Scores(spec, (), {}, planned)
    for block, index, statement in _statements(spec):
        with as_spec_error(spec, block, index, "scores"):
            check_selectors(scope, statement, scores)
    return planned


def _experiments(statement: BaseClaim | Finding) -> set[str | None]:
    """None stands for any."""
    own = selectors(statement)
    if isinstance(statement, RerunClaim):
        own = [column if column.experiment else own[0] for column in statement.columns.values()]
    return {None if "{" in (one.experiment or "") else one.experiment for one in own}


def is_needed(spec: Spec, options: Options, experiment: str) -> bool:
    """Whether `--only` leaves it in. A verdict also rests on the tables that confirm its runs."""
    needed: set[str | None] = set()
    for _, _, statement in _statements(spec):
        needed |= _experiments(statement) if selected(spec, options, statement) else set()
    reruns = [claim for claim in spec.claims if isinstance(claim, RerunClaim)]
    tables = {claim.for_each for claim in reruns if needed & _experiments(claim)}
    needed.update(*(_experiments(claim) for claim in reruns if claim.for_each in tables))
    return options.selects(spec.id, experiment) or bool(needed & {experiment, None})


def grade_on_scores(
    scope: Scope, options: Options, scores: Scores
) -> tuple[list[Graded], list[GradedFinding], list[FigureData]]:
    spec = scope.spec
    reruns: dict[str, list[Rerun]] = {}
    for index, claim in enumerate(spec.claims):
        if isinstance(claim, RerunClaim):
            with as_spec_error(spec, "claims", index):
                reruns[claim.id] = [Rerun(target, scores) for target in targets_of(scope, claim)]
    judge = RerunEvidence(scores, reruns)
    graded: list[Graded] = []
    figures, findings = [], []
    for block, index, item in _statements(spec):
        if not selected(spec, options, item):
            continue
        with as_spec_error(spec, block, index):
            if isinstance(item, Finding):
                if finding := grade_finding(scope, item, judge):
                    findings.append(with_caveats(finding[0]))
                    figures.append(finding[1])
            elif check := ON_SCORES.get(type(item)):
                graded += check.grade(scope, item, judge)
                if check.figure:
                    figures.append(check.figure(scope, item, scores))
    return graded, findings, list(filter(None, figures))
