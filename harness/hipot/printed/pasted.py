"""Reads a table that a spec gives as pasted text, CSV or rows, by what the spec declares of it.

There are four steps:

- `pasted_lines` cuts plain text, LaTeX or HTML into lines of cells.
- `header_and_body` parts the header from the rows, and drops titles and notes.
- `with_decimal_points` respells the numbers with a decimal point, keeping every printed digit.
- `flat_table` names the columns, or `long_table` unfolds groups of columns into rows.

A *figure* here is a run of digits with its decimal mark and grouping, such as `1.234,5`.
"""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hipot.errors import InputError, suggestion
from hipot.printed.cells import Grid, PrintedCell, TableLayout
from hipot.printed.numbers import MAX_LENGTH, parse_printed, plain_text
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
from hipot.tables.values import is_value, proven_marks
from hipot.word_lists import word_lists

TextRow = list[str | None]
"""A row as a spec holds it, with None for a blank."""

_FIGURE = re.compile(r"(?:(?<![\d.,])[.,])?\d+(?:[.,'\u2019]\d+|\s\d{3}(?!\d))*")
"""Digits, with a decimal mark and grouping of either convention."""


def _figures_in(cell: str) -> list[str]:
    """List the runs of digits in a cell that prints a number, with either decimal mark.

    A cell of words gives none, even if it holds digits.
    """
    figures = _FIGURE.findall(cell) if len(cell) <= MAX_LENGTH else []
    if not figures or parse_printed(cell):
        return figures
    in_points = _FIGURE.sub(lambda run: run[0] if run[0].isdigit() else "1.5", cell)
    return figures if all(map(is_value, figures)) and parse_printed(in_points) else []


def _with_point(cell: str, mark: str) -> str:
    """Respell a cell's numbers from this decimal mark to a point, without grouping of thousands.

    A cell that is no number, or that cannot have been written with this mark, stays as it is.
    """
    if mark == "point" and cell.replace(".", "").isdigit():
        return cell
    figures = _figures_in(cell)
    if not figures or not all(map(is_value, figures)) or proven_marks(figures) - {mark}:
        return cell
    grouping = re.compile(rf"[{'.' if mark == 'comma' else ','}'\u2019\s]")
    return _FIGURE.sub(lambda figure: grouping.sub("", figure[0]).replace(",", "."), cell)


def with_decimal_points(rows: Iterable[Sequence[str]], mark: str) -> list[TextRow]:
    """Return rows that were printed with this decimal `mark`, "point" or "comma", as a spec's rows.

    In a column of numbers, a sign for a missing value such as "n/a" becomes a blank.
    """
    texts = [[_with_point(cell, mark) for cell in row] for row in rows]
    numeric = {n for row in texts for n, cell in enumerate(row) if parse_printed(cell)}
    return [
        [None if not c or (n in numeric and is_missing(c)) else c for n, c in enumerate(row)]
        for row in texts
    ]


MAX_LINE = 10_000
MAX_CHARACTERS = 5_000_000

_RULE = re.compile(r"[-=_\u2500\s|+:]*")


@dataclass(frozen=True)
class TextLine:
    """One row of a table that is given as text, with the number of its line in the file."""

    number: int
    cells: list[str]
    heads: bool = False
    """Whether its markup shows it to be one of several rows of a header."""

    @cached_property
    def extent(self) -> int:
        """The number of cells up to and including the last one that is not empty."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell), default=0)

    @cached_property
    def figures(self) -> list[str]:
        """The runs of digits in those of the line's cells that print numbers."""
        return [figure for cell in self.cells for figure in _figures_in(cell)]


def _by_gutters(lines: list[str]) -> list[list[str]]:
    """Cut aligned lines wherever all have two spaces, which keeps a blank cell in its column."""
    used = {n for line in lines for n, character in enumerate(line) if not character.isspace()}
    starts = [n for n in sorted(used) if n - 1 not in used and n - 2 not in used]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    return [[line[start:end] for start, end in spans] for line in lines]


def _by_spaces(lines: list[str]) -> list[list[str]]:
    """Cut lines that have no tabs, pipes or semicolons into cells.

    Gaps of two spaces are preferred, since a label may hold single ones. Where most lines have
    none, the lines are cut at commas or at every space.
    """
    wide = [re.split(r"\s{2,}", line.strip()) for line in lines]
    width = max(map(len, wide))
    if 2 * sum(len(cells) > 1 for cells in wide) <= len(wide):
        commas = 2 * sum("," in line for line in lines) > len(lines) and "," in lines[0]
        if commas and not any(_figures_in(word) for word in lines[-1].split()[:-1]):
            return [next(csv.reader([line], skipinitialspace=True)) for line in lines]
        return [line.split() for line in lines]
    inside = [n for n, cells in enumerate(wide) if len(cells) > 1]  # Not titles or notes.
    if all(len(wide[n]) == width for n in inside):
        return wide
    aligned = dict(zip(inside, _by_gutters([lines[n] for n in inside]), strict=True))
    merged = any("  " in cell.strip() for cells in aligned.values() for cell in cells)
    if not merged and len(aligned[inside[0]]) == width:
        return [aligned.get(n, cells) for n, cells in enumerate(wide)]
    words = [line.split() for line in lines]
    return words if len({len(words[n]) for n in inside}) == 1 else wide


def _without_borders(cells: list[str]) -> list[str]:
    """Drop the first cell and the last if they are empty, as a pipe at a line's end makes them."""
    start = 0 if cells[0] else 1
    return cells[start:] if cells[-1] else cells[start:-1]


def _by_pipes(lines: Sequence[str]) -> list[list[str]]:
    """Cut lines into cells at each `|`, as in a Markdown table.

    An outer pipe is a border, unless lines without borders show that it parts off a blank.
    """
    rows = [[c.replace("\\|", "|") for c in re.split(r"(?<!\\)\|", x.strip())] for x in lines]
    unbordered = max((len(row) for row in rows if row[0] and row[-1]), default=0)
    return [row if len(row) == unbordered else _without_borders(row) for row in rows]


def _by_tabs(lines: Sequence[str]) -> list[list[str]]:
    """Cut lines into cells at tabs. Editors trim trailing tabs, so short rows get blanks."""
    rows = [line.split("\t") for line in lines]
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def cut_at_separator(lines: Sequence[str], separators: str) -> list[list[str]] | None:
    """Cut the lines at the first of these characters that most of them hold, if there is one."""
    for separator in separators:
        if 2 * sum(separator in line.strip() for line in lines) > len(lines):
            if cut := {"|": _by_pipes, "\t": _by_tabs}.get(separator):
                return cut(lines)
            return [line.split(separator) for line in lines]
    return None


def _grids(text: str) -> list[Grid] | None:
    """Read the tables in pasted HTML or LaTeX, or return None if the text is neither."""
    if re.search(r"(?i)<t[rd]\b", text):
        from hipot.printed.html import grid_of, parse_html

        root = parse_html(text if re.search(r"(?i)<table\b", text) else f"<table>{text}</table>")
        return [grid_of(table) for table in root.iter("table") if table.find(".//table") is None]
    if re.search(r"\\begin\s*\{|&.*\\\\", text):
        from hipot.printed.latex import expanded, grids_in, without_comments

        text = expanded(without_comments(text))
        return list(grids_in(text)) or list(
            grids_in(rf"\begin{{tabular}}{{}}{text}\end{{tabular}}")
        )
    return None


def _styled(cell: PrintedCell) -> str:
    """Return a cell's text, inside HTML tags if it is bold or underlined."""
    text = f"<u>{cell.text}</u>" if cell.underlined and cell.text else cell.text
    return f"<b>{text}</b>" if cell.bold and text else text


def _marked_up_lines(grids: Sequence[Grid], number: int) -> list[TextLine]:
    """Convert the one table of pasted HTML or LaTeX to lines, all with this line number.

    A heading stands in the first column that it spans, and a label in each of its rows.
    """
    if len(grids) != 1:
        raise InputError(f"this text holds {len(grids)} tables. Paste one.")
    rows = [row for row in grids[0].rows if any(cell.text for cell in row)]
    spans = [any(a is b and a.text for a, b in itertools.pairwise(r[1:])) for r in rows]
    depth = 1 + next((n for n, spanning in enumerate(spans) if not spanning), 0)
    lines = []
    for n, row in enumerate(rows):
        continued = [n < depth and c > 0 and cell is row[c - 1] for c, cell in enumerate(row)]
        cells = ["" if blank else _styled(cell) for cell, blank in zip(row, continued, strict=True)]
        lines.append(TextLine(number, cells, heads=n < depth and depth > 1))
    return lines


def pasted_lines(text: str, first: int) -> list[TextLine]:
    """Cut a pasted table, which starts on line `first` of its file, into lines of cells."""
    if (grids := _grids(text)) is not None:
        return _marked_up_lines(grids, first)
    numbered = enumerate(text.split("\n"), first)
    kept = {number: line for number, line in numbered if not _RULE.fullmatch(line)}
    lines = list(kept.values())
    longest = max(map(len, lines), default=0)
    if longest > MAX_LINE or longest * len(lines) > MAX_CHARACTERS:
        raise InputError(
            f"past the limit of {MAX_LINE:,} characters a line, or {MAX_CHARACTERS:,} in all."
        )
    rows = (cut_at_separator(lines, "|\t;") or _by_spaces(lines)) if lines else []
    return [
        TextLine(number, [cell.strip() for cell in cells])
        for number, cells in zip(kept, rows, strict=True)
    ]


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
    """Tell whether a line is a note under the table. A number in a cell's place makes it a row."""
    if not word_lists("printed")["note"].find(" ".join(filter(None, line.cells))):
        return False
    if len(line.cells) == width:
        return width > 1 and not any(map(_figures_in, line.cells[1:])) and line.extent < width
    return not any(map(_figures_in, line.cells[1:2]))


def _without_notes(lines: list[TextLine]) -> list[TextLine]:
    """Drop the empty lines and Markdown fences of a table, and the notes at its end."""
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
        """Drop from a line the columns that are empty throughout the table."""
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
    """Join the levels of a column's heading into one title, without blanks or repeats."""
    return " ".join(dict.fromkeys(filter(None, heading)))


def _column_names(titles: Sequence[str], line: TextLine) -> list[str]:
    """Turn titles into names that formulas can use, and refuse two that give the same name."""
    names = [column_name(text, f"column{number}") for number, text in enumerate(titles, 1)]
    if (repeated := first_repeated(names)) is not None:
        raise TableFault(
            line,
            f'two headers give the name "{names[repeated]}". Name every column in the '
            'table\'s "columns", or give a header of two rows "header: 2".',
        )
    return names


def _headings(header: Sequence[TextLine], width: int) -> list[Heading]:
    """Return what stands over each column, from the top, with spanning headings spread out."""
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
    """Unfold a table whose columns come in groups into one row for each printed row and group.

    So `MSE MAE` under each of two models becomes the columns `model`, `mse` and `mae`. `rows` are
    the cells of the `body`. A result of more than `most_cells` cells is refused.
    """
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
        """Return the title of the unfolded column that takes the cell at this printed position."""
        holds = _title(headings[column][depth:]) or "value"
        stacked = unstack and plain_text(rows[row][leading.index(unstack)] or "")
        return f"{stacked} {holds}".removesuffix(" value") if stacked else holds

    def name_at(row: int, column: int) -> str:
        """Name the unfolded column for a printed cell and note its title, refusing a taken name."""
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
    unfolded, line_numbers = [], []
    for long in long_rows:
        origins = {name: (long.first_row, n) for name, n in labels.items()} | long.origins
        cells = {name: rows[row][column] for name, (row, column) in origins.items()}
        line_numbers.append(body[max(row for row, _ in origins.values())].number)
        unfolded.append([*map(cells.get, labels), *long.group, *map(cells.get, measures)])
    return PastedTable(
        [*labels, *declared.groups, *measures],
        unfolded,
        line_numbers,
        TableLayout(titles, [long.line for long in long_rows]),
    )
