"""The trial that fits XGBoost to the same windows as the networks get."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hipot.experiments.polarization.windows import Examples
from hipot.trials.trial import Arrays

_KNOTS = 14
"""Each output needs trees of its own, so a whole horizon is interpolated between this many."""


def forecast(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    from xgboost import XGBRegressor

    examples = Examples.of(arrays["record"], settings)
    windows, targets = examples.training
    steps, lookback = np.arange(settings["horizon"]), settings["lookback"]
    knots = np.unique(np.linspace(0, targets.shape[1] - 1, _KNOTS).round().astype(int))
    model = XGBRegressor(n_jobs=1, random_state=settings["seed"], **settings["parameters"])
    predict = model.fit(windows, targets[:, knots]).get_booster().inplace_predict
    scaled = {}
    if "all-at-once" in settings["ways"]:
        scaled["all-at-once"] = np.interp(steps, knots, predict(examples.last_window).ravel())
    if "measured-past" in settings["ways"]:
        scaled["measured-past"] = predict(examples.measured_windows(arrays["future"]).copy())
    if "own-output" in settings["ways"]:
        series = np.append(examples.last_window, np.zeros(steps.size))
        for step in steps:
            series[lookback + step] = predict(series[None, step : lookback + step]).item()
        scaled["own-output"] = series[lookback:]
    return {way: examples.current(y.ravel().astype(np.float64)) for way, y in scaled.items()}
