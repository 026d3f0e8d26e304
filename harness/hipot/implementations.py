"""The Python code that a spec may name, as `implemented_by` or in a property's formula.

A spec cannot import, so it can call only what `CALLABLE` lists. To add a function of `oilpaper`,
enter it in `IMPLEMENTATIONS`. `hipot names` shows its arguments and the first paragraph of its
docstring. The wrappers here adapt a result to formulas, or put off a slow import.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from oilpaper import ageing, metrics
from oilpaper.arrays import FloatArray
from oilpaper.emd import diagnostics
from oilpaper.networks.probes import LayerProbes

if TYPE_CHECKING:
    from oilpaper.anfis import SugenoSystem

Implementation = Callable[..., Any]
"""A function from numbers, arrays or text to a number, an array or a tuple of arrays."""


def _emd(x: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the modes and the residue of a signal, from `oilpaper.emd.decompose`."""
    from oilpaper.emd import decompose

    return decompose(x)


def _membership(kind: str, x: FloatArray, params: FloatArray) -> FloatArray:
    """Evaluate a fuzzy membership function, by MATLAB's name and order of parameters."""
    from oilpaper.anfis import membership

    return membership(kind, x, params)


def skfuzzy_membership(kind: str, x: FloatArray, params: FloatArray) -> FloatArray:
    """Evaluate one of scikit-fuzzy's membership functions, from MATLAB's order of parameters."""
    import skfuzzy

    function: Callable[..., FloatArray] = getattr(skfuzzy, kind)
    if kind in ("trimf", "trapmf"):
        return function(x, params)
    swapped = params if kind == "gbellmf" else params.reshape(-1, 2)[:, ::-1].ravel()
    return function(x, *swapped)


def _system(premises: FloatArray, consequents: FloatArray) -> "SugenoSystem":
    """Build a Sugeno fuzzy system with a rule for each combination of its Gaussian terms."""
    from oilpaper.anfis import SugenoSystem

    return SugenoSystem.on_grid("gaussmf", list(premises), consequents)


def sugeno(x: FloatArray, premises: FloatArray, consequents: FloatArray) -> float:
    """Return a Sugeno system's output at one point. Its rules are a grid of Gaussian terms, with
    `premises[input, term] = (sigma, centre)`.
    """
    return float(_system(premises, consequents).predict(x[None])[0])


def anfis_layers(
    x: FloatArray, premises: FloatArray, consequents: FloatArray
) -> tuple[FloatArray, ...]:
    """Return the five ANFIS layers of the system that `sugeno` computes, at one point: memberships,
    rule strengths, their shares, weighted outputs and their sum.
    """
    layers = _system(premises, consequents).layers(x[None])
    rest = (layers.strengths, layers.normalised, layers.weighted, layers.output)
    return np.concatenate(layers.memberships), *(layer[0] for layer in rest)


def _anfis_gradient(
    x: FloatArray, premises: FloatArray, consequents: FloatArray, y: float
) -> FloatArray:
    """Return the gradient, by its premises, of the squared error of `sugeno` at one point."""
    return np.array(_system(premises, consequents).premise_gradient(x[None], [y]))


def _mape(actual: FloatArray, predicted: FloatArray) -> float:
    """Return the mean absolute percentage error, leaving out actual values of zero."""
    return metrics.mape(actual, predicted).percent


def _polarization_current(*arguments: FloatArray) -> FloatArray:
    """Return the polarization current in amperes, from response_per_s, conductivity_s_per_m,
    capacitance_f and voltage_v.
    """
    from oilpaper.dielectric import equations

    return equations.polarization_current(*arguments)


def _conductivity(*arguments: FloatArray) -> FloatArray:
    """Return the conductivity in S/m, from dc_current_a, capacitance_f and voltage_v."""
    from oilpaper.dielectric import equations

    return equations.conductivity(*arguments)


def _per_mode(yardstick: Callable[[FloatArray], float], modes: FloatArray) -> FloatArray:
    """Apply a measure to one signal, or to each row of an array of modes."""
    return np.array([float(yardstick(mode)) for mode in np.atleast_2d(modes)])


def _count_extrema(modes: FloatArray) -> FloatArray:
    """Count the maxima and minima of each mode."""
    return _per_mode(diagnostics.count_extrema, modes)


def _count_zero_crossings(modes: FloatArray) -> FloatArray:
    """Count the changes of sign of each mode."""
    return _per_mode(diagnostics.count_zero_crossings, modes)


def _envelope_mean_error(modes: FloatArray) -> FloatArray:
    """Return the size of the mean of each mode's two envelopes, as a share of its own size."""
    return _per_mode(diagnostics.envelope_mean_error, modes)


def _count_turns(x: FloatArray, noise: float) -> int:
    """Count the maxima and minima of a signal, ignoring movements up to `noise`."""
    return diagnostics.count_extrema(x, noise=noise)


IMPLEMENTATIONS: dict[str, Implementation] = {
    "chendong_dp": ageing.chendong_dp,
    "stebbins_dp": ageing.stebbins_dp,
    "percent_remaining_life": ageing.percent_remaining_life,
    "chain_scissions": ageing.chain_scissions,
    "scission_rate_per_hour": ageing.scission_rate_per_hour,
    "arrhenius_life_years": ageing.arrhenius_life_years,
    "mse": metrics.mse,
    "rmse": metrics.rmse,
    "mae": metrics.mae,
    "mape": _mape,
    "smape": metrics.smape,
    "emd": _emd,
    "membership": _membership,
    "sugeno": sugeno,
    "anfis_layers": anfis_layers,
    "anfis_gradient": _anfis_gradient,
    "polarization_current": _polarization_current,
    "conductivity": _conductivity,
}


def _layers(probes: LayerProbes) -> dict[str, Implementation]:
    """Return the probes of single network layers, by the names that a spec calls them by."""
    return {
        "dense_gate": probes.gate,
        "dense_readout": probes.readout,
        "lstm_cell": probes.lstm_step,
        "residual_lstm_cell": probes.residual_step,
        "bidirectional_states": probes.bidirectional_states,
        "bidirectional_output": probes.bidirectional_output,
    }


KERAS_LAYERS = _layers(LayerProbes(on_kernels=False))
"""The layers of networks as Keras defines them. Their results depend on its backend."""

KERNEL_LAYERS = _layers(LayerProbes(on_kernels=True))
"""The same layers on the Numba kernels. A property that calls a layer is tested on both."""

YARDSTICKS: dict[str, Implementation] = {
    "count_extrema": _count_extrema,
    "count_zero_crossings": _count_zero_crossings,
    "envelope_mean_error": _envelope_mean_error,
    "count_turns": _count_turns,
}
"""Independent measures that properties use. They are not under test."""

OTHER_LIBRARIES: dict[str, Implementation] = {"skfuzzy_membership": skfuzzy_membership}
"""Witnesses for our own code. They are no standard for anyone else's."""

CALLABLE = IMPLEMENTATIONS | KERAS_LAYERS | YARDSTICKS | OTHER_LIBRARIES
