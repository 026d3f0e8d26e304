"""Functions that read what is printed around a number: its marks, spread and limits."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from hipot.formula.arrays import not_a_number
from hipot.formula.budget import spend
from hipot.formula.registry import FunctionRegistry
from hipot.formula.syntax import FormulaError
from hipot.formula.terms import Figure, Term, Unknown, printed_as

MARKS = FunctionRegistry()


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


@MARKS.add
def bold(cells: Any) -> Any:
    """Tell whether a cell is printed in bold."""
    return marked(cells, "bold")


@MARKS.add
def underlined(cells: Any) -> Any:
    """Tell whether a cell is underlined."""
    return marked(cells, "underline")


@MARKS.add
def marked(cells: Any, mark: str) -> Any:
    """Tell whether a cell has this mark, as in marked(x, 'a')."""
    if not isinstance(mark, str):
        raise FormulaError("marked() takes the mark as text, such as 'a'")
    return _of_each_cell(lambda cell: np.bool_(mark in _marks(cell)), cells, bool)


@MARKS.add
def stars(cells: Any) -> Any:
    """Return the number of stars that a cell is printed with."""

    def read(cell: Any) -> float:
        return float(sum(mark.count("*") for mark in _marks(cell))) if cell == cell else math.nan

    return _of_each_cell(read, cells, float)


@lru_cache(maxsize=65536)
def _unknown_part(cell: Unknown, part: str) -> Unknown:
    """One unknown, however often a formula asks for it."""
    return Unknown.of(getattr(cell.printed, part))


def _part(cells: Any, part: str) -> Any:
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

    return _of_each_cell(read, cells, object)


@MARKS.add
def spread(cells: Any) -> Any:
    """Return the number that follows a cell's ±, or that stands in its brackets."""
    return _part(cells, "spread")


@MARKS.add
def lower(cells: Any) -> Any:
    """Return the lower of a cell's printed limits, such as 0.38 for 0.41 [0.38, 0.44]."""
    return _part(cells, "lower")


@MARKS.add
def upper(cells: Any) -> Any:
    """Return the upper of a cell's printed limits, such as 0.44 for 0.41 [0.38, 0.44]."""
    return _part(cells, "upper")
