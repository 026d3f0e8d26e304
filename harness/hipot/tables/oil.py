"""Reads a laboratory's table of oil tests, and works out which samples are of one transformer.

`read_oil_tests` reads the usual tests, `COLUMNS`, and `furan_of` turns furan that was not detected
into a bound. Here a *unit* is a transformer's name, as utilities use the word.

Two transformers that are taken for one would mix their histories, and two sites may each have a
"T1". So a name takes in the site, position or serial number where those tell them apart, and any
unread column that might do so is asked about.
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
from hipot.tables.values import (
    cells_where,
    codes_of_nines,
    distinct,
    find_unit,
    latest_marked,
    plain_key,
)
from oilpaper.ageing import chendong_dp

IDENTITY_COLUMNS = tuple(
    Column(name, headers(name), "text", required=False, several=True)
    for name in ("unit", "serial", "site", "position", "id")
)

_SHORTEST_MOVE, _RETEST = np.timedelta64(180, "D"), np.timedelta64(60, "D")
_CODE = re.compile(r"0*[1-9]\d{0,17}")
_YEAR = re.compile(r"(19[5-9]|20[0-4])\d([01]\d[0-3]\d)?")


def _name_transformers(table: UserTable, options: ReadOptions) -> None:
    """Give each sample a transformer name that no other transformer has, in `texts["unit"]`.

    Ask about any unread column that may hold the names or dates, or may tell transformers apart.
    """
    if "date" not in table and "date" not in options.columns:
        _ask_about_unread_dates(table)
    blank = [""] * len(table)
    parts = {
        name: ["" if is_missing(cell) else cell for cell in table.texts.get(name, blank)]
        for name in (column.name for column in IDENTITY_COLUMNS)
    }
    if parts["serial"][:3] == ["1", "2", "3"] and any(parts["unit"]):
        parts["serial"] = blank  # S/N also stands for the number of a row.
    for name in (name for name in ("site", "unit") if name in table):
        parts[name] = _with_names_filled_down(table, name, parts[name], parts["site"])
    known_by = next((n for n in ("unit", "serial", "position", "id") if any(parts[n])), None)
    if known_by:
        units = [
            name or serial for name, serial in zip(parts[known_by], parts["serial"], strict=True)
        ]
        for name in ("site", "position", "serial"):
            units = _told_apart(units, parts[name], "{1} {0}" if name == "site" else "{0} ({1})")
        table.texts["unit"] = _under_latest_names(table, units, parts["serial"])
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
        _ask_about_unread_names(table, table.texts.get("unit", blank), known_by in (None, "id"))
        _ask_about_unread_details(table, table.texts.get("unit", blank))
        _ask_about_sections(table)


def _with_names_filled_down(
    table: UserTable, name: str, cells: list[str], sites: list[str]
) -> list[str]:
    """Return a column of names with ditto marks, and blanks below a name given once, filled in.

    Merged cells leave such blanks in CSV. A few stray blanks among dated samples are asked about.
    """
    repeats_above = cells_where(cells, WORDS["ditto"].find)
    stated = [(site, cell) for site, cell in zip(sites, cells, strict=True) if cell]
    tested = _has_results(table)
    gaps = np.array([not cell for cell in cells]) & tested
    if cells[0] and gaps.any() and len(set(stated)) == len(stated):
        if name == "site" or ("date" in table and gaps.sum() >= max(2, len(cells) / 3)):
            repeats_above |= gaps
        elif "date" in table:
            leave = f'--where "{printable(table.headers[name])}!="'
            remedy = Remedy(f"Name it, or leave it out: {leave}.", "Name it, or delete the row.")
            table.ask_about(name, gaps, "names no transformer.", remedy)
    if not repeats_above.any():
        return cells
    table.notes.append(f"Rows given the {name} of the row above: {repeats_above.sum():,}.")
    return [cells[row] for row in latest_marked(~repeats_above)]


def _under_latest_names(table: UserTable, units: list[str], serials: list[str]) -> list[str]:
    """Return the names, with a moved or renamed transformer under its latest name throughout.

    Its serial number shows that it is the same one, and so it keeps its history.
    """
    if "date" not in table or not any(serials):
        return units
    dates = table.times["date"]
    samples_by_serial: dict[str, list[tuple[str, np.datetime64]]] = defaultdict(list)
    for row in np.argsort(dates, kind="stable").tolist():
        samples_by_serial[serials[row]].append((units[row], dates[row]))
    latest = {
        serial: samples[-1][0]
        for serial, samples in samples_by_serial.items()
        if _was_moved(serial, samples)
    }
    if latest:
        moved = "; ".join(printable(f"{serial} is now {name}") for serial, name in latest.items())
        table.notes.append(f"By its serial number, {moved}. If not, give --column serial=none.")
    return [latest.get(serial, unit) for unit, serial in zip(units, serials, strict=True)]


def _was_moved(serial: str, samples: list[tuple[str, np.datetime64]]) -> bool:
    """Return whether one serial number under several names is one transformer that was moved.

    `samples` holds its names and dates, in order. If it returns to an earlier name, or has two
    within half a year, several transformers share the number.
    """
    gaps = [
        end - start
        for (before, start), (after, end) in pairwise(samples)
        if before.casefold() != after.casefold()
    ]
    is_real = re.search("[1-9]", serial) and "E+" not in serial.upper()
    once_each = len(gaps) + 1 == len({name.casefold() for name, _ in samples})
    return bool(gaps and is_real and once_each and all(gap > _SHORTEST_MOVE for gap in gaps))


def _note_near_names(table: UserTable) -> None:
    """Add a note on names such as `T1` and `T-01`, which count as different transformers."""
    spellings: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for unit in dict.fromkeys(table.texts["unit"]):
        if words := tuple(re.findall(r"[^\W\d_]+|[1-9]\d*", unit.casefold())):
            spellings[words][unit.casefold()] = unit
    similar = (names.values() for names in spellings.values() if len(names) > 1)
    if listed := [" and ".join(map(printable, names)) for names in similar]:
        table.notes.append(f"Taken for different transformers: {'; '.join(listed[:10])}.")


def _ask_about_unread_dates(table: UserTable) -> None:
    """Ask whether an unread column of dates or years gives the dates of sampling."""
    numbers = table.unread("number").items() if len(table) > 1 else ()
    years = [header for header, index in numbers if all(map(_YEAR.fullmatch, table.cells(index)))]
    for header in [*table.unread("time"), *years]:
        if not WORDS["not_sampling_date"].find(plain_key(header)):
            ask(table.question(header, "may hold the dates of sampling", "date"))


def _told_apart(units: list[str], details: list[str], form: str) -> list[str]:
    """Return the names, adding a detail such as the site to each name that comes with several.

    `form` joins the name and the detail, so that "T1" may become "Dock T1" and "Moor T1".
    """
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


def _ask_about_unread_names(table: UserTable, units: list[str], nameless: bool) -> None:
    """Ask about each unread column of text that may name transformers, or tell namesakes apart.

    `nameless` says that the table has no sure column of names.
    """
    for header, index in table.unread("text").items():
        cells = np.strings.lower(table.cells(index)).tolist()
        if WORDS["of_a_sample"].find(plain_key(header)) or cells.count("") > len(cells) / 2:
            continue
        split = _split_by(units, cells)
        if nameless and ("" in split or 1 < len(set(cells)) < len(cells)):
            ask(table.question(header, "may name the transformers", "unit"))
        else:
            _ask_about_split(table, header, split)


def _ask_about_unread_details(table: UserTable, units: list[str]) -> None:
    """Ask about unread numbers or dates that differ between samples of one transformer's name.

    A plant's code, a rating or a year of make may show that they are of different transformers.
    """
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
            _ask_about_split(table, header, split)


def _is_history(table: UserTable, units: list[str]) -> bool:
    """Return whether samples of one name mostly lie over 60 days apart, as one transformer's do."""
    if "date" not in table:
        return False
    groups = distinct([unit.casefold() for unit in units])[0]
    order = np.lexsort([table.times["date"], groups])
    gaps = np.diff(table.times["date"][order])[np.diff(groups[order]) == 0]
    return bool(np.mean(gaps > _RETEST) > 0.5)


def _split_by(units: list[str], cells: list[str]) -> dict[str, int]:
    """Return the names whose samples differ in another column, each with its count of values."""
    pairs = {(unit.casefold(), cell) for unit, cell in zip(units, cells, strict=True) if cell}
    return {unit: n for unit, n in Counter(unit for unit, _ in pairs).items() if n > 1}


def _ask_about_split(table: UserTable, header: str, split: dict[str, int]) -> None:
    """Ask whether a column tells transformers apart, if it differs within any name in `split`."""
    if first := min(filter(None, split), default=None):
        unit = next(unit for unit in table.texts["unit"] if unit.casefold() == first)
        problem = f'differs between samples of "{printable(unit)}", and may tell transformers apart'
        ask(table.question(header, problem, "position" if "site" in table else "site"))


def _has_results(table: UserTable) -> NDArray[np.bool_]:
    """Return a mask of the rows that have a number in any of the columns that were read."""
    return ~np.asarray(np.logical_and.reduce([np.isnan(x) for x in table.numbers.values()]))


def _ask_about_sections(table: UserTable) -> None:
    """Ask about a transformer's name that comes under two section headings, such as substations.

    Such a heading stands alone in a row, above its transformers.
    """
    alone = ~_has_results(table)
    alone &= np.isnat(table.times["date"]) if "date" in table else True
    # The first heading may stand above the header. Then later ones follow an empty row or precede
    # the header's repeat, neither of which is in the table.
    apart = np.diff(table.rows) > 1
    if (alone[0] or (alone[1:-1] & (apart[1:] | apart[:-1])).any()) and "unit" in table:
        folded = [unit.casefold() for unit in table.texts["unit"]]
        first: dict[str, int] = {}
        sections = np.cumsum(alone).tolist()
        is_in_later_section = [
            bool(unit) and first.setdefault(unit, section) != section
            for unit, section in zip(folded, sections, strict=True)
        ]
        reason = "comes under two headings. Put each heading in a column, such as Substation."
        table.ask_about("unit", is_in_later_section, reason)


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


def _test_column(
    name: str, units: tuple[Unit, ...] = PPM, *, never_thousands: bool = False
) -> Column:
    """Declare the optional column of one laboratory test, whose cells may be limits like `<5`."""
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
        _test_column("furan", never_thousands=True),
        clue=result_clue(WORDS["furan_clue"]),
        likely_unit=likely_furan_unit,
    ),
    _test_column("water"),
    _test_column("breakdown", (Unit("kV", ("kV/2.5mm",)),), never_thousands=True),
    _test_column("acidity", _ACIDITY, never_thousands=True),
    _test_column("ift", _TENSION, never_thousands=True),
    _test_column("color", (), never_thousands=True),
    *map(_test_column, ("h2", "ch4", "c2h4", "c2h6")),
    replace(_test_column("c2h2"), clue=result_clue(WORDS["c2h2_clue"])),
    *map(_test_column, ("tdcg", "co", "co2", "co_co2")),
    Column("paper", headers("paper"), "text", required=False, clue=WORDS["paper_clue"].pattern),
    Column("hot_spot", headers("hot_spot"), required=False, units=CELSIUS, usual_celsius=160),
)
"""Gases, water and furan come back in ppm, acidity in mg KOH/g and IFT in mN/m."""


@dataclass(frozen=True)
class Furan:
    """Each sample's 2-furaldehyde in ppm, with NaN where it was not measured."""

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
    """Read a table of oil tests, with a row for each sample, and ask about impossible results.

    The columns are `COLUMNS` and `more`, and the lack of one named in `required` is an error.
    `co_co2` is filled in from its two gases, and `texts["unit"]` takes in as much of the site, the
    position and the serial number as tells one transformer from another. A caller that lists the
    unread columns itself turns off `note_unread`.
    """
    table = read_table(path, [*COLUMNS, *more], options)
    for column in (*COLUMNS, *more):
        if column.laboratory and column.name in table:
            _ask_about_false_results(table, column)
    if "co" in table and "co2" in table:
        total = table.numbers["co"] + table.numbers["co2"]
        stated = table.numbers.get("co_co2", total)
        table.numbers["co_co2"] = np.where(np.isnan(total), stated, total)
    options = options or ReadOptions()
    is_unit_settled = "furan" in table.confirmed or "furan" in options.units
    if table.units.get("furan") == "ppb" and not is_unit_settled:
        _ask_about_ppm_among_ppb(table)
    for column in (*COLUMNS, *more):
        if column.laboratory and column.name not in (*table.headers, *options.columns):
            _ask_about_mentions(table, column)
    if table.numbers:
        _name_transformers(table, options)
    if absent := absent_columns(table, required):
        raise table.missing(absent)
    unread = [header for header in table.unread() if header[0] != "#"]
    if unread and note_unread:
        table.notes.append(f"Columns that were not read: {quoted(unread[:40])}.")
    return table


def _ask_about_false_results(table: UserTable, column: Column) -> None:
    """Ask about a test's results that are impossible or look like error codes, and blank them."""
    name = column.name
    values = table.numbers[name]
    table.ask_about(name, values < 0, "is negative. If there was no result, empty the cell.")
    table.ask_about(name, values > 1e6, "is impossibly large.")
    values = np.where((values < 0) | (values > 1e6), np.nan, values)
    unit = find_unit(table.units.get(name, ""), column.units) or Unit("")
    is_code = codes_of_nines(values * unit.per_base) & ~(table.above[name] | table.below[name])
    table.ask_about(
        name,
        is_code,
        'may be a code for "no result". If so, empty the cell; if not, round it up or put > '
        "before it.",
    )
    table.numbers[name] = np.where(is_code, np.nan, values)


def _ask_about_ppm_among_ppb(table: UserTable) -> None:
    """Ask about furan that is too low for ppb, as when two laboratories share a column."""
    ppm = table.numbers["furan"]
    is_tiny = (ppm > 0) & (ppm < _LEAST_FURAN_PPM) & ~table.below["furan"]
    write_units = 'Write the unit in each cell that is in ppm, as in "0.4 ppm"'
    remedy = Remedy(f"{write_units}, or confirm ppb with --unit furan=ppb.", f"{write_units}.")
    table.ask_about("furan", is_tiny, "is too low for ppb.", remedy)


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
    """Return those of the named tests that the table lacks, with `co_co2` as its missing gases."""
    absent = []
    for name in names:
        if name not in table and name not in table.numbers:
            absent += (
                [gas for gas in ("co", "co2") if gas not in table] if name == "co_co2" else [name]
            )
    return absent


def furan_of(table: UserTable, detection_limit_ppm: float | None = None) -> Furan:
    """Return each sample's furan in ppm, with `ND` and 0 replaced by a limit that it lies below.

    That is the detection limit, or else the file's lowest value. A cell such as `<0.01` states its
    own. The caller sees to it that the unit is known: `"furan" in table.units`.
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
