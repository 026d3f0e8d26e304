"""The rows below a header: their cells by column, and errors that say where."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hipot.errors import InputError
from hipot.tables.cells import Cells, as_text, long_columns
from hipot.tables.columns import DecimalMark
from hipot.tables.header import Heading
from hipot.tables.numbers import MISSING, CellError, is_value, proven_marks


@dataclass
class Body:
    """The steps of the reader narrow and reshape it in place."""

    source: str
    separator: str | None
    headings: list[Heading]
    columns: list[NDArray[Any]]
    """Strings; or floats, where a long file's column holds nothing else."""
    rows: NDArray[np.int64]
    notes: list[str] = field(default_factory=list)
    mark: str = "."
    """The decimal mark that the floats were written with."""
    sheets: NDArray[Any] | None = None
    """Each row's source, if they differ."""

    def keep(self, which: NDArray[Any]) -> None:
        if which.dtype != bool or not which.all():
            self.rows, self.sheets = (
                self.rows[which],
                None if self.sheets is None else self.sheets[which],
            )
            for index, cells in enumerate(self.columns):
                self.columns[index] = cells[which]

    def text(self, index: int, rows: Any = slice(None)) -> NDArray[Any]:
        return as_text(self.columns[index][rows], self.mark)

    def row(self, row: int) -> list[str]:
        return [self.text(index, [row])[0] for index in range(len(self.columns))]

    def filled(self, index: int) -> NDArray[np.bool_]:
        cells = self.columns[index]
        return np.asarray(cells == cells if cells.dtype == float else cells != "")

    def sample(self, index: int) -> list[str]:
        """Cells that hold something, from all over a column."""
        rows = np.flatnonzero(self.filled(index))
        rows = (
            rows[np.random.default_rng(0).integers(0, rows.size, 500)] if rows.size > 500 else rows
        )
        return [cell for cell in self.text(index, rows).tolist() if cell.lower() not in MISSING]

    def decimal_mark(self, index: int, related: Collection[int]) -> DecimalMark | None:
        """The mark that a column proves, or else the others that are read. None is a doubt."""
        if self.columns[index].dtype == float or not self.has_commas():
            return "point"
        for indices in ([index], related):
            proven = proven_marks(re.sub(r"\D+$", "", c) for i in indices for c in self.sample(i))
            if self.separator is None and any("," in cell for cell in self.sample(index)):
                proven -= {
                    "point"
                }  # A workbook's stored numbers say nothing of those typed as text.
            if proven:
                return None if len(proven) > 1 else "comma" if "comma" in proven else "point"
        return None

    def has_commas(self) -> bool:
        """Whether anything in the file hints at a country with decimal commas."""
        if self._has_commas is None:
            cells = (cell for index in range(len(self.columns)) for cell in self.sample(index))
            self._has_commas = self.separator == ";" or any(
                "," in cell and is_value(re.sub(r"^[<>]=? ?|\D+$", "", cell)) for cell in cells
            )
        return self._has_commas

    _has_commas: bool | None = None

    def place(self, row: int) -> str:
        return f"{self.source if self.sheets is None else self.sheets[row]}, row {self.rows[row]}"

    def error(self, index: int, row: int, reason: str) -> InputError:
        cell = " ".join(self.text(index, [row])[0].split())
        subject = f'"{shown(cell)}"' if cell else "the cell"
        title = shown(self.headings[index].title or f"#{index + 1}")
        return InputError(f'{self.place(row)}, column "{title}": {subject} {reason}')

    @contextmanager
    def placing_errors(self, index: int) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise self.error(index, error.index, str(error)) from None


def shown(text: str) -> str:
    """A user's text as a message may quote it."""
    return "".join(c if c.isprintable() else "?" for c in text[:60])


def read_body(
    cells: Cells,
    headings: Sequence[Heading],
    header: int | None,
    start: int,
    wordy: Collection[int],
) -> Body:
    """The rows from `start` on, less empty ones and repeats of the header's rows.

    The columns in `wordy` stay text, whatever they hold.
    """
    head = list(cells.grid[start:].T)
    body = Body(
        cells.source, cells.separator, [*headings], head, cells.rows[start:], [*cells.notes]
    )
    if cells.reopen:
        marks = {i: body.decimal_mark(i, ()) for i in range(len(head)) if i not in wordy}
        mark = "comma" if "comma" in marks.values() and cells.separator != "," else "point"
        body.mark = "," if mark == "comma" else "."
        number = re.compile(rf"[-+]?\d+([{body.mark}]\d*)?([eE][-+]?\d+)?")
        plain = [
            i for i in marks if marks[i] == mark and all(map(number.fullmatch, body.sample(i)))
        ]
        skip = int(cells.rows[start - 1]) if start else 0
        body.columns = long_columns(cells, skip, [*plain, len(head)], body.mark)
        body.rows = np.arange(len(body.columns[0])) + skip + 1
        body.headings.append(Heading(""))
    width = len(headings) if header is None else int(cells.widths[header])
    kept = np.zeros(len(body.rows), dtype=bool)
    for index in range(len(body.columns)):
        kept |= (filled := body.filled(index))
        if index >= width and filled.any():
            row = int(filled.argmax())
            raise InputError(
                f"{body.place(row)}: {index + 1} cells under a header of {width}. "
                f'Put a cell that holds "{cells.separator}" in quotes, or give --separator.'
            )
    del body.columns[width:], body.headings[width:]
    for line in cells.grid[header:start, :width].tolist() if header is not None else ():
        # Exports pasted together repeat their header.
        cited = [(column, cell) for column, cell in zip(body.columns, line, strict=True) if cell]
        if cited and all(column.dtype != float for column, _ in cited):
            kept &= ~np.logical_and.reduce([column == cell for column, cell in cited])
    body.keep(kept)
    return body
