"""Fits a table's models on its folds, and turns their predictions into scores and findings.

`run_requests` makes trials of `FitRequest`s. A `FittedFold` sorts one fold's predictions by
protocol: `train`, `test`, `unrepeated` or `validation`. The `Scorer` chooses among candidates and
averages over folds. The guards of a table count the test rows that repeat a training row, share its
group or have a class that is never trained on.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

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
    """The pipelines: none has candidates, and each `prepare` starts with the experiment's steps."""
    train: IntArray
    asked: IntArray
    seed: int
    label: str


def _trial(request: FitRequest, batch: Sequence[Model], data: TableDataset) -> Trial:
    """Return the trial that fits a batch of a request's models, and predicts the rows asked."""
    families = [family for model in batch for family in model.families]
    written = [
        {"prepare": model.prepare, "family": FAMILIES.dump(family)}
        for model, family in zip(batch, families, strict=True)
    ]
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
    """Fit the models of each request, and return their outputs by the model's name.

    A model whose trial failed is left out.
    """
    # A fit may take milliseconds, so all the rows or grid points of one entry share a trial.
    batches: dict[tuple[int, str, type], list[Model]] = defaultdict(list)
    for number, request in enumerate(requests):
        for model in request.models:
            batches[number, model.key or model.name, type(model.family)].append(model)
    outputs = runner.run([_trial(requests[key[0]], batch, data) for key, batch in batches.items()])
    answers: list[dict[str, Arrays]] = [{} for _ in requests]
    for ((number, *_), batch), output in zip(batches.items(), outputs, strict=True):
        if not output:
            continue
        for index, model in enumerate(batch):
            answers[number][model.name] = {name: array[index] for name, array in output.items()}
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
    """Mark each of a fold's test rows that has exactly the inputs of some training row."""
    return np.isin(data.input_ids[fold.test], data.input_ids[fold.train])


def untrained(data: TableDataset, fold: TableFold) -> BoolArray:
    """Mark each of a fold's test rows whose class no training row has."""
    return ~np.isin(data.y[fold.test], data.y[fold.train]) & bool(data.classes)


def count_repeats(data: TableDataset, draws: Sequence[Sequence[TableFold]]) -> dict[str, float]:
    """Count the test rows, and those that repeat, share a group or have an untrained class.

    Each count is summed over the folds of one seed, and averaged over the seeds.
    """
    totals = np.zeros(len(COUNTS))
    groups = np.arange(len(data.y)) if data.groups is None else data.groups
    for fold in (fold for folds in draws for fold in folds):
        known = np.isin(groups[fold.test], groups[fold.train])
        unseen = untrained(data, fold)
        totals += len(fold.test), repeats(data, fold).sum(), known.sum(), unseen.sum()
    return dict(zip(COUNTS, (totals / len(draws)).tolist(), strict=True))


def many_repeats(counts: Mapping[str, float]) -> bool:
    """Tell whether at least one test row in a hundred repeats a training row.

    Few tables of rounded values have no repeats, and fewer than that hardly move a score.
    """
    return 100 * counts.get("repeated_rows", 0) >= counts.get("test_rows", 1)


def table_findings(
    task: str, listed: Sequence[Model], scores: Sequence[Score], metric: str
) -> Iterator[GuardFinding]:
    """Yield the findings about leaking test rows, and about baselines that match a model."""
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
class PipelineOutput:
    """One pipeline's predictions for these rows of the data, with the facts of its fit."""

    rows: IntArray
    outputs: Arrays

    def at(self, which: slice | BoolArray) -> "PipelineOutput":
        """Return the predictions for some of the rows, keeping the facts of the fit."""
        by_row = {name: self.outputs[name][which] for name in _BY_ROW}
        return PipelineOutput(self.rows[which], {**self.outputs, **by_row})

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        """Join the predictions of several folds into one, without the facts of their fits."""
        by_row = {name: np.concatenate([part.outputs[name] for part in parts]) for name in _BY_ROW}
        return cls(np.concatenate([part.rows for part in parts]), by_row)


@dataclass(frozen=True)
class FittedFold:
    """One fold's predictions, by protocol and then by pipeline. A failed pipeline is absent."""

    fold: TableFold
    predicted: Mapping[str, Mapping[str, PipelineOutput]]

    @classmethod
    def of(
        cls,
        data: TableDataset,
        fold: TableFold,
        requests: Sequence[FitRequest],
        outputs: Sequence[Mapping[str, Arrays]],
    ) -> Self:
        """Sort the outputs of a fold's requests into training, test and validation predictions.

        The first request is the fold's own, and any others are its inner folds for validation.
        """
        outer, *inner = (
            {name: PipelineOutput(request.asked, arrays) for name, arrays in output.items()}
            for request, output in zip(requests, outputs, strict=True)
        )
        test = {name: output.at(slice(len(fold.train), None)) for name, output in outer.items()}
        unrepeated = ~repeats(data, fold)
        validated = set.intersection(*map(set, inner)) if inner else ()
        predicted = {
            "train": {name: output.at(slice(len(fold.train))) for name, output in outer.items()},
            "test": test,
            UNREPEATED: {name: output.at(unrepeated) for name, output in test.items()},
            "validation": {
                name: PipelineOutput.pooled([x[name] for x in inner]) for name in validated
            },
        }
        return cls(fold, predicted)


class Scorer:
    """Measures a table's predictions by the experiment's metrics, and chooses among candidates."""

    def __init__(self, study: Study, scoring: TableScoring, data: TableDataset) -> None:
        """Set up the metrics, refusing a `positive` class that no row has."""
        self.scoring, self.data, self.first_metric = scoring, data, scoring.names[0]
        self.metrics = METRICS[study.task]
        if scoring.positive is not None and scoring.positive not in data.classes:
            hint = suggestion(scoring.positive, data.classes)
            study.refuse(f'no row has the class "{scoring.positive}".{hint}', "metrics", "positive")
        self.positive = None if scoring.positive is None else data.classes.index(scoring.positive)

    def _value(self, metric: str, given: PipelineOutput) -> float | None:
        """Return one metric of some predictions, or None if it is not defined on them.

        Where the truth is only a lower bound, a prediction above it is no error.
        """
        actual, predicted = self.data.y[given.rows], given.outputs["value"]
        if not (len(actual) and np.isfinite(predicted).all()):
            return None
        if (bounded := self.data.lower_bound[given.rows]).any():
            predicted = censored(actual, predicted, bounded)
        rows = RowPredictions(
            outputs={"actual": actual, "value": predicted, "uncovered": given.outputs["uncovered"]},
            facts=given.outputs,
            average=self.scoring.average,
            positive=self.positive,
        )
        definition = self.metrics[metric]
        return definition.measure(rows) if rows.has(definition.needs) else None

    def _mean(self, metric: str, parts: Sequence[PipelineOutput]) -> float | None:
        """Return a metric's mean over the folds, or None if any fold leaves it undefined."""
        # On a single row RMSE is MAE and F1 is accuracy, so leave-one-out is scored as a whole.
        if self.metrics[metric].better and all(len(part.rows) <= 1 for part in parts):
            parts = [PipelineOutput.pooled(parts)]
        values = np.array([self._value(metric, part) for part in parts], dtype=float)
        return float(values.mean()) if np.isfinite(values).all() else None

    def _best(self, model: Model, fitted: Sequence[FittedFold]) -> str | None:
        """Return the name of the candidate that scores best on these folds by the first metric.

        The first wins a tie. The result is None unless all the candidates were fitted.
        """
        sign, losses = 1 if self.metrics[self.first_metric].better == "lower" else -1, {}
        for name in (candidate.name for candidate in model.candidates):
            if any(name not in fold.predicted[model.on] for fold in fitted):
                return None
            value = self._mean(
                self.first_metric, [fold.predicted[model.on][name] for fold in fitted]
            )
            if value is not None:
                losses[name] = sign * value
        return min(losses, key=losses.__getitem__, default=None)

    def _pipelines(self, model: Model, fitted: Sequence[FittedFold]) -> list[str | None]:
        """Return, for each fold, the name of the pipeline whose predictions count for the model.

        A choice by validation is made within each fold, and a choice on the test rows over all
        folds.
        """
        if not model.candidates:
            return [model.name] * len(fitted)
        if model.on == "test":
            return [self._best(model, fitted)] * len(fitted)
        return [self._best(model, [fold]) for fold in fitted]

    def _blocks(self, metric: str, parts: Sequence[PipelineOutput]) -> tuple[float, ...]:
        """Return a metric on each tenth of the pooled test rows, or nothing if one is undefined."""
        pooled = PipelineOutput.pooled(parts)
        values = [self._value(metric, pooled.at(part)) for part in self.data.blocks(pooled.rows)]
        return () if None in values else tuple(value or 0.0 for value in values)

    def measure(
        self, model: Model, fitted: Sequence[FittedFold], protocols: Sequence[str], *, blocks: bool
    ) -> Iterator[tuple[str, str, dict[str, object]]]:
        """Yield each protocol and metric with the fields of the model's score, over these folds.

        With `blocks`, a test score also has its values on tenths of the rows. Nothing is yielded if
        the model failed on a fold.
        """
        pairs = list(zip(self._pipelines(model, fitted), fitted, strict=True))
        if any(name not in fold.predicted["test"] for name, fold in pairs):
            return
        for protocol in protocols:
            parts = [fold.predicted[protocol][name or ""] for name, fold in pairs]
            for metric in self.scoring.names:
                better = self.metrics[metric].better
                fields: dict[str, object] = {"value": self._mean(metric, parts), "better": better}
                if blocks and better and protocol == "test":
                    fields["blocks"] = self._blocks(metric, parts)
                if better or (protocol == "test" and fields["value"] is not None):
                    yield protocol, metric, fields


def spread_figure(
    models: Sequence[Model], scores: Sequence[Score], metric: str
) -> list[FigureData]:
    """Draw each model's test score with a point for each seed; no figure if there are none."""
    labels = {model.name: model.label for model in models}
    shown = [s for s in scores if (s.protocol, s.metric) == ("test", metric) and s.model in labels]
    values: dict[str, list[float]] = {}
    for score in shown:
        if score.value is not None:
            values.setdefault(labels[score.model], []).append(score.value)
    if not values:
        return []
    every = [value for by_seed in values.values() for value in by_seed]
    series = spread_marks(values, "One seed")
    metric = metric.upper() if len(metric) < 5 else metric
    panel = Panel(y_label=f"Test {metric}", log_y=0 < 20 * min(every) < max(every), series=series)
    title = f"Test {metric} of each model"
    return [FigureData(id="scores", title=title, evidence=shown[0].evidence, panels=[panel])]
