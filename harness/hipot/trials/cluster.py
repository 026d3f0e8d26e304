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
    """An `Executor` on the scheduler at `address`. Dask moves the trials of a worker that dies."""

    def __init__(self, address: str, jobs: int | None = None) -> None:
        self.slots = jobs or _TRIALS_AT_ONCE
        self._address = address
        self._closed = False
        self._last_staffed = time.monotonic()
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

    def compute(self, job: KeyedTrial) -> bytes | FailedTrial:
        try:
            # A key of its own: the cache is ours, and Dask would remember a refusal too.
            key = f"trial-{uuid.uuid4().hex}"
            future = self._client.submit(pickle.loads, pickle.dumps(_Errand(job)), key=key)
            outcome = self._wait(future)
        except distributed.KilledWorker:
            return FailedTrial(job.trial.label, "every Dask worker that it was sent to died")
        except RunError:
            raise
        except Exception as error:  # A task's own errors are returned, so this one is Dask's.
            raise self._broken(error) from error
        if isinstance(outcome, FailedTrial) and outcome.other_code:
            raise RunError(
                f"The cluster at {self._address} was refused: {outcome.cause}. "
                "Install the same hipot and libraries on every machine."
            )
        return outcome

    def close(self) -> None:
        self._closed = True
        self._client.close()

    def _wait(self, future: distributed.Future) -> bytes | FailedTrial:
        while not self._closed:
            try:
                outcome: bytes | FailedTrial = future.result(timeout=2)
            except TimeoutError:
                self._check_staff()
            else:
                return outcome
        raise RunError("The run was stopped.")

    def _check_staff(self) -> None:
        if self._client.status != "running":
            raise ConnectionError
        if time.monotonic() - self._last_staffed < SECONDS_WITHOUT_WORKERS / 10:
            return
        if self._client.nthreads():
            self._last_staffed = time.monotonic()
        elif time.monotonic() - self._last_staffed > SECONDS_WITHOUT_WORKERS:
            raise RunError(
                f"The Dask scheduler at {self._address} has had no workers for "
                f"{SECONDS_WITHOUT_WORKERS:g} s. Start some with `dask worker {self._address}`."
            )

    def _broken(self, error: Exception) -> RunError:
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
    distributed.comm.get_address_host_port(address)
    return address


@dataclass(frozen=True)
class _Errand:
    """Unpickles to the outcome of its job.

    Dask then carries only bytes. The scheduler needs no hipot, and a worker without it reports
    an ordinary error, where a task that it cannot unpickle would bring it down.
    """

    job: KeyedTrial

    def __reduce__(self) -> tuple[object, tuple[KeyedTrial]]:
        return _compute_on_worker, (self.job,)


_hosted: dict[str, LocalExecutor] = {}
_hosting = threading.Lock()


def _compute_on_worker(job: KeyedTrial) -> bytes | FailedTrial:
    """Each thread of a Dask worker drives a process like the local ones.

    Keras has one backend and one random state per process, so trials cannot share Dask's.
    """
    if job.trial.keras and find_spec(job.backend) is None:
        raise RunError(
            f"The Dask worker at {distributed.get_worker().address} lacks the {job.backend} "
            "backend. Install it there, or choose another with --backend."
        )
    with _hosting:
        if job.backend not in _hosted:
            _hosted[job.backend] = LocalExecutor(job.backend, renew=True)
    return _hosted[job.backend].compute(job)
