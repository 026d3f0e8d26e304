"""Networks built from plain layer data, and trained as Keras 3 trains them.

Keras on TensorFlow defines every network. On a processor, Numba kernels are a fast path for the
layers that they have, and tests hold them to Keras. Neither loads until the first call of `fit`.

- `layers`: reads plain data such as `{lstm: 64}` into checked `Layer` records.
- `architecture`: gives those layers their shapes and initial weights for some data.
- `training`: `fit`, and the trained `Network`.
- `backends`: what a backend must offer, and which one a network gets.
- `keras_backend` and `keras_loading`: the networks on Keras, with TensorFlow or JAX beneath.
- `native`: the Numba kernels.
- `probes`: single layers with given weights, to compare with a paper's equations.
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
