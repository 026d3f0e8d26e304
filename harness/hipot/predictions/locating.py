"""Finds saved true values in a series: their rows, their columns and how they were scaled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hipot.experiments.series.held_out import Scaling, usual_scalings
from hipot.predictions.array_files import Layout, Saved
from oilpaper.arrays import FloatArray, IntArray

FEWEST_VALUES = 16
"""Fewer could match somewhere by chance, given the freedom of a scale."""
_SLACK = 0.02
"""Of a column's deviation. It allows for half precision, and for values that were rounded."""
_SAME_SCALING = 2e-3
"""Of a column's deviation. It covers dividing by n - 1, and single precision."""
_SAMPLED_WINDOWS = 200


@dataclass(frozen=True)
class Placing:
    """Which values of a series a saved array forecasts, and in which units."""

    layout: Layout
    starts: range
    """The row of each window's first value."""
    channels: IntArray
    columns: IntArray
    """Those that the `channels` hold."""
    scaling: Scaling

    def unscaled(self, saved: Saved, windows: slice) -> FloatArray:
        """Return these windows of the forecasts or of the truth in the series' own units."""
        values: FloatArray = saved[windows][..., self.channels] * self.scaling.spread
        values += self.scaling.centre
        return values

    def errors(self, saved: Saved, values: FloatArray, windows: slice) -> FloatArray:
        """Return how far these windows lie from the series' `values`, in the series' units."""
        starts = self.starts[windows]
        actual = sliding_window_view(values[:, self.columns], self.layout.steps, axis=0)
        errors = self.unscaled(saved, windows)
        errors -= actual[starts.start : starts.stop : starts.step].swapaxes(1, 2)
        return errors


def _strides(truth: Saved) -> Iterator[int]:
    """Those at which windows repeat each other's values; then windows that lie end to end."""
    steps, sample = truth.shape[1], np.arange(0, len(truth) - 1, 1 + len(truth) // 64)
    earlier, later = truth[sample, :, -1], truth[sample + 1, :, -1]
    for stride in range(1, steps if len(sample) else 0):
        if np.allclose(earlier[:, stride:], later[:, :-stride], rtol=1e-4):
            yield stride
            break
    yield steps


def _joined(truth: Saved, stride: int) -> FloatArray:
    """The stretch of the series that the windows cover, as rows by channels."""
    heads = truth[:, :stride].reshape(-1, truth.shape[2])
    return np.concatenate([heads, truth[-1, stride:]], dtype=np.float64)


def _correlations(stretch: FloatArray, series: FloatArray) -> FloatArray:
    """Of the stretch with the series, at each row where it could start."""
    count, size = len(stretch), 1 << len(series).bit_length()
    stretch, series = stretch - stretch.mean(), series - series.mean()
    spectrum = np.fft.rfft(series, size) * np.fft.rfft(stretch, size).conj()
    products = np.fft.irfft(spectrum, size)[: len(series) - count + 1]
    sums, squares = (np.concatenate([[0], np.cumsum(x)]) for x in (series, series**2))
    variation = squares[count:] - squares[:-count] - (sums[count:] - sums[:-count]) ** 2 / count
    floor = 1e-9 * squares[-1] + 1e-300  # A flat part of the series has rounding for a variation.
    found: FloatArray = products / np.sqrt(np.maximum(variation, floor))
    return found / (np.linalg.norm(stretch) or 1)


def _first_rows(stretch: FloatArray, values: FloatArray, expected: int) -> Iterator[int]:
    """Where it might start. The file's last channel, or else the last column, is in both."""
    pairs = [(-1, column) for column in range(values.shape[1])][::-1]
    pairs += [(channel, -1) for channel in range(stretch.shape[1] - 1)]
    for channel, column in pairs:
        found = _correlations(stretch[:, channel], values[:, column])
        if found.max() > 1 - _SLACK**2:
            # A series may repeat itself.
            best = np.flatnonzero(found >= found.max() - 1e-10)
            yield int(best[np.abs(best - expected).argmin()])


def _matched(
    layout: Layout, stretch: FloatArray, values: FloatArray, starts: range
) -> Placing | None:
    """With each column that some channel gives, after a shift and a positive factor."""
    assert layout.truth is not None
    there = values[starts[0] : starts[0] + len(stretch)]
    saved, real = stretch - stretch.mean(axis=0), there - there.mean(axis=0)
    norms = np.linalg.norm(saved, axis=0)
    projections = (saved / np.where(norms, norms, 1)).T @ real
    columns = np.flatnonzero(
        projections.max(axis=0) > (1 - _SLACK**2) * np.linalg.norm(real, axis=0)
    )
    channels = projections.argmax(axis=0)[columns]
    spread = projections[channels, columns] / norms[channels]
    centre = there.mean(axis=0)[columns] - spread * stretch.mean(axis=0)[channels]
    if not len(columns):
        return None
    placing = Placing(layout, starts, channels, columns, Scaling(centre, spread))
    allowed = _SLACK * values[:, columns].std(axis=0)
    misses = (np.abs(placing.errors(layout.truth, values, part)) for part in layout.parts())
    return placing if all((miss <= allowed).all() for miss in misses) else None


def locate(layout: Layout, values: FloatArray, expected: int) -> Placing | None:
    """Where all the true values lie among these columns. A tie goes to the row `expected`."""
    assert layout.truth is not None
    for stride in _strides(layout.truth):
        if not FEWEST_VALUES <= (layout.windows - 1) * stride + layout.steps <= len(values):
            continue
        stretch = _joined(layout.truth, stride)
        for first in _first_rows(stretch, values, expected):
            starts = range(first, first + layout.windows * stride, stride)
            if placing := _matched(layout, stretch, values, starts):
                return placing
    return None


class FittedScaler(NamedTuple):
    """One of the usual scalings, and the rows of the series on which it was fitted."""

    name: str
    rows: int | None
    """How many of the first rows it read, unless they are just the training span."""


def scaler_of(placing: Placing, values: FloatArray, training_rows: int) -> FittedScaler | None:
    """Work out which usual scaler gave the saved values; None if none of them did."""
    forecast_columns = values[:, placing.columns]

    def gap(centre: FloatArray, spread: FloatArray) -> FloatArray:
        """Return the greatest distance from the file's scaling, along the last axis."""
        shifts = np.abs(centre - placing.scaling.centre) / forecast_columns.std(axis=0)
        gaps: FloatArray = (shifts + np.abs(spread / placing.scaling.spread - 1)).max(axis=-1)
        return gaps

    for name, scaling in usual_scalings(forecast_columns[:training_rows]).items():
        if gap(*scaling) <= _SAME_SCALING:
            return FittedScaler(name, None)
    counts = np.arange(1, len(forecast_columns) + 1)[:, None]
    means = np.cumsum(forecast_columns, axis=0) / counts
    deviations = np.sqrt(np.maximum(np.cumsum(forecast_columns**2, axis=0) / counts - means**2, 0))
    lowest = np.minimum.accumulate(forecast_columns)
    ranges = np.maximum.accumulate(forecast_columns) - lowest
    for name, gaps in (("standardised", gap(means, deviations)), ("min-max", gap(lowest, ranges))):
        if gaps.min() <= _SAME_SCALING:
            return FittedScaler(name, int(gaps.argmin()) + 1)
    return None


def misfit(placing: Placing, values: FloatArray, scaling: Scaling) -> float:
    """Return the standardised MSE of a sample of the forecasts, if they had this scaling."""
    sample = slice(None, None, 1 + placing.layout.windows // _SAMPLED_WINDOWS)
    deviations = values[:, placing.columns].std(axis=0)
    errors = replace(placing, scaling=scaling).errors(placing.layout.forecasts, values, sample)
    return float(np.mean((errors / np.where(deviations, deviations, 1)) ** 2))
