"""A model of the `emd-bilstm` spec as a method, with nothing decomposed but the past."""

import numpy as np
from pydantic import JsonValue

from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.paper_models import paper_forecasters
from hipot.forecast.backtest import METHODS, ForecastProblem, Method
from hipot.forecast.log import Log
from oilpaper.arrays import FloatArray
from oilpaper.filters import forward_filled

_MOST_STEPS = 1024
_MOST_VALUES = 10_000_000
_FEWEST_WINDOWS = 384


def paper_method(name: str, log: Log, problem: ForecastProblem, epochs: int | None) -> Method:
    """Train once, on what precedes the backtest's first forecast, and feed forecasts back in."""
    training: dict[str, JsonValue] = {"epochs": epochs} if epochs else {}
    models = paper_forecasters("emd-bilstm", "etth1", "causal", {"training": training})
    if name not in models:
        hint = suggestion(name, ["best", *METHODS, *models])
        raise InputError(f'--model: there is no "{name}".{hint}')
    model, size, steps = models[name], problem.values.size, max(problem.leads)
    if steps > _MOST_STEPS or size * max(steps, model.lookback) > _MOST_VALUES:
        raise InputError(
            f"--model {name} cannot forecast {steps:,} steps ahead on {size:,} steps of history. "
            "Give a shorter --horizon, or a longer --step-minutes."
        )
    first = problem.start - steps + 1
    if first < (needed := model.history + _FEWEST_WINDOWS):
        raise InputError(f"{log.source} has {first} rows for training, but {name} needs {needed}.")
    rollouts = model.backtest(forward_filled(problem.values), first, steps)
    if not np.isfinite(rollouts).all():
        raise RunError(f"{name} failed: it ran away")

    def walk(lead: int) -> FloatArray:
        return np.concatenate([np.full(first - 1, np.nan), rollouts[:, lead - 1]])

    return Method(walk, shape=rollouts[-1])
