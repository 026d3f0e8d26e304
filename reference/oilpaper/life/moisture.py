"""How fast paper ages when it is wet or has air, and what an oil test says about either.

The constants are those of IEC 60076-7:2018, Annex A, and the usual solubility of water in mineral
oil. They are recalled, and have not been checked against their sources. The thresholds that choose
between the cases are this module's own.
"""

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite, floats

DRY_PERCENT, WET_PERCENT = 7.0, 20.0
"""Relative saturations of the oil that rule out the wettest case, and the driest."""
AERATED_PPM = 7000.0
"""Oxygen in the oil from which the paper counts as having air."""
USUAL_SAMPLE_CELSIUS = 40.0

# For kraft and for upgraded paper: A per hour, and E in J/mol.
_CASES = {
    "0.5% moisture": ((4.1e10, 128e3), (1.6e4, 86e3)),
    "1.5% moisture": ((1.5e11, 128e3), (3.0e4, 86e3)),
    "3.5% moisture": ((4.5e11, 128e3), (6.1e4, 86e3)),
    "air": ((4.6e5, 89e3), (3.2e4, 82e3)),
}
_GAS_J_PER_MOL_K = 8.314
_HOURS_PER_YEAR = 24 * 365


def relative_saturation(water_ppm: ArrayLike, oil_celsius: ArrayLike) -> FloatArray:
    """Return the water in mineral oil as a percentage of what the oil can hold.

    NaN in either argument gives NaN.

    Args:
        water_ppm: The water content, by weight.
        oil_celsius: The oil's temperature when it was sampled.

    >>> relative_saturation(20, [20, 60]).round().tolist()
    [36.0, 8.0]
    """
    return np.asarray(
        100 * floats(water_ppm) / 10 ** (7.0895 - 1567 / (floats(oil_celsius) + 273.15))
    )


def scission_rates_per_year(
    hot_spot_celsius: ArrayLike,
    *,
    upgraded: ArrayLike = False,
    saturation_percent: ArrayLike = np.nan,
    oxygen_ppm: ArrayLike = np.nan,
) -> tuple[FloatArray, FloatArray]:
    """Return the slowest and the fastest yearly growth of 1/DP that the oil's state allows.

    The cases are paper with 0.5%, 1.5% and 3.5% moisture, and paper with air.

    Args:
        hot_spot_celsius: The long-run temperature of the hot spot.
        upgraded: True for thermally upgraded paper, and False for kraft.
        saturation_percent: The oil's relative saturation; NaN if it is not known.
        oxygen_ppm: Oxygen dissolved in the oil; NaN if it is not known.

    >>> [round(float((1 / 200 - 1 / 1000) / rate)) for rate in scission_rates_per_year(80)]
    [97, 9]
    """
    kelvin = finite(hot_spot_celsius, name="hot_spot_celsius") + 273
    saturation, oxygen = floats(saturation_percent), floats(oxygen_ppm)

    def rate(constant: float, energy: float) -> FloatArray:
        """Return the yearly growth of 1/DP for an Arrhenius constant per hour and J/mol."""
        return _HOURS_PER_YEAR * constant * np.exp(-energy / (_GAS_J_PER_MOL_K * kelvin))

    dry, damp, wet, air = (
        np.where(upgraded, rate(*its_upgraded), rate(*kraft))
        for kraft, its_upgraded in _CASES.values()
    )
    slowest = np.where(saturation > WET_PERCENT, damp, dry)
    fastest = np.where(saturation <= DRY_PERCENT, damp, wet)
    return (
        np.where(oxygen >= AERATED_PPM, np.maximum(slowest, air), slowest),
        np.where(oxygen < AERATED_PPM, fastest, np.maximum(fastest, air)),
    )
