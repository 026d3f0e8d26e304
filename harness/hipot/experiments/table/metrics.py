"""What can be measured on a table's predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hipot.experiments.registry import Metric, Registry, Several
from hipot.experiments.table.data import Label
from hipot.spec.fields import Part
from hipot.trials.trial import Arrays
from oilpaper import metrics


class Metrics(Part):
    """The `metrics:` of a table experiment. The first decides every choice among models."""

    names: Several[str] = Field(min_length=1)
    average: Literal["macro", "weighted", "micro"] = "macro"
    positive: Label | None = Field(None, description="One class for precision, recall and F1.")


@dataclass(frozen=True)
class Answers:
    """A model's predictions for some rows."""

    actual: NDArray[Any]
    predicted: NDArray[Any]
    facts: Arrays
    """Of the fit, and `uncovered`: the rows for which the model gave a default answer."""
    how: Metrics
    positive: int | None


def _error(function: Callable[..., float]) -> Metric[Answers]:
    return Metric(lambda x: function(x.actual, x.predicted))


def _mape(x: Answers) -> float | None:
    return metrics.mape(x.actual, x.predicted).percent if x.actual.all() else None


def _share(name: str, *, by_class: bool = False) -> Metric[Answers]:
    def measure(x: Answers) -> float | None:
        import sklearn.metrics

        if name != "accuracy_score" and not by_class and not np.ptp(x.actual):
            return None  # These compare with chance or the mean, which then cannot be wrong.
        labels = None if x.positive is None else [x.positive]
        options = {"average": x.how.average, "labels": labels, "zero_division": 0}
        value = getattr(sklearn.metrics, name)(x.actual, x.predicted, **options if by_class else {})
        return float(value)

    return Metric(measure, "higher")


def _balanced_accuracy(x: Answers) -> float:
    recalls = [np.mean(x.predicted[x.actual == k] == k) for k in np.unique(x.actual)]
    return float(np.mean(recalls))


def _fact(name: str) -> Metric[Answers]:
    return Metric(lambda x: float(x.facts[name]) if name in x.facts else None, None)


def _registry(task: str, **listed: Metric[Answers]) -> Registry[Metric[Answers]]:
    registry: Registry[Metric[Answers]] = Registry(f"{task} metric")
    for name, metric in listed.items():
        registry.add(name, metric)
    return registry


METRICS = {
    "regression": _registry(
        "regression",
        mse=_error(metrics.mse),
        rmse=_error(metrics.rmse),
        mae=_error(metrics.mae),
        mape=Metric(_mape),
        smape=_error(metrics.smape),
        r2=_share("r2_score"),
        uncovered_percent=Metric(lambda x: 100 * float(x.facts["uncovered"].mean()), None),
        parameters=_fact("parameters"),
        rank=_fact("rank"),
    ),
    "classification": _registry(
        "classification",
        accuracy=_share("accuracy_score"),
        balanced_accuracy=Metric(_balanced_accuracy, "higher"),
        precision=_share("precision_score", by_class=True),
        recall=_share("recall_score", by_class=True),
        f1=_share("f1_score", by_class=True),
        kappa=_share("cohen_kappa_score"),
        mcc=_share("matthews_corrcoef"),
    ),
}
