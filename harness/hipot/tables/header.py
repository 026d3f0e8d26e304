"""Finds the header among a file's first rows, the declared columns in it, and their units.

A *title* is the text of one header cell. A `Heading` adds what stands above and below that cell. A
title *fits* a column if it is one of the column's names, with or without a unit. Its *rank* says
how well, and 0 is best.
"""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, get_args

from hipot.errors import InputError, Remedy, ask
from hipot.spelling import is_missing
from hipot.tables.cells import Cells
from hipot.tables.columns import (
    AMPERES,
    CELSIUS,
    PPM,
    SECONDS,
    WORDS,
    Column,
    Kind,
    ReadOptions,
    Unit,
)
from hipot.tables.values import find_unit, is_clock_ending, is_value, plain_key

SEARCHED_ROWS = 200

_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_BEFORE_UNIT = re.compile(
    r"\s+in\s+|[\s_,/.:-]+|(?<=temp)|(?<=ature)|(?<=current)|(?<=time)|(?=pp[mb]$|deg|°)", re.I
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=[A-Za-z]{3})")
_CONTEXT = re.compile(
    rf"{WORDS['header_context'].pattern}|[(\[]{WORDS['test_method'].pattern}[^)\]]*", re.I
)
"""The parts of a header that say nothing of its quantity."""
_FILLER = {kind: f"(?:{WORDS[f'{kind}_filler'].pattern})" for kind in get_args(Kind)}
_UNDERSTOOD = (WORDS["where_measured"], WORDS["unit_word"], WORDS["format_word"])


@dataclass(frozen=True)
class Heading:
    """A column's header cell, with the group's name above it and the unit below it."""

    title: str
    group: str = ""
    """The text over it, or over the columns to its left if `inherited`."""
    inherited: bool = False
    below: str = ""
    """Its cell in a row of units."""


class HeaderFit(NamedTuple):
    """A column of the file whose header names a wanted column."""

    rank: float
    """How well it does so. The best is 0."""
    place: int
    """Its index among the file's columns."""


@lru_cache(maxsize=4096)
def _name_and_labels(title: str, units: tuple[Unit, ...]) -> tuple[list[str], list[str]]:
    """Split a header into the spellings that may be a column's name, and labels that may be units.

    The spellings are of the whole header, of it without brackets, and of that without a unit.

    >>> _name_and_labels("Top oil (F)", CELSIUS)
    (['topoilf', 'topoil', 'topoil'], ['F'])
    """
    text = unicodedata.normalize("NFKC", title)
    labels = [label for label in _BRACKETS.findall(text) if plain_key(label)]
    name = unbracketed = _BRACKETS.sub(" ", text).strip()
    cuts = (
        cut
        for cut in _BEFORE_UNIT.finditer(unbracketed)
        if find_unit(unbracketed[cut.end() :], units)
    )
    if len(unbracketed) > 1 and find_unit(unbracketed, units):
        labels.append(unbracketed)
    elif cut := next(cuts, None):
        name, labels = unbracketed[: cut.start()], [*labels, unbracketed[cut.end() :]]
    return [plain_key(text), plain_key(unbracketed), plain_key(name)], labels


@lru_cache(maxsize=4096)
def header_rank(title: str, column: Column) -> float | None:
    """Return how well a header names a column, from 0 for the best, or None if it does not.

    The rank is the place of the synonym that fits, plus a half if filler words stand beside it.
    """
    if not title or len(title) > 120:
        return None
    spellings, filler = _name_and_labels(title, column.units)[0], _FILLER[column.kind]
    synonyms = (
        column.synonyms if column.name in column.synonyms else (column.name, *column.synonyms)
    )
    for place, name in enumerate(synonyms):
        if isinstance(name, str) and plain_key(name) in spellings:
            return place
    if column.laboratory:  # Reports give a name and its formula, as in "Hydrogen H2".
        aliases = (plain_key(name) for name in synonyms if isinstance(name, str))
        if any("".join(pair) in spellings for pair in itertools.permutations(aliases, 2)):
            return 0.5
    for place, name in enumerate(synonyms):
        if not isinstance(name, str):
            if name.search(spellings[0] if "(" in title else spellings[-1]):
                return place
        elif (
            len(stem := plain_key(name)) > 1
            and stem in spellings[-1]
            and re.fullmatch(f"{filler}*{stem}{filler}*", spellings[-1])
        ):
            return place + 0.5
    return None


def words_of(title: str) -> list[str]:
    """Split a header such as `TopOilTemp_T1` into `Top`, `Oil`, `Temp` and `T1`."""
    return re.findall(r"[^\W_]+", _WORD_BREAK.sub(" ", unicodedata.normalize("NFKC", title)))


def unexplained_words(title: str, column: Column) -> list[str]:
    """Return the words of a header that may make it another quantity than the column's.

    In `DP (new)` that is "new". A word is explained if it is understood beside any name, belongs
    to one of this column's names or units, or names the column by itself or with its neighbour.
    """
    spellings = [column.name, *column.qualifiers]
    spellings += [name for name in column.synonyms if isinstance(name, str)]
    spellings += [spelling for unit in column.units for spelling in (unit.name, *unit.spellings)]
    known = {plain_key(word) for spelling in spellings for word in (spelling, *words_of(spelling))}
    naming = {word for word in words_of(title) if header_rank(word, column) is not None}
    for pair in itertools.pairwise(words_of(title)):
        if naming.isdisjoint(pair) and header_rank(" ".join(pair), column) is not None:
            known.update(map(plain_key, pair))
    known.update(map(plain_key, naming))

    def is_understood(word: str) -> bool:
        """Return whether a word of the header leaves no doubt that the column is this quantity."""
        if plain_key(word) in known:
            return True
        if any(map(str.isdigit, word)):  # A sensor has a code, but "DP (1985)" may be a first DP.
            return len(word) <= 2 or bool(column.units) or column.kind != "number"
        return bool(
            len(word) == 1
            or any(words.find(plain_key(word)) for words in _UNDERSTOOD)
            or re.fullmatch(f"{_FILLER[column.kind]}+", plain_key(word))
            or (column.kind == "time" and is_clock_ending(word))
        )

    checked_text = _CONTEXT.sub(" ", title)
    if column.kind != "number":
        # Names and dates go by patterns that are meant to be wide, so only brackets are checked.
        # Those with a slash list the choices, or give a format or a time zone.
        checked_text = " ".join(
            label for label in _BRACKETS.findall(checked_text) if "/" not in label
        )
    return [word for word in words_of(checked_text) if not is_understood(word)]


def columns_named(
    headings: Sequence[Heading], wanted: str, units: tuple[Unit, ...] = ()
) -> list[int]:
    """Return the indices of the columns that a user means by a header or a place such as `#3`.

    Failing an exact match, the header may differ in case or punctuation, lack its unit, or have its
    group's name before it.
    """
    exact = [i for i, h in enumerate(headings) if wanted in (h.title, f"#{i + 1}")]
    return exact or [
        index
        for index, h in enumerate(headings)
        for title in {h.title, f"{h.group} {h.title}".strip()}
        if plain_key(wanted) and plain_key(wanted) in _name_and_labels(title, units)[0]
    ]


def ignored_columns(headings: Sequence[Heading], options: ReadOptions) -> set[int]:
    """Return the indices of the columns that the user excluded with `--ignore`."""
    return {index for title in options.ignore for index in columns_named(headings, title)}


def ranked_fits(
    headings: Sequence[Heading], columns: Sequence[Column], options: ReadOptions
) -> dict[str, list[HeaderFit]]:
    """Return, by the name of each wanted column, the file's columns that may be it, best first.

    No column of the file is the best for two names. Those that the user mapped choose first.
    """
    fits_by_name: dict[str, list[HeaderFit]] = {}
    taken = ignored_columns(headings, options)
    for column in sorted(columns, key=lambda column: column.name not in options.columns):
        if mapped := options.columns.get(column.name):
            fits = [HeaderFit(0, place) for place in columns_named(headings, mapped, column.units)]
        else:
            ranks = (_heading_rank(heading, column) for heading in headings)
            fits = [HeaderFit(rank, place) for place, rank in enumerate(ranks) if rank is not None]
        if free := sorted(fit for fit in fits if fit.place not in taken):
            fits_by_name[column.name] = free
            taken.add(free[0].place)
    return fits_by_name


def _heading_rank(heading: Heading, column: Column) -> float | None:
    """Return how well a header names a column, alone or after its group's name. Lower is better."""
    titles = [heading.title]
    if heading.group and heading.title:
        titles.append(f"{heading.group} {heading.title}")
    ranks = (header_rank(title, column) for title in titles)
    return min((rank for rank in ranks if rank is not None), default=None)


def best_fits(
    headings: Sequence[Heading], columns: Sequence[Column], options: ReadOptions
) -> dict[str, int]:
    """Return, by the name of each wanted column that the file has, the index of its best match."""
    return {name: fits[0].place for name, fits in ranked_fits(headings, columns, options).items()}


def find_header(
    cells: Cells, columns: Sequence[Column], options: ReadOptions
) -> tuple[list[Heading], int, int]:
    """Find the header row, and return its headings, its index and the index of the first record.

    The header is the row that names most of the columns, or failing that has the most words. Up to
    three rows of units or labels below it belong to it.
    """
    rows = cells.grid[:SEARCHED_ROWS].tolist()
    scores = {}
    for position, row in enumerate(rows):
        words = [cell for cell in row if any(map(str.isalpha, cell)) and not is_value(cell)]
        if position == 0 or len(words) > sum(map(is_value, row)):
            places = best_fits(_headings(rows, position), columns, options)
            is_in_this_row = any(row[index] for index in places.values())
            # A merged group's name is in each of its cells, and counts once.
            scores[position] = len(places) if is_in_this_row else 0, len(set(words))
    position = max(scores, key=scores.__getitem__)
    headings, start = _headings(rows, position), position + 1
    places = best_fits(headings, columns, options)
    used = {places[column.name]: column for column in columns if column.name in places}
    while start < min(len(rows), position + 4) and _continues_header(rows[start], used, headings):
        pairs = zip(headings, rows[start], strict=True)
        headings = [
            replace(h, below=h.below or (cell if cell != h.title else "")) for h, cell in pairs
        ]
        start += 1
    return headings, position, start


def _headings(rows: list[list[str]], position: int) -> list[Heading]:
    """Return the headings that this row would give as a header, with groups from the row above."""
    above = rows[position - 1] if position else []
    if not any(above[1:]) or any(cell[:1].isdigit() or is_value(cell) for cell in above):
        above = [""] * len(rows[position])  # A title or an export's details, and no groups.
    headings, group = [], ""
    for title, upper in zip(rows[position], above, strict=True):
        # A cell merged over two header rows has its text in the upper one.
        group = (upper or group) if title else ""
        headings.append(Heading(" ".join((title or upper).split()), group, not upper))
    return headings


def _continues_header(row: list[str], used: dict[int, Column], headings: list[Heading]) -> bool:
    """Return whether a row below the header holds units or a logger's labels, and no record.

    `used` gives the wanted columns by their index.
    """
    units = [*PPM, *AMPERES, *SECONDS, *CELSIUS, *(u for c in used.values() for u in c.units)]
    numbers, texts, times = (
        [row[i] for i in used if used[i].kind == kind] for kind in get_args(Kind)
    )
    if any(map(is_value, row)) or any(cell[:1].isdigit() for cell in times):
        return False
    stated = [cell for cell in numbers if cell == "nA" or not is_missing(cell)]
    if any(_BRACKETS.fullmatch(cell) or find_unit(cell, units) for cell in stated):
        return True
    is_label = any(heading.below for heading in headings) or any(map(str.isalpha, times))
    return not any(map(plain_key, row)) or (is_label and not any(texts) and "ND" not in numbers)


def stated_units(
    source: str, heading: Heading, column: Column, option: str | None
) -> tuple[Unit | None, Unit | None]:
    """Return the unit that a column's heading states, and the unit that the user's `option` names.

    Either may be None. A heading with an unknown unit, or with two units, is asked about.
    """
    if not column.units:
        return None, None
    place, accepted = f'{source}, column "{heading.title}"', ", ".join(u.name for u in column.units)
    by_user = find_unit(option, column.units) if option else None
    if option and not by_user:
        raise InputError(f'"{option}" is not a unit of {column.name}. Use one of: {accepted}.')
    labels = [
        *_name_and_labels(heading.title, column.units)[1],
        *filter(plain_key, [heading.below]),
    ]
    in_file = [unit for label in labels if (unit := find_unit(label, column.units))]
    # "Carbon monoxide (CO)" repeats the name, and "Furan (IEC 61198)" gives the method.
    labels = [
        label
        for label in labels
        if header_rank(label, column) is None
        and not WORDS["test_method"].find(label)
        and not WORDS["number_filler"].find(plain_key(label))
    ]
    if not (in_file or labels or (heading.inherited and by_user)):
        of_group = _name_and_labels(heading.group, column.units)[1]
        in_file = [unit for label in of_group if (unit := find_unit(label, column.units))]
    if labels and not in_file and not by_user:
        or_else = "" if column.required else f", or leave it out with --column {column.name}=none"
        remedy = Remedy(
            f"State one of {accepted} with --unit {column.name}=UNIT{or_else}.",
            f"Put one of {accepted} in the header.",
        )
        ask(InputError(f'{place}: "{labels[-1]}" is not a known unit of {column.name}.', remedy))
    if len(set(in_file)) > 1:
        first, second, *_ = dict.fromkeys(in_file)
        ask(InputError(f"{place}: the file says {first.name}, but also {second.name}."))
    return in_file[0] if in_file else None, by_user
