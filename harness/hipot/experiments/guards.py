"""The guards that all tasks share: simple baselines, and a choice made without the test set."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hipot.experiments.findings import (
    ChosenOnTest,
    Comparison,
    ModelScores,
    NoBetterThanBaseline,
    TargetGivenAway,
)
from hipot.experiments.models import Model, built_in
from hipot.records import Score, Series

DATA = "data"
"""The `model` of a score that describes the data itself."""
_TOO_EXACT = 0.05
"""Of the naive error. A measured input seldom tells that much of the target."""


def twin(model: Model, listed: Sequence[Model]) -> Model:
    """The same choice, made without the test set."""
    same = (x for x in listed if x.on == "validation" and x.candidates == model.candidates)
    name, label = f"{model.name}-by-validation", f"{model.label}, chosen by validation"
    return next(same, replace(model, name=name, label=label, on="validation"))


def guarded(listed: Sequence[Model], baselines: Iterable[str]) -> list[Model]:
    """The listed models, with those that the guards set beside them."""
    if not listed:
        return []
    models = {model.name: model for model in listed}
    twins = (twin(model, listed) for model in listed if model.on == "test")
    for model in (*twins, *map(built_in, baselines)):
        models.setdefault(model.name, model)
    return list(models.values())


def by_model(
    scores: Sequence[Score], metric: str, protocol: str, labels: Mapping[str, str]
) -> dict[str, ModelScores]:
    """Group the scores of one metric and protocol by model. One that has no value is left out."""
    grouped: dict[str, list[Score]] = {}
    for score in scores:
        if (score.metric, score.protocol) == (metric, protocol) and score.value is not None:
            grouped.setdefault(score.model, []).append(score)
    return {name: ModelScores(labels.get(name, name), group) for name, group in grouped.items()}


def spread_marks(values: Mapping[str, Sequence[float]], label: str) -> list[Series]:
    """For a chart: a point for each value of each model, and one for its median."""
    names = [name for name, own in values.items() for _ in own]
    medians = [float(np.median(own)) for own in values.values()]
    return [
        Series(kind="points", label=label, x=names, y=[x for own in values.values() for x in own]),
        Series(kind="points", label="Median", role="median", x=list(values), y=medians),
    ]


def given_away(
    baselines: Iterable[str], measured: Mapping[str, ModelScores]
) -> Iterator[Comparison]:
    """Yield a finding if the linear baseline, which follows the naive one, is almost exact."""
    naive, linear = map(measured.get, baselines)
    if naive is None or linear is None:
        return
    # One minus R-squared is a squared error, as the MSE is.
    offset = 1 if linear.metric == "r2" else 0
    share = _TOO_EXACT ** (2 if linear.metric in ("mse", "r2") else 1)
    if 0 <= linear.loss + offset < share * (naive.loss + offset):
        yield TargetGivenAway("given-away", linear.scores, naive, linear)


def comparisons(
    listed: Sequence[Model], baselines: Collection[str], measured: Mapping[str, ModelScores]
) -> Iterator[Comparison]:
    """Yield the baselines that match a model, and the choices that the test set flatters."""
    models = [model for model in listed if model.name not in baselines and model.name in measured]
    rivals = [measured[model.name] for model in models if model.trained]
    rivals.sort(key=lambda rival: rival.loss)
    for name in (name for name in baselines if name in measured):
        if beaten := [rival for rival in rivals if measured[name].loss <= rival.loss]:
            scores = [score for rival in beaten for score in rival.scores]
            yield NoBetterThanBaseline(name, scores, measured[name], beaten, len(rivals))
    for model in (model for model in models if model.on == "test"):
        chosen, fair = measured[model.name], measured.get(twin(model, listed).name)
        if fair and chosen.loss < fair.loss:
            guard = f"{model.name}-on-test"
            yield ChosenOnTest(guard, chosen.scores, chosen, fair, len(model.candidates))
