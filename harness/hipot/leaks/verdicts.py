"""What `hipot leaks` finds, as data. `presentation` puts it into words.

A `LeakVerdict` has one reason: a `Proof` if the script leaks or is clean, and an `Obstacle` if the
test is inconclusive. Rows are numbered here as the user counts them in the file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from hipot.errors import Status

LeakKind = Literal[
    "decomposition", "scaler", "shuffled-split", "filling", "test-choice", "test-rows", "target"
]
TrainingEffort = Literal["skipped", "short", "full"]
"""How much slow models are trained: not at all, for a few epochs or trees, or in full."""
Confinement = Literal["namespaces", "landlock"]
"""The ways in which Linux can keep a script from changing the user's files."""

_STATUS = {"clean": Status.DONE, "leaks": Status.FAILED, "inconclusive": Status.UNDECIDED}


@dataclass(frozen=True)
class Raised:
    """The script raised an exception. `place` is a file's name and a line, or is empty."""

    error_type: str
    place: str
    message: str


@dataclass(frozen=True)
class Died:
    """The script's process ended with no record. `account` says how, and is only ever shown."""

    account: str


@dataclass(frozen=True)
class TimedOut:
    """The script's run did not end within the time limit."""

    seconds: float


ScriptFailure = Raised | Died | TimedOut


@dataclass(frozen=True)
class ForecastsMoved:
    """A change of the data from `first_row` on moved more forecasts than it may."""

    change: str
    first_row: int
    moved: int
    allowed: int
    forecasts: int


@dataclass(frozen=True)
class ChoiceMoved:
    """A change of the test rows made the script keep another of its rival models in `variable`."""

    change: str
    first_row: int
    variable: str


@dataclass(frozen=True)
class ForecastsStayed:
    """No change of the data, from `first_row` or a later row on, moved an earlier forecast."""

    changes: int
    first_row: int
    forecasts: int


@dataclass(frozen=True)
class OnlyPastTheEnd:
    """Every forecast is of a time after the data, and so may use all of it."""


@dataclass(frozen=True)
class ScriptStopped:
    """The script did not run to its end, on the user's data or else `on_changed_data`."""

    failure: ScriptFailure
    misses_a_file: bool
    on_changed_data: bool
    last_lines: Sequence[str]


@dataclass(frozen=True)
class NothingWatched:
    """The variable or file that `--watch` names has no numbers. The script's `arrays` might."""

    name: str
    arrays: Sequence[str]


@dataclass(frozen=True)
class NoForecasts:
    """The script predicted nothing, or only the rows that it had fitted."""

    predicted_fitted_rows: bool
    arrays: Sequence[str]


@dataclass(frozen=True)
class DataNotReached:
    """No change of the data reached a forecast."""

    other_files: frozenset[Path]


@dataclass(frozen=True)
class InputsFromElsewhere:
    """Changes of the data reached the training, but no input of a forecast."""

    other_files: frozenset[Path]


@dataclass(frozen=True)
class PossibleCache:
    """Files that the script reads may hold a leak from an earlier run.

    They are `untried` if the script was not seen to run without them, `not-remade` if it may write
    them but did not make them afresh, and `differs` if fresh ones give other forecasts.
    """

    doubt: Literal["untried", "not-remade", "differs"]
    files: frozenset[Path]


@dataclass(frozen=True)
class NumberUnchanged:
    """A cell that may hold a measurement could not be changed, so a leak from it would not show."""

    column: str
    row: int
    text: str


@dataclass(frozen=True)
class CodeSkipped:
    """Magics or shell commands with code in them were not run, so a leak there would not show."""

    commands: Sequence[str]


class Incomparable(Enum):
    """Why the forecasts of two runs cannot be compared."""

    RUNS_DIFFER = auto()
    ROW_COUNT_CHANGES = auto()
    ROWS_NOT_FOUND = auto()


Proof = ForecastsMoved | ChoiceMoved | ForecastsStayed | OnlyPastTheEnd
"""The reason for a verdict of `leaks` or `clean`."""
Obstacle = (
    ScriptStopped
    | NothingWatched
    | NoForecasts
    | DataNotReached
    | InputsFromElsewhere
    | PossibleCache
    | NumberUnchanged
    | CodeSkipped
    | Incomparable
)
"""The reason for an inconclusive verdict."""


class Obstructed(Exception):
    """Raised to end the test of a script as inconclusive, for the reason in `obstacle`."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle)
        self.obstacle = obstacle


@dataclass(frozen=True)
class SameRowInputs:
    """The forecasts of the `target` column use other columns of the row that they forecast."""

    target: str


@dataclass(frozen=True)
class CachesHidden:
    """The script makes these files afresh when they are missing, so no run was given them."""

    files: frozenset[Path]


@dataclass(frozen=True)
class FilesUnchanged:
    """The script reads these files beside the data, and no run changed or hid them."""

    files: frozenset[Path]


@dataclass(frozen=True)
class CommandsSkipped:
    """A notebook has shell commands, or cells in another language, which were not run."""

    commands: Sequence[str]


class BlindSpot(Enum):
    """A kind of leak that the test of this script would have missed."""

    TRUTH_NOT_FOUND = auto()
    CHANGED_WITHIN_RANGE = auto()


Caveat = SameRowInputs | CachesHidden | FilesUnchanged | CommandsSkipped | BlindSpot
"""A note on what a verdict does not cover."""


@dataclass(frozen=True)
class LeakCause:
    """The kind of a leak, with the line of the script at which it begins if that was found."""

    kind: LeakKind
    file: str | None = None
    cell: int | None = None
    line: int | None = None
    code: str = ""


@dataclass(frozen=True)
class LeakVerdict:
    """Whether a script looks ahead, and why we say so."""

    reason: Proof | Obstacle
    causes: Sequence[LeakCause] = ()
    shift: float | None = None
    """The largest move of a forecast that had to stay, in standard deviations of its target."""
    training: TrainingEffort = "full"
    caveats: Sequence[Caveat] = ()

    @property
    def word(self) -> Literal["leaks", "clean", "inconclusive"]:
        """The verdict in one word, which follows from the type of its reason."""
        if isinstance(self.reason, ForecastsMoved | ChoiceMoved):
            return "leaks"
        is_clean = isinstance(self.reason, ForecastsStayed | OnlyPastTheEnd)
        return "clean" if is_clean else "inconclusive"

    @property
    def size(self) -> Literal["negligible", "small", "large"] | None:
        """How much the leak moves forecasts: by under 0.001 standard deviations, 0.1, or more."""
        if self.shift is None:
            return None
        if self.shift < 1e-3:
            return "negligible"
        return "small" if self.shift < 0.1 else "large"

    @property
    def status(self) -> Status:
        """The command's exit status: 0 if clean, 1 for a leak, and 3 if inconclusive."""
        return _STATUS[self.word]


@dataclass(frozen=True)
class LeakResult:
    """The verdict on a script, with how the script was run to reach it."""

    verdict: LeakVerdict
    script: Path
    data: Path
    changed_columns: Sequence[str]
    runs: int
    confinement: Confinement | None
    """What kept the script from changing the user's files. It is None with `--unconfined`."""
