"""The forecasting methods that compete on a log, and the backtest that scores them.

The backtest is the last fifth of the readings, each forecast from earlier ones alone. An origin is
the step at which a forecast is made, and a lead is how many steps ahead it looks. Each lead needs a
fit of its own, so only some are computed, and the forecast between them is interpolated.

To add a method, write a function from a `ForecastProblem` to a `Method`, and list it in `METHODS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import JsonValue

from hipot.errors import InputError, RunError, suggestion
from hipot.forecast.clock import HOUR, duration_text
from hipot.forecast.log import Log
from hipot.records import Record
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.filters import forward_filled, usual_cycle
from oilpaper.forecast import baselines
from oilpaper.forecast.forecaster import Forecast, Forecaster, with_intervals
from oilpaper.metrics import coverage, mae, rmse


@dataclass(frozen=True)
class ForecastProblem:
    """The oil temperatures to forecast from, which end on a reading, and the leads to compute."""

    values: FloatArray
    """In °C by step, with NaN in gaps."""
    loads: FloatArray
    steps_per_day: float
    start: int
    """The backtest scores `values[start:]`."""
    leads: tuple[int, ...]
    """Every horizon that will be asked for."""
    scored: tuple[int, ...]
    """Those of them that the backtest reports."""

    def first_origin(self, lead: int) -> int:
        """Return the first step from which forecasts `lead` steps ahead are needed.

        A lead that is not scored needs only the last two months, to calibrate its interval.
        """
        recent = self.values.size - round(60 * max(self.steps_per_day, 24))
        return (self.start if lead in self.scored else max(self.start, recent)) - lead

    def usual_cycle(self) -> FloatArray:
        """Return the usual departure from the day's mean, in K, at each step to be forecast."""
        return usual_cycle(self.values, self.steps_per_day, max(self.leads))


@dataclass(frozen=True)
class Method:
    """One way to forecast, made ready for one log."""

    walk: Callable[[int], FloatArray]
    """For a horizon, the forecast made at every sample, or NaN before the method has one."""
    shape: FloatArray
    """The form that its forecast takes between two horizons that were computed, at each step."""


def _baseline_forecasts(
    baseline: Callable[..., FloatArray], values: FloatArray, start: int, horizon: int
) -> FloatArray:
    """Return the forecast that a baseline makes at each step, `horizon` steps ahead.

    Gaps are filled with the reading before them. The first value forecast is `values[start]`, and
    the steps before that forecast was made get NaN.
    """
    # A baseline never reads the padding, which only makes room for its forecasts past the end.
    forecasts = baseline(np.r_[forward_filled(values), np.zeros(horizon)], start, horizon=horizon)
    return np.concatenate([np.full(values.size - forecasts.size, np.nan), forecasts])


def adaptive(problem: ForecastProblem) -> Method:
    """Return the method that blends ridge regressions on recent changes, daily cycle and loads."""
    model = Forecaster(problem.values, steps_per_day=problem.steps_per_day, loads=problem.loads)
    return Method(lambda lead: model.walk(problem.first_origin(lead), lead), problem.usual_cycle())


def repeat_last(problem: ForecastProblem) -> Method:
    """Return the method that forecasts the last reading for every step ahead."""
    return Method(
        lambda lead: _baseline_forecasts(baselines.repeat_last, problem.values, lead, lead),
        np.zeros(max(problem.leads)),
    )


def same_time_yesterday(problem: ForecastProblem) -> Method | None:
    """Return the method that repeats the latest reading at the same time of day.

    Return None if the log is too short for it, or has under two steps a day.
    """
    day = round(problem.steps_per_day)
    if day < 2 or problem.start < max(problem.leads) + day:
        return None
    baseline = partial(baselines.same_time_yesterday, steps_per_day=day)
    return Method(
        lambda lead: _baseline_forecasts(baseline, problem.values, -(-lead // day) * day, lead),
        np.resize(forward_filled(problem.values)[-day:], max(problem.leads)),
    )


def autoregression(problem: ForecastProblem) -> Method:
    """Return the method that forecasts by least squares on up to 24 past readings."""
    values, start, lags = problem.values, problem.start, min(24, problem.start // 10)
    baseline = partial(baselines.autoregression, lags=lags)

    def walk(lead: int) -> FloatArray:
        """Return the forecast made at each step, by the fit that was available by then."""
        # An earlier fit supplies errors on which the backtest's first intervals are calibrated.
        earlier = _baseline_forecasts(
            baseline, values[: start - lead], max(2 * (lags + lead), start // 2), lead
        )
        return np.concatenate(
            [earlier, _baseline_forecasts(baseline, values, start, lead)[start - lead :]]
        )

    return Method(walk, problem.usual_cycle())


# Simplest first, which settles a tie. One that returns None does not apply to the log.
METHODS: dict[str, Callable[[ForecastProblem], Method | None]] = {
    "repeat-last-value": repeat_last,
    "same-time-yesterday": same_time_yesterday,
    "autoregression": autoregression,
    "adaptive": adaptive,
}


_MOST_PAPER_STEPS = 1024
_MOST_PAPER_VALUES = 10_000_000
_FEWEST_WINDOWS = 384


def paper_method(name: str, log: Log, problem: ForecastProblem, epochs: int | None) -> Method:
    """Train a model of the `emd-bilstm` spec on the log, and return it as a forecasting method.

    It is trained once, on what precedes the backtest's first forecast, and is fed its own
    forecasts. Nothing but the past is decomposed. `epochs` replaces the paper's number.
    """
    from hipot.experiments.paper_models import paper_forecasters

    training: dict[str, JsonValue] = {"epochs": epochs} if epochs else {}
    models = paper_forecasters("emd-bilstm", "etth1", "causal", {"training": training})
    if name not in models:
        hint = suggestion(name, ["best", *METHODS, *models])
        raise InputError(f'--model: there is no "{name}".{hint}')
    model, size, steps = models[name], problem.values.size, max(problem.leads)
    if steps > _MOST_PAPER_STEPS or size * max(steps, model.lookback) > _MOST_PAPER_VALUES:
        raise InputError(
            f"--model {name} cannot forecast {steps:,} steps ahead on {size:,} steps of history. "
            "Give a shorter --horizon, or a longer --step-minutes."
        )
    first = problem.start - steps + 1
    if first < (needed := model.history + _FEWEST_WINDOWS):
        raise InputError(f"{log.source} has {first} rows for training, but {name} needs {needed}.")
    rollouts = model.backtest(forward_filled(problem.values), first, steps)
    if not np.isfinite(rollouts).all():
        raise RunError(f"{name} failed: it ran away")

    def walk(lead: int) -> FloatArray:
        """Return the model's forecast `lead` steps ahead from each step; NaN while in training."""
        return np.concatenate([np.full(first - 1, np.nan), rollouts[:, lead - 1]])

    return Method(walk, shape=rollouts[-1])


class BacktestRow(Record):
    """The errors, in K, of one method at one horizon on the last fifth of the readings."""

    model: str
    horizon: int
    rmse: float
    mae: float
    coverage: float | None
    """The share of readings that fell inside the method's intervals."""
    points: int
    """How many forecasts were scored."""
    chosen: bool = False
    given_future: bool = False
    """It knew the true load or ambient ahead, where a plan may be wrong."""


_MOST_EVEN_LEADS = 32


def forecast_problem(log: Log, known: IntArray, wanted: IntArray) -> ForecastProblem:
    """Cut a log to its believed readings, and choose the backtest and the leads to compute.

    `known` lists the steps of those readings, and `wanted` the leads of the whole forecast. The
    leads to score are the first, the last, and 1, 6, 24 and 168 hours if they are wanted.
    """
    round_leads = (round(hours * HOUR / log.grid.step) for hours in (1, 6, 24, 168))
    scored = sorted({int(wanted[0]), int(wanted[-1]), *(n for n in round_leads if n in wanted)})
    # Each lead needs its own fit: take one every two hours, within bounds, and more at the start.
    evenly = int(np.clip(wanted.size * log.grid.step // (2 * HOUR), 6, _MOST_EVEN_LEADS))
    places = np.r_[np.geomspace(1, wanted.size, 6), np.linspace(0, wanted.size, evenly + 1)[1:]]
    leads = sorted({*wanted[np.maximum(places.round().astype(int), 1) - 1].tolist(), *scored})
    span, start = slice(known[0], known[-1] + 1), int(known[int(0.8 * known.size)] - known[0])
    return ForecastProblem(
        log.celsius[span], log.loads[span], log.grid.steps_per_day, start, (*leads,), (*scored,)
    )


class Backtest:
    """One method's scores on the end of a log, as `rows`, and its forecast beyond that end.

    `level` is the share of outcomes that the intervals aim to hold.
    """

    def __init__(
        self, log: Log, problem: ForecastProblem, name: str, method: Method, level: float
    ) -> None:
        """Run the method over the end of the log, and score it at each reported lead."""
        self._log, self._problem, self._method, self._level = log, problem, method, level
        self._forecasts = {lead: self._forecasts_at(lead) for lead in problem.scored}
        self.rows = [self._score(name, lead, run) for lead, run in self._forecasts.items()]

    @property
    def has_intervals(self) -> bool:
        """Tell whether enough past errors are known for an interval at the longest lead."""
        return not np.isnan(self._forecasts[self._problem.scored[-1]].low[-1])

    @property
    def error(self) -> float:
        """Return the mean log RMSE over the scored leads, by which methods are ranked.

        The logarithm keeps the long leads' larger errors from deciding alone.
        """
        return float(np.mean(np.log([max(row.rmse, 1e-6) for row in self.rows])))

    def ahead(self, wanted: IntArray) -> Forecast:
        """Return the forecast and its interval at the `wanted` leads from the last reading.

        Leads that were not computed are interpolated, following the method's daily shape.
        """
        leads, shape = np.array(self._problem.leads), self._method.shape
        runs = (
            self._forecasts.get(lead) or self._forecasts_at(lead) for lead in self._problem.leads
        )
        latest = np.array([[part[-1] for part in run] for run in runs])
        if np.isnan(latest).any():
            raise self._too_sparse(int(leads[np.isnan(latest).any(axis=1).argmax()]))
        parts = (np.interp(wanted, leads, part - shape[leads - 1]) for part in latest.T)
        value, low, high = (part + shape[wanted - 1] for part in parts)
        # The scaled errors of a short or disturbed log can reach far beyond anything that oil does.
        coldest, hottest = np.nanmin(self._problem.values), np.nanmax(self._problem.values)
        margin_k = max((hottest - coldest) / 2, 15)
        floor, ceiling = (
            np.minimum(coldest, value) - margin_k,
            np.maximum(hottest, value) + margin_k,
        )
        return Forecast(value, np.maximum(low, floor), np.minimum(high, ceiling))

    def _forecasts_at(self, lead: int) -> Forecast:
        """Return the method's forecasts at one lead, with intervals, from each needed origin."""
        return with_intervals(
            self._problem.values,
            self._method.walk(lead),
            self._problem.first_origin(lead),
            horizon=lead,
            steps_per_day=self._problem.steps_per_day,
            level=self._level,
        )

    def _too_sparse(self, lead: int) -> InputError:
        """Return the error for a log with too few readings `lead` steps apart to test on."""
        apart = duration_text(lead * self._log.grid.step)
        return InputError(
            f"{self._log.name} has too few readings {apart} apart to test a forecast that far "
            "ahead. Try a shorter --horizon or a longer --step-minutes."
        )

    def _score(self, name: str, lead: int, run: Forecast) -> BacktestRow:
        """Return the RMSE, MAE and interval coverage of a method's forecasts at one lead.

        Only forecasts from one believed reading to another count, the same for every method.
        """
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
