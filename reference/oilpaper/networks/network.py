"""What a trained network can do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite
from oilpaper.networks.backends import Float32, Programs


def as_windows(values: ArrayLike, name: str) -> Float32:
    """Finite values as [rows, steps, features]."""
    windows = finite(values, name=name).astype(np.float32, order="C")
    if windows.ndim not in (2, 3) or not windows.size:
        raise ValueError(
            f"{name} has shape {windows.shape}, but must be [rows, steps] or "
            "[rows, steps, features], and not empty"
        )
    return np.atleast_3d(windows)


def at_least_one(**counts: int) -> None:
    """Refuses a count below one, by its name."""
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"{name} is {count}, but must be at least 1")


@dataclass(frozen=True, eq=False)
class Network:
    """A trained network. Windows are [rows, steps] or [rows, steps, features]."""

    programs: Programs = field(repr=False)
    weights: Sequence[Any] = field(repr=False)
    has_dropout: bool
    loss: tuple[float, ...] = ()
    """The mean training loss during each epoch."""
    validation_loss: tuple[float, ...] = ()
    """The loss on the validation data after each epoch, where some was given."""
    best_epoch: int | None = None
    """The epoch of the lowest validation loss, counted from 1."""
    settled: bool = False
    """Training stopped because the validation loss had settled, and not for want of epochs."""
    target_shape: tuple[int, ...] = (-1,)
    """The shape of one row of predictions."""

    def predict(self, windows: ArrayLike) -> FloatArray:
        """The outputs, as [rows, outputs], or as [rows, steps, targets] if trained on such."""
        x = self._checked(windows)
        return self._run(x, None, None).reshape(len(x), *self.target_shape)

    def rollout(self, windows: ArrayLike, steps: int) -> FloatArray:
        """Forecasts that are each fed back as the newest step of their window.

        They are [rows, steps] for one feature, and [rows, steps, features] for several.
        """
        x = self._checked(windows)
        return self._run(x, steps, None).reshape(len(x), *self._row_shape(x, steps))

    def sample(
        self, windows: ArrayLike, *, passes: int, seed: int = 0, steps: int | None = None
    ) -> FloatArray:
        """Monte Carlo dropout: `predict`, or with `steps` a `rollout`, with dropout left on.

        The first axis is the pass. Every pass, row and step has a mask of its own.
        """
        at_least_one(passes=passes)
        x = self._checked(windows)
        if self.has_dropout:
            drawn = self._run(np.tile(x, (passes, 1, 1)), steps, np.random.default_rng(seed))
        else:
            drawn = np.repeat(self._run(x, steps, None)[None], passes, axis=0)
        return drawn.reshape(passes, len(x), *self._row_shape(x, steps))

    def _row_shape(self, x: Float32, steps: int | None) -> tuple[int, ...]:
        if steps is None:
            return self.target_shape
        return (steps,) if x.shape[2] == 1 else (steps, x.shape[2])

    def _checked(self, windows: ArrayLike) -> Float32:
        x = as_windows(windows, "windows")
        if x.shape[1:] != (trained := self.programs.architecture.window):
            raise ValueError(f"windows have (steps, features) {x.shape[1:]}, but need {trained}")
        return x

    def _run(self, x: Float32, steps: int | None, masks: np.random.Generator | None) -> FloatArray:
        if steps is not None:
            at_least_one(steps=steps)
            if x.shape[2] != (outputs := self.programs.architecture.outputs):
                raise ValueError(
                    f"steps needs one output for each feature, but the network has {outputs} "
                    f"for {x.shape[2]}"
                )
        return self.programs.run(self.weights, x, steps, masks).astype(np.float64)
