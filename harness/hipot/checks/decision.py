"""From how an ordering or a measured claim fares under each assumption, to its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from hipot.checks.cells import Cell
from hipot.checks.protocols import Label, Protocol, Protocols, listed
from hipot.checks.scores import (
    SHORTENED,
    Scores,
    Variant,
    Wanted,
    evidence_of,
    is_noisy,
    names_in,
)
from hipot.records import Score
from hipot.results import Alternative, Graded, Verdict
from hipot.spec.score_claims import OrderingClaim, selectors

Outcome = Literal["holds", "near", "fails", "tie", "untestable"]
_SIDE = {"holds": "for", "near": "for", "fails": "against", "tie": "neither"}
_ELSEWHERE: dict[Outcome, Verdict] = {"holds": "agrees", "near": "agrees", "fails": "differs"}


@dataclass(frozen=True)
class Attempt:
    """How a claim fared on the scores of one set of assumptions."""

    outcome: Outcome
    scores: Sequence[Score]
    fields: dict[str, Any] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict:
        """With no regard to the alternatives, or to what the tables confirm."""
        if any(score.shortened for score in self.scores):
            return "not-run"
        if evidence_of(self.scores) != "paper-data":
            return _ELSEWHERE.get(self.outcome, self.outcome)
        return "unmatched" if self.outcome == "fails" else self.outcome

    @property
    def side(self) -> str | None:
        return None if self.verdict == "not-run" else _SIDE.get(self.outcome)


def _weighed(
    main: Attempt, others: dict[Label, Attempt | None], protocol: Protocol, split: Verdict
) -> tuple[Verdict, str]:
    """`split` is the verdict where the alternatives disagree."""
    if main.verdict == "not-run":
        return "not-run", SHORTENED
    if main.side not in ("for", "against"):
        return main.verdict, ""
    sides = {label: other and other.side for label, other in others.items()}
    opposed = [label for label, side in sides.items() if side not in (None, main.side)]
    if standing := [label for label in opposed if label not in protocol.ruled_out]:
        tied = [label for label in standing if sides[label] == "neither"]
        turned = [label for label in standing if label not in tied]
        ways = (("the reverse", turned), ("a tie", tied))
        said = "; ".join(f"{way} with {listed(labels)}" for way, labels in ways if labels)
        return split, f"It turns on an assumption: {said}."
    if main.verdict != "unmatched":
        return main.verdict, f"The tables rule out {listed(opposed)}." if opposed else ""
    if not protocol.confirmed:
        return "unmatched", "No printed table confirms the protocol of this re-run."
    if opposed:
        return "unmatched", f"It is otherwise with {listed(opposed)}."
    if untried := [label for label, side in sides.items() if side is None]:
        return "unmatched", f"It may turn on {listed(untried)}, which did not run."
    return "fails", "A printed table confirms the protocol of this re-run."


@dataclass(frozen=True)
class Judge:
    """Weighs the claims of one spec."""

    scores: Scores
    protocols: Protocols

    def decide(
        self,
        cell: Cell,
        attempt: Callable[[Variant | None], Attempt | None],
        wanted: Sequence[Wanted],
        /,
        *parts: str,
        **fields: Any,
    ) -> Graded:
        """`wanted` says what is missing, if there is no attempt under the declared assumptions."""
        if (declared := attempt(None)) is None:
            fields |= self.scores.absent(cell, wanted) | {"note": ""}
            return cell.graded(fields.pop("verdict"), fields.pop("evidence"), *parts, **fields)
        claim, assumptions = cell.claim, self.scores.spec.assumptions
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
        split: Verdict = "tie" if isinstance(claim, OrderingClaim) else "untestable"
        verdict, remark = _weighed(main, attempts, protocol, split)
        under = f"Graded with {label}, which a printed table confirms." if label else ""
        fields |= main.fields | {
            "detail": " ".join(filter(None, [under, main.fields.get("detail"), remark])),
            "alternatives": {
                name or "as declared": Alternative(
                    verdict=other.verdict, computed=other.fields.get("computed")
                )
                for name, other in attempts.items()
                if other
            },
            "assumptions": [
                n for n in dict.fromkeys([*claim.rests_on, *named]) if n in assumptions
            ],
            "tie": verdict == "tie",
            "noisy": is_noisy(main.scores),
        }
        return cell.graded(verdict, evidence_of(main.scores), *parts, **fields)
