"""Yardsticks for the output of any EMD. They share no code with the decomposition.

A flat stretch is one extremum, or none if the signal carries on in the same direction. The two
ends are never extrema. Movements up to `noise` are ignored; by default that is the rounding error
of the array itself. A residue found by subtraction carries the rounding error of the signal it
came from, so pass `noise` for it, such as `1e-12 * abs(signal).max()`.
"""

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, series


def count_extrema(x: ArrayLike, *, noise: float | None = None) -> int:
    """Count the local maxima and minima of `x`, ignoring movements up to `noise`.

    >>> count_extrema([0, 1, 1, 0, 2])
    2
    """
    times, _ = _extrema(series(x, name="x"), noise)
    return len(times)


def count_zero_crossings(x: ArrayLike, *, noise: float | None = None) -> int:
    """Count the changes of sign in `x`. Touching zero and turning back is not one.

    >>> count_zero_crossings([1, 0, -1, 2])
    2
    """
    signal = series(x, name="x")
    above = signal[np.abs(signal) > _noise(signal, noise) / 2] > 0
    return int(np.count_nonzero(above[1:] != above[:-1]))


def is_monotonic(x: ArrayLike, *, noise: float | None = None) -> bool:
    """Tell whether `x` never rises or never falls, ignoring movements up to `noise`.

    >>> is_monotonic([3, 3, 1])
    True
    """
    return count_extrema(x, noise=noise) == 0


def envelope_mean_error(imf: ArrayLike) -> float:
    """Return the RMS of the mean of a mode's two envelopes, as a share of the mode's own.

    The envelopes are natural cubic splines through the maxima and through the minima. Their mean
    counts only where both interpolate, since each EMD has its own rule for the ends. With fewer
    than four extrema there is no such stretch, and the error is 0.

    >>> round(envelope_mean_error(np.sin(np.arange(400) * np.pi / 10)), 3)
    0.0
    """
    from scipy.interpolate import CubicSpline

    mode = series(imf, name="imf")
    times, heights = _extrema(mode, None)
    if len(times) < 4:
        return 0.0
    peak = np.abs(mode).max()
    inside = np.arange(np.ceil(times[1]), np.floor(times[-2]) + 1)
    first_envelope, second_envelope = (
        CubicSpline(times[first::2], heights[first::2] / peak, bc_type="natural")(inside)
        for first in (0, 1)
    )
    return float(
        np.linalg.norm((first_envelope + second_envelope) / 2) / np.linalg.norm(mode / peak)
    )


def _noise(signal: FloatArray, noise: float | None) -> float:
    """Return the size of movement to ignore, which by default is the signal's rounding error."""
    if noise is None:
        return float(4 * np.spacing(np.abs(signal).max(initial=0)))
    if not noise >= 0:
        raise ValueError(f"noise is {noise}, but must be zero or more")
    return noise


def _extrema(signal: FloatArray, noise: float | None) -> tuple[FloatArray, FloatArray]:
    """Return the times and heights of the extrema. A plateau's time is its middle."""
    floor = _noise(signal, noise)
    moves = np.flatnonzero(signal[1:] != signal[:-1])
    rising = signal[moves + 1] > signal[moves]
    turns = np.flatnonzero(rising[1:] != rising[:-1])
    times = (moves[turns] + 1 + moves[turns + 1]) / 2
    heights = signal[moves[turns + 1]]
    path = np.concatenate([signal[:1], heights, signal[-1:]])
    if (np.abs(np.diff(path)) > floor).all():
        return times, heights
    kept = [index - 1 for index in _reversals(path.tolist(), floor)]
    return times[kept], heights[kept]


def _reversals(path: list[float], floor: float) -> list[int]:
    """Find where `path` turns back by more than `floor`, having moved that far before."""
    turns = []
    low = high = direction = 0
    for index, value in enumerate(path):
        low = index if value < path[low] else low
        high = index if value > path[high] else high
        if direction <= 0 and value - path[low] > floor:
            if direction:
                turns.append(low)
            direction, high = 1, index
        elif direction >= 0 and path[high] - value > floor:
            if direction:
                turns.append(high)
            direction, low = -1, index
    return turns
