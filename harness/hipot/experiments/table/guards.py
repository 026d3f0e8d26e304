"""What every table experiment checks unasked, and what it says when a check matters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hipot.experiments.models import Model
from hipot.experiments.study import Study
from hipot.experiments.table.data import Dataset
from hipot.experiments.table.splits import Fold
from hipot.records import Score
from hipot.results import Found
from oilpaper.arrays import BoolArray

BASELINES = {
    "regression": {"training-mean": "the training mean", "least-squares": "linear regression"},
    "classification": {
        "commonest-class": "always the commonest class",
        "logistic-regression": "logistic regression",
    },
}
UNREPEATED = "unrepeated"
"""The protocol that leaves out the test rows that repeat a training row."""
DATA = "data"
"""The `model` of the scores in `COUNTS`."""
COUNTS = ("test_rows", "repeated_rows", "rows_of_trained_groups")
_MOST_NAMED = 4


def twin(model: Model, listed: Sequence[Model]) -> Model:
    """The same choice, made without the test rows."""
    same = (x for x in listed if x.on == "validation" and x.candidates == model.candidates)
    name, label = f"{model.name}-by-validation", f"{model.label}, chosen by validation"
    return next(same, replace(model, name=name, label=label, on="validation"))


def repeats(data: Dataset, fold: Fold) -> BoolArray:
    """Whether each test row has all the inputs of some training row."""
    return np.isin(data.twins[fold.test], data.twins[fold.train])


def count_repeats(data: Dataset, draws: Sequence[Sequence[Fold]]) -> dict[str, float]:
    """`COUNTS`, over the folds of a draw and in the mean over the draws."""
    totals = np.zeros(len(COUNTS))
    for fold in (fold for folds in draws for fold in folds):
        groups = np.arange(len(data.y)) if data.groups is None else data.groups
        known = np.isin(groups[fold.test], groups[fold.train])
        totals += len(fold.test), repeats(data, fold).sum(), known.sum()
    return dict(zip(COUNTS, (totals / len(draws)).tolist(), strict=True))


def many_repeats(counts: Mapping[str, float]) -> bool:
    """Few tables of rounded values have none, and under one in a hundred hardly move a score."""
    return 100 * counts.get("repeated_rows", 0) >= counts.get("test_rows", 1)


class _Scored:
    """One metric's scores, by model and protocol."""

    def __init__(self, scores: Sequence[Score], metric: str) -> None:
        self.by_seed: dict[tuple[str, str], dict[int | None, float]] = {}
        self.sign = 1
        for score in scores:
            if score.metric == metric and score.value is not None:
                self.by_seed.setdefault((score.model, score.protocol), {})[score.seed] = score.value
                self.sign = 1 if score.better == "lower" else -1

    def loss(self, model: str, protocol: str = "test") -> float:
        """The median, lower when better. NaN, which compares false, if there is no score."""
        values = self.by_seed.get((model, protocol))
        return self.sign * float(np.median(list(values.values()))) if values else np.nan

    def text(self, model: str, protocol: str = "test") -> str:
        values = list(self.by_seed[model, protocol].values())
        low, middle, high = np.quantile(values, [0, 0.5, 1])
        return f"{middle:.4g}" + f" ({low:.4g} to {high:.4g} over {len(values)} seeds)" * (
            len(values) > 1
        )


def _some(parts: Sequence[str]) -> str:
    more = f"; and {len(parts) - _MOST_NAMED} more" if len(parts) > _MOST_NAMED else ""
    return "; ".join(parts[:_MOST_NAMED]) + more


def findings(
    study: Study, listed: Sequence[Model], scores: Sequence[Score], metric: str
) -> Iterator[Found]:
    scored, baselines = _Scored(scores, metric), BASELINES[study.task]
    models = [model for model in listed if model.name not in baselines]
    counts = {score.metric: score.value or 0 for score in scores if score.model == DATA}
    tested, repeated, of_known_groups = (counts.get(name, 0) for name in COUNTS)
    if many_repeats(counts):
        changes = [
            f"{model.label} {scored.text(model.name, UNREPEATED)}, against "
            f"{scored.text(model.name)} with them"
            for model in models
            if (model.name, UNREPEATED) in scored.by_seed and (model.name, "test") in scored.by_seed
        ]
        summary = (
            f"{_count(repeated)} of the {_count(tested)} test rows have the same inputs as a "
            "training row." + f" The {metric} without them: {_some(changes)}." * bool(changes)
        )
        found = study.found("repeated-rows", "Test rows repeat training rows", summary, scores)
        yield found.model_copy(update={"headline": found.evidence == "paper-data"})
    if of_known_groups:
        summary = (
            f"{_count(of_known_groups)} of the {_count(tested)} test rows share their group with "
            "a training row."
        )
        yield study.found("shared-groups", "Groups are on both sides of the split", summary, scores)
    for name, words in baselines.items():
        if beaten := [x for x in models if scored.loss(name) <= scored.loss(x.name)]:
            closest = sorted(beaten, key=lambda model: scored.loss(model.name))
            rivals = _some([f"{model.label} {scored.text(model.name)}" for model in closest])
            summary = (
                f"In our re-run, {words} has a test {metric} of {scored.text(name)}. In the "
                f"median, {len(beaten)} of the {len(models)} models do no better: {rivals}."
            )
            yield study.found(name, f"A model does no better than {words}", summary, scores)
    for model in (model for model in models if model.on == "test"):
        if scored.loss(model.name) < scored.loss(fair := twin(model, listed).name):
            summary = (
                f"In our re-run, choosing among {len(model.candidates)} candidates on the test "
                f"rows gives {model.label} a test {metric} of {scored.text(model.name)}. Choosing "
                f"by validation within the training rows gives {scored.text(fair)}."
            )
            title = "A choice on the test rows flatters the score"
            yield study.found(f"{model.name}-on-test", title, summary, scores)


def _count(mean: float) -> str:
    return f"{mean:,.0f}" if mean.is_integer() else f"{mean:,.1f}"
