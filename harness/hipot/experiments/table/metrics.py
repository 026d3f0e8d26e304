"""What is measured on a table's predictions, besides the errors in `experiments.metrics`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from hipot.experiments.metrics import Predictions, metric
from hipot.experiments.registry import OneOrMore
from hipot.experiments.table.data import Label
from hipot.spec.fields import Part

Average = Literal["macro", "weighted", "micro"]


class TableScoring(Part):
    """The `metrics:` of a table experiment. The first decides every choice among models."""

    names: OneOrMore[str] = Field(min_length=1)
    average: Average = "macro"
    positive: Label | None = Field(None, description="One class for precision, recall and F1.")


@dataclass(frozen=True, kw_only=True)
class RowPredictions(Predictions):
    """A model's predictions for some rows. Classes are numbered.

    The output `uncovered` marks the rows for which the model gave a default answer.
    """

    average: Average
    positive: int | None


def _against_chance(name: str, rows: RowPredictions) -> float | None:
    """Return scikit-learn's metric of this name, or None if every row has the same target.

    Such a metric compares with chance or with the mean, which then cannot be wrong.
    """
    import sklearn.metrics

    if not np.ptp(rows.actual):
        return None
    return float(getattr(sklearn.metrics, name)(rows.actual, rows.predicted))


def _by_class(name: str, rows: RowPredictions) -> float:
    """Return scikit-learn's metric of this name, averaged or of the positive class."""
    import sklearn.metrics

    labels = None if rows.positive is None else [rows.positive]
    options = {"average": rows.average, "labels": labels, "zero_division": 0}
    return float(getattr(sklearn.metrics, name)(rows.actual, rows.predicted, **options))


@metric("r2", "regression", better="higher")
def r2(rows: RowPredictions) -> float | None:
    """R-squared, as a share of 1."""
    return _against_chance("r2_score", rows)


@metric("uncovered_percent", "regression", better=None)
def uncovered_percent(rows: RowPredictions) -> float:
    """The percentage of rows at which no rule of an ANFIS fires."""
    return 100 * float(rows.outputs["uncovered"].mean())


@metric("parameters", "regression", better=None, needs="parameters")
def parameters(rows: RowPredictions) -> float:
    """The number of an ANFIS's consequent parameters."""
    return float(rows.facts["parameters"])


@metric("rank", "regression", better=None, needs="rank")
def rank(rows: RowPredictions) -> float:
    """How many of an ANFIS's consequent parameters the data determine."""
    return float(rows.facts["rank"])


@metric("accuracy", "classification", better="higher")
def accuracy(rows: RowPredictions) -> float:
    """The share of rows that get the right class."""
    return float(np.mean(rows.actual == rows.predicted))


@metric("balanced_accuracy", "classification", better="higher")
def balanced_accuracy(rows: RowPredictions) -> float:
    """The mean recall of the classes."""
    recalls = [np.mean(rows.predicted[rows.actual == k] == k) for k in np.unique(rows.actual)]
    return float(np.mean(recalls))


@metric("precision", "classification", better="higher")
def precision(rows: RowPredictions) -> float:
    """Precision, averaged over the classes, or of the `positive` one."""
    return _by_class("precision_score", rows)


@metric("recall", "classification", better="higher")
def recall(rows: RowPredictions) -> float:
    """Recall, averaged over the classes, or of the `positive` one."""
    return _by_class("recall_score", rows)


@metric("f1", "classification", better="higher")
def f1(rows: RowPredictions) -> float:
    """F1, averaged over the classes, or of the `positive` one."""
    return _by_class("f1_score", rows)


@metric("kappa", "classification", better="higher")
def kappa(rows: RowPredictions) -> float | None:
    """Cohen's kappa."""
    return _against_chance("cohen_kappa_score", rows)


@metric("mcc", "classification", better="higher")
def mcc(rows: RowPredictions) -> float | None:
    """The Matthews correlation."""
    return _against_chance("matthews_corrcoef", rows)
