"""Functions that read what is printed around a number: its marks, spread and limits."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from hipot.formula.arrays import not_a_number
from hipot.formula.budget import spend
from hipot.formula.syntax import FormulaError
from hipot.formula.terms import Figure, Term, Unknown, printed_as


def _of_each_cell(read: Callable[[Any], Any], cells: Any, dtype: type) -> Any:
    def checked(cell: Any) -> Any:
        if isinstance(cell, Term) and not printed_as(cell):
            raise FormulaError("only a printed cell has marks, a spread or limits, not a result")
        return read(cell)

    if not isinstance(cells, np.ndarray):
        return checked(cells)
    spend(2 * cells.size)
    return np.frompyfunc(checked, 1, 1)(cells).astype(dtype)


def _marks(cell: Any) -> frozenset[str]:
    return getattr(printed_as(cell) or cell, "marks", frozenset())


def marked(cells: Any, mark: str) -> Any:
    if not isinstance(mark, str):
        raise FormulaError("marked() takes the mark as text, such as 'a'")
    return _of_each_cell(lambda cell: np.bool_(mark in _marks(cell)), cells, bool)


def stars(cells: Any) -> Any:
    def read(cell: Any) -> float:
        return float(sum(mark.count("*") for mark in _marks(cell))) if cell == cell else math.nan

    return _of_each_cell(read, cells, float)


@lru_cache(maxsize=65536)
def _unknown_part(cell: Unknown, part: str) -> Unknown:
    """One unknown, however often a formula asks for it."""
    return Unknown.of(getattr(cell.printed, part))


def _part(part: str) -> Callable[[Any], Any]:
    def read(cell: Any) -> Any:
        if isinstance(cell, str):
            raise not_a_number(cell)
        printed = getattr(printed_as(cell), part, None)
        if printed is None:
            return math.nan
        if isinstance(cell, Unknown):
            return _unknown_part(cell, part)
        rounded = getattr(cell, "parts", None)
        return _unknown_part(rounded, part) if rounded else Figure.of(printed)

    return lambda cells: _of_each_cell(read, cells, object)


MARKS: dict[str, Callable[..., Any]] = {
    "bold": lambda cells: marked(cells, "bold"),
    "underlined": lambda cells: marked(cells, "underline"),
    "marked": marked,
    "stars": stars,
    "spread": _part("spread"),
    "lower": _part("lower"),
    "upper": _part("upper"),
}
