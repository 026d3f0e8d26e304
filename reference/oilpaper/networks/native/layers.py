"""Each layer's forward and backward pass over one batch, on the Numba kernels.

Arrays are [rows, steps, width] or [rows, width], contiguous along their width. Only within the
recurrent layers is time the first axis. A pass leaves its arguments as they are, and what it
returns lasts until it is called again. `d_x` is the derivative of the loss by `x`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oilpaper.networks.backends import Float32
from oilpaper.networks.native import kernels

Masks = np.random.Generator | None
"""What draws the dropout masks; None turns dropout off."""

_CACHE_LINE = 64


def aligned(*shape: int) -> Float32:
    """Return float32 zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(shape)


def as_matrix(values: Float32) -> Float32:
    """Reshape an array to two dimensions, merging all its axes but the last into rows."""
    return values.reshape(-1, values.shape[-1])


@dataclass(frozen=True)
class KernelWeights:
    """A matrix of weights, and where the derivatives of the loss by them go."""

    values: Float32
    gradients: Float32


class KernelLayer:
    """A layer. It reuses its arrays between batches, since fresh memory costs more than sums."""

    def __init__(self) -> None:
        self._arrays: dict[tuple[object, ...], Float32] = {}

    def array(self, name: str, *shape: int) -> Float32:
        """Return the layer's scratch array of this name and shape: zero at first, then as left."""
        if (key := (name, shape)) not in self._arrays:
            self._arrays[key] = aligned(*shape)
        return self._arrays[key]

    def copied(self, name: str, values: Float32) -> Float32:
        """Copy the values into the contiguous scratch array of this name, and return that."""
        copy = self.array(name, *values.shape)
        np.copyto(copy, values)
        return copy

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Return the layer's output for a batch, and remember what the backward pass needs."""
        raise NotImplementedError

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Backpropagate `d_y`, the loss's derivative by the output, setting the weights' gradients.

        The result is the derivative by the input if `needs_d_x`, and may otherwise be anything.
        """
        raise NotImplementedError


class LayerChain(KernelLayer):
    """Layers that are applied one after another."""

    def __init__(self, layers: Sequence[KernelLayer]) -> None:
        self.layers = layers

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Pass a batch through each layer in turn, and return the last one's output."""
        for layer in self.layers:
            x = layer.forward(x, masks)
        return x

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Backpropagate through the layers in reverse, and return the derivative by the input."""
        for layer in reversed(self.layers):
            d_y = layer.backward(d_y, needs_d_x or layer is not self.layers[0])
        return d_y


class Dense(KernelLayer):
    """A fully connected layer with no activation, which acts on the last axis."""

    def __init__(self, kernel: KernelWeights, bias: KernelWeights | None = None) -> None:
        super().__init__()
        self._kernel, self._bias = kernel, bias

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Return `x @ kernel + bias`."""
        self._x, self._shape = as_matrix(x), x.shape
        y = self.array("y", len(self._x), self._kernel.values.shape[1])
        if self._bias:
            np.copyto(y, self._bias.values)
        kernels.multiply(y, self._x, self._kernel.values, self._bias is not None)
        return y.reshape(*x.shape[:-1], -1)

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Set the gradients of the kernel and the bias, and return the derivative by the input."""
        d_y, kernel = as_matrix(d_y), self._kernel.values
        kernels.multiply(self._kernel.gradients, self._x.T, d_y, False)
        if self._bias:
            kernels.multiply(self._bias.gradients, np.ones((1, len(d_y)), np.float32), d_y, False)
        d_x = self.array("d_x", *self._x.shape)
        # A product needs the rows of its right factor, so the smaller one is transposed.
        if needs_d_x and kernel.size <= d_x.size:
            kernels.multiply(d_x, d_y, self.copied("transposed", kernel.T), False)
        elif needs_d_x:
            transposed = self.array("transposed", *d_x.T.shape)
            kernels.multiply(transposed, kernel, self.copied("d_y", d_y.T), False)
            kernels.transpose(d_x, transposed)
        return d_x.reshape(self._shape)


class Relu(KernelLayer):
    """The ReLU activation. It overwrites its input, which is always a dense layer's own result."""

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Set the negative values to zero in place, and return the same array."""
        self._y = x
        kernels.rectify(x.reshape(1, -1))
        return x

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Return the derivative by the input: `d_y` where the output was positive, else zero."""
        y = as_matrix(self._y)
        kernels.keep_above(y, y, 0, as_matrix(d_y))
        return self._y


class SmoothActivation(KernelLayer):
    """An activation such as tanh, whose `derivative` is written in terms of its output."""

    def __init__(
        self, function: Callable[[Float32], Float32], derivative: Callable[[Float32], Float32]
    ) -> None:
        self._function, self._derivative = function, derivative

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Apply the activation to each value, and remember the result."""
        self._y = self._function(x)
        return self._y

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Return the derivative by the input: `d_y` times the activation's own derivative."""
        return d_y * self._derivative(self._y)


ACTIVATIONS: dict[str, Callable[[], list[KernelLayer]]] = {
    "linear": list,
    "relu": lambda: [Relu()],
    "sigmoid": lambda: [
        SmoothActivation(lambda x: (1 + np.tanh(x / 2)) / 2, lambda y: y * (1 - y))
    ],
    "tanh": lambda: [SmoothActivation(np.tanh, lambda y: 1 - y * y)],
}


class Lags(KernelLayer):
    """Sets each step beside those before it, so that a dense layer makes a causal convolution."""

    def __init__(self, count: int) -> None:
        """Set how many steps are joined, which is the convolution's kernel size."""
        super().__init__()
        self._count = count

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Return each step joined to its earlier steps, oldest first, and padded with zeros."""
        rows, steps, width = x.shape
        y = self.array("y", rows, steps, self._count, width)
        for lag in range(min(self._count, steps)):
            y[:, lag:, -1 - lag] = x[:, : steps - lag]
        return y.reshape(rows, steps, -1)

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Return the derivative by each input step, summed over the places it was copied to."""
        rows, steps, _ = d_y.shape
        by_lag = d_y.reshape(rows, steps, self._count, -1)
        d_x = self.copied("d_x", by_lag[:, :, -1])
        for lag in range(1, min(self._count, steps) if needs_d_x else 0):
            d_x[:, : steps - lag] += by_lag[:, lag:, -1 - lag]
        return d_x


class MaxPooling(KernelLayer):
    """Max pooling over groups of `size` steps, or over all steps, which ends the time axis."""

    def __init__(self, size: int | None) -> None:
        super().__init__()
        self._size = size

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Return the largest value in each group of steps, leaving out an incomplete last group."""
        rows, self._steps, width = x.shape
        size = self._size or self._steps
        self._groups = x[:, : self._steps // size * size].reshape(-1, size, width)
        self._y = self.copied("y", self._groups[:, 0])
        for place in range(1, size):
            kernels.raise_to(self._y, self._groups[:, place])
        return self._y.reshape(rows, -1, width) if self._size else self._y

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Return the derivative by the input: all of `d_y` goes to each group's first maximum."""
        left, d_x = self.copied("left", as_matrix(d_y)), self.array("d_x", *self._groups.shape)
        for place in range(d_x.shape[1]):
            kernels.claim(d_x[:, place], self._groups[:, place], self._y, left)
        d_x = d_x.reshape(len(d_y), -1, d_y.shape[-1])
        unused = self._steps - d_x.shape[1]
        return np.pad(d_x, ((0, 0), (0, unused), (0, 0))) if unused else d_x


class Flatten(KernelLayer):
    """Merges the steps and the width of each row into one axis."""

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Reshape a batch to [rows, steps * width]."""
        self._shape = x.shape
        return (x if x.flags.c_contiguous else self.copied("y", x)).reshape(len(x), -1)

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Reshape the derivative by the output back to the shape of the input."""
        return d_y.reshape(self._shape)


class KernelDropout(KernelLayer):
    """Dropout. Each value takes 16 random bits, since floats would cost more than the layers."""

    def __init__(self, rate: float) -> None:
        """Turn the share of values to drop into a threshold on 16 random bits."""
        super().__init__()
        self._dropped = min(round(rate * 2**16), 2**16 - 1)

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Zero a random share of the values and scale up the rest; without `masks`, do nothing."""
        if masks is None:
            return x
        self._bits = masks.bit_generator.random_raw(-(-x.size // 4)).view(np.uint16)
        return self._masked("y", x)

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Return the derivative by the input, by applying the forward pass's mask to `d_y`."""
        return self._masked("d_x", d_y)

    def _masked(self, name: str, values: Float32) -> Float32:
        """Apply the latest dropout mask to the values, in the scratch array of this name."""
        kept = self.array(name, *values.shape)
        kernels.drop(kept.ravel(), values.ravel(), self._bits, self._dropped)
        return kept


class Attention(KernelLayer):
    """Attention over time. `score` rates each step, and `mix` turns the ratings into logits."""

    def __init__(self, score: KernelLayer, mix: KernelLayer) -> None:
        super().__init__()
        self._score, self._mix = score, mix

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Return the sum of each row's steps, weighted by the softmax of their logits."""
        self._x = self.copied("x", x)
        logits = self._mix.forward(self._score.forward(self._x, None)[:, :, 0], None)
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        self._shares = shares / shares.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(np.einsum("rs,rsw->rw", self._shares, self._x))

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Backpropagate through the weighted sum and the softmax, for the input's derivative."""
        shares, d_shares = self._shares, np.einsum("rw,rsw->rs", d_y, self._x)
        d_logits = shares * (d_shares - (shares * d_shares).sum(axis=1, keepdims=True))
        d_x = self._score.backward(self._mix.backward(d_logits, True)[:, :, None], True)
        d_x += np.einsum("rs,rw->rsw", shares, d_y, out=self.array("direct", *d_x.shape))
        return d_x


class Residual(KernelLayer):
    """A residual block. `skip` is the projection of the input, or an empty chain for none."""

    def __init__(self, inner: KernelLayer, skip: KernelLayer) -> None:
        super().__init__()
        self._inner, self._skip = inner, skip

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Return the inner layers' output plus the input, projected if need be."""
        inner = self._inner.forward(x, masks)
        return np.add(inner, self._skip.forward(x, masks), out=self.array("y", *inner.shape))

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Backpropagate through the inner layers and the skip, and return the sum of both."""
        inner, skip = self._inner.backward(d_y, needs_d_x), self._skip.backward(d_y, needs_d_x)
        return np.add(inner, skip, out=self.array("d_x", *inner.shape)) if needs_d_x else inner


class Recurrent(KernelLayer):
    """A recurrent layer, which hands on every step's state or only the last that it reaches."""

    def __init__(self, units: int, *, keep_steps: bool, reverse: bool) -> None:
        """Set the state's width, whether every step is handed on, and the direction of reading."""
        super().__init__()
        self._units, self._keep_steps = units, keep_steps
        self._order = slice(None, None, -1 if reverse else 1)

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Read the steps, backwards if reversed, and return every hidden state or the final one."""
        self._steps = x.shape[1]
        states = self._forward_in_time(x.swapaxes(0, 1)[self._order])
        return states[self._order].swapaxes(0, 1) if self._keep_steps else states[-1]

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Backpropagate through time, and return the derivative by the input in its own order."""
        if self._keep_steps:
            d_states = d_y.swapaxes(0, 1)[self._order]
        else:
            d_states = self.array("d_states", self._steps, *d_y.shape)
            d_states[-1] = d_y
        return self._backward_in_time(d_states, needs_d_x)[self._order].swapaxes(0, 1)

    def _zeros(self, name: str, rows: int) -> Float32:
        """Return the scratch array of this name as [rows, units], freshly set to zero."""
        zeros = self.array(name, rows, self._units)
        zeros.fill(0)
        return zeros

    def _forward_in_time(self, x: Float32) -> Float32:
        """Return the hidden state after each step of `x`, which is [steps, rows, width]."""
        raise NotImplementedError

    def _backward_in_time(self, d_states: Float32, needs_d_x: bool) -> Float32:
        """Set the weights' gradients from each state's derivative, and return the input's."""
        raise NotImplementedError


class Lstm(Recurrent):
    """An LSTM. `weights` stacks its kernel, recurrent kernel and bias, so a step is one product."""

    def __init__(self, weights: KernelWeights, *, keep_steps: bool, reverse: bool) -> None:
        super().__init__(weights.values.shape[1] // 4, keep_steps=keep_steps, reverse=reverse)
        self._weights = weights

    def _joined_steps(self, steps: int, rows: int) -> Float32:
        """Return the scratch array that holds each step's input, old hidden state and a 1."""
        return self.array("joined", steps + 1, rows, len(self._weights.values))

    def states(self, steps: int, rows: int) -> tuple[Float32, Float32]:
        """Return the arrays of a pass's hidden and cell states, whose first step is the start."""
        hidden = self._joined_steps(steps, rows)[:, :, -1 - self._units : -1]
        return hidden, self.array("cells", steps + 1, rows, self._units)

    def _forward_in_time(self, x: Float32) -> Float32:
        """Run the LSTM over `x`, which is [steps, rows, width], and return each hidden state."""
        (steps, rows, width), units = x.shape, self._units
        self._joined = joined = self._joined_steps(steps, rows)
        joined[:-1, :, :width], joined[:, :, -1] = x, 1
        states, cells = self.states(steps, rows)
        self._saved = (
            self.array("gates", steps, rows, 4 * units),
            cells,
            self.array("squashed", steps, rows, units),
        )
        kernels.lstm_forward(self._weights.values, joined, states, *self._saved)
        return states[1:]

    def _backward_in_time(self, d_states: Float32, needs_d_x: bool) -> Float32:
        """Set the LSTM's gradients from each state's derivative, and return the input's."""
        (steps, rows, units), weights = d_states.shape, self._weights.values
        width = len(weights) - units - 1
        d_x = self.array("d_x", steps, rows, width)
        kernels.lstm_backward(
            self.copied("back_to_x", weights[:width].T),
            self.copied("back_to_h", weights[width:-1].T),
            self._weights.gradients,
            self.array("d_z", rows, 4 * units),
            self._zeros("d_h", rows),
            self._zeros("d_cell", rows),
            self._joined,
            *self._saved,
            d_states,
            d_x if needs_d_x else d_x[:, :0],
        )
        return d_x


class Gru(Recurrent):
    """A GRU. `of_input` gives the input's part of the sums, and `weights` the state's."""

    def __init__(
        self, of_input: Dense, weights: KernelWeights, *, keep_steps: bool, reverse: bool
    ) -> None:
        super().__init__(weights.values.shape[1] // 3, keep_steps=keep_steps, reverse=reverse)
        self._of_input, self._weights = of_input, weights

    def _forward_in_time(self, x: Float32) -> Float32:
        """Run the GRU over `x`, which is [steps, rows, width], and return each hidden state."""
        steps, rows, _ = x.shape
        joined = self.array("joined", steps + 1, rows, self._units + 1)
        joined[:, :, -1] = 1
        of_x = self._of_input.forward(self.copied("x", x), None)
        of_h = self.array("of_h", *of_x.shape)
        self._saved = joined, of_x, of_h
        kernels.gru_forward(self._weights.values, joined, joined[:, :, :-1], of_x, of_h)
        return joined[1:, :, :-1]

    def _backward_in_time(self, d_states: Float32, needs_d_x: bool) -> Float32:
        """Set the GRU's gradients from each state's derivative, and return the input's."""
        back_to_h = self.copied("back_to_h", self._weights.values[:-1].T)
        d_h = self._zeros("d_h", d_states.shape[1])
        kernels.gru_backward(back_to_h, self._weights.gradients, d_h, *self._saved, d_states)
        return self._of_input.backward(self._saved[1], needs_d_x)


class Bidirectional(KernelLayer):
    """Two recurrent layers that read the same steps in opposite directions."""

    def __init__(self, onward: KernelLayer, reverse: KernelLayer) -> None:
        super().__init__()
        self._both = onward, reverse

    def forward(self, x: Float32, masks: Masks) -> Float32:
        """Return the outputs of both directions side by side, the forward one first."""
        halves = [step.forward(x, masks) for step in self._both]
        *shape, units = halves[0].shape
        return np.concatenate(halves, axis=-1, out=self.array("y", *shape, 2 * units))

    def backward(self, d_y: Float32, needs_d_x: bool) -> Float32:
        """Backpropagate each direction's half of `d_y`, and return the sum of the results."""
        units = d_y.shape[-1] // 2
        onward = self._both[0].backward(d_y[..., :units], needs_d_x)
        reverse = self._both[1].backward(d_y[..., units:], needs_d_x)
        return (
            np.add(onward, reverse, out=self.array("d_x", *onward.shape)) if needs_d_x else onward
        )
