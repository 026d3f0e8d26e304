"""Cuts a pasted table, or a CSV beside the spec, into lines of cells as printed."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hipot.errors import InputError
from hipot.printed.numbers import MAX_LENGTH, parse_printed
from hipot.printed.pasted import pasted_rows
from hipot.spec.document import MAX_BYTES, MAX_VALUES, Lines, Place
from hipot.tables import read_cells
from hipot.tables.numbers import is_value

MAX_LINE = 10_000

_RULE = re.compile(r"[-=_\u2500\s|+:]*")
FIGURE = re.compile(r"(?:(?<![\d.,])[.,])?\d+(?:[.,'\u2019]\d+|\s\d{3}(?!\d))*")
"""Digits, with a decimal mark and grouping of either convention."""


def figures_in(cell: str) -> list[str]:
    """The runs of digits in a cell that prints a number, whichever its decimal mark is."""
    figures = FIGURE.findall(cell) if len(cell) <= MAX_LENGTH else []
    if not figures or parse_printed(cell):
        return figures
    in_points = FIGURE.sub(lambda run: run[0] if run[0].isdigit() else "1.5", cell)
    return figures if all(map(is_value, figures)) and parse_printed(in_points) else []


@dataclass(frozen=True)
class Line:
    place: Place
    cells: list[str]
    heads: bool = False
    """Its markup shows it to be one row of a header of several."""

    @cached_property
    def extent(self) -> int:
        """How many cells there are, up to the last that holds anything."""
        return max((n for n, cell in enumerate(self.cells, 1) if cell), default=0)

    @cached_property
    def figures(self) -> list[str]:
        return [figure for cell in self.cells for figure in figures_in(cell)]


def _by_gutters(lines: list[str]) -> list[list[str]]:
    """Cut where every line has two spaces, which keeps a blank cell in its column."""
    used = {n for line in lines for n, character in enumerate(line) if not character.isspace()}
    starts = [n for n in sorted(used) if n - 1 not in used and n - 2 not in used]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    return [[line[start:end] for start, end in spans] for line in lines]


def _by_spaces(lines: list[str]) -> list[list[str]]:
    """Wide gaps if they line up or come out even, since labels may hold single spaces."""
    wide = [re.split(r"\s{2,}", line.strip()) for line in lines]
    width = max(map(len, wide))
    if 2 * sum(len(cells) > 1 for cells in wide) <= len(wide):
        commas = 2 * sum("," in line for line in lines) > len(lines) and "," in lines[0]
        if commas and not any(figures_in(word) for word in lines[-1].split()[:-1]):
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


def _by_pipes(lines: list[str]) -> list[list[str]]:
    """An outer pipe is a border, unless lines without borders show that it parts off a blank."""
    rows = [[c.replace("\\|", "|") for c in re.split(r"(?<!\\)\|", x.strip())] for x in lines]
    unbordered = max((len(row) for row in rows if row[0] and row[-1]), default=0)
    return [
        row if len(row) == unbordered else row[not row[0] : len(row) - (not row[-1])]
        for row in rows
    ]


def _split(lines: list[str]) -> list[list[str]]:
    def in_most(separator: str) -> bool:
        return 2 * sum(separator in line.strip() for line in lines) > len(lines)

    if in_most("|"):
        return _by_pipes(lines)
    if in_most("\t"):
        # Editors trim trailing tabs, so a short row ends in blanks.
        rows = [line.split("\t") for line in lines]
        width = max(map(len, rows))
        return [row + [""] * (width - len(row)) for row in rows]
    return [line.split(";") for line in lines] if in_most(";") else _by_spaces(lines)


def pasted(text: str, place: Place) -> list[Line]:
    if not isinstance(text, Lines):
        raise InputError(f'{place}: write "text: |", and the table on indented lines below it.')
    try:
        marked_up = pasted_rows(text)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if marked_up:
        rows, depth = marked_up
        return [Line(text.first, cells, n < depth > 1) for n, cells in enumerate(rows)]
    numbered = enumerate(text.split("\n"), text.first.line)
    lines = {n: line for n, line in numbered if not _RULE.fullmatch(line)}
    longest = max(map(len, lines.values()), default=0)
    if longest > MAX_LINE or longest * len(lines) > MAX_BYTES:
        raise InputError(
            f"{place}: past the limit of {MAX_LINE:,} characters a line, or {MAX_BYTES:,} in all."
        )
    split = _split(list(lines.values())) if lines else []
    return [
        Line(Place(place.file, line), [cell.strip() for cell in cells])
        for line, cells in zip(lines, split, strict=True)
    ]


def from_csv(file: Path) -> tuple[list[Line], bool]:
    """The rows, and whether semicolons part them, as they do where commas are decimal."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES:,} bytes for a table.")
    cells = read_cells(file)
    if cells.separator is None:
        raise InputError(
            f"{file}: a workbook stores 110.60 as 110.6, which loses the printed digits. "
            "Save the sheet as CSV, with its numbers shown as the paper prints them."
        )
    if cells.grid.size > MAX_VALUES:
        raise InputError(f"{file}: more than the limit of {MAX_VALUES:,} cells for a table.")
    return [
        Line(Place(file, int(line)), [" ".join(cell.split()) for cell in row[:width]])
        for line, row, width in zip(cells.rows, cells.grid.tolist(), cells.widths, strict=True)
    ], cells.separator == ";"
