"""Why a verdict was given, as data. `hipot.report.wording` has the sentence for each kind.

The records are grouped by what they carry. To add a reason, add its kind to the record of the
right shape; mypy then asks for its sentence. Kinds are stored in `results.json`, so a released
kind keeps its name.
"""

import math
from typing import Annotated, Literal

from pydantic import Field, PlainSerializer

from hipot.records import Record

PlainKind = Literal[
    # Printed numbers
    "cut-off", "search-undecided", "lost-digits", "no-value", "too-coarse", "order-hidden",
    "sides-equal", "bound-hides-order", "not-jointly", "variance-over-n", "row-may-be-exempt",
    "no-repeats",
    # Equations
    "constants-need-units", "intended-form-passes", "test-gives-no-number",
    # Re-run cells
    "shortened", "other-data", "undefined-score", "blank-cell", "share-for-percent",
    "within-rounding", "within-spread", "rerun-worse", "rerun-better", "rerun-differs",
    # What a miss of a re-run needs before it fails
    "confirmed-miss", "protocol-unconfirmed", "rerun-not-worse", "within-noise",
    # Orderings and measured claims
    "unpaired", "one-test-set", "one-run", "one-seed", "gap-too-small",
    # What was not run
    "audit-skips-properties", "audit-skips-experiments", "paper-profile-only",
    "quick-leaves-out", "not-stored", "run-error",
]  # fmt: skip
"""The reasons that need no further data."""
AlternativesKind = Literal[
    "graded-with", "met-with", "missed-with", "tied-with", "ruled-out", "not-tried",
    "not-clearly-worse", "undone-by",
]  # fmt: skip


class PlainReason(Record):
    """A reason that its kind says in full."""

    kind: PlainKind


class NamedReason(Record):
    """A reason about named things, such as columns, data sets, units or places in the paper."""

    kind: Literal[
        "blank-columns", "uses-intended-form", "same-configuration", "unit-fits", "unit-differs",
        "percent-for-share", "needs-fetch", "needs-file", "simulated-data",
    ]  # fmt: skip
    names: tuple[str, ...]


class UnitClash(Record):
    """A step of an equation that its quantities' dimensions do not allow."""

    kind: Literal["units-added", "unit-in-function", "unit-in-exponent", "unit-to-varying-power"]
    dimensions: tuple[str, ...]
    """Each is a product of powers, such as `length * time^-1`."""
    function: str = ""
    """The function that takes only a pure number, such as exp."""


class QuotedReason(Record):
    """A reason that quotes words from elsewhere, which are shown and never interpreted.

    The words come from the spec (`needs`), from the definition of a formula's function, or
    from a results file of format 1 or 2 (`stored`).
    """

    kind: Literal["needs", "impossible-input", "stored"]
    text: str


class FormulaReason(Record):
    """A step of the working that quotes a formula of the spec."""

    kind: Literal["bound", "holds-as", "filter", "meets", "misses", "derivation"]
    formula: str


class DerivationReason(Record):
    """How an equation compares with what it should follow from."""

    kind: Literal["follows", "follows-within-rounding", "does-not-follow", "too-few-points"]
    sources: tuple[str, ...]
    """The places of the equations that the derivation uses, such as "Eq 3"."""
    points: int = 0
    """The number of test points at which the two agree."""
    factor: float | None = None
    """The ratio of the two, if it is the same at every point."""


class NumberReason(Record):
    """A reason that carries one or two numbers."""

    kind: Literal["test-gives", "within-tolerance", "within-shortfall"]
    numbers: tuple[float, ...]


class CountReason(Record):
    """A reason that counts runs, seeds, cases or the inputs of a property test."""

    kind: Literal[
        "runs", "unsettled", "found-in-some", "lower-in", "higher-in", "survived",
        "intended-form-survived", "no-such-mean", "no-such-matrix",
    ]  # fmt: skip
    count: int
    unit: str = ""
    """What is counted, in the plural; for `runs`, how they were reduced to one figure."""
    among: int = 0
    """How many of the `count` bear the reason out."""
    p_value: float | None = None


class AlternativesReason(Record):
    """What other values of the spec's assumptions do to a verdict or a finding."""

    kind: AlternativesKind
    labels: tuple[str | None, ...]
    """Each is `name=value`, or None for the declared assumptions."""
    computed: float | None = None
    """The computed value under the alternative, if there is only one."""


class MissingScoreReason(Record):
    """A score that a claim asks for, and that the spec or this run does not give."""

    kind: Literal["no-rerun-declared", "no-score"]
    fields: tuple[tuple[str, str], ...]
    """Each field of the score, with the value that was asked for."""


class MeasuredReason(Record):
    """The value of each score that a measured claim names. None stands for an undefined one."""

    kind: Literal["measured"] = "measured"
    values: tuple[tuple[str, float | None], ...]


Comparison = Literal["==", "<", "<=", ">", ">="]
# JSON has no NaN or infinity, so those are written as text, which is read back as the number.
_AnyFloat = Annotated[
    float, PlainSerializer(lambda x: x if math.isfinite(x) else str(x), when_used="json")
]


class UnmetComparison(Record):
    """A comparison of a property that does not hold, at the element that misses it by most."""

    left: str
    """The formula on the left of the sign, as `right` is that on its right."""
    comparison: Comparison
    right: str
    values: tuple[_AnyFloat, _AnyFloat]
    literal: Literal["left", "right"] | None = None
    """The side that is written as a plain number, if one is."""


class UnequalShapes(Record):
    """A comparison of a property whose two sides are arrays of shapes that do not fit."""

    left: str
    right: str
    shapes: tuple[tuple[int, ...], tuple[int, ...]]


class NotComputed(Record):
    """The error that a property's formulas, or the code that they call, raised."""

    error: str


PropertyFault = UnmetComparison | UnequalShapes | NotComputed


class CounterexampleReason(Record):
    """The inputs on which a property test failed."""

    kind: Literal["counterexample", "smallest-counterexample"]
    fault: PropertyFault
    inputs: tuple[tuple[str, str], ...]
    """The name of each input, with its value as Python would write it."""
    on_kernels: bool = False
    """The Keras layers passed, and the Numba kernels for the same layers did not."""


class ImpliedInput(Record):
    """The value that one input would need for a mismatched cell to be right."""

    name: str
    value: float
    printed: str
    """The input as the paper prints it."""


class ImpliedReason(Record):
    """The inputs of which any one, changed alone, would give the printed value."""

    kind: Literal["implied"] = "implied"
    inputs: tuple[ImpliedInput, ...]


class SharedCause(Record):
    """One change of one printed number that mends several mismatches together."""

    kind: Literal["shared-cause"] = "shared-cause"
    mismatches: int
    name: str
    """The column or number that would have to change."""
    row: str | None
    """The row that holds the number, if it is a cell of a table."""
    printed: str
    values: tuple[float, float]
    """The lowest and the highest value that mend them all."""


Reason = Annotated[
    PlainReason
    | NamedReason
    | UnitClash
    | QuotedReason
    | FormulaReason
    | DerivationReason
    | NumberReason
    | CountReason
    | AlternativesReason
    | MissingScoreReason
    | MeasuredReason
    | CounterexampleReason
    | ImpliedReason
    | SharedCause,
    Field(discriminator="kind"),
]
