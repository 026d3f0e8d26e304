"""A model of the `emd-bilstm` spec as a method, with nothing decomposed but the past."""

import numpy as np

from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.models import models_of
from hipot.experiments.series.pipeline import Query
from hipot.experiments.series.plan import pipeline_of
from hipot.experiments.series.task import SeriesTask
from hipot.experiments.study import Study
from hipot.forecast.log import Log
from hipot.forecast.methods import METHODS, Method, Problem
from hipot.spec.loader import load_spec
from hipot.trials.runner import open_runner
from oilpaper.arrays import FloatArray
from oilpaper.forecast.filters import held

_MOST_STEPS = 1024
_MOST_VALUES = 10_000_000
_FEWEST_WINDOWS = 384


def paper_method(name: str, log: Log, problem: Problem, epochs: int | None) -> Method:
    """Train once, on what precedes the backtest's first forecast, and feed forecasts back in."""
    spec = load_spec("emd-bilstm")
    recipe = SeriesTask(Study(spec, next(iter(spec.experiments))))
    settings = recipe.protocols["causal"]
    training = settings.training.model_dump() | ({"epochs": epochs} if epochs else {})
    if name not in (models := models_of(spec, training)):
        hint = suggestion(name, ["best", *METHODS, *models])
        raise InputError(f'--model: there is no "{name}".{hint}')
    size, steps, lookback = problem.values.size, max(problem.leads), settings.forecast.lookback[0]
    if steps > _MOST_STEPS or size * max(steps, lookback) > _MOST_VALUES:
        raise InputError(
            f"--model {name} cannot forecast {steps:,} steps ahead on {size:,} steps of history. "
            "Give a shorter --horizon, or a longer --step-minutes."
        )
    model, first = models[name], problem.start - steps + 1
    prepare = recipe.steps(settings, model)
    pipeline = pipeline_of(settings, model, prepare, train_stop=first, lookback=lookback)
    if first < (needed := pipeline.history + _FEWEST_WINDOWS):
        raise InputError(f"{log.source} has {first} rows for training, but {name} needs {needed}.")
    query = Query(origins=(first, size + 1, 1), leads=(1, steps + 1, 1))
    with open_runner() as runner:
        (found,) = runner.run(
            [pipeline.trial([query], {"values": held(problem.values)[:, None]}, name)]
        )
    if found is None or not np.isfinite(rollouts := found["0.value"][..., 0]).all():
        raise RunError(
            f"{name} failed: {runner.failures[0].cause if found is None else 'it ran away'}"
        )

    def walk(lead: int) -> FloatArray:
        return np.concatenate([np.full(first - 1, np.nan), rollouts[:, lead - 1]])

    return Method(walk, shape=rollouts[-1])
