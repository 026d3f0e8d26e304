"""Claims that a re-run gives the figures of a printed table."""

from collections.abc import Iterator

from hipot.checks.cells import Shown, number
from hipot.checks.decision import Judge
from hipot.checks.matching import Match
from hipot.checks.protocols import Rerun, TableProtocol, targets_of
from hipot.checks.scores import Scores, Wanted, evidence_of, is_noisy, reduced
from hipot.checks.weighing import MET, Challenge, Effect, Label, outcomes_by_label, weigh
from hipot.printed.numbers import plain_text
from hipot.reasons import AlternativesReason, CountReason, PlainReason, Reason
from hipot.results import Alternative, Graded, Verdict
from hipot.spec.scope import Scope
from hipot.spec.score_claims import RerunClaim


def _alone(rerun: Rerun, label: Label) -> tuple[Verdict, Reason]:
    """Grade a cell under one set of assumptions, with no regard to the rest of its table."""
    scores, match = rerun.scores[label], rerun.matches[label]
    if any(score.shortened for score in scores):
        return "not-run", PlainReason(kind="shortened")
    if evidence_of(scores) != "paper-data":
        return "untestable", PlainReason(kind="other-data")
    if any(score.value is None for score in scores):
        return "untestable", PlainReason(kind="undefined-score")
    if match is None:
        return "untestable", PlainReason(kind="blank-cell")
    if match.in_other_units:
        return "untestable", PlainReason(kind="share-for-percent")
    if match.how:
        return "holds", match.how
    if match.cut_off:
        return "near", PlainReason(kind="cut-off")
    if match.worse is None:
        return "unmatched", PlainReason(kind="rerun-differs")
    return "unmatched", PlainReason(kind="rerun-worse" if match.worse else "rerun-better")


def _doubt(match: Match, table: TableProtocol) -> Reason | None:
    """Return why a miss cannot count against the paper, whatever the alternatives give."""
    rows = table.other_rows(match)
    if not table.confirmed_by(rows):
        return PlainReason(kind="protocol-unconfirmed")
    if not match.worse:
        return PlainReason(kind="rerun-not-worse")
    if not match.surely_worse(table.fit.doubt(rows)):
        return PlainReason(kind="within-noise")
    return None


def _computed(rerun: Rerun, label: Label) -> float | str | None:
    return number(reduced(rerun.scores[label], rerun.target.reduce))


def _challenge(
    rerun: Rerun, label: Label, table: TableProtocol, verdict: Verdict, margin: float | None
) -> Challenge:
    """Say what one alternative does to a cell's `verdict`.

    `margin` is the usual miss of the table's right cells, given only for a miss that may fail.
    """
    if not rerun.scores[label]:
        return Challenge(label, "unknown")
    outcome = Alternative(verdict=_alone(rerun, label)[0], computed=_computed(rerun, label))
    effect: Effect = "none"
    if outcome.verdict in (("unmatched",) if verdict in MET else MET):
        effect = "reverses"
    elif (match := rerun.decided(label)) is None:
        effect = "unknown"
    elif margin is not None and not match.surely_worse(margin):
        effect = "weakens"
    return Challenge(label, effect, label in table.ruled_out, outcome)


def _grade_cell(rerun: Rerun, table: TableProtocol, scores: Scores) -> Graded:
    target, label = rerun.target, rerun.own(table.label) if rerun.decided(None) else None
    cell, printed = target.cell, plain_text(target.text) or None
    if not (runs := rerun.scores[label]):
        return scores.absent(cell, [rerun.wanted], target.column, shown=Shown(printed=printed))
    match, (verdict, reason) = rerun.matches[label], _alone(rerun, label)
    doubt = margin = None
    if match and verdict == "unmatched" and not (doubt := _doubt(match, table)):
        margin = table.fit.doubt(table.other_rows(match))
    others = (other for other in rerun.scores if other != label)
    challenges = [_challenge(rerun, other, table, verdict, margin) for other in others]
    if_open: Verdict = "untestable" if verdict in MET else "unmatched"
    verdict, weighed = weigh(verdict, challenges, if_open=if_open, doubt=doubt)
    graded_with = [AlternativesReason(kind="graded-with", labels=(label,))] if label else []
    seeds = CountReason(kind="runs", count=len({run.seed for run in runs}), unit=target.reduce)
    # Any verdict but a plain match also turns on the other rows, and so on their seeds.
    beside = [s for m in table.fit.matches for s in m.scores] if verdict != "holds" else []
    return cell.graded(
        verdict,
        evidence_of(runs),
        target.column,
        reasons=[*graded_with, seeds, reason, *weighed],
        shown=Shown(
            printed=printed,
            computed=_computed(rerun, label),
            relation="equal",
            interval=match.spread if match else None,
            printed_interval=(match.printed.low, match.printed.high) if match else None,
        ),
        alternatives=outcomes_by_label(challenges),
        assumptions=[*cell.assumptions(), *rerun.reads],
        noisy=is_noisy(runs) or is_noisy(beside),
    )


def grade_rerun(scope: Scope, claim: RerunClaim, judge: Judge) -> Iterator[Graded]:
    """Grade each cell of the claim under the one protocol of its table."""
    table = judge.protocols.tables[claim.for_each]
    return (_grade_cell(rerun, table, judge.scores) for rerun in judge.reruns[claim.id])


def wanted_by_rerun(scope: Scope, claim: RerunClaim) -> Iterator[list[Wanted]]:
    """For each column of the claim, list the scores that its rows ask for."""
    targets = list(targets_of(scope, claim))
    for column in claim.columns:
        yield [target.wanted() for target in targets if target.column == column]
