"""Backtest the methods on a log, forecast with the best, and say whether to trust it."""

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
    problem_of,
)
from hipot.forecast.clock import duration, spelt
from hipot.forecast.findings import BetterMethod, HistoryCut, LogRemark, PlanDoubt, StaleEnd
from hipot.forecast.hot_spot import HotSpot, LogAgeing, ageing_of_log
from hipot.forecast.log import FEWEST_READINGS, Log, Note
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.forecaster import Forecast
from oilpaper.thermal import Transformer

MOST_HISTORY = 250_000


@dataclass(frozen=True)
class Outlook:
    """The forecast for the steps after the log's end, in °C, with the evidence for it."""

    log: Log
    model: str
    level: float
    times: tuple[datetime, ...]
    value: FloatArray
    low: FloatArray
    high: FloatArray
    backtest: tuple[BacktestRow, ...]
    backtest_from: datetime
    limit: LimitAnswer | None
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
    """Forecast the steps that follow a log.

    Args:
        horizon: How many steps; by default a day's, or the plan's if that is longer.
        model: A method's name, a model of the `emd-bilstm` spec, or "best" in the backtest.
        level: The share of outcomes that the intervals aim to hold.
        limit_celsius: An oil temperature whose first crossing to report.
        hot_spot_limit_celsius: The same for the hot spot. If only one limit is given, the other
            is that of IEC 60076-7 for normal cyclic loading: 105 °C for oil, 120 °C for hot spot.
        epochs: How long to train a model of the spec; by default as long as the paper did.
        rated_load: In the unit of the log's load, for the hot spot.
        transformer: The thermal constants for the hot spot; by default those of IEC's example.
    """
    _check_options(model, level, epochs)
    limits = Limits.given(limit_celsius, hot_spot_limit_celsius)
    hot_spot = HotSpot.of(log, rated_load, transformer or Transformer())
    known = np.flatnonzero(~np.isnan(log.celsius))
    known = known[known > known[-1] - MOST_HISTORY]
    # The last readings may be disbelieved; the forecast then has to reach across them.
    stale = log.celsius.size - 1 - int(known[-1])
    wanted = stale + np.arange(1, _horizon(log, known, stale, horizon) + 1)
    problem = problem_of(log, known, wanted)
    notes = [*log.notes, *_cautions(log, known, stale, wanted.size)]

    tests = {
        name: Backtest(log, problem, name, method, level)
        for name, method in _methods(log, problem, model, epochs).items()
    }
    banded = [name for name, test in tests.items() if test.has_intervals]
    best = min(banded or tests, key=lambda name: tests[name].error)
    chosen = best if model == "best" else model
    if chosen != best:
        notes.append(Note(kind="model", count=1, finding=BetterMethod(best, chosen)))
    ahead, rows = tests[chosen].ahead(wanted), [row for t in tests.values() for row in t.rows]

    watch = AlarmWatch(log, known)
    planner = planning.Planner(
        log, known, wanted, ahead, level, follow=model == "best", is_hot=watch.load_explains_heat
    )
    chosen = planning.THERMAL if planner.rows else chosen
    times = tuple(log.grid.time(log.celsius.size + step) for step in range(wanted.size))

    @cache
    def prospect(multiple: float) -> PlannedTemperatures:
        scenario = planner.scenario(multiple)
        added = (scenario.oil.value - ahead.value).clip(0) * bool(log.plan)
        oil, doubts = watch.if_it_goes_on(scenario.oil, wanted, added), scenario.doubts
        if horizon is None and planning.plan_steps(log) > wanted.size:
            doubts = [*doubts, PlanDoubt.OUTLASTS_FORECAST]
        return PlannedTemperatures(
            oil, hot_spot.ahead(oil, scenario, level) if hot_spot else None, doubts
        )

    planned = prospect(1.0)
    notes += planner.notes
    notes += [Note(kind="plan", count=1, finding=doubt) for doubt in planned.doubts]
    rows = [row.model_copy(update={"chosen": row.model == chosen}) for row in rows + planner.rows]
    return Outlook(
        log,
        chosen,
        level,
        times,
        *planned.oil,
        tuple(rows),
        log.grid.time(int(known[0]) + problem.start),
        limits.crossing(log, times, watch, hot_spot, prospect) if limits else None,
        tuple(notes),
        watch.alarms,
        ageing_of_log(log, hot_spot, planned.hot_spot) if hot_spot else None,
        hot_spot.celsius if hot_spot else None,
        planned.hot_spot,
    )


def _check_options(model: str, level: float, epochs: int | None) -> None:
    if epochs is not None and (model in {"best", *METHODS} or not 1 <= epochs <= 10_000):
        raise InputError("--epochs is from 1 to 10,000, and needs a network: --model emd-bilstm.")
    if not 0.5 <= level <= 0.99:
        raise InputError(f"--level is {level:g}, but must be from 0.5 to 0.99.")


def _horizon(log: Log, known: IntArray, stale: int, asked: int | None) -> int:
    """A horizon longer than the backtest could not be tested, nor its interval calibrated."""
    longest = known.size // 5 - stale
    if stale and (longest < 1 or known.size < FEWEST_READINGS):
        raise InputError(
            f"{log.name}: no reading after {spelt(log.grid.time(known[-1]))} is believed, and "
            "too little comes before to forecast across that. The sensor seems to be stuck or "
            "faulty; if the temperature really is steady, give --stuck-hours 0."
        )
    if known.size < FEWEST_READINGS:
        raise InputError(
            f"{log.name} has {known.size} usable readings at steps of {duration(log.grid.step)}, "
            f"but a forecast that can be tested needs {FEWEST_READINGS}."
        )
    if asked is None:
        return min(max(round(log.grid.steps_per_day), 7, planning.plan_steps(log)), longest)
    if not 1 <= asked <= longest:
        raise InputError(
            f"--horizon is {asked:,}, but must be from 1 to {longest:,} steps of "
            f"{duration(log.grid.step)}: the backtest needs five readings for each step ahead."
        )
    return asked


def _methods(
    log: Log, problem: ForecastProblem, model: str, epochs: int | None
) -> dict[str, Method]:
    methods = {}
    if model not in {"best", *METHODS}:
        from hipot.forecast.paper import paper_method

        methods[model] = paper_method(model, log, problem, epochs)
    simple = {name: method for name, make in METHODS.items() if (method := make(problem))}
    if model in METHODS and model not in simple:
        raise InputError(f"{log.source}: --model {model} needs more days, at several steps a day.")
    return simple | methods


def _cautions(log: Log, known: IntArray, stale: int, horizon: int) -> list[Note]:
    notes = []
    if older := int(np.count_nonzero(~np.isnan(log.celsius[: known[0]]))):
        cut = HistoryCut(MOST_HISTORY, log.grid.time(known[0]))
        notes.append(Note(kind="history", count=older, finding=cut))
    if stale:
        end = StaleEnd(log.last_celsius, stale * log.grid.step, log.grid.time(known[-1]))
        notes.append(Note(kind="stale", count=stale, finding=end))
    if (repeats := known.size // (stale + horizon)) < 25:
        notes.append(Note(kind="short", count=repeats, finding=LogRemark.SHORT_FOR_HORIZON))
    return notes
