"""Layers fitted to the shape of the data, with the weights that each then has."""

import math
import random
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oilpaper.networks.layers import KERAS_DEFINITIONS, Layer, Layers

MAX_WEIGHTS_PER_LAYER = 100_000_000

Shape = tuple[int, ...]

_PYTHON_RANDOM = threading.Lock()


class WeightLayout(NamedTuple):
    """An array of weights in Keras's layout, and how Keras fills it at the start."""

    start: str
    shape: Shape


@dataclass(frozen=True)
class PlacedLayer:
    """A layer in a network. The weights of its `inner` layers come before its own."""

    layer: Layer
    output: Shape
    """Of one row: (steps, width), or (width,) once the time axis has ended."""
    weights: tuple[WeightLayout, ...] = ()
    inner: tuple["PlacedLayer", ...] = ()
    keras_input: Shape | None = None
    """For a layer that only Keras defines, the shape of one row of its input."""


@dataclass(frozen=True)
class Architecture:
    """All that a backend needs to build a network."""

    window: Shape
    """(steps, features)."""
    layers: tuple[PlacedLayer, ...]

    @property
    def outputs(self) -> int:
        return self.layers[-1].output[0]

    @property
    def weights(self) -> list[WeightLayout]:
        return [weight for placed in _inner_first(self.layers) for weight in placed.weights]

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float32]]:
        """Keras's default initial weights. NumPy draws them, so all backends start alike."""
        weights = []
        for placed in _inner_first(self.layers):
            if placed.keras_input is None:
                weights += [_drawn(weight, rng) for weight in placed.weights]
            else:
                seed = int(rng.integers(2**31))
                weights += _from_keras(placed.layer, placed.keras_input, seed)[1]
        return [weight.astype(np.float32, order="C") for weight in weights]


def architecture_of(layers: Layers, window: Shape, outputs: int) -> Architecture:
    """The layers on windows of (steps, features), ending as wide as the targets."""
    if layers[-1].size not in (None, outputs):
        raise ValueError(
            f"layers end {layers[-1].size} wide, but targets are {outputs} wide. "
            "End with output, which takes the width of the targets"
        )
    architecture = Architecture(window, place(layers, window, outputs=outputs))
    largest = max(math.prod(weight.shape) for weight in architecture.weights)
    if largest > MAX_WEIGHTS_PER_LAYER:
        raise ValueError(f"layers: one has {largest:,} weights, over {MAX_WEIGHTS_PER_LAYER:,}")
    return architecture


def place(
    layers: Layers, shape: Shape, *, outputs: int = 1, keep_steps: bool = False
) -> tuple[PlacedLayer, ...]:
    """Fit layers, one after another, to an input whose rows have this shape.

    `outputs` is the width of an `output` layer. With `keep_steps`, the last recurrent layer
    hands on every step.
    """
    placed = []
    for index, layer in enumerate(layers):
        needed = keep_steps or any(later.needs_steps for later in layers[index + 1 :])
        placed.append(_placed(layer, shape, outputs, needed))
        shape = placed[-1].output
    return tuple(placed)


def _affine(*shape: int) -> tuple[WeightLayout, ...]:
    return WeightLayout("glorot", shape), WeightLayout("zeros", shape[-1:])


def _placed(layer: Layer, shape: Shape, outputs: int, keep_steps: bool) -> PlacedLayer:
    steps, width, size = shape[:-1], shape[-1], layer.size or outputs
    match layer.kind:
        case "lstm" | "gru":
            ways, sums = 1 + layer.bidirectional, size * (4 if layer.kind == "lstm" else 3)
            bias = (
                WeightLayout("forget", (sums,))
                if layer.kind == "lstm"
                else WeightLayout("zeros", (2, sums))
            )
            cell = (
                WeightLayout("glorot", (width, sums)),
                WeightLayout("orthogonal", (size, sums)),
                bias,
            )
            return PlacedLayer(layer, (*(steps if keep_steps else ()), ways * size), cell * ways)
        case "dense":
            return PlacedLayer(layer, (*steps, size), _affine(width, size))
        case "conv1d":
            return PlacedLayer(layer, (*steps, size), _affine(layer.kernel_size, width, size))
        case "max_pooling":
            if layer.size and layer.size > steps[0]:
                raise ValueError(f"layers: max_pooling over {layer.size} steps is given {steps[0]}")
            return PlacedLayer(layer, (steps[0] // layer.size, width) if layer.size else (width,))
        case "flatten":
            return PlacedLayer(layer, (math.prod(shape),))
        case "attention":
            return PlacedLayer(layer, (width,), _affine(width, 1) + _affine(*steps, *steps))
        case "residual":
            inner = place(layer.inner, shape, outputs=outputs, keep_steps=True)
            output = inner[-1].output if inner else shape
            projection = () if output == shape else (WeightLayout("glorot", (width, output[-1])),)
            return PlacedLayer(layer, output, projection, inner)
        case "dropout":
            return PlacedLayer(layer, shape)
        case _:
            output, weights = _from_keras(layer, shape, seed=0)
            shapes = tuple(WeightLayout("keras", weight.shape) for weight in weights)
            return PlacedLayer(layer, output, shapes, keras_input=shape)


def _from_keras(layer: Layer, shape: Shape, seed: int) -> tuple[Shape, list[NDArray[Any]]]:
    """Have Keras build a layer, and return the shape of its output and its initial weights."""
    from oilpaper.networks.keras_loading import keras

    # Keras seeds each initializer from Python's own generator.
    with _PYTHON_RANDOM:
        state = random.getstate()
        random.seed(seed)
        try:
            built = KERAS_DEFINITIONS[layer.kind](keras, layer)
            output = built(keras.Input(shape))
        finally:
            random.setstate(state)
    if built.non_trainable_weights:
        raise ValueError(f"layers: {layer.kind} keeps weights that training does not update")
    return tuple(output.shape[1:]), [weight.numpy() for weight in built.trainable_variables]


def _inner_first(layers: tuple[PlacedLayer, ...]) -> Iterator[PlacedLayer]:
    for placed in layers:
        yield from _inner_first(placed.inner)
        yield placed


def _drawn(weight: WeightLayout, rng: np.random.Generator) -> NDArray[Any]:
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
