"""The runner of `hipot run`: it answers a trial from the cache, or else has it computed once.

Any number of threads may hand it trials. An `Executor` computes them, on this machine or on a
cluster, and none is started while every trial is in the cache.
"""

import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hipot.errors import InputError, RunError, suggestion
from hipot.files import cache_folder
from hipot.trials.cache import BACKENDS, Cache, KeyedTrial, pack, unpack, with_cache_keys
from hipot.trials.trial import Arrays, FailedTrial, Trial

if TYPE_CHECKING:
    from hipot.trials.workers import Executor, ProgressMeter


class CachingRunner:
    """The `TrialRunner` that `open_runner` gives. Trials start in the order in which they came."""

    def __init__(
        self, *, jobs: int | None, backend: str, executor: "Executor | None", progress: bool
    ) -> None:
        """Make a runner. Without an `executor`, up to `jobs` local workers start when needed."""
        self.failures: list[FailedTrial] = []
        self.computed = 0
        """Trials that a worker finished."""
        self.cached = 0
        """Trials answered without a worker."""
        self.fatal: RunError | None = None
        """What stopped the whole run, if anything did."""
        self._jobs, self._backend, self._progress = jobs, backend, progress
        self._cache = Cache(cache_folder())
        self._lock = threading.RLock()
        self._pending: dict[str, Future[bytes | None]] = {}
        """The trials that are waiting, running or failed."""
        self._closed = False
        self._executor = executor
        self._queue: ThreadPoolExecutor | None = None
        self._meter: ProgressMeter

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        """Return each trial's outputs in order, from the cache or else from a worker.

        A trial that failed gives None, and is listed in `failures`.
        """
        started = [
            self._start(keyed_trial) for keyed_trial in with_cache_keys(trials, self._backend)
        ]
        return [self._wait(item) if isinstance(item, Future) else item for item in started]

    def close(self) -> None:
        """Stop every worker at once. What has been stored stays stored."""
        with self._lock:
            if self._closed:
                return
            self._closed = True
        if self._queue:
            self._queue.shutdown(wait=False, cancel_futures=True)
            self._meter.close()
        if self._executor:
            self._executor.close()

    def _start(self, keyed_trial: KeyedTrial) -> Arrays | Future[bytes | None]:
        """Return a trial's cached outputs, or else a future for them, queuing it at most once."""
        outputs = self._cache.load(keyed_trial.key)
        with self._lock:
            if self._closed:
                raise self._stopped()
            if outputs is not None:
                self.cached += 1
                return outputs
            if keyed_trial.key not in self._pending:
                queue = self._queue or self._open_queue()
                self._meter.expect(keyed_trial.trial.cost)
                self._pending[keyed_trial.key] = queue.submit(self._compute, keyed_trial)
            return self._pending[keyed_trial.key]

    def _open_queue(self) -> ThreadPoolExecutor:
        """Set up the executor, the progress meter and the threads that feed trials to workers.

        A run that is all cached never comes here, and so imports none of this.
        """
        from hipot.trials.workers import LocalExecutor, ProgressMeter

        self._executor = self._executor or LocalExecutor(self._backend, self._jobs)
        self._meter = ProgressMeter(visible=self._progress)
        self._queue = ThreadPoolExecutor(self._executor.slots, "trial")
        return self._queue

    def _compute(self, keyed_trial: KeyedTrial) -> bytes | None:
        """See one queued trial through, and return its packed outputs, or None if it failed.

        It advances the progress meter. A `RunError`, such as a full disk, stops the whole run.
        """
        try:
            entry = self._obtain(keyed_trial)
        except RunError as error:
            with self._lock:
                if not self._closed:
                    self.fatal = self.fatal or error
            self.close()
            raise
        if entry is not None:
            with self._lock:
                del self._pending[keyed_trial.key]
        self._meter.advance(keyed_trial.trial.cost)
        return entry

    def _obtain(self, keyed_trial: KeyedTrial) -> bytes | None:
        """Return a trial's packed outputs from the cache, or else compute and store them.

        If the trial fails, the failure is recorded and the result is None.
        """
        # Another run on the same cache may have got there while this trial was waiting.
        if (outputs := self._cache.load(keyed_trial.key)) is not None:
            with self._lock:
                self.cached += 1
            return pack(outputs)
        assert self._executor is not None
        outcome = self._executor.compute(keyed_trial)
        if isinstance(outcome, FailedTrial):
            self.failures.append(outcome)
            return None
        self._cache.store(keyed_trial.key, outcome)
        with self._lock:
            self.computed += 1
        return outcome

    def _wait(self, future: Future[bytes | None]) -> Arrays | None:
        """Wait for a queued trial, and return its unpacked outputs, or None if it failed."""
        try:
            entry = future.result()
        except (CancelledError, RuntimeError):
            if self._closed:
                raise self._stopped() from None
            raise
        return None if entry is None else unpack(entry)

    def _stopped(self) -> RunError:
        """Return the error to raise once the runner is closed, with the fatal cause if any."""
        return RunError(str(self.fatal or "The run was stopped."))


@contextmanager
def open_runner(
    *,
    jobs: int | None = None,
    backend: str = "numba",
    scheduler: str | None = None,
    progress: bool = True,
) -> Iterator[CachingRunner]:
    """Give a caching runner on `jobs` local processes, or on the Dask cluster at `scheduler`.

    By default there is one process per core. Networks train on `backend`, and `progress` shows the
    trials done on standard error. Leaving the block, by Ctrl-C or otherwise, stops the workers.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}, but must be at least 1.")
    if backend not in BACKENDS:
        raise InputError(f'There is no backend "{backend}".{suggestion(backend, BACKENDS)}')
    if backend == "jax":
        _require("jax", "--backend jax needs JAX", extra="jax")
    executor = None
    if scheduler is not None:
        _require("distributed", "--scheduler needs Dask", extra="cluster")
        from hipot.trials.cluster import Cluster

        executor = Cluster(scheduler, jobs)
    runner = CachingRunner(jobs=jobs, backend=backend, executor=executor, progress=progress)
    try:
        yield runner
    except KeyboardInterrupt:
        runner.close()
        if progress:
            print("Stopped. Finished trials are kept: run again to resume.", file=sys.stderr)
        raise
    finally:
        runner.close()
    if runner.fatal:
        raise runner.fatal


def _require(module: str, need: str, *, extra: str) -> None:
    """Raise an `InputError` that names the pip `extra` to install, if a module is missing."""
    if find_spec(module) is None:
        raise InputError(f'{need}. Install it, from hipot\'s folder: pip install ".[{extra}]"')
