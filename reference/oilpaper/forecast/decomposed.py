"""Decompose a series, forecast each component from its own past, and add the forecasts up.

The method is that of doi:10.1177/17483026231176196. Whether it sees the future turns on `fit_on`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

from oilpaper import arrays
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.regression import least_squares
from oilpaper.windows import after, before, recursive_forecast, whole_number

FitOn = Literal["all", "train", "past"]
Predict = Callable[[FloatArray], FloatArray]


class Decomposer(Protocol):
    """A split of a series into components that add up to it."""

    def whole(self, series: FloatArray) -> FloatArray:
        """Decompose the whole series at once, as [components, samples]."""

    def tails(self, series: FloatArray, ends: IntArray, keep: int, count: int | None) -> FloatArray:
        """Decompose the past of each end by itself, and keep [ends, components, last `keep`]."""


@dataclass(frozen=True)
class Emd:
    """Empirical mode decomposition.

    Of the past it reads `window` samples, and has `channels` components: the fastest modes, then
    all the rest as one.
    """

    engine: Literal["numba", "pyemd"] = "numba"
    window: int = 512
    channels: int = 4

    def whole(self, series: FloatArray) -> FloatArray:
        """Return the modes and then the residue of the whole series, as [components, samples]."""
        from oilpaper import emd

        return np.vstack(emd.decompose(series, engine=self.engine))

    def tails(self, series: FloatArray, ends: IntArray, keep: int, count: int | None) -> FloatArray:
        """Decompose the window before each end by EMD, and keep [ends, components, last `keep`].

        There are `count` components, or `channels` by default.
        """
        from oilpaper import emd

        channels = count or self.channels
        return emd.walk_forward(
            series, window=self.window, channels=channels, keep=keep, ends=ends, engine=self.engine
        )


@dataclass(frozen=True)
class Wavelet:
    """The details and approximation of a wavelet. Of the past it reads `window` samples."""

    wavelet: str = "db8"
    levels: int = 3
    window: int = 512

    def whole(self, series: FloatArray) -> FloatArray:
        """Return the whole series' details and approximation, as [components, samples]."""
        from oilpaper import wavelets

        return wavelets.decompose(series, wavelet=self.wavelet, levels=self.levels)

    def tails(self, series: FloatArray, ends: IntArray, keep: int, count: int | None) -> FloatArray:
        """Decompose the window before each end by the wavelet, and keep its last `keep` samples.

        The result is [ends, components, keep]. The levels fix the components, so `count` is unused.
        """
        from oilpaper import wavelets

        return wavelets.walk_forward(
            series,
            window=self.window,
            levels=self.levels,
            keep=keep,
            wavelet=self.wavelet,
            ends=ends,
        )


@dataclass(frozen=True, eq=False)
class Components:
    """The components of a series of which `known` samples are for training, cut into windows."""

    series: FloatArray
    decomposition: Decomposer
    fit_on: FitOn
    known: int
    lookback: int

    @cached_property
    def _whole(self) -> FloatArray:
        """Return one decomposition of the training samples, or of all if `fit_on` is "all"."""
        return self.decomposition.whole(self.series[: None if self.fit_on == "all" else self.known])

    def _tails(self, ends: IntArray, keep: int) -> FloatArray:
        """Decompose the past of each end by itself, as [components, ends, last `keep` samples]."""
        count = None if self.fit_on == "past" else len(self._whole)
        return self.decomposition.tails(self.series, ends, keep, count).swapaxes(0, 1)

    def examples(self, ends: IntArray, leads: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return training windows, as [components, ends, lookback], and each one's targets."""
        if self.fit_on != "past":
            whole = self._whole
            return before(whole, ends, self.lookback, axis=1), after(whole, ends, leads, axis=1)
        onward = ends[:, None] + np.arange(leads.max() + 1)
        needed, where = np.unique(onward, return_inverse=True)
        tails, where = self._tails(needed, max(2, self.lookback)), where.reshape(onward.shape)
        # One more sample makes a decomposition revise its past, which no model could foresee. So a
        # target takes only the last step of each later one. The sum is still the series.
        moves = (tails[..., -1] - tails[..., -2])[:, where[:, 1:]].cumsum(axis=-1)
        windows = tails[:, where[:, 0], -self.lookback :]
        return windows, windows[..., -1:] + moves[..., leads - 1]

    def windows(self, ends: IntArray, *, past_only: bool = False) -> FloatArray:
        """Return the windows that forecasts are made from, as [components, ends, lookback].

        They depend on later samples only with `fit_on="all"`, and then not if `past_only`.
        """
        if self.fit_on == "all" and not past_only:
            return before(self._whole, ends, self.lookback, axis=1)
        return self._tails(ends, self.lookback)


def _linear(windows: FloatArray, targets: FloatArray) -> Predict:
    """Fit least squares to the windows, and return the function that predicts with it."""
    weights, constant = least_squares(windows, targets)
    return lambda rows: rows @ weights + constant


def decompose_and_forecast(
    series: ArrayLike,
    start: int,
    *,
    decomposition: Emd | Wavelet | None = None,
    fit: Callable[[FloatArray, FloatArray], Predict] = _linear,
    fit_on: FitOn = "past",
    lookback: int = 24,
    horizon: int = 1,
) -> FloatArray:
    """Forecast `series[start:]` as the sum of a forecast of each component, in the series' unit.

    Args:
        series: Evenly spaced values with no gaps.
        start: The first sample to forecast. Models learn from what was known at its forecast.
        decomposition: By default `Emd()`.
        fit: From one component's standardised windows [rows, lookback] and their next values, to
            a function that predicts from such windows. By default least squares.
        fit_on: With `past`, every window comes from a decomposition that stops at its end. With
            `train`, models learn from one decomposition of the training samples. With `all`, one
            decomposition of the whole series serves for both, so forecasts see the future.
        lookback: The samples in a window.
        horizon: Beyond 1, forecasts are fed back in.

    >>> series = np.random.default_rng(0).normal(size=1500).cumsum()  # Cannot be forecast.
    >>> def error(fit_on):
    ...     forecasts = decompose_and_forecast(series, 1200, fit_on=fit_on)
    ...     return float(np.std(forecasts - series[1200:]))
    >>> error("all") < 0.7, error("past") > 0.9
    (True, True)
    """
    values, decomposer = arrays.series(series, name="series"), decomposition or Emd()
    if fit_on not in ("all", "train", "past"):
        raise ValueError(f"fit_on is {fit_on!r}, but must be 'all', 'train' or 'past'")
    whole_number(lookback, name="lookback", most=decomposer.window)
    least = (lookback if fit_on == "all" else decomposer.window) + lookback
    least += whole_number(horizon, name="horizon")
    known = whole_number(start, name="start", least=least, most=values.size - 1) - horizon + 1
    components = Components(values, decomposer, fit_on, known, lookback)
    first = decomposer.window if fit_on == "past" else lookback
    examples = components.examples(np.arange(first, known), np.array([1]))
    inputs = components.windows(np.arange(known, values.size - horizon + 1))

    def forecast(windows: FloatArray, targets: FloatArray, latest: FloatArray) -> FloatArray:
        """Train on one component's windows, and forecast it from the `latest` ones."""
        centre, spread = targets.mean(), targets.std() or 1.0
        predict = fit((windows - centre) / spread, (targets[:, 0] - centre) / spread)
        scaled = (latest[..., None] - centre) / spread
        ahead = recursive_forecast(lambda rows: predict(rows[..., 0]), scaled, horizon)
        return np.asarray(centre + spread * ahead[:, -1, 0])

    return np.asarray(np.sum(list(map(forecast, *examples, inputs)), axis=0))
