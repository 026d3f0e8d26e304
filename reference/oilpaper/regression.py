"""Linear statistics: correlation, best-subsets regression, and least squares on large tables.

The first two give the figures that a statistics package prints, to be set against a paper's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oilpaper.arrays import FloatArray, finite, series


@dataclass(frozen=True)
class Correlation:
    """Pearson's r, with the two-sided p-value of its t-test."""

    r: float
    p: float


@dataclass(frozen=True)
class Subset:
    """A least-squares fit on some of the inputs. The three R-squared values are in percent."""

    inputs: tuple[int, ...]
    r2: float
    r2_adjusted: float
    r2_predicted: float
    """From the errors on each row when it is left out (PRESS)."""
    mallows_cp: float
    """Against the fit on all inputs, for which it is the number of parameters."""


def correlation(x: ArrayLike, y: ArrayLike) -> Correlation:
    """Return Pearson's r between `x` and `y`, with the two-sided p-value of its t-test.

    Both are series of the same three or more values, in any units.

    >>> round(correlation([1, 2, 3, 4], [1, 3, 2, 4]).r, 2)
    0.8
    """
    from scipy.special import betainc

    a, b = series(x, name="x"), series(y, name="y")
    if len(a) != len(b) or len(a) < 3:
        raise ValueError(f"x has {len(a)} values and y {len(b)}, but both need the same 3 or more")
    if not (np.ptp(a) and np.ptp(b)):
        raise ValueError("x or y is constant, so no correlation exists")
    r = float(np.corrcoef(a, b)[0, 1])
    return Correlation(r, float(betainc(len(a) / 2 - 1, 0.5, 1 - r * r)))


def replication_range(r: float, rows: int, other_rows: int) -> tuple[float, float]:
    """Return the range that holds 95% of correlations in a new sample of `other_rows`.

    `r` was found on `rows` of the same population.

    It uses Fisher's transformation, so it is approximate for skewed data.
    """
    if not -1 <= r <= 1 or min(rows, other_rows) < 4:
        raise ValueError("r must be from -1 to 1, and rows and other_rows at least 4")
    centre = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))
    reach = 1.96 * np.sqrt(1 / (rows - 3) + 1 / (other_rows - 3))
    return float(np.tanh(centre - reach)), float(np.tanh(centre + reach))


def compare_subsets(X: ArrayLike, y: ArrayLike, subsets: Sequence[Sequence[int]]) -> list[Subset]:
    """Return R², adjusted R², predicted R² and Mallows' Cp for each choice of the columns of X.

    Args:
        X: Rows by inputs, in any units.
        y: The target of each row.
        subsets: Each lists columns of `X`, counted from 0.

    >>> (only,) = compare_subsets([[1], [2], [3], [4]], [1, 3, 2, 4], [[0]])
    >>> round(only.r2), round(only.mallows_cp)
    (64, 2)
    """
    table, targets = finite(X, name="X"), series(y, name="y")
    count = len(targets)
    if table.ndim != 2 or len(table) != count or count < table.shape[1] + 2:
        raise ValueError(
            f"X has shape {table.shape}, but needs a row per y, and two over its width"
        )
    if not np.ptp(targets):
        raise ValueError("y is constant, so there is nothing to explain")
    total = count * targets.var()
    errors, _, rank = _residuals(table, targets)
    noise = max(errors @ errors / (count - rank), np.finfo(float).eps * total)
    results = []
    for inputs in subsets:
        errors, leverage, rank = _residuals(table[:, list(inputs)], targets)
        squares = errors @ errors
        press = np.sum((errors / np.maximum(1 - leverage, 1e-12)) ** 2)
        unexplained = np.array([squares, squares * (count - 1) / (count - rank), press]) / total
        r2, adjusted, predicted = (100 * (1 - unexplained)).tolist()
        cp = float(squares / noise - count + 2 * rank)
        results.append(Subset(tuple(inputs), r2, adjusted, predicted, cp))
    return results


def _residuals(table: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray, int]:
    """Fit `y` to the columns by least squares, with an intercept.

    Returns:
        The residuals, the leverage of each row, and the number of independent parameters.
    """
    varying = table[:, np.ptp(table, axis=0) > 0]
    design = np.column_stack([np.ones(len(y)), (varying - varying.mean(0)) / varying.std(0)])
    vectors, sizes, _ = np.linalg.svd(design, full_matrices=False)
    span = vectors[:, sizes > 1e-10 * sizes[0]]
    return y - span @ (span.T @ y), np.sum(span**2, axis=1), span.shape[1]


_ROWS_PER_BLOCK = 4096


def least_squares(
    X: NDArray[np.floating], y: NDArray[np.floating]
) -> tuple[FloatArray, FloatArray]:
    """Return the weights and the constant that make `X @ weights + constant` closest to `y`.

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
