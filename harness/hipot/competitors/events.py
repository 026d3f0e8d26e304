"""What a competitor does in each kind of experiment that is open to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hipot.competitors.registry import Competitor
from hipot.data import ett
from hipot.experiments.context import Context
from hipot.experiments.fleet import data as fleet_data
from hipot.experiments.fleet.plan import Plan as FleetPlan
from hipot.experiments.fleet.settings import Settings as FleetSettings
from hipot.experiments.oil_temperature.examples import cut
from hipot.experiments.oil_temperature.plan import Plan as SeriesPlan
from hipot.experiments.oil_temperature.scoring import Forecast, errors
from hipot.experiments.oil_temperature.settings import Settings as SeriesSettings
from hipot.records import DataSource, Record, Score
from hipot.trials.trial import derive_seed
from oilpaper.metrics import rmse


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
    if isinstance(settings, SeriesSettings):
        return _forecast_series
    is_open = isinstance(settings, FleetSettings) and settings.study == "selection"
    return _estimate_dp if is_open else None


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


def _estimate_dp(
    competitor: Competitor, keras: bool, settings: FleetSettings, _: Record, context: Context
) -> Entry | None:
    """No Keras model takes part: this experiment says nothing of how to train a network."""
    if keras:
        return None
    fleet = fleet_data.load(settings, context)
    splits = FleetPlan.of(settings, context, fleet).splits()
    trials = [
        competitor.trial(
            "fit",
            f"fleet, split {split.repeat + 1}",
            {
                "X": fleet.features(split.train),
                "y": fleet.dp[split.train],
                "query": fleet.features(split.test),
            },
            seed=derive_seed(context.seed, "competitor", split.repeat),
            steps=1,
            network=False,
        )
        for split in splits
    ]
    scores = []
    for split, output in zip(splits, context.runner.run(trials), strict=True):
        if output is None:
            return None
        error = rmse(fleet.dp[split.test], fleet.confirmable(split.test, output["predicted"]))
        scores.append(fleet.score("test", competitor.name, "rmse", error, seed=split.repeat))
    caption = (
        f"DP from {', '.join(fleet.inputs)}, as geometric means over {len(splits)} splits. "
        "The splits overlap, so p speaks of this fleet and not of fleets in general."
    )
    return Entry(fleet.source, caption, scores)
