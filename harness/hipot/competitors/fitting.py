"""Tasks: load someone else's model, fit it and predict. They run on a `Host`."""

import pickle
import pkgutil
import random
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from hipot.errors import InputError
from hipot.trials.trial import Arrays
from oilpaper.arrays import FloatArray

Predict = Callable[[FloatArray], Any]

_PROBED_ROWS = 100


def _is_keras(model: object) -> bool:
    return "keras" in sys.modules and isinstance(model, sys.modules["keras"].Model)


def _make(settings: Mapping[str, Any], arrays: Arrays) -> Any:
    """A model that has learnt nothing, whatever the object that was named has been through."""
    if settings["folder"] not in sys.path:
        sys.path.insert(0, settings["folder"])
    pickled = arrays["pickled"].tobytes()
    given = pickle.loads(pickled) if pickled else pkgutil.resolve_name(settings["target"])
    _seed(settings.get("seed", 0))
    if _is_keras(given):
        model = sys.modules["keras"].models.clone_model(given)
        if given.compiled:
            model.compile_from_config(given.get_compile_config())
        return model
    made = isinstance(given, type) or (callable(given) and not hasattr(given, "fit"))
    model = given() if made else given
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(
            f"{settings['target']} {'returns' if made else 'is'} a {type(model).__name__}, not a "
            "Keras model or a regressor with fit and predict"
        )
    return model if made else import_module("sklearn.base").clone(model, safe=False)


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 - It is what `random_state=None` draws from.
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(seed)


def examine(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Whether the model can be made, and is one of Keras."""
    return {"keras": np.array(_is_keras(_make(settings, arrays)))}


def _fit_network(model: Any, X: FloatArray, y: FloatArray, how: Mapping[str, int]) -> Predict:
    flat = model.built and len(getattr(model, "input_shape", ())) == 2

    def shaped(rows: FloatArray) -> Any:
        return (rows if flat else rows[..., None]).astype(np.float32)

    if not model.compiled:
        model.compile(optimizer="rmsprop", loss="mse")
    model.fit(shaped(X), y[:, None].astype(np.float32), verbose=0, **how)
    return lambda rows: model.predict(shaped(rows), batch_size=4096, verbose=0)


def _checked(predict: Predict, rows: FloatArray) -> FloatArray:
    values = np.array(predict(rows.copy()), dtype=np.float64)
    if values.shape not in ((len(rows),), (len(rows), 1)):
        raise InputError(f"it predicts shape {values.shape} for {len(rows)} rows, not one for each")
    if not np.isfinite(values).all():
        raise InputError(f"{np.sum(~np.isfinite(values))} of its predictions are NaN or infinite")
    return values.ravel()


def _refuse_peeking(predict: Predict, rows: FloatArray, together: FloatArray, unit: float) -> None:
    """Each window holds the answer to the one before it, so rows must be predicted apart."""
    some = np.random.default_rng(0).permutation(len(rows))[: min(_PROBED_ROWS, len(rows) // 2)]
    apart, again = (_checked(predict, rows[some]) for _ in range(2))
    repeatable = np.allclose(apart, again, rtol=0, atol=1e-6 * unit)
    if repeatable and np.abs(apart - together[some]).mean() > 1e-3 * unit:
        raise InputError(
            "its prediction for a row depends on the other rows it is asked about, "
            "which in a series hold the future"
        )


def fit(settings: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Learns `y` from `X`, and predicts `query`. Over several `steps`, predictions are fed back."""
    if settings["network"]:
        import_module("keras")  # So that it is seeded even if their function imports it late.
    model, X, y = _make(settings, arrays), arrays["X"].copy(), arrays["y"].copy()
    if settings["network"]:
        predict = _fit_network(model, X, y, settings["network"])
    else:
        model.fit(X, y)
        predict = model.predict
    rows = arrays["query"]
    predicted = _checked(predict, rows)
    _refuse_peeking(predict, rows, predicted, float(arrays["y"].std()))
    for _ in range(settings["steps"] - 1):
        rows = np.column_stack([rows[:, 1:], predicted])
        predicted = _checked(predict, rows)
    return {"predicted": predicted}
