"""The user's data as numbers in time order, and the same file with its late values changed.

The script reads the file in its own way, so all but the changed cells stay byte for byte.

Finds the rows of the data that an array of the script is a copy of, in any scale.
"""

import io
import math
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, suggestion
from hipot.leaks.verdicts import NumberUnchanged
from hipot.spelling import SENTINELS
from hipot.tables import Cells, ReadOptions, read_cells
from hipot.tables.columns import DecimalMark
from hipot.tables.values import parse_times, plain_number
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray
from oilpaper.lookahead import changed_future

FEWEST_ROWS = 30
Changes = Mapping[tuple[int, int], float]
"""New values, by row and column of the file's grid."""

_WORDS = word_lists("leaks")


@dataclass(frozen=True)
class ScriptData:
    """Row `i` of `values` is row `order[i]` of the grid, and row `numbers[i]` to the user."""

    path: Path
    names: list[str]
    columns: list[int]
    values: FloatArray
    """The measurements, by row and column. NaN is a gap."""
    order: NDArray[np.intp]
    numbers: NDArray[np.int64]
    steps: FloatArray | None
    """Each row's time in usual steps, if the file gives times."""
    write: Callable[[Changes], bytes]
    unchangeable: Sequence[NumberUnchanged]
    """The cells that may hold measurements, but that no change of the data reaches."""

    def __len__(self) -> int:
        return len(self.values)

    def reversed(self) -> "ScriptData":
        flipped = {name: getattr(self, name)[::-1] for name in ("values", "order", "numbers")}
        return replace(self, **flipped)

    def changed(self, cut: int, change: str, only: int | None = None) -> bytes:
        """The file with every measurement, or `only` one column of them, changed from `cut` on."""
        random = np.random.default_rng(0)
        changes: dict[tuple[int, int], float] = {}
        for at, column in enumerate(self.columns):
            if only in (None, at):
                new = changed_future(self.values[:, at], cut, change, random)
                rows = np.flatnonzero(np.abs(new - self.values[:, at]) > 0)
                changes |= {(int(self.order[row]), column): float(new[row]) for row in rows}
        return self.write(changes)

    def unchanged_number(self, cut: int) -> NumberUnchanged | None:
        """Return a number from row `cut` on that changes of the data leave as it is, if any."""
        earlier_rows = set(self.numbers[:cut].tolist())
        if self.numbers[0] < self.numbers[-1]:
            earlier_rows.update(range(self.numbers.min()))
        return next((cell for cell in self.unchangeable if cell.row not in earlier_rows), None)

    def reach(self, cut: int, last: int) -> int:
        """How many steps rows `cut` to `last` stand for, with any gap that follows them."""
        complete = np.flatnonzero(~np.isnan(self.values[last + 1 :]).any(axis=1))
        after = last + 1 + int(complete[0]) if complete.size else len(self)
        if self.steps is None:
            return after - cut
        end = self.steps[after] if after < len(self) else self.steps[-1] + 1
        return max(after - cut, round(end - self.steps[cut]))

    def gap_ends(self) -> NDArray[np.intp]:
        """The rows that follow a missing value or a missing time."""
        missing = np.isnan(self.values)
        ends = (missing[:-1] & ~missing[1:]).any(axis=1)
        return 1 + np.flatnonzero(
            ends if self.steps is None else ends | (np.diff(self.steps) > 1.5)
        )


def _value_and_mark(cell: str, decimal_comma: bool) -> tuple[float, DecimalMark]:
    """Read a cell under the decimal mark that it is likely to have, or else under the other.

    A gap is NaN. So is a code such as -999, which must stay as it is for the script to find it.
    """
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    # A cell is replaced byte for byte, which takes one byte to a character.
    if cell.isascii():
        for mark in reversed(marks) if decimal_comma and "." not in cell else marks:
            if not math.isnan(value := plain_number(cell, mark)):
                return math.nan if value in SENTINELS else value, mark
    return math.nan, "point"


def _parsed(cells: NDArray[np.object_], decimal_comma: bool) -> FloatArray:
    return np.array([_value_and_mark(cell, decimal_comma)[0] for cell in cells.tolist()])


def _spelt(value: float, like: str, decimal_comma: bool) -> str:
    """Spell a new value like the old cell: a whole number stays whole, a decimal keeps its mark."""
    if "," in like and _value_and_mark(like, decimal_comma)[1] == "comma":
        return f"{value:#.9g}".replace(".", ",")
    is_whole = "." not in like and "e" not in like.lower()
    return f"{value:.0f}" if is_whole else f"{value:#.9g}"


def _text_writer(path: Path, cells: Cells, decimal_comma: bool) -> Callable[[Changes], bytes]:
    data = path.read_bytes()
    # Latin-1 gives back every byte, and shows the digits of any encoding that extends ASCII.
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "latin-1"
    text, cursor, width = data.decode(encoding), 0, cells.grid.shape[1]
    starts = np.zeros(cells.grid.size, np.int64)
    for at, cell in enumerate(cells.grid.ravel().tolist()):
        for part in [cell] if cell.isascii() and '"' not in cell else re.findall("[0-9]+", cell):
            starts[at] = start = text.find(part, cursor)
            if start < 0:
                raise InputError(f"{path}, row {cells.rows[at // width]}: save it as UTF-8 text.")
            cursor = start + len(part)

    def write(changes: Changes) -> bytes:
        parts, done = [], 0
        for (row, column), value in sorted(changes.items()):
            start, old = starts[row * width + column], cells.grid[row, column]
            parts += [text[done:start], _spelt(value, old, decimal_comma)]
            done = start + len(old)
        return "".join([*parts, text[done:]]).encode(encoding)

    return write


_SHEET_NUMBER = re.compile(
    r'(?P<head><(?:\w+:)?c r="(?P<place>\w+)"(?![^>]*t="s")[^>/]*>(?:<f[^>]*/>|<f.*?</f>)?'
    r"<(?:\w+:)?v>)(?P<value>-?[\d.]+(?:[eE][-+]?\d+)?)(?=<)"
)
"""A cell that is stored as a number, in the XML of a worksheet."""


def _is_sheet(part_name: str) -> bool:
    """Return whether a member of a workbook's zip archive is a worksheet."""
    return part_name.startswith("xl/worksheets/") and part_name.endswith(".xml")


def _cell_name(cells: Cells, row: int, column: int) -> str:
    """Return what a spreadsheet calls the cell at this place in the grid, such as `B7`."""
    letters = chr(64 + column // 26).strip("@") + chr(65 + column % 26)
    return f"{letters}{cells.rows[row]}"


def _not_stored_as_numbers(path: Path, cells: Cells, values: FloatArray) -> NDArray[np.bool_]:
    """Mark the numbers that a workbook shows but does not store as such, as in a text cell."""
    with zipfile.ZipFile(path) as workbook:
        stored = {
            (cell["place"], float(cell["value"]))
            for part_name in filter(_is_sheet, workbook.namelist())
            for cell in _SHEET_NUMBER.finditer(workbook.read(part_name).decode())
        }
    marked = np.zeros(values.shape, bool)
    for row, column in np.argwhere(np.isfinite(values)).tolist():
        marked[row, column] = (_cell_name(cells, row, column), values[row, column]) not in stored
    return marked


def _workbook(path: Path, cells: Cells, values: FloatArray, changes: Changes) -> bytes:
    """A cell is changed in each sheet where it has the same place and value."""
    by_place = {_cell_name(cells, *place): (values[place], new) for place, new in changes.items()}

    def cell(found: re.Match[str]) -> str:
        old, new = by_place.get(found["place"], (None, 0))
        return f"{found['head']}{new!r}" if old == float(found["value"]) else found[0]

    written = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(written, "w") as target:
        for name in source.namelist():
            part = source.read(name)
            target.writestr(
                name, _SHEET_NUMBER.sub(cell, part.decode()) if _is_sheet(name) else part
            )
    return written.getvalue()


def _array_file(path: Path) -> tuple[FloatArray, Callable[[Changes], bytes]]:
    try:
        array = np.load(path, allow_pickle=False)
        table = array.reshape(len(array), -1).astype(float)
    except (OSError, ValueError, TypeError, EOFError, AttributeError) as error:
        raise InputError(f"{path} is not a NumPy array of numbers: {error}") from None

    def write(changes: Changes) -> bytes:
        copy, written = table.copy(), io.BytesIO()
        for place, value in changes.items():
            copy[place] = value
        np.save(written, copy.reshape(array.shape).astype(array.dtype))
        return written.getvalue()

    return table, write


def _counts(column: FloatArray, name: str, *, first: bool) -> bool:
    """A time, a calendar, a flag or a label: it only rises, or falls only to start again."""
    column = column[np.isfinite(column)]
    for values in (column, column[::-1]):
        rises = np.diff(values)
        restarts = values[1:][rises < 0]
        if restarts.size:
            if (restarts == values.min()).all():
                return True
        # A current that decays runs one way too.
        elif (
            np.ptp(rises) <= 1e-6 * rises.max()
            or first
            or _WORDS["time_header"].find(name)
            or (not rises.all() and (values % 1 == 0).all())
        ):
            return True
    return False


def _chosen(path: Path, names: list[str], values: FloatArray, wanted: Sequence[str]) -> list[int]:
    """Times, counters and labels stay as they are: a script may know them in advance."""
    numeric = [at for at in range(len(names)) if np.isfinite(values[:, at]).mean() >= 0.2]
    if wanted:
        known = {str(at + 1): at for at in numeric} | {names[at].casefold(): at for at in numeric}
        for name in wanted:
            if name.casefold() not in known:
                hint = suggestion(name, (names[at] for at in numeric))
                raise InputError(f'{path} has no column of numbers named "{name}".{hint}')
        return list(dict.fromkeys(known[name.casefold()] for name in wanted))
    measured = [
        at
        for at in numeric
        if not _counts(values[:, at], names[at], first=at == 0 < len(numeric) - 1)
    ]
    if not measured:
        raise InputError(f"{path} has no column that looks like a measurement. Give --column NAME.")
    return measured


def _times(grid: NDArray[np.object_], names: list[str], values: FloatArray) -> FloatArray | None:
    """From the first column of dates, in any unit."""
    for at, name in enumerate(names):
        if np.isnan(values[:, at]).all() or _WORDS["date_header"].find(name):
            try:
                times = parse_times(grid[:, at], None)[0]
            except ValueError:
                continue
            if not np.isnat(times).any():
                return times.astype(np.int64).astype(float)
    return None


def _digits_of_unread_number(cell: str) -> float:
    """Return the bare digits of a cell that looks like a number: 123456 for `1,23,456`.

    Other text gives NaN, and so does a code for a gap, such as -999.
    """
    number = _WORDS["number_in_any_spelling"].find(cell)
    if not number or {plain_number(cell, "point"), plain_number(cell, "comma")} & SENTINELS:
        return math.nan
    return float(re.sub(r"\D", "", number["digits"]))


def _unchangeable_numbers(
    path: Path,
    cells: Cells,
    values: FloatArray,
    names: list[str],
    changed_columns: list[int],
    *,
    first_row: int,
    user_chose_columns: bool,
) -> Iterator[NumberUnchanged]:
    """Yield the cells from `first_row` of the grid on that look measured but cannot be changed.

    They are sought in the changed columns and, unless the user chose those, in any other column
    that would have counted as a measurement if its numbers had been read.
    """
    is_text = np.zeros(values.shape, bool)
    if not cells.separator:
        is_text = _not_stored_as_numbers(path, cells, values)
    for column in changed_columns if user_chose_columns else range(len(names)):
        texts, numbers = cells.grid[first_row:, column], values[first_row:, column].copy()
        is_unread = np.isnan(numbers)
        numbers[is_unread] = [_digits_of_unread_number(text) for text in texts[is_unread]]
        is_number = np.isfinite(numbers)
        if column in changed_columns or (
            is_unread.any()
            and is_number.mean() >= 0.2
            and not _WORDS["date_header"].find(names[column])
            and not _counts(numbers, names[column], first=column == 0)
        ):
            for row in np.flatnonzero(is_number & (is_unread | is_text[first_row:, column])):
                yield NumberUnchanged(names[column], int(cells.rows[first_row + row]), texts[row])


def read_data(path: Path, wanted: Sequence[str], options: ReadOptions) -> ScriptData:
    """Delimited text, `.xlsx` or `.npy`. `wanted` names the columns to change, or numbers them."""
    cells = None
    if path.suffix.lower() == ".npy":
        values, write = _array_file(path)
    else:
        cells = read_cells(path, options)
        if cells.separator and np.median(cells.widths) == 1 and " " in cells.grid[-1, 0]:
            cells = read_cells(path, replace(options, separator="space"))
        comma = cells.separator not in (",", None)
        values = np.column_stack([_parsed(column, comma) for column in cells.grid.T])
        if cells.separator:
            write = _text_writer(path, cells, comma)
        elif path.suffix.lower() in (".xlsx", ".xlsm"):
            write = partial(_workbook, path, cells, values)
        else:
            raise InputError(f"{path} cannot be changed. Use a CSV, .xlsx or .npy file.")
    usual = np.isfinite(values).mean(axis=0) >= 0.2
    filled = np.flatnonzero(np.isfinite(values[:, usual]).any(axis=1))
    if filled.size < FEWEST_ROWS:
        raise InputError(f"{path} has {filled.size} rows of numbers. The test needs {FEWEST_ROWS}.")
    order = np.arange(filled[0], filled[-1] + 1)
    names = [f"column {at + 1}" for at in range(values.shape[1])]
    header_rows = 0
    if cells and order[0]:
        header_rows = 1 + int((cells.grid[: order[0]] != "").sum(axis=1).argmax())
        headings = cells.grid[header_rows - 1].tolist()
        names = [heading or name for heading, name in zip(headings, names, strict=True)]
    columns = _chosen(path, names, values[order], wanted)
    steps = None
    if cells and (times := _times(cells.grid[order], names, values[order])) is not None:
        # Within one date, a file that has the newest first is taken to run backwards as well.
        way = slice(None, None, -1 if times[0] > times[-1] else 1)
        by_time = np.argsort(times[way], kind="stable")
        order, times = order[way][by_time], times[way][by_time]
        apart = np.diff(np.unique(times))
        steps = (times - times[0]) / np.median(apart) if apart.size else None
    numbers = cells.rows[order] if cells else order + 1
    chosen = [names[at] for at in columns]
    unchangeable = cells and _unchangeable_numbers(
        path, cells, values, names, columns, first_row=header_rows, user_chose_columns=bool(wanted)
    )
    measurements = values[order][:, columns]
    return ScriptData(
        path, chosen, columns, measurements, order, numbers, steps, write, list(unchangeable or ())
    )


SHORTEST_SERIES = 8
_SOUGHT = 64


@dataclass(frozen=True, eq=False)
class DataStretch:
    rows: NDArray[np.intp]
    column: int

    @property
    def end(self) -> int:
        return int(self.rows[-1])


def _copies(values: FloatArray, source: FloatArray) -> bool:
    known = np.isfinite(source) & np.isfinite(values)
    x, y = source[known], values[known]
    if known.mean() < 0.5 or not (x.std() and y.std()):
        return False
    return bool(np.abs((x - x.mean()) / x.std() - (y - y.mean()) / y.std()).max() < 1e-3)


class RowFinder:
    """A script may have filled the gaps of a column, or dropped the rows that have any."""

    def __init__(self, data: FloatArray) -> None:
        self._data, self._known = data, dict[bytes, DataStretch | None]()
        everything, present = np.arange(len(data)), np.isfinite(data)
        self._sources: list[tuple[int, NDArray[np.intp], FloatArray]] = []
        for column in reversed(range(data.shape[1])):
            kept = everything, everything[present[:, column]], everything[present.all(axis=1)]
            for rows in {len(rows): rows for rows in kept if len(rows) >= SHORTEST_SERIES}.values():
                filled = np.interp(rows, kept[1], data[kept[1], column])
                self._sources.append((column, rows, filled - filled.mean()))

    def find(self, values: FloatArray) -> DataStretch | None:
        key = values.tobytes()
        if key not in self._known:
            self._known[key] = self._search(values)
        return self._known[key]

    def _search(self, values: FloatArray) -> DataStretch | None:
        tail = values[-_SOUGHT:]
        if values.size < SHORTEST_SERIES or not np.isfinite(tail).any():
            return None
        tail, window = np.nan_to_num(tail - np.nanmean(tail)), np.ones(tail.size)
        for column, rows, source in self._sources:
            if rows.size < values.size:
                continue
            source = source[values.size - tail.size :]
            squares = (
                np.correlate(source**2, window) - np.correlate(source, window) ** 2 / tail.size
            )
            likeness = np.correlate(source, tail) / np.sqrt(
                np.maximum(squares, 1e-12 * squares.max()) + 1e-300
            )
            for start in np.argsort(likeness, kind="stable")[:-4:-1]:
                found = rows[start : start + values.size]
                if _copies(values, self._data[found, column]):
                    return DataStretch(found, column)
        return None
