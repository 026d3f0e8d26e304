"""Whether the oil or a winding has stopped behaving as it did, and what follows if it goes on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from pydantic import Field, computed_field

from hipot.forecast import loading, wording
from hipot.forecast.clock import HOUR
from hipot.forecast.findings import AlarmCause, LogDoubt, OilRise, ReadingJump, WindingRise
from hipot.forecast.log import Log
from hipot.records import Record
from hipot.tables.columns import HOTTEST_CELSIUS
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.filters import usual_cycle
from oilpaper.forecast.forecaster import Forecast
from oilpaper.forecast.overheating import LEAST_EXCESS_K, overheating
from oilpaper.forecast.response import fit_response

_OVERSHOOT = 1.2
_FURTHEST = timedelta(days=30)
"""How far a rise is followed to a limit."""


class Alarm(Record):
    """A sign that the forecast's methods no longer apply."""

    kind: Literal["overheating", "jump", "winding"]
    since: datetime
    cause: AlarmCause = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        return wording.alarm_text(self.cause, self.since)


class Watch:
    """The end of a log, set against its past. `known` are the steps of the believed readings."""

    def __init__(self, log: Log, known: IntArray) -> None:
        self._log, self._first = log, int(known[0])
        span, day = slice(known[0], known[-1] + 1), log.grid.steps_per_day
        self._oil = log.celsius[span]
        # A signal that only follows the oil would explain any fault away.
        is_load = log.loads_are_stated or any(log.electrical) or log.plan
        drivers = loading.drivers(log, loading.columns(log) if is_load else [])
        drivers = drivers.over(slice(known[0], None))
        # The last day is what is being judged, so it has no say in the fit.
        response = fit_response(self._oil[: -max(round(day), 1)], drivers)
        size = log.celsius.size - self._first
        self._explained = response.celsius(drivers) if response else np.zeros(size)
        self._rest = self._oil - self._explained[: self._oil.size]
        self._rise = overheating(self._rest, day)
        self.load_explains_heat = bool(response and not self._rise and overheating(self._oil, day))
        self._shows_load = bool(response and response.shows_load)
        self._usual_rise_k = response.weights[0] if response and self._shows_load else np.inf
        windings = (alarm for name in log.windings for alarm in self._winding(name, drivers.load))
        self.alarms = (*self._overheating(), *self._jump(), *windings)

    def _overheating(self) -> list[Alarm]:
        if (rise := self._rise) is None:
            return []
        since = self._log.grid.time(self._first + rise.since)
        per_hour = rise.rate_k_per_step * HOUR / self._log.grid.step
        cause = OilRise(rise.excess_k, per_hour, self._shows_load)
        return [Alarm(kind="overheating", since=since, cause=cause)]

    def _jump(self) -> list[Alarm]:
        celsius, believed = self._log.last_celsius, self._oil[-1]
        expected = self._rest[-1] + self._explained[-1]
        if self._log.doubted is None or not expected + LEAST_EXCESS_K < celsius <= HOTTEST_CELSIUS:
            return []
        steps = self._log.doubted.steps
        since = self._log.grid.time(steps[steps >= self._first + self._oil.size][0])
        cause = ReadingJump(float(believed), celsius)
        return [Alarm(kind="jump", since=since, cause=cause)]

    def _winding(self, name: str, load: FloatArray | None) -> list[Alarm]:
        """A blocked duct heats the winding long before the top oil."""
        log, day = self._log, self._log.grid.steps_per_day
        gradient = log.windings[name][self._first :][: self._oil.size] - self._oil
        # A winding may be logged less often than the oil.
        known = np.flatnonzero(~np.isnan(gradient))
        if not known.size or gradient.size - known[-1] > max(day / 4, 2):
            return []
        gradient = gradient[: known[-1] + 1]
        if (rise := overheating(gradient, day)) is None:
            return []
        if load is not None and not np.isnan(load[: rise.since]).all():
            # The gradient grows about as the square of the load, and overshoots after a step.
            usual = np.nanmean(gradient[: rise.since])
            squares = load[: gradient.size] ** 2
            squares /= float(np.nanmean(squares[: rise.since])) or 1.0
            latest = np.fmax.reduce(squares[-max(round(day / 24), 2) :])
            if gradient[-1] < _OVERSHOOT * usual * latest + LEAST_EXCESS_K:
                return []
        since = log.grid.time(self._first + rise.since)
        cause = WindingRise(name, rise.excess_k)
        return [Alarm(kind="winding", since=since, cause=cause)]

    def _trend(self, steps: IntArray) -> FloatArray:
        """The usual daily cycle, with the excess growing as it has."""
        assert self._rise is not None
        day = max(round(self._log.grid.steps_per_day), 1)
        cycle = usual_cycle(self._oil, self._log.grid.steps_per_day, day)
        change = cycle[(steps - 1) % day] - cycle[-1] + self._rise.rate_k_per_step * steps
        return np.asarray(np.minimum(self._oil[-1] + change, HOTTEST_CELSIUS))

    def if_it_goes_on(self, ahead: Forecast, wanted: IntArray, added: FloatArray) -> Forecast:
        """Every method expects a return to normal, which is now only the low end.

        What a plan has `added` to the forecast comes on top of the rise. If the cause is poor
        cooling, the plan heats the oil more than it used to, and by the same share.
        """
        if self._rise is None:
            return ahead
        trend = self._trend(wanted)
        excess_k = self._rise.excess_k + self._rise.rate_k_per_step * wanted
        added = added * (1 + np.minimum(excess_k / self._usual_rise_k, 1))
        value = np.maximum(ahead.value, np.minimum(trend + added, HOTTEST_CELSIUS))
        return Forecast(value, ahead.low, value + ahead.high - ahead.value)

    def trend_time(
        self, limit_celsius: float, times: Sequence[datetime], value: FloatArray
    ) -> datetime | None:
        """When a rise that goes on reaches a limit: in the forecast `value`, or else after it."""
        if self._rise is None:
            return None
        if (reached := value >= limit_celsius).any():
            return times[int(reached.argmax())]
        grid, last = self._log.grid, self._first + self._oil.size - 1
        steps = np.arange(1, _FURTHEST // timedelta(milliseconds=grid.step) + 2)
        steps = steps[self._trend(steps) >= limit_celsius]
        return grid.time(last + steps[0]) if steps.size else None

    def doubts(self) -> list[LogDoubt]:
        """Why the end of the log allows no all-clear: an alarm, or what falls short of one."""
        if self.alarms:
            return [LogDoubt.ALARM]
        day = self._log.grid.steps_per_day
        rise = overheating(self._rest, day, margin=1)
        reasons = {
            LogDoubt.LAST_READING_NOT_BELIEVED: self._explained.size > self._oil.size,
            LogDoubt.READINGS_STOP_EARLY: self._log.is_silent,
            LogDoubt.RECENT_RISE: rise and rise.excess_k > 1.5 * LEAST_EXCESS_K,
            LogDoubt.UNDER_TWO_DAYS: (np.count_nonzero(~np.isnan(self._oil)) < 2 * day),
        }
        return [reason for reason, holds in reasons.items() if holds]
