"""Training and rollouts against plain Keras. `-m slow` picks the training, which takes minutes."""

import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from oilpaper.emd import decompose
from oilpaper.metrics import rmse
from oilpaper.networks import BACKENDS, fit

# Taken before our backend module limits the threads, which the plain recipe is free to use.
PLAIN_ENVIRONMENT = os.environ | {"KERAS_BACKEND": "tensorflow"}
EACH_COMPONENT = """
import sys
import numpy as np
{train}
path, epochs = sys.argv[1], int(sys.argv[2])
data, total = np.load(path), 0
for x, y, test in zip(data["windows"], data["targets"], data["test"]):
    centre, spread = y.mean(), y.std()
    x, y, test = ((values[..., None] - centre) / spread for values in (x, y, test))
    total = total + centre + spread * forecast(x, y, test, epochs)[:, 0]
np.savez(path, forecasts=total)
"""
OURS = """
from oilpaper.networks import fit
def forecast(x, y, test, epochs):
    layers = [{"bidirectional": {"lstm": 32}}, "output"]
    return fit(layers, x, y, epochs=epochs, optimizer="rmsprop").predict(test)
"""
PLAIN = """
import keras
keras.utils.set_random_seed(0)
def forecast(x, y, test, epochs):
    bilstm = keras.layers.Bidirectional(keras.layers.LSTM(32))
    model = keras.Sequential([keras.Input((24, 1)), bilstm, keras.layers.Dense(1)])
    model.compile("rmsprop", "mse")
    model.fit(x, y, epochs=epochs, batch_size=32, verbose=0)
    return model.predict(test, verbose=0)
"""


@pytest.fixture(params=[(2, 8), (20, 1)], ids=["reduced", "full"])
def train_components(request, benchmark, data_file, tmp_path):
    """Times a process that trains a BiLSTM on each component of ETTh1, and notes its test RMSE."""
    epochs, stride = request.param
    series = pd.read_csv(data_file("ett/ETTh1.csv"))["OT"].to_numpy()
    modes = decompose(series)
    spans = np.lib.stride_tricks.sliding_window_view(np.vstack([modes.imfs, modes.residue]), 25, 1)
    border = int(0.8 * len(series))
    train, test = spans[:, : border - 24 : stride], spans[:, border - 24 :, :24]
    path = tmp_path / "examples.npz"
    np.savez(path, windows=train[..., :24], targets=train[..., 24], test=test)
    count, rows = train.shape[:2]
    benchmark.group = f"training: {count} BiLSTMs, {epochs} epochs of {rows} rows, with start-up"

    def measure(code, environment, **info):
        command = [sys.executable, "-c", EACH_COMPONENT.format(train=code), path, str(epochs)]
        options = {"env": environment, "check": True, "capture_output": True}
        benchmark.pedantic(subprocess.run, args=(command,), kwargs=options, rounds=1)
        error = rmse(series[border:], np.load(path)["forecasts"])
        benchmark.extra_info.update(size=count * rows * epochs, rmse=error, **info)

    measure.full = stride == 1
    return measure


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
def test_training(train_components, backend):
    if find_spec(backend) is None:
        pytest.skip(f"needs {backend}")
    environment = PLAIN_ENVIRONMENT | {"OILPAPER_BACKEND": backend, "KERAS_BACKEND": backend}
    train_components(OURS, environment, who="hipot", backend=backend)


@pytest.mark.slow
def test_training_by_plain_keras(train_components):
    targets = {"target": 8, "target_with_tensorflow": 4} if train_components.full else {}
    train_components(PLAIN, PLAIN_ENVIRONMENT, who="Keras fit", **targets)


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
    """One round, as a user would run it."""
    describe(benchmark, steps, who="hipot")
    network, window = residual_lstm
    options = {"passes": PASSES, "steps": steps}
    paths = benchmark.pedantic(network.sample, args=(window,), kwargs=options, rounds=1)
    assert paths.std(axis=0).min() > 0


@pytest.mark.parametrize("steps", STEPS)
def test_rollout_by_plain_keras(benchmark, residual_lstm, steps):
    """The quickest plain loop, with all passes in one batch. Pass by pass is far slower still."""
    describe(benchmark, steps, who="Keras loop", **({"target": 10} if steps == 1300 else {}))
    from oilpaper.networks.keras_loading import keras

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
