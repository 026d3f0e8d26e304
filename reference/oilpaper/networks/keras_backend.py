"""Networks on Keras, each loop compiled by XLA on TensorFlow or JAX.

Defines each layer in Keras. A model is only a template until it is given weights.

The compiled loops of one architecture, shared by every network of that shape.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oilpaper.arrays import FloatArray, IntArray
from oilpaper.networks.architecture import Architecture, PlacedLayer
from oilpaper.networks.backends import LOSSES, Float32
from oilpaper.networks.keras_loading import (
    Dropout,
    Loop,
    Tensor,
    compile_loop,
    double_precision,
    keras,
    loss_and_gradients,
)
from oilpaper.networks.layers import KERAS_DEFINITIONS


class _Builder:
    """Applies layers to symbolic tensors, and lists their variables in the architecture's order."""

    def __init__(self) -> None:
        self.variables: list[Any] = []

    def stack(self, layers: Sequence[PlacedLayer], x: Tensor) -> Tensor:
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

    def _recurrent(self, placed: PlacedLayer, x: Tensor) -> Tensor:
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

    def _apply(self, placed: PlacedLayer, x: Tensor) -> Tensor:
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


ops = keras.ops

_ROWS_PER_RUN = 128
_VALUES_PER_CALL = 2**17


def _groups(
    order: IntArray, batch_size: int, width: int
) -> Iterator[tuple[int, IntArray, Float32]]:
    """An epoch in groups of batches: how many to run, their rows, and which rows are real.

    Every group is filled up to one shape with rows that count for nothing, so that one compiled
    program serves any amount of data.
    """
    shape = (max(1, _VALUES_PER_CALL // (batch_size * width)), batch_size)
    places = np.arange(shape[0] * batch_size).reshape(shape)
    for first in range(0, len(order), places.size):
        rows = order[first : first + places.size]
        real = (places < len(rows)).astype(np.float32)
        yield -(-len(rows) // batch_size), np.resize(rows, shape), real


class _Trainer:
    """`state` is the weights, then the dropout seeds, then the optimizer's variables."""

    def __init__(self, loop: Loop, state: list[Tensor], weight_count: int) -> None:
        self._loop, self._state, self._weight_count = loop, state, weight_count

    def epoch(self, x: Float32, y: Float32, order: IntArray, batch_size: int, rate: float) -> float:
        total = np.zeros((), np.float32)
        for count, rows, real in _groups(order, batch_size, x[0].size + y[0].size):
            batches = np.array(rate, np.float32), x[rows], y[rows], real
            self._state, total = self._loop(self._state, count, total, *batches)
        return float(total) / len(x)

    def weights(self) -> list[Tensor]:
        return self._state[: self._weight_count]


class KerasPrograms:
    """A Keras model used as a template: its loops take all state as arguments and keep none."""

    def __init__(self, architecture: Architecture, backend: str) -> None:
        if (loaded := keras.backend.backend()) != backend:
            raise ValueError(f"backend is {backend}, but Keras runs on {loaded} in this process")
        self.architecture = architecture
        self._model, weights = build_model(architecture)
        self._variables = [*weights, *self._model.non_trainable_variables]
        self._trainers: dict[tuple[str, str], tuple[Loop, list[NDArray[Any]]]] = {}
        self._predict, self._rollout = (
            {on: compile_loop(partial(step, on), self._variables) for on in (False, True)}
            for step in (self._forward, self._feed_back)
        )

    def trainer(
        self, weights: Sequence[Float32], optimizer: str, loss: str, masks: np.random.Generator
    ) -> _Trainer:
        if (optimizer, loss) not in self._trainers:
            fresh = keras.optimizers.get(optimizer)
            fresh.build(self._model.trainable_variables)
            step = partial(self._train, fresh, LOSSES[loss])
            self._trainers[optimizer, loss] = (
                compile_loop(step, [*self._variables, *fresh.variables]),
                [np.array(variable.numpy()) for variable in fresh.variables],
            )
        loop, slots = self._trainers[optimizer, loss]
        return _Trainer(loop, [*weights, *self._dropout_seeds(masks), *slots], len(weights))

    def run(
        self,
        weights: Sequence[Any],
        x: Float32,
        steps: int | None,
        masks: np.random.Generator | None,
    ) -> Float32:
        """Calls of equal size, so that one compiled program serves them all."""
        state = [*weights, *self._dropout_seeds(masks or np.random.default_rng(0))]
        size, dropout, parts = min(len(x), _ROWS_PER_RUN), masks is not None, []
        for first in range(0, len(x), size):
            rows = x[np.arange(first, first + size) % len(x)]
            if steps is None:
                empty = np.zeros((size, self.architecture.outputs), np.float32)
                state, result = self._predict[dropout](state, 1, empty, rows)
                parts.append(np.asarray(result))
            else:
                series = np.pad(rows, ((0, 0), (0, steps), (0, 0)))
                state, result = self._rollout[dropout](state, steps, series)
                parts.append(np.asarray(result)[:, -steps:])
        return np.concatenate(parts)[: len(x)]

    def _dropout_seeds(self, rng: np.random.Generator) -> list[NDArray[Any]]:
        """The seed generators are all the non-trainable variables."""
        return [
            np.array([rng.integers(2**31), 0], dtype=variable.dtype)
            for variable in self._model.non_trainable_variables
        ]

    def _train(
        self,
        optimizer: Any,
        penalty: Callable[[Tensor], Tensor],
        index: Tensor,
        total: Tensor,
        rate: Tensor,
        *batches: Tensor,
    ) -> Tensor:
        inputs, targets, real = (batch[index] for batch in batches)
        size = ops.sum(real)
        loss, gradients = loss_and_gradients(
            self._model,
            inputs,
            lambda outputs: ops.sum(real * ops.mean(penalty(outputs - targets), axis=1)) / size,
        )
        optimizer.learning_rate.assign(rate)
        optimizer.apply(gradients, self._model.trainable_variables)
        return total + loss * size

    def _forward(self, dropout: bool, index: Tensor, outputs: Tensor, windows: Tensor) -> Tensor:
        return self._model(windows, training=dropout)

    def _feed_back(self, dropout: bool, index: Tensor, series: Tensor) -> Tensor:
        """Writes the forecast from the window at `index` into the place after that window."""
        steps, features = self.architecture.window
        window = ops.slice(series, (0, index, 0), (series.shape[0], steps, features))
        forecast = self._model(window, training=dropout)
        return ops.slice_update(series, (0, index + steps, 0), forecast[:, None])
