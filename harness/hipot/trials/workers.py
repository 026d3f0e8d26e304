"""Worker processes on this machine, each a `Host` that computes one trial at a time.

`WorkerPool` starts, lends and ends the processes. Our own trials reach it through `LocalExecutor`,
and are cached. Trials that call someone else's model reach it through `UncachedRunner`. Cores and
free memory decide how many workers there are, and a `ProgressMeter` shows how far they have got.
"""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from time import monotonic
from typing import Protocol

import psutil
from joblib import cpu_count
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from hipot.errors import InputError, RunError
from hipot.trials import worker_process
from hipot.trials.cache import KeyedTrial
from hipot.trials.host import CallFailedError, Host, ProcessEndedError
from hipot.trials.trial import Arrays, FailedTrial, Trial

# For control groups of version 2 and 1: the folder, the limit, the use, and the part of that use
# which is only a cache of files.
_LAYOUTS = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def _control_groups(root: Path) -> set[str]:
    """Return this process's Linux control groups and all above them, as any may limit memory.

    On other systems there is only the root group, whose files do not exist.
    """
    paths = [PurePosixPath("/")]
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
        paths += [PurePosixPath(line.split(":", 2)[-1]) for line in lines]
    return {str(group).lstrip("/") for path in paths for group in (path, *path.parents)}


def available_bytes(root: Path = Path("/")) -> int:
    """Return the machine's free memory, or what its container has left if that is less."""
    room = [int(psutil.virtual_memory().available)]
    for group in _control_groups(root):
        for controller, limit, used, cached in _LAYOUTS:
            folder = root / "sys/fs/cgroup" / controller / group
            with suppress(OSError, ValueError):  # There is no such group, or its limit is "max".
                room.append(int((folder / limit).read_text()))
                room[-1] -= int((folder / used).read_text())
                words = (folder / "memory.stat").read_text().split()
                room[-1] += int(words[words.index(cached) + 1])
    return min(room)


_SECONDS_BETWEEN_LINES = 30.0


def _duration(seconds: float) -> str:
    """Write a length of time roughly, as in `45 s`, `12 min` or `2.5 h`."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class ProgressMeter:
    """Shows the trials done and the time left, on standard error.

    It is a bar on a terminal, and otherwise a line now and then. It is silent until a trial needs
    computing.
    """

    def __init__(self, *, visible: bool) -> None:
        """Set up a meter with no trials yet. Unless `visible`, it never prints."""
        # The bar needs the escape codes that the command line strips from `sys.stderr`.
        stream = sys.__stderr__ if sys.stderr.isatty() else sys.stderr
        self._console = Console(file=stream, quiet=not visible, highlight=False)
        self._bar = Progress(
            BarColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=2,
            disable=not self._console.is_interactive,
        )
        self._task = self._bar.add_task("")
        self._lock = threading.Lock()
        self._trials = self._done = 0
        self._cost = self._cost_done = 0.0
        self._began = self._last_line = 0.0

    def expect(self, cost: float) -> None:
        """Add one trial of this estimated cost to the work to be done."""
        with self._lock:
            if not self._trials:
                self._began = self._last_line = monotonic()
                self._bar.start()
            self._trials += 1
            self._cost += cost
            self._show()

    def advance(self, cost: float) -> None:
        """Count one trial of this estimated cost as finished."""
        with self._lock:
            self._done += 1
            self._cost_done += cost
            self._show()

    def close(self) -> None:
        """Remove the progress bar from the terminal."""
        if not self._bar.disable:  # Rich would print an empty line.
            self._bar.stop()

    def _show(self) -> None:
        """Update the bar with the count and the time left, or print them if a line is due."""
        now = monotonic()
        text = f"{self._done} of {self._trials} trials done"
        if self._cost_done and self._done < self._trials:
            left = (now - self._began) * (self._cost - self._cost_done) / self._cost_done
            text += f", about {_duration(left)} left"
        self._bar.update(self._task, description=text, completed=self._cost_done, total=self._cost)
        if self._bar.disable and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self._console.print(text)


_GROWTH_BEFORE_RESTART_BYTES = 2e9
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

    def compute(self, keyed_trial: KeyedTrial) -> bytes | FailedTrial:
        """Compute one trial, and return its packed outputs or why it failed.

        A `RunError` means that no other trial can be computed either.
        """
        ...

    def close(self) -> None:
        """Abandon whatever is running, and release the threads that wait for it."""
        ...


def _environment(backend: str) -> dict[str, str]:
    """Return the variables that hold a worker to one thread and to this backend."""
    gpu_on_demand = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    return {
        **{name: os.environ.get(name, value) for name, value in gpu_on_demand.items()},
        **dict.fromkeys(_THREAD_COUNTS, "1"),
        "OILPAPER_BACKEND": backend,
        "KERAS_BACKEND": "jax" if backend == "jax" else "tensorflow",
        "PYTHONWARNINGS": "ignore",
    }


def _default_jobs() -> int:
    """Return how many workers to start: one for each usable core, as far as free memory goes."""
    affordable = available_bytes() // _BYTES_PER_WORKER
    return max(1, int(min(cpu_count(), affordable)))


class WorkerPool:
    """Worker processes that start when first needed and then stay, to reuse compiled models.

    Each new worker first calls `prepare`, which is named as `module:function`.
    """

    def __init__(self, backend: str, prepare: str, *, write_bytecode: bool) -> None:
        """Set up an empty pool, whose workers will each use one thread and this backend."""
        self._environment = _environment(backend)
        self._prepare, self._write_bytecode = prepare, write_bytecode
        self._lock = threading.Lock()
        self._hosts: list[Host] = []
        self._idle: list[Host] = []
        self._closed = False

    @contextmanager
    def borrow(self, *, fresh: bool = False) -> Iterator[Host]:
        """Lend an idle worker, or a new one if none is idle or `fresh` is set.

        After the block it returns to the pool, unless it has ended.
        """
        with self._lock:
            if self._closed:
                raise RunError("The run was stopped.")
            fresh = fresh or not self._idle
            host = self._start() if fresh else self._idle.pop()
        if fresh:
            host.call_without_restart(self._prepare)
        try:
            yield host
        finally:
            if host.running:
                self._idle.append(host)

    def _start(self) -> Host:
        """Start one more worker process, and remember it so that closing the pool ends it."""
        try:
            host = Host(self._environment, write_bytecode=self._write_bytecode)
        except InputError as error:  # The user did not choose this Python.
            raise RunError(f"A worker process could not start. {error}") from error
        self._hosts.append(host)
        return host

    def close(self) -> None:
        """End every worker at once. The calls that wait for one fail."""
        with self._lock:
            self._closed = True
        for host in self._hosts:
            host.close()


class LocalExecutor:
    """An `Executor` on this machine's workers.

    With `renew`, a worker found to hold other code is replaced by one that reads the disk again.
    That suits a Dask worker, which outlives runs. Within one run, the old code is the right code.
    """

    def __init__(self, backend: str, jobs: int | None = None, *, renew: bool = False) -> None:
        """Set up for `jobs` workers, by default one for each core. None is started yet."""
        self.slots = jobs or _default_jobs()
        self._renew = renew
        self._bytes_after_first_trial: dict[Host, int] = {}
        # Without bytecode, each worker might have to compile all of TensorFlow again.
        self._pool = WorkerPool(backend, f"{worker_process.__name__}:prepare", write_bytecode=True)

    def compute(self, keyed_trial: KeyedTrial) -> bytes | FailedTrial:
        """Return a trial's packed outputs or its failure, trying a new worker if the first dies."""
        # A worker may be killed from outside, even while idle, so one death proves nothing.
        with suppress(CallFailedError):
            if not self._needs_renewal(outcome := self._attempt(keyed_trial, fresh=False)):
                return outcome
        try:
            return self._attempt(keyed_trial, fresh=True)
        except ProcessEndedError as death:
            cause = "its worker died twice: it crashed, or ran out of memory"
            return FailedTrial(keyed_trial.trial.label, cause, last_output=death.last_output)
        except CallFailedError as failure:
            return FailedTrial(keyed_trial.trial.label, f"its worker {failure.text}")

    def _attempt(self, keyed_trial: KeyedTrial, *, fresh: bool) -> bytes | FailedTrial:
        """Compute a trial once on a worker, and retire that worker if it is stale or bloated."""
        with self._pool.borrow(fresh=fresh) as host:
            perform = f"{worker_process.__name__}:perform"
            outcome: bytes | FailedTrial = host.call_without_restart(perform, keyed_trial)
            if self._needs_renewal(outcome) or self._has_grown_too_much(host):
                host.close()
        return outcome

    def _has_grown_too_much(self, host: Host) -> bool:
        """Tell whether a worker has gained too much memory, as one does that builds many models."""
        resident: int = host.call_without_restart(f"{worker_process.__name__}:resident_bytes")
        growth = resident - self._bytes_after_first_trial.setdefault(host, resident)
        return growth > _GROWTH_BEFORE_RESTART_BYTES

    def _needs_renewal(self, outcome: bytes | FailedTrial) -> bool:
        """Tell whether a trial failed on outdated code, and such workers are to be replaced."""
        return self._renew and isinstance(outcome, FailedTrial) and outcome.other_code

    def close(self) -> None:
        """End every worker process at once."""
        self._pool.close()


class UncachedRunner:
    """A `TrialRunner` for trials that call someone else's model, on workers of their own.

    No cache key could cover all that such code may read. And on a shared worker, it could change a
    library's settings under the paper's own networks. The `backend` is only Keras's default
    there: the code may import TensorFlow, JAX or PyTorch.
    """

    def __init__(self, backend: str, prepare: str, jobs: int | None, *, progress: bool) -> None:
        """Set up for `jobs` workers, each of which will first call the function `prepare`."""
        self.failures: list[FailedTrial] = []
        """For each cause, the first trial that failed of it."""
        self._pool = WorkerPool(backend, prepare, write_bytecode=False)
        self._threads = ThreadPoolExecutor(jobs or _default_jobs())
        self._meter = ProgressMeter(visible=progress)

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        """Compute the trials in parallel, and return their outputs, or None for one that failed."""
        for trial in trials:
            self._meter.expect(trial.cost)
        outcomes = list(self._threads.map(self._compute, trials))
        for outcome in outcomes:
            known_causes = [failure.cause for failure in self.failures]
            if isinstance(outcome, FailedTrial) and outcome.cause not in known_causes:
                self.failures.append(outcome)
        return [None if isinstance(outcome, FailedTrial) else outcome for outcome in outcomes]

    def _compute(self, trial: Trial) -> Arrays | FailedTrial:
        """Call one trial's function on a worker, and return its outputs or why it failed."""
        try:
            with self._pool.borrow() as host:
                return dict(host.call_without_restart(trial.function, trial.settings, trial.arrays))
        except ProcessEndedError as death:
            return FailedTrial(trial.label, f"it {death.text}", last_output=death.last_output)
        except CallFailedError as failure:
            return FailedTrial(trial.label, f"it {failure.text}")
        except InputError as refusal:
            return FailedTrial(trial.label, str(refusal))
        finally:
            self._meter.advance(trial.cost)

    def close(self) -> None:
        """Drop the trials that wait, remove the progress bar and end every worker."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._meter.close()
        self._pool.close()
