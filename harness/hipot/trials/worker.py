"""What runs inside a worker process."""

import gc
import os
import pkgutil
import signal
import sys
import threading
import time
import traceback
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import psutil
from joblib.externals.loky import process_executor

from hipot.trials.cache import Job, pack
from hipot.trials.fingerprint import Code, code_of, read_source

_GROWTH_BEFORE_RESTART_BYTES = 2e9

_imported: dict[str, str | None] = {}
"""The digest of each of our modules at the time when a trial first imported it."""


@dataclass(frozen=True)
class Fault:
    """Why a trial has no outputs."""

    cause: str
    details: str = ""
    other_code: bool = False
    """The worker's code is not the code that the trial was keyed on."""


class _OneBackend(PathFinder):
    """Keras imports every backend it finds, at a cost of seconds and 400 MB. It finds one."""

    @classmethod
    def find_spec(cls, fullname: str, *place: Any, **target: Any) -> ModuleSpec | None:
        if fullname in ("tensorflow", "jax") and fullname != os.environ["KERAS_BACKEND"]:
            return None
        return super().find_spec(fullname, *place, **target)


def prepare(parent: int) -> None:
    """Make this process silent and lean, and leave Ctrl-C and its lifetime to its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # TensorFlow writes from C++ before it has read any of its logging settings.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    # loky takes growth of 300 MB for a leak, has no option for it, and would restart the worker
    # for importing Keras.
    process_executor._MAX_MEMORY_LEAK_SIZE = _GROWTH_BEFORE_RESTART_BYTES
    sys.meta_path[sys.meta_path.index(PathFinder)] = _OneBackend
    # Imports and tracing make millions of lasting objects, which need not be searched for cycles.
    gc.set_threshold(100_000)
    threading.Thread(target=_exit_with, args=(parent, os.getppid()), daemon=True).start()


def _exit_with(parent: int, launcher: int) -> None:
    # An orphan is adopted on POSIX, even while its parent is a zombie, but not on Windows.
    while os.getppid() == launcher and psutil.pid_exists(parent):
        time.sleep(0.5)
    os._exit(1)


def perform(job: Job) -> bytes | Fault:
    """The packed outputs of a trial, if the code that ran is the code it was keyed on."""
    trial = job.trial
    module = trial.task.partition(":")[0]
    try:
        here = code_of(module, job.backend if trial.keras else None)
        if fault := _mismatch(job.code, here):
            return fault
        try:
            task = pkgutil.resolve_name(trial.task)
            _note_imports(here)
            entry = pack(task(trial.settings, trial.arrays))
        finally:
            _note_imports(here)
        return _mismatch(job.code, here) or entry
    except (Exception, SystemExit) as error:
        message = next((line.strip() for line in str(error).splitlines() if line.strip()), "")
        cause = f"{type(error).__name__}: {message}".removesuffix(": ")
        return Fault(cause, traceback.format_exc())


def _note_imports(code: Code) -> None:
    """A lazy import may come hours after the fingerprint, so its file is read again."""
    for name in code.modules:
        if name in sys.modules and name not in _imported:
            _imported[name] = None
            if source := read_source(name):
                _imported[name] = source.digest


def _mismatch(wanted: Code, here: Code) -> Fault | None:
    differences = [
        f"{name} differs"
        for name, digest in wanted.modules.items()
        if _imported.get(name, here.modules.get(name)) != digest
    ] or [
        f"{name} is {here.libraries.get(name, 'absent')}, not {version}"
        for name, version in wanted.libraries.items()
        if here.libraries.get(name) != version
    ]
    if not differences:
        return None
    cause = f"the worker's code is not the code this run began with ({'; '.join(differences)})"
    return Fault(cause, other_code=True)
