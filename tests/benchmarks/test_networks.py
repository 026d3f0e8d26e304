"""Training and rollouts against plain Keras. `-m slow` picks the training, which takes minutes."""

import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from hipot.data.ett import load_series
from hipot.experiments.context import Context
from hipot.experiments.oil_temperature.examples import cut
from hipot.experiments.oil_temperature.plan import Pipeline, Plan
from hipot.experiments.oil_temperature.settings import Settings
from hipot.spec.models import ModelSpec
from hipot.trials.runner import open_runner
from oilpaper.metrics import rmse
from oilpaper.networks import fit

# Taken before our backend module limits the threads, which the plain recipe is free to use.
PLAIN_ENVIRONMENT = os.environ | {"KERAS_BACKEND": "tensorflow"}
PLAIN_TRAINING = """
import sys
import keras
import numpy as np

path, epochs = sys.argv[1], int(sys.argv[2])
data, total = np.load(path), 0
keras.utils.set_random_seed(0)
for x, y, test in zip(data["windows"], data["targets"], data["as-published"]):
    centre, spread = y.mean(), y.std()
    bilstm = keras.layers.Bidirectional(keras.layers.LSTM(32))
    model = keras.Sequential([keras.Input((24, 1)), bilstm, keras.layers.Dense(1)])
    model.compile("rmsprop", "mse")
    x, y, test = ((values[..., None] - centre) / spread for values in (x, y, test))
    model.fit(x, y, epochs=epochs, batch_size=32, verbose=0)
    total = total + centre + spread * model.predict(test, verbose=0)[:, 0]
np.savez(path, forecasts=total)
"""
EMD_BILSTM = ModelSpec(
    label="EMD-BiLSTM",
    where="",
    decomposition={"method": "emd"},
    layers=[{"bidirectional": {"lstm": 32}}, "output"],
    optimizer="rmsprop",
)
PIPELINE = Pipeline("emd-bilstm", causal=False)


@pytest.fixture(params=[(2, 8), (20, 1)], ids=["reduced", "full"])
def components(request, benchmark, data_file):
    epochs, stride = request.param
    data = {"etth1": data_file("ett/ETTh1.csv")}
    context = Context(None, data=data, models={PIPELINE.model: EMD_BILSTM})
    settings = Settings(dataset="etth1", epochs=epochs, stride=stride, rollout=1)
    plan = Plan(settings, context, load_series("etth1", context.data))
    trial = plan.examples(PIPELINE)
    examples = cut(trial.settings, trial.arrays)
    del examples["past-only"]
    count, rows = examples["targets"].shape
    benchmark.group = f"training: {count} BiLSTMs, {epochs} epochs of {rows} rows, with start-up"
    benchmark.extra_info["size"] = count * rows * epochs
    return plan, examples


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["tensorflow", "jax"])
def test_training(benchmark, components, backend, monkeypatch, tmp_path):
    if find_spec(backend) is None:
        pytest.skip(f"needs {backend}")
    monkeypatch.setenv("HIPOT_CACHE", str(tmp_path))
    plan, examples = components

    def error(repeat):
        with open_runner(backend=backend, progress=False) as runner:
            outputs = runner.run(plan.networks(PIPELINE, examples, repeat))
        return rmse(plan.series[plan.ends], sum(each["as-published"][:, 0] for each in outputs))

    first = benchmark.pedantic(error, args=(0,), rounds=1)
    benchmark.extra_info.update(who="hipot", backend=backend, rmse=first)
    if backend == "jax" and plan.settings.stride == 1:
        benchmark.extra_info["rmse_over_seeds"] = [first, error(1), error(2)]


@pytest.mark.slow
def test_training_by_plain_keras(benchmark, components, tmp_path):
    plan, examples = components
    np.savez(path := tmp_path / "examples.npz", **examples)
    command = [sys.executable, "-c", PLAIN_TRAINING, path, str(plan.settings.epochs)]
    options = {"env": PLAIN_ENVIRONMENT, "check": True, "capture_output": True}
    benchmark.pedantic(subprocess.run, args=(command,), kwargs=options, rounds=1)
    error = rmse(plan.series[plan.ends], np.load(path)["forecasts"])
    benchmark.extra_info.update(who="Keras fit", rmse=error)
    if plan.settings.stride == 1:
        benchmark.extra_info.update(target=4, target_with_jax=8)


PASSES = 100
STEPS = [13, pytest.param(130, marks=pytest.mark.slow), pytest.param(1300, marks=pytest.mark.slow)]


@pytest.fixture(scope="module")
def residual_lstm():
    """The polarization paper's network at lookback 60, and one window."""
    examples = np.lib.stride_tricks.sliding_window_view(np.exp(-np.arange(200) / 80), 61)
    layers = [{"lstm": 64}, {"residual": [{"lstm": 64}]}, {"dropout": 0.1}, "flatten", "output"]
    return fit(layers, examples[:, :60], examples[:, 60], epochs=1), examples[-1:, 1:]


def describe(benchmark, steps, **info):
    benchmark.group = f"dropout rollout: {steps} steps, {PASSES} passes"
    benchmark.extra_info.update(size=steps, **info)


@pytest.mark.parametrize("steps", STEPS)
def test_rollout(benchmark, residual_lstm, steps):
    """One round, so that compilation counts."""
    describe(benchmark, steps, who="hipot")
    network, window = residual_lstm
    options = {"passes": PASSES, "steps": steps}
    paths = benchmark.pedantic(network.sample, args=(window,), kwargs=options, rounds=1)
    assert paths.std(axis=0).min() > 0


@pytest.mark.parametrize("steps", STEPS)
def test_rollout_by_plain_keras(benchmark, residual_lstm, steps):
    """The quickest plain loop, with all passes in one batch. Pass by pass is far slower still."""
    describe(benchmark, steps, who="Keras loop", **({"target": 10} if steps == 1300 else {}))
    from oilpaper.networks.keras_backend.loading import keras

    network, window = residual_lstm
    inputs = keras.Input((60, 1))
    first = keras.layers.LSTM(64, return_sequences=True)(inputs)
    states = keras.layers.LSTM(64, return_sequences=True)(first) + first
    kept = keras.layers.Flatten()(keras.layers.Dropout(0.1)(states))
    model = keras.Model(inputs, keras.layers.Dense(1)(kept))
    model.set_weights([np.asarray(weights) for weights in network.weights])

    def loop():
        series = np.repeat(window, PASSES, axis=0)
        for _ in range(steps):
            series = np.hstack([series, model(series[:, -60:, None], training=True)])
        return series[:, 60:]

    assert benchmark.pedantic(loop, rounds=1).std(axis=0).min() > 0
