"""The function that grades each kind of claim.

To add a kind, define its record in `hipot.spec.claims`, write the function that grades it, and give
it a line in `ON_PAPER` or, if it reads the scores of a re-run, in `ON_SCORES`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from hipot.checks.cells import Checked, ClaimRow, Shown
from hipot.checks.comparisons import (
    CASE_FIELDS,
    RerunEvidence,
    grade_measured,
    grade_ordering,
    wanted_by_measured,
    wanted_by_ordering,
)
from hipot.checks.printed import grade_printed, grade_unique
from hipot.checks.rerun import grade_rerun, rerun_figure, wanted_by_rerun
from hipot.checks.scores import Scores, Wanted, unmixed, wanted_by
from hipot.checks.weighing import variant_name
from hipot.errors import suggestion
from hipot.formula.syntax import FormulaError
from hipot.reasons import QuotedReason
from hipot.records import FigureData
from hipot.results import Graded
from hipot.spec.claims import (
    FIELDS,
    BaseClaim,
    Finding,
    MeasuredClaim,
    OrderingClaim,
    PrintedClaim,
    RerunClaim,
    UniqueClaim,
    UntestableClaim,
)
from hipot.spec.scope import Scope, face_value

ClaimT = TypeVar("ClaimT", bound=BaseClaim)


def grade_untestable(scope: Scope, claim: UntestableClaim) -> Iterator[Checked]:
    """Record a claim that needs something which the paper does not publish."""
    row, reason = ClaimRow(scope, claim), QuotedReason(kind="needs", text=claim.needs)
    shown = Shown(printed=claim.printed)
    yield Checked(row, row.graded("untestable", "printed", reasons=[reason], shown=shown))


@dataclass(frozen=True)
class ScoreCheck(Generic[ClaimT]):
    """The functions that grade one kind of claim on the scores of a re-run."""

    grade: Callable[[Scope, ClaimT, RerunEvidence], Iterable[Graded]]
    wanted: Callable[[Scope, ClaimT], Iterable[Sequence[Wanted]]]
    """Lists what each selector asks for, row by row, so that a bad one is refused before a run."""
    repeats_over: Sequence[str] | None = None
    """The fields, besides the seed, in which one selector's scores may differ. None allows any."""
    figure: Callable[[Scope, ClaimT, Scores], FigureData | None] | None = None
    """Draws the claim for the report, if this kind has a figure."""


ON_PAPER: dict[type[BaseClaim], Callable[[Scope, Any], Iterable[Checked]]] = {
    PrintedClaim: grade_printed,
    UniqueClaim: grade_unique,
    UntestableClaim: grade_untestable,
}
"""The kinds that need no re-run."""
ON_SCORES: dict[type[BaseClaim], ScoreCheck[Any]] = {
    RerunClaim: ScoreCheck(grade_rerun, wanted_by_rerun, ("case",), rerun_figure),
    OrderingClaim: ScoreCheck(grade_ordering, wanted_by_ordering, CASE_FIELDS),
    MeasuredClaim: ScoreCheck(grade_measured, wanted_by_measured),
}
"""The kinds that are graded on scores."""


def check_selectors(scope: Scope, claim: BaseClaim | Finding, scores: Scores) -> None:
    """Raise `FormulaError` if a claim or finding asks for scores that no experiment can give.

    Such a selector would silence it. A table may have rows that nothing re-runs, but each selector
    must serve at least one row, and must not mix scores of different quantities.
    """
    spec, written = scope.spec, scope.spec.written("assumptions")
    variants = [
        variant_name(name, value)
        for experiment in spec.experiments.values()
        for name in experiment.vary
        for value in written[name].get("alternatives", ())
    ]
    asked: Iterable[Sequence[Wanted]]
    if isinstance(claim, Finding):
        asked = (
            [wanted_by(scope.names(face_value), selector)] for selector in claim.scores.values()
        )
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
