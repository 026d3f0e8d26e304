"""What a forecast notices in its log and its plan, as data. `wording` makes the sentences.

An observation is one of three things. An `AlarmCause` says that the transformer has stopped
behaving as it did. A `Doubt` stands in the way of an all-clear. A `Remark` only informs.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto


@dataclass(frozen=True)
class OilRise:
    """The oil is hotter than its past explains, and than its load does if `allows_for_load`."""

    excess_k: float
    rate_k_per_hour: float
    allows_for_load: bool


@dataclass(frozen=True)
class ReadingJump:
    """The log ends on a reading that leapt up from the last one that is believed."""

    from_celsius: float
    to_celsius: float


@dataclass(frozen=True)
class WindingRise:
    """A winding stands further above the oil than it used to."""

    winding: str
    excess_k: float


AlarmCause = OilRise | ReadingJump | WindingRise


class LogDoubt(Enum):
    """A reason in the log to give no all-clear."""

    ALARM = auto()
    LAST_READING_NOT_BELIEVED = auto()
    READINGS_STOP_EARLY = auto()
    RECENT_RISE = auto()
    UNDER_TWO_DAYS = auto()
    LAST_LOAD_MISSING = auto()
    HOT_SPOT_NOT_KNOWN = auto()


class PlanDoubt(Enum):
    """A reason in the plan, or in the lack of one, to give no all-clear."""

    OVERLOAD_HAS_NO_PLAN = auto()
    ENDS_ON_OVERLOAD = auto()
    NO_CURRENT_OR_POWER = auto()
    COOLING_NOT_KNOWN = auto()
    OUTLASTS_FORECAST = auto()


class UnmodelledBecause(Enum):
    """Why the forecast cannot allow for the coming load."""

    BY_CHOSEN_MODEL = auto()
    TOO_FEW_DRIVERS = auto()
    LOAD_SHOWS_NO_EFFECT = auto()


@dataclass(frozen=True)
class UnmodelledLoad:
    """The forecast cannot allow for the plan or, with no plan, for an overload that stays."""

    cause: UnmodelledBecause
    is_planned: bool


@dataclass(frozen=True)
class UnknownWinding:
    """A winding has no believed last reading, or else never reads higher than the oil."""

    winding: str
    is_overdue: bool


@dataclass(frozen=True)
class UnreadPlan:
    """A column that is not read may hold the planned load, or a higher one than is read."""

    column: str


Doubt = LogDoubt | PlanDoubt | UnmodelledLoad | UnknownWinding | UnreadPlan


class RowFault(Enum):
    """What is wrong with a row of a log."""

    NO_TIME = auto()
    NO_TEMPERATURE = auto()
    OUT_OF_ORDER = auto()
    REPEATED_TIME = auto()
    RIVAL_TEMPERATURE = auto()
    NOT_NEAREST_TO_STEP = auto()
    IMPOSSIBLE_TEMPERATURE = auto()
    SUDDEN_JUMP = auto()


@dataclass(frozen=True)
class BetweenSteps:
    """A row's time is over a tenth of a step from the nearest step."""

    step_ms: int


@dataclass(frozen=True)
class ClockChange:
    """A row follows a change of the clocks, or `is_skipped`: it has a time that never was."""

    timezone: str
    is_skipped: bool


@dataclass(frozen=True)
class StuckSensor:
    """A row repeats a temperature that has not changed for over so many hours."""

    hours: float


RowProblem = RowFault | BetweenSteps | ClockChange | StuckSensor


@dataclass(frozen=True)
class FaultyRows:
    """Some rows share a problem. Their note says how many."""

    problem: RowProblem
    first_row: int


@dataclass(frozen=True)
class FileRemark:
    """What the reader of tables says of how it read the file. It is passed on as it is."""

    text: str


@dataclass(frozen=True)
class LikelyClockChanges:
    """A log with no time zone skips or repeats an hour on a night when clocks change."""

    first: datetime


@dataclass(frozen=True)
class Gaps:
    """Some steps have no reading of the oil."""

    missing_steps: int
    longest_ms: int
    longest_from: datetime


@dataclass(frozen=True)
class DisbelievedValues:
    """Some values of a load, a winding or the ambient are not believed, and are left out."""

    column: str
    first_value: float
    first_time: datetime


@dataclass(frozen=True)
class TooManyLoads:
    """The log has more columns of load than a forecast uses."""

    used: int
    logged: int


@dataclass(frozen=True)
class HistoryCut:
    """The log is so long that only its latest `steps` are used."""

    steps: int
    since: datetime


@dataclass(frozen=True)
class StaleEnd:
    """The last reading is not believed, so the forecast starts from an earlier one."""

    last_celsius: float
    earlier_by_ms: int
    starts_from: datetime


@dataclass(frozen=True)
class BetterMethod:
    """The user chose a method that another one beats in the backtest."""

    best: str
    chosen: str


@dataclass(frozen=True)
class LoadAhead:
    """What the thermal model takes the coming load to be."""

    plan_until: datetime | None
    """None if there is no plan."""
    unused_columns: tuple[str, ...]
    takes_usual_load: bool
    overload_stays: bool


class LogRemark(Enum):
    """A remark that has no number but its note's count."""

    NEWEST_FIRST = auto()
    HAS_PLAN = auto()
    SHORT_FOR_HORIZON = auto()
    LOAD_BEYOND_LOGGED = auto()


Remark = (
    FaultyRows
    | FileRemark
    | LikelyClockChanges
    | Gaps
    | DisbelievedValues
    | TooManyLoads
    | HistoryCut
    | StaleEnd
    | BetterMethod
    | LoadAhead
    | LogRemark
)


@dataclass(frozen=True)
class HotSpotBasis:
    """What the hot spot is known from: logged windings, a rating, or the higher of the two."""

    windings: int
    rated_gradient_k: float | None = None
    """None if no rating is used."""
    highest_load_factor: float | None = None
