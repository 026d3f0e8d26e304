"""A transformer's log on even steps, with its plan and its notes, and the load that heats it.

A log may have many columns of load: phases, active and reactive power, or signals of unknown
meaning. The functions here choose those that heat the oil, and combine them into one load.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import Field, computed_field

from hipot.errors import InputError
from hipot.forecast import wording
from hipot.forecast.clock import TimeGrid
from hipot.forecast.observations import Doubt, Remark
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
    """How many rows, steps or columns it is about."""
    observation: Remark | Doubt = Field(exclude=True)
    """What was noticed, with its numbers."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        """Return the sentence that tells the user what was noticed, and what was done about it."""
        if isinstance(self.observation, Doubt):
            return wording.doubt_text(self.observation)
        return wording.remark_text(self.observation, self.count)


@dataclass(frozen=True)
class Plan:
    """The loads, ambient and cooling of the steps after a log's last, with NaN where not given."""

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
    """One transformer's readings by step, from the first believed oil temperature to the end."""

    source: str
    grid: TimeGrid
    celsius: FloatArray
    """NaN where a reading is missing or is not believed."""
    last_celsius: float
    """The last reading, believed or not."""
    loads: FloatArray
    """By step and load, each in its own unit."""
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
    disbelieved: DisbelievedReadings | None = None
    is_silent: bool = False
    """The log goes on after the last oil temperature, and not as a plan."""
    unread_in_plan: dict[str, bool] = field(default_factory=dict)
    """For each unread column with numbers in the plan, whether they pass all logged ones."""
    loads_are_stated: bool = True
    """The user named them. If not, one may be any signal, even one that follows the oil."""

    @property
    def name(self) -> str:
        """Return the log's source, followed by the transformer's name if the file gives one."""
        return f"{self.source}, {self.asset}" if self.asset else self.source

    @property
    def electrical(self) -> tuple[bool, ...]:
        """Tell for each load whether its header names a current or a power."""
        return tuple(map(is_electrical, self.load_names))


_WORDS = word_lists("forecast")
_CURRENT, _ACTIVE, _REACTIVE = _WORDS["current"], _WORDS["active_power"], _WORDS["reactive_power"]
_SHARES = {100.0: _WORDS["percent_of_rating"], 1.0: _WORDS["per_unit_of_rating"]}


def load_columns(log: Log) -> list[int]:
    """Return the indices of the load columns that are taken to heat the oil.

    They are those named as currents or powers; else the only load; else those that are planned.
    """
    if any(log.electrical) or len(log.load_names) < 2:
        return np.flatnonzero(log.electrical).tolist() or list(range(len(log.load_names)))
    return planned_columns(log)


def planned_columns(log: Log) -> list[int]:
    """Return the indices of the load columns for which the plan gives any value."""
    return np.flatnonzero(~np.isnan(log.plan.loads).all(axis=0)).tolist() if log.plan else []


def load_magnitude(loads: FloatArray) -> FloatArray:
    """Combine the columns of load into one value for each step, as their root sum of squares.

    Losses go with the sum of the squares, of phases and of active and reactive power alike.
    """
    return np.asarray(np.sqrt(np.square(loads).sum(axis=1)))


def logged_drivers(log: Log, chosen: list[int]) -> Drivers:
    """Return the log's load, ambient and stage of cooling, as the thermal model takes them.

    The load is the root sum of squares of the `chosen` columns, or None if there are none.
    """
    load = load_magnitude(log.loads[:, chosen]) if chosen else None
    return Drivers(load, log.ambient, log.grid.step / 60_000, log.stage)


def _reading_at_rating(name: str) -> float | None:
    """Return 100 for the header of a load in percent, 1 for one in per unit, and else None."""
    return next((full for full, unit in _SHARES.items() if unit.find(name)), None)


def load_factor(log: Log, rated_load: float | None) -> FloatArray | None:
    """Return the load as a share of the rating, at each step of the log and then of its plan.

    Return None if no rating is given or implied by a header in % or per unit. Of several phases the
    most loaded counts. Raise `InputError` if the columns make no one load, or do not fit the
    rating.
    """
    chosen = load_columns(log)
    names = [log.load_names[column] for column in chosen]
    if rated_load is None:
        # A load in per unit or percent needs no rating.
        shares = {n: full for n in chosen if (full := _reading_at_rating(log.load_names[n]))}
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
    if np.isnan(factor).all():
        raise InputError(
            f"{log.name}: no time has a value for all of {', '.join(names)}, so the hot spot "
            "cannot be worked out. Choose the load with --load."
        )
    if np.nanmedian(factor) > 2 or np.nanmax(factor) < 0.02:
        raise InputError(
            f"{log.name}: {', '.join(names)} reaches {np.nanmax(factor) * rated_load:.3g}, "
            f"which does not fit a full load of {rated_load:g}. Give --rated-load in the unit of "
            "the load: what that column would read at 100% of the rating."
        )
    return np.asarray(factor)
