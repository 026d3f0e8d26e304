"""The forecast under a planned load and ambient, or under a load that has become unusual."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hipot.forecast import log as loading
from hipot.forecast.backtest import Backtest, BacktestRow, Method, problem_of
from hipot.forecast.findings import (
    Doubt,
    LoadAhead,
    LogRemark,
    PlanDoubt,
    Unmodelled,
    UnmodelledLoad,
)
from hipot.forecast.log import Log, Note
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.filters import forward_filled, usual_days
from oilpaper.forecast.cooling import CoolingLaws
from oilpaper.forecast.forecaster import Forecast
from oilpaper.forecast.planned import Drivers, PlannedForecaster, fitted_response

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
    """The length of the plan."""
    return len(log.plan.loads) if log.plan else 0


def _continued(log: Log, past: FloatArray, plan: FloatArray) -> FloatArray:
    """A blank in a plan holds the value before it. Before the first, the usual day goes on."""
    first, plan = int(np.isnan(plan).argmin()), forward_filled(plan)
    if first:
        plan[:first] = usual_days(past, log.grid.steps_per_day, first)
    return np.concatenate([past, plan])


def _as_planned(log: Log) -> tuple[Drivers, list[str]]:
    """The drivers through the plan, and the planned columns that they leave out."""
    assert log.plan is not None
    planned, electrical = loading.planned_columns(log), loading.load_columns(log)
    chosen = [column for column in electrical if column in planned] or electrical
    loads = [_continued(log, log.loads[:, n], log.plan.loads[:, n]) for n in chosen]
    ambient = log.ambient
    if ambient is not None and log.plan.ambient is not None:
        ambient = _continued(log, ambient, log.plan.ambient)
    load = loading.load_magnitude(np.column_stack(loads)) if loads else None
    unused = [log.load_names[column] for column in planned if column not in chosen]
    stage = log.stage
    if stage is not None and log.plan.stage is not None:
        stage = np.r_[stage, forward_filled(log.plan.stage)]
    return Drivers(load, ambient, log.grid.step / 60_000, stage), unused


def _seldom(load: FloatArray) -> float:
    known = load[~np.isnan(load)]
    return float(np.quantile(known, 0.98)) if known.size else np.inf


def _overload(log: Log, load: FloatArray | None, is_hot: bool) -> float | None:
    """The latest logged load, if it is unusually high.

    Methods that go by past temperatures expect an overload to end, and nothing says it will.
    """
    if load is None:
        return None
    day, hour = (max(round(log.grid.steps_per_day / parts), 1) for parts in (1, 24))
    recent, usual = load[-hour:], load[: -min(3 * day, load.size // 2)]
    latest = np.fmax.reduce(recent) if is_hot else np.fmin.reduce(recent)
    return float(latest) if latest > _seldom(usual) * (1 if is_hot else _UNUSUAL) else None


@dataclass(frozen=True)
class _Future:
    """Load and ambient through the log and `count` steps more, and what is to be said of them."""

    drivers: Drivers
    count: int
    remark: LoadAhead
    doubts: list[Doubt]


def _future(log: Log, horizon: int, is_hot: bool) -> _Future | None:
    """The plan, with an overload that stays until the plan says otherwise. None with neither."""
    size, count = log.celsius.size, min(plan_steps(log), horizon)
    drivers, unused = (
        _as_planned(log)
        if log.plan
        else (loading.logged_drivers(log, loading.load_columns(log)), [])
    )
    overload = _overload(log, drivers.over(slice(size)).load, is_hot)
    planned_columns, unplanned = loading.planned_columns(log), horizon
    if log.plan and planned_columns:
        unplanned = min(int(np.isnan(log.plan.loads).all(axis=1).argmin()), horizon)
    remark = LoadAhead(
        plan_until=log.grid.time(size + count - 1) if log.plan else None,
        unused_columns=tuple(unused),
        takes_usual_load=not planned_columns and overload is None,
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
    ends_high = load is not None and load[size + count - 1] > _UNUSUAL * _seldom(load[:size])
    doubts: list[Doubt] = []
    if remark.overload_stays:
        doubts = [PlanDoubt.OVERLOAD_HAS_NO_PLAN]
    elif ends_high and count < horizon:
        doubts = [PlanDoubt.ENDS_ON_OVERLOAD]
    elif unused and len(unused) == len(planned_columns):
        doubts = [PlanDoubt.NO_CURRENT_OR_POWER]
    return _Future(drivers, count, remark, doubts)


class Planner:
    """The thermal model's forecast as far as the plan goes, and after that the `unplanned` one.

    Up to a high load of the log, the model's error is what its backtest shows. Beyond that load,
    the best cooling law gives the forecast, unless it has neither fans nor an ambient to go by. The
    hottest law that fits the log gives the top of the interval. The bottom stays where it was,
    since fans that never ran in the log may start.

    Args:
        known: The steps of the believed readings.
        wanted: The steps to forecast, counted from the last of those.
        follow: Whether the plan may replace the method that the user chose.
        is_hot: Whether the oil is unusually hot, and its load explains that.
    """

    def __init__(
        self,
        log: Log,
        known: IntArray,
        wanted: IntArray,
        unplanned: Forecast,
        level: float,
        *,
        follow: bool,
        is_hot: bool,
    ) -> None:
        self._log, self._known, self._wanted = log, known, wanted
        self._unplanned, self._is_hot = unplanned, is_hot
        self._laws: CoolingLaws | None = None
        self._doubts: list[Doubt] = []
        self.rows: list[BacktestRow] = []
        """Of the thermal model; none if it was not used."""
        self.notes: list[Note] = []
        if (future := _future(log, wanted.size, is_hot)) is None:
            return
        if not follow:
            self._doubts = [UnmodelledLoad(Unmodelled.BY_CHOSEN_MODEL, bool(log.plan))]
            return
        try:
            self._fit(future, level)
        except ValueError:
            self._doubts = [UnmodelledLoad(Unmodelled.TOO_FEW_DRIVERS, bool(log.plan))]

    def _fit(self, future: _Future, level: float) -> None:
        log, size = self._log, self._log.celsius.size
        wanted = self._wanted[: future.count]
        problem = problem_of(log, self._known, wanted)
        drivers = future.drivers.over(slice(int(self._known[0]), size + future.count))
        past = drivers.over(slice(problem.values.size))
        response = fitted_response(problem.values, past)
        if drivers.load is not None and not np.isnan(drivers.load[-future.count :]).all():
            self._laws = CoolingLaws(problem.values, past, response.delay_steps)
            drivers = _capped(drivers, self._laws.reference_load, problem.values.size)
        before_backtest = problem.values[: problem.start - problem.leads[-1]]
        tested = PlannedForecaster(problem.values, drivers, fitted_response(before_backtest, past))
        final = PlannedForecaster(problem.values, drivers, response)

        def walk(lead: int) -> FloatArray:
            """The backtest's equation saw none of it, and the future's has seen the whole log."""
            latest = final.walk(problem.values.size - 1, lead)[-1]
            return np.append(tested.walk(problem.first_origin(lead), lead)[:-1], latest)

        test = Backtest(log, problem, THERMAL, Method(walk, final.shape()), level)
        value, low, high = test.ahead(wanted)
        doubt = final.ambient_doubt()[wanted - 1]
        self._response = response
        self._fitted_plan = drivers.over(slice(-wanted[-1] - 1, None))
        self._at_logged_loads = Forecast(
            value, value - np.hypot(value - low, doubt), value + np.hypot(high - value, doubt)
        )
        self.rows = [row.model_copy(update={"given_future": True}) for row in test.rows]
        self.notes = [Note(kind="plan", count=future.count, finding=future.remark)]
        if self._is_beyond_the_log(future):
            beyond = LogRemark.LOAD_BEYOND_LOGGED
            self.notes.append(Note(kind="plan", count=future.count, finding=beyond))

    def _is_beyond_the_log(self, future: _Future) -> bool:
        load, size = future.drivers.load, self._log.celsius.size
        if load is None:
            return False
        highest = np.fmax.reduce(load[size : size + future.count])
        return bool(highest > _UNUSUAL * _seldom(load[: self._known[-1] * 9 // 10]))

    def scenario(self, multiple: float = 1.0) -> Scenario:
        """What follows if every planned load is multiplied by `multiple`."""
        log = self._log
        if log.plan:
            log = replace(log, plan=replace(log.plan, loads=multiple * log.plan.loads))
        future = _future(log, self._wanted.size, self._is_hot)
        if future is None or not self.rows:
            drivers = (
                future.drivers if future else loading.logged_drivers(log, loading.load_columns(log))
            )
            return Scenario(log, self._unplanned, drivers.load, self._doubts)
        oil, doubts = self._at_logged_loads, [*future.doubts]
        if self._laws is not None:
            oil = self._by_the_laws(self._laws, future)
            if self._is_beyond_the_log(future) and not self._laws.shows_load:
                doubts.append(UnmodelledLoad(Unmodelled.LOAD_SHOWS_NO_EFFECT, bool(log.plan)))
        if _plans_unknown_cooling(log, self._laws):
            doubts.append(PlanDoubt.COOLING_NOT_KNOWN)
        later = np.arange(1, self._wanted.size - future.count + 1) * future.drivers.step_minutes
        oil = _joined(oil, self._unplanned, np.exp(-later / self._response.lag_minutes))
        return Scenario(log, oil, future.drivers.load, doubts)

    def _by_the_laws(self, laws: CoolingLaws, future: _Future) -> Forecast:
        log, last, wanted = self._log, int(self._known[-1]), self._wanted[: future.count]
        plan = future.drivers.over(slice(last, log.celsius.size + future.count))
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
    """The drivers, with the load held down to `highest` from step `first` on."""
    assert drivers.load is not None
    return replace(
        drivers, load=np.r_[drivers.load[:first], drivers.load[first:].clip(max=highest)]
    )


def _plans_unknown_cooling(log: Log, laws: CoolingLaws | None) -> bool:
    """Whether the plan gives a stage of cooling that cannot be allowed for."""
    if log.plan is None or log.plan.stage is None or np.isnan(log.plan.stage).all():
        return False
    if not (laws and laws.stages) or np.nanmin(log.plan.stage) < laws.stages[0]:
        return True
    # A column whose higher values cool no better may be upside down, or be of something else.
    return len(laws.stages) > 1 and not laws.shows_stages


def _joined(planned: Forecast, unplanned: Forecast, fading: FloatArray) -> Forecast:
    """After the plan, what it added to the oil's temperature dies away."""
    last = planned.value.size - 1
    added = (planned.value[last] - unplanned.value[last]) * fading
    picks: tuple[Callable[..., FloatArray], ...] = (np.mean, np.min, np.max)
    widest = zip(planned, unplanned, picks, strict=True)
    return Forecast(
        *(
            np.r_[own, pick([added, (own[last] - rest[last]) * fading], axis=0) + rest[last + 1 :]]
            for own, rest, pick in widest
        )
    )
