"""Decides whether a trace raises an alarm, and finds the signs that are too weak for one."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
from pydantic import Field, computed_field

from hipot.pdc import wording
from hipot.pdc.findings import (
    BriefDrop,
    Collapses,
    CurrentLeap,
    PolarizationFault,
    RangeFault,
    RatioJustBelowOne,
    RiseByWarming,
    WeakSign,
)
from hipot.records import Record
from hipot.tables.traces import Trace
from oilpaper.dielectric import Courses, RelaxationFit
from oilpaper.dielectric.faults import Excursion
from oilpaper.dielectric.indices import POLARIZATION_INDEX_S, Bounded, resistance_ratio

_SHORTEST_WARMING_S = 1200.0
"""In a shorter test, warming that was not logged is no excuse for a rise."""
_MOST_WANDER = 0.02
"""Warming explains a rise only if the fit needs no more drift than this beside it."""


class Alarm(Record):
    """A sign of failing insulation, to which the model of a settling current does not apply."""

    kind: Literal["rise", "collapse"]
    since: float
    """In seconds from the voltage step."""
    cause: PolarizationFault = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        return wording.alarm_text(self.cause, self.since)


def _leap(trace: Trace, voltage_v: float | None, excursion: Excursion) -> CurrentLeap:
    readings = trace.readings
    before, peak = (
        Bounded(float(readings.current[place]), int(readings.sides[place]))
        for place in (excursion.start - 1, excursion.peak)
    )
    return CurrentLeap(before, peak, float(readings.time_s[excursion.peak]), voltage_v)


def _collapse(trace: Trace, voltage_v: float | None) -> Alarm | None:
    readings, collapses = trace.readings, trace.readings.collapses
    times = readings.time_s
    if not collapses:
        if readings.sides[-1] <= 0:
            return None
        return Alarm(kind="collapse", since=float(times[0]), cause=RangeFault.SHORT_CIRCUIT)
    worst, last = max(collapses, key=lambda leap: leap.factor), collapses[-1]
    unrecovered = times.size - last.start if last.stop == times.size else 0
    cause = Collapses(len(collapses), _leap(trace, voltage_v, worst), unrecovered)
    return Alarm(kind="collapse", since=float(times[collapses[0].start]), cause=cause)


def _fall_into_range(trace: Trace) -> Alarm | None:
    """Find a resistance that begins over a range of unknown size, and then stays within it."""
    if trace.bounds is None or not trace.time_s.size or (trace.bounds.sides > 0).any():
        return None
    since = float(trace.bounds.time_s[-1])
    # A limit that no cell stated was taken from the highest resistance, and hides the fall to it.
    is_unstated = trace.bounds.current[-1] == np.abs(trace.current_a).min()
    if not (is_unstated and 15 <= since < trace.time_s[0]):
        return None
    return Alarm(kind="rise", since=since, cause=RangeFault.FALLS_INTO_RANGE)


def _may_be_warming(
    trace: Trace, courses: Courses, fit: Callable[[], RelaxationFit | None]
) -> bool:
    """Whether the temperature, as logged or as it may have run, accounts for every rise."""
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
) -> tuple[Alarm, ...]:
    """Return the trace's gravest alarm, if it has one.

    `fit` gives the relaxation fit, and is called only if a rise may be due to warming.
    """
    if alarm := _collapse(trace, voltage_v):
        return (alarm,)
    if (rise := trace.readings.rise()) and not _may_be_warming(trace, courses, fit):
        return (Alarm(kind="rise", since=round(rise.since_s, 3), cause=rise),)
    return tuple(filter(None, [_fall_into_range(trace)]))


def weak_signs_of(
    trace: Trace, voltage_v: float | None, courses: Courses, ratios: Mapping[str, Bounded | None]
) -> tuple[WeakSign, ...]:
    """Return each sign of a fault that was too weak for an alarm."""
    readings = trace.readings
    drops = [
        BriefDrop(float(readings.time_s[excursion.start]), _leap(trace, voltage_v, excursion))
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
