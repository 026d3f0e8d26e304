"""The steps that prepare a table's inputs, and the trial that prepares, fits and predicts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from hipot.experiments.estimators import FAMILIES, Array, TrainingExamples
from hipot.experiments.registry import Registry
from hipot.spec.fields import Part
from hipot.trials.trial import Arrays
from oilpaper.arrays import FloatArray, IntArray

if TYPE_CHECKING:
    from sklearn.base import TransformerMixin


class TableStep(Part):
    """One step of `prepare`, which transforms a table's inputs. It is registered in `STEPS`."""

    def apply(self, X: FloatArray, train: IntArray) -> FloatArray:
        """Return every row of `X` transformed, learning what is needed from the `train` rows.

        A `ValueError` says why that cannot be done.
        """
        raise NotImplementedError


STEPS: Registry[type[TableStep]] = Registry("step")


@STEPS.register("standardise")
class StandardiseColumns(TableStep):
    """To a mean of 0 and a standard deviation of 1."""

    fit_on: Literal["train", "all"] = "train"

    def scaler(self) -> "TransformerMixin":
        """Return a new scikit-learn scaler to a mean of 0 and a standard deviation of 1."""
        from sklearn.preprocessing import StandardScaler

        return StandardScaler()

    def apply(self, X: FloatArray, train: IntArray) -> FloatArray:
        """Scale every row by a scaler fitted on the training rows, or on all with `fit_on: all`."""
        return np.asarray(self.scaler().fit(X if self.fit_on == "all" else X[train]).transform(X))


@STEPS.register("min-max")
class MinMaxColumns(StandardiseColumns):
    """To the range from 0 to 1."""

    def scaler(self) -> "TransformerMixin":
        """Return a new scikit-learn scaler to the range from 0 to 1."""
        from sklearn.preprocessing import MinMaxScaler

        return MinMaxScaler()


@STEPS.register("log10")
class Logarithm(TableStep):
    """The logarithm of each input, after adding `plus`."""

    plus: float = 0

    def apply(self, X: FloatArray, train: IntArray) -> FloatArray:
        """Return `log10(X + plus)`, refusing inputs for which that is not defined."""
        if X.min() + self.plus <= 0:
            raise ValueError(f"an input of {X.min():g} has no logarithm; give log10 a `plus`")
        return np.log10(X + self.plus)


def fit_and_predict(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Prepare the inputs, train and predict for each pipeline. This is the trial of a table.

    `arrays` has all rows of `X`, the row numbers to `train` on with their targets `y`, and the row
    numbers `asked` about. Each output has one entry for each pipeline.
    """
    outputs: dict[str, list[Array]] = {}
    for pipeline in settings["pipelines"]:
        X = arrays["X"]
        for step in pipeline["prepare"]:
            X = STEPS.parse(step).apply(X, arrays["train"])
        examples = TrainingExamples(X[arrays["train"]], arrays["y"])
        fitted = FAMILIES.parse(pipeline["family"]).fit(examples, settings["seed"])
        predicted = fitted.predict(X[arrays["asked"]])
        by_row = {"value": np.ma.getdata(predicted), "uncovered": np.ma.getmaskarray(predicted)}
        for name, value in {**by_row, **fitted.facts}.items():
            outputs.setdefault(name, []).append(value)
    return {name: np.array(values) for name, values in outputs.items()}
