"""The forecasting methods that compete on a log, behind one interface.

Scores a method on the last fifth of a log, and takes its forecast from the end.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hipot.errors import InputError
from hipot.forecast.clock import HOUR, duration
from hipot.forecast.log import Log
from hipot.records import Record
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.filters import forward_filled, usual_cycle
from oilpaper.forecast import baselines
from oilpaper.forecast.forecaster import Forecast, Forecaster, with_intervals
from oilpaper.metrics import coverage, mae, rmse


@dataclass(frozen=True)
class ForecastProblem:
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
    forecasts = baseline(np.r_[forward_filled(values), np.zeros(horizon)], start, horizon=horizon)
    return np.concatenate([np.full(values.size - forecasts.size, np.nan), forecasts])


def adaptive(problem: ForecastProblem) -> Method:
    model = Forecaster(problem.values, steps_per_day=problem.steps_per_day, loads=problem.loads)
    return Method(lambda lead: model.walk(problem.first_origin(lead), lead), problem.usual_cycle())


def repeat_last(problem: ForecastProblem) -> Method:
    return Method(
        lambda lead: _walk(baselines.repeat_last, problem.values, lead, lead),
        np.zeros(max(problem.leads)),
    )


def same_time_yesterday(problem: ForecastProblem) -> Method | None:
    day = round(problem.steps_per_day)
    if day < 2 or problem.start < max(problem.leads) + day:
        return None
    baseline = partial(baselines.same_time_yesterday, steps_per_day=day)
    return Method(
        lambda lead: _walk(baseline, problem.values, -(-lead // day) * day, lead),
        np.resize(forward_filled(problem.values)[-day:], max(problem.leads)),
    )


def autoregression(problem: ForecastProblem) -> Method:
    values, start, lags = problem.values, problem.start, min(24, problem.start // 10)
    baseline = partial(baselines.autoregression, lags=lags)

    def walk(lead: int) -> FloatArray:
        # An earlier fit supplies errors on which the backtest's first intervals are calibrated.
        earlier = _walk(baseline, values[: start - lead], max(2 * (lags + lead), start // 2), lead)
        return np.concatenate([earlier, _walk(baseline, values, start, lead)[start - lead :]])

    return Method(walk, problem.usual_cycle())


# Simplest first, which settles a tie. One that returns None does not apply to the log.
METHODS: dict[str, Callable[[ForecastProblem], Method | None]] = {
    "repeat-last-value": repeat_last,
    "same-time-yesterday": same_time_yesterday,
    "autoregression": autoregression,
    "adaptive": adaptive,
}


_MOST_EVEN_LEADS = 32


class BacktestRow(Record):
    """One method at one horizon, on the last fifth of the readings."""

    model: str
    horizon: int
    rmse: float
    mae: float
    coverage: float | None
    """The share of readings that fell inside the method's intervals."""
    points: int
    chosen: bool = False
    given_future: bool = False
    """It knew the true load or ambient ahead, where a plan may be wrong."""


def problem_of(log: Log, known: IntArray, wanted: IntArray) -> ForecastProblem:
    """For the `wanted` steps after the last of the `known` readings."""
    marks = (round(hours * HOUR / log.grid.step) for hours in (1, 6, 24, 168))
    scored = sorted({int(wanted[0]), int(wanted[-1]), *(m for m in marks if m in wanted)})
    # Each lead needs its own fit: take one every two hours, within bounds, and more at the start.
    evenly = int(np.clip(wanted.size * log.grid.step // (2 * HOUR), 6, _MOST_EVEN_LEADS))
    places = np.r_[np.geomspace(1, wanted.size, 6), np.linspace(0, wanted.size, evenly + 1)[1:]]
    leads = sorted({*wanted[np.maximum(places.round().astype(int), 1) - 1].tolist(), *scored})
    span, start = slice(known[0], known[-1] + 1), int(known[int(0.8 * known.size)] - known[0])
    return ForecastProblem(
        log.celsius[span], log.loads[span], log.grid.steps_per_day, start, (*leads,), (*scored,)
    )


class Backtest:
    """One method's forecasts, with their intervals, from each step of the backtest on."""

    def __init__(
        self, log: Log, problem: ForecastProblem, name: str, method: Method, level: float
    ) -> None:
        self._log, self._problem, self._method, self._level = log, problem, method, level
        self._runs = {lead: self._run(lead) for lead in problem.scored}
        self.rows = [self._score(name, lead, run) for lead, run in self._runs.items()]

    @property
    def has_intervals(self) -> bool:
        return not np.isnan(self._runs[self._problem.scored[-1]].low[-1])

    @property
    def error(self) -> float:
        """A geometric mean, so that the long horizons' larger errors do not decide alone."""
        return float(np.mean(np.log([max(row.rmse, 1e-6) for row in self.rows])))

    def ahead(self, wanted: IntArray) -> Forecast:
        """Leads that were not computed are filled in, following the method's daily shape."""
        leads, shape = np.array(self._problem.leads), self._method.shape
        runs = (self._runs.get(lead) or self._run(lead) for lead in self._problem.leads)
        latest = np.array([[part[-1] for part in run] for run in runs])
        if np.isnan(latest).any():
            raise self._too_sparse(int(leads[np.isnan(latest).any(axis=1).argmax()]))
        parts = (np.interp(wanted, leads, part - shape[leads - 1]) for part in latest.T)
        value, low, high = (part + shape[wanted - 1] for part in parts)
        # The scaled errors of a short or disturbed log can reach far beyond anything that oil does.
        coldest, hottest = np.nanmin(self._problem.values), np.nanmax(self._problem.values)
        reach = max((hottest - coldest) / 2, 15)
        floor, ceiling = np.minimum(coldest, value) - reach, np.maximum(hottest, value) + reach
        return Forecast(value, np.maximum(low, floor), np.minimum(high, ceiling))

    def _run(self, lead: int) -> Forecast:
        return with_intervals(
            self._problem.values,
            self._method.walk(lead),
            self._problem.first_origin(lead),
            horizon=lead,
            steps_per_day=self._problem.steps_per_day,
            level=self._level,
        )

    def _too_sparse(self, lead: int) -> InputError:
        return InputError(
            f"{self._log.name} has too few readings {duration(lead * self._log.grid.step)} apart "
            "to test a forecast that far ahead. Try a shorter --horizon or a longer --step-minutes."
        )

    def _score(self, name: str, lead: int, run: Forecast) -> BacktestRow:
        """Only forecasts from one believed reading to another count, the same for every method."""
        values, start = self._problem.values, self._problem.start
        usable = ~np.isnan(values[start:] + values[start - lead : -lead])
        if not usable.any():
            raise self._too_sparse(lead)
        actual = values[start:][usable]
        value, low, high = (part[:-lead][usable] for part in run)
        banded = ~np.isnan(low)
        return BacktestRow(
            model=name,
            horizon=lead,
            rmse=rmse(actual, value),
            mae=mae(actual, value),
            coverage=coverage(actual[banded], low[banded], high[banded]) if banded.any() else None,
            points=actual.size,
        )
