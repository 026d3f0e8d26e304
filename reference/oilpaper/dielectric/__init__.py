"""Polarization and depolarization currents of oil-paper insulation.

Under a DC voltage the current is a steady part, which gives the conductivity, plus a relaxation
that dies away. After a short circuit the relaxation flows back, as the depolarization current.

- `equations` has the physics, and `simulator` makes tests whose truth is known.
- `relaxation` fits a record and bounds its conductivity, by the least squares of `inversion` on the
  averages of `bins`, under the changes of `temperature`.
- `faults` finds a current that rises or leaps, and `indices` gives a tester's ratios.
"""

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
