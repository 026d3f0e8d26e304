"""Runs one competitor's trials on processes of its own, and never from the cache.

No key could cover all that someone else's code may read. And on a shared worker, that code could
change a library's settings under the paper's own networks.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from hipot.grading.options import Options
from hipot.trials.cache import Job, keyed, unpack
from hipot.trials.executors import Processes
from hipot.trials.progress import Meter
from hipot.trials.trial import Arrays, Trial


class OwnWorkers:
    """A `Runner`. `failures` holds the label of the first trial that failed of each cause."""

    def __init__(self, options: Options) -> None:
        self.failures: dict[str, str] = {}
        self._backend = options.backend
        self._processes = Processes(options.backend, options.jobs)
        self._threads = ThreadPoolExecutor(self._processes.slots)
        self._meter = Meter(visible=options.progress)

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        for trial in trials:
            self._meter.expect(trial.cost)
        outputs: list[Arrays | None] = []
        outcomes = self._threads.map(self._compute, keyed(trials, self._backend))
        for trial, outcome in zip(trials, outcomes, strict=True):
            if isinstance(outcome, str):
                self.failures.setdefault(outcome, trial.label)
            outputs.append(None if isinstance(outcome, str) else outcome)
        return outputs

    def _compute(self, job: Job) -> Arrays | str:
        outcome = self._processes.compute(job)
        self._meter.advance(job.trial.cost)
        if not isinstance(outcome, bytes):
            return outcome.cause
        output = unpack(outcome)
        return str(output["error"]) if "error" in output else output

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._meter.close()
        self._processes.close()
