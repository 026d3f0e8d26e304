"""The condition and remaining life of a fleet's paper insulation, from its oil tests.

fleet = read_fleet("fleet.csv", paper="kraft", hot_spot_celsius=98, furan_unit="ppm")
life = assess(fleet)
life.transformers.units  # those that most need attention first
"""

from hipot.life.assessment import FleetAssessment, assess
from hipot.life.fleet import Fleet
from hipot.life.model import DpModel, load_model, train
from hipot.life.ranges import Range
from hipot.life.reading import demo_fleet, read_fleet
from hipot.life.transformers import Transformers

__all__ = [
    "DpModel",
    "Fleet",
    "FleetAssessment",
    "Range",
    "Transformers",
    "assess",
    "demo_fleet",
    "load_model",
    "read_fleet",
    "train",
]
