"""Least squares on more windows than should be copied at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oilpaper.arrays import FloatArray

_ROWS_PER_BLOCK = 4096


def least_squares(X: NDArray[Any], y: NDArray[Any]) -> tuple[FloatArray, FloatArray]:
    """The weights and the constant that make `X @ weights + constant` closest to `y`.

    The normal equations are summed block by block in double precision, whatever the type of `X`.
    Of several equally good answers, that with the smallest standardised weights is given.

    Args:
        X: Rows by features, in any units.
        y: One value for each row, or rows by outputs.

    >>> weights, constant = least_squares(np.array([[0.0], [1.0], [2.0]]), np.array([1, 3, 5]))
    >>> weights.round(6).tolist(), round(float(constant), 6)
    ([2.0], 1.0)
    """
    x_mean, y_mean = X.mean(axis=0, dtype=np.float64), y.mean(axis=0, dtype=np.float64)
    gram, moments = np.zeros((X.shape[1],) * 2), np.zeros((X.shape[1], *y.shape[1:]))
    for first in range(0, len(X), _ROWS_PER_BLOCK):
        block = slice(first, first + _ROWS_PER_BLOCK)
        centred = X[block] - x_mean
        gram += centred.T @ centred
        moments += centred.T @ (y[block] - y_mean)
    # A column that is constant but for rounding must not be scaled up into a feature.
    varies = np.diag(gram) > len(X) * (1e-12 * x_mean) ** 2
    scale = varies / np.sqrt(np.where(varies, np.diag(gram), 1))
    scales = np.outer(scale, scale)
    weights = (np.linalg.pinv(gram * scales, 1e-13, hermitian=True) * scales) @ moments
    return weights, y_mean - x_mean @ weights
