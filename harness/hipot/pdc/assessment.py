"""From a trace and the test's set-up to a forecast, a conductivity and whether to stop."""

import math
from dataclasses import dataclass

import numpy as np

from hipot.errors import InputError
from hipot.tables.traces import LONGEST_S, Trace
from oilpaper.arrays import FloatArray
from oilpaper.dielectric import Estimate, RelaxationFit, conductivity, fit_relaxation
from oilpaper.dielectric.forecaster import HIDDEN_DRIFT

PHYSICAL = "physical"
DEFAULT_HORIZON_S = 1300
_MOST_FORECAST_POINTS = 10_000
_USUAL_CONDUCTIVITY_S_PER_M = (1e-17, 1e-8)


@dataclass(frozen=True)
class Assessment:
    """What a trace says. Currents are in amperes and in the sign of the trace."""

    trace: Trace
    model: str
    voltage_v: float
    geometric_capacitance_f: float
    conductivity: Estimate
    """In S/m, with its 90% interval. A `low` of zero means that only an upper bound is known."""
    time_s: FloatArray
    current_a: FloatArray
    current_low_a: FloatArray
    current_high_a: FloatArray
    precision: float
    """The wanted precision of the conductivity, as a share either way."""
    more_time_s: float | None
    """Roughly how much longer to charge for that precision; None if no time can be named."""
    fit: RelaxationFit
    notes: tuple[str, ...]

    @property
    def can_stop(self) -> bool:
        return self.more_time_s == 0


def _within(value: float, low: float, high: float, what: str, unit: str = "") -> float:
    if not low <= value <= high:
        raise InputError(f"{what} is {value:g}{unit}, but must be from {low:g} to {high:g}{unit}.")
    return value


def _geometric_capacitance(
    geometric_f: float | None, measured_f: float | None, permittivity: float | None
) -> float:
    if geometric_f is not None and measured_f is None and permittivity is None:
        return _within(geometric_f, 1e-13, 1e-4, "The geometric capacitance", " F")
    if geometric_f is None and measured_f is not None and permittivity is not None:
        measured = _within(measured_f, 1e-13, 1e-4, "The measured capacitance", " F")
        return measured / _within(permittivity, 1, 100, "The relative permittivity")
    raise InputError(
        "Give either --geometric-capacitance, which is that of the electrodes in vacuum, or both "
        "--measured-capacitance and --permittivity. A measured capacitance is the geometric one "
        "times the relative permittivity, so taking one for the other skews the result severalfold."
    )


def _forecast_times(end_s: float, until_s: float | None) -> FloatArray:
    until = end_s + DEFAULT_HORIZON_S if until_s is None else until_s
    if not end_s < until <= 10 * LONGEST_S:
        raise InputError(
            f"--until is {until:g} s. It counts from the voltage step, so it must be after the "
            f"last reading at {end_s:g} s, and at most {10 * LONGEST_S:g} s."
        )
    steps = min(math.ceil(round(until - end_s, 6)), _MOST_FORECAST_POINTS)
    return np.linspace(end_s, until, max(steps, 1) + 1)[1:]


def _fit_notes(fit: RelaxationFit, sigma: Estimate) -> list[str]:
    notes = []
    if fit.spikes:
        notes.append(f"Spikes were left out of the fit: {fit.spikes}.")
    if not fit.follows_model:
        notes.append(
            "The current is not a steady part plus decays: it rises, jumps or wanders. Do not rely "
            "on these figures. Look for a change of temperature, voltage or range, or for leakage."
        )
    elif fit.drift_share > 0.005:
        notes.append(f"The current drifts by about {fit.drift_share:.0%}; the interval allows it.")
    if not _USUAL_CONDUCTIVITY_S_PER_M[0] < sigma.high < _USUAL_CONDUCTIVITY_S_PER_M[1]:
        notes.append("This is far from any oil-paper insulation. Check the units of the inputs.")
    return notes


def assess(
    trace: Trace,
    *,
    voltage_v: float,
    geometric_capacitance_f: float | None = None,
    measured_capacitance_f: float | None = None,
    permittivity: float | None = None,
    until_s: float | None = None,
    precision: float = 0.1,
    model: str = PHYSICAL,
) -> Assessment:
    """Extrapolate the trace to `until_s`, by default 1,300 s past its end.

    Give the geometric capacitance, or a measured one with the relative permittivity. `model` is
    the relaxation fit, or a model of the paper's spec such as "residual-lstm".
    """
    voltage = _within(abs(voltage_v), 0.1, 1e6, "The voltage", " V")
    capacitance = _geometric_capacitance(
        geometric_capacitance_f, measured_capacitance_f, permittivity
    )
    _within(100 * precision, 100 * HIDDEN_DRIFT + 1, 90, "The precision", "%")
    try:
        fit = fit_relaxation(trace.time_s, trace.current_a, depolarization=trace.depolarization)
    except ValueError as error:
        raise InputError(f"{trace.source}: {error}.") from error
    time = _forecast_times(float(trace.time_s[-1]), until_s)
    sigma = fit.conductivity(capacitance, voltage)
    notes = [*trace.notes, *_fit_notes(fit, sigma)]
    if model == PHYSICAL:
        current, (low, high) = fit.current(time), fit.current_band(time)
    else:
        from hipot.pdc.network import network_forecast

        current, low, high = network_forecast(trace, model, time)
        value = float(conductivity(abs(current[-1]), capacitance, voltage))
        sigma = Estimate(value, min(sigma.low, value), max(sigma.high, value))
        notes.append(
            f"The conductivity takes the last current that {model} forecasts as steady, as the "
            "paper does. The interval, widened to hold it, and the advice on stopping come from "
            "the relaxation fit. The forecast's band is that of dropout, which is no error bound."
        )
    return Assessment(
        trace=trace,
        model=model,
        voltage_v=voltage,
        geometric_capacitance_f=capacitance,
        conductivity=sigma,
        time_s=time,
        current_a=current,
        current_low_a=low,
        current_high_a=high,
        precision=precision,
        more_time_s=fit.more_time_s(precision),
        fit=fit,
        notes=tuple(notes),
    )
