"""Hands each claim of one spec to the check for its kind, and collects the verdicts.

`grade_on_paper` takes the equations and the claims that need only what the paper prints.
`grade_on_scores` takes the claims and findings that need the scores of a re-run. Before anything
runs, `plan` makes sure that the experiments can give the scores that those ask for.
`hipot.checks.kinds` says which check belongs to which kind of claim.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from hipot.checks.cells import Checked, ClaimRow, claim_rows
from hipot.checks.comparisons import RerunEvidence
from hipot.checks.equations import grade_equation
from hipot.checks.findings import grade_finding
from hipot.checks.implied_inputs import explain_mismatches
from hipot.checks.kinds import ON_PAPER, ON_SCORES, check_selectors
from hipot.checks.protocols import Rerun, printed_results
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
    """Turn a `FormulaError` in the block into an `InputError` that names the spec's file and line.

    `path` holds the keys down to the formula, such as `"claims", 3, "check"`. A formula that makes
    no sense is a fault of the spec, never of the paper.
    """
    try:
        yield
    except FormulaError as error:
        message = str(error)
        if message[-1].isalnum():
            message += "."
        raise InputError(f"{spec.place(*error.path or path)}: {message}") from None


def selection_labels(claim: BaseClaim | Finding) -> list[str]:
    """Return what `--only` may call a claim apart from its id: its place and its experiments."""
    experiments = (selector.experiment or "" for selector in selectors(claim))
    return [getattr(claim, "where", ""), *experiments]


def is_selected(spec: Spec, options: Options, claim: BaseClaim | Finding) -> bool:
    """Return whether `--only` leaves in a claim or finding, by its id, place or experiments."""
    return options.selects(spec.id, claim.id, *selection_labels(claim))


def _check_on_paper(
    scope: Scope, claim: BaseClaim, absent: Mapping[str, Reason]
) -> Iterable[Checked]:
    """Check each cell of a claim about printed numbers, unless it reads a data set that is absent.

    Its cells are then `not-run`, for the reason that `absent` gives for that data set.
    """
    missing = [absent[name] for name in ClaimRow(scope, claim).free_names() if name in absent]
    if not missing:
        return ON_PAPER[type(claim)](scope, claim)
    return (
        Checked(cell, cell.graded("not-run", "paper-data", reasons=missing[:1]))
        for cell in claim_rows(scope, claim)
    )


def grade_on_paper(scope: Scope, options: Options, absent: Mapping[str, Reason]) -> list[Graded]:
    """Return the verdicts on a spec's equations and printed numbers, which need no trial.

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
        if type(claim) in ON_PAPER and is_selected(spec, options, claim):
            with as_spec_error(spec, "claims", index, "check"):
                checked += _check_on_paper(scope, claim, absent)
    return [*filter(None, equations), *explain_mismatches(checked)]


def _claims_and_findings(spec: Spec) -> Iterator[tuple[str, int, BaseClaim | Finding]]:
    """Yield each claim and finding of a spec, after the name of its block and its index there."""
    for block in ("claims", "findings"):
        yield from ((block, index, item) for index, item in enumerate(getattr(spec, block)))


def plan(scope: Scope) -> list[Score]:
    """Return the scores that the spec's experiments can give, without their values.

    A claim or finding that asks for any other score raises `InputError`, before anything runs.
    """
    spec = scope.spec
    planned = [score for name in spec.experiments for score in planned_scores(spec, name)]
    overridden = {
        name: written["value"]
        for name, written in spec.written("assumptions").items()
        if written["value"] != spec.assumptions[name].value
    }
    if overridden:
        # A selector may name the declared horizon, which is no fault under another. So the
        # selectors are checked against the values that the spec is written with.
        plan(Scope(with_assumptions(spec, overridden), scope.datasets))
        return planned
    scores = Scores(spec, (), {}, planned)
    for block, index, statement in _claims_and_findings(spec):
        with as_spec_error(spec, block, index, "scores"):
            check_selectors(scope, statement, scores)
    return planned


def _experiments_read_by(statement: BaseClaim | Finding) -> set[str | None]:
    """Return the names of the experiments whose scores a claim or finding reads.

    None stands for any experiment, where a selector names none or takes the name from a row.
    """
    if isinstance(statement, RerunClaim):
        default = statement.scores.experiment
        names = [column.experiment or default for column in statement.columns.values()]
    else:
        names = [selector.experiment for selector in selectors(statement)]
    return {None if name and "{" in name else name for name in names}


def is_needed(spec: Spec, options: Options, experiment: str) -> bool:
    """Return whether an experiment has to run for the claims and findings that `--only` leaves in.

    A re-run cell also needs the experiments behind the rest of its table, since those rows confirm
    the protocol.
    """
    needed: set[str | None] = set()
    for _, _, statement in _claims_and_findings(spec):
        if is_selected(spec, options, statement):
            needed |= _experiments_read_by(statement)
    reruns = [claim for claim in spec.claims if isinstance(claim, RerunClaim)]
    tables = {claim.for_each for claim in reruns if needed & _experiments_read_by(claim)}
    needed.update(*(_experiments_read_by(claim) for claim in reruns if claim.for_each in tables))
    return options.selects(spec.id, experiment) or bool(needed & {experiment, None})


def grade_on_scores(
    scope: Scope, options: Options, scores: Scores
) -> tuple[list[Graded], list[GradedFinding], list[FigureData]]:
    """Grade the claims that rest on a re-run, and test which of the spec's findings apply.

    The result is the verdicts, the findings that apply, and the figures that illustrate both.
    """
    spec = scope.spec
    reruns: dict[str, list[Rerun]] = {}
    for index, claim in enumerate(spec.claims):
        if isinstance(claim, RerunClaim):
            with as_spec_error(spec, "claims", index):
                reruns[claim.id] = [
                    Rerun(target, scores) for target in printed_results(scope, claim)
                ]
    evidence = RerunEvidence(scores, reruns)
    graded: list[Graded] = []
    figures, findings = [], []
    for block, index, statement in _claims_and_findings(spec):
        if not is_selected(spec, options, statement):
            continue
        with as_spec_error(spec, block, index):
            if isinstance(statement, Finding):
                if finding := grade_finding(scope, statement, evidence):
                    findings.append(with_caveats(finding[0]))
                    figures.append(finding[1])
            elif check := ON_SCORES.get(type(statement)):
                graded += check.grade(scope, statement, evidence)
                if check.figure:
                    figures.append(check.figure(scope, statement, scores))
    return graded, findings, list(filter(None, figures))
