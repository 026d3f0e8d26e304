"""A forecast of oil temperature under a load and an ambient that are known in advance."""

from dataclasses import replace

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.forecast.filters import held, usual_cycle
from oilpaper.forecast.forecaster import Forecaster
from oilpaper.forecast.response import Drivers, Response, fit_responses

_SHORT_DAYS = 14
_STANDARD_AIR = Response(1.0, 8.0, 0.8, lag_minutes=150, delay_steps=0, weights=(0, 1, 0))
_FORM_ERROR = 0.1
"""The share of a load's effect by which a real transformer may depart from the equation."""


class PlannedForecaster:
    """The fitted thermal equation, plus our own forecast of what that equation leaves over.

    Args:
        oil_celsius: The log, on even steps, with NaN in gaps.
        drivers: Load and ambient over the log, and on through the steps to forecast. One
            that is NaN in all those steps is not taken as known, in the backtest either.
        fitted: How many samples, from the first, the equation is fitted to. By default, all.

    >>> from oilpaper.thermal import iec_temperatures
    >>> load = np.r_[np.random.default_rng(0).uniform(0.3, 0.6, 500), np.full(12, 1.0)]
    >>> oil = iec_temperatures(load, 20, step_minutes=60).top_oil_celsius
    >>> model = PlannedForecaster(oil[:500], Drivers(load, None, step_minutes=60))
    >>> round(oil[-1]), round(model.walk(499, 12)[-1])
    (65, 65)
    """

    def __init__(
        self, oil_celsius: FloatArray, drivers: Drivers, fitted: int | None = None
    ) -> None:
        self.oil, self.drivers = oil_celsius, drivers
        self.responses = fit_responses(oil_celsius[:fitted], drivers)
        if not self.responses:
            raise ValueError("too few samples have both a temperature and the drivers")
        # A driver with no plan has helped the fit, but its future is not known.
        planned = [
            x is not None and not np.isnan(x[oil_celsius.size :]).all()
            for x in (drivers.load, drivers.ambient_celsius, drivers.ambient_celsius)
        ]
        best = self.responses[0]
        self.explained: FloatArray = best.terms(drivers) @ np.multiply(best.weights, planned)
        """What the equation gives, over the log and the plan."""
        self._rest = oil_celsius - self.explained[: oil_celsius.size]
        self._forecaster = Forecaster(self._rest, steps_per_day=1440 / drivers.step_minutes)
        if not best.shows_load:
            self.explained += self._by_the_standard(1.0)

    def walk(self, first: int, horizon: int) -> FloatArray:
        """As `Forecaster.walk`, given the true drivers up to each forecast's time."""
        return self._forecaster.walk(first, horizon) + self.explained[horizon:][: self.oil.size]

    def shape(self) -> FloatArray:
        """The course to expect through the plan, up to a slowly changing offset."""
        future = self.explained[self.oil.size :]
        return future + usual_cycle(self._rest, self._forecaster.steps_per_day, future.size)

    def doubt(self, deviations: float) -> FloatArray:
        """For each step of the plan, how far the effect of an unusual load may be off, in K.

        A backtest cannot show this, since it has only usual loads. It is the fit's error, in so
        many standard `deviations`, and the spread between shapes that fit about as well.
        """
        best, size = self.responses[0], self.oil.size
        usual = self._capped(0.95)
        effects = [r.celsius(self.drivers) - r.celsius(usual) for r in self.responses]
        per_kelvin = np.abs(best.terms(self.drivers) - best.terms(usual))[:, 0]
        error = np.hypot(deviations * best.rise_error_k * per_kelvin, _FORM_ERROR * effects[0])
        rivals = [
            np.abs(effect - effects[0])
            for effect, rival in zip(effects, self.responses, strict=True)
            if rival.misfit <= 1.2 * best.misfit
        ]
        if size * self.drivers.step_minutes < _SHORT_DAYS * 1440:
            # A few days cannot tell load from weather, however small the fit's error looks.
            rivals.append(np.broadcast_to(self._by_the_standard(0.95), error.shape))
        return np.asarray(error + np.max(rivals, axis=0) + self._ambient_doubt())[size:]

    def _ambient_doubt(self) -> FloatArray | float:
        """How far the fit and the standard part over a planned change from the last day's air.

        By the standard the oil follows the air one for one, hours later. The fit's share includes
        the sun and any load that was not logged, which a heat wave need not bring.
        """
        ambient, size = self.drivers.ambient_celsius, self.oil.size
        if ambient is None or np.isnan(ambient[size:]).all():
            return 0.0
        day = min(max(round(1440 / self.drivers.step_minutes), 1), size - 1)
        ambient = held(ambient)
        daily = np.abs(ambient[day:size] - ambient[: size - day])
        if np.isnan(daily).all():
            return 0.0
        change = ambient[size:] - np.resize(ambient[size - day : size], ambient.size - size)
        usual = np.nanmedian(daily)  # The backtest has met that much.
        unusual = np.r_[np.zeros(size), np.nan_to_num(change - change.clip(-usual, usual))]
        air = Drivers(None, unusual, self.drivers.step_minutes)
        return np.abs(self.responses[0].celsius(air) - _STANDARD_AIR.celsius(air))

    def _capped(self, quantile: float) -> Drivers:
        """The drivers, with the plan's load held down to that quantile of the log's."""
        if (load := self.drivers.load) is None:
            return self.drivers
        past, future = np.split(load, [self.oil.size])
        future = np.minimum(future, np.nanquantile(past, quantile))
        return replace(self.drivers, load=np.r_[past, future])

    def _by_the_standard(self, quantile: float) -> FloatArray | float:
        """How much more than in the fit a load above that quantile of the log's heats the oil.

        The standard puts the whole of the oil's mean rise over ambient down to losses.
        """
        ambient, best, size = self.drivers.ambient_celsius, self.responses[0], self.oil.size
        if ambient is None or self.drivers.load is None:
            return 0.0
        standard = Response(best.reference_load, 8.0, 0.8, best.lag_minutes, best.delay_steps)
        losses = standard.terms(self.drivers)[:, 0]
        rise = np.nanmean(self.oil - ambient[:size]) / losses[:size].mean()
        excess = losses - standard.terms(self._capped(quantile))[:, 0]
        return np.asarray(max(rise - best.weights[0], 0) * excess)
