"""Do two models score differently by more than noise?"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hipot.records import Score
from oilpaper.arrays import FloatArray

LEVEL = 0.05
SAME_TEST = {"mse": "rmse"}
"""The one is a transform of the other, so the two are a single piece of evidence."""


@dataclass(frozen=True)
class Contrast:
    first: float
    second: float
    lower: bool
    """The first is the lower one."""
    p: float | None
    """Two-sided. None for a single pair of numbers, whose noise cannot be measured."""
    unit: str
    """What the test takes as independent: `cases`, `splits`, `stretches` or `seeds`."""
    count: int
    wins: int
    """In how many of those units the first is the lower one."""
    losses: int

    @property
    def tie(self) -> bool:
        if self.p is None:
            return self.first == self.second
        return self.p >= LEVEL or self.lower != (self.first < self.second)


def paired_p(differences: FloatArray, overlap: float = 0) -> float | None:
    """From differences by repeat and block, whose two sources of noise add (Welch's t-test).

    Splits of one table share rows, so more of them do not make the noise vanish. `overlap` is
    test rows over training rows, as in the corrected test of Nadeau and Bengio (2003).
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
    """For each curve or data set, by seed. A score without a seed pairs with every seed."""
    others, cases = defaultdict(list), defaultdict(list)
    for b in second:
        others[b.dataset, b.case].append(b)
    for a in first:
        for b in others[a.dataset, a.case]:
            if a.seed == b.seed or None in (a.seed, b.seed):
                cases[a.dataset, a.case].append((a, b))
    return list(cases.values())


def contrast(first: Sequence[Score], second: Sequence[Score]) -> Contrast | None:
    """None if the scores are undefined or do not pair up.

    Where there are several curves or data sets, each counts once, whatever its number of seeds.
    Their positive values are compared as ratios, since they can differ by orders of magnitude.
    On a single one, the stretches of its test span and the seeds both count as noise.
    """
    cases = _pairs(first, second)
    values = [np.array([(a.value, b.value) for a, b in pairs], dtype=float) for pairs in cases]
    if not cases or not all(np.isfinite(own).all() for own in values):
        return None
    scores = [score for pair in cases[0] for score in pair]
    overlap = max(score.test_over_train for score in scores) if len(cases) == 1 else 0
    if len(cases) == 1 and scores[0].blocks and len({len(s.blocks) for s in scores}) == 1:
        losses = np.array([(a.blocks, b.blocks) for a, b in cases[0]])
        losses = losses**2 if scores[0].metric == "rmse" else losses
        differences = losses[:, 0] - losses[:, 1]
        differences = differences[:, np.isfinite(differences).all(axis=0)]
        centre, unit, by_unit = values[0].mean(axis=0), "stretches", differences.mean(axis=0)
    else:
        as_ratios = all((own > 0).all() for own in values)
        values = [np.log(own) for own in values] if as_ratios else values
        units = np.array([own.mean(axis=0) for own in values]) if len(cases) > 1 else values[0]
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
        p=paired_p(differences, overlap),
        unit=unit,
        count=len(by_unit),
        wins=int((by_unit < 0).sum()),
        losses=int((by_unit > 0).sum()),
    )
