"""Whether the oil has stopped behaving as it did, and what then follows for a limit."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

import numpy as np

from hipot.forecast import loading
from hipot.forecast.clock import HOUR, spelt
from hipot.forecast.log import Log
from hipot.records import Record
from hipot.tables.logs import HOTTEST_CELSIUS
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.filters import usual_cycle
from oilpaper.forecast.forecaster import Forecast
from oilpaper.forecast.overheating import LEAST_EXCESS_K, overheating
from oilpaper.forecast.response import fit_responses

_OVERSHOOT = 1.2
_FURTHEST = timedelta(days=30)
"""How far a rise is followed to a limit."""


class Alarm(Record):
    """A sign that the forecast's methods no longer apply."""

    kind: Literal["overheating", "jump", "winding"]
    since: datetime
    text: str


class Crossing(Record):
    """When the forecast, and the top of its interval, first reach a limit; None if they do not."""

    celsius: float
    already_reached: bool
    """By the last reading, even if it is not believed: a sudden rise may be real."""
    forecast_time: datetime | None
    band_time: datetime | None
    trend_time: datetime | None
    """Under an alarm, when it is reached if the rise goes on. That may be after the forecast."""
    all_clear: bool
    doubts: list[str]
    """Why there is no all-clear, whatever the interval shows."""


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
        responses = fit_responses(self._oil[: -max(round(day), 1)], drivers)
        size = log.celsius.size - self._first
        self._explained = responses[0].celsius(drivers) if responses else np.zeros(size)
        self._rest = self._oil - self._explained[: self._oil.size]
        self._rise = overheating(self._rest, day)
        self.load_explains_heat = bool(responses and not self._rise and overheating(self._oil, day))
        shows_load = responses and responses[0].shows_load
        self._explained_by = "its past and its load" if shows_load else "its past"
        self.alarms = (*self._overheating(), *self._jump(), *self._winding(drivers.load))

    def _overheating(self) -> list[Alarm]:
        if (rise := self._rise) is None:
            return []
        since = self._log.grid.time(self._first + rise.since)
        per_hour = rise.rate_k_per_step * HOUR / self._log.grid.step
        growing = f", and gains {per_hour:.1f} K an hour" if per_hour >= 0.05 else ""
        text = (
            f"The oil is {rise.excess_k:.0f} K hotter than {self._explained_by} would explain, "
            f"since {spelt(since)}{growing}."
        )
        return [Alarm(kind="overheating", since=since, text=text)]

    def _jump(self) -> list[Alarm]:
        celsius, believed = self._log.last_celsius, self._oil[-1]
        expected = self._rest[-1] + self._explained[-1]
        if self._log.doubted is None or not expected + LEAST_EXCESS_K < celsius <= HOTTEST_CELSIUS:
            return []
        steps = self._log.doubted.steps
        since = self._log.grid.time(steps[steps >= self._first + self._oil.size][0])
        text = (
            f"The reading jumped from {believed:.1f} to {celsius:.1f} °C at {spelt(since)}. Either "
            "the sensor or the transformer has a fault."
        )
        return [Alarm(kind="jump", since=since, text=text)]

    def _winding(self, load: FloatArray | None) -> list[Alarm]:
        """A blocked duct heats the winding long before the top oil."""
        log, day = self._log, self._log.grid.steps_per_day
        if log.winding is None:
            return []
        gradient = log.winding[self._first :][: self._oil.size] - self._oil
        if np.isnan(gradient[-1]) or (rise := overheating(gradient, day)) is None:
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
        text = (
            f"The winding is {rise.excess_k:.0f} K further above the oil than it used to be, since "
            f"{spelt(since)}."
        )
        return [Alarm(kind="winding", since=since, text=text)]

    def _trend(self, steps: IntArray) -> FloatArray:
        """The usual daily cycle, with the excess growing as it has."""
        assert self._rise is not None
        day = max(round(self._log.grid.steps_per_day), 1)
        cycle = usual_cycle(self._oil, self._log.grid.steps_per_day, day)
        change = cycle[(steps - 1) % day] - cycle[-1] + self._rise.rate_k_per_step * steps
        return np.asarray(np.minimum(self._oil[-1] + change, HOTTEST_CELSIUS))

    def if_it_goes_on(self, ahead: Forecast, wanted: IntArray, added: FloatArray) -> Forecast:
        """Every method expects a return to normal, which is now only the low end.

        What a plan has `added` to the forecast comes on top of the rise.
        """
        if self._rise is None:
            return ahead
        value = np.maximum(ahead.value, np.minimum(self._trend(wanted) + added, HOTTEST_CELSIUS))
        return Forecast(value, ahead.low, value + ahead.high - ahead.value)

    def _doubts(self) -> list[str]:
        """What falls short of an alarm."""
        day = self._log.grid.steps_per_day
        rise = overheating(self._rest, day, margin=1)
        reasons = {
            "The last reading is not believed.": self._explained.size > self._oil.size,
            "The oil's readings stop before the log does.": self._log.is_silent,
            "The oil has lately risen more than usual.": rise
            and rise.excess_k > 1.5 * LEAST_EXCESS_K,
            "Under two days of readings cannot show what is usual.": (
                np.count_nonzero(~np.isnan(self._oil)) < 2 * day
            ),
        }
        return [reason for reason, holds in reasons.items() if holds]

    def crossing(
        self, limit: float, times: Sequence[datetime], ahead: Forecast, doubts: list[str]
    ) -> Crossing:
        log, last = self._log, self._first + self._oil.size - 1

        def first(values: FloatArray) -> datetime | None:
            return times[int((values >= limit).argmax())] if (values >= limit).any() else None

        trend_time = None
        if self._rise is not None:
            steps = np.arange(1, _FURTHEST // timedelta(milliseconds=log.grid.step) + 2)
            if (reached := steps[self._trend(steps) >= limit]).size:
                trend_time = log.grid.time(last + reached[0])
            trend_time = min(filter(None, [trend_time, first(ahead.value)]), default=None)
        doubts = [*(["There is an alarm."] if self.alarms else self._doubts()), *doubts]
        already_reached = bool(max(self._oil[-1], log.last_celsius) >= limit)
        return Crossing(
            celsius=limit,
            already_reached=already_reached,
            forecast_time=first(ahead.value),
            band_time=first(ahead.high),
            trend_time=trend_time,
            all_clear=not (doubts or already_reached or first(ahead.high)),
            doubts=doubts,
        )
