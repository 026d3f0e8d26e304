"""Tasks for the tests of the runner. The `toy` fixture copies this file into a package."""

import os
import subprocess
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


def crash_aloud(settings, arrays):
    os.write(2, b"noise\n" * 50_000 + b"out of\n\nmemory\n")
    os._exit(3)


def start_a_child(settings, arrays):
    """Start a process that waits while the `hold` file exists. Then crash, or wait as well."""
    folder = Path(__file__).parent
    waiting = "import os, sys, time\nwhile os.path.exists(sys.argv[1]): time.sleep(0.02)"
    child = subprocess.Popen([sys.executable, "-c", waiting, folder / "hold-0"])
    (folder / f"began-child-{child.pid}-0").touch()
    return crash(settings, arrays) if settings["crash"] else draw(settings, arrays)


def objects(settings, arrays):
    return {"y": np.array([{}])}


def introspect(settings, arrays):
    os.write(2, b"noise from C\n")
    warnings.warn("noise from Python", stacklevel=1)
    sys.ballast = np.ones(settings.get("megabytes", 0) * 2**17)
    time.sleep(settings.get("seconds", 0))
    names = ("KERAS_BACKEND", "OMP_NUM_THREADS", "XLA_PYTHON_CLIENT_PREALLOCATE")
    return {"pid": np.array(os.getpid()), **{name: np.array(os.environ[name]) for name in names}}
