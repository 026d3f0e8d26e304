"""The whole job of `hipot forecast`: from a clean log to a forecast with the evidence for it.

`forecast` backtests the methods and takes the best. It then allows for a plan or an alarm, adds the
hot spot, and sets both temperatures against their limits.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cache

import numpy as np

from hipot.errors import InputError
from hipot.forecast import planning
from hipot.forecast.all_clear import Alarm, AlarmWatch, LimitAnswer, Limits, PlannedTemperatures
from hipot.forecast.backtest import (
    METHODS,
    Backtest,
    BacktestRow,
    ForecastProblem,
    Method,
    forecast_problem,
    paper_method,
)
from hipot.forecast.clock import duration_text, time_text
from hipot.forecast.hot_spot import HotSpot, LogAgeing, ageing_of_log
from hipot.forecast.log import FEWEST_READINGS, Log, Note
from hipot.forecast.observations import BetterMethod, HistoryCut, LogRemark, PlanDoubt, StaleEnd
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.forecaster import Forecast
from oilpaper.thermal import Transformer

MOST_HISTORY = 250_000


@dataclass(frozen=True)
class Outlook:
    """The forecast for the steps after the log's end, in °C, with the evidence for it."""

    log: Log
    model: str
    """The name of the method that made the forecast."""
    level: float
    times: tuple[datetime, ...]
    value: FloatArray
    low: FloatArray
    high: FloatArray
    backtest: tuple[BacktestRow, ...]
    backtest_from: datetime
    limit: LimitAnswer | None
    """None if no limit was given."""
    notes: tuple[Note, ...]
    alarms: tuple[Alarm, ...]
    """With any, the forecast is what follows if the rise goes on, and there is no all-clear."""
    ageing: LogAgeing | None
    """If the log has a winding temperature, or the rated load is known."""
    past_hot_spot: FloatArray | None
    """In °C at each step of the log, if it is known."""
    hot_spot: Forecast | None
    """Its forecast, at the same times as the oil's."""

    @property
    def oil(self) -> Forecast:
        """Return the oil's forecast together with the two ends of its interval."""
        return Forecast(self.value, self.low, self.high)


def forecast(
    log: Log,
    *,
    horizon: int | None = None,
    model: str = "best",
    level: float = 0.9,
    limit_celsius: float | None = None,
    hot_spot_limit_celsius: float | None = None,
    epochs: int | None = None,
    rated_load: float | None = None,
    transformer: Transformer | None = None,
) -> Outlook:
    """Forecast the oil temperature, and the hot spot if it is known, in the steps after a log.

    Args:
        log: From `read_log`, `make_log` or `demo_log`.
        horizon: How many steps; by default a day's, or the plan's if that is longer.
        model: A method's name, a model of the `emd-bilstm` spec, or "best" in the backtest.
        level: The share of outcomes that the intervals aim to hold.
        limit_celsius: An oil temperature whose first crossing to report.
        hot_spot_limit_celsius: The same for the hot spot. If only one limit is given, the other is
            that of IEC 60076-7 for normal cyclic loading: 105 °C for oil, 120 °C for hot spot.
        epochs: How long to train a model of the spec; by default as long as the paper did.
        rated_load: In the unit of the log's load, for the hot spot.
        transformer: The thermal constants for the hot spot; by default those of IEC's example.

    The result has the forecast in °C with its interval, the backtest, any alarms, the answer about
    the limits and the paper's ageing. A log or an option that cannot be used raises `InputError`.
    """
    _check_options(model, level, epochs)
    limits = Limits.from_options(limit_celsius, hot_spot_limit_celsius)
    hot_spot = HotSpot.of(log, rated_load, transformer or Transformer())
    known = np.flatnonzero(~np.isnan(log.celsius))
    known = known[known > known[-1] - MOST_HISTORY]
    # The last readings may be disbelieved; the forecast then has to reach across them.
    stale = log.celsius.size - 1 - int(known[-1])
    wanted = stale + np.arange(1, _horizon(log, known, stale, horizon) + 1)
    problem = forecast_problem(log, known, wanted)
    notes = [*log.notes, *_cautions(log, known, stale, wanted.size)]

    backtests = {
        name: Backtest(log, problem, name, method, level)
        for name, method in _methods(log, problem, model, epochs).items()
    }
    with_intervals = [name for name, backtest in backtests.items() if backtest.has_intervals]
    best = min(with_intervals or backtests, key=lambda name: backtests[name].error)
    chosen = best if model == "best" else model
    if chosen != best:
        notes.append(Note(kind="model", count=1, observation=BetterMethod(best, chosen)))
    ahead = backtests[chosen].ahead(wanted)
    rows = [row for backtest in backtests.values() for row in backtest.rows]

    watch = AlarmWatch(log, known)
    planner = planning.Planner(
        log,
        known,
        wanted,
        ahead,
        level,
        may_replace_model=model == "best",
        load_explains_heat=watch.load_explains_heat,
    )
    chosen = planning.THERMAL if planner.rows else chosen
    times = tuple(log.grid.time(log.celsius.size + step) for step in range(wanted.size))

    @cache
    def temperatures_at(multiple: float) -> PlannedTemperatures:
        """Forecast the oil and the hot spot with every planned load times `multiple`."""
        scenario = planner.scenario(multiple)
        added = (scenario.oil.value - ahead.value).clip(0) if log.plan else np.zeros(wanted.size)
        oil, doubts = watch.with_continued_rise(scenario.oil, wanted, added), scenario.doubts
        if horizon is None and planning.plan_steps(log) > wanted.size:
            doubts = [*doubts, PlanDoubt.OUTLASTS_FORECAST]
        return PlannedTemperatures(
            oil, hot_spot.ahead(oil, scenario, level) if hot_spot else None, doubts
        )

    planned = temperatures_at(1.0)
    notes += planner.notes
    notes += [Note(kind="plan", count=1, observation=doubt) for doubt in planned.doubts]
    rows = [row.model_copy(update={"chosen": row.model == chosen}) for row in rows + planner.rows]
    return Outlook(
        log=log,
        model=chosen,
        level=level,
        times=times,
        value=planned.oil.value,
        low=planned.oil.low,
        high=planned.oil.high,
        backtest=tuple(rows),
        backtest_from=log.grid.time(int(known[0]) + problem.start),
        limit=limits.answer(log, times, watch, hot_spot, temperatures_at) if limits else None,
        notes=tuple(notes),
        alarms=watch.alarms,
        ageing=ageing_of_log(log, hot_spot, planned.hot_spot) if hot_spot else None,
        past_hot_spot=hot_spot.celsius if hot_spot else None,
        hot_spot=planned.hot_spot,
    )


def _check_options(model: str, level: float, epochs: int | None) -> None:
    """Raise `InputError` for a level or epochs out of range, or epochs with no network to train."""
    if epochs is not None and (model in {"best", *METHODS} or not 1 <= epochs <= 10_000):
        raise InputError("--epochs is from 1 to 10,000, and needs a network: --model emd-bilstm.")
    if not 0.5 <= level <= 0.99:
        raise InputError(f"--level is {level:g}, but must be from 0.5 to 0.99.")


def _horizon(log: Log, known: IntArray, stale: int, asked: int | None) -> int:
    """Return how many steps to forecast, or raise `InputError` if the log is too short for them.

    By default it is a day, seven steps or the plan, whichever is longest. It may not outreach the
    backtest, which has to test it and calibrate its interval. `known` lists the steps of the
    believed readings, and `stale` counts the steps of the log after the last of them.
    """
    longest = known.size // 5 - stale
    if stale and (longest < 1 or known.size < FEWEST_READINGS):
        raise InputError(
            f"{log.name}: no reading after {time_text(log.grid.time(known[-1]))} is believed, and "
            "too little comes before to forecast across that. The sensor seems to be stuck or "
            "faulty; if the temperature really is steady, give --stuck-hours 0."
        )
    if known.size < FEWEST_READINGS:
        raise InputError(
            f"{log.name} has {known.size} usable readings at steps of "
            f"{duration_text(log.grid.step)}, but a forecast that can be tested needs "
            f"{FEWEST_READINGS}."
        )
    if asked is None:
        return min(max(round(log.grid.steps_per_day), 7, planning.plan_steps(log)), longest)
    if not 1 <= asked <= longest:
        raise InputError(
            f"--horizon is {asked:,}, but must be from 1 to {longest:,} steps of "
            f"{duration_text(log.grid.step)}: the backtest needs five readings for each step ahead."
        )
    return asked


def _methods(
    log: Log, problem: ForecastProblem, model: str, epochs: int | None
) -> dict[str, Method]:
    """Return by name each simple method that suits the log, and the paper's model if asked for."""
    methods = {}
    if model not in {"best", *METHODS}:
        methods[model] = paper_method(model, log, problem, epochs)
    simple = {
        name: method for name, method_for in METHODS.items() if (method := method_for(problem))
    }
    if model in METHODS and model not in simple:
        raise InputError(f"{log.source}: --model {model} needs more days, at several steps a day.")
    return simple | methods


def _cautions(log: Log, known: IntArray, stale: int, horizon: int) -> list[Note]:
    """Return notes if old history was cut, the log ends on disbelieved readings or it is short."""
    notes = []
    if older := int(np.count_nonzero(~np.isnan(log.celsius[: known[0]]))):
        cut = HistoryCut(MOST_HISTORY, log.grid.time(known[0]))
        notes.append(Note(kind="history", count=older, observation=cut))
    if stale:
        end = StaleEnd(log.last_celsius, stale * log.grid.step, log.grid.time(known[-1]))
        notes.append(Note(kind="stale", count=stale, observation=end))
    if (repeats := known.size // (stale + horizon)) < 25:
        notes.append(Note(kind="short", count=repeats, observation=LogRemark.SHORT_FOR_HORIZON))
    return notes
