"""Errors of a prediction, as means over all points.

Each takes the `actual` values and the `predicted` ones, of one shape and in one unit. Nothing is
broadcast, and a value that is not finite is refused.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite


class Mape(NamedTuple):
    """A mean absolute percentage error, with the number of points that it could not use."""

    percent: float
    left_out: int


def _pair(actual: ArrayLike, predicted: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """Convert actual and predicted values to finite arrays of one shape that is not empty."""
    a, p = finite(actual, name="actual"), finite(predicted, name="predicted")
    if a.shape != p.shape:
        raise ValueError(f"actual has shape {a.shape} but predicted has shape {p.shape}")
    if a.size == 0:
        raise ValueError("actual is empty")
    return a, p


def mse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Mean squared error.

    Args:
        actual: The measured values.
        predicted: One for each, in the same unit.

    >>> mse([1, 2], [1, 4])
    2.0
    """
    a, p = _pair(actual, predicted)
    return float(np.mean((a - p) ** 2))


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Root mean squared error.

    It is in the unit of the values, and the arguments are those of `mse`.

    >>> rmse([0, 0], [3, -3])
    3.0
    """
    return float(np.sqrt(mse(actual, predicted)))


def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Mean absolute error.

    It is in the unit of the values, and the arguments are those of `mse`.

    >>> mae([1, 2], [1, 4])
    1.0
    """
    a, p = _pair(actual, predicted)
    return float(np.mean(np.abs(a - p)))


def mape(actual: ArrayLike, predicted: ArrayLike) -> Mape:
    """Return the mean of |error| / |actual| in percent, and how many actual zeros it leaves out.

    >>> mape([0, 2, 4], [1, 2, 5])
    Mape(percent=12.5, left_out=1)
    """
    a, p = _pair(actual, predicted)
    usable = a != 0
    if not usable.any():
        raise ValueError("actual is zero everywhere, so no percentage error exists")
    percent = 100 * np.mean(np.abs((a[usable] - p[usable]) / a[usable]))
    return Mape(float(percent), int(a.size - usable.sum()))


def smape(actual: ArrayLike, predicted: ArrayLike) -> float:
    """Mean of |error| over the mean magnitude of both values, in percent (0 to 200).

    A point where both values are zero is a perfect prediction and counts as 0.

    >>> smape([0, 1], [0, 3])
    50.0
    """
    a, p = _pair(actual, predicted)
    magnitude = (np.abs(a) + np.abs(p)) / 2
    return float(100 * np.mean(np.abs(a - p) / np.where(magnitude == 0, 1, magnitude)))


def coverage(actual: ArrayLike, low: ArrayLike, high: ArrayLike) -> float:
    """Return the share of actual values that lie from their `low` to their `high`, ends included.

    >>> coverage([1, 5], low=[0, 0], high=[1, 4])
    0.5
    """
    a = finite(actual, name="actual")
    return float(np.mean((np.asarray(low) <= a) & (a <= np.asarray(high))))


def censored(actual: ArrayLike, predicted: ArrayLike, lower_bound: ArrayLike) -> FloatArray:
    """Return the predictions to score, where some actual values are only lower bounds.

    A prediction above a bound may be right, so it becomes the bound and has no error. Every other
    prediction stays as it is.

    Args:
        actual: The measured values, or their bounds.
        predicted: In the same unit.
        lower_bound: True where the truth is at least `actual`, as with furan below detection.

    >>> censored([900, 900, 400], [950, 850, 950], [True, True, False]).tolist()
    [900.0, 850.0, 950.0]
    """
    a, p = _pair(actual, predicted)
    flags = np.asarray(lower_bound)
    if flags.shape != a.shape or flags.dtype != bool:
        raise ValueError(f"lower_bound must be True or False for each of the {a.size} values")
    return np.where(flags, np.minimum(p, a), p)
