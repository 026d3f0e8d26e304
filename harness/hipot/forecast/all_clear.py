"""Alarms, and the all-clear: whether the transformer can be expected to stay under its limits.

An alarm says that the oil or a winding has stopped behaving as it did earlier in the log. The
all-clear says that the whole forecast intervals of the oil and the hot spot stay under their
limits. It is withheld under any alarm, and under any doubt, which is a reason not to rely on the
forecast.
"""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from pydantic import Field, computed_field

from hipot.errors import InputError
from hipot.forecast import wording
from hipot.forecast.clock import HOUR
from hipot.forecast.hot_spot import HotSpot
from hipot.forecast.log import Log, load_columns, logged_drivers, planned_columns
from hipot.forecast.observations import (
    AlarmCause,
    Doubt,
    LogDoubt,
    OilRise,
    ReadingJump,
    UnreadPlan,
    WindingRise,
)
from hipot.records import Record
from hipot.tables.columns import COLDEST_CELSIUS, HOTTEST_CELSIUS
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.filters import usual_cycle
from oilpaper.forecast.forecaster import Forecast
from oilpaper.forecast.overheating import LEAST_EXCESS_K, overheating
from oilpaper.forecast.planned import fit_response

_OVERSHOOT = 1.2
_FURTHEST = timedelta(days=30)
"""How far a rise is followed to a limit."""


class Alarm(Record):
    """A sign that the transformer has stopped behaving as it did, with the time when it began."""

    kind: Literal["overheating", "jump", "winding"]
    since: datetime
    cause: AlarmCause = Field(exclude=True)
    """The numbers behind the alarm."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        """Return the sentence that tells an operator what raised the alarm, and since when."""
        return wording.alarm_text(self.cause, self.since)


class AlarmWatch:
    """Compares the latest temperatures of a log with its past, and holds the `alarms` raised.

    `known` lists the steps at which the oil has a believed reading.
    """

    def __init__(self, log: Log, known: IntArray) -> None:
        """Take out of the oil what load and ambient explain, and look for alarms in the rest."""
        self._log, self._first = log, int(known[0])
        span, day = slice(known[0], known[-1] + 1), log.grid.steps_per_day
        self._oil = log.celsius[span]
        # A signal that only follows the oil would explain any fault away.
        is_load = log.loads_are_stated or any(log.electrical) or log.plan
        drivers = logged_drivers(log, load_columns(log) if is_load else [])
        drivers = drivers.over(slice(known[0], None))
        # The last day is what is being judged, so it has no say in the fit.
        response = fit_response(self._oil[: -max(round(day), 1)], drivers)
        size = log.celsius.size - self._first
        self._explained = response.celsius(drivers) if response else np.zeros(size)
        self._unexplained = self._oil - self._explained[: self._oil.size]
        self._rise = overheating(self._unexplained, day)
        self.load_explains_heat = bool(response and not self._rise and overheating(self._oil, day))
        """Whether the oil is unusually hot, but no hotter than its load and the air explain."""
        self._shows_load = bool(response and response.shows_load)
        self._usual_rise_k = response.weights[0] if response and self._shows_load else np.inf
        windings = (
            alarm for name in log.windings for alarm in self._winding_alarms(name, drivers.load)
        )
        self.alarms = (*self._overheating_alarms(), *self._jump_alarms(), *windings)

    def _overheating_alarms(self) -> list[Alarm]:
        """Return an alarm if the oil has risen more than its past and its load explain."""
        if (rise := self._rise) is None:
            return []
        since = self._log.grid.time(self._first + rise.since)
        per_hour = rise.rate_k_per_step * HOUR / self._log.grid.step
        cause = OilRise(rise.excess_k, per_hour, self._shows_load)
        return [Alarm(kind="overheating", since=since, cause=cause)]

    def _jump_alarms(self) -> list[Alarm]:
        """Return an alarm if the log ends on a disbelieved reading far above the expected one.

        Such a reading may be real. One that is too hot for any oil is the sensor's fault alone.
        """
        celsius, believed = self._log.last_celsius, self._oil[-1]
        expected = self._unexplained[-1] + self._explained[-1]
        if (
            self._log.disbelieved is None
            or not expected + LEAST_EXCESS_K < celsius <= HOTTEST_CELSIUS
        ):
            return []
        steps = self._log.disbelieved.steps
        since = self._log.grid.time(steps[steps >= self._first + self._oil.size][0])
        cause = ReadingJump(float(believed), celsius)
        return [Alarm(kind="jump", since=since, cause=cause)]

    def _winding_alarms(self, name: str, load: FloatArray | None) -> list[Alarm]:
        """Return an alarm if a winding has risen above the oil by more than its load explains.

        A blocked duct heats the winding long before the top oil.
        """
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
        """Return the oil in °C so many `steps` ahead, if its unexplained rise keeps its rate.

        The usual daily cycle comes on top of the rise.
        """
        assert self._rise is not None
        day = max(round(self._log.grid.steps_per_day), 1)
        cycle = usual_cycle(self._oil, self._log.grid.steps_per_day, day)
        change = cycle[(steps - 1) % day] - cycle[-1] + self._rise.rate_k_per_step * steps
        return np.asarray(np.minimum(self._oil[-1] + change, HOTTEST_CELSIUS))

    def with_continued_rise(self, ahead: Forecast, wanted: IntArray, added: FloatArray) -> Forecast:
        """Return the oil's forecast, raised to follow any unexplained rise that is under way.

        Every method expects a return to normal, which under such a rise is only the low end.

        Args:
            ahead: The forecast that ignores the rise.
            wanted: Its steps, counted from the last believed reading.
            added: The kelvins that a plan adds to it, which come on top of the rise. If the cause
                is poor cooling, the plan heats the oil more than it used to, and by the same share.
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
        """Return when the oil reaches a limit if its unexplained rise goes on.

        The forecast `value` at `times` is searched first, and then the trend for 30 days. The
        result is None if there is no such rise, or if it does not get there.
        """
        if self._rise is None:
            return None
        if (reached := value >= limit_celsius).any():
            return times[int(reached.argmax())]
        grid, last = self._log.grid, self._first + self._oil.size - 1
        steps = np.arange(1, _FURTHEST // timedelta(milliseconds=grid.step) + 2)
        steps = steps[self._trend(steps) >= limit_celsius]
        return grid.time(last + steps[0]) if steps.size else None

    def doubts(self) -> list[LogDoubt]:
        """Return the reasons that the end of the log gives for withholding the all-clear.

        They are an alarm, or else signs that fall short of one, such as a smaller rise.
        """
        if self.alarms:
            return [LogDoubt.ALARM]
        day = self._log.grid.steps_per_day
        rise = overheating(self._unexplained, day, margin=1)
        reasons = {
            LogDoubt.LAST_READING_NOT_BELIEVED: self._explained.size > self._oil.size,
            LogDoubt.READINGS_STOP_EARLY: self._log.is_silent,
            LogDoubt.RECENT_RISE: rise and rise.excess_k > 1.5 * LEAST_EXCESS_K,
            LogDoubt.UNDER_TWO_DAYS: (np.count_nonzero(~np.isnan(self._oil)) < 2 * day),
        }
        return [reason for reason, holds in reasons.items() if holds]


OIL_LIMIT_CELSIUS, HOT_SPOT_LIMIT_CELSIUS = 105.0, 120.0
"""Those of IEC 60076-7 for normal cyclic loading."""
LARGEST_MULTIPLE = 10
"""Of the plan, in the search for the largest load."""


@dataclass(frozen=True)
class PlannedTemperatures:
    """The forecasts under one multiple of the plan."""

    oil: Forecast
    hot_spot: Forecast | None
    doubts: list[Doubt]
    """Reasons in the plan to give no all-clear."""


class LimitTimes(Record):
    """When a forecast, and the top of its interval, first reach a limit; None if they do not."""

    celsius: float
    already_reached: bool
    """Whether the last reading is at or over the limit. A disbelieved one of the oil counts too, as
    it may be real.
    """
    forecast_time: datetime | None
    band_time: datetime | None
    """When the top of the interval first reaches the limit."""

    @property
    def is_reached(self) -> bool:
        """Tell whether the last reading, or the top of the interval, reaches the limit."""
        return self.already_reached or self.band_time is not None


class LimitAnswer(LimitTimes):
    """Whether there is an all-clear, and when the oil and the hot spot reach their limits.

    The inherited fields are those of the oil.
    """

    trend_time: datetime | None
    """Under an alarm, when it is reached if the rise goes on. That may be after the forecast."""
    hot_spot: LimitTimes | None
    """None if the hot spot is not known."""
    all_clear: bool
    reasons: list[Doubt] = Field(exclude=True)
    """Why there is no all-clear, whatever the intervals show."""
    largest_load: float | None
    """The largest multiple of the planned load that gets the all-clear, in hundredths.

    None if no load is planned, or no multiple would get it.
    """

    @computed_field  # type: ignore[prop-decorator]
    @property
    def doubts(self) -> list[str]:
        """Return a sentence for each reason why the all-clear is withheld."""
        return [wording.doubt_text(reason) for reason in self.reasons]


@dataclass(frozen=True)
class Limits:
    """The temperatures that an all-clear must stay under."""

    oil_celsius: float
    hot_spot_celsius: float
    needs_hot_spot: bool
    """The user asked about the hot spot, so the oil alone cannot be cleared."""

    @classmethod
    def from_options(
        cls, oil_celsius: float | None, hot_spot_celsius: float | None
    ) -> "Limits | None":
        """Check the user's temperature limits, and fill in IEC 60076-7's for one not given.

        Return None if neither limit is given.
        """
        if oil_celsius is None and hot_spot_celsius is None:
            return None
        if oil_celsius is not None and not COLDEST_CELSIUS <= oil_celsius <= HOTTEST_CELSIUS:
            raise InputError(
                f"--limit is {oil_celsius:g}, but must be from {COLDEST_CELSIUS:g} to "
                f"{HOTTEST_CELSIUS:g} °C."
            )
        if hot_spot_celsius is not None and not 0 < hot_spot_celsius < np.inf:
            raise InputError(f"--hot-spot-limit is {hot_spot_celsius:g}, but must be above 0 °C.")
        return cls(
            OIL_LIMIT_CELSIUS if oil_celsius is None else oil_celsius,
            hot_spot_celsius or HOT_SPOT_LIMIT_CELSIUS,
            needs_hot_spot=hot_spot_celsius is not None,
        )

    def answer(
        self,
        log: Log,
        times: Sequence[datetime],
        watch: AlarmWatch,
        hot_spot: HotSpot | None,
        temperatures_at: Callable[[float], PlannedTemperatures],
    ) -> LimitAnswer:
        """Decide on the all-clear, and find when each limit is reached and the largest safe load.

        `temperatures_at` gives the forecasts, at `times`, under any multiple of the planned load.
        """
        doubts = [*watch.doubts(), *self._hot_spot_doubts(hot_spot)]
        doubts += (
            UnreadPlan(header)
            for header, is_higher in log.unread_in_plan.items()
            if is_higher or not planned_columns(log)
        )
        last_oil = max(log.celsius[~np.isnan(log.celsius)][-1], log.last_celsius)

        def limit_times(forecasts: PlannedTemperatures) -> tuple[LimitTimes, LimitTimes | None]:
            """Return when the oil, and the hot spot if it is known, reach their limits."""
            oil = _limit_times(self.oil_celsius, last_oil, times, forecasts.oil)
            if hot_spot is None or forecasts.hot_spot is None:
                return oil, None
            last = hot_spot.last_celsius
            return oil, _limit_times(self.hot_spot_celsius, last, times, forecasts.hot_spot)

        def is_clear(forecasts: PlannedTemperatures) -> bool:
            """Tell whether these forecasts stay under both limits with nothing in doubt."""
            limits = filter(None, limit_times(forecasts))
            return not (doubts or forecasts.doubts or any(limit.is_reached for limit in limits))

        planned, largest_load = temperatures_at(1.0), None
        if planned_columns(log) and not doubts:
            largest_load = _largest_multiple(lambda multiple: is_clear(temperatures_at(multiple)))
        oil_times, hot_spot_times = limit_times(planned)
        return LimitAnswer(
            **dict(oil_times),
            trend_time=watch.trend_time(self.oil_celsius, times, planned.oil.value),
            hot_spot=hot_spot_times,
            all_clear=is_clear(planned),
            reasons=[*doubts, *planned.doubts],
            largest_load=largest_load,
        )

    def _hot_spot_doubts(self, hot_spot: HotSpot | None) -> list[Doubt]:
        """Return the reasons to withhold the all-clear because the hot spot is not known."""
        if hot_spot is not None:
            return hot_spot.doubts
        return [LogDoubt.HOT_SPOT_NOT_KNOWN] if self.needs_hot_spot else []


def _largest_multiple(is_clear: Callable[[float], bool]) -> float | None:
    """Bisect for the largest multiple of the planned load that gets the all-clear, in hundredths.

    Return None if not even a hundredth of the plan does.
    """
    hundredths = range(100, 100 * LARGEST_MULTIPLE + 1) if is_clear(1.0) else range(1, 100)
    cleared = bisect.bisect(hundredths, False, key=lambda percent: not is_clear(percent / 100))
    return hundredths[cleared - 1] / 100 if cleared else None


def _limit_times(
    limit_celsius: float, last_celsius: float, times: Sequence[datetime], forecast: Forecast
) -> LimitTimes:
    """Return when a temperature's forecast, and the top of its interval, first reach a limit."""

    def first_reached(celsius: FloatArray) -> datetime | None:
        """Return the first time at which these temperatures reach the limit, or None."""
        reached = celsius >= limit_celsius
        return times[int(reached.argmax())] if reached.any() else None

    return LimitTimes(
        celsius=limit_celsius,
        already_reached=bool(last_celsius >= limit_celsius),
        forecast_time=first_reached(forecast.value),
        band_time=first_reached(forecast.high),
    )
