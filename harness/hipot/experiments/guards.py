"""The guards that all tasks share: simple baselines, and a choice made without the test set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hipot.experiments.models import Model, built_in
from hipot.experiments.study import Study
from hipot.records import Score, Series
from hipot.results import Found

_MOST_NAMED = 4
_TOO_EXACT = 0.05
"""Of the naive error. A measured input seldom tells that much of the target."""


def twin(model: Model, listed: Sequence[Model]) -> Model:
    """The same choice, made without the test set."""
    same = (x for x in listed if x.on == "validation" and x.candidates == model.candidates)
    name, label = f"{model.name}-by-validation", f"{model.label}, chosen by validation"
    return next(same, replace(model, name=name, label=label, on="validation"))


def guarded(study: Study, listed: Sequence[Model], baselines: Mapping[str, str]) -> list[Model]:
    """The listed models, with those that the guards set beside them."""
    if study.only is not None or not listed:
        return list(listed)
    models = {model.name: model for model in listed}
    twins = (twin(model, listed) for model in listed if model.on == "test")
    for model in (*twins, *map(built_in, baselines)):
        models.setdefault(model.name, model)
    return list(models.values())


class Measured:
    """The scores of one metric under one protocol, by model."""

    def __init__(self, scores: Sequence[Score], metric: str, protocol: str) -> None:
        self.metric = metric
        self.scores: dict[str, list[Score]] = {}
        for score in scores:
            if (score.metric, score.protocol) == (metric, protocol) and score.value is not None:
                self.scores.setdefault(score.model, []).append(score)

    def _values(self, model: str) -> list[float]:
        return [score.value or 0.0 for score in self.scores[model]]

    def loss(self, model: str) -> float:
        """The median, lower when better. NaN, which compares false, if there is no score."""
        if model not in self.scores:
            return np.nan
        sign = -1 if self.scores[model][0].better == "higher" else 1
        return sign * float(np.median(self._values(model)))

    def text(self, model: str) -> str:
        low, middle, high = np.quantile(values := self._values(model), [0, 0.5, 1])
        what = "runs" if self.scores[model][0].case else "seeds"
        spread = f" ({low:.4g} to {high:.4g} over {len(values)} {what})"
        return f"{middle:.4g}" + spread * (len(values) > 1)

    def of(self, *models: str) -> list[Score]:
        return [score for model in models for score in self.scores[model]]


def some(parts: Sequence[str]) -> str:
    more = f"; and {len(parts) - _MOST_NAMED} more" if len(parts) > _MOST_NAMED else ""
    return "; ".join(parts[:_MOST_NAMED]) + more


def spread_marks(values: Mapping[str, Sequence[float]], label: str) -> list[Series]:
    """For a chart: a point for each value of each model, and one for its median."""
    names = [name for name, own in values.items() for _ in own]
    medians = [float(np.median(own)) for own in values.values()]
    return [
        Series(kind="points", label=label, x=names, y=[x for own in values.values() for x in own]),
        Series(kind="points", label="Median", role="median", x=list(values), y=medians),
    ]


def _start(study: Study, on: str) -> str:
    return " ".join(filter(None, ["In our re-run", f'"{study.name}"', on])) + ","


def given_away(
    study: Study, baselines: Mapping[str, str], found: Measured, advice: str, on: str = ""
) -> Iterator[Found]:
    """The linear baseline, which follows the naive one, is almost exact."""
    naive, linear = baselines
    naive_error, error = (found.loss(name) + (found.metric == "r2") for name in baselines)
    if 0 <= error < _TOO_EXACT ** (2 if found.metric in ("mse", "r2") else 1) * naive_error:
        summary = (
            f"{_start(study, on)} {baselines[linear]} has a test {found.metric} of "
            f"{found.text(linear)}, against {found.text(naive)} for {baselines[naive]}. {advice}"
        )
        title = "An input may give the target away"
        yield study.found("given-away", title, summary, found.of(linear))


def comparisons(
    study: Study,
    listed: Sequence[Model],
    baselines: Mapping[str, str],
    found: Measured,
    on: str = "",
) -> Iterator[Found]:
    """Models that a baseline matches, and choices that the test set flatters.

    `baselines` gives the words for each, and `on` those for the data and protocol, if needed.
    """
    models = [m for m in listed if m.name not in baselines and m.name in found.scores]
    start = _start(study, on)
    for name, words in baselines.items():
        rivals = [model for model in models if model.trained]
        if beaten := [model for model in rivals if found.loss(name) <= found.loss(model.name)]:
            beaten.sort(key=lambda model: found.loss(model.name))
            summary = (
                f"{start} {words} has a test {found.metric} of {found.text(name)}. In the median, "
                f"it matches or beats {len(beaten)} of the models ({len(rivals)} in all): "
                f"{some([f'{model.label} {found.text(model.name)}' for model in beaten])}."
            )
            scores = found.of(*(model.name for model in beaten))
            yield study.found(name, f"A model does no better than {words}", summary, scores)
    for model in (model for model in models if model.on == "test"):
        if found.loss(model.name) < found.loss(fair := twin(model, listed).name):
            summary = (
                f"{start} choosing among {len(model.candidates)} candidates on the test set gives "
                f"{model.label} a test {found.metric} of {found.text(model.name)}. Choosing by "
                f"validation gives {found.text(fair)}."
            )
            title = "A choice on the test set flatters the score"
            yield study.found(f"{model.name}-on-test", title, summary, found.of(model.name))
