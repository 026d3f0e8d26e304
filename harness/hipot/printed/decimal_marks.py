"""Rewrites a table's numbers with a decimal point and no grouping, keeping the printed digits."""

import re
from collections.abc import Iterable, Sequence

from hipot.printed.numbers import MAX_LENGTH, parse_printed
from hipot.spelling import is_missing
from hipot.tables.numbers import is_value, proven_marks

TextRow = list[str | None]
"""A row as a spec holds it, with None for a blank."""

_FIGURE = re.compile(r"(?:(?<![\d.,])[.,])?\d+(?:[.,'\u2019]\d+|\s\d{3}(?!\d))*")
"""Digits, with a decimal mark and grouping of either convention."""


def figures_in(cell: str) -> list[str]:
    """The runs of digits in a cell that prints a number, whichever its decimal mark is."""
    figures = _FIGURE.findall(cell) if len(cell) <= MAX_LENGTH else []
    if not figures or parse_printed(cell):
        return figures
    in_points = _FIGURE.sub(lambda run: run[0] if run[0].isdigit() else "1.5", cell)
    return figures if all(map(is_value, figures)) and parse_printed(in_points) else []


def _with_point(cell: str, mark: str) -> str:
    """The same printed digits, with a decimal point and no grouping."""
    if mark == "point" and cell.replace(".", "").isdigit():
        return cell
    figures = figures_in(cell)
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
