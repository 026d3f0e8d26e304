"""Turns models and folds into trials, and their outputs back into each model's answers.

What every table experiment checks unasked, and what it says when a check matters.

From the predictions on a draw's folds to a model's scores.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hipot.errors import suggestion
from hipot.experiments.estimators import FAMILIES
from hipot.experiments.guards import (
    DATA,
    GuardFinding,
    RepeatedRows,
    SharedGroups,
    UntrainedClasses,
    by_model,
    comparisons,
    given_away,
    spread_marks,
)
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model
from hipot.experiments.study import Study
from hipot.experiments.table.data import TableDataset
from hipot.experiments.table.metrics import RowPredictions, TableScoring
from hipot.experiments.table.splits import TableFold
from hipot.records import FigureData, Panel, Score
from hipot.trials.trial import Arrays, Trial, TrialRunner
from oilpaper.arrays import BoolArray, IntArray
from oilpaper.metrics import censored


@dataclass(frozen=True)
class FitRequest:
    """Fit these models to the `train` rows, and predict the `asked` ones."""

    models: Sequence[Model]
    """None has candidates, and each one's `prepare` starts with the experiment's steps."""
    train: IntArray
    asked: IntArray
    seed: int
    label: str


def _trial(request: FitRequest, batch: Sequence[Model], data: TableDataset) -> Trial:
    written = [{"prepare": model.prepare, "family": FAMILIES.dump(model.family)} for model in batch]
    families = (family for model in batch for family in model.families)
    return Trial(
        "hipot.experiments.table.fitting:fit_and_predict",
        f"{batch[0].key or batch[0].name}, {request.label}",
        {"pipelines": written, "seed": request.seed},
        {"X": data.X, "y": data.y[request.train], "train": request.train, "asked": request.asked},
        cost=sum(family.cost(len(request.train), len(data.inputs)) for family in families),
    )


def run_requests(
    requests: Sequence[FitRequest], data: TableDataset, runner: TrialRunner
) -> list[dict[str, Arrays]]:
    """For each request, the outputs by name of those models whose trial did not fail."""
    # A fit may take milliseconds, so all the rows or grid points of one entry share a trial.
    batches: dict[tuple[int, str, type], list[Model]] = defaultdict(list)
    for number, request in enumerate(requests):
        for model in request.models:
            batches[number, model.key or model.name, type(model.family)].append(model)
    outputs = runner.run([_trial(requests[key[0]], batch, data) for key, batch in batches.items()])
    answers: list[dict[str, Arrays]] = [{} for _ in requests]
    for ((number, *_), batch), output in zip(batches.items(), outputs, strict=True):
        for index, model in enumerate(batch if output else ()):
            answers[number][model.name] = {key: x[index] for key, x in (output or {}).items()}
    return answers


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


def repeats(data: TableDataset, fold: TableFold) -> BoolArray:
    """Whether each test row has all the inputs of some training row."""
    return np.isin(data.twins[fold.test], data.twins[fold.train])


def untrained(data: TableDataset, fold: TableFold) -> BoolArray:
    """Whether each test row is of a class that no training row has."""
    return ~np.isin(data.y[fold.test], data.y[fold.train]) & bool(data.classes)


def count_repeats(data: TableDataset, draws: Sequence[Sequence[TableFold]]) -> dict[str, float]:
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


def table_findings(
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


_BY_ROW = ("value", "uncovered")


@dataclass(frozen=True)
class Predicted:
    """What one pipeline gave for these rows of the data."""

    rows: IntArray
    outputs: Arrays

    def at(self, which: slice | BoolArray) -> "Predicted":
        by_row = {name: self.outputs[name][which] for name in _BY_ROW}
        return Predicted(self.rows[which], {**self.outputs, **by_row})

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        by_row = {name: np.concatenate([part.outputs[name] for part in parts]) for name in _BY_ROW}
        return cls(np.concatenate([part.rows for part in parts]), by_row)


@dataclass(frozen=True)
class FittedFold:
    """By protocol and pipeline. A pipeline whose trial failed is absent."""

    fold: TableFold
    predicted: Mapping[str, Mapping[str, Predicted]]

    @classmethod
    def of(
        cls,
        data: TableDataset,
        fold: TableFold,
        requests: Sequence[FitRequest],
        outputs: Sequence[Mapping[str, Arrays]],
    ) -> Self:
        own, *inner = (
            {name: Predicted(request.asked, arrays) for name, arrays in output.items()}
            for request, output in zip(requests, outputs, strict=True)
        )
        test = {name: each.at(slice(len(fold.train), None)) for name, each in own.items()}
        new = ~repeats(data, fold)
        whole = set.intersection(*map(set, inner)) if inner else ()
        predicted = {
            "train": {name: each.at(slice(len(fold.train))) for name, each in own.items()},
            "test": test,
            UNREPEATED: {name: each.at(new) for name, each in test.items()},
            "validation": {name: Predicted.pooled([x[name] for x in inner]) for name in whole},
        }
        return cls(fold, predicted)


class Scorer:
    def __init__(self, study: Study, how: TableScoring, data: TableDataset) -> None:
        self.how, self.data, self.first = how, data, how.names[0]
        self.known = METRICS[study.task]
        if how.positive is not None and how.positive not in data.classes:
            hint = suggestion(how.positive, data.classes)
            study.refuse(f'no row has the class "{how.positive}".{hint}', "metrics", "positive")
        self.positive = None if how.positive is None else data.classes.index(how.positive)

    def _value(self, metric: str, given: Predicted) -> float | None:
        actual, predicted = self.data.y[given.rows], given.outputs["value"]
        if not (len(actual) and np.isfinite(predicted).all()):
            return None
        if (bounded := self.data.lower_bound[given.rows]).any():
            predicted = censored(actual, predicted, bounded)
        rows = RowPredictions(
            outputs={"actual": actual, "value": predicted, "uncovered": given.outputs["uncovered"]},
            facts=given.outputs,
            average=self.how.average,
            positive=self.positive,
        )
        known = self.known[metric]
        return known.measure(rows) if rows.has(known.needs) else None

    def _mean(self, metric: str, parts: Sequence[Predicted]) -> float | None:
        # On a single row RMSE is MAE and F1 is accuracy, so leave-one-out is scored as a whole.
        if self.known[metric].better and all(len(part.rows) <= 1 for part in parts):
            parts = [Predicted.pooled(parts)]
        values = np.array([self._value(metric, part) for part in parts], dtype=float)
        return float(values.mean()) if np.isfinite(values).all() else None

    def _best(self, model: Model, fitted: Sequence[FittedFold]) -> str | None:
        """The first of the best candidates. There is no choice unless all were fitted."""
        sign, losses = 1 if self.known[self.first].better == "lower" else -1, {}
        for name in (candidate.name for candidate in model.candidates):
            if any(name not in each.predicted[model.on] for each in fitted):
                return None
            value = self._mean(self.first, [each.predicted[model.on][name] for each in fitted])
            if value is not None:
                losses[name] = sign * value
        return min(losses, key=losses.__getitem__, default=None)

    def _pipelines(self, model: Model, fitted: Sequence[FittedFold]) -> list[str | None]:
        """The one that answers on each fold. A choice on the test rows sees all the folds."""
        if not model.candidates:
            return [model.name] * len(fitted)
        if model.on == "test":
            return [self._best(model, fitted)] * len(fitted)
        return [self._best(model, [each]) for each in fitted]

    def _blocks(self, metric: str, parts: Sequence[Predicted]) -> tuple[float, ...]:
        pooled = Predicted.pooled(parts)
        values = [self._value(metric, pooled.at(part)) for part in self.data.blocks(pooled.rows)]
        return () if None in values else tuple(value or 0.0 for value in values)

    def measure(
        self, model: Model, fitted: Sequence[FittedFold], protocols: Sequence[str], *, blocks: bool
    ) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Each protocol and metric, with the fields of its score."""
        pairs = list(zip(self._pipelines(model, fitted), fitted, strict=True))
        if any(name not in each.predicted["test"] for name, each in pairs):
            return
        for protocol in protocols:
            parts = [each.predicted[protocol][name or ""] for name, each in pairs]
            for metric in self.how.names:
                better = self.known[metric].better
                found: dict[str, Any] = {"value": self._mean(metric, parts), "better": better}
                if blocks and better and protocol == "test":
                    found["blocks"] = self._blocks(metric, parts)
                if better or (protocol == "test" and found["value"] is not None):
                    yield protocol, metric, found


def spread_figure(
    models: Sequence[Model], scores: Sequence[Score], metric: str
) -> list[FigureData]:
    """Each model's test score, with one point for each seed."""
    labels = {model.name: model.label for model in models}
    shown = [s for s in scores if (s.protocol, s.metric) == ("test", metric) and s.model in labels]
    values: dict[str, list[float]] = {}
    for score in shown:
        if score.value is not None:
            values.setdefault(labels[score.model], []).append(score.value)
    if not values:
        return []
    every = [value for own in values.values() for value in own]
    series = spread_marks(values, "One seed")
    metric = metric.upper() if len(metric) < 5 else metric
    panel = Panel(y_label=f"Test {metric}", log_y=0 < 20 * min(every) < max(every), series=series)
    title = f"Test {metric} of each model"
    return [FigureData(id="scores", title=title, evidence=shown[0].evidence, panels=[panel])]
