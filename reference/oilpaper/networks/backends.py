"""What a backend must offer to train and run networks, and which backend a network gets.

`tensorflow` and `jax` run the network's Keras model. `numba` is the fast path on a processor, open
only to networks whose layers all have kernels.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from oilpaper.arrays import IntArray
from oilpaper.networks.architecture import Architecture
from oilpaper.networks.layers import KINDS_WITH_KERNELS, Layers, UnknownNameError, flat

BACKENDS = ("numba", "tensorflow", "jax")
# Read now, because loading Keras for any other purpose sets the second of them.
BACKEND = os.environ.get("OILPAPER_BACKEND") or os.environ.get("KERAS_BACKEND") or None
"""The backend that the environment asks for, if it does."""

# NVIDIA's, AMD's, and the one through which Windows lends a GPU to Linux.
_GPU_DRIVERS = (Path("/dev/nvidiactl"), Path("/dev/kfd"), Path("/dev/dxg"))

LEARNING_RATES = {"adagrad": 0.001, "adam": 0.001, "rmsprop": 0.001, "sgd": 0.01}
"""Each optimizer's default in Keras."""
LOSSES: dict[str, Callable[[Any], Any]] = {"mse": lambda error: error * error, "mae": abs}

Float32 = NDArray[np.float32]


class Trainer(Protocol):
    """One training in progress, which holds the weights and the optimizer's state."""

    def epoch(self, x: Float32, y: Float32, order: IntArray, batch_size: int, rate: float) -> float:
        """Train for one epoch on the rows in this `order`, and return the mean loss on the way.

        `rate` is the learning rate.
        """
        ...

    def weights(self) -> Sequence[Any]:
        """Return the weights as they are now, which later epochs leave alone."""
        ...


class Programs(Protocol):
    """One backend's code to train and run every network of one architecture.

    Windows are [rows, steps, features], and weights are in Keras's layout.
    """

    architecture: Architecture

    def trainer(
        self, weights: Sequence[Float32], optimizer: str, loss: str, masks: np.random.Generator
    ) -> Trainer:
        """Start a training from these weights, with dropout masks drawn from `masks`."""
        ...

    def run(
        self,
        weights: Sequence[Any],
        x: Float32,
        steps: int | None,
        masks: np.random.Generator | None,
    ) -> Float32:
        """Return the outputs for the windows `x`, or with `steps` a forecast fed back that often.

        Dropout is on if there is a generator of `masks`.
        """
        ...


@cache
def automatic_backend() -> str:
    """Return "tensorflow" if it has a GPU to run on, and otherwise "numba", which is then faster.

    TensorFlow takes seconds to load, so it is asked only on a machine that has a GPU's driver.
    """
    if not any(driver.exists() for driver in _GPU_DRIVERS):
        return "numba"
    from oilpaper.networks.keras_loading import tensorflow_has_gpu

    return "tensorflow" if tensorflow_has_gpu() else "numba"


def choose_backend(layers: Layers, asked: str | None) -> str:
    """Return the backend for a network: the one asked for, wherever that can run its layers.

    If it is one of Keras's, Keras is told of it, since Keras reads its backend once, on import.
    """
    backend = asked or automatic_backend()
    if backend not in BACKENDS:
        raise UnknownNameError("backend", backend, BACKENDS)
    if backend != "numba":
        os.environ.setdefault("KERAS_BACKEND", backend)
    elif any(layer.kind not in KINDS_WITH_KERNELS for layer in flat(layers)):
        backend = os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    return backend
