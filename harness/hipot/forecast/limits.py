"""Whether a forecast keeps the oil and the hot spot under their limits, and up to what load."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pydantic import Field, computed_field

from hipot.errors import InputError
from hipot.forecast import loading, wording
from hipot.forecast.alarms import Watch
from hipot.forecast.findings import Doubt, LogDoubt
from hipot.forecast.hot_spot import HotSpot
from hipot.forecast.log import Log
from hipot.records import Record
from hipot.tables.columns import COLDEST_CELSIUS, HOTTEST_CELSIUS
from oilpaper.arrays import FloatArray
from oilpaper.forecast.forecaster import Forecast

OIL_LIMIT_CELSIUS, HOT_SPOT_LIMIT_CELSIUS = 105.0, 120.0
"""Those of IEC 60076-7 for normal cyclic loading."""
LARGEST_MULTIPLE = 10
"""Of the plan, in the search for the largest load."""


@dataclass(frozen=True)
class Prospect:
    """The forecasts under one multiple of the plan."""

    oil: Forecast
    hot_spot: Forecast | None
    doubts: list[Doubt]
    """Reasons in the plan to give no all-clear."""


class LimitTimes(Record):
    """When a forecast, and the top of its interval, first reach a limit; None if they do not."""

    celsius: float
    already_reached: bool
    """By the last reading. One of the oil counts even if it is not believed, as it may be real."""
    forecast_time: datetime | None
    band_time: datetime | None

    @property
    def is_reached(self) -> bool:
        return self.already_reached or self.band_time is not None


class Crossing(LimitTimes):
    """The oil's limit, with the hot spot's and the answer for both."""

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
        """The `reasons`, each as a sentence."""
        return [wording.doubt_text(reason) for reason in self.reasons]


@dataclass(frozen=True)
class Limits:
    """The temperatures that an all-clear must stay under."""

    oil_celsius: float
    hot_spot_celsius: float
    needs_hot_spot: bool
    """The user asked about the hot spot, so the oil alone cannot be cleared."""

    @classmethod
    def given(cls, oil_celsius: float | None, hot_spot_celsius: float | None) -> "Limits | None":
        """The limits that the user gave, with the standard's for the other. None with neither."""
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

    def crossing(
        self,
        log: Log,
        times: Sequence[datetime],
        watch: Watch,
        hot_spot: HotSpot | None,
        prospect: Callable[[float], Prospect],
    ) -> Crossing:
        """Set the forecasts against the limits. `prospect` gives those of any multiple."""
        doubts = [*watch.doubts(), *self._hot_spot_doubts(hot_spot)]
        last_oil = max(log.celsius[~np.isnan(log.celsius)][-1], log.last_celsius)

        def reached(forecasts: Prospect) -> tuple[LimitTimes, LimitTimes | None]:
            oil = _limit_times(self.oil_celsius, last_oil, times, forecasts.oil)
            if hot_spot is None or forecasts.hot_spot is None:
                return oil, None
            last = hot_spot.last_celsius
            return oil, _limit_times(self.hot_spot_celsius, last, times, forecasts.hot_spot)

        def is_clear(forecasts: Prospect) -> bool:
            limits = filter(None, reached(forecasts))
            return not (doubts or forecasts.doubts or any(limit.is_reached for limit in limits))

        planned, largest_load = prospect(1.0), None
        if loading.planned_columns(log) and not doubts:
            hundredths = (
                range(100, 100 * LARGEST_MULTIPLE + 1) if is_clear(planned) else range(1, 100)
            )
            place = bisect.bisect(hundredths, False, key=lambda n: not is_clear(prospect(n / 100)))
            largest_load = hundredths[place - 1] / 100 if place else None
        oil_times, hot_spot_times = reached(planned)
        return Crossing(
            **dict(oil_times),
            trend_time=watch.trend_time(self.oil_celsius, times, planned.oil.value),
            hot_spot=hot_spot_times,
            all_clear=is_clear(planned),
            reasons=[*doubts, *planned.doubts],
            largest_load=largest_load,
        )

    def _hot_spot_doubts(self, hot_spot: HotSpot | None) -> list[Doubt]:
        if hot_spot is not None:
            return hot_spot.doubts
        return [LogDoubt.HOT_SPOT_NOT_KNOWN] if self.needs_hot_spot else []


def _limit_times(
    limit_celsius: float, last_celsius: float, times: Sequence[datetime], forecast: Forecast
) -> LimitTimes:
    def first(celsius: FloatArray) -> datetime | None:
        reached = celsius >= limit_celsius
        return times[int(reached.argmax())] if reached.any() else None

    return LimitTimes(
        celsius=limit_celsius,
        already_reached=bool(last_celsius >= limit_celsius),
        forecast_time=first(forecast.value),
        band_time=first(forecast.high),
    )
