"""A network of the `emd-bilstm` spec as a method, under the re-run's causal protocol."""

from collections.abc import Sequence

import numpy as np

from hipot.data.ett import OilSeries
from hipot.errors import InputError, RunError, suggestion
from hipot.experiments.context import Context
from hipot.experiments.oil_temperature.plan import Plan
from hipot.experiments.oil_temperature.settings import MAX_STEPS_AHEAD, Settings
from hipot.forecast.log import Log
from hipot.forecast.methods import METHODS, Method, Problem
from hipot.records import DataSource
from hipot.spec.loader import load_spec
from hipot.trials.runner import CachingRunner, open_runner
from hipot.trials.trial import Arrays, Trial
from oilpaper.arrays import FloatArray
from oilpaper.forecast.filters import held

_MOST_VALUES = 10_000_000


def _finished(runner: CachingRunner, trials: Sequence[Trial]) -> list[Arrays]:
    outputs = runner.run(trials)
    if runner.failures:
        raise RunError(f"{runner.failures[0].label} failed: {runner.failures[0].cause}")
    return [output for output in outputs if output is not None]


def _series(log: Log, problem: Problem) -> OilSeries:
    # A plan forecasts only samples that exist. One more, never read, stands for the future.
    values = np.r_[held(problem.values), 0.0]
    source = DataSource(
        name="log", description=log.source, evidence="other-data", sha256="", rows=values.size
    )
    times = (log.grid.step * np.arange(values.size)).astype("datetime64[ms]")
    day = max(round(problem.steps_per_day), 1)
    return OilSeries(times, values, np.empty((values.size, 0)), day, source)


def paper_method(name: str, log: Log, problem: Problem, epochs: int | None) -> Method:
    """Train once, on what precedes the backtest's first forecast, and feed forecasts back in."""
    spec = load_spec("emd-bilstm")
    if name not in spec.models:
        hint = suggestion(name, ["best", *METHODS, *spec.models])
        raise InputError(f'--model: there is no "{name}".{hint}')
    size, steps = problem.values.size, max(problem.leads)
    published = Settings.model_validate(next(iter(spec.experiments.values())).settings)
    if steps > MAX_STEPS_AHEAD or size * max(steps, published.lookback) > _MOST_VALUES:
        raise InputError(
            f"--model {name} cannot forecast {steps:,} steps ahead on {size:,} steps of history. "
            "Give a shorter --horizon, or a longer --step-minutes."
        )
    own = {"dataset": "log", "models": [name], "cleaning": "none", "stride": 1, "horizon": 1}
    own |= {"rollout": steps, "train_share": (problem.start - steps + 1) / (size + 1)}
    settings = published.model_copy(update=own | {"epochs": epochs or published.epochs})
    with open_runner() as runner:
        plan = Plan(settings, Context(runner, models=spec.models), _series(log, problem))
        pipeline, protocol = plan.route(name, "causal")
        (examples,) = _finished(runner, [plan.examples(pipeline)])
        components = _finished(runner, plan.networks(pipeline, examples, repeat=0))
    rollouts = np.array([part[protocol] for part in components], dtype=np.float64).sum(axis=0)
    unseen = plan.ends >= plan.start

    def walk(lead: int) -> FloatArray:
        ahead = np.full(size, np.nan)
        ahead[plan.ends[unseen] - 1] = rollouts[unseen, lead - 1]
        return ahead

    return Method(walk, shape=rollouts[-1])
