"""The plot of assessments, under their answers."""

from collections.abc import Sequence

import numpy as np

from hipot.pdc.assessment import PHYSICAL, Assessment
from hipot.pdc.presentation import answer
from hipot.records import Figure, Panel, Series
from hipot.report.answer_figures import PlottedAnswer, answer_figure
from oilpaper.arrays import FloatArray, IntArray

_PLOTTED_POINTS = 400
_TIME_LABEL, _CURRENT_LABEL = "Time (s)", "Size of the current (nA)"


def _spread(time_s: FloatArray) -> IntArray:
    """Indices of times that lie about evenly on a logarithmic axis."""
    places = np.searchsorted(time_s, np.geomspace(time_s[0], time_s[-1], _PLOTTED_POINTS))
    return np.unique(places.clip(max=time_s.size - 1))


def _point_series(label: str, time_s: FloatArray, current_a: FloatArray) -> list[Series]:
    """Return a series of readings, or none if there are no readings."""
    if not time_s.size:
        return []
    kept = _spread(time_s) if time_s.size > _PLOTTED_POINTS else slice(None)
    y = (1e9 * np.abs(current_a[kept])).tolist()
    return [Series(kind="points", label=label, x=time_s[kept].tolist(), y=y)]


def _record(result: Assessment) -> list[Series]:
    """Return the readings, with any bounds and the peak of every leap set apart."""
    trace, readings = result.trace, result.trace.readings
    peaks = np.isin(np.arange(readings.sides.size), [leap.peak for leap in readings.excursions])
    marked = {
        "Beyond the range: the current is lower": readings.sides < 0,
        "Beyond the range: the current is higher": readings.sides > 0,
        "Collapse" if readings.collapses else "Spike": peaks & (readings.sides == 0),
    }
    for alarm in result.alarms:
        if alarm.kind == "rise":
            marked["Since the rise began"] = (readings.time_s >= alarm.since) & (
                readings.sides == 0
            )
    series = _point_series("Polarization", trace.time_s, trace.current_a)
    if trace.depolarization is not None:
        series += _point_series("Depolarization", *trace.depolarization)
    for label, chosen in marked.items():
        drawn = chosen & np.isfinite(readings.current)
        series += _point_series(label, readings.time_s[drawn], readings.current[drawn])
    return series


def _forecast(result: Assessment) -> list[Series]:
    if result.fit is None:
        return []
    kept, scale = _spread(result.time_s), 1e9 * result.trace.polarity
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


def _whole(result: Assessment) -> Panel:
    """Draw the whole record on logarithmic axes."""
    series = [*_record(result), *_forecast(result)]
    return Panel(
        x_label=_TIME_LABEL,
        y_label=_CURRENT_LABEL,
        log_x=bool(series),
        log_y=bool(series),
        series=series,
    )


def _end(result: Assessment) -> list[Panel]:
    """Draw the end of the record and its forecast, if it has one, on linear axes."""
    if result.fit is None:
        return []
    trace = result.trace
    late = trace.time_s >= trace.time_s[-1] / 3
    _, low, high = 1e9 * np.array(result.fit.dc_current)
    span = [float(trace.time_s[late][0]), float(result.time_s[-1])]
    series = [
        *_point_series("Polarization", trace.time_s[late], trace.current_a[late]),
        *_forecast(result),
        Series(kind="band", label="Steady current", x=span, y=[low] * 2, y_high=[high] * 2),
    ]
    return [Panel(x_label=_TIME_LABEL, y_label=_CURRENT_LABEL, series=series)]


def figure(results: Sequence[Assessment]) -> Figure:
    """Draw one winding's record and its end, or the record of each of several windings."""
    answers = [
        PlottedAnswer(
            result.trace.winding,
            result.trace.source,
            answer(result),
            has_alarm=bool(result.alarms),
            panels=[_whole(result), *_end(result)],
        )
        for result in results
    ]
    return answer_figure("pdc", answers, plural="windings", simulated=results[0].trace.simulated)
