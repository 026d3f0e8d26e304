"""What an insulation tester reports: resistances at set times, and their ratios."""

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.dielectric.bins import spikes

_FEWEST_FOR_SPIKES = 12
_SURGE_READINGS = 3
"""The most that could pass for spikes."""
_LEEWAY = 1.02
"""A last reading at 598 s serves for ten minutes."""


def closing_surge(current: FloatArray) -> int:
    """How many last readings leap far above those before, as when insulation breaks down.

    Nothing follows them to show that they were only spikes.

    >>> closing_surge(np.array([9.0, 6, 5, 4.5, 4.2, 4.1, 4, 80]))
    1
    """
    sense = current * np.sign(np.median(current))
    before = sense[-_SURGE_READINGS - 7 : -_SURGE_READINGS] if sense.size > 10 else sense[:-1]
    if before.size < 3:
        return 0
    level = float(np.median(before[-3:]))
    bar = level + max(0.5 * abs(level), 10 * float(np.median(np.abs(np.diff(before)))))
    return int(np.cumprod(sense[: -_SURGE_READINGS - 1 : -1] > bar).sum())


def current_at(time_s: FloatArray, current: FloatArray, at_s: float) -> float | None:
    """The size of the current at one time, on logarithmic scales between the readings around it.

    It is None if there are none within a factor of 2 on each side. Spikes are passed over.

    >>> round(current_at(np.array([40.0, 90.0]), np.array([9.0, 4.0]), 60), 6)
    6.0
    """
    sound = np.sign(current) == np.sign(np.median(current))
    if current.size >= _FEWEST_FOR_SPIKES:
        settled = current.size - closing_surge(current)
        sound[:settled] &= ~spikes(current)[:settled]
    time, size = time_s[sound & (current != 0)], np.abs(current[sound & (current != 0)])
    before, after = time[time <= at_s * _LEEWAY], time[time >= at_s / _LEEWAY]
    if not (before.size and after.size and at_s / 2 <= before[-1] and after[0] <= 2 * at_s):
        return None
    return float(np.exp(np.interp(np.log(at_s), np.log(time), np.log(size))))


def polarization_index(time_s: FloatArray, current: FloatArray) -> float | None:
    """The resistance at ten minutes over that at one; None if the record lacks either.

    >>> polarization_index(np.array([60.0, 600.0]), np.array([2.0, 1.0]))
    2.0
    """
    return _fall(time_s, current, 60, 600)


def absorption_ratio(time_s: FloatArray, current: FloatArray) -> float | None:
    """The resistance at 60 s over that at 30 s; None if the record lacks either.

    >>> absorption_ratio(np.array([30.0, 60.0]), np.array([2.0, 1.0]))
    2.0
    """
    return _fall(time_s, current, 30, 60)


def _fall(time_s: FloatArray, current: FloatArray, early_s: float, late_s: float) -> float | None:
    early, late = (current_at(time_s, current, at_s) for at_s in (early_s, late_s))
    return early / late if early and late else None
