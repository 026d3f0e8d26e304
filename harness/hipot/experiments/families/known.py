"""Importing a family's file registers it."""

from hipot.experiments.families import anfis, boosting, linear, network, scikit
from hipot.experiments.families.base import FAMILIES
from hipot.experiments.series import baselines, relaxation

__all__ = [
    "FAMILIES",
    "anfis",
    "baselines",
    "boosting",
    "linear",
    "network",
    "relaxation",
    "scikit",
]
