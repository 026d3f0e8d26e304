"""Runs single layers with given weights, so that a paper's equations can be set beside them.

The layers are built by the code that builds them for training. Keras runs them in float64, and
the Numba kernels in float32. Either loads on the first call. Weights are laid out as papers
write them, [outputs, inputs].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite
from oilpaper.networks.architecture import Architecture, place
from oilpaper.networks.layers import Layer

_SATURATING_BIAS = 40.0
"""It takes a sigmoid to 1, and its negative takes it to 0, within the rounding of float64."""


class _Backend(Protocol):
    """What the modules `keras_backend` and `native.programs` both offer."""

    def forward(
        self, architecture: Architecture, weights: Sequence[FloatArray], x: FloatArray
    ) -> FloatArray:
        """Return the layers' output for one input, with weights in Keras's layout."""
        ...

    def lstm_step(
        self, weights: Sequence[FloatArray], x: FloatArray, h: FloatArray, c: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return an LSTM's next hidden state and cell state, from an input and the last ones."""
        ...


def _lstm_weights(matrices: Sequence[ArrayLike], biases: Sequence[ArrayLike]) -> list[FloatArray]:
    """Turn gates in the order f, i, c, o that act on [h, x] into Keras's i, f, c, o on x and h."""
    w, b = (
        finite(np.concatenate([parts[gate] for gate in (1, 0, 2, 3)]), name="weights")
        for parts in (matrices, biases)
    )
    units = len(b) // 4
    return [w[:, units:].T, w[:, :units].T, b]


def _tanh_rnn_weights(wx: ArrayLike, wh: ArrayLike, b: ArrayLike) -> list[FloatArray]:
    """Return the weights of a GRU that computes the plain recurrence tanh(wx x + wh h + b).

    Networks have no plain recurrent layer, but a GRU is one when its update gate is shut and
    its reset gate is open.
    """
    wx, wh, b = (finite(part, name="weights") for part in (wx, wh, b))
    saturated = np.full_like(b, _SATURATING_BIAS)
    bias = np.concatenate([-saturated, saturated, b])
    kernels = [np.concatenate([0 * w, 0 * w, w]).T for w in (wx, wh)]
    return [*kernels, np.stack([bias, 0 * bias])]


@dataclass(frozen=True)
class LayerProbes:
    """The layers that the specs' equations describe, on Keras or on the Numba kernels."""

    on_kernels: bool = False

    def _backend(self) -> _Backend:
        """Import and return the module that runs the layers: the kernels' or Keras's."""
        if self.on_kernels:
            from oilpaper.networks.native import programs

            return programs
        from oilpaper.networks import keras_backend

        return keras_backend

    def _forward(
        self, layer: Layer, weights: Sequence[FloatArray], x: ArrayLike, *, keep_steps: bool = True
    ) -> FloatArray:
        """Return the output of one layer for one input, which has no axis of rows."""
        x = finite(x, name="input")
        architecture = Architecture(x.shape, place((layer,), x.shape, keep_steps=keep_steps))
        given = [np.shape(weight) for weight in weights]
        if given != (needed := [weight.shape for weight in architecture.weights]):
            raise ValueError(f"weights have the shapes {given} in Keras's layout, not {needed}")
        return self._backend().forward(architecture, weights, x)

    def _dense(self, x: ArrayLike, w: ArrayLike, b: ArrayLike, activation: str) -> FloatArray:
        """Return `activation(w x + b)`, as a dense layer computes it."""
        weights = [finite(part, name="weights").T for part in (w, b)]
        return self._forward(Layer("dense", np.size(b), activation), weights, x)

    def _two_way(self, xs: ArrayLike, *parts: ArrayLike, keep_steps: bool) -> FloatArray:
        """Run a bidirectional tanh RNN over `xs`, and return its states at each step or at the end.

        `parts` is the input weights, state weights and bias of the forward and then the backward
        pass.
        """
        weights = _tanh_rnn_weights(*parts[:3]) + _tanh_rnn_weights(*parts[3:])
        layer = Layer("gru", np.size(parts[2]), bidirectional=True)
        return self._forward(layer, weights, xs, keep_steps=keep_steps)

    def gate(self, x: ArrayLike, w: ArrayLike, b: ArrayLike) -> FloatArray:
        """A dense layer with a sigmoid.

        Return `sigmoid(w x + b)`.
        """
        return self._dense(x, w, b, "sigmoid")

    def readout(self, h: ArrayLike, w: ArrayLike) -> FloatArray:
        """A linear dense layer with no bias.

        Return `w h`.
        """
        return self._dense(h, w, np.zeros(np.shape(w)[0]), "linear")

    def lstm_step(
        self, x: ArrayLike, h: ArrayLike, c: ArrayLike,
        w_f: ArrayLike, w_i: ArrayLike, w_c: ArrayLike, w_o: ArrayLike,
        b_f: ArrayLike, b_i: ArrayLike, b_c: ArrayLike, b_o: ArrayLike,
    ) -> tuple[FloatArray, FloatArray]:  # fmt: skip
        """The next (h, c) of an LSTM cell. Each `w` is [units, units + inputs], on [h, x]."""
        weights = _lstm_weights((w_f, w_i, w_c, w_o), (b_f, b_i, b_c, b_o))
        x, h, c = (finite(part, name="input") for part in (x, h, c))
        inputs, units = len(weights[0]), len(weights[1])
        if (x.shape, h.shape, c.shape) != ((inputs,), (units,), (units,)):
            raise ValueError(f"the weights need {inputs} values in x, and {units} in h and in c")
        return self._backend().lstm_step(weights, x, h, c)

    def residual_step(
        self, x: ArrayLike,
        w_f: ArrayLike, w_i: ArrayLike, w_c: ArrayLike, w_o: ArrayLike,
        b_f: ArrayLike, b_i: ArrayLike, b_c: ArrayLike, b_o: ArrayLike,
    ) -> FloatArray:  # fmt: skip
        """The `residual` block around an LSTM as wide as `x`, for one step from a zero state."""
        weights, units = _lstm_weights((w_f, w_i, w_c, w_o), (b_f, b_i, b_c, b_o)), np.size(b_f)
        if np.size(x) != units:
            raise ValueError(f"x has {np.size(x)} values, but a skip needs one per unit: {units}")
        block = Layer("residual", inner=(Layer("lstm", units),))
        return self._forward(block, weights, np.reshape(x, (1, units))).ravel()

    def bidirectional_states(
        self, xs: ArrayLike,
        wx_f: ArrayLike, wh_f: ArrayLike, b_f: ArrayLike,
        wx_b: ArrayLike, wh_b: ArrayLike, b_b: ArrayLike,
    ) -> tuple[FloatArray, FloatArray]:  # fmt: skip
        """The forward and backward states of a two-way tanh RNN: [steps, units] in time order."""
        states = self._two_way(xs, wx_f, wh_f, b_f, wx_b, wh_b, b_b, keep_steps=True)
        units = np.size(b_f)
        return states[:, :units], states[:, units:]

    def bidirectional_output(
        self, xs: ArrayLike,
        wx_f: ArrayLike, wh_f: ArrayLike, b_f: ArrayLike,
        wx_b: ArrayLike, wh_b: ArrayLike, b_b: ArrayLike,
        wz_f: ArrayLike, wz_b: ArrayLike, b_z: ArrayLike,
    ) -> FloatArray:  # fmt: skip
        """A sigmoid dense layer on the summary: each direction's state after the whole sequence."""
        summary = self._two_way(xs, wx_f, wh_f, b_f, wx_b, wh_b, b_b, keep_steps=False)
        return self.gate(summary, np.concatenate([wz_f, wz_b], axis=1), b_z)
