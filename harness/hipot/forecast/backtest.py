"""Scores a method on the last fifth of a log, and takes its forecast from the end."""

import numpy as np

from hipot.errors import InputError
from hipot.forecast.clock import HOUR, duration
from hipot.forecast.log import Log
from hipot.forecast.methods import Method, Problem
from hipot.records import Record
from oilpaper.arrays import IntArray
from oilpaper.forecast.forecaster import Forecast, with_intervals
from oilpaper.metrics import coverage, mae, rmse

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


def problem_of(log: Log, known: IntArray, wanted: IntArray) -> Problem:
    """For the `wanted` steps after the last of the `known` readings."""
    marks = (round(hours * HOUR / log.grid.step) for hours in (1, 6, 24, 168))
    scored = sorted({int(wanted[0]), int(wanted[-1]), *(m for m in marks if m in wanted)})
    # Each lead needs its own fit: take one every two hours, within bounds, and more at the start.
    evenly = int(np.clip(wanted.size * log.grid.step // (2 * HOUR), 6, _MOST_EVEN_LEADS))
    places = np.r_[np.geomspace(1, wanted.size, 6), np.linspace(0, wanted.size, evenly + 1)[1:]]
    leads = sorted({*wanted[np.maximum(places.round().astype(int), 1) - 1].tolist(), *scored})
    span, start = slice(known[0], known[-1] + 1), int(known[int(0.8 * known.size)] - known[0])
    return Problem(
        log.celsius[span], log.loads[span], log.grid.steps_per_day, start, (*leads,), (*scored,)
    )


class Backtest:
    """One method's forecasts, with their intervals, from each step of the backtest on."""

    def __init__(self, log: Log, problem: Problem, name: str, method: Method, level: float) -> None:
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
