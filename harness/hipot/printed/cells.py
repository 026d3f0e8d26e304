"""A printed table, whatever it was written in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hipot.errors import InputError

MAX_CELLS = 50_000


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
class Cell:
    """One cell as printed. A superscript follows a caret: `0.09^a`, `2x10^-3`."""

    text: str = ""
    bold: bool = False
    underlined: bool = False
    box: Box | None = None


@dataclass(frozen=True)
class Grid:
    """Rows of equal length. A cell that spans several places stands in each of them."""

    rows: Sequence[Sequence[Cell]]
    header_rows: int | None = None
    """None where the source does not say."""
    ruled: frozenset[int] = frozenset()
    """The rows that have a line above them."""


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(f"a table is past the limit of {MAX_CELLS:,} cells.")


def padded(rows: Iterable[Sequence[Cell]]) -> list[list[Cell]]:
    """The rows, with blanks added to the short ones."""
    rows = list(rows)
    width = max(map(len, rows), default=0)
    check_size(len(rows), width)
    return [[*row, *(Cell() for _ in range(width - len(row)))] for row in rows]
