"""From how an ordering or a measured claim fares under each assumption, to its verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hipot.checks.cells import NOTHING_SHOWN, Cell, Shown
from hipot.checks.protocols import Protocol, Protocols, Rerun
from hipot.checks.scores import Scores, Variant, Wanted, evidence_of, is_noisy, names_in
from hipot.checks.weighing import MET, Challenge, Effect, Label, outcomes_by_label, weigh
from hipot.reasons import AlternativesReason, PlainReason, Reason
from hipot.records import Score
from hipot.results import Alternative, Graded, Verdict
from hipot.spec.score_claims import selectors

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


def _challenge(label: Label, other: Attempt | None, main: Attempt, protocol: Protocol) -> Challenge:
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


class Judge:
    """The scores of one spec, with what its printed tables show about their protocols.

    `reruns` holds the cells of each claim of the kind `rerun`, by the claim's id.
    """

    def __init__(self, scores: Scores, reruns: Mapping[str, Sequence[Rerun]]) -> None:
        self.scores, self.reruns = scores, reruns
        self.protocols = Protocols(rerun for cells in reruns.values() for rerun in cells)

    def decide(
        self,
        cell: Cell,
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
        named = [*cell.free_names(), *names_in(selectors(claim))]
        named += self.scores.read_by(declared.scores)
        attempts: dict[Label, Attempt | None] = {None: declared}
        attempts |= {v.label: attempt(v) for v in self.scores.variants(named, claim.rests_on)}
        protocol = self.protocols.of(declared.scores)
        label = protocol.variant.label if protocol.variant else None
        if label in attempts and attempts[label] is None:
            protocol = Protocol()  # The confirmed protocol was not run for these models.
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
