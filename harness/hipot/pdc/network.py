"""The paper's models, trained on a user's trace."""

import math

import numpy as np

from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.models import models_of
from hipot.experiments.series.diagnostics import BAND_90
from hipot.experiments.series.learning import Learner
from hipot.experiments.series.pipeline import Pipeline, Query, Windows
from hipot.experiments.series.polarization import each_second
from hipot.experiments.series.steps import MinMax
from hipot.spec.loader import load_spec
from hipot.tables.traces import Trace
from oilpaper.arrays import FloatArray

SPEC = "pdc-residual-lstm"
MOST_STEPS = 20_000
LOOKBACK_S, FEWEST_WINDOWS, DROPOUT_PASSES = 60, 20, 30
# The steep start is left out, or scaling would squeeze the tail into a sliver.
WINDOWS = Windows(skip=0.2, most=320, validation=0.2, interleaved=True)
TRAINING = {"epochs": 400, "patience": 15, "schedule": "plateau"}


def network_forecast(
    trace: Trace, name: str, time_s: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The current at `time_s`, by the model fed its own output, and the 90% band of its dropout.

    Of the settings that the spec lists for the model, the one that validates best is used.
    """
    models = models_of(load_spec(SPEC), TRAINING)
    if name not in models:
        raise InputError(f'There is no model "{name}".{suggestion(name, models)}')
    steps = max(2, math.ceil(time_s[-1] - trace.time_s[-1]))
    if steps > MOST_STEPS:
        raise InputError(f"{name} forecasts at most {MOST_STEPS:,} s ahead. Lower --until.")
    record = each_second(trace.time_s, trace.polarity * trace.current_a)[:, None]
    if (1 - WINDOWS.skip) * len(record) < LOOKBACK_S + FEWEST_WINDOWS:
        raise InputError(f"{trace.source} is too short for {name} to learn from.")
    how = {"steps": [MinMax()], "windows": WINDOWS, "lookback": LOOKBACK_S}
    learners = (
        Learner(Pipeline(family=family, train_stop=len(record), **how), record)
        for family in models[name].families
    )
    best = min(learners, key=lambda one: np.nan_to_num(one.facts["validation_error"], nan=np.inf))
    query = Query(origins=(0, 0, 1), leads=(1, steps + 1, 1), passes=DROPOUT_PASSES)
    found = best.forecast(query, np.array([len(record)]))
    value, spread = found["value"].ravel(), found.get("spread", np.zeros(steps)).ravel()
    if not np.isfinite(value + spread).all():
        raise RunError(f"The forecast of {name} ran away. The default model cannot.")
    seconds = trace.time_s[-1] + np.arange(1, steps + 1)
    current = trace.polarity * np.interp(time_s, seconds, value)
    reach = BAND_90 * np.interp(time_s, seconds, spread)
    return current, current - reach, current + reach
