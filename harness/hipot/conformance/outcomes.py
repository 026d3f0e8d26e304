"""How graded code did on each property, as data. `presentation.py` puts it into words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from hipot.errors import Status
from hipot.reasons import PropertyFault
from hipot.trials.host import FailureCause
from oilpaper.lookahead import LookAhead


@dataclass(frozen=True, kw_only=True)
class PropertyOutcome:
    """How the code did on one property."""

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
    """The snippet's input could not be made smaller, as opposed to time running out."""
    allowance: Literal["single-precision", "fraction"] | None = None
    """What was not held against the code."""

    @property
    def passed(self) -> bool:
        return self.fault is None

    @property
    def undecided(self) -> bool:
        """Whether it did not pass, although no failure was shown."""
        return not (self.passed or self.cause)


@dataclass(frozen=True, kw_only=True)
class CodeGrade:
    """The result of `hipot grade INTERFACE`."""

    interface: str
    target: str
    properties: Sequence[PropertyOutcome]
    overrides: Mapping[str, float] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return all(outcome.passed for outcome in self.properties)

    @property
    def status(self) -> Status:
        if any(outcome.cause for outcome in self.properties):
            return Status.FAILED
        return Status.DONE if self.passed else Status.UNDECIDED


@dataclass(frozen=True, kw_only=True)
class LibraryGrade:
    """One library on one interface. Without a version it is not installed, and has no grade."""

    library: str
    version: str | None
    interface: str
    grade: CodeGrade | None = None
    past_crashes: Mapping[str, bool | None] = field(default_factory=dict)
    """For each property on which it crashed, whether that holds on the other inputs."""
