"""The body of a table: the cells below its header, by column, with each row's place in the file.

`read_body` makes a `Body` from one sheet's cells, and `choose_sheets` picks or joins those of a
workbook. The reader's later steps narrow and reshape it, and ask it for errors that say where.

Of a long text file only the first rows have been split into cells. pandas reads the whole, and a
column of plain numbers or ISO times then never becomes strings. Its *form*, the decimal mark or the
offset from UTC, is kept so that any cell can still be quoted as text.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask
from hipot.spelling import FAILED_READING, is_missing
from hipot.tables.cells import MAX_CELLS, MAX_ROWS, Cells, Origin, check_size, split_rows
from hipot.tables.columns import CellArray, Column, DecimalMark, Kind, ReadOptions, TextArray
from hipot.tables.header import Heading, best_fits
from hipot.tables.values import is_value, plain_key, proven_marks

if TYPE_CHECKING:
    import pandas as pd

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)?)?")
_MARKS = (".", ",")
_CELLS_PER_CHUNK = 300_000
_NO_NUMBER = ["", "NaN", "NAN", "nan", "NA", "N/A", "null", "NULL"]
"""The blanks that programs write. Any other of `hipot.spelling.MISSING` keeps a column as text."""


def _read_long_file(cells: Cells, skip: int, forms: Mapping[int, str]) -> list[CellArray]:
    """Read all of a long text file below row `skip` with pandas, and return its columns.

    `forms` gives the decimal mark of each column of numbers, and the suffix of each of ISO times.
    Such a column comes as floats or times if all of it is so, and otherwise as strings. One more
    column comes last, and holds any cell that lies beyond the others.
    """
    import pandas as pd

    assert cells.reopen
    indices, separator = list(range(cells.grid.shape[1] + 1)), str(cells.separator)
    texts: dict[int, list[CellArray]] = {index: [] for index in indices}
    # Room for the longest file costs nothing until it is filled, and no column is held twice.
    typed: dict[int, CellArray] = {}
    room, done = min(MAX_ROWS, MAX_CELLS // (len(indices) - 1)), 0
    blanks: Any = dict.fromkeys(forms, _NO_NUMBER)
    with cells.reopen() as text:
        list(itertools.islice(split_rows(cells.source, text, separator), skip))
        try:
            for chunk in pd.read_csv(
                text,
                sep=separator,
                names=indices,
                dtype={index: object for index in indices if index not in forms},
                parse_dates=[index for index, form in forms.items() if form not in _MARKS],
                date_format="ISO8601",
                na_values=blanks,
                keep_default_na=False,
                decimal="," if "," in forms.values() else ".",
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                chunksize=1 + _CELLS_PER_CHUNK // len(indices),
            ):
                check_size(cells.source, end := done + len(chunk), len(indices) - 1)
                for index, (_, series) in enumerate(chunk.items()):
                    part = _array(series, form := forms.get(index, ""))
                    if not done and part.dtype.kind != "T":
                        typed[index] = np.empty(room, part.dtype)
                    if index in typed and typed[index].dtype == part.dtype:
                        typed[index][done:end] = part
                    else:
                        so_far = [typed.pop(index)[:done]] if index in typed else []
                        texts[index] += [_as_text(piece, form) for piece in (*so_far, part)]
                done = end
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(f"{cells.source}, counting from row {skip + 1}: {cause}.") from None
    empty = np.empty(0, "T")
    return [
        typed[i][:done] if i in typed else np.concatenate([empty, *texts.pop(i)]) for i in indices
    ]


def _array(part: "pd.Series[Any]", form: str) -> CellArray:
    """Convert one chunk of a pandas column to floats, to times as written, or else to strings."""
    if part.dtype.kind in "if":
        return np.asarray(part.to_numpy(float))
    zone = {"": "", "Z": "UTC", "+00:00": "UTC"}.get(form, f"UTC{form}")
    if part.dtype.kind == "M" and str(part.dt.tz or "") == zone:
        return np.asarray(part.dt.tz_localize(None).to_numpy("datetime64[ms]"))
    return np.asarray(np.strings.strip(part.to_numpy(object, na_value="").astype("T")))


def _as_text(cells: CellArray, form: str) -> TextArray:
    """Return cells as strings, with `form` as the decimal mark of floats or the suffix of times."""
    if cells.dtype.kind == "T":
        return cells
    if cells.dtype.kind == "M":
        texts = [f"{time}{form}" if time else "" for time in cells.tolist()]
    else:
        texts = [
            repr(x).removesuffix(".0").replace(".", form) if x == x else "" for x in cells.tolist()
        ]
    return np.array(texts, dtype="T")


LOOKS_LIKE_DATE = re.compile(
    r"\d{1,4}([-/. ])\w{1,9}\1\d{2,4}(\D.*)?|[A-Za-z]{3,9}\.? \d\d?\w*,? \d{4}.*"
)
Rows = slice | Sequence[int] | NDArray[np.integer] | NDArray[np.bool_]
"""Any way to pick some rows of a column."""
_SAMPLE = 200
_GROUPED = re.compile(r"[<>]?=? ?[1-9]\d{0,2}[.,]\d{3}\D*")


@dataclass
class Body:
    """The rows below a table's header, by column. The reader's steps change it in place.

    Its methods take a column by its index, and a row by its position among the rows that are left.
    """

    origin: Origin
    separator: str | None
    headings: list[Heading]
    columns: list[CellArray]
    rows: NDArray[np.int64]
    """Each row's number in the file, from 1."""
    notes: list[str] = field(default_factory=list)
    forms: dict[int, str] = field(default_factory=dict)
    """The decimal mark of each column of floats, and the offset from UTC of each of times."""
    sheets: NDArray[np.object_] | None = None
    """Each row's file and sheet as messages name them, if several sheets were joined."""
    margins: list[str] = field(default_factory=list)
    """The titles above the header, and the remarks below the records."""

    @property
    def source(self) -> str:
        """The file's name as messages give it, with the sheet if there are several."""
        return str(self.origin)

    def keep(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> None:
        """Drop all rows but these, which are given as a mask or by their positions."""
        if rows.dtype != bool or not rows.all():
            self.rows = self.rows[rows]
            self.sheets = None if self.sheets is None else self.sheets[rows]
            for index, cells in enumerate(self.columns):
                self.columns[index] = cells[rows]

    def text(self, index: int, rows: Rows = slice(None)) -> TextArray:
        """Return a column's cells as strings, in all rows or in the given ones."""
        return _as_text(self.columns[index][rows], self.forms.get(index, ""))

    def is_text(self, index: int) -> bool:
        """Return whether a column is stored as strings, and not as parsed floats or times."""
        return self.columns[index].dtype.kind == "T"

    def row(self, row: int) -> list[str]:
        """Return the cells of one row as strings."""
        return [self.text(index, [row])[0] for index in range(len(self.columns))]

    def filled(self, index: int) -> NDArray[np.bool_]:
        """Return a mask of the rows in which a column is not empty."""
        cells = self.columns[index]
        return np.asarray(cells != "" if self.is_text(index) else ~np.isnan(cells))

    def sample(self, index: int) -> list[str]:
        """Return up to 200 cells from all over a column, leaving out blanks such as `N/A`."""
        cells = self.text(index, _scattered(len(self.rows)))
        if len(self.rows) > _SAMPLE and np.sum(cells != "") < _SAMPLE / 10:
            rows = np.flatnonzero(self.filled(index))
            cells = self.text(index, rows[_scattered(rows.size)])
        return [cell for cell in cells.tolist() if not is_missing(cell)]

    def holds(self, index: int) -> Kind | None:
        """Return what most of a column's cells are: number, time or text, or None if empty."""
        if not self.is_text(index):
            return "number" if self.columns[index].dtype == float else "time"
        cells = self.sample(index)
        readings = [cell.lstrip("<> ") for cell in cells if not FAILED_READING.find(cell)]
        if sum(bool(LOOKS_LIKE_DATE.fullmatch(cell)) for cell in readings) > 0.8 * len(readings):
            return "time"
        if sum(map(is_value, readings)) > 0.8 * len(readings):
            return "number"
        return "text" if cells else None

    def fraction_among_whole_numbers(self, index: int, mark: DecimalMark | None) -> bool:
        """Return whether a column's only fractions may be thousands, as 1.720 beside 350."""
        if not self.is_text(index):
            return False
        cells, sign = self.columns[index], "," if mark == "comma" else "."
        is_marked = np.strings.find(cells, sign) >= 0
        is_whole = np.strings.isdigit(cells) & (np.strings.str_len(cells) > 1)
        return bool(is_marked.any() and is_whole.any()) and all(
            map(_GROUPED.fullmatch, cells[is_marked])
        )

    def decimal_mark(
        self, index: int, related: Collection[int], may_be_thousands: bool = False
    ) -> DecimalMark | None:
        """Return a column's decimal mark, or None if the file leaves it in doubt.

        It is the point unless the file hints at decimal commas. Then the column's own cells must
        prove the mark, or else those of the `related` columns. `may_be_thousands` is for laboratory
        results, which need that proof in any file that is not separated by commas.
        """
        in_doubt = self.hints_at_decimal_commas or (may_be_thousands and self.separator != ",")
        if not (self.is_text(index) and in_doubt):
            return "point"
        for indices in ([index], (i for i in related if self.holds(i) == "number")):
            proven = proven_marks(re.sub(r"\D+$", "", c) for i in indices for c in self.sample(i))
            # A workbook's stored numbers say nothing of those that were typed as text.
            if self.separator is None and any("," in cell for cell in self.sample(index)):
                proven.discard("point")
            if proven:
                return None if len(proven) > 1 else "comma" if "comma" in proven else "point"
        return None

    @cached_property
    def hints_at_decimal_commas(self) -> bool:
        """Whether the file hints at decimal commas, by semicolons or by a comma in a number."""
        texts = filter(self.is_text, range(len(self.columns)))
        cells = (cell for index in texts for cell in self.sample(index))
        return (
            self.separator == ";"
            or "," in self.forms.values()
            or any("," in cell and is_value(re.sub(r"^[<>]=? ?|\D+$", "", cell)) for cell in cells)
        )

    def place(self, row: int) -> str:
        """Return how a message names a row, as in `fleet.csv, row 17`."""
        return f"{self.source if self.sheets is None else self.sheets[row]}, row {self.rows[row]}"

    def error(self, index: int, row: int, reason: str, remedy: Remedy | None = None) -> InputError:
        """Return an error that gives a cell's file, row, column and text, and then the reason."""
        cell = " ".join(self.text(index, [row])[0].split())
        subject = f'"{printable(cell)}"' if cell else "the cell"
        place = f'{self.place(row)}, column "{self.title(index)}"'
        return InputError(f"{place}: {subject} {reason}", remedy)

    def title(self, index: int) -> str:
        """Return a column's header as a message quotes it, or failing that its place, as `#3`."""
        return printable(self.headings[index].title or f"#{index + 1}")


def _scattered(count: int) -> NDArray[np.int64]:
    """Return up to 200 of `count` row positions, unevenly spread so as to meet alternating rows."""
    return np.arange(min(count, _SAMPLE)) * 2_654_435_761 % max(count, 1)


def _parsable_columns(head: Body, text_columns: Collection[int]) -> dict[int, str]:
    """Choose, from a long file's first rows, the columns that pandas may parse as numbers or times.

    Return by index the decimal mark or the UTC suffix of each. The `text_columns` stay strings.
    """
    marks = {i: head.decimal_mark(i, ()) for i in range(len(head.columns)) if i not in text_columns}
    has_decimal_commas = "comma" in marks.values() and head.separator != ","
    name, mark = ("comma", ",") if has_decimal_commas else ("point", ".")
    number = re.compile(rf"[-+]?\d+([{mark}]\d*)?([eE][-+]?\d+)?")
    forms = {len(head.columns): mark}
    for index in marks:
        sample = head.sample(index)
        if sample and all(map(_ISO_TIME.fullmatch, sample)):
            forms[index] = _ISO_TIME.findall(sample[0])[0]
        elif marks[index] == name and all(map(number.fullmatch, sample)):
            forms[index] = mark
    return forms


def _is_mostly_whole(values: CellArray) -> bool:
    """Return whether most numbers are whole, and the rest, like 1.72, may be misread thousands.

    That takes at least one fraction, and all of them between 1 and 1,000.
    """
    if values.dtype != float or not (fractions := values[values > np.floor(values)]).size:
        return False
    is_minority = 2 * fractions.size < np.isfinite(values).sum()
    return bool(is_minority and fractions.min() > 1 and fractions.max() < 1000)


def printable(text: str) -> str:
    """Return a user's text as a message may quote it: cut to 60 characters, all printable."""
    return "".join(c if c.isprintable() else "?" for c in text[:60])


def quoted(texts: Iterable[str]) -> str:
    """Return a user's headers or names as a message lists them: in quotes, between commas."""
    return ", ".join(f'"{printable(text)}"' for text in texts)


def read_body(
    cells: Cells,
    headings: Sequence[Heading],
    header: int | None,
    start: int,
    text_columns: Collection[int],
    result_columns: Collection[int] = (),
) -> Body:
    """Return the rows from `start` on as a table's body, less empty rows and repeats of the header.

    `header` is the index of the header's row, if there is one. A row that is wider than the header
    is an `InputError`.

    In a long file the `text_columns` stay strings, whatever they hold. So do the `result_columns`
    that have a few fractions among whole numbers, since 1.720 would else become 1.72 with no
    question.
    """
    head = list(cells.grid[start:].T)
    body = Body(
        cells.origin, cells.separator, [*headings], head, cells.rows[start:], [*cells.notes]
    )
    body.margins = [" ".join(row) for row in cells.grid[: header or 0].tolist()]
    if cells.reopen:
        skip = int(cells.rows[start - 1]) if start else 0
        body.forms = _parsable_columns(body, text_columns)
        body.columns = _read_long_file(cells, skip, body.forms)
        if mixed := [
            i for i in result_columns if i in body.forms and _is_mostly_whole(body.columns[i])
        ]:
            body.forms = {i: form for i, form in body.forms.items() if i not in mixed}
            body.columns = _read_long_file(cells, skip, body.forms)
        body.rows = np.arange(skip + 1, skip + 1 + len(body.columns[0]))
        body.headings.append(Heading(""))
    width = len(headings) if header is None else int(cells.widths[header])
    kept = np.zeros(len(body.rows), dtype=bool)
    for index in range(len(body.columns)):
        kept |= (filled := body.filled(index))
        if index >= width and filled.any():
            raise _too_many_cells(body, int(filled.argmax()), index + 1, width)
    if cells.separator == "," and not cells.reopen:
        # An unquoted 1,720 can push its digits into a last column that is otherwise empty.
        longer, digits = cells.widths[start:] > width, np.strings.isdigit(head[width - 1])
        if digits.any() and not longer.all() and (longer == digits).all():
            raise _too_many_cells(body, int(longer.argmax()), width + 1, width)
    del body.columns[width:], body.headings[width:]
    for line in cells.grid[header:start, :width].tolist() if header is not None else ():
        # Exports pasted together repeat their header.
        cited = [(column, cell) for column, cell in zip(body.columns, line, strict=True) if cell]
        if cited and all(column.dtype.kind == "T" for column, _ in cited):
            kept &= ~np.logical_and.reduce([column == cell for column, cell in cited])
    body.keep(kept)
    if cells.separator and width > 1:
        _refuse_swallowed_rows(body, cells.separator)
    return body


def _too_many_cells(body: Body, row: int, count: int, width: int) -> InputError:
    """Return the error for a row that has `count` cells under a header of only `width`."""
    return InputError(
        f"{body.place(row)}: {count} cells under a header of {width}.",
        Remedy(
            f'Put a cell that holds "{body.separator}" in quotes, or give --separator.',
            "Save the file with commas between cells, and quotes around those that hold one.",
        ),
    )


def _refuse_swallowed_rows(body: Body, separator: str) -> None:
    """Raise an `InputError` if a stray quote has made one cell out of several rows of the file."""
    for index in filter(body.is_text, range(len(body.columns))):
        for row in np.flatnonzero(np.strings.find(body.columns[index], "\n") >= 0).tolist():
            cell = body.columns[index][row]
            in_rows = len(re.findall("\n+", cell.replace("\r", ""))) * (len(body.columns) - 1)
            if cell.count(separator) >= in_rows and re.search(r"\n.*\d", cell):
                raise body.error(index, row, "opens a quote that takes in the rows below it.")


_Sheet = tuple[Body, dict[str, int]]
"""A sheet's body, and by name the index of each wanted column that it has."""


def choose_sheets(bodies: list[Body], columns: Sequence[Column], options: ReadOptions) -> Body:
    """Return the one sheet that has the wanted columns, or several such sheets joined into one.

    Sheets are joined if their headers agree and they share no record, or if the user asked for all.
    Otherwise the user is asked to choose. A sheet that is passed over gets a note.
    """
    sheets = [(body, best_fits(body.headings, columns, options)) for body in bodies]
    needed = {column.name for column in columns if column.required}
    numeric = {column.name for column in columns if column.kind == "number"}
    fitting = [
        (sheet, places)
        for sheet, places in sheets
        if sheet.rows.size and needed <= {*places} and numeric & {*places}
    ]
    best, best_places = max(fitting or sheets, key=lambda sheet: len(sheet[1]))
    # Sheets of tags and values name none of the columns yet.
    fitting = fitting or [
        (sheet, places)
        for sheet, places in sheets
        if places and places.keys() == best_places.keys()
    ]
    read = {body.source for body, _ in fitting} | {best.source}
    notes = [
        f"{sheet.source} does not fit, and was not read."
        for sheet in bodies
        if sheet.source not in read
    ]
    if len(fitting) < 2:
        return replace(best, notes=[*best.notes, *notes])
    or_else = ", as their headers differ"
    if _are_alike(fitting):
        alike = [body for body, _ in fitting]
        if _share_no_record(fitting, columns):
            return _stacked(alike, notes)
        if options.sheet:
            return _stacked([*map(_with_sheet_column, alike)], notes)
        or_else = ", or read them as one table with --sheet all"
    first, *others = (body.origin for body, _ in fitting)
    listed = " and ".join(f'sheet "{origin.sheet}"' for origin in others)
    remedy = Remedy(f"Choose one with --sheet{or_else}.", "Keep the records on one sheet.")
    ask(InputError(f"{first} fits, and so does {listed}.", remedy))
    return best


def _are_alike(sheets: Sequence[_Sheet]) -> bool:
    """Return whether each wanted column has the same heading, and so unit, on every sheet."""
    spellings = defaultdict(set)
    for body, places in sheets:
        for name, index in places.items():
            heading = body.headings[index]
            spellings[name].add((plain_key(heading.title), heading.below, heading.group))
    return all(len(different) == 1 for different in spellings.values())


def _share_no_record(sheets: Sequence[_Sheet], columns: Sequence[Column]) -> bool:
    """Return whether the sheets name their records, and no name is on more than one sheet.

    Where the rows give a site or a serial number, those and the date are part of the name.
    """
    common = [column for column in columns if all(column.name in places for _, places in sheets)]
    known_by = [column.name for column in common if column.kind == "text"]
    # A name may come again for another site's transformer, unless the rows say which they mean.
    if {"site", "serial"} & set(known_by[1:]):
        known_by += [column.name for column in common if column.kind == "time"]
    else:
        known_by = known_by[:1]
    seen: Counter[tuple[str, ...]] = Counter()
    for body, places in sheets:
        parts = [np.strings.lower(body.text(places[name])).tolist() for name in known_by]
        seen.update(set(zip(*parts, strict=True)))
    return set(seen.values()) == {1}


def _with_sheet_column(body: Body) -> Body:
    """Add a column "Sheet" that holds the sheet's name, which may be a site's or a transformer's.

    A name that is only digits is not added. The body is changed in place, and returned.
    """
    name = body.origin.sheet or ""
    if not name.isdigit():
        body.headings.append(Heading("Sheet"))
        body.columns.append(np.full(len(body.rows), name, "T"))
    return body


def _stacked(bodies: Sequence[Body], notes: list[str]) -> Body:
    """Join several sheets into one table, one below the other, matching columns by heading."""
    by_heading: dict[tuple[str, str, int], tuple[Heading, list[CellArray]]] = {}
    for number, body in enumerate(bodies):
        seen: Counter[str] = Counter()
        for heading, cells in zip(body.headings, body.columns, strict=True):
            seen[title := plain_key(heading.title)] += 1
            blank = heading, [np.zeros(len(sheet.rows), "T") for sheet in bodies]
            by_heading.setdefault((title, heading.below, seen[title]), blank)[1][number] = cells
    return replace(
        bodies[0],
        origin=replace(bodies[0].origin, sheet=None),
        headings=[heading for heading, _ in by_heading.values()],
        columns=[np.concatenate(parts) for _, parts in by_heading.values()],
        rows=np.concatenate([body.rows for body in bodies]),
        sheets=np.repeat(
            np.array([b.source for b in bodies], object), [len(b.rows) for b in bodies]
        ),
        notes=[f"{body.source} was read." for body in bodies] + notes,
    )
