"""The forecasting methods that compete on a log, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.forecast import baselines
from oilpaper.forecast.filters import held, usual_cycle
from oilpaper.forecast.forecaster import Forecaster


@dataclass(frozen=True)
class Problem:
    """A series that ends on a reading. The backtest scores `values[start:]`."""

    values: FloatArray
    loads: FloatArray
    steps_per_day: float
    start: int
    leads: tuple[int, ...]
    """Every horizon that will be asked for."""
    scored: tuple[int, ...]
    """Those of them that the backtest reports."""

    def first_origin(self, lead: int) -> int:
        """A horizon that is not scored needs only enough forecasts to calibrate its interval."""
        recent = self.values.size - round(60 * max(self.steps_per_day, 24))
        return (self.start if lead in self.scored else max(self.start, recent)) - lead

    def usual_cycle(self) -> FloatArray:
        return usual_cycle(self.values, self.steps_per_day, max(self.leads))


@dataclass(frozen=True)
class Method:
    walk: Callable[[int], FloatArray]
    """For a horizon, the forecast made at every sample, or NaN before the method has one."""
    shape: FloatArray
    """The form that its forecast takes between two horizons that were computed, at each step."""


def _walk(
    baseline: Callable[..., FloatArray], values: FloatArray, start: int, horizon: int
) -> FloatArray:
    # A baseline never reads the padding, which only makes room for its forecasts past the end.
    forecasts = baseline(np.r_[held(values), np.zeros(horizon)], start, horizon=horizon)
    return np.concatenate([np.full(values.size - forecasts.size, np.nan), forecasts])


def adaptive(problem: Problem) -> Method:
    model = Forecaster(problem.values, steps_per_day=problem.steps_per_day, loads=problem.loads)
    return Method(lambda lead: model.walk(problem.first_origin(lead), lead), problem.usual_cycle())


def repeat_last(problem: Problem) -> Method:
    return Method(
        lambda lead: _walk(baselines.repeat_last, problem.values, lead, lead),
        np.zeros(max(problem.leads)),
    )


def same_time_yesterday(problem: Problem) -> Method | None:
    day = round(problem.steps_per_day)
    if day < 2 or problem.start < max(problem.leads) + day:
        return None
    baseline = partial(baselines.same_time_yesterday, steps_per_day=day)
    return Method(
        lambda lead: _walk(baseline, problem.values, -(-lead // day) * day, lead),
        np.resize(held(problem.values)[-day:], max(problem.leads)),
    )


def autoregression(problem: Problem) -> Method:
    values, start, lags = problem.values, problem.start, min(24, problem.start // 10)
    baseline = partial(baselines.autoregression, lags=lags)

    def walk(lead: int) -> FloatArray:
        # An earlier fit supplies errors on which the backtest's first intervals are calibrated.
        earlier = _walk(baseline, values[: start - lead], max(2 * (lags + lead), start // 2), lead)
        return np.concatenate([earlier, _walk(baseline, values, start, lead)[start - lead :]])

    return Method(walk, problem.usual_cycle())


# Simplest first, which settles a tie. One that returns None does not apply to the log.
METHODS: dict[str, Callable[[Problem], Method | None]] = {
    "repeat-last-value": repeat_last,
    "same-time-yesterday": same_time_yesterday,
    "autoregression": autoregression,
    "adaptive": adaptive,
}
