"""One verdict in sentences that need no knowledge of the spec. `hipot explain` has the formulas."""

from collections.abc import Iterable

from hipot.reasons import CounterexampleReason, FormulaReason, ImpliedReason, MeasuredReason, Reason
from hipot.report.digest import figure, joined
from hipot.report.reasons import counterexample_inputs, implied_inputs, reason_text
from hipot.results import BOUNDS, Graded

_WORKING = (FormulaReason, MeasuredReason)
"""These speak in the spec's formulas and names, so the pages leave them to `hipot explain`."""
_SAID_BY_THE_VALUES = ("runs", "rerun-worse", "rerun-better", "rerun-differs")


def sentence(text: str) -> str:
    """With a full stop, if it has no ending."""
    text = text.strip()
    return text if not text or text.rstrip('"”)')[-1:] in ".?!" else f"{text}."


def once(parts: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, parts)))


def page_reasons(claim: Graded) -> list[Reason]:
    """Return those reasons of a verdict that a reader can follow without the spec."""
    # Against a bound, any input beyond the implied one would do as well.
    hidden = (*_WORKING, ImpliedReason) if claim.relation in BOUNDS else _WORKING
    return [reason for reason in claim.reasons if not isinstance(reason, hidden)]


def remark(reason: Reason) -> str:
    """Return a reason as a page gives it. What is wrong at a counterexample quotes formulas."""
    if isinstance(reason, CounterexampleReason):
        return counterexample_inputs(reason)
    return reason_text(reason)


def remarks(claim: Graded) -> list[str]:
    """Return the sentences that a page gives for a verdict."""
    return once(map(remark, page_reasons(claim)))


def remarks_after_example(claim: Graded) -> list[str]:
    """Return the remarks that add something to a sentence on the verdict's two values."""
    reasons = page_reasons(claim)
    return once(remark(reason) for reason in reasons if reason.kind not in _SAID_BY_THE_VALUES)


def implied(claim: Graded) -> str:
    """Return a phrase on the inputs that would give the printed value, if any are known."""
    reasons = page_reasons(claim)
    return "".join(
        implied_inputs(reason) for reason in reasons if isinstance(reason, ImpliedReason)
    )


def computed(claim: Graded) -> str:
    """Return the computed value, worded so that a bound cannot be taken for the right value."""
    value = figure(claim.computed, claim.printed)
    if value and claim.relation in BOUNDS:
        return f"{claim.relation} {value}"
    return f"compared with {value}" if value and claim.relation == "unknown" else value


def _values(claim: Graded) -> str:
    """Set the printed beside the computed value, in a clause to follow the name of their place."""
    printed, value = claim.printed, computed(claim)
    if not value:
        return "" if printed is None else f"{printed} is printed"
    if claim.relation == "unknown":
        return f"{'the value' if printed is None else printed} is {value}"
    if printed is None:
        return f"we compute {value}"
    if claim.relation in BOUNDS:
        return f"{printed} is printed, and it should be {value}"
    if claim.relation in ("limit", "ordering"):
        return f"the claim needs {printed}, and we find {value}"
    if claim.relation == "repeat":
        return f"{printed} is printed, against {value}"
    return f"{printed} is printed, and we compute {value}"


def example(claim: Graded) -> str:
    """Return a sentence on the values of one cell, or nothing if it has none."""
    if (ordering := claim.ordering) and ordering.values:
        first, second = ordering.values
        sides = f"{ordering.first} has {first:.4g} and {ordering.second} {second:.4g}."
        return f"In {joined(ordering.metrics)}, {sides}" if ordering.metrics else sides
    values = _values(claim)
    return values and (f"For {claim.cell}, {values}." if claim.cell else f"Here {values}.")
