"""Puts one verdict into words: its reasons, and its printed and computed values.

`reason_text` has the sentence for each kind of reason in `hipot.reasons`. A verdict's `detail`,
which `hipot explain` shows, holds them all. The pages give only the remarks: those reasons that a
reader can follow without the spec's formulas. Nothing reads these sentences back, so they can be
reworded freely.
"""

from typing import assert_never

from hipot.reasons import (
    AlternativesReason,
    Comparison,
    CounterexampleReason,
    CountReason,
    DerivationReason,
    FormulaReason,
    ImpliedReason,
    MeasuredReason,
    MissingScoreReason,
    NamedReason,
    NotComputed,
    NumberReason,
    PlainKind,
    PlainReason,
    PropertyFault,
    QuotedReason,
    Reason,
    SharedCause,
    UnequalShapes,
    UnitClash,
    UnmetComparison,
)
from hipot.report.phrases import distinct_texts, joined, number_text
from hipot.results import BOUNDS, Graded, GradedFinding, Relation

_LONGEST_INPUTS = 400
_MOST_LABELS = 6
_WANTED: dict[Comparison, tuple[str, str]] = {
    "==": ("", ""),
    "<": ("below ", "above "),
    "<=": ("at most ", "at least "),
    ">": ("above ", "below "),
    ">=": ("at least ", "at most "),
}
"""What a property's comparison asks of its left side, and of its right."""

# mypy cannot tell whether a dict has every key, so a test does that for this one.
_PLAIN: dict[PlainKind, str] = {
    "cut-off": "It holds if the digits were truncated (cut off), not rounded.",
    "search-undecided": (
        "The search found neither values within rounding that meet it, nor a proof of none."
    ),
    "lost-digits": "Written in this way, the formula loses the digits that would decide it.",
    "no-value": (
        "A value is blank, or the formula has no finite value within the rounding of its inputs."
    ),
    "too-coarse": "The digits are too coarse for this check to fail.",
    "order-hidden": "Rounding allows this order, but the printed values do not show it.",
    "sides-equal": "The two are equal.",
    "bound-hides-order": "A printed bound does not settle this order.",
    "not-jointly": "No one set of values within rounding meets all of its parts.",
    "variance-over-n": "It holds if the variance divides by n, not by n - 1.",
    "row-may-be-exempt": "It misses, but the claim may not apply to this row.",
    "no-repeats": "No configuration is printed twice.",
    "constants-need-units": "Its units fit only if its constants have units of their own.",
    "intended-form-passes": "The intended form passes.",
    "test-gives-no-number": "As printed, a test of it gives no number.",
    "shortened": "A shortened run decides nothing; the paper profile runs it in full.",
    "other-data": "A figure on other data cannot be compared with the printed one.",
    "undefined-score": "A value is undefined on this data.",
    "blank-cell": "Our copy has no number in this cell.",
    "share-for-percent": 'The re-run gives a share. For a percentage, add "times: 100".',
    "within-rounding": "It matches within rounding.",
    "within-spread": "It matches within the spread over seeds.",
    "rerun-worse": "The re-run's figure is worse than print.",
    "rerun-better": "The re-run's figure is better than print.",
    "rerun-differs": "The re-run's figure is not the printed one.",
    "confirmed-miss": "Other printed figures confirm our protocol, and no alternative mends it.",
    "protocol-unconfirmed": "The tables do not confirm that our protocol is the paper's.",
    "rerun-not-worse": (
        "Other rows confirm our protocol, but only a worse re-run counts against a cell."
    ),
    "within-noise": "Other rows confirm our protocol, but noise could explain this gap.",
    "unpaired": "The scores are undefined or do not pair up.",
    "one-test-set": "Runs on one test set of other data cannot show how another would fall.",
    "one-run": "One run cannot show how another seed would fall.",
    "one-seed": "One seed was run.",
    "gap-too-small": "One sample cannot settle so small a gap.",
    "audit-skips-properties": "Property tests run in the quick and paper profiles.",
    "audit-skips-experiments": (
        "The audit profile runs no experiment; the quick and paper profiles do."
    ),
    "paper-profile-only": "Only the paper profile runs this experiment.",
    "quick-leaves-out": "The quick profile leaves this out; the paper profile runs it.",
    "not-stored": "The stored scores lack this experiment.",
    "run-error": "It stopped on an error of the run.",
}


def _unit_clash_text(reason: UnitClash) -> str:
    """Return a sentence on the step of an equation at which its units do not fit."""
    dimensions = " and ".join(reason.dimensions)
    match reason.kind:
        case "units-added":
            step = f"adds or compares {dimensions}"
        case "unit-in-function":
            step = f"takes {reason.function} of {dimensions}"
        case "unit-in-exponent":
            step = f"takes a power with an exponent of {dimensions}"
        case "unit-to-varying-power":
            step = f"raises {dimensions} to a power that varies"
    return f"Its units do not fit: it {step}."


def _named_text(reason: NamedReason) -> str:
    """Return the sentence for a reason that names columns, data sets, units or places."""
    names = reason.names
    match reason.kind:
        case "blank-columns":
            return f"Our copy has no value for {', '.join(names)}."
        case "uses-intended-form":
            return f"Uses {', '.join(names)} as meant."
        case "same-configuration":
            return f"The same configuration as {names[0]}, row {names[1]}."
        case "percent-for-share":
            return (
                f"{names[0]} looks like a percentage, where a share of 1 is needed. "
                "Divide it by 100."
            )
        case "unit-fits":
            return f"Its dimension is that of {names[0]}."
        case "unit-differs":
            return f"Its dimension is that of {names[0]} times {names[1]}."
        case "needs-fetch":
            return f"Our check needs the paper's data set {names[0]}: run `hipot fetch`."
        case "needs-file":
            return f"Our check needs the paper's data set {names[0]}: pass --data {names[0]}=PATH."
        case "simulated-data":
            return f"Simulated data cannot speak to this: pass --data {names[0]}=PATH."
    assert_never(reason.kind)


def _quoted_text(reason: QuotedReason) -> str:
    """Return the sentence for a reason that quotes words from elsewhere, such as from the spec."""
    match reason.kind:
        case "needs":
            return f"Our check needs {reason.text}."
        case "impossible-input":
            return f"An input is impossible: {reason.text}."
        case "stored":
            return reason.text
    assert_never(reason.kind)


def _formula_text(reason: FormulaReason, relation: Relation | None) -> str:
    """Return the sentence for a reason that quotes a formula, such as "Should be at most 2 * x"."""
    match reason.kind:
        case "bound":
            return f"Should be {relation} {reason.formula}."
        case "holds-as":
            return f"It holds if it is read as {reason.formula}."
        case "filter":
            return f'It applies where "{reason.formula}".'
        case "meets":
            return f"It meets {reason.formula}."
        case "misses":
            return f"It misses {reason.formula}."
        case "derivation":
            return f"The derivation is {reason.formula}."
    assert_never(reason.kind)


def _derivation_text(reason: DerivationReason) -> str:
    """Return a sentence on whether an equation follows from those that it is derived from."""
    origin = " and ".join(reason.sources) or "its derivation"
    match reason.kind:
        case "follows":
            return f"It follows from {origin}: they agree at {reason.points} test points."
        case "follows-within-rounding":
            return f"It follows from {origin} only within the rounding of constants."
        case "does-not-follow":
            factor = "" if reason.factor is None else f", by a factor of {reason.factor:.9g}"
            return f"It differs from what {origin} gives{factor}."
        case "too-few-points":
            return f"Too few inputs give a value to both it and {origin}."
    assert_never(reason.kind)


def _numbers_text(reason: NumberReason) -> str:
    """Return the sentence for a reason that carries numbers, such as "It matches within 5%"."""
    numbers = reason.numbers
    match reason.kind:
        case "test-gives":
            return f"As printed, a test of it gives {numbers[0]:.5g} against {numbers[1]:.5g}."
        case "within-tolerance":
            return f"It matches within {100 * numbers[0]:g}%."
        case "within-shortfall":
            return f"It matches within {100 * numbers[0]:g}% of its shortfall from perfect."
    assert_never(reason.kind)


def _count_text(reason: CountReason) -> str:
    """Return the sentence for a reason that counts, such as "It is so in 4 of 5 seeds"."""
    counted = f"{reason.count} {reason.unit}"
    match reason.kind:
        case "no-such-mean":
            return f"No mean of {reason.count} whole numbers gives this."
        case "no-such-matrix":
            return f"No confusion matrix of two classes and {reason.count} samples gives this."
        case "runs":
            return f"The {reason.unit} of {reason.count} runs." if reason.count > 1 else "One run."
        case "unsettled":
            return f"Its {counted} do not settle it."
        case "found-in-some":
            return f"It is so in {reason.among} of {counted}."
        case "lower-in":
            return f"The first is lower in {reason.among} of {counted}, p = {reason.p_value:.2g}."
        case "higher-in":
            return f"The first is higher in {reason.among} of {counted}, p = {reason.p_value:.2g}."
        case "survived":
            return f"Survived {reason.count} inputs."
        case "intended-form-survived":
            return f"The intended form passes on {reason.count} inputs, and the printed one fails."
    assert_never(reason.kind)


def _alternatives_text(reason: AlternativesReason) -> str:
    """Return a sentence on what other values of the assumptions would do to a verdict."""
    names = [label or "the declared assumptions" for label in reason.labels]
    if len(names) > _MOST_LABELS + 1:
        names[_MOST_LABELS:] = [f"{len(names) - _MOST_LABELS} more"]
    labels = joined(names, "or")
    if reason.computed is not None:
        labels += f" ({reason.computed:.6g})"
    match reason.kind:
        case "graded-with":
            return f"This is with {labels}, which the printed figures confirm."
        case "met-with":
            return f"It could hold with {labels}, which the paper does not confirm."
        case "missed-with":
            return f"It would not hold with {labels}, which the paper does not rule out."
        case "tied-with":
            return f"It is a tie with {labels}, which the paper does not rule out."
        case "ruled-out":
            return f"The verdict would differ with {labels}, but the printed figures rule that out."
        case "not-tried":
            return f"It may turn on {labels}, which did not run."
        case "not-clearly-worse":
            return f"It is not clearly worse with {labels}."
        case "undone-by":
            return f"It is not so with {labels}."
    assert_never(reason.kind)


def _missing_score_text(reason: MissingScoreReason) -> str:
    """Return a sentence that names a score which a claim needs and the spec or run lacks."""
    fields = ", ".join(f"{name} {value}" for name, value in reason.fields)
    match reason.kind:
        case "no-rerun-declared":
            return f"The spec declares no re-run with the {fields}."
        case "no-score":
            return f"This run has no score with {fields}."
    assert_never(reason.kind)


def _measured_text(reason: MeasuredReason) -> str:
    """Return a sentence that lists measured scores, such as "Measured rmse = 1.25, mae = 0.9"."""
    values = (
        f"{name} = {'undefined' if value is None else format(value, '.5g')}"
        for name, value in reason.values
    )
    return f"Measured {', '.join(values)}."


def fault_text(fault: PropertyFault) -> str:
    """Return a clause on what is wrong at a counterexample: "max(x) is 37, not below 37"."""
    if isinstance(fault, NotComputed):
        return fault.error
    if isinstance(fault, UnequalShapes):
        return f"{fault.left} has shape {fault.shapes[0]}, but {fault.right} has {fault.shapes[1]}"
    left, right = (f"{value:.10g}" for value in fault.values)
    of_left, of_right = _WANTED[fault.comparison]
    if fault.literal == "right":
        return f"{fault.left} is {left}, not {of_left}{right}"
    if fault.literal == "left":
        return f"{fault.right} is {right}, not {of_right}{left}"
    return f"{fault.left} is {left} where {fault.right} is {right}"


def _counterexample_inputs(reason: CounterexampleReason) -> str:
    """Return a sentence on the inputs of a counterexample, without what is wrong at them."""
    inputs = ", ".join(f"{name} = {value}" for name, value in reason.inputs)
    if len(inputs) > _LONGEST_INPUTS:
        inputs = inputs[:_LONGEST_INPUTS] + "..."
    title = "Counterexample" if reason.kind == "counterexample" else "Smallest counterexample"
    return f"{title}: {inputs}."


def _counterexample_text(reason: CounterexampleReason) -> str:
    """Return sentences on a failed property test: what is wrong, and at which inputs."""
    where = "On the Numba kernels, though not on Keras, " if reason.on_kernels else ""
    return f"{where}{fault_text(reason.fault)}. {_counterexample_inputs(reason)}"


def _implied_inputs(reason: ImpliedReason) -> str:
    """Return a phrase such as "dp = 412 (printed 450), or k = 2.1 (printed 2.0)"."""
    return ", or ".join(
        f"{implied.name} = {implied.value:.5g} (printed {implied.printed})"
        for implied in reason.inputs
    )


def _shared_cause_text(cause: SharedCause) -> str:
    """Return a sentence on the one change to a printed number that mends several mismatches."""
    values = " to ".join(f"{value:.10g}" for value in dict.fromkeys(cause.values))
    row = "" if cause.row is None else f" of row {cause.row}"
    return (
        f"{cause.mismatches} mismatches go away together if {cause.name}{row} is {values}, "
        f"not {cause.printed}."
    )


def reason_text(reason: Reason, relation: Relation | None = None) -> str:  # noqa: C901
    """Return the sentence for any reason.

    `relation` is that of the reason's verdict. It says on which side of a bound a value should be.
    """
    match reason:
        case PlainReason():
            return _PLAIN[reason.kind]
        case NamedReason():
            return _named_text(reason)
        case UnitClash():
            return _unit_clash_text(reason)
        case QuotedReason():
            return _quoted_text(reason)
        case FormulaReason():
            return _formula_text(reason, relation)
        case DerivationReason():
            return _derivation_text(reason)
        case NumberReason():
            return _numbers_text(reason)
        case CountReason():
            return _count_text(reason)
        case AlternativesReason():
            return _alternatives_text(reason)
        case MissingScoreReason():
            return _missing_score_text(reason)
        case MeasuredReason():
            return _measured_text(reason)
        case CounterexampleReason():
            return _counterexample_text(reason)
        case ImpliedReason():
            return f"The printed value implies {_implied_inputs(reason)}."
        case SharedCause():
            return _shared_cause_text(reason)
    assert_never(reason)


def with_caveats(finding: GradedFinding) -> GradedFinding:
    """Return the finding with its caveats written out at the end of its summary."""
    summary = " ".join([finding.summary, *map(reason_text, finding.caveats)])
    return finding.model_copy(update={"summary": summary})


def with_detail(claim: Graded) -> Graded:
    """Return the verdict with its `detail` and `cause` written out from its reasons."""
    if not (claim.reasons or claim.shared_cause):  # Most verdicts hold, and need no copy.
        return claim
    cause = claim.shared_cause and reason_text(claim.shared_cause)
    detail = " ".join(reason_text(reason, claim.relation) for reason in claim.reasons)
    return claim.model_copy(update={"detail": detail, "cause": cause})


_WORKING = (FormulaReason, MeasuredReason)
"""These speak in the spec's formulas and names, so the pages leave them to `hipot explain`."""
_SAID_BY_THE_VALUES = ("runs", "rerun-worse", "rerun-better", "rerun-differs")


def page_reasons(claim: Graded) -> list[Reason]:
    """Return those reasons of a verdict that a reader can follow without the spec."""
    # Against a bound, any input beyond the implied one would do as well.
    hidden = (*_WORKING, ImpliedReason) if claim.relation in BOUNDS else _WORKING
    return [reason for reason in claim.reasons if not isinstance(reason, hidden)]


def remark(reason: Reason) -> str:
    """Return a reason's sentence for a page. It quotes no formula of a counterexample."""
    if not isinstance(reason, CounterexampleReason):
        return reason_text(reason)
    if not isinstance(fault := reason.fault, UnmetComparison):
        return _counterexample_inputs(reason)
    left, right = ("the value",) * 2 if fault.literal else ("one side", "the other")
    unnamed = fault.model_copy(update={"left": left, "right": right})
    return f"{_counterexample_inputs(reason)} There {fault_text(unnamed)}."


def remarks(claim: Graded) -> list[str]:
    """Return the sentences of those reasons of a verdict that need no knowledge of the spec."""
    return distinct_texts(map(remark, page_reasons(claim)))


def remarks_beyond_values(claim: Graded) -> list[str]:
    """Return a verdict's remarks, less those that its printed and computed values already show."""
    reasons = page_reasons(claim)
    return distinct_texts(
        remark(reason) for reason in reasons if reason.kind not in _SAID_BY_THE_VALUES
    )


def implied_text(claim: Graded) -> str:
    """Return a phrase on the inputs that would give the printed value, if any are known."""
    reasons = page_reasons(claim)
    return "".join(
        _implied_inputs(reason) for reason in reasons if isinstance(reason, ImpliedReason)
    )


def computed_text(claim: Graded) -> str:
    """Return the computed value as text, with words such as "at most" if it is only a bound."""
    value = number_text(claim.computed, claim.printed)
    if value and claim.relation in BOUNDS:
        return f"{claim.relation} {value}"
    return f"compared with {value}" if value and claim.relation == "unknown" else value


def _values_clause(claim: Graded) -> str:
    """Return a clause on a verdict's two values, such as "7.0 is printed, and we compute 6"."""
    printed, value = claim.printed, computed_text(claim)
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


def values_text(claim: Graded) -> str:
    """Return a sentence on a verdict's values: "For unit 2, 7.0 is printed, and we compute 6."

    For an ordering it gives the score of each side. It is empty if the verdict has no values.
    """
    if (ordering := claim.ordering) and ordering.values:
        first, second = ordering.values
        sides = f"{ordering.first} has {first:.4g} and {ordering.second} {second:.4g}."
        return f"In {joined(ordering.metrics)}, {sides}" if ordering.metrics else sides
    values = _values_clause(claim)
    return values and (f"For {claim.cell}, {values}." if claim.cell else f"Here {values}.")
