"""The rules by which the alternatives of a spec's assumptions bear on a verdict.

An *assumption* fills a gap in the paper, such as a batch size, and its *alternatives* are the other
values that the authors may have used. A claim is first graded under one set of assumptions, and
then under each alternative. The first row of this table that applies gives the verdict.

    First verdict              Condition                                     Verdict
    -------------------------  --------------------------------------------  ---------
    not-run, untestable, tie   always                                        stays
    any other                  an alternative reverses it or gives a tie,    `if_open`
                               and the printed figures do not rule it out
    any other but unmatched    always                                        stays
    unmatched                  a ruled-out alternative reverses it or ties   unmatched
    unmatched                  the miss has an `excuse`                      unmatched
    unmatched                  an alternative did not run                    unmatched
    unmatched                  under an alternative it is not clearly worse  unmatched
    unmatched                  always                                        fails

Each kind of claim supplies the facts: what an alternative does to it, what rules one out, and:

    Kind of claim    `if_open`                            `excuse`
    ---------------  -----------------------------------  ---------------------------------------
    printed numbers  untestable                           never unmatched, as its miss is a proof
    re-run cell      untestable, or unmatched for a miss  unconfirmed, better than print, or noise
    ordering         tie                                  unconfirmed protocol
    measured         untestable                           unconfirmed protocol
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from hipot.reasons import AlternativesKind, AlternativesReason, PlainReason, Reason
from hipot.results import Alternative, Verdict

Label = str | None
"""The `name=value` of an alternative. None stands for the declared assumptions."""
Effect = Literal["none", "reverses", "ties", "weakens", "unknown"]
"""What an alternative does to a verdict. It is `unknown` if no full run decides it."""
MET: tuple[Verdict, ...] = ("holds", "near", "agrees")
"""The verdicts under which a claim counts as borne out."""


def value_label(value: object) -> str:
    """Return the value of an assumption as labels give it, with booleans as YAML writes them."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def variant_name(name: str, value: object) -> str:
    """Return the label of an alternative, such as `scaled=true`."""
    return f"{name}={value_label(value)}"


@dataclass(frozen=True)
class Challenge:
    """What one alternative to the assumptions does to a claim's verdict."""

    label: Label
    effect: Effect
    ruled_out: bool = False
    """Whether the printed figures show that the paper did not use this alternative."""
    outcome: Alternative | None = None
    """What the results record of it, if it was run."""


def outcomes_by_label(challenges: Iterable[Challenge]) -> dict[str, Alternative]:
    """Return the outcome of each alternative that was run, by its label."""
    return {
        challenge.label or "as declared": challenge.outcome
        for challenge in challenges
        if challenge.outcome
    }


def _naming(
    kind: AlternativesKind, challenges: Iterable[Challenge], *effects: Effect
) -> list[Reason]:
    """Return a reason that names the alternatives with these effects, if there are any."""
    named = {
        challenge.label: challenge.outcome
        for challenge in challenges
        if challenge.effect in effects
    }
    if not named:
        return []
    first, *others = named.values()
    computed = first.computed if first and not others else None
    number = computed if isinstance(computed, float) else None
    return [AlternativesReason(kind=kind, labels=tuple(named), computed=number)]


def weigh(
    verdict: Verdict,
    challenges: Sequence[Challenge],
    *,
    if_open: Verdict,
    excuse: Reason | None = None,
) -> tuple[Verdict, list[Reason]]:
    """Return a claim's final verdict and its reasons, given what each alternative does to it.

    Args:
        verdict: The verdict under the main set of assumptions.
        challenges: The effect of each alternative.
        if_open: The verdict to give if an alternative that the paper may have used overturns it.
        excuse: Why a miss cannot count against the paper, whatever the alternatives give.
    """
    if verdict in ("not-run", "untestable", "tie"):
        return verdict, []
    standing = [challenge for challenge in challenges if not challenge.ruled_out]
    reversals = _naming("missed-with" if verdict in MET else "met-with", standing, "reverses")
    if objections := reversals + _naming("tied-with", standing, "ties"):
        return if_open, objections
    ruled_out = _naming("ruled-out", challenges, "reverses", "ties")
    if verdict != "unmatched":
        return verdict, ruled_out
    if reasons := (
        ruled_out
        or ([excuse] if excuse else [])
        or _naming("not-tried", challenges, "unknown")
        or _naming("not-clearly-worse", challenges, "weakens")
    ):
        return "unmatched", reasons
    return "fails", [PlainReason(kind="confirmed-miss")]
