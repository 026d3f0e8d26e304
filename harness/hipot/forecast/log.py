"""A temperature log on even steps."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field, computed_field

from hipot.forecast import wording
from hipot.forecast.clock import Grid
from hipot.forecast.findings import Doubt, Remark
from hipot.records import Record
from hipot.tables.logs import is_electrical
from oilpaper.arrays import FloatArray, IntArray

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
class Doubted:
    """The readings of the oil that are not believed."""

    steps: IntArray
    celsius: FloatArray


@dataclass(frozen=True)
class Log:
    """One row per step, from the first reading that is believed to the last that was written."""

    source: str
    grid: Grid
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
    doubted: Doubted | None = None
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
