"""The decays that a current is taken to be a non-negative sum of."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.dielectric.temperature import Courses

# These three bound how much relaxation can hide beyond the end of a record, and so set the lower
# end of the conductivity interval. Without some such bound that end would always be zero.
SLOWEST_IN_RECORD_LENGTHS = 5.0
SLOWEST_AT_LEAST_S = 5000.0
FLATTEST_EXPONENT = 0.2


def _grid(low: float, high: float, per_decade: int) -> FloatArray:
    """Space values logarithmically from `low` to `high`, about so many to a decade."""
    return np.geomspace(low, high, 2 + int(per_decade * np.log10(high / low)))


@dataclass(frozen=True)
class Spectrum:
    """The decays that a current is taken to be a non-negative sum of.

    They are Debye branches, power laws, and knees sharper than any sum of those can make.
    """

    time_constants_s: FloatArray
    exponents: FloatArray
    knees_s: FloatArray
    reference_s: float
    courses: Courses

    @classmethod
    def spanning(cls, first_s: float, last_s: float, courses: Courses | None = None) -> Self:
        """Choose the decays that a record from `first_s` to `last_s` could show or hide."""
        slowest = max(SLOWEST_IN_RECORD_LENGTHS * last_s, SLOWEST_AT_LEAST_S)
        return cls(
            # On a coarser grid a sharp Debye branch is smeared, and conductivity comes out low.
            time_constants_s=_grid(first_s / 10, slowest, 40),
            exponents=np.linspace(FLATTEST_EXPONENT, 2, 19),
            knees_s=_grid(first_s, last_s, 6),
            reference_s=last_s,
            courses=courses or Courses.steady(),
        )

    def charging(self, time_s: FloatArray) -> FloatArray:
        """Evaluate every term of the polarization current, as [times, terms].

        The first terms are the steady current under each course of temperature.
        """
        gains, decays = self.courses.at(time_s), self._decays(time_s)
        return np.hstack([gains, decays, *([decays * gains[:, :1]] if self._follows else [])])

    @property
    def _follows(self) -> bool:
        """Whether the decays also appear scaled by a logged temperature.

        Relaxation may follow the temperature as conduction does, in part, or not at all.
        """
        return self.courses.end_celsius is not None and not self.courses.is_steady

    def _decays(self, time_s: FloatArray) -> FloatArray:
        """Evaluate the Debye branches, power laws and knees, as [times, terms]."""
        time = time_s[:, None]
        return np.hstack(
            [
                np.exp(-time / self.time_constants_s),
                (time / self.reference_s) ** -self.exponents,
                1 / (1 + (time / self.knees_s) ** 2),
            ]
        )

    def discharging(self, time_s: FloatArray, charging_s: float) -> FloatArray:
        """Evaluate every term in the magnitude of the depolarization current, by superposition."""
        released = self._decays(time_s) - self._decays(time_s + charging_s)
        conduction = np.zeros((time_s.size, len(self.courses.gains)))
        return np.hstack([conduction, *[released] * (1 + self._follows)])
