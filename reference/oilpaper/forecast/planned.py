"""A forecast of oil temperature under a load and an ambient that are known in advance."""

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.forecast.filters import held, usual_cycle
from oilpaper.forecast.forecaster import Forecaster
from oilpaper.forecast.response import Drivers, Response, fit_response

_STANDARD_AIR = Response(1.0, 8.0, 0.8, lag_minutes=150, delay_steps=0, weights=(0, 1, 0))


def fitted_response(oil_celsius: FloatArray, drivers: Drivers) -> Response:
    """Fit the thermal equation to a log, or raise `ValueError` if too little of it has drivers."""
    if (response := fit_response(oil_celsius, drivers)) is None:
        raise ValueError("too few samples have both a temperature and the drivers")
    return response


class PlannedForecaster:
    """The fitted thermal equation, plus our own forecast of what that equation leaves over.

    It is for loads like those of the log. `CoolingLaws` says what a higher load would add.

    Args:
        oil_celsius: The log, on even steps, with NaN in gaps.
        drivers: Load and ambient over the log, and on through the steps to forecast. One
            that is NaN in all those steps is not taken as known, in the backtest either.
        response: The thermal equation. By default, it is fitted to the whole log.

    >>> from oilpaper.thermal import iec_temperatures
    >>> load = np.r_[np.random.default_rng(0).uniform(0.3, 0.6, 500), np.full(12, 0.6)]
    >>> oil = iec_temperatures(load, 20, step_minutes=60).top_oil_celsius
    >>> model = PlannedForecaster(oil[:500], Drivers(load, None, step_minutes=60))
    >>> round(oil[-1]), round(model.walk(499, 12)[-1])
    (43, 43)
    """

    def __init__(
        self, oil_celsius: FloatArray, drivers: Drivers, response: Response | None = None
    ) -> None:
        self.oil, self.drivers = oil_celsius, drivers
        self.response = response = response or fitted_response(oil_celsius, drivers)
        # A driver with no plan has helped the fit, but its future is not known.
        planned = [
            x is not None and not np.isnan(x[oil_celsius.size :]).all()
            for x in (drivers.load, drivers.ambient_celsius, drivers.ambient_celsius)
        ]
        self.explained: FloatArray = response.terms(drivers) @ np.multiply(
            response.weights, planned
        )
        """What the equation gives, over the log and the plan."""
        self._rest = oil_celsius - self.explained[: oil_celsius.size]
        self._forecaster = Forecaster(self._rest, steps_per_day=1440 / drivers.step_minutes)

    def walk(self, first: int, horizon: int) -> FloatArray:
        """As `Forecaster.walk`, given the true drivers up to each forecast's time."""
        return self._forecaster.walk(first, horizon) + self.explained[horizon:][: self.oil.size]

    def shape(self) -> FloatArray:
        """The course to expect through the plan, up to a slowly changing offset."""
        future = self.explained[self.oil.size :]
        return future + usual_cycle(self._rest, self._forecaster.steps_per_day, future.size)

    def ambient_doubt(self) -> FloatArray:
        """For each step of the plan, how far the effect of an unusual ambient may be off, in K.

        This is how far the fit and the standard part over a planned change from the last day's air.
        By the standard the oil follows the air one for one, hours later. The fit's share includes
        the sun and any load that was not logged, which a heat wave need not bring.
        """
        ambient, size = self.drivers.ambient_celsius, self.oil.size
        none = np.zeros(self.explained.size - size)
        if ambient is None or np.isnan(ambient[size:]).all():
            return none
        day = min(max(round(1440 / self.drivers.step_minutes), 1), size - 1)
        ambient = held(ambient)
        daily = np.abs(ambient[day:size] - ambient[: size - day])
        if np.isnan(daily).all():
            return none
        change = ambient[size:] - np.resize(ambient[size - day : size], ambient.size - size)
        usual = np.nanmedian(daily)  # The backtest has met that much.
        unusual = np.r_[np.zeros(size), np.nan_to_num(change - change.clip(-usual, usual))]
        air = Drivers(None, unusual, self.drivers.step_minutes)
        return np.abs(self.response.celsius(air) - _STANDARD_AIR.celsius(air))[size:]
