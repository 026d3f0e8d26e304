"""The one interface of every model that learns from examples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from numpy.typing import NDArray

from hipot.experiments.registry import Registry
from hipot.spec.fields import Part
from hipot.trials.trial import Arrays

Array = NDArray[Any]


def flat(X: Array) -> Array:
    """Windows as the rows of a table, which most estimators need."""
    return X.reshape(len(X), -1)


@dataclass(frozen=True)
class Examples:
    """What a model learns from.

    Of a table, `X` is [rows, features] and `y` is [rows]. Of a series, `X` is
    [rows, steps, inputs] and `y` is [rows, outputs].
    """

    X: Array
    y: Array
    validation: tuple[Array, Array] | None = None
    """For deciding when to stop, and never to learn from."""

    @property
    def flat(self) -> Array:
        return flat(self.X)


@dataclass(frozen=True)
class Fitted:
    """A model that has learnt."""

    predict: Callable[[Array], Array]
    facts: Arrays = field(default_factory=dict)
    """What the fit found besides, such as its `validation_loss` in each epoch."""
    rollout: Callable[[Array, int], Array] | None = None
    """A faster way to feed predictions back in than calling `predict` at each step."""
    sample: Callable[..., Array] | None = None
    """Random predictions, as `oilpaper.networks.Network.sample` gives them."""


class Family(Part):
    """A kind of model. Its fields are the `parameters` that a spec may give it."""

    tasks: ClassVar[tuple[str, ...]] = ("series", "regression")
    random: ClassVar[bool] = False
    """The seed changes the fit."""
    keras: ClassVar[bool] = False
    baseline: ClassVar[bool] = False
    """It has nothing to tune or to train for long, so it always gets every example."""
    fitted: ClassVar[bool] = True
    """False if it has nothing to fit, and so must match a printed value to its rounding."""

    def fit(self, examples: Examples, seed: int) -> Fitted:
        raise NotImplementedError

    def check(self, inputs: int, outputs: int) -> None:
        """Raise a `ValueError` if the model cannot have these widths."""

    def cost(self, rows: int, width: int) -> float:
        """Rough seconds to fit so many rows of so many values."""
        return 0.1 + 1e-6 * rows * width


FAMILIES: Registry[type[Family]] = Registry("estimator")
