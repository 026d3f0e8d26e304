"""The paired test of someone's own model or forecasts against one rival."""

import math
from collections.abc import Sequence
from typing import Literal

from hipot.checks.significance import contrast
from hipot.records import Record, Score


class RivalComparison(Record):
    """How the error of a user's model or forecasts, `value`, compares with that of one rival."""

    rival: str
    metric: str
    value: float
    rival_value: float
    outcome: Literal["lower", "higher", "tie"]
    """Whether the user's error is lower or higher, or is a tie: a difference within the noise."""
    p: float | None
    """The p-value of the paired test, or None if there was too little to test."""

    def __str__(self) -> str:
        """Return the outcome with its p-value, such as "lower, p = 0.03"."""
        if self.p is None:
            return f"{self.outcome}, untested"
        p_value = "< 0.001" if self.p < 0.001 else f"= {self.p:.2g}"
        return f"{self.outcome}, p {p_value}"


def compare(entrant: Sequence[Score], rival: Sequence[Score]) -> RivalComparison | None:
    """Return a paired test of two models' scores of one metric, or None if they do not pair up."""
    if (test := contrast(entrant, rival)) is None:
        return None
    # A baseline's forecasts, saved in single precision, are still that baseline's.
    same = math.isclose(test.first, test.second, rel_tol=1e-6)
    return RivalComparison(
        rival=rival[0].model,
        metric=rival[0].metric,
        value=test.first,
        rival_value=test.second,
        outcome="tie" if test.tie or same else "lower" if test.lower else "higher",
        p=1.0 if same else test.p,
    )
