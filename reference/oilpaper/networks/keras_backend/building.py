"""Turns an architecture into a Keras model, whose kernels are zeros until it is given weights."""

from collections.abc import Sequence
from typing import Any

from oilpaper.networks.architecture import Placed
from oilpaper.networks.keras_backend.loading import Dropout, Tensor, keras


class Builder:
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
            case "conv1d":
                convolution = keras.layers.Conv1D(
                    width,
                    layer.kernel_size,
                    padding="causal",
                    activation=layer.activation,
                    kernel_initializer="zeros",
                )
                return self._weighted(convolution, x)
            case "max_pooling" if layer.size:
                return keras.layers.MaxPooling1D(layer.size)(x)
            case "max_pooling":
                return keras.layers.GlobalMaxPooling1D()(x)
            case "flatten":
                return keras.layers.Flatten()(x)
            case "dropout":
                return Dropout(layer.rate, seed=0)(x)
            case "attention":
                return self._attention(x)
            case _:
                inner = self.stack(placed.inner, x)
                skip = self._dense(x, width, bias=False) if placed.weights else x
                return keras.layers.Add()([inner, skip])
