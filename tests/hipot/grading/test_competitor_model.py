import random
import sys

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression

from hipot.experiments.estimators import TrainingExamples
from hipot.grading.competitor_model import register_families
from hipot.grading.competitors import find_competitors
from hipot.guest.serve import describe
from oilpaper.windows import recursive_forecast

WINDOWS = np.lib.stride_tricks.sliding_window_view(np.arange(60.0), 4)


@pytest.fixture(autouse=True)
def _keep_import_settings(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)


def fitted(model, seed=0, steps=1):
    family = find_competitors({"mine": model}, ())["mine"]
    predict = family.fit(
        TrainingExamples(WINDOWS[:30, :, None], WINDOWS[:30, -1:] + 1), seed
    ).predict
    return {"predicted": recursive_forecast(predict, WINDOWS[30:, :, None] - 20.5, steps)[:, -1, 0]}


def test_no_spec_can_name_a_competitor_even_once_one_has_run(hipot, write_spec):
    register_families()
    model = "{estimator: competitor, parameters: {origin: 'os:getcwd', folder: .}}"
    status, _, err = hipot("check", write_spec(f"models: {{m: {model}}}"))
    assert (status, 'there is no estimator "competitor"' in err) == (2, True)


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
        (predicting(lambda X: X), "shape (30, 4) for 30 rows"),
        (predicting(lambda X: X[:, 0] * np.nan), "30 of its predictions are NaN"),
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
