"""The sentence for each of a trace's `observations`: its alarms, weak signs and remarks."""

import math
from collections.abc import Callable

import numpy as np

from hipot.pdc import observations
from hipot.pdc.observations import CurrentLeap, FitCaution, RangeFault
from oilpaper.dielectric.faults import Rise
from oilpaper.dielectric.indices import Bounded
from oilpaper.dielectric.relaxation import MIN_SAMPLES

SHARED_CAPACITANCE = (
    "Every winding was given the same capacitance. If theirs differ, choose one winding with "
    "--column or --where."
)
_FIT_CAUTIONS = {
    FitCaution.NOT_A_RELAXATION: (
        "The current is not a steady part plus decays: it jumps or wanders. Do not rely on these "
        "figures. Look for a change of temperature, voltage or range, or for leakage."
    ),
    FitCaution.IMPLAUSIBLE_CONDUCTIVITY: (
        "This is far from any oil-paper insulation. Check the units of the inputs."
    ),
    FitCaution.DEPOLARIZATION_LEFT_OUT: (
        "The depolarization current does not fit the polarization, and was left out."
    ),
}


def in_ohms(ohms: float) -> str:
    """Spell a resistance to three digits, as in `1.2 GΩ`."""
    power = int(np.clip(math.log10(float(f"{ohms:.3g}")) // 3, 1, 4))
    return f"{float(f'{ohms / 1000**power:.3g}'):g} {'kMGT'[power - 1]}Ω"


def with_side(number: Bounded, spell: Callable[[float], str]) -> str:
    """Write a number with `spell`, after "at least" or "at most" if it is only a bound."""
    return {0: "", 1: "at least ", -1: "at most "}[number.side] + spell(number.number)


def ratio_name(key: str) -> str:
    """Turn a ratio's key, such as `polarization_index`, into words."""
    return key.replace("_", " ")


def _reading_text(current: Bounded, voltage_v: float | None) -> str:
    """Spell a reading as a resistance or, with no voltage, as a current."""
    if voltage_v and current.number > 0:
        return with_side(Bounded(voltage_v / current.number, -current.side), in_ohms)
    return "a current of " + with_side(current, "{:.3g} A".format)


def _from_and_to(leap: CurrentLeap) -> str:
    """Describe a leap of the current as a fall of resistance, as in `from 1.2 GΩ to 6 MΩ`."""
    peak = (
        "below the tester's range"
        if leap.peak.side > 0
        else _reading_text(leap.peak, leap.voltage_v)
    )
    return f"from {_reading_text(leap.before, leap.voltage_v)} to {peak}"


def _rise_text(rise: Rise) -> str:
    """Return a clause that says by what percentage the current rises, and between which times."""
    return (
        f"The current rises by {rise.factor - 1:.0%} between {rise.since_s:.0f} s and "
        f"{rise.until_s:.0f} s"
    )


def _collapses_text(collapses: observations.Collapses, since_s: float) -> str:
    """Say when, how often and how far the resistance collapses, and if it has not recovered."""
    worst = collapses.worst
    text = f"The resistance collapses at {since_s:g} s, {_from_and_to(worst)}."
    if collapses.count > 1:
        text = (
            f"The resistance collapses {collapses.count} times from {since_s:g} s on, at worst "
            f"{_from_and_to(worst)} at {worst.peak_s:g} s."
        )
    if collapses.unrecovered_readings:
        text += " It has not recovered by the last reading."
        if collapses.unrecovered_readings <= 3:
            text += " If that is only the tester switching off, end the file before it."
    return text


def alarm_text(fault: observations.PolarizationFault, since_s: float) -> str:
    """Say what raised an alarm, and since when."""
    match fault:
        case observations.Collapses():
            return _collapses_text(fault, since_s)
        case Rise():
            return (
                f"{_rise_text(fault)}, so the resistance falls. In sound insulation it only grows."
            )
        case RangeFault.SHORT_CIRCUIT:
            return "The resistance is below the tester's range throughout, as in a short circuit."
        case RangeFault.FALLS_INTO_RANGE:
            return (
                f"The resistance is over the tester's range until {since_s:g} s, and then falls "
                "into it."
            )


def weak_sign_text(sign: observations.WeakSign) -> str:
    """Describe a sign that is too weak for an alarm, and say what would settle it."""
    match sign:
        case observations.BriefDrop(since_s, leap):
            return (
                f"The resistance drops for a moment at {since_s:g} s, {_from_and_to(leap)}. That "
                "was taken for interference; if it comes again in another test, suspect the "
                "insulation."
            )
        case observations.RiseByWarming(rise, is_temperature_logged):
            if is_temperature_logged:
                return f"{_rise_text(rise)}. The logged warming can explain that."
            return (
                f"{_rise_text(rise)}. Warming could explain that, and so could a fault. Log the "
                "temperature, or give --steady-temperature if it did not change."
            )
        case observations.RatioJustBelowOne(ratio):
            return (
                f"The {ratio_name(ratio)} is below 1, but by no more than the noise or the last "
                "digit of the readings could explain. Repeat the test with finer readings."
            )


def no_fit_text(obstacle: observations.NoFit, subject: str = "The record") -> str:
    """Say why a trace, which `subject` names, cannot be extrapolated."""
    if obstacle.ends_beyond_range:
        return (
            f"{subject} ends beyond the tester's range, so it gives no forecast and no "
            "conductivity."
        )
    return f"{subject} has {obstacle.readings} readings, but a conductivity needs {MIN_SAMPLES}."


def remark_text(remark: observations.TraceRemark) -> str:
    """Say how a trace was treated, or how far its figures can be trusted."""
    match remark:
        case observations.LeapingTemperatures(count):
            return f"Temperatures that leap from the rest were left out: {count}."
        case observations.ConstantTemperature(celsius):
            return (
                f"Every temperature is {celsius:g} °C. If it was entered once and not measured "
                "throughout, give --column temperature=none, which allows for cooling."
            )
        case observations.SpikesLeftOut(count):
            return f"Spikes were left out of the fit: {count}."
        case observations.CurrentDrift(share):
            return f"The current drifts by about {share:.0%}; the interval allows it."
        case observations.NetworkUsed(model):
            return (
                f"The conductivity takes the last current that {model} forecasts as steady, as the "
                "paper does. The interval, widened to hold it, and the advice on stopping are of "
                "the relaxation fit. The forecast's band is that of dropout, which is no error "
                "bound."
            )
        case observations.NoFit():
            return no_fit_text(remark)
        case FitCaution():
            return _FIT_CAUTIONS[remark]


def simulated_truth_text(conductivity_s_per_m: float) -> str:
    """Say what conductivity a simulated trace was made with."""
    return f"The true conductivity of this simulation is {conductivity_s_per_m:.3g} S/m."
