"""Defines each layer in Keras. A model is only a template until it is given weights."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from oilpaper.arrays import FloatArray
from oilpaper.networks.architecture import Architecture, Placed
from oilpaper.networks.keras_backend.loading import Dropout, Tensor, double_precision, keras
from oilpaper.networks.layers import KERAS_DEFINITIONS


class _Builder:
    """Applies layers to symbolic tensors, and lists their variables in the architecture's order."""

    def __init__(self) -> None:
        self.variables: list[Any] = []

    def stack(self, layers: Sequence[Placed], x: Tensor) -> Tensor:
        """The layers applied in turn to a tensor of [batch, steps, features]."""
        for placed in layers:
            x = self._apply(placed, x)
        return x

    def _weighted(self, layer: Any, x: Tensor) -> Tensor:
        y = layer(x)
        self.variables += layer.trainable_variables
        return y

    def _dense(
        self, x: Tensor, units: int, activation: str = "linear", bias: bool = True
    ) -> Tensor:
        dense = keras.layers.Dense(units, activation, use_bias=bias, kernel_initializer="zeros")
        return self._weighted(dense, x)

    def _recurrent(self, placed: Placed, x: Tensor) -> Tensor:
        layer = placed.layer
        cell = {"lstm": keras.layers.LSTM, "gru": keras.layers.GRU}[layer.kind](
            layer.size,
            return_sequences=len(placed.output) == 2,
            kernel_initializer="zeros",
            recurrent_initializer="zeros",
            use_cudnn=False,  # XLA cannot compile the cuDNN kernels.
        )
        return self._weighted(keras.layers.Bidirectional(cell) if layer.bidirectional else cell, x)

    def _attention(self, x: Tensor) -> Tensor:
        """A tanh score for each step, a softmax layer across the steps, and their weighted sum."""
        scores = keras.layers.Permute((2, 1))(self._dense(x, 1, "tanh"))
        weights = keras.layers.Permute((2, 1))(self._dense(scores, x.shape[1], "softmax"))
        return keras.ops.sum(weights * x, axis=1)

    def _apply(self, placed: Placed, x: Tensor) -> Tensor:
        layer, width = placed.layer, placed.output[-1]
        match layer.kind:
            case "lstm" | "gru":
                return self._recurrent(placed, x)
            case "dense":
                return self._dense(x, width, layer.activation)
            case "dropout":
                return Dropout(layer.rate, seed=0)(x)
            case "attention":
                return self._attention(x)
            case "residual":
                inner = self.stack(placed.inner, x)
                skip = self._dense(x, width, bias=False) if placed.weights else x
                return keras.layers.Add()([inner, skip])
            case _:
                return self._weighted(KERAS_DEFINITIONS[layer.kind](keras, layer), x)


def build_model(architecture: Architecture) -> tuple[Any, list[Any]]:
    """Return the Keras model, and its trainable variables in the architecture's order."""
    builder, window = _Builder(), keras.Input(architecture.window)
    return keras.Model(window, builder.stack(architecture.layers, window)), builder.variables


@lru_cache(maxsize=256)
def _double_model(architecture: Architecture) -> tuple[Any, list[Any]]:
    with double_precision():
        return build_model(architecture)


@lru_cache(maxsize=256)
def _double_lstm_cell(inputs: int, units: int) -> Any:
    with double_precision():
        cell = keras.layers.LSTMCell(
            units, kernel_initializer="zeros", recurrent_initializer="zeros"
        )
        cell.build((None, inputs))
    return cell


def forward(architecture: Architecture, weights: Sequence[FloatArray], x: FloatArray) -> FloatArray:
    """Return the output for one row, computed in float64 with weights in Keras's layout."""
    model, variables = _double_model(architecture)
    with double_precision(), keras.StatelessScope(list(zip(variables, weights, strict=True))):
        return np.asarray(model(x[None])[0])


def lstm_step(
    weights: Sequence[FloatArray], x: FloatArray, h: FloatArray, c: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the next hidden state and cell state of an LSTM, computed in float64."""
    cell = _double_lstm_cell(len(x), len(h))
    given = list(zip(cell.trainable_variables, weights, strict=True))
    with double_precision(), keras.StatelessScope(given):
        _, (next_h, next_c) = cell(x[None], [h[None], c[None]])
        return np.asarray(next_h)[0], np.asarray(next_c)[0]
