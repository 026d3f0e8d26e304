"""The curves that are forecast: simulated, or the user's own trace."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hipot.errors import InputError
from hipot.experiments.polarization.settings import MIN_WINDOWS, Settings
from hipot.records import DataSource
from hipot.trials.trial import derive_seed
from oilpaper.arrays import FloatArray
from oilpaper.dielectric import Family, conductivity, simulate
from oilpaper.dielectric.forecaster import MIN_SAMPLES

_CYCLE: tuple[Family, ...] = ("debye", "power-law", "debye", "general")


class Draw(NamedTuple):
    """The arguments of one simulation."""

    family: Family
    seed: int
    drift: bool


@dataclass(frozen=True)
class Curve:
    """A record, and the readings that follow it, both at one a second."""

    name: str
    record: FloatArray
    future_time_s: FloatArray
    future: FloatArray
    truth: FloatArray
    """What errors are scored against: free of noise and drift where that is known."""
    samples: tuple[FloatArray, FloatArray]
    """The times and readings that the record was made from."""
    conductivity_per_ampere: float | None
    true_conductivity: float | None = None


def draws(master_seed: int, purpose: str, count: int) -> list[Draw]:
    """Half are of Debye form, and every second group of four drifts.

    The count enters the seed, so a small run shows none of the curves of a large one.
    """
    return [
        Draw(_CYCLE[index % 4], derive_seed(master_seed, purpose, count, index), index % 8 >= 4)
        for index in range(count)
    ]


def simulated_curve(index: int, draw: Draw, measured_s: int, horizon_s: int) -> Curve:
    test = simulate(draw.family, seed=draw.seed, drift=draw.drift)
    time, current = test.measure(measured_s + horizon_s)
    specimen = test.specimen
    return Curve(
        name=f"{index + 1}-{draw.family}{'-drift' * draw.drift}",
        record=current[:measured_s],
        future_time_s=time[measured_s:],
        future=current[measured_s:],
        truth=specimen.polarization_current(time[measured_s:]),
        samples=(time[:measured_s], current[:measured_s]),
        conductivity_per_ampere=float(conductivity(1, specimen.capacitance_f, specimen.voltage_v)),
        true_conductivity=specimen.conductivity_s_per_m,
    )


def each_second(time_s: FloatArray, current: FloatArray) -> FloatArray:
    """The readings interpolated to steps of one second that end on the last of them."""
    return np.interp(np.arange(time_s[-1], time_s[0] - 1e-9, -1)[::-1], time_s, current)


def simulated_curves(settings: Settings, master_seed: int) -> tuple[list[Curve], DataSource]:
    curves = [
        simulated_curve(index, draw, settings.measured_s, settings.horizon_s)
        for index, draw in enumerate(draws(master_seed, "curve", settings.curves))
    ]
    readings = np.concatenate([np.append(curve.record, curve.future) for curve in curves])
    return curves, DataSource(
        name="simulated",
        description=f"Simulated polarization currents ({', '.join(c.name for c in curves)})",
        evidence="simulated",
        # Six digits, because the last bits of exp and pow differ between processors.
        sha256=hashlib.sha256(" ".join(f"{x:.5e}" for x in readings[::50]).encode()).hexdigest(),
        rows=readings.size,
    )


def measured_curves(settings: Settings, path: Path) -> tuple[list[Curve], DataSource]:
    """The trace, cut on a reading so that interpolation brings nothing later into the record."""
    from hipot.tables.traces import read_trace

    trace = read_trace(path)
    time, current = trace.time_s, trace.polarity * trace.current_a
    known = int(np.searchsorted(time, time[-1] - settings.horizon_s, side="right"))
    record = each_second(time[:known], current[:known]) if known >= MIN_SAMPLES else current[:0]
    if settings.available_windows(record.size, max(settings.lookbacks)) < MIN_WINDOWS:
        raise InputError(
            f"{path} ends at {time[-1]:g} s. After the last {settings.horizon_s} s are set aside "
            f"for the test, too little is left for a lookback of {max(settings.lookbacks)} s."
        )
    future_time = time[known - 1] + np.arange(1, settings.horizon_s + 1)
    future = np.interp(future_time, time, current)
    capacitance = settings.geometric_capacitance_f
    factor = float(conductivity(1, capacitance, settings.voltage_v)) if capacitance else None
    samples = time[:known], current[:known]
    description = f"The measured trace {path.name}; errors are against its readings"
    if np.diff(time[known - 1 :]).max() > 1.5:
        description += ", interpolated to 1 s, which flatters forecasts fed the measured past"
    return [Curve("trace", record, future_time, future, future, samples, factor)], DataSource(
        name="pdc",
        description=description,
        evidence="other-data",
        sha256=hashlib.sha256(path.read_bytes()).hexdigest(),
        rows=time.size,
    )
