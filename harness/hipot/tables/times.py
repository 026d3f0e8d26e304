"""Dates and times in their usual spellings.

ISO 8601 goes straight to pandas. Any other cell is split into its date and its time of day, since
a column has few different ones of either, however long it is.
"""

import contextlib
import re
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from hipot.errors import Remedy
from hipot.spelling import is_missing
from hipot.tables.columns import DateOrder
from hipot.tables.numbers import CellError, distinct

CLOCK = re.compile(
    r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?\s?(?:([ap])\.?m\.?)?"
    r"\s?([a-z]{0,5})\s?(?:([+-])(\d\d?)(?::?(\d\d))?)?",
    re.I,
)
_CLOCK_START = re.compile(r"\d\d?:")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
_CLEAR = (
    "%Y %m %d",
    "%d %b %Y",
    "%b %d %Y",
    "%Y %b %d",
    "%d %b %y",
    "%b %d %y",
    "%Y %m",
    "%m %Y",
    "%b %Y",
)
_COMPACT = {4: "%Y", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_ZONES_BY_HOURS = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt",
    -4: "edt ast", -3: "adt", 0: "z utc gmt wet", 1: "cet mez bst west ist",
    2: "cest mesz eet sast", 3: "eest msk", 7: "wib", 8: "awst hkt sgt", 9: "jst kst",
    9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt",
}  # fmt: skip
_ZONES = {name: 60.0 * hours for hours, names in _ZONES_BY_HOURS.items() for name in names.split()}
_SHARED_NAMES = ("cst", "ist", "bst", "ast", "pst")  # Only a second name tells the country.
_DAY = 86_400_000
_SPREADSHEET_DAYS_TO_1970 = 25_569
_BLOCK = 50_000
_NOT_A_TIME = "is not a date or time. Write it as 2024-01-31 or 2024-01-31 14:30."

_Floats = NDArray[np.float64]  # Milliseconds since 1970 or since midnight; NaN for none.


def order_in(header: str) -> DateOrder | None:
    """The order that a header spells out, as in `Date (dd/mm/yyyy)`."""
    found = re.search(r"(dd|mm|y{2,4})\W(dd|mm)\W(dd|y{2,4})", header.lower())
    letters = "".join(part[0] for part in found.groups()) if found else ""
    return next((order for order in get_args(DateOrder) if order == letters), None)


def is_clock_ending(text: str) -> bool:
    """Whether a cell is what may follow a time of day: `PM`, `CEST` or `+02:00`."""
    return not np.isnan(_clock(f"1:00 {text}", _ZONES)[0])


def parse_times(
    cells: NDArray[Any], order: DateOrder | None, suffix: str = ""
) -> tuple[NDArray[np.datetime64], int | None]:
    """A column in milliseconds; and if it holds instants, which come in UTC, the latest's offset.

    `order` is needed only where no cell tells day from month. `suffix` is the offset that followed
    the times in a column that has been parsed already.
    """
    if cells.dtype.kind == "M":
        offset = int(_clock(f"0:00{suffix}", _ZONES)[1]) if suffix else None
        times = cells - np.timedelta64(offset, "m") if offset else cells
    else:
        times, offset = _from_cells(cells, order)
    _refuse((times < np.datetime64("1800", "ms")) | (times > np.datetime64("2200", "ms")))
    # A spreadsheet holds times as fractions of a day, which come out a millisecond or so off.
    counts = times.view(np.int64)
    if (counts // 1000 * 1000 != counts).any():
        off = (counts + 5) % 1000 - 5
        times = times - np.where(off <= 5, off, 0).astype("timedelta64[ms]")
    return times, offset


def _from_cells(
    cells: NDArray[Any], order: DateOrder | None
) -> tuple[NDArray[np.datetime64], int | None]:
    is_text = cells.dtype != float
    times, offsets = _iso(cells) if is_text else _counted(cells)
    rest = np.flatnonzero(np.isnan(times) & (cells != "" if is_text else ~np.isnan(cells)))
    if rest.size:
        left = cells if rest.size == cells.size else cells[rest]
        try:
            times[rest], offsets[rest] = _spelt(left if is_text else left.astype("T"), order)
        except CellError as error:
            raise CellError(int(rest[error.index]), error.reason, error.remedy) from None
    if np.isnan(offsets).all():
        return times.round().astype("datetime64[ms]"), None
    _refuse(np.isnan(offsets) & ~np.isnan(times), "has no UTC offset, though others do.")
    times -= 60_000 * offsets
    return times.round().astype("datetime64[ms]"), int(offsets[np.nanargmax(times)])


def _refuse(
    bad: NDArray[np.bool_], reason: str = _NOT_A_TIME, remedy: Remedy | None = None
) -> None:
    if bad.any():
        raise CellError(int(bad.argmax()), reason, remedy)


def _parsed(texts: Any, form: str) -> tuple[_Floats, float]:
    """What the clock showed, and its offset in minutes if it has one."""
    import pandas as pd

    index = pd.DatetimeIndex(pd.to_datetime(texts, format=form, errors="coerce", cache=False))
    shown = index.tz_localize(None).to_numpy("datetime64[ms]")
    offset = (
        np.nan if index.tz is None else pd.Timedelta(index.tz.utcoffset(None) or 0).value / 6e10
    )
    return (shown - np.datetime64(0, "ms")) / np.timedelta64(1, "ms"), offset


def _iso(cells: NDArray[Any]) -> tuple[_Floats, _Floats]:
    times, offsets = np.full(len(cells), np.nan), np.full(len(cells), np.nan)
    for start in range(0, len(cells), _BLOCK):
        block = slice(start, start + _BLOCK)
        if _ISO.match(cells[start]):
            with contextlib.suppress(ValueError):  # Offsets that change are left to `_spelt`.
                times[block], offsets[block] = _parsed(cells[block].astype(object), "ISO8601")
    times[np.strings.str_len(cells) < 8] = np.nan  # pandas would read "today" and "now".
    return times, np.where(np.isnan(times), np.nan, offsets)


def _counted(counts: _Floats) -> tuple[_Floats, _Floats]:
    """Spreadsheet serial days of 1950 to 2100, or Unix seconds or milliseconds, which are UTC."""
    unix = np.where(counts < 1e10, 1000 * counts, counts)
    is_unix = (unix >= 5e11) & (unix < 5e12)
    serial = 1000 * np.rint((counts - _SPREADSHEET_DAYS_TO_1970) * 86_400)
    serial[~((counts >= 18_264) & (counts <= 73_051))] = np.nan
    return np.where(is_unix, unix, serial), np.where(is_unix, 0.0, np.nan)


def _spelt(cells: NDArray[Any], order: DateOrder | None) -> tuple[_Floats, _Floats]:
    import pandas as pd

    starts = (found.start() if (found := _CLOCK_START.search(c)) else len(c) for c in cells)
    cuts = np.fromiter(starts, np.int32, len(cells))
    date_of, dates = distinct(np.strings.slice(cells, 0, cuts))
    clock_of, clocks = distinct(np.strings.slice(cells, cuts, 1000))
    dates = [date.rstrip("T ,_\xa0\u202f") for date in dates]
    counts = pd.to_numeric(pd.Series([d.replace(",", ".") for d in dates]), errors="coerce")
    days, unix_offsets = _counted(counts.to_numpy(float))
    absent = np.array([is_missing(date) for date in dates])
    if (spelt := np.isnan(days) & ~absent).any():
        texts = [date if is_spelt else "" for date, is_spelt in zip(dates, spelt, strict=True)]
        days[spelt] = _dates(texts, date_of, order)[spelt]
    zones = {found[5].lower() for clock in clocks if (found := CLOCK.fullmatch(clock))}
    # One name throughout is one clock, whichever country it stands in.
    known = _ZONES if len(zones) > 1 else dict.fromkeys(zones, np.nan) | _ZONES
    known = known | (dict.fromkeys(_SHARED_NAMES, np.nan) if len(zones) == 1 else {})
    since_midnight, offsets = np.transpose([_clock(clock, known) for clock in clocks])
    times = days[date_of] + since_midnight[clock_of]
    _refuse(np.isnan(times) & (~absent[date_of] | (cuts < np.strings.str_len(cells))))
    return times, np.fmax(unix_offsets[date_of], offsets[clock_of])


def _clock(text: str, zones: dict[str, float]) -> tuple[float, float]:
    """Milliseconds since midnight, and the offset from UTC in minutes."""
    if not (found := CLOCK.fullmatch(text)):
        return np.nan if text else 0.0, np.nan
    hour, minute, second, half, zone, sign, zone_hour, zone_minute = found.groups("")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
    if seconds > 86_400 or (half and int(hour) > 12) or (zone and zone.lower() not in zones):
        return np.nan, np.nan
    offset = int(f"{sign}1") * (60 * int(zone_hour) + int(zone_minute or 0)) if sign else None
    return 1000 * seconds, zones.get(zone.lower(), np.nan) if offset is None else offset


def _dates(texts: list[str], date_of: NDArray[np.intp], stated: DateOrder | None) -> _Floats:
    """The different dates of a column. Those that leave the order open must all share one."""
    parts = [re.findall(r"\d+|[a-z]+", _DECORATION.sub("", text.lower())) for text in texts]
    words = np.array([" ".join(p[:3] if p.isalpha() else p for p in ps) for ps in parts], object)

    def read(forms: tuple[str, ...]) -> _Floats:
        return np.asarray(np.fmax.reduce([_parsed(words, form)[0] for form in forms]))

    clear = read(("%y %b %d", "%Y %m %d") if stated == "ymd" else _CLEAR)
    for length, form in _COMPACT.items():
        digits = [text.removesuffix(".0") for text in texts]
        if any(compact := [text.isdigit() and len(text) == length for text in digits]):
            clear[compact] = _parsed(np.array(digits, object)[compact], form)[0]
    is_open = np.isnan(clear) & (words != "")
    # No country puts the month first between dots.
    dotted = all("." in text for text, open_ in zip(texts, is_open, strict=True) if open_)
    orders = [stated] if stated else ["dmy"] if dotted else list(_ORDERS)
    readings = {order: np.where(is_open, read(_ORDERS[order]), clear) for order in orders}
    if "ymd" in readings and not stated and _is_not_year_first(readings, parts):
        del readings["ymd"]
    faults = {order: np.isnan(days[is_open]).sum() for order, days in readings.items()}
    best, *rivals = (order for order, count in faults.items() if count == min(faults.values()))
    choice = " or ".join([best, *rivals])
    remedy = Remedy(f"Say so with --date-order {choice}.", "Write the dates as 2024-01-31.")
    for rival in rivals:
        differs = abs(readings[rival] - readings[best]) > 0
        _refuse(differs[date_of], "leaves open which is the day.", remedy)
    return readings[best]


def _is_not_year_first(readings: dict[str, _Floats], parts: list[list[str]]) -> bool:
    """Whether years of one digit, years to come or a run of days rule out reading 19/05/22 so."""
    next_year = np.datetime64("now", "ms").astype(float) + 366 * _DAY
    runs = {order: np.sum(np.diff(np.sort(days)) == _DAY) for order, days in readings.items()}
    others_fit = any(
        np.isnan(days).sum() <= np.isnan(readings["ymd"]).sum()
        for o, days in readings.items()
        if o != "ymd"
    )
    unpadded = any(len(part) == 1 for fields in parts for part in fields[:1])
    late = bool((readings["ymd"] > next_year).any())
    return others_fit and (unpadded or late or max(runs.values()) >= 3 + 2 * runs["ymd"])
