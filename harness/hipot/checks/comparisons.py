"""Grades the claims that compare the scores of a re-run: orderings, and measured claims.

An *ordering* says that some models, its leaders, score lower, higher or better than their rivals.
Each pair gets a significance test. A *measured* claim is a formula over named scores.

Either kind gives an `Attempt` under one set of assumptions. `RerunEvidence.decide` makes one under
each alternative, starts from the set that the printed tables confirm, and weighs the others.
"""

import ast
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from hipot.checks.cells import NOTHING_SHOWN, RELATIONS, ClaimRow, Shown, claim_rows
from hipot.checks.protocols import TOLERANCE, ConfirmedProtocol, Protocols, Rerun
from hipot.checks.scores import (
    NamedScores,
    Scores,
    Variant,
    Wanted,
    derived_from,
    evidence_of,
    is_noisy,
    names_in_selectors,
    read_named_scores,
    replaced_by,
    row_names,
    wanted_by,
)
from hipot.checks.significance import LEVEL, SAME_TEST, Contrast, contrast
from hipot.checks.weighing import MET, Challenge, Effect, Label, outcomes_by_label, weigh
from hipot.formula.evaluate import Names, evaluate
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula, FormulaError
from hipot.reasons import AlternativesReason, CountReason, MeasuredReason, PlainReason, Reason
from hipot.records import INDIRECT, Score
from hipot.results import Alternative, Graded, Ordering, Verdict
from hipot.rounding.relations import Judgement
from hipot.spec.claims import MeasuredClaim, OrderingClaim, selectors
from hipot.spec.scope import Scope, face_value

AttemptOutcome = Literal["holds", "near", "fails", "tie", "untestable"]
_ON_OTHER_DATA: dict[AttemptOutcome, Verdict] = {
    "holds": "agrees",
    "near": "agrees",
    "fails": "differs",
}


@dataclass(frozen=True)
class Attempt:
    """How a claim fared on the scores of one set of assumptions."""

    outcome: AttemptOutcome
    scores: Sequence[Score]
    reasons: Sequence[Reason]
    shown: Shown

    @property
    def verdict(self) -> Verdict:
        """The verdict before alternatives and confirmation are weighed: a miss is `unmatched`."""
        if any(score.shortened for score in self.scores):
            return "not-run"
        if evidence_of(self.scores) != "paper-data":
            return _ON_OTHER_DATA.get(self.outcome, self.outcome)
        return "unmatched" if self.outcome == "fails" else self.outcome


def _challenge(
    label: Label, other: Attempt | None, main: Attempt, protocol: ConfirmedProtocol
) -> Challenge:
    """Work out what an alternative does to the main verdict, from the attempt made under it."""
    if other is None:
        return Challenge(label, "unknown")
    effect: Effect = "none"
    if other.verdict in ("not-run", "untestable"):
        effect = "unknown"
    elif other.verdict == "tie":
        effect = "ties"
    elif (other.verdict in MET) != (main.verdict in MET):
        effect = "reverses"
    outcome = Alternative(verdict=other.verdict, computed=other.shown.computed)
    return Challenge(label, effect, label in protocol.ruled_out, outcome)


class RerunEvidence:
    """The scores of one spec, with what its printed tables show about their protocols.

    `reruns` holds the cells of each claim of the kind `rerun`, by the claim's id.
    """

    def __init__(self, scores: Scores, reruns: Mapping[str, Sequence[Rerun]]) -> None:
        """Keep the scores, and work out from the re-run cells which protocols are confirmed."""
        self.scores, self.reruns = scores, reruns
        self.protocols = Protocols(rerun for cells in reruns.values() for rerun in cells)

    def decide(
        self,
        row: ClaimRow,
        attempt: Callable[[Variant | None], Attempt | None],
        wanted: Sequence[Wanted],
        *parts: str,
        if_open: Verdict,
        if_absent: Shown = NOTHING_SHOWN,
    ) -> Graded:
        """Grade a claim by attempting it under each alternative, and weighing the outcomes.

        Args:
            row: The claim, on one row of its table if it has one.
            attempt: Tries the claim under an alternative, or as declared for None. It returns None
                if the scores are missing.
            wanted: The scores that it needs. If some are missing, the verdict names them.
            parts: What follows the row in the verdict's id and label.
            if_open: The verdict if an alternative that is not ruled out overturns the main one.
            if_absent: What the verdict shows if the scores are missing.
        """
        if (declared := attempt(None)) is None:
            return self.scores.absent(row, wanted, *parts, shown=if_absent)
        claim = row.claim
        named = [*row.free_names(), *names_in_selectors(selectors(claim))]
        named += self.scores.read_by(declared.scores)
        attempts: dict[Label, Attempt | None] = {None: declared}
        for variant in self.scores.variants(named, claim.rests_on):
            attempts[variant.label] = attempt(variant)
        protocol = self.protocols.of(declared.scores)
        label = protocol.variant.label if protocol.variant else None
        if label in attempts and attempts[label] is None:
            protocol = ConfirmedProtocol()  # The confirmed protocol was not run for these models.
        label = label if attempts.get(label) else None
        main = attempts.pop(label) or declared
        challenges = [_challenge(name, other, main, protocol) for name, other in attempts.items()]
        excuse = None if protocol.confirmed else PlainReason(kind="protocol-unconfirmed")
        verdict, weighed = weigh(main.verdict, challenges, if_open=if_open, excuse=excuse)
        graded_with = [AlternativesReason(kind="graded-with", labels=(label,))] if label else []
        shortened = [PlainReason(kind="shortened")] if verdict == "not-run" else []
        return row.graded(
            verdict,
            evidence_of(main.scores),
            *parts,
            reasons=[*graded_with, *main.reasons, *weighed, *shortened],
            shown=main.shown,
            alternatives=outcomes_by_label(challenges),
            assumptions=[*claim.rests_on, *named],
            noisy=is_noisy(main.scores),
        )


CASE_FIELDS = ("dataset", "case")
"""The fields in which the scores of one side may differ, besides the seed."""
_SIGNS = {"lowest": "<", "highest": ">", "best": "beats"}

_Pairing = tuple[str, str, str]
"""A leader, a rival, and a metric if the claim lists any."""


def _pairings(claim: OrderingClaim) -> list[_Pairing]:
    """List each leader with each rival and metric. MSE is left out where RMSE is listed too."""
    metrics = [name for name in claim.metrics if SAME_TEST.get(name) not in claim.metrics]
    return list(itertools.product(claim.leaders, claim.rivals, metrics or [""]))


def _wanted_for_pair(
    row: ClaimRow, claim: OrderingClaim, pairing: _Pairing, variant: Variant | None = None
) -> list[Wanted]:
    """Return the fields that select the leader's scores, and those that select the rival's."""
    *names, metric = pairing
    shared = wanted_by(row_names(row, replaced_by(variant)), claim.scores)
    return [shared | ({"metric": metric} if metric else {}) | {claim.by: name} for name in names]


def _should_be_lower(claim: OrderingClaim, score: Score) -> bool:
    """Tell whether the claim needs the leader's score to be the lower one, for this metric."""
    if claim.way == "best" and score.better is None:
        raise FormulaError(f'no value of {score.metric} is "best"; write "lowest" or "highest"')
    return score.better == "lower" if claim.way == "best" else claim.way == "lowest"


def _why_noise_is_unknown(test: Contrast, scores: list[Score]) -> Reason | None:
    """Return why a comparison's noise could not be measured, or None if it could or there is none.

    Seeds alone are enough only on the paper's data, where one test set is all that is claimed.
    """
    if test.unit == "seeds" and evidence_of(scores) != "paper-data":
        return PlainReason(kind="one-test-set")
    if test.p is None and any(score.seed is not None for score in scores):
        return PlainReason(kind="one-run")
    return None


def _test_reasons(test: Contrast, scores: list[Score], *, lower: bool) -> Iterator[Reason]:
    """Yield the reasons that report a t-test: how often the leader won, and the p-value."""
    if test.p is None:
        return
    yield CountReason(
        kind="lower-in" if lower else "higher-in",
        among=test.wins if lower else test.losses,
        count=test.count,
        unit=test.unit,
        p_value=test.p,
    )
    if test.unit == "stretches" and len({score.seed for score in scores} - {None}) == 1:
        yield PlainReason(kind="one-seed")


def _attempt_ordering(
    row: ClaimRow,
    claim: OrderingClaim,
    scores: Scores,
    pairing: _Pairing,
    claimed: Shown,
    variant: Variant | None,
) -> Attempt | None:
    """Test one leader against one rival under one alternative; None if either has no scores."""
    first, second = (
        scores.repeats(side, variant, over=CASE_FIELDS)
        for side in _wanted_for_pair(row, claim, pairing, variant)
    )
    if not (first and second):
        return None
    used, lower = first + second, _should_be_lower(claim, first[0])
    if (test := contrast(first, second)) is None:
        return Attempt("untestable", used, [PlainReason(kind="unpaired")], claimed)
    assert claimed.ordering
    shown = replace(
        claimed,
        computed=f"{test.first:.4g} against {test.second:.4g}",
        ordering=claimed.ordering.model_copy(update={"values": (test.first, test.second)}),
    )
    if unmeasured := _why_noise_is_unknown(test, used):
        return Attempt("tie", used, [unmeasured], shown)
    reasons = list(_test_reasons(test, used, lower=lower))
    if test.tie:
        return Attempt("tie", used, reasons, shown)
    return Attempt("holds" if test.lower == lower else "fails", used, reasons, shown)


def grade_ordering(
    scope: Scope, claim: OrderingClaim, rerun_evidence: RerunEvidence
) -> Iterator[Graded]:
    """Yield a verdict for each leader against each rival in each metric, by a significance test."""
    row, label = ClaimRow(scope, claim), rerun_evidence.scores.label
    for pairing in _pairings(claim):
        leader, rival, metric = pairing
        parts = [part for part in (leader if len(claim.leaders) > 1 else "", rival, metric) if part]
        twins = [name for name in claim.metrics if SAME_TEST.get(name) == metric]
        metrics = (metric, *twins) if metric else ()
        claimed = Shown(
            cell=" and ".join([", ".join(map(label, parts)), *twins]),
            printed=f"{label(leader)} {_SIGNS[claim.way]} {label(rival)}",
            relation="ordering",
            ordering=Ordering(first=label(leader), second=label(rival), metrics=metrics),
        )
        yield rerun_evidence.decide(
            row,
            partial(_attempt_ordering, row, claim, rerun_evidence.scores, pairing, claimed),
            _wanted_for_pair(row, claim, pairing),
            *parts,
            if_open="tie",
            if_absent=claimed,
        )


def wanted_by_ordering(scope: Scope, claim: OrderingClaim) -> Iterator[list[Wanted]]:
    """List the scores that each side of each comparison asks for."""
    for pairing in _pairings(claim):
        yield from ([side] for side in _wanted_for_pair(ClaimRow(scope, claim), claim, pairing))


def _shown(
    row: ClaimRow, claim: MeasuredClaim, judgement: Judgement, values: Names, score_names: set[str]
) -> Shown:
    """Lay out a measured claim's comparison, with the side that reads a score as the computed one.

    The other side shows as printed, or as a limit such as "below 0.5". If both sides read scores,
    neither is printed.
    """
    measured_names = derived_from(score_names, claim.let)

    def measured(side: ast.expr) -> bool:
        """Tell whether an expression reads a score, directly or through a definition."""
        return not measured_names.isdisjoint(Formula.of(side).names)

    def text(side: ast.expr) -> str:
        """Evaluate an expression, and write it with four digits."""
        return f"{judgement.value_of(side, row.names(face_value, values)):.4g}"

    if measured(judgement.left) and measured(judgement.right):
        both = f"{text(judgement.left)} against {text(judgement.right)}"
        return Shown(
            computed=both, relation="equal" if isinstance(judgement.op, ast.Eq) else "ordering"
        )
    if measured(judgement.left):
        judgement = judgement.mirrored()
    shown = row.shown(judgement)
    if not Formula.of(judgement.left).names and not isinstance(judgement.op, ast.Eq):
        limit = f"{RELATIONS[type(judgement.mirrored().op)]} {shown.printed}"
        shown = replace(shown, printed=limit, printed_interval=None, relation="limit")
    match claim.check.tree:
        case ast.Compare(low, [_, _], [middle, high]) if not measured(middle):
            shown = replace(
                shown,
                computed=f"{text(low)} to {text(high)}",
                interval=None,
                relation="limit" if shown.relation == "limit" else "between",
            )
    return shown


def _equalities(claim: MeasuredClaim) -> list[tuple[ast.expr, ast.expr]]:
    """List the two sides of each `==` in the claim's check."""
    return [(left, right) for left, op, right in claim.check.relations() if isinstance(op, ast.Eq)]


def _reads_a_printed_figure(row: ClaimRow, claim: MeasuredClaim) -> bool:
    """Tell whether a measured claim involves a number that the paper prints.

    It may name it, or write it out in an equality, as in `10 == modes`. A limit such as `share >
    0.5` is ours, and does not count.
    """
    spec, cells = row.scope.spec, row.cells(face_value)
    numeric_columns = (name for name, value in cells.items() if not isinstance(value, str))
    printed = {*spec.tables, *spec.numbers, *numeric_columns} - {*claim.scores, *claim.let}
    if not printed.isdisjoint(row.free_names()):
        return True
    sides = (side for equality in _equalities(claim) for side in equality)
    return any(isinstance(side, ast.Constant) and side.value != 0 for side in sides)


def _unsettled(
    row: ClaimRow, claim: MeasuredClaim, named_scores: NamedScores, replaced: Names
) -> Reason | None:
    """Return a reason to call an inequality a tie, if resampling its seeds or cases reverses it.

    That takes more than 2.5% of the resamples. Otherwise, and for an equality, it returns None.
    """
    if _equalities(claim) or (field := named_scores.repeated_field("case", "seed")) is None:
        return None

    def is_met(values: Names) -> bool:
        """Tell whether the check is true for these values of the named scores."""
        names = row.names(face_value, {**replaced, **values})
        return bool(np.all(evaluate(claim.check, names, NUMERIC)))

    met = is_met(named_scores.values)
    share_reversed = np.mean([is_met(values) != met for values in named_scores.resampled(field)])
    if share_reversed <= LEVEL / 2:
        return None
    return CountReason(kind="unsettled", count=len(named_scores.units(field)), unit=f"{field}s")


def _too_close(
    row: ClaimRow, judgement: Judgement, named_scores: NamedScores, values: Names
) -> bool:
    """Tell whether two single measurements differ by 5% or less, so that their order is unsure."""
    sides = (judgement.left, judgement.right)
    if named_scores.repeated_field("case", "seed") or not all(
        Formula.of(side).names for side in sides
    ):
        return False
    left, right = (judgement.value_of(side, row.names(face_value, values)) for side in sides)
    return bool(0 < abs(left - right) <= TOLERANCE * max(abs(left), abs(right)))


def _attempt_measured(
    row: ClaimRow, claim: MeasuredClaim, scores: Scores, variant: Variant | None
) -> Attempt | None:
    """Judge a formula over named scores under one alternative; None if a score is missing."""
    replaced = replaced_by(variant)
    named_scores = read_named_scores(claim.scores, row_names(row, replaced), scores, variant)
    if named_scores is None:
        return None
    values = replaced | named_scores.values
    judgement = row.judge(claim.check, values)
    outcome: AttemptOutcome = judgement.outcome
    caveat: Reason | None
    on_other_data = evidence_of(named_scores.scores) in INDIRECT
    if on_other_data and _reads_a_printed_figure(row, claim):
        outcome, caveat = "untestable", PlainReason(kind="other-data")
    elif outcome == "untestable":
        caveat = PlainReason(kind="undefined-score")
    elif (
        on_other_data
        and not _equalities(claim)
        and _too_close(row, judgement, named_scores, values)
    ):
        outcome, caveat = "tie", PlainReason(kind="gap-too-small")
    elif caveat := _unsettled(row, claim, named_scores, replaced):
        outcome = "tie"
    measurements = tuple(
        (name, value if math.isfinite(value) else None)
        for name, value in named_scores.values.items()
    )
    reasons = list(filter(None, [MeasuredReason(values=measurements), caveat]))
    shown = _shown(row, claim, judgement, values, set(named_scores.values))
    return Attempt(outcome, named_scores.scores, reasons, shown)


def grade_measured(
    scope: Scope, claim: MeasuredClaim, rerun_evidence: RerunEvidence
) -> Iterator[Graded]:
    """Yield a verdict on a formula over named scores, for each row that the claim covers."""
    for row in claim_rows(scope, claim):
        wanted = [wanted_by(row_names(row), selector) for selector in claim.scores.values()]
        attempt = partial(_attempt_measured, row, claim, rerun_evidence.scores)
        yield rerun_evidence.decide(row, attempt, wanted, if_open="untestable")


def wanted_by_measured(scope: Scope, claim: MeasuredClaim) -> Iterator[list[Wanted]]:
    """For each named score of the claim, list what its rows ask for."""
    rows = [row_names(row) for row in claim_rows(scope, claim)]
    for selector in claim.scores.values():
        yield [wanted_by(names, selector) for names in rows]
