"""How a change of temperature during a test scales the current.

Conduction follows Arrhenius's law, by about a tenth for each kelvin in paper. So a slight cooling
looks just like slow relaxation, and a fit that ignores it puts the conductivity far too low.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import BoolArray, FloatArray, floats

ACTIVATION_EV = (0.4, 1.2)
"""From that of oil to above that of wet paper. The range is our assumption."""
USUAL_ACTIVATION_EV = 0.9
ORDINARY_CHANGE_K, ORDINARY_K_PER_HOUR = 5.0, 10.0
"""How far, and how fast, a transformer may cool or warm in a test with no thermometer."""

_BOLTZMANN_EV_PER_K = 8.617333e-5
_STEADY_K = 0.2
_COARSE_K = 0.25
"""A thermometer with steps above this leaves the course in doubt."""
_LEAP_K, _FASTEST_K_PER_HOUR = 3.0, 30.0
_KNOTS = 25


def arrhenius_factor(
    from_celsius: ArrayLike, to_celsius: ArrayLike, energy_ev: ArrayLike
) -> FloatArray:
    """Return the factor by which a conductivity changes from one temperature to another.

    It is exp(-E / k (1 / T_to - 1 / T_from)), by Arrhenius's law.

    Args:
        from_celsius: The temperature at which the conductivity is known.
        to_celsius: The temperature at which it is wanted.
        energy_ev: The activation energy E, such as `USUAL_ACTIVATION_EV`.

    >>> round(float(arrhenius_factor(40, 38, 0.9)), 2)
    0.81
    """
    coldness = 1 / (floats(to_celsius) + 273.15) - 1 / (floats(from_celsius) + 273.15)
    return np.exp(-floats(energy_ev) / _BOLTZMANN_EV_PER_K * coldness)


def impossible_leaps(time_s: FloatArray, celsius: FloatArray) -> BoolArray:
    """Flag the temperature readings that no mass of oil could reach from the others.

    A probe that came loose gives such readings.

    >>> impossible_leaps(np.arange(5.0), np.array([25, 25.1, np.nan, 25, 0])).tolist()
    [False, False, False, False, True]
    """
    known, is_leap = np.flatnonzero(~np.isnan(celsius)), np.zeros(celsius.size, dtype=bool)
    allowed = _LEAP_K + _FASTEST_K_PER_HOUR * np.diff(time_s[known]) / 3600
    starts = np.flatnonzero(np.abs(np.diff(celsius[known])) > allowed)
    runs, allowed = np.split(known, starts + 1), allowed[starts]
    longest = int(np.argmax([run.size for run in runs]))
    # Outwards from the longest run, each must join the nearest one that is believed.
    for way, near, far in ((1, 0, -1), (-1, -1, 0)):
        believed = runs[longest]
        for place in range(longest + way, len(runs) if way > 0 else -1, way):
            if abs(celsius[runs[place][near]] - celsius[believed[far]]) > allowed[place + far]:
                is_leap[runs[place]] = True
            else:
                believed = runs[place]
    return is_leap


@dataclass(frozen=True)
class Courses:
    """The courses that conduction may have taken, relative to its value at the end of charging.

    Any mixture of them is allowed. After the end, the temperature is taken to stay.
    """

    time_s: FloatArray
    gains: FloatArray
    """The factor on the conduction, as [courses, times]."""
    end_celsius: float | None = None
    """The temperature at the end of charging, if it was logged."""

    @property
    def is_steady(self) -> bool:
        """Tell whether the temperature is taken not to have changed during the test."""
        return bool((self.gains == 1).all())

    @property
    def is_unknown(self) -> bool:
        """Tell whether the temperature was not logged, and so may have changed either way."""
        return self.end_celsius is None and not self.is_steady

    def at(self, time_s: FloatArray) -> FloatArray:
        """Interpolate the factor on the conduction, as [times, courses]."""
        return np.column_stack([np.interp(time_s, self.time_s, gain) for gain in self.gains])

    @classmethod
    def steady(cls, celsius: float | None = None) -> Self:
        """Make the one course in which the temperature never changes."""
        return cls(np.zeros(1), np.ones((1, 1)), celsius)

    @classmethod
    def logged(cls, time_s: FloatArray, celsius: FloatArray) -> Self:
        """Make a course for each of several activation energies from a log. NaN is no reading.

        The readings are smoothed, since the steps of a thermometer's last digit are not the oil's.
        """
        known = ~np.isnan(celsius)
        time, read = time_s[known], celsius[known]
        digit = min(float(np.diff(np.unique(read)).min(initial=np.inf)), 1.0)
        knots = np.linspace(0, time_s[-1], _KNOTS)

        def smoothed(degree: int) -> FloatArray:
            """Return the temperatures at even times, by a polynomial of at most this degree."""
            degree = int(np.clip(read.size // 5, 1, degree))
            return np.asarray(np.polynomial.Polynomial.fit(time, read, degree)(knots))

        smooth = smoothed(2 if digit > _COARSE_K else 3)
        if np.ptp(smooth) <= _STEADY_K:
            return cls.steady(float(smooth.mean()))
        energies = np.array([USUAL_ACTIVATION_EV, *ACTIVATION_EV, 0.65])[:, None]
        gains = [arrhenius_factor(smooth[-1], smooth, energies)]
        if digit > _COARSE_K:
            # Half a digit at either end, or a bend, is lost in the rounding.
            line, left = smoothed(1), 1 - knots / knots[-1]
            slope, bend = digit * left / 2, digit * left**2
            for course in (smooth, line):
                for tilt in (-slope, slope, -bend, bend):
                    gains.append(arrhenius_factor(course[-1], course + tilt, energies[1:3]))
        return cls(knots, np.vstack(gains), float(smooth[-1]))

    @classmethod
    def unknown(cls, duration_s: float) -> Self:
        """Make the courses of a test with no thermometer.

        They are no change, and ordinary cooling and warming at an even pace or a slowing one.
        """
        knots = np.linspace(0, duration_s, _KNOTS)
        change = min(ORDINARY_CHANGE_K, ORDINARY_K_PER_HOUR * duration_s / 3600)
        left = 1 - knots / duration_s
        offsets = [share * change * left**pace for share in (1, -1, 0.4, -0.4) for pace in (1, 2)]
        celsius = 30 + np.array([0 * left, *offsets])
        return cls(knots, arrhenius_factor(30, celsius, ACTIVATION_EV[1]))
