"""Structures a table that a spec gives as text, CSV or rows, by what the spec declares of it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hipot.errors import suggestion
from hipot.printed.cells import TableLayout
from hipot.printed.decimal_marks import TextRow, figures_in
from hipot.printed.lines import TextLine
from hipot.printed.numbers import plain_text
from hipot.printed.structure import (
    Heading,
    RepeatedCell,
    column_name,
    declared_spans,
    fill_declared_labels,
    first_repeated,
    unfold,
)
from hipot.spelling import is_missing
from hipot.tables.numbers import is_value, proven_marks
from hipot.word_lists import word_lists

_UNIT = re.compile(r"[(\[](?![-\d.,\s]{2,}.$).*[)\]]")


class TableFault(Exception):
    """A line of a table cannot be read as the spec declares it. The spec adds the file's name."""

    def __init__(self, line: TextLine, cause: str) -> None:
        super().__init__(cause)
        self.number = line.number


@dataclass(frozen=True)
class Declarations:
    """What a spec says of a table's structure. None leaves a thing to be worked out."""

    header_rows: int | None
    columns: list[str] | None
    key: list[str]
    groups: list[str]
    unstack: str | None


@dataclass(frozen=True)
class PastedTable:
    """The named columns and the rows of a table, with the line of the file that gave each row."""

    columns: list[str]
    rows: list[TextRow]
    line_numbers: list[int]
    layout: TableLayout


def _is_note(line: TextLine, width: int) -> bool:
    """Tell a sentence under the table from a row. A number in a row's place always makes a row."""
    if not word_lists("printed")["note"].find(" ".join(filter(None, line.cells))):
        return False
    if len(line.cells) == width:
        return width > 1 and not any(map(figures_in, line.cells[1:])) and line.extent < width
    return not any(map(figures_in, line.cells[1:2]))


def _without_notes(lines: list[TextLine]) -> list[TextLine]:
    lines = [line for line in lines if line.extent and not line.cells[0].startswith("```")]
    widths = Counter(len(line.cells) for line in lines)
    while lines and _is_note(lines[-1], widths.most_common(1)[0][0]):
        lines.pop()
    return lines


def _holds_units(line: TextLine) -> bool:
    """Recognise a line of units: it has no figure, and either no row name or only brackets."""
    bracketed = all(_UNIT.fullmatch(cell) for cell in line.cells if cell)
    return not line.figures and (bracketed or is_missing(line.cells[0]))


def _header_range(lines: Sequence[TextLine], declared: Declarations) -> range:
    """Find the header, under any titles, which are short lines at the top that hold no figure."""
    extents = Counter(r.extent for r in lines if r.figures) or Counter(r.extent for r in lines)
    usual = max(extents, key=lambda extent: (extents[extent], extent))
    count = declared.header_rows
    if count is None:
        count = sum(line.heads for line in lines) or None
    if declared.columns is not None and not declared.groups:
        usual = min(usual, len(declared.columns))
    if count not in (None, 1):
        usual = min(usual, 2)
    start = next(n for n, line in enumerate(lines) if line.extent >= usual or line.figures)
    if count is None and (figures := lines[start].figures):
        if declared.columns is None or all(figure.isdigit() for figure in figures):
            raise TableFault(
                lines[start],
                "this line holds numbers, so it may be a header or a row. "
                'Give the table "header: true", or "header: false" and its "columns".',
            )
        count = 0
    return range(start, start + (1 if count is None else count))


def header_and_body(
    lines: list[TextLine], declared: Declarations
) -> tuple[list[TextLine], list[TextLine]]:
    """Part a table's lines, dropping titles, notes, units, repeated headers and empty columns."""
    if not (lines := _without_notes(lines)):
        return [], []
    span = _header_range(lines, declared)
    header = lines[span.start : span.stop]
    body = [line for line in lines[span.stop :] if all(line.cells != top.cells for top in header)]
    if header and body and _holds_units(body[0]):
        del body[0]
    if declared.columns is not None and all(len(r.cells) == len(declared.columns) for r in body):
        return header, body
    filled = {n for line in header + body for n, cell in enumerate(line.cells) if cell}

    def narrowed(line: TextLine) -> TextLine:
        return replace(line, cells=[cell for n, cell in enumerate(line.cells) if n in filled])

    return list(map(narrowed, header)), list(map(narrowed, body))


def proven_decimal_mark(body: Sequence[TextLine], semicolons: bool) -> str:
    """Return the mark that the table's own numbers prove. `1,234` alone is never guessed."""
    first_lines = {figure: line for line in reversed(body) for figure in line.figures}
    marked = [f for f in reversed(first_lines) if ("," in f or "." in f) and is_value(f)]
    proven = proven_marks(marked)
    doubts = [figure for figure in marked if semicolons or "," in figure]
    if len(proven) == 1 or not doubts:
        return next(iter(proven), "point")
    doubt = next((figure for figure in doubts if proven_marks([figure]) == {"comma"}), doubts[0])
    cause = "has a decimal comma among decimal points" if proven else "fits either decimal mark"
    raise TableFault(
        first_lines[doubt],
        f'"{doubt}" {cause}. Correct it, or give the table "decimal: point" or "decimal: comma".',
    )


def _title(heading: Heading) -> str:
    return " ".join(dict.fromkeys(filter(None, heading)))


def _column_names(titles: Sequence[str], line: TextLine) -> list[str]:
    names = [column_name(text, f"column{number}") for number, text in enumerate(titles, 1)]
    if (repeated := first_repeated(names)) is not None:
        raise TableFault(
            line,
            f'two headers give the name "{names[repeated]}". Name every column in the '
            'table\'s "columns", or give a header of two rows "header: 2".',
        )
    return names


def _headings(header: Sequence[TextLine], width: int) -> list[Heading]:
    for line in header:
        if line.extent > width:
            raise TableFault(line, f"{line.extent} headings stand over {width} columns.")
    *upper, lowest = ([plain_text(cell) for cell in line.cells[:width]] for line in header)
    padding = [""] * (width - len(lowest))
    rows = [padding + lowest if all(lowest) else lowest + padding]
    for line, cells in reversed(list(zip(header, upper, strict=False))):
        if (spread := declared_spans(cells, rows[0])) is None:
            raise TableFault(
                line,
                f"these {len(cells)} headings do not show which of {width} columns they span. "
                "Put a | or a tab between cells, and leave those blank that continue a heading.",
            )
        rows.insert(0, spread)
    return list(zip(*rows, strict=True))


def flat_table(
    header: Sequence[TextLine],
    body: Sequence[TextLine],
    rows: list[TextRow],
    declared: Declarations,
) -> PastedTable:
    """Name the columns of a table that has no groups. `rows` are the cells of its `body`."""
    titles = header[0].cells if header else []
    if len(header) > 1:
        titles = list(map(_title, _headings(header, max(map(len, rows)))))
    columns = declared.columns
    if columns is None:
        columns = _column_names(titles, header[0]) if header else []
    fill_declared_labels(rows, [columns.index(n) for n in declared.key[:-1] if n in columns])
    layout = TableLayout(dict(zip(columns, titles, strict=False)))
    return PastedTable(columns, rows, [line.number for line in body], layout)


def _leading_names(
    headings: Sequence[Heading], declared: Declarations, line: TextLine
) -> list[str]:
    """Name the columns before the groups: the key, and any before a heading that repeats."""
    key, depth = declared.key, len(declared.groups)
    first = first_repeated([heading[-1] for heading in headings]) if len(headings[0]) > 1 else None
    if first is not None and depth < len(headings[0]):
        tops = [heading[:depth] for heading in headings]
        first = tops.index(tops[first]) if any(tops[first]) else first
    count = max(len({*key, declared.unstack} - {None}), 1, first or 0)
    names = _column_names([heading[-1] or _title(heading) for heading in headings[:count]], line)
    if not any(name in names for name in key):
        # Over its row labels, a header mostly prints nothing, or the names of its own rows.
        names[: len(key)] = key
    return names


def long_table(
    header: Sequence[TextLine],
    body: Sequence[TextLine],
    rows: list[TextRow],
    declared: Declarations,
    most_cells: int,
) -> PastedTable:
    """Give a table one row for each printed row and group. `rows` are the cells of its `body`."""
    key, unstack, depth = declared.key, declared.unstack, len(declared.groups)
    width, lowest = Counter(map(len, rows)).most_common(1)[0][0], header[-1]
    for line in body:
        if len(line.cells) != width:
            raise TableFault(line, f"this row has {len(line.cells)} cells, not {width}.")
    headings = _headings(header, width)
    leading = declared.columns or _leading_names(headings, declared, lowest)
    if len(leading) >= width:
        raise TableFault(lowest, 'no column is left for the groups. "columns" names those before.')
    if unstack and unstack not in leading:
        hint = suggestion(unstack, leading)
        raise TableFault(lowest, f'no leading column "{unstack}" to unstack.{hint}')
    spanning = [name for name in key if name != unstack] if unstack else key[:-1]
    fill_declared_labels(rows, [leading.index(name) for name in spanning if name in leading])
    labels = {name: column for column, name in enumerate(leading) if name != unstack}
    titles = {name: _title(headings[column]) for name, column in labels.items()}

    def title_at(row: int, column: int) -> str:
        holds = _title(headings[column][depth:]) or "value"
        stacked = unstack and plain_text(rows[row][leading.index(unstack)] or "")
        return f"{stacked} {holds}".removesuffix(" value") if stacked else holds

    def name_at(row: int, column: int) -> str:
        name = column_name(title := title_at(row, column), f"column{column + 1}")
        if name in labels or name in declared.groups:
            raise RepeatedCell((row, column))
        titles[name] = title
        return name

    lines = [tuple(row[n] for n in labels.values()) for row in rows]
    groups = {column: [headings[column][:depth]] for column in range(len(leading), width)}
    try:
        long_rows = unfold(lines if unstack else range(len(rows)), groups, name_at)
    except RepeatedCell as repeat:
        row, column = repeat.position
        raise TableFault(
            lowest,
            f'"{_title(headings[column][:depth])}" has "{title_at(row, column)}" twice in row '
            f'{row + 1}. Correct the header, or name the leading columns in "columns".',
        ) from None
    if len(long_rows) * (len(titles) + depth) > most_cells:
        raise TableFault(lowest, f"past the limit of {most_cells:,} cells.")
    measures = [name for name in titles if name not in labels]
    unfolded, origins = [], []
    for long in long_rows:
        origins.append({name: (long.first_row, n) for name, n in labels.items()} | long.origins)
        cells = {name: rows[row][column] for name, (row, column) in origins[-1].items()}
        unfolded.append([*map(cells.get, labels), *long.group, *map(cells.get, measures)])
    return PastedTable(
        [*labels, *declared.groups, *measures],
        unfolded,
        [body[max(positions.values())[0]].number for positions in origins],
        TableLayout(titles, origins, [long.line for long in long_rows]),
    )
