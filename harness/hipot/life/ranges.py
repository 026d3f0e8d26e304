"""What one sample's results imply: a range of DP, a condition, warning signs and the years left.

Every estimate is a `Range`, with a low and a high end. A DP falls in one of five `BANDS` of
condition. `AgeingConditions` gives the rate at which it falls further, and so the years until DP
200. Fault gases and water do not show in the DP, so they are flagged apart.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hipot.life.fleet import INPUTS, Condition, DetailedFlag, Flag, Flagged, Fleet
from hipot.life.model import NEW_PAPER_DP, DpModel, estimate, range_ends
from oilpaper import ageing
from oilpaper.ageing import END_OF_LIFE_DP
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life import furan, moisture
from oilpaper.life.history import SampleOrder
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
    """The condition of the paper, from good to end of life, of several samples or transformers."""

    dp: FloatArray
    side: IntArray
    """1 where the true DP lies above `dp`, -1 where it lies below, and otherwise 0."""
    undecided: BoolArray
    """The evidence cannot tell aged paper from good."""

    @cached_property
    def is_unknown(self) -> BoolArray:
        """Which entries have no DP, or evidence that cannot tell aged paper from good."""
        return self.undecided | np.isnan(self.dp)

    def _bands(self) -> tuple[IntArray, IntArray]:
        """Return each DP's index in `BANDS`, and 1 or -1 if it may be in a better or worse one."""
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
    """Return for each fault gas and for wet oil the samples tested, and the samples flagged."""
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


def gas_trends(fleet: Fleet, order: IntArray, samples: SampleOrder) -> Flagged:
    """Flag the transformers whose fault gas is under its level, but rising fast or just fallen.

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


# Paper is sampled where it can be reached, which is seldom where it is hottest.
_MEASURED_RANGE = (0.8, 1.1)


@dataclass(frozen=True)
class Range:
    """An estimate with its low and high end, for each sample or transformer.

    NaN stands for no estimate, or for an open end.
    """

    value: FloatArray
    low: FloatArray
    high: FloatArray

    def __iter__(self) -> Iterator[FloatArray]:
        """Iterate over three arrays: the estimates, their low ends and their high ends."""
        return iter((self.value, self.low, self.high))

    def of(self, rows: IntArray) -> "Range":
        """Return the estimates and their ends at these indices."""
        return self.map(lambda end: end[rows])

    def map(self, function: Callable[[FloatArray], FloatArray]) -> "Range":
        """Return the range with a function applied to its estimates and to each of its ends."""
        return Range(function(self.value), function(self.low), function(self.high))

    def where(self, chosen: BoolArray, other: "Range") -> "Range":
        """Return a range with this one's entries where `chosen`, and the `other`'s elsewhere."""
        pairs = zip(self, other, strict=True)
        return Range(*(np.where(chosen, this, that) for this, that in pairs))


def measured_dp(dp: FloatArray) -> Range:
    """Return the range around a DP that was measured on paper: from 20% below it to 10% above."""
    return Range(dp, *(share * dp for share in _MEASURED_RANGE))


def furan_dp(fleet: Fleet, furan_ppm: FloatArray, side: IntArray, factor: float) -> Range:
    """Return each sample's DP from the given furan, with a range over the published relations.

    The range also allows for furan to be off by `factor`. Where `side` says that the true furan is
    higher, it reaches down to 0, and where lower, its top is open.
    """
    value, low, high = parts = np.full((3, len(fleet)), np.nan)
    for name in furan.RELATIONS:
        rows = (fleet.relations == name) & ~np.isnan(furan_ppm)
        parts[:, rows] = furan.dp_range(furan_ppm[rows], name, factor=factor)
    return Range(value, np.where(side > 0, 0, low), np.where(side < 0, np.nan, high))


def modelled_dp(
    fleet: Fleet, model: DpModel | None, rows: BoolArray, furan_factor: float
) -> tuple[Range, Flagged]:
    """Return ANFIS's range of DP for the marked samples, and flags for unfamiliar inputs."""
    value, low, high = np.full((3, len(fleet)), np.nan)
    outside = np.zeros(fleet.inputs.shape, dtype=bool)
    if model is not None and rows.any():
        value[rows], margin = estimate(model.anfis, fleet.inputs[rows])
        outside[rows] = model.anfis.outside_training_range(fleet.inputs[rows])
        unseen = np.asarray(outside[rows].any(axis=1))
        low[rows], high[rows] = range_ends(value[rows], margin, model.screen, unseen, furan_factor)
    flags: Flagged = {
        DetailedFlag(Flag.OUTSIDE_TRAINING, name): is_outside
        for name, is_outside in zip(INPUTS, outside.T, strict=True)
    }
    flags[Flag.NO_RULE_FIRES] = rows & np.isnan(value)
    return Range(value, low, high), flags


def spans_aged_and_good(dp: Range) -> BoolArray:
    """Return which ranges of DP reach from aged paper, at 600 or less, to good paper above that."""
    return (dp.low <= AGED_DP) & (dp.high > AGED_DP)


def percent_left(dp: Range) -> Range:
    """Convert a range of DP to the percentage of life left, by the formula of Prasojo et al."""

    def percent(dp: FloatArray) -> FloatArray:
        """Return the percentage of life left at each DP, within 0 and 100."""
        left = np.clip(ageing.percent_remaining_life(np.fmax(dp, ageing.END_OF_LIFE_DP)), 0, 100)
        return np.select([np.isnan(dp), dp > ageing.END_OF_LIFE_DP], [np.nan, left], 0.0)

    open_ended = np.isnan(dp.high) & ~np.isnan(dp.value)
    return replace(dp, high=np.where(open_ended, NEW_PAPER_DP, dp.high)).map(percent)


@dataclass(frozen=True)
class AgeingConditions:
    """The temperature, paper, water and oxygen that set how fast each entry's paper ages."""

    hot_spot_celsius: FloatArray
    upgraded: BoolArray
    saturation_percent: FloatArray
    oxygen_ppm: FloatArray
    arrhenius_constant: float | None
    """The user's pre-exponential factor, per hour, which replaces all cases of water and oxygen."""

    def of(self, rows: IntArray) -> "AgeingConditions":
        """Return the conditions of the samples or transformers at these indices."""
        return AgeingConditions(
            self.hot_spot_celsius[rows],
            self.upgraded[rows],
            self.saturation_percent[rows],
            self.oxygen_ppm[rows],
            self.arrhenius_constant,
        )

    def hotter(self, kelvin: float) -> "AgeingConditions":
        """Return the same conditions with every hot spot raised by so many kelvin."""
        return replace(self, hot_spot_celsius=self.hot_spot_celsius + kelvin)

    def rates(self) -> Range:
        """Return how fast each entry's paper ages, as the growth of 1/DP in a year.

        The range's `low` is the fastest case and its `high` the slowest, as they give the low and
        the high DP. The estimate is that of Prasojo et al. for dry paper, or else the nearest open
        case.
        """
        dry = np.where(self.upgraded, ageing.UPGRADED_PER_HOUR, ageing.KRAFT_PER_HOUR)
        constant = self.arrhenius_constant or dry
        rate = 24 * 365 * ageing.scission_rate_per_hour(self.hot_spot_celsius, constant)
        if self.arrhenius_constant:
            return Range(rate, rate, rate)
        slowest, fastest = moisture.scission_rates_per_year(
            self.hot_spot_celsius,
            upgraded=self.upgraded,
            saturation_percent=self.saturation_percent,
            oxygen_ppm=self.oxygen_ppm,
        )
        return Range(np.clip(rate, slowest, fastest), fastest, slowest)

    def aged(self, dp: Range, years: FloatArray) -> Range:
        """Return the range to which a DP falls in so many years under these conditions."""
        pairs = zip(dp, self.rates(), strict=True)
        return Range(*(end / (1 + end * rate * years) for end, rate in pairs))

    def years_left(self, dp: Range) -> Range:
        """Return the range of years until a DP falls to 200, the end of life, or 0 if it has."""
        last = ageing.END_OF_LIFE_DP
        pairs = zip(dp, self.rates(), strict=True)
        return Range(*((1 / last - 1 / np.maximum(end, last)) / rate for end, rate in pairs))


def likely_saturation(fleet: Fleet) -> FloatArray:
    """Return each sample's water saturation in percent, at a usual temperature if it has none."""
    usual = moisture.relative_saturation(fleet.test("water"), moisture.USUAL_SAMPLE_CELSIUS)
    return np.where(np.isnan(fleet.saturation_percent), usual, fleet.saturation_percent)
