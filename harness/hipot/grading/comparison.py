"""The paired test of someone's own model or forecasts against one rival."""

import math
from collections.abc import Sequence
from typing import Literal

from hipot.checks.significance import contrast
from hipot.records import Record, Score


class RivalComparison(Record):
    """`outcome` speaks of the entrant's error: a tie is a difference within the noise."""

    rival: str
    metric: str
    value: float
    rival_value: float
    outcome: Literal["lower", "higher", "tie"]
    p: float | None

    def __str__(self) -> str:
        if self.p is None:
            return f"{self.outcome}, untested"
        p_value = "< 0.001" if self.p < 0.001 else f"= {self.p:.2g}"
        return f"{self.outcome}, p {p_value}"


def compare(entrant: Sequence[Score], rival: Sequence[Score]) -> RivalComparison | None:
    """Test two models' scores of one metric on the same samples; None if they do not pair up."""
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
