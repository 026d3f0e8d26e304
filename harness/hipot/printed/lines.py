"""Cuts the text of a table, whether plain, LaTeX or HTML, into lines of cells as printed."""

import csv
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hipot.errors import InputError
from hipot.printed.cells import Cell, Grid
from hipot.printed.decimal_marks import figures_in

MAX_LINE = 10_000
MAX_CHARACTERS = 5_000_000

_RULE = re.compile(r"[-=_\u2500\s|+:]*")


@dataclass(frozen=True)
class TextLine:
    """One row of a table that is given as text, with the number of its line in the file."""

    number: int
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


def _by_pipes(lines: Sequence[str]) -> list[list[str]]:
    """An outer pipe is a border, unless lines without borders show that it parts off a blank."""
    rows = [[c.replace("\\|", "|") for c in re.split(r"(?<!\\)\|", x.strip())] for x in lines]
    unbordered = max((len(row) for row in rows if row[0] and row[-1]), default=0)
    return [
        row if len(row) == unbordered else row[not row[0] : len(row) - (not row[-1])]
        for row in rows
    ]


def _by_tabs(lines: Sequence[str]) -> list[list[str]]:
    """Editors trim trailing tabs, so a short row is taken to end in blanks."""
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
    if re.search(r"(?i)<t[rd]\b", text):
        from hipot.printed.html import grid_of, parse_html

        root = parse_html(text if re.search(r"(?i)<table\b", text) else f"<table>{text}</table>")
        return [grid_of(table) for table in root.iter("table") if table.find(".//table") is None]
    if re.search(r"\\begin\s*\{|&.*\\\\", text):
        from hipot.printed.tabular import grids_in
        from hipot.printed.tex import expanded, without_comments

        text = expanded(without_comments(text))
        return list(grids_in(text)) or list(
            grids_in(rf"\begin{{tabular}}{{}}{text}\end{{tabular}}")
        )
    return None


def _styled(cell: Cell) -> str:
    text = f"<u>{cell.text}</u>" if cell.underlined and cell.text else cell.text
    return f"<b>{text}</b>" if cell.bold and text else text


def _marked_up_lines(grids: Sequence[Grid], number: int) -> list[TextLine]:
    """A heading stands in the first column that it spans, and a label in each of its rows."""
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
