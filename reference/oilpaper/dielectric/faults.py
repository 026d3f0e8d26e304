"""Finds where a test shows failing insulation: a current that rises, or one that leaps.

Under a steady voltage the current through sound insulation only ever falls. So each reading is
compared with the lowest before it, allowing for noise, for the last digit and for slow drift.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.dielectric.bins import Bins, spikes
from oilpaper.dielectric.temperature import Courses

_SETTLING_S = 5.0
"""Until then a tester may still be coming up to its voltage, or choosing its range."""
_FEWEST_LOGGED = 30
"""Fewer readings were written by hand, or lie so far apart that none can pass for a spike."""

_COLLAPSE, _LEAP, _DEEP_COLLAPSE = 2.0, 1.5, 10.0
"""A collapse doubles the current, and either begins with a leap or becomes deep."""
_SPIKE_READINGS, _SPIKE_S = 3, 30.0
"""A spike is no longer than this, and is followed by readings that have recovered."""
_MOST_SPIKES, _MOST_DEEP_SPIKES = 3, 1

_DRIFT_SHARES, _DRIFT_SPANS_S = (0.02, 0.06), (600.0, 3600.0)
"""How far an instrument's gain may wander over a short and a long span. This is our assumption."""
_LEAST_NOISE = 0.005
"""The noise of a table too short to show its own, as a share of the reading."""
_STANDARD_ERRORS = 4.0
_AVERAGED_LEVELS = (1, 3, 6)
_WANDER_LAG = 4
_MEDIAN_TO_DEVIATION = 1.4826


class Excursion(NamedTuple):
    """A run of readings far above the lowest before them. Places are indices of the readings."""

    start: int
    stop: int
    """The first reading that has recovered, or the number of readings if none has."""
    peak: int
    factor: float
    """The peak over the lowest current before it; infinite if it is beyond the tester's range."""


class Rise(NamedTuple):
    """A current that has grown by `factor` between two times."""

    since_s: float
    until_s: float
    factor: float


@dataclass(frozen=True)
class CurrentReadings:
    """The currents of a test in a positive sense, some of which may be bounds."""

    time_s: FloatArray
    current: FloatArray
    sides: IntArray
    """0 for a value, and -1 or 1 where the true current lies below or above the one given."""
    resolution: float = 0.0
    """The last written digit as a share of a usual reading, if it is known."""

    @property
    def is_logged(self) -> bool:
        """Tell whether the readings are so many that a logger, and no person, took them."""
        return self.time_s.size >= _FEWEST_LOGGED

    @cached_property
    def _judged(self) -> IntArray:
        """Return the indices of the readings that are searched for a fault.

        The first seconds are left out, and so is zero or a reversed sign, which is interference.
        """
        settled = self.time_s >= min(_SETTLING_S, self.time_s[-1] / 10)
        return np.flatnonzero(settled & (self.current > 0) & np.isfinite(self.current))

    @cached_property
    def _least_current(self) -> FloatArray:
        """Return the currents that are searched for a fault, with upper bounds kept from rising.

        A reading that is only known to be under a limit becomes the lowest current so far.
        """
        current = self.current[self._judged]
        return np.where(self.sides[self._judged] < 0, np.minimum.accumulate(current), current)

    @cached_property
    def _noise(self) -> FloatArray:
        """Estimate the standard deviation of each searched reading, or 0 if they are too few."""
        from scipy.ndimage import median_filter

        if self._judged.size < _FEWEST_LOGGED:
            return np.zeros(self._judged.size)
        bends = np.pad(np.abs(np.diff(self._least_current, 2)), 1, mode="edge") / np.sqrt(6)
        return np.asarray(_MEDIAN_TO_DEVIATION * median_filter(bends, 31, mode="mirror"))

    @cached_property
    def _digit(self) -> float:
        """Return the display's step, if the log dwells on each of its values, and otherwise 0."""
        current = self._least_current
        if not self.is_logged or np.sum(np.diff(current) == 0) < current.size / 4:
            return 0.0
        levels = np.unique(current)
        if levels.size >= 4:
            return float(np.median(np.diff(levels[:4])))
        # With so few values, a step may be the recovery from a collapse.
        falls = -np.diff(current)
        return float(falls[(falls > 0) & (falls <= levels[0] / 2)].max(initial=0))

    @cached_property
    def excursions(self) -> list[Excursion]:
        """Return every run of readings in which the current leaps far above its lowest so far.

        Each may be a collapse of the resistance, or only a spike.
        """
        from scipy.ndimage import median_filter

        judged, current = self._judged, self._least_current
        if judged.size < 2:
            return []
        # A trailing median keeps a dropout from passing for the level to compare with.
        level = median_filter(current, 7, mode="nearest", origin=3) if self.is_logged else current
        lowest = np.minimum.accumulate(np.r_[np.inf, level[:-1]])
        # The quietest stretch so far understates the noise by half, but a later fault leaves it be.
        scatter = np.maximum(20 * np.minimum.accumulate(self._noise), 1.5 * self._digit)
        if np.mean(self.current <= 0) < 0.01:  # Noise as large as a deep collapse would cross zero.
            scatter = np.minimum(scatter, (_DEEP_COLLAPSE - 1) * lowest)
        factors = np.where(current > lowest + scatter, current / lowest, 1.0)
        is_over = self.sides[judged] > 0
        factors[is_over & np.logical_or.accumulate(~is_over)] = np.inf
        is_high = factors >= _COLLAPSE
        # Nothing follows the last reading of a log to show that its leap was only a spike.
        is_high[-1] |= self.is_logged and factors[-1] >= _LEAP
        leaps = []
        for start, stop in np.flatnonzero(np.diff(is_high, prepend=0, append=0)).reshape(-1, 2):
            peak = start + int(factors[start:stop].argmax())
            if current[start] >= _LEAP * current[start - 1] or factors[peak] >= _DEEP_COLLAPSE:
                recovered = judged[stop] if stop < judged.size else self.time_s.size
                first, highest = judged[[start, peak]].tolist()
                leaps.append(Excursion(first, int(recovered), highest, float(factors[peak])))
        return leaps

    def _is_brief(self, leap: Excursion) -> bool:
        """Tell whether the current recovered from a leap as soon as it does from a spike."""
        if not self.is_logged or leap.stop == self.time_s.size:
            return False
        span_s = self.time_s[leap.stop] - self.time_s[leap.start - 1]
        return leap.stop - leap.start <= _SPIKE_READINGS and bool(span_s <= _SPIKE_S)

    @cached_property
    def collapses(self) -> list[Excursion]:
        """Return the leaps of the current, unless they are so few and brief as to be spikes.

        >>> time_s, current = np.array([30.0, 60, 120, 600]), np.array([3.0, 2, 200, 1])
        >>> CurrentReadings(time_s, current, np.zeros(4, int)).collapses
        [Excursion(start=2, stop=3, peak=2, factor=100.0)]
        """
        leaps = self.excursions
        deep = sum(leap.factor >= _DEEP_COLLAPSE for leap in leaps)
        are_few = len(leaps) <= _MOST_SPIKES and deep <= _MOST_DEEP_SPIKES
        return [] if are_few and all(map(self._is_brief, leaps)) else leaps

    @cached_property
    def is_sound(self) -> BoolArray:
        """Flag the readings that are no interference. Those of even a brief collapse are real."""
        sound = (self.current > 0) & np.isfinite(self.current)
        if self.is_logged and sound.sum() >= _FEWEST_LOGGED:
            sound[sound] = ~spikes(self.current[sound])
        for leap in self.collapses:
            sound[leap.start : leap.stop] = self.current[leap.start : leap.stop] > 0
        return sound

    def rise(self, temperature: Courses | None = None) -> Rise | None:
        """Return the clearest rise beyond noise, drift and any course of the `temperature`.

        >>> CurrentReadings(np.array([60.0, 600]), np.array([4.0, 5]), np.zeros(2, int)).rise()
        Rise(since_s=60.0, until_s=600.0, factor=1.25)
        """
        from scipy.ndimage import median_filter

        kept = self.is_sound[self._judged]
        time, current = self.time_s[self._judged][kept], self._least_current[kept]
        if time.size < 2:
            return None
        noise = self._noise[kept]
        if self.is_logged:
            bins = Bins.over(time)
            time, current = bins.of_samples(time), bins.of_samples(current)
            noise = bins.of_samples(noise) / np.sqrt(bins.counts)
        errors = np.maximum(noise / current, _scatter(time, current, 1))
        if not self.is_logged:
            errors = np.hypot(errors, _LEAST_NOISE)
        digits = np.maximum(self._digit / current, self.resolution)
        warmth = np.log((temperature or Courses.steady()).at(time))
        wander = _scatter(time, current, _WANDER_LAG)
        if self.is_logged:  # A bin may hold one stray reading alone.
            current = median_filter(current, 3, mode="nearest")
        columns = np.column_stack([time, np.log(current), errors**2, digits, warmth])
        excess, early, late = max(
            _largest_excess(columns, width, wander)
            for width in _AVERAGED_LEVELS
            if width < time.size
        )
        if excess <= 0:
            return None
        # The rise begins where the current last lay near its lowest, not anywhere on a plateau.
        lowest, highest = current[early : late + 1].min(), current[late]
        is_near_lowest = current[:late] <= lowest + (highest - lowest) / 10
        since = np.flatnonzero(is_near_lowest).max(initial=early)
        return Rise(float(time[since]), float(time[late]), float(highest / lowest))


def _scatter(time_s: FloatArray, current: FloatArray, lag: int) -> float:
    """Return the scatter of levels `lag` apart about a smooth curve, as a share of the current.

    It shows noise that is too slow to be seen between one reading and the next. It is 0 if the
    levels are too few to tell noise from a fault.
    """
    if time_s.size < 7 * lag:
        return 0.0
    place, level = np.log(time_s), np.log(current)
    before, middle, after = slice(-2 * lag), slice(lag, -lag), slice(2 * lag, None)
    weight = (place[middle] - place[before]) / (place[after] - place[before])
    bends = level[middle] - (1 - weight) * level[before] - weight * level[after]
    # A smooth curve bends alike at neighbouring levels, so the change of bend is noise.
    changes = np.abs(bends[lag:] - bends[:-lag]) / np.sqrt(5)
    return _MEDIAN_TO_DEVIATION * float(np.median(changes))


def _largest_excess(columns: FloatArray, width: int, wander: float) -> tuple[float, int, int]:
    """Find the largest rise of the current beyond what noise, drift and warming allow.

    The mean of every `width` successive levels is compared with every earlier such mean.

    The columns are the time, the logarithm of the current, its variance, its last digit as a
    share, and the logarithm of each course of temperature. `wander` is the scatter that no mean
    reduces. Returns the largest excess, the first level of the earlier mean and the last of the
    later.
    """
    means = np.lib.stride_tricks.sliding_window_view(columns, width, axis=0).mean(axis=2)
    changes = means[None, :] - means[:, None]
    spans_s, growth, warming = changes[..., 0], changes[..., 1], changes[..., 4:].max(axis=2)
    variances, digits = np.maximum(means[:, 2] / width, wander**2), means[:, 3]
    allowed = (
        np.interp(spans_s, _DRIFT_SPANS_S, _DRIFT_SHARES)
        + _STANDARD_ERRORS * np.sqrt(variances[:, None] + variances)
        + np.log1p(digits)[:, None]
        + warming.clip(min=0)
    )
    excess = np.where(spans_s > 0, growth - allowed, -np.inf)
    early, late = np.unravel_index(excess.argmax(), excess.shape)
    return float(excess[early, late]), int(early), int(late) + width - 1
