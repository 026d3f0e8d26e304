"""What every table experiment checks unasked, and what it says when a check matters."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hipot.experiments.guards import Measured, comparisons, given_away, some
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
COUNTS = ("test_rows", "repeated_rows", "rows_of_trained_groups", "rows_of_untrained_classes")


def repeats(data: Dataset, fold: Fold) -> BoolArray:
    """Whether each test row has all the inputs of some training row."""
    return np.isin(data.twins[fold.test], data.twins[fold.train])


def untrained(data: Dataset, fold: Fold) -> BoolArray:
    """Whether each test row is of a class that no training row has."""
    return ~np.isin(data.y[fold.test], data.y[fold.train]) & bool(data.classes)


def count_repeats(data: Dataset, draws: Sequence[Sequence[Fold]]) -> dict[str, float]:
    """`COUNTS`, over the folds of a draw and in the mean over the draws."""
    totals = np.zeros(len(COUNTS))
    groups = np.arange(len(data.y)) if data.groups is None else data.groups
    for fold in (fold for folds in draws for fold in folds):
        known = np.isin(groups[fold.test], groups[fold.train])
        unseen = untrained(data, fold)
        totals += len(fold.test), repeats(data, fold).sum(), known.sum(), unseen.sum()
    return dict(zip(COUNTS, (totals / len(draws)).tolist(), strict=True))


def many_repeats(counts: Mapping[str, float]) -> bool:
    """Few tables of rounded values have none, and under one in a hundred hardly move a score."""
    return 100 * counts.get("repeated_rows", 0) >= counts.get("test_rows", 1)


def findings(
    study: Study, listed: Sequence[Model], scores: Sequence[Score], metric: str
) -> Iterator[Found]:
    counts = {s.metric: s.value or 0 for s in scores if s.model == DATA and s.metric in COUNTS}
    tested, repeated, grouped, unseen = (
        f"{counts.get(x, 0):,.1f}".removesuffix(".0") for x in COUNTS
    )
    every, new = (Measured(scores, metric, protocol) for protocol in ("test", UNREPEATED))
    if many_repeats(counts):
        summary = f"{repeated} of the {tested} test rows have the same inputs as a training row."
        changes = [
            f"{model.label} {new.text(model.name)}, against {every.text(model.name)} with them"
            for model in listed
            if model.name in new.scores and model.name in every.scores
        ]
        summary += f" The {metric} without them: {some(changes)}." if changes else ""
        found = study.found("repeated-rows", "Test rows repeat training rows", summary, scores)
        yield found.model_copy(update={"headline": found.evidence == "paper-data"})
    if counts.get("rows_of_trained_groups"):
        summary = f"{grouped} of the {tested} test rows share their group with a training row."
        yield study.found("shared-groups", "Groups are on both sides of the split", summary, scores)
    if counts.get("rows_of_untrained_classes"):
        summary = (
            f"{unseen} of the {tested} test rows are of a class that no training row has, so every "
            "model gets them wrong. Check the spelling of the classes, and how the rows are split."
        )
        yield study.found("untrained-classes", "A class is never trained on", summary, scores)
    if study.task == "regression":
        advice = "Check that neither the target nor an input was computed from the other."
        yield from given_away(study, BASELINES[study.task], every, advice)
    yield from comparisons(study, listed, BASELINES[study.task], every)
