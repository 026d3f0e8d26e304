"""Each kind of layer as a forward and a backward step over a batch, but for the recurrent ones.

Arrays are [rows, steps, width] or [rows, width], contiguous along their width. A step leaves its
arguments as they are, and what it returns lasts until it is called again.

The recurrent layers. Within them, time is the first axis.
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
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(shape)


def as_matrix(values: Float32) -> Float32:
    """All but the last axis as rows."""
    return values.reshape(-1, values.shape[-1])


@dataclass(frozen=True)
class KernelWeights:
    """A matrix of weights, and where the derivatives of the loss by them go."""

    values: Float32
    slopes: Float32


class KernelLayer:
    """A layer. It keeps its arrays between batches, since fresh memory costs more than the sums."""

    def __init__(self) -> None:
        self._arrays: dict[tuple[object, ...], Float32] = {}

    def array(self, name: str, *shape: int) -> Float32:
        """Scratch that is zero when first given in a shape, and after that as it was left."""
        if (key := (name, shape)) not in self._arrays:
            self._arrays[key] = aligned(*shape)
        return self._arrays[key]

    def copied(self, name: str, values: Float32) -> Float32:
        """The values in contiguous scratch."""
        copy = self.array(name, *values.shape)
        np.copyto(copy, values)
        return copy

    def forward(self, x: Float32, masks: Masks) -> Float32:
        raise NotImplementedError

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        """Sets the weights' slopes. The result is the derivative by `x` only if that is wanted."""
        raise NotImplementedError


class LayerChain(KernelLayer):
    def __init__(self, steps: Sequence[KernelLayer]) -> None:
        self.steps = steps

    def forward(self, x: Float32, masks: Masks) -> Float32:
        for step in self.steps:
            x = step.forward(x, masks)
        return x

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        for step in reversed(self.steps):
            d_y = step.backward(d_y, wanted or step is not self.steps[0])
        return d_y


class Dense(KernelLayer):
    def __init__(self, kernel: KernelWeights, bias: KernelWeights | None = None) -> None:
        super().__init__()
        self._kernel, self._bias = kernel, bias

    def forward(self, x: Float32, masks: Masks) -> Float32:
        self._x, self._shape = as_matrix(x), x.shape
        y = self.array("y", len(self._x), self._kernel.values.shape[1])
        if self._bias:
            np.copyto(y, self._bias.values)
        kernels.multiply(y, self._x, self._kernel.values, self._bias is not None)
        return y.reshape(*x.shape[:-1], -1)

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        d_y, kernel = as_matrix(d_y), self._kernel.values
        kernels.multiply(self._kernel.slopes, self._x.T, d_y, False)
        if self._bias:
            kernels.multiply(self._bias.slopes, np.ones((1, len(d_y)), np.float32), d_y, False)
        d_x = self.array("d_x", *self._x.shape)
        # A product needs the rows of its right factor, so the smaller one is transposed.
        if wanted and kernel.size <= d_x.size:
            kernels.multiply(d_x, d_y, self.copied("turned", kernel.T), False)
        elif wanted:
            turned = self.array("turned", *d_x.T.shape)
            kernels.multiply(turned, kernel, self.copied("d_y", d_y.T), False)
            kernels.transpose(d_x, turned)
        return d_x.reshape(self._shape)


class Relu(KernelLayer):
    """It overwrites its input, which is always a dense layer's own result."""

    def forward(self, x: Float32, masks: Masks) -> Float32:
        self._y = x
        kernels.rectify(x.reshape(1, -1))
        return x

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        y = as_matrix(self._y)
        kernels.keep_above(y, y, 0, as_matrix(d_y))
        return self._y


class Smooth(KernelLayer):
    """An activation whose slope follows from its result."""

    def __init__(self, *functions: Callable[[Float32], Float32]) -> None:
        self._function, self._slope = functions

    def forward(self, x: Float32, masks: Masks) -> Float32:
        self._y = self._function(x)
        return self._y

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        return d_y * self._slope(self._y)


ACTIVATIONS: dict[str, Callable[[], list[KernelLayer]]] = {
    "linear": list,
    "relu": lambda: [Relu()],
    "sigmoid": lambda: [Smooth(lambda x: (1 + np.tanh(x / 2)) / 2, lambda y: y * (1 - y))],
    "tanh": lambda: [Smooth(np.tanh, lambda y: 1 - y * y)],
}


class Lags(KernelLayer):
    """Each step beside those before it, oldest first: a dense layer then is a causal filter."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count = count

    def forward(self, x: Float32, masks: Masks) -> Float32:
        rows, steps, width = x.shape
        y = self.array("y", rows, steps, self._count, width)
        for lag in range(min(self._count, steps)):
            y[:, lag:, -1 - lag] = x[:, : steps - lag]
        return y.reshape(rows, steps, -1)

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        rows, steps, _ = d_y.shape
        by_lag = d_y.reshape(rows, steps, self._count, -1)
        d_x = self.copied("d_x", by_lag[:, :, -1])
        for lag in range(1, min(self._count, steps) if wanted else 0):
            d_x[:, : steps - lag] += by_lag[:, lag:, -1 - lag]
        return d_x


class MaxPooling(KernelLayer):
    """Over groups of `size` steps, or over all steps, which ends the time axis."""

    def __init__(self, size: int | None) -> None:
        super().__init__()
        self._size = size

    def forward(self, x: Float32, masks: Masks) -> Float32:
        rows, self._steps, width = x.shape
        size = self._size or self._steps
        self._groups = x[:, : self._steps // size * size].reshape(-1, size, width)
        self._y = self.copied("y", self._groups[:, 0])
        for place in range(1, size):
            kernels.raise_to(self._y, self._groups[:, place])
        return self._y.reshape(rows, -1, width) if self._size else self._y

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        left, d_x = self.copied("left", as_matrix(d_y)), self.array("d_x", *self._groups.shape)
        for place in range(d_x.shape[1]):
            kernels.claim(d_x[:, place], self._groups[:, place], self._y, left)
        d_x = d_x.reshape(len(d_y), -1, d_y.shape[-1])
        unused = self._steps - d_x.shape[1]
        return np.pad(d_x, ((0, 0), (0, unused), (0, 0))) if unused else d_x


class Flatten(KernelLayer):
    def forward(self, x: Float32, masks: Masks) -> Float32:
        self._shape = x.shape
        return (x if x.flags.c_contiguous else self.copied("y", x)).reshape(len(x), -1)

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        return d_y.reshape(self._shape)


class KernelDropout(KernelLayer):
    """Each value takes 16 random bits, since drawing floats would cost more than the layers."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self._dropped = min(round(rate * 2**16), 2**16 - 1)

    def forward(self, x: Float32, masks: Masks) -> Float32:
        if masks is None:
            return x
        self._bits = masks.bit_generator.random_raw(-(-x.size // 4)).view(np.uint16)
        return self._masked("y", x)

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        return self._masked("d_x", d_y)

    def _masked(self, name: str, values: Float32) -> Float32:
        kept = self.array(name, *values.shape)
        kernels.drop(kept.ravel(), values.ravel(), self._bits, self._dropped)
        return kept


class Attention(KernelLayer):
    """`score` gives a value for each step, and `mix` turns those into the logits of the steps."""

    def __init__(self, score: KernelLayer, mix: KernelLayer) -> None:
        super().__init__()
        self._score, self._mix = score, mix

    def forward(self, x: Float32, masks: Masks) -> Float32:
        self._x = self.copied("x", x)
        logits = self._mix.forward(self._score.forward(self._x, None)[:, :, 0], None)
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        self._shares = shares / shares.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(np.einsum("rs,rsw->rw", self._shares, self._x))

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        shares, d_shares = self._shares, np.einsum("rw,rsw->rs", d_y, self._x)
        d_logits = shares * (d_shares - (shares * d_shares).sum(axis=1, keepdims=True))
        d_x = self._score.backward(self._mix.backward(d_logits, True)[:, :, None], True)
        d_x += np.einsum("rs,rw->rsw", shares, d_y, out=self.array("direct", *d_x.shape))
        return d_x


class Residual(KernelLayer):
    """`skip` is the projection of the input, or an empty chain."""

    def __init__(self, inner: KernelLayer, skip: KernelLayer) -> None:
        super().__init__()
        self._inner, self._skip = inner, skip

    def forward(self, x: Float32, masks: Masks) -> Float32:
        inner = self._inner.forward(x, masks)
        return np.add(inner, self._skip.forward(x, masks), out=self.array("y", *inner.shape))

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        inner, skip = self._inner.backward(d_y, wanted), self._skip.backward(d_y, wanted)
        return np.add(inner, skip, out=self.array("d_x", *inner.shape)) if wanted else inner


class Recurrent(KernelLayer):
    """Hands on every step, or only the state after the last one that it reads."""

    def __init__(self, units: int, *, keep_steps: bool, reverse: bool) -> None:
        super().__init__()
        self._units, self._keep_steps = units, keep_steps
        self._order = slice(None, None, -1 if reverse else 1)

    def forward(self, x: Float32, masks: Masks) -> Float32:
        self._steps = x.shape[1]
        states = self._states(x.swapaxes(0, 1)[self._order])
        return states[self._order].swapaxes(0, 1) if self._keep_steps else states[-1]

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        if self._keep_steps:
            d_states = d_y.swapaxes(0, 1)[self._order]
        else:
            d_states = self.array("d_states", self._steps, *d_y.shape)
            d_states[-1] = d_y
        return self._slopes(d_states, wanted)[self._order].swapaxes(0, 1)

    def _zeros(self, name: str, rows: int) -> Float32:
        zeros = self.array(name, rows, self._units)
        zeros.fill(0)
        return zeros

    def _states(self, x: Float32) -> Float32:
        raise NotImplementedError

    def _slopes(self, d_states: Float32, wanted: bool) -> Float32:
        raise NotImplementedError


class Lstm(Recurrent):
    """`weights` stacks the kernel, the recurrent kernel and the bias, so a step is one product."""

    def __init__(self, weights: KernelWeights, *, keep_steps: bool, reverse: bool) -> None:
        super().__init__(weights.values.shape[1] // 4, keep_steps=keep_steps, reverse=reverse)
        self._weights = weights

    def _joined_steps(self, steps: int, rows: int) -> Float32:
        """For each step, the input, the old hidden state and a 1 side by side."""
        return self.array("joined", steps + 1, rows, len(self._weights.values))

    def states(self, steps: int, rows: int) -> tuple[Float32, Float32]:
        """Return where a pass keeps its hidden and cell states. It starts from the first."""
        hidden = self._joined_steps(steps, rows)[:, :, -1 - self._units : -1]
        return hidden, self.array("cells", steps + 1, rows, self._units)

    def _states(self, x: Float32) -> Float32:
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

    def _slopes(self, d_states: Float32, wanted: bool) -> Float32:
        (steps, rows, units), weights = d_states.shape, self._weights.values
        width = len(weights) - units - 1
        d_x = self.array("d_x", steps, rows, width)
        kernels.lstm_backward(
            self.copied("back_to_x", weights[:width].T),
            self.copied("back_to_h", weights[width:-1].T),
            self._weights.slopes,
            self.array("d_z", rows, 4 * units),
            self._zeros("d_h", rows),
            self._zeros("d_cell", rows),
            self._joined,
            *self._saved,
            d_states,
            d_x if wanted else d_x[:, :0],
        )
        return d_x


class Gru(Recurrent):
    """`of_input` gives the input's part of the sums. `weights` ends with the state's bias."""

    def __init__(
        self, of_input: Dense, weights: KernelWeights, *, keep_steps: bool, reverse: bool
    ) -> None:
        super().__init__(weights.values.shape[1] // 3, keep_steps=keep_steps, reverse=reverse)
        self._of_input, self._weights = of_input, weights

    def _states(self, x: Float32) -> Float32:
        steps, rows, _ = x.shape
        joined = self.array("joined", steps + 1, rows, self._units + 1)
        joined[:, :, -1] = 1
        of_x = self._of_input.forward(self.copied("x", x), None)
        of_h = self.array("of_h", *of_x.shape)
        self._saved = joined, of_x, of_h
        kernels.gru_forward(self._weights.values, joined, joined[:, :, :-1], of_x, of_h)
        return joined[1:, :, :-1]

    def _slopes(self, d_states: Float32, wanted: bool) -> Float32:
        back_to_h = self.copied("back_to_h", self._weights.values[:-1].T)
        d_h = self._zeros("d_h", d_states.shape[1])
        kernels.gru_backward(back_to_h, self._weights.slopes, d_h, *self._saved, d_states)
        return self._of_input.backward(self._saved[1], wanted)


class Bidirectional(KernelLayer):
    def __init__(self, onward: KernelLayer, reverse: KernelLayer) -> None:
        super().__init__()
        self._both = onward, reverse

    def forward(self, x: Float32, masks: Masks) -> Float32:
        halves = [step.forward(x, masks) for step in self._both]
        *shape, units = halves[0].shape
        return np.concatenate(halves, axis=-1, out=self.array("y", *shape, 2 * units))

    def backward(self, d_y: Float32, wanted: bool) -> Float32:
        units = d_y.shape[-1] // 2
        onward = self._both[0].backward(d_y[..., :units], wanted)
        reverse = self._both[1].backward(d_y[..., units:], wanted)
        return np.add(onward, reverse, out=self.array("d_x", *onward.shape)) if wanted else onward
