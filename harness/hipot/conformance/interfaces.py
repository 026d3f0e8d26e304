"""The contracts that code can be graded against: what it is given, and what it must return.

Each `Interface` has a *reader*, which checks the shape of what the code returned, and converts it
to what the specs' formulas expect. The result reaches it as float64 arrays, or as lists of those.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hipot.errors import InputError, closest, suggestion
from oilpaper.arrays import FloatArray

Arguments = Sequence[Any]
Reading = FloatArray | tuple[FloatArray, ...]
"""A result as formulas expect it."""
Reader = Callable[[Any, Arguments], Reading]
"""Converts a result, given the call's arguments. It raises `ValueError` to say what was wrong."""

PIPELINE = "forecast-pipeline"


def _array(value: object, shape: tuple[int, ...], description: str) -> FloatArray:
    """Convert a result to an array of this shape, or raise `ValueError` with its `description`.

    Axes of length 1, such as that of a batch, do not matter.
    """
    try:
        array = np.array(value, dtype=np.float64)
    except ValueError:
        raise ValueError(f"parts of unequal length as {description}") from None
    if array.squeeze().shape != tuple(length for length in shape if length != 1):
        wanted = f"shape {shape}" if shape else "one number"
        raise ValueError(f"shape {array.shape} as {description}, not {wanted}")
    return array.reshape(shape)[()]


def _parts(result: Any, *names: str) -> list[Any]:
    """Split a result into one part for each of these names, or raise `ValueError`."""
    count = len(result) if isinstance(result, list) or result.ndim else 1
    if count != len(names):
        raise ValueError(f"{count} item(s), not ({', '.join(names)})")
    return list(result)


def _number(result: object, _: Arguments) -> FloatArray:
    """Read a result that must be a single number."""
    return _array(result, (), "its result")


def _leading_number(result: object, arguments: Arguments) -> FloatArray:
    """Read one number, or the first of a pair: a MAPE may come with a count of points left out."""
    return _number(result[0] if isinstance(result, list) and len(result) == 2 else result, ())


def _degrees(result: object, arguments: Arguments) -> FloatArray:
    """Read the result of a membership function, which must have one degree for each x."""
    return _array(result, arguments[-2].shape, "the degrees")


def _decomposition(result: Any, arguments: Arguments) -> Reading:
    """Read the result of an EMD as its modes, one to a row, and its residue."""
    imfs, residue = _parts(result, "imfs", "residue")
    samples = arguments[0].size
    residue = _array(residue, (samples,), "the residue")
    size = sum(np.size(mode) for mode in imfs) if isinstance(imfs, list) else imfs.size
    modes = (size // samples, samples)
    return _array(imfs, modes, "the modes") if size else np.empty(modes), residue


def _states(result: Any, arguments: Arguments) -> Reading:
    """Read the result of an LSTM step as its hidden state h and its cell state c."""
    h, c = _parts(result, "h", "c")
    return _array(h, arguments[1].shape, "h"), _array(c, arguments[1].shape, "c")


def _layers(result: Any, arguments: Arguments) -> Reading:
    """Read the outputs of the five layers of an ANFIS, in the shapes that the system implies."""
    names = ("memberships", "strengths", "shares", "weighted", "output")
    shapes = (arguments[1].shape[:2], *[arguments[2].shape[:1]] * 3, ())
    return tuple(map(_array, _parts(result, *names), shapes, names))


def _forecasts(result: Any, arguments: Arguments) -> FloatArray:
    """Read a pipeline's forecasts: one for each value, or a matrix of origins by steps.

    The look-ahead test checks the shape of a matrix.
    """
    description = "the forecasts of series[start:]"
    steps = np.size(result[0]) if isinstance(result, list) and result else 1
    if isinstance(result, np.ndarray) and result.squeeze().ndim == 2:
        result = result.squeeze()
        steps = result.shape[1]
    if steps > 1 and len(result) > 1:
        return _array(result, (len(result), steps), description)
    return _array(result, (arguments[0].size - arguments[1],), description)


def _linear_rules(arguments: Arguments) -> Arguments:
    """Give constant Sugeno rules slopes of zero, so that the code need take only linear ones."""
    x, premises, consequents = arguments
    if consequents.ndim == 1:
        consequents = np.column_stack([np.zeros((consequents.size, x.size)), consequents])
    return x, premises, consequents


@dataclass(frozen=True)
class Interface:
    """The arguments and result that a function must have, to be graded in place of one of ours.

    It is graded by the properties that call our `implementation` and no other code.
    """

    name: str
    implementation: str
    parameters: str
    returns: str
    read: Reader = _number
    prepare: Callable[[Arguments], Arguments] = tuple
    """From the arguments in a formula to those of this contract."""
    kind: str = ""
    """Only the properties that pass this as their first argument apply."""
    params: tuple[str, ...] = ()
    """What `params` holds. The code may take these as separate arguments."""
    relative: float = 0
    """The least slack, where the contract leaves the digits of a constant open."""
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Narrower ranges for the lengths of drawn arrays than those of the spec."""
    percent_or_fraction: bool = False
    """Whether the code may return a fraction where ours returns a percentage."""
    timeout: float = 10
    """The seconds that one call may take, by default."""
    aliases: tuple[str, ...] = ()

    @property
    def signature(self) -> str:
        """The call as it is shown to users, such as `F(actual, predicted)`."""
        return f"F({self.parameters})"


def _membership_interface(kind: str, *params: str) -> Interface:
    """Return the contract of one kind of membership function, with these parameters in order."""
    returns = f"the degree of each x; params is [{', '.join(params)}]"
    return Interface(
        kind, "membership", "x, params", returns, _degrees, lambda given: given[1:], kind, params
    )


def _metric_interface(name: str, returns: str) -> Interface:
    """Return the contract of an error metric, which takes actual and predicted values."""
    return Interface(name, name, "actual, predicted", returns)


_SYSTEM = "x, premises, consequents"
_ARRHENIUS = "with 111 kJ/mol, R = 8.314, and kelvin = celsius + 273 as the paper has it"
_PERMITTIVITY_SLACK = 5e-4  # It is often written 8.85e-12.

INTERFACES = (
    Interface(
        "emd",
        "emd",
        "x",
        "(imfs, residue); imfs is modes by samples, fastest first, and may be empty",
        _decomposition,
        sizes={"samples": (3, 600)},  # Fewer cannot hold an extremum, and may fairly be refused.
    ),
    Interface(
        PIPELINE,
        "",
        "series, start",
        "forecasts of series[start:]: one for each value, or origins by steps",
        _forecasts,
        timeout=60,
        aliases=("pipeline", "look-ahead"),
    ),
    Interface(
        "lstm-cell",
        "lstm_cell",
        "x, h, c, W_f, W_i, W_c, W_o, b_f, b_i, b_c, b_o",
        "the next (h, c); each W is [units, units + inputs] and acts on h followed by x",
        _states,
        aliases=("lstm", "lstm-step"),
    ),
    Interface(
        "sugeno",
        "sugeno",
        _SYSTEM,
        "the output at the point x of a grid of Gaussian terms; premises[input, term] is "
        "(sigma, centre); consequents[rule] is a slope per input, then a constant; the last "
        "input's term varies fastest",
        prepare=_linear_rules,
        aliases=("sugeno-inference", "anfis"),
    ),
    Interface(
        "anfis-layers",
        "anfis_layers",
        _SYSTEM,
        "the five layers of that system: (memberships[input, term], strengths, shares, "
        "weighted outputs, output)",
        _layers,
        _linear_rules,
    ),
    Interface(
        "membership",
        "membership",
        "kind, x, params",
        'the degree of each x; kind is one of the seven below, such as "trimf"',
        _degrees,
    ),
    _membership_interface("trimf", "a", "b", "c"),
    _membership_interface("trapmf", "a", "b", "c", "d"),
    _membership_interface("gbellmf", "a", "b", "c"),
    _membership_interface("gaussmf", "sigma", "c"),
    _membership_interface("gauss2mf", "sigma1", "c1", "sigma2", "c2"),
    _membership_interface("dsigmf", "a1", "c1", "a2", "c2"),
    _membership_interface("psigmf", "a1", "c1", "a2", "c2"),
    Interface("chendong", "chendong_dp", "furan_ppm", "DP of kraft paper"),
    Interface("stebbins", "stebbins_dp", "furan_ppb", "DP of thermally upgraded paper"),
    Interface(
        "remaining-life",
        "percent_remaining_life",
        "dp",
        "percent of life left, not clipped to 0 to 100",
        aliases=("eprl",),
    ),
    Interface("chain-scissions", "chain_scissions", "dp_start, dp", "breaks per chain"),
    Interface(
        "scission-rate",
        "scission_rate_per_hour",
        "hot_spot_celsius, constant_per_hour",
        f"growth of 1/DP per hour, {_ARRHENIUS}",
    ),
    Interface(
        "arrhenius-life",
        "arrhenius_life_years",
        "dp, hot_spot_celsius, constant_per_hour",
        "years of 365 days until DP 200 at that rate; negative once past it",
        aliases=("arrhenius", "life"),
    ),
    _metric_interface("mse", "mean squared error"),
    _metric_interface("rmse", "root mean squared error"),
    _metric_interface("mae", "mean absolute error"),
    replace(
        _metric_interface("mape", "mean absolute percentage error, in percent or as a fraction"),
        read=_leading_number,
        percent_or_fraction=True,
    ),
    _metric_interface("smape", "symmetric MAPE in percent, from 0 to 200"),
    Interface(
        "polarization-current",
        "polarization_current",
        "response_per_s, conductivity_s_per_m, capacitance_f, voltage_v",
        "amperes",
        relative=_PERMITTIVITY_SLACK,
    ),
    Interface(
        "conductivity",
        "conductivity",
        "dc_current_a, capacitance_f, voltage_v",
        "siemens per metre",
        relative=_PERMITTIVITY_SLACK,
    ),
)


def find_interface(name: str) -> Interface:
    """Look up an interface by its name, an alias or its name in specs, or raise `InputError`.

    Case does not matter, and `_` and `-` are alike.
    """
    wanted = name.lower().replace("_", "-")
    for interface in INTERFACES:
        called = interface.implementation.replace("_", "-")
        if wanted and wanted in (interface.name, called, *interface.aliases):
            return interface
    names = [interface.name for interface in INTERFACES]
    # The caller lists all interfaces, so only a close one is worth naming.
    hint = suggestion(name, names) if closest(name, names) else ""
    raise InputError(f'There is no interface "{name}".{hint}')
