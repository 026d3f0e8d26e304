"""Tasks for the tests of the runner. The `toy` fixture copies this file into a package."""

import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np


def draw(settings, arrays):
    """Seeded noise. Each call leaves a mark, and waits while its `hold` file exists."""
    folder, seed = Path(__file__).parent, settings["seed"]
    (folder / f"began-{seed}-{os.getpid()}-{time.time_ns()}").touch()
    while (folder / f"hold-{seed}").exists():
        time.sleep(0.02)
    return {"y": arrays["x"] + np.random.default_rng(seed).normal(size=arrays["x"].shape)}


def lazy(settings, arrays):
    draw(settings, arrays)
    from .helper import VALUE

    return {"y": np.array(VALUE)}


def fail(settings, arrays):
    raise ValueError("no good\nat length")


def crash(settings, arrays):
    os._exit(3)


def objects(settings, arrays):
    return {"y": np.array([{}])}


def introspect(settings, arrays):
    os.write(2, b"noise from C\n")
    warnings.warn("noise from Python", stacklevel=1)
    sys.ballast = np.ones(settings.get("megabytes", 0) * 2**17)
    time.sleep(settings.get("seconds", 0))
    names = ("KERAS_BACKEND", "OMP_NUM_THREADS", "XLA_PYTHON_CLIENT_PREALLOCATE")
    return {"pid": np.array(os.getpid()), **{name: np.array(os.environ[name]) for name in names}}
