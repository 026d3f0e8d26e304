"""A printed table as a `Grid` of cells, whatever it was written in, and what a cell looks like.

The readers of PDF, LaTeX and HTML all give a grid. Its layout is then decided from whether cells
look like numbers, words or blanks. Those tests are looser than `hipot.printed.numbers`, which reads
the values: `12 ms` and `0.4.1` stand where numbers do, though neither can be read as one.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from hipot.errors import InputError
from hipot.spelling import DIGIT_RUN, PLACEHOLDER, SIGN

WHOLE_NUMBER = r"\d{1,3}(?:,\d{3})+|\d{1,9}"
"""The pattern of a count, such as `1,250`."""
_NUMERIC = re.compile(
    rf"""[(\[]?[<>\u2264\u2265~\u2248\u00b1\u2191\u2193$]?\s*(?:{SIGN}|\u2013)?\s*
    {DIGIT_RUN}(?:[eE]\s*{SIGN}?\s*\d+)?
    (?:\s?[A-Za-z]{{1,2}}(?![A-Za-z\d-]))?
    (?:$|[%*\u2217\u2020\u2021^)\]\u2191\u2193]|\s*[-\u2013\u00b1(\[/\u00d7\u00b7%+*,;:]\s*(?![A-Za-z]{{3}})|\s+\d)""",
    re.VERBOSE,
)


@lru_cache(maxsize=65536)
def is_numeric(text: str) -> bool:
    """Tell whether text starts as a number does: `0.5 (0.1)` and `12 ms`, but not `2-Butanone`."""
    return _NUMERIC.match(text) is not None


def is_blank(text: str) -> bool:
    """Tell whether a cell is empty or holds only a placeholder, such as a dash or "N/A"."""
    return PLACEHOLDER.find(text) is not None


def is_worded(text: str) -> bool:
    """Tell whether a cell holds words, and so is neither a number nor a blank."""
    return not is_numeric(text) and not is_blank(text)


def is_whole(text: str) -> bool:
    """Tell whether text is just an unsigned whole number, such as `96` or `1,250`."""
    return re.fullmatch(r"\d{1,3}(,\d{3})+|\d+", text) is not None


def decimals(text: str) -> int:
    """Count the digits after the decimal point of the first number in a text."""
    match = re.match(r"[^\d.]*\d*(?:[.\u00b7](\d+))?", text)
    return len(match[1] or "") if match else 0


MAX_CELLS = 50_000

Position = tuple[int, int]
"""A cell's row below the header and its column, both from 0."""


@dataclass(frozen=True)
class Box:
    """A rectangle on a page of a PDF, seen so that its text is upright. `top` is the lesser."""

    page: int
    turn: int
    """Quarter turns anticlockwise from the page's own x axis to the direction of the text."""
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, eq=False)
class PrintedCell:
    """One cell as printed. A superscript follows a caret: `0.09^a`, `2x10^-3`."""

    text: str = ""
    bold: bool = False
    underlined: bool = False
    box: Box | None = None


@dataclass(frozen=True)
class Grid:
    """A table's cells in rows of equal length. A cell that spans several places stands in each."""

    rows: Sequence[Sequence[PrintedCell]]
    header_rows: int | None = None
    """How many rows the header has; None if the source does not say."""
    ruled: frozenset[int] = frozenset()
    """The rows that have a line above them."""


@dataclass(frozen=True)
class TableLayout:
    """How the rows and columns of a spec's table stand in the printed one."""

    titles: Mapping[str, str] = field(default_factory=dict)
    """Each column's heading as printed, by the column's name."""
    lines: Sequence[int] = ()
    """Where a table was unfolded: a number for each row, shared by those of one printed line."""
    boxes: Sequence[Mapping[str, Box]] = ()
    """Where a table was read from a PDF: for each row and column, the cell's page and box."""


def check_size(rows: int, columns: int) -> None:
    """Refuse a table whose rows and columns would make more cells than the limit."""
    if rows * columns > MAX_CELLS:
        raise InputError(f"a table is past the limit of {MAX_CELLS:,} cells.")


def padded(rows: Iterable[Sequence[PrintedCell]]) -> list[list[PrintedCell]]:
    """Return the rows at equal length, with empty cells added to the end of the short ones."""
    rows = list(rows)
    width = max(map(len, rows), default=0)
    check_size(len(rows), width)
    return [[*row, *(PrintedCell() for _ in range(width - len(row)))] for row in rows]
