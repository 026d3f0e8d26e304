"""Wraps a user's own model as a family of models, so that experiments can fit it like any other.

This is the side of `hipot.grading.competitors` that runs in the worker processes, where the user's
code is loaded. Its predictions are checked before they are scored.
"""

import pickle
import sys
from base64 import b64decode
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from hipot.errors import InputError
from hipot.experiments.estimators import (
    FAMILIES,
    Array,
    FittedModel,
    ModelFamily,
    TrainingExamples,
    flat,
)
from hipot.guest.seeding import seed_all
from hipot.trials.host import CodeLocation
from hipot.trials.trial import Arrays

Predict = Callable[[Array], Array]
_PROBED_ROWS = 100


def _is_keras(model: object) -> bool:
    """Return whether an object is a Keras model, without importing Keras to find out."""
    return "keras" in sys.modules and isinstance(model, sys.modules["keras"].Model)


class Competitor(ModelFamily):
    """A user's regressor with `fit` and `predict`. It learns from every example in any profile."""

    random: ClassVar[bool] = True
    baseline: ClassVar[bool] = True

    origin: str
    """`module:attribute`, or what kind of object was given."""
    folder: str
    """The folder from which the user's modules are imported."""
    pickled: str = ""
    """The model itself in base 64, if an object was given. It goes only to our own workers."""

    def make(self, seed: int) -> Any:
        """Load the user's model and return an untrained copy, with all random generators seeded.

        If they gave a class or a function, it is called to make the model.
        """
        if self.pickled:
            sys.path.insert(0, self.folder)
            given = pickle.loads(b64decode(self.pickled))
        else:
            module, _, attribute = self.origin.partition(":")
            given = CodeLocation(module, attribute, Path(self.folder)).load()
        seed_all(seed)
        if _is_keras(given):
            model = sys.modules["keras"].models.clone_model(given)
            if given.compiled:
                model.compile_from_config(given.get_compile_config())
            return model
        is_factory = isinstance(given, type) or (callable(given) and not hasattr(given, "fit"))
        model = given() if is_factory else given
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(
                f"{self.origin} {'returns' if is_factory else 'is'} a {type(model).__name__}, "
                "not a Keras model or a regressor with fit and predict"
            )
        return model if is_factory else import_module("sklearn.base").clone(model, safe=False)

    def learn(self, examples: TrainingExamples, seed: int) -> Predict:
        """Train a fresh copy of the model on flattened examples, and return its predictor."""
        model, y = self.make(seed), flat(examples.y)
        model.fit(examples.flat.copy(), (y[:, 0] if y.shape[1] == 1 else y).copy())
        return lambda X: model.predict(flat(X).copy())

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        """Train the user's model, and return it with a check on every prediction that it makes.

        A model whose prediction for one row depends on the other rows is refused.
        """
        predict, shape = self.learn(examples, seed), examples.y.shape[1:]

        def checked(X: Array) -> Array:
            """Return the model's predictions, refusing any of the wrong shape or not finite."""
            values = np.array(predict(X), dtype=np.float64)
            if values.shape[:1] != (len(X),) or values.size != len(X) * examples.y[0].size:
                raise InputError(f"it predicts shape {values.shape} for {len(X)} rows")
            if unusable := np.sum(~np.isfinite(values)):
                raise InputError(f"{unusable} of its predictions are NaN or infinite")
            return values.reshape(len(X), *shape)

        _refuse_peeking(checked, examples.X[-2 * _PROBED_ROWS :], float(examples.y.std()))
        return FittedModel(checked)


class KerasCompetitor(Competitor):
    """A Keras model, which is trained as the experiment's networks are."""

    tasks: ClassVar[tuple[str, ...]] = ("series",)
    keras: ClassVar[bool] = True
    baseline: ClassVar[bool] = False

    epochs: int
    batch_size: int
    patience: int | None

    def learn(self, examples: TrainingExamples, seed: int) -> Predict:
        """Train a fresh copy of the Keras model, and return its predictor.

        With validation examples it stops early, and keeps the weights of its best epoch.
        """
        keras = import_module("keras")  # So that it is seeded even if their code imports it late.
        model = self.make(seed)
        takes_rows = model.built and len(getattr(model, "input_shape", ())) == 2

        def shaped(X: Array) -> Array:
            """Return windows in single precision, flattened if the model takes plain rows."""
            return (flat(X) if takes_rows else X).astype(np.float32)

        if not model.compiled:
            model.compile(optimizer="rmsprop", loss="mse")
        fit_options = self.model_dump(include={"epochs", "batch_size"})
        if examples.validation:
            X, y = examples.validation
            patience = self.patience or self.epochs
            stop = keras.callbacks.EarlyStopping(patience=patience, restore_best_weights=True)
            fit_options |= {
                "validation_data": (shaped(X), y.astype(np.float32)),
                "callbacks": [stop],
            }
        model.fit(shaped(examples.X), examples.y.astype(np.float32), verbose=0, **fit_options)
        return lambda X: model.predict(shaped(X), batch_size=4096, verbose=0)


def register_families() -> None:
    """Let this process's trials hold a competitor, without letting any spec name one."""
    FAMILIES.add_unlisted("competitor", Competitor)
    FAMILIES.add_unlisted("keras-competitor", KerasCompetitor)


def _refuse_peeking(predict: Predict, rows: Array, target_std: float) -> None:
    """Refuse a model whose prediction for a row changes with the other rows that it is given.

    In a series, each window holds the answer to the one before it. So half the rows are predicted
    alone and among all, and compared. `target_std` sets the scale of what counts as a change. A
    model that predicts at random cannot be tested in this way, and passes.
    """
    half = np.random.default_rng(0).permutation(len(rows))[: max(1, len(rows) // 2)]
    together, apart, again = predict(rows)[half], predict(rows[half]), predict(rows[half])
    repeatable = np.allclose(apart, again, rtol=0, atol=1e-6 * target_std)
    if repeatable and np.abs(apart - together).mean() > 1e-3 * target_std:
        raise InputError(
            "its prediction for a row depends on the other rows it is asked about, "
            "which in a series hold the future"
        )


def examine(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Build a competitor once, as a trial, to see that it loads and whether it is a Keras model."""
    return {"keras": np.array(_is_keras(Competitor.model_validate(settings).make(0)))}
