"""The plot of an outlook, under its answer."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from hipot.forecast.outlook import Outlook
from hipot.forecast.presentation import answer
from hipot.records import Figure, Panel, Series
from hipot.report.answer_figures import PlottedAnswer, answer_figure
from oilpaper.arrays import FloatArray
from oilpaper.forecast.forecaster import Forecast

_POINTS = 2000


def _numbers(values: FloatArray) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _clock(times: Iterable[datetime]) -> list[str]:
    return [time.replace(tzinfo=None).isoformat(timespec="seconds") for time in times]


def _marks(outlook: Outlook) -> list[Series]:
    log, count = outlook.log, len(outlook.times)
    last_reading = int(np.flatnonzero(~np.isnan(log.celsius))[-1])
    first = max(last_reading - max(4 * count, 24), 0)
    stride = (last_reading - first) // _POINTS + 1
    past = np.arange(last_reading, first - 1, -stride)[::-1]
    past_times, times = _clock(map(log.grid.time, past)), _clock(outlook.times)
    band, ends = f"{100 * outlook.level:g}% interval", [past_times[0], times[-1]]

    def course(name: str, celsius: FloatArray, forecast: Forecast) -> list[Series]:
        value, low, high = map(_numbers, forecast)
        return [
            Series(label=name, x=past_times, y=_numbers(celsius[past])),
            Series(
                kind="line" if count > 1 else "points", label=f"{name}, forecast", x=times, y=value
            ),
            # A band of one step has no width, so its ends are drawn as points.
            Series(kind="band", label=f"{name}, {band}", x=times, y=low, y_high=high)
            if count > 1
            else Series(kind="points", label=f"{name}, {band}", x=times * 2, y=low + high),
        ]

    marks = course("oil", log.celsius, outlook.oil)
    if outlook.hot_spot and outlook.past_hot_spot is not None:
        marks += course("hot spot", outlook.past_hot_spot, outlook.hot_spot)
    limits = {"oil": outlook.limit, "hot spot": outlook.limit and outlook.limit.hot_spot}
    marks += [
        Series(label=f"{name} limit, {limit.celsius:g} °C", x=ends, y=[limit.celsius] * 2)
        for name, limit in limits.items()
        if limit
    ]
    if log.doubted and (shown := np.flatnonzero(log.doubted.steps >= first)[::-stride]).size:
        # A logger's -999 would squeeze everything else into a line.
        read = log.doubted.celsius[shown]
        drawn = read.clip(-60, 260)
        label = "not believed" + (" (some off the scale)" * bool(np.any(read != drawn)))
        when = _clock(map(log.grid.time, log.doubted.steps[shown]))
        marks.append(Series(kind="points", label=label, x=when, y=_numbers(drawn)))
    return marks


def _plotted(outlook: Outlook) -> PlottedAnswer:
    stale = [note.text for note in outlook.notes if note.kind == "stale" and not outlook.alarms]
    return PlottedAnswer(
        outlook.log.asset,
        outlook.log.source,
        [*answer(outlook), *stale],
        has_alarm=bool(outlook.alarms),
        panels=[Panel(y_label="Temperature, °C", time_axis=True, series=_marks(outlook))],
    )


def figure(outlooks: Sequence[Outlook]) -> Figure:
    """Draw one panel for each transformer."""
    answers, simulated = [_plotted(outlook) for outlook in outlooks], outlooks[0].log.simulated
    return answer_figure("forecast", answers, plural="transformers", simulated=simulated)
