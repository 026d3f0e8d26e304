"""What every table experiment checks unasked, and what it says when a check matters."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hipot.experiments.findings import GuardFinding, RepeatedRows, SharedGroups, UntrainedClasses
from hipot.experiments.guards import DATA, by_model, comparisons, given_away
from hipot.experiments.models import Model
from hipot.experiments.table.data import Dataset
from hipot.experiments.table.splits import Fold
from hipot.records import Score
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
    task: str, listed: Sequence[Model], scores: Sequence[Score], metric: str
) -> Iterator[GuardFinding]:
    """Yield what the counts of test rows and the scores of the first metric show."""
    counts = {s.metric: s.value or 0 for s in scores if s.model == DATA and s.metric in COUNTS}
    tested, repeated, grouped, unseen = (counts.get(name, 0) for name in COUNTS)
    labels, baselines = {model.name: model.label for model in listed}, BASELINES[task]
    if many_repeats(counts):
        new, every = (by_model(scores, metric, name, labels) for name in (UNREPEATED, "test"))
        pairs = [(new[name], every[name]) for name in labels if name in new and name in every]
        yield RepeatedRows("repeated-rows", scores, repeated, tested, pairs)
    if grouped:
        yield SharedGroups("shared-groups", scores, grouped, tested)
    if unseen:
        yield UntrainedClasses("untrained-classes", scores, unseen, tested)
    measured = by_model(scores, metric, "test", labels | baselines)
    if task == "regression":
        yield from given_away(baselines, measured)
    yield from comparisons(listed, baselines, measured)
