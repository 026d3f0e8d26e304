"""The hot spot of the windings over a log and ahead of it, and the ageing that it causes.

The hot spot is the top oil plus a gradient. The gradient is known from the logged temperatures of
the windings, or from the load and its rating by IEC 60076-7. If both are known, the larger counts.
The same standard turns the hot spot into the hours of normal life that the paper uses.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from pydantic import Field, computed_field

from hipot.forecast import planning, wording
from hipot.forecast.clock import HOUR, MINUTE
from hipot.forecast.log import Log, load_factor
from hipot.forecast.observations import Doubt, HotSpotBasis, LogDoubt, UnknownWinding
from hipot.forecast.planning import Scenario
from hipot.records import Record
from oilpaper.arrays import BoolArray, FloatArray
from oilpaper.filters import Days, filled, usual_days
from oilpaper.forecast.forecaster import Forecast
from oilpaper.thermal import (
    PAPERS,
    Paper,
    Transformer,
    iec_ageing_rate,
    iec_hot_spot_gradient,
    iec_life_used,
)

_HIGHEST_LOAD_FACTOR = 3.0
"""Protection trips long before a step at this load is over."""
_LONE_PEAK_K = 40.0
_LEAST_GRADIENT_K = 2.0
"""An indicator that has lost its current transformer shows only the oil."""
_RECENT_DAYS = 30
_WINDINGS = tuple(
    Transformer(hot_spot_gradient_k=1, winding_exponent=exponent, k21=overshoot)
    for exponent, overshoot in itertools.product((1.3, 1.45, 1.6, 1.8, 2.0), (1.0, 1.3, 2.0))
)
"""The range of exponents and overshoots that IEC 60076-7 gives for the kinds of cooling."""
_FITS_AS_WELL = 1.5
"""As a multiple of the least squared error."""


@dataclass(frozen=True)
class HotSpot:
    """The hot spot of one log, with what is needed to forecast it."""

    celsius: FloatArray
    """At each step, with NaN where it is not known or not believed."""
    basis: HotSpotBasis
    left_out: int
    """Steps whose hot spot is not believed."""
    doubts: list[Doubt]
    """Reasons to give no all-clear."""
    windings: list[FloatArray]
    """The logged temperatures that are believed."""
    load_factor: FloatArray | None
    """Over the log, if the gradient is worked out from a rating."""
    rated_load: float | None
    transformer: Transformer

    @classmethod
    def of(cls, log: Log, rated_load: float | None, transformer: Transformer) -> "HotSpot | None":
        """Work out the hot spot at each step of a log, from its windings or its load and rating.

        Return None if neither is known. A load in % or per unit implies a rating, which is used
        only where no winding is logged.
        """
        logged = {
            name: values for name, values in log.windings.items() if not np.isnan(values).all()
        }
        estimates = list(logged.values())
        basis = HotSpotBasis(len(logged))
        left_out = np.zeros(log.celsius.size, dtype=bool)
        factor = None if logged and rated_load is None else load_factor(log, rated_load)
        if factor is not None:
            left_out = factor[: log.celsius.size] > _HIGHEST_LOAD_FACTOR
            factor = np.where(left_out, np.nan, factor[: log.celsius.size])
            gradient = _iec_gradient(filled(factor), log, transformer)
            estimates.append(np.where(np.isnan(factor), np.nan, log.celsius + gradient))
            highest = float(np.fmax.reduce(factor))
            basis = HotSpotBasis(len(logged), transformer.hot_spot_gradient_k, highest)
        lone = [_lone_peaks(estimate, log.celsius) for estimate in estimates]
        estimates = [
            np.where(is_lone, np.nan, estimate)
            for is_lone, estimate in zip(lone, estimates, strict=True)
        ]
        if not estimates or np.isnan(celsius := np.fmax.reduce(estimates)).all():
            return None
        doubts = _winding_doubts(log) if logged else []
        if factor is not None and _is_overdue(factor):
            doubts.append(LogDoubt.LAST_LOAD_MISSING)
        count = int(np.any([left_out, *lone], axis=0).sum())
        windings = estimates[: len(logged)]
        return cls(celsius, basis, count, doubts, windings, factor, rated_load, transformer)

    @property
    def last_celsius(self) -> float:
        """Return the latest hot-spot temperature that is known."""
        return float(self.celsius[~np.isnan(self.celsius)][-1])

    def ahead(self, oil: Forecast, scenario: Scenario, level: float) -> Forecast:
        """Forecast the hot spot in °C as the oil's forecast plus the largest winding gradient's.

        The two intervals are added. `level` is the share of outcomes that each aims to hold.
        """
        log, count = scenario.log, oil.value.size
        first = max(log.celsius.size - round(_RECENT_DAYS * max(log.grid.steps_per_day, 24)), 0)
        past, tail = slice(first, log.celsius.size), (1 - level) / 2
        load = None if scenario.load is None else scenario.load[first : past.stop + count]
        if load is not None and np.isnan(load[past.stop - first :]).all():
            load = None
        gradients = []
        for values in self.windings:
            gradient = (values - log.celsius)[past]
            by_load = None if load is None else _fitted_gradient(gradient, load, log, tail)
            gradients.append(_gradient_forecast(by_load, gradient, log, count, tail))
        if self.load_factor is not None:
            gradient = _iec_gradient(filled(self.load_factor[past]), log, self.transformer)
            by_load = None if load is None else self._rated_gradient(load, log, past)
            gradients.append(_gradient_forecast(by_load, gradient, log, count, tail))
        return Forecast(*(np.array(oil) + np.max(gradients, axis=0)))

    def _rated_gradient(self, load: FloatArray, log: Log, past: slice) -> Forecast | None:
        """Forecast the hot spot's rise over the oil, in K, from the rating and the coming load.

        `load` covers the `past` steps of the log and then the steps to forecast. Return None if no
        past step relates it to the rating.
        """
        assert self.load_factor is not None
        logged = self.load_factor[past]
        if not (both := (logged > 0) & (load[: logged.size] > 0)).any():
            return None
        # The load stands in where the plan leaves out a phase, or an overload is taken to stay.
        factor = filled(load) * np.median(logged[both] / load[: logged.size][both])
        whole = load_factor(log, self.rated_load)
        assert whole is not None
        planned = whole[past.stop :][: factor.size - logged.size]
        future = factor[logged.size :]
        future[: planned.size] = np.fmax(future[: planned.size], planned)
        gradient = _iec_gradient(np.r_[filled(logged), future], log, self.transformer)[
            logged.size :
        ]
        return Forecast(gradient, gradient, gradient)


def _winding_doubts(log: Log) -> list[Doubt]:
    """Return a doubt for each winding that has no last reading or never reads above the oil.

    Its temperature is not known, and it may be the hottest.
    """
    doubts: list[Doubt] = []
    for name, values in log.windings.items():
        is_overdue = _is_overdue(values)
        if is_overdue or not np.fmax.reduce(values - log.celsius) > _LEAST_GRADIENT_K:
            doubts.append(UnknownWinding(name, is_overdue))
    return doubts


def _is_overdue(values: FloatArray) -> bool:
    """Tell whether a column ends without a reading, though by its usual spacing one was due."""
    known = np.flatnonzero(~np.isnan(values))[-1000:]
    return known.size < 2 or bool(values.size - known[-1] > np.quantile(np.diff(known), 0.9))


def _iec_gradient(factor: FloatArray, log: Log, transformer: Transformer) -> FloatArray:
    """Return the hot spot's rise over the oil in K, by IEC 60076-7, at these load factors."""
    minutes = log.grid.step / MINUTE
    return iec_hot_spot_gradient(factor, step_minutes=minutes, transformer=transformer)


def _lone_peaks(hot_spot: FloatArray, oil: FloatArray) -> BoolArray:
    """Flag single steps at which the hot spot is over 40 K above both neighbours, unlike the oil.

    Ageing is exponential, so one false reading would outweigh years of true ones.
    """
    lone = np.zeros(hot_spot.size, dtype=bool)
    above = hot_spot[1:-1] - np.maximum(hot_spot[:-2], hot_spot[2:])
    warmed = np.maximum(oil[1:-1], oil[2:]) - oil[:-2]
    lone[1:-1] = (above > _LONE_PEAK_K) & (warmed < above / 10)
    return lone


def _fitted_gradient(
    gradient: FloatArray, load: FloatArray, log: Log, tail: float
) -> Forecast | None:
    """Forecast a winding's logged rise over the oil, in K, from the load that is to come.

    `load` covers the steps of `gradient` and then those to forecast. The equation of IEC 60076-7 is
    scaled to the log. The interval covers each winding exponent and overshoot that fits about as
    well as the best, and a constant error of the sensors; `tail` is the share of past errors left
    beyond each end. Return None if under 12 steps have both a gradient and a load.
    """
    known = np.flatnonzero(~np.isnan(gradient) & (load[: gradient.size] > 0))
    if known.size < 12:
        return None
    relative, logged = filled(load) / load[known].max(), gradient[known]
    shapes = np.array([_iec_gradient(relative, log, winding) for winding in _WINDINGS])
    fits = []
    for offset_k, shape in itertools.product((0.0, -3.0, 3.0), shapes):
        scale = max(float(shape[known] @ (logged - offset_k) / (shape[known] @ shape[known])), 0)
        fits.append(offset_k + scale * shape)
    errors = logged - np.array(fits)[:, known]
    squares = np.mean(errors**2, axis=1)
    ahead, best = np.array(fits)[:, gradient.size :], int(squares.argmin())
    fitting = ahead[squares <= _FITS_AS_WELL * squares[best] + 0.01]
    return _widened_by_errors(
        Forecast(ahead[best], fitting.min(0), fitting.max(0)), errors[best], tail
    )


def _gradient_forecast(
    by_load: Forecast | None, gradient: FloatArray, log: Log, count: int, tail: float
) -> Forecast:
    """Forecast a winding's rise over the oil for `count` steps, in K, with its interval.

    It is the forecast `by_load` as far as that goes, and then the past `gradient` of a usual day.
    """
    day, known = log.grid.steps_per_day, ~np.isnan(gradient)
    if not known.any():
        return Forecast(*np.zeros((3, count)))
    usual = np.full(count, gradient[known].max())
    errors = gradient[known] - usual[0]
    if gradient.size - known.argmax() >= 2 * day:
        unbroken = filled(gradient)
        usual = usual_days(unbroken, day, count)
        errors = (unbroken - Days(day, unbroken.size).usual(unbroken, 7, ahead=0))[round(day) :]
    parts = np.array(_widened_by_errors(Forecast(usual, usual, usual), errors, tail))
    if by_load is not None:
        parts[:, : by_load.value.size] = by_load
    return Forecast(*parts)


def _widened_by_errors(forecast: Forecast, errors: FloatArray, tail: float) -> Forecast:
    """Widen a forecast's interval by the `tail` and `1 - tail` quantiles of its past errors.

    If the last error is above that range, the excess is taken to stay.
    """
    below, above = np.quantile(errors, [tail, 1 - tail])
    staying = max(errors[-1] - above, 0)
    value, low, high = forecast
    return Forecast(value + staying, low + min(below, 0), high + max(above, 0) + staying)


_HOTTEST_CELSIUS = 500.0
"""Ageing is reckoned at no higher a hot spot, so that an absurd plan still gives a number."""


class PaperAgeing(Record):
    """The ageing of one kind of paper. A rate is the hours of normal life used in an hour."""

    rate: float
    """At the latest hot spot."""
    mean_rate: float
    life_used_hours: float
    equivalent_hot_spot_celsius: float
    """What `hipot life` takes as `--hot-spot-celsius`."""
    plan_life_used_hours: float | None
    """Over the plan, if there is one."""
    plan_life_used_hours_high: float | None
    """The same, at the top of the hot spot's interval."""


class LogAgeing(Record):
    """The hot spot's extremes over a log and its plan, and how they age each kind of paper."""

    basis: HotSpotBasis = Field(exclude=True)
    hours: float
    """For how long the hot spot is known, out of the log's `log_hours`."""
    log_hours: float
    left_out: int
    """Steps whose hot spot is not believed."""
    hot_spot_celsius: float
    """The latest."""
    highest_celsius: float
    highest_planned_celsius: float | None
    """Under the plan, if there is one."""
    papers: dict[Paper, PaperAgeing]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def source(self) -> str:
        """Return words that say how the hot spot is known: from windings, a rating or both."""
        return wording.hot_spot_source(self.basis)


def ageing_of_log(log: Log, hot_spot: HotSpot, ahead: Forecast | None) -> LogAgeing:
    """Return the life of kraft and of upgraded paper that a log used, and that its plan will use.

    `ahead` is the hot spot's forecast, which counts only as far as the plan goes.
    """
    known, minutes = hot_spot.celsius[~np.isnan(hot_spot.celsius)], log.grid.step / MINUTE
    plan = None
    if ahead is not None and log.plan:
        plan = Forecast(*(part[: planning.plan_steps(log)] for part in ahead))

    def planned_hours(celsius: FloatArray, paper: Paper) -> float:
        """Return the hours of normal life that the paper uses at these forecast hot spots."""
        capped = celsius.clip(max=_HOTTEST_CELSIUS)
        return iec_life_used(capped, step_minutes=minutes, paper=paper).hours

    def ageing_of(paper: Paper) -> PaperAgeing:
        """Return how fast this kind of paper ages, and the life that the log and the plan use."""
        used = iec_life_used(known, step_minutes=minutes, paper=paper)
        return PaperAgeing(
            rate=float(iec_ageing_rate(known[-1], paper)),
            mean_rate=used.mean_rate,
            life_used_hours=used.hours,
            equivalent_hot_spot_celsius=used.equivalent_celsius,
            plan_life_used_hours=planned_hours(plan.value, paper) if plan else None,
            plan_life_used_hours_high=planned_hours(plan.high, paper) if plan else None,
        )

    return LogAgeing(
        basis=hot_spot.basis,
        hours=known.size * log.grid.step / HOUR,
        log_hours=log.celsius.size * log.grid.step / HOUR,
        left_out=hot_spot.left_out,
        hot_spot_celsius=known[-1],
        highest_celsius=known.max(),
        highest_planned_celsius=plan.value.max() if plan else None,
        papers={paper: ageing_of(paper) for paper in PAPERS},
    )
