"""The values that a spec's formulas see: its tables, numbers, assumptions and equations.

A *view* says how a printed cell becomes a value. `face_value` takes "4.8" as the float 4.8,
`within_rounding` as an unknown between 4.75 and 4.85, and `as_text` as it is printed. A `Scope`
builds the names for each view once.

Two things are inferred on the way, from names and from a table's shape: which whole numbers are
counts, and so were not rounded, and which numbers are p-values, where "ns" means above 0.05.
"""

import ast
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar, cast

import numpy as np

from hipot.formula.budget import Budget
from hipot.formula.evaluate import Definitions, Names, TableValue, chain, key_text, with_functions
from hipot.formula.numeric import NUMERIC
from hipot.formula.operations import Array
from hipot.formula.syntax import Formula, Value
from hipot.formula.terms import ExactNumber, TextCell, Unknown, Workspace
from hipot.printed.numbers import NOT_SIGNIFICANT, Printed, not_significant, parse_printed, unstyled
from hipot.spec.claims import RelationClaim
from hipot.spec.fields import slug
from hipot.spec.schema import Spec
from hipot.spec.table import Table
from hipot.spelling import NOT_APPLICABLE
from hipot.word_lists import word_lists

_WORDS = word_lists("spec")


def _prints_whole_number(text: str | None) -> bool:
    """Tell whether text prints a whole number that is not a percentage."""
    number = parse_printed(text or "")
    return number is not None and number.step == 1 and not number.text.rstrip("*").endswith("%")


def _named_as_counts(whole: Collection[str]) -> list[str]:
    """Pick, from the names of whole numbers, those that say that they are counts.

    An outcome such as `tp` may be a rate, unless a second one, a total or a count stands beside it.
    """
    counts = list(filter(_WORDS["count"].find, whole))
    outcomes = list(filter(_WORDS["outcome"].find, whole))
    totals = [name for name in whole if outcomes and _WORDS["total"].find(name)]
    tallied = len(outcomes) > 1 or totals or counts
    return [*counts, *totals, *(outcomes if tallied else ())]


def _counts_in_prose(spec: Spec) -> list[str]:
    """Name the numbers of the prose that are plainly counts, even if not marked `exact`."""
    return _named_as_counts(
        [name for name, number in spec.numbers.items() if _prints_whole_number(number.printed)]
    )


def _confusion_columns(table: Table, whole: dict[str, int]) -> list[str]:
    """Name the columns that hold the counts of a confusion matrix, if the table is one.

    `whole` gives the position of each column of whole numbers. They are classes if they are named
    like the rows, or the corner names the two axes. Rows that all add up to 100 are percentages.
    """
    labels = [slug(key).replace("-", "_") for key in table.keys] if len(table.rows) < 200 else []
    names = [n for n in whole if any(n == label or n.endswith(f"_{label}") for label in labels)]
    square = len(whole) == len(labels) == len(table.columns) - 1
    if square and _WORDS["confusion_axis"].find(table.titles[table.columns[0]]):
        names = list(whole)
    if len(names) < 2:
        return []
    cells = [[parse_printed(row[whole[name]] or "") for name in names] for row in table.rows]
    totals = [sum(cell.value for cell in row if cell) for row in cells]
    return [] if all(abs(total - 100) <= len(names) / 2 for total in totals) else names


def _count_columns(table: Table) -> list[str]:
    """Name the columns of whole numbers that were plainly not rounded, even if `exact` omits them.

    They are the keys, those that are named as counts, and those of a confusion matrix.
    """
    titles = table.titles
    whole = {
        name: n
        for n, name in enumerate(table.columns)
        if "%" not in titles[name]
        and all(
            _prints_whole_number(row[n]) or not parse_printed(row[n] or "") for row in table.rows
        )
        and any(_prints_whole_number(row[n]) for row in table.rows)
    }
    keys = [name for name in whole if name in (*table.key, *table.groups)]
    return [*keys, *_named_as_counts(whole), *_confusion_columns(table, whole)]


def _p_value_names(spec: Spec) -> set[str]:
    """Name the numbers and columns that hold p-values.

    Either the name says so, or a check compares it with a function such as `p_from_t`.
    """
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
View = Callable[[str | None, bool], Value]
"""From a cell's text, and whether it is exact, to its value in a formula."""


def _is_plain(number: Printed) -> bool:
    """Tell whether a printed number is a bare value: no bound, range, mark, spread or limits."""
    return bool(number.step) and not (number.marks or number.spread or number.lower)


def _label_or_blank(text: str | None) -> TextCell | float:
    """Read a cell that prints no number: NaN for a blank or "ns", and else its text and marks."""
    if text is None or NOT_APPLICABLE.find(text) or not_significant(text):
        return math.nan
    plain, marks = unstyled(text)
    label = TextCell(plain)
    label.marks = marks
    return label


def face_value(text: str | None, exact: bool = True) -> Value:
    """Read a cell as exactly the number that it prints. A blank is NaN, and text stays text."""
    if number := parse_printed(text or ""):
        return number.value if _is_plain(number) else ExactNumber.of(number)
    label = _label_or_blank(text)
    return str(label) if isinstance(label, TextCell) and not label.marks else label


def within_rounding(text: str | None, exact: bool) -> Value:
    """Read a cell as an unknown that stands for every value which rounds to what is printed.

    An `exact` number is taken as it is. A blank is NaN, and text stays text.
    """
    if (number := parse_printed(text or "")) is None:
        return _label_or_blank(text)
    if not (exact and number.step):
        return Unknown.of(number)
    figure = ExactNumber.of(number)
    figure.parts = Unknown.of(number) if number.spread or number.lower else None
    return figure


def as_text(text: str | None, exact: bool) -> str:
    """Read a cell as text: a number just as it is printed, and a label without its styles."""
    return text if text and parse_printed(text) else unstyled(text or "")[0]


def _cell_value(view: View, text: str | None, exact: bool, is_p: bool) -> Value:
    """Read a cell in a view. If `is_p` says that it is a p-value, "ns" stands for above 0.05."""
    if is_p and text and view is not as_text and not_significant(text):
        unknown = Unknown.of(NOT_SIGNIFICANT)
        return unknown if view is within_rounding else unknown.value
    return view(text, exact)


def _column_array(values: Sequence[Value]) -> Array:
    """Pack a column's values into an array: of floats if all are bare numbers, else of objects."""
    plain = all(
        type(v) is float or (type(v) is ExactNumber and _is_plain(v.printed)) for v in values
    )
    return np.array(values, dtype=float if plain else object)


def _table_value(name: str, table: Table, view: View, p_names: set[str]) -> TableValue:
    """Read a table in a view, so that formulas can use its columns and look up its rows by key.

    Each row of a table with groups also gets `across`: all the rows from the same printed line.
    """
    counts = {*table.exact, *_count_columns(table)}
    columns = {}
    for n, column in enumerate(table.columns):
        exact, is_p = column in counts, column in p_names
        columns[column] = cells = [_cell_value(view, row[n], exact, is_p) for row in table.rows]
        for index, cell in enumerate(cells):
            if type(cell) is TextCell:
                cell.column, cell.path = column, ("tables", name, "rows", index)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    lines: dict[int, list[dict[str, Value]]] = {}
    for line, row in zip(table.layout.lines, rows, strict=False):
        lines.setdefault(line, []).append(row)
    for rows_of_line in lines.values():
        across = TableValue(
            {c: _column_array([row[c] for row in rows_of_line]) for c in columns}, {}
        )
        for row in rows_of_line:
            row.setdefault("across", across)
    by_key = dict(zip(table.keys, rows, strict=True))
    for cells, row in zip(table.key_cells, rows, strict=True) if table.named else ():
        by_key.setdefault(", ".join(key_text(face_value(cell)) for cell in cells), row)
    return TableValue({column: _column_array(cells) for column, cells in columns.items()}, by_key)


def formula_value(value: Value) -> Value:
    """Convert an assumption's value for formulas: a whole number to a float, a list to an array."""
    if type(value) is not list:
        return float(value) if type(value) is int else value
    array = np.array(value, dtype=object)
    return array.astype(float) if all(type(x) in (int, float) for x in array.flat) else array


def equation_definitions(spec: Spec, *, as_printed: Iterable[str] = ()) -> Definitions:
    """Return the inputs and the body of each equation, so that formulas can call it.

    The body is the intended form, except for the equations that `as_printed` names.
    """
    printed = set(as_printed)
    return {
        name: (list(equation.inputs), equation.formula if name in printed else equation.intended)
        for name, equation in spec.equations.items()
    }


def equations_and_names_used(
    spec: Spec, formulas: Iterable[Formula | None]
) -> tuple[list[str], list[str]]:
    """List the equations that formulas call, directly or not, and the variables that they read.

    The variables include those inside the equations, but not the equations' own inputs.
    """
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
    """The names that one spec's formulas see, in each view, and the workspace that they share."""

    def __init__(self, spec: Spec, datasets: Mapping[str, TableValue] | None = None) -> None:
        """Set up a budget to suit the spec's tables. `datasets` are its loaded data files."""
        self.spec = spec
        self.datasets = datasets or {}
        cells = sum(len(table.rows) * len(table.columns) for table in spec.tables.values())
        self.workspace = Workspace(Budget.for_cells(cells))
        self._built: dict[Hashable, object] = {}

    def once(self, key: Hashable, build: Callable[[], T]) -> T:
        """Return what `build` gives, calling it only the first time that this key is asked for."""
        if key not in self._built:
            self._built[key] = build()
        return cast(T, self._built[key])

    def _p_names(self) -> set[str]:
        """Return the names of the spec's numbers and columns that hold p-values."""
        return self.once("p-values", lambda: _p_value_names(self.spec))

    def _table(self, name: str, view: View) -> TableValue:
        """Return one of the spec's tables as formulas see it in this view, building it once."""
        table = self.spec.tables[name]
        return self.once((view, name), lambda: _table_value(name, table, view, self._p_names()))

    def _values(self, view: View) -> dict[str, Value]:
        """Read the spec's assumptions, numbers, tables and data sets in a view, by their names."""
        spec, numbers, counts = self.spec, {}, set(_counts_in_prose(self.spec))
        for name, item in spec.numbers.items():
            exact = item.exact or name in counts
            numbers[name] = _cell_value(view, item.printed, exact, name in self._p_names())
        return {
            **{name: formula_value(item.value) for name, item in spec.assumptions.items()},
            **numbers,
            **{name: self._table(name, view) for name in spec.tables},
            **self.datasets,
        }

    def names(
        self, view: View, replaced: Names | None = None, *, as_printed: Iterable[str] = ()
    ) -> Names:
        """Return all that a formula may name in this view: the spec's values and its equations.

        `replaced` overrides some values, also inside the equations. Each equation has its intended
        form, unless `as_printed` names it.
        """
        printed = tuple(as_printed)

        def build() -> Names:
            """Join the values, any replacements and the equations into one mapping."""
            values = self.once(view, lambda: self._values(view))
            equations = self.once(
                printed, lambda: equation_definitions(self.spec, as_printed=printed)
            )
            return with_functions(
                chain(replaced, values) if replaced else values, equations, NUMERIC
            )

        return build() if replaced else self.once((view, printed), build)

    def row(self, table: str | None, key: str, view: View) -> Names:
        """Return the cells of a table's row by their columns, or nothing if no table is given."""
        row: Names = self._table(table, view).rows[key] if table else {}
        return row
