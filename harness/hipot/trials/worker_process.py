"""What runs inside a worker process that computes trials for the cache."""

import gc
import os
import pkgutil
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import psutil

from hipot.trials.cache import CodeFingerprint, KeyedTrial, code_of, pack, read_source
from hipot.trials.trial import FailedTrial

_imported: dict[str, str | None] = {}
"""The digest of each of our modules at the time when a trial first imported it."""


class _OneBackend(PathFinder):
    """An import finder that hides TensorFlow or JAX, whichever Keras is not to use.

    Keras imports every backend that it finds, at a cost of seconds and 400 MB.
    """

    @classmethod
    def find_spec(cls, fullname: str, *place: Any, **target: Any) -> ModuleSpec | None:
        """Find a module as Python does, but report the unused Keras backend as not installed."""
        if fullname in ("tensorflow", "jax") and fullname != os.environ["KERAS_BACKEND"]:
            return None
        return super().find_spec(fullname, *place, **target)


def prepare() -> None:
    """Make a new worker process quick to import the libraries that train networks."""
    sys.meta_path[sys.meta_path.index(PathFinder)] = _OneBackend
    # Imports and tracing make millions of lasting objects, which need not be searched for cycles.
    gc.set_threshold(100_000)


def resident_bytes() -> int:
    """Return how much memory this process holds."""
    return int(psutil.Process().memory_info().rss)


def perform(keyed_trial: KeyedTrial) -> bytes | FailedTrial:
    """Compute a trial in this process, and return its packed outputs or why it failed.

    It also fails if the code here is not the code that went into its cache key.
    """
    trial = keyed_trial.trial
    module = trial.function.partition(":")[0]
    try:
        local_code = code_of(module, keyed_trial.backend if trial.keras else None)
        if mismatch := _mismatch(keyed_trial, local_code):
            return mismatch
        try:
            function = pkgutil.resolve_name(trial.function)
            _note_imports(local_code)
            entry = pack(function(trial.settings, trial.arrays))
        finally:
            _note_imports(local_code)
        return _mismatch(keyed_trial, local_code) or entry
    except (Exception, SystemExit) as error:
        message = next((line.strip() for line in str(error).splitlines() if line.strip()), "")
        cause = f"{type(error).__name__}: {message}".removesuffix(": ")
        return FailedTrial(keyed_trial.trial.label, cause)


def _note_imports(code: CodeFingerprint) -> None:
    """Record the hash on disk of each of the trial's modules that has newly been imported.

    A lazy import may come hours after the fingerprint was taken, so its file is read again.
    """
    for name in code.modules:
        if name in sys.modules and name not in _imported:
            _imported[name] = None
            if source := read_source(name):
                _imported[name] = source.digest


def _mismatch(keyed_trial: KeyedTrial, local_code: CodeFingerprint) -> FailedTrial | None:
    """Return a failure that lists how this worker's code differs from the trial's, or None."""
    differences = [
        f"{name} differs"
        for name, digest in keyed_trial.code.modules.items()
        if _imported.get(name, local_code.modules.get(name)) != digest
    ] or [
        f"{name} is {local_code.libraries.get(name, 'absent')}, not {version}"
        for name, version in keyed_trial.code.libraries.items()
        if local_code.libraries.get(name) != version
    ]
    if not differences:
        return None
    cause = f"the worker's code is not the code this run began with ({'; '.join(differences)})"
    return FailedTrial(keyed_trial.trial.label, cause, other_code=True)
