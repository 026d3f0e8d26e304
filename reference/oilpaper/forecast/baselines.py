"""The simple forecasts that any model has to beat.

Each returns forecasts of `series[start:]`. That of `series[t]` reads nothing later than
`series[t - horizon]`, and whatever is fitted is fitted on values before `start`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from oilpaper import arrays
from oilpaper.arrays import FloatArray


def _checked(series: ArrayLike, start: int, history: int, **counts: int) -> FloatArray:
    """Check a baseline's arguments, given the `history` that it needs, and return the series."""
    values = arrays.series(series, name="series")
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"{name} is {count}, but must be at least 1")
    if not history <= start <= values.size:
        raise ValueError(
            f"start is {start}, but must be at least {history}, the history that this method "
            f"needs, and at most {values.size}, the length of the series"
        )
    return values


def repeat_last(series: ArrayLike, start: int, *, horizon: int = 1) -> FloatArray:
    """Forecast each value of `series[start:]` as the value `horizon` steps before it.

    Args:
        series: Evenly spaced values, in any unit.
        start: The index of the first value to forecast.
        horizon: How many steps earlier each forecast is made.

    >>> repeat_last([1, 2, 3, 4], 2).tolist()
    [2.0, 3.0]
    """
    values = _checked(series, start, horizon, horizon=horizon)
    return values[start - horizon : values.size - horizon].copy()


def same_time_yesterday(
    series: ArrayLike, start: int, *, horizon: int = 1, steps_per_day: int = 24
) -> FloatArray:
    """Forecast each value of `series[start:]` as the latest known one at the same time of day.

    That is over a day old if the horizon is. `steps_per_day` is the sampling rate, and the other
    arguments are those of `repeat_last`.

    >>> same_time_yesterday([1, 2, 3, 4], 2, steps_per_day=2).tolist()
    [1.0, 2.0]
    """
    values = _checked(series, start, 1, horizon=horizon, steps_per_day=steps_per_day)
    days = -(-horizon // steps_per_day)
    return repeat_last(values, start, horizon=days * steps_per_day)


def autoregression(
    series: ArrayLike, start: int, *, horizon: int = 1, lags: int = 24
) -> FloatArray:
    """Forecast each value of `series[start:]` by least squares on `lags` values and a constant.

    It is fitted directly for `horizon`. The other arguments are those of `repeat_last`.

    The fit ends where the first forecast is made, `horizon` steps before `start`.

    >>> autoregression(np.arange(12), 10, lags=2).round(6).tolist()
    [10.0, 11.0]
    """
    values = _checked(series, start, 2 * (lags + horizon) - 1, horizon=horizon, lags=lags)
    known = start - horizon + 1
    centre = values[:known].mean()
    # Row i ends at sample i + lags - 1, and so forecasts sample i + reach.
    windows = sliding_window_view(values - centre, lags)
    reach = lags - 1 + horizon
    design = np.column_stack([windows[: known - reach], np.ones(known - reach)])
    weights = np.linalg.lstsq(design, values[reach:known] - centre)[0]
    forecasts = windows[start - reach : values.size - reach] @ weights[:-1] + weights[-1] + centre
    return np.asarray(forecasts, dtype=np.float64)
