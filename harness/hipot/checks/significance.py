"""Tests whether two models score differently by more than noise.

The test is a two-sided paired t-test. What it pairs depends on the scores: curves or data sets if
there are several, and otherwise the stretches of one test span, the splits of one table, or seeds.

The same test grades a paper's orderings, and sets a user's own model or forecasts against a rival.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hipot.records import Record, Score
from oilpaper.arrays import FloatArray

LEVEL = 0.05
"""The p-value below which a difference is significant."""
SAME_TEST = {"mse": "rmse"}
"""Metrics that are transforms of each other, and so are a single piece of evidence."""


@dataclass(frozen=True)
class Contrast:
    """The result of a paired test of one model's scores against another's."""

    first: float
    """The first model's mean score. It is geometric where scores are compared as ratios."""
    second: float
    lower: bool
    """Whether the first model scores lower, by the mean of the paired differences."""
    p: float | None
    """The two-sided p-value. None for a single pair of numbers, whose noise cannot be measured."""
    unit: str
    """What the test takes as independent: `cases`, `splits`, `stretches` or `seeds`."""
    count: int
    wins: int
    """In how many of those units the first is the lower one."""
    losses: int

    @property
    def tie(self) -> bool:
        """Whether the order is unsettled: not significant, or at odds with the two mean scores.

        Without a p-value, only equal scores tie.
        """
        if self.p is None:
            return self.first == self.second
        return self.p >= LEVEL or self.lower != (self.first < self.second)


def _paired_p_value(differences: FloatArray, overlap: float = 0) -> float | None:
    """Return the two-sided p-value for a mean difference of zero; None for a single difference.

    `differences` has a row for each repeat and a column for each block of the test span. The
    variances of the two add, as in Welch's t-test.

    Splits of one table share rows, so more of them do not make the noise vanish. `overlap` is test
    rows over training rows, as in the corrected test of Nadeau and Bengio (2003).
    """
    from scipy.special import stdtr

    means = [(differences.mean(axis=1), overlap), (differences.mean(axis=0), 0)]
    parts = [
        (values.var(ddof=1) * (1 / values.size + shared), values.size - 1)
        for values, shared in means
        if values.size > 1
    ]
    if not parts:
        return None
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return float(differences.mean() == 0)
    freedom = 1 / sum((part / variance) ** 2 / df for part, df in parts)
    return float(2 * stdtr(freedom, -abs(differences.mean()) / math.sqrt(variance)))


def _pairs(first: Sequence[Score], second: Sequence[Score]) -> list[list[tuple[Score, Score]]]:
    """Pair two models' scores by seed, and list the pairs of each curve or data set together.

    A score without a seed pairs with every seed.
    """
    others, cases = defaultdict(list), defaultdict(list)
    for b in second:
        others[b.dataset, b.case].append(b)
    for a in first:
        for b in others[a.dataset, a.case]:
            if a.seed == b.seed or None in (a.seed, b.seed):
                cases[a.dataset, a.case].append((a, b))
    return list(cases.values())


def contrast(first: Sequence[Score], second: Sequence[Score]) -> Contrast | None:
    """Test whether two models' scores differ; None if any is undefined or they do not pair up.

    Where there are several curves or data sets, each counts once, whatever its number of seeds.
    Their positive values are compared as ratios, since they can differ by orders of magnitude. On a
    single one, the stretches of its test span and the seeds both count as noise.
    """
    cases = _pairs(first, second)
    values = [np.array([(a.value, b.value) for a, b in pairs], dtype=float) for pairs in cases]
    if not cases or not all(np.isfinite(case).all() for case in values):
        return None
    scores = [score for pair in cases[0] for score in pair]
    overlap = max(score.test_over_train for score in scores) if len(cases) == 1 else 0
    if len(cases) == 1 and scores[0].blocks and len({len(score.blocks) for score in scores}) == 1:
        losses = np.array([(a.blocks, b.blocks) for a, b in cases[0]])
        losses = losses**2 if scores[0].metric == "rmse" else losses
        differences = losses[:, 0] - losses[:, 1]
        differences = differences[:, np.isfinite(differences).all(axis=0)]
        centre, unit, by_unit = values[0].mean(axis=0), "stretches", differences.mean(axis=0)
    else:
        as_ratios = all((case > 0).all() for case in values)
        values = [np.log(case) for case in values] if as_ratios else values
        units = np.array([case.mean(axis=0) for case in values]) if len(cases) > 1 else values[0]
        centre = np.exp(units.mean(axis=0)) if as_ratios else units.mean(axis=0)
        unit = "cases" if len(cases) > 1 else "splits" if overlap else "seeds"
        by_unit = units[:, 0] - units[:, 1]
        differences = by_unit[:, None]
    if not differences.size:
        return None
    return Contrast(
        first=float(centre[0]),
        second=float(centre[1]),
        lower=bool(differences.mean() < 0),
        p=_paired_p_value(differences, overlap),
        unit=unit,
        count=len(by_unit),
        wins=int((by_unit < 0).sum()),
        losses=int((by_unit > 0).sum()),
    )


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
