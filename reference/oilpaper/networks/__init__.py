"""Networks built from plain layer data, and trained as Keras 3 trains them.

The backend loads on the first call of `fit`: our Numba kernels, or Keras on TensorFlow or JAX.
"""

from oilpaper.networks.backends import BACKENDS, LOSSES
from oilpaper.networks.layers import parse_layers
from oilpaper.networks.network import Network
from oilpaper.networks.progress import SCHEDULES
from oilpaper.networks.training import OPTIMIZERS, fit

__all__ = ["BACKENDS", "LOSSES", "OPTIMIZERS", "SCHEDULES", "Network", "fit", "parse_layers"]
