"""What a trained network can do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oilpaper.arrays import FloatArray, finite

if TYPE_CHECKING:
    from oilpaper.networks.programs import Programs

Float32 = NDArray[np.float32]
_ROWS_PER_CALL = 128


def as_windows(values: ArrayLike, name: str) -> Float32:
    """Finite values as [rows, steps, features]."""
    windows = finite(values, name=name).astype(np.float32)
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

    programs: "Programs" = field(repr=False)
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
            drawn = self._run(x, steps, seed, passes)
        else:
            drawn = np.repeat(self._run(x, steps, None)[None], passes, axis=0)
        return drawn.reshape(passes, len(x), *self._row_shape(x, steps))

    def _row_shape(self, x: Float32, steps: int | None) -> tuple[int, ...]:
        if steps is None:
            return self.target_shape
        return (steps,) if x.shape[2] == 1 else (steps, x.shape[2])

    def _checked(self, windows: ArrayLike) -> Float32:
        x = as_windows(windows, "windows")
        if x.shape[1:] != (trained := tuple(self.programs.model.input_shape[1:])):
            raise ValueError(f"windows have (steps, features) {x.shape[1:]}, but need {trained}")
        return x

    def _run(self, x: Float32, steps: int | None, seed: int | None, passes: int = 1) -> FloatArray:
        """Calls of equal size, so that one compiled program serves them all."""
        outputs, dropout = self.programs.model.output_shape[1], seed is not None
        if steps is not None:
            at_least_one(steps=steps)
            if x.shape[2] != outputs:
                raise ValueError(
                    f"steps needs one output for each feature, but the network has {outputs} "
                    f"for {x.shape[2]}"
                )
        state = [*self.weights, *self.programs.dropout_seeds(np.random.default_rng(seed or 0))]
        total = len(x) * passes
        size = min(total, _ROWS_PER_CALL)
        parts = []
        for first in range(0, total, size):
            rows = x[np.arange(first, first + size) % len(x)]
            if steps is None:
                empty = np.zeros((size, outputs), np.float32)
                state, result = self.programs.predict[dropout](state, 1, empty, rows)
                parts.append(np.asarray(result))
            else:
                series = np.pad(rows, ((0, 0), (0, steps), (0, 0)))
                state, result = self.programs.rollout[dropout](state, steps, series)
                parts.append(np.asarray(result)[:, -steps:])
        return np.concatenate(parts, dtype=np.float64)[:total]
