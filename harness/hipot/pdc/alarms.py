"""Decides whether a trace raises an alarm, and words the alarms and the lesser doubts."""

import math
from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from hipot.records import Record
from hipot.tables.traces import Trace
from oilpaper.dielectric import Courses, RelaxationFit
from oilpaper.dielectric.faults import Excursion, Rise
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
    text: str


def in_ohms(ohms: float) -> str:
    power = int(np.clip(math.log10(float(f"{ohms:.3g}")) // 3, 1, 4))
    return f"{float(f'{ohms / 1000**power:.3g}'):g} {'kMGT'[power - 1]}Ω"


def with_side(number: Bounded, spell: Callable[[float], str]) -> str:
    """Spell a number, with words that mark it if it is only a bound."""
    return {0: "", 1: "at least ", -1: "at most "}[number.side] + spell(number.number)


def ratio_name(key: str) -> str:
    return key.replace("_", " ")


def _change(trace: Trace, voltage_v: float | None, leap: Excursion) -> str:
    """Say from what to what the resistance fell or, with no voltage, the current leapt."""
    readings, ends = trace.readings, []
    for place in (leap.start - 1, leap.peak):
        amperes, side = float(readings.current[place]), int(readings.sides[place])
        if voltage_v and amperes > 0:
            ends.append(with_side(Bounded(voltage_v / amperes, -side), in_ohms))
        else:
            ends.append("a current of " + with_side(Bounded(amperes, side), "{:.3g} A".format))
    if readings.sides[leap.peak] > 0:
        ends[1] = "below the tester's range"
    return "from {} to {}".format(*ends)


def _collapse(trace: Trace, voltage_v: float | None) -> Alarm | None:
    readings, collapses = trace.readings, trace.readings.collapses
    times = readings.time_s
    if not collapses:
        if readings.sides[-1] <= 0:
            return None
        text = "The resistance is below the tester's range throughout, as in a short circuit."
        return Alarm(kind="collapse", since=float(times[0]), text=text)
    since, worst = float(times[collapses[0].start]), max(collapses, key=lambda leap: leap.factor)
    change = _change(trace, voltage_v, worst)
    text = f"The resistance collapses at {since:g} s, {change}."
    if len(collapses) > 1:
        text = (
            f"The resistance collapses {len(collapses)} times from {since:g} s on, at worst "
            f"{change} at {times[worst.peak]:g} s."
        )
    if collapses[-1].stop == times.size:
        text += " It has not recovered by the last reading."
        if times.size - collapses[-1].start <= 3:
            text += " If that is only the tester switching off, end the file before it."
    return Alarm(kind="collapse", since=since, text=text)


def _fall_into_range(trace: Trace) -> Alarm | None:
    """Find a resistance that begins over a range of unknown size, and then stays within it."""
    if trace.bounds is None or not trace.time_s.size or (trace.bounds.sides > 0).any():
        return None
    since = float(trace.bounds.time_s[-1])
    # A limit that no cell stated was taken from the highest resistance, and hides the fall to it.
    is_unstated = trace.bounds.current[-1] == np.abs(trace.current_a).min()
    if not (is_unstated and 15 <= since < trace.time_s[0]):
        return None
    text = f"The resistance is over the tester's range until {since:g} s, and then falls into it."
    return Alarm(kind="rise", since=since, text=text)


def _risen(rise: Rise) -> str:
    return (
        f"The current rises by {rise.factor - 1:.0%} between {rise.since_s:.0f} s and "
        f"{rise.until_s:.0f} s"
    )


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
        text = f"{_risen(rise)}, so the resistance falls. In sound insulation it only grows."
        return (Alarm(kind="rise", since=round(rise.since_s, 3), text=text),)
    return tuple(filter(None, [_fall_into_range(trace)]))


def doubts_of(
    trace: Trace, voltage_v: float | None, courses: Courses, ratios: Mapping[str, Bounded | None]
) -> list[str]:
    """Return a note on each sign of a fault that was too weak for an alarm."""
    readings = trace.readings
    notes = [
        f"The resistance drops for a moment at {readings.time_s[leap.start]:g} s, "
        f"{_change(trace, voltage_v, leap)}. That was taken for interference; if it comes again in "
        "another test, suspect the insulation."
        for leap in readings.excursions
    ]
    if rise := readings.rise():
        cause = (
            "Warming could explain that, and so could a fault. Log the temperature, or give "
            "--steady-temperature if it did not change."
            if courses.is_unknown
            else "The logged warming can explain that."
        )
        return [*notes, f"{_risen(rise)}. {cause}"]
    return notes + [
        f"The {ratio_name(name)} is below 1, but by no more than the noise or the last digit of "
        "the readings could explain. Repeat the test with finer readings."
        for name, ratio in ratios.items()
        if ratio and ratio.side <= 0 and round(ratio.number, 2) < 1
    ]
