"""Which samples of a table of oil tests are of one transformer, and when they were drawn.

The columns of a table of oil tests, and what its laboratory cells mean.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError, Remedy, ask, questions_together
from hipot.spelling import is_missing
from hipot.tables.body import printable, quoted
from hipot.tables.columns import (
    CELSIUS,
    PPM,
    WORDS,
    Column,
    ReadOptions,
    Unit,
    headers,
    result_clue,
    unit_remedy,
)
from hipot.tables.header import words_of
from hipot.tables.reader import UserTable, read_table
from hipot.tables.values import cells_where, distinct, find_unit, latest_marked, plain_key
from oilpaper.ageing import chendong_dp

IDENTITY_COLUMNS = tuple(
    Column(name, headers(name), "text", required=False, several=True)
    for name in ("unit", "serial", "site", "position", "id")
)

_SHORTEST_MOVE, _RETEST = np.timedelta64(180, "D"), np.timedelta64(60, "D")
_CODE = re.compile(r"0*[1-9]\d{0,17}")
_YEAR = re.compile(r"(19[5-9]|20[0-4])\d([01]\d[0-3]\d)?")


def identify(table: UserTable, options: ReadOptions) -> None:
    """Make `texts["unit"]` a name that no two transformers share, or ask what tells them apart."""
    if "date" not in table and "date" not in options.columns:
        _refuse_unread_dates(table)
    blank = [""] * len(table)
    parts = {
        name: ["" if is_missing(cell) else cell for cell in table.texts.get(name, blank)]
        for name in (column.name for column in IDENTITY_COLUMNS)
    }
    if parts["serial"][:3] == ["1", "2", "3"] and any(parts["unit"]):
        parts["serial"] = blank  # S/N also stands for the number of a row.
    for name in (name for name in ("site", "unit") if name in table):
        parts[name] = _filled_down(table, name, parts[name], parts["site"])
    known_by = next((n for n in ("unit", "serial", "position", "id") if any(parts[n])), None)
    if known_by:
        units = [
            name or serial for name, serial in zip(parts[known_by], parts["serial"], strict=True)
        ]
        for name in ("site", "position", "serial"):
            units = _told_apart(units, parts[name], "{1} {0}" if name == "site" else "{0} ({1})")
        table.texts["unit"] = _followed_by_serial(table, units, parts["serial"])
        _note_near_names(table)
    elif any(parts["site"]):
        table.texts["unit"] = [
            f"{s}, row {n}" if s else "" for s, n in zip(parts["site"], table.rows, strict=True)
        ]
        table.notes.append(
            "A site may have several transformers, so each sample counts as one of its own. If "
            f'each site has one, give --column "unit={printable(table.headers["site"])}".'
        )
    if options.columns.get("unit") != "none":
        _refuse_unread_names(table, table.texts.get("unit", blank), known_by in (None, "id"))
        _refuse_unread_details(table, table.texts.get("unit", blank))
        _refuse_sections(table)


def _filled_down(table: UserTable, name: str, cells: list[str], sites: list[str]) -> list[str]:
    """A list may give a name once, above blanks or ditto marks, as merged cells do in CSV."""
    follows = cells_where(cells, WORDS["ditto"].find)
    stated = [(site, cell) for site, cell in zip(sites, cells, strict=True) if cell]
    tested = _has_results(table)
    gaps = np.array([not cell for cell in cells]) & tested
    if cells[0] and gaps.any() and len(set(stated)) == len(stated):
        if name == "site" or ("date" in table and gaps.sum() >= max(2, len(cells) / 3)):
            follows |= gaps
        elif "date" in table:
            leave = f'--where "{printable(table.headers[name])}!="'
            remedy = Remedy(f"Name it, or leave it out: {leave}.", "Name it, or delete the row.")
            table.ask_about(name, gaps, "names no transformer.", remedy)
    if not follows.any():
        return cells
    table.notes.append(f"Rows given the {name} of the row above: {follows.sum():,}.")
    return [cells[row] for row in latest_marked(~follows)]


def _followed_by_serial(table: UserTable, units: list[str], serials: list[str]) -> list[str]:
    """A transformer that was moved or renamed keeps its history, under its latest name."""
    if "date" not in table or not any(serials):
        return units
    dates = table.times["date"]
    held: dict[str, list[tuple[str, np.datetime64]]] = defaultdict(list)
    for row in np.argsort(dates, kind="stable").tolist():
        held[serials[row]].append((units[row], dates[row]))
    latest = {serial: stays[-1][0] for serial, stays in held.items() if _was_moved(serial, stays)}
    if latest:
        moved = "; ".join(printable(f"{serial} is now {name}") for serial, name in latest.items())
        table.notes.append(f"By its serial number, {moved}. If not, give --column serial=none.")
    return [latest.get(serial, unit) for unit, serial in zip(units, serials, strict=True)]


def _was_moved(serial: str, stays: list[tuple[str, np.datetime64]]) -> bool:
    """Not if it goes back and forth, or has two names within months: then the number is shared."""
    gaps = [end - start for (a, start), (b, end) in pairwise(stays) if a.casefold() != b.casefold()]
    is_real = re.search("[1-9]", serial) and "E+" not in serial.upper()
    once_each = len(gaps) + 1 == len({name.casefold() for name, _ in stays})
    return bool(gaps and is_real and once_each and all(gap > _SHORTEST_MOVE for gap in gaps))


def _note_near_names(table: UserTable) -> None:
    spelt: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for unit in dict.fromkeys(table.texts["unit"]):
        spelt[tuple(re.findall(r"[^\W\d_]+|[1-9]\d*", unit.casefold()))][unit.casefold()] = unit
    if near := [
        " and ".join(map(printable, x.values())) for k, x in spelt.items() if k and len(x) > 1
    ]:
        table.notes.append(f"Taken for different transformers: {'; '.join(near[:10])}.")


def _refuse_unread_dates(table: UserTable) -> None:
    numbers = table.unread("number").items() if len(table) > 1 else ()
    years = [header for header, index in numbers if all(map(_YEAR.fullmatch, table.cells(index)))]
    for header in [*table.unread("time"), *years]:
        if not WORDS["not_sampling_date"].find(plain_key(header)):
            ask(table.question(header, "may hold the dates of sampling", "date"))


def _told_apart(units: list[str], details: list[str], form: str) -> list[str]:
    """Add its detail, in one spelling, to each name that comes with several."""
    seen: dict[str, dict[str, str]] = defaultdict(dict)
    for unit, detail in dict.fromkeys(zip(units, details, strict=True)):
        if unit and plain_key(detail):
            seen[unit.casefold()].setdefault(plain_key(detail), detail)
    if all(len(spelt) == 1 for spelt in seen.values()):
        return units
    return [
        form.format(unit, spelt[plain_key(detail)])
        if len(spelt := seen[unit.casefold()]) > 1 and plain_key(detail)
        else unit
        for unit, detail in zip(units, details, strict=True)
    ]


def _refuse_unread_names(table: UserTable, units: list[str], nameless: bool) -> None:
    for header, index in table.unread("text").items():
        cells = np.strings.lower(table.cells(index)).tolist()
        if WORDS["of_a_sample"].find(plain_key(header)) or cells.count("") > len(cells) / 2:
            continue
        split = _split_by(units, cells)
        if nameless and ("" in split or 1 < len(set(cells)) < len(cells)):
            ask(table.question(header, "may name the transformers", "unit"))
        else:
            _refuse_split(table, header, split)


def _refuse_unread_details(table: UserTable, units: list[str]) -> None:
    """Numbers and dates tell transformers apart too: a plant's code, a rating, a year of make."""
    if not (repeats := len(units) - len({unit.casefold() for unit in units})):
        return
    unread = table.unread("number") | table.unread("time")
    details = {header: table.cells(index).tolist() for header, index in unread.items()}
    if "id" in table and table.texts["id"][:2] != ["1", "2"]:
        details[table.headers["id"]] = table.texts["id"]
    for header, cells in details.items():
        title, values = plain_key(header), set(cells) - {""}
        is_nameplate, is_numbered = WORDS["nameplate"].find(title), WORDS["numbered"].find(title)
        varies = WORDS["of_a_sample"].find(title) or WORDS["changes_in_service"].find(title)
        is_code = not varies and (is_numbered or all(map(_CODE.fullmatch, values)))
        if cells.count("") > len(cells) / 10 or not (is_nameplate or is_code):
            continue
        split = _split_by(units, cells)
        # A sample's own number or result is new each time. A transformer's seldom is, unless the
        # list has one sample of each: then it is called a number, or it leads the row.
        is_steady = sum(split.values()) - len(split) <= repeats / 3
        leads = unread.get(header, 0) < table.first_result and len(values) < len(cells)
        if is_nameplate or is_steady or ((is_numbered or leads) and not _is_history(table, units)):
            _refuse_split(table, header, split)


def _is_history(table: UserTable, units: list[str]) -> bool:
    """Whether the samples of one name mostly lie months apart, as one transformer's do."""
    if "date" not in table:
        return False
    groups = distinct([unit.casefold() for unit in units])[0]
    order = np.lexsort([table.times["date"], groups])
    gaps = np.diff(table.times["date"][order])[np.diff(groups[order]) == 0]
    return bool(np.mean(gaps > _RETEST) > 0.5)


def _split_by(units: list[str], cells: list[str]) -> dict[str, int]:
    """The names that come with several of the cells, and with how many."""
    pairs = {(unit.casefold(), cell) for unit, cell in zip(units, cells, strict=True) if cell}
    return {unit: n for unit, n in Counter(unit for unit, _ in pairs).items() if n > 1}


def _refuse_split(table: UserTable, header: str, split: dict[str, int]) -> None:
    if first := min(filter(None, split), default=None):
        unit = next(unit for unit in table.texts["unit"] if unit.casefold() == first)
        problem = f'differs between samples of "{printable(unit)}", and may tell transformers apart'
        ask(table.question(header, problem, "position" if "site" in table else "site"))


def _has_results(table: UserTable) -> NDArray[np.bool_]:
    return ~np.asarray(np.logical_and.reduce([np.isnan(x) for x in table.numbers.values()]))


def _refuse_sections(table: UserTable) -> None:
    """A list in sections has each substation's name alone in a row, above its transformers."""
    alone = ~_has_results(table)
    alone &= np.isnat(table.times["date"]) if "date" in table else True
    # The first heading may stand above the header. Then later ones follow an empty row or precede
    # the header's repeat, neither of which is in the table.
    apart = np.diff(table.rows) > 1
    if (alone[0] or (alone[1:-1] & (apart[1:] | apart[:-1])).any()) and "unit" in table:
        folded = [unit.casefold() for unit in table.texts["unit"]]
        first: dict[str, int] = {}
        sections = np.cumsum(alone).tolist()
        again = [
            bool(u) and first.setdefault(u, s) != s for u, s in zip(folded, sections, strict=True)
        ]
        reason = "comes under two headings. Put each heading in a column, such as Substation."
        table.ask_about("unit", again, reason)


_LEAST_FURAN_PPM = 0.0005


def likely_furan_unit(written: NDArray[np.float64]) -> str | None:
    """Return the unit that a column of furan suggests by its numbers alone, if it suggests one.

    Laboratories detect about 1 ppb and report whole numbers of them, and 32 ppm is a DP of zero.
    """
    if not (detected := written[written > 0]).size:
        return None
    are_whole = np.allclose(detected, detected.round(), rtol=1e-9, atol=0)
    if np.mean(detected < 1) > 0.2:
        return "ppm"
    if detected.max() > 100 or np.mean(detected > 32) > 0.2:
        return "ppb"
    if are_whole:
        return "ppb" if np.median(detected) >= 10 else None
    return "ppm"


def _test(name: str, units: tuple[Unit, ...] = PPM, *, never_thousands: bool = False) -> Column:
    return Column(
        name,
        headers(name),
        required=False,
        units=units,
        laboratory=True,
        never_thousands=never_thousands,
    )


_ACIDITY = (Unit("mg KOH/g", ("mg/g", "mg KOH/g oil", "mg KOH/gm")),)
_TENSION = (Unit("mN/m", ("dyne/cm", "dyn/cm", "dynes/cm")), Unit("N/m", (), 1e-3))
COLUMNS = (
    *IDENTITY_COLUMNS,
    Column("date", headers("date"), "time", required=False),
    Column("equipment_type", headers("equipment_type"), "text", required=False),
    Column("tank", headers("tank"), "text", required=False, clue=WORDS["tank_clue"].pattern),
    replace(
        _test("furan", never_thousands=True),
        clue=result_clue(WORDS["furan_clue"]),
        likely_unit=likely_furan_unit,
    ),
    _test("water"),
    _test("breakdown", (Unit("kV", ("kV/2.5mm",)),), never_thousands=True),
    _test("acidity", _ACIDITY, never_thousands=True),
    _test("ift", _TENSION, never_thousands=True),
    _test("color", (), never_thousands=True),
    *map(_test, ("h2", "ch4", "c2h4", "c2h6")),
    replace(_test("c2h2"), clue=result_clue(WORDS["c2h2_clue"])),
    *map(_test, ("tdcg", "co", "co2", "co_co2")),
    Column("paper", headers("paper"), "text", required=False, clue=WORDS["paper_clue"].pattern),
    Column("hot_spot", headers("hot_spot"), required=False, units=CELSIUS, usual_celsius=160),
)
"""Gases, water and furan come back in ppm, acidity in mg KOH/g and IFT in mN/m."""


@dataclass(frozen=True)
class Furan:
    """2-furaldehyde in ppm; NaN where it was not measured."""

    ppm: NDArray[np.float64]
    is_limit: NDArray[np.bool_]
    """The truth lies below `ppm`, so the DP that follows from it is a lower bound."""
    detection_limit_ppm: float | None
    """What stood in for `ND` and 0; None if there were none."""


@questions_together()
def read_oil_tests(
    path: str | Path,
    options: ReadOptions | None = None,
    *,
    required: Collection[str] = (),
    more: Sequence[Column] = (),
    note_unread: bool = True,
) -> UserTable:
    """Read `COLUMNS` and `more`. Results must be possible.

    `co_co2` is filled in from its two gases, and `texts["unit"]` takes in as much of the site,
    the position and the serial number as tells one transformer from another. A caller that
    lists the unread columns itself turns off `note_unread`.
    """
    table = read_table(path, [*COLUMNS, *more], options)
    for column in COLUMNS:
        if column.laboratory and column.name in table:
            values = table.numbers[column.name]
            table.ask_about(column.name, values < 0, "is negative.")
            table.ask_about(column.name, values > 1e6, "is impossibly large.")
            table.numbers[column.name] = np.where((values < 0) | (values > 1e6), np.nan, values)
    if "co" in table and "co2" in table:
        total = table.numbers["co"] + table.numbers["co2"]
        stated = table.numbers.get("co_co2", total)
        table.numbers["co_co2"] = np.where(np.isnan(total), stated, total)
    options = options or ReadOptions()
    if table.units.get("furan") == "ppb" and "furan" not in table.confirmed:
        # Where two laboratories share a column, only some of its rows may be in ppm.
        is_tiny = (table.numbers["furan"] > 0) & (table.numbers["furan"] < _LEAST_FURAN_PPM)
        write_units = 'Write the unit in each cell that is in ppm, as in "0.4 ppm"'
        remedy = Remedy(f"{write_units}, or confirm ppb with --unit furan=ppb.", f"{write_units}.")
        is_told = "furan" in options.units
        table.ask_about(
            "furan", is_tiny & ~table.below["furan"] & (not is_told), "is too low for ppb.", remedy
        )
    for column in (*COLUMNS, *more):
        if column.laboratory and column.name not in (*table.headers, *options.columns):
            _ask_about_mentions(table, column)
    if table.numbers:
        identify(table, options)
    if absent := absent_columns(table, required):
        raise table.missing(absent)
    unread = [header for header in table.unread() if header[0] != "#"]
    if unread and note_unread:
        table.notes.append(f"Columns that were not read: {quoted(unread[:40])}.")
    return table


def _ask_about_mentions(table: UserTable, column: Column) -> None:
    """Ask about the unread headers that contain the name of a test which has no column."""
    spellings = {
        plain_key(name) for name in (column.name, *column.synonyms) if isinstance(name, str)
    }
    spellings -= {"tan"}  # That is more often the dissipation factor.
    for header in table.unread(None if column.name == "furan" else "number"):
        words = [plain_key(word) for word in words_of(header)]
        phrases = {"".join(words[i:j]) for j in range(len(words) + 1) for i in range(j)}
        if column.name == "furan" and WORDS["mentions_furan"].find(plain_key(header)):
            problem, also = "may be 2-furaldehyde alone", ""
            if not any(find_unit(word, PPM) for word in (*words, *re.findall(r"\w+/\w+", header))):
                problem += ", in a unit that it does not state"
                also = "State its unit with --unit furan=ppm or ppb."
            ask(table.question(header, problem, "furan", also))
        elif phrases & spellings and not WORDS["other_quantity"].find(header):
            ask(table.question(header, f'may hold "{column.name}"', column.name))


def absent_columns(table: UserTable, names: Collection[str]) -> list[str]:
    """Those of `names` that the table lacks, with `co_co2` spelt out as the gases it needs."""
    absent = []
    for name in names:
        if name not in table and name not in table.numbers:
            absent += [g for g in ("co", "co2") if g not in table] if name == "co_co2" else [name]
    return absent


def furan_of(table: UserTable, detection_limit_ppm: float | None = None) -> Furan:
    """Furan, with `ND` and 0 as bounds at the detection limit or else the file's lowest value.

    A cell such as `<0.01` states its own limit. The caller sees to it that the unit is known:
    `"furan" in table.units`.
    """
    if detection_limit_ppm is not None and not 0 < detection_limit_ppm < np.inf:
        raise InputError("The detection limit of furan must be above zero.")
    ppm = table.numbers["furan"]
    # Past DP 0 in one sample is a wreck; in many it is ppb taken for ppm.
    measured = (ppm > 0) & ~table.below["furan"]
    beyond = chendong_dp(np.where(measured, ppm, 1)) <= 0
    if beyond.sum() > 0.2 * measured.sum() and "furan" not in table.confirmed:
        unit = table.units.get("furan", "ppm")
        table.ask_about(
            "furan",
            beyond,
            f"{unit} gives a DP below zero. Is the unit right?",
            unit_remedy("See --unit.", "Furan (ppb)"),
        )
    undetected = ppm == 0
    if not undetected.any():
        return Furan(ppm, table.below["furan"], None)
    if detection_limit_ppm is None and not (ppm > 0).any():
        reason = "needs a detection limit, and no row has a value to stand in."
        remedy = Remedy("Give --detection-limit.", "Write the limit in its place, as in <0.01.")
        table.ask_about("furan", undetected, reason, remedy)
        return Furan(np.where(undetected, np.nan, ppm), undetected, None)
    limit = detection_limit_ppm or float(ppm[ppm > 0].min())
    return Furan(np.where(undetected, limit, ppm), undetected | table.below["furan"], limit)
