"""How a metric is registered, and the errors that series and regressions share.

A metric is a function from one model's predictions to a number, or to None where it is undefined on
them. Those of one task alone are in that task's own `metrics` module. A new one is a
function marked with `metric`, as `docs/architecture.md` shows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from hipot.experiments.registry import Registry
from hipot.records import Direction
from hipot.trials.trial import Arrays
from oilpaper import metrics
from oilpaper.arrays import FloatArray

Measure = Callable[[Any], float | None]
"""Its argument is the task's own kind of `Predictions`."""
M = TypeVar("M", bound=Measure)


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """What one fitted model predicted, beside the truth."""

    outputs: Arrays
    """The predicted `value`, the `actual` one, and whatever else the model gave for each. Where
    they are too many to keep, it has instead their mean `squared` and `absolute` errors."""
    facts: Arrays
    """What the fit found besides, such as its `validation_loss` in each epoch."""

    @property
    def actual(self) -> FloatArray:
        """The true values, in the same shape as the predicted ones."""
        return self.outputs["actual"]

    @property
    def predicted(self) -> FloatArray:
        """The values that the model predicted."""
        return self.outputs["value"]

    def has(self, name: str | None) -> bool:
        """Tell whether the model gave the output or fact that a metric needs, if it needs any."""
        return name is None or name in self.outputs or name in self.facts


@dataclass(frozen=True)
class Metric:
    """A registered function of predictions, with what `metric` declared about it."""

    measure: Measure
    better: Direction | None
    needs: str | None
    blocks: bool
    version: int


METRICS: dict[str, Registry[Metric]] = {
    "series": Registry("metric"),
    "regression": Registry("regression metric"),
    "classification": Registry("classification metric"),
}


def metric(
    name: str,
    *tasks: str,
    better: Direction | None,
    needs: str | None = None,
    blocks: bool = False,
    version: int = 1,
) -> Callable[[M], M]:
    """Register the decorated function as a metric that experiments of these tasks may name.

    Args:
        better: The direction in which it ranks models; None for a count or a description.
        needs: An output or fact that it reads. A model that lacks it gets no score.
        blocks: It is also measured on stretches of a series, for tests of significance.
        version: Raise it whenever the result changes, which makes stored scores stale.
    """

    def register(measure: M) -> M:
        """Add the function to the metrics of each task, and return it unchanged."""
        for task in tasks:
            METRICS[task].add(name, Metric(measure, better, needs, blocks, version))
        return measure

    return register


@metric("mse", "series", "regression", better="lower", blocks=True)
def mse(predictions: Predictions) -> float:
    """Mean squared error."""
    if "squared" in predictions.outputs:
        return float(predictions.outputs["squared"].mean())
    return metrics.mse(predictions.actual, predictions.predicted)


@metric("rmse", "series", "regression", better="lower", blocks=True)
def rmse(predictions: Predictions) -> float:
    """Root mean squared error."""
    return math.sqrt(mse(predictions))


@metric("mae", "series", "regression", better="lower", blocks=True)
def mae(predictions: Predictions) -> float:
    """Mean absolute error."""
    if "absolute" in predictions.outputs:
        return float(predictions.outputs["absolute"].mean())
    return metrics.mae(predictions.actual, predictions.predicted)


@metric("mape", "series", "regression", better="lower", blocks=True)
def mape(predictions: Predictions) -> float | None:
    """Mean absolute percentage error. One actual value of zero leaves it undefined."""
    return mape_nonzero(predictions) if predictions.actual.all() else None


@metric("mape_nonzero", "series", better="lower", blocks=True)
def mape_nonzero(predictions: Predictions) -> float | None:
    """Mean absolute percentage error, leaving out actual values of zero."""
    actual = predictions.actual
    return metrics.mape(actual, predictions.predicted).percent if actual.any() else None


@metric("smape", "series", "regression", better="lower", blocks=True)
def smape(predictions: Predictions) -> float:
    """Symmetric mean absolute percentage error, from 0 to 200."""
    return metrics.smape(predictions.actual, predictions.predicted)
