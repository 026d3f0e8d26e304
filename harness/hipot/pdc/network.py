"""The paper's models on a user's trace, built and trained as their spec says."""

import math

import numpy as np

from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.polarization.curves import each_second
from hipot.experiments.polarization.learning import DROPOUT_STRIDE
from hipot.experiments.polarization.planning import OWN_OUTPUT, PHYSICAL, Candidate
from hipot.experiments.polarization.scoring import BAND_90
from hipot.experiments.polarization.settings import MIN_WINDOWS, Settings
from hipot.spec.loader import experiment_settings, load_spec
from hipot.tables.traces import Trace
from hipot.trials.runner import open_runner
from oilpaper.arrays import FloatArray

SPEC, EXPERIMENT = "pdc-residual-lstm", "forecast"
MOST_STEPS = 20_000


def network_forecast(
    trace: Trace, name: str, time_s: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The current at `time_s`, by the model fed its own output, and the 90% band of its dropout."""
    spec = load_spec(SPEC)
    if name not in spec.models:
        raise InputError(f'There is no model "{name}".{suggestion(name, [PHYSICAL, *spec.models])}')
    steps = max(2, math.ceil(time_s[-1] - trace.time_s[-1]))
    if steps > MOST_STEPS:
        raise InputError(f"{name} forecasts at most {MOST_STEPS:,} s ahead. Lower --until.")
    settings = experiment_settings(spec, EXPERIMENT, {"horizon_s": steps})
    assert isinstance(settings, Settings)
    candidate = Candidate(name, spec.models[name], settings.lookbacks[0])
    record = each_second(trace.time_s, trace.polarity * trace.current_a)
    if settings.available_windows(record.size, candidate.lookback) < MIN_WINDOWS:
        raise InputError(f"{trace.source} is too short for {name} to learn from.")
    trial = candidate.trial(
        settings, record, {OWN_OUTPUT: settings.dropout_passes}, seed=0, label="the trace"
    )
    with open_runner(jobs=1) as runner:
        (outputs,) = runner.run([trial])
    if outputs is None:
        raise RunError(f"{name} could not be trained: {runner.failures[0].cause}")
    spread = outputs.get(f"{OWN_OUTPUT}.spread", np.zeros(steps)[::DROPOUT_STRIDE])
    if not np.isfinite(np.append(outputs[OWN_OUTPUT], spread)).all():
        raise RunError(f"The forecast of {name} ran away. The default model cannot.")
    seconds = trace.time_s[-1] + np.arange(1, steps + 1)
    current = trace.polarity * np.interp(time_s, seconds, outputs[OWN_OUTPUT])
    reach = BAND_90 * np.interp(time_s, seconds[::DROPOUT_STRIDE], spread)
    return current, current - reach, current + reach
