"""The oil's forecast under a planned load and ambient, or under an overload that may stay.

The methods of `backtest` go by the past, so they cannot answer for a load that is yet to come. Here
a thermal model is fitted to the log instead. Its inputs, the drivers, are the load, the ambient and
the stage of cooling. `oilpaper.forecast.planned` has the model for loads like those logged, and
`oilpaper.forecast.cooling` the cooling laws that reach beyond them.
"""

from dataclasses import dataclass, replace

import numpy as np

from hipot.forecast.backtest import Backtest, BacktestRow, Method, forecast_problem
from hipot.forecast.log import (
    Log,
    Note,
    load_columns,
    load_magnitude,
    logged_drivers,
    planned_columns,
)
from hipot.forecast.observations import (
    Doubt,
    LoadAhead,
    LogRemark,
    PlanDoubt,
    UnmodelledBecause,
    UnmodelledLoad,
)
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.filters import forward_filled, usual_days
from oilpaper.forecast.cooling import CoolingLaws
from oilpaper.forecast.forecaster import Forecast
from oilpaper.forecast.planned import Drivers, PlannedForecaster, fit_response_or_raise

THERMAL = "thermal"
_UNUSUAL = 1.2
"""A load is unusual at this many times one that is seldom exceeded."""
_FORM_ERROR = 0.06
"""The share of an overload's effect that is added for what no cooling law describes."""


@dataclass(frozen=True)
class Scenario:
    """What follows from one multiple of the plan, or from having no plan."""

    log: Log
    """With its plan multiplied."""
    oil: Forecast
    load: FloatArray | None
    """Through the log, and on as far as it is planned or taken to stay."""
    doubts: list[Doubt]
    """Reasons to give no all-clear."""


def plan_steps(log: Log) -> int:
    """Return how many steps the log's plan covers, or 0 if it has no plan."""
    return len(log.plan.loads) if log.plan else 0


def _past_then_plan(log: Log, past: FloatArray, plan: FloatArray) -> FloatArray:
    """Join a column's logged values to its planned ones, and fill the blanks in the plan.

    A blank holds the planned value before it. Before the first, the usual day goes on.
    """
    first, plan = int(np.isnan(plan).argmin()), forward_filled(plan)
    if first:
        plan[:first] = usual_days(past, log.grid.steps_per_day, first)
    return np.concatenate([past, plan])


def _planned_drivers(log: Log) -> tuple[Drivers, list[str]]:
    """Return the load, ambient and stage of cooling through the log and on through its plan.

    Return also the names of the planned columns that the load leaves out.
    """
    assert log.plan is not None
    planned, electrical = planned_columns(log), load_columns(log)
    chosen = [column for column in electrical if column in planned] or electrical
    loads = [_past_then_plan(log, log.loads[:, n], log.plan.loads[:, n]) for n in chosen]
    ambient = log.ambient
    if ambient is not None and log.plan.ambient is not None:
        ambient = _past_then_plan(log, ambient, log.plan.ambient)
    load = load_magnitude(np.column_stack(loads)) if loads else None
    unused = [log.load_names[column] for column in planned if column not in chosen]
    stage = log.stage
    if stage is not None and log.plan.stage is not None:
        stage = np.r_[stage, forward_filled(log.plan.stage)]
    return Drivers(load, ambient, log.grid.step / 60_000, stage), unused


def _seldom_exceeded(load: FloatArray) -> float:
    """Return the load's 98th percentile, or infinity if it has no value."""
    known = load[~np.isnan(load)]
    return float(np.quantile(known, 0.98)) if known.size else np.inf


def _overload(log: Log, load: FloatArray | None, load_explains_heat: bool) -> float | None:
    """Return the load of the log's last hour if it is unusually high, and otherwise None.

    The bar is lower if `load_explains_heat`, which means that the load has already made the oil
    unusually hot. Methods that go by past temperatures expect an overload to end, and nothing says
    that it will.
    """
    if load is None:
        return None
    day, hour = (max(round(log.grid.steps_per_day / parts), 1) for parts in (1, 24))
    recent, usual = load[-hour:], load[: -min(3 * day, load.size // 2)]
    latest = np.fmax.reduce(recent) if load_explains_heat else np.fmin.reduce(recent)
    return (
        float(latest)
        if latest > _seldom_exceeded(usual) * (1 if load_explains_heat else _UNUSUAL)
        else None
    )


@dataclass(frozen=True)
class _ComingLoad:
    """Load and ambient through the log and `count` steps more, and what is to be said of them."""

    drivers: Drivers
    count: int
    remark: LoadAhead
    doubts: list[Doubt]


def _coming_load(log: Log, horizon: int, load_explains_heat: bool) -> _ComingLoad | None:
    """Return the load and ambient to expect after the log, for at most `horizon` steps.

    They are those of the plan, except that an overload at the end of the log stays until the plan
    gives a load. Return None if there is neither a plan nor an overload.
    """
    size, count = log.celsius.size, min(plan_steps(log), horizon)
    drivers, unused = (
        _planned_drivers(log) if log.plan else (logged_drivers(log, load_columns(log)), [])
    )
    overload = _overload(log, drivers.over(slice(size)).load, load_explains_heat)
    planned, unplanned = planned_columns(log), horizon
    if log.plan and planned:
        unplanned = min(int(np.isnan(log.plan.loads).all(axis=1).argmin()), horizon)
    remark = LoadAhead(
        plan_until=log.grid.time(size + count - 1) if log.plan else None,
        unused_columns=tuple(unused),
        takes_usual_load=not planned and overload is None,
        overload_stays=overload is not None and unplanned > 0,
    )
    if remark.overload_stays:
        count = max(count, unplanned)
        load, ambient, stage = (
            x if x is None else np.r_[x, np.full(max(size + count - x.size, 0), np.nan)]
            for x in (drivers.load, drivers.ambient_celsius, drivers.stage)
        )
        assert load is not None
        load[size : size + unplanned] = overload
        drivers = Drivers(load, ambient, drivers.step_minutes, stage)
    if not count:
        return None
    load = drivers.load
    ends_high = load is not None and load[size + count - 1] > _UNUSUAL * _seldom_exceeded(
        load[:size]
    )
    doubts: list[Doubt] = []
    if remark.overload_stays:
        doubts = [PlanDoubt.OVERLOAD_HAS_NO_PLAN]
    elif ends_high and count < horizon:
        doubts = [PlanDoubt.ENDS_ON_OVERLOAD]
    elif unused and len(unused) == len(planned):
        doubts = [PlanDoubt.NO_CURRENT_OR_POWER]
    return _ComingLoad(drivers, count, remark, doubts)


class Planner:
    """Forecasts the oil by the thermal model as far as the plan goes, for any multiple of it.

    Up to a high load of the log, the model's error is what its backtest shows. Beyond that load,
    the best cooling law gives the forecast, unless it has neither fans nor an ambient to go by. The
    hottest law that fits the log gives the top of the interval. The bottom stays where it was,
    since fans that never ran in the log may start.

    Args:
        known: The steps of the believed readings.
        wanted: The steps to forecast, counted from the last of those.
        unplanned: The forecast that ignores the plan, which takes over where the plan ends.
        level: The share of outcomes that the intervals aim to hold.
        may_replace_model: False if the user chose a method, which the thermal model must not
            replace.
        load_explains_heat: Whether the oil is unusually hot, and its load explains that.
    """

    def __init__(
        self,
        log: Log,
        known: IntArray,
        wanted: IntArray,
        unplanned: Forecast,
        level: float,
        *,
        may_replace_model: bool,
        load_explains_heat: bool,
    ) -> None:
        """Fit the thermal model if there is a plan or an overload, or record why it cannot be."""
        self._log, self._known, self._wanted = log, known, wanted
        self._unplanned, self._load_explains_heat = unplanned, load_explains_heat
        self._laws: CoolingLaws | None = None
        self._doubts: list[Doubt] = []
        self.rows: list[BacktestRow] = []
        """Of the thermal model; none if it was not used."""
        self.notes: list[Note] = []
        if (coming := _coming_load(log, wanted.size, load_explains_heat)) is None:
            return
        if not may_replace_model:
            self._doubts = [UnmodelledLoad(UnmodelledBecause.BY_CHOSEN_MODEL, bool(log.plan))]
            return
        try:
            self._fit(coming, level)
        except ValueError:
            self._doubts = [UnmodelledLoad(UnmodelledBecause.TOO_FEW_DRIVERS, bool(log.plan))]

    def _fit(self, coming: _ComingLoad, level: float) -> None:
        """Fit and backtest the thermal model, and forecast with the load capped as in the log."""
        log, size = self._log, self._log.celsius.size
        wanted = self._wanted[: coming.count]
        problem = forecast_problem(log, self._known, wanted)
        drivers = coming.drivers.over(slice(int(self._known[0]), size + coming.count))
        past = drivers.over(slice(problem.values.size))
        response = fit_response_or_raise(problem.values, past)
        if drivers.load is not None and not np.isnan(drivers.load[-coming.count :]).all():
            self._laws = CoolingLaws(problem.values, past, response.delay_steps)
            drivers = _capped(drivers, self._laws.reference_load, problem.values.size)
        before_backtest = problem.values[: problem.start - problem.leads[-1]]
        tested = PlannedForecaster(
            problem.values, drivers, fit_response_or_raise(before_backtest, past)
        )
        final = PlannedForecaster(problem.values, drivers, response)

        def walk(lead: int) -> FloatArray:
            """Return the thermal model's forecast `lead` steps ahead from each step of the log.

            The backtest uses an equation fitted before it began. The last forecast, which is the
            real one, uses an equation fitted to the whole log.
            """
            latest = final.walk(problem.values.size - 1, lead)[-1]
            return np.append(tested.walk(problem.first_origin(lead), lead)[:-1], latest)

        backtest = Backtest(log, problem, THERMAL, Method(walk, final.expected_course()), level)
        value, low, high = backtest.ahead(wanted)
        ambient_error_k = final.ambient_error_k()[wanted - 1]
        self._response = response
        self._fitted_plan = drivers.over(slice(-wanted[-1] - 1, None))
        self._at_logged_loads = Forecast(
            value,
            value - np.hypot(value - low, ambient_error_k),
            value + np.hypot(high - value, ambient_error_k),
        )
        self.rows = [row.model_copy(update={"given_future": True}) for row in backtest.rows]
        self.notes = [Note(kind="plan", count=coming.count, observation=coming.remark)]
        if self._is_beyond_the_log(coming):
            beyond = LogRemark.LOAD_BEYOND_LOGGED
            self.notes.append(Note(kind="plan", count=coming.count, observation=beyond))

    def _is_beyond_the_log(self, coming: _ComingLoad) -> bool:
        """Tell whether the coming load is over 1.2 times one that the log seldom exceeded."""
        load, size = coming.drivers.load, self._log.celsius.size
        if load is None:
            return False
        highest = np.fmax.reduce(load[size : size + coming.count])
        return bool(highest > _UNUSUAL * _seldom_exceeded(load[: self._known[-1] * 9 // 10]))

    def scenario(self, multiple: float = 1.0) -> Scenario:
        """Return the oil's forecast, and the doubts about it, with the planned loads multiplied."""
        log = self._log
        if log.plan:
            log = replace(log, plan=replace(log.plan, loads=multiple * log.plan.loads))
        coming = _coming_load(log, self._wanted.size, self._load_explains_heat)
        if coming is None or not self.rows:
            drivers = coming.drivers if coming else logged_drivers(log, load_columns(log))
            return Scenario(log, self._unplanned, drivers.load, self._doubts)
        oil, doubts = self._at_logged_loads, [*coming.doubts]
        if self._laws is not None:
            oil = self._oil_by_cooling_laws(self._laws, coming)
            if self._is_beyond_the_log(coming) and not self._laws.shows_load:
                doubts.append(
                    UnmodelledLoad(UnmodelledBecause.LOAD_SHOWS_NO_EFFECT, bool(log.plan))
                )
        if _plans_unknown_cooling(log, self._laws):
            doubts.append(PlanDoubt.COOLING_NOT_KNOWN)
        later = np.arange(1, self._wanted.size - coming.count + 1) * coming.drivers.step_minutes
        oil = _faded_after_plan(oil, self._unplanned, np.exp(-later / self._response.lag_minutes))
        return Scenario(log, oil, coming.drivers.load, doubts)

    def _oil_by_cooling_laws(self, laws: CoolingLaws, coming: _ComingLoad) -> Forecast:
        """Forecast the oil under the coming load, with the cooling laws for what exceeds the log.

        The laws add the effect of higher loads, of planned cooling and of unusual air. The hottest
        of them sets the top of the interval.
        """
        log, last, wanted = self._log, int(self._known[-1]), self._wanted[: coming.count]
        plan = coming.drivers.over(slice(last, log.celsius.size + coming.count))
        capped = replace(_capped(plan, laws.reference_load, 1), stage=None)
        at_cap = self._response.celsius(capped)
        shift = at_cap - self._response.celsius(self._fitted_plan)
        value, low, high = (part + shift[wanted] for part in self._at_logged_loads)
        usual = capped
        if (air := plan.ambient_celsius) is not None and log.ambient is not None:
            days = usual_days(log.ambient[: last + 1], log.grid.steps_per_day, air.size - 1)
            usual_air = np.r_[np.where(np.isnan(air[:1]), days[:1], air[:1]), days]
            usual = replace(capped, ambient_celsius=usual_air)
            plan = replace(plan, ambient_celsius=np.where(np.isnan(air), usual_air, air))
        paths = laws.follow(plan)[wanted - 1]
        # The equation with the cooling as it was on average fits the log too.
        on_average = (self._response.celsius(replace(plan, ambient_celsius=air)) - at_cap)[wanted]
        added = on_average
        if air is not None or laws.laws[0].switches:
            # A thermostat hides the air's effect as well as the load's, so the law gives both.
            by_air = self._response.celsius(replace(capped, ambient_celsius=plan.ambient_celsius))
            by_air = (by_air - self._response.celsius(usual))[wanted]
            added = paths[:, 0] - laws.follow(usual)[wanted - 1, 0] - by_air
        hottest = np.max([value + added, value + on_average, paths.max(axis=1)], axis=0)
        top = high + (hottest - value) + _FORM_ERROR * added.clip(0)
        return Forecast(value + added, low + added.clip(max=0), top)


def _capped(drivers: Drivers, highest: float, first: int) -> Drivers:
    """Return the drivers with the load held down to `highest` from step `first` on."""
    assert drivers.load is not None
    return replace(
        drivers, load=np.r_[drivers.load[:first], drivers.load[first:].clip(max=highest)]
    )


def _plans_unknown_cooling(log: Log, laws: CoolingLaws | None) -> bool:
    """Tell whether the plan gives a stage of cooling whose effect the log does not show."""
    if log.plan is None or log.plan.stage is None or np.isnan(log.plan.stage).all():
        return False
    if not (laws and laws.stages) or np.nanmin(log.plan.stage) < laws.stages[0]:
        return True
    # A column whose higher values cool no better may be upside down, or be of something else.
    return len(laws.stages) > 1 and not laws.shows_stages


def _faded_after_plan(planned: Forecast, unplanned: Forecast, fading: FloatArray) -> Forecast:
    """Continue the forecast under a plan with the `unplanned` one, as the plan's heat dies away.

    `fading` is the share of that heat that is left at each step after the plan.
    """
    last = planned.value.size - 1
    to_value, to_low, to_high = (
        (with_plan[last] - without_plan[last]) * fading
        for with_plan, without_plan in zip(planned, unplanned, strict=True)
    )
    value, low, high = (part[last + 1 :] for part in unplanned)
    return Forecast(
        np.r_[planned.value, value + to_value],
        np.r_[planned.low, low + np.minimum(to_value, to_low)],
        np.r_[planned.high, high + np.maximum(to_value, to_high)],
    )
