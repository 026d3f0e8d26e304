"""The check for each kind of claim.

To add a kind, define its record in `hipot.spec.claims`, write the function that grades it, and
give it a line in one of the two tables here.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from hipot.checks.cells import Cell, Checked, Shown
from hipot.checks.decision import Judge
from hipot.checks.measured import grade_measured, wanted_by_measured
from hipot.checks.ordering import UNITS, grade_ordering, wanted_by_ordering
from hipot.checks.printed import grade_printed
from hipot.checks.rerun import grade_rerun, wanted_by_rerun
from hipot.checks.rerun_figure import rerun_figure
from hipot.checks.scores import Scores, Wanted
from hipot.checks.unique import grade_unique
from hipot.reasons import QuotedReason
from hipot.records import Figure
from hipot.results import Graded
from hipot.spec.claims import PrintedClaim, UniqueClaim, UntestableClaim
from hipot.spec.scope import Scope
from hipot.spec.score_claims import MeasuredClaim, OrderingClaim, RerunClaim
from hipot.spec.statement import Statement

ClaimT = TypeVar("ClaimT", bound=Statement)


def grade_untestable(scope: Scope, claim: UntestableClaim) -> Iterator[Checked]:
    """Record a claim that needs something which the paper does not publish."""
    cell, reason = Cell(scope, claim), QuotedReason(kind="needs", text=claim.needs)
    shown = Shown(printed=claim.printed)
    yield Checked(cell, cell.graded("untestable", "printed", reasons=[reason], shown=shown))


@dataclass(frozen=True)
class ScoreCheck(Generic[ClaimT]):
    """How one kind of claim is graded on the scores of a re-run."""

    grade: Callable[[Scope, ClaimT, Judge], Iterable[Graded]]
    wanted: Callable[[Scope, ClaimT], Iterable[Sequence[Wanted]]]
    """Lists what each selector asks for, row by row, so that a bad one is refused before a run."""
    repeats_over: Sequence[str] | None = None
    """The fields, besides the seed, in which one selector's scores may differ. None allows any."""
    figure: Callable[[Scope, ClaimT, Scores], Figure | None] | None = None


ON_PAPER: dict[type[Statement], Callable[[Scope, Any], Iterable[Checked]]] = {
    PrintedClaim: grade_printed,
    UniqueClaim: grade_unique,
    UntestableClaim: grade_untestable,
}
"""The kinds that need no re-run."""
ON_SCORES: dict[type[Statement], ScoreCheck[Any]] = {
    RerunClaim: ScoreCheck(grade_rerun, wanted_by_rerun, ("case",), rerun_figure),
    OrderingClaim: ScoreCheck(grade_ordering, wanted_by_ordering, UNITS),
    MeasuredClaim: ScoreCheck(grade_measured, wanted_by_measured),
}
