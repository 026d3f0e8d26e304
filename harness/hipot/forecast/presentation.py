"""An outlook as JSON, as rows and as sentences."""

from collections.abc import Sequence

import numpy as np

from hipot.forecast.clock import duration, spelt
from hipot.forecast.outlook import Outlook
from hipot.forecast.planning import THERMAL

Rows = tuple[list[str], list[list[object]]]

_COLUMNS = ["time", "value", "low", "high"]
_PRINTED_ROWS = 48


def _points(outlook: Outlook) -> list[list[object]]:
    values = np.column_stack([outlook.value, outlook.low, outlook.high]).round(4).tolist()
    return [[time.isoformat(), *row] for time, row in zip(outlook.times, values, strict=True)]


def document(outlook: Outlook) -> dict[str, object]:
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
        "forecast": [dict(zip(_COLUMNS, point, strict=True)) for point in _points(outlook)],
        "limit": outlook.limit,
        "ageing": outlook.ageing,
        "backtest_from": outlook.backtest_from.isoformat(),
        "backtest": outlook.backtest,
        "notes": outlook.notes,
    }


def documents(outlooks: Sequence[Outlook]) -> dict[str, object]:
    """Of several transformers: each one's document, and all their alarms."""
    if len(outlooks) == 1:
        return document(outlooks[0])
    alarms = [
        {"transformer": outlook.log.asset, **alarm.model_dump()}
        for outlook in outlooks
        for alarm in outlook.alarms
    ]
    each = [document(outlook) for outlook in outlooks]
    return {"format": 1, "source": outlooks[0].log.source, "alarms": alarms, "transformers": each}


def table(outlooks: Sequence[Outlook]) -> Rows:
    """What a CSV file holds."""
    rows: list[list[object]] = []
    for outlook in outlooks:
        data = "simulated" if outlook.log.simulated else "measured"
        alarms = " ".join(alarm.text for alarm in outlook.alarms)
        rest = ["C", outlook.model, data, outlook.log.asset, alarms]
        rows += [[*point, *rest] for point in _points(outlook)]
    return [*_COLUMNS, "unit", "model", "data", "transformer", "alarm"], rows


def heading(outlook: Outlook) -> list[str]:
    log = outlook.log
    known = np.flatnonzero(~np.isnan(log.celsius))
    return [
        f"{known.size:,} readings at steps of {duration(log.grid.step)}, the last "
        f"{log.celsius[known[-1]]:.1f} °C at {spelt(log.grid.time(known[-1]))}.",
        f"Loads: {', '.join(log.load_names) or 'none'}.",
        *(note.text for note in outlook.notes),
    ]


def forecast_table(outlook: Outlook) -> tuple[str, Rows]:
    """A title and the rows to print: of a long forecast, an even selection up to its last step."""
    count = len(outlook.times)
    stride = 1 if count <= _PRINTED_ROWS else -(-2 * count // _PRINTED_ROWS)
    parts = (outlook.value, outlook.low, outlook.high)
    rows: list[list[object]] = [
        [spelt(outlook.times[step]), *(f"{part[step]:5.1f}" for part in parts)]
        for step in range((count - 1) % stride, count, stride)
    ]
    title = "Forecast if the rise goes on" if _is_trend(outlook) else f"Forecast by {outlook.model}"
    title += f", with its {100 * outlook.level:g}% interval"
    title += f" (one step in {stride}; --out has all {count:,})" if stride > 1 else ""
    return title, (["Time", "°C", "Low", "High"], rows)


def backtest_table(outlook: Outlook) -> tuple[str, Rows]:
    rows: list[list[object]] = [
        [
            duration(row.horizon * outlook.log.grid.step),
            row.model + (" *" if row.chosen else ""),
            f"{row.rmse:.3f}",
            f"{row.mae:.3f}",
            "" if row.coverage is None else f"{row.coverage:.0%}",
        ]
        for row in sorted(outlook.backtest, key=lambda row: (row.horizon, row.rmse))
    ]
    title = f"Backtest from {spelt(outlook.backtest_from)}, on past readings only (* is used above)"
    if any(row.given_future for row in outlook.backtest):
        title += ".\nThe thermal model was given the true future of what is planned"
    return title, (["Ahead", "Method", "RMSE °C", "MAE °C", "In interval"], rows)


def answer(outlook: Outlook) -> list[str]:
    """What an operator needs first: any alarm, the peak, and the limit."""
    peak = int(outlook.value.argmax())
    oil = "If that goes on, the oil" if _is_trend(outlook) else "The oil"
    if outlook.log.plan and outlook.model == THERMAL and not _is_trend(outlook):
        last = spelt(outlook.log.grid.time(outlook.log.celsius.size - 1))
        oil = f"Taking the rows after the last reading, at {last}, as a plan, the oil"
    forecast = (
        f"{oil} peaks at "
        f"{outlook.value[peak]:.0f} °C ({outlook.low[peak]:.0f} to {outlook.high[peak]:.0f}) at "
        f"{spelt(outlook.times[peak])}."
    )
    alarms = [f"ALARM. {alarm.text}" for alarm in outlook.alarms]
    return [*alarms, forecast, *filter(None, [limit_sentence(outlook)])]


def _is_trend(outlook: Outlook) -> bool:
    return any(alarm.kind == "overheating" for alarm in outlook.alarms)


def limit_sentence(outlook: Outlook) -> str | None:
    if (limit := outlook.limit) is None:
        return None
    parts = [f"Limit {limit.celsius:g} °C."]
    if limit.all_clear:
        parts.append(f"The whole interval stays below it through {spelt(outlook.times[-1])}.")
    elif limit.already_reached:
        parts.append("The last reading has already reached it.")
    elif limit.trend_time:
        parts.append(f"If the rise goes on, it is reached at {spelt(limit.trend_time)}.")
    elif limit.band_time:
        if limit.forecast_time:
            parts.append(f"The forecast first reaches it at {spelt(limit.forecast_time)}.")
        parts.append(f"The top of the interval first reaches it at {spelt(limit.band_time)}.")
    else:
        parts += ["No all-clear.", *limit.doubts]
    return " ".join(parts)


def ageing_lines(outlook: Outlook) -> list[str]:
    if (found := outlook.ageing) is None:
        return []
    planned = found.highest_planned_celsius
    return [
        f"Hot spot, from {found.source}: {found.hot_spot_celsius:.0f} °C last, and "
        f"{found.highest_celsius:.0f} °C at most"
        + ("." if planned is None else f"; {planned:.0f} °C at most under the plan.")
        + f" It is known for {found.hours:,.0f} of the log's {found.log_hours:,.0f} hours."
        + f" Peaks that are not believed, left out: {found.left_out:,}." * bool(found.left_out),
        *(
            f"{paper.title()} paper ages at {its.rate:.2g} times the normal rate, and used "
            f"{float(f'{its.life_used_hours:.3g}'):,g} hours of life. For hipot life: "
            f"--paper {paper} --hot-spot-celsius {its.equivalent_hot_spot_celsius:.0f}"
            for paper, its in found.papers.items()
        ),
    ]
