"""The recurrent layers. Within them, time is the first axis."""

import numpy as np

from oilpaper.networks.backends import Float32
from oilpaper.networks.native import kernels
from oilpaper.networks.native.steps import Dense, Masks, Step, Weights


class Recurrent(Step):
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

    def __init__(self, weights: Weights, *, keep_steps: bool, reverse: bool) -> None:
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
        self, of_input: Dense, weights: Weights, *, keep_steps: bool, reverse: bool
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


class Bidirectional(Step):
    def __init__(self, onward: Step, reverse: Step) -> None:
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
