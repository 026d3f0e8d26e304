"""Where the curves of a series experiment come from: a log, or polarization currents.

A spec names one as its `data.source`. A new one is a `SeriesSource`, registered in `SOURCES`.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from hipot.data import ett
from hipot.data.logs import EvenLog, Times, each_second, read_columns
from hipot.errors import InputError, suggestion
from hipot.experiments.registry import Registry
from hipot.experiments.study import Study
from hipot.records import DataSource
from hipot.spec.fields import Part
from hipot.trials.trial import Arrays, derive_seed
from oilpaper.arrays import FloatArray

_CURVE_FORMS = ("debye", "power-law", "debye", "general")
_MOST_READINGS = 10_000_000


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
    """More arrays for a `RawSeriesFamily` to read, such as a trace's own samples."""
    facts: Mapping[str, float] = field(default_factory=dict)
    """More for metrics to read."""


@dataclass(frozen=True)
class SeriesDataset:
    """The curves of one data set, with the record of where they came from."""

    source: DataSource
    curves: Sequence[Curve]


class SeriesSource(Part):
    """A way to get the curves of a data set."""

    @property
    def reads_ahead(self) -> bool:
        """Whether a row that it gives may depend on later readings, as after interpolation."""
        return False

    def load(self, study: Study, name: str, columns: Sequence[str]) -> SeriesDataset | None:
        """Load a data set with these columns first; None if it is absent and has no stand-in."""
        raise NotImplementedError


SOURCES: Registry[type[SeriesSource]] = Registry("source")


@SOURCES.register("log")
class LogSource(SeriesSource):
    """One of the ETT logs, or the file of a data set that the spec declares."""

    cleaning: Literal["none", "interpolate"] = "none"
    """`interpolate` bridges the first target's exact zeros, and readings stuck for half a day."""
    moved_to_end: float = Field(0, ge=0, lt=1)
    """The share of the first rows that moves behind the last, for a test on the earliest rows."""
    stand_in: bool = True
    """A simulated log stands in for an ETT file that is not here."""

    @property
    def reads_ahead(self) -> bool:
        """Whether cleaning or reordering lets a row depend on later readings."""
        return self.cleaning != "none" or self.moved_to_end > 0

    def load(self, study: Study, name: str, columns: Sequence[str]) -> SeriesDataset | None:
        """Load a log as one curve with these columns first, cleaned and reordered as asked.

        The result is None if its file is not here and nothing stands in for it.
        """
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
        return SeriesDataset(
            log.source, [Curve(values, times=times, steps_per_day=log.steps_per_day)]
        )

    def _read(self, study: Study, name: str, columns: Sequence[str]) -> EvenLog | None:
        """Read an ETT log or its stand-in, or a declared file; None if the data is not here."""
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


@SOURCES.register("polarization")
class Polarization(SeriesSource):
    """The user's trace, or else simulated ones: a record, and then `horizon_s` to forecast."""

    curves: int = Field(1, ge=1, le=10_000)
    measured_s: int = Field(3000, ge=2, le=100_000)
    """Of a simulated record. That of a trace is all but its last `horizon_s`."""
    horizon_s: int = Field(1300, ge=2, le=100_000)
    voltage_v: float = Field(1000, gt=0)
    geometric_capacitance_f: float | None = Field(None, gt=0)
    """These two describe a trace. Without them only errors of conductivity are given."""

    def load(self, study: Study, name: str, columns: Sequence[str]) -> SeriesDataset:
        """Load the user's trace of polarization current, or else simulate the curves."""
        if len(columns) > 1:
            study.refuse("a polarization current is a single column.", "data")
        if file := study.file(name):
            return self._measured(name, file.path)
        if self.curves * (self.measured_s + self.horizon_s) > _MOST_READINGS:
            study.refuse(f"the curves hold over {_MOST_READINGS:,} readings.", "data", "source")
        curves = [self._simulated(study.seed, index) for index in range(self.curves)]
        readings = np.concatenate([curve.values[:, 0] for curve in curves])
        # Six digits, because the last bits of exp and pow differ between processors.
        digits = " ".join(f"{value:.5e}" for value in readings[::50])
        currents = "currents" if self.curves > 1 else "current"
        source = DataSource(
            name=name,
            description=f"{self.curves} simulated polarization {currents}",
            evidence="simulated",
            sha256=hashlib.sha256(digits.encode()).hexdigest(),
            rows=readings.size,
        )
        return SeriesDataset(source, curves)

    def _simulated(self, master_seed: int, index: int) -> Curve:
        """Simulate the polarization current of this index, with its noiseless truth.

        Half of the curves are of Debye form, and every second group of four drifts.
        """
        from oilpaper.dielectric import conductivity, simulate

        family, drift = _CURVE_FORMS[index % 4], index % 8 >= 4
        # The count enters the seed, so a small run shows none of the curves of a large one.
        seed = derive_seed(master_seed, "curve", self.curves, index)
        test = simulate(family, seed=seed, drift=drift)  # type: ignore[arg-type]
        specimen, (time, current) = test.specimen, test.measure(self.measured_s + self.horizon_s)
        per_ampere = float(conductivity(1, specimen.capacitance_f, specimen.voltage_v))
        return Curve(
            values=current[:, None],
            name=f"{index + 1}-{family}{'-drift' if drift else ''}",
            truth=specimen.polarization_current(time)[:, None],
            extras={"first_second": np.array(time[0])},
            facts={"per_ampere": per_ampere, "conductivity": specimen.conductivity_s_per_m},
        )

    def _measured(self, name: str, path: Path) -> SeriesDataset:
        """Read a measured trace, and resample it to one curve with a row for each second.

        The test span starts right after a reading, so that interpolation brings nothing later
        before it.
        """
        from hipot.tables.traces import read_trace
        from oilpaper.dielectric import conductivity
        from oilpaper.dielectric.relaxation import MIN_SAMPLES

        trace = read_trace(path)
        if trace.bounds:
            raise InputError(
                f"{path} has a reading beyond the tester's range at {trace.bounds.time_s[0]:g} s. "
                "A re-run needs every reading as a value."
            )
        time, current = trace.time_s, trace.polarity * trace.current_a
        known = int(np.searchsorted(time, time[-1] - self.horizon_s, side="right"))
        if known < MIN_SAMPLES:
            raise InputError(
                f"{path} ends at {time[-1]:g} s. After the last {self.horizon_s} s are set aside "
                f"for the test, fewer than {MIN_SAMPLES} readings are left."
            )
        recorded = len(each_second(time[:known], current[:known]))
        seconds = time[known - 1] + np.arange(1 - recorded, self.horizon_s + 1)
        capacitance = self.geometric_capacitance_f
        facts = (
            {"per_ampere": float(conductivity(1, capacitance, self.voltage_v))}
            if capacitance
            else {}
        )
        curve = Curve(
            values=np.interp(seconds, time, current)[:, None],
            name="trace",
            extras={"first_second": np.array(seconds[0]), "samples": np.array([time, current])},
            facts=facts,
        )
        description = f"The measured trace {path.name}"
        if np.diff(time[known - 1 :]).max() > 1.5:
            description += ", interpolated to 1 s, which flatters forecasts fed the measured past"
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        about = {"description": description, "sha256": digest, "rows": time.size}
        return SeriesDataset(DataSource(name=name, evidence="other-data", **about), [curve])
