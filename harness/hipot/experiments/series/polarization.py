"""Polarization currents at one reading a second, and the conductivity that a forecast implies."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from hipot.errors import InputError
from hipot.experiments.series.diagnostics import edge
from hipot.experiments.series.metrics import METRICS, Forecast, SeriesMetric
from hipot.experiments.series.sources import SOURCES, Curve, Curves, Source
from hipot.experiments.study import Study
from hipot.records import DataSource
from hipot.trials.trial import derive_seed
from oilpaper.arrays import FloatArray

_FAMILIES = ("debye", "power-law", "debye", "general")
_MOST_READINGS = 10_000_000


def each_second(time_s: FloatArray, current: FloatArray) -> FloatArray:
    """The readings interpolated to steps of one second that end on the last of them."""
    return np.interp(np.arange(time_s[-1], time_s[0] - 1e-9, -1)[::-1], time_s, current)


@SOURCES.register("polarization")
class Polarization(Source):
    """The user's trace, or else simulated ones: a record, and then `horizon_s` to forecast."""

    curves: int = Field(1, ge=1, le=10_000)
    measured_s: int = Field(3000, ge=2, le=100_000)
    """Of a simulated record. That of a trace is all but its last `horizon_s`."""
    horizon_s: int = Field(1300, ge=2, le=100_000)
    voltage_v: float = Field(1000, gt=0)
    geometric_capacitance_f: float | None = Field(None, gt=0)
    """These two describe a trace. Without them only errors of conductivity are given."""

    def load(self, study: Study, name: str, columns: Sequence[str]) -> Curves:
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
        source = DataSource(
            name=name,
            description=f"{self.curves} simulated polarization current{'s' * (self.curves > 1)}",
            evidence="simulated",
            sha256=hashlib.sha256(digits.encode()).hexdigest(),
            rows=readings.size,
        )
        return Curves(source, curves)

    def _simulated(self, master_seed: int, index: int) -> Curve:
        """Half are of Debye form, and every second group of four drifts."""
        from oilpaper.dielectric import conductivity, simulate

        family, drift = _FAMILIES[index % 4], index % 8 >= 4
        # The count enters the seed, so a small run shows none of the curves of a large one.
        seed = derive_seed(master_seed, "curve", self.curves, index)
        test = simulate(family, seed=seed, drift=drift)  # type: ignore[arg-type]
        specimen, (time, current) = test.specimen, test.measure(self.measured_s + self.horizon_s)
        per_ampere = float(conductivity(1, specimen.capacitance_f, specimen.voltage_v))
        return Curve(
            values=current[:, None],
            name=f"{index + 1}-{family}{'-drift' * drift}",
            truth=specimen.polarization_current(time)[:, None],
            extras={"first_second": np.array(time[0])},
            facts={"per_ampere": per_ampere, "conductivity": specimen.conductivity_s_per_m},
        )

    def _measured(self, name: str, path: Path) -> Curves:
        """The trace is cut on a reading, so that interpolation brings nothing later before it."""
        from hipot.tables.traces import read_trace
        from oilpaper.dielectric import conductivity
        from oilpaper.dielectric.forecaster import MIN_SAMPLES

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
        return Curves(DataSource(name=name, evidence="other-data", **about), [curve])


def _at_the_end(values: FloatArray) -> float:
    return float(values[:, -edge(values) :].mean())


def _end_error(forecast: Forecast) -> float | None:
    """The percent between the conductivities from the ends of the forecast and of the actual."""
    actual = _at_the_end(forecast.actual)
    return 100 * abs(_at_the_end(forecast.predicted) / actual - 1) if actual else None


def _conductivity(forecast: Forecast) -> float | None:
    """A model that has no steady current of its own gives the end of its forecast as such."""
    steady = forecast.facts.get("steady_current", [_at_the_end(forecast.predicted)])[0]
    per_ampere = forecast.curve.facts.get("per_ampere")
    return float(steady * per_ampere) if per_ampere else None


def _true_error(forecast: Forecast) -> float | None:
    found, true = _conductivity(forecast), forecast.curve.facts.get("conductivity")
    return 100 * abs(found / true - 1) if found is not None and true else None


def _of_interval(measure: Callable[[float, float], float]) -> SeriesMetric:
    """A metric of the ends of the conductivity's 90% interval, each over the true value."""

    def metric(forecast: Forecast) -> float | None:
        if "conductivity" not in (known := forecast.curve.facts):
            return None
        ends = forecast.facts["steady_current"][1:] * known["per_ampere"] / known["conductivity"]
        return float(measure(*ends))

    return SeriesMetric(metric, None, "steady_current", False)


METRICS.add("conductivity", SeriesMetric(_conductivity, None, blocks=False))
METRICS.add("conductivity_error", SeriesMetric(_end_error, blocks=False))
METRICS.add("true_conductivity_error", SeriesMetric(_true_error, blocks=False))
METRICS.add("conductivity_low", _of_interval(lambda low, _: low))
METRICS.add("conductivity_high", _of_interval(lambda _, high: high))
METRICS.add("conductivity_coverage", _of_interval(lambda low, high: low <= 1 <= high))
