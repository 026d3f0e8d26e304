"""The physical model of a polarization current, as a method for a series."""

import numpy as np

from hipot.experiments.families.base import FAMILIES
from hipot.experiments.series.baselines import Forecaster, Readings
from hipot.trials.trial import Arrays
from oilpaper.arrays import IntArray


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
