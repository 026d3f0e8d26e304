"""The layer vocabulary: plain data, as YAML gives it, read into checked records.

    {lstm: 64}   {gru: 64}   {bidirectional: {lstm: 32}}
    {dense: 8}   {dense: {units: 8, activation: tanh}}
    output                    a linear dense layer, as wide as the targets
    {conv1d: {filters: 64, kernel_size: 3, activation: relu}}
    {max_pooling: 2}          over 2 steps; `true` is over all steps, `false` is no layer
    flatten   attention   {dropout: 0.1}
    {residual: {layers: [...], projection: true}}
    {repeat: {times: 2, layers: [...]}}

A recurrent layer hands on every step where a later layer needs steps, and otherwise its summary.
A new kind of layer is one entry in `KERAS_DEFINITIONS`.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

MAX_LAYERS = 64
MAX_UNITS = 4096
ACTIVATIONS = ("linear", "relu", "sigmoid", "tanh")


class UnknownNameError(ValueError):
    """A word outside the vocabulary, with the words that were possible there."""

    def __init__(self, place: str, word: str, known: Collection[str]) -> None:
        """Make the message: this `word` at this `place` is not among those `known`."""
        self.problem, self.word, self.known = f'{place}: "{word}" is unknown.', word, known
        super().__init__(f"{self.problem} Known: {', '.join(known)}.")


@dataclass(frozen=True)
class Layer:
    """One layer. `size` is its units, filters or pooled steps; None takes it from the data."""

    kind: str
    size: int | None = None
    activation: str = "linear"
    kernel_size: int = 1
    rate: float = 0.0
    bidirectional: bool = False
    projection: bool = False
    inner: tuple["Layer", ...] = ()

    @property
    def needs_steps(self) -> bool:
        """Whether it works along the time axis, so that earlier layers must keep that axis."""
        return self.kind not in ("dense", "dropout")


Layers = tuple[Layer, ...]

KERAS_DEFINITIONS: dict[str, Callable[[ModuleType, Layer], Any]] = {
    "conv1d": lambda keras, layer: keras.layers.Conv1D(
        layer.size, layer.kernel_size, padding="causal", activation=layer.activation
    ),
    "flatten": lambda keras, layer: keras.layers.Flatten(),
    "max_pooling": lambda keras, layer: (
        keras.layers.MaxPooling1D(layer.size) if layer.size else keras.layers.GlobalMaxPooling1D()
    ),
}
"""The kinds of layer that are one Keras layer each, made from the `keras` module and the record.

A new kind needs nothing but its entry here, as long as it takes and gives time steps. It is then
written as `kind` or `{kind: size}`. Keras works out its shapes and its initial weights, and a
network that has it trains on TensorFlow.
"""

KINDS_WITH_KERNELS = frozenset(
    {"attention", "conv1d", "dense", "dropout", "flatten", "gru", "lstm", "max_pooling", "residual"}
)
"""The Numba kernels are a fast path for these. No new kind gets a kernel."""


def flat(layers: Layers) -> list[Layer]:
    """List all the layers, including those inside residual blocks."""
    return [member for layer in layers for member in (layer, *flat(layer.inner))]


def _word(value: object, place: str, known: Collection[str]) -> str:
    """Return the value if it is one of the `known` words, and otherwise refuse it at `place`."""
    if not isinstance(value, str) or value not in known:
        raise UnknownNameError(place, str(value), known)
    return value


def _count(value: object, place: str, least: int = 1, most: int = MAX_UNITS) -> int:
    """Return the value if it is a whole number in the range, and otherwise refuse it at `place`."""
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"{place} is {value!r}, but must be a whole number, {least} to {most}")
    return value


def _options(value: object, place: str, main: str, **defaults: object) -> dict[str, Any]:
    """Return a layer's options with their defaults, refusing unknown ones.

    A bare value is short for the `main` option, as `{dense: 8}` is for `{dense: {units: 8}}`.
    """
    given = value if isinstance(value, Mapping) else {main: value}
    for key in given:
        _word(key, place, (main, *defaults))
    return {main: None, **defaults, **given}


def _named(data: object, place: str, known: Collection[str]) -> tuple[str, object]:
    """Split a layer written as `flatten` or `{lstm: 64}` into its kind and its options."""
    if isinstance(data, str):
        return _word(data, place, known), None
    if not isinstance(data, Mapping) or len(data) != 1:
        raise ValueError(f"{place} must be one layer, such as {{lstm: 64}} or flatten")
    ((kind, value),) = data.items()
    return _word(kind, place, known), value


def _recurrent(kind: str, value: object, place: str) -> Layers:
    """Read an `lstm`, `gru` or `bidirectional` entry into its layer."""
    bidirectional = kind == "bidirectional"
    if bidirectional:
        kind, value = _named(value, place, ("lstm", "gru"))
    units = _count(_options(value, place, "units")["units"], f"{place}.units")
    return (Layer(kind, units, bidirectional=bidirectional),)


def _dense(kind: str, value: object, place: str) -> Layers:
    """Read the units and activation of a `dense` entry into its layer."""
    options = _options(value, place, "units", activation="linear")
    activation = _word(options["activation"], f"{place}.activation", ACTIVATIONS)
    return (Layer(kind, _count(options["units"], f"{place}.units"), activation),)


def _convolution(kind: str, value: object, place: str) -> Layers:
    """Read the filters, kernel size and activation of a `conv1d` entry into its layer."""
    options = _options(value, place, "filters", kernel_size=3, activation="linear")
    filters = _count(options["filters"], f"{place}.filters")
    activation = _word(options["activation"], f"{place}.activation", ACTIVATIONS)
    return (
        Layer(kind, filters, activation, _count(options["kernel_size"], f"{place}.kernel_size")),
    )


def _pooling(kind: str, value: object, place: str) -> Layers:
    """Read a `max_pooling` entry: a number of steps, `true` for all, or `false` for no layer."""
    if value is False:
        return ()
    return (Layer(kind, None if value is None or value is True else _count(value, place)),)


def _dropout(kind: str, value: object, place: str) -> Layers:
    """Read the rate of a `dropout` entry into its layer. A rate of 0 gives no layer."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1:
        raise ValueError(f"{place} is {value!r}, but must be a rate from 0 to below 1")
    return (Layer(kind, rate=float(value)),) if value else ()


def _bare(kind: str, value: object, place: str) -> Layers:
    """Read an entry that takes no options: `attention`, `flatten` or `output`."""
    if value is not None and value != {}:
        raise ValueError(f"{place} takes no options")
    return (Layer("dense" if kind == "output" else kind),)


def _sized(kind: str, value: object, place: str) -> Layers:
    """Read an entry of a kind that only Keras defines, written as `kind` or `{kind: size}`."""
    return (Layer(kind, None if value is None else _count(value, place)),)


def _residual(kind: str, value: object, place: str) -> Layers:
    """Read a `residual` block and the layers inside it, which must keep every time step."""
    options = _options(value, place, "layers", projection=False)
    if not isinstance(options["projection"], bool):
        raise ValueError(f"{place}.projection must be true or false")
    inner = _read(options["layers"], f"{place}.layers")
    if any(layer.kind in ("max_pooling", "flatten", "attention") for layer in inner):
        raise ValueError(f"{place} adds its input step by step, so its layers must keep all steps")
    return (Layer(kind, projection=options["projection"], inner=inner),)


def _repeat(kind: str, value: object, place: str) -> Layers:
    """Read a `repeat` entry into its layers, repeated so many times."""
    options = _options(value, place, "layers", times=None)
    times = _count(options["times"], f"{place}.times", 0, MAX_LAYERS)
    return _read(options["layers"], f"{place}.layers") * times


_READERS: dict[str, Callable[[str, object, str], Layers]] = {
    "attention": _bare,
    "bidirectional": _recurrent,
    "conv1d": _convolution,
    "dense": _dense,
    "dropout": _dropout,
    "flatten": _bare,
    "gru": _recurrent,
    "lstm": _recurrent,
    "max_pooling": _pooling,
    "output": _bare,
    "repeat": _repeat,
    "residual": _residual,
}


def _read(data: object, place: str) -> Layers:
    """Read a list of layers written as plain data. `place` names the list in error messages."""
    if not isinstance(data, list | tuple) or not data:
        raise ValueError(f"{place} must be a list of at least one layer")
    layers: Layers = ()
    readers = dict(sorted((dict.fromkeys(KERAS_DEFINITIONS, _sized) | _READERS).items()))
    for index, item in enumerate(data):
        kind, value = _named(item, f"{place}[{index}]", readers)
        layers += readers[kind](kind, value, f"{place}[{index}].{kind}")
        if len(flat(layers)) > MAX_LAYERS:
            raise ValueError(f"{place} has more than {MAX_LAYERS} layers")
    return layers


def _width_after(layers: Layers, width: int | None) -> int | None:
    """Return the width of each step after these layers, refusing a skip between unequal widths."""
    for layer in layers:
        if layer.kind == "residual":
            skipped, width = width, _width_after(layer.inner, width)
            if skipped != width and not layer.projection:
                raise ValueError(
                    f"layers: a residual block adds an input {skipped} wide to an output "
                    f"{width} wide. Declare projection: true, or widen the input first"
                )
        elif layer.kind in ("lstm", "gru", "dense", "conv1d"):
            width = layer.size and layer.size * (2 if layer.bidirectional else 1)
        elif layer.kind not in KINDS_WITH_KERNELS:
            width = layer.size or width
    return width


def _check_steps(layers: Layers) -> None:
    """Refuse layers in which the time axis ends while still needed, or never ends."""
    ended_by = None
    for index, layer in enumerate(layers):
        if ended_by and layer.needs_steps and layer.kind != "flatten":
            raise ValueError(f"layers: {layer.kind} needs time steps, but follows {ended_by}")
        last = not any(later.needs_steps for later in layers[index + 1 :])
        if (
            layer.kind in ("flatten", "attention")
            or (layer.kind == "max_pooling" and layer.size is None)
            or (layer.kind in ("lstm", "gru") and last)
        ):
            ended_by = layer.kind
    if not ended_by:
        raise ValueError("layers give one result per time step. Add flatten before the last dense")


def parse_layers(data: object, *, features: int = 1) -> Layers:
    """Read and check layers written as plain data, such as `[{"lstm": 64}, "output"]`.

    `features` is the number of values in each step of a window. A `ValueError` names the layer at
    fault.
    """
    layers = _read(data, "layers")
    if not layers or layers[-1].kind != "dense":
        raise ValueError("layers must end with output or dense")
    _check_steps(layers)
    _width_after(layers, features)
    return layers
