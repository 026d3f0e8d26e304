"""Whether the oil has lately run hotter than its own past explains."""

from dataclasses import dataclass

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.filters import Days, daily_departure, lagged, running_mean, steps_since_reading

_SPANS_HOURS = (1, 3, 6, 9, 14, 24, 72, 168, 720)
_HISTORY_HOURS = 90 * 24
_FEWEST_RISES = 12
LEAST_EXCESS_K = 6.0
# An excess counts if it is this many times one that the past exceeded this seldom.
MARGIN, _SELDOM = 1.7, 0.02
_UNHEARD_OF_K = 15.0
"""From this size, an excess also counts if it is the largest yet."""


@dataclass(frozen=True)
class Overheating:
    """A rise that the series' past has no like of."""

    since: int
    """The first sample of the rise."""
    excess_k: float
    """How far the last sample is above the level before the rise."""
    rate_k_per_step: float
    """How fast the excess has lately grown; 0 if it has not."""


def overheating(
    celsius: FloatArray, steps_per_day: float, margin: float = MARGIN
) -> Overheating | None:
    """Return the rise at the end of a series if its past has no like of it, and otherwise None.

    The rise over each span, from an hour to a month, is compared with earlier rises over that span.

    The daily cycle is taken out first.

    Args:
        celsius: Oil temperatures on even steps, less whatever load and ambient are known to
            explain. NaN marks a gap; the last value must not be one.
        steps_per_day: The sampling rate.
        margin: How many times a seldom rise the latest must be.

    >>> steady = 50 + np.sin(np.arange(200))
    >>> overheating(steady, 24) is None
    True
    >>> overheating(steady + 4 * np.arange(-193, 7).clip(0), 24).since
    194
    """
    hour, last = max(steps_per_day / 24, 1), celsius.size - 1
    days = Days(steps_per_day, celsius.size)
    departure = daily_departure(celsius, steps_per_day)
    level = celsius - days.usual(departure, 10, ahead=0)
    # Rises from before a daily cycle was known would set the bar needlessly high.
    cycle_known = days.usual(np.where(np.isnan(departure), np.nan, 1), 10, ahead=0) > 0
    first = max(int(cycle_known.argmax()), last - round(_HISTORY_HOURS * hour))
    first = 0 if last - first < 24 * hour else first
    clearest, bar, shortest = None, np.inf, celsius.size
    for steps in (round(hours * hour) for hours in _SPANS_HOURS):
        if 3 * steps > last:
            break
        before = lagged(running_mean(level, steps / 4), steps, fill=np.nan)
        fresh = lagged(steps_since_reading(level).astype(float), steps, fill=np.inf) <= steps
        earlier = np.abs(level - before)[first : last - steps][fresh[first : last - steps]]
        if (earlier := earlier[~np.isnan(earlier)]).size < max(_FEWEST_RISES, steps):
            continue
        bar = max(margin * float(np.quantile(earlier, 1 - _SELDOM)), LEAST_EXCESS_K)
        bar = min(bar, max(1.1 * float(earlier.max()), _UNHEARD_OF_K))
        excess = level[last] - before[last]
        if fresh[last] and excess > bar and (clearest is None or excess > 1.2 * clearest.excess_k):
            shortest = min(shortest, steps)
            clearest = _rise(level - before[last], last - steps, shortest)
    known = np.flatnonzero(~np.isnan(level))
    if clearest is None and (gaps := known[:-1][np.diff(known) > 6 * hour]).size:
        # After an outage there may be no recent level to go by but that from before it.
        excess = level - running_mean(level, 24 * hour)[gaps[-1]]
        if np.count_nonzero(known > gaps[-1]) < 24 * hour and excess[last] > bar:
            clearest = _rise(excess, int(gaps[-1]), round(6 * hour))
    return clearest


def _rise(excess: FloatArray, start: int, steps: int) -> Overheating:
    """Describe a rise that began after `start`: when, by how much, and how fast it now grows.

    The rate is taken over at most `steps`, the shortest span over which the rise stood out.
    """
    known = start + np.flatnonzero(~np.isnan(excess[start:]))
    normal = known[excess[known] <= 0.1 * excess[-1]]
    rise = known[known > normal[-1]] if normal.size else known
    recent = known[known >= known[-1] - min(steps, max(known[-1] - rise[0], 1))]
    recent = recent if recent.size > 1 else known[-2:]
    rate = np.polyfit(recent - recent[-1], excess[recent], 1)[0] if recent.size > 1 else 0.0
    return Overheating(int(rise[0]), float(excess[-1]), max(float(rate), 0.0))
