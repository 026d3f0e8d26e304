"""Importing a family's file registers it."""

from hipot.experiments.families import boosting, linear, network
from hipot.experiments.families.base import FAMILIES

__all__ = ["FAMILIES", "boosting", "linear", "network"]
