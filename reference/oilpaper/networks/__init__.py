"""Networks built from plain layer data, and trained as Keras 3 trains them.

Keras defines every layer, and Numba kernels are a fast path for most of them on a processor.
The backend loads on the first call of `fit`.
"""

from oilpaper.networks.backends import BACKENDS, LOSSES, automatic_backend
from oilpaper.networks.layers import parse_layers
from oilpaper.networks.training import OPTIMIZERS, SCHEDULES, Network, fit

__all__ = [
    "BACKENDS",
    "LOSSES",
    "OPTIMIZERS",
    "SCHEDULES",
    "Network",
    "automatic_backend",
    "fit",
    "parse_layers",
]
