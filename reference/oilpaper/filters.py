"""Running summaries of a series. Element `t` of each result reads nothing after sample `t`.

NaN marks a missing sample, and is left out of every mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oilpaper.arrays import BoolArray, FloatArray, IntArray


def lagged(values: FloatArray, steps: int, fill: float = 0.0) -> FloatArray:
    """Shift a series `steps` later, putting `fill` in the samples before it began."""
    return np.concatenate([np.full(steps, fill), values])[: values.size]


def steps_since_reading(values: FloatArray) -> IntArray:
    """Count, at each sample, the steps since the last one that is not missing."""
    index = np.arange(values.size)
    return index - np.maximum.accumulate(np.where(np.isnan(values), 0, index))


def forward_filled(values: FloatArray) -> FloatArray:
    """Fill each gap with the last value before it."""
    return np.take(values, np.arange(values.size) - steps_since_reading(values))


def filled(values: FloatArray) -> FloatArray:
    """Fill each gap with the last value before it, and a gap at the start with the first value."""
    known = values[~np.isnan(values)]
    return np.nan_to_num(forward_filled(values), nan=known[0] if known.size else 0.0)


def ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    """Divide element by element, giving 0 where the divisor is not above zero."""
    return np.asarray(np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 1e-300))


def _fading_sum(values: FloatArray | BoolArray, kept: float | FloatArray) -> FloatArray:
    """Return the running sum `total[t] = values[t] + kept[t] * total[t - 1]`, down the rows.

    Each pass doubles the span that is summed. SciPy's filters take longer to import than a whole
    forecast takes to run.
    """
    total, span = values.astype(np.float64), 1
    while span < len(total):
        if isinstance(kept, np.ndarray):
            total[span:] += kept[span:] * total[:-span]
            kept = np.concatenate([np.zeros_like(kept[:span]), kept[span:] * kept[:-span]])
            largest = kept.max()
        else:
            total[span:] += kept * total[:-span]
            largest = kept = kept * kept
        if largest <= 1e-18:
            break
        span *= 2
    return total


def first_order_lag(target: FloatArray, gain: float | FloatArray) -> FloatArray:
    """Follow a target with a first-order lag, which closes `gain` of the gap in each step.

    The lag starts at the target. The gain is one number, or one for each value of the target.
    """
    return np.asarray(target[0] + _fading_sum(gain * (target - target[0]), 1 - gain))


def running_mean(values: FloatArray, memory: float) -> FloatArray:
    """Average the rows so far, with weights that fall by a factor of e every `memory` rows."""
    if not values.size:
        return values
    known, kept = ~np.isnan(values), np.exp(-1 / memory)
    total = _fading_sum(np.where(known, values, 0.0), kept)
    # Across a long gap both sums fade to nothing, and the mean stays what it was.
    last = np.where(known, np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1)), 0)
    mean = ratio(total, _fading_sum(known, kept))
    return mean if known.all() else np.take_along_axis(mean, np.maximum.accumulate(last), axis=0)


def steps_stuck(values: FloatArray) -> IntArray:
    """Count the steps for which each value has stood unchanged, where that is unusual, else give 0.

    Unusual is over five times the mean run of equal readings so far, since a coarse sensor on a
    steady transformer repeats itself honestly.
    """
    known, steps = np.flatnonzero(~np.isnan(values)), np.zeros(values.size, dtype=np.int64)
    same = np.flatnonzero(np.diff(values[known]) == 0) + 1
    # For each repeat: where its run began, and how many repeats came before that.
    earlier = np.maximum.accumulate(np.arange(same.size) * (np.diff(same, prepend=-1) > 1))
    began = same[earlier] - 1
    unusual = same - began > 5 * np.maximum(began / np.maximum(began - earlier, 1), 1)
    steps[known[same[unusual]]] = known[same[unusual]] - known[began[unusual]]
    return steps


def daily_departure(values: FloatArray, steps_per_day: float) -> FloatArray:
    """Subtract from each value the mean of the 24 hours up to it.

    The result is NaN unless nine tenths of those hours are known.
    """
    day = max(round(steps_per_day), 1)
    total, count = np.cumsum(np.nan_to_num(values)), np.cumsum(~np.isnan(values)).astype(float)
    total, count = total - lagged(total, day), count - lagged(count, day)
    return np.where(count >= 0.9 * day, values - ratio(total, count), np.nan)


class Days:
    """Sample numbers as a day and a slot in it. A day need not be a whole number of steps."""

    def __init__(self, steps_per_day: float, size: int) -> None:
        """Work out the day, and the slot within the day, of each of `size` samples."""
        self.steps = max(steps_per_day, 1.0)
        first = np.ceil(np.arange(size / self.steps + 1) * self.steps - 1e-6).astype(np.int64)
        self.day = np.searchsorted(first, np.arange(size), side="right") - 1
        self.slot = np.arange(size) - first[self.day]

    def profile(self, values: FloatArray, days: float) -> "DailyProfile":
        """Average the values over recent `days`, separately for each time of day."""
        table = np.full((self.day[values.size - 1] + 1, self.slot.max() + 1), np.nan)
        table[self.day[: values.size], self.slot[: values.size]] = values
        return DailyProfile(self, running_mean(table, days), values.size)

    def usual(self, values: FloatArray, days: float, ahead: int) -> FloatArray:
        """Give each sample the mean over recent `days` at the time of day `ahead` steps later."""
        return self.profile(values, days).ahead(ahead)


@dataclass(frozen=True)
class DailyProfile:
    """The usual course of a day, as it was known at each of `size` samples."""

    days: Days
    table: FloatArray
    size: int

    def ahead(self, steps: int) -> FloatArray:
        """Give each sample the usual value `steps` later; for 0, what was expected of itself."""
        days_back = max(int(np.ceil(steps / self.days.steps)), 1)
        return self._read(np.arange(self.size) + steps, days_back)

    def next(self, count: int) -> FloatArray:
        """Return the usual value at each of the `count` times that follow the last sample."""
        steps = np.arange(1, count + 1)
        return self._read(self.size - 1 + steps, np.ceil(steps / self.days.steps).astype(np.int64))

    def _read(self, samples: IntArray, days_back: int | IntArray) -> FloatArray:
        """Look up the usual value at each sample's time of day, as known `days_back` earlier."""
        day = self.days.day[samples] - days_back
        values = self.table[day.clip(0, len(self.table) - 1), self.days.slot[samples]]
        return np.where(day >= 0, values, 0.0)


def usual_days(values: FloatArray, steps_per_day: float, count: int) -> FloatArray:
    """Forecast the next `count` steps as the last week's mean at the same time of day."""
    return Days(steps_per_day, values.size + count).profile(values, 7).next(count)


def usual_cycle(values: FloatArray, steps_per_day: float, count: int) -> FloatArray:
    """Forecast the next `count` departures from the day's mean as the last week's usual ones."""
    return usual_days(daily_departure(values, steps_per_day), steps_per_day, count)


def refit_spans(first: int, size: int, steps_per_day: float) -> Iterator[slice]:
    """Cut the samples into spans that share one fit: short at first, then about a week."""
    longest = int(np.clip(7 * steps_per_day, 168, 2048))
    while first < size:
        length = min(max(first // 12, 4), longest)
        yield slice(first, min(first + length, size))
        first += length
