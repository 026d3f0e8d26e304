"""The grammar of measurements: numbers as people and laboratories write them in a file."""

import itertools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import Remedy
from hipot.spelling import (
    DECIMAL_COMMA,
    DECIMAL_POINT,
    E_POWER,
    FAILED_READING,
    MINUS,
    MISSING,
    SIGN,
)
from hipot.tables.columns import SECONDS, WORDS, Column, DecimalMark, Unit

_NOT_DETECTED = WORDS["not_detected"].regex
_LIMIT = re.compile(r"(?P<below><=?|\u2264|l)? ?(?P<above>>=?|\u2265|d)? ?(?P<number>.*)", re.S)
_NOTATIONS = {"point": DECIMAL_POINT, "comma": DECIMAL_COMMA}
_MEASUREMENT = {
    mark: re.compile(rf"{SIGN}?(?:{notation.ungrouped}{E_POWER}?|{notation.grouped})", re.ASCII)
    for mark, notation in _NOTATIONS.items()
}
_PERCENT = (Unit("%"),)
"""What a cell may say in a column that has no units. Its number is the one before the sign."""
_WITH_UNIT = re.compile(r"(.*\d)\s*(\D+)")
_DURATION = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")


class CellError(ValueError):
    """A cell cannot be read. The reader adds the file, the row and the column."""

    def __init__(self, index: int, reason: str, remedy: Remedy | None = None) -> None:
        super().__init__(reason)
        self.index, self.reason, self.remedy = index, reason, remedy


def _split(cell: str) -> tuple[int, dict[str, float]]:
    """The side of a limit, and the cell's value under each decimal mark that fits it."""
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
    """Whether a cell is a number, as opposed to a name, a limit or a gap."""
    if not cell or cell[0].isalpha():
        return False
    side, values = _split(cell.removesuffix("%").rstrip())
    return side == 0 and any(map(math.isfinite, values.values()))


@lru_cache(maxsize=65_536)
def value_of(cell: str, mark: str) -> float:
    """A cell's number under a decimal mark, or NaN if it has none. A limit counts as its value."""
    return _split(cell)[1].get(mark, math.nan)


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in one way only."""
    splits = (_split(cell)[1] for cell in set(cells) if "." in cell or "," in cell)
    return {next(iter(values)) for values in splits if len(values) == 1}


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Text without case, accents and punctuation. The slash stays: CO/CO2 is not CO + CO2."""
    plain = unicodedata.normalize("NFKD", text).casefold().replace("\u03bc", "u")
    return "".join(c for c in plain if c.isalnum() or c in "/%")


def find_unit(text: str, units: Sequence[Unit]) -> Unit | None:
    wanted = key(text).replace("/", "")
    for unit in units:
        if any(key(name).replace("/", "") == wanted for name in (unit.name, *unit.spellings)):
            return unit
    return None


def distinct(cells: Collection[str]) -> tuple[NDArray[np.intp], list[str]]:
    """Each cell's place in the list of the different cells, and that list."""
    seen: dict[str, int] = defaultdict(itertools.count().__next__)
    places = np.fromiter(map(seen.__getitem__, cells), np.intp, len(cells))
    return places, list(seen)


def matching(cells: Collection[str], test: Callable[[str], object]) -> NDArray[np.bool_]:
    """Which cells pass a test. It is run once for each different one."""
    places, texts = distinct(cells)
    return np.array([bool(test(text)) for text in texts], dtype=bool)[places]


def latest_marked(is_marked: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return for each row the index of the nearest marked row at or above it, or else 0."""
    return np.maximum.accumulate(np.where(is_marked, np.arange(len(is_marked)), 0))


def followed_by(cells: NDArray[Any], endings: NDArray[Any]) -> NDArray[Any]:
    """Each cell that ends in a digit, with its unit, clock or zone from another column."""
    ends = np.strings.isdigit(np.strings.slice(cells, -1, None))
    return np.where(ends, np.strings.strip(cells + " " + endings), cells)


def bad_quality(cells: Collection[str]) -> NDArray[np.bool_]:
    """Where a historian disowns a reading: in words, or by an OPC code below 192, which is good."""
    is_opc = "192" in cells
    return matching(
        cells, lambda x: FAILED_READING.find(x) or (is_opc and value_of(x, "point") < 192)
    )


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    """In the column's first unit."""
    sides: NDArray[np.int8]
    """-1 or 1 where the truth lies below or above the value."""
    unit: Unit | None
    doubts: tuple[CellError, ...] = ()
    """The first cell with each kind of fault. Such a cell holds NaN, or one of its readings."""


class _DecimalMarkError(ValueError):
    """A cell such as `1,234` has two readings."""


_NAME_THE_MARK = Remedy(
    "Name the decimal mark: --decimal point or comma.",
    "Save the file with commas between cells, decimal points and no grouping of digits.",
)


def _read(
    cell: str, column: Column, stated: Unit | None, mark: DecimalMark | None
) -> tuple[float, int, Unit | None]:
    """A cell's value, the side of its limit, and any unit of its own, as in `850 pA`."""
    if column.units == SECONDS and (parts := _DURATION.fullmatch(cell)):
        hours, minutes, seconds = (float(p.replace(",", ".")) for p in parts.groups("0"))
        in_hours = not parts[1] and stated is not None and stated.name == "h"
        return (3600 * hours + 60 * minutes + seconds) * (60 if in_hours else 1), 0, SECONDS[0]
    unit = None
    if (parts := _WITH_UNIT.fullmatch(cell)) and (
        unit := find_unit(parts[2], column.units or _PERCENT)
    ):
        cell = parts[1]
    side, values = _split(cell)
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
    cells: NDArray[Any], column: Column, stated: Unit | None, mark: DecimalMark | None
) -> Numbers:
    """Read a column. `mark` settles only cells such as `1,234`, which fit both marks."""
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
    odd = ~np.isfinite(values) | [mark != "point" and "." in text for text in texts]
    values, sides = unit.to_base(values), np.zeros(len(texts), np.int8)
    own: dict[int, Unit] = {}
    doubts: dict[type, CellError] = {}
    for place in np.flatnonzero(odd).tolist():
        try:
            value, sides[place], its_unit = _read(texts[place], column, stated, mark)
        except ValueError as error:
            if type(error) not in doubts:
                remedy = _NAME_THE_MARK if isinstance(error, _DecimalMarkError) else None
                doubts[type(error)] = CellError(int((places == place).argmax()), str(error), remedy)
            value, its_unit = value_of(texts[place], "point"), None
            value = value if math.isfinite(value) else math.nan
        values[place] = (its_unit or unit).to_base(value)
        if its_unit:
            own[place] = its_unit
    if (
        own
        and not stated
        and (bare := ~np.isin(places, list(own)) & (abs(values[places]) > 0)).any()
    ):
        doubts[Unit] = CellError(int(bare.argmax()), "has no unit, though others do.")
    found_unit = stated or next(iter(own.values()), None)
    return Numbers(values[places], sides[places], found_unit, tuple(doubts.values()))
