"""The rules by which the alternatives of a spec's assumptions bear on a verdict.

A claim is first graded under one set of assumptions, and then under each alternative. The first
row of this table that applies gives the verdict.

    First verdict              Condition                                     Verdict
    -------------------------  --------------------------------------------  ---------
    not-run, untestable, tie   always                                        stays
    any other                  an alternative reverses it or gives a tie,    `if_open`
                               and the printed figures do not rule it out
    any other but unmatched    always                                        stays
    unmatched                  a ruled-out alternative reverses it or ties   unmatched
    unmatched                  the miss itself is in `doubt`                 unmatched
    unmatched                  an alternative did not run                    unmatched
    unmatched                  under an alternative it is not clearly worse  unmatched
    unmatched                  always                                        fails

Each kind of claim supplies the facts: what an alternative does to it, what rules one out, and:

    Kind of claim    `if_open`                            `doubt`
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


def value_label(value: object) -> str:
    """Return the value of an assumption as labels give it, with booleans as YAML writes them."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def variant_name(name: str, value: object) -> str:
    """Return the label of an alternative, such as `scaled=true`."""
    return f"{name}={value_label(value)}"


@dataclass(frozen=True)
class Challenge:
    """How a claim comes out under one alternative."""

    label: Label
    effect: Effect
    ruled_out: bool = False
    """The printed figures show that the paper did not use this alternative."""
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
    named = {c.label: c.outcome for c in challenges if c.effect in effects}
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
    doubt: Reason | None = None,
) -> tuple[Verdict, list[Reason]]:
    """Apply the table above to a first verdict, and return the final one with its reasons."""
    if verdict in ("not-run", "untestable", "tie"):
        return verdict, []
    standing = [challenge for challenge in challenges if not challenge.ruled_out]
    reversals = _naming("missed-with" if verdict in MET else "met-with", standing, "reverses")
    if objections := reversals + _naming("tied-with", standing, "ties"):
        return if_open, objections
    ruled_out = _naming("ruled-out", challenges, "reverses", "ties")
    if verdict != "unmatched":
        return verdict, ruled_out
    if excuses := (
        ruled_out
        or ([doubt] if doubt else [])
        or _naming("not-tried", challenges, "unknown")
        or _naming("not-clearly-worse", challenges, "weakens")
    ):
        return "unmatched", excuses
    return "fails", [PlainReason(kind="confirmed-miss")]
