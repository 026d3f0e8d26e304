"""The script's data file: its measurements in time order, and copies with late values changed.

The script reads the file in its own way, so all but the changed cells stay byte for byte. Times,
counters and flags are never changed, since a forecaster may know them in advance. The grid is the
file's cells by row and column, headers included.

A `RowFinder` leads the other way, from an array of the script back to the rows of the data.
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
from hipot.guest.recording import SHORTEST_SERIES
from hipot.leaks.verdicts import NumberUnchanged
from hipot.spelling import SENTINELS
from hipot.tables import Cells, ReadOptions, read_cells
from hipot.tables.columns import DecimalMark
from hipot.tables.values import parse_times, plain_number
from hipot.word_lists import word_lists
from oilpaper.arrays import FloatArray
from oilpaper.lookahead import changed_future

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
_NewValues = Mapping[tuple[int, int], float]
"""The values to write, by row and column of the grid."""
_Writer = Callable[[_NewValues], bytes]

_FEWEST_ROWS = 30
_LEAST_SHARE_OF_NUMBERS = 0.2
"""A column of which fewer cells are numbers is one of text."""
_COMPARED_VALUES = 64
_SHEET_NUMBER = re.compile(
    r'(?P<head><(?:\w+:)?c r="(?P<place>\w+)"(?![^>]*t="s")[^>/]*>(?:<f[^>]*/>|<f.*?</f>)?'
    r"<(?:\w+:)?v>)(?P<value>-?[\d.]+(?:[eE][-+]?\d+)?)(?=<)"
)
"""A cell that is stored as a number, in the XML of a worksheet."""
_WORDS = word_lists("leaks")


@dataclass(frozen=True)
class ScriptData:
    """The measured columns of a script's data file, with their rows in time order."""

    path: Path
    column_names: list[str]
    values: FloatArray
    """The measurements, by row and column. NaN is a gap."""
    grid_rows: Rows
    """Where each row of `values` lies in the grid."""
    grid_columns: list[int]
    row_numbers: NDArray[np.int64]
    """Each row's number as the user counts it, from 1 at the top of the file."""
    times: FloatArray | None
    """Each row's time since the first, in usual steps between rows, if the file gives times."""
    write: _Writer
    """Returns the file's bytes with some cells replaced."""
    unchangeable: Sequence[NumberUnchanged]
    """The cells that may hold measurements, but that no change of the data reaches."""

    def __len__(self) -> int:
        """Return the number of rows of measurements."""
        return len(self.values)

    def reversed(self) -> "ScriptData":
        """Return the same data with time running the other way, for a newest-first file."""
        return replace(
            self,
            values=self.values[::-1],
            grid_rows=self.grid_rows[::-1],
            row_numbers=self.row_numbers[::-1],
        )

    def changed_file(self, cut: int, manner: str, only_column: int | None = None) -> bytes:
        """Return the file's bytes with the measurements changed from row `cut` to the end.

        `manner` is a change that `changed_future` knows, such as "raised".
        """
        random = np.random.default_rng(0)
        new_values: dict[tuple[int, int], float] = {}
        for column, grid_column in enumerate(self.grid_columns):
            if only_column in (None, column):
                changed = changed_future(self.values[:, column], cut, manner, random)
                for row in np.flatnonzero(np.abs(changed - self.values[:, column]) > 0):
                    new_values[int(self.grid_rows[row]), grid_column] = float(changed[row])
        return self.write(new_values)

    def unchanged_number(self, cut: int) -> NumberUnchanged | None:
        """Return a number from row `cut` on that changes of the data leave as it is, if any."""
        earlier_rows = set(self.row_numbers[:cut].tolist())
        if self.row_numbers[0] < self.row_numbers[-1]:
            earlier_rows.update(range(self.row_numbers.min()))
        return next((cell for cell in self.unchangeable if cell.row not in earlier_rows), None)

    def steps_spanned(self, first: int, last: int) -> int:
        """Return how many time steps the rows `first` to `last` cover, with any gap after them.

        The gap counts because a script may rightly fill it from the row before.
        """
        complete = np.flatnonzero(~np.isnan(self.values[last + 1 :]).any(axis=1))
        next_complete = last + 1 + int(complete[0]) if complete.size else len(self)
        if self.times is None:
            return next_complete - first
        end = self.times[next_complete] if next_complete < len(self) else self.times[-1] + 1
        return max(next_complete - first, round(end - self.times[first]))

    def rows_after_gaps(self) -> Rows:
        """Return the rows that end a gap, be it of missing values or of missing times."""
        missing = np.isnan(self.values)
        ends_gap = (missing[:-1] & ~missing[1:]).any(axis=1)
        if self.times is not None:
            ends_gap |= np.diff(self.times) > 1.5
        return 1 + np.flatnonzero(ends_gap)


def _value_and_mark(cell: str, prefer_comma: bool) -> tuple[float, DecimalMark]:
    """Return a cell's number and its decimal mark, trying first the mark that is likelier.

    A gap is NaN. So is a code such as -999, which must stay as it is for the script to find it.
    """
    marks: tuple[DecimalMark, ...] = ("point", "comma")
    # A cell is replaced byte for byte, which takes one byte to a character.
    if cell.isascii():
        for mark in reversed(marks) if prefer_comma and "." not in cell else marks:
            if not math.isnan(value := plain_number(cell, mark)):
                return math.nan if value in SENTINELS else value, mark
    return math.nan, "point"


def _spelt_like(old_cell: str, value: float, prefer_comma: bool) -> str:
    """Spell a new value like the old cell: a whole number stays whole, a decimal keeps its mark."""
    if "," in old_cell and _value_and_mark(old_cell, prefer_comma)[1] == "comma":
        return f"{value:#.9g}".replace(".", ",")
    is_whole = "." not in old_cell and "e" not in old_cell.lower()
    return f"{value:.0f}" if is_whole else f"{value:#.9g}"


def _text_writer(path: Path, cells: Cells, prefer_comma: bool) -> _Writer:
    """Locate each cell in a delimited text file, and return a function that replaces cells."""
    data = path.read_bytes()
    # Latin-1 gives back every byte, and shows the digits of any encoding that extends ASCII.
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "latin-1"
    text, cursor, width = data.decode(encoding), 0, cells.grid.shape[1]
    starts = np.zeros(cells.grid.size, np.int64)
    for index, cell in enumerate(cells.grid.ravel().tolist()):
        is_verbatim = cell.isascii() and '"' not in cell
        for part in [cell] if is_verbatim else re.findall("[0-9]+", cell):
            starts[index] = start = text.find(part, cursor)
            if start < 0:
                row_number = cells.rows[index // width]
                raise InputError(f"{path}, row {row_number}: save it as UTF-8 text.")
            cursor = start + len(part)

    def write(new_values: _NewValues) -> bytes:
        """Return the text file's bytes with the given cells replaced, and all else as it was."""
        parts, copied_to = [], 0
        for (row, column), value in sorted(new_values.items()):
            start, old_cell = starts[row * width + column], cells.grid[row, column]
            parts += [text[copied_to:start], _spelt_like(old_cell, value, prefer_comma)]
            copied_to = start + len(old_cell)
        return "".join([*parts, text[copied_to:]]).encode(encoding)

    return write


def _is_sheet(part_name: str) -> bool:
    """Return whether a member of a workbook's zip archive is a worksheet."""
    return part_name.startswith("xl/worksheets/") and part_name.endswith(".xml")


def _cell_name(cells: Cells, row: int, column: int) -> str:
    """Return what a spreadsheet calls the cell at this place in the grid, such as `B7`."""
    letters = chr(64 + column // 26).strip("@") + chr(65 + column % 26)
    return f"{letters}{cells.rows[row]}"


def _not_stored_as_numbers(path: Path, cells: Cells, values: FloatArray) -> Mask:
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


def _write_workbook(path: Path, cells: Cells, values: FloatArray, new_values: _NewValues) -> bytes:
    """Return a workbook's bytes with some numbers replaced.

    A cell is replaced in each sheet in which it has the same place and the same old value.
    """
    old_and_new = {
        _cell_name(cells, *place): (values[place], new) for place, new in new_values.items()
    }

    def replaced(cell: re.Match[str]) -> str:
        """Return a cell's XML with its new number, or as it is if the cell is not to change."""
        old, new = old_and_new.get(cell["place"], (None, 0))
        return f"{cell['head']}{new!r}" if old == float(cell["value"]) else cell[0]

    written = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(written, "w") as target:
        for name in source.namelist():
            part = source.read(name)
            if _is_sheet(name):
                part = _SHEET_NUMBER.sub(replaced, part.decode()).encode()
            target.writestr(name, part)
    return written.getvalue()


def _read_npy(path: Path) -> tuple[FloatArray, _Writer]:
    """Return a `.npy` file's array in two dimensions, and a function that replaces values in it."""
    try:
        array = np.load(path, allow_pickle=False)
        table = array.reshape(len(array), -1).astype(float)
    except (OSError, ValueError, TypeError, EOFError, AttributeError) as error:
        raise InputError(f"{path} is not a NumPy array of numbers: {error}") from None

    def write(new_values: _NewValues) -> bytes:
        """Return the bytes of a `.npy` file of the same shape and type, with values replaced."""
        copy, written = table.copy(), io.BytesIO()
        for place, value in new_values.items():
            copy[place] = value
        np.save(written, copy.reshape(array.shape).astype(array.dtype))
        return written.getvalue()

    return table, write


def _read_grid(path: Path, options: ReadOptions) -> tuple[Cells, FloatArray, _Writer]:
    """Return a text file's or workbook's cells, their numbers, and a function to replace them."""
    cells = read_cells(path, options)
    if cells.separator and np.median(cells.widths) == 1 and " " in cells.grid[-1, 0]:
        cells = read_cells(path, replace(options, separator="space"))
    prefer_comma = cells.separator not in (",", None)
    numbers = [_value_and_mark(cell, prefer_comma)[0] for cell in cells.grid.ravel().tolist()]
    values = np.reshape(numbers, cells.grid.shape)
    if cells.separator:
        return cells, values, _text_writer(path, cells, prefer_comma)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return cells, values, partial(_write_workbook, path, cells, values)
    raise InputError(f"{path} cannot be changed. Use a CSV, .xlsx or .npy file.")


def _is_counter(column: FloatArray, name: str, *, is_first: bool) -> bool:
    """Return whether a column of numbers is a time, calendar, flag or label, not a measurement.

    Read forwards or backwards, such a column only rises, or falls only to start again.
    """
    column = column[np.isfinite(column)]
    for values in (column, column[::-1]):
        rises = np.diff(values)
        restarts = values[1:][rises < 0]
        if restarts.size:
            if (restarts == values.min()).all():
                return True
        # A current that decays runs one way too, so it takes another sign.
        elif (
            np.ptp(rises) <= 1e-6 * rises.max()
            or is_first
            or _WORDS["time_header"].find(name)
            or (not rises.all() and (values % 1 == 0).all())
        ):
            return True
    return False


def _numeric_columns(values: FloatArray) -> list[int]:
    """Return the indices of the columns in which at least a fifth of the cells are numbers."""
    shares = np.isfinite(values).mean(axis=0)
    return [column for column, share in enumerate(shares) if share >= _LEAST_SHARE_OF_NUMBERS]


def _columns_to_change(
    path: Path, names: list[str], values: FloatArray, wanted: Sequence[str]
) -> list[int]:
    """Return the columns that the user names or numbers in `wanted`, or else all measured ones."""
    numeric = _numeric_columns(values)
    if wanted:
        known = {str(column + 1): column for column in numeric}
        known |= {names[column].casefold(): column for column in numeric}
        for name in wanted:
            if name.casefold() not in known:
                hint = suggestion(name, (names[column] for column in numeric))
                raise InputError(f'{path} has no column of numbers named "{name}".{hint}')
        return list(dict.fromkeys(known[name.casefold()] for name in wanted))
    has_others = len(numeric) > 1
    measured = [
        column
        for column in numeric
        if not _is_counter(values[:, column], names[column], is_first=column == 0 and has_others)
    ]
    if not measured:
        raise InputError(f"{path} has no column that looks like a measurement. Give --column NAME.")
    return measured


def _timestamps(
    grid: NDArray[np.object_], names: list[str], values: FloatArray
) -> FloatArray | None:
    """Return the first column that is all dates, as numbers in some unit, or None if none is."""
    for column, name in enumerate(names):
        if np.isnan(values[:, column]).all() or _WORDS["date_header"].find(name):
            try:
                times = parse_times(grid[:, column], None)[0]
            except ValueError:
                continue
            if not np.isnat(times).any():
                return times.astype(np.int64).astype(float)
    return None


def _in_time_order(grid_rows: Rows, timestamps: FloatArray) -> tuple[Rows, FloatArray | None]:
    """Sort rows by timestamp, and return them with their times in median steps from the first.

    The times are None if all rows have the same timestamp.
    """
    # Within one date, a file that has the newest first is taken to run backwards as well.
    if timestamps[0] > timestamps[-1]:
        grid_rows, timestamps = grid_rows[::-1], timestamps[::-1]
    by_time = np.argsort(timestamps, kind="stable")
    grid_rows, timestamps = grid_rows[by_time], timestamps[by_time]
    steps = np.diff(np.unique(timestamps))
    return grid_rows, (timestamps - timestamps[0]) / np.median(steps) if steps.size else None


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
    header_rows: int,
    user_chose_columns: bool,
) -> Iterator[NumberUnchanged]:
    """Yield the cells below the header that look like measurements, but cannot be changed.

    They are sought in the changed columns and, unless the user chose those, in any other column
    that would have counted as a measurement if its numbers had been read.
    """
    is_text = np.zeros(values.shape, bool)
    if not cells.separator:
        is_text = _not_stored_as_numbers(path, cells, values)
    for column in changed_columns if user_chose_columns else range(len(names)):
        texts, numbers = cells.grid[header_rows:, column], values[header_rows:, column].copy()
        is_unread = np.isnan(numbers)
        numbers[is_unread] = [_digits_of_unread_number(text) for text in texts[is_unread]]
        is_number = np.isfinite(numbers)
        if column in changed_columns or (
            is_unread.any()
            and is_number.mean() >= _LEAST_SHARE_OF_NUMBERS
            and not _WORDS["date_header"].find(names[column])
            and not _is_counter(numbers, names[column], is_first=column == 0)
        ):
            for row in np.flatnonzero(is_number & (is_unread | is_text[header_rows:, column])):
                yield NumberUnchanged(names[column], int(cells.rows[header_rows + row]), texts[row])


def read_data(path: Path, wanted: Sequence[str], options: ReadOptions) -> ScriptData:
    """Read a script's data from delimited text, `.xlsx` or `.npy`, ready to be changed.

    `wanted` gives the names or numbers of the columns to change. If it is empty, all that look like
    measurements are taken. A file that is unfit for the test raises `InputError`.
    """
    cells = None
    if path.suffix.lower() == ".npy":
        values, write = _read_npy(path)
    else:
        cells, values, write = _read_grid(path, options)
    filled = np.flatnonzero(np.isfinite(values[:, _numeric_columns(values)]).any(axis=1))
    if filled.size < _FEWEST_ROWS:
        raise InputError(
            f"{path} has {filled.size} rows of numbers. The test needs {_FEWEST_ROWS}."
        )
    rows = np.arange(filled[0], filled[-1] + 1)
    names = [f"column {column + 1}" for column in range(values.shape[1])]
    header_rows = 0
    if cells and rows[0]:  # The fullest row above the numbers has the headings.
        header_rows = 1 + int((cells.grid[: rows[0]] != "").sum(axis=1).argmax())
        headings = cells.grid[header_rows - 1].tolist()
        names = [heading or name for heading, name in zip(headings, names, strict=True)]
    columns = _columns_to_change(path, names, values[rows], wanted)
    times, unchangeable = None, []
    if cells:
        if (timestamps := _timestamps(cells.grid[rows], names, values[rows])) is not None:
            rows, times = _in_time_order(rows, timestamps)
        unchangeable = list(
            _unchangeable_numbers(
                path,
                cells,
                values,
                names,
                columns,
                header_rows=header_rows,
                user_chose_columns=bool(wanted),
            )
        )
    return ScriptData(
        path,
        column_names=[names[column] for column in columns],
        values=values[rows][:, columns],
        grid_rows=rows,
        grid_columns=columns,
        row_numbers=cells.rows[rows] if cells else rows + 1,
        times=times,
        write=write,
        unchangeable=unchangeable,
    )


@dataclass(frozen=True, eq=False)
class DataStretch:
    """Some rows of one measured column, in time order, of which a script's array is a copy."""

    rows: Rows
    column: int

    @property
    def end(self) -> int:
        """The last row of the data in this stretch."""
        return int(self.rows[-1])


def _is_rescaled_copy(values: FloatArray, original: FloatArray) -> bool:
    """Return whether two series are the same once standardised. Half of them may be gaps."""
    known = np.isfinite(original) & np.isfinite(values)
    x, y = original[known], values[known]
    if known.mean() < 0.5 or not (x.std() and y.std()):
        return False
    return bool(np.abs((x - x.mean()) / x.std() - (y - y.mean()) / y.std()).max() < 1e-3)


class RowFinder:
    """Finds the rows of the data of which an array of the script is a copy, in any scale.

    A script may have filled the gaps of a column, or dropped the rows that have any.
    """

    def __init__(self, data: FloatArray) -> None:
        """Prepare each column of the data for searching, with its gaps filled or dropped."""
        self._data = data
        self._answers: dict[bytes, DataStretch | None] = {}
        self._versions: list[tuple[int, Rows, FloatArray]] = []
        """For each treatment of a column's gaps: the column, its rows, their centred values."""
        all_rows, present = np.arange(len(data)), np.isfinite(data)
        complete_rows = all_rows[present.all(axis=1)]
        for column in reversed(range(data.shape[1])):
            present_rows = all_rows[present[:, column]]
            distinct = {len(rows): rows for rows in (all_rows, present_rows, complete_rows)}
            for rows in distinct.values():
                if len(rows) >= SHORTEST_SERIES:
                    filled = np.interp(rows, present_rows, data[present_rows, column])
                    self._versions.append((column, rows, filled - filled.mean()))

    def find(self, values: FloatArray) -> DataStretch | None:
        """Return the stretch of the data that a series copies in some scale, or None if none."""
        key = values.tobytes()
        if key not in self._answers:
            self._answers[key] = self._search(values)
        return self._answers[key]

    def _search(self, values: FloatArray) -> DataStretch | None:
        """Slide the end of a series along each column, and return a stretch that it wholly copies.

        Only the three places at which that end correlates best are compared in full.
        """
        tail = values[-_COMPARED_VALUES:]
        if values.size < SHORTEST_SERIES or not np.isfinite(tail).any():
            return None
        tail, window = np.nan_to_num(tail - np.nanmean(tail)), np.ones(tail.size)
        for column, rows, centred in self._versions:
            if rows.size < values.size:
                continue
            searched = centred[values.size - tail.size :]
            sums = np.correlate(searched, window)
            squares = np.correlate(searched**2, window) - sums**2 / tail.size
            norms = np.sqrt(np.maximum(squares, 1e-12 * squares.max()) + 1e-300)
            correlations = np.correlate(searched, tail) / norms
            for start in np.argsort(correlations, kind="stable")[:-4:-1]:
                candidate = rows[start : start + values.size]
                if _is_rescaled_copy(values, self._data[candidate, column]):
                    return DataStretch(candidate, column)
        return None
