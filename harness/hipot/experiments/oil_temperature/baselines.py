"""Tasks: the causal forecasts that the networks are set beside, and their look-ahead test."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from hipot.trials.trial import Arrays
from oilpaper.arrays import FloatArray
from oilpaper.forecast.baselines import autoregression, repeat_last, same_time_yesterday
from oilpaper.forecast.forecaster import backtest
from oilpaper.lookahead import look_ahead


def _forecast(
    settings: Mapping[str, Any], loads: FloatArray, series: FloatArray, start: int
) -> dict[str, FloatArray]:
    horizon, day = settings["horizon"], settings["steps_per_day"]
    match settings["baseline"]:
        case "repeat-last-value":
            value = repeat_last(series, start, horizon=horizon)
        case "same-time-yesterday":
            value = same_time_yesterday(series, start, horizon=horizon, steps_per_day=day)
        case "autoregression":
            value = autoregression(series, start, horizon=horizon, lags=settings["lags"])
        case _:
            return backtest(
                series, start, horizon=horizon, steps_per_day=day, loads=loads
            )._asdict()
    return {"value": value}


def forecast(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """The `value` of each forecast of the test span; with `low` and `high` where it has them."""
    return _forecast(settings, arrays["loads"], arrays["series"], settings["start"])


def probe(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Whether an earlier forecast moves when the future changes, and how far."""
    forecaster = partial(_forecast, settings, arrays["loads"])
    result = look_ahead(
        lambda series, start: forecaster(series, start)["value"],
        arrays["series"],
        settings["start"],
        plant_gap=False,
    )
    return {"leaks": np.array(result.leaks), "shift": np.array(result.shift)}
