"""From a sample's results to a range of DP, and from that to the life left."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hipot.life.fleet import INPUTS, Fleet
from hipot.life.model import NEW_PAPER_DP, DpModel, ends, estimate
from hipot.life.terms import (
    DetailedFlag,
    Flag,
    Flagged,
)
from oilpaper import ageing
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life import furan, moisture
from oilpaper.life.screening import AGED_DP

# Paper is sampled where it can be reached, which is seldom where it is hottest.
_MEASURED_RANGE = (0.8, 1.1)


@dataclass(frozen=True)
class Range:
    """An estimate for each sample or transformer. NaN is no estimate, or an open end."""

    value: FloatArray
    low: FloatArray
    high: FloatArray

    def __iter__(self) -> Iterator[FloatArray]:
        return iter((self.value, self.low, self.high))

    def of(self, rows: IntArray) -> "Range":
        return self.map(lambda end: end[rows])

    def map(self, function: Callable[[FloatArray], FloatArray]) -> "Range":
        return Range(function(self.value), function(self.low), function(self.high))

    def where(self, chosen: BoolArray, other: "Range") -> "Range":
        """This one where `chosen`, and the `other` elsewhere."""
        pairs = zip(self, other, strict=True)
        return Range(*(np.where(chosen, own, its) for own, its in pairs))


def measured_dp(dp: FloatArray) -> Range:
    return Range(dp, *(share * dp for share in _MEASURED_RANGE))


def furan_dp(fleet: Fleet, furan_ppm: FloatArray, side: IntArray, factor: float) -> Range:
    """Each sample's DP, by its relation, if it had this furan."""
    value, low, high = parts = np.full((3, len(fleet)), np.nan)
    for name in furan.RELATIONS:
        rows = (fleet.relations == name) & ~np.isnan(furan_ppm)
        parts[:, rows] = furan.dp_range(furan_ppm[rows], name, factor=factor)
    return Range(value, np.where(side > 0, 0, low), np.where(side < 0, np.nan, high))


def modelled_dp(
    fleet: Fleet, model: DpModel | None, rows: BoolArray, furan_factor: float
) -> tuple[Range, Flagged]:
    """ANFIS's estimate for these samples, and flags for those that it has not seen the like of."""
    value, low, high = np.full((3, len(fleet)), np.nan)
    outside = np.zeros(fleet.inputs.shape, dtype=bool)
    if model is not None and rows.any():
        value[rows], margin = estimate(model.anfis, fleet.inputs[rows])
        outside[rows] = model.anfis.outside_training_range(fleet.inputs[rows])
        unseen = np.asarray(outside[rows].any(axis=1))
        low[rows], high[rows] = ends(value[rows], margin, model.screen, unseen, furan_factor)
    flags: Flagged = {
        DetailedFlag(Flag.OUTSIDE_TRAINING, name): is_outside
        for name, is_outside in zip(INPUTS, outside.T, strict=True)
    }
    flags[Flag.NO_RULE_FIRES] = rows & np.isnan(value)
    return Range(value, low, high), flags


def spans_aged_and_good(dp: Range) -> BoolArray:
    """Where a model's range does so, the condition is unknown."""
    return (dp.low <= AGED_DP) & (dp.high > AGED_DP)


def percent_left(dp: Range) -> Range:
    """By the formula of Prasojo et al., within 0 and 100."""

    def percent(dp: FloatArray) -> FloatArray:
        left = np.clip(ageing.percent_remaining_life(np.fmax(dp, ageing.END_OF_LIFE_DP)), 0, 100)
        return np.select([np.isnan(dp), dp > ageing.END_OF_LIFE_DP], [np.nan, left], 0.0)

    open_ended = np.isnan(dp.high) & ~np.isnan(dp.value)
    return replace(dp, high=np.where(open_ended, NEW_PAPER_DP, dp.high)).map(percent)


@dataclass(frozen=True)
class Ageing:
    """What sets the pace at which each sample's or transformer's paper ages."""

    hot_spot_celsius: FloatArray
    upgraded: BoolArray
    saturation_percent: FloatArray
    oxygen_ppm: FloatArray
    arrhenius_constant: float | None

    def of(self, rows: IntArray) -> "Ageing":
        return Ageing(
            self.hot_spot_celsius[rows],
            self.upgraded[rows],
            self.saturation_percent[rows],
            self.oxygen_ppm[rows],
            self.arrhenius_constant,
        )

    def hotter(self, kelvin: float) -> "Ageing":
        return replace(self, hot_spot_celsius=self.hot_spot_celsius + kelvin)

    def rates(self) -> Range:
        """Return the growth of 1/DP in a year: the estimate, the fastest and the slowest.

        The estimate is that of Prasojo et al. for dry paper, or else the nearest open case.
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
        """The DP so many years later."""
        pairs = zip(dp, self.rates(), strict=True)
        return Range(*(end / (1 + end * rate * years) for end, rate in pairs))

    def years_left(self, dp: Range) -> Range:
        """Until the end of life; 0 once past it."""
        last = ageing.END_OF_LIFE_DP
        pairs = zip(dp, self.rates(), strict=True)
        return Range(*((1 / last - 1 / np.maximum(end, last)) / rate for end, rate in pairs))


def likely_saturation(fleet: Fleet) -> FloatArray:
    """Where only the water is known, at the temperature that samples usually have."""
    usual = moisture.relative_saturation(fleet.test("water"), moisture.USUAL_SAMPLE_CELSIUS)
    return np.where(np.isnan(fleet.saturation_percent), usual, fleet.saturation_percent)
