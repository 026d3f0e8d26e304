"""What to know about a sample beyond its DP, and the condition that a DP stands for."""

from collections.abc import Mapping

import numpy as np

from hipot.life.fleet import Fleet
from oilpaper.ageing import END_OF_LIFE_DP
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.history import Samples
from oilpaper.life.moisture import WET_PERCENT

CONDITIONS = ("end of life", "critical", "poor", "fair", "good")
UNKNOWN = "unknown"
CONDITION_EDGES = (END_OF_LIFE_DP, 283, 400, 600)
CONDITIONS_SOURCE = (
    "good above DP 600, fair above 400, poor above 283, critical above 200, else end of life. "
    "The bands are hipot's own, drawn from Prasojo et al. (doi:10.3390/en10081135): their "
    "formula leaves 0%, 25% and 50% of life at DP 200, 283 and 400, and they call ageing "
    "accelerated at DP 598 and normal at 677."
)

FAULT_GAS = "fault gas"
FAULT_GAS_PPM = {
    "c2h2": ("acetylene", 1),
    "c2h4": ("ethylene", 50),
    "h2": ("hydrogen", 100),
    "ch4": ("methane", 120),
    "c2h6": ("ethane", 65),
}
"""Screening levels that call for a gas analysis proper. They diagnose nothing."""
GAS_RISING, GAS_FALLEN = "gas rising", "gas has fallen"
WET_OIL, WET_OIL_PPM = "wet oil", 30


def conditions(dp: FloatArray, side: IntArray, undecided: BoolArray) -> list[str | None]:
    """In words. `side` is 1 where the true DP lies above `dp`, and -1 where below."""
    bands = np.searchsorted(CONDITION_EDGES, dp)
    endings = np.select(
        [(side > 0) & (bands < len(CONDITION_EDGES)), (side < 0) & (bands > 0)],
        [" or better", " or worse"],
        "",
    )
    words = np.where(undecided, UNKNOWN, np.array(CONDITIONS)[bands] + endings)
    return list(np.where(np.isnan(dp), np.array(None), words.astype(object)))


def oil_flags(fleet: Fleet) -> dict[str, tuple[BoolArray, BoolArray]]:
    """Signs that the DP does not show: an active fault, and water that speeds the ageing.

    For each, the samples that were tested for it, and those that show it.
    """
    flags = {
        f"{FAULT_GAS}: {gas}": (~np.isnan(fleet.tests[name]), fleet.tests[name] > level)
        for name, (gas, level) in FAULT_GAS_PPM.items()
        if name in fleet.tests
    }
    # Hot oil holds much water at a low saturation, and gives it back to the paper as it cools.
    water, saturation = fleet.test("water"), fleet.saturation_percent
    wet = (saturation > WET_PERCENT) | (water > WET_OIL_PPM) | fleet.called_wet
    return flags | {WET_OIL: (~np.isnan(np.fmax(water, saturation)) | wet, wet)}


def gas_trends(fleet: Fleet, order: IntArray, samples: Samples) -> dict[str, BoolArray]:
    """Return the transformers whose latest gas is under its level, but only just or only lately.

    Each is judged by the year before its latest test. `order` gives the `samples` in the fleet.
    """
    flags = {}
    for name, (gas, level) in FAULT_GAS_PPM.items():
        ppm = fleet.test(name)[order]
        ago = samples.highest(samples.year, ~np.isnan(ppm))[samples.unit] - samples.year
        latest, recent = samples.highest(ppm, ago == 0), (ago > 0) & (ago < 0.99)
        has_tripled = (latest > level / 2) & (latest > 3 * samples.lowest(ppm, recent))
        # A trace of acetylene comes and goes with the laboratory's rounding.
        flags[f"{GAS_RISING}: {gas}"] = has_tripled & (latest <= level) & (latest > 1)
        flags[f"{GAS_FALLEN}: {gas}"] = (latest <= level) & (
            samples.highest(ppm, recent) > 3 * level
        )
    return flags


def by_sample(flags: Mapping[str, BoolArray]) -> list[tuple[str, ...]]:
    """The names of the flags that are set, for each sample."""
    codes = (np.column_stack(list(flags.values())) @ (1 << np.arange(len(flags)))).tolist()
    named = {c: tuple(f for bit, f in enumerate(flags) if c >> bit & 1) for c in set(codes)}
    return [named[code] for code in codes]
