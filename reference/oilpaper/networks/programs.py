"""The compiled loops of one architecture, shared by every network of that shape."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oilpaper.networks.backend import Loop, Tensor, compile_loop, keras, loss_and_gradients
from oilpaper.networks.building import build_model, initial_weights
from oilpaper.networks.layers import Layers

ops = keras.ops


@dataclass(frozen=True)
class Trainer:
    """The loop over batches for one optimizer and loss."""

    loop: Loop
    fresh_state: list[NDArray[Any]]
    """The third part of the loop's state: the variables of an optimizer that has made no step."""
    rate: float
    """The optimizer's default learning rate."""


class Programs:
    """A Keras model used as a template: its loops take all state as arguments and keep none."""

    def __init__(self, layers: Layers, steps: int, features: int, outputs: int) -> None:
        self.model = build_model(layers, steps, features, outputs)
        self._variables = [*self.model.trainable_variables, *self.model.non_trainable_variables]
        self._trainers: dict[object, Trainer] = {}
        self.predict, self.rollout = (
            {on: compile_loop(partial(step, on), self._variables) for on in (False, True)}
            for step in (self._predict, self._feed_back)
        )

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float32]]:
        """The first part of a loop's state."""
        return initial_weights(self.model, rng)

    def dropout_seeds(self, rng: np.random.Generator) -> list[NDArray[Any]]:
        """The second part: the seed generators, which are all the non-trainable variables."""
        return [
            np.array([rng.integers(2**31), 0], dtype=variable.dtype)
            for variable in self.model.non_trainable_variables
        ]

    def trainer(self, name: str, penalty: Callable[[Tensor], Tensor]) -> Trainer:
        """Compiled once for each optimizer and loss. The learning rate is an argument."""
        if (name, penalty) not in self._trainers:
            optimizer = keras.optimizers.get(name)
            optimizer.build(self.model.trainable_variables)
            step = partial(self._train, optimizer, penalty)
            self._trainers[name, penalty] = Trainer(
                compile_loop(step, [*self._variables, *optimizer.variables]),
                [np.array(variable.numpy()) for variable in optimizer.variables],
                float(optimizer.learning_rate.numpy()),
            )
        return self._trainers[name, penalty]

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
            self.model,
            inputs,
            lambda outputs: ops.sum(real * ops.mean(penalty(outputs - targets), axis=1)) / size,
        )
        optimizer.learning_rate.assign(rate)
        optimizer.apply(gradients, self.model.trainable_variables)
        return total + loss * size

    def _predict(self, dropout: bool, index: Tensor, outputs: Tensor, windows: Tensor) -> Tensor:
        return self.model(windows, training=dropout)

    def _feed_back(self, dropout: bool, index: Tensor, series: Tensor) -> Tensor:
        """Writes the forecast from the window at `index` into the place after that window."""
        steps = self.model.input_shape[1]
        window = ops.slice(series, (0, index, 0), (series.shape[0], steps, series.shape[2]))
        forecast = self.model(window, training=dropout)
        return ops.slice_update(series, (0, index + steps, 0), forecast[:, None])


programs_for = lru_cache(maxsize=32)(Programs)
