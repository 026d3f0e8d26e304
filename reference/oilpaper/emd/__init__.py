"""Empirical mode decomposition (EMD), of a whole series or of past-only windows.

EMD splits a signal into oscillating modes, fastest first, and a slow residue. A mode is found by
sifting: the mean of the envelopes through the maxima and the minima is subtracted again and again.
The method is that of Huang et al. (1998), doi:10.1098/rspa.1998.0193.

This module checks the arguments and chooses the engine. `sifting` is the compiled loop, and
`diagnostics` measures the output of any EMD.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, series
from oilpaper.windows import whole_number, window_ends

__all__ = ["Decomposition", "Engine", "decompose", "fold", "walk_forward"]


Engine = Literal["numba", "pyemd"]

TOLERANCE = 0.025
MAX_SAMPLES = 10_000_000
MAX_MAGNITUDE = 1e290  # leaves room for envelopes that overshoot
MAX_IMFS = 100

_SAMPLES_PER_BATCH = 1 << 16


class Decomposition(NamedTuple):
    """`imfs` is modes by samples, fastest first. With `residue` they add up to the signal."""

    imfs: FloatArray
    residue: FloatArray


def decompose(
    x: ArrayLike,
    *,
    max_imfs: int | None = None,
    engine: Engine = "numba",
    sifts: int | None = None,
) -> Decomposition:
    """Split evenly spaced samples into intrinsic mode functions (IMFs) and a residue.

    A mode is sifted until its extrema and zero crossings differ by at most one and the RMS of its
    envelope mean is at most `TOLERANCE` of its own. (The second is eased for a mode that hundreds
    of sifts do not settle.) Over 80,000 samples, fast modes are first sifted in blocks.

    Each value depends on later samples too. Forecast from `walk_forward` instead.

    Args:
        x: The signal, in any unit, which the modes keep.
        max_imfs: The most modes to take. By default they are taken until the residue has at most
            one extremum.
        engine: `"pyemd"` is PyEMD with its own defaults, and makes none of the promises above.
        sifts: A fixed number of sifts per mode, after which neither condition need hold.

    The method is that of Huang et al. (1998).

    >>> time = np.arange(500)
    >>> imfs, residue = decompose(np.sin(time / 2) + time / 100, max_imfs=1)
    >>> bool(np.abs(imfs[0] - np.sin(time / 2))[50:-50].max() < 0.05)
    True
    """
    signal = _checked_signal(x, engine)
    if len(signal) > MAX_SAMPLES:
        raise ValueError(f"x has {len(signal):,} samples, but the limit is {MAX_SAMPLES:,}")
    most = MAX_IMFS if max_imfs is None else whole_number(max_imfs, name="max_imfs", least=0)
    fixed = 0 if sifts is None else whole_number(sifts, name="sifts", most=10_000)
    if most == 0 or len(signal) < 4:
        return Decomposition(np.empty((0, len(signal))), signal)
    if engine == "pyemd":
        return _pyemd(signal, most, fixed)

    from oilpaper.emd import sifting

    # Each mode has about half the extrema of the last, so this is ample. Unused rows cost nothing.
    imfs = np.empty((min(most, 3 * len(signal).bit_length()), len(signal)))
    modes = sifting.extract_modes(signal, imfs, TOLERANCE, fixed)
    imfs.resize((modes, len(signal)), refcheck=False)
    return Decomposition(imfs, signal)


def fold(decomposition: tuple[FloatArray, FloatArray], *, channels: int) -> FloatArray:
    """Reduce a decomposition to `[channels, samples]`: the fastest modes, then the rest as one.

    Where there are too few modes, the channels before the last are zero.

    >>> fold((np.array([[1.0], [2.0], [3.0]]), np.array([4.0])), channels=2).tolist()
    [[1.0], [9.0]]
    """
    imfs, residue = decomposition
    kept = min(whole_number(channels, name="channels", most=MAX_IMFS) - 1, len(imfs))
    folded = np.zeros((channels, len(residue)))
    folded[:kept] = imfs[:kept]
    folded[-1] = residue + imfs[kept:].sum(axis=0)
    return folded


def walk_forward(
    x: ArrayLike,
    *,
    window: int,
    channels: int,
    keep: int,
    ends: ArrayLike | None = None,
    threads: int | None = None,
    engine: Engine = "numba",
) -> FloatArray:
    """Decompose each window of a series by itself, so that no value depends on a later sample.

    The result is `[ends, channels, keep]`: the last samples of the modes of `x[end - window :
    end]`.

    Args:
        x: Evenly spaced samples, in any unit.
        window: How many samples each decomposition reads.
        channels: How many components: the fastest modes, and then all the rest as one.
        keep: How many of each window's last samples to return.
        ends: By default `window, ..., len(x)`. An end is exclusive, so its row may be used to
            forecast `x[end]`.
        threads: By default Numba's count (`NUMBA_NUM_THREADS`, else every core). It never changes
            the result. PyEMD uses one thread.
        engine: As for `decompose`.

    >>> walk_forward(np.sin(np.arange(100)), window=64, channels=3, keep=8).shape
    (37, 3, 8)
    """
    signal = _checked_signal(x, engine)
    stops = window_ends(len(signal), window=window, keep=keep, ends=ends)
    window = whole_number(window, name="window", most=MAX_SAMPLES)
    whole_number(channels, name="channels", most=MAX_IMFS)
    if threads is not None:
        whole_number(threads, name="threads")
    tails = np.zeros((len(stops), channels, keep))
    if engine == "pyemd":
        for tail, stop in zip(tails, stops, strict=True):
            modes = decompose(signal[stop - window : stop], max_imfs=channels - 1, engine=engine)
            tail[:] = fold(modes, channels=channels)[:, -keep:]
        return tails

    from numba import config

    from oilpaper.emd import sifting

    step = max(1, _SAMPLES_PER_BATCH // window)

    def fill(first: int) -> None:
        """Decompose one batch of windows, from the `first` on, into its rows of the result."""
        batch = slice(first, first + step)
        sifting.extract_tails(signal, stops[batch], window, TOLERANCE, tails[batch])

    # Plain threads, since Numba's own pools are unsafe to fork or to enter from two threads.
    with ThreadPoolExecutor(threads or config.NUMBA_NUM_THREADS) as pool:
        list(pool.map(fill, range(0, len(stops), step)))
    return tails


def _checked_signal(x: ArrayLike, engine: str) -> FloatArray:
    """Check the signal and the engine's name, and return a writable copy of the signal."""
    if engine not in ("numba", "pyemd"):
        raise ValueError(f"engine is {engine!r}, but must be 'numba' or 'pyemd'")
    if np.iscomplexobj(x):
        raise ValueError("x is complex, but must be real")
    signal = series(x, name="x").copy()
    size = np.abs(signal)
    if size.max(initial=0) > MAX_MAGNITUDE:
        place = size.argmax()
        raise ValueError(f"x[{place}] is {signal[place]}, but must be within ±{MAX_MAGNITUDE:g}")
    return signal


def _pyemd(signal: FloatArray, max_imfs: int, sifts: int) -> Decomposition:
    """Decompose with PyEMD, leaving all but the number of modes and sifts at its defaults."""
    from PyEMD import EMD

    peer = EMD(FIXE=sifts)
    with np.errstate(divide="ignore", invalid="ignore"):  # its stopping test divides by the mode
        peer.emd(signal, max_imf=max_imfs)
    return Decomposition(*peer.get_imfs_and_residue())
