"""The long-horizon benchmark through the engine, beside the usual recipe in scikit-learn."""

import pkgutil

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from hipot.data.ett import stand_in
from hipot.experiments.engine import task_of
from hipot.experiments.models import models_of
from hipot.experiments.study import Study
from hipot.grading.pipeline import load_specs

LOOKBACK, TRAIN, START, STOP = 336, 8640, 11_520, 14_400


class Inline:
    def run(self, trials):
        return [pkgutil.resolve_name(each.function)(each.settings, each.arrays) for each in trials]


def ours(spec, horizon):
    data = {"from": "etth1", "source": {"log": {"stand_in": True}}}
    replaced = {"data": data, "forecast": {"horizon": horizon}}
    study = Study(spec, "multivariate", only=[models_of(spec)["linear"]], replaced=replaced)
    return task_of(study).run(Inline()).scores[0].value


def scikit_learn(_, horizon):
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import mean_squared_error

    values = np.array([*stand_in("etth1").columns.values()])
    values = (values - values[:, :TRAIN].mean(1)[:, None]) / values[:, :TRAIN].std(1)[:, None]
    train, test = (
        sliding_window_view(part, LOOKBACK + horizon, axis=1).reshape(-1, LOOKBACK + horizon)
        for part in (values[:, :TRAIN], values[:, START - LOOKBACK : STOP])
    )
    model = LinearRegression().fit(train[:, :LOOKBACK], train[:, LOOKBACK:])
    return mean_squared_error(test[:, LOOKBACK:], model.predict(test[:, :LOOKBACK]))


@pytest.mark.parametrize("horizon", [96, pytest.param(720, marks=pytest.mark.slow)])
@pytest.mark.parametrize("who", ["hipot", "scikit-learn"])
def test_linear_on_seven_columns(benchmark, monkeypatch, tmp_path, who, horizon):
    monkeypatch.setenv("HIPOT_DATA", str(tmp_path))
    (spec,) = load_specs(["ett-linear"])
    benchmark.group = f"fit and score a linear model, {horizon} steps ahead: simulated ETTh1"
    benchmark.extra_info.update(who=who, size=horizon, **({} if who == "hipot" else {"target": 2}))
    method = ours if who == "hipot" else scikit_learn
    error = benchmark.pedantic(method, (spec, horizon), rounds=1, warmup_rounds=1)
    if method is scikit_learn:
        assert ours(spec, horizon) == pytest.approx(error, rel=1e-4)
