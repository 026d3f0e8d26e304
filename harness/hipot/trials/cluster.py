"""Trials on a Dask cluster. Their data travels with them, and the cache stays with the client."""

import logging
import pickle
import threading
import time
import uuid
from dataclasses import dataclass
from importlib.util import find_spec

import distributed

from hipot.errors import InputError, RunError
from hipot.trials.cache import KeyedTrial
from hipot.trials.trial import FailedTrial
from hipot.trials.workers import LocalExecutor

CONNECT_SECONDS = 4.0
SECONDS_WITHOUT_WORKERS = 120.0
_TRIALS_AT_ONCE = 256


class Cluster:
    """An `Executor` on the Dask scheduler at `address`, with at most `jobs` trials there at once.

    Dask itself moves the trials of a worker that dies.
    """

    def __init__(self, address: str, jobs: int | None = None) -> None:
        """Connect to the scheduler, or raise an error that says why that is not possible."""
        self.slots = jobs or _TRIALS_AT_ONCE
        self._address = address
        self._closed = False
        self._workers_last_seen = time.monotonic()
        # Dask logs a traceback for each thing that is reported below in a sentence.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(
                _checked(address), timeout=CONNECT_SECONDS, set_as_default=False
            )
        except OSError as error:
            raise RunError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, "
                "or leave out --scheduler to run on this machine."
            ) from error
        except (ValueError, TypeError) as error:
            raise InputError(
                f'--scheduler takes an address such as tcp://HOST:8786, not "{address}": {error}.'
            ) from error

    def compute(self, keyed_trial: KeyedTrial) -> bytes | FailedTrial:
        """Send one trial to the cluster, and wait for its packed outputs or its failure.

        A `RunError` means that the cluster is unreachable, or has other code than this machine.
        """
        try:
            # A key of its own: the cache is ours, and Dask would remember a refusal too.
            key = f"trial-{uuid.uuid4().hex}"
            future = self._client.submit(
                pickle.loads, pickle.dumps(_ComputedOnUnpickling(keyed_trial)), key=key
            )
            outcome = self._wait(future)
        except distributed.KilledWorker:
            return FailedTrial(
                keyed_trial.trial.label, "every Dask worker that it was sent to died"
            )
        except RunError:
            raise
        except Exception as error:  # A trial's own errors are returned, so this one is Dask's.
            raise self._explained(error) from error
        if isinstance(outcome, FailedTrial) and outcome.other_code:
            raise RunError(
                f"The cluster at {self._address} was refused: {outcome.cause}. "
                "Install the same hipot and libraries on every machine."
            )
        return outcome

    def close(self) -> None:
        """Disconnect from the scheduler, which releases the threads that wait for a trial."""
        self._closed = True
        self._client.close()

    def _wait(self, future: distributed.Future) -> bytes | FailedTrial:
        """Return a submitted trial's outcome, checking every 2 s that the cluster can still give
        it.
        """
        while not self._closed:
            try:
                outcome: bytes | FailedTrial = future.result(timeout=2)
            except TimeoutError:
                self._check_for_workers()
            else:
                return outcome
        raise RunError("The run was stopped.")

    def _check_for_workers(self) -> None:
        """Raise an error if the connection is lost, or the scheduler has long had no workers."""
        if self._client.status != "running":
            raise ConnectionError
        if time.monotonic() - self._workers_last_seen < SECONDS_WITHOUT_WORKERS / 10:
            return
        if self._client.nthreads():
            self._workers_last_seen = time.monotonic()
        elif time.monotonic() - self._workers_last_seen > SECONDS_WITHOUT_WORKERS:
            raise RunError(
                f"The Dask scheduler at {self._address} has had no workers for "
                f"{SECONDS_WITHOUT_WORKERS:g} s. Start some with `dask worker {self._address}`."
            )

    def _explained(self, error: Exception) -> RunError:
        """Turn one of Dask's exceptions into an error that tells the user what to do."""
        if self._client.status != "running" or isinstance(error, OSError):
            return RunError(
                f"The connection to the Dask scheduler at {self._address} was lost. "
                "Finished trials are kept: run again to resume."
            )
        cause = str(error).partition("\n")[0]
        return RunError(
            f"The cluster at {self._address} cannot run trials ({type(error).__name__}: {cause}). "
            "Install the same hipot on every worker."
        )


def _checked(address: str) -> str:
    """Return a scheduler's address unchanged, or raise a `ValueError` if it is malformed."""
    distributed.comm.get_address_host_port(address)
    return address


@dataclass(frozen=True)
class _ComputedOnUnpickling:
    """A wrapper whose unpickling computes the trial, and gives the outcome in the wrapper's place.

    Dask then carries only bytes. The scheduler needs no hipot, and a worker without it reports an
    ordinary error, where a function that it cannot unpickle would bring it down.
    """

    keyed_trial: KeyedTrial

    def __reduce__(self) -> tuple[object, tuple[KeyedTrial]]:
        """Tell pickle to rebuild this object by computing its trial on the worker."""
        return _compute_on_worker, (self.keyed_trial,)


_executors_by_backend: dict[str, LocalExecutor] = {}
_executors_lock = threading.Lock()


def _compute_on_worker(keyed_trial: KeyedTrial) -> bytes | FailedTrial:
    """Compute a trial in a child process of this Dask worker, and return the outcome.

    Keras has one backend and one random state per process, so trials cannot share Dask's own.
    """
    if keyed_trial.trial.keras and find_spec(keyed_trial.backend) is None:
        raise RunError(
            f"The Dask worker at {distributed.get_worker().address} lacks the "
            f"{keyed_trial.backend} backend. Install it there, or choose another with --backend."
        )
    with _executors_lock:
        if keyed_trial.backend not in _executors_by_backend:
            _executors_by_backend[keyed_trial.backend] = LocalExecutor(
                keyed_trial.backend, renew=True
            )
    return _executors_by_backend[keyed_trial.backend].compute(keyed_trial)
