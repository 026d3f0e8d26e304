"""A printed table, whatever it was written in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hipot.errors import InputError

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


@dataclass(frozen=True)
class TableLayout:
    """How the rows and columns of a spec's table stand in the printed one."""

    titles: Mapping[str, str] = field(default_factory=dict)
    origins: Sequence[Mapping[str, Position]] = ()
    """Where a table was unfolded: for each row and column, the printed row and column."""
    lines: Sequence[int] = ()
    """Likewise: the rows that came from one printed row share a number."""
    boxes: Sequence[Mapping[str, Box]] = ()
    """Where a table was read from a PDF: for each row and column, the cell's page and box."""


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(f"a table is past the limit of {MAX_CELLS:,} cells.")


def padded(rows: Iterable[Sequence[Cell]]) -> list[list[Cell]]:
    """The rows, with blanks added to the short ones."""
    rows = list(rows)
    width = max(map(len, rows), default=0)
    check_size(len(rows), width)
    return [[*row, *(Cell() for _ in range(width - len(row)))] for row in rows]
