"""Runs trials that call someone else's model on hosts of their own, and never from the cache.

No key could cover all that such code may read. And on a shared worker, it could change a library's
settings under the paper's own networks.
"""

import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from hipot.errors import InputError
from hipot.trials.executors import default_jobs, worker_environment
from hipot.trials.host import Failure, Host
from hipot.trials.progress import Meter
from hipot.trials.trial import Arrays, Trial


class OwnWorkers:
    """A `Runner`. `failures` holds the label of the first trial that failed of each cause.

    `backend` is only Keras's default there: the code may import TensorFlow, JAX or PyTorch.
    """

    def __init__(self, backend: str, jobs: int | None, *, progress: bool) -> None:
        self.failures: dict[str, str] = {}
        self._environment = worker_environment(backend)
        self._hosts: list[Host] = []
        self._idle: queue.LifoQueue[Host] = queue.LifoQueue()
        self._threads = ThreadPoolExecutor(jobs or default_jobs())
        self._meter = Meter(visible=progress)

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        for trial in trials:
            self._meter.expect(trial.cost)
        outcomes = list(self._threads.map(self._compute, trials))
        for trial, outcome in zip(trials, outcomes, strict=True):
            if isinstance(outcome, str):
                self.failures.setdefault(outcome, trial.label)
        return [None if isinstance(outcome, str) else outcome for outcome in outcomes]

    def _compute(self, trial: Trial) -> Arrays | str:
        try:
            host = self._idle.get_nowait()
        except queue.Empty:
            self._hosts.append(host := Host(self._environment))
        try:
            return dict(host.call(trial.task, trial.settings, trial.arrays))
        except Failure as failure:
            return f"it {failure.text}"
        except InputError as refusal:
            return str(refusal)
        finally:
            self._idle.put(host)
            self._meter.advance(trial.cost)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._meter.close()
        for host in self._hosts:
            host.close()
