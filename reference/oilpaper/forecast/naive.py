"""The error of a naive forecast over a long horizon, found without holding the forecasts."""

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import floats


def naive_mse(series: ArrayLike, start: int, *, horizon: int, period: int = 1) -> float:
    """The mean squared error of repeating the last `period` values, in the series' unit squared.

    `series` is rows by columns. A forecast of `horizon` rows is made at every row from `start` on
    that has so many left, and each of its steps counts, as in the long-horizon protocol of Zhou et
    al. (2021), doi:10.1609/aaai.v35i12.17325.

    >>> naive_mse([0.0, 1.0, 2.0, 3.0], 1, horizon=2)
    2.5
    """
    values = np.ascontiguousarray(floats(series))
    origins = len(values) - start - horizon + 1
    if not 0 < period <= start or horizon < 1 or origins < 1:
        raise ValueError("the series needs `period` rows before `start`, and `horizon` after it")
    total, errors = 0.0, np.empty_like(values[:origins])
    for step in range(horizon):
        actual, repeated = start + step, start + step % period - period
        np.subtract(values[actual:][:origins], values[repeated:][:origins], out=errors)
        total += float(np.vdot(errors, errors))
    return total / (horizon * errors.size)
