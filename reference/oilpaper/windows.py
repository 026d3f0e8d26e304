"""Windows of a series. An `end` is the index of the first sample that a window does not hold."""

import operator
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oilpaper.arrays import FloatArray, IntArray

_Scalar = TypeVar("_Scalar", bound=np.generic)


def whole_number(value: int, *, name: str, least: int = 1, most: int | None = None) -> int:
    """Return an argument as an int, and refuse it unless it is whole and from `least` to `most`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError(f"{name} is {value!r}, but must be a whole number") from None
    if number < least or (most is not None and number > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"{name} is {number}, but must be {allowed}")
    return number


def window_ends(samples: int, *, window: int, keep: int, ends: ArrayLike | None) -> IntArray:
    """Check and return the ends of the windows `x[end - window : end]`: by default, all."""
    whole_number(window, name="window")
    if window > samples:
        raise ValueError(f"window is {window}, but x has only {samples} samples")
    whole_number(keep, name="keep", most=window)
    if ends is None:
        return np.arange(window, samples + 1, dtype=np.int64)
    given = np.asarray(ends)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise ValueError("ends must be a one-dimensional sequence of whole numbers")
    outside = np.flatnonzero((given < window) | (given > samples))
    if outside.size:
        raise ValueError(
            f"ends[{outside[0]}] is {given[outside[0]]}, but must be from {window} to {samples}"
        )
    return given.astype(np.int64)


def _around(
    values: NDArray[_Scalar], ends: ArrayLike, offsets: IntArray, axis: int
) -> NDArray[_Scalar]:
    """Take the samples at these offsets from each end, and refuse any outside the series."""
    at = np.asarray(ends)[:, None] + offsets
    # NumPy would read a negative index from the far end, which is the future.
    if at.size and not 0 <= at.min() <= at.max() < values.shape[axis]:
        raise ValueError(
            f"ends reach samples {at.min()} to {at.max()}, but values has {values.shape[axis]}"
        )
    return np.asarray(np.take(values, at, axis=axis))


def before(
    values: NDArray[_Scalar], ends: ArrayLike, lookback: int, *, axis: int = 0
) -> NDArray[_Scalar]:
    """Return the `lookback` samples before each end. The time `axis` becomes [ends, lookback].

    >>> before(np.arange(10, 20), [3, 10], 2).tolist()
    [[11, 12], [18, 19]]
    """
    return _around(values, ends, np.arange(-lookback, 0), axis)


def after(
    values: NDArray[_Scalar], ends: ArrayLike, leads: ArrayLike, *, axis: int = 0
) -> NDArray[_Scalar]:
    """Return the samples `leads` steps after each window. The time `axis` becomes [ends, leads].

    >>> after(np.arange(10, 20), [3], [1, 4]).tolist()
    [[13, 16]]
    """
    return _around(values, ends, np.asarray(leads) - 1, axis)


def recursive_forecast(
    predict: Callable[[FloatArray], NDArray[np.floating]], windows: NDArray[np.floating], steps: int
) -> FloatArray:
    """Forecast several steps by feeding each prediction back as the newest step of its window.

    The result is [rows, steps, columns].

    Args:
        predict: From windows to the next value of each of their columns.
        windows: [rows, lookback, columns].
        steps: How far to forecast.

    >>> recursive_forecast(lambda x: 2 * x[:, -1], np.ones((1, 4, 1)), 3).ravel().tolist()
    [2.0, 4.0, 8.0]
    """
    rows, lookback, columns = windows.shape
    series = np.concatenate([windows, np.zeros((rows, steps, columns))], axis=1, dtype=np.float64)
    for step in range(steps):
        series[:, lookback + step] = predict(series[:, step : lookback + step]).reshape(rows, -1)
    return series[:, lookback:]
