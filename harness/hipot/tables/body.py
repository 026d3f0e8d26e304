"""A long text file, read by pandas: its columns of plain numbers and times never become strings.

The rows below a header: their cells by column, and errors that say where.

Which of a workbook's sheets are the table.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask
from hipot.spelling import FAILED_READING, is_missing
from hipot.tables.cells import MAX_CELLS, MAX_ROWS, Cells, Origin, check_size, records
from hipot.tables.columns import Column, DecimalMark, Kind, ReadOptions
from hipot.tables.header import Heading, best_fits
from hipot.tables.values import is_value, plain_key, proven_marks

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)?)?")
MARKS = (".", ",")
_CELLS_PER_CHUNK = 300_000
_NO_NUMBER = ["", "NaN", "NAN", "nan", "NA", "N/A", "null", "NULL"]
"""The blanks that programs write. Any other of `hipot.spelling.MISSING` keeps a column as text."""


def read_columns(cells: Cells, skip: int, forms: Mapping[int, str]) -> list[NDArray[Any]]:
    """The columns below row `skip`, and a spare one that shows any spilt cell.

    `forms` gives the decimal mark of each column of numbers, and the suffix of each of ISO times.
    Such a column comes as floats or times if all of it is so, and otherwise as strings.
    """
    import pandas as pd

    assert cells.reopen
    indices, separator = list(range(cells.grid.shape[1] + 1)), str(cells.separator)
    texts: dict[int, list[NDArray[Any]]] = {index: [] for index in indices}
    # Room for the longest file costs nothing until it is filled, and no column is held twice.
    typed: dict[int, NDArray[Any]] = {}
    room, done = min(MAX_ROWS, MAX_CELLS // (len(indices) - 1)), 0
    blanks: Any = dict.fromkeys(forms, _NO_NUMBER)
    with cells.reopen() as text:
        list(itertools.islice(records(cells.source, text, separator), skip))
        try:
            for chunk in pd.read_csv(
                text,
                sep=separator,
                names=indices,
                dtype={index: object for index in indices if index not in forms},
                parse_dates=[index for index, form in forms.items() if form not in MARKS],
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
                        texts[index] += [as_text(each, form) for each in (*so_far, part)]
                done = end
        except pd.errors.ParserError as error:
            cause = str(error).rpartition("error: ")[2].strip()
            raise InputError(f"{cells.source}, counting from row {skip + 1}: {cause}.") from None
    empty = np.empty(0, "T")
    return [
        typed[i][:done] if i in typed else np.concatenate([empty, *texts.pop(i)]) for i in indices
    ]


def _array(part: Any, form: str) -> NDArray[Any]:
    if part.dtype.kind in "if":
        return np.asarray(part.to_numpy(float))
    zone = {"": "", "Z": "UTC", "+00:00": "UTC"}.get(form, f"UTC{form}")
    if part.dtype.kind == "M" and str(part.dt.tz or "") == zone:
        return np.asarray(part.dt.tz_localize(None).to_numpy("datetime64[ms]"))
    return np.asarray(np.strings.strip(part.to_numpy(object, na_value="").astype("T")))


def as_text(cells: NDArray[Any], form: str) -> NDArray[Any]:
    """A column as strings, however it was read."""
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
    """The steps of the reader narrow and reshape it in place."""

    origin: Origin
    separator: str | None
    headings: list[Heading]
    columns: list[NDArray[Any]]
    """Strings; or floats or times, where a long file's column holds nothing else."""
    rows: NDArray[np.int64]
    notes: list[str] = field(default_factory=list)
    forms: dict[int, str] = field(default_factory=dict)
    """The decimal mark of each column of floats, and the offset from UTC of each of times."""
    sheets: NDArray[Any] | None = None
    """Each row's source, if they differ."""
    margins: list[str] = field(default_factory=list)
    """The titles above the header, and the remarks below the records."""

    @property
    def source(self) -> str:
        return str(self.origin)

    def keep(self, which: NDArray[Any]) -> None:
        if which.dtype != bool or not which.all():
            self.rows = self.rows[which]
            self.sheets = None if self.sheets is None else self.sheets[which]
            for index, cells in enumerate(self.columns):
                self.columns[index] = cells[which]

    def text(self, index: int, rows: Rows = slice(None)) -> NDArray[Any]:
        return as_text(self.columns[index][rows], self.forms.get(index, ""))

    def is_text(self, index: int) -> bool:
        return self.columns[index].dtype.kind == "T"

    def row(self, row: int) -> list[str]:
        return [self.text(index, [row])[0] for index in range(len(self.columns))]

    def filled(self, index: int) -> NDArray[np.bool_]:
        cells = self.columns[index]
        return np.asarray(cells != "" if self.is_text(index) else ~np.isnan(cells))

    def sample(self, index: int) -> list[str]:
        """Cells that hold something, from all over a column."""
        cells = self.text(index, _scattered(len(self.rows)))
        if len(self.rows) > _SAMPLE and np.sum(cells != "") < _SAMPLE / 10:
            rows = np.flatnonzero(self.filled(index))
            cells = self.text(index, rows[_scattered(rows.size)])
        return [cell for cell in cells.tolist() if not is_missing(cell)]

    def holds(self, index: int) -> Kind | None:
        """What most of a column's cells are: `number`, `time`, `text`, or None if it is empty."""
        if not self.is_text(index):
            return "number" if self.columns[index].dtype == float else "time"
        cells = self.sample(index)
        read = [cell.lstrip("<> ") for cell in cells if not FAILED_READING.find(cell)]
        if sum(bool(LOOKS_LIKE_DATE.fullmatch(cell)) for cell in read) > 0.8 * len(read):
            return "time"
        if sum(map(is_value, read)) > 0.8 * len(read):
            return "number"
        return "text" if cells else None

    def fraction_among_whole_numbers(self, index: int, mark: DecimalMark | None) -> bool:
        """Whether a column's only fractions are like 1.720 beside 350, and so may be thousands."""
        if not self.is_text(index):
            return False
        cells, sign = self.columns[index], "," if mark == "comma" else "."
        is_marked = np.strings.find(cells, sign) >= 0
        is_whole = np.strings.isdigit(cells) & (np.strings.str_len(cells) > 1)
        return bool(is_marked.any() and is_whole.any()) and all(
            map(_GROUPED.fullmatch, cells[is_marked])
        )

    def decimal_mark(
        self, index: int, related: Collection[int], wary: bool = False
    ) -> DecimalMark | None:
        """The mark that a column proves, or else the others that are read. None is a doubt.

        `wary` is for results, which run into thousands: between tabs, 1.720 may be one of those.
        """
        in_doubt = self.has_commas or (wary and self.separator != ",")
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
    def has_commas(self) -> bool:
        """Whether anything in the file hints at a country with decimal commas."""
        texts = filter(self.is_text, range(len(self.columns)))
        cells = (cell for index in texts for cell in self.sample(index))
        return (
            self.separator == ";"
            or "," in self.forms.values()
            or any("," in cell and is_value(re.sub(r"^[<>]=? ?|\D+$", "", cell)) for cell in cells)
        )

    def place(self, row: int) -> str:
        return f"{self.source if self.sheets is None else self.sheets[row]}, row {self.rows[row]}"

    def error(self, index: int, row: int, reason: str, remedy: Remedy | None = None) -> InputError:
        cell = " ".join(self.text(index, [row])[0].split())
        subject = f'"{printable(cell)}"' if cell else "the cell"
        place = f'{self.place(row)}, column "{self.title(index)}"'
        return InputError(f"{place}: {subject} {reason}", remedy)

    def title(self, index: int) -> str:
        """A column's header as a message quotes it, or its place if it has none."""
        return printable(self.headings[index].title or f"#{index + 1}")


def _scattered(count: int) -> NDArray[np.int64]:
    """Rows at no even distance, so that those of alternating kinds are all met."""
    return np.arange(min(count, _SAMPLE)) * 2_654_435_761 % max(count, 1)


def _forms(head: Body, wordy: Collection[int]) -> dict[int, str]:
    """The columns that pandas may be left to read, to judge by the file's first rows."""
    marks = {i: head.decimal_mark(i, ()) for i in range(len(head.columns)) if i not in wordy}
    name, mark = (
        ("comma", ",") if "comma" in marks.values() and head.separator != "," else ("point", ".")
    )
    number = re.compile(rf"[-+]?\d+([{mark}]\d*)?([eE][-+]?\d+)?")
    forms = {len(head.columns): mark}
    for index in marks:
        sample = head.sample(index)
        if sample and all(map(ISO_TIME.fullmatch, sample)):
            forms[index] = ISO_TIME.findall(sample[0])[0]
        elif marks[index] == name and all(map(number.fullmatch, sample)):
            forms[index] = mark
    return forms


def _is_mostly_whole(values: NDArray[Any]) -> bool:
    """Whether numbers are whole but for a minority, none of which is below 1 or above 1,000."""
    if values.dtype != float or not (fractions := values[values > np.floor(values)]).size:
        return False
    is_minority = 2 * fractions.size < np.isfinite(values).sum()
    return bool(is_minority and fractions.min() > 1 and fractions.max() < 1000)


def printable(text: str) -> str:
    """A user's text as a message may quote it."""
    return "".join(c if c.isprintable() else "?" for c in text[:60])


def quoted(texts: Iterable[str]) -> str:
    """Return a user's headers or names as a message lists them: in quotes, between commas."""
    return ", ".join(f'"{printable(text)}"' for text in texts)


def read_body(
    cells: Cells,
    headings: Sequence[Heading],
    header: int | None,
    start: int,
    wordy: Collection[int],
    results: Collection[int] = (),
) -> Body:
    """The rows from `start` on, less empty ones and repeats of the header's rows.

    The columns in `wordy` stay text, whatever they hold. So do those in `results` that have a few
    fractions among whole numbers, since 1.720 would else become 1.72 with no question.
    """
    head = list(cells.grid[start:].T)
    body = Body(
        cells.origin, cells.separator, [*headings], head, cells.rows[start:], [*cells.notes]
    )
    body.margins = [" ".join(row) for row in cells.grid[: header or 0].tolist()]
    if cells.reopen:
        skip = int(cells.rows[start - 1]) if start else 0
        body.forms = _forms(body, wordy)
        body.columns = read_columns(cells, skip, body.forms)
        if mixed := [i for i in results if i in body.forms and _is_mostly_whole(body.columns[i])]:
            body.forms = {i: form for i, form in body.forms.items() if i not in mixed}
            body.columns = read_columns(cells, skip, body.forms)
        body.rows = np.arange(skip + 1, skip + 1 + len(body.columns[0]))
        body.headings.append(Heading(""))
    width = len(headings) if header is None else int(cells.widths[header])
    kept = np.zeros(len(body.rows), dtype=bool)
    for index in range(len(body.columns)):
        kept |= (filled := body.filled(index))
        if index >= width and filled.any():
            raise _spilt(body, int(filled.argmax()), index + 1, width)
    if cells.separator == "," and not cells.reopen:
        # An unquoted 1,720 can push its digits into a last column that is otherwise empty.
        longer, digits = cells.widths[start:] > width, np.strings.isdigit(head[width - 1])
        if digits.any() and not longer.all() and (longer == digits).all():
            raise _spilt(body, int(longer.argmax()), width + 1, width)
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


def _spilt(body: Body, row: int, count: int, width: int) -> InputError:
    return InputError(
        f"{body.place(row)}: {count} cells under a header of {width}.",
        Remedy(
            f'Put a cell that holds "{body.separator}" in quotes, or give --separator.',
            "Save the file with commas between cells, and quotes around those that hold one.",
        ),
    )


def _refuse_swallowed_rows(body: Body, separator: str) -> None:
    """A stray quote makes one cell of all that lies before the next, which may be many rows."""
    for index in filter(body.is_text, range(len(body.columns))):
        for row in np.flatnonzero(np.strings.find(body.columns[index], "\n") >= 0).tolist():
            cell = body.columns[index][row]
            in_rows = len(re.findall("\n+", cell.replace("\r", ""))) * (len(body.columns) - 1)
            if cell.count(separator) >= in_rows and re.search(r"\n.*\d", cell):
                raise body.error(index, row, "opens a quote that takes in the rows below it.")


_Sheet = tuple[Body, dict[str, int]]


def choose_sheets(bodies: list[Body], columns: Sequence[Column], options: ReadOptions) -> Body:
    """The one sheet that fits, or all of them if they are alike and share no record."""
    sheets = [(body, best_fits(body.headings, columns, options)) for body in bodies]
    needed = {column.name for column in columns if column.required}
    numeric = {column.name for column in columns if column.kind == "number"}
    fitting = [(b, at) for b, at in sheets if b.rows.size and needed <= {*at} and numeric & {*at}]
    best, its_columns = max(fitting or sheets, key=lambda sheet: len(sheet[1]))
    # Sheets of tags and values name none of the columns yet.
    fitting = fitting or [(b, at) for b, at in sheets if at and at.keys() == its_columns.keys()]
    read = {body.source for body, _ in fitting} | {best.source}
    passed = [f"{b.source} does not fit, and was not read." for b in bodies if b.source not in read]
    if len(fitting) < 2:
        return replace(best, notes=[*best.notes, *passed])
    or_else = ", as their headers differ"
    if _are_alike(fitting):
        alike = [body for body, _ in fitting]
        if _share_no_record(fitting, columns):
            return _stacked(alike, passed)
        if options.sheet:
            return _stacked([*map(_with_its_name, alike)], passed)
        or_else = ", or read them as one table with --sheet all"
    first, *others = (body.origin for body, _ in fitting)
    listed = " and ".join(f'sheet "{origin.sheet}"' for origin in others)
    remedy = Remedy(f"Choose one with --sheet{or_else}.", "Keep the records on one sheet.")
    ask(InputError(f"{first} fits, and so does {listed}.", remedy))
    return best


def _are_alike(sheets: Sequence[_Sheet]) -> bool:
    """Whether each column has one heading, and so one unit, wherever it occurs."""
    headings = [(name, body.headings[index]) for body, at in sheets for name, index in at.items()]
    return len({(n, plain_key(h.title), h.below, h.group) for n, h in headings}) == len(
        dict(headings)
    )


def _share_no_record(sheets: Sequence[_Sheet], columns: Sequence[Column]) -> bool:
    common = [column for column in columns if all(column.name in at for _, at in sheets)]
    known_by = [column.name for column in common if column.kind == "text"]
    # A name may come again for another site's transformer, unless the rows say which they mean.
    if {"site", "serial"} & set(known_by[1:]):
        known_by += [column.name for column in common if column.kind == "time"]
    else:
        known_by = known_by[:1]
    seen: Counter[tuple[str, ...]] = Counter()
    for body, at in sheets:
        parts = [np.strings.lower(body.text(at[name])).tolist() for name in known_by]
        seen.update(set(zip(*parts, strict=True)))
    return set(seen.values()) == {1}


def _with_its_name(body: Body) -> Body:
    """A sheet may be named for a site or a transformer, so its name becomes a column."""
    name = body.origin.sheet or ""
    if not name.isdigit():
        body.headings.append(Heading("Sheet"))
        body.columns.append(np.full(len(body.rows), name, "T"))
    return body


def _stacked(bodies: Sequence[Body], notes: list[str]) -> Body:
    """Several sheets as one, with the columns that have one heading joined."""
    by_heading: dict[tuple[str, str, int], tuple[Heading, list[NDArray[Any]]]] = {}
    for number, body in enumerate(bodies):
        seen: Counter[str] = Counter()
        for heading, cells in zip(body.headings, body.columns, strict=True):
            seen[title := plain_key(heading.title)] += 1
            blank = heading, [np.zeros(len(each.rows), "T") for each in bodies]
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
