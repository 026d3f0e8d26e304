"""How the oil follows load and ambient: the top-oil equation of IEC 60076-7, fitted to a log.

It takes the cooling as it was on average, so it holds for loads like those that were logged.
`oilpaper.forecast.cooling` reaches beyond them.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.filters import filled, relax, running_mean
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
        """The load and the ambient, leaving out either that was not logged."""
        return [values for values in (self.load, self.ambient_celsius) if values is not None]

    def over(self, steps: slice) -> "Drivers":
        """Return the drivers of these steps alone."""
        load, ambient, stage = (
            None if values is None else values[steps]
            for values in (self.load, self.ambient_celsius, self.stage)
        )
        return Drivers(load, ambient, self.step_minutes, stage)


@dataclass(frozen=True)
class Response:
    """One fitted equation. It gives the oil temperature up to a slowly changing offset."""

    reference_load: float
    loss_ratio: float
    oil_exponent: float
    lag_minutes: float
    delay_steps: float
    weights: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Of the rise at the reference load, in K; of the lagged ambient; and of the ambient itself,
    which stands for the sun, since that heats the tank and the air at once."""
    rise_error_k: float = np.inf
    """The standard error of the first weight."""
    misfit: float = np.inf

    @property
    def shows_load(self) -> bool:
        """Whether the log shows beyond noise that load heats the oil."""
        return self.weights[0] > 3 * self.rise_error_k

    def terms(self, drivers: Drivers) -> FloatArray:
        """Return the three series that the weights multiply, as [steps, 3]."""
        terms = np.zeros((drivers.known[0].size, 3))
        gain = -np.expm1(-drivers.step_minutes / self.lag_minutes)
        if drivers.load is not None:
            load = filled(drivers.load) / self.reference_load
            rise = top_oil_rise(load, self.loss_ratio, self.oil_exponent)
            terms[:, 0] = relax(delayed(rise, self.delay_steps), gain)
        if drivers.ambient_celsius is not None:
            terms[:, 2] = filled(drivers.ambient_celsius)
            terms[:, 1] = relax(terms[:, 2], gain)
        return terms

    def celsius(self, drivers: Drivers) -> FloatArray:
        """Return the oil temperature that the drivers explain, up to a slowly changing offset."""
        return self.terms(drivers) @ self.weights


def delayed(values: FloatArray, steps: float) -> FloatArray:
    """Delay values by up to one step, interpolating down the first axis."""
    return values + steps * (np.concatenate([values[:1], values[:-1]]) - values)


def daily_waves(steps: IntArray, step_minutes: float, harmonics: int) -> FloatArray:
    """Return at each step the sines, and then the cosines, of the day's first harmonics."""
    angles = 2 * np.pi * np.outer(steps * step_minutes / 1440, range(1, harmonics + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])


def fit_response(oil_celsius: FloatArray, drivers: Drivers) -> Response | None:
    """Fit the top-oil equation to a log, or return None if too few steps have all the drivers.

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
        values = np.where(known[:, None], values, np.nan)
        return (values - running_mean(values, memory))[known]

    target = changes(oil[:, None])[:, 0]

    def fit(shape: tuple[float, float], lag: float, delay: float) -> Response:
        terms = changes(Response(reference, *shape, lag, delay).terms(drivers))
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
        return Response(reference, *shape, lag, delay, (rise, lagged, direct), error, misfit)

    def misfit(response: Response) -> float:
        return response.misfit

    timings = itertools.product(_LAG_MINUTES, _DELAYS[: 1 if load is None else None])
    rough = min((fit(_SHAPES[0], *timing) for timing in timings), key=misfit)
    lags = rough.lag_minutes * np.geomspace(0.8, 1.25, 7)
    usual = min((fit(_SHAPES[0], lag, rough.delay_steps) for lag in lags.tolist()), key=misfit)
    shapes = _SHAPES[1 : 1 if load is None else None]
    others = (fit(shape, usual.lag_minutes, usual.delay_steps) for shape in shapes)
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
