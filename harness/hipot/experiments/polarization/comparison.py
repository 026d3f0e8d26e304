"""Runs every model on every curve, in each of the three ways."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from hipot.experiments.context import Context
from hipot.experiments.polarization.curves import Curve
from hipot.experiments.polarization.planning import (
    ALL_AT_ONCE,
    BASELINES,
    HOLD_LAST,
    MEASURED_PAST,
    OWN_OUTPUT,
    PHYSICAL,
    Candidate,
    relaxation_trial,
)
from hipot.experiments.polarization.settings import MIN_WINDOWS, Settings
from hipot.trials.trial import Arrays, Trial, derive_seed
from oilpaper.arrays import FloatArray


@dataclass(frozen=True)
class Forecast:
    """One model's forecast of one curve in one way."""

    model: str
    label: str
    way: str
    curve: Curve
    current: FloatArray
    outputs: Arrays
    """All else that its trial returned."""
    lookback: int | None = None
    seed: int | None = None


def _trials(
    settings: Settings, master_seed: int, candidate: Candidate, curve: Curve, repeat: int
) -> Iterator[Trial]:
    seed = derive_seed(master_seed, candidate.name, candidate.lookback, curve.name, repeat)
    label, passes = f"{curve.name}, seed {repeat}", settings.dropout_passes
    # Rollouts with dropout cost as much as the training, so only the first seed has them.
    ways = {MEASURED_PAST: passes, OWN_OUTPUT: 0 if repeat else passes}
    yield candidate.trial(settings, curve.record, ways, seed=seed, label=label, future=curve.future)
    room = settings.available_windows(curve.record.size, candidate.lookback, settings.horizon_s)
    if room >= MIN_WINDOWS:
        label += ", all at once"
        yield candidate.trial(settings, curve.record, {ALL_AT_ONCE: passes}, seed=seed, label=label)


def learned_forecasts(
    settings: Settings, context: Context, candidates: Sequence[Candidate], curves: Sequence[Curve]
) -> list[Forecast]:
    planned = [
        (candidate, curve, repeat, trial)
        for candidate, curve, repeat in product(candidates, curves, range(settings.seeds))
        for trial in _trials(settings, context.seed, candidate, curve, repeat)
    ]
    results = context.runner.run([trial for *_, trial in planned])
    return [
        Forecast(c.name, c.model.label, way, curve, outputs[way], outputs, c.lookback, repeat)
        for (c, curve, repeat, trial), outputs in zip(planned, results, strict=True)
        if outputs is not None
        for way in trial.settings["ways"]
    ]


def baseline_forecasts(context: Context, curves: Sequence[Curve]) -> list[Forecast]:
    """The relaxation fit uses no reading beyond the record, so it has no measured-past form."""
    forecasts = []
    fits = context.runner.run([relaxation_trial(curve) for curve in curves])
    for curve, fit in zip(curves, fits, strict=True):
        previous = np.append(curve.record[-1], curve.future[:-1])
        held, label = np.full_like(curve.future, curve.record[-1]), BASELINES[HOLD_LAST]
        forecasts.append(Forecast(HOLD_LAST, label, MEASURED_PAST, curve, previous, {}))
        for way in (OWN_OUTPUT, ALL_AT_ONCE):
            forecasts.append(Forecast(HOLD_LAST, label, way, curve, held, {}))
            if fit is not None:
                forecasts.append(
                    Forecast(PHYSICAL, BASELINES[PHYSICAL], way, curve, fit["forecast"], fit)
                )
    return forecasts
