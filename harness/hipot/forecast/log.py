"""A temperature log on even steps.

The one load that heats the oil, from a log's columns of current and power.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import Field, computed_field

from hipot.errors import InputError
from hipot.forecast import wording
from hipot.forecast.clock import TimeGrid
from hipot.forecast.findings import Doubt, Remark
from hipot.records import Record
from hipot.tables.logs import is_electrical
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.forecast.planned import Drivers

FEWEST_READINGS = 50
NoteKind = Literal[
    "file",
    "no-time",
    "no-reading",
    "unsorted",
    "duplicate",
    "clock-change",
    "uneven",
    "gap",
    "impossible",
    "spike",
    "stuck",
    "sentinel",
    "loads",
    "plan",
    "history",
    "stale",
    "short",
    "model",
]


class Note(Record):
    """Something that was found in the log, and what was done about it."""

    kind: NoteKind
    count: int
    finding: Remark | Doubt = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        if isinstance(self.finding, Doubt):
            return wording.doubt_text(self.finding)
        return wording.remark_text(self.finding, self.count)


@dataclass(frozen=True)
class Plan:
    """The steps that follow the log's last, with NaN where one has no value."""

    loads: FloatArray
    """By step and load, as in the log."""
    ambient: FloatArray | None
    stage: FloatArray | None = None


@dataclass(frozen=True)
class DisbelievedReadings:
    """The readings of the oil that are not believed."""

    steps: IntArray
    celsius: FloatArray


@dataclass(frozen=True)
class Log:
    """One row per step, from the first reading that is believed to the last that was written."""

    source: str
    grid: TimeGrid
    celsius: FloatArray
    """NaN where a reading is missing or is not believed."""
    last_celsius: float
    """The last reading, believed or not."""
    loads: FloatArray
    load_names: tuple[str, ...]
    notes: tuple[Note, ...]
    simulated: bool = False
    asset: str | None = None
    """The transformer's name, if the file gives one."""
    ambient: FloatArray | None = None
    """In °C, by step, if it was logged."""
    windings: dict[str, FloatArray] = field(default_factory=dict)
    """Each winding's temperature in °C, by its name."""
    stage: FloatArray | None = None
    """The stage of cooling, which is higher the more fans and pumps are running."""
    plan: Plan | None = None
    doubted: DisbelievedReadings | None = None
    is_silent: bool = False
    """The log goes on after the last oil temperature, and not as a plan."""
    loads_are_stated: bool = True
    """The user named them. If not, one may be any signal, even one that follows the oil."""

    @property
    def name(self) -> str:
        return f"{self.source}, {self.asset}" if self.asset else self.source

    @property
    def electrical(self) -> tuple[bool, ...]:
        """Which loads are currents or powers by their names, and not voltages, levels or taps."""
        return tuple(map(is_electrical, self.load_names))


_WORDS = word_lists("forecast")
_CURRENT, _ACTIVE, _REACTIVE = _WORDS["current"], _WORDS["active_power"], _WORDS["reactive_power"]
_SHARES = {100.0: _WORDS["percent_of_rating"], 1.0: _WORDS["per_unit_of_rating"]}


def load_columns(log: Log) -> list[int]:
    """Those named as currents or powers; else the only load, or those that are planned."""
    if any(log.electrical) or len(log.load_names) < 2:
        return np.flatnonzero(log.electrical).tolist() or list(range(len(log.load_names)))
    return planned_columns(log)


def planned_columns(log: Log) -> list[int]:
    return np.flatnonzero(~np.isnan(log.plan.loads).all(axis=0)).tolist() if log.plan else []


def load_magnitude(loads: FloatArray) -> FloatArray:
    """Losses go with the sum of the squares, of phases and of active and reactive power alike."""
    return np.asarray(np.sqrt(np.square(loads).sum(axis=1)))


def logged_drivers(log: Log, chosen: list[int]) -> Drivers:
    """Over the log, with the load made of the `chosen` columns."""
    load = load_magnitude(log.loads[:, chosen]) if chosen else None
    return Drivers(load, log.ambient, log.grid.step / 60_000, log.stage)


def _full_share(name: str) -> float | None:
    """What a load that is named as a share of the rating reads at that rating: 100 or 1."""
    return next((full for full, unit in _SHARES.items() if unit.find(name)), None)


def load_factor(log: Log, rated_load: float | None) -> FloatArray | None:
    """Load over rating through the log and its plan; None if the rating is not known."""
    chosen = load_columns(log)
    names = [log.load_names[column] for column in chosen]
    if rated_load is None:
        # A load in per unit or percent needs no rating.
        shares = {n: full for n in chosen if (full := _full_share(log.load_names[n]))}
        if len(set(shares.values())) != 1:
            return None
        chosen, rated_load = list(shares), max(shares.values())
        # Several shares of a rating are those of phases or of windings.
        names, phases = [log.load_names[column] for column in chosen], True
    else:
        stems = {re.sub(r"[\d\W_]|(?<![a-z])i?[abcrst]\b", "", name.lower()) for name in names}
        phases = len(names) in (2, 3) and all(map(_CURRENT.find, names)) and len(stems) == 1
    kinds = [[bool(kind.find(name)) for name in names] for kind in (_ACTIVE, _REACTIVE)]
    if not (len(names) == 1 or phases or sorted(kinds) == [[False, True], [True, False]]):
        raise InputError(
            f"{log.name}: --rated-load needs one load, the phase currents, or an active and a "
            f"reactive power, but the loads are: {', '.join(names) or 'none'}. Choose with --load."
        )
    if not 0 < rated_load < np.inf:
        raise InputError(f"--rated-load is {rated_load:g}, but must be above 0.")
    loads = np.vstack([log.loads, *([log.plan.loads] if log.plan else [])])[:, chosen]
    # Each phase has a winding of its own, and the most loaded one has the hot spot.
    factor = (np.abs(loads).max(axis=1) if phases else load_magnitude(loads)) / rated_load
    if np.isnan(factor).all() or np.nanmedian(factor) > 2 or np.nanmax(factor) < 0.02:
        raise InputError(
            f"{log.name}: {', '.join(names)} reaches {np.fmax.reduce(factor) * rated_load:.3g}, "
            f"which does not fit a full load of {rated_load:g}. Give --rated-load in the unit of "
            "the load: what that column would read at 100% of the rating."
        )
    return np.asarray(factor)
