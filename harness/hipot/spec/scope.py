"""The values that a spec's formulas see: its tables, numbers, assumptions and equations."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from hipot.spec.formula.evaluate import Definitions, Names, TableValue, key_text, with_functions
from hipot.spec.formula.intervals import interval
from hipot.spec.formula.numeric import NUMERIC
from hipot.spec.formula.syntax import Formula
from hipot.spec.printed import not_significant, parse_printed, plain_text
from hipot.spec.schema import Spec
from hipot.spec.table import Table

View = Callable[[str | None, bool], Any]
"""From a cell's text, and whether it is exact, to its value in a formula."""

_BLANKS = {None, "", "-", "\u2013", "\u2014"}


def central(text: str | None, exact: bool = True) -> Any:
    """The printed value itself. A blank is NaN, and other text stays text."""
    if text is None or text in _BLANKS or not_significant(text):
        return math.nan
    number = parse_printed(text)
    return plain_text(text) if number is None else number.value


def rounded(text: str | None, exact: bool) -> Any:
    """Every value that rounds to what is printed."""
    number = parse_printed(text or "")
    return central(text) if exact or number is None else interval(number.low, number.high)


def as_text(text: str | None, exact: bool) -> str:
    return text if text and parse_printed(text) else plain_text(text or "")


def _column(values: list[Any]) -> Any:
    return np.array(values, dtype=float if all(type(v) is float for v in values) else object)


def _table(table: Table, view: View) -> TableValue:
    rows = [
        {
            name: view(cell, name in table.exact)
            for name, cell in zip(table.columns, row, strict=True)
        }
        for row in table.rows
    ]
    lines: dict[int, list[dict[str, Any]]] = {}
    for line, row in zip(table.layout.lines, rows, strict=False):
        lines.setdefault(line, []).append(row)
    for same in lines.values():
        across = {name: _column([row[name] for row in same]) for name in table.columns}
        for row in same:
            row.setdefault("across", TableValue(across, {}))
    by_key = dict(zip(table.keys, rows, strict=True))
    for key, row in zip(table.keys, rows, strict=True):
        by_key.setdefault(key_text(central(key)), row)
    return TableValue(
        {name: _column([row[name] for row in rows]) for name in table.columns}, by_key
    )


def formula_value(value: Any) -> Any:
    """An assumption's value as formulas see it."""
    return float(value) if type(value) is int else np.array(value) if type(value) is list else value


def definitions(spec: Spec, *, as_printed: Iterable[str] = ()) -> Definitions:
    """Each equation as a function: in its intended form, but for those named."""
    printed = set(as_printed)
    return {
        name: (list(equation.inputs), equation.formula if name in printed else equation.intended)
        for name, equation in spec.equations.items()
    }


def reachable(spec: Spec, formulas: Iterable[Formula | None]) -> tuple[list[str], list[str]]:
    """The equations that these formulas call, directly or not, and the free names of them all."""
    equations: list[str] = []
    names: list[str] = []
    queue: list[tuple[Formula, Iterable[str]]] = [(f, ()) for f in formulas if f]
    for formula, bound in queue:
        names += [name for name in formula.names if name not in bound and name not in names]
        for called, _ in formula.calls:
            if called in spec.equations and called not in equations:
                equations.append(called)
                equation = spec.equations[called]
                queue += [(form, equation.inputs) for form in (equation.formula, equation.intended)]
    return equations, names


class Scope:
    """One spec's names, in any view of its printed numbers."""

    def __init__(self, spec: Spec, datasets: Mapping[str, TableValue] | None = None) -> None:
        self.spec = spec
        self.datasets = datasets or {}
        self._views: dict[View, dict[str, Any]] = {}

    def _values(self, view: View) -> dict[str, Any]:
        if view not in self._views:
            spec = self.spec
            self._views[view] = {
                **{name: formula_value(item.value) for name, item in spec.assumptions.items()},
                **{name: view(item.printed, item.exact) for name, item in spec.numbers.items()},
                **{name: _table(table, view) for name, table in spec.tables.items()},
                **self.datasets,
            }
        return self._views[view]

    def names(
        self, view: View, replaced: Names | None = None, *, as_printed: Iterable[str] = ()
    ) -> Names:
        values = {**self._values(view), **(replaced or {})}
        return with_functions(values, definitions(self.spec, as_printed=as_printed), NUMERIC)

    def row(self, table: str | None, key: str, view: View) -> Names:
        return self._values(view)[table].rows[key] if table else {}
