"""An assessment as text, as a table and as JSON fields."""

import math

import numpy as np

from hipot.pdc.assessment import Assessment
from oilpaper.dielectric.temperature import ACTIVATION_EV

FORMAT = 1


def _points(result: Assessment) -> list[list[float]]:
    columns = result.time_s, result.current_a, result.current_low_a, result.current_high_a
    points: list[list[float]] = np.column_stack(columns).tolist()
    return points


def document(result: Assessment) -> dict[str, object]:
    """In seconds, amperes, volts, farads and S/m."""
    (value, low, high), fit = result.conductivity or (None, None, None), result.fit
    temperature = result.temperature
    return {
        "format": FORMAT,
        "source": result.trace.source,
        "simulated": result.trace.simulated,
        "model": result.model,
        "voltage": result.voltage_v,
        "geometric_capacitance": result.geometric_capacitance_f,
        "measured_until": float(result.trace.time_s[-1]),
        "used_depolarization": bool(fit and fit.used_depolarization),
        "conductivity": value,
        "conductivity_low": low,
        "conductivity_high": high,
        "celsius": result.celsius,
        "temperature": "unknown"
        if temperature.is_unknown
        else "steady"
        if temperature.is_steady
        else "logged",
        "activation_energy_ev": ACTIVATION_EV,
        "polarization_index": result.polarization_index,
        "absorption_ratio": result.absorption_ratio,
        "insulation_resistance": [
            {"time": time, "ohms": ohms} for time, ohms in result.resistance_ohm.items()
        ],
        "level": fit and fit.level,
        "follows_model": fit and fit.follows_model,
        "precision": result.precision,
        "can_stop": result.can_stop,
        "more_seconds": result.more_time_s,
        "notes": result.notes,
        "forecast": [
            dict(zip(("time", "current", "low", "high"), point, strict=True))
            for point in _points(result)
        ],
    }


def table(result: Assessment) -> tuple[list[str], list[list[object]]]:
    """The forecast. Each row repeats the conductivity, so that a CSV file holds the result."""
    columns = ["time (s)", "current (A)", "current_low (A)", "current_high (A)"]
    columns += [f"conductivity{end} (S/m)" for end in ("", "_low", "_high")] + ["can_stop", "data"]
    columns += ["celsius", "polarization_index", "absorption_ratio"]
    origin = "simulated" if result.trace.simulated else "measured"
    same = [
        *(result.conductivity or [None] * 3),
        "yes" if result.can_stop else "no",
        f"forecast from {origin} data",
        result.celsius,
        result.polarization_index,
        result.absorption_ratio,
    ]
    rows: list[list[object]] = [[*point, *same] for point in _points(result)]
    return columns, rows or [[*[None] * 4, *same]]


def _conductivity(result: Assessment) -> str:
    if result.conductivity is None or result.fit is None:
        return "not known" + " without a capacitance" * (result.fit is not None)
    value, low, high = result.conductivity
    if not result.fit.follows_model:
        return "not known, since the current does not settle as insulation's does"
    if low == 0:
        return f"at most {high:.3g} S/m; this record sets no lower bound (best fit {value:.2g})"
    return f"{value:.3g} S/m, {result.fit.level:.0%} interval {low:.3g} to {high:.3g}"


def _temperature(result: Assessment) -> str:
    if result.temperature.is_unknown:
        return "not logged, so the interval allows for ordinary cooling or warming"
    energies = "activation energies of {} to {} eV".format(*ACTIVATION_EV)
    converted = result.celsius != result.temperature.end_celsius
    how = "steady" if result.temperature.is_steady else "changing, as logged"
    return how + f"; the interval spans {energies}" * (
        converted or not result.temperature.is_steady
    )


def _ohms(ohms: float) -> str:
    power = int(np.clip(math.log10(ohms) // 3, 2, 4))
    return f"{ohms / 1000**power:.3g} {'MGT'[power - 2]}Ω"


def answer(result: Assessment) -> list[str]:
    ratios = {
        "Polarization index": result.polarization_index,
        "Absorption ratio": result.absorption_ratio,
    }
    at = "" if result.celsius is None or not result.conductivity else f" at {result.celsius:.1f} °C"
    lines = [
        f"Conductivity{at}: {_conductivity(result)}",
        f"Can the test stop? {_advice(result).capitalize()}." if result.fit else "",
        " ".join(f"{name}: {ratio:.2f}." for name, ratio in ratios.items() if ratio),
    ]
    # With no capacitance, the tester's ratios are the answer.
    return list(filter(None, lines if result.conductivity else [lines[-1], *lines[:-1]]))


def _advice(result: Assessment) -> str:
    wanted, more = f"{100 * result.precision:g}%", result.more_time_s
    if not (result.fit and result.fit.follows_model):
        return "no: the record does not follow the model"
    if more is None and result.temperature.is_unknown:
        return f"no: {wanted} needs the temperature logged, or --steady-temperature if it was so"
    if more is None:
        return f"no, and even a day of charging is not expected to give {wanted}"
    if more == 0:
        return f"yes: the conductivity is known within {wanted}"
    rounded = round(more, 1 - math.floor(math.log10(more)))
    if result.trace.depolarization is not None:
        return f"no: for {wanted}, repeat with about {rounded:,g} s more of charging"
    return f"no: for {wanted}, measure about {rounded:,g} s more, then check again"


def summary(result: Assessment) -> list[str]:
    """What was understood, and the answer."""
    trace = result.trace
    record = f"{trace.time_s.size:,} readings up to {trace.time_s[-1]:g} s"
    if trace.depolarization is not None:
        record += f", and {trace.depolarization[0].size:,} of depolarization"
    voltage, capacitance = result.voltage_v, result.geometric_capacitance_f
    test = [
        voltage and f"{voltage:g} V",
        capacitance and f"geometric capacitance {capacitance * 1e12:,.5g} pF",
        f"last reading {trace.current_a[-1]:.4g} A",
    ]
    resistances = ", ".join(
        f"{_ohms(ohms)} at {t:g} s" for t, ohms in result.resistance_ohm.items()
    )
    return [
        f"{trace.source}{' (SIMULATED DATA)' * trace.simulated}: {record}",
        f"Test: {', '.join(part for part in test if isinstance(part, str))}",
        f"Temperature: {_temperature(result)}",
        "",
        *answer(result),
        *[f"Insulation resistance: {resistances}."] * bool(resistances),
    ]


def excerpt(result: Assessment) -> tuple[list[str], list[list[str]]]:
    """A few rows of the forecast, for the terminal."""
    points = _points(result)
    shown = np.unique(np.linspace(0, len(points), 11)[1:].round().clip(1).astype(int) - 1)
    rows = [[f"{points[i][0]:,.7g}", *(f"{x:.4e}" for x in points[i][1:])] for i in shown]
    return ["Time (s)", "Forecast (A)", "Low (A)", "High (A)"], rows
