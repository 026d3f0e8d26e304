"""An assessment in the forms that the command gives: JSON, CSV rows, lines of text and a plot.

The simulated test that `hipot pdc --demo` shows is here too.
"""

import math
from collections.abc import Sequence

import numpy as np

from hipot.pdc.assessment import PHYSICAL, Assessment
from hipot.pdc.wording import in_ohms, ratio_name, simulated_truth_text, with_side
from hipot.records import FigureData, Panel, Series
from hipot.report.answer_figures import PlottedAnswer, answer_figure
from hipot.tables.traces import Trace
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.dielectric import simulate
from oilpaper.dielectric.indices import Bounded
from oilpaper.dielectric.temperature import ACTIVATION_EV

FORMAT = 1


def _forecast_rows(result: Assessment) -> list[list[float]]:
    """Return a row of time, current, low and high for each point of the forecast."""
    columns = result.time_s, result.current_a, result.current_low_a, result.current_high_a
    points: list[list[float]] = np.column_stack(columns).tolist()
    return points


def _bound_fields(name: str, number: Bounded | None) -> dict[str, float | None]:
    """Return the JSON keys `name`, `name_at_least` and `name_at_most`, with at most one filled.

    A value and each kind of bound have their own key, so that no program can confuse them.
    """
    return {
        name + ending: number.number if number and number.side == side else None
        for side, ending in ((0, ""), (1, "_at_least"), (-1, "_at_most"))
    }


def _ratio_fields(result: Assessment) -> dict[str, float | None]:
    """Return the JSON keys of the polarization index, the absorption ratio and bounds on them."""
    return {
        key: number
        for name, ratio in result.ratios.items()
        for key, number in _bound_fields(name, ratio).items()
    }


def _resistance_fields(time_s: float, ohms: Bounded) -> dict[str, float | None]:
    """Return the JSON object of one insulation resistance: its time, and its value or bound."""
    stated = {key: number for key, number in _bound_fields("ohms", ohms).items() if number}
    return {"time": time_s, "ohms": None, **stated}


def document(result: Assessment) -> dict[str, object]:
    """Return one winding's assessment as `--json` gives it, in s, A, V, F and S/m."""
    (value, low, high), fit = result.conductivity or (None, None, None), result.fit
    temperature = "steady" if result.temperature.is_steady else "logged"
    return {
        "format": FORMAT,
        "source": result.trace.source,
        "winding": result.trace.winding,
        "alarms": [alarm.model_dump() for alarm in result.alarms],
        "simulated": result.trace.simulated,
        "model": result.model,
        "voltage": result.voltage_v,
        "geometric_capacitance": result.geometric_capacitance_f,
        "measured_until": float(result.trace.readings.time_s[-1]),
        "used_depolarization": bool(fit and fit.used_depolarization),
        "conductivity": value,
        "conductivity_low": low,
        "conductivity_high": high,
        "celsius": result.celsius,
        "temperature": "unknown" if result.temperature.is_unknown else temperature,
        "activation_energy_ev": ACTIVATION_EV,
        **_ratio_fields(result),
        "insulation_resistance": [
            _resistance_fields(time, ohms) for time, ohms in result.resistances.items()
        ],
        "level": fit and fit.level,
        "follows_model": fit and fit.follows_model,
        "precision": result.precision,
        "can_stop": result.can_stop,
        "more_seconds": result.more_time_s,
        "notes": [*result.doubts, *result.notes],
        "forecast": [
            dict(zip(("time", "current", "low", "high"), point, strict=True))
            for point in _forecast_rows(result)
        ],
    }


def documents(results: Sequence[Assessment]) -> dict[str, object]:
    """Return the document of one winding, or of several each one's document and all the alarms."""
    if len(results) == 1:
        return document(results[0])
    alarms = [
        {"winding": result.trace.winding, **alarm.model_dump()}
        for result in results
        for alarm in result.alarms
    ]
    source, windings = results[0].trace.source, [document(result) for result in results]
    return {"format": FORMAT, "source": source, "alarms": alarms, "windings": windings}


def table(results: Sequence[Assessment]) -> tuple[list[str], list[list[object]]]:
    """Return the headers and rows of the CSV file: one row for each winding and forecast time.

    Each row repeats the conductivity and the ratios, so that the file holds the whole result. A
    winding with no forecast still gets one row.
    """
    columns = ["time (s)", "current (A)", "current_low (A)", "current_high (A)"]
    columns += [f"conductivity{end} (S/m)" for end in ("", "_low", "_high")] + ["can_stop", "data"]
    ratio_keys = sorted(_ratio_fields(results[0]), key=lambda key: key not in results[0].ratios)
    rows: list[list[object]] = []
    for result in results:
        origin = "simulated" if result.trace.simulated else "measured"
        repeated = [
            *(result.conductivity or [None] * 3),
            "yes" if result.can_stop else "no",
            f"forecast from {origin} data",
            result.celsius,
            *map(_ratio_fields(result).get, ratio_keys),
            result.trace.winding,
            " ".join(alarm.text for alarm in result.alarms),
        ]
        blank_point = [None] * 4
        rows += [[*point, *repeated] for point in _forecast_rows(result)] or [
            [*blank_point, *repeated]
        ]
    return [*columns, "celsius", *ratio_keys, "winding", "alarm"], rows


def _conductivity_text(result: Assessment) -> str:
    """Return the conductivity with its interval in words, or why it is not known."""
    if result.conductivity is None or result.fit is None:
        return "not known" if result.fit is None else "not known without a capacitance"
    value, low, high = result.conductivity
    if not result.fit.follows_model:
        return "not known, since the current does not settle as insulation's does"
    if low == 0:
        return f"at most {high:.3g} S/m; this record sets no lower bound (best fit {value:.2g})"
    return f"{value:.3g} S/m, {result.fit.level:.0%} interval {low:.3g} to {high:.3g}"


def _temperature_text(result: Assessment) -> str:
    """Say whether the temperature was unknown, steady or changing, and what the interval allows."""
    if result.temperature.is_unknown:
        return "not logged, so the interval allows for ordinary cooling or warming"
    energies = "activation energies of {} to {} eV".format(*ACTIVATION_EV)
    converted = result.celsius != result.temperature.end_celsius
    if not result.temperature.is_steady:
        return f"changing, as logged; the interval spans {energies}"
    return f"steady; the interval spans {energies}" if converted else "steady"


def _ratio_text(ratio: Bounded) -> str:
    """Spell a ratio to two decimals. A bound is rounded so that it stays true."""
    shifted = ratio._replace(number=ratio.number - 0.00499 * ratio.side)
    return with_side(shifted, "{:.2f}".format)


def answer(result: Assessment) -> list[str]:
    """Return the lines that an engineer needs first: any alarm, the conductivity and the ratios."""
    ratios = " ".join(
        f"{ratio_name(name).capitalize()}: {_ratio_text(ratio)}."
        for name, ratio in result.ratios.items()
        if ratio
    )
    if result.alarms:
        alarms = [f"ALARM. {alarm.text}" for alarm in result.alarms]
        withheld = "Under an alarm there is no forecast and no conductivity."
        return list(filter(None, [*alarms, ratios, withheld]))
    at = "" if result.celsius is None or not result.conductivity else f" at {result.celsius:.1f} °C"
    lines = [
        f"Conductivity{at}: {_conductivity_text(result)}",
        f"Can the test stop? {_stopping_advice(result).capitalize()}." if result.fit else "",
    ]
    # With no capacitance, the tester's ratios are the answer.
    lines = [*lines, ratios] if result.conductivity else [ratios, *lines]
    return list(filter(None, [*lines, *result.doubts]))


def _stopping_advice(result: Assessment) -> str:
    """Say whether the test can stop and, if not, what would give the wanted precision."""
    wanted, more = f"{100 * result.precision:g}%", result.more_time_s
    if not (result.fit and result.fit.follows_model):
        return "no: the record does not follow the model"
    if more is None and result.temperature.is_unknown:
        return (
            f"no: to reach {wanted}, log the temperature, or give --steady-temperature if it did "
            "not change"
        )
    if more is None:
        return f"no, and even a day of charging is not expected to give {wanted}"
    if more == 0:
        return f"yes: the conductivity is known within {wanted}"
    rounded = round(more, 1 - math.floor(math.log10(more)))
    if result.trace.depolarization is not None:
        return f"no: for {wanted}, repeat with about {rounded:,g} s more of charging"
    return f"no: for {wanted}, measure about {rounded:,g} s more, then check again"


def summary(result: Assessment) -> list[str]:
    """Return the lines that head a winding's output: its name, the answer and the resistances."""
    resistances = ", ".join(
        f"{with_side(ohms, in_ohms)} at {time:g} s" for time, ohms in result.resistances.items()
    )
    return [
        result.trace.name + (" (SIMULATED DATA)" if result.trace.simulated else ""),
        *answer(result),
        *([f"Insulation resistance: {resistances}."] if resistances else []),
    ]


def setup_lines(result: Assessment) -> list[str]:
    """Return two lines on what the file and the options say: the test, and its temperature."""
    trace, times = result.trace, result.trace.readings.time_s
    record = f"{times.size:,} readings up to {times[-1]:g} s"
    if trace.bounds:
        record += f", {trace.bounds.time_s.size:,} of them beyond the tester's range"
    if trace.depolarization is not None:
        record += f", and {trace.depolarization[0].size:,} of depolarization"
    voltage, capacitance = result.voltage_v, result.geometric_capacitance_f
    test = [record]
    if voltage:
        test.append(f"{voltage:g} V")
    if capacitance:
        test.append(f"geometric capacitance {capacitance * 1e12:,.5g} pF")
    if not trace.readings.sides[-1]:
        test.append(f"last reading {trace.current_a[-1]:.4g} A")
    return [f"Test: {', '.join(test)}", f"Temperature: {_temperature_text(result)}"]


def forecast_excerpt(result: Assessment) -> tuple[list[str], list[list[str]]]:
    """Return the headers and up to ten evenly spaced rows of the forecast, for the terminal."""
    points = _forecast_rows(result)
    shown = np.unique(np.linspace(0, len(points), 11)[1:].round().clip(1).astype(int) - 1)
    rows = [[f"{points[i][0]:,.7g}", *(f"{x:.4e}" for x in points[i][1:])] for i in shown]
    return ["Time (s)", "Forecast (A)", "Low (A)", "High (A)"], rows


_PLOTTED_POINTS = 400
_TIME_LABEL, _CURRENT_LABEL = "Time (s)", "Size of the current (nA)"


def _log_spaced(time_s: FloatArray) -> IntArray:
    """Return the indices of at most 400 times that lie about evenly on a logarithmic axis."""
    places = np.searchsorted(time_s, np.geomspace(time_s[0], time_s[-1], _PLOTTED_POINTS))
    return np.unique(places.clip(max=time_s.size - 1))


def _point_series(label: str, time_s: FloatArray, current_a: FloatArray) -> list[Series]:
    """Return the currents as one plotted series of points in nA, or no series if there are none."""
    if not time_s.size:
        return []
    kept = _log_spaced(time_s) if time_s.size > _PLOTTED_POINTS else slice(None)
    y = (1e9 * np.abs(current_a[kept])).tolist()
    return [Series(kind="points", label=label, x=time_s[kept].tolist(), y=y)]


def _reading_series(result: Assessment) -> list[Series]:
    """Return the readings to plot, with bounds, peaks of leaps and any rise as series apart."""
    trace, readings = result.trace, result.trace.readings
    peaks = np.isin(np.arange(readings.sides.size), [leap.peak for leap in readings.excursions])
    marked = {
        "Beyond the range: the current is lower": readings.sides < 0,
        "Beyond the range: the current is higher": readings.sides > 0,
        "Collapse" if readings.collapses else "Spike": peaks & (readings.sides == 0),
    }
    for alarm in result.alarms:
        if alarm.kind == "rise":
            is_later = readings.time_s >= alarm.since
            marked["Since the rise began"] = is_later & (readings.sides == 0)
    series = _point_series("Polarization", trace.time_s, trace.current_a)
    if trace.depolarization is not None:
        series += _point_series("Depolarization", *trace.depolarization)
    for label, chosen in marked.items():
        drawn = chosen & np.isfinite(readings.current)
        series += _point_series(label, readings.time_s[drawn], readings.current[drawn])
    return series


def _forecast_series(result: Assessment) -> list[Series]:
    """Return the forecast current in nA as a line and a band to plot, if there is a forecast."""
    if result.fit is None:
        return []
    kept, scale = _log_spaced(result.time_s), 1e9 * result.trace.polarity
    time = result.time_s[kept].tolist()
    edges = np.sort(
        scale * np.array([result.current_low_a, result.current_high_a])[:, kept], axis=0
    )
    name = "Forecast" if result.model == PHYSICAL else f"Forecast by {result.model}"
    return [
        Series(label=name, x=time, y=(scale * result.current_a[kept]).tolist()),
        Series(
            kind="band", label="Its range", x=time, y=edges[0].tolist(), y_high=edges[1].tolist()
        ),
    ]


def _whole_panel(result: Assessment) -> Panel:
    """Return a panel with the whole record and its forecast on logarithmic axes."""
    series = [*_reading_series(result), *_forecast_series(result)]
    return Panel(
        x_label=_TIME_LABEL,
        y_label=_CURRENT_LABEL,
        log_x=bool(series),
        log_y=bool(series),
        series=series,
    )


def _end_panels(result: Assessment) -> list[Panel]:
    """Return a linear panel of the record's end, its forecast and the steady current, if fitted."""
    if result.fit is None:
        return []
    trace = result.trace
    late = trace.time_s >= trace.time_s[-1] / 3
    _, low, high = 1e9 * np.array(result.fit.dc_current)
    span = [float(trace.time_s[late][0]), float(result.time_s[-1])]
    series = [
        *_point_series("Polarization", trace.time_s[late], trace.current_a[late]),
        *_forecast_series(result),
        Series(kind="band", label="Steady current", x=span, y=[low] * 2, y_high=[high] * 2),
    ]
    return [Panel(x_label=_TIME_LABEL, y_label=_CURRENT_LABEL, series=series)]


def figure(results: Sequence[Assessment]) -> FigureData:
    """Draw one winding's record and its end, or the record of each of several windings."""
    answers = [
        PlottedAnswer(
            result.trace.winding,
            result.trace.source,
            answer(result),
            has_alarm=bool(result.alarms),
            panels=[_whole_panel(result), *_end_panels(result)],
        )
        for result in results
    ]
    return answer_figure("pdc", answers, plural="windings", simulated=results[0].trace.simulated)


DEMO = simulate("general", seed=1, wetness=0.5)


def demo_trace() -> Trace:
    """Return half an hour of a simulated test at 20 °C, with a note of its true conductivity."""
    note = simulated_truth_text(DEMO.specimen.conductivity_s_per_m)
    time, current = DEMO.measure(1800)
    celsius = np.full(time.size, 20.0)
    return Trace(
        time, current, source="Simulated test", simulated=True, notes=(note,), celsius=celsius
    )
