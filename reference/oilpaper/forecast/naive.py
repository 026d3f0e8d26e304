"""The errors of a forecast that repeats past values, found without holding the forecasts."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, floats


def errors_of_repeats(
    series: ArrayLike, start: int, *, lags: ArrayLike, horizons: ArrayLike
) -> dict[str, FloatArray]:
    """Return the `mse` and `mae`, for each horizon, of forecasts that only repeat past values.

    A forecast is made at every row from `start` on that has a whole horizon left, and each of its
    steps counts, as in the protocol of Zhou et al. (2021), doi:10.1609/aaai.v35i12.17325.

    Args:
        series: Rows by columns. The errors are in its unit squared, and in its unit.
        start: The first row to forecast.
        lags: Step k of a forecast, from 0, repeats the value `lags[k]` rows before its own.
        horizons: The lengths of forecast to score, in rows.

    >>> errors_of_repeats([0.0, 1.0, 2.0, 3.0], 1, lags=[1, 2], horizons=[1, 2])
    {'mse': array([1. , 2.5]), 'mae': array([1. , 1.5])}
    """
    rows, behind, lengths = floats(series), np.asarray(lags), np.asarray(horizons)
    values = np.ascontiguousarray(rows.reshape(len(rows), -1))
    steps, origins = np.arange(len(behind)), len(rows) - start - lengths + 1
    if np.any((behind <= steps) | (behind > start + steps)):
        raise ValueError("each step must repeat a row of the series that precedes its forecast")
    if origins.min() < 1 or lengths.min() < 1 or lengths.max() > len(behind):
        raise ValueError("each horizon must fit in the series after `start`, and in `lags`")
    totals, errors = np.zeros((2, len(lengths))), np.empty((len(rows) - start, values.shape[1]))
    for lag in np.unique(behind):
        # Steps with one lag share their errors. So sum those once, between the ends of their spans.
        lag_steps = steps[behind == lag, None]
        first, shift = start + lag_steps[0, 0], lag_steps - lag_steps[0]
        lag_errors = errors[: len(rows) - first]
        np.subtract(values[first:], values[first - lag : -lag], out=lag_errors)
        np.abs(lag_errors, out=lag_errors)
        stops = shift + origins * (lag_steps < lengths)
        cuts = np.union1d(shift, stops)
        pieces = (lag_errors[low:high].ravel() for low, high in itertools.pairwise(cuts))
        running = np.cumsum([(0, 0), *((p @ p, p.sum()) for p in pieces)], axis=0).T
        by_step = running[:, cuts.searchsorted(stops)] - running[:, cuts.searchsorted(shift)]
        totals += by_step.sum(axis=1)
    mse, mae = totals / (lengths * origins * values.shape[1])
    return {"mse": mse, "mae": mae}
