"""Importing a family's file registers it."""

from hipot.experiments.families import anfis, boosting, linear, network, scikit
from hipot.experiments.families.base import FAMILIES

__all__ = ["FAMILIES", "anfis", "boosting", "linear", "network", "scikit"]
