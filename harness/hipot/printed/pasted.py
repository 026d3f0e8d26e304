"""A LaTeX or HTML table that was pasted into a spec, as rows of text."""

import itertools
import re

from hipot.errors import InputError
from hipot.printed.cells import Cell, Grid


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


def pasted_rows(text: str) -> tuple[list[list[str]], int] | None:
    """The rows, and how many of them are a header with spanning cells; None for plain text.

    A heading stands in the first column that it spans, and a label in each of its rows.
    """
    if (grids := _grids(text)) is None:
        return None
    if len(grids) != 1:
        raise InputError(f"this text holds {len(grids)} tables. Paste one.")
    rows = [row for row in grids[0].rows if any(cell.text for cell in row)]
    spans = [any(a is b and a.text for a, b in itertools.pairwise(r[1:])) for r in rows]
    depth = 1 + next((n for n, spanning in enumerate(spans) if not spanning), 0)
    return [
        [
            "" if n < depth and c and cell is row[c - 1] else _styled(cell)
            for c, cell in enumerate(row)
        ]
        for n, row in enumerate(rows)
    ], depth
