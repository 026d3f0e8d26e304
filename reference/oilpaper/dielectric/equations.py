"""The currents in a linear dielectric, and the usual forms of its response function.

The response function f(t), in 1/s, is the relaxation current after a voltage step, for each coulomb
on the geometric capacitance, which is that of the electrodes in vacuum. Equation numbers are those
of doi:10.1038/s41598-023-50641-z.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, finite, positive, series

VACUUM_PERMITTIVITY_F_PER_M = 8.8541878128e-12

Response = Callable[[FloatArray], FloatArray]
"""A dielectric response function: seconds in, f(t) in 1/s out."""


def polarization(
    field_v_per_m: ArrayLike, response: Response, susceptibility: float, *, step_s: float
) -> FloatArray:
    """Return the polarization in C/m² under a field sampled evenly from time zero (Eq 2).

    The convolution uses the midpoint rule, because a power-law response is infinite at zero.

    Args:
        field_v_per_m: The field at each step.
        response: The dielectric response function.
        susceptibility: The part of the polarization that follows the field at once.
        step_s: The time between samples.

    >>> charge = polarization([1, 1, 1], lambda t: 0 * t + 0.5, 2, step_s=1)
    >>> (charge / VACUUM_PERMITTIVITY_F_PER_M).round(9).tolist()
    [2.0, 2.5, 3.0]
    """
    field = series(field_v_per_m, name="field_v_per_m")
    step = float(positive(step_s, name="step_s"))
    if field.size < 2:
        raise ValueError(f"field_v_per_m has {field.size} samples, but needs at least 2")
    between = (field[1:] + field[:-1]) / 2
    kernel = response(step * (np.arange(between.size) + 0.5))
    delayed = np.append(0.0, step * np.convolve(kernel, between)[: between.size])
    return np.asarray(VACUUM_PERMITTIVITY_F_PER_M * (susceptibility * field + delayed))


def current_density(
    field_v_per_m: ArrayLike,
    polarization_c_per_m2: ArrayLike,
    conductivity_s_per_m: float,
    *,
    step_s: float,
) -> FloatArray:
    """Return the current density in A/m²: conduction plus displacement current (Eq 1).

    Args:
        field_v_per_m: The field at each step.
        polarization_c_per_m2: The polarization at each step. That of `polarization` gives Eq 3.
        conductivity_s_per_m: The DC conductivity.
        step_s: The time between samples.

    >>> current_density([2, 2], [0, 0], 0.5, step_s=1).tolist()
    [1.0, 1.0]
    """
    field = series(field_v_per_m, name="field_v_per_m")
    bound = series(polarization_c_per_m2, name="polarization_c_per_m2")
    step = float(positive(step_s, name="step_s"))
    displacement_current: FloatArray = np.gradient(
        VACUUM_PERMITTIVITY_F_PER_M * field + bound, step
    )
    return conductivity_s_per_m * field + displacement_current


def _vacuum_charge(capacitance_f: ArrayLike, voltage_v: ArrayLike) -> FloatArray:
    """Return the charge in coulombs that the geometric capacitance holds at the test voltage."""
    return positive(capacitance_f, name="capacitance_f") * positive(voltage_v, name="voltage_v")


def polarization_current(
    response_per_s: ArrayLike,
    conductivity_s_per_m: ArrayLike,
    capacitance_f: ArrayLike,
    voltage_v: ArrayLike,
) -> FloatArray:
    """Return the current in A after a voltage step: conduction plus relaxation (Eq 4).

    Args:
        response_per_s: The response function's value at each time.
        conductivity_s_per_m: That of the whole insulation.
        capacitance_f: The geometric capacitance.
        voltage_v: The test voltage.

    >>> f"{polarization_current(0, 1e-13, 2e-9, 1000):.3g}"
    '2.26e-08'
    """
    sigma = finite(conductivity_s_per_m, name="conductivity_s_per_m")
    rate = sigma / VACUUM_PERMITTIVITY_F_PER_M + finite(response_per_s, name="response_per_s")
    return _vacuum_charge(capacitance_f, voltage_v) * rate


def depolarization_current(
    time_s: ArrayLike,
    response: Response,
    charging_s: float,
    capacitance_f: ArrayLike,
    voltage_v: ArrayLike,
) -> FloatArray:
    """Return the current in A, which is negative, after the short circuit that ends the charging.

    By superposition it is C U (f(t + charging_s) - f(t)).

    Args:
        time_s: Counted from the short circuit.
        response: The dielectric response function f.
        charging_s: How long the voltage was on.
        capacitance_f: The geometric capacitance C.
        voltage_v: The test voltage U.

    >>> float(depolarization_current(1, lambda t: 1 / t, 1, capacitance_f=1, voltage_v=2))
    -1.0
    """
    time = positive(time_s, name="time_s")
    since_step = time + positive(charging_s, name="charging_s")
    return _vacuum_charge(capacitance_f, voltage_v) * (response(since_step) - response(time))


def conductivity(
    dc_current_a: ArrayLike, capacitance_f: ArrayLike, voltage_v: ArrayLike
) -> FloatArray:
    """Return the conductivity in S/m that a steady current shows (Eq 15).

    The printed equation divides by a field. Only the test voltage gives S/m and inverts Eq 4.

    Args:
        dc_current_a: The current that is left once relaxation has died away.
        capacitance_f: The geometric capacitance.
        voltage_v: The test voltage.

    >>> f"{conductivity(2.26e-8, capacitance_f=2e-9, voltage_v=1000):.2g}"
    '1e-13'
    """
    current = finite(dc_current_a, name="dc_current_a")
    return VACUUM_PERMITTIVITY_F_PER_M * current / _vacuum_charge(capacitance_f, voltage_v)


@dataclass(frozen=True)
class Debye:
    """The extended Debye model: parallel RC branches, each decaying exponentially."""

    amplitudes_per_s: tuple[float, ...]
    time_constants_s: tuple[float, ...]

    def __call__(self, time_s: FloatArray) -> FloatArray:
        """Return the response in 1/s at each time, as the sum of the branches' decays."""
        decay = np.exp(-np.divide.outer(time_s, self.time_constants_s))
        return np.asarray(decay @ self.amplitudes_per_s)


@dataclass(frozen=True)
class PowerLaw:
    """The Curie-von Schweidler law, f = A t^-n, with `amplitude_per_s` its value at 1 s."""

    amplitude_per_s: float
    exponent: float

    def __call__(self, time_s: FloatArray) -> FloatArray:
        """Return the response in 1/s at each time, as a power of the time."""
        return self.amplitude_per_s * np.power(time_s, -self.exponent)


@dataclass(frozen=True)
class GeneralResponse:
    """Two power laws joined at a knee: f = A / ((t/t0)^n + (t/t0)^m)."""

    amplitude_per_s: float
    knee_s: float
    early_exponent: float
    late_exponent: float

    def __call__(self, time_s: FloatArray) -> FloatArray:
        """Return the response in 1/s at each time, on two power laws that meet at the knee."""
        x = time_s / self.knee_s
        return self.amplitude_per_s / (x**self.early_exponent + x**self.late_exponent)
