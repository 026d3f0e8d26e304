"""Runs real Keras layers in float64 with given weights, to check equations against them.

Weights are laid out as papers write them, [outputs, inputs]. Keras loads on the first call.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite
from oilpaper.networks.architecture import architecture_of
from oilpaper.networks.layers import Layer

Wiring = Callable[[Any, int, int], tuple[Any, Any]]
"""From Keras, the input width and the units: a model's symbolic inputs and outputs."""


def _gate(keras: Any, width: int, units: int) -> tuple[Any, Any]:
    x = keras.Input((width,))
    return [x], [keras.layers.Dense(units, "sigmoid", kernel_initializer="zeros")(x)]


def _readout(keras: Any, width: int, units: int) -> tuple[Any, Any]:
    x = keras.Input((width,))
    return [x], [keras.layers.Dense(units, use_bias=False, kernel_initializer="zeros")(x)]


def _lstm(keras: Any, width: int, units: int) -> tuple[Any, Any]:
    x, h, c = keras.Input((width,)), keras.Input((units,)), keras.Input((units,))
    cell = keras.layers.LSTMCell(units, kernel_initializer="zeros", recurrent_initializer="zeros")
    return [x, h, c], cell(x, [h, c])[1]


def _both_ways(keras: Any, units: int, **options: bool) -> Any:
    rnn = keras.layers.SimpleRNN(
        units, kernel_initializer="zeros", recurrent_initializer="zeros", **options
    )
    return keras.layers.Bidirectional(rnn)


def _states(keras: Any, width: int, units: int) -> tuple[Any, Any]:
    xs = keras.Input((None, width))
    return [xs], [_both_ways(keras, units, return_sequences=True)(xs)]


def _summary(keras: Any, width: int, units: int) -> tuple[Any, Any]:
    xs = keras.Input((None, width))
    return [xs], [_both_ways(keras, units)(xs)]


def _residual(keras: Any, width: int, units: int) -> tuple[Any, Any]:
    from oilpaper.networks.keras_backend.building import Builder

    xs = keras.Input((1, width))
    block = Layer("residual", inner=(Layer("lstm", units),))
    placed = architecture_of((block, Layer("flatten"), Layer("dense")), (1, width), 1).layers[:1]
    return [xs], [Builder().stack(placed, xs)]


@lru_cache(maxsize=256)
def _model(wiring: Wiring, width: int, units: int) -> Any:
    from oilpaper.networks.keras_backend.loading import keras

    return keras.Model(*wiring(keras, width, units))


def _run(
    wiring: Wiring, units: int, inputs: Sequence[ArrayLike], weights: Sequence[ArrayLike]
) -> list[FloatArray]:
    from oilpaper.networks.keras_backend.loading import double_precision, keras

    batch = [finite(value, name="input")[None] for value in inputs]
    kernels = [finite(value, name="weights").T for value in weights]
    with double_precision():
        model = _model(wiring, batch[0].shape[-1], units)
        with keras.StatelessScope(list(zip(model.trainable_variables, kernels, strict=True))):
            outputs = keras.tree.flatten(model(batch))
        return [np.asarray(output)[0] for output in outputs]


def _cell_weights(
    matrices: Sequence[ArrayLike], biases: Sequence[ArrayLike]
) -> tuple[int, list[FloatArray]]:
    """From gates in the order f, i, c, o that act on [h, x], to Keras's i, f, c, o on x and h."""
    w, b = (
        np.concatenate([parts[gate] for gate in (1, 0, 2, 3)], dtype=np.float64)
        for parts in (matrices, biases)
    )
    units = len(b) // 4
    return units, [w[:, units:], w[:, :units], b]


def gate(x: ArrayLike, w: ArrayLike, b: ArrayLike) -> FloatArray:
    """A dense layer with a sigmoid."""
    return _run(_gate, np.size(b), [x], [w, b])[0]


def readout(h: ArrayLike, w: ArrayLike) -> FloatArray:
    """A linear dense layer with no bias."""
    return _run(_readout, np.shape(w)[0], [h], [w])[0]


def lstm_step(
    x: ArrayLike, h: ArrayLike, c: ArrayLike,
    w_f: ArrayLike, w_i: ArrayLike, w_c: ArrayLike, w_o: ArrayLike,
    b_f: ArrayLike, b_i: ArrayLike, b_c: ArrayLike, b_o: ArrayLike,
) -> tuple[FloatArray, FloatArray]:  # fmt: skip
    """The next (h, c) of an LSTM cell. Each `w` is [units, units + inputs] and acts on [h, x]."""
    units, weights = _cell_weights((w_f, w_i, w_c, w_o), (b_f, b_i, b_c, b_o))
    next_h, next_c = _run(_lstm, units, [x, h, c], weights)
    return next_h, next_c


def residual_step(
    x: ArrayLike,
    w_f: ArrayLike, w_i: ArrayLike, w_c: ArrayLike, w_o: ArrayLike,
    b_f: ArrayLike, b_i: ArrayLike, b_c: ArrayLike, b_o: ArrayLike,
) -> FloatArray:  # fmt: skip
    """The `residual` block around an LSTM as wide as `x`, for one step from a zero state."""
    units, weights = _cell_weights((w_f, w_i, w_c, w_o), (b_f, b_i, b_c, b_o))
    if np.size(x) != units:
        raise ValueError(f"x has {np.size(x)} values, but a skip needs one per unit: {units}")
    return _run(_residual, units, [np.reshape(x, (1, units))], weights)[0].ravel()


def bidirectional_states(
    xs: ArrayLike,
    wx_f: ArrayLike, wh_f: ArrayLike, b_f: ArrayLike,
    wx_b: ArrayLike, wh_b: ArrayLike, b_b: ArrayLike,
) -> tuple[FloatArray, FloatArray]:  # fmt: skip
    """The forward and backward states of a two-way tanh RNN, each [steps, units] in time order."""
    units = np.size(b_f)
    (states,) = _run(_states, units, [xs], [wx_f, wh_f, b_f, wx_b, wh_b, b_b])
    return states[:, :units], states[:, units:]


def bidirectional_output(
    xs: ArrayLike,
    wx_f: ArrayLike, wh_f: ArrayLike, b_f: ArrayLike,
    wx_b: ArrayLike, wh_b: ArrayLike, b_b: ArrayLike,
    wz_f: ArrayLike, wz_b: ArrayLike, b_z: ArrayLike,
) -> FloatArray:  # fmt: skip
    """A sigmoid dense layer on the summary: each direction's state after the whole sequence."""
    (summary,) = _run(_summary, np.size(b_f), [xs], [wx_f, wh_f, b_f, wx_b, wh_b, b_b])
    return gate(summary, np.concatenate([wz_f, wz_b], axis=1), b_z)
