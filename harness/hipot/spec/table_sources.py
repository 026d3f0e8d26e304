"""Turns the lines of a printed table into the `columns` and `rows` of a spec's table."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hipot.errors import InputError
from hipot.printed.numbers import parse_printed
from hipot.spec.document import Block, Items, Place, plain
from hipot.spec.table import MAX_HEADER_ROWS, Layout
from hipot.spec.table_grid import FIGURE, Line, figures_in, from_csv, pasted
from hipot.spec.table_headers import (
    Row,
    Wide,
    column_names,
    headings,
    leading_count,
    repeat_down,
    title,
)
from hipot.tables.numbers import MISSING, is_value, proven_marks

_UNIT = re.compile(r"[(\[](?![-\d.,\s]{2,}.$).*[)\]]")
_NOTE = re.compile(r"(?i)(notes?|sources?) ?[:.]|[*\u2020\u2021]+(?![^*]*\*\*$).* |# .* ")


def _is_note(line: Line, width: int) -> bool:
    """A sentence under the table. A line with a number in a row's place is always a row."""
    if not _NOTE.match(" ".join(filter(None, line.cells))):
        return False
    if len(line.cells) == width:
        return width > 1 and not any(map(figures_in, line.cells[1:])) and line.extent < width
    return not any(map(figures_in, line.cells[1:2]))


def _without_notes(lines: list[Line]) -> list[Line]:
    lines = [line for line in lines if line.extent and not line.cells[0].startswith("```")]
    widths = Counter(len(line.cells) for line in lines)
    while lines and _is_note(lines[-1], widths.most_common(1)[0][0]):
        lines.pop()
    return lines


def _holds_units(line: Line) -> bool:
    """Under the header: no figure, and either no row name or nothing but brackets."""
    bracketed = all(_UNIT.fullmatch(cell) for cell in line.cells if cell)
    return not line.figures and (bracketed or line.cells[0].lower() in MISSING)


def _header_rows(table: Block) -> int | None:
    given = plain(table.get("header"))
    if given is None:
        return len(_listed(table, "groups")) + 1 if "groups" in table else None
    if not isinstance(given, int) or not 0 <= given <= MAX_HEADER_ROWS:
        raise InputError(
            f'{table.places["header"]}: "header" is true, false, or a number of rows up to '
            f"{MAX_HEADER_ROWS}."
        )
    return int(given)


def _header_and_body(lines: list[Line], table: Block) -> tuple[list[Line], list[Line]]:
    """Titles are the short lines at the top that hold no figure."""
    extents = Counter(r.extent for r in lines if r.figures) or Counter(r.extent for r in lines)
    usual = max(extents, key=lambda extent: (extents[extent], extent))
    named, count = table.get("columns"), _header_rows(table)
    count = sum(line.heads for line in lines) or None if count is None else count
    usual = min(usual, len(named)) if isinstance(named, list) and "groups" not in table else usual
    usual = usual if count in (None, 1) else min(usual, 2)
    start = next(n for n, line in enumerate(lines) if line.extent >= usual or line.figures)
    if count is None and (figures := lines[start].figures):
        if named is None or all(figure.isdigit() for figure in figures):
            raise InputError(
                f"{lines[start].place}: this line holds numbers, so it may be a header or a row. "
                'Give the table "header: true", or "header: false" and its "columns".'
            )
        count = 0
    end = start + (1 if count is None else count)
    header = lines[start:end]
    body = [line for line in lines[end:] if all(line.cells != above.cells for above in header)]
    return header, body[1:] if header and body and _holds_units(body[0]) else body


def _without_empty_columns(header: list[Line], body: list[Line]) -> tuple[list[Line], list[Line]]:
    filled = {n for line in header + body for n, cell in enumerate(line.cells) if cell}

    def kept(lines: list[Line]) -> list[Line]:
        return [replace(r, cells=[c for n, c in enumerate(r.cells) if n in filled]) for r in lines]

    return kept(header), kept(body)


def _decimal_mark(body: list[Line], semicolons: bool) -> str:
    """The mark that the table's own numbers prove. `1,234` alone is never guessed."""
    places = {figure: line.place for line in reversed(body) for figure in line.figures}
    marked = [f for f in reversed(places) if ("," in f or "." in f) and is_value(f)]
    proven = proven_marks(marked)
    doubts = [figure for figure in marked if semicolons or "," in figure]
    if len(proven) == 1 or not doubts:
        return next(iter(proven), "point")
    doubt = next((figure for figure in doubts if proven_marks([figure]) == {"comma"}), doubts[0])
    cause = "has a decimal comma among decimal points" if proven else "fits either decimal mark"
    raise InputError(
        f'{places[doubt]}: "{doubt}" {cause}. '
        'Correct it, or give the table "decimal: point" or "decimal: comma".'
    )


def _with_point(cell: str, mark: str) -> str:
    """The same printed digits, with a decimal point and no grouping."""
    if mark == "point" and cell.replace(".", "").isdigit():
        return cell
    figures = figures_in(cell)
    if not figures or not all(map(is_value, figures)) or proven_marks(figures) - {mark}:
        return cell
    grouping = re.compile(rf"[{'.' if mark == 'comma' else ','}'\u2019\s]")
    return FIGURE.sub(lambda figure: grouping.sub("", figure[0]).replace(",", "."), cell)


def _cells(body: list[Line], mark: str) -> list[Row]:
    rows = [[_with_point(cell, mark) for cell in line.cells] for line in body]
    numeric = {n for row in rows for n, cell in enumerate(row) if parse_printed(cell)}
    return [
        [None if not c or (n in numeric and c.lower() in MISSING) else c for n, c in enumerate(row)]
        for row in rows
    ]


def _listed(table: Block, key: str) -> list[str]:
    given = table.get(key, [])
    names = given if isinstance(given, list) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f'{table.places[key]}: "{key}" takes a name or a list of names.')
    return names


def _set(table: Block, key: str, items: Iterable[Any], places: Iterable[Place]) -> None:
    table[key] = listed = Items()
    for item, place in zip(items, places, strict=False):
        listed.add(item, place)
    table.places.setdefault(key, listed.places[0] if listed else table.places["rows"])


def _written_rows(table: Block) -> list[Line]:
    rows = table["rows"]
    if not isinstance(rows, Items) or not all(isinstance(row, list) for row in rows):
        raise InputError(f'{table.places["rows"]}: "rows" is a list of lists of cells.')
    return [
        Line(place, ["" if cell is None else str(cell) for cell in row])
        for row, place in zip(rows, rows.places, strict=True)
    ]


def _lines(table: Block, file: Path | None) -> tuple[list[Line], list[Line], str]:
    """The header, the body and its decimal mark."""
    if "rows" in table:
        lines, count = _written_rows(table), _header_rows(table) or 0
        return lines[:count], lines[count:], "point"
    lines, semicolons = from_csv(file) if file else (pasted(table["text"], table.places["text"]), 0)
    lines = _without_notes(lines)
    header, body = _header_and_body(lines, table) if lines else ([], [])
    named = table.get("columns")
    if not isinstance(named, list) or any(len(line.cells) != len(named) for line in body):
        header, body = _without_empty_columns(header, body)
    mark = table.get("decimal") or _decimal_mark(body, bool(semicolons))
    return header, body, "comma" if mark == "comma" else "point"


def _unfold(table: Block, header: list[Line], body: list[Line], rows: list[Row]) -> None:
    groups, key = _listed(table, "groups"), _listed(table, "key")
    if not 0 < len(groups) <= len(header):
        place = table.places.get("groups") or table.places["unstack"]
        raise InputError(f'{place}: "groups" names from 1 to all of the rows of the header.')
    width, place = Counter(map(len, rows)).most_common(1)[0][0], header[-1].place
    for line in body:
        if len(line.cells) != width:
            raise InputError(f"{line.place}: this row has {len(line.cells)} cells, not {width}.")
    over = headings(header, width)
    unstack = next(iter(_listed(table, "unstack")), None)
    leading = _listed(table, "columns")
    if not leading:
        first = over[: leading_count(over, len(groups), len({*key, unstack} - {None}))]
        leading = column_names([heading[-1] or title(heading) for heading in first], place)
        if unknown := [name for name in key if name not in leading]:
            # Over its row labels, a header mostly prints nothing, or the names of its own rows.
            leading[: len(key)] = key if len(unknown) == len(key) else leading[: len(key)]
    if len(leading) >= width:
        raise InputError(
            f'{place}: no column is left for the groups. "columns" names those before.'
        )
    spanning = [name for name in key if name != unstack] if unstack else key[:-1]
    repeat_down(rows, [leading.index(name) for name in spanning if name in leading])
    columns, unfolded, layout = Wide(place, over, leading, groups, unstack).unfold(rows)
    _set(table, "columns", columns, [place] * len(columns))
    _set(table, "rows", unfolded, (body[max(at.values())[0]].place for at in layout.origins))
    if unstack in key:
        table["key"] = [name for name in key if name != unstack]
    table.add("layout", layout, place)


def fill_table(table: Block, file: Path | None) -> None:
    """Set `rows`, and `columns` unless they are given, from `file` or else the table itself."""
    place = next(table.places[source] for source in ("csv", "text", "rows") if source in table)
    header, body, mark = _lines(table, file)
    if not body:
        raise InputError(f"{place}: the table has no row below its header.")
    rows = _cells(body, mark)
    table.places["rows"] = place
    if "groups" in table or "unstack" in table:
        return _unfold(table, header, body, rows)
    titles = header[0].cells if header else []
    if len(header) > 1:
        titles = list(map(title, headings(header, max(map(len, rows)))))
    if header and "columns" not in table:
        _set(
            table, "columns", column_names(titles, header[0].place), [header[0].place] * len(titles)
        )
    columns = _listed(table, "columns")
    repeat_down(rows, [columns.index(n) for n in _listed(table, "key")[:-1] if n in columns])
    _set(table, "rows", rows, (line.place for line in body))
    table.add("layout", Layout(dict(zip(columns, titles, strict=False))), place)
    return None
