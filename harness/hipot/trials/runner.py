"""Runs trials for any number of threads: from the cache if it can, else once, on a worker."""

import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hipot.errors import InputError, RunError, suggestion
from hipot.files import cache_folder
from hipot.trials.cache import BACKENDS, Cache, KeyedTrial, keyed, pack, unpack
from hipot.trials.trial import Arrays, FailedTrial, Trial

if TYPE_CHECKING:
    from hipot.trials.workers import Executor, ProgressMeter


class CachingRunner:
    """The `Runner` that `open_runner` gives. Trials start in the order in which they came."""

    def __init__(
        self, *, jobs: int | None, backend: str, executor: "Executor | None", progress: bool
    ) -> None:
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
        self._unstored: dict[str, Future[bytes | None]] = {}
        """The trials that are waiting, running or failed."""
        self._closed = False
        self._executor = executor
        self._queue: ThreadPoolExecutor | None = None
        self._meter: ProgressMeter

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        """The outputs in order. A trial that failed gives None, and is listed in `failures`."""
        started = [self._start(job) for job in keyed(trials, self._backend)]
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

    def _start(self, job: KeyedTrial) -> Arrays | Future[bytes | None]:
        outputs = self._cache.load(job.key)
        with self._lock:
            if self._closed:
                raise self._stopped()
            if outputs is not None:
                self.cached += 1
                return outputs
            if job.key not in self._unstored:
                queue = self._queue or self._open_queue()
                self._meter.expect(job.trial.cost)
                self._unstored[job.key] = queue.submit(self._compute, job)
            return self._unstored[job.key]

    def _open_queue(self) -> ThreadPoolExecutor:
        """A run that is all cached never comes here, and so imports none of this."""
        from hipot.trials.workers import LocalExecutor, ProgressMeter

        self._executor = self._executor or LocalExecutor(self._backend, self._jobs)
        self._meter = ProgressMeter(visible=self._progress)
        self._queue = ThreadPoolExecutor(self._executor.slots, "trial")
        return self._queue

    def _compute(self, job: KeyedTrial) -> bytes | None:
        try:
            entry = self._obtain(job)
        except RunError as error:
            with self._lock:
                if not self._closed:
                    self.fatal = self.fatal or error
            self.close()
            raise
        if entry is not None:
            with self._lock:
                del self._unstored[job.key]
        self._meter.advance(job.trial.cost)
        return entry

    def _obtain(self, job: KeyedTrial) -> bytes | None:
        # Another run on the same cache may have got there while this trial was waiting.
        if (outputs := self._cache.load(job.key)) is not None:
            with self._lock:
                self.cached += 1
            return pack(outputs)
        assert self._executor is not None
        outcome = self._executor.compute(job)
        if isinstance(outcome, FailedTrial):
            self.failures.append(outcome)
            return None
        self._cache.store(job.key, outcome)
        with self._lock:
            self.computed += 1
        return outcome

    def _wait(self, future: Future[bytes | None]) -> Arrays | None:
        try:
            entry = future.result()
        except (CancelledError, RuntimeError):
            if self._closed:
                raise self._stopped() from None
            raise
        return None if entry is None else unpack(entry)

    def _stopped(self) -> RunError:
        return RunError(str(self.fatal or "The run was stopped."))


@contextmanager
def open_runner(
    *,
    jobs: int | None = None,
    backend: str = "numba",
    scheduler: str | None = None,
    progress: bool = True,
) -> Iterator[CachingRunner]:
    """A runner on `jobs` local processes (one per core by default), or on a Dask cluster.

    Leaving the block, by Ctrl-C or otherwise, stops the workers.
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
    if find_spec(module) is None:
        raise InputError(f'{need}. Install it, from hipot\'s folder: pip install ".[{extra}]"')
