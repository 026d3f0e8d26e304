"""Someone else's model as a family of the engine. Its trials run on a `Host`."""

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

Predict = Callable[[Array], Any]
_PROBED_ROWS = 100


def _is_keras(model: object) -> bool:
    return "keras" in sys.modules and isinstance(model, sys.modules["keras"].Model)


class Competitor(ModelFamily):
    """A regressor. Like a baseline, it learns from every example in any profile."""

    random: ClassVar[bool] = True
    baseline: ClassVar[bool] = True

    origin: str
    """`module:attribute`, or what kind of object was given."""
    folder: str
    pickled: str = ""
    """In base 64. It passes from this process to its own host, and is never stored."""

    def make(self, seed: int) -> Any:
        """A model that has learnt nothing, whatever the named object has been through."""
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
        made = isinstance(given, type) or (callable(given) and not hasattr(given, "fit"))
        model = given() if made else given
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(
                f"{self.origin} {'returns' if made else 'is'} a {type(model).__name__}, not a "
                "Keras model or a regressor with fit and predict"
            )
        return model if made else import_module("sklearn.base").clone(model, safe=False)

    def learn(self, examples: TrainingExamples, seed: int) -> Predict:
        model, y = self.make(seed), flat(examples.y)
        model.fit(examples.flat.copy(), (y[:, 0] if y.shape[1] == 1 else y).copy())
        return lambda X: model.predict(flat(X).copy())

    def fit(self, examples: TrainingExamples, seed: int) -> FittedModel:
        predict, shape = self.learn(examples, seed), examples.y.shape[1:]

        def checked(X: Array) -> Array:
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
        keras = import_module("keras")  # So that it is seeded even if their code imports it late.
        model = self.make(seed)
        takes_rows = model.built and len(getattr(model, "input_shape", ())) == 2

        def shaped(X: Array) -> Array:
            return (flat(X) if takes_rows else X).astype(np.float32)

        if not model.compiled:
            model.compile(optimizer="rmsprop", loss="mse")
        how = self.model_dump(include={"epochs", "batch_size"})
        if examples.validation:
            X, y = examples.validation
            patience = self.patience or self.epochs
            stop = keras.callbacks.EarlyStopping(patience=patience, restore_best_weights=True)
            how |= {"validation_data": (shaped(X), y.astype(np.float32)), "callbacks": [stop]}
        model.fit(shaped(examples.X), examples.y.astype(np.float32), verbose=0, **how)
        return lambda X: model.predict(shaped(X), batch_size=4096, verbose=0)


def register_families() -> None:
    """Let this process's trials hold a competitor. It is unlisted, so that no spec can name one."""
    FAMILIES.add_unlisted("competitor", Competitor)
    FAMILIES.add_unlisted("keras-competitor", KerasCompetitor)


def _refuse_peeking(predict: Predict, rows: Array, unit: float) -> None:
    """Each window holds the answer to the one before it, so rows must be predicted apart."""
    some = np.random.default_rng(0).permutation(len(rows))[: max(1, len(rows) // 2)]
    together, apart, again = predict(rows)[some], predict(rows[some]), predict(rows[some])
    repeatable = np.allclose(apart, again, rtol=0, atol=1e-6 * unit)
    if repeatable and np.abs(apart - together).mean() > 1e-3 * unit:
        raise InputError(
            "its prediction for a row depends on the other rows it is asked about, "
            "which in a series hold the future"
        )


def examine(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """A trial: whether the model can be made, and is one of Keras."""
    return {"keras": np.array(_is_keras(Competitor.model_validate(settings).make(0)))}
