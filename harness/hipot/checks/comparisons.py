"""From how an ordering or a measured claim fares under each assumption, to its verdict.

Claims that one model scores lower, higher or better than others in a re-run.

Claims that are formulas over named scores.
"""

import ast
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from hipot.checks.cells import NOTHING_SHOWN, RELATIONS, ClaimRow, Shown, cells_of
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
        """The verdict with no regard to the alternatives, or to what the tables confirm."""
        if any(score.shortened for score in self.scores):
            return "not-run"
        if evidence_of(self.scores) != "paper-data":
            return _ON_OTHER_DATA.get(self.outcome, self.outcome)
        return "unmatched" if self.outcome == "fails" else self.outcome


def _challenge(
    label: Label, other: Attempt | None, main: Attempt, protocol: ConfirmedProtocol
) -> Challenge:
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
        self.scores, self.reruns = scores, reruns
        self.protocols = Protocols(rerun for cells in reruns.values() for rerun in cells)

    def decide(
        self,
        cell: ClaimRow,
        attempt: Callable[[Variant | None], Attempt | None],
        wanted: Sequence[Wanted],
        *parts: str,
        if_open: Verdict,
        if_absent: Shown = NOTHING_SHOWN,
    ) -> Graded:
        """Attempt a claim under each alternative, and weigh the outcomes.

        If there are no scores under the declared assumptions, the verdict names what is missing
        of `wanted`, and shows `if_absent`.
        """
        if (declared := attempt(None)) is None:
            return self.scores.absent(cell, wanted, *parts, shown=if_absent)
        claim = cell.claim
        named = [*cell.free_names(), *names_in_selectors(selectors(claim))]
        named += self.scores.read_by(declared.scores)
        attempts: dict[Label, Attempt | None] = {None: declared}
        attempts |= {v.label: attempt(v) for v in self.scores.variants(named, claim.rests_on)}
        protocol = self.protocols.of(declared.scores)
        label = protocol.variant.label if protocol.variant else None
        if label in attempts and attempts[label] is None:
            protocol = ConfirmedProtocol()  # The confirmed protocol was not run for these models.
        label = label if attempts.get(label) else None
        main = attempts.pop(label) or declared
        challenges = [_challenge(name, other, main, protocol) for name, other in attempts.items()]
        doubt = None if protocol.confirmed else PlainReason(kind="protocol-unconfirmed")
        verdict, weighed = weigh(main.verdict, challenges, if_open=if_open, doubt=doubt)
        graded_with = [AlternativesReason(kind="graded-with", labels=(label,))] if label else []
        shortened = [PlainReason(kind="shortened")] if verdict == "not-run" else []
        return cell.graded(
            verdict,
            evidence_of(main.scores),
            *parts,
            reasons=[*graded_with, *main.reasons, *weighed, *shortened],
            shown=main.shown,
            alternatives=outcomes_by_label(challenges),
            assumptions=[*claim.rests_on, *named],
            noisy=is_noisy(main.scores),
        )


UNITS = ("dataset", "case")
"""The fields in which the scores of one side may differ, besides the seed."""
_SIGNS = {"lowest": "<", "highest": ">", "best": "beats"}

Comparison = tuple[str, str, str]
"""A leader, a rival, and a metric if the claim lists any."""


def comparisons(claim: OrderingClaim) -> list[Comparison]:
    metrics = [name for name in claim.metrics if SAME_TEST.get(name) not in claim.metrics]
    return list(itertools.product(claim.leaders, claim.rivals, metrics or [""]))


def sides(
    cell: ClaimRow, claim: OrderingClaim, comparison: Comparison, variant: Variant | None = None
) -> list[Wanted]:
    *names, metric = comparison
    shared = wanted_by(row_names(cell, replaced_by(variant)), claim.scores)
    return [shared | ({"metric": metric} if metric else {}) | {claim.by: name} for name in names]


def _should_be_lower(claim: OrderingClaim, score: Score) -> bool:
    if claim.way == "best" and score.better is None:
        raise FormulaError(f'no value of {score.metric} is "best"; write "lowest" or "highest"')
    return score.better == "lower" if claim.way == "best" else claim.way == "lowest"


def _unmeasured(test: Contrast, scores: list[Score]) -> Reason | None:
    """Why the noise is unknown, if it is. Only on the paper's data is one test set the whole."""
    if test.unit == "seeds" and evidence_of(scores) != "paper-data":
        return PlainReason(kind="one-test-set")
    if test.p is None and any(score.seed is not None for score in scores):
        return PlainReason(kind="one-run")
    return None


def _test_reasons(test: Contrast, scores: list[Score], *, lower: bool) -> Iterator[Reason]:
    """Report how often the first side led, and the p-value, if there was a test."""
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
    cell: ClaimRow,
    claim: OrderingClaim,
    scores: Scores,
    comparison: Comparison,
    claimed: Shown,
    variant: Variant | None,
) -> Attempt | None:
    first, second = (
        scores.repeats(side, variant, over=UNITS)
        for side in sides(cell, claim, comparison, variant)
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
    if unmeasured := _unmeasured(test, used):
        return Attempt("tie", used, [unmeasured], shown)
    reasons = list(_test_reasons(test, used, lower=lower))
    if test.tie:
        return Attempt("tie", used, reasons, shown)
    return Attempt("holds" if test.lower == lower else "fails", used, reasons, shown)


def grade_ordering(scope: Scope, claim: OrderingClaim, judge: RerunEvidence) -> Iterator[Graded]:
    """Test each leader against each rival, in each metric."""
    cell, label = ClaimRow(scope, claim), judge.scores.label
    for comparison in comparisons(claim):
        leader, rival, metric = comparison
        parts = [part for part in (leader if len(claim.leaders) > 1 else "", rival, metric) if part]
        twins = [name for name in claim.metrics if SAME_TEST.get(name) == metric]
        metrics = (metric, *twins) if metric else ()
        claimed = Shown(
            cell=" and ".join([", ".join(map(label, parts)), *twins]),
            printed=f"{label(leader)} {_SIGNS[claim.way]} {label(rival)}",
            relation="ordering",
            ordering=Ordering(first=label(leader), second=label(rival), metrics=metrics),
        )
        yield judge.decide(
            cell,
            partial(_attempt_ordering, cell, claim, judge.scores, comparison, claimed),
            sides(cell, claim, comparison),
            *parts,
            if_open="tie",
            if_absent=claimed,
        )


def wanted_by_ordering(scope: Scope, claim: OrderingClaim) -> Iterator[list[Wanted]]:
    """List the scores that each side of each comparison asks for."""
    for comparison in comparisons(claim):
        yield from ([side] for side in sides(ClaimRow(scope, claim), claim, comparison))


def _shown(
    cell: ClaimRow, claim: MeasuredClaim, judgement: Judgement, values: Names, measures: set[str]
) -> Shown:
    """Whichever side reads a score shows as computed, and only the other as printed."""
    measures = derived_from(measures, claim.let)

    def measured(side: ast.expr) -> bool:
        return not measures.isdisjoint(Formula.of(side).names)

    def text(*sides: ast.expr) -> list[str]:
        return [f"{judgement.value_of(side, cell.names(face_value, values)):.4g}" for side in sides]

    if measured(judgement.left) and measured(judgement.right):
        both = " against ".join(text(judgement.left, judgement.right))
        return Shown(
            computed=both, relation="equal" if isinstance(judgement.op, ast.Eq) else "ordering"
        )
    if measured(judgement.left):
        judgement = judgement.mirrored()
    shown = cell.shown(judgement)
    if not Formula.of(judgement.left).names and not isinstance(judgement.op, ast.Eq):
        limit = f"{RELATIONS[type(judgement.mirrored().op)]} {shown.printed}"
        shown = replace(shown, printed=limit, printed_interval=None, relation="limit")
    match claim.check.tree:
        case ast.Compare(low, [_, _], [middle, high]) if not measured(middle):
            ends = " to ".join(text(low, high))
            shown = replace(
                shown,
                computed=ends,
                interval=None,
                relation="limit" if shown.relation == "limit" else "between",
            )
    return shown


def _equations(claim: MeasuredClaim) -> list[tuple[ast.expr, ast.expr]]:
    return [(left, right) for left, op, right in claim.check.relations() if isinstance(op, ast.Eq)]


def _reads_a_printed_figure(cell: ClaimRow, claim: MeasuredClaim) -> bool:
    """By name, or written out as in `10 == modes`. A limit such as `share > 0.5` is ours."""
    spec, row = cell.scope.spec, cell.row(face_value)
    printed = {*spec.tables, *spec.numbers, *(n for n in row if not isinstance(row[n], str))}
    sides = (side for equation in _equations(claim) for side in equation)
    return not (printed - {*claim.scores, *claim.let}).isdisjoint(cell.free_names()) or any(
        isinstance(side, ast.Constant) and side.value != 0 for side in sides
    )


def _unsettled(
    cell: ClaimRow, claim: MeasuredClaim, readings: NamedScores, replaced: Names
) -> Reason | None:
    """Name the seeds or cases, if another draw of them could well turn an inequality round."""
    if _equations(claim) or (field := readings.field("case", "seed")) is None:
        return None

    def is_met(values: Names) -> bool:
        names = cell.names(face_value, {**replaced, **values})
        return bool(np.all(evaluate(claim.check, names, NUMERIC)))

    met = is_met(readings.values)
    turned = np.mean([is_met(values) != met for values in readings.resampled(field)])
    if turned <= LEVEL / 2:
        return None
    return CountReason(kind="unsettled", count=len(readings.units(field)), unit=f"{field}s")


def _too_close(cell: ClaimRow, judgement: Judgement, readings: NamedScores, values: Names) -> bool:
    """Two single measurements of other data, which another sample could well put the other way."""
    sides = (judgement.left, judgement.right)
    if readings.field("case", "seed") or not all(Formula.of(side).names for side in sides):
        return False
    left, right = (judgement.value_of(side, cell.names(face_value, values)) for side in sides)
    return bool(0 < abs(left - right) <= TOLERANCE * max(abs(left), abs(right)))


def _attempt_measured(
    cell: ClaimRow, claim: MeasuredClaim, scores: Scores, variant: Variant | None
) -> Attempt | None:
    replaced = replaced_by(variant)
    if (
        readings := read_named_scores(claim.scores, row_names(cell, replaced), scores, variant)
    ) is None:
        return None
    values = replaced | readings.values
    judgement = cell.judge(claim.check, values)
    outcome: AttemptOutcome = judgement.outcome
    doubt: Reason | None
    elsewhere = evidence_of(readings.scores) in INDIRECT
    if elsewhere and _reads_a_printed_figure(cell, claim):
        outcome, doubt = "untestable", PlainReason(kind="other-data")
    elif outcome == "untestable":
        doubt = PlainReason(kind="undefined-score")
    elif elsewhere and not _equations(claim) and _too_close(cell, judgement, readings, values):
        outcome, doubt = "tie", PlainReason(kind="gap-too-small")
    elif doubt := _unsettled(cell, claim, readings, replaced):
        outcome = "tie"
    measurements = tuple(
        (name, value if math.isfinite(value) else None) for name, value in readings.values.items()
    )
    reasons = list(filter(None, [MeasuredReason(values=measurements), doubt]))
    shown = _shown(cell, claim, judgement, values, set(readings.values))
    return Attempt(outcome, readings.scores, reasons, shown)


def grade_measured(scope: Scope, claim: MeasuredClaim, judge: RerunEvidence) -> Iterator[Graded]:
    """Grade the claim on each row that it covers."""
    for cell in cells_of(scope, claim):
        wanted = [wanted_by(row_names(cell), selector) for selector in claim.scores.values()]
        attempt = partial(_attempt_measured, cell, claim, judge.scores)
        yield judge.decide(cell, attempt, wanted, if_open="untestable")


def wanted_by_measured(scope: Scope, claim: MeasuredClaim) -> Iterator[list[Wanted]]:
    """For each named score of the claim, list what its rows ask for."""
    rows = [row_names(cell) for cell in cells_of(scope, claim)]
    for selector in claim.scores.values():
        yield [wanted_by(names, selector) for names in rows]
