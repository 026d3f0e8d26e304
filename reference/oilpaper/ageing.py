"""Ageing of cellulose insulation: degree of polymerization (DP) and what is left of its life.

Equation numbers are those of Prasojo, Diwyacitta, Suwarno and Gumilang, Energies 10(8), 2017,
doi:10.3390/en10081135, which is also the source of every default.
"""

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite, positive

END_OF_LIFE_DP = 200.0
KRAFT_PER_HOUR = 2e8
"""Arrhenius constant of dry kraft paper. Wet or aerated paper ages several times faster."""
UPGRADED_PER_HOUR = 0.67e8
"""Arrhenius constant of dry, thermally upgraded paper."""

_ACTIVATION_J_PER_MOL = 111e3
_GAS_J_PER_MOL_K = 8.314
_ZERO_CELSIUS_K = 273.0  # Eq 15 rounds it so; 273.15 would shorten every life by 1.4%.
_HOURS_PER_YEAR = 24 * 365


def chendong_dp(furan_ppm: ArrayLike) -> FloatArray:
    """DP of kraft paper from the 2-furaldehyde in its oil, in ppm (Eq 1).

    It is DP = (1.51 - log10(2FAL)) / 0.0035, and is not clipped to a plausible range.

    >>> chendong_dp([0.26, 1.65]).round().tolist()
    [599.0, 369.0]
    """
    furan = positive(furan_ppm, name="furan_ppm")
    return (1.51 - np.log10(furan)) / 0.0035


def stebbins_dp(furan_ppb: ArrayLike) -> FloatArray:
    """DP of thermally upgraded paper from the 2-furaldehyde in its oil, in ppb (Eq 2).

    It is DP = (4.51 - log10(0.88 * 2FAL)) / 0.0035. Note the unit: 1 ppm is 1,000 ppb.

    >>> round(float(stebbins_dp(260)))
    614
    """
    furan = positive(furan_ppb, name="furan_ppb")
    return (4.51 - np.log10(0.88 * furan)) / 0.0035


def percent_remaining_life(dp: ArrayLike) -> FloatArray:
    """Life left on a logarithmic scale from 0 at DP 200 to 100 at DP 800, unclipped (Eq 11).

    >>> percent_remaining_life([200, 400, 800]).round().tolist()
    [0.0, 50.0, 100.0]
    """
    return 100 + (np.log10(positive(dp, name="dp")) - 2.903) / 0.00602


def chain_scissions(dp_start: ArrayLike, dp: ArrayLike) -> FloatArray:
    """Breaks per cellulose chain while the DP fell from `dp_start` to `dp` (Eq 12).

    >>> float(chain_scissions(1000, 200))
    4.0
    """
    return positive(dp_start, name="dp_start") / positive(dp, name="dp") - 1


def scission_rate_per_hour(hot_spot_celsius: ArrayLike, constant_per_hour: ArrayLike) -> FloatArray:
    """Growth of 1/DP per hour at a hot-spot temperature, which is not a rise (Eq 13).

    Args:
        hot_spot_celsius: The temperature of the winding's hottest spot.
        constant_per_hour: Such as `KRAFT_PER_HOUR`.

    >>> f"{scission_rate_per_hour(98, KRAFT_PER_HOUR):.2e}"
    '4.70e-08'
    """
    celsius = finite(hot_spot_celsius, name="hot_spot_celsius")
    kelvin = positive(celsius + _ZERO_CELSIUS_K, name="the hot spot in kelvin")
    constant = positive(constant_per_hour, name="constant_per_hour")
    return constant * np.exp(-_ACTIVATION_J_PER_MOL / (_GAS_J_PER_MOL_K * kelvin))


def arrhenius_life_years(
    dp: ArrayLike,
    hot_spot_celsius: ArrayLike,
    constant_per_hour: ArrayLike,
    *,
    dp_end: ArrayLike = END_OF_LIFE_DP,
) -> FloatArray:
    """Years for the DP to fall from `dp` to `dp_end`; negative once past it (Eq 14 and 15).

    Args:
        dp: The degree of polymerization now.
        hot_spot_celsius: The temperature of the winding's hottest spot.
        constant_per_hour: Such as `KRAFT_PER_HOUR`.
        dp_end: That at the end of life.

    >>> round(float(arrhenius_life_years(597.88, 98, KRAFT_PER_HOUR)), 2)
    8.08
    """
    scissions_left = 1 / positive(dp_end, name="dp_end") - 1 / positive(dp, name="dp")
    rate = scission_rate_per_hour(hot_spot_celsius, constant_per_hour)
    return scissions_left / (rate * _HOURS_PER_YEAR)
