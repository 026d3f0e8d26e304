"""How graded code did on each property, as data that `presentation` puts into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hipot.errors import Status
from hipot.reasons import PropertyFault
from hipot.trials.host import FailureCause
from oilpaper.lookahead import LookAhead


@dataclass(frozen=True, kw_only=True)
class PropertyOutcome:
    """How the graded code did on one property."""

    id: str
    where: str = ""
    says: str
    examples: int
    fault: PropertyFault | LookAhead | None = None
    """What kept it from passing. A look-ahead test has then found a leak, or could not tell."""
    cause: FailureCause | None = None
    """The kind of failure, if one was shown."""
    snippet: str = ""
    """A Python program that repeats the failure."""
    smallest: bool = False
    """Whether the snippet's input was shrunk as far as it would go."""
    allowance: Literal["single-precision", "fraction"] | None = None
    """What was not held against the code."""

    @property
    def passed(self) -> bool:
        """Whether the property held on every input that was tried."""
        return self.fault is None

    @property
    def undecided(self) -> bool:
        """Whether it did not pass, although no failure was shown."""
        return not (self.passed or self.cause)


@dataclass(frozen=True, kw_only=True)
class CodeGrade:
    """How one function did on all the properties of an interface: the result of `hipot grade`."""

    interface: str
    target: str
    properties: Sequence[PropertyOutcome]
    overrides: Mapping[str, float] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        """Whether every property held."""
        return all(outcome.passed for outcome in self.properties)

    @property
    def status(self) -> Status:
        """The exit status: failed if any failure was shown, or else undecided unless all held."""
        if any(outcome.cause for outcome in self.properties):
            return Status.FAILED
        return Status.DONE if self.passed else Status.UNDECIDED


@dataclass(frozen=True, kw_only=True)
class LibraryGrade:
    """How one library did on one interface. If it is not installed, it has no version or grade."""

    library: str
    version: str | None
    interface: str
    grade: CodeGrade | None = None
    past_crashes: Mapping[str, bool | None] = field(default_factory=dict)
    """For each property on which it crashed, whether that holds on the other inputs."""
