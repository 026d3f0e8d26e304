"""The whole job of `hipot pdc`: from a trace to alarms, a conductivity and whether to stop.

The current through sound insulation only falls. So a trace is first searched for a rise or a
collapse, which raises an alarm and ends the assessment. What is too slight for an alarm is kept as
a weak sign. Otherwise the trace is fitted as a steady current plus decays, which gives the
conductivity and the forecast. `Courses` are the ways in which the temperature may have run during
the test, since warming raises the current too.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import NormalDist
from typing import Literal

import numpy as np
from pydantic import Field, computed_field

from hipot.errors import InputError, RunError, suggestion
from hipot.pdc import wording
from hipot.pdc.observations import (
    BriefDrop,
    Collapses,
    ConstantTemperature,
    CurrentDrift,
    CurrentLeap,
    FitCaution,
    LeapingTemperatures,
    NetworkUsed,
    NoFit,
    PolarizationFault,
    RangeFault,
    RatioJustBelowOne,
    RiseByWarming,
    SpikesLeftOut,
    TraceRemark,
    WeakSign,
)
from hipot.records import Record
from hipot.tables.traces import LONGEST_S, Trace
from oilpaper.arrays import FloatArray
from oilpaper.dielectric import (
    Courses,
    Estimate,
    RelaxationFit,
    conductivity,
    fit_relaxation,
)
from oilpaper.dielectric.faults import Excursion
from oilpaper.dielectric.indices import (
    ABSORPTION_RATIO_S,
    POLARIZATION_INDEX_S,
    Bounded,
    current_at,
    resistance_ratio,
)
from oilpaper.dielectric.relaxation import HIDDEN_DRIFT, MIN_SAMPLES
from oilpaper.dielectric.temperature import (
    ACTIVATION_EV,
    USUAL_ACTIVATION_EV,
    arrhenius_factor,
    impossible_leaps,
)

_SHORTEST_WARMING_S = 1200.0
"""In a shorter test, warming that was not logged is no excuse for a rise."""
_MOST_WANDER = 0.02
"""Warming explains a rise only if the fit needs no more drift than this beside it."""


class InsulationAlarm(Record):
    """A sign of failing insulation, to which the model of a settling current does not apply."""

    kind: Literal["rise", "collapse"]
    since: float
    """In seconds from the voltage step."""
    cause: PolarizationFault = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        """Return the sentence that tells an engineer what raised the alarm, and since when."""
        return wording.alarm_text(self.cause, self.since)


def _current_leap(trace: Trace, voltage_v: float | None, excursion: Excursion) -> CurrentLeap:
    """Return the current just before a leap and at its peak, with the time of the peak."""
    readings = trace.readings
    before, peak = (
        Bounded(float(readings.current[place]), int(readings.sides[place]))
        for place in (excursion.start - 1, excursion.peak)
    )
    return CurrentLeap(before, peak, float(readings.time_s[excursion.peak]), voltage_v)


def _collapse_alarm(trace: Trace, voltage_v: float | None) -> InsulationAlarm | None:
    """Return an alarm if the resistance collapses or is under the tester's range throughout."""
    readings, collapses = trace.readings, trace.readings.collapses
    times = readings.time_s
    if not collapses:
        if readings.sides[-1] <= 0:
            return None
        return InsulationAlarm(
            kind="collapse", since=float(times[0]), cause=RangeFault.SHORT_CIRCUIT
        )
    worst, last = max(collapses, key=lambda leap: leap.factor), collapses[-1]
    unrecovered = times.size - last.start if last.stop == times.size else 0
    cause = Collapses(len(collapses), _current_leap(trace, voltage_v, worst), unrecovered)
    return InsulationAlarm(kind="collapse", since=float(times[collapses[0].start]), cause=cause)


def _fall_into_range_alarm(trace: Trace) -> InsulationAlarm | None:
    """Return an alarm if the resistance starts over the tester's range and then falls into it.

    This is for a range of unknown size, which hides how far the resistance fell.
    """
    if trace.bounds is None or not trace.time_s.size or (trace.bounds.sides > 0).any():
        return None
    since = float(trace.bounds.time_s[-1])
    # A limit that no cell stated was taken from the highest resistance, and hides the fall to it.
    is_unstated = trace.bounds.current[-1] == np.abs(trace.current_a).min()
    if not (is_unstated and 15 <= since < trace.time_s[0]):
        return None
    return InsulationAlarm(kind="rise", since=since, cause=RangeFault.FALLS_INTO_RANGE)


def _may_be_warming(
    trace: Trace, courses: Courses, fit: Callable[[], RelaxationFit | None]
) -> bool:
    """Tell whether the temperature, as logged or as it may have run, explains a rising current."""
    readings = trace.readings
    if courses.is_steady or readings.rise(courses):
        return False
    if not courses.is_unknown:
        return True
    index = resistance_ratio(readings, *POLARIZATION_INDEX_S)
    if readings.time_s[-1] < _SHORTEST_WARMING_S or (index and index.number < 1):
        return False
    fitted = fit()
    return fitted is not None and fitted.follows_model and fitted.drift_share <= _MOST_WANDER


def alarms_of(
    trace: Trace,
    voltage_v: float | None,
    courses: Courses,
    fit: Callable[[], RelaxationFit | None],
) -> tuple[InsulationAlarm, ...]:
    """Return the trace's gravest alarm, if it has one.

    `fit` gives the relaxation fit, and is called only if a rise may be due to warming.
    """
    if alarm := _collapse_alarm(trace, voltage_v):
        return (alarm,)
    if (rise := trace.readings.rise()) and not _may_be_warming(trace, courses, fit):
        return (InsulationAlarm(kind="rise", since=round(rise.since_s, 3), cause=rise),)
    alarm = _fall_into_range_alarm(trace)
    return (alarm,) if alarm else ()


def weak_signs_of(
    trace: Trace, voltage_v: float | None, courses: Courses, ratios: Mapping[str, Bounded | None]
) -> tuple[WeakSign, ...]:
    """Return the signs of a fault that are too weak for an alarm.

    They are brief drops of the resistance, a rise that warming explains, and any of the tester's
    `ratios` that is just below 1.
    """
    readings = trace.readings
    drops = [
        BriefDrop(
            float(readings.time_s[excursion.start]), _current_leap(trace, voltage_v, excursion)
        )
        for excursion in readings.excursions
    ]
    if rise := readings.rise():
        return *drops, RiseByWarming(rise, is_temperature_logged=not courses.is_unknown)
    low_ratios = [
        RatioJustBelowOne(name)
        for name, ratio in ratios.items()
        if ratio and ratio.side <= 0 and round(ratio.number, 2) < 1
    ]
    return *drops, *low_ratios


PHYSICAL = "physical"
DEFAULT_HORIZON_S = 1300
_MOST_FORECAST_POINTS = 10_000
_MOST_NETWORK_STEPS = 20_000
_FEWEST_WINDOWS = 20
_DROPOUT_PASSES = 30
_USUAL_CONDUCTIVITY_S_PER_M = (1e-17, 1e-8)


@dataclass(frozen=True)
class Assessment:
    """What one polarization test shows. Currents are in amperes and in the sign of the trace."""

    trace: Trace
    model: str
    voltage_v: float | None
    geometric_capacitance_f: float | None
    ratios: dict[str, Bounded | None]
    """The polarization index and the absorption ratio, by those names. Either may be a bound."""
    resistances: dict[float, Bounded]
    """In ohms by time in seconds: at one minute, at ten and at the end, given a voltage."""
    remarks: tuple[TraceRemark, ...]
    precision: float
    """The wanted precision of the conductivity, as a share either way."""
    temperature: Courses
    alarms: tuple[InsulationAlarm, ...] = ()
    weak_signs: tuple[WeakSign, ...] = ()
    """Signs of a fault that were too weak for an alarm."""
    fit: RelaxationFit | None = None
    """None under an alarm, or if the readings are too few or end beyond the tester's range."""
    conductivity: Estimate | None = None
    """In S/m, with its 90% interval. A `low` of zero means that only an upper bound is known."""
    celsius: float | None = None
    """The temperature that the conductivity is for, if one is known."""
    time_s: FloatArray = field(default_factory=lambda: np.empty(0))
    """The times of the forecast, from the voltage step; none if nothing was forecast."""
    current_a: FloatArray = field(default_factory=lambda: np.empty(0))
    current_low_a: FloatArray = field(default_factory=lambda: np.empty(0))
    current_high_a: FloatArray = field(default_factory=lambda: np.empty(0))
    more_time_s: float | None = None
    """Roughly how much longer to charge for that precision; None if no time can be named."""

    @property
    def polarization_index(self) -> float | None:
        """Return the resistance at ten minutes over that at one minute.

        It is None if the record lacks it, or if `ratios` has only a bound on it.
        """
        return ratio.value if (ratio := self.ratios["polarization_index"]) else None

    @property
    def absorption_ratio(self) -> float | None:
        """Return the resistance at 60 s over that at 30 s.

        It is None if the record lacks it, or if `ratios` has only a bound on it.
        """
        return ratio.value if (ratio := self.ratios["absorption_ratio"]) else None

    @property
    def doubts(self) -> tuple[str, ...]:
        """Return a sentence for each sign of a fault that was too weak for an alarm."""
        return tuple(map(wording.weak_sign_text, self.weak_signs))

    @property
    def notes(self) -> tuple[str, ...]:
        """Return the sentences on how the file was read, and then on how the trace was treated."""
        return *self.trace.notes, *map(wording.remark_text, self.remarks)

    @property
    def can_stop(self) -> bool:
        """Tell whether the conductivity is already known to the wanted precision."""
        return self.more_time_s == 0


def _require_within(value: float, low: float, high: float, subject: str, unit: str = "") -> float:
    """Return the value if it is from `low` to `high`, and else raise `InputError` on `subject`."""
    if not low <= value <= high:
        raise InputError(
            f"{subject} is {value:g}{unit}, but must be from {low:g} to {high:g}{unit}."
        )
    return value


def _geometric_capacitance(
    geometric_f: float | None, measured_f: float | None, permittivity: float | None
) -> float | None:
    """Return the geometric capacitance in farads: as given, or a measured one over permittivity.

    Return None if nothing is given, and raise `InputError` for any other mix or an absurd value.
    """
    if geometric_f is None and measured_f is None and permittivity is None:
        return None
    if geometric_f is not None and measured_f is None and permittivity is None:
        return _require_within(geometric_f, 1e-13, 1e-4, "The geometric capacitance", " F")
    if geometric_f is None and measured_f is not None and permittivity is not None:
        measured = _require_within(measured_f, 1e-13, 1e-4, "The measured capacitance", " F")
        return measured / _require_within(permittivity, 1, 100, "The relative permittivity")
    raise InputError(
        "Give either --geometric-capacitance, which is that of the electrodes in vacuum, or both "
        "--measured-capacitance and --permittivity. A measured capacitance is the geometric one "
        "times the relative permittivity, so taking one for the other skews the result severalfold."
    )


def _forecast_times(end_s: float, until_s: float | None) -> FloatArray:
    """Return the times to forecast, from the last reading to `until_s` or for 1,300 s.

    They are about a second apart, but never more than 10,000.
    """
    until = end_s + DEFAULT_HORIZON_S if until_s is None else until_s
    if not end_s < until <= 10 * LONGEST_S:
        raise InputError(
            f"--until is {until:g} s. It counts from the voltage step, so it must be after the "
            f"last reading at {end_s:g} s, and at most {10 * LONGEST_S:g} s."
        )
    steps = min(math.ceil(round(until - end_s, 6)), _MOST_FORECAST_POINTS)
    return np.linspace(end_s, until, max(steps, 1) + 1)[1:]


def _fit_remarks(trace: Trace, fit: RelaxationFit, sigma: Estimate | None) -> Iterator[TraceRemark]:
    """Yield cautions about a fit: spikes, drift, misfit, an odd conductivity or unused data."""
    if fit.spikes:
        yield SpikesLeftOut(fit.spikes)
    if not fit.follows_model:
        yield FitCaution.NOT_A_RELAXATION
    elif fit.drift_share > 0.005:
        yield CurrentDrift(fit.drift_share)
    if sigma and not _USUAL_CONDUCTIVITY_S_PER_M[0] < sigma.high < _USUAL_CONDUCTIVITY_S_PER_M[1]:
        yield FitCaution.IMPLAUSIBLE_CONDUCTIVITY
    if trace.depolarization is not None and not fit.used_depolarization:
        yield FitCaution.DEPOLARIZATION_LEFT_OUT


def _without_faulty_temperatures(trace: Trace) -> tuple[Trace, tuple[TraceRemark, ...]]:
    """Return the trace without the readings of a faulty thermometer, and remarks on the rest."""
    celsius = trace.celsius
    remarks: list[TraceRemark] = []
    if celsius is not None and (faulty := impossible_leaps(trace.time_s, celsius)).any():
        remarks.append(LeapingTemperatures(int(faulty.sum())))
        celsius = np.where(faulty, np.nan, celsius)
    if celsius is not None and (read := celsius[~np.isnan(celsius)]).size > 1 and not np.ptp(read):
        remarks.append(ConstantTemperature(float(read[0])))
    return replace(trace, celsius=celsius), tuple(remarks)


def _temperature_courses(trace: Trace, steady: bool) -> tuple[Courses, float | None]:
    """Return how the temperature may have run during the test, and the test's temperature in °C.

    It ran as logged if the readings span most of the test, and is otherwise unknown, unless the
    user says that it was `steady`. The second result is None if no temperature was read.
    """
    celsius, end_s = trace.celsius, float(trace.readings.time_s[-1])
    read = np.empty(0) if celsius is None else trace.time_s[~np.isnan(celsius)]
    if celsius is not None and read.size and np.ptp(read) >= 0.7 * (end_s - trace.time_s[0]):
        courses = Courses.logged(trace.time_s, celsius)
        if steady and np.nanmax(celsius) - np.nanmin(celsius) > 1 and not courses.is_steady:
            raise InputError(
                f"{trace.name}: the temperature runs from {np.nanmin(celsius):g} to "
                f"{np.nanmax(celsius):g} °C. Leave out --steady-temperature."
            )
        return Courses.steady(courses.end_celsius) if steady else courses, courses.end_celsius
    # A reading or two at one end names the temperature, and does not show that it stayed.
    named = float(np.nanmean(celsius)) if celsius is not None and read.size else None
    return Courses.steady(named) if steady else Courses.unknown(end_s), named


def _conductivity_at(sigma: Estimate, measured_celsius: float | None, celsius: float) -> Estimate:
    """Convert a conductivity from the test's temperature to `celsius`, by Arrhenius's law.

    The interval widens to span the plausible activation energies.
    """
    if measured_celsius is None:
        raise InputError("--at-celsius needs the temperature of the test, as a column of the file.")
    _require_within(celsius, -40, 140, "--at-celsius")
    usual, *ends = arrhenius_factor(
        measured_celsius, celsius, [USUAL_ACTIVATION_EV, *ACTIVATION_EV]
    ).tolist()
    return Estimate(sigma.value * usual, sigma.low * min(ends), sigma.high * max(ends))


def _resistances(trace: Trace, voltage: float | None) -> dict[float, Bounded]:
    """Return the insulation resistance in ohms at 60 s, at 600 s and at the end, by time.

    Times that the record lacks are left out, and so are all if the voltage is not known.
    """
    end = float(trace.readings.time_s[-1])
    times = [60.0, 600.0]
    if not any(math.isclose(end, time, rel_tol=0.02) for time in times):
        times.append(end)
    currents = {time: current_at(trace.readings, time) for time in times}
    return {
        time: Bounded(voltage / current.number, -current.side)
        for time, current in currents.items()
        if voltage and current
    }


def _obstacle_to_fit(trace: Trace) -> NoFit | None:
    """Return why the trace cannot be extrapolated, or None if it can."""
    ends_beyond_range = bool(trace.readings.sides[-1])
    if ends_beyond_range or trace.time_s.size < MIN_SAMPLES:
        return NoFit(ends_beyond_range, trace.time_s.size)
    return None


def _fitted(trace: Trace, courses: Courses) -> RelaxationFit:
    """Fit a steady current plus decays to the trace, or raise `InputError` if it allows no fit."""
    record = trace.time_s, trace.current_a
    try:
        return fit_relaxation(*record, depolarization=trace.depolarization, temperature=courses)
    except ValueError as error:
        raise InputError(f"{trace.name}: {error}.") from error


def assess(
    trace: Trace,
    *,
    voltage_v: float | None = None,
    geometric_capacitance_f: float | None = None,
    measured_capacitance_f: float | None = None,
    permittivity: float | None = None,
    steady_temperature: bool = False,
    at_celsius: float | None = None,
    until_s: float | None = None,
    precision: float = 0.1,
    model: str = PHYSICAL,
) -> Assessment:
    """Check a polarization test for faults, and estimate its conductivity and future current.

    A current that rises or a resistance that collapses raises `alarms`, and nothing is forecast.
    The polarization index and the absorption ratio are given in either case.

    Args:
        trace: From `read_trace`, or made from arrays.
        voltage_v: The test voltage; by default the trace's own.
        geometric_capacitance_f: That of the electrodes in vacuum. The conductivity, in S/m, needs
            the voltage and either this or the next two.
        measured_capacitance_f: That of the insulation, as a bridge reads it.
        permittivity: The relative permittivity at the frequency of that measurement.
        steady_temperature: The temperature did not change. Unless this is set or the trace has
            temperatures, the interval allows for ordinary cooling or warming.
        at_celsius: A temperature to convert the conductivity to.
        until_s: The end of the forecast, from the voltage step; by default 1,300 s past the trace.
        precision: The share either way to which the conductivity must be known for `can_stop`.
        model: "physical" for the relaxation fit, or a model of the paper such as "residual-lstm".
    """
    stated = trace.voltage_v if voltage_v is None else voltage_v
    voltage = (
        None if stated is None else _require_within(abs(stated), 0.1, 1e6, "The voltage", " V")
    )
    capacitance = _geometric_capacitance(
        geometric_capacitance_f, measured_capacitance_f, permittivity
    )
    if capacitance and voltage is None:
        raise InputError("Give the test voltage, as in --voltage 1000.")
    _require_within(100 * precision, 100 * HIDDEN_DRIFT + 1, 90, "The precision", "%")
    if not trace.readings.time_s.size:
        raise InputError(f"{trace.name} has no readings.")
    trace, remarks = _without_faulty_temperatures(trace)
    courses, celsius = _temperature_courses(trace, steady_temperature)
    readings = trace.readings
    ratios = {
        "polarization_index": resistance_ratio(readings, *POLARIZATION_INDEX_S),
        "absorption_ratio": resistance_ratio(readings, *ABSORPTION_RATIO_S),
    }
    obstacle = _obstacle_to_fit(trace)
    fit_once = cache(lambda: _fitted(trace, courses))
    alarms = alarms_of(trace, voltage, courses, lambda: None if obstacle else fit_once())
    result = Assessment(
        trace=trace,
        model=model,
        voltage_v=voltage,
        geometric_capacitance_f=capacitance,
        ratios=ratios,
        resistances=_resistances(trace, voltage),
        remarks=remarks,
        precision=precision,
        temperature=courses,
        alarms=alarms,
        weak_signs=() if alarms else weak_signs_of(trace, voltage, courses, ratios),
        celsius=celsius,
    )
    if alarms:
        return result
    if obstacle:
        if not (any(ratios.values()) or trace.bounds or trace.winding):
            raise InputError(wording.no_fit_text(obstacle, trace.name))
        return replace(result, remarks=(*remarks, obstacle))
    result = _extrapolated(result, fit_once(), _forecast_times(float(trace.time_s[-1]), until_s))
    if at_celsius is None or result.conductivity is None:
        return result
    return replace(
        result,
        conductivity=_conductivity_at(result.conductivity, celsius, at_celsius),
        celsius=at_celsius,
    )


def _extrapolated(result: Assessment, fit: RelaxationFit, time: FloatArray) -> Assessment:
    """Return the assessment with its conductivity, its forecast at `time` and the time to go."""
    trace, capacitance, voltage = result.trace, result.geometric_capacitance_f, result.voltage_v
    sigma = fit.conductivity(capacitance, voltage) if capacitance and voltage else None
    remarks = [*result.remarks, *_fit_remarks(trace, fit, sigma)]
    if result.model == PHYSICAL:
        current, (low, high) = fit.current(time), fit.current_band(time)
    else:
        current, low, high = _network_forecast(trace, result.model, time)
        if sigma and capacitance and voltage:
            value = float(conductivity(abs(current[-1]), capacitance, voltage))
            sigma = Estimate(value, min(sigma.low, value), max(sigma.high, value))
        remarks.append(NetworkUsed(result.model))
    return replace(
        result,
        fit=fit,
        conductivity=sigma,
        time_s=time,
        current_a=current,
        current_low_a=low,
        current_high_a=high,
        more_time_s=fit.more_time_s(result.precision),
        remarks=tuple(remarks),
    )


def _network_forecast(
    trace: Trace, name: str, time_s: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Train one of the paper's models on the trace, and forecast the current at `time_s`.

    Return the current in amperes, and the low and high ends of its 90% band under dropout. The
    model is fed its own output. Of the settings that the spec lists for it, the one that validates
    best is used.
    """
    from hipot.data.logs import each_second
    from hipot.experiments.paper_models import paper_forecasters

    models = paper_forecasters("pdc-residual-lstm", "one-second", "own-output", {})
    if name not in models:
        raise InputError(f'There is no model "{name}".{suggestion(name, models)}')
    steps = max(2, math.ceil(time_s[-1] - trace.time_s[-1]))
    if steps > _MOST_NETWORK_STEPS:
        raise InputError(
            f"{name} forecasts at most {_MOST_NETWORK_STEPS:,} s ahead. Lower --until."
        )
    model, record = models[name], each_second(trace.time_s, trace.polarity * trace.current_a)
    if (1 - model.skipped_share) * len(record) < model.lookback + _FEWEST_WINDOWS:
        raise InputError(f"{trace.source} is too short for {name} to learn from.")
    value, spread = model.extrapolate(record, steps, _DROPOUT_PASSES)
    if not np.isfinite(value + spread).all():
        raise RunError(f"The forecast of {name} ran away. The default model cannot.")
    seconds = trace.time_s[-1] + np.arange(1, steps + 1)
    current = trace.polarity * np.interp(time_s, seconds, value)
    reach = NormalDist().inv_cdf(0.95) * np.interp(time_s, seconds, spread)
    return current, current - reach, current + reach
