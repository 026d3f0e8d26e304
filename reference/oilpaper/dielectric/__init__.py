"""Polarization and depolarization currents of oil-paper insulation."""

from oilpaper.dielectric.equations import (
    VACUUM_PERMITTIVITY_F_PER_M,
    Debye,
    GeneralResponse,
    PowerLaw,
    conductivity,
    current_density,
    depolarization_current,
    polarization,
    polarization_current,
)
from oilpaper.dielectric.relaxation import Estimate, RelaxationFit, fit_relaxation
from oilpaper.dielectric.simulator import FAMILIES, Family, SimulatedTest, Specimen, simulate
from oilpaper.dielectric.temperature import Courses

__all__ = [
    "FAMILIES",
    "VACUUM_PERMITTIVITY_F_PER_M",
    "Courses",
    "Debye",
    "Estimate",
    "Family",
    "GeneralResponse",
    "PowerLaw",
    "RelaxationFit",
    "SimulatedTest",
    "Specimen",
    "conductivity",
    "current_density",
    "depolarization_current",
    "fit_relaxation",
    "polarization",
    "polarization_current",
    "simulate",
]
