"""The paper's models, trained on a user's trace."""

import math
from statistics import NormalDist

import numpy as np

from hipot.data.logs import each_second
from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.paper_models import paper_forecasters
from hipot.tables.traces import Trace
from oilpaper.arrays import FloatArray

_MOST_STEPS = 20_000
_FEWEST_WINDOWS = 20
_DROPOUT_PASSES = 30


def network_forecast(
    trace: Trace, name: str, time_s: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The current at `time_s`, by the model fed its own output, and the 90% band of its dropout.

    Of the settings that the spec lists for the model, the one that validates best is used.
    """
    models = paper_forecasters("pdc-residual-lstm", "one-second", "own-output", {})
    if name not in models:
        raise InputError(f'There is no model "{name}".{suggestion(name, models)}')
    steps = max(2, math.ceil(time_s[-1] - trace.time_s[-1]))
    if steps > _MOST_STEPS:
        raise InputError(f"{name} forecasts at most {_MOST_STEPS:,} s ahead. Lower --until.")
    model, record = models[name], each_second(trace.time_s, trace.polarity * trace.current_a)
    if (1 - model.skipped_share) * len(record) < model.lookback + _FEWEST_WINDOWS:
        raise InputError(f"{trace.source} is too short for {name} to learn from.")
    value, spread = model.extrapolate(record, steps, _DROPOUT_PASSES)
    if not np.isfinite(value + spread).all():
        raise RunError(f"The forecast of {name} ran away. The default model cannot.")
    seconds = trace.time_s[-1] + np.arange(1, steps + 1)
    current = trace.polarity * np.interp(time_s, seconds, value)
    reach = NormalDist().inv_cdf(0.95) * np.interp(time_s, seconds, spread)
    return current, current - reach, current + reach
