"""What a backend does for `fit` and for a trained network, and which backend does it."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from oilpaper.arrays import IntArray
from oilpaper.networks.architecture import Architecture
from oilpaper.networks.layers import UnknownNameError

BACKENDS = ("numba", "tensorflow", "jax")
# Read now, because loading Keras for any other purpose sets the second of them.
BACKEND = os.environ.get("OILPAPER_BACKEND") or os.environ.get("KERAS_BACKEND") or "numba"

LEARNING_RATES = {"adagrad": 0.001, "adam": 0.001, "rmsprop": 0.001, "sgd": 0.01}
"""Each optimizer's default in Keras."""
LOSSES: dict[str, Callable[[Any], Any]] = {"mse": lambda error: error * error, "mae": abs}

Float32 = NDArray[np.float32]


class Trainer(Protocol):
    """One training in progress."""

    def epoch(self, x: Float32, y: Float32, order: IntArray, batch_size: int, rate: float) -> float:
        """Updates the weights on the rows in that order, and gives the mean loss on the way."""
        ...

    def weights(self) -> Sequence[Any]:
        """The weights as they are now, which later epochs leave alone."""
        ...


class Programs(Protocol):
    """What trains and runs all networks of one architecture. Windows are 3-D."""

    architecture: Architecture

    def trainer(
        self, weights: Sequence[Float32], optimizer: str, loss: str, masks: np.random.Generator
    ) -> Trainer: ...

    def run(
        self,
        weights: Sequence[Any],
        x: Float32,
        steps: int | None,
        masks: np.random.Generator | None,
    ) -> Float32:
        """The outputs, or with `steps` a rollout. Dropout is on if there are `masks` to draw."""
        ...


@lru_cache(maxsize=32)
def programs_for(architecture: Architecture, backend: str) -> Programs:
    """Kept, so that a process compiles or lays out each architecture once."""
    if backend not in BACKENDS:
        raise UnknownNameError("backend", backend, BACKENDS)
    if backend == "numba":
        from oilpaper.networks.native.programs import NativePrograms

        return NativePrograms(architecture)
    os.environ.setdefault("KERAS_BACKEND", backend)
    from oilpaper.networks.keras_backend.programs import KerasPrograms

    return KerasPrograms(architecture, backend)
