"""Builds a network from kernel layers over one block of weights, and trains and runs it."""

import math
import threading
from collections.abc import Iterator, Sequence

import numpy as np

from oilpaper.arrays import FloatArray, IntArray
from oilpaper.networks.architecture import Architecture, PlacedLayer, place
from oilpaper.networks.backends import LOSSES, Float32
from oilpaper.networks.layers import Layer
from oilpaper.networks.native import kernels
from oilpaper.networks.native import layers as kernel_layers
from oilpaper.networks.native.formulas import BETA_1, BETA_2
from oilpaper.networks.native.layers import (
    Bidirectional,
    Dense,
    Gru,
    KernelLayer,
    KernelWeights,
    LayerChain,
    Lstm,
    Masks,
    aligned,
)
from oilpaper.networks.native.simd import LANES

_ROWS_PER_RUN = 32
"""Few enough for a batch's states to stay in the processor's cache."""
_ADAGRAD_START = 0.1


class _KernelModel:
    """A network's layers. Their weights lie in one row, so an optimizer updates all at once."""

    def __init__(self, architecture: Architecture, weights: Sequence[Float32]) -> None:
        """Build the layers of an architecture, and load these weights into them."""
        # Each matrix starts on a whole vector, and no array makes more than two matrices.
        room = sum(weight.size + 2 * LANES for weight in weights)
        self.values, self.gradients = aligned(1, room), aligned(1, room)
        self._used = 0
        self._views: list[list[Float32]] = []
        """For each of Keras's arrays of weights, the matrices in the row that hold it."""
        self.chain = self._chain(architecture.layers)
        self._shapes = [weight.shape for weight in weights]
        self.load(weights)

    def load(self, weights: Sequence[Float32]) -> None:
        """Overwrite the model's weights with these, which are in Keras's layout."""
        for views, given in zip(self._views, weights, strict=True):
            for matrix, part in zip(views, given.reshape(len(views), -1), strict=True):
                matrix[:] = part.reshape(matrix.shape)

    def weights(self) -> list[Float32]:
        """Return copies of the model's weights, in Keras's layout."""
        pairs = zip(self._views, self._shapes, strict=True)
        return [np.concatenate(views).reshape(shape) for views, shape in pairs]

    def _matrix(self, rows: int, columns: int) -> KernelWeights:
        """Reserve the next free part of the row of weights for a matrix, with its gradients."""
        part = slice(self._used, self._used + rows * columns)
        self._used = -(-part.stop // LANES) * LANES
        return KernelWeights(
            *(row[0, part].reshape(rows, columns) for row in (self.values, self.gradients))
        )

    def _dense(
        self, shape: Sequence[int], activation: str = "linear", *, bias: bool = True
    ) -> KernelLayer:
        """Reserve the weights of a dense layer with a kernel of this shape, and build the layer."""
        parts = [self._matrix(math.prod(shape[:-1]), shape[-1])]
        if bias:
            parts.append(self._matrix(1, shape[-1]))
        self._views += [[part.values] for part in parts]
        return LayerChain([Dense(*parts), *kernel_layers.ACTIVATIONS[activation]()])

    def _cell(self, placed: PlacedLayer, *, reverse: bool) -> KernelLayer:
        """Reserve the weights of one direction of an LSTM or GRU, and build that layer."""
        (width, gate_width), (units, _) = placed.weights[0].shape, placed.weights[1].shape
        options = {"keep_steps": len(placed.output) == 2, "reverse": reverse}
        if placed.layer.kind == "lstm":
            stacked = self._matrix(width + units + 1, gate_width)
            self._views += [[part] for part in np.split(stacked.values, [width, -1])]
            return Lstm(stacked, **options)
        kernel, bias, stacked = (self._matrix(rows, gate_width) for rows in (width, 1, units + 1))
        self._views += [[kernel.values], [stacked.values[:-1]], [bias.values, stacked.values[-1:]]]
        return Gru(Dense(kernel, bias), stacked, **options)

    def _layer(self, placed: PlacedLayer) -> KernelLayer:
        """Build the kernel layer that computes one layer of the architecture."""
        layer, shapes = placed.layer, [weight.shape for weight in placed.weights]
        match layer.kind:
            case "lstm" | "gru":
                onward = self._cell(placed, reverse=False)
                if layer.bidirectional:
                    return Bidirectional(onward, self._cell(placed, reverse=True))
                return onward
            case "dense":
                return self._dense(shapes[0], layer.activation)
            case "conv1d":
                lags = kernel_layers.Lags(layer.kernel_size)
                return LayerChain([lags, self._dense(shapes[0], layer.activation)])
            case "max_pooling":
                return kernel_layers.MaxPooling(layer.size)
            case "flatten":
                return kernel_layers.Flatten()
            case "dropout":
                return kernel_layers.KernelDropout(layer.rate)
            case "attention":
                return kernel_layers.Attention(
                    self._dense(shapes[0], "tanh"), self._dense(shapes[2])
                )
            case "residual":
                inner = self._chain(placed.inner)
                return kernel_layers.Residual(
                    inner, LayerChain([self._dense(s, bias=False) for s in shapes])
                )
        raise ValueError(f"layers: {layer.kind} has no kernel")

    def _chain(self, layers: Sequence[PlacedLayer]) -> LayerChain:
        """Build the kernel layers for a sequence of layers, joined one after another."""
        return LayerChain([self._layer(placed) for placed in layers])


class _KernelTrainer:
    """A `Trainer` on the kernels, which holds the optimizer's moving averages."""

    def __init__(self, model: _KernelModel, optimizer: str, loss: str, masks: Masks) -> None:
        """Start the optimizer's moving averages as Keras does, with no update made yet."""
        self._model, self._optimizer, self._loss, self._masks = model, optimizer, loss, masks
        self._mean, self._square = aligned(*model.values.shape), aligned(*model.values.shape)
        self._square.fill(_ADAGRAD_START if optimizer == "adagrad" else 0)
        self._updates = 0

    def epoch(self, x: Float32, y: Float32, order: IntArray, batch_size: int, rate: float) -> float:
        """Train for one epoch on the rows in this `order`, and return the mean loss on the way."""
        chain, total = self._model.chain, 0.0
        with np.errstate(all="ignore"):  # A training that diverges shows it in its loss.
            for rows in _batches(order, batch_size):
                errors = chain.forward(x[rows], self._masks) - y[rows]
                total += float(LOSSES[self._loss](errors).sum())
                gradients = 2 * errors if self._loss == "mse" else np.sign(errors)
                chain.backward(np.divide(gradients, errors.size, dtype=np.float32), False)
                self._update(rate)
        return total / y.size

    def _update(self, rate: float) -> None:
        """Take one step of the optimizer at this learning rate, with the latest gradients."""
        values, gradients = self._model.values, self._model.gradients
        self._updates += 1
        match self._optimizer:
            case "adam":
                rate *= math.sqrt(1 - BETA_2**self._updates) / (1 - BETA_1**self._updates)
                kernels.adam(values, gradients, self._mean, self._square, rate)
            case "rmsprop":
                kernels.rmsprop(values, gradients, self._square, rate)
            case "adagrad":
                kernels.adagrad(values, gradients, self._square, rate)
            case _:
                values -= rate * gradients

    def weights(self) -> list[Float32]:
        """Return copies of the current weights, in Keras's layout."""
        return self._model.weights()


def _batches(order: IntArray, size: int) -> Iterator[IntArray]:
    """Yield the row numbers in consecutive batches of `size`, of which the last may be short."""
    return (order[first : first + size] for first in range(0, len(order), size))


class NativePrograms:
    """Trains and runs the networks of one architecture on the Numba kernels.

    Each training has a model of its own, and each thread keeps one for its latest prediction.
    """

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture
        self._latest = threading.local()

    def trainer(
        self, weights: Sequence[Float32], optimizer: str, loss: str, masks: np.random.Generator
    ) -> _KernelTrainer:
        """Start a training from these weights, with dropout masks drawn from `masks`."""
        return _KernelTrainer(_KernelModel(self.architecture, weights), optimizer, loss, masks)

    def run(
        self, weights: Sequence[Float32], x: Float32, steps: int | None, masks: Masks
    ) -> Float32:
        """Return the outputs for the windows `x`, or with `steps` a forecast fed back that often.

        Dropout is on if there is a generator of `masks`.
        """
        if getattr(self._latest, "rows", None) == len(x):  # As for validation after each epoch.
            self._latest.model.load(weights)
        else:
            self._latest.rows, self._latest.model = len(x), _KernelModel(self.architecture, weights)
        chain, length, parts = self._latest.model.chain, x.shape[1], []
        with np.errstate(all="ignore"):
            for rows in _batches(np.arange(len(x)), _ROWS_PER_RUN):
                if steps is None:
                    parts.append(chain.forward(x[rows], masks).copy())
                    continue
                series = np.pad(x[rows], ((0, 0), (0, steps), (0, 0)))
                for first in range(steps):
                    series[:, first + length] = chain.forward(series[:, first:][:, :length], masks)
                parts.append(series[:, length:])
        return np.concatenate(parts)


def forward(architecture: Architecture, weights: Sequence[FloatArray], x: FloatArray) -> FloatArray:
    """Return the output for one row, computed in float32 with weights in Keras's layout."""
    model = _KernelModel(architecture, [weight.astype(np.float32) for weight in weights])
    return np.array(model.chain.forward(x[None].astype(np.float32, order="C"), None)[0], float)


def lstm_step(
    weights: Sequence[FloatArray], x: FloatArray, h: FloatArray, c: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the next hidden state and cell state of an LSTM, computed in float32."""
    window = (1, len(x))
    architecture = Architecture(window, place((Layer("lstm", len(h)),), window))
    (lstm,) = _KernelModel(
        architecture, [weight.astype(np.float32) for weight in weights]
    ).chain.layers
    assert isinstance(lstm, Lstm)
    hidden_states, cell_states = lstm.states(steps=1, rows=1)
    hidden_states[0], cell_states[0] = h, c
    next_h = lstm.forward(x[None, None].astype(np.float32), None)
    return np.array(next_h[0], float), np.array(cell_states[1, 0], float)
