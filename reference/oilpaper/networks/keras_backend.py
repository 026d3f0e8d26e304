"""Networks on Keras, which defines them: each layer, and the loops that train and run it.

The Keras model of an architecture is only a template. Its loops are compiled by XLA, on TensorFlow
or JAX, and take the weights as arguments, so that all networks of one shape share them. `forward`
and `lstm_step` run the same layers in float64, for `probes`.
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


class _GraphBuilder:
    """Applies layers to symbolic tensors, and lists their variables in the architecture's order."""

    def __init__(self) -> None:
        self.variables: list[Any] = []

    def stack(self, layers: Sequence[PlacedLayer], x: Tensor) -> Tensor:
        """Apply the layers in turn to a symbolic tensor of [batch, steps, features]."""
        for placed in layers:
            x = self._apply(placed, x)
        return x

    def _weighted(self, layer: Any, x: Tensor) -> Tensor:
        """Apply a Keras layer to a tensor, and add the layer's trainable variables to the list."""
        y = layer(x)
        self.variables += layer.trainable_variables
        return y

    def _dense(
        self, x: Tensor, units: int, activation: str = "linear", bias: bool = True
    ) -> Tensor:
        """Apply a new dense layer to a tensor."""
        dense = keras.layers.Dense(units, activation, use_bias=bias, kernel_initializer="zeros")
        return self._weighted(dense, x)

    def _recurrent(self, placed: PlacedLayer, x: Tensor) -> Tensor:
        """Apply a new LSTM or GRU to a tensor, in one direction or in both."""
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
        """Score each step by tanh, weigh the steps by a softmax layer, and return their sum."""
        scores = keras.layers.Permute((2, 1))(self._dense(x, 1, "tanh"))
        weights = keras.layers.Permute((2, 1))(self._dense(scores, x.shape[1], "softmax"))
        return keras.ops.sum(weights * x, axis=1)

    def _apply(self, placed: PlacedLayer, x: Tensor) -> Tensor:
        """Build the Keras layers that define one of our layers, and apply them to a tensor."""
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
    builder, window = _GraphBuilder(), keras.Input(architecture.window)
    return keras.Model(window, builder.stack(architecture.layers, window)), builder.variables


@lru_cache(maxsize=256)
def _double_model(architecture: Architecture) -> tuple[Any, list[Any]]:
    """Return a cached float64 Keras model of the architecture, with its trainable variables."""
    with double_precision():
        return build_model(architecture)


@lru_cache(maxsize=256)
def _double_lstm_cell(inputs: int, units: int) -> Any:
    """Return a cached float64 Keras LSTM cell of this size, whose weights are given later."""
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
        # On JAX, a NumPy array that is not converted by name would be cut to float32.
        row, *states = (keras.ops.convert_to_tensor(part[None], "float64") for part in (x, h, c))
        _, (next_h, next_c) = cell(row, states)
        return np.asarray(next_h)[0], np.asarray(next_c)[0]


ops = keras.ops

_ROWS_PER_RUN = 128
_VALUES_PER_CALL = 2**17


def _batch_groups(
    order: IntArray, batch_size: int, width: int
) -> Iterator[tuple[int, IntArray, Float32]]:
    """Split an epoch into groups of batches, each of which is one call of the compiled loop.

    For each it yields the number of batches, their row numbers, and a mask of the real rows. Every
    group is padded to one shape, so that one compiled program serves any amount of data. `width` is
    the number of values in one example.
    """
    shape = (max(1, _VALUES_PER_CALL // (batch_size * width)), batch_size)
    places = np.arange(shape[0] * batch_size).reshape(shape)
    for first in range(0, len(order), places.size):
        rows = order[first : first + places.size]
        real = (places < len(rows)).astype(np.float32)
        yield -(-len(rows) // batch_size), np.resize(rows, shape), real


class _KerasTrainer:
    """A `Trainer` on Keras. Its `state` is the weights, dropout seeds and optimizer variables."""

    def __init__(self, loop: Loop, state: list[Tensor], weight_count: int) -> None:
        self._loop, self._state, self._weight_count = loop, state, weight_count

    def epoch(self, x: Float32, y: Float32, order: IntArray, batch_size: int, rate: float) -> float:
        """Train for one epoch on the rows in this `order`, and return the mean loss on the way."""
        total = np.zeros((), np.float32)
        for count, rows, real in _batch_groups(order, batch_size, x[0].size + y[0].size):
            batches = np.array(rate, np.float32), x[rows], y[rows], real
            self._state, total = self._loop(self._state, count, total, *batches)
        return float(total) / len(x)

    def weights(self) -> list[Tensor]:
        """Return the network's current weights, without the optimizer's state."""
        return self._state[: self._weight_count]


class KerasPrograms:
    """The compiled loops of one Keras model. They take all state as arguments and keep none."""

    def __init__(self, architecture: Architecture, backend: str) -> None:
        """Build the model, unless Keras already runs on another backend in this process."""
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
    ) -> _KerasTrainer:
        """Start a training from these weights, compiling a loop once per optimizer and loss."""
        if (optimizer, loss) not in self._trainers:
            fresh = keras.optimizers.get(optimizer)
            fresh.build(self._model.trainable_variables)
            step = partial(self._train, fresh, LOSSES[loss])
            self._trainers[optimizer, loss] = (
                compile_loop(step, [*self._variables, *fresh.variables]),
                [np.array(variable.numpy()) for variable in fresh.variables],
            )
        loop, slots = self._trainers[optimizer, loss]
        return _KerasTrainer(loop, [*weights, *self._dropout_seeds(masks), *slots], len(weights))

    def run(
        self,
        weights: Sequence[Any],
        x: Float32,
        steps: int | None,
        masks: np.random.Generator | None,
    ) -> Float32:
        """Return the outputs for the windows `x`, or with `steps` a forecast fed back that often.

        Dropout is on if there is a generator of `masks`. Rows go in calls of equal size, so that
        one compiled program serves them all.
        """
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
        """Draw a state for each dropout layer's seed generator, the only untrained variables."""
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
        """Take one optimizer step on the batch at `index`, and add its summed loss to `total`.

        `batches` holds the inputs, the targets and the mask of real rows, each by batch.
        """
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
        """Return the model's outputs for the windows, in the form of a step of a compiled loop."""
        return self._model(windows, training=dropout)

    def _feed_back(self, dropout: bool, index: Tensor, series: Tensor) -> Tensor:
        """Forecast from the window at `index`, and write the result just after that window."""
        steps, features = self.architecture.window
        window = ops.slice(series, (0, index, 0), (series.shape[0], steps, features))
        forecast = self._model(window, training=dropout)
        return ops.slice_update(series, (0, index + steps, 0), forecast[:, None])
