"""Seeds the random numbers that other people's code draws."""

import random
import sys
from typing import Any, Callable, Dict, List


def _tensorflow(module: Any, seed: int) -> None:
    (getattr(module.random, "set_seed", None) or module.set_random_seed)(seed)


def _keras(module: Any, seed: int) -> None:
    """Older versions draw from NumPy and from the backend."""
    getattr(module.utils, "set_random_seed", int)(seed)


SEEDERS: Dict[str, Callable[[Any, int], Any]] = {
    "keras": _keras,
    "tf_keras": _keras,
    "tensorflow": _tensorflow,
    "torch": lambda module, seed: module.manual_seed(seed),
    "numpy": lambda module, seed: module.random.seed(seed),
}


def seed_all(seed: int = 0) -> List[str]:
    """Seeds Python and each library that is loaded, and says which those are."""
    loaded = [name for name in SEEDERS if sys.modules.get(name)]
    for name in loaded:
        SEEDERS[name](sys.modules[name], seed)
    random.seed(seed)
    return loaded
