"""Layers fitted to the shape of the data, with the weights that each then has."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oilpaper.networks.layers import Layer, Layers

MAX_WEIGHTS_PER_LAYER = 100_000_000

Shape = tuple[int, ...]


class Weight(NamedTuple):
    """An array of weights in Keras's layout, and how Keras fills it at the start."""

    start: str
    shape: Shape


@dataclass(frozen=True)
class Placed:
    """A layer in a network. The weights of its `inner` layers come before its own."""

    layer: Layer
    output: Shape
    """Of one row: (steps, width), or (width,) once the time axis has ended."""
    weights: tuple[Weight, ...] = ()
    inner: tuple["Placed", ...] = ()


@dataclass(frozen=True)
class Architecture:
    """All that a backend needs to build a network."""

    window: Shape
    """(steps, features)."""
    layers: tuple[Placed, ...]

    @property
    def outputs(self) -> int:
        return self.layers[-1].output[0]

    @property
    def weights(self) -> list[Weight]:
        return list(_weights_of(self.layers))

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float32]]:
        """Keras's default initial weights. NumPy draws them, so all backends start alike."""
        return [_drawn(weight, rng).astype(np.float32, order="C") for weight in self.weights]


def architecture_of(layers: Layers, window: Shape, outputs: int) -> Architecture:
    """The layers on windows of (steps, features), ending as wide as the targets."""
    if layers[-1].size not in (None, outputs):
        raise ValueError(
            f"layers end {layers[-1].size} wide, but targets are {outputs} wide. "
            "End with output, which takes the width of the targets"
        )
    architecture = Architecture(window, _stacked(layers, window, outputs, keep_steps=False))
    largest = max(math.prod(weight.shape) for weight in architecture.weights)
    if largest > MAX_WEIGHTS_PER_LAYER:
        raise ValueError(f"layers: one has {largest:,} weights, over {MAX_WEIGHTS_PER_LAYER:,}")
    return architecture


def _stacked(layers: Layers, shape: Shape, outputs: int, keep_steps: bool) -> tuple[Placed, ...]:
    placed = []
    for index, layer in enumerate(layers):
        needed = keep_steps or any(later.needs_steps for later in layers[index + 1 :])
        placed.append(_placed(layer, shape, outputs, needed))
        shape = placed[-1].output
    return tuple(placed)


def _affine(*shape: int) -> tuple[Weight, ...]:
    return Weight("glorot", shape), Weight("zeros", shape[-1:])


def _placed(layer: Layer, shape: Shape, outputs: int, keep_steps: bool) -> Placed:
    steps, width, size = shape[:-1], shape[-1], layer.size or outputs
    match layer.kind:
        case "lstm" | "gru":
            ways, sums = 1 + layer.bidirectional, size * (4 if layer.kind == "lstm" else 3)
            bias = Weight("forget", (sums,)) if layer.kind == "lstm" else Weight("zeros", (2, sums))
            cell = Weight("glorot", (width, sums)), Weight("orthogonal", (size, sums)), bias
            return Placed(layer, (*(steps if keep_steps else ()), ways * size), cell * ways)
        case "dense":
            return Placed(layer, (*steps, size), _affine(width, size))
        case "conv1d":
            return Placed(layer, (*steps, size), _affine(layer.kernel_size, width, size))
        case "max_pooling" if layer.size:
            if layer.size > steps[0]:
                raise ValueError(f"layers: max_pooling over {layer.size} steps is given {steps[0]}")
            return Placed(layer, (steps[0] // layer.size, width))
        case "max_pooling":
            return Placed(layer, (width,))
        case "flatten":
            return Placed(layer, (math.prod(shape),))
        case "attention":
            return Placed(layer, (width,), _affine(width, 1) + _affine(*steps, *steps))
        case "residual":
            inner = _stacked(layer.inner, shape, outputs, keep_steps=True)
            output = inner[-1].output if inner else shape
            projection = () if output == shape else (Weight("glorot", (width, output[-1])),)
            return Placed(layer, output, projection, inner)
        case _:
            return Placed(layer, shape)


def _weights_of(layers: tuple[Placed, ...]) -> Iterator[Weight]:
    for placed in layers:
        yield from _weights_of(placed.inner)
        yield from placed.weights


def _drawn(weight: Weight, rng: np.random.Generator) -> NDArray[Any]:
    start, shape = weight
    if start == "glorot":
        limit = math.sqrt(6 / (math.prod(shape[:-2]) * (shape[-2] + shape[-1])))
        return rng.uniform(-limit, limit, shape)
    if start == "orthogonal":
        q, r = np.linalg.qr(rng.standard_normal(shape[::-1]))
        return np.asarray(q * np.sign(np.diag(r))).T
    bias = np.zeros(shape)
    if start == "forget":
        bias.reshape(4, -1)[1] = 1  # The forget gate starts open.
    return bias
