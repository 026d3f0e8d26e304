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
    "site": "substation, station, sub, location, plant, umspannwerk, standort, subestacion, poste",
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
_NOT_SAMPLING = re.compile(
    r"install|commission|manuf|mfg|built|energi|service|due|next|print|export"
)


def identify(table: Table, options: ReadOptions) -> None:
    """Make `texts["unit"]` a name that no two transformers share, or ask what tells them apart."""
    if "date" not in table and "date" not in options.columns:
        for header in (shown(h) for h in table.unread("time") if not _NOT_SAMPLING.search(key(h))):
            raise InputError(
                f'{table.source}: column "{header}" holds dates. If they are those of sampling, '
                f'give --column "date={header}"; if not, --column date=none.'
            )
    blank = [""] * len(table)
    parts = {
        name: ["" if cell.lower() in MISSING else cell for cell in table.texts.get(name, blank)]
        for name in _SYNONYMS
    }
    known_by = next(
        (name for name in ("unit", "serial", "position", "site", "id") if any(parts[name])), None
    )
    if known_by:
        first = [
            name or serial
            for name, serial in zip(parts.pop(known_by), parts.get("serial", blank), strict=True)
        ]
        table.texts["unit"] = first
        for name in ("site", "position", "serial"):
            if name in parts and any(parts[name]):
                table.texts["unit"] = _told_apart(table.texts["unit"], parts[name], name == "site")
    if options.columns.get("unit") != "none":
        _refuse_unread_names(table, table.texts.get("unit", blank), known_by in (None, "id"))


def _told_apart(units: list[str], details: list[str], in_front: bool) -> list[str]:
    """Add its detail to each name that comes with several."""
    seen = defaultdict(set)
    for unit, detail in set(zip(units, details, strict=True)):
        seen[unit.casefold()] |= {key(detail)} - {""}
    form = "{1} {0}" if in_front else "{0} ({1})"
    return [
        form.format(unit, detail) if unit and detail and len(seen[unit.casefold()]) > 1 else unit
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
    # A list in sections has each substation's name alone in a row, above its transformers.
    alone = np.isnan([np.full(len(table), np.nan), *table.numbers.values()]).all(axis=0)
    alone &= np.isnat(table.times["date"]) if "date" in table else True
    if alone[0] and "unit" in table:
        first: dict[str, int] = {}
        sections = np.cumsum(alone).tolist()
        again = [
            bool(u) and first.setdefault(u, s) != s for u, s in zip(folded, sections, strict=True)
        ]
        reason = "comes under two headings. Put each heading in a column, such as Substation."
        table.refuse("unit", again, reason)
