"""Where the series of an experiment come from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import Field

from hipot.data import ett
from hipot.data.logs import EvenLog, Times, read_columns
from hipot.errors import suggestion
from hipot.experiments.registry import Registry
from hipot.experiments.study import Study
from hipot.records import DataSource
from hipot.spec.fields import Part
from hipot.trials.trial import Arrays
from oilpaper.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Curve:
    """One evenly spaced series. Each model is fitted to each curve apart."""

    values: FloatArray
    """Rows by columns: those that were asked for, in that order, and then any others."""
    name: str | None = None
    """It becomes the `case` of its scores, where there are several curves."""
    truth: FloatArray | None = None
    """What forecasts are scored against, if not the readings: rows by targets."""
    times: Times | None = None
    steps_per_day: float | None = None
    extras: Arrays = field(default_factory=dict)
    """More for a `Forecaster` to read."""
    facts: Mapping[str, float] = field(default_factory=dict)
    """More for metrics to read."""


@dataclass(frozen=True)
class Curves:
    source: DataSource
    curves: Sequence[Curve]


class Source(Part):
    @property
    def reads_ahead(self) -> bool:
        """Whether a row that it gives may depend on what came later."""
        return False

    def load(self, study: Study, name: str, columns: Sequence[str]) -> Curves | None:
        """The data set of this name; None if it is not here and nothing stands in for it."""
        raise NotImplementedError


SOURCES: Registry[type[Source]] = Registry("source")


@SOURCES.register("log")
class Log(Source):
    """One of the ETT logs, or the file of a data set that the spec declares."""

    cleaning: Literal["none", "interpolate"] = "none"
    """`interpolate` bridges the first target's exact zeros, and readings stuck for half a day."""
    moved_to_end: float = Field(0, ge=0, lt=1)
    """The share of the first rows that moves behind the last, for a test on the earliest rows."""
    stand_in: bool = True
    """A simulated log stands in for an ETT file that is not here."""

    @property
    def reads_ahead(self) -> bool:
        return self.cleaning != "none" or self.moved_to_end > 0

    def load(self, study: Study, name: str, columns: Sequence[str]) -> Curves | None:
        if (log := self._read(study, name, columns)) is None:
            return None
        for column in (column for column in columns if column not in log.columns):
            hint = suggestion(column, log.columns)
            study.refuse(f'{log.source.description} has no column "{column}".{hint}', "data")
        order = dict.fromkeys([*columns, *log.columns])
        values = np.column_stack([log.columns[column] for column in order])
        if self.cleaning == "interpolate":
            run = np.cumsum(np.diff(first := values[:, 0], prepend=np.nan) != 0)
            stuck = np.bincount(run)[run] > max(2, (log.steps_per_day or 24) / 2)
            if not (kept := np.flatnonzero((first != 0) & ~stuck)).size:
                study.refuse("cleaning leaves nothing: every reading is zero or stuck.", "data")
            values[:, 0] = np.interp(np.arange(len(first)), kept, first[kept])
        values = np.roll(values, -round(self.moved_to_end * len(values)), axis=0)
        times = None if self.moved_to_end else log.times
        return Curves(log.source, [Curve(values, times=times, steps_per_day=log.steps_per_day)])

    def _read(self, study: Study, name: str, columns: Sequence[str]) -> EvenLog | None:
        declared = study.spec.datasets.get(name)
        if name in ett.FILES and not (declared and (declared.file or declared.sha256)):
            return ett.load_log(name, study.data) or (ett.stand_in(name) if self.stand_in else None)
        if file := study.file(name):
            return read_columns(file, columns)
        if not declared:
            hint = suggestion(name, [*ett.FILES, *study.spec.datasets])
            study.refuse(f'there is no data set "{name}".{hint}', "data", "from")
        if declared.file and not declared.sha256:
            study.refuse(f'there is no file "{declared.file}" beside the spec.', "data", "from")
        return None
