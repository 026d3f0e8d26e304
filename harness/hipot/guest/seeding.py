"""Seeds the random numbers that other people's code draws, so that a run of it repeats.

Only libraries that are already loaded are seeded, since importing one can take seconds.
"""

import random
import sys
from types import ModuleType
from typing import Callable, Dict, List


def _seed_tensorflow(tensorflow: ModuleType, seed: int) -> None:
    """Set the global random seed of TensorFlow 1 or 2."""
    set_seed = getattr(tensorflow.random, "set_seed", None) or tensorflow.set_random_seed
    set_seed(seed)


def _seed_keras(keras: ModuleType, seed: int) -> None:
    """Set Keras's random seed, if it has one. Older versions draw from NumPy and the backend."""
    if hasattr(keras.utils, "set_random_seed"):
        keras.utils.set_random_seed(seed)


SEEDERS: Dict[str, Callable[[ModuleType, int], object]] = {
    "keras": _seed_keras,
    "tf_keras": _seed_keras,
    "tensorflow": _seed_tensorflow,
    "torch": lambda torch, seed: torch.manual_seed(seed),
    "numpy": lambda numpy, seed: numpy.random.seed(seed),
}
"""By a library's name, the function that seeds it."""


def seed_all(seed: int = 0) -> List[str]:
    """Seed Python's `random` and each numerical library that is loaded, and return their names."""
    loaded = [name for name in SEEDERS if sys.modules.get(name)]
    for name in loaded:
        SEEDERS[name](sys.modules[name], seed)
    random.seed(seed)
    return loaded
