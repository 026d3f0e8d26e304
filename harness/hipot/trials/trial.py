"""The unit of work: one pure function call that can be cached and sent to any worker."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Protocol

from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]
"""Named numeric or string arrays. Object arrays would need pickle and are refused."""


@dataclass(frozen=True)
class Trial:
    """The call `task(settings, arrays) -> Arrays`, which depends on nothing else."""

    task: str
    """`module:function` within hipot, named so that planning need not import it."""
    label: str
    """For progress and error messages. It is not part of the cache key."""
    settings: Mapping[str, Any]
    """JSON values, the seed among them."""
    arrays: Arrays = field(default_factory=dict)
    keras: bool = False
    """The result depends on the Keras backend."""
    cost: float = 1.0
    """Rough seconds on one core, for the order of work and the time left."""


@dataclass(frozen=True)
class FailedTrial:
    """Why a trial gave no outputs."""

    label: str
    cause: str
    """One line."""
    other_code: bool = False
    """The worker's code is not the code that the trial was keyed on."""
    last_output: str = ""
    """If its worker died, the last lines that the worker printed."""

    def __str__(self) -> str:
        if self.last_output:
            return f"{self.label}: {self.cause}. Its last output was: {self.last_output}"
        return f"{self.label}: {self.cause}"


class TrialRunner(Protocol):
    """Runs trials. Several threads may call one runner at once."""

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        """The outputs in order. A trial that failed gives None; the runner keeps its error."""
        ...


class InlineRunner:
    """A runner for work that costs less than starting a worker. Errors are raised, not kept."""

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        return [resolve_name(trial.task)(trial.settings, trial.arrays) for trial in trials]


def derive_seed(master: int, *identity: str | int | float | None) -> int:
    """A 31-bit seed that depends on who the trial is, never on when or where it runs."""
    digest = hashlib.sha256(json.dumps([master, *identity]).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
