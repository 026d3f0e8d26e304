"""Where a log comes from: a file, columns in memory, or the simulator.

Each source gathers its rows as they are, and hands them to `cleaning.clean`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta, tzinfo
from datetime import timezone as fixed_zone
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hipot.errors import InputError
from hipot.forecast import cleaning
from hipot.forecast.cleaning import FileColumns, LogRows, clean, named_columns
from hipot.forecast.log import Log, Note
from hipot.forecast.observations import FileRemark
from hipot.tables import ReadOptions
from hipot.tables.body import printable
from hipot.tables.logs import LoggedRows, only_transformer, read_logged
from hipot.tables.values import float_column
from oilpaper.arrays import FloatArray, IntArray
from oilpaper.thermal import simulate_log

_DAY = np.timedelta64(1, "D")


def read_log(path: str | Path, **arguments: Any) -> Log:
    """Read the log of the one transformer in a file, and raise `InputError` if it has several.

    The arguments are those of `read_logs`.
    """
    log: Log = only_transformer(read_logs(path, **arguments))
    return log


def read_logs(
    path: str | Path,
    *,
    options: ReadOptions | None = None,
    loads: Sequence[str] | None = None,
    loads_file: str | Path | None = None,
    timezone: str | None = None,
    step_minutes: float | None = None,
    stuck_hours: float = cleaning.STUCK_HOURS,
    plan_scale: float | None = None,
) -> list[Log]:
    """Read a table of times and oil temperatures, and return a clean log for each transformer.

    Args:
        path: A text table or a workbook.
        options: Which columns hold what, and their units, where the headers do not say.
        loads: The headers of the loads; by default, all columns of numbers that could be.
        loads_file: A second log to take the loads from, or a plan. Its times may differ.

    The other arguments are those of `make_log`.
    """
    options = options or ReadOptions()
    beside: list[LoggedRows] = []
    transformers = read_logged(path, options, loads if loads_file is None else [])
    if loads_file is not None:
        spelling = {name: getattr(options, name) for name in ("date_order", "decimal", "encoding")}
        end = max(_measured_times(logged).max() for logged in transformers)
        beside = read_logged(loads_file, ReadOptions(**spelling), loads, loads_until=end)
    if beside and all(_is_plan(_loads_of(logged, beside), logged) for logged in transformers):
        transformers = read_logged(path, options, loads)
        if unknown := [header for header in beside[0].loads if header not in transformers[0].loads]:
            raise InputError(
                f"The times of {loads_file} hardly overlap those of {path}. As a plan it needs "
                f'the same headers, but the log has no "{printable(unknown[0])}".'
            )
    logs = []
    for logged in transformers:
        parts = [logged, *([_loads_of(logged, beside)] if beside else [])]
        remarks = [FileRemark(text) for part in parts for text in part.notes]
        readings = LogRows(
            logged.source,
            logged.rows,
            logged.times.view(np.int64),
            logged.celsius.pop("temperature"),
            [_file_columns(part) for part in parts],
            _zone(logged),
            [Note(kind="file", count=1, observation=remark) for remark in remarks],
            logged.asset,
            is_silent=logged.ends_in_failure,
        )
        for moved in (logged.celsius, logged.loads, logged.windings):
            moved.clear()  # A long log's columns are not held twice.
        if not timezone and len({file.in_utc for file in readings.files}) > 1:
            raise InputError(
                f"Only one of {path} and {loads_file} has UTC offsets. Name the zone of the "
                "other's clock with --timezone."
            )
        log = clean(readings, timezone, step_minutes, stuck_hours, plan_scale)
        # Sorting lets True win where both files have the header.
        unread = dict(sorted(item for part in parts for item in part.unread_in_plan.items()))
        logs.append(replace(log, unread_in_plan=unread, loads_are_stated=loads is not None))
    return _with_silence_marked(logs)


def _with_silence_marked(logs: Sequence[Log]) -> list[Log]:
    """Set `is_silent` on each log that ends over six hours and two steps before the latest log."""
    ends = [log.grid.time(log.celsius.size - 1) for log in logs]
    marked = []
    for log, end in zip(logs, ends, strict=True):
        allowed = max(timedelta(hours=6), timedelta(milliseconds=2 * log.grid.step))
        marked.append(replace(log, is_silent=True) if max(ends) - end > allowed else log)
    return marked


def _file_columns(logged: LoggedRows) -> FileColumns:
    """Return the loads, windings, ambient and stage of cooling of a file, with their times."""
    ambient = logged.celsius.get("ambient")
    columns = named_columns(logged.loads, logged.windings, ambient, logged.stage)
    return FileColumns(logged.times.view(np.int64), _zone(logged) is not None, columns)


def _measured_times(logged: LoggedRows) -> NDArray[np.datetime64]:
    """Return the times of the rows that have an oil temperature, or of all rows if none has."""
    is_measured = ~np.isnat(logged.times) & ~np.isnan(logged.celsius["temperature"])
    return logged.times[is_measured] if is_measured.any() else logged.times


def _is_plan(beside: LoggedRows, logged: LoggedRows) -> bool:
    """Tell whether the second file holds only the future, so that the past loads are in the log."""
    oil_times, load_times = _measured_times(logged), beside.times[~np.isnat(beside.times)]
    starts_late = load_times.min() > max(oil_times.min(), oil_times.max() - _DAY)
    return bool(starts_late and load_times.max() > oil_times.max())


def _zone(logged: LoggedRows) -> tzinfo | None:
    """Return the file's UTC offset as a time zone, or None if its times have no offset."""
    offset = logged.utc_offset_minutes
    return None if offset is None else fixed_zone(timedelta(minutes=offset))


def _loads_of(logged: LoggedRows, beside: Sequence[LoggedRows]) -> LoggedRows:
    """Return the rows of the loads file (`beside`) that are of the same transformer as `logged`.

    Raise `InputError` unless just one transformer matches, at times that overlap or soon follow.
    """
    name = (logged.asset or "").casefold()
    fitting = [other for other in beside if not name or (other.asset or name).casefold() == name]
    if len(fitting) != 1:
        raise InputError(
            f"{beside[0].source} and {logged.source} do not name the same transformers, so "
            "whose loads these are is not known. Give both files a column Transformer."
        )
    (loads,) = fitting
    oil_times, load_times = (part.times[~np.isnat(part.times)] for part in (logged, loads))
    if not (
        oil_times.size
        and load_times.size
        and load_times.min() <= oil_times.max() + 7 * _DAY
        and oil_times.min() <= load_times.max()
    ):
        raise InputError(f"The times of {loads.source} do not overlap those of {logged.source}.")
    return loads


def make_log(
    times: ArrayLike,
    celsius: ArrayLike,
    loads: Mapping[str, ArrayLike] | None = None,
    *,
    ambient: ArrayLike | None = None,
    winding: ArrayLike | Mapping[str, ArrayLike] | None = None,
    stage: ArrayLike | None = None,
    timezone: str | None = None,
    step_minutes: float | None = None,
    stuck_hours: float = cleaning.STUCK_HOURS,
    plan_scale: float | None = None,
) -> Log:
    """Return a clean log on even steps, made from columns in memory.

    Rows may be in any order, with what is missing masked, NaN or NaT. Columns are matched by
    position, whatever their index. Rows of load or ambient after the last temperature are a plan.

    Args:
        times: What the logger's clock showed, or times with a zone, which is kept.
        celsius: The top-oil temperature.
        loads: Currents or powers by name, in any unit.
        ambient: The air's temperature in °C, if it was logged.
        winding: The same for a winding, or for several by name.
        stage: The stage of cooling, such as 0 for no fans, 1 for some and 2 for all.
        timezone: The zone of that clock, such as "Europe/Berlin", if it keeps summer time.
        step_minutes: The step to forecast in; by default that of the latest readings.
        stuck_hours: How long one value may repeat before it is disbelieved; 0 for ever.
        plan_scale: What to multiply the planned loads by. It settles a doubt about their unit.
    """
    instants, zone = _instants(times)

    def by_name(columns: Mapping[str, ArrayLike | None]) -> dict[str, FloatArray]:
        """Convert each column that is given to floats, checking that it has a value per time."""
        return {n: float_column(x, n, instants.size) for n, x in columns.items() if x is not None}

    others = by_name({"ambient": ambient, "stage": stage})
    columns = named_columns(
        by_name({} if loads is None else loads),
        by_name(winding if isinstance(winding, Mapping) else {"winding": winding}),
        others.get("ambient"),
        others.get("stage"),
    )
    file = FileColumns(instants, zone is not None, columns)
    values, rows = float_column(celsius, "celsius", instants.size), np.arange(instants.size) + 1
    readings = LogRows("The log", rows, instants, values, [file], zone)
    return clean(readings, timezone, step_minutes, stuck_hours, plan_scale)


def _instants(times: Any) -> tuple[IntArray, tzinfo | None]:
    """Convert a column of times to milliseconds since 1970, and return their zone too.

    Times with a zone are converted to UTC.
    """
    if np.ndim(times) != 1 or np.asarray(times[:1]).dtype.kind in "iufm":
        raise InputError("times must be one column of dates and times, such as a DatetimeIndex.")
    zone, values = None, times
    if not (isinstance(times, np.ndarray) and times.dtype.kind == "M"):
        import pandas as pd

        try:
            index = pd.DatetimeIndex(pd.to_datetime(times, format="ISO8601"))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"times must be dates and times, all in one zone or none: {error}"
            ) from None
        zone, values = index.tz, index.tz_convert(None) if index.tz else index
    values = np.where(
        np.ma.getmask(times), np.datetime64("NaT", "ms"), np.asarray(values, "datetime64[ms]")
    )
    return values.view(np.int64), zone


def demo_log() -> Log:
    """Return 90 days of a simulated transformer's hourly log, with an outage and a stuck sensor."""
    simulated = simulate_log(90 * 24, step_minutes=60, seed=0)
    oil = simulated.oil_celsius.copy()
    oil[500:530], oil[1200:1220] = np.nan, oil[1200]
    times = np.datetime64("2024-06-21T00") + np.arange(oil.size)
    names = [f"{winding} {power}" for winding in ("HV", "MV", "LV") for power in "PQ"]
    log = make_log(times, oil, dict(zip(names, simulated.loads.T, strict=True)))
    return replace(log, source="A simulated transformer", simulated=True)
