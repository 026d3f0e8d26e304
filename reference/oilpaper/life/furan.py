"""The published relations between 2-furaldehyde in the oil and the DP of the paper.

Chendong's and Stebbins's are from Prasojo et al. (doi:10.3390/en10081135). The constants of the
other three are recalled, and have not been checked against their sources.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.ageing import chendong_dp, stebbins_dp
from oilpaper.arrays import FloatArray, floats, positive


def de_pablo_dp(furan_ppm: ArrayLike) -> FloatArray:
    """Return the paper's DP by De Pablo's relation, from 2-furaldehyde in the oil in ppm.

    It is 7100 / (8.88 + 2FAL), which never exceeds 800.

    >>> round(float(de_pablo_dp(5.32)))
    500
    """
    return 7100 / (8.88 + positive(furan_ppm, name="furan_ppm"))


def burton_dp(furan_ppm: ArrayLike) -> FloatArray:
    """Return the paper's DP by Burton's relation, from 2-furaldehyde in the oil in ppm.

    >>> round(float(burton_dp(1)))
    500
    """
    return (2.5 - np.log10(positive(furan_ppm, name="furan_ppm"))) / 0.005


def vuarchex_dp(furan_ppm: ArrayLike) -> FloatArray:
    """Return the paper's DP by Vuarchex's relation, from 2-furaldehyde in the oil in ppm.

    >>> round(float(vuarchex_dp(1)))
    531
    """
    return (2.6 - np.log10(positive(furan_ppm, name="furan_ppm"))) / 0.0049


RELATIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "chendong": chendong_dp,
    "stebbins": lambda furan_ppm: stebbins_dp(1000 * furan_ppm),
    "de-pablo": de_pablo_dp,
    "burton": burton_dp,
    "vuarchex": vuarchex_dp,
}
"""Each takes 2-furaldehyde in ppm."""


def chendong_furan_ppm(dp: ArrayLike) -> FloatArray:
    """Return the 2-furaldehyde in ppm from which Chendong's relation gives this DP, NaN for NaN.

    >>> round(float(chendong_furan_ppm(chendong_dp(2.5))), 6)
    2.5
    """
    return np.power(10, 1.51 - 0.0035 * floats(dp))


def scatter_dp(factor: float) -> float:
    """Return how far the DP by Chendong's relation moves when furan is off by this factor.

    >>> round(scatter_dp(2))
    86
    """
    return float(chendong_dp(1) - chendong_dp(factor))


def dp_range(
    furan_ppm: ArrayLike, relation: str = "chendong", *, factor: float = 2.0
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the DP by one furan relation, and the low and high ends of what furan leaves open.

    Args:
        furan_ppm: 2-furaldehyde in the oil.
        relation: A key of `RELATIONS`.
        factor: By how many times furan may differ between transformers of one DP. The range
            spans that scatter about the chosen relation, and every other relation too.

    >>> [round(float(dp)) for dp in dp_range(2.0)]
    [345, 259, 653]
    """
    if relation not in RELATIONS:
        raise ValueError(f'relation is "{relation}", but must be one of {", ".join(RELATIONS)}')
    furan, chosen = positive(furan_ppm, name="furan_ppm"), RELATIONS[relation]
    readings = [chosen(furan * factor), chosen(furan / factor)]
    readings += [other(furan) for other in RELATIONS.values()]
    value, low, high = np.maximum([chosen(furan), np.min(readings, 0), np.max(readings, 0)], 0)
    return value, low, high
