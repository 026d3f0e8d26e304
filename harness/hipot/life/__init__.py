"""The condition and remaining life of a fleet's paper insulation, from its oil tests.

    fleet = read_fleet("fleet.csv", paper="kraft", hot_spot_celsius=98, furan_unit="ppm")
    life = assess(fleet)
    life.transformers.units  # those that most need attention first

Paper is judged by its degree of polymerization (DP), which falls from about 1200 when new to 200 at
the end of life. A sample's DP is measured on paper, follows from the furan in its oil, or is
estimated from other oil tests by a neuro-fuzzy model, ANFIS. In the order of the work:

- `reading` makes a `Fleet`, which `fleet` defines, from a laboratory's table.
- `model` trains, validates and loads ANFIS.
- `ranges` turns one sample's results into a range of DP, a condition and the years left.
- `transformers` weighs each transformer's history, and ranks the transformers.
- `assessment` runs those three, as `assess`.
- `presentation` and `figure` give the result as text, CSV, JSON and a picture.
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
