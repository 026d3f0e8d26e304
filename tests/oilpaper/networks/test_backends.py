"""Every backend takes the steps of Keras's own `fit`."""

import os
import subprocess
import sys

import numpy as np
import pytest

from oilpaper.networks import automatic_backend, backends, fit
from oilpaper.networks.layers import KERAS_DEFINITIONS

pytestmark = pytest.mark.slow

KERAS = os.environ.get("KERAS_BACKEND", "tensorflow")
BILSTM = [{"bidirectional": {"lstm": 3}}, "output"]
DENSE = ["flatten", {"dense": {"units": 8, "activation": "tanh"}}, "output"]
# Between them, every kind of layer at the start and further in, at widths that fill no vector.
MIXED = {
    "recurrent": [
        {"residual": {"layers": [{"lstm": 35}], "projection": True}},
        {"residual": [{"gru": 35}, {"dense": {"units": 35, "activation": "relu"}}]},
        {"bidirectional": {"lstm": 17}},
        "attention",
        "output",
    ],
    "filters": [
        {"conv1d": {"filters": 19, "activation": "relu"}},
        {"conv1d": {"filters": 50, "kernel_size": 2, "activation": "sigmoid"}},
        {"max_pooling": 2},
        {"bidirectional": {"gru": 5}},
        {"max_pooling": True},
        {"dense": 200},
        "output",
    ],
}

_rng = np.random.default_rng(0)
X, Y = _rng.standard_normal((75, 7, 2)), _rng.standard_normal((75, 2))


@pytest.mark.parametrize(
    ("layers", "optimizer", "loss"),
    [(BILSTM, "rmsprop", "mse"), (DENSE, "adam", "mse"), (DENSE, "adagrad", "mae")],
)
def test_it_is_keras_fit_on_the_same_batches(layers, optimizer, loss, monkeypatch):
    """75 rows leave a short last batch, and take Keras's loop two calls of 64 rows."""
    from oilpaper.networks import keras_backend
    from oilpaper.networks.keras_loading import keras

    monkeypatch.setattr(keras_backend, "_VALUES_PER_CALL", 64 * 16)
    options = {"optimizer": optimizer, "learning_rate": 0.01, "loss": loss, "keep": "last"}
    trained = [
        fit(layers, X, Y, epochs=2, seed=5, validation=(X[:9], Y[:9]), backend=backend, **options)
        for backend in ("numba", KERAS)
    ]

    hidden = (
        [keras.layers.Bidirectional(keras.layers.LSTM(3))]
        if layers is BILSTM
        else [keras.layers.Flatten(), keras.layers.Dense(8, "tanh")]
    )
    plain = keras.Sequential([keras.Input((7, 2)), *hidden, keras.layers.Dense(2)])
    rng = np.random.default_rng(5)
    start = trained[0].programs.architecture.initial_weights(rng)
    for our_weight, default in zip(start, plain.get_weights(), strict=True):
        if our_weight.ndim == 1:
            np.testing.assert_array_equal(our_weight, default)
    plain.set_weights(start)
    config = {"class_name": optimizer, "config": {"learning_rate": 0.01}}
    plain.compile(keras.optimizers.get(config), loss)
    losses = [
        plain.fit(X[rows], Y[rows], batch_size=32, shuffle=False, verbose=0).history["loss"][0]
        for rows in (rng.permutation(len(X)) for _ in range(2))
    ]
    expected = np.asarray(plain(X))
    errors = np.abs(expected[:9] - Y[:9]) ** (2 if loss == "mse" else 1)
    for ours in trained:
        assert ours.loss == pytest.approx(losses, rel=1e-4)
        np.testing.assert_allclose(ours.predict(X), expected, atol=1e-5)
        assert ours.validation_loss[-1] == pytest.approx(errors.mean(), rel=1e-3)


@pytest.mark.parametrize("name", MIXED)
def test_our_derivatives_are_those_of_keras(name):
    """Plain gradient descent moves each weight by its derivative, so no error can hide."""
    ours, on_keras = (
        fit(MIXED[name], X, Y, epochs=1, optimizer="sgd", learning_rate=0.1, backend=backend)
        for backend in ("numba", KERAS)
    )
    start = ours.programs.architecture.initial_weights(np.random.default_rng(0))
    for first, our_weight, expected in zip(start, ours.weights, on_keras.weights, strict=True):
        moved = np.asarray(expected) - first
        assert np.abs(moved).max() > 1e-5
        np.testing.assert_allclose(
            our_weight - first, moved, atol=2e-7 + 1e-3 * np.abs(moved).max()
        )
    np.testing.assert_allclose(ours.rollout(X[:3], 4), on_keras.rollout(X[:3], 4), atol=1e-5)


def test_default_learning_rates_are_those_of_keras():
    from oilpaper.networks.backends import LEARNING_RATES
    from oilpaper.networks.keras_loading import keras

    keras_rates = {
        name: keras.optimizers.get(name).learning_rate.numpy() for name in LEARNING_RATES
    }
    assert keras_rates == pytest.approx(LEARNING_RATES)


def test_dropout_has_the_same_spread_on_both():
    layers = ["flatten", {"dropout": 0.3}, "output"]
    ours, on_keras = (
        fit(layers, X, Y, epochs=1, learning_rate=1e-9, backend=backend).sample(X[:2], passes=4000)
        for backend in ("numba", KERAS)
    )
    np.testing.assert_allclose(ours.mean(axis=0), on_keras.mean(axis=0), atol=0.1)
    np.testing.assert_allclose(ours.std(axis=0), on_keras.std(axis=0), rtol=0.08)


def is_on_keras(network):
    return type(network.programs).__name__ == "KerasPrograms"


def test_a_new_kind_of_layer_needs_only_its_keras_definition(monkeypatch):
    def simple_rnn(keras, layer):
        return keras.layers.SimpleRNN(layer.size, return_sequences=True)

    monkeypatch.setitem(KERAS_DEFINITIONS, "simple_rnn", simple_rnn)
    layers = [{"residual": [{"simple_rnn": 2}]}, {"simple_rnn": 5}, "flatten", "output"]
    first, again, other = (
        fit(layers, X, Y, epochs=5, learning_rate=0.01, seed=seed, backend="numba")
        for seed in (1, 1, 2)
    )
    assert is_on_keras(first)
    assert first.loss[-1] < first.loss[0]
    assert first.loss == again.loss
    assert not np.allclose(first.weights[0], other.weights[0], atol=0.1)


@pytest.mark.parametrize(
    ("driver", "usable", "chosen"),
    [(False, True, "numba"), (True, False, "numba"), (True, True, "tensorflow")],
)
def test_a_gpu_takes_the_network_unless_the_kernels_are_asked_for(
    driver, usable, chosen, monkeypatch, tmp_path, request
):
    if KERAS != "tensorflow":
        pytest.skip("needs Keras on TensorFlow")
    from oilpaper.networks import keras_loading

    monkeypatch.setattr(backends, "_GPU_DRIVERS", [tmp_path if driver else tmp_path / "absent"])
    monkeypatch.setattr(keras_loading, "tensorflow_has_gpu", lambda: usable)
    automatic_backend.cache_clear()
    request.addfinalizer(automatic_backend.cache_clear)
    assert automatic_backend() == chosen
    assert is_on_keras(fit(DENSE, X, Y, epochs=1, backend=None)) == (chosen == "tensorflow")
    assert not is_on_keras(fit(DENSE, X, Y, epochs=1, backend="numba"))


def test_products_are_right_at_any_size_and_write_nothing_else():
    from oilpaper.networks.native.kernels import multiply

    rng = np.random.default_rng(1)
    for rows, terms, columns in rng.integers(1, [80, 400, 80], (60, 3)):
        a, b = (rng.standard_normal((terms, n), np.float32) for n in (rows, columns))
        framed, add = np.ones((rows + 2, columns + 2), np.float32), bool(terms % 2)
        multiply(framed[1:-1, 1:-1], a.T, b, add)
        expected = np.pad(a.T @ b + add, 1, constant_values=1)
        np.testing.assert_allclose(framed, expected, atol=2e-4)


def test_saturated_gates_stay_finite_and_divergence_shows():
    assert np.isfinite(fit(BILSTM, 1e12 * X, Y, epochs=1, backend="numba").predict(X)).all()
    wild = fit(BILSTM, X, Y, epochs=9, optimizer="sgd", learning_rate=1e6, backend="numba")
    assert not np.isfinite(wild.predict(X)).any()


def test_a_processor_with_narrow_vectors_trains_alike_and_no_framework_loads(tmp_path):
    code = (
        "import sys, numpy as np; from oilpaper.networks import fit\n"
        "data = np.load(sys.argv[1])\n"
        f"print(fit({MIXED['recurrent']}, data['x'], data['y'], epochs=2).loss[-1])\n"
        "assert not {'keras', 'tensorflow', 'jax'} & set(sys.modules)"
    )
    np.savez(path := tmp_path / "data.npz", x=X, y=Y)
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    environment = os.environ | generic | {"OILPAPER_BACKEND": "numba"}
    printed = subprocess.check_output([sys.executable, "-c", code, path], env=environment)
    here = fit(MIXED["recurrent"], X, Y, epochs=2, backend="numba")
    assert float(printed) == pytest.approx(here.loss[-1], rel=1e-4)
