"""Worker processes on this machine, one thread each."""

import os
import signal
import threading
import warnings
from contextlib import suppress
from typing import Protocol

from joblib.externals import loky

from hipot.errors import RunError
from hipot.trials import worker
from hipot.trials.cache import Job
from hipot.trials.memory import available_bytes
from hipot.trials.worker import Fault

_BYTES_PER_WORKER = 2 * 2**30
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "PJRT_NPROC",  # XLA's pools. With this no worker has to be pinned to a core.
)


class Executor(Protocol):
    """Somewhere to compute trials. Up to `slots` threads call `compute` at once."""

    slots: int

    def compute(self, job: Job) -> bytes | Fault:
        """Wait for one trial. A RunError means that no other trial can be computed either."""
        ...

    def close(self) -> None:
        """Abandon whatever is running, and release the threads that wait for it."""
        ...


def worker_environment(backend: str) -> dict[str, str]:
    """The variables that a worker starts with."""
    gpu_on_demand = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return {
        **{name: os.environ.get(name, value) for name, value in gpu_on_demand.items()},
        **dict.fromkeys(_THREAD_COUNTS, "1"),
        "OILPAPER_BACKEND": backend,
        "KERAS_BACKEND": "jax" if backend == "jax" else "tensorflow",
        "PYTHONWARNINGS": "ignore",
    }


def default_jobs() -> int:
    """One worker for each core that this process may use, as far as free memory goes."""
    affordable = available_bytes() // _BYTES_PER_WORKER
    return max(1, int(min(loky.cpu_count(), affordable)))


class Processes:
    """Workers start when first needed and then stay, so that compiled models are reused.

    Each is a pool of its own: a death then names its trial and disturbs no other.
    With `renew`, a worker found to hold other code is replaced by one that reads the disk again.
    That suits a host that outlives runs. Within one run, the old code is the right code.
    """

    def __init__(self, backend: str, jobs: int | None = None, *, renew: bool = False) -> None:
        self._renew = renew
        self.slots = jobs or default_jobs()
        self._environment = worker_environment(backend)
        self._lock = threading.Lock()
        self._pools: list[loky.ProcessPoolExecutor] = []
        self._idle: list[loky.ProcessPoolExecutor] = []
        self._closed = False
        # loky replaces a worker that has grown too large, and nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")

    def compute(self, job: Job) -> bytes | Fault:
        # A worker may be killed from outside, even while idle, so one death proves nothing.
        with suppress(loky.BrokenProcessPool):
            if not self._outdated(outcome := self._attempt(job)):
                return outcome
        try:
            return self._attempt(job, fresh=True)
        except loky.BrokenProcessPool as error:
            return Fault("its worker died twice: it crashed, or ran out of memory", str(error))

    def _attempt(self, job: Job, *, fresh: bool = False) -> bytes | Fault:
        with self._lock:
            if self._closed:
                raise RunError("The run was stopped.")
            try:
                pool = self._idle.pop() if self._idle and not fresh else self._new_pool()
                future = pool.submit(worker.perform, job)
            except OSError as error:
                raise RunError(f"Cannot start a worker process: {error.strerror}.") from error
        outcome: bytes | Fault = future.result()
        if self._outdated(outcome):
            pool.shutdown(kill_workers=True)
        else:
            with self._lock:
                self._idle.append(pool)
        return outcome

    def _outdated(self, outcome: bytes | Fault) -> bool:
        return self._renew and isinstance(outcome, Fault) and outcome.other_code

    def _new_pool(self) -> loky.ProcessPoolExecutor:
        pool = loky.ProcessPoolExecutor(
            1, initializer=worker.prepare, initargs=(os.getpid(),), env=self._environment
        )
        self._pools.append(pool)
        _shield_children_from_ctrl_c()
        return pool

    def close(self) -> None:
        with self._lock:
            self._closed = True
        while self._pools:
            self._pools.pop().shutdown(kill_workers=True)


def _shield_children_from_ctrl_c() -> None:
    """A worker that is still starting would print a traceback. It inherits this thread's mask."""
    if os.name == "posix":
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # Its first start clears the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
