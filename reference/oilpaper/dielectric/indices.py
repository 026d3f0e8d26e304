"""What an insulation tester reports: resistances at set times, and their ratios."""

from typing import NamedTuple

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.dielectric.faults import CurrentReadings

POLARIZATION_INDEX_S = (60.0, 600.0)
ABSORPTION_RATIO_S = (30.0, 60.0)

_LEEWAY = 1.02
"""A last reading at 598 s serves for ten minutes."""


class Bounded(NamedTuple):
    """A value, or only a bound on it."""

    number: float
    side: int = 0
    """0 for a value, and -1 or 1 where the truth lies below or above the number."""

    @property
    def value(self) -> float | None:
        """Return the number if it is a value, and None if it is only a bound."""
        return None if self.side else self.number


def current_at(readings: CurrentReadings, at_s: float) -> Bounded | None:
    """Return the current at one time, on logarithmic scales between the readings around it.

    It is a bound if one of those is, and None if there are none within a factor of 2 on each
    side. Spikes are passed over.

    >>> readings = CurrentReadings(np.array([40.0, 90.0]), np.array([9.0, 4.0]), np.zeros(2, int))
    >>> round(current_at(readings, 60).number, 6)
    6.0
    """
    sound = readings.is_sound
    time, current, sides = readings.time_s[sound], readings.current[sound], readings.sides[sound]
    before, after = time[time <= at_s * _LEEWAY], time[time >= at_s / _LEEWAY]
    if not (before.size and after.size and at_s / 2 <= before[-1] and after[0] <= 2 * at_s):
        return None
    level, below, above = (
        np.interp(np.log(at_s), np.log(time), values)
        for values in (np.log(current), sides < 0, sides > 0)
    )
    is_below, is_above = bool(below > 1e-6), bool(above > 1e-6)
    return None if is_below and is_above else Bounded(float(np.exp(level)), is_above - is_below)


def resistance_ratio(readings: CurrentReadings, early_s: float, late_s: float) -> Bounded | None:
    """Return the resistance at `late_s` over that at `early_s`, or a bound if one is a bound.

    It is None if the record lacks either, or if both are bounds.

    >>> readings = CurrentReadings(np.array([60.0, 600.0]), np.array([2.0, 1.0]), np.array([0, -1]))
    >>> resistance_ratio(readings, 60, 600)
    Bounded(number=2.0, side=1)
    """
    early, late = current_at(readings, early_s), current_at(readings, late_s)
    if early is None or late is None or (early.side and late.side):
        return None
    return Bounded(early.number / late.number, early.side - late.side)


def polarization_index(time_s: FloatArray, current: FloatArray) -> float | None:
    """Return the insulation resistance at ten minutes over that at one minute.

    It is None if the record lacks either. Readings are interpolated, and spikes passed over.

    Args:
        time_s: Rising times, counted from the voltage step.
        current: The current at each, in any unit and either sign.

    >>> polarization_index(np.array([60.0, 600.0]), np.array([2.0, 1.0]))
    2.0
    """
    return _current_ratio(time_s, current, *POLARIZATION_INDEX_S)


def absorption_ratio(time_s: FloatArray, current: FloatArray) -> float | None:
    """Return the insulation resistance at 60 s over that at 30 s.

    It is None if the record lacks either. The arguments are those of `polarization_index`.

    >>> absorption_ratio(np.array([30.0, 60.0]), np.array([2.0, 1.0]))
    2.0
    """
    return _current_ratio(time_s, current, *ABSORPTION_RATIO_S)


def _current_ratio(
    time_s: FloatArray, current: FloatArray, early_s: float, late_s: float
) -> float | None:
    """Return the current at `early_s` over that at `late_s`, or None if either is not known."""
    readings = CurrentReadings(
        time_s, current * np.sign(np.median(current)), np.zeros(time_s.size, int)
    )
    ratio = resistance_ratio(readings, early_s, late_s)
    return ratio.value if ratio else None
