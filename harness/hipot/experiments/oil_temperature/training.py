"""Task: trains the network of one component, and forecasts with it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.trials.trial import Arrays
from oilpaper.networks import fit


def train(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """For each array beside `windows` and `targets`, a rollout of [ends, steps] from its rows."""
    given = {name: array.astype(np.float64) for name, array in arrays.items()}
    windows, targets = given.pop("windows"), given.pop("targets")
    centre, spread = targets.mean(), targets.std() or 1.0
    network = fit(
        windows=(windows - centre) / spread,
        targets=(targets - centre) / spread,
        **settings["fit"],
    )
    forecasts = {
        protocol: centre + spread * network.rollout((inputs - centre) / spread, settings["steps"])
        for protocol, inputs in given.items()
    }
    if not all(np.isfinite(forecast).all() for forecast in forecasts.values()):
        raise FloatingPointError("training diverged; try a lower learning_rate")
    return {protocol: forecast.astype(np.float32) for protocol, forecast in forecasts.items()}
