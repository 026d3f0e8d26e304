"""Which samples of a table of oil tests are of one transformer, and when they were drawn."""

import re
from collections import Counter, defaultdict

import numpy as np

from hipot.errors import InputError
from hipot.tables.body import shown
from hipot.tables.columns import Column, ReadOptions, names
from hipot.tables.numbers import MISSING, key
from hipot.tables.reader import Table

_SYNONYMS = {
    "unit": "unit id, transformer, transformer id, transformer name, unit name, xfmr, trafo, "
    "transformador, transformateur, asset, equipment, equip, apparatus, unit, tx, designation, "
    "tag, name",
    "serial": "serial number, s/n, sn, ser, seriennummer",
    "site": "substation, station, substn, sub, location, plant, umspannwerk, standort, "
    "subestacion, poste, district, region",
    "position": "unit, bay, bank, feeder",
    "id": "no, nr",
}
COLUMNS = tuple(
    Column(n, names(text), "text", False, several=True) for n, text in _SYNONYMS.items()
)

_OF_A_SAMPLE = re.compile(
    r"comment|remark|note|lab|by$|sampl|techn|analyst|operator|status|diagnos|condition|report|job"
    r"|order|reason|method|result|weather|action|recommend|appear|visual|rating|flag|bemerk|^no$"
)
_YEAR = re.compile(r"(19[5-9]|20[0-4])\d([01]\d[0-3]\d)?")
_NOT_SAMPLING = re.compile(
    r"install|commission|manuf|mfg|built|energi|service|due|next|print|export"
)


def identify(table: Table, options: ReadOptions) -> None:
    """Make `texts["unit"]` a name that no two transformers share, or ask what tells them apart."""
    if "date" not in table and "date" not in options.columns:
        _refuse_unread_dates(table)
    blank = [""] * len(table)
    parts = {
        name: ["" if cell.lower() in MISSING else cell for cell in table.texts.get(name, blank)]
        for name in _SYNONYMS
    }
    known_by = next((n for n in ("unit", "serial", "position", "id") if any(parts[n])), None)
    if known_by:
        units = [
            name or serial for name, serial in zip(parts[known_by], parts["serial"], strict=True)
        ]
        for name in ("site", "position", "serial"):
            units = _told_apart(units, parts[name], "{1} {0}" if name == "site" else "{0} ({1})")
        table.texts["unit"] = units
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
        _refuse_sections(table)


def _refuse_unread_dates(table: Table) -> None:
    numbers = table.unread("number").items() if len(table) > 1 else ()
    years = [header for header, index in numbers if all(map(_YEAR.fullmatch, table.cells(index)))]
    for header in map(shown, [*table.unread("time"), *years]):
        if not _NOT_SAMPLING.search(key(header)):
            raise InputError(
                f'{table.source}: column "{header}" holds dates. If they are those of sampling, '
                f'give --column "date={header}"; if not, --column date=none.'
            )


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
    folded = [unit.casefold() for unit in units]
    for header, index in table.unread("text").items():
        cells, header = np.strings.lower(table.cells(index)).tolist(), shown(header)
        if _OF_A_SAMPLE.search(key(header)) or cells.count("") > len(cells) / 2:
            continue
        pairs = {(unit, cell) for unit, cell in zip(folded, cells, strict=True) if cell}
        split = [unit for unit, count in Counter(unit for unit, _ in pairs).items() if count > 1]
        if nameless and ("" in split or 1 < len(set(cells)) < len(cells)):
            problem, name = "may name the transformers", "unit"
        elif split := sorted(filter(None, split)):
            problem = f'differs between samples of "{shown(units[folded.index(split[0])])}"'
            name = "position" if "site" in table else "site"
        else:
            continue
        raise InputError(
            f'{table.source}: column "{header}" {problem}. If it tells transformers apart, give '
            f'--column "{name}={header}"; if not, --ignore "{header}".'
        )


def _refuse_sections(table: Table) -> None:
    """A list in sections has each substation's name alone in a row, above its transformers."""
    alone = np.logical_and.reduce([np.isnan(values) for values in table.numbers.values()])
    alone &= np.isnat(table.times["date"]) if "date" in table else True
    if alone[0] and "unit" in table:
        folded = [unit.casefold() for unit in table.texts["unit"]]
        first: dict[str, int] = {}
        sections = np.cumsum(alone).tolist()
        again = [
            bool(u) and first.setdefault(u, s) != s for u, s in zip(folded, sections, strict=True)
        ]
        reason = "comes under two headings. Put each heading in a column, such as Substation."
        table.refuse("unit", again, reason)
