"""Simulated polarization tests of oil-paper insulation, from dry to wet.

The ranges are plausible orders of magnitude, not a fit to measurements. They were fixed before
any forecaster was written, and changing one voids the accuracy figures in the manual.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from oilpaper.arrays import FloatArray, positive
from oilpaper.dielectric.equations import (
    VACUUM_PERMITTIVITY_F_PER_M,
    Debye,
    GeneralResponse,
    PowerLaw,
    Response,
    depolarization_current,
    polarization_current,
)

Family = Literal["debye", "power-law", "general"]
FAMILIES: tuple[Family, ...] = get_args(Family)

VOLTAGE_V = 1000.0
STEP_S = 1.0

# From dry to wet, geometrically. Water raises conduction faster than it raises relaxation.
CONDUCTIVITY_S_PER_M = (1e-14, 1e-11)
RELAXATION_TO_CONDUCTION_AT_100_S = (10.0, 0.5)

# Each is drawn log-uniformly.
RELAXATION_SCATTER = (0.5, 2.0)
CAPACITANCE_F = (5e-11, 3e-9)
DEBYE_FASTEST_S = (1.0, 10.0)
DEBYE_SLOWEST_S = (200.0, 5000.0)
DEBYE_SCATTER = (0.6, 1.6)
KNEE_S = (30.0, 3000.0)
NOISE_FLOOR_A = (1e-13, 3e-12)
NOISE_SHARE = (2e-4, 3e-3)
RESOLUTION_A = (1e-14, 1e-12)
DRIFT_SHARE = (1e-3, 1e-2)
DRIFT_PERIOD_S = (1200.0, 43200.0)

# Each is drawn uniformly.
DEBYE_BRANCHES = (3, 6)
DEBYE_ENVELOPE_EXPONENT = (0.3, 0.9)
POWER_EXPONENT = (0.3, 1.2)
EARLY_EXPONENT = (0.2, 0.8)
LATE_EXPONENT = (1.1, 2.0)

DRIFT_WAVES = 8


@dataclass(frozen=True)
class Specimen:
    """Insulation under test. Its currents are free of noise and drift: they are the truth."""

    response: Response
    conductivity_s_per_m: float
    capacitance_f: float
    voltage_v: float = VOLTAGE_V

    def polarization_current(self, time_s: ArrayLike) -> FloatArray:
        """Return the true current in amperes at `time_s` after the voltage step."""
        response = self.response(positive(time_s, name="time_s"))
        return polarization_current(
            response, self.conductivity_s_per_m, self.capacitance_f, self.voltage_v
        )

    def depolarization_current(self, time_s: ArrayLike, charging_s: float) -> FloatArray:
        """Return the true current in amperes at `time_s` after the short circuit."""
        return depolarization_current(
            time_s, self.response, charging_s, self.capacitance_f, self.voltage_v
        )


@dataclass(frozen=True)
class Disturbance:
    """What the electrometer and the surroundings add to a current."""

    noise_floor_a: float
    noise_share: float
    """White noise in proportion to the reading, as from ripple on the source."""
    resolution_a: float
    drift_share: float
    """The long-run RMS of a slow change of gain, as from the specimen's temperature."""
    seed: int

    def drift(self, clock_s: FloatArray) -> FloatArray:
        """Return the relative change of the current: slow waves, the slower the stronger."""
        random = np.random.default_rng([self.seed, 0])
        periods = np.array([_log_uniform(random, DRIFT_PERIOD_S) for _ in range(DRIFT_WAVES)])
        phases = random.uniform(0, 2 * np.pi, DRIFT_WAVES)
        waves = np.sin(2 * np.pi * np.divide.outer(clock_s, periods) + phases)
        return np.asarray(self.drift_share * waves @ np.sqrt(2 * periods / periods.sum()))

    def read(self, clock_s: FloatArray, current_a: FloatArray, *, stream: int = 1) -> FloatArray:
        """Add drift, noise and rounding to true currents. A longer record extends a shorter one."""
        white = np.random.default_rng([self.seed, stream]).standard_normal(current_a.shape)
        noise = white * np.hypot(self.noise_floor_a, self.noise_share * current_a)
        analogue = current_a * (1 + self.drift(clock_s)) + noise
        return self.resolution_a * np.round(analogue / self.resolution_a)


@dataclass(frozen=True)
class SimulatedTest:
    """One specimen on one instrument."""

    family: Family
    wetness: float
    """0 is dry and 1 is wet."""
    specimen: Specimen
    disturbance: Disturbance

    def measure(self, duration_s: float) -> tuple[FloatArray, FloatArray]:
        """Return the times and readings of the polarization current, once a second."""
        time = _times(duration_s)
        return time, self.disturbance.read(time, self.specimen.polarization_current(time))

    def measure_depolarization(
        self, duration_s: float, charging_s: float
    ) -> tuple[FloatArray, FloatArray]:
        """Return the times from the short circuit, and readings of the depolarization current."""
        time = _times(duration_s)
        current = self.specimen.depolarization_current(time, charging_s)
        return time, self.disturbance.read(charging_s + time, current, stream=2)


def _times(duration_s: float) -> FloatArray:
    """Return the times of a test that is read once a second, from 1 s to its end."""
    steps = int(positive(duration_s, name="duration_s") / STEP_S)
    return STEP_S * np.arange(1, steps + 1, dtype=np.float64)


def _log_uniform(random: np.random.Generator, bounds: tuple[float, float]) -> float:
    """Draw a number between the bounds whose logarithm is uniformly distributed."""
    return float(np.exp(random.uniform(*np.log(bounds))))


def _shape(family: Family, random: np.random.Generator) -> Callable[[float], Response]:
    """Draw a response function of the family, leaving its overall amplitude to be given."""
    if family == "power-law":
        exponent = random.uniform(*POWER_EXPONENT)
        return lambda amplitude: PowerLaw(amplitude, exponent)
    if family == "general":
        knee = _log_uniform(random, KNEE_S)
        early, late = random.uniform(*EARLY_EXPONENT), random.uniform(*LATE_EXPONENT)
        return lambda amplitude: GeneralResponse(amplitude, knee, early, late)
    branches = int(random.integers(*DEBYE_BRANCHES, endpoint=True))
    fastest, slowest = _log_uniform(random, DEBYE_FASTEST_S), _log_uniform(random, DEBYE_SLOWEST_S)
    constants = np.geomspace(fastest, slowest, branches)
    constants[1:-1] *= [_log_uniform(random, DEBYE_SCATTER) for _ in range(branches - 2)]
    weights = constants ** -random.uniform(*DEBYE_ENVELOPE_EXPONENT)
    weights *= [_log_uniform(random, DEBYE_SCATTER) for _ in range(branches)]
    return lambda amplitude: Debye(tuple(amplitude * weights), tuple(constants))


def simulate(
    family: Family, *, seed: int, drift: bool = False, wetness: float | None = None
) -> SimulatedTest:
    """Draw a random specimen of insulation and an instrument, which together make a test.

    Args:
        family: The form of the response function.
        seed: The same seed gives the same test.
        drift: Whether the instrument's gain wanders.
        wetness: From 0, which is dry, to 1; drawn by default.

    >>> time_s, current_a = simulate("debye", seed=0).measure(600)
    >>> time_s.size, bool(current_a[0] > current_a[-1] > 0)
    (600, True)
    """
    if family not in FAMILIES:
        raise ValueError(f"family is {family!r}, but must be one of {', '.join(FAMILIES)}")
    random = np.random.default_rng([seed, FAMILIES.index(family)])
    drawn = random.uniform()
    wet = drawn if wetness is None else wetness
    if not 0 <= wet <= 1:
        raise ValueError(f"wetness is {wet}, but must be from 0 to 1")
    sigma, ratio = (
        dry ** (1 - wet) * soaked**wet
        for dry, soaked in (CONDUCTIVITY_S_PER_M, RELAXATION_TO_CONDUCTION_AT_100_S)
    )
    ratio *= _log_uniform(random, RELAXATION_SCATTER)
    shape = _shape(family, random)
    amplitude = ratio * sigma / VACUUM_PERMITTIVITY_F_PER_M / shape(1.0)(np.array([100.0]))[0]
    specimen = Specimen(shape(amplitude), sigma, _log_uniform(random, CAPACITANCE_F))
    disturbance = Disturbance(
        noise_floor_a=_log_uniform(random, NOISE_FLOOR_A),
        noise_share=_log_uniform(random, NOISE_SHARE),
        resolution_a=_log_uniform(random, RESOLUTION_A),
        drift_share=_log_uniform(random, DRIFT_SHARE) * drift,  # Drawn even if unused.
        seed=int(random.integers(2**31)),
    )
    return SimulatedTest(family, wet, specimen, disturbance)
