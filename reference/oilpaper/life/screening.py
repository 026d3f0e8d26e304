"""Ranges of DP that hold for aged paper, from a model that was fitted to mostly healthy paper.

Such a model rates aged paper as merely less healthy, and its usual interval misses it nearly
always. So aged paper is calibrated by itself, as in Mondrian conformal prediction (Vovk, Gammerman
and Shafer, 2005): it is ruled out only at estimates that aged paper hardly ever gets.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from oilpaper.ageing import END_OF_LIFE_DP
from oilpaper.arrays import FloatArray, IntArray

AGED_DP, HEALTHY_DP = 600.0, 700.0
FEWEST_AGED = 3
"""Transformers with aged paper, without which nothing rules it out."""


@dataclass(frozen=True)
class AgedPaperScreen:
    """What a model's estimates were for aged paper that it had not seen."""

    highest_estimate: float | None = None
    """Above this, aged paper is ruled out. None if it never is."""
    lowest_dp: float = END_OF_LIFE_DP
    """How far down the range goes where it is not."""

    def low_end(self, estimate: FloatArray, low: FloatArray) -> FloatArray:
        """Lower the low ends of DP ranges to that of aged paper, wherever that is not ruled out."""
        ruled_out = estimate > (np.inf if self.highest_estimate is None else self.highest_estimate)
        return np.where(ruled_out, low, np.minimum(low, self.lowest_dp))


def calibrate(estimate: FloatArray, dp: FloatArray, units: IntArray) -> AgedPaperScreen:
    """Find the model estimate above which aged paper is ruled out, and how low aged DP goes.

    `estimate` is for transformers that the model had not seen, `dp` is their true DP, and `units`
    numbers the transformer of each sample.

    With few aged transformers, the next may well lie beyond them all. So the bounds are those of
    a new draw from a normal distribution fitted to them, or the observed ones if those are wider.

    >>> estimate, dp = np.array([700.0, 720, 740, 900]), np.array([500.0, 450, 550, 950])
    >>> screen = calibrate(estimate, dp, np.arange(4))
    >>> screen.low_end(np.array([750.0, 900]), np.array([650.0, 800])).round().tolist()
    [366.0, 800.0]
    """
    aged = (dp <= AGED_DP) & ~np.isnan(estimate)
    _, units, repeats = np.unique(units[aged], return_inverse=True, return_counts=True)
    if repeats.size < FEWEST_AGED:
        return AgedPaperScreen()

    def bound(values: FloatArray, level: float) -> float:
        """Return the value that a new aged transformer stays under with this probability."""
        weights = 1 / repeats[units]
        mean = np.average(values, weights=weights)
        spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
        widening = np.sqrt((repeats.size + 1) / (repeats.size - 1))
        seen = np.quantile(values, level, weights=weights, method="inverted_cdf")
        return float(max(mean + NormalDist().inv_cdf(level) * widening * spread, seen))

    # The DP of aged paper has a long tail towards the end of life, so that bound reaches further.
    return AgedPaperScreen(bound(estimate[aged], 0.95), max(-bound(-dp[aged], 0.99), 0.0))
