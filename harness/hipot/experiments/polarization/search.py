"""The grid search over layers, learning rate and lookback. It sees only the measured record."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from pydantic import JsonValue

from hipot.errors import InputError
from hipot.experiments.context import Context
from hipot.experiments.polarization.curves import Curve
from hipot.experiments.polarization.planning import Candidate, model_named
from hipot.experiments.polarization.settings import Settings
from hipot.spec.models import ModelSpec
from hipot.trials.trial import derive_seed


@dataclass(frozen=True)
class GridPoint:
    candidate: Candidate
    layers: int | None
    validation_rmse: float
    """Of the current scaled from 0 to 1."""


def _variant(model: ModelSpec, layers: int | None, learning_rate: float | None) -> ModelSpec:
    changed: list[JsonValue] = list(model.layers)
    if layers is not None:
        for index, layer in enumerate(changed):
            if isinstance(layer, dict) and isinstance(block := layer.get("repeat"), dict):
                changed[index] = {"repeat": {**block, "times": layers}}
                break
        else:
            raise InputError(f"search.layers needs a repeat block in the model {model.label}.")
    rate = learning_rate or model.learning_rate
    return model.model_copy(update={"layers": changed, "learning_rate": rate})


def grid_search(settings: Settings, context: Context, curve: Curve) -> list[GridPoint]:
    """The points that trained, best first."""
    search = settings.search
    model = model_named(search.model, context.models)
    if model.estimator:
        raise InputError(f"search.model must be a network, and {model.label} is not.")
    depths: Sequence[int | None] = search.layers or (None,)
    rates: Sequence[float | None] = search.learning_rates or (None,)
    grid = [
        (Candidate(search.model, _variant(model, layers, rate), lookback), layers)
        for lookback, layers, rate in product(settings.lookbacks, depths, rates)
    ]
    seed = derive_seed(context.seed, "search")
    trials = [c.trial(settings, curve.record, {}, seed=seed, label="grid search") for c, _ in grid]
    points = [
        GridPoint(candidate, layers, float(np.sqrt(outputs["validation_loss"][-1])))
        for (candidate, layers), outputs in zip(grid, context.runner.run(trials), strict=True)
        if outputs is not None and np.isfinite(outputs["validation_loss"][-1])
    ]
    return sorted(points, key=lambda point: point.validation_rmse)
