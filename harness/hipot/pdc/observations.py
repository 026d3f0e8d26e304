"""What the assessment of a trace notices, as data. `wording` makes the sentences.

The cause of an alarm shows that the insulation is failing. A weak sign is too weak for an alarm.
A remark says how the trace was treated, or how far the figures can be trusted.
"""

from dataclasses import dataclass
from enum import Enum, auto

from oilpaper.dielectric.faults import Rise
from oilpaper.dielectric.indices import Bounded


@dataclass(frozen=True)
class CurrentLeap:
    """The current in amperes before a leap and at its peak. Either may be only a bound."""

    before: Bounded
    peak: Bounded
    peak_s: float
    voltage_v: float | None


@dataclass(frozen=True)
class Collapses:
    """The resistance collapses `count` times."""

    count: int
    worst: CurrentLeap
    unrecovered_readings: int
    """How many readings the last collapse has lasted at the end of the trace; 0 if it is over."""


class RangeFault(Enum):
    """A fault that shows only in the readings beyond the tester's range."""

    SHORT_CIRCUIT = auto()
    FALLS_INTO_RANGE = auto()


PolarizationFault = Collapses | Rise | RangeFault


@dataclass(frozen=True)
class BriefDrop:
    """The resistance drops for a moment, as it does under interference."""

    since_s: float
    leap: CurrentLeap


@dataclass(frozen=True)
class RiseByWarming:
    """The current rises, but warming can explain that."""

    rise: Rise
    is_temperature_logged: bool


@dataclass(frozen=True)
class RatioJustBelowOne:
    """A ratio is below 1 by no more than its noise. `ratio` is its key in `Assessment.ratios`."""

    ratio: str


WeakSign = BriefDrop | RiseByWarming | RatioJustBelowOne


@dataclass(frozen=True)
class LeapingTemperatures:
    """So many temperatures were left out, since no oil could reach them from the others."""

    count: int


@dataclass(frozen=True)
class ConstantTemperature:
    """Every temperature is the same, so it may have been entered once and not measured."""

    celsius: float


@dataclass(frozen=True)
class SpikesLeftOut:
    """So many isolated readings lay far off the curve, and were left out of the fit."""

    count: int


@dataclass(frozen=True)
class CurrentDrift:
    """The current wanders slowly about the fit, by about this share of itself."""

    share: float


@dataclass(frozen=True)
class NetworkUsed:
    """A model of the paper made the forecast, in place of the relaxation fit."""

    model: str


class FitCaution(Enum):
    """A reason to trust the fit less."""

    NOT_A_RELAXATION = auto()
    IMPLAUSIBLE_CONDUCTIVITY = auto()
    DEPOLARIZATION_LEFT_OUT = auto()


@dataclass(frozen=True)
class NoFit:
    """The trace ends beyond the tester's range, or else its `readings` are too few for a fit."""

    ends_beyond_range: bool
    readings: int


TraceRemark = (
    LeapingTemperatures
    | ConstantTemperature
    | SpikesLeftOut
    | CurrentDrift
    | NetworkUsed
    | FitCaution
    | NoFit
)
