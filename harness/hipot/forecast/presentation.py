"""An outlook in the forms that the command gives: JSON, CSV rows, lines of text and a plot."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal

import numpy as np

from hipot.forecast.all_clear import LARGEST_MULTIPLE, LimitAnswer, LimitTimes
from hipot.forecast.clock import duration_text, time_text
from hipot.forecast.hot_spot import PaperAgeing
from hipot.forecast.log import planned_columns
from hipot.forecast.outlook import Outlook
from hipot.records import FigureData, Panel, Series
from hipot.report.answer_figures import PlottedAnswer, answer_figure
from oilpaper.arrays import FloatArray
from oilpaper.forecast.forecaster import Forecast

Rows = tuple[list[str], list[list[object]]]
"""A table's headers, and its rows."""

_COLUMNS = ["time", "value", "low", "high"]
_PRINTED_ROWS = 48


def _forecast_rows(outlook: Outlook, forecast: Forecast) -> list[list[object]]:
    """Return a row of ISO time, value, low and high for each step of a forecast."""
    values = np.column_stack(forecast).round(4).tolist()
    return [[time.isoformat(), *row] for time, row in zip(outlook.times, values, strict=True)]


def _forecast_records(outlook: Outlook, forecast: Forecast) -> list[dict[str, object]]:
    """Return a JSON object of time, value, low and high for each step of a forecast."""
    return [dict(zip(_COLUMNS, point, strict=True)) for point in _forecast_rows(outlook, forecast)]


def document(outlook: Outlook) -> dict[str, object]:
    """Return one transformer's forecast, alarms, backtest and notes as `--json` gives them."""
    log = outlook.log
    return {
        "format": 1,
        "source": log.source,
        "transformer": log.asset,
        "alarms": outlook.alarms,
        "simulated": log.simulated,
        "unit": "C",
        "step_seconds": log.grid.step / 1000,
        "loads": log.load_names,
        "model": outlook.model,
        "level": outlook.level,
        "forecast": _forecast_records(outlook, outlook.oil),
        "hot_spot_forecast": outlook.hot_spot and _forecast_records(outlook, outlook.hot_spot),
        "limit": outlook.limit,
        "ageing": outlook.ageing,
        "backtest_from": outlook.backtest_from.isoformat(),
        "backtest": outlook.backtest,
        "notes": outlook.notes,
    }


def documents(outlooks: Sequence[Outlook]) -> dict[str, object]:
    """Return the JSON document of one transformer, or of several with all their alarms on top."""
    if len(outlooks) == 1:
        return document(outlooks[0])
    alarms = [
        {"transformer": outlook.log.asset, **alarm.model_dump()}
        for outlook in outlooks
        for alarm in outlook.alarms
    ]
    source, transformers = outlooks[0].log.source, [document(outlook) for outlook in outlooks]
    return {"format": 1, "source": source, "alarms": alarms, "transformers": transformers}


def table(outlooks: Sequence[Outlook]) -> Rows:
    """Return the headers and rows of the CSV file: one row for each transformer and step ahead."""
    rows: list[list[object]] = []
    for outlook in outlooks:
        data = "simulated" if outlook.log.simulated else "measured"
        alarms = " ".join(alarm.text for alarm in outlook.alarms)
        rest = ["C", outlook.model, data, outlook.log.asset, alarms]
        unknown = Forecast(*np.full((3, len(outlook.times)), np.nan))
        points = (
            _forecast_rows(outlook, part) for part in (outlook.oil, outlook.hot_spot or unknown)
        )
        rows += [[*oil, *rest, *hot_spot[1:]] for oil, hot_spot in zip(*points, strict=True)]
    hot_spot_columns = ["hot_spot", "hot_spot_low", "hot_spot_high"]
    return [*_COLUMNS, "unit", "model", "data", "transformer", "alarm", *hot_spot_columns], rows


def heading(outlook: Outlook) -> list[str]:
    """Return lines that say what was read: the readings, the loads, and every note on them."""
    log = outlook.log
    known = np.flatnonzero(~np.isnan(log.celsius))
    return [
        f"{known.size:,} readings at steps of {duration_text(log.grid.step)}, the last "
        f"{log.celsius[known[-1]]:.1f} °C at {time_text(log.grid.time(known[-1]))}.",
        f"Loads: {', '.join(log.load_names) or 'none'}.",
        *(note.text for note in outlook.notes),
    ]


def forecast_table(outlook: Outlook) -> tuple[str, Rows]:
    """Return the title and the table of the forecast for the terminal.

    Of a forecast of over 48 steps, evenly spaced steps are shown, up to its last.
    """
    count = len(outlook.times)
    stride = 1 if count <= _PRINTED_ROWS else -(-2 * count // _PRINTED_ROWS)
    parts, columns = [*outlook.oil], ["Time", "°C", "Low", "High"]
    if outlook.hot_spot:
        parts, columns = [*parts, *outlook.hot_spot], [*columns, "Hot spot", "Low", "High"]
    rows: list[list[object]] = [
        [time_text(outlook.times[step]), *(f"{part[step]:5.1f}" for part in parts)]
        for step in range((count - 1) % stride, count, stride)
    ]
    title = (
        "Forecast if the rise goes on"
        if _follows_a_rise(outlook)
        else f"Forecast by {outlook.model}"
    )
    title += f", with its {100 * outlook.level:g}% interval"
    title += f" (one step in {stride}; --out has all {count:,})" if stride > 1 else ""
    return title, (columns, rows)


def backtest_table(outlook: Outlook) -> tuple[str, Rows]:
    """Return the title and the table of each method's backtest errors, by horizon, best first."""
    rows: list[list[object]] = [
        [
            duration_text(row.horizon * outlook.log.grid.step),
            row.model + (" *" if row.chosen else ""),
            f"{row.rmse:.3f}",
            f"{row.mae:.3f}",
            "" if row.coverage is None else f"{row.coverage:.0%}",
        ]
        for row in sorted(outlook.backtest, key=lambda row: (row.horizon, row.rmse))
    ]
    title = (
        f"Backtest from {time_text(outlook.backtest_from)}, on past readings only (* is used above)"
    )
    if any(row.given_future for row in outlook.backtest):
        title += ".\nThe thermal model was given the true future of what is planned"
    return title, (["Ahead", "Method", "RMSE °C", "MAE °C", "In interval"], rows)


def answer(outlook: Outlook) -> list[str]:
    """Return the lines that an operator needs first: any alarm, the peaks, and the limits."""
    oil = "If that goes on, the oil" if _follows_a_rise(outlook) else "The oil"
    lines = [*(f"ALARM. {alarm.text}" for alarm in outlook.alarms), *_plan_as_read(outlook)]
    lines.append(f"{oil} {_peak_text(outlook, outlook.oil)}")
    if outlook.hot_spot:
        lines.append(f"The hot spot {_peak_text(outlook, outlook.hot_spot)}")
    if outlook.limit:
        lines += [
            _limit_sentence(outlook, outlook.limit),
            *_largest_load_lines(outlook, outlook.limit),
        ]
    return lines


def _plan_as_read(outlook: Outlook) -> list[str]:
    """Return a line on how long the plan is and how high it goes, so that a misread one shows."""
    if (plan := outlook.log.plan) is None:
        return []
    log, steps = outlook.log, len(plan.loads)
    peaks = [
        f"{np.nanmax(np.abs(plan.loads[:, column])):.4g} in {log.load_names[column]}"
        for column in planned_columns(log)
    ]
    text = (
        f"The {duration_text(steps * log.grid.step)} after the last reading, at "
        f"{time_text(log.grid.time(log.celsius.size - 1))}, are taken as a plan. "
    )
    text += f"It peaks at {', '.join(peaks[:3])}." if peaks else "It gives no load."
    if steps > len(outlook.times):
        text += f" Only its first {duration_text(len(outlook.times) * log.grid.step)} were checked."
    return [text]


def _peak_text(outlook: Outlook, forecast: Forecast) -> str:
    """Describe a forecast's peak, as in `peaks at 71 °C (68 to 75) at 2024-01-05 16:00.`

    The time is that of the forecast's peak. The ends of the interval may peak at other times.
    """
    value, low, high = (part.max() for part in forecast)
    when = time_text(outlook.times[int(forecast.value.argmax())])
    return f"peaks at {value:.0f} °C ({low:.0f} to {high:.0f}) at {when}."


def _follows_a_rise(outlook: Outlook) -> bool:
    """Tell whether there is an overheating alarm, under which the forecast continues the rise."""
    return any(alarm.kind == "overheating" for alarm in outlook.alarms)


def _limit_sentence(outlook: Outlook, limit: LimitAnswer) -> str:
    """Say that there is an all-clear, or else when each limit is reached and what is in doubt."""
    oil_limit = f"the oil's limit of {limit.celsius:g} °C"
    hot_spot_limit = limit.hot_spot and f"the hot spot's limit of {limit.hot_spot.celsius:g} °C"
    if limit.all_clear:
        until = time_text(outlook.times[-1])
        if hot_spot_limit:
            return (
                f"All-clear through {until}: the whole intervals stay below {oil_limit} and "
                f"{hot_spot_limit}."
            )
        return (
            f"All-clear for the oil through {until}: the whole interval stays below its limit of "
            f"{limit.celsius:g} °C. The hot spot is not known, and was not checked."
        )
    parts = ["No all-clear.", *_when_reached(limit, oil_limit)]
    if limit.trend_time and not (limit.already_reached or limit.forecast_time):
        parts.append(
            f"If the rise goes on at the usual load, it reaches {oil_limit} at "
            f"{time_text(limit.trend_time)}."
        )
    if limit.hot_spot and hot_spot_limit:
        parts += _when_reached(limit.hot_spot, hot_spot_limit)
    return " ".join([*parts, *limit.doubts])


def _when_reached(times: LimitTimes, limit: str) -> list[str]:
    """Return a sentence on when a temperature reaches its limit, or none if it never does."""
    if times.already_reached:
        return [f"The last reading has already reached {limit}."]
    if times.band_time is None:
        return []
    if times.forecast_time is None:
        return [f"The top of the interval reaches {limit} at {time_text(times.band_time)}."]
    sentence = f"The forecast reaches {limit} at {time_text(times.forecast_time)}"
    if times.band_time < times.forecast_time:
        sentence += f", and the top of its interval does at {time_text(times.band_time)}"
    return [f"{sentence}."]


def _largest_load_lines(outlook: Outlook, limit: LimitAnswer) -> list[str]:
    """Return a line with the largest multiple of the plan that gets the all-clear, if one does."""
    if limit.largest_load is None:
        return []
    or_more = " or more" if limit.largest_load == LARGEST_MULTIPLE else ""
    return [
        f"The largest load that gets the all-clear through {time_text(outlook.times[-1])} is "
        f"{limit.largest_load:.2f} times the plan{or_more}."
    ]


def ageing_lines(outlook: Outlook) -> list[str]:
    """Return lines on the hot spot and on the ageing of each kind of paper, if it is known."""
    if (ageing := outlook.ageing) is None:
        return []
    hot_spot = (
        f"Hot spot, from {ageing.source}: {ageing.hot_spot_celsius:.0f} °C last, and "
        f"{ageing.highest_celsius:.0f} °C at most. It is known for {ageing.hours:,.0f} of the "
        f"log's {ageing.log_hours:,.0f} hours."
    )
    if ageing.left_out:
        hot_spot += f" Peaks that are not believed, left out: {ageing.left_out:,}."
    return [hot_spot, *(_paper_line(paper, ageing.papers[paper]) for paper in ageing.papers)]


def _paper_line(paper: str, ageing: PaperAgeing) -> str:
    """Say how fast one kind of paper ages, and how much life the log and the plan use."""
    line = (
        f"{paper.title()} paper now ages at {_three_digits(ageing.rate)} times the normal rate, "
        f"and used {_three_digits(ageing.life_used_hours)} hours of life during the log."
    )
    if ageing.plan_life_used_hours is not None and ageing.plan_life_used_hours_high is not None:
        line += (
            f" The plan uses {_three_digits(ageing.plan_life_used_hours)} more, and up to "
            f"{_three_digits(ageing.plan_life_used_hours_high)}."
        )
    return (
        f"{line} For hipot life: --paper {paper} --hot-spot-celsius "
        f"{ageing.equivalent_hot_spot_celsius:.0f}"
    )


def _three_digits(number: float) -> str:
    """Spell a number to three significant digits, with no exponent."""
    return f"{Decimal(f'{number:.3g}'):,f}"


_PLOTTED_POINTS = 2000


def _with_none_for_nan(values: FloatArray) -> list[float | None]:
    """Return the values as a list, with None for each NaN, so that a plot shows a gap."""
    return [None if np.isnan(value) else value for value in values.tolist()]


def _axis_times(times: Iterable[datetime]) -> list[str]:
    """Return the times as ISO text without their zone, so that a plot shows the user's clock."""
    return [time.replace(tzinfo=None).isoformat(timespec="seconds") for time in times]


def _plot_series(outlook: Outlook) -> list[Series]:
    """Return what to plot: recent temperatures, forecasts, limits and disbelieved readings."""
    log, count = outlook.log, len(outlook.times)
    last_reading = int(np.flatnonzero(~np.isnan(log.celsius))[-1])
    first = max(last_reading - max(4 * count, 24), 0)
    stride = (last_reading - first) // _PLOTTED_POINTS + 1
    past = np.arange(last_reading, first - 1, -stride)[::-1]
    past_times, times = _axis_times(map(log.grid.time, past)), _axis_times(outlook.times)
    band, ends = f"{100 * outlook.level:g}% interval", [past_times[0], times[-1]]

    def past_and_forecast(name: str, celsius: FloatArray, forecast: Forecast) -> list[Series]:
        """Return one temperature's recent past, its forecast and its interval, to be plotted."""
        value, low, high = map(_with_none_for_nan, forecast)
        return [
            Series(label=name, x=past_times, y=_with_none_for_nan(celsius[past])),
            Series(
                kind="line" if count > 1 else "points", label=f"{name}, forecast", x=times, y=value
            ),
            # A band of one step has no width, so its ends are drawn as points.
            Series(kind="band", label=f"{name}, {band}", x=times, y=low, y_high=high)
            if count > 1
            else Series(kind="points", label=f"{name}, {band}", x=times * 2, y=low + high),
        ]

    series = past_and_forecast("oil", log.celsius, outlook.oil)
    if outlook.hot_spot and outlook.past_hot_spot is not None:
        series += past_and_forecast("hot spot", outlook.past_hot_spot, outlook.hot_spot)
    limits = {"oil": outlook.limit, "hot spot": outlook.limit and outlook.limit.hot_spot}
    series += [
        Series(label=f"{name} limit, {limit.celsius:g} °C", x=ends, y=[limit.celsius] * 2)
        for name, limit in limits.items()
        if limit
    ]
    if (
        log.disbelieved
        and (shown := np.flatnonzero(log.disbelieved.steps >= first)[::-stride]).size
    ):
        # A logger's -999 would squeeze everything else into a line.
        read = log.disbelieved.celsius[shown]
        drawn = read.clip(-60, 260)
        label = "not believed (some off the scale)" if np.any(read != drawn) else "not believed"
        when = _axis_times(map(log.grid.time, log.disbelieved.steps[shown]))
        series.append(Series(kind="points", label=label, x=when, y=_with_none_for_nan(drawn)))
    return series


def _plotted(outlook: Outlook) -> PlottedAnswer:
    """Return one transformer's plot of temperatures, with the lines of the answer to head it."""
    stale = [note.text for note in outlook.notes if note.kind == "stale" and not outlook.alarms]
    return PlottedAnswer(
        outlook.log.asset,
        outlook.log.source,
        [*answer(outlook), *stale],
        has_alarm=bool(outlook.alarms),
        panels=[Panel(y_label="Temperature, °C", time_axis=True, series=_plot_series(outlook))],
    )


def figure(outlooks: Sequence[Outlook]) -> FigureData:
    """Return a figure with a panel of temperatures for each transformer, under its answer."""
    answers, simulated = [_plotted(outlook) for outlook in outlooks], outlooks[0].log.simulated
    return answer_figure("forecast", answers, plural="transformers", simulated=simulated)
