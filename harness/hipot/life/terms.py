"""The terms in which an assessment speaks: conditions, flags, tests and actions.

The rest of the package decides by these members and never by their text, which is written only
here. `docs/life.md` explains each of them.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, TypeVar

import numpy as np

from oilpaper.arrays import BoolArray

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
        """Word a condition whose true DP lies above its estimate (`side` 1) or below it (-1)."""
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
    DATED_IN_FUTURE = "dated in the future"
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
    """Given the rows that have each term, return the terms that each row has."""
    codes = (np.column_stack(list(marked.values())) @ (1 << np.arange(len(marked)))).tolist()
    # A large fleet has few different sets of terms, so each set is made once.
    terms = {
        code: tuple(term for bit, term in enumerate(marked) if code >> bit & 1)
        for code in set(codes)
    }
    return [terms[code] for code in codes]


def worded(marked: Mapping[_Term, BoolArray]) -> list[tuple[str, ...]]:
    """Return the terms that each row has, as text."""
    return by_row({str(term): rows for term, rows in marked.items()})


def any_of_kind(flagged: Flagged, *kinds: Flag) -> BoolArray:
    """Return the rows that have a flag of one of these kinds, whatever its detail."""
    masks = (
        rows & (isinstance(flag, DetailedFlag) and flag.kind in kinds)
        for flag, rows in flagged.items()
    )
    return np.asarray(np.any(list(masks), axis=0))
