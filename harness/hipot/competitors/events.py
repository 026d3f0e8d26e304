"""What a competitor does in each kind of experiment that is open to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hipot.competitors.registry import Competitor
from hipot.data import ett
from hipot.experiments.context import Context
from hipot.experiments.oil_temperature.examples import cut
from hipot.experiments.oil_temperature.plan import Plan as SeriesPlan
from hipot.experiments.oil_temperature.scoring import Forecast, errors
from hipot.experiments.oil_temperature.settings import Settings as SeriesSettings
from hipot.experiments.table.task import TableTask
from hipot.records import DataSource, Record, Score
from hipot.trials.trial import Runner, derive_seed
from oilpaper.metrics import censored, rmse


@dataclass(frozen=True)
class Entry:
    """A competitor's scores in one experiment."""

    source: DataSource
    caption: str
    scores: Sequence[Score]
    like_networks: Sequence[Score] = ()
    """On just those test samples on which the spec's networks are scored."""


Event = Callable[[Competitor, bool, Any, Any, Context], Entry | None]
"""Takes whether it is a Keras model, the settings of this profile, and those of `paper`."""


def event_for(settings: Record) -> Event | None:
    return _forecast_series if isinstance(settings, SeriesSettings) else None


def _forecast_series(
    competitor: Competitor,
    keras: bool,
    settings: SeriesSettings,
    full: SeriesSettings,
    context: Context,
) -> Entry | None:
    """A Keras model is trained as the spec's networks are; any other, like a baseline, in full."""
    if keras and full.models and not settings.models:
        return None
    log = ett.load_series(settings.dataset, context.data)
    plan = networks = SeriesPlan(settings, context, log)
    if not keras:
        whole = settings.model_copy(update={"stride": full.stride, "models": full.models})
        plan = SeriesPlan(whole, replace(context, shortened=False), log)
    at = plan.test_span
    how = plan.settings.model_dump(include={"lookback", "stride"})
    examples = cut(
        how | {"start": plan.start, "decomposition": None, "causal": False},
        {"series": plan.series, "ends": at - settings.horizon + 1},
    )
    X, y, query = (examples[x][0].astype(float) for x in ("windows", "targets", "as-published"))
    centre, spread = y.mean(), y.std() or 1.0
    arrays = {name: (x - centre) / spread for name, x in {"X": X, "y": y, "query": query}.items()}
    trials = [
        competitor.trial(
            "fit",
            f"{settings.dataset}, seed {repeat}",
            arrays,
            seed=derive_seed(context.seed, settings.dataset, 0, repeat),
            steps=settings.horizon,
            network=keras and settings.model_dump(include={"epochs", "batch_size"}),
        )
        for repeat in range(settings.seeds)
    ]
    scores: list[Score] = []
    like_networks: list[Score] = []
    shared = np.isin(at, networks.ends + settings.horizon - 1)
    for repeat, output in enumerate(context.runner.run(trials)):
        if output is None:
            return None
        values = centre + spread * output["predicted"]
        forecast = Forecast(competitor.name, "causal", repeat, at, values)
        scores += errors(plan, forecast)
        like_networks += errors(plan, replace(forecast, at=at[shared], values=values[shared]))
    thinned = settings.models and settings.stride > 1
    caption = (
        f"It learnt from {len(y):,} windows of {settings.lookback} samples"
        + (f" for {settings.epochs} epochs" if keras else "")
        + f". Steps ahead: {settings.horizon}. Each pair is scored on the same test samples, and "
        "tested on consecutive blocks of them."
        + (f" For the networks that is one sample in {settings.stride}." if thinned else "")
    )
    return Entry(log.source, caption, scores, like_networks)


def estimate_targets(competitor: Competitor, task: TableTask, runner: Runner) -> Entry | None:
    """On the task's own splits, and unscaled. A Keras model takes no part."""
    data, folds = task.data, [folds[0] for folds in task.draws]
    trials = [
        competitor.trial(
            "fit",
            f"{task.datasets[0]}, split {seed + 1}",
            {"X": data.X[train], "y": data.y[train], "query": data.X[test]},
            seed=derive_seed(task.study.seed, "competitor", seed),
            steps=1,
            network=False,
        )
        for seed, (train, test) in enumerate(folds)
    ]
    scores = []
    for seed, ((train, test), output) in enumerate(zip(folds, runner.run(trials), strict=True)):
        if output is None:
            return None
        actual = data.y[test]
        error = rmse(actual, censored(actual, output["predicted"], data.lower_bound[test]))
        about = {"seed": seed, "better": "lower", "test_over_train": len(test) / len(train)}
        scores.append(task.score("test", competitor.name, "rmse", value=error, **about))
    caption = (
        f"{task.settings.data.target} from {', '.join(data.inputs)}, as geometric means over "
        f"{len(folds)} splits. The splits overlap, so p speaks of this table alone."
    )
    return Entry(data.sources[0], caption, scores)
