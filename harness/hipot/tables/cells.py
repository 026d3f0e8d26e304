"""The edge between files and cells: delimited text or a workbook in, and CSV out.

Reading gives a grid of strings and knows nothing of headers or quantities. A workbook's cell is
read as the spreadsheet shows it, so 0.07 formatted as a percentage is `7%`. Writing gives CSV that
a spreadsheet opens as it was meant.
"""

import csv
import io
import itertools
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, suggestion
from hipot.files import write_files
from hipot.tables.columns import CELSIUS, PPM, ReadOptions, TextArray
from hipot.tables.values import find_unit, proven_marks

MAX_BYTES = 300_000_000
MAX_ROWS = 3_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 30_000_000

_SEPARATORS = "\t;|,"  # Best first: commas also occur inside numbers and names.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FORMAT_THAT_MATTERS = re.compile(
    rb'numFmtId="(9|10)"|formatCode="[^"]*(%|[0#?],(?![0#?])|&lt;|&gt;|[<>]|\xe2\x89'
    rb"|\xc2\xb0|&#176;|deg|pp[mb])"
)
"""A format in a workbook's styles under which a number may show as another value."""
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
"""A formula as a script writes it. One whose value is an empty text has the type `str`."""


@dataclass(frozen=True)
class Origin:
    """The file and sheet that cells come from. As text, it is how a message names them."""

    path: Path
    sheet: str | None = None
    """The sheet's name, if the workbook has several."""

    def __str__(self) -> str:
        return f'{self.path}, sheet "{self.sheet}"' if self.sheet else str(self.path)


@dataclass(frozen=True)
class Cells:
    """One sheet or text file as a grid of strings.

    Empty rows are left out, the others are padded to one width, and spaces around cells are
    removed.
    """

    origin: Origin
    grid: TextArray
    """Strings, by row and column."""
    rows: NDArray[np.int64]
    """Each row's number in the file, from 1, as a spreadsheet shows it."""
    widths: NDArray[np.int64]
    """How many cells each row had before padding."""
    separator: str | None = None
    """None for a workbook."""
    notes: tuple[str, ...] = ()
    reopen: Callable[[], TextIO] | None = None
    """Opens the whole text again. It is set only if the grid holds just the first rows."""

    @property
    def source(self) -> str:
        """The file's name as messages give it, with the sheet if there are several."""
        return str(self.origin)


def read_cells(path: str | Path, options: ReadOptions | None = None) -> Cells:
    """Read every cell of a CSV, TSV or workbook as text, without looking for a header.

    A text file's digits stay as they were written. Of a workbook, the first visible sheet that
    holds anything is read, unless `options.sheet` names another.
    """
    return read_sheets(Path(path), options or ReadOptions(), MAX_ROWS + 1)[0]


def read_sheets(path: Path, options: ReadOptions, head: int) -> list[Cells]:
    """Read the cells of each visible sheet that holds anything, or of the sheet that was chosen.

    A text file counts as one sheet, and only its first `head` rows are read.
    """
    try:
        _check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            data = file.read(path.stat().st_size or MAX_BYTES + 1)
        _check_limit(path, len(data), MAX_BYTES, "bytes")  # A pipe has no size.
        is_workbook = data.startswith(_WORKBOOK_SIGNATURES)
        if is_workbook:
            sheets = _read_workbook(path, data, options)
        else:
            sheets = [_read_text(path, data, options, head)]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not (filled := [sheet for sheet in sheets if sheet.rows.size]):
        raise InputError(f"{path} is empty.")
    return filled


def _check_limit(source: object, size: int, limit: int, noun: str) -> None:
    """Raise an `InputError` if a file has more bytes, rows, columns or cells than the limit."""
    if size > limit:
        raise InputError(f"{source} has more than {limit:,} {noun}, which is the limit. Split it.")


def check_size(source: object, rows: int, columns: int) -> None:
    """Raise an `InputError` if a table has too many rows, columns or cells to be read."""
    _check_limit(source, rows, MAX_ROWS, "rows")
    _check_limit(source, columns, MAX_COLUMNS, "columns")
    _check_limit(source, rows * columns, MAX_CELLS, "cells")


def _as_grid(origin: Origin, lines: list[list[str]]) -> Cells:
    """Make a grid from rows of any length: pad them, strip each cell and drop the empty rows."""
    widths = np.array([len(row) for row in lines], dtype=np.int64)
    width = int(widths.max(initial=0))
    check_size(origin, len(lines), width)
    padded = np.array([row + [""] * (width - len(row)) for row in lines], dtype="T")
    grid = np.strings.strip(padded.reshape(len(lines), width))
    filled = (grid != "").any(axis=1)
    return Cells(origin, grid[filled], np.flatnonzero(filled) + 1, widths[filled])


def _read_text(path: Path, data: bytes, options: ReadOptions, head: int) -> Cells:
    """Decode a delimited text file, find its separator, and return its first `head` rows."""
    from charset_normalizer import from_bytes

    # A table has too few letters to judge by how its text looks: that turns °C into Chinese and
    # CO₂ in valid UTF-8 into a code page. So the first encoding that decodes all of it is taken.
    candidates = [options.encoding] if options.encoding else _ENCODINGS
    decoded = from_bytes(data, steps=1, chunk_size=1, cp_isolation=candidates).best()
    if decoded is None:
        kind = f"{options.encoding} text" if options.encoding else "CSV, TSV or xlsx"
        raise InputError(
            f"{path} is not {kind}.",
            Remedy(
                "If it is text, name its encoding with --encoding.",
                "If it is text, save it as UTF-8.",
            ),
        )
    # A long file is read from the disk again, so that its bytes are not held beside its columns.
    encoding = decoded.encoding.replace("utf_8", "utf_8_sig")
    piped = None if path.is_file() else data

    def reopen() -> TextIO:
        """Open the decoded text from its start."""
        file = path.open("rb") if piped is None else io.BytesIO(piped)
        return io.TextIOWrapper(file, encoding, newline="")

    with reopen() as text:
        separator = _separator(text.read(100_000), options.separator)
    with reopen() as text:
        lines = list(itertools.islice(split_rows(path, text, separator), head))
    notes: tuple[str, ...] = ()
    if encoding == "cp1252" and not options.encoding:
        notes = ("The text was read as cp1252. If names look wrong, give --encoding.",)
    reopen_if_long = reopen if len(lines) == head else None
    return replace(
        _as_grid(Origin(path), lines), separator=separator, notes=notes, reopen=reopen_if_long
    )


def split_rows(source: object, text: TextIO, separator: str) -> Iterator[list[str]]:
    """Yield each row of delimited text as a list of cells. A quote left open is an `InputError`."""
    # Fixed-width exports pad with NUL. An open quote swallows the rest of a file without
    # complaint, and the NUL that is added as a last line with it.
    lines = itertools.chain((line.replace("\0", "").lstrip("\ufeff") for line in text), ["\0"])
    number = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            if row == ["\0"]:
                return
            if row and row[-1].endswith("\0"):
                break
            number += 1
            yield row
    except csv.Error:
        pass
    raise InputError(f"{source}, row {number + 1}: a quote is never closed, or a cell is huge.")


def _separator(sample: str, stated: str | None) -> str:
    """Return the character between cells: the one stated, or one that splits the sample evenly."""
    if stated is not None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(stated, stated)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f'--separator takes one character, tab or space, not "{stated}".')
        return separator
    lines = sample.splitlines()[:300]

    def rows_alike(separator: str) -> int:
        """Count the lines that this separator splits into the commonest number of cells."""
        widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    counts = {separator: rows_alike(separator) for separator in _SEPARATORS}
    enough = max(0.7 * max(counts.values()), 1)
    return next((separator for separator, count in counts.items() if count >= enough), ",")


def _read_workbook(path: Path, data: bytes, options: ReadOptions) -> list[Cells]:
    """Return the cells of a workbook's visible or chosen sheets, as a spreadsheet shows them."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        has_formats = data.startswith(b"PK") and bool(
            _FORMAT_THAT_MATTERS.search(_checked_styles(path, data))
        )
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets_by_option = {"all": names} | {
            str(number): [name] for number, name in enumerate(names, 1)
        }
        sheets_by_option |= {name.casefold(): [name] for name in book.sheet_names}
        if options.sheet and not (names := sheets_by_option.get(options.sheet.casefold(), [])):
            hint = suggestion(options.sheet, book.sheet_names)
            raise InputError(f'{path} has no sheet "{options.sheet}".{hint}')
        sheets = []
        for name in names:
            origin = Origin(path, name if len(book.sheet_names) > 1 else None)
            sheet = book.get_sheet_by_name(name, load_merged_cells=b"opendocument" not in data[:99])
            check_size(origin, sheet.total_height, sheet.total_width)
            values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            lines = [list(map(_cell_text, row)) for row in values]
            _mend_long_durations(values, lines)
            for row, column, number_format in _number_formats(data, name) if has_formats else ():
                if isinstance(value := values[row][column], int | float):
                    lines[row][column] = _as_formatted(value, number_format)
            for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
                _fill_merged(lines[top : bottom + 1], slice(left, right + 1))
            sheets.append(_as_grid(origin, lines))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be opened as a workbook: {error}.") from error
    return sheets


def _checked_styles(path: Path, data: bytes) -> bytes:
    """Return the XML of an xlsx workbook's styles, after checking that the workbook can be read.

    One that unpacks too large, or has a formula with no saved value, is an `InputError`.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(part.file_size for part in archive.infolist())
        _check_limit(path, size, 2 * MAX_BYTES, "bytes once unpacked")
        for part in (name for name in archive.namelist() if name.startswith("xl/worksheets/sheet")):
            if b"<f" in (xml := archive.read(part)) and (cell := _UNCALCULATED.search(xml)):
                raise InputError(
                    f"{path}, cell {cell[1].decode()}: the formula has no saved value, and would "
                    "be read as empty. Open the workbook in a spreadsheet program, and save it."
                )
        return archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""


def _number_formats(data: bytes, sheet: str) -> Iterator[tuple[int, int, str]]:
    """Yield the row and column, from 0, and the format code of each formatted number in a sheet.

    This takes a second reading with openpyxl, since calamine reads no formats.
    """
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # About features that hold no values.
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        book[sheet].reset_dimensions()
        for row in book[sheet].iter_rows():
            for cell in row:
                if type(cell.value) in (int, float) and cell.number_format != "General":
                    yield cell.row - 1, cell.column - 1, cell.number_format


def _as_formatted(value: float, number_format: str) -> str:
    """Return a number as its Excel format shows it, with any scale, limit or unit, but unrounded.

    >>> _as_formatted(0.07, "0%"), _as_formatted(0.01, '"<"0.00')
    ('7%', '<0.01')
    """
    section = re.sub(r"\[[^]]*]|[_*].", "", number_format).partition(";")[0]
    code = re.sub(r'"[^"]*"|\\.', "", section)
    thousands = len("".join(re.findall(r"[0#?](,+)(?![,0#?])", code)))
    # Decimal arithmetic, since 0.07 * 100 is not 7 in floats.
    scaled = float(Decimal(repr(value)).scaleb(2 * code.count("%") - 3 * thousands))
    limit = "".join(re.findall('^["\\\\ ]*([<>≤≥])', section))
    ending = re.sub(r'^.*[0#?]|["\\ ]', "", section)
    unit = "%" if "%" in section else ending if find_unit(ending, (*CELSIUS, *PPM)) else ""
    return limit + _cell_text(scaled) + unit


def _mend_long_durations(values: Sequence[Sequence[object]], lines: list[list[str]]) -> None:
    """Rewrite as durations, in `lines`, the times past 24 hours that come as dates in 1900.

    A format such as h:mm:ss causes that. `values` are the sheet's cells and `lines` their text.
    """
    clock_columns = {
        n for row in values[:1000] for n, value in enumerate(row) if isinstance(value, time)
    }
    for line, column in itertools.product(lines, clock_columns):
        if line[column].startswith("1900-01-"):
            line[column] = _cell_text(datetime.fromisoformat(line[column]) - datetime(1899, 12, 31))


def _fill_merged(rows: list[list[str]], span: slice) -> None:
    """Copy the text of a merged range, given by its rows and columns, into all of its cells."""
    # A title or a section's name, alone in its row, would look like a record if it were spread.
    if rows and (covered := rows[0][span]) and (span.start or any(rows[0][span.stop :])):
        for row in rows:
            row[span] = covered[:1] * len(covered)


def _cell_text(value: object) -> str:
    """Return a workbook's value as text: a duration as h:mm:ss, a number with all its digits."""
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value).total_seconds(), 60)
        sign, fraction = "-" if value.days < 0 else "", f"{seconds % 1:.3f}".strip("0").rstrip(".")
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{int(seconds):02}{fraction}"
    if type(value) is not float:
        return str(getattr(value, "value", value))  # An error cell keeps its text, as #DIV/0!.
    text = repr(value).removesuffix(".0")
    # A fourth decimal leaves no doubt that a stored 1.234 is not a thousand and more.
    return f"{text}0" if text[-4:-3] == "." and not proven_marks([text]) else text


_FORMULA_STARTS = ("=", "+", "-", "@")


def _csv_cell(value: object) -> object:
    """Return a value as it is safe to write to CSV: blank if missing, and never as a formula."""
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    # NaN, NaT, pandas' NA and a masked value are the ones that do not equal themselves.
    equals_itself: object = value == value
    return value if equals_itself is True or equals_itself is np.True_ else ""


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a header and rows as the text of a CSV file that a spreadsheet opens rightly.

    A missing value is an empty cell. Text that would run as a formula gets an apostrophe.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_csv_cell, columns))
    writer.writerows(map(_csv_cell, row) for row in rows)
    content = text.getvalue()
    # Without a byte-order mark, Excel takes UTF-8 for the machine's code page.
    return content if content.isascii() else f"\ufeff{content}"


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a header and rows to a CSV file, whole or not at all, in the form of `csv_text`."""
    write_files({path: csv_text(columns, rows)})
