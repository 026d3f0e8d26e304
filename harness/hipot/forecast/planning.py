"""The forecast under a planned load and ambient, or under a load that has become unusual."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from hipot.forecast import loading
from hipot.forecast.backtest import Backtest, BacktestRow, problem_of
from hipot.forecast.clock import spelt
from hipot.forecast.log import Log, Note
from hipot.forecast.methods import Method
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.filters import Days, held
from oilpaper.forecast.forecaster import Forecast
from oilpaper.forecast.planned import PlannedForecaster
from oilpaper.forecast.response import Drivers

THERMAL = "thermal"
_UNUSUAL = 1.2
"""A load is unusual at this many times one that is seldom exceeded."""


@dataclass(frozen=True)
class Planned:
    ahead: Forecast
    rows: list[BacktestRow] = field(default_factory=list)
    """Of the thermal model; none if it was not used."""
    notes: list[Note] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """Reasons to give no all-clear."""


def steps(log: Log) -> int:
    """The length of the plan."""
    return len(log.plan.loads) if log.plan else 0


def _continued(log: Log, past: FloatArray, plan: FloatArray) -> FloatArray:
    """A blank in a plan holds the value before it. Before the first, the usual day goes on."""
    first, plan = int(np.isnan(plan).argmin()), held(plan)
    if first:
        days = Days(log.grid.steps_per_day, past.size + first)
        plan[:first] = days.profile(past, 7).next(first)
    return np.concatenate([past, plan])


def _as_planned(log: Log) -> tuple[Drivers, list[str]]:
    """The drivers through the plan, and the planned columns that they leave out."""
    assert log.plan is not None
    planned, electrical = loading.planned_columns(log), loading.columns(log)
    chosen = [column for column in electrical if column in planned] or electrical
    loads = [_continued(log, log.loads[:, n], log.plan.loads[:, n]) for n in chosen]
    ambient = log.ambient
    if ambient is not None and log.plan.ambient is not None:
        ambient = _continued(log, ambient, log.plan.ambient)
    load = loading.magnitude(np.column_stack(loads)) if loads else None
    unused = [log.load_names[column] for column in planned if column not in chosen]
    return Drivers(load, ambient, log.grid.step / 60_000), unused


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
    text: str
    doubts: list[str]


def _future(log: Log, horizon: int, is_hot: bool) -> _Future | None:
    """The plan, with an overload that stays until the plan says otherwise. None with neither."""
    size, count, sentences = log.celsius.size, min(steps(log), horizon), []
    drivers, unused = (
        _as_planned(log) if log.plan else (loading.drivers(log, loading.columns(log)), [])
    )
    overload = _overload(log, drivers.over(slice(size)).load, is_hot)
    unplanned = horizon
    if log.plan:
        until = spelt(log.grid.time(size + count - 1))
        sentences.append(f"The forecast follows the plan through {until}.")
        sentences += [f"It makes no use of the planned {', '.join(unused)}."] * bool(unused)
        if loading.planned_columns(log):
            unplanned = min(int(np.isnan(log.plan.loads).all(axis=1).argmin()), horizon)
        elif overload is None:
            sentences.append("The plan has no load, so the usual load is taken.")
    if overload is not None and unplanned:
        count = max(count, unplanned)
        load, ambient = (
            x if x is None else np.r_[x, np.full(max(size + count - x.size, 0), np.nan)]
            for x in (drivers.load, drivers.ambient_celsius)
        )
        assert load is not None
        load[size : size + unplanned] = overload
        drivers = Drivers(load, ambient, drivers.step_minutes)
        sentences.append("The latest load is taken to stay.")
    if not count:
        return None
    load = drivers.load
    ends_high = load is not None and load[size + count - 1] > _UNUSUAL * _seldom(load[:size])
    if overload is not None and unplanned:
        doubts = ["The load is unusually high, and no plan says how it goes on."]
    elif ends_high and count < horizon:
        doubts = ["The plan ends on an unusually high load, and does not say that this stops."]
    else:
        doubts = []
    return _Future(drivers, count, " ".join(sentences), doubts)


def under_plan(
    log: Log,
    known: IntArray,
    wanted: IntArray,
    unplanned: Forecast,
    level: float,
    *,
    follow: bool,
    is_hot: bool,
) -> Planned:
    """The thermal model's forecast as far as the plan goes, and then back to the `unplanned`."""
    if (future := _future(log, wanted.size, is_hot)) is None:
        return Planned(unplanned)
    drivers, count = future.drivers, future.count
    what = "plan" if log.plan else "unusually high load"
    if not follow:
        return Planned(unplanned, doubts=[f"That --model takes no account of the {what}."])
    problem, size = problem_of(log, known, wanted[:count]), log.celsius.size
    used = drivers.over(slice(int(known[0]), size + count))
    try:
        tested = PlannedForecaster(problem.values, used, problem.start - problem.leads[-1])
        final = PlannedForecaster(problem.values, used)
    except ValueError:
        return Planned(unplanned, doubts=[f"Too few loads were logged to allow for the {what}."])

    def walk(lead: int) -> FloatArray:
        """The backtest's equation saw none of it. That for the future has seen the whole log."""
        latest = final.walk(problem.values.size - 1, lead)[-1]
        return np.append(tested.walk(problem.first_origin(lead), lead)[:-1], latest)

    test = Backtest(log, problem, THERMAL, Method(walk, final.shape()), level)
    value, low, high = test.ahead(wanted[:count])
    doubt = final.doubt(NormalDist().inv_cdf((1 + level) / 2))[wanted[:count] - 1]
    under = Forecast(
        value, value - np.hypot(value - low, doubt), value + np.hypot(high - value, doubt)
    )
    fading = np.exp(
        -np.arange(1, wanted.size - count + 1)
        * drivers.step_minutes
        / final.responses[0].lag_minutes
    )
    planned = Planned(
        _joined(under, unplanned, fading),
        [row.model_copy(update={"given_future": True}) for row in test.rows],
        [Note(kind="plan", count=count, text=future.text)],
        future.doubts,
    )
    load = drivers.load
    if load is None or final.responses[0].shows_load:
        return planned
    if not np.fmax.reduce(load[size : size + count]) > _UNUSUAL * _seldom(
        load[: known[-1] * 9 // 10]
    ):
        return planned
    reason = f"The log does not show how load heats this oil, so the {what} may heat it far more."
    return replace(planned, doubts=[*future.doubts, reason])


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
