"""What a name or a table's shape says about its numbers: which are counts, and which p-values.

The values that a spec's formulas see: its tables, numbers, assumptions and equations.
"""

import ast
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from hipot.formula.budget import Budget
from hipot.formula.evaluate import Definitions, Names, TableValue, chain, key_text, with_functions
from hipot.formula.numeric import NUMERIC
from hipot.formula.syntax import Formula
from hipot.formula.terms import ExactNumber, TextCell, Unknown, Workspace
from hipot.printed.numbers import NOT_SIGNIFICANT, Printed, not_significant, parse_printed, unstyled
from hipot.spec.claims import RelationClaim
from hipot.spec.fields import slug
from hipot.spec.schema import Spec
from hipot.spec.table import Table
from hipot.spelling import NOT_APPLICABLE
from hipot.word_lists import word_lists

_WORDS = word_lists("spec")


def _whole(text: str | None) -> bool:
    number = parse_printed(text or "")
    return number is not None and number.step == 1 and not number.text.rstrip("*").endswith("%")


def _named_as_counts(whole: Collection[str]) -> list[str]:
    """An outcome such as `tp` may be a rate, unless a second one or a total stands beside it."""
    counts = list(filter(_WORDS["count"].find, whole))
    outcomes = list(filter(_WORDS["outcome"].find, whole))
    totals = [name for name in whole if outcomes and _WORDS["total"].find(name)]
    tallied = len(outcomes) > 1 or totals or counts
    return [*counts, *totals, *(outcomes if tallied else ())]


def count_numbers(spec: Spec) -> list[str]:
    """Numbers in the prose that are plainly not rounded, though they are not marked `exact`."""
    return _named_as_counts([name for name, one in spec.numbers.items() if _whole(one.printed)])


def _classes(table: Table, whole: dict[str, int]) -> list[str]:
    """The columns of a confusion matrix, which are named like its rows, or by its two axes."""
    labels = [slug(key).replace("-", "_") for key in table.keys] if len(table.rows) < 200 else []
    names = [n for n in whole if any(n == x or n.endswith(f"_{x}") for x in labels)]
    square = len(whole) == len(labels) == len(table.columns) - 1
    if square and _WORDS["confusion_axis"].find(table.titles[table.columns[0]]):
        names = list(whole)
    if len(names) < 2:
        return []
    cells = [[parse_printed(row[whole[name]] or "") for name in names] for row in table.rows]
    totals = [sum(cell.value for cell in row if cell) for row in cells]
    return [] if all(abs(total - 100) <= len(names) / 2 for total in totals) else names


def count_columns(table: Table) -> list[str]:
    """Columns of whole numbers that are plainly not rounded, though `exact` does not list them."""
    titles = table.titles
    whole = {
        name: n
        for n, name in enumerate(table.columns)
        if "%" not in titles[name]
        and all(_whole(row[n]) or not parse_printed(row[n] or "") for row in table.rows)
        and any(_whole(row[n]) for row in table.rows)
    }
    keys = [name for name in whole if name in (*table.key, *table.groups)]
    return [*keys, *_named_as_counts(whole), *_classes(table, whole)]


def p_values(spec: Spec) -> set[str]:
    """Names that say so, and those that a check compares with a `p_from_` function."""
    names = [*spec.numbers, *(name for table in spec.tables.values() for name in table.columns)]
    p_names = set(filter(_WORDS["p_value"].find, names))
    checks = [claim.check for claim in spec.claims if isinstance(claim, RelationClaim)]
    for left, _, right in (relation for check in checks for relation in check.relations()):
        for sides in ((left, right), (right, left)):
            match sides:
                case (ast.Name(name) | ast.Attribute(attr=name), ast.Call(ast.Name(function))):
                    if function.startswith("p_from_"):
                        p_names.add(name)
    return p_names


T = TypeVar("T")
View = Callable[[str | None, bool], Any]
"""From a cell's text, and whether it is exact, to its value in a formula."""


def _is_plain(number: Printed) -> bool:
    return bool(number.step) and not (number.marks or number.spread or number.lower)


def _text(text: str | None) -> TextCell | float:
    if text is None or NOT_APPLICABLE.find(text) or not_significant(text):
        return math.nan
    plain, marks = unstyled(text)
    label = TextCell(plain)
    label.marks = marks
    return label


def face_value(text: str | None, exact: bool = True) -> Any:
    """The printed value itself. A blank is NaN, and other text stays text."""
    if number := parse_printed(text or ""):
        return number.value if _is_plain(number) else ExactNumber.of(number)
    label = _text(text)
    return str(label) if isinstance(label, TextCell) and not label.marks else label


def within_rounding(text: str | None, exact: bool) -> Any:
    """An unknown for every value that rounds to what is printed."""
    if (number := parse_printed(text or "")) is None:
        return _text(text)
    if not (exact and number.step):
        return Unknown.of(number)
    figure = ExactNumber.of(number)
    figure.parts = Unknown.of(number) if number.spread or number.lower else None
    return figure


def as_text(text: str | None, exact: bool) -> str:
    return text if text and parse_printed(text) else unstyled(text or "")[0]


def _cell(view: View, text: str | None, exact: bool, is_p: bool) -> Any:
    if is_p and text and view is not as_text and not_significant(text):
        unknown = Unknown.of(NOT_SIGNIFICANT)
        return unknown if view is within_rounding else unknown.value
    return view(text, exact)


def _column(values: Sequence[Any]) -> Any:
    plain = all(
        type(v) is float or (type(v) is ExactNumber and _is_plain(v.printed)) for v in values
    )
    return np.array(values, dtype=float if plain else object)


def _table(name: str, table: Table, view: View, p_names: set[str]) -> TableValue:
    counts = {*table.exact, *count_columns(table)}
    columns = {}
    for n, column in enumerate(table.columns):
        exact, is_p = column in counts, column in p_names
        columns[column] = cells = [_cell(view, row[n], exact, is_p) for row in table.rows]
        for index, cell in enumerate(cells):
            if type(cell) is TextCell:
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
        by_key.setdefault(", ".join(key_text(face_value(cell)) for cell in cells), row)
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


def equations_and_names_used(
    spec: Spec, formulas: Iterable[Formula | None]
) -> tuple[list[str], list[str]]:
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
