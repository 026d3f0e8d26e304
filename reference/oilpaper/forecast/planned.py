"""Forecasts oil temperature under a load and an ambient that are known in advance.

The top-oil equation of IEC 60076-7 is fitted to a log, and `oilpaper.forecast.forecaster` forecasts
what that equation leaves over. The equation's inputs, the load and the ambient, are called drivers.
It takes the cooling as it was on average, so it holds for loads like those that were logged.
`oilpaper.forecast.cooling` reaches beyond them.
"""

import itertools
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from oilpaper.arrays import FloatArray, IntArray
from oilpaper.filters import filled, first_order_lag, forward_filled, running_mean, usual_cycle
from oilpaper.forecast.forecaster import Forecaster
from oilpaper.thermal import top_oil_rise

# The loss ratio at the reference load, and the oil exponent. The first is usual, and stands unless
# another fits better by a clear margin.
_SHAPES = ((3.0, 0.8), (12.0, 0.8), (6.0, 0.8), (1.5, 0.8), (0.6, 0.8), (1.0, 1.0), (4.0, 1.0))
_CLEAR_MARGIN = 0.97
_LAG_MINUTES = (25, 50, 80, 125, 200, 320, 500)
_DELAYS = (0.0, 0.5, 1.0)
"""In steps. A logged load may be that of the step before its row, around it or after it."""
_MOST_SAMPLES = 12_000
_WEATHER_HOURS = 4
_HARMONICS = 4


@dataclass(frozen=True)
class Drivers:
    """What heats the oil, on even steps, with NaN in gaps. One that is not known is None."""

    load: FloatArray | None
    """Current or apparent power, in any unit."""
    ambient_celsius: FloatArray | None
    step_minutes: float
    stage: FloatArray | None = None
    """The stage of cooling, which is higher the more fans and pumps are running."""

    @property
    def known(self) -> list[FloatArray]:
        """Return the load and the ambient, leaving out either that was not logged."""
        return [values for values in (self.load, self.ambient_celsius) if values is not None]

    def over(self, steps: slice) -> "Drivers":
        """Return the load, ambient and stage of cooling of these steps alone."""
        load, ambient, stage = (
            None if values is None else values[steps]
            for values in (self.load, self.ambient_celsius, self.stage)
        )
        return Drivers(load, ambient, self.step_minutes, stage)


@dataclass(frozen=True)
class TopOilResponse:
    """A fitted top-oil equation, which gives the oil temperature up to a slowly changing offset."""

    reference_load: float
    """A high load of the log, which stands in for the rating."""
    loss_ratio: float
    oil_exponent: float
    lag_minutes: float
    delay_steps: float
    """How far a row's load lies before its temperature, from 0 to 1."""
    weights: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Of the rise at the reference load, in K; of the lagged ambient; and of the ambient itself,
    which stands for the sun, since that heats the tank and the air at once."""
    rise_error_k: float = np.inf
    """The standard error of the first weight."""
    misfit: float = np.inf
    """The mean squared residual of the fit, in K²."""

    @property
    def shows_load(self) -> bool:
        """Tell whether the fitted effect of the load on the oil is over three standard errors."""
        return self.weights[0] > 3 * self.rise_error_k

    def terms(self, drivers: Drivers) -> FloatArray:
        """Return the load's lagged heating, the lagged ambient and the ambient, as [steps, 3].

        The `weights` turn them into a temperature. A driver that is not known gives zeros.
        """
        terms = np.zeros((drivers.known[0].size, 3))
        gain = -np.expm1(-drivers.step_minutes / self.lag_minutes)
        if drivers.load is not None:
            load = filled(drivers.load) / self.reference_load
            rise = top_oil_rise(load, self.loss_ratio, self.oil_exponent)
            terms[:, 0] = first_order_lag(delayed(rise, self.delay_steps), gain)
        if drivers.ambient_celsius is not None:
            terms[:, 2] = filled(drivers.ambient_celsius)
            terms[:, 1] = first_order_lag(terms[:, 2], gain)
        return terms

    def celsius(self, drivers: Drivers) -> FloatArray:
        """Return the oil temperature that load and ambient explain, up to a slow offset."""
        return self.terms(drivers) @ self.weights


def delayed(values: FloatArray, steps: float) -> FloatArray:
    """Delay a series by a fraction of one step, interpolating down the first axis."""
    return values + steps * (np.concatenate([values[:1], values[:-1]]) - values)


def daily_waves(steps: IntArray, step_minutes: float, harmonics: int) -> FloatArray:
    """Return at each step the sines, and then the cosines, of the day's first harmonics."""
    angles = 2 * np.pi * np.outer(steps * step_minutes / 1440, range(1, harmonics + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])


def fit_response(oil_celsius: FloatArray, drivers: Drivers) -> TopOilResponse | None:
    """Fit the top-oil equation to a log, or return None if too few steps have load and ambient.

    Only the drivers that were logged are needed, but there must be one.

    The drivers may go on past the temperatures. Only changes within a few hours are fitted, beside
    a fixed daily cycle, so that weather and sun that nobody logged are not put down to the load.
    """
    recent = slice(max(oil_celsius.size - _MOST_SAMPLES, 0), oil_celsius.size)
    drivers, oil = drivers.over(recent), oil_celsius[recent]
    load, known = drivers.load, ~np.isnan(sum(drivers.known, oil))
    if not drivers.known or known.sum() < 8 * _HARMONICS:
        return None
    reference = 1.0 if load is None else float(np.quantile(load[known], 0.95)) or 1.0
    memory = max(_WEATHER_HOURS * 60 / drivers.step_minutes, 4)
    waves = daily_waves(np.flatnonzero(known), drivers.step_minutes, _HARMONICS)
    # The penalty leaves to the load a cycle that either could explain.
    cycle = np.linalg.solve(waves.T @ waves + 1e-3 * len(waves) * np.eye(waves.shape[1]), waves.T)

    def changes(values: FloatArray) -> FloatArray:
        """Return each column less its mean over the last few hours, at the fully logged steps."""
        values = np.where(known[:, None], values, np.nan)
        return (values - running_mean(values, memory))[known]

    target = changes(oil[:, None])[:, 0]

    def fit(shape: tuple[float, float], lag: float, delay: float) -> TopOilResponse:
        """Fit the three weights for one loss ratio and exponent, lag in minutes and delay."""
        terms = changes(TopOilResponse(reference, *shape, lag, delay).terms(drivers))
        beyond_cycle = terms - waves @ (cycle @ terms)
        gram, moment = beyond_cycle.T @ terms + 1e-9 * np.eye(3), beyond_cycle.T @ target
        weights = _nonnegative(gram, moment)
        residual = target - terms @ weights
        residual -= waves @ (cycle @ residual)
        misfit = float(np.mean(residual**2))
        # Neighbouring residuals are alike, so they count as fewer.
        alike = np.clip(residual[1:] @ residual[:-1] / (residual @ residual + 1e-300), 0, 0.99)
        error = np.sqrt(misfit * np.linalg.inv(gram)[0, 0] * (1 + alike) / (1 - alike))
        rise, lagged, direct = weights.tolist()
        return TopOilResponse(reference, *shape, lag, delay, (rise, lagged, direct), error, misfit)

    # With no load, its delay and the shape of its effect make no difference.
    delays, other_shapes = (_DELAYS[:1], ()) if load is None else (_DELAYS, _SHAPES[1:])
    misfit = attrgetter("misfit")
    timings = itertools.product(_LAG_MINUTES, delays)
    rough = min((fit(_SHAPES[0], *timing) for timing in timings), key=misfit)
    lags = rough.lag_minutes * np.geomspace(0.8, 1.25, 7)
    usual = min((fit(_SHAPES[0], lag, rough.delay_steps) for lag in lags.tolist()), key=misfit)
    others = (fit(shape, usual.lag_minutes, usual.delay_steps) for shape in other_shapes)
    other = min(others, key=misfit, default=usual)
    return other if other.misfit < _CLEAR_MARGIN * usual.misfit else usual


def _nonnegative(gram: FloatArray, moment: FloatArray) -> FloatArray:
    """Solve least squares for three weights, none negative, by trying each subset of them."""
    best = np.zeros(3)
    for subset in itertools.product((False, True), repeat=3):
        weights, free = np.zeros(3), np.flatnonzero(subset)
        weights[free] = np.linalg.solve(gram[np.ix_(free, free)], moment[free])
        if weights.min() >= 0 and weights @ moment > best @ moment:
            best = weights
    return best


_STANDARD_AIR = TopOilResponse(1.0, 8.0, 0.8, lag_minutes=150, delay_steps=0, weights=(0, 1, 0))


def fit_response_or_raise(oil_celsius: FloatArray, drivers: Drivers) -> TopOilResponse:
    """Fit the top-oil equation to a log, or raise `ValueError` if too few steps allow it."""
    if (response := fit_response(oil_celsius, drivers)) is None:
        raise ValueError("too few samples have both a temperature and the drivers")
    return response


class PlannedForecaster:
    """Forecasts the oil as the fitted top-oil equation plus a forecast of what it leaves over.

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
        self, oil_celsius: FloatArray, drivers: Drivers, response: TopOilResponse | None = None
    ) -> None:
        """Split the oil into what the planned drivers explain and the rest, which is forecast."""
        self.oil, self.drivers = oil_celsius, drivers
        self.response = response = response or fit_response_or_raise(oil_celsius, drivers)
        # A driver with no plan has helped the fit, but its future is not known.
        has_load, has_ambient = (
            values is not None and not np.isnan(values[oil_celsius.size :]).all()
            for values in (drivers.load, drivers.ambient_celsius)
        )
        weights = np.where([has_load, has_ambient, has_ambient], response.weights, 0.0)
        self.explained: FloatArray = response.terms(drivers) @ weights
        """What the equation gives, over the log and the plan."""
        self._unexplained = oil_celsius - self.explained[: oil_celsius.size]
        self._forecaster = Forecaster(self._unexplained, steps_per_day=1440 / drivers.step_minutes)

    def walk(self, first: int, horizon: int) -> FloatArray:
        """Forecast the oil in °C `horizon` steps ahead from every sample, given the true drivers.

        Accuracy is full from the sample `first` on.
        """
        return self._forecaster.walk(first, horizon) + self.explained[horizon:][: self.oil.size]

    def expected_course(self) -> FloatArray:
        """Return the oil's expected course through the plan, in K, up to a slow offset.

        It is the equation's output plus the usual daily cycle of what the equation leaves over.
        """
        future = self.explained[self.oil.size :]
        return future + usual_cycle(self._unexplained, self._forecaster.steps_per_day, future.size)

    def ambient_error_k(self) -> FloatArray:
        """Return for each step of the plan how far the effect of unusual air may be off, in K.

        This is how far the fit and IEC 60076-7 disagree on a planned change from the last day's
        air. By the standard the oil follows the air one for one, hours later. The fit's share
        includes the sun and any load that was not logged, which a heat wave need not bring.
        """
        ambient, size = self.drivers.ambient_celsius, self.oil.size
        no_error = np.zeros(self.explained.size - size)
        if ambient is None or np.isnan(ambient[size:]).all():
            return no_error
        day = min(max(round(1440 / self.drivers.step_minutes), 1), size - 1)
        ambient = forward_filled(ambient)
        daily = np.abs(ambient[day:size] - ambient[: size - day])
        if np.isnan(daily).all():
            return no_error
        change = ambient[size:] - np.resize(ambient[size - day : size], ambient.size - size)
        usual = np.nanmedian(daily)  # The backtest has met that much.
        unusual = np.r_[np.zeros(size), np.nan_to_num(change - change.clip(-usual, usual))]
        air = Drivers(None, unusual, self.drivers.step_minutes)
        return np.abs(self.response.celsius(air) - _STANDARD_AIR.celsius(air))[size:]
