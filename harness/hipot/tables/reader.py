"""Runs the steps that read a user's table, and holds the result, `UserTable`.

`find_body` gets from a file to the rows below its header, and `table_of` from those to values.
`read_table` does both. A column of the file that no declared column was read from is *unread*.
Callers look through those, so that nothing which could change an answer is passed over in silence.
"""

import contextlib
import difflib
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hipot.errors import InputError, Remedy, ask, questions_together, suggestion
from hipot.tables.body import Body, Rows, choose_sheets, printable, quoted, read_body
from hipot.tables.cells import Cells, read_sheets
from hipot.tables.columns import (
    CELSIUS,
    WORDS,
    Column,
    Kind,
    ReadOptions,
    TextArray,
    Unit,
    unit_remedy,
)
from hipot.tables.header import (
    HeaderFit,
    Heading,
    best_fits,
    find_header,
    ignored_columns,
    ranked_fits,
    stated_units,
    unexplained_words,
    words_of,
)
from hipot.tables.rows import drop_summaries, keep_wanted, pivot_tags
from hipot.tables.values import (
    CLOCK,
    CellError,
    Numbers,
    cells_where,
    date_order_in,
    distinct,
    find_unit,
    followed_by,
    is_clock_ending,
    parse_numbers,
    parse_times,
    plain_key,
)

HEAD_ROWS = 1_000
"""How much of a text file is looked at before pandas reads it all."""


class _Complement(Enum):
    """What one column of a file may add to the cells of another."""

    UNITS = auto()
    CLOCK = auto()
    CLOCK_ENDING = auto()
    """A time zone, or AM and PM."""


@dataclass(frozen=True)
class UserTable:
    """The values of a user's table, by the names of the declared columns.

    An optional column that the file lacks has no entry, and `name in table` tells whether it has
    one.
    """

    _body: Body = field(repr=False)
    _options: ReadOptions = field(repr=False)
    _indices: dict[str, int] = field(default_factory=dict, repr=False)
    """By name, where each column that was read lies."""
    _complements: dict[tuple[str, _Complement], int] = field(default_factory=dict, repr=False)
    """The index of each column that holds another's units, time of day or zone."""
    _accounted_for: set[int] = field(default_factory=set, repr=False)
    """The other columns that are not to be called unread: they hold units, or were asked about."""
    numbers: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """In the column's first unit; NaN where empty."""
    below: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """Where the number is a limit that the truth lies below. `ND` is 0, and below."""
    above: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    """Where the number is a limit that the truth lies above, as in `>100`."""
    texts: dict[str, list[str]] = field(default_factory=dict)
    times: dict[str, NDArray[np.datetime64]] = field(default_factory=dict)
    """In milliseconds; NaT where empty. UTC if the file gives instants, else as written."""
    utc_offset_minutes: dict[str, int] = field(default_factory=dict)
    """For a column of instants, the offset of its latest."""
    headers: dict[str, str] = field(default_factory=dict)
    """The header that each column has in the file."""
    units: dict[str, str] = field(default_factory=dict)
    """The unit's name, where the file or an option stated one."""
    confirmed: set[str] = field(default_factory=set)
    """The columns whose unit both the file and an option stated."""

    def __len__(self) -> int:
        """Return the number of records."""
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        """Return whether the file has the declared column of this name."""
        return name in self.headers

    @property
    def source(self) -> str:
        """The file's name, as messages give it."""
        return self._body.source

    @property
    def rows(self) -> NDArray[np.int64]:
        """Each row's number in the file."""
        return self._body.rows

    @property
    def notes(self) -> list[str]:
        """What the reader left out or chose, for the user to see."""
        return self._body.notes

    @property
    def first_result(self) -> int:
        """The index of the leftmost column of numbers that was read."""
        return min(self._indices[name] for name in self.numbers if name in self)

    @property
    def margins(self) -> list[str]:
        """The titles above the header, and the remarks below the records."""
        return self._body.margins

    def written(self, name: str, rows: Rows) -> TextArray:
        """Return some cells of a declared column as text, before any conversion of units."""
        return self._body.text(self._indices[name], rows)

    def refuse(self, name: str, bad: ArrayLike, reason: str, remedy: Remedy | None = None) -> None:
        """Raise an `InputError` about this column's cell in the first row marked `bad`, if any is.

        The reason ends the sentence, as in `f.csv, row 3, column "CO": "-1" is negative.`
        """
        if (rows := np.flatnonzero(np.ma.filled(bad, False))).size:
            raise self._body.error(self._indices[name], int(rows[0]), reason, remedy)

    def ask_about(
        self, name: str, bad: ArrayLike, reason: str, remedy: Remedy | None = None
    ) -> None:
        """Report this column's cell in the first row marked `bad`, if any is, as a question.

        It is raised at once, or inside `questions_together` kept while the caller goes on.
        """
        try:
            self.refuse(name, bad, reason, remedy)
        except InputError as question:
            ask(question)

    def question(self, header: str, problem: str, name: str, also: str = "") -> InputError:
        """Return the error that asks whether the column with this header should be read as `name`.

        That column no longer counts as unread. `also` is a sentence about a further option.
        """
        if (index := self.unread().get(header)) is not None:
            self._accounted_for.add(index)
        header = printable(header)
        remedy = Remedy(
            f'If so, give --column "{name}={header}"; if not, --ignore "{header}". {also}'.strip(),
            f'If so, head it "{name}" and delete any other column for that; if not, delete it.',
        )
        return InputError(f'{self.source}: column "{header}" {problem}.', remedy)

    def missing(self, names: Sequence[str]) -> InputError:
        """Return the error that names these absent columns, and says how to point at one."""
        unread = {plain_key(title): printable(title) for title in self.unread()}
        example = f"{names[0]}=HEADER"
        for name in names:
            if close := difflib.get_close_matches(plain_key(name), unread, n=1, cutoff=0.7):
                example = f'"{name}={unread[close[0]]}"'
                break
        others = f" Its other columns are {quoted(list(unread.values())[:30])}." if unread else ""
        remedy = Remedy(
            f"If one goes by another name, map it, as in --column {example}.",
            "If one goes by another name, rename it.",
        )
        return InputError(f"{self.source} has no column for: {', '.join(names)}.{others}", remedy)

    @property
    def columns_read(self) -> set[int]:
        """The indices of the columns that were read, or asked about."""
        return {*self._indices.values(), *self._complements.values(), *self._accounted_for}

    def unread(self, kind: Kind | None = None) -> dict[str, int]:
        """Return by header the index of each column that was not read, ignored or asked about.

        `kind` keeps only those that hold numbers, times or text. A column with no header, or a
        repeated one, goes by its place, such as `#3`.
        """
        body, indices = self._body, {}
        taken = ignored_columns(body.headings, self._options) | self.columns_read
        for index, heading in enumerate(body.headings):
            if index not in taken and (kind is None or kind == body.holds(index)):
                is_clear = heading.title and heading.title not in indices
                indices[heading.title if is_clear else f"#{index + 1}"] = index
        return indices

    def cells(self, index: int, rows: Rows = slice(None)) -> TextArray:
        """Return as text the cells of any column of the file, given by its index."""
        return self._body.text(index, rows)

    def other_numbers(
        self, remedy: Remedy | None = None, only: Callable[[str], bool] = bool
    ) -> dict[str, NDArray[np.float64]]:
        """Read the undeclared columns of numbers that have a header, and return them by header.

        Any unit in their cells is put in `units`. A bad cell is asked about, with `remedy` unless
        it has a better one. `only` picks among the headers.
        """
        numbers = {}
        for header, index in self.unread("number").items():
            if only(self._body.headings[index].title):
                parsed = self._parse(index, Column(header), None, remedy)
                numbers[header] = parsed.values
                self.units.update({header: parsed.unit.name} if parsed.unit else {})
        return numbers

    def rough_numbers(self, index: int) -> NDArray[np.float64]:
        """Return any column as numbers, asking nothing: a cell in doubt is NaN or one reading."""
        mark = self._options.decimal or self._body.decimal_mark(index, self.columns_read, False)
        return parse_numbers(self._body.columns[index], Column(""), None, mark).values

    def _parse(
        self, index: int, column: Column, unit: Unit | None, remedy: Remedy | None = None
    ) -> Numbers:
        """Settle a column's decimal mark, read its cells as numbers, and ask about bad ones."""
        body, mark = self._body, self._options.decimal
        if mark is None:
            mark = body.decimal_mark(index, self.columns_read, column.laboratory)
            if column.laboratory and body.fraction_among_whole_numbers(index, mark):
                mark = None
        numbers = parse_numbers(body.columns[index], column, unit, mark)
        for doubt in numbers.doubts:
            ask(body.error(index, doubt.index, doubt.reason, doubt.remedy or remedy))
        return numbers


@questions_together()
def read_table(
    path: str | Path,
    columns: Sequence[Column],
    options: ReadOptions | None = None,
    *,
    titles: Sequence[str] | None = None,
) -> UserTable:
    """Read the declared columns of a CSV, TSV or workbook, with numbers in their base units.

    Args:
        path: The file.
        columns: The columns to look for.
        options: The user's answers to what the file leaves open.
        titles: Headers to stand in for those of a file that has none.

    Raises:
        InputError: One error names all that is wrong or in doubt, each with its place.
    """
    options = options or ReadOptions()
    body = find_body(path, columns, options, titles)
    columns = columns_in_use(columns, options)
    fits = best_fits(body.headings, columns, options)
    keep_wanted(body, options, fits)
    if len(body.rows) and not any(c.kind == "number" and c.name in fits for c in columns):
        pivot_tags(body, fits)
    return table_of(body, columns, options)


def columns_in_use(columns: Sequence[Column], options: ReadOptions) -> list[Column]:
    """Return the columns, less the optional ones that the user turned off with `NAME=none`."""
    return [c for c in columns if c.required or options.columns.get(c.name) != "none"]


def find_body(
    path: str | Path,
    columns: Sequence[Column],
    options: ReadOptions,
    titles: Sequence[str] | None = None,
) -> Body:
    """Open a file, and return the rows below the header of the sheet that has these columns."""
    known = [column.name for column in columns]
    for option, given in (("--column", options.columns), ("--unit", options.units)):
        for name in set(given) - set(known):
            raise InputError(f'{option}: "{name}" is not read here.{suggestion(name, known)}')
    columns = columns_in_use(columns, options)
    sheets = read_sheets(Path(path), options, HEAD_ROWS)
    return choose_sheets(
        [_sheet_body(cells, columns, options, titles) for cells in sheets], columns, options
    )


def table_of(body: Body, columns: Sequence[Column], options: ReadOptions) -> UserTable:
    """Find the declared columns in a table's body, drop its summary rows, and read their values."""
    table = _locate_columns(body, columns, options)
    for column in columns:
        if column.name in table._indices:
            _read_column(table, column)
    for column in columns:
        if column.clue and column.name not in options.columns:
            _ask_about_clues(table, column)
    if lack := _lack_of_required(table, columns):
        raise lack  # Whoever gathers more questions cannot go on without these columns.
    return table


def _lack_of_required(table: UserTable, columns: Sequence[Column]) -> InputError | None:
    """Return the error that names the required columns which the table lacks, or None."""
    absent = [c.name for c in columns if c.required and c.name not in table._indices]
    return table.missing(absent) if absent else None


def _ask_about_clues(table: UserTable, column: Column) -> None:
    """Ask about each unread column whose header or cells suggest that it holds this quantity."""
    clue, read = re.compile(column.clue, re.I), table._indices.get(column.name)
    for header, index in table.unread(column.kind).items():
        words = " ".join(re.findall(r"\d+|[^\d ]+", " ".join(words_of(header))))  # C 2 H 2.
        is_suspect, cells = bool(clue.search(words)), table._body.columns[index]
        if column.kind == "text":  # A column "Tap changer" that holds "OLTC" is of the design.
            is_suspect = read is None and not is_suspect and any(cells_where(cells, clue.fullmatch))
        if is_suspect and (read is None or not np.array_equal(cells, table._body.columns[read])):
            ask(table.question(header, f'may hold "{column.name}"', column.name))


def _sheet_body(
    cells: Cells, columns: Sequence[Column], options: ReadOptions, titles: Sequence[str] | None
) -> Body:
    """Return the rows below one sheet's header, or below any comments if given `titles`."""
    if titles is not None:
        start = int(np.strings.startswith(cells.grid[:, 0], "#").argmin())
        return read_body(cells, [Heading(title) for title in titles], None, start, ())
    headings, position, start = find_header(cells, columns, options)
    places = best_fits(headings, columns, options)
    by_index = {places[column.name]: column for column in columns if column.name in places}
    text_columns = [
        i for i, column in by_index.items() if column.kind == "text" or column.likely_unit
    ]
    result_columns = [i for i, column in by_index.items() if column.laboratory]
    return read_body(cells, headings, position, start, text_columns, result_columns)


def _locate_columns(body: Body, columns: Sequence[Column], options: ReadOptions) -> UserTable:
    """Decide which column of the file is which, and drop summary rows, but read no values yet.

    Return a table that knows only those places. A header that leaves a doubt is asked about.
    """
    fits = ranked_fits(body.headings, columns, options)
    best = {name: ranked[0].place for name, ranked in fits.items()}
    table = UserTable(body, options)
    _find_complements(table, columns, best)
    indices = table._indices
    for column in columns:
        taken = table.columns_read | {i for name, i in best.items() if name != column.name}
        free = [fit for fit in fits.get(column.name, ()) if fit.place not in taken]
        if free := [fit for fit in free if body.filled(fit.place).any()] or free:
            if column.name not in options.columns:
                free = _plainly_named(table, column, free)
            # A laboratory's results may go on in a second column, under a newer name.
            lacking = ~body.filled(free[0].place) & column.laboratory
            rivals = [
                fit.place
                for fit in free
                if fit.rank == free[0].rank or body.filled(fit.place)[lacking].any()
            ]
            indices[column.name] = _choose_among_tied_columns(body, column, rivals)
        elif title := options.columns.get(column.name):
            hint = suggestion(title, [printable(h.title) for h in body.headings if h.title])
            raise InputError(
                f'{body.source} has no column "{title}" to read {column.name} from.{hint}'
            )
    for name in (
        c.name for c in columns if c.kind == "time" and c.required and c.name not in indices
    ):
        if len(dated := table.unread("time")) == 1:
            ((title, indices[name]),) = dated.items()
            body.notes.append(f'The {name} was read from the column "{printable(title)}".')
    if lack := _lack_of_required(table, columns):
        ask(lack)
        return table
    if options.last_row is None:
        drop_summaries(body, {indices[c.name]: c.kind for c in columns if c.name in indices})
    if not len(body.rows):
        raise InputError(f"{body.source} has no rows below its header.")
    return table


def _plainly_named(table: UserTable, column: Column, fits: list[HeaderFit]) -> list[HeaderFit]:
    """Ask about matching headers that say more than the column's name, as `DP (new)` does.

    Return the fits from the first plain header on, or if there is none the best, as a stand-in.
    """
    for place, (_, index) in enumerate(fits):
        title = table._body.headings[index].title
        if not (words := unexplained_words(title, column)):
            return fits[place:]
        problem = f'may hold "{column.name}", though its header also says "{" ".join(words)}"'
        ask(table.question(title, problem, column.name))
    return fits[:1]


def _find_complements(table: UserTable, columns: Sequence[Column], best: dict[str, int]) -> None:
    """Record in the table the columns that complete another: units, a time of day or a time zone.

    `best` gives the index of each declared column. Bare hours in a column of hours become `9:00`.
    """
    body, parts = table._body, table._complements
    measured = {best[c.name]: c for c in columns if c.units and c.name in best}
    timed = next((c.name for c in columns if c.kind == "time"), None)
    for index, heading in enumerate(body.headings):
        title = plain_key(heading.title)
        if timed and WORDS["hour_column"].find(title):
            cells = body.text(index)
            body.columns[index] = np.where(np.strings.isdigit(cells), cells + ":00", cells)
        sample = set(body.sample(index)) if body.is_text(index) else set()
        if not sample or index in measured:
            continue
        if timed and all(map(CLOCK.fullmatch, sample)):
            if WORDS["clock_column"].find(title):
                parts.setdefault((timed, _Complement.CLOCK), index)
        elif timed and WORDS["zone_column"].find(title):
            if all(map(is_clock_ending, sample)):
                parts[timed, _Complement.CLOCK_ENDING] = index
        elif len(sample) < 9:
            # Transformers and phases may be called A, C or F, so a letter alone is no unit.
            suited = [i for i, c in measured.items() if all(find_unit(x, c.units) for x in sample)]
            is_word = max(map(len, sample)) > 1
            if index - 1 in suited and (is_word or WORDS["units_column"].find(title)):
                parts[measured[index - 1].name, _Complement.UNITS] = index
            elif is_word and suited:
                table._accounted_for.add(index)
                if len(suited) == 1:
                    parts[measured[suited[0]].name, _Complement.UNITS] = index


def _choose_among_tied_columns(body: Body, column: Column, tied: list[int]) -> int:
    """Return the index of the first of the columns whose headers fit one name equally well.

    Another that holds different values is a question for the user, or only a note if
    `column.several` allows more than one.
    """
    first = tied[0]
    for other in tied[1:]:
        if np.array_equal(body.text(first), body.text(other)):
            continue
        chosen, rival = (f'"{body.title(index)}" (#{index + 1})' for index in (first, other))
        if column.several:
            body.notes.append(f"The {column.name} is column {chosen}, though {rival} fits as well.")
        else:
            remedy = Remedy(
                f"Choose with --column {column.name}=HEADER, or by place, as in "
                f'"{column.name}=#{other + 1}".',
                "Delete the one that is not.",
            )
            ask(
                InputError(
                    f"{body.source}: both {chosen} and {rival} could be {column.name}.", remedy
                )
            )
    return first


def _may_be_fahrenheit(body: Body, column: Column, values: NDArray[np.float64]) -> bool:
    """Return whether temperatures with no unit may be in °F: by their level, or by a title."""
    sample = values[:: 1 + values.size // 10_000]
    is_hot = (
        np.sum((sample > column.usual_celsius) & (sample < 400)) > np.isfinite(sample).sum() / 2
    )
    return bool(is_hot) or any(map(WORDS["fahrenheit"].find, body.margins))


def _read_numbers(table: UserTable, column: Column, index: int) -> Numbers:
    """Read a column of numbers, and ask if header, user and values disagree on the unit."""
    body, name = table._body, column.name
    heading = body.headings[index]
    place = f'{body.source}, column "{body.title(index)}"'
    in_file, by_user = stated_units(body.source, heading, column, table._options.units.get(name))
    numbers = table._parse(index, column, stated := by_user or in_file)
    if column.units == CELSIUS and not numbers.unit:
        if not _may_be_fahrenheit(body, column, numbers.values):
            return numbers
        remedy = unit_remedy(f"Give --unit {name}=F or C.", f"{name} (°F)")
        ask(InputError(f"{place} states no unit, and may be in °F.", remedy))
        return replace(numbers, values=CELSIUS[1].to_base(numbers.values))
    if not (in_file and stated):
        return numbers
    written = numbers.values * stated.per_base
    likely = column.likely_unit(written) if column.likely_unit else None
    if by_user and by_user.name in (in_file.name, likely):
        table.confirmed.add(name)
    elif by_user:
        ask(InputError(f"{place}: the file says {in_file.name}, but an option {by_user.name}."))
    elif likely and likely != in_file.name:
        table.confirmed.add(name)  # By the answer, whichever it is.
        ask(
            InputError(
                f"{place} says {in_file.name}, but its values, from {np.nanmin(written):g} to "
                f"{np.nanmax(written):g}, look like {likely}.",
                unit_remedy(
                    f"Say which is right with --unit {name}={likely} or {in_file.name}.",
                    f"{name} ({likely})",
                ),
            )
        )
    return numbers


def _read_times(table: UserTable, index: int) -> tuple[NDArray[np.datetime64], int | None]:
    """Return a column's times and their UTC offset in minutes, and ask about a doubtful cell."""
    body, heading = table._body, table._body.headings[index]
    order = table._options.date_order or date_order_in(heading.title + heading.below)
    cells, form = body.columns[index], body.forms.get(index, "")
    try:
        return parse_times(cells, order, form)
    except CellError as error:
        ask(body.error(index, error.index, error.reason, error.remedy))
    with contextlib.suppress(CellError):  # If only the order was in doubt, either will do for now.
        return parse_times(cells, "dmy", form)
    return np.full(len(cells), "NaT", "datetime64[ms]"), None


def _read_column(table: UserTable, column: Column) -> None:
    """Read one declared column as numbers, text or times, and store its values in the table.

    Units, times of day and zones that stand in other columns are first joined to its cells.
    """
    body, name = table._body, column.name
    index, heading = table._indices[name], body.headings[table._indices[name]]
    if (units := table._complements.get((name, _Complement.UNITS))) is not None:
        body.columns[index] = followed_by(body.text(index), body.text(units))
    if (clock := table._complements.get((name, _Complement.CLOCK))) is not None:
        cells = np.strings.replace(body.text(index), " 00:00:00", "")
        joined = followed_by(cells, body.text(clock))
        body.columns[index] = np.where(np.strings.find(cells, ":") < 0, joined, cells)
    if (ending := table._complements.get((name, _Complement.CLOCK_ENDING))) is not None:
        body.columns[index] = followed_by(body.text(index), body.text(ending))
    if column.kind == "number":
        parsed = _read_numbers(table, column, index)
        table.units.update({name: parsed.unit.name} if parsed.unit else {})
        table.numbers[name], empty = parsed.values, np.isnan(parsed.values)
        table.below[name], table.above[name] = parsed.sides < 0, parsed.sides > 0
    elif column.kind == "text":
        places, texts = distinct(body.text(index))
        tidy = np.array([" ".join(unicodedata.normalize("NFC", t).split()) for t in texts], object)
        table.texts[name], empty = tidy[places].tolist(), ~body.filled(index)
    else:
        times, offset = _read_times(table, index)
        if offset is not None or re.search(r"(utc|gmt)$", plain_key(heading.title + heading.below)):
            table.utc_offset_minutes[name] = offset or 0
        table.times[name], empty = times, np.isnat(times)
    table.headers[name] = heading.title or f"#{index + 1}"
    if column.complete:
        table.ask_about(name, empty, "holds no value.")
