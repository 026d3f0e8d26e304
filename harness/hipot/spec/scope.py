"""The values that a spec's formulas see: its tables, numbers, assumptions and equations."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from hipot.formula.budget import Budget
from hipot.formula.evaluate import Definitions, Names, TableValue, chain, key_text, with_functions
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.formula.terms import Figure, Label, Unknown
from hipot.formula.trace import Workspace
from hipot.printed.numbers import NOT_SIGNIFICANT, Printed, not_significant, parse_printed, unstyled
from hipot.spec.meanings import count_columns, count_numbers, p_values
from hipot.spec.schema import Spec
from hipot.spec.table import Table
from hipot.spelling import NOT_APPLICABLE

T = TypeVar("T")
View = Callable[[str | None, bool], Any]
"""From a cell's text, and whether it is exact, to its value in a formula."""


def _is_plain(number: Printed) -> bool:
    return bool(number.step) and not (number.marks or number.spread or number.lower)


def _text(text: str | None) -> Label | float:
    if text is None or NOT_APPLICABLE.find(text) or not_significant(text):
        return math.nan
    plain, marks = unstyled(text)
    label = Label(plain)
    label.marks = marks
    return label


def central(text: str | None, exact: bool = True) -> Any:
    """The printed value itself. A blank is NaN, and other text stays text."""
    if number := parse_printed(text or ""):
        return number.value if _is_plain(number) else Figure.of(number)
    label = _text(text)
    return str(label) if isinstance(label, Label) and not label.marks else label


def rounded(text: str | None, exact: bool) -> Any:
    """An unknown for every value that rounds to what is printed."""
    if (number := parse_printed(text or "")) is None:
        return _text(text)
    if not (exact and number.step):
        return Unknown.of(number)
    figure = Figure.of(number)
    figure.parts = Unknown.of(number) if number.spread or number.lower else None
    return figure


def as_text(text: str | None, exact: bool) -> str:
    return text if text and parse_printed(text) else unstyled(text or "")[0]


def _cell(view: View, text: str | None, exact: bool, is_p: bool) -> Any:
    if is_p and text and view is not as_text and not_significant(text):
        unknown = Unknown.of(NOT_SIGNIFICANT)
        return unknown if view is rounded else unknown.value
    return view(text, exact)


def _column(values: Sequence[Any]) -> Any:
    plain = all(type(v) is float or (type(v) is Figure and _is_plain(v.printed)) for v in values)
    return np.array(values, dtype=float if plain else object)


def _table(name: str, table: Table, view: View, p_names: set[str]) -> TableValue:
    counts = {*table.exact, *count_columns(table)}
    columns = {}
    for n, column in enumerate(table.columns):
        exact, is_p = column in counts, column in p_names
        columns[column] = cells = [_cell(view, row[n], exact, is_p) for row in table.rows]
        for index, cell in enumerate(cells):
            if type(cell) is Label:
                cell.column, cell.path = column, ("tables", name, "rows", index)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    lines: dict[int, list[dict[str, Any]]] = {}
    for line, row in zip(table.layout.lines, rows, strict=False):
        lines.setdefault(line, []).append(row)
    for same in lines.values():
        across = TableValue({c: _column([row[c] for row in same]) for c in columns}, {})
        for row in same:
            row.setdefault("across", across)
    by_key = dict(zip(table.keys, rows, strict=True))
    for cells, row in zip(table.key_cells, rows, strict=True) if table.named else ():
        by_key.setdefault(", ".join(key_text(central(cell)) for cell in cells), row)
    return TableValue({column: _column(cells) for column, cells in columns.items()}, by_key)


def formula_value(value: Any) -> Any:
    """An assumption's value as formulas see it."""
    if type(value) is not list:
        return float(value) if type(value) is int else value
    array = np.array(value, dtype=object)
    return array.astype(float) if all(type(x) in (int, float) for x in array.flat) else array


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
    """One spec's names, in any view of its printed numbers, and its budget for formulas."""

    def __init__(self, spec: Spec, datasets: Mapping[str, TableValue] | None = None) -> None:
        self.spec = spec
        self.datasets = datasets or {}
        cells = sum(len(table.rows) * len(table.columns) for table in spec.tables.values())
        self.workspace = Workspace(Budget.for_cells(cells))
        self._built: dict[Hashable, Any] = {}

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._built:
            self._built[key] = build()
        built: T = self._built[key]
        return built

    def _p_names(self) -> set[str]:
        return self.once("p-values", lambda: p_values(self.spec))

    def _table(self, name: str, view: View) -> TableValue:
        table = self.spec.tables[name]
        return self.once((view, name), lambda: _table(name, table, view, self._p_names()))

    def _values(self, view: View) -> dict[str, Any]:
        spec, numbers, counts = self.spec, {}, set(count_numbers(self.spec))
        for name, item in spec.numbers.items():
            exact = item.exact or name in counts
            numbers[name] = _cell(view, item.printed, exact, name in self._p_names())
        return {
            **{name: formula_value(item.value) for name, item in spec.assumptions.items()},
            **numbers,
            **{name: self._table(name, view) for name in spec.tables},
            **self.datasets,
        }

    def names(
        self, view: View, replaced: Names | None = None, *, as_printed: Iterable[str] = ()
    ) -> Names:
        printed = tuple(as_printed)

        def build() -> Names:
            values = self.once(view, lambda: self._values(view))
            equations = self.once(printed, lambda: definitions(self.spec, as_printed=printed))
            return with_functions(
                chain(replaced, values) if replaced else values, equations, NUMERIC
            )

        return build() if replaced else self.once((view, printed), build)

    def row(self, table: str | None, key: str, view: View) -> Names:
        row: Names = self._table(table, view).rows[key] if table else {}
        return row
