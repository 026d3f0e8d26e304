"""The forecast under a planned load and ambient, or under a load that has become unusual."""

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
    return np.r_[past, plan]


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


def _if_load_stays(log: Log, count: int, is_hot: bool) -> Drivers | None:
    """Methods that go by past temperatures expect an overload to end, and nothing says it will."""
    drivers = loading.drivers(log, loading.columns(log))
    if drivers.load is None:
        return None
    day, hour = (max(round(log.grid.steps_per_day / parts), 1) for parts in (1, 24))
    recent, usual = drivers.load[-hour:], drivers.load[: -min(3 * day, drivers.load.size // 2)]
    latest = np.fmax.reduce(recent) if is_hot else np.fmin.reduce(recent)
    if not latest > _seldom(usual) * (1 if is_hot else _UNUSUAL):
        return None
    ambient = None if log.ambient is None else np.r_[log.ambient, np.full(count, np.nan)]
    return Drivers(np.r_[drivers.load, np.full(count, latest)], ambient, drivers.step_minutes)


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
    if log.plan:
        (drivers, unused), count = _as_planned(log), min(steps(log), wanted.size)
        until = spelt(log.grid.time(log.celsius.size + count - 1))
        text = f"The forecast follows the plan through {until}."
        text += f" It makes no use of the planned {', '.join(unused)}." if unused else ""
    elif stays := _if_load_stays(log, wanted.size, is_hot):
        drivers, count = stays, wanted.size
        text = "The load is unusually high, and is taken to stay so. A plan can say otherwise."
    else:
        return Planned(unplanned)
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
        return np.r_[tested.walk(problem.first_origin(lead), lead)[:-1], latest]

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
        [Note(kind="plan", count=count, text=text)],
    )
    load = drivers.load
    if load is None or final.responses[0].shows_load:
        return planned
    if not np.fmax.reduce(load[size : size + count]) > _UNUSUAL * _seldom(
        load[: known[-1] * 9 // 10]
    ):
        return planned
    reason = f"The log does not show how load heats this oil, so the {what} may heat it far more."
    return replace(planned, doubts=[reason])


def _joined(planned: Forecast, unplanned: Forecast, fading: FloatArray) -> Forecast:
    """After the plan, what it added to the oil's temperature dies away."""
    last = planned.value.size - 1
    added = (planned.value[last] - unplanned.value[last]) * fading
    widest = zip(planned, unplanned, (np.mean, np.min, np.max), strict=True)
    return Forecast(
        *(
            np.r_[own, pick([added, (own[last] - rest[last]) * fading], axis=0) + rest[last + 1 :]]
            for own, rest, pick in widest
        )
    )
