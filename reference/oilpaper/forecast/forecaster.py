"""Our own causal forecaster of oil temperature, for one step or many, with intervals.

It predicts the change over the horizon from recent changes, the daily cycle and past loads.
Ridge regressions on few inputs and on many are refitted weekly and blended by their recent errors.
They shrink towards a repeat of the daily cycle, so a short log starts from a sound forecast. It
keeps learning as a backtest proceeds, from outcomes already known, just as it would in service.
There is nothing to tune.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oilpaper import arrays
from oilpaper.arrays import FloatArray
from oilpaper.forecast.features import Examples, Features
from oilpaper.forecast.filters import Days, age, repeats
from oilpaper.forecast.intervals import margins
from oilpaper.forecast.learners import blend, ridge

_HELD_HOURS = 3
_WARM_UP_HOURS = 150 * 24
"""The blend and the intervals go by errors from about this far back."""


class Forecast(NamedTuple):
    """Forecasts with the ends of their intervals, which are NaN until ten errors are known."""

    value: FloatArray
    low: FloatArray
    high: FloatArray


def _with_gaps(values: ArrayLike, name: str) -> FloatArray:
    """Convert values to float64, allowing NaN for a gap and refusing infinities."""
    array = arrays.floats(values)
    arrays.finite(np.where(np.isnan(array), 0, array), name=name)
    return array


def _steps_per_day(times: ArrayLike, size: int) -> float:
    """Work out the sampling rate from times, which must rise in equal steps."""
    instants = np.asarray(times, dtype="datetime64[us]")
    if instants.shape != (size,):
        raise ValueError(f"times has shape {instants.shape}, but series has {size} values")
    steps = np.diff(instants) / np.timedelta64(1, "D")
    if (uneven := np.flatnonzero((steps != steps[0]) | (steps <= 0))).size:
        raise ValueError(
            f"times[{uneven[0] + 1}] is {instants[uneven[0] + 1]}, but times must rise in equal "
            "steps: put NaN in the series where a sample is missing"
        )
    return float(round(1 / steps[0], 9))


class Forecaster:
    """A series made ready for forecasts at any horizon up to its own length.

    Args:
        series: Evenly spaced values in any unit. NaN marks a gap; the first must not be one.
        times: When each value was taken, from which the sampling step is read.
        steps_per_day: The sampling rate, if `times` is not given. It need not be whole.
        loads: Samples by channels, in any units, NaN where missing. Only past loads are used.
    """

    def __init__(
        self,
        series: ArrayLike,
        *,
        times: ArrayLike | None = None,
        steps_per_day: float = 24,
        loads: ArrayLike | None = None,
    ) -> None:
        values = _with_gaps(series, "series")
        if values.ndim != 1 or values.size < 2 or np.isnan(values[0]):
            raise ValueError("series must be one-dimensional, and begin with two or more values")
        channels = np.empty((values.size, 0)) if loads is None else _with_gaps(loads, "loads")
        if channels.ndim not in {1, 2} or len(channels) != values.size:
            raise ValueError(
                f"loads has shape {channels.shape}, but series has {values.size} values"
            )
        if times is not None:
            steps_per_day = _steps_per_day(times, values.size)
        if not 0 < steps_per_day <= 1e7:
            raise ValueError(f"steps_per_day is {steps_per_day}, but must be above 0 and up to 1e7")
        self.values, self.steps_per_day = values, steps_per_day
        # Room for the longest horizon, and for the features that look at the hour after it.
        days = Days(self.steps_per_day, 2 * values.size + int(self.steps_per_day / 24) + 2)
        # A value held over a gap, or by a stuck sensor, teaches nothing about the oil.
        self._standing = repeats(values)
        self._standing[self._standing <= _HELD_HOURS * max(steps_per_day / 24, 1)] = 0
        moving = np.where(self._standing > 0, np.nan, values)
        self._features = Features(moving, np.column_stack([channels]), days)

    def walk(self, first: int, horizon: int) -> FloatArray:
        """Forecast `horizon` steps ahead from every sample, with full accuracy from `first` on."""
        if not 1 <= horizon <= self.values.size:
            raise ValueError(f"horizon is {horizon}, but must be from 1 to {self.values.size}")
        examples = Examples(self._features, horizon)
        warm_up = round(_WARM_UP_HOURS * self._features.hour)
        change = blend(examples, ridge(examples, first - warm_up))
        change[self._standing >= horizon] = 0  # What has stood still for so long may go on so.
        # Inputs far from any in the fit, as from a failed meter, must not give a wild forecast.
        largest = np.maximum.accumulate(np.nan_to_num(np.abs(self._features.change(horizon))))
        return self._features.level + np.clip(change, -1.5 * largest, 1.5 * largest)


def with_intervals(
    values: FloatArray,
    ahead: FloatArray,
    first: int,
    *,
    horizon: int,
    steps_per_day: float,
    level: float = 0.9,
) -> Forecast:
    """Put intervals around any method's forecasts `ahead[first:]`, from its own past errors."""
    outcomes = np.concatenate([values, np.full(horizon, np.nan)])[horizon:]
    errors = np.where(np.isnan(values), np.nan, outcomes - ahead)
    below, above = margins(errors, first, horizon=horizon, steps_per_day=steps_per_day, level=level)
    # A forecast made inside a gap really reaches from the last reading; widen as for a random walk.
    stale = np.sqrt(1 + age(values)[first:] / horizon)
    return Forecast(ahead[first:], ahead[first:] + stale * below, ahead[first:] + stale * above)


def backtest(
    series: ArrayLike,
    start: int,
    *,
    horizon: int = 1,
    times: ArrayLike | None = None,
    steps_per_day: float = 24,
    loads: ArrayLike | None = None,
    level: float = 0.9,
) -> Forecast:
    """Forecasts of `series[start:]`, each made `horizon` steps earlier from what was known then.

    `level` is the share of outcomes that the intervals aim to hold. See `Forecaster` for the rest.

    >>> oil = 50 + 5 * np.sin(np.arange(500) * np.pi / 12)
    >>> bool(np.abs(backtest(oil, 400, horizon=6).value - oil[400:]).max() < 0.1)
    True
    """
    model = Forecaster(series, times=times, steps_per_day=steps_per_day, loads=loads)
    if not horizon <= start <= model.values.size:
        raise ValueError(f"start is {start}, but must be from {horizon} to {model.values.size}")
    first = start - horizon
    result = with_intervals(
        model.values,
        model.walk(first, horizon),
        first,
        horizon=horizon,
        steps_per_day=model.steps_per_day,
        level=level,
    )
    return Forecast(*(part[:-horizon] for part in result))
