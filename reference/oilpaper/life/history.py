"""One estimate of the DP for each transformer, from all its samples.

Paper never recovers, so the estimate is the lowest DP that can be believed, whichever kind of
evidence shows it. Oil that was changed or treated has lost its furan, and shows nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.screening import AGED_DP

SCATTER_DP = 100.0
"""Two results this close agree. By Chendong's relation it is a factor of 2.2 in furan."""
_CLEAN_DP = 800.0
"""Above this, differences are of a few ppb, and mean nothing."""
_NEIGHBOUR_YEARS = 5.0
_TREND_YEARS = 5.0


@dataclass(frozen=True)
class SampleOrder:
    """Whose and when each sample is. They are in order of transformer, then of time."""

    unit: IntArray
    """The transformers' numbers, from 0 to `units`, which is left out."""
    units: int
    year: FloatArray
    """The date of each sample as a decimal year; NaN if it is not known."""
    oil: IntArray
    """How many recorded oil changes the transformer had had."""

    def lowest(self, values: FloatArray, among: BoolArray) -> FloatArray:
        """Return each transformer's lowest value among the chosen samples; NaN if it has none."""
        minima = np.full(self.units, np.nan)
        np.fmin.at(minima, self.unit[among], values[among])
        return minima

    def highest(self, values: FloatArray, among: BoolArray) -> FloatArray:
        """Return each transformer's highest value among the chosen samples; NaN if it has none."""
        return -self.lowest(-values, among)

    def has(self, which: BoolArray) -> BoolArray:
        """Tell for each transformer whether any of its samples is among the chosen."""
        return np.bincount(self.unit[which], minlength=self.units) > 0

    def lowest_so_far(self, values: FloatArray) -> FloatArray:
        """Give each sample the lowest of its transformer's values up to it; a huge one if none."""
        # Lowering each transformer below all before it restarts the running minimum at its first.
        drop = 1e6 * self.unit
        return np.asarray(np.minimum.accumulate(np.fmin(values, 5e5) - drop) + drop)

    @cached_property
    def fill(self) -> IntArray:
        """Give each sample the number of its filling of oil, counted across all transformers."""
        fresh = (np.diff(self.unit, prepend=-1) != 0) | (np.diff(self.oil, prepend=-1) != 0)
        return np.asarray(np.cumsum(fresh) - 1)


def wild_results(samples: SampleOrder, dp: FloatArray) -> BoolArray:
    """Flag each DP far below the one before, if the next two in the same oil are back up there.

    Later results that are much cleaner than the one before do not count: they show treated oil.
    """
    rows = np.flatnonzero(~np.isnan(dp))
    level, fill, year = np.minimum(dp[rows], _CLEAN_DP), samples.fill[rows], samples.year[rows]
    before, suspect, after = level[:-3], level[1:-2], np.array([level[2:-1], level[3:]])
    wild = np.zeros(dp.size, dtype=bool)
    wild[rows[1:-2]] = (
        (fill[:-3] == fill[3:])
        & (year[1:-2] - year[:-3] <= _NEIGHBOUR_YEARS)
        & (suspect < np.minimum(before, after.min(axis=0)) - SCATTER_DP)
        & (after.min(axis=0) <= before + SCATTER_DP)
    )
    return wild


def carried_furan(samples: SampleOrder, furan_ppm: FloatArray) -> FloatArray:
    """Give each sample the furan lost to oil changes: the sum of each earlier filling's highest."""
    most = np.zeros(samples.fill.max(initial=-1) + 1)
    np.fmax.at(most, samples.fill, furan_ppm)
    earlier = (np.cumsum(most) - most)[samples.fill]
    carried = earlier - samples.lowest(earlier, np.ones(earlier.size, dtype=bool))[samples.unit]
    return np.asarray(carried.round(9))


def overrules(model_dp: FloatArray, tested_dp: FloatArray) -> BoolArray:
    """Return where a model shows aged paper, and a test shows good paper or clearly more DP.

    A model is rough, so a smaller difference is no disagreement.

    >>> overrules(np.array([550.0, 450, 300, 700]), np.array([620.0, 500, 500, 1000])).tolist()
    [True, False, True, False]
    """
    return (model_dp <= AGED_DP) & ((tested_dp > AGED_DP) | (model_dp < tested_dp - SCATTER_DP))


@dataclass(frozen=True)
class DpEstimates:
    """Each transformer's estimated DP, and the evidence that it rests on."""

    sample: IntArray
    """The index of the sample behind the estimate; -1 where there is no estimate."""
    dp: FloatArray
    year: FloatArray
    """The year of the latest sample that bears the estimate out."""
    treated: BoolArray
    """For each sample: its furan is clearly less than the transformer's has been."""
    on_paper: BoolArray
    """The estimate rests on a DP that was measured on paper."""
    modelled: BoolArray
    """The estimate is a model's."""
    tested_dp: FloatArray
    """What paper and furan show without the model."""

    @property
    def by_furan(self) -> BoolArray:
        """Tell for each transformer whether its DP comes from furan, and not paper or a model."""
        return (self.sample >= 0) & ~self.on_paper & ~self.modelled


def estimate_dp(
    samples: SampleOrder,
    *,
    measured_dp: FloatArray,
    furan_dp: FloatArray,
    undetected: BoolArray,
    model_dp: FloatArray,
    renewed: BoolArray | bool = False,
) -> DpEstimates:
    """Return each transformer's lowest DP by paper, furan or a model. NaN is no result.

    Furan that has risen since the paper was measured takes the measured DP down by as many
    scissions. Where furan was `undetected`, its DP is a lower bound, and counts only if there is no
    other test. A model counts where there is no test, or where it `overrules` the tests. A
    sample of `renewed` oil bears no estimate out.

    >>> years, furan_dp = np.array([2010.0, 2015, 2020]), np.array([400.0, 450, 900])
    >>> samples = SampleOrder(np.zeros(3, int), 1, years, np.zeros(3, int))
    >>> none = np.full(3, np.nan)
    >>> estimates = estimate_dp(
    ...     samples, measured_dp=none, furan_dp=furan_dp, undetected=none > 0, model_dp=none
    ... )
    >>> estimates.dp.tolist(), estimates.year.tolist()
    ([400.0], [2015.0])
    """
    unit, place = samples.unit, np.arange(samples.unit.size, dtype=float)
    on_paper, detected = ~np.isnan(measured_dp), ~np.isnan(furan_dp) & ~undetected
    paper = samples.lowest(measured_dp, on_paper)[unit]
    # A register repeats its one measurement beside every later sample of oil.
    copied = on_paper & (measured_dp == paper)
    copied &= place > samples.lowest(place, copied)[unit]
    since_paper = place > samples.highest(place, on_paper & ~copied)[unit]
    furan_then = samples.lowest(furan_dp, detected & ~since_paper)[unit]
    # Nor is it known when that was taken, so furan counts only once it shows less.
    unplaced = np.isnan(furan_then) | samples.has(copied)[unit]
    furan_then = np.where(unplaced, np.fmin(paper, furan_then), furan_then)
    scissions = np.maximum(1 / np.maximum(furan_dp, 1) - 1 / np.maximum(furan_then, 1), 0)
    by_paper = np.where(detected & since_paper, 1 / (1 / paper + scissions), measured_dp)
    dp = np.fmin(by_paper, np.where(detected, furan_dp, np.nan))
    # Of lower bounds the latest says most.
    bound = (place == samples.highest(place, undetected)[unit]) & ~samples.has(~np.isnan(dp))[unit]
    dp = np.where(bound, furan_dp, dp)
    tested = samples.lowest(dp, ~np.isnan(dp))
    disagrees = overrules(model_dp, tested[unit])
    modelled = samples.has(disagrees) | (np.isnan(tested) & samples.has(~np.isnan(model_dp)))
    dp = np.where(modelled[unit], model_dp, dp)
    estimate = samples.lowest(dp, ~np.isnan(dp))
    # Of equal results, the measured one is named.
    chosen = dp == estimate[unit]
    chosen &= on_paper | ~samples.has(chosen & on_paper)[unit]
    is_furans = detected & (furan_dp < dp + 1e-6) & (measured_dp != dp)
    measured = samples.has(chosen & (dp == by_paper) & ~is_furans) & ~modelled

    floor = samples.lowest_so_far(np.where(detected, furan_dp, np.nan))
    floor = np.where(since_paper, np.minimum(floor, furan_then), floor)
    treated = np.minimum(furan_dp, _CLEAN_DP) > floor + SCATTER_DP
    # Clean oil must not make aged paper look freshly tested.
    by_furan = (detected | (furan_dp >= estimate[unit])) & ~(treated & (floor <= AGED_DP))
    by_furan &= (estimate[unit] > AGED_DP) | (
        furan_dp <= np.maximum(estimate[unit] + SCATTER_DP, AGED_DP)
    )
    agrees = (
        np.minimum(np.where(on_paper, measured_dp, dp), _CLEAN_DP) <= estimate[unit] + SCATTER_DP
    )
    bears_out = np.where(
        modelled[unit], agrees, (by_furan & ~np.asarray(renewed)) | (on_paper & agrees)
    )
    year = samples.highest(samples.year, bears_out)
    year = np.where(np.isnan(year), samples.highest(samples.year, chosen), year)
    sample = np.nan_to_num(samples.highest(place, chosen), nan=-1).astype(np.int64)
    return DpEstimates(sample, estimate, year, treated, measured, modelled, tested)


def furan_trend(samples: SampleOrder, furan_ppm: FloatArray) -> FloatArray:
    """Fit each transformer's slope of furan, in ppm a year, to its last five years of results.

    It is NaN unless they span half a year.
    """
    known = ~np.isnan(furan_ppm + samples.year)
    ago = samples.year - samples.highest(samples.year, known)[samples.unit]
    recent = known & (ago >= -_TREND_YEARS)
    unit, x, y = samples.unit[recent], ago[recent], furan_ppm[recent]
    n, sx, sy, sxx, sxy = (np.bincount(unit, w, samples.units) for w in (None, x, y, x * x, x * y))
    spread = np.where(samples.lowest(ago, recent) <= -0.5, n * sxx - sx**2, np.nan)
    return np.asarray((n * sxy - sx * sy) / spread)
