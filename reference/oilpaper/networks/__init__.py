"""Keras 3 networks built from plain layer data, trained and run in compiled loops.

Keras loads on the first call of `fit`, on the backend that `KERAS_BACKEND` names.
"""

from oilpaper.networks.layers import parse_layers
from oilpaper.networks.network import Network
from oilpaper.networks.progress import SCHEDULES
from oilpaper.networks.training import LOSSES, OPTIMIZERS, fit

__all__ = ["LOSSES", "OPTIMIZERS", "SCHEDULES", "Network", "fit", "parse_layers"]
