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
    """Keras imports every backend it finds, at a cost of seconds and 400 MB. It finds one."""

    @classmethod
    def find_spec(cls, fullname: str, *place: Any, **target: Any) -> ModuleSpec | None:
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


def perform(job: KeyedTrial) -> bytes | FailedTrial:
    """The packed outputs of a trial, if the code that ran is the code it was keyed on."""
    trial = job.trial
    module = trial.task.partition(":")[0]
    try:
        here = code_of(module, job.backend if trial.keras else None)
        if mismatch := _mismatch(job, here):
            return mismatch
        try:
            task = pkgutil.resolve_name(trial.task)
            _note_imports(here)
            entry = pack(task(trial.settings, trial.arrays))
        finally:
            _note_imports(here)
        return _mismatch(job, here) or entry
    except (Exception, SystemExit) as error:
        message = next((line.strip() for line in str(error).splitlines() if line.strip()), "")
        cause = f"{type(error).__name__}: {message}".removesuffix(": ")
        return FailedTrial(job.trial.label, cause)


def _note_imports(code: CodeFingerprint) -> None:
    """A lazy import may come hours after the fingerprint, so its file is read again."""
    for name in code.modules:
        if name in sys.modules and name not in _imported:
            _imported[name] = None
            if source := read_source(name):
                _imported[name] = source.digest


def _mismatch(job: KeyedTrial, here: CodeFingerprint) -> FailedTrial | None:
    differences = [
        f"{name} differs"
        for name, digest in job.code.modules.items()
        if _imported.get(name, here.modules.get(name)) != digest
    ] or [
        f"{name} is {here.libraries.get(name, 'absent')}, not {version}"
        for name, version in job.code.libraries.items()
        if here.libraries.get(name) != version
    ]
    if not differences:
        return None
    cause = f"the worker's code is not the code this run began with ({'; '.join(differences)})"
    return FailedTrial(job.trial.label, cause, other_code=True)
