"""Importing a family's file registers it."""

from hipot.experiments.families import anfis, boosting, linear, network, scikit  # noqa: F401
from hipot.experiments.families.base import FAMILIES
from hipot.experiments.series import baselines  # noqa: F401

__all__ = ["FAMILIES"]
