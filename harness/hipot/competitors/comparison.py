"""A competitor against one rival, in words."""

from collections.abc import Sequence
from typing import Literal

from hipot.checks.significance import contrast
from hipot.experiments.oil_temperature import exhibits
from hipot.records import Record, Score

BASELINE_LABELS = exhibits.BASELINES


class Comparison(Record):
    """`outcome` speaks of the competitor's error: a tie is a difference within the noise."""

    rival: str
    metric: str
    value: float
    rival_value: float
    outcome: Literal["lower", "higher", "tie"]
    p: float | None


def compare(own: Sequence[Score], rival: Sequence[Score]) -> Comparison | None:
    """Scores of one metric on the same test samples. None if they do not pair up."""
    if (found := contrast(own, rival)) is None:
        return None
    return Comparison(
        rival=rival[0].model,
        metric=rival[0].metric,
        value=found.first,
        rival_value=found.second,
        outcome="tie" if found.tie else "lower" if found.lower else "higher",
        p=found.p,
    )


def in_words(comparison: Comparison) -> str:
    if comparison.p is None:
        return f"{comparison.outcome}, untested"
    p = "< 0.001" if comparison.p < 0.001 else f"= {comparison.p:.2g}"
    return f"{comparison.outcome}, p {p}"
