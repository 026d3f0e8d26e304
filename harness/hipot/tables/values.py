"""From cells to values: numbers, dates and times, as people and instruments write them.

A number may have either decimal mark, grouped thousands and a unit of its own. It may also be a
*limit*, such as `<0.01`. Its *side* is then -1 or 1, as the truth lies below or above it, and
otherwise 0.

Times in ISO 8601 go straight to pandas. Any other is split into its date and its time of day, and
each different one is read once, since a column has few of either, however long it is.

Nothing here knows of files: a `CellError` gives only an index, and the reader adds the place.
"""

import contextlib
import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hipot.errors import InputError, Remedy
from hipot.spelling import (
    DECIMAL_COMMA,
    DECIMAL_POINT,
    E_POWER,
    FAILED_READING,
    MINUS,
    MISSING,
    SENTINELS,
    SIGN,
    is_missing,
)
from hipot.tables.columns import (
    SECONDS,
    WORDS,
    CellArray,
    Column,
    DateOrder,
    DecimalMark,
    TextArray,
    Unit,
)

_NOT_DETECTED = WORDS["not_detected"].regex
_LIMIT = re.compile(r"(?P<below><=?|\u2264|l)? ?(?P<above>>=?|\u2265|d)? ?(?P<number>.*)", re.S)
_NOTATIONS = {"point": DECIMAL_POINT, "comma": DECIMAL_COMMA}
_MEASUREMENT = {
    mark: re.compile(rf"{SIGN}?(?:{notation.ungrouped}{E_POWER}?|{notation.grouped})", re.ASCII)
    for mark, notation in _NOTATIONS.items()
}
_PERCENT = (Unit("%"),)
"""What a cell may say in a column that has no units. Its number is the one before the sign."""
_ALL_NINES = (99.9, 99.99, *(-sentinel for sentinel in SENTINELS))
_WITH_UNIT = re.compile(r"(.*\d)\s*(\D+)")
_DURATION = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")


class CellError(ValueError):
    """A cell cannot be read. The reader adds the file, the row and the column."""

    def __init__(self, index: int, reason: str, remedy: Remedy | None = None) -> None:
        super().__init__(reason)
        self.index, self.reason, self.remedy = index, reason, remedy


def _possible_values(cell: str) -> tuple[int, dict[str, float]]:
    """Return the side of a cell's limit, and its value under each decimal mark that can read it.

    >>> _possible_values("<1,234")
    (-1, {'point': 1234.0, 'comma': 1.234})
    """
    text = unicodedata.normalize("NFKC", cell).lower().replace(MINUS, "-")
    if text in MISSING:
        return 0, {"point": math.nan, "comma": math.nan}
    if _NOT_DETECTED.fullmatch(text):
        return -1, {"point": 0.0, "comma": 0.0}
    parts = _LIMIT.fullmatch(text)
    assert parts is not None
    below, above, number = parts.groups()
    if below and above:
        return 0, {}
    return bool(above) - bool(below), {
        mark: float(_NOTATIONS[mark].for_python(number))
        for mark, form in _MEASUREMENT.items()
        if form.fullmatch(number)
    }


def plain_number(cell: str, mark: DecimalMark) -> float:
    """Return the number in a cell that holds nothing else, such as `1,234.5`, and otherwise NaN."""
    if not _MEASUREMENT[mark].fullmatch(cell):
        return math.nan
    return float(_NOTATIONS[mark].for_python(cell))


def is_value(cell: str) -> bool:
    """Return whether a cell is a number or a percentage, and not a name, a limit or a blank."""
    if not cell or cell[0].isalpha():
        return False
    side, values = _possible_values(cell.removesuffix("%").rstrip())
    return side == 0 and any(map(math.isfinite, values.values()))


@lru_cache(maxsize=65_536)
def value_of(cell: str, mark: str) -> float:
    """Return a cell's number under this decimal mark, or NaN. A limit such as `<5` gives 5."""
    return _possible_values(cell)[1].get(mark, math.nan)


def proven_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that these cells prove: `0,5` a comma, and `1,234` neither."""
    splits = (_possible_values(cell)[1] for cell in set(cells) if "." in cell or "," in cell)
    return {next(iter(values)) for values in splits if len(values) == 1}


@lru_cache(maxsize=4096)
def plain_key(text: str) -> str:
    """Return text without case, accents, spaces and punctuation, as names are compared.

    Slashes and percent signs stay, since CO/CO2 is not CO + CO2.

    >>> plain_key("C₂H₂ (µL/L)")
    'c2h2ul/l'
    """
    plain = unicodedata.normalize("NFKD", text).casefold().replace("\u03bc", "u")
    return "".join(c for c in plain if c.isalnum() or c in "/%")


def find_unit(text: str, units: Sequence[Unit]) -> Unit | None:
    """Return the one of these units that the text spells, in any case or punctuation, or None."""
    wanted = plain_key(text).replace("/", "")
    for unit in units:
        if any(plain_key(name).replace("/", "") == wanted for name in (unit.name, *unit.spellings)):
            return unit
    return None


def distinct(cells: Collection[str]) -> tuple[NDArray[np.intp], list[str]]:
    """Return each cell's index in the list of the different cells, and that list.

    >>> distinct(["b", "a", "b"])
    (array([0, 1, 0]), ['b', 'a'])
    """
    seen: dict[str, int] = defaultdict(itertools.count().__next__)
    places = np.fromiter(map(seen.__getitem__, cells), np.intp, len(cells))
    return places, list(seen)


def cells_where(cells: Collection[str], test: Callable[[str], object]) -> NDArray[np.bool_]:
    """Return a mask of the cells that pass a test, which is run once for each different cell."""
    places, texts = distinct(cells)
    return np.array([bool(test(text)) for text in texts], dtype=bool)[places]


def latest_marked(is_marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return for each row the index of the nearest marked row at or above it, or else 0."""
    return np.maximum.accumulate(np.where(is_marked, np.arange(len(is_marked)), 0))


def followed_by(cells: TextArray, endings: TextArray) -> TextArray:
    """Append to each cell that ends in a digit its unit, time or zone from another column."""
    ends = np.strings.isdigit(np.strings.slice(cells, -1, None))
    return np.where(ends, np.strings.strip(cells + " " + endings), cells)


def bad_quality(cells: Collection[str]) -> NDArray[np.bool_]:
    """Return which cells of a historian's quality column mark their reading as bad.

    They do so in words, or by an OPC code below 192 in a column where 192, for good, occurs.
    """
    is_opc = "192" in cells
    return cells_where(
        cells, lambda x: FAILED_READING.find(x) or (is_opc and value_of(x, "point") < 192)
    )


def codes_of_nines(written: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return which numbers of a column look like an error code of all nines, such as 9999.

    A measurement may have such a value too, so it counts only if it is half as large again as
    every number of the column that is not all nines.

    >>> codes_of_nines(np.array([30, 999, 2500, 9999.9])).tolist()
    [False, False, False, True]
    """
    sizes = np.abs(written)
    if round(np.nanmax(sizes, initial=0), 6) not in _ALL_NINES:  # It spares most columns a sort.
        return np.zeros(sizes.shape, dtype=bool)
    is_nines = np.isin(sizes.round(6), _ALL_NINES)
    largest_other = np.nanmax(sizes[~is_nines], initial=0)
    return np.asarray(is_nines & (sizes > 1.5 * largest_other))


@dataclass(frozen=True)
class Numbers:
    """A column of numbers as it was read, with its limits, its unit and its faults."""

    values: NDArray[np.float64]
    """In the column's first unit."""
    sides: NDArray[np.int8]
    """-1 or 1 where the truth lies below or above the value."""
    unit: Unit | None
    """The unit that the header, the user or the cells stated."""
    doubts: tuple[CellError, ...] = ()
    """The first cell with each kind of fault. Such a cell holds NaN, or one of its readings."""


class _DecimalMarkError(ValueError):
    """A cell such as `1,234` has two readings."""


_NAME_THE_MARK = Remedy(
    "Name the decimal mark: --decimal point or comma.",
    "Save the file with commas between cells, decimal points and no grouping of digits.",
)


def _read_number(
    cell: str, column: Column, stated: Unit | None, mark: DecimalMark | None
) -> tuple[float, int, Unit | None]:
    """Return one cell's number, the side of its limit, and any unit of its own, as in `850 pA`.

    `stated` is the column's unit. A `ValueError` says why the cell cannot be read.
    """
    if column.units == SECONDS and (parts := _DURATION.fullmatch(cell)):
        hours, minutes, seconds = (float(p.replace(",", ".")) for p in parts.groups("0"))
        in_hours = not parts[1] and stated is not None and stated.name == "h"
        return (3600 * hours + 60 * minutes + seconds) * (60 if in_hours else 1), 0, SECONDS[0]
    unit = None
    if (parts := _WITH_UNIT.fullmatch(cell)) and (
        unit := find_unit(parts[2], column.units or _PERCENT)
    ):
        cell = parts[1]
    side, values = _possible_values(cell)
    if not column.laboratory and not values and FAILED_READING.find(cell):
        return math.nan, 0, None
    if not values or (side and not column.laboratory) or any(map(math.isinf, values.values())):
        raise ValueError("is not a number.")
    low, high = min(values.values(), key=abs), max(values.values(), key=abs)
    is_settled = column.never_thousands and (unit or stated or Unit("")).to_base(high) >= 700
    if column.likely_unit and not (unit or stated):
        is_settled = False  # The unit is still to be asked for, and may make either one possible.
    if mark is None and abs(high - low) > 0 and not is_settled:
        raise _DecimalMarkError(f"could be {low:g} or {high:g}.")
    return values.get(mark or "", low), side, unit


def parse_numbers(
    cells: CellArray, column: Column, stated: Unit | None, mark: DecimalMark | None
) -> Numbers:
    """Read a column of cells as numbers, and convert them from the `stated` unit to the base unit.

    `mark` settles only cells such as `1,234`, which fit both decimal marks. A bad cell raises
    nothing, and is listed among the result's `doubts`.
    """
    import pandas as pd

    unit = stated or Unit("")
    if cells.dtype == float:
        infinite = [
            CellError(row, "is not a number.") for row in np.flatnonzero(np.isinf(cells))[:1]
        ]
        values = cells if (unit.zero, unit.per_base) == (0, 1) else unit.to_base(cells)
        return Numbers(values, np.zeros(len(cells), np.int8), stated, tuple(infinite))
    places, texts = distinct(cells)
    values = np.array(pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce"), dtype=float)
    needs_grammar = ~np.isfinite(values) | [mark != "point" and "." in text for text in texts]
    values, sides = unit.to_base(values), np.zeros(len(texts), np.int8)
    cell_units: dict[int, Unit] = {}
    doubts: dict[type, CellError] = {}
    for place in np.flatnonzero(needs_grammar).tolist():
        try:
            value, sides[place], cell_unit = _read_number(texts[place], column, stated, mark)
        except ValueError as error:
            if type(error) not in doubts:
                remedy = _NAME_THE_MARK if isinstance(error, _DecimalMarkError) else None
                doubts[type(error)] = CellError(int((places == place).argmax()), str(error), remedy)
            value, cell_unit = value_of(texts[place], "point"), None
            value = value if math.isfinite(value) else math.nan
        values[place] = (cell_unit or unit).to_base(value)
        if cell_unit:
            cell_units[place] = cell_unit
    if cell_units and not stated:
        lacks_unit = ~np.isin(places, list(cell_units)) & (abs(values[places]) > 0)
        if lacks_unit.any():
            doubts[Unit] = CellError(int(lacks_unit.argmax()), "has no unit, though others do.")
    known_unit = stated or next(iter(cell_units.values()), None)
    return Numbers(values[places], sides[places], known_unit, tuple(doubts.values()))


CLOCK = re.compile(
    r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?\s?(?:([ap])\.?m\.?)?"
    r"\s?([a-z]{0,5})\s?(?:([+-])(\d\d?)(?::?(\d\d))?)?",
    re.I,
)
_CLOCK_START = re.compile(r"\d\d?:")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}T")
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
_UNAMBIGUOUS_FORMATS = (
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


def date_order_in(header: str) -> DateOrder | None:
    """Return the order of day, month and year that a header such as `Date (dd/mm/yyyy)` gives."""
    match = re.search(r"(dd|mm|y{2,4})\W(dd|mm)\W(dd|y{2,4})", header.lower())
    letters = "".join(part[0] for part in match.groups()) if match else ""
    return next((order for order in get_args(DateOrder) if order == letters), None)


def is_clock_ending(text: str) -> bool:
    """Return whether a text may follow a time of day, as do `PM`, `CEST` or `+02:00`."""
    return not np.isnan(_clock(f"1:00 {text}", _ZONES)[0])


def parse_times(
    cells: CellArray, order: DateOrder | None, suffix: str = ""
) -> tuple[NDArray[np.datetime64], int | None]:
    """Read a column of dates and times, and return them with the latest one's offset from UTC.

    The offset is in minutes, and the times are then in UTC. If the cells give no zone, it is None
    and the times are as written. A cell that is no time raises a `CellError`.

    `order` is needed only where no cell tells day from month. `suffix` is the offset that followed
    the times in a column that pandas has parsed already.
    """
    times: CellArray
    if cells.dtype.kind == "M":
        offset = int(_clock(f"0:00{suffix}", _ZONES)[1]) if suffix else None
        times = cells - np.timedelta64(offset, "m") if offset else cells
    else:
        times, offset = _times_from_cells(cells, order)
    _refuse((times < np.datetime64("1800", "ms")) | (times > np.datetime64("2200", "ms")))
    # A spreadsheet holds times as fractions of a day, which come out a millisecond or so off.
    counts = times.view(np.int64)
    if (counts // 1000 * 1000 != counts).any():
        off = (counts + 5) % 1000 - 5
        times = times - np.where(off <= 5, off, 0).astype("timedelta64[ms]")
    return times, offset


def _times_from_cells(
    cells: CellArray, order: DateOrder | None
) -> tuple[NDArray[np.datetime64], int | None]:
    """Parse strings or serial numbers as times, and return them with the latest's UTC offset."""
    is_text = cells.dtype != float
    times, offsets = _iso_times(cells) if is_text else _serial_times(cells)
    rest = np.flatnonzero(np.isnan(times) & (cells != "" if is_text else ~np.isnan(cells)))
    if rest.size:
        unparsed = cells if rest.size == cells.size else cells[rest]
        try:
            times[rest], offsets[rest] = _written_times(
                unparsed if is_text else unparsed.astype("T"), order
            )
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
    """Raise a `CellError` for the first cell that is marked as bad, if there is one."""
    if bad.any():
        raise CellError(int(bad.argmax()), reason, remedy)


def _in_format(texts: CellArray, form: str) -> tuple[_Floats, float]:
    """Parse texts in one date format into milliseconds since 1970, with NaN where it does not fit.

    The times are as written. Their common offset from UTC, in minutes or NaN, comes second.
    """
    import pandas as pd

    index = pd.DatetimeIndex(pd.to_datetime(texts, format=form, errors="coerce", cache=False))
    shown = index.tz_localize(None).to_numpy("datetime64[ms]")
    offset = (
        np.nan if index.tz is None else pd.Timedelta(index.tz.utcoffset(None) or 0).value / 6e10
    )
    return (shown - np.datetime64(0, "ms")) / np.timedelta64(1, "ms"), offset


def _iso_times(cells: TextArray) -> tuple[_Floats, _Floats]:
    """Return the milliseconds since 1970 and the UTC offset of each ISO 8601 cell, or else NaN."""
    times, offsets = np.full(len(cells), np.nan), np.full(len(cells), np.nan)
    for start in range(0, len(cells), _BLOCK):
        block = slice(start, start + _BLOCK)
        if _ISO.match(cells[start]):
            with contextlib.suppress(
                ValueError
            ):  # Offsets that change are left to `_written_times`.
                times[block], offsets[block] = _in_format(cells[block].astype(object), "ISO8601")
    times[np.strings.str_len(cells) < 8] = np.nan  # pandas would read "today" and "now".
    return times, np.where(np.isnan(times), np.nan, offsets)


def _serial_times(counts: _Floats) -> tuple[_Floats, _Floats]:
    """Convert spreadsheet day numbers or Unix times to milliseconds since 1970 and UTC offsets.

    Day numbers must be of 1950 to 2100, and have no offset. Unix times may be in seconds or in
    milliseconds, and have the offset 0. Any other number gives NaN.
    """
    unix = np.where(counts < 1e10, 1000 * counts, counts)
    is_unix = (unix >= 5e11) & (unix < 5e12)
    serial = 1000 * np.rint((counts - _SPREADSHEET_DAYS_TO_1970) * 86_400)
    serial[~((counts >= 18_264) & (counts <= 73_051))] = np.nan
    return np.where(is_unix, unix, serial), np.where(is_unix, 0.0, np.nan)


def _written_times(cells: TextArray, order: DateOrder | None) -> tuple[_Floats, _Floats]:
    """Return the milliseconds since 1970 and the UTC offset of cells like `31 Jan 2024 2:30 PM`."""
    import pandas as pd

    starts = (match.start() if (match := _CLOCK_START.search(c)) else len(c) for c in cells)
    cuts = np.fromiter(starts, np.int32, len(cells))
    date_of, dates = distinct(np.strings.slice(cells, 0, cuts))
    clock_of, clocks = distinct(np.strings.slice(cells, cuts, 1000))
    dates = [date.rstrip("T ,_\xa0\u202f") for date in dates]
    counts = pd.to_numeric(pd.Series([d.replace(",", ".") for d in dates]), errors="coerce")
    days, unix_offsets = _serial_times(counts.to_numpy(float))
    absent = np.array([is_missing(date) for date in dates])
    if (is_written_out := np.isnan(days) & ~absent).any():
        texts = [
            date if is_spelt else "" for date, is_spelt in zip(dates, is_written_out, strict=True)
        ]
        days[is_written_out] = _dates(texts, date_of, order)[is_written_out]
    zones = {match[5].lower() for clock in clocks if (match := CLOCK.fullmatch(clock))}
    # One name throughout is one clock, whichever country it stands in.
    known = _ZONES if len(zones) > 1 else dict.fromkeys(zones, np.nan) | _ZONES
    known = known | (dict.fromkeys(_SHARED_NAMES, np.nan) if len(zones) == 1 else {})
    since_midnight, offsets = np.transpose([_clock(clock, known) for clock in clocks])
    times = days[date_of] + since_midnight[clock_of]
    _refuse(np.isnan(times) & (~absent[date_of] | (cuts < np.strings.str_len(cells))))
    return times, np.fmax(unix_offsets[date_of], offsets[clock_of])


def _clock(text: str, zones: dict[str, float]) -> tuple[float, float]:
    """Read a time of day such as `2:30 PM CET` as milliseconds since midnight and a UTC offset.

    The offset is in minutes, as are those that `zones` gives by name. What is not known is NaN.
    """
    if not (match := CLOCK.fullmatch(text)):
        return np.nan if text else 0.0, np.nan
    hour, minute, second, half, zone, sign, zone_hour, zone_minute = match.groups("")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
    if seconds > 86_400 or (half and int(hour) > 12) or (zone and zone.lower() not in zones):
        return np.nan, np.nan
    offset = int(f"{sign}1") * (60 * int(zone_hour) + int(zone_minute or 0)) if sign else None
    return 1000 * seconds, zones.get(zone.lower(), np.nan) if offset is None else offset


def _dates(texts: list[str], date_of: NDArray[np.intp], stated: DateOrder | None) -> _Floats:
    """Read a column's different dates as milliseconds since 1970, in one order of day and month.

    That is the `stated` order, or the one that fits most of them. A tie that matters raises a
    `CellError`, for which `date_of` gives each row's index in `texts`.
    """
    parts = [re.findall(r"\d+|[a-z]+", _DECORATION.sub("", text.lower())) for text in texts]
    words = np.array([" ".join(p[:3] if p.isalpha() else p for p in ps) for ps in parts], object)

    def read(forms: tuple[str, ...]) -> _Floats:
        """Return each date in whichever of these formats fits it, and NaN if none does."""
        return np.asarray(np.fmax.reduce([_in_format(words, form)[0] for form in forms]))

    clear = read(("%y %b %d", "%Y %m %d") if stated == "ymd" else _UNAMBIGUOUS_FORMATS)
    for length, form in _COMPACT.items():
        digits = [text.removesuffix(".0") for text in texts]
        if any(compact := [text.isdigit() and len(text) == length for text in digits]):
            clear[compact] = _in_format(np.array(digits, object)[compact], form)[0]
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
    """Return whether dates such as 19/05/22 can be shown not to begin with the year.

    Another order must fit as well, and the year-first reading must give a year of one digit, a year
    to come, or far fewer consecutive days. `readings` holds the dates under each order.
    """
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


def float_column(values: ArrayLike, name: str, size: int | None = None) -> NDArray[np.float64]:
    """Return a caller's list, array or Series as floats, with NaN for what is masked or missing.

    Durations become seconds, and an index is ignored. Anything but `size` numbers in one dimension
    is an `InputError` that calls the column `name`.
    """
    try:
        if (dtype := np.asarray(values).dtype).kind == "m":
            values = np.ma.asarray(values) / np.timedelta64(1, "s")
        elif dtype.kind == "M":
            raise ValueError("it holds dates")
        elif hasattr(values, "to_numpy"):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        column = np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers, but {error}.") from None
    if column.shape != (column.size if size is None else size,):
        raise InputError(f"{name} has shape {column.shape}, but must have one value for each time.")
    return np.asarray(column)
