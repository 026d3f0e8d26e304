"""What to know about a sample beyond its DP, and the condition that a DP stands for."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hipot.life.fleet import Fleet
from hipot.life.terms import (
    Condition,
    DetailedFlag,
    Flag,
    Flagged,
)
from oilpaper.ageing import END_OF_LIFE_DP
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.history import Samples
from oilpaper.life.moisture import WET_PERCENT
from oilpaper.life.screening import AGED_DP

CRITICAL_DP, POOR_DP = 283, 400
BANDS = (Condition.END_OF_LIFE, Condition.CRITICAL, Condition.POOR, Condition.FAIR, Condition.GOOD)
BAND_EDGES = (END_OF_LIFE_DP, CRITICAL_DP, POOR_DP, AGED_DP)
"""The highest DP of each of the `BANDS` but the last."""
CONDITIONS_SOURCE = (
    "good above DP 600, fair above 400, poor above 283, critical above 200, else end of life. "
    "The bands are hipot's own, drawn from Prasojo et al. (doi:10.3390/en10081135): their "
    "formula leaves 0%, 25% and 50% of life at DP 200, 283 and 400, and they call ageing "
    "accelerated at DP 598 and normal at 677."
)

FAULT_GAS_PPM = {
    "c2h2": ("acetylene", 1),
    "c2h4": ("ethylene", 50),
    "h2": ("hydrogen", 100),
    "ch4": ("methane", 120),
    "c2h6": ("ethane", 65),
}
"""Screening levels that call for a gas analysis proper. They diagnose nothing."""
WET_OIL_PPM = 30


@dataclass(frozen=True)
class Conditions:
    """The condition of each of some samples or transformers."""

    dp: FloatArray
    side: IntArray
    """1 where the true DP lies above `dp`, -1 where it lies below, and otherwise 0."""
    undecided: BoolArray
    """The evidence cannot tell aged paper from good."""

    @cached_property
    def is_unknown(self) -> BoolArray:
        return self.undecided | np.isnan(self.dp)

    def _bands(self) -> tuple[IntArray, IntArray]:
        """Return each DP's place in `BANDS`, and its side if there is a band on that side."""
        bands = np.searchsorted(BAND_EDGES, self.dp)
        return bands, np.where(np.isin(bands + self.side, range(len(BANDS))), self.side, 0)

    def worded(self) -> list[str]:
        """Return each condition as text, such as `fair or worse` or `unknown`."""
        bands, sides = self._bands()
        texts = np.array([[band.bounded(side) for side in (-1, 0, 1)] for band in BANDS])
        return list(np.where(self.is_unknown, Condition.UNKNOWN, texts[bands, sides + 1]).tolist())

    def counts(self, rows: BoolArray) -> Counter[Condition]:
        """Count these rows by condition. Paper that may be in a better one counts as unknown."""
        bands, sides = self._bands()
        is_open = self.is_unknown | (sides > 0)
        counts = Counter(BANDS[band] for band in bands[rows & ~is_open].tolist())
        counts[Condition.UNKNOWN] = int(np.sum(rows & is_open))
        return counts


def oil_flags(fleet: Fleet) -> dict[Flag | DetailedFlag, tuple[BoolArray, BoolArray]]:
    """Signs that the DP does not show: an active fault, and water that speeds the ageing.

    For each, the samples that were tested for it, and those that show it.
    """
    flags: dict[Flag | DetailedFlag, tuple[BoolArray, BoolArray]] = {
        DetailedFlag(Flag.FAULT_GAS, gas): (~np.isnan(fleet.tests[name]), fleet.tests[name] > level)
        for name, (gas, level) in FAULT_GAS_PPM.items()
        if name in fleet.tests
    }
    # Hot oil holds much water at a low saturation, and gives it back to the paper as it cools.
    water, saturation = fleet.test("water"), fleet.saturation_percent
    wet = (saturation > WET_PERCENT) | (water > WET_OIL_PPM) | fleet.service.called_wet
    flags[Flag.WET_OIL] = ~np.isnan(np.fmax(water, saturation)) | wet, wet
    return flags


def gas_trends(fleet: Fleet, order: IntArray, samples: Samples) -> Flagged:
    """Return the transformers whose latest gas is under its level, but only just or only lately.

    Each is judged by the year before its latest test. `order` gives the `samples` in the fleet.
    """
    flags: Flagged = {}
    for name, (gas, level) in FAULT_GAS_PPM.items():
        ppm = fleet.test(name)[order]
        ago = samples.highest(samples.year, ~np.isnan(ppm))[samples.unit] - samples.year
        latest, recent = samples.highest(ppm, ago == 0), (ago > 0) & (ago < 0.99)
        has_tripled = (latest > level / 2) & (latest > 3 * samples.lowest(ppm, recent))
        # A trace of acetylene comes and goes with the laboratory's rounding.
        flags[DetailedFlag(Flag.GAS_RISING, gas)] = has_tripled & (latest <= level) & (latest > 1)
        flags[DetailedFlag(Flag.GAS_FALLEN, gas)] = (latest <= level) & (
            samples.highest(ppm, recent) > 3 * level
        )
    return flags
