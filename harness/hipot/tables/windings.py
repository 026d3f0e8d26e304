"""Splits a sheet of insulation tests into a table for each winding, for `traces` to read.

A *reading* is a current or a resistance. A sheet may give each winding columns of its own, name the
winding beside its rows or above them, or give it one row with a column for each time.
"""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask, questions_together
from hipot.tables.body import Body, printable, quoted
from hipot.tables.columns import (
    AMPERES,
    CELSIUS,
    SECONDS,
    WORDS,
    Column,
    ReadOptions,
    TextArray,
    Unit,
    headers,
)
from hipot.tables.header import Heading, best_fits, columns_named, header_rank, ignored_columns
from hipot.tables.reader import UserTable, columns_in_use, find_body, table_of
from hipot.tables.rows import keep_wanted
from hipot.tables.values import cells_where, distinct, find_unit, latest_marked

VOLTS = (Unit("V", ("volt", "volts", "V DC")), Unit("kV", ("kV DC",), 1e-3))
OHMS = tuple(
    Unit(f"{p}Ohm", (f"{p}\u03a9", f"{p}Ohms", f"{word}ohm", f"{word}ohms"), 1e-3**power)
    for power, (p, word) in enumerate(
        [("", ""), ("k", "kil"), ("M", "meg"), ("G", "giga"), ("T", "tera")]
    )
)
_UNITS = {
    "time": SECONDS,
    "current": AMPERES,
    "depolarization": AMPERES,
    "resistance": OHMS,
    "voltage": VOLTS,
    "temperature": CELSIUS,
}
COLUMNS = tuple(
    Column(
        name,
        headers(f"trace_{name}"),
        required=name == "time",
        units=units,
        laboratory=units is OHMS,
    )
    for name, units in _UNITS.items()
)
_READINGS = ("current", "resistance")
_WINDING = Column("winding", headers("winding"), kind="text")
_HEADER_SIGNS = tuple(
    replace(column, synonyms=(*column.synonyms, *headers("reading_unit")))
    if column.name in _READINGS
    else column
    for column in (*COLUMNS, _WINDING)
)
"""A header may name only windings, so a unit of resistance or current also helps to find it."""

_DURATION = re.compile(
    r"(\d+(?:[.,]\d+)?)[ _]?(s|secs?|seconds?|mins?|minutes?)(?![a-z])"
    r"|(?<=\bR)(15|30|45|60|120|180|300|600)\b(?! ?(?:s|sec|min))",  # R60 is after 60 s.
    re.I,
)


@questions_together()
def read_windings(path: str | Path, options: ReadOptions) -> list[tuple[str | None, UserTable]]:
    """Read a table for each winding, with its name if the file gives one.

    A reading such as `OL`, which is beyond the tester's range and states no limit, comes as a
    limit of zero.
    """
    body = find_body(path, _HEADER_SIGNS, options)
    keep_wanted(body, options, best_fits(body.headings, columns_in_use(COLUMNS, options), options))
    body, tables = _with_time_column(body, options), []
    for column_name, mapped in _windings_by_columns(body, options):
        for row_name, rows in _windings_by_rows(body, mapped):
            part = replace(
                body, columns=[*body.columns], notes=[*body.notes], margins=[*body.margins]
            )
            part.keep(rows)
            label = ", ".join(filter(None, [row_name, column_name]))
            tables.append((printable(label) or None, _winding_table(part, mapped)))
    _ask_about_unread_faults(body, [table for _, table in tables], options)
    tested = [(name, table) for name, table in tables if _has_readings(table)]
    for winding, table in tables:
        if tested and not _has_readings(table):
            tested[0][1].notes.append(f'"{winding}" has no readings, and was left out.')
    if not tables:
        raise InputError(f"{body.source} has no row with a time since the voltage step.")
    return tested or tables


def _ask_about_unread_faults(body: Body, tables: Sequence[UserTable], options: ReadOptions) -> None:
    """Ask about a column that no winding was read from, and that speaks of a breakdown."""
    read = ignored_columns(body.headings, options).union(*(table.columns_read for table in tables))
    for index in filter(body.is_text, sorted({*range(len(body.columns))} - read)):
        if (says_so := cells_where(body.text(index), WORDS["breakdown_remark"].find)).any():
            reason = "may report a fault, but is not among the readings."
            write_it = 'Write "flashover" as the reading at that time'
            remedy = Remedy(
                f'{write_it}, and give --ignore "{body.title(index)}".',
                f"{write_it}, and delete this column.",
            )
            ask(body.error(index, int(says_so.argmax()), reason, remedy))


def _has_readings(table: UserTable) -> bool:
    """Return whether a winding's table has at least one current or resistance."""
    return any(name in table and not np.isnan(table.numbers[name]).all() for name in _READINGS)


def _with_time_column(body: Body, options: ReadOptions) -> Body:
    """Reshape a table with columns headed "30 s", "1 min" and so on into a row for each time.

    Any other table is returned as it is.
    """
    times = {
        i: time
        for i, heading in enumerate(body.headings)
        if (time := _DURATION.search(heading.title))
    }
    without_time = [
        replace(body.headings[i], title=_DURATION.sub("", match.string))
        for i, match in times.items()
    ]
    if len(times) < 2 or "time" in best_fits(body.headings, COLUMNS, options):
        return body
    if len({("".join(rest.title.split()), rest.below) for rest in without_time}) > 1:
        raise InputError(
            f"{body.source} has a column for each time, but their headers differ in more than the "
            "time. Give them all one quantity and one unit."
        )
    quantity = _meaning(without_time[0], "")[0] or (
        "current" if "current" in options.units else "resistance"
    )
    texts = [without_time[0].title, *(line for line in body.margins if _unit_in(line)[0] in OHMS)]
    unit = next(filter(None, (_unit_in(text)[0] for text in texts)), None)
    reading = replace(without_time[0], title=f"{quantity} ({unit.name})" if unit else quantity)
    others = [index for index in range(len(body.columns)) if index not in times]
    return replace(
        body,
        headings=[*(body.headings[index] for index in others), Heading("time"), reading],
        columns=[
            *(body.text(index).repeat(len(times)) for index in others),
            np.tile(
                np.array(
                    [f"{match[1] or match[3]} {match[2] or 's'}" for match in times.values()], "T"
                ),
                len(body.rows),
            ),
            np.column_stack([body.text(index) for index in times]).ravel(),
        ],
        rows=body.rows.repeat(len(times)),
        sheets=None if body.sheets is None else body.sheets.repeat(len(times)),
        forms={},
    )


def _winding_table(body: Body, options: ReadOptions) -> UserTable:
    """Read one winding's times and readings, allowing for words such as `OL` among the readings."""
    columns = columns_in_use(COLUMNS, options)
    places = best_fits(body.headings, columns, options)
    for place, column in enumerate(columns):
        is_reading = column.units in (AMPERES, OHMS) and column.name in places
        if is_reading and _spell_limits(body, places[column.name], column.units == OHMS):
            columns[place] = replace(column, laboratory=True)
    return table_of(body, columns, options)


def _spell_limits(body: Body, index: int, is_resistance: bool) -> bool:
    """Rewrite a column's words for "out of range" as limits, and return whether it has any."""
    if not body.is_text(index) and not (is_resistance and (body.columns[index] > 9e37).any()):
        return False
    places, texts = distinct(body.text(index))

    def as_limit(text: str) -> str:
        """Return `>0` or `<0` for a word such as `OL` or `flashover`, and `>5` for `5+`."""
        if WORDS["breakdown_reading"].find(text):
            return "<0" if is_resistance else ">0"
        if WORDS["over_range"].find(text):
            return ">0"
        return "<0" if WORDS["under_range"].find(text) else re.sub(r"^(\d.*)\+$|^>>+", r">\1", text)

    limits = [as_limit(text) for text in texts]
    body.columns[index] = np.array(limits, dtype="T")[places]
    return any(text.startswith(("<", ">", "\u2264", "\u2265")) for text in limits)


def _unit_in(text: str) -> tuple[Unit | None, str]:
    """Return the unit that a title or a cell states, and the text without it."""
    units = [unit for of_quantity in _UNITS.values() for unit in of_quantity]
    text = unicodedata.normalize("NFKC", text)
    for part in re.finditer(r"[(\[]([^()\[\]]+)[)\]]|(?:\bin )?([^\W\d_]{2,}|\u03a9)\s*$", text):
        if unit := find_unit(part[1] or part[2], units):
            return unit, f"{text[: part.start()]} {text[part.end() :]}"
    return None, text


def _meaning(heading: Heading, cell: str) -> tuple[str | None, str]:
    """Return what a column measures, and what else its heading says, which may name a winding.

    >>> _meaning(Heading("IR HV-LV (GOhm)"), "2.5")
    ('resistance', 'HV-LV')
    """
    (in_title, title), (in_group, group) = _unit_in(heading.title), _unit_in(heading.group)
    unit = in_title or _unit_in(heading.below)[0] or _unit_in(cell)[0]
    quantity = None
    parts: list[str] = []
    for text, stated in ((title, unit), (group, unit or in_group)):
        fitting = [column for column in COLUMNS if stated is None or stated in column.units]
        words = re.findall(r"[^\s_,:()\[\]]+", text)
        # The longest phrase at either end that names a quantity. "Phase R" names no resistance.
        splits = (
            (column.name, rest)
            for count in range(len(words), 0, -1)
            for phrase, rest in ((words[:count], words[count:]), (words[-count:], words[:-count]))
            for column in fitting
            if header_rank(" ".join(phrase), column) is not None
            and " ".join(rest).lower() != "phase"
        )
        named, rest = next(splits, (None, words))
        quantity = quantity or named
        parts.insert(0, " ".join(rest).strip("-/ "))
    if quantity is None and (unit := unit or in_group):
        quantity = next(column.name for column in COLUMNS if unit in column.units)
    return quantity, " ".join(dict.fromkeys(filter(None, parts)))


def _meanings(body: Body, options: ReadOptions) -> dict[int, tuple[str, str]]:
    """Return by index what each column measures, and the name of its winding, which may be empty.

    A column that may be a winding's readings, but has no known unit, is asked about.
    """
    mapped = {i for title in options.columns.values() for i in columns_named(body.headings, title)}
    settled = ignored_columns(body.headings, options) | mapped
    meanings, unknown = {}, {}
    for index, heading in enumerate(body.headings):
        if index not in settled and (filled := body.filled(index)).any():
            quantity, name = _meaning(heading, body.text(index, [int(filled.argmax())])[0])
            if quantity in _READINGS and WORDS["acceptance_limit"].find(name):
                body.notes.append(f'The column "{body.title(index)}" was taken for a limit.')
            elif quantity and options.columns.get(quantity) != "none":
                meanings[index] = quantity, name
            elif not (quantity or WORDS["no_winding_header"].find(heading.title)):
                unknown[index] = name
    if windings := [name for quantity, name in meanings.values() if quantity in _READINGS]:
        for index in unknown if all(windings) else ():
            if _holds_readings(body, index) and not WORDS["index_of_readings"].find(
                title := body.title(index)
            ):
                problem = "may be a winding, but has no unit that is known"
                remedy = Remedy(
                    f'Put its unit in its header, or give --ignore "{title}".',
                    "Put its unit in its header, or delete it.",
                )
                ask(InputError(f'{body.source}: column "{title}" {problem}.', remedy))
        return meanings
    # The headers are bare names, so only an option can say what the numbers are.
    quantity = next((name for name in _READINGS if name in options.units), None)
    numeric = [index for index in unknown if _holds_readings(body, index)]
    if quantity is None and len(numeric) > 1:
        titles = quoted(map(body.title, numeric))
        raise InputError(
            f"{body.source} has no column for current or resistance.",
            Remedy(
                f"If {titles} are windings, state their unit, as in --unit resistance=MOhm. "
                "Otherwise name the column to read, as in --column current=HEADER.",
                'Head the column to read with its quantity and unit, as in "Current (nA)".',
            ),
        )
    return meanings | {index: (quantity, unknown[index]) for index in numeric if quantity}


def _holds_readings(body: Body, index: int) -> bool:
    """Return whether any sampled cell of a column is a number, a limit or a word such as `OL`."""
    cells = body.sample(index)
    return any(re.match(r"[<> ]*-?\d", cell) or WORDS["over_range"].find(cell) for cell in cells)


def _windings_by_columns(body: Body, options: ReadOptions) -> list[tuple[str, ReadOptions]]:
    """Return each winding that has columns of its own, with the options that read only those.

    A sheet that is not laid out so gives one entry, with an empty name.
    """
    if any(options.columns.get(name, "none") != "none" for name in _READINGS):
        return [("", options)]
    if not {*_READINGS} & {*options.units, *best_fits(body.headings, COLUMNS, options)}:
        # A title such as "Insulation resistance (MΩ)" may state the unit of all the columns.
        titled = {*OHMS}.intersection(_unit_in(line)[0] for line in body.margins)
        if len(titled) == 1 and not any(_unit_in(h.title)[0] in OHMS for h in body.headings):
            options = replace(options, units={**options.units, "resistance": titled.pop().name})
    meanings = _meanings(body, options)
    readings = {i: name for i, (quantity, name) in meanings.items() if quantity in _READINGS}
    if any(len(name) == 1 and name.isalpha() for name in readings.values()):
        # Beside the phases S and T, a column R is a phase too.
        readings = {
            i: name or _unit_in(body.headings[i].title)[1].strip() for i, name in readings.items()
        }
        meanings |= {index: (meanings[index][0], name) for index, name in readings.items()}
    places = best_fits(body.headings, columns_in_use(COLUMNS, options), options)
    windings = list(dict.fromkeys(readings.values()))
    fitted = {readings.get(places[name], "") for name in _READINGS if name in places}
    if not windings or "" in windings or (len(windings) == 1 and fitted):
        # Beside a plain current or resistance, others are corrected values, limits and the like.
        for index in (index for index, name in readings.items() if name and "" in windings):
            body.notes.append(f'The column "{body.title(index)}" was not read.')
        return [("", options)]
    counts = Counter(quantity for quantity, _ in meanings.values())
    of_windings = {
        index: (quantity, name)
        for index, (quantity, name) in meanings.items()
        if name in windings and (counts[quantity] > 1 or quantity in (*_READINGS, "depolarization"))
    }
    if twice := [meaning for meaning, count in Counter(of_windings.values()).items() if count > 1]:
        raise InputError(
            f'{body.source} has two columns for the {twice[0][0]} of "{printable(twice[0][1])}".',
            Remedy('Leave one out by its place, as in --ignore "#3".', "Delete one of them."),
        )

    for index in sorted({*range(len(body.columns))} - {*meanings, *places.values()}):
        if body.holds(index) == "number":
            body.notes.append(f'The column "{body.title(index)}" was not read.')

    def selecting(winding: str) -> ReadOptions:
        """Return the options that map this winding's columns, and ignore the other windings'."""
        own_places = {
            quantity: f"#{i + 1}" for i, (quantity, name) in of_windings.items() if name == winding
        }
        others = [f"#{i + 1}" for i, (_, name) in of_windings.items() if name != winding]
        columns = {**own_places, **options.columns}
        return replace(options, columns=columns, ignore=[*options.ignore, *others])

    return [(winding, selecting(winding)) for winding in windings]


def _windings_by_rows(body: Body, options: ReadOptions) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield the name and the row mask of each winding that the rows name, or one empty name.

    A name holds until the next one. A column headed "Winding" or the like always names them. Where
    times repeat, so does any other text that tells the repeats apart.
    """
    places = best_fits(body.headings, columns_in_use(COLUMNS, options), options)
    if "time" not in places:
        yield "", np.ones(len(body.rows), dtype=bool)
        return
    clock, is_record = body.columns[places["time"]], body.filled(places["time"])
    kept, titles = np.ones(len(body.rows), dtype=bool), []
    if body.is_text(places["time"]):
        is_word = clock > ":"  # Digits sort before it, letters after.
        # Rows such as the polarization index are worked out anew.
        kept[is_word] = ~cells_where(clock[is_word], WORDS["index_of_readings"].find)
        is_record &= ~is_word
        is_title = np.sum([body.filled(i) for i in range(len(body.columns))], axis=0) == 1
        is_title &= is_word
        above = [line.strip() for line in body.margins if line.strip()]
        if above and is_title[: np.flatnonzero(is_record).max(initial=0)].any():
            titles = [np.where(is_title, clock, "").astype("T")]
            titles[0][0], kept = above[-1], kept & ~is_title
    labels = _winding_names(body, options, set(places.values()), is_record, places["time"], titles)
    if labels is None:
        yield "", kept
        return
    numbers, spellings = _numbered(labels)
    for number, spelling in enumerate(spellings):
        rows = numbers == number
        if (rows & is_record).any() and not WORDS["summary_of_windings"].find(spelling):
            yield str(labels[rows.argmax()]), rows & kept


def _winding_names(
    body: Body,
    options: ReadOptions,
    taken: set[int],
    is_record: NDArray[np.bool_],
    time_index: int,
    titles: list[TextArray],
) -> TextArray | None:
    """Return the name of each row's winding, or None if the rows name none.

    The names come from a column of windings, and from up to two more columns of text if that is
    what it takes for no winding to have a time twice. `taken` are the columns of measurements, and
    `titles` holds any section titles as a further column.
    """
    mapped = options.columns.get("winding")
    if mapped == "none":
        return None
    headed = best_fits(body.headings, [_WINDING], options).get("winding")
    if mapped and headed is None:
        raise InputError(f'{body.source} has no column "{mapped}" to read winding from.')
    times = np.unique(body.columns[time_index][is_record], return_inverse=True)[1]
    repeats = times.size > times.max(initial=0) + 1
    # "Winding" may also head a temperature, whose numbers tell no repeated times apart.
    is_named = headed is not None and (bool(mapped) or body.holds(headed) == "text")
    sure = [_filled_down(body.text(headed))] if headed is not None and (is_named or repeats) else []
    settled = taken | ignored_columns(body.headings, options)
    unread = sorted({*range(len(body.columns))} - settled - {headed}) if repeats else []
    texts = [body.text(index) for index in unread if body.holds(index) in ("text", "time")]
    others = [_filled_down(cells) for cells in (*titles, *texts)]
    for extra in (chosen for count in range(3) for chosen in itertools.combinations(others, count)):
        if not (parts := [*extra, *sure]):
            continue
        labels = parts[0]
        for part in parts[1:]:
            labels = np.strings.strip(labels + ", " + part, ", ")
        numbers, spellings = _numbered(labels[is_record])
        is_one_test = any(WORDS["discharge_label"].find(spelling) for spelling in spellings)
        is_apart = np.unique(numbers * times.size + times).size == times.size
        if is_apart and not is_one_test and 2 * len(spellings) <= numbers.size:
            return labels
    return sure[0] if is_named else None


def _numbered(labels: TextArray) -> tuple[NDArray[np.intp], list[str]]:
    """Number the names, ignoring case, spaces and dots, and return each row's number and them."""
    places, written = distinct(labels)
    plain = [re.sub(r"\s|\.(?!\d)", "", unicodedata.normalize("NFKC", name)) for name in written]
    numbers, spellings = distinct([name.casefold() for name in plain])
    return numbers[places], spellings


def _filled_down(cells: TextArray) -> TextArray:
    """Return the cells with each blank replaced by the nearest text above it."""
    return cells[latest_marked(cells != "")]
