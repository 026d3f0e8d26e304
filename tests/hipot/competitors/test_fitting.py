import random
import sys

import cloudpickle
import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from hipot.competitors.fitting import fit
from hipot.external.guest.serve import describe

WINDOWS = np.lib.stride_tricks.sliding_window_view(np.arange(60.0), 4)


@pytest.fixture(autouse=True)
def _keep_import_settings(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)


def fitted(model, seed=0, steps=1):
    arrays = {
        "pickled": np.frombuffer(cloudpickle.dumps(model), np.uint8),
        "X": WINDOWS[:30],
        "y": WINDOWS[:30, -1] + 1,
        "query": WINDOWS[30:] - 20.5,
    }
    settings = {"target": "mine", "folder": "", "seed": seed, "steps": steps, "network": False}
    return fit(settings, arrays)


def predicting(function):
    class Model:
        def fit(self, X, y):
            pass

        def predict(self, X):
            return function(X)

    return Model()


@pytest.mark.parametrize(
    "model", [LinearRegression(), LinearRegression, lambda: LinearRegression()]
)
def test_an_object_a_class_or_a_function_forecasts_by_feeding_back(model):
    assert fitted(model, steps=3)["predicted"] == pytest.approx(WINDOWS[30:, -1] - 17.5)


def test_the_seed_decides_an_unseeded_model():
    first, same, other = (fitted(ExtraTreesRegressor(2), seed)["predicted"] for seed in (1, 1, 2))
    assert (first == same).all()
    assert (first != other).any()


def test_what_a_model_learnt_before_is_forgotten():
    trained = ExtraTreesRegressor(2, warm_start=True).fit(WINDOWS, np.full(len(WINDOWS), 999))
    assert fitted(trained)["predicted"].max() < 40


def test_a_random_prediction_is_not_taken_for_peeking():
    noisy = predicting(lambda X: X[:, -1] + random.random())
    assert "predicted" in fitted(noisy)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (predicting(lambda X: np.roll(X[:, -1], -1)), "depends on the other rows"),
        (predicting(lambda X: X[:, -1] - X.mean()), "depends on the other rows"),
        (predicting(lambda X: X), "shape (27, 4) for 27 rows"),
        (predicting(lambda X: X[:, 0] * np.nan), "27 of its predictions are NaN"),
        (predicting(lambda X: 1 / 0), "ZeroDivisionError"),
        (predicting(lambda X: sys.exit(3)), "SystemExit"),
        (DummyRegressor(strategy="best"), "InvalidParameterError"),
        (lambda: None, "returns a NoneType"),
        ([1], "is a list"),
    ],
)
def test_a_fault_is_reported(model, message):
    with pytest.raises((Exception, SystemExit)) as raised:
        fitted(model)
    assert message in describe(raised.value)
