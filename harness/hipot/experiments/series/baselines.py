"""Methods that read a series itself, and not windows of it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hipot.experiments.families.base import FAMILIES, Family
from hipot.trials.trial import Arrays
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.baselines import autoregression

_MOST_LAGS = 96


@dataclass(frozen=True)
class Readings:
    """A whole series. The look-ahead test holds a method to what precedes each origin."""

    values: FloatArray
    """Rows by columns: the targets, then all others."""
    targets: int
    known: int
    """The rows before the end of the training span."""
    steps_per_day: int
    extras: Arrays
    """Whatever else the source gave with the curve."""


class Forecaster(Family):
    """It is given raw readings, whatever the experiment's `prepare`."""

    tasks: ClassVar[tuple[str, ...]] = ("series",)
    baseline: ClassVar[bool] = True

    def history(self, steps_per_day: int, horizon: int) -> int:
        """The rows that it needs before its first origin."""
        return 1

    def forecast(self, readings: Readings, origins: IntArray, leads: IntArray) -> Arrays:
        """`value` as [origins, leads, targets]. An origin is the first row that is not known.

        Other arrays of that shape, such as `low` and `high`, reach metrics as `outputs`, and
        arrays of other shapes as `facts`.
        """
        raise NotImplementedError


@FAMILIES.register("repeat-last-value")
class RepeatLast(Forecaster):
    """The last value known."""

    fitted: ClassVar[bool] = False

    def forecast(self, readings: Readings, origins: IntArray, leads: IntArray) -> Arrays:
        last = readings.values[origins - 1, None, : readings.targets]
        return {"value": np.broadcast_to(last, (len(origins), len(leads), readings.targets))}


@FAMILIES.register("same-time-yesterday")
class SameTimeYesterday(Forecaster):
    """The latest value known at the same time of day."""

    fitted: ClassVar[bool] = False

    def history(self, steps_per_day: int, horizon: int) -> int:
        return steps_per_day

    def forecast(self, readings: Readings, origins: IntArray, leads: IntArray) -> Arrays:
        back = readings.steps_per_day - (leads - 1) % readings.steps_per_day
        return {"value": readings.values[origins[:, None] - back, : readings.targets]}


class _LeadByLead(Forecaster):
    def history(self, steps_per_day: int, horizon: int) -> int:
        return 2 * (min(steps_per_day, _MOST_LAGS) + horizon)

    def at_lead(self, readings: Readings, target: int, start: int, lead: int) -> Arrays:
        """Forecasts of the target's rows from `start` on."""
        raise NotImplementedError

    def forecast(self, readings: Readings, origins: IntArray, leads: IntArray) -> Arrays:
        found: dict[str, FloatArray] = {}
        shape = (len(origins), len(leads), readings.targets)
        for index, target in np.ndindex(shape[1:]):
            lead, first = int(leads[index]), int(origins[0])
            for name, values in self.at_lead(readings, target, first + lead - 1, lead).items():
                found.setdefault(name, np.empty(shape))[:, index, target] = values[origins - first]
        return found


@FAMILIES.register("autoregression")
class Autoregression(_LeadByLead):
    """Least squares on a day of lags, at most 96, fitted directly for each lead."""

    def at_lead(self, readings: Readings, target: int, start: int, lead: int) -> Arrays:
        lags = min(readings.steps_per_day, _MOST_LAGS)
        return {"value": autoregression(readings.values[:, target], start, horizon=lead, lags=lags)}


@FAMILIES.register("adaptive")
class Adaptive(_LeadByLead):
    """The default of `hipot forecast`. It also reads the other columns, and keeps learning."""

    def at_lead(self, readings: Readings, target: int, start: int, lead: int) -> Arrays:
        from oilpaper.forecast.forecaster import backtest

        series, loads = readings.values[:, target], np.delete(readings.values, target, axis=1)
        day = readings.steps_per_day
        return backtest(series, start, horizon=lead, steps_per_day=day, loads=loads)._asdict()


@FAMILIES.register("physical")
class Relaxation(Forecaster):
    """The default of `hipot pdc`, fitted once to the training span. A row is one second."""

    def history(self, steps_per_day: int, horizon: int) -> int:
        from oilpaper.dielectric.forecaster import MIN_SAMPLES

        return MIN_SAMPLES

    def forecast(self, readings: Readings, origins: IntArray, leads: IntArray) -> Arrays:
        from oilpaper.dielectric import fit_relaxation

        extras = readings.extras
        seconds = extras.get("first_second", 1.0) + np.arange(len(readings.values))
        # Rows that were interpolated from a trace would pass for readings without noise.
        time, current = extras.get("samples", (seconds, readings.values[:, 0]))
        known = time <= seconds[min(readings.known, origins[0]) - 1] + 1e-6
        fit = fit_relaxation(time[known], current[known])
        ahead = seconds[0] + origins[:, None] + leads - 1
        value = fit.current(ahead.ravel()).reshape(*ahead.shape, 1)
        return {"value": value, "steady_current": np.array(fit.dc_current)}
