"""The trials of the physical forecaster."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.trials.trial import Arrays
from oilpaper.dielectric import Debye, fit_relaxation, simulate
from oilpaper.metrics import rmse

SETTLED_TIME_CONSTANTS = 5


def forecast(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """The future current of one record, and its steady current with an interval."""
    fit = fit_relaxation(arrays["time"], arrays["current"])
    return {"forecast": fit.current(arrays["future_time"]), "dc": np.array(fit.dc_current)}


def survey(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Errors on many simulated curves, whose forecasts would be too bulky to keep.

    A `measured_s` of None measures each Debye curve for five of its slowest time constants.
    """
    rows = []
    for family, seed, drift in settings["curves"]:
        test = simulate(family, seed=seed, drift=drift)
        specimen, measured = test.specimen, settings["measured_s"]
        if measured is None and isinstance(specimen.response, Debye):
            measured = SETTLED_TIME_CONSTANTS * max(specimen.response.time_constants_s)
        time, current = test.measure(measured)
        future = time[-1] + np.arange(1, settings["horizon"] + 1)
        truth, fit = specimen.polarization_current(future), fit_relaxation(time, current)
        estimate = fit.conductivity(specimen.capacitance_f, specimen.voltage_v)
        errors = rmse(truth, fit.current(future)), rmse(truth, np.full_like(truth, current[-1]))
        rows.append([*errors, *np.divide(estimate, specimen.conductivity_s_per_m)])
    return dict(zip(("rmse", "hold_rmse", "value", "low", "high"), np.array(rows).T, strict=True))
