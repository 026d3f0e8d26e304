"""From the predictions on a draw's folds to a model's scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hipot.errors import suggestion
from hipot.experiments.guards import spread_marks
from hipot.experiments.metrics import METRICS
from hipot.experiments.models import Model
from hipot.experiments.study import Study
from hipot.experiments.table.data import Dataset
from hipot.experiments.table.guards import UNREPEATED, repeats
from hipot.experiments.table.metrics import Metrics, RowPredictions
from hipot.experiments.table.splits import Fold
from hipot.experiments.table.trials import Request
from hipot.records import Figure, Panel, Score
from hipot.trials.trial import Arrays
from oilpaper.arrays import BoolArray, IntArray
from oilpaper.metrics import censored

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

    fold: Fold
    predicted: Mapping[str, Mapping[str, Predicted]]

    @classmethod
    def of(
        cls,
        data: Dataset,
        fold: Fold,
        requests: Sequence[Request],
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
    def __init__(self, study: Study, how: Metrics, data: Dataset) -> None:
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


def spread_figure(models: Sequence[Model], scores: Sequence[Score], metric: str) -> list[Figure]:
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
    return [Figure(id="scores", title=title, evidence=shown[0].evidence, panels=[panel])]
