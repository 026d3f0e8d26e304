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
    """One call of a pure function, `function(settings, arrays)`, which returns named arrays."""

    function: str
    """The function, as `module:function`, so that planning a trial need not import it."""
    label: str
    """For progress and error messages. It is not part of the cache key."""
    settings: Mapping[str, Any]
    """JSON values, the seed among them."""
    arrays: Arrays = field(default_factory=dict)
    keras: bool = False
    """Whether it trains a network, so that its result depends on the backend."""
    cost: float = 1.0
    """Rough seconds on one core, for the order of work and the time left."""


@dataclass(frozen=True)
class FailedTrial:
    """The label of a trial that gave no outputs, with the reason."""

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
    """Anything that computes trials. Several threads may call one runner at once."""

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        """Return each trial's outputs in order, or None for one that failed."""
        ...


class InlineRunner:
    """A runner that uses no worker and no cache, for work that costs less than starting one."""

    def run(self, trials: Sequence[Trial]) -> list[Arrays | None]:
        """Compute the trials in this process and return their outputs. Any error is raised."""
        return [resolve_name(trial.function)(trial.settings, trial.arrays) for trial in trials]


def derive_seed(master: int, *identity: str | int | float | None) -> int:
    """Return a 31-bit seed hashed from the master seed and the names of what is being seeded.

    For example, `derive_seed(0, "etth1", 3)` seeds the fourth repeat on that data set, whenever and
    wherever it runs.
    """
    digest = hashlib.sha256(json.dumps([master, *identity]).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
