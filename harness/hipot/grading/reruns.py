"""Grades the claims and findings of one spec on the scores of its re-runs."""

from collections.abc import Iterator

from hipot.checks.decision import Judge
from hipot.checks.findings import find
from hipot.checks.kinds import ON_SCORES
from hipot.checks.protocols import Rerun, targets_of
from hipot.checks.scores import Scores
from hipot.checks.selectors import check_selectors
from hipot.experiments.engine import planned_scores
from hipot.grading.options import Options
from hipot.grading.verdicts import blame, selected
from hipot.records import Figure, Score
from hipot.report.reasons import with_caveats
from hipot.results import Found, Graded
from hipot.spec.loader import with_assumptions
from hipot.spec.schema import Spec
from hipot.spec.scope import Scope
from hipot.spec.score_claims import Finding, RerunClaim, selectors
from hipot.spec.statement import Statement


def _statements(spec: Spec) -> Iterator[tuple[str, int, Statement | Finding]]:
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
        with blame(spec, block, index, "scores"):
            check_selectors(scope, statement, scores)
    return planned


def _experiments(statement: Statement | Finding) -> set[str | None]:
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
) -> tuple[list[Graded], list[Found], list[Figure]]:
    spec = scope.spec
    reruns: dict[str, list[Rerun]] = {}
    for index, claim in enumerate(spec.claims):
        if isinstance(claim, RerunClaim):
            with blame(spec, "claims", index):
                reruns[claim.id] = [Rerun(target, scores) for target in targets_of(scope, claim)]
    judge = Judge(scores, reruns)
    graded: list[Graded] = []
    figures, findings = [], []
    for block, index, item in _statements(spec):
        if not selected(spec, options, item):
            continue
        with blame(spec, block, index):
            if isinstance(item, Finding):
                if finding := find(scope, item, judge):
                    findings.append(with_caveats(finding[0]))
                    figures.append(finding[1])
            elif check := ON_SCORES.get(type(item)):
                graded += check.grade(scope, item, judge)
                if check.figure:
                    figures.append(check.figure(scope, item, scores))
    return graded, findings, list(filter(None, figures))
