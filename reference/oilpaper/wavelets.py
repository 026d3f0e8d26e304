"""Wavelet multiresolution analysis: components that add up to the signal.

The method is that of Mallat (1989), doi:10.1109/34.192463, as PyWavelets computes it.
"""

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, series
from oilpaper.windows import whole_number, window_ends

_SAMPLES_PER_BATCH = 1 << 18


def decompose(x: ArrayLike, *, wavelet: str = "db8", levels: int) -> FloatArray:
    """Split a signal into wavelet details, from fast to slow, and then the approximation.

    The result is `[levels + 1, samples]`, in the unit of `x`.

    Each value depends on later samples too. Forecast from `walk_forward` instead.

    Args:
        x: Evenly spaced samples, in any unit.
        wavelet: A discrete wavelet, by the name that PyWavelets gives it.
        levels: How many details to split off.

    >>> decompose([1, 3, 5, 7], wavelet="haar", levels=1).round(9).tolist()
    [[-1.0, 1.0, -1.0, 1.0], [2.0, 2.0, 6.0, 6.0]]
    """
    signal = series(x, name="x")
    _check_depth(len(signal), wavelet, levels)
    return _components(signal, wavelet, levels)


def walk_forward(
    x: ArrayLike,
    *,
    window: int,
    levels: int,
    keep: int,
    wavelet: str = "db8",
    ends: ArrayLike | None = None,
) -> FloatArray:
    """Decompose each window of a series by itself, so that no value depends on a later sample.

    The result is `[ends, levels + 1, keep]`: the last samples of the wavelet components of `x[end -
    window : end]`.

    Args:
        x: Evenly spaced samples, in any unit.
        window: How many samples each decomposition reads.
        levels: How many details to split off.
        keep: How many of each window's last samples to return.
        wavelet: A discrete wavelet, by the name that PyWavelets gives it.
        ends: By default `window, ..., len(x)`.

    >>> walk_forward(np.arange(10), window=8, levels=2, keep=3, wavelet="haar").shape
    (3, 3, 3)
    """
    signal = series(x, name="x")
    starts = window_ends(len(signal), window=window, keep=keep, ends=ends) - window
    _check_depth(window, wavelet, levels)
    windows = sliding_window_view(signal, window)
    tails = np.empty((len(starts), levels + 1, keep))
    step = max(1, _SAMPLES_PER_BATCH // window)
    for first in range(0, len(starts), step):
        batch = slice(first, first + step)
        tails[batch] = _components(windows[starts[batch]], wavelet, levels)[..., -keep:]
    return tails


def _check_depth(samples: int, wavelet: str, levels: int) -> None:
    """Refuse an unknown wavelet, or more levels than a signal of this length can be split into."""
    if wavelet not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"wavelet is {wavelet!r}, but must be a discrete wavelet such as 'db8'")
    needed = (pywt.Wavelet(wavelet).dec_len - 1) << whole_number(levels, name="levels", most=40)
    if samples < needed:
        raise ValueError(
            f"levels is {levels}, which takes {needed} samples with {wavelet}, not {samples}"
        )


def _components(signals: FloatArray, wavelet: str, levels: int) -> FloatArray:
    """Split each signal along the last axis into its details, fast to slow, and the remainder."""
    # PyWavelets would wrap around by default, mixing the oldest samples into the newest. It also
    # refuses read-only arrays, which pandas hands out.
    writable = np.require(signals, requirements="W")
    _, *details = pywt.mra(writable, wavelet, levels, transform="dwt", mode="symmetric")
    # By subtraction, so that the sum is exact even for filters that only nearly invert (dmey).
    return np.stack([*reversed(details), signals - sum(details)], axis=-2)
