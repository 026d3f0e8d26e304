"""A fleet's oil samples, `Fleet`, and the terms in which an assessment speaks of them.

A `Fleet` has an entry for each sample: its results, and the facts that no test shows, such as the
type of paper, the hot spot and the work done. A *unit* is a transformer's name, and a *group* is
its number.

The terms are conditions, flags, tests and actions, each explained in `docs/life.md`. The package
decides by these members and never by their text, which is written only here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, suggestion
from hipot.tables.values import distinct
from oilpaper.arrays import BoolArray, FloatArray, IntArray
from oilpaper.life.furan import RELATIONS
from oilpaper.life.moisture import relative_saturation
from oilpaper.thermal import Paper

MEASURED, ANFIS = "measured", "anfis"
"""With the names of the furan relations, the sources that a DP may have."""


class Condition(StrEnum):
    """The state of the paper, in the order in which a summary counts them."""

    END_OF_LIFE = "end of life"
    CRITICAL = "critical"
    POOR = "poor"
    FAIR = "fair"
    UNKNOWN = "unknown"
    GOOD = "good"

    def bounded(self, side: int) -> str:
        """Return the condition as text, with "or better" if `side` is 1 and "or worse" if -1."""
        return f"{self} or {'better' if side > 0 else 'worse'}" if side else str(self)


class LeftOut(StrEnum):
    """Why a sample does not count."""

    NOT_MAIN_TANK = "not a main tank"
    REJECTED = "rejected sample"
    BEFORE_REWIND = "before a rewind"
    AFTER_AS_OF = "after the as-of date"


class Flag(StrEnum):
    """Something to know about a sample or a transformer. Braces stand for a detail."""

    FAULT_GAS = "fault gas: {}"
    GAS_RISING = "gas rising: {}"
    GAS_FALLEN = "gas has fallen: {}"
    WET_OIL = "wet oil"
    FURAN_RISING = "furan rising"
    FURAN_FALLEN = "furan has fallen"
    FURAN_SHOWS_MORE = "furan shows more ageing"
    FURAN_UNDETECTED = "furan below detection"
    FURAN_OVER_RANGE = "furan above the laboratory's range"
    FURAN_BEYOND_RELATION = "furan beyond the relation's range"
    ANFIS_SHOWS_MORE = "ANFIS shows more ageing"
    OUTSIDE_TRAINING = "outside training range: {}"
    NO_RULE_FIRES = "no rule fires"
    LACKS_INPUT = "no {}"
    NO_ESTIMATE = "no estimate"
    DP_ABOVE_EARLIER = "DP above an earlier sample's"
    WILD = "wild result"
    WILD_SET_ASIDE = "wild result set aside"
    STALE = "stale evidence"
    UNDATED = "undated"
    EARLIER_SAMPLE = "earlier sample"
    LEFT_OUT = "left out: {}"
    OIL_CHANGED = "oil changed"
    CLEAN_NEW_OIL = "clean oil after an oil change"
    OTHER_FLUID = "not mineral oil"
    REWOUND = "rewound"
    OUT_OF_SERVICE = "out of service"
    STATUS_UNCLEAR = "status unclear"
    SIMULATED = "simulated"


class DetailedFlag(NamedTuple):
    """A flag with the gas, the input or the reason that it is about."""

    kind: Flag
    detail: str

    def __str__(self) -> str:
        """Return the flag as users read it, such as `fault gas: acetylene`."""
        return self.kind.format(self.detail)


Flagged = dict[Flag | DetailedFlag, BoolArray]
"""For each flag, in the order of showing, the samples or transformers that have it."""


class FurtherTest(StrEnum):
    """A test that would renew a transformer's evidence, or narrow its range."""

    FURAN = "furan"
    PAPER_DP = "DP of a paper sample"
    WATER = "water with the oil's temperature"
    OXYGEN = "oxygen"
    PAPER_MOISTURE = "moisture in the paper"


class RetestReason(StrEnum):
    """Why a transformer's evidence will not do."""

    OTHER_FLUID = Flag.OTHER_FLUID.value
    CLEAN_NEW_OIL = Flag.CLEAN_NEW_OIL.value
    UNTESTED = "untested"
    STALE = Flag.STALE.value
    UNDATED = Flag.UNDATED.value
    INCONCLUSIVE = "inconclusive"


class Action(StrEnum):
    """What to do next about a transformer."""

    REPLACE = "plan to replace or rewind"
    ANALYSE_GASES = "analyse the gases"
    DRY = "look into drying"
    TEST_FURAN_NOW = "test furan now"
    MEASURE_DP = "measure the DP of the paper"
    TEST_FURAN_YEARLY = "test furan yearly"
    JUDGE_FLUID = "have the fluid judged by its own rules"
    TEST_BEFORE_RETURN = "test before any return to service"
    ROUTINE = "routine furan tests"


_Term = TypeVar("_Term")


def by_row(marked: Mapping[_Term, BoolArray]) -> list[tuple[_Term, ...]]:
    """Turn a mask of rows for each term, such as a flag, into a tuple of terms for each row."""
    codes = (np.column_stack(list(marked.values())) @ (1 << np.arange(len(marked)))).tolist()
    # A large fleet has few different sets of terms, so each set is made once.
    terms = {
        code: tuple(term for bit, term in enumerate(marked) if code >> bit & 1)
        for code in set(codes)
    }
    return [terms[code] for code in codes]


def worded(marked: Mapping[_Term, BoolArray]) -> list[tuple[str, ...]]:
    """Turn a mask of rows for each term, such as a flag, into each row's terms as text."""
    return by_row({str(term): rows for term, rows in marked.items()})


def any_of_kind(flagged: Flagged, *kinds: Flag) -> BoolArray:
    """Return a mask of the rows that have a detailed flag of one of these kinds, as of any gas."""
    masks = (
        rows & (isinstance(flag, DetailedFlag) and flag.kind in kinds)
        for flag, rows in flagged.items()
    )
    return np.asarray(np.any(list(masks), axis=0))


INPUTS = ("co_co2", "acidity", "ift", "color")
"""What the DP is estimated from where there is no furan."""


def decimal_years(dates: NDArray[np.datetime64] | np.datetime64) -> FloatArray:
    """Convert dates to years with a fraction, such as 2024.5. A missing date gives NaN."""
    return np.asarray(1970 + (dates - np.datetime64(0, "D")) / np.timedelta64(1, "D") / 365.2425)


@dataclass(frozen=True)
class Event:
    """An oil change or a rewind, as the file records it."""

    sample: int
    """The row that records it."""
    year: float
    """NaN if it has no date of its own, and so came just before that row's sample."""


@dataclass(frozen=True)
class ServiceRecord:
    """What a file says of each sample beyond its results. By default it says nothing."""

    called_wet: BoolArray | bool = False
    """By the laboratory."""
    left_out: Mapping[LeftOut, BoolArray] = field(default_factory=dict)
    """The samples that say nothing of a winding's paper, by the reason."""
    oil_changes: tuple[Event, ...] = ()
    rewinds: tuple[Event, ...] = ()
    other_fluid: BoolArray | bool = False
    """The sample is not known to be of mineral oil, so only its DP and acetylene were kept."""
    out_of_service_from: FloatArray | float = np.nan
    """The year from which a row puts its transformer out of service: -inf if it gives no date, and
    NaN if it does not."""
    unclear_status: BoolArray | bool = False


@dataclass(frozen=True)
class FuranScale:
    """The unit in which furan was given, and how far down it was detected."""

    unit: str
    detection_limit: float | None = None
    """In that unit, if any sample's furan was below a limit that its cell did not state."""
    is_limit_stated: bool = False
    """Otherwise the limit is the lowest value in the file."""


@dataclass(frozen=True)
class Fleet:
    """The oil samples of a fleet of transformers. Arrays have an entry for each, in file order."""

    source: str
    units: list[str]
    """The transformers' names. Samples that share one, in any case, are of one transformer."""
    upgraded: BoolArray
    """The paper is thermally upgraded, and not plain kraft."""
    hot_spot_celsius: FloatArray
    furan_ppm: FloatArray
    """NaN where it was not measured."""
    furan_side: IntArray
    """-1 where the true furan lies below `furan_ppm`, 1 where above, else 0."""
    tests: Mapping[str, FloatArray]
    """The other results, by the names of `hipot.tables.oil`; NaN where not measured."""
    dates: NDArray[np.datetime64] | None = None
    service: ServiceRecord = field(default_factory=ServiceRecord)
    relation: str | None = None
    """From furan to DP. By default, Chendong's for kraft paper and Stebbins's for upgraded."""
    simulated: bool = False
    furan_scale: FuranScale | None = None
    """None if no furan was read."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """By name, the header of each column that was read."""
    not_assessed: tuple[str, ...] = ()
    """The headers of the file's columns that no flag or advice speaks of."""
    lacks_furan: InputError | None = None
    """If the file has no furan column, the error that says so."""
    lacks_inputs: InputError | None = None
    """If the file has no column for one of `INPUTS`, the error that says so."""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Raise an `InputError` if the relation from furan to DP is not a known one."""
        if self.relation not in (None, *RELATIONS):
            hint = suggestion(str(self.relation), RELATIONS)
            raise InputError(f'--relation: there is no "{self.relation}".{hint}')

    def __len__(self) -> int:
        return len(self.units)

    def test(self, name: str) -> FloatArray:
        """Return each sample's result of one oil test, such as `water`, or NaN if it has none."""
        return self.tests[name] if name in self.tests else np.full(len(self), np.nan)

    @cached_property
    def accepted(self) -> BoolArray:
        """Which samples count: those that are from a main tank and were not rejected."""
        is_left_out = np.zeros(len(self), dtype=bool)
        for rows in self.service.left_out.values():
            is_left_out |= rows
        return ~is_left_out

    @cached_property
    def main_tank(self) -> BoolArray:
        """Which samples are from a transformer's main tank, and not a tap changer or the like."""
        return ~self.service.left_out.get(LeftOut.NOT_MAIN_TANK, np.zeros(len(self), dtype=bool))

    @cached_property
    def years(self) -> FloatArray:
        """Each sample's date as a year with a fraction, such as 2024.5, or NaN if it has none."""
        return np.full(len(self), np.nan) if self.dates is None else decimal_years(self.dates)

    @cached_property
    def saturation_percent(self) -> FloatArray:
        """Each sample's relative water saturation: as given, or from its water and temperature."""
        given = self.test("saturation")
        calculated = relative_saturation(self.test("water"), self.test("sample_temperature"))
        return np.where(np.isnan(given), calculated, given)

    @cached_property
    def groups(self) -> IntArray:
        """The number of each sample's transformer, counted from 0 in order of first appearance."""
        return distinct([unit.casefold() for unit in self.units])[0]

    @cached_property
    def inputs(self) -> FloatArray:
        """The inputs of ANFIS, with a row for each sample: CO + CO2, acidity, IFT and colour."""
        return np.column_stack([self.test(name) for name in INPUTS])

    @cached_property
    def has_inputs(self) -> BoolArray:
        """Which samples have all four of the results from which ANFIS estimates a DP."""
        return np.asarray(~np.isnan(self.inputs).any(axis=1))

    @cached_property
    def relations(self) -> NDArray[np.str_]:
        """The name of each sample's published relation from furan to DP, such as `chendong`."""
        return np.where(self.upgraded, self.relation_for("upgraded"), self.relation_for("kraft"))

    def relation_for(self, paper: Paper) -> str:
        """Return the name of the relation that gives the DP of this kind of paper from furan."""
        return self.relation or ("stebbins" if paper == "upgraded" else "chendong")

    @cached_property
    def furan_dp(self) -> FloatArray:
        """Each sample's DP as it follows from its furan, or NaN where furan was not measured."""
        dp = np.full(len(self), np.nan)
        for name, relation in RELATIONS.items():
            rows = (self.relations == name) & ~np.isnan(self.furan_ppm)
            dp[rows] = relation(self.furan_ppm[rows])
        return dp
