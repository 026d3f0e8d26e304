"""Which samples of a table of oil tests are of one transformer, and when they were drawn."""

import re
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hipot.errors import Remedy, ask
from hipot.spelling import is_missing
from hipot.tables.body import shown
from hipot.tables.columns import WORDS, Column, ReadOptions, headers
from hipot.tables.numbers import distinct, key, latest_marked, matching
from hipot.tables.reader import Table

IDENTITY_COLUMNS = tuple(
    Column(name, headers(name), "text", required=False, several=True)
    for name in ("unit", "serial", "site", "position", "id")
)

_SHORTEST_MOVE, _RETEST = np.timedelta64(180, "D"), np.timedelta64(60, "D")
_CODE = re.compile(r"0*[1-9]\d{0,17}")
_YEAR = re.compile(r"(19[5-9]|20[0-4])\d([01]\d[0-3]\d)?")


def identify(table: Table, options: ReadOptions) -> None:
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
            f'each site has one, give --column "unit={shown(table.headers["site"])}".'
        )
    if options.columns.get("unit") != "none":
        _refuse_unread_names(table, table.texts.get("unit", blank), known_by in (None, "id"))
        _refuse_unread_details(table, table.texts.get("unit", blank))
        _refuse_sections(table)


def _filled_down(table: Table, name: str, cells: list[str], sites: list[str]) -> list[str]:
    """A list may give a name once, above blanks or ditto marks, as merged cells do in CSV."""
    follows = matching(cells, WORDS["ditto"].find)
    stated = [(site, cell) for site, cell in zip(sites, cells, strict=True) if cell]
    tested = _has_results(table)
    gaps = np.array([not cell for cell in cells]) & tested
    if cells[0] and gaps.any() and len(set(stated)) == len(stated):
        if name == "site" or ("date" in table and gaps.sum() >= max(2, len(cells) / 3)):
            follows |= gaps
        elif "date" in table:
            leave = f'--where "{shown(table.headers[name])}!="'
            remedy = Remedy(f"Name it, or leave it out: {leave}.", "Name it, or delete the row.")
            table.ask_about(name, gaps, "names no transformer.", remedy)
    if not follows.any():
        return cells
    table.notes.append(f"Rows given the {name} of the row above: {follows.sum():,}.")
    return [cells[row] for row in latest_marked(~follows)]


def _followed_by_serial(table: Table, units: list[str], serials: list[str]) -> list[str]:
    """A transformer that was moved or renamed keeps its history, under its latest name."""
    if "date" not in table or not any(serials):
        return units
    dates = table.times["date"]
    held: dict[str, list[tuple[str, np.datetime64]]] = defaultdict(list)
    for row in np.argsort(dates, kind="stable").tolist():
        held[serials[row]].append((units[row], dates[row]))
    latest = {serial: stays[-1][0] for serial, stays in held.items() if _was_moved(serial, stays)}
    if latest:
        moved = "; ".join(shown(f"{serial} is now {name}") for serial, name in latest.items())
        table.notes.append(f"By its serial number, {moved}. If not, give --column serial=none.")
    return [latest.get(serial, unit) for unit, serial in zip(units, serials, strict=True)]


def _was_moved(serial: str, stays: list[tuple[str, np.datetime64]]) -> bool:
    """Not if it goes back and forth, or has two names within months: then the number is shared."""
    gaps = [end - start for (a, start), (b, end) in pairwise(stays) if a.casefold() != b.casefold()]
    is_real = re.search("[1-9]", serial) and "E+" not in serial.upper()
    once_each = len(gaps) + 1 == len({name.casefold() for name, _ in stays})
    return bool(gaps and is_real and once_each and all(gap > _SHORTEST_MOVE for gap in gaps))


def _note_near_names(table: Table) -> None:
    spelt: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for unit in dict.fromkeys(table.texts["unit"]):
        spelt[tuple(re.findall(r"[^\W\d_]+|[1-9]\d*", unit.casefold()))][unit.casefold()] = unit
    if near := [" and ".join(map(shown, x.values())) for k, x in spelt.items() if k and len(x) > 1]:
        table.notes.append(f"Taken for different transformers: {'; '.join(near[:10])}.")


def _refuse_unread_dates(table: Table) -> None:
    numbers = table.unread("number").items() if len(table) > 1 else ()
    years = [header for header, index in numbers if all(map(_YEAR.fullmatch, table.cells(index)))]
    for header in [*table.unread("time"), *years]:
        if not WORDS["not_sampling_date"].find(key(header)):
            ask(table.question(header, "may hold the dates of sampling", "date"))


def _told_apart(units: list[str], details: list[str], form: str) -> list[str]:
    """Add its detail, in one spelling, to each name that comes with several."""
    seen: dict[str, dict[str, str]] = defaultdict(dict)
    for unit, detail in dict.fromkeys(zip(units, details, strict=True)):
        if unit and key(detail):
            seen[unit.casefold()].setdefault(key(detail), detail)
    if all(len(spelt) == 1 for spelt in seen.values()):
        return units
    return [
        form.format(unit, spelt[key(detail)])
        if len(spelt := seen[unit.casefold()]) > 1 and key(detail)
        else unit
        for unit, detail in zip(units, details, strict=True)
    ]


def _refuse_unread_names(table: Table, units: list[str], nameless: bool) -> None:
    for header, index in table.unread("text").items():
        cells = np.strings.lower(table.cells(index)).tolist()
        if WORDS["of_a_sample"].find(key(header)) or cells.count("") > len(cells) / 2:
            continue
        split = _split_by(units, cells)
        if nameless and ("" in split or 1 < len(set(cells)) < len(cells)):
            ask(table.question(header, "may name the transformers", "unit"))
        else:
            _refuse_split(table, header, split)


def _refuse_unread_details(table: Table, units: list[str]) -> None:
    """Numbers and dates tell transformers apart too: a plant's code, a rating, a year of make."""
    if not (repeats := len(units) - len({unit.casefold() for unit in units})):
        return
    unread = table.unread("number") | table.unread("time")
    details = {header: table.cells(index).tolist() for header, index in unread.items()}
    if "id" in table and table.texts["id"][:2] != ["1", "2"]:
        details[table.headers["id"]] = table.texts["id"]
    for header, cells in details.items():
        title, values = key(header), set(cells) - {""}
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


def _is_history(table: Table, units: list[str]) -> bool:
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


def _refuse_split(table: Table, header: str, split: dict[str, int]) -> None:
    if first := min(filter(None, split), default=None):
        unit = next(unit for unit in table.texts["unit"] if unit.casefold() == first)
        problem = f'differs between samples of "{shown(unit)}", and may tell transformers apart'
        ask(table.question(header, problem, "position" if "site" in table else "site"))


def _has_results(table: Table) -> NDArray[np.bool_]:
    return ~np.asarray(np.logical_and.reduce([np.isnan(x) for x in table.numbers.values()]))


def _refuse_sections(table: Table) -> None:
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
