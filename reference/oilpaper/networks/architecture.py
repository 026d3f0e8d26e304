"""The shapes and initial weights that a list of layers has on windows of a given shape.

Every backend builds its network from the same `Architecture`, and starts from the same weights.
"""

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
    """The shape of one array of weights in Keras's layout, and the name of its initializer."""

    initializer: str
    shape: Shape


@dataclass(frozen=True)
class PlacedLayer:
    """A layer with the shapes of its output and weights. Those of `inner` layers come first."""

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
        """The number of values that the network gives for each window."""
        return self.layers[-1].output[0]

    @property
    def weights(self) -> list[WeightLayout]:
        """The layout of every array of weights, in the order in which backends take them."""
        return [weight for placed in _inner_first(self.layers) for weight in placed.weights]

    def initial_weights(self, rng: np.random.Generator) -> list[NDArray[np.float32]]:
        """Draw initial weights as Keras does by default, so that all backends start alike."""
        weights = []
        for placed in _inner_first(self.layers):
            if placed.keras_input is None:
                weights += [_drawn(weight, rng) for weight in placed.weights]
            else:
                seed = int(rng.integers(2**31))
                weights += _from_keras(placed.layer, placed.keras_input, seed)[1]
        return [weight.astype(np.float32, order="C") for weight in weights]


def architecture_of(layers: Layers, window: Shape, outputs: int) -> Architecture:
    """Lay out a network for windows of (steps, features) and targets `outputs` wide.

    A `ValueError` says that the last layer has another width, or that a layer has too many weights.
    """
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
    """Work out each layer's output and weight shapes, for an input whose rows have this shape.

    `outputs` is the width of an `output` layer. With `keep_steps`, the last recurrent layer hands
    on every step.
    """
    placed = []
    for index, layer in enumerate(layers):
        needed = keep_steps or any(later.needs_steps for later in layers[index + 1 :])
        placed.append(_placed(layer, shape, outputs, needed))
        shape = placed[-1].output
    return tuple(placed)


def _affine(*shape: int) -> tuple[WeightLayout, ...]:
    """Return the layouts of a Glorot-initialized kernel of this shape and of its zero bias."""
    return WeightLayout("glorot", shape), WeightLayout("zeros", shape[-1:])


def _placed(layer: Layer, shape: Shape, outputs: int, keep_steps: bool) -> PlacedLayer:
    """Work out one layer's output and weight shapes, for an input whose rows have this shape."""
    steps, width, size = shape[:-1], shape[-1], layer.size or outputs
    match layer.kind:
        case "lstm" | "gru":
            directions, gate_width = (
                1 + layer.bidirectional,
                size * (4 if layer.kind == "lstm" else 3),
            )
            bias = (
                WeightLayout("forget", (gate_width,))
                if layer.kind == "lstm"
                else WeightLayout("zeros", (2, gate_width))
            )
            cell = (
                WeightLayout("glorot", (width, gate_width)),
                WeightLayout("orthogonal", (size, gate_width)),
                bias,
            )
            return PlacedLayer(
                layer, (*(steps if keep_steps else ()), directions * size), cell * directions
            )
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
    """Yield every layer in the order of its weights: a residual block after those inside it."""
    for placed in layers:
        yield from _inner_first(placed.inner)
        yield placed


def _drawn(weight: WeightLayout, rng: np.random.Generator) -> NDArray[Any]:
    """Draw one array of initial weights: Glorot uniform, orthogonal, or a bias."""
    initializer, shape = weight
    if initializer == "glorot":
        limit = math.sqrt(6 / (math.prod(shape[:-2]) * (shape[-2] + shape[-1])))
        return rng.uniform(-limit, limit, shape)
    if initializer == "orthogonal":
        q, r = np.linalg.qr(rng.standard_normal(shape[::-1]))
        return np.asarray(q * np.sign(np.diag(r))).T
    bias = np.zeros(shape)
    if initializer == "forget":
        bias.reshape(4, -1)[1] = 1  # The forget gate starts open.
    return bias
